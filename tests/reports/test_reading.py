import json

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.reports.json_file import read_report, render_json
from support import reports

REPORT = reports.regression()
TEXT = reports.text_of(render_json(REPORT))


def written(tmp_path, content):
    path = tmp_path / "report.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_a_file_or_its_folder_reads_back_equal(tmp_path):
    assert read_report(written(tmp_path, TEXT)) == REPORT
    assert read_report(tmp_path) == REPORT


def test_a_copy_saved_on_windows_opens(tmp_path):
    assert read_report(written(tmp_path, "\ufeff" + TEXT.replace("\n", "\r\n"))) == REPORT


def test_unknown_keys_are_ignored_at_every_level(tmp_path):
    data = json.loads(TEXT)
    case = data["suites"][0]["cases"][-1]
    for part in (data, data["suites"][0], case, case["scores"]["f1"], case["contexts"][0]):
        part["from_a_later_release"] = [1]
    assert read_report(written(tmp_path, json.dumps(data))) == REPORT


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        ("", ["is empty", "run the tests again"]),
        (TEXT[: len(TEXT) // 2], ["is truncated", "run the tests again"]),
        (f"<<<<<<< HEAD\n{TEXT}=======\n{TEXT}>>>>>>> main\n", ["merge-conflict", "line 1"]),
        (TEXT.replace('"format": 1', '"format": 2'), ["format 2", "Upgrade pytest-rag"]),
        ('{"format": 2, "outcome": {}}', ["format 2", "Upgrade pytest-rag"]),
        ('{"verdict": "passed"}', ["is not a pytest-rag report"]),
        ('{"format": 1, "suites": {}}', ["is not a pytest-rag report"]),
        ("[1, 2]", ["is not a pytest-rag report"]),
        ("<!doctype html>", ["is not a pytest-rag report", "report.json"]),
        ("[" * 100_000, ["is not a pytest-rag report"]),
        (b"\x89PNG\xff\xfe", ["is not a pytest-rag report"]),
        (TEXT.replace('"status":"passed"', '"status":"ok"'), ["damaged", "cases.0.status"]),
        (TEXT.replace('"value":1.0,', ""), ["damaged", "value"]),
        (TEXT.replace('"value":1.0', '"value":NaN'), ["damaged", "finite"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, phrases):
    with pytest.raises(UsageError) as raised:
        read_report(written(tmp_path, content))
    message = str(raised.value)
    assert "\n" not in message
    for phrase in [str(tmp_path / "report.json"), *phrases]:
        assert phrase in message


def test_every_truncation_is_called_one(tmp_path):
    for end in range(1, len(TEXT) - 2, 37):
        with pytest.raises(UsageError, match="is truncated"):
            read_report(written(tmp_path, TEXT[:end]))


def test_a_folder_never_offers_the_previous_report_as_the_current_one(tmp_path):
    (tmp_path / "previous.json").write_text(TEXT, encoding="utf-8")
    with pytest.raises(UsageError, match="There is no report at"):
        read_report(tmp_path)
