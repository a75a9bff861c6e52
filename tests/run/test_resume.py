import errno
import subprocess

import pytest

from pytest_rag import evaluate
from pytest_rag.base import files
from support import quiz
from support.quiz import BENCHMARK

# Every thread of every worker comes to hang, so the moment of the kill is no matter of timing.
HANGS = """
    if n % 10 >= 5 and Path("hang").exists():
        note(n, "hanging.log")
        time.sleep(600)
"""
STOPS = "if n == 3 and Path('stop').exists(): raise KeyboardInterrupt"


@pytest.mark.parametrize(
    ("arguments", "in_flight"), [([], 1), (["--rag-concurrency=3"], 3), (["-n", "2"], 2)], ids=str
)
def test_after_a_kill_only_the_calls_in_flight_are_paid_again(project, arguments, in_flight):
    quiz.prepare(project, 80, HANGS)
    project.run(BENCHMARK, "--rag-limit=1").agrees("passed")
    quiz.calls(project)
    project.write("hang", "")
    with quiz.running(project, BENCHMARK, *arguments):
        quiz.until(lambda: len(quiz.noted(project, "hanging.log")) == in_flight)
    left = {path.name for path in (project.path / "rag-report").iterdir()}
    assert left == {".gitignore", "previous.json"}

    answered = set(quiz.calls(project)) - set(map(int, quiz.noted(project, "hanging.log")))
    assert len(answered) >= 5
    (project.path / "hang").unlink()
    run = project.run(BENCHMARK, "--rag-resume").agrees("passed")
    assert quiz.calls(project) == sorted(set(range(80)) - answered)
    assert run.suite["metrics"]["f1"]["mean"] == 1


def stopped(project):
    quiz.prepare(project, 6, STOPS)
    project.write("stop", "")
    assert project.run(BENCHMARK).report["verdict"] == "incomplete"
    (project.path / "stop").unlink()
    quiz.calls(project)


def test_responses_cross_runs_only_with_resume_and_only_once(project):
    stopped(project)
    project.run(BENCHMARK, "--rag-resume")
    assert quiz.calls(project) == [3, 4, 5]
    project.run(BENCHMARK, "--rag-resume")
    assert quiz.calls(project) == list(range(6))
    stopped(project)
    project.run(BENCHMARK)
    assert quiz.calls(project) == list(range(6))


def test_a_rejection_says_what_differs_and_loses_nothing(project):
    stopped(project)
    project.run(BENCHMARK, "--rag-resume", "--rag-limit=5").rejects("the data")
    project.run(BENCHMARK, "--rag-resume", "--rag-metric=em").rejects("the metrics")
    project.run(BENCHMARK, "--rag-metric=typo").rejects("typo")
    project.run(BENCHMARK, "--collect-only")
    project.run(BENCHMARK, "--rag-resume", "--rag-concurrency=2").agrees("passed")
    assert quiz.calls(project) == [3, 4, 5]


@pytest.mark.parametrize("what", ["the git state", "the source files"])
def test_changed_code_is_not_resumed(project, what):
    if "git" in what:
        subprocess.run(["git", "init", "-q"], cwd=project.path, check=True)
    stopped(project)
    quiz.system(project, "return 'changed'")
    project.run(BENCHMARK, "--rag-resume").rejects(what)


