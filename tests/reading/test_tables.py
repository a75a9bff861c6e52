import csv
import datetime
import gzip
import io
import json
import random
import zipfile

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.reading import opening, xlsx
from support.golden import loaded, pairs, parquet, saved, workbook

TABLE = [["question", "answer"], ["Café, or tea?", "007"], ['Say "NA"?', "NA"]]
PAIRS = [(question, [answer]) for question, answer in TABLE[1:]]
ROWS = [dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]]
COLUMNS = {name: [row[name] for row in ROWS] for name in TABLE[0]}


def delimited(rows=TABLE, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


SAVED_AS = {
    "bom.csv": delimited().encode("utf-8-sig"),
    "windows.csv": delimited(delimiter=";").encode("cp1252"),
    "unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "unmarked.csv": delimited().encode("utf-16-le"),
    "mac.csv": delimited(lineterminator="\r").encode("mac_roman"),
    "pipes.csv": delimited(delimiter="|"),
    "like_qrels.csv": "Version 2 draft 3\n" + delimited(),
    "hint.csv": "sep=;\n" + delimited(delimiter=";"),
    "title.csv": "Questions,\nOwner:,Support\n,\n" + delimited() + ",\n\n",
    "joined.csv": delimited(TABLE[:2]) + "\ufeff" + delimited(TABLE[::2]),
    "remarks.csv": delimited([*TABLE[:2], ["# billing"], TABLE[2], ["Total", "2"]]),
    "index.csv": delimited([[at or "", *row] for at, row in enumerate(TABLE)]),
    "spaces.csv": ' QUESTION , Answer \n "Café, or tea?" , ="007"\nSay "NA"? , NA\n'.replace(
        ", =", ",="
    ),
    "zipped.csv.gz": gzip.compress(delimited().encode()),
    "rows.json": ROWS,
    "columns.json": COLUMNS,
    "pandas.json": {name: dict(enumerate(cells)) for name, cells in COLUMNS.items()},
    "split.json": {"columns": TABLE[0], "index": [0, 1], "data": TABLE[1:]},
    "grid.json": TABLE,
    "wrapped.json": {"id": "v1", "authors": [{"name": "Support"}], "questions": ROWS},
    "keyed.json": {"first": ROWS[0], "second": ROWS[1]},
    "windows.json": json.dumps(ROWS, ensure_ascii=False).encode("cp1252"),
    "lines.json": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "array.jsonl": json.dumps(ROWS),
    "rows.yaml": '- {question: "Café, or tea?", answer: 007}\n- question: Say "NA"?\n  answer: NA',
    "documents.yml": "\n---\n".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_way_of_saving_gives_the_same_cases(tmp_path, name):
    dataset = loaded(saved(tmp_path, name, SAVED_AS[name]))
    assert pairs(dataset) == PAIRS
    assert not any(case.labels for case in dataset.cases)


def test_parquet(tmp_path):
    assert pairs(loaded(parquet(tmp_path / "golden.parquet", **COLUMNS))) == PAIRS


@pytest.mark.parametrize("seed", range(60))
def test_what_the_csv_module_writes_is_read_back(tmp_path, seed):
    rng = random.Random(seed)

    def cell():
        return (
            "x" + "".join(rng.choices("ab ,;|\t\n\"'\\é語", k=rng.randrange(9))) + rng.choice('z"')
        )

    rows = [[cell(), cell(), cell()] for _ in range(rng.randint(1, 8))]
    text = delimited(
        [*[["Golden set"], []][: rng.randrange(3)], ["Topic", "Question", "Answer"], *rows],
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    path = saved(tmp_path, "g.csv", text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
    cases = loaded(path).cases
    assert [[case.labels["Topic"], case.question, *case.expected] for case in cases] == rows


@pytest.mark.parametrize("name", ["title.csv", "wrapped.json", "pandas.json", "rows.yaml"])
def test_a_damaged_file_loads_or_is_rejected_and_never_crashes(tmp_path, name):
    rng = random.Random(name)
    whole = saved(tmp_path, name, SAVED_AS[name]).read_bytes()
    rejected = 0
    for _ in range(100):
        at = rng.randrange(len(whole))
        damaged = whole[:at] + bytes(rng.choices(b'",:[]{}\n-\0', k=2)) + whole[at + 3 :]
        try:
            assert loaded(saved(tmp_path, name, damaged)).cases
        except UsageError:
            rejected += 1
    assert rejected


@pytest.mark.parametrize(
    ("encoding", "question", "answer"),
    [
        ("cp1252", "Größe – für “Müller”?", "5 € à São Paulo, 20 m²"),
        ("cp1250", "Gdzie leży Łódź?", "W środkowej Polsce, są tam fabryki"),
        ("cp1251", "Когда закрыт музей?", "Музей закрыт по понедельникам"),
        ("cp932", "駅はどこにありますか", "駅は北口にあります。徒歩五分です"),
        ("gbk", "图书馆几点开门？", "图书馆九点开门，周一不开放"),
    ],
)
def test_a_code_page_is_found_and_named(tmp_path, encoding, question, answer):
    text = delimited([TABLE[0], [question, answer]])
    dataset = loaded(saved(tmp_path, "g.csv", text.encode(encoding)))
    assert pairs(dataset) == [(question, [answer])]
    assert "is not UTF-8 and was read as" in dataset.notices[0]


def test_the_notice_shows_what_became_of_a_file_in_two_encodings(tmp_path):
    content = "question,answer\nWo?,Köln\n".encode() + b"Wer?,J\xf6rg\n"
    assert "gives 'KÃ¶ln', 'Jörg'" in loaded(saved(tmp_path, "g.csv", content)).notices[0]


def test_valid_utf_8_is_never_misread(tmp_path):
    rng = random.Random(0)
    texts = [
        "".join(rng.choices("ab1éüßñ語駅한😀👍—“€Яω", k=rng.randint(1, 6))) for _ in range(100)
    ]
    # These look like HZ, UTF-7, ISO-2022 and binary data.
    for text in [*texts, "Use ~{ab~}", "token +AGEAYgBj-", "a\x1b$Bab\x1b(B", "x\x1b[0m y"]:
        dataset = loaded(saved(tmp_path, "g.csv", f"question,answer\nQ?,{text}"))
        assert (pairs(dataset), dataset.notices) == ([("Q?", [text])], [])


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("g.csv", "question\nIf so, why?\n", [("If so, why?", [])]),
        ("g.tsv", 'question\tanswer\n"Emma" is by?\tAusten', [('"Emma" is by?', ["Austen"])]),
        ("g.csv", "question;answer\nA, b, c?;1,5\n", [("A, b, c?", ["1,5"])]),
        ("g.yaml", "- {question: 12:30, answer: no}", [("12:30", ["no"])]),
        (
            "g.yaml",
            "question: Which?\nanswer: [1.10, 2024-01-31]",
            [("Which?", ["1.10", "2024-01-31"])],
        ),
        (
            "g.json",
            '[{"question": "Which?", "answer": [3.10, NaN, 0]}]',
            [("Which?", ["3.10", "0"])],
        ),
        ("g.jsonl", '{"question": "Which?", "answer": ["a", "b"]}', [("Which?", ["a", "b"])]),
    ],
)
def test_values_stay_text(tmp_path, name, text, expected):
    assert pairs(loaded(saved(tmp_path, name, text))) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.csv", "question,answer\nWhere?,Paris, France\n", "line 2 has 3 cells"),
        (
            "g.csv",
            'question,answer\n"a\nb",c\nd,"open\ne,f\n',
            r"row 3 \(line 4\) has a double quote",
        ),
        ("g.csv", 'question,answer\nWho?,"the \\"Boss\\""\n', "line 2 has a lone double quote"),
        ("g.csv", "question,answer,answer\na,b,c\n", "two columns named 'answer'"),
        ("g.csv", "Where?,Paris\nWho?,Emma\n", "no column holds the question"),
        ("g.csv", "Frage,Art\nWo?,question\nWer?,x\n", "The columns are Frage, Art"),
        ("g.csv", "question,answer\n", "has no rows"),
        ("g.csv", "question,answer\nWo?,Köln\nWas?,Maß".encode()[:-1], "is cut short"),
        ("g.csv", bytes(range(256)) + bytes(64), "not text"),
        ("g.json", {"question": ["a", "b"], "answer": ["c"]}, "differ in length"),
        ("g.json", {"train": ROWS, "test": ROWS}, "train, test each hold rows"),
        ("g.jsonl", '{"question": "a", "question": "b"}', "'question' is given twice"),
        ("g.yaml", "- question: a\n  answer: b\n  question: c\n", "'question' is given twice"),
        ("g.yaml", "- question: a: b\n", "line 1 is not valid YAML"),
        ("g.yaml", "[" * 500, "nests deeper than the limit of 100"),
        ("g.jsonl", '{"question": ' + "[" * 100 + "]" * 100 + "}", "line 1: it nests deeper"),
        ("g.yaml", "&row [*row]", "expands to more than"),
        ("g.xlsx", b"PK\x03\x04 and no more", "can't be read as a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_could_be_misread_is_rejected(tmp_path, name, content, message):
    with pytest.raises(UsageError, match=message) as raised:
        loaded(saved(tmp_path, name, content))
    assert name in str(raised.value)


def test_a_comma_that_shifts_a_row_into_a_blank_column_gets_a_notice(tmp_path):
    text = "question,answer,topic\nWho?,Emma,\nWhere?,Paris, France,\n"
    assert "a separator too many on line 3" in loaded(saved(tmp_path, "g.csv", text)).notices[0]


class TestWorkbook:
    @pytest.fixture
    def load(self, tmp_path):
        def load(book, **request):
            book.save(tmp_path / "g.xlsx")
            return loaded(tmp_path / "g.xlsx", **request)

        return load

    def test_the_table_is_found_among_sheets_and_under_a_title(self, load):
        book = workbook(
            Notes=[["Read me"], ["Ask support"]],
            Set=[["Golden set"], [], *([None, *row] for row in TABLE)],
            Old=TABLE,
        )
        book["Old"].sheet_state = "hidden"
        assert pairs(load(book)) == PAIRS

    def test_of_two_tables_one_must_be_named(self, load):
        book = workbook(Billing=TABLE, Returns=TABLE[:2])
        with pytest.raises(UsageError, match=r"'Billing', 'Returns'.*--rag-split='Billing'"):
            load(book)
        assert pairs(load(book, split="Returns")) == PAIRS[:1]
        with pytest.raises(UsageError, match="Did you mean 'Returns'"):
            load(book, split="Return")

    def test_cells_read_as_they_are_shown(self, load):
        shown = {
            "1990": (1990, "General"),
            "2024-01-31": (datetime.date(2024, 1, 31), "d/m/yyyy"),
            "007": (7, "000"),
            "15%": (0.15, "0%"),
            "-12.5%": (-0.125, "0.0%"),
            "$1,234.50": (1234.5, '"$"#,##0.00_);\\("$"#,##0.00\\)'),
            "9.90 €": (9.9, "#,##0.00\\ [$€-407]"),
            "12345": (12345, "0.00E+00"),
            "true": (True, "General"),
        }
        book = workbook(Set=[TABLE[0], *([text, value] for text, (value, _) in shown.items())])
        for row, (_, code) in enumerate(shown.values(), 2):
            book["Set"].cell(row, 2).number_format = code
        assert pairs(load(book)) == [(text, [text]) for text in shown]

    def test_a_merged_cell_stands_for_each_of_its_rows(self, load):
        book = workbook(Set=[TABLE[0], ["Open?", "Nine"], ["From when?"]])
        book["Set"].merge_cells("B2:B4")
        assert pairs(load(book)) == [("Open?", ["Nine"]), ("From when?", ["Nine"])]

    def test_a_broken_formula_is_a_bad_row(self, load):
        with pytest.raises(UsageError, match=r"row 3 .* spreadsheet error"):
            load(workbook(Set=[*TABLE[:2], ["Total cost?", "#REF!"]]))

    def test_a_formula_that_was_never_calculated_is_not_a_silent_blank(self, load):
        dataset = load(workbook(Set=[*TABLE[:2], ["Sum?", "=1+1"]]))
        assert "1 row with no gold answer (row 3)" in dataset.notices[0]

    def test_a_far_off_cell_is_rejected_before_the_sheet_is_built(self, load):
        book = workbook(Set=TABLE)
        book["Set"]["ZZ30000"] = "stray"
        with pytest.raises(UsageError, match="ZZ30000"):
            load(book)

    def test_the_unzipped_size_has_a_limit(self, tmp_path, monkeypatch):
        monkeypatch.setattr(xlsx, "WORKBOOK_BYTES", opening.MB)
        with zipfile.ZipFile(tmp_path / "g.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/sharedStrings.xml", bytes(2 * opening.MB))
        with pytest.raises(UsageError, match="unzips to more than the limit of 1 MB"):
            loaded(tmp_path / "g.xlsx")
