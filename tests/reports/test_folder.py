import os
from pathlib import Path

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.reports.folder import BUILT_IN, clear_outputs, write
from pytest_rag.reports.json_file import read_report
from support import reports

REPORT = reports.regression()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def earlier(tmp_path):
    for name in (*BUILT_IN, "previous.json", "notes.txt"):
        (tmp_path / name).write_bytes(name.encode())
    return tmp_path


def test_a_new_folder_is_ignored_by_git_and_gets_the_four_files(tmp_path):
    folder = tmp_path / "deep" / "out"
    clear_outputs(folder, BUILT_IN)
    write(REPORT, folder, BUILT_IN)
    names = {".gitignore", "report.json", "report.html", "summary.md", "cases.csv"}
    assert set(contents(folder)) == names
    assert read_report(folder) == REPORT


def test_retiring_twice_keeps_the_last_report_and_the_users_files(earlier):
    for _ in range(2):
        clear_outputs(earlier, BUILT_IN)
        assert contents(earlier) == {"previous.json": b"report.json", "notes.txt": b"notes.txt"}


def test_the_report_is_renamed_only_once_the_other_outputs_are_gone(earlier, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", killed)
    with pytest.raises(KeyboardInterrupt):
        clear_outputs(earlier, BUILT_IN)
    assert set(contents(earlier)) == {"report.json", "previous.json", "notes.txt"}


@pytest.mark.parametrize("name", ["notes.txt", "notes.txt/below"])
def test_a_file_in_place_of_the_folder_is_rejected_unharmed(earlier, name):
    before = contents(earlier)
    with pytest.raises(UsageError, match="--rag-report-dir"):
        clear_outputs(earlier / name, BUILT_IN)
    assert contents(earlier) == before


@pytest.mark.parametrize("name", ["cases.csv", "previous.json"])
def test_a_folder_in_place_of_an_output_is_rejected_before_anything_goes(earlier, name):
    (earlier / name).unlink()
    (earlier / name).mkdir()
    before = contents(earlier)
    with pytest.raises(UsageError, match=f"{name} there is a folder"):
        clear_outputs(earlier, BUILT_IN)
    assert contents(earlier) == before


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() == 0, reason="needs permissions")
def test_a_read_only_folder_is_rejected(earlier):
    earlier.chmod(0o555)
    try:
        with pytest.raises(UsageError, match="Permission denied"):
            clear_outputs(earlier, BUILT_IN)
    finally:
        earlier.chmod(0o755)


def test_report_json_is_written_first(tmp_path):
    def own(report):
        return read_report(tmp_path).verdict

    write(REPORT, tmp_path, {"own.txt": own, "report.json": BUILT_IN["report.json"]})
    assert contents(tmp_path)["own.txt"] == b"failed"


def test_a_renderer_that_fails_costs_only_its_file(tmp_path, monkeypatch):
    def halfway(report):
        yield "a start"
        raise KeyError("hunter2-hunter2")

    monkeypatch.setenv("UPLOAD_TOKEN", "hunter2-hunter2")
    renderers = {"half.txt": halfway, "none.txt": lambda report: None, "fine.txt": lambda _: "Łódź"}
    with pytest.raises(UsageError, match=r"half\.txt .* KeyError.* none\.txt") as raised:
        write(REPORT, tmp_path, renderers)
    assert "hunter2" not in str(raised.value)
    assert contents(tmp_path).keys() == {"fine.txt", ".own-files"}
    assert contents(tmp_path)["fine.txt"] == "Łódź".encode()


@pytest.mark.parametrize(
    "report",
    [
        reports.report(verdict="incomplete"),
        reports.report(reports.suite([])),
        reports.report(reports.suite([reports.case(status="not_run", answer=None, scores={})])),
        reports.saying("half a pair: \udc80"),
    ],
    ids=["no suite", "no case", "nothing ran", "surrogate"],
)
def test_odd_reports_give_every_file(tmp_path, report):
    write(report, tmp_path, BUILT_IN)
    files = {name: content.decode() for name, content in contents(tmp_path).items()}
    assert read_report(tmp_path).verdict == report.verdict
    assert report.verdict.upper() in files["report.html"]
    assert report.verdict.upper() in files["summary.md"]
