import json
from pathlib import Path

import jsonschema
import pytest

from pytest_rag.model.report import Report
from pytest_rag.reports.json_file import render_json
from support import reports

SCHEMA_FILE = Path(__file__).parents[2] / "docs" / "report.schema.json"
SCHEMA = json.loads(SCHEMA_FILE.read_text(encoding="utf-8"))


def strictly(report):
    return json.loads(reports.text_of(render_json(report)), parse_constant=pytest.fail)


def test_the_published_schema_is_the_models():
    assert Report.model_json_schema() == SCHEMA, "CONTRIBUTING.md says how to regenerate it"


@pytest.mark.parametrize(
    "report",
    [reports.regression(), reports.saying(reports.AWKWARD + "\u2028"), reports.report()],
    ids=["regression", "awkward", "empty"],
)
def test_the_stream_is_the_whole_model_and_fits_the_schema(report):
    data = strictly(report)
    assert data == report.model_dump(mode="json")
    jsonschema.Draft202012Validator(SCHEMA).validate(data)


def test_keys_are_present_even_when_they_have_no_value():
    data = strictly(reports.report(reports.suite([reports.case()])))
    (suite,) = data["suites"]
    assert data["format"] == 1
    assert (suite["comparison"], suite["gates"], suite["system"]) == (None, [], "default")
    assert suite["benchmark"].keys() >= {"name", "version", "split", "fingerprint"}
    assert suite["metrics"]["f1"].keys() >= {"mean", "low", "high", "n", "signature"}
    assert suite["counts"].keys() == {"total", "passed", "missed", "failed", "errored", "not_run"}
    empty = {"evidence": [], "contexts": [], "citations": [], "excused": False, "error": None}
    assert suite["cases"][0].items() >= empty.items()


@pytest.mark.parametrize("answer", ["plain", "half a pair: \udc80"], ids=["plain", "surrogate"])
def test_nan_in_a_systems_metadata_becomes_null(answer):
    case = reports.case(answer=answer).model_copy(update={"metadata": {"x": [float("nan")]}})
    (written,) = strictly(reports.report(reports.suite([case])))["suites"][0]["cases"]
    assert written["metadata"] == {"x": [None]}
    assert written["answer"] == answer.replace("\udc80", "\ufffd")


def test_cases_are_streamed_a_line_each():
    report = reports.report(reports.suite([reports.case(f"c{n}") for n in range(50)]))
    pieces = [piece for piece in render_json(report) if '"question"' in piece]
    assert [piece.count("\n") for piece in pieces] == [1] * 50
