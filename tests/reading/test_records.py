import gzip
import json
import random
import tracemalloc

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.reading import json_stream, opening
from pytest_rag.reading.records import read_json, read_records
from support.golden import parquet, saved

ROWS = [{"id": 2**70, "text": "Łódź"}, {"id": -1, "score": 0.5}]
LINES = "\n\n".join(map(json.dumps, ROWS))


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("text", "places"), [(json.dumps(ROWS), ["row 1", "row 2"]), (LINES, ["line 1", "line 3"])]
)
def test_the_content_decides_the_format(tmp_path, text, places, encoding, pack):
    path = saved(tmp_path, "data", pack(text.encode(encoding)))
    assert list(read_records(path)) == list(zip(places, ROWS, strict=True))


def test_parquet_is_read_across_batches(tmp_path):
    texts = [f"{number:03}" for number in range(100)]
    path = parquet(tmp_path / "rows.parquet", text=texts)
    zipped = saved(tmp_path, "rows.parquet.gz", gzip.compress(path.read_bytes()))
    expected = [(f"row {at + 1}", {"text": text}) for at, text in enumerate(texts)]
    assert list(read_records(path)) == list(read_records(zipped)) == expected
    with pytest.raises(UsageError, match="cut short or damaged"):
        list(read_records(saved(tmp_path, "cut.parquet", path.read_bytes()[:-20])))


def _value(rng, depth=0):
    kinds = [
        None,
        True,
        rng.random() * 1e30,
        rng.getrandbits(80),
        'a"\\\n😀],{'[rng.randrange(8) :],
    ]
    if depth < 3:
        kinds.append([_value(rng, depth + 1) for _ in range(rng.randrange(3))])
    return rng.choice(kinds)


@pytest.mark.parametrize("seed", range(20))
def test_rows_do_not_depend_on_where_blocks_end(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(json_stream, "_BLOCK", rng.randint(1, 40))
    rows = [{"a": _value(rng), "b": _value(rng)} for _ in range(12)]
    array = saved(tmp_path, "rows.json", json.dumps(rows, indent=rng.choice([None, 1])))
    assert [record.fields for record in read_records(array)] == read_json(array) == rows
    lines = list(read_records(saved(tmp_path, "rows.jsonl", rows)))
    assert lines == [(f"line {at + 1}", row) for at, row in enumerate(rows)]


def test_an_array_that_is_cut_anywhere_is_rejected(tmp_path):
    text = json.dumps(ROWS)
    for end in range(1, len(text)):
        with pytest.raises(UsageError, match=r"cut\.json"):
            list(read_records(saved(tmp_path, "cut.json", text[:end])))


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = saved(tmp_path, "large.json", [{"text": "x" * 20_000}] * 1_000)
    tracemalloc.start()
    count = sum(1 for _ in read_records(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1_000
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ('{"a": 1}\n{"a": oops}\n{"a": 3}', "line 2 is not valid JSON"),
        ('{"a": 1}\n{"a": "hal', "line 2 is cut short"),
        ('[{"a": 1} {"a": 2}]', "row 1 lacks a comma"),
        ('[{"a": 1}]\n[{"a": 2}]', "line 2 goes on after the end"),
        ("[1]", "row 1 is not an object"),
        ("[" * 200_000, "nests deeper"),
        (b'[{"a": "\xe9"}]', "not UTF-8"),
        (gzip.compress(LINES.encode())[:-9], "cut short or damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_files_are_rejected(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        list(read_records(saved(tmp_path, "data.json", content)))


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    saved(tmp_path, "golden.json", [])
    with pytest.raises(UsageError, match=r"There is no file .* Did you mean 'golden\.json'"):
        read_json(tmp_path / "goldn.json")


@pytest.mark.parametrize("limit", ["opening.FILE_BYTES", "json_stream.WHOLE_FILE_BYTES"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_limits_hold_for_the_unzipped_size(tmp_path, monkeypatch, limit, pack):
    monkeypatch.setattr(f"pytest_rag.reading.{limit}", opening.MB)
    path = saved(tmp_path, "data", pack(b'[{"a": "' + b"x" * 3 * opening.MB + b'"}]'))
    with pytest.raises(UsageError, match=r"\b1 MB"):
        list(read_records(path))


def test_a_large_file_is_streamed_as_utf_8(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "DETECTED_BYTES", 10)
    text = json.dumps(ROWS, ensure_ascii=False)
    assert read_json(saved(tmp_path, "rows.json", text.encode("utf-8-sig"))) == ROWS
    with pytest.raises(UsageError, match="Save it again as UTF-8"):
        read_json(saved(tmp_path, "rows.json", text.encode("utf-16")))
