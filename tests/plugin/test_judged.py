import threading

import pytest

from pytest_rag.cli.main import main
from support import quiz
from support.judge_server import JudgeServer, error
from support.quiz import BENCHMARK

JUDGED = (BENCHMARK, "--rag-metric=em,correctness")


def verdict(request):
    return {"reasoning": "compared", "correct": "wrong" not in request.text.split("q ")[-1]}


@pytest.fixture
def judge(monkeypatch):
    with JudgeServer(verdict) as server:
        monkeypatch.setenv("PYTEST_RAG_JUDGE", "judge")
        monkeypatch.setenv("PYTEST_RAG_JUDGE_URL", server.url)
        yield server


@pytest.mark.parametrize(
    "arguments",
    [[], ["-n", "2"], ["-n", "2", "--dist=loadgroup"], ["--rag-concurrency=3"]],
    ids=str,
)
def test_a_cases_two_items_share_one_answer(project, judge, arguments):
    quiz.prepare(project, 9, "if n == 4: return 'wrong'")
    run = project.run(*JUDGED, "--rag-threshold=correctness=1", *arguments).agrees("failed")
    outcomes = {name.split("@")[0]: outcome for name, outcome in run.junit.items()}
    assert (outcomes["test_rag[c4]"], outcomes["test_rag_judge[c4]"]) == ("passed", "failure")
    assert (quiz.calls(project), len(judge.requests)) == (list(range(9)), 9)
    assert set(run.cases["c4"]["scores"]) == {"em", "correctness"}
    assert run.cases["c4"]["node_id"].endswith("test_rag_judge[c4]")


def test_not_slow_needs_no_judge_and_leaves_its_gate_unevaluated(project):
    quiz.prepare(project, 2)
    run = project.run(*JUDGED, "--strict-markers", "-m", "not slow").agrees("passed")
    assert set(run.junit) == {"test_rag[c0]", "test_rag[c1]"}
    gates = ("--rag-gate=em>=1", "--rag-gate=correctness>=1")
    run = project.run(*JUDGED, *gates, "-m", "not slow").agrees("incomplete")
    assert [gate["verdict"] for gate in run.gates.values()] == ["passed", "skipped"]
    quiz.calls(project)
    project.run(*JUDGED).rejects("--rag-judge")
    assert quiz.calls(project) == []


def test_a_marked_test_with_a_judged_metric_is_slow(project, judge):
    quiz.prepare(project, 2)
    project.write(
        "test_bot.py",
        "import pytest\n@pytest.mark.rag(metric='correctness')\ndef test_bot(rag_result): pass",
    )
    run = project.run(BENCHMARK, "-m", "slow and rag_judge").agrees("passed")
    assert set(run.junit) == {"test_bot[c0]", "test_bot[c1]"}


def test_collecting_tells_the_most_calls_and_makes_none(project, judge):
    quiz.prepare(project, 100)
    run = project.run(*JUDGED, "--rag-metric=faithfulness", "--rag-repeats=3", "--collect-only")
    assert "at most 600 judge calls" in run.output
    assert judge.requests == []


def test_the_judge_and_the_system_overlap(project, judge):
    quiz.prepare(project, 6, "if n >= 2: until(Path('judging').exists)")
    both_threads = threading.Barrier(2, timeout=quiz.PATIENCE)

    def slow_verdict(request):
        (project.path / "judging").touch()
        quiz.until(lambda: len(quiz.noted(project)) == 6)
        if request.number < 2:
            both_threads.wait()
        return verdict(request)

    judge.replies = slow_verdict
    project.run(*JUDGED, "--rag-concurrency=2").agrees("passed")
    assert judge.most_in_flight == 2


def test_a_rejected_key_ends_the_run_and_its_responses_can_be_resumed(project, judge):
    quiz.prepare(project, 30)
    judge.replies = [error(401, "Incorrect API key")]
    project.run(*JUDGED, "--rag-max-errors=100%").agrees("failed")
    assert (quiz.calls(project), len(judge.requests)) == ([0], 1)
    judge.replies = verdict
    project.run(*JUDGED, "--rag-resume").agrees("passed")
    assert quiz.calls(project) == list(range(1, 30))


def test_another_judge_can_not_be_compared_with_the_baseline(project, judge):
    quiz.prepare(project, 2)
    project.run(*JUDGED, "--rag-save-baseline=base.json").agrees("passed")
    quiz.calls(project)
    for change in ("--rag-judge=other", "--rag-judge-option=temperature=1"):
        project.run(BENCHMARK, "--rag-baseline=base.json", change).rejects("correctness")
    assert quiz.calls(project) == []


@pytest.mark.parametrize("metric", ["em", "correctness"])
def test_a_rerun_command_names_the_judge_only_if_one_is_needed(project, judge, metric):
    quiz.prepare(project, 1)
    run = project.run(BENCHMARK, f"--rag-metric={metric}")
    assert ("--rag-judge=judge" in run.report["run"]["rerun"]) == (metric == "correctness")


def test_not_slow_still_asks_the_system_when_every_metric_is_judged(project):
    arguments = ("--rag-benchmark=demo", "--rag-system=bm25", "--rag-limit=1", "-m", "not slow")
    run = project.run(*arguments, "--rag-metric=correctness").agrees("incomplete", exit=0)
    assert list(run.junit.values()) == ["passed", "skipped"]
    assert "scored" not in run.output


def test_the_broken_gate_asks_again_once_for_both_items(project, judge, either_way):
    quiz.prepare(project, 9)
    project.run(*JUDGED, "--rag-repeats=5", "--rag-save-baseline=base.json").agrees("passed")
    quiz.calls(project)
    quiz.system(project, "if n == 4: return 'wrong'\nif n == 6: return 'It is a6.'")
    gate = "--rag-baseline=base.json", "--rag-gate=broken<=0", "--rag-threshold=correctness=1"
    run = project.run(*JUDGED, *gate, *either_way).agrees("failed")
    assert [case["id"] for case in run.suite["cases"] if case["broken"]] == ["c4"]
    assert quiz.calls(project) == sorted([*range(9), 4, 4, 4])
    assert run.suite["judge_usage"]["calls"] == len(judge.requests) - 45 == 5


def test_an_added_judge_reads_the_stored_answers_once(project, judge):
    quiz.prepare(project, 9)
    project.run(BENCHMARK, "--rag-metric=em", "--rag-save-baseline=base.json").agrees("passed")
    quiz.system(project, "return 'wrong'")
    against = BENCHMARK, "--rag-metric=correctness", "--rag-baseline=base.json"
    assert "at most 18 judge calls" in project.run(*against, "--collect-only").output
    for _ in range(2):
        assert project.run(*against).agrees("failed").gates["baseline(correctness)"]["value"] == -1
        assert len(judge.requests) == 18


def test_a_row_from_another_judge_is_not_accepted(project, judge, capsys):
    quiz.prepare(project, 3)
    project.run(*JUDGED, "--rag-save-baseline=base.json").agrees("passed")
    quiz.prepare(project, 4)
    project.run(*JUDGED, "--rag-judge=other", "-k=c3")
    assert main(["accept", "rag-report", "--baseline=base.json", "--only-new"]) == 4
    assert "no correctness score that fits" in capsys.readouterr().err
