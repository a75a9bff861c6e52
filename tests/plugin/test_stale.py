"""Nothing old passes for new."""

import subprocess

import pytest

import pytest_rag
from pytest_rag.cli.main import main
from support import quiz
from support.quiz import BENCHMARK

OWN_FILE = "def pytest_rag_reports(): return {'verdict.txt': lambda report: report.verdict}"
MARKED = "import pytest\n@pytest.mark.rag('golden.jsonl')\ndef test_bot(rag_result): pass\n"


def left(project):
    return {path.name for path in (project.path / "rag-report").iterdir()} - {".gitignore"}


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("conftest.py", [BENCHMARK]),
        ("conftest.py", []),
        ("test_bot.py", []),
        ("test_bot.py", ["-n", "2"]),
        ("deep/er/conftest.py", []),
        (None, [BENCHMARK, "--no-such-flag"]),
        (None, [BENCHMARK, "--rag-env-file=missing"]),
        (None, [BENCHMARK, "--rag-baseline="]),
        (None, ["-o", "rag_benchmark=golden.jsonl", "no_such_folder"]),
    ],
    ids=str,
)
def test_a_failed_start_leaves_no_report(project, file, arguments):
    quiz.prepare(project, 1, extra=OWN_FILE)
    project.write("test_bot.py", MARKED)
    project.run().agrees("passed")
    if file:
        project.write(file, f"import nonesuch\n{MARKED}")
    run = project.run(*arguments)
    assert run.exit != 0
    assert left(project) == {"previous.json"} or run.report["verdict"] == "incomplete"


def test_a_run_without_the_plugin_leaves_the_report_even_if_it_fails(project):
    quiz.prepare(project, 1)
    project.run(BENCHMARK).agrees("passed")
    before = left(project)
    project.write("test_other.py", "import nonesuch")
    assert (project.run().exit, left(project)) == (2, before)


def test_a_report_that_was_to_be_read_stays_without_its_pages(project):
    quiz.prepare(project, 1)
    project.run(BENCHMARK).agrees("passed")
    project.run(BENCHMARK, "--rag-baseline=rag-report/report.json", "--rag-limit=0").rejects()
    assert left(project) == {"report.json"}


def test_evaluate_and_compare_leave_no_report_when_they_refuse(project):
    quiz.prepare(project, 1)
    project.run(BENCHMARK).agrees("passed")
    with pytest.raises(pytest_rag.UsageError):
        pytest_rag.evaluate(str, "golden.jsonl", report_dir="rag-report", limit=0)
    assert left(project) == {"previous.json"}
    project.run(BENCHMARK).agrees("passed")
    assert main(["compare", "missing.json", "gone.json", "--report-dir=rag-report"]) == 4
    assert left(project) == {"previous.json"}


@pytest.mark.parametrize("in_git", [False, True])
def test_shards_of_different_code_are_not_merged(project, capsys, in_git):
    quiz.prepare(project, 4)
    if in_git:
        subprocess.run(["git", "init", "-q"], cwd=project.path, check=True)
    project.run(BENCHMARK, "--rag-shard=1/2", "--rag-report-dir=one")
    project.run(BENCHMARK, "--rag-shard=2/2", "--rag-report-dir=two", "-n", "2")
    assert main(["merge", "one", "two"]) == 0
    quiz.system(project, "pass")
    project.run(BENCHMARK, "--rag-shard=2/2", "--rag-report-dir=two")
    assert main(["merge", "one", "two"]) == 4
    assert "differ in their source files" in capsys.readouterr().err


def test_another_shards_folder_is_not_a_change_of_code(project):
    for index in "12":
        (project.path / index).mkdir()
        shard = (f"--rag-shard={index}/2", f"--rag-report-dir={index}")
        project.run("--rag-benchmark=demo", "--rag-system=bm25", "--rag-limit=2", *shard)
    assert main(["merge", "1", "2"]) == 0


def test_a_file_that_the_system_wrote_costs_the_merge_a_notice(project, capsys):
    quiz.prepare(project, 2, "Path('trace.yaml').write_text(str(n))")
    for index in "12":
        project.run(BENCHMARK, f"--rag-shard={index}/2", f"--rag-report-dir={index}")
    capsys.readouterr()
    assert main(["merge", "1", "2"]) == 0
    assert "The shards differ in files" in capsys.readouterr().out
