import json

import pytest

from pytest_rag.cli.main import main
from pytest_rag.reports.json_file import render_json
from support import reports


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "run" / "report.json"
    path.parent.mkdir()
    data = json.loads(reports.text_of(render_json(reports.regression())))
    path.write_text(json.dumps(data | {"from_a_later_release": 1}), encoding="utf-8")
    return path


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_the_other_files_are_written_beside_an_untouched_report(source, capsys):
    before = source.read_bytes()
    assert main(["report", "run"]) == 0
    assert "FAILED: f1 fell by 0.45." in capsys.readouterr().out
    assert names(source.parent) == {"report.json", "report.html", "summary.md", "cases.csv"}
    assert source.read_bytes() == before


def test_another_folder_keeps_its_own_report_as_the_previous_one(source, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    (other / "report.json").write_bytes(b"its own")
    assert main(["report", str(source), "--report-dir=other"]) == 0
    assert (other / "previous.json").read_bytes() == b"its own"
    assert len(names(other)) == 5
    assert names(source.parent) == {"report.json"}


def test_showing_the_previous_report_does_not_make_it_the_current_one(source, capsys):
    previous = source.rename(source.with_name("previous.json"))
    assert main(["report", str(previous)]) == 0
    assert "--report-dir" in capsys.readouterr().out
    assert names(source.parent) == {"previous.json"}


def test_a_missing_report_is_a_usage_error_that_writes_nothing(source, tmp_path, capsys):
    assert main(["report", "absent.json", "--report-dir=other"]) == 4
    assert "There is no report at absent.json" in capsys.readouterr().err
    assert names(tmp_path) == {"run"}