def test_a_full_disk_damages_no_baseline_or_report_and_loses_no_response(project, monkeypatch):
    quiz.prepare(project, 4)
    first = project.run(BENCHMARK, "--rag-save-baseline=base.json").report
    baseline = (project.path / "base.json").read_bytes()
    quiz.system(project, "return 'changed'")

    def full(self, target):
        if self.name.endswith(".tmp"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return self.rename(target)

    with monkeypatch.context() as patch:
        patch.setattr(files.Path, "replace", full)
        project.run(BENCHMARK, "--rag-save-baseline=base.json").rejects("No space left")
    assert (project.path / "base.json").read_bytes() == baseline
    assert first["run"]["id"] in (project.path / "rag-report/previous.json").read_text()
    assert not list(project.path.rglob("*.tmp"))
    quiz.calls(project)
    project.run(BENCHMARK, "--rag-resume").agrees("passed")
    assert quiz.calls(project) == []


def test_a_cache_that_can_not_be_written_is_rejected_before_any_call(project):
    quiz.prepare(project)
    project.run(BENCHMARK, "--rag-cache-dir=golden.jsonl/cache").rejects("--rag-cache-dir")
    assert quiz.calls(project) == []


OUTAGE = "if n >= 4 and Path('outage').exists(): raise ConnectionError"


def after_an_outage(project, *arguments, body=OUTAGE):
    quiz.prepare(project, 6, body)
    project.write("outage", "")
    run = project.run(BENCHMARK, *arguments)
    (project.path / "outage").unlink()
    quiz.calls(project)
    return run


@pytest.mark.parametrize(
    ("failure", "workers"),
    [("raise ConnectionError", "0"), ("raise ConnectionError", "2"), ("pytest.skip()", "0")],
)
def test_after_an_outage_only_the_cases_that_failed_are_asked(project, failure, workers):
    gate, either_way = "--rag-gate=em>=1", ("-n", workers)
    after_an_outage(
        project, gate, *either_way, body=OUTAGE.replace("raise ConnectionError", failure)
    )
    run = project.run(BENCHMARK, gate, "--rag-resume", *either_way).agrees("passed")
    assert quiz.calls(project) == [4, 5]
    assert "reused the earlier responses to 4 cases" in run.report["reason"]
    assert "reused" not in project.run(BENCHMARK, gate, "--rag-resume").report["reason"]
    assert quiz.calls(project) == list(range(6))


@pytest.mark.parametrize(("flags", "left"), [(["--rag-resume"], [4]), ([], [4, 5])], ids=str)
def test_trying_one_case_costs_none_of_the_other_responses(project, flags, left):
    after_an_outage(project)
    project.run(BENCHMARK, "-k", "c5", *flags).agrees("passed")
    assert quiz.calls(project) == [5]
    project.run(BENCHMARK, "--rag-resume").agrees("passed")
    assert quiz.calls(project) == left


def test_a_trial_with_other_settings_costs_no_response(project):
    after_an_outage(project)
    project.run(BENCHMARK, "--rag-limit=2").agrees("passed")
    quiz.calls(project)
    project.run(BENCHMARK, "--rag-resume").agrees("passed")
    assert quiz.calls(project) == [4, 5]


def test_a_part_whose_gate_lacked_cases_is_finished_by_resuming(project):
    quiz.prepare(project, 3)
    project.run(BENCHMARK, "--rag-gate=em>=1", "-k", "c0").agrees("incomplete")
    project.run(BENCHMARK, "--rag-gate=em>=1", "--rag-resume").agrees("passed")
    assert quiz.calls(project) == [0, 1, 2]


@pytest.mark.parametrize("flags", [["--rag-max-errors=1"], ["-k", "c0"]], ids=str)
def test_a_green_run_that_always_resumes_asks_afresh(project, flags):
    quiz.prepare(project, 2, "if n: raise OSError")
    for _ in range(2):
        project.run(BENCHMARK, "--rag-resume", *flags).agrees("passed")
    assert quiz.calls(project).count(0) == 2


def test_a_run_that_ended_with_errors_does_not_block_the_next_commit(project):
    after_an_outage(project)
    quiz.system(project, "pass")
    run = project.run(BENCHMARK, "--rag-resume").agrees("passed")
    assert quiz.calls(project) == list(range(6))
    assert "were not reused: that run differs in the source files" in run.suite["notices"][0]


@pytest.mark.parametrize(
    ("name", "flags"), [(".env", []), ("settings.txt", ["--rag-env-file=settings.txt"])]
)
def test_a_changed_env_file_is_not_resumed_but_a_new_key_is(project, monkeypatch, name, flags):
    for variable in ("BOT_MODEL", "BOT_API_KEY", "PROMPT_KEY"):
        monkeypatch.setenv(variable, "set, so that nothing is left behind")
    quiz.prepare(project, 6, STOPS)
    project.write(name, "BOT_MODEL=large\nBOT_API_KEY=expired")
    project.write("stop", "")
    project.run(BENCHMARK, *flags)
    (project.path / "stop").unlink()
    quiz.calls(project)
    project.write(name, "BOT_MODEL=large\nBOT_API_KEY=expired\nPROMPT_KEY=v2")
    project.run(BENCHMARK, "--rag-resume", *flags).rejects("the env file")
    project.write(name, "BOT_MODEL=large\nBOT_API_KEY=renewed")
    project.run(BENCHMARK, "--rag-resume", *flags).agrees("passed")
    assert quiz.calls(project) == [3, 4, 5]


def test_evaluate_resumes_after_an_outage(project):
    project.rows(quiz.rows(3))
    asked = []

    def system(question):
        asked.append(question)
        return question if len(asked) != 3 else 1 / 0

    assert evaluate(system, "golden.jsonl").verdict == "failed"
    assert evaluate(system, "golden.jsonl", resume=True).verdict == "passed"
    assert asked == ["q 0", "q 1", "q 2", "q 2"]
