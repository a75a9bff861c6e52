"""A run without pytest does what a run under pytest does."""

import json

import pytest

from pytest_rag import UsageError, evaluate
from pytest_rag.cli.main import main
from support import quiz
from support.quiz import BENCHMARK

GOLDEN = "golden.jsonl"


class Bot:
    """Answers case N wrongly if `wrong(N)`, and remembers what it was asked."""

    def __init__(self, wrong=lambda n: False):
        self.asked = []
        self._wrong = wrong

    def answer(self, question):
        n = int(question.split()[1])
        self.asked.append(n)
        return "no" if self._wrong(n) else f"a{n}"


def outcomes(report):
    return quiz.outcomes(report.model_dump(mode="json"))


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_baseline_passes_the_same_system_and_fails_a_worse_one(project, concurrency):
    project.rows(quiz.rows(30))
    settings = {"metric": "em", "threshold": "em=1", "concurrency": concurrency}
    saved = evaluate(Bot(lambda n: n == 0), GOLDEN, save_baseline="base.json", **settings)
    assert saved.verdict == "failed"
    assert saved.suites[0].gates[-1].detail == "saved to base.json"

    same = evaluate(Bot(lambda n: n == 0), GOLDEN, baseline="base.json", **settings)
    assert (same.verdict, same.suites[0].cases[0].excused) == ("passed", True)

    worse = evaluate(Bot(lambda n: n < 15), GOLDEN, baseline="base.json", **settings)
    assert (worse.verdict, len(worse.suites[0].comparison.worse)) == ("failed", 14)


def test_it_shares_baselines_and_results_with_pytest(project):
    quiz.prepare(project, 30, 'if n < 15: return "no"')
    evaluate(Bot(), GOLDEN, metric="em", save_baseline="base.json")
    run = project.run(BENCHMARK, "--rag-metric=em", "--rag-baseline=base.json").agrees("failed")
    report = evaluate(Bot(lambda n: n < 15), GOLDEN, metric="em", baseline="base.json")
    assert (outcomes(report), report.reason) == (quiz.outcomes(run.report), run.report["reason"])


def test_a_worse_run_does_not_replace_the_baseline_that_it_failed(project):
    project.rows(quiz.rows(30))
    evaluate(Bot(), GOLDEN, metric="em", save_baseline="base.json")
    before = (project.path / "base.json").read_bytes()
    both = {"baseline": "base.json", "save_baseline": "base.json"}
    assert evaluate(Bot(lambda n: n < 15), GOLDEN, metric="em", **both).verdict == "failed"
    assert (project.path / "base.json").read_bytes() == before


def test_a_baseline_that_can_not_be_written_keeps_the_run_from_passing(project):
    project.rows(quiz.rows(3))

    def answer(question):
        (project.path / "base.json").mkdir(exist_ok=True)
        return "a0"

    report = evaluate(answer, GOLDEN, metric="em", save_baseline="base.json")
    assert (report.verdict, report.suites[0].verdict) == ("incomplete", "incomplete")
    assert "baseline was not saved" in report.reason


def test_a_missing_baseline_costs_no_call(project):
    project.rows(quiz.rows(3))
    bot = Bot()
    with pytest.raises(UsageError, match=r"base\.json"):
        evaluate(bot, GOLDEN, baseline="base.json")
    assert bot.asked == []


@pytest.mark.parametrize(("bound", "verdict"), [(0.7, "passed"), (0.9, "failed")])
def test_shards_merge_into_the_whole_run(project, bound, verdict):
    project.rows(quiz.rows(20))
    rules = {"metric": "em", "threshold": "em=1", "gate": f"pass_rate>={bound}"}
    bot = Bot(lambda n: n % 4 == 0)
    for index in (1, 2, 3):
        shard = evaluate(bot, GOLDEN, shard=f"{index}/3", report_dir=f"s{index}", **rules)
        assert shard.verdict == "incomplete"
    assert sorted(bot.asked) == list(range(20))

    assert main(["merge", "s1", "s2", "s3"]) == (verdict == "failed")
    merged = json.loads((project.path / "rag-report/report.json").read_text())
    assert merged["verdict"] == verdict
    assert quiz.outcomes(merged) == outcomes(evaluate(bot, GOLDEN, **rules))


def test_a_shard_holds_the_cases_that_it_holds_under_pytest(project):
    quiz.prepare(project, 10)
    project.run(BENCHMARK, "--rag-shard=2/3")
    bot = Bot()
    evaluate(bot, GOLDEN, shard="2/3")
    assert bot.asked == quiz.calls(project) != []


def test_resuming_after_ctrl_c_asks_only_the_cases_that_are_left(project):
    project.rows(quiz.rows(10))

    def interrupts(n):
        if n == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(Bot(interrupts), GOLDEN, gate="em>=1")
    with pytest.raises(UsageError, match="the rules"):
        evaluate(Bot(), GOLDEN, gate="em>=0.5", resume=True)

    bot = Bot()
    report = evaluate(bot, GOLDEN, gate="em>=1", resume=True)
    assert (report.verdict, bot.asked) == ("passed", [6, 7, 8, 9])
    assert [case.reused for case in report.suites[0].cases] == [True] * 6 + [False] * 4

    broken = evaluate(Bot(lambda n: True), GOLDEN, gate="em>=1", resume=True)
    assert broken.verdict == "failed"


@pytest.mark.parametrize("concurrency", [1, 3])
def test_an_early_stop_comes_where_it_does_under_pytest(project, concurrency):
    quiz.prepare(project, 120, 'return "no"')
    evaluate(Bot(), GOLDEN, metric="em", save_baseline="base.json")
    rules = {"metric": "em", "baseline": "base.json", "stop_early": True}
    broken = Bot(lambda n: True)
    report = evaluate(broken, GOLDEN, concurrency=concurrency, **rules)
    stopped_after = report.suites[0].comparison.stopped_after
    assert report.verdict == "failed"
    assert stopped_after <= len(broken.asked) <= stopped_after + 2 * concurrency < 40

    flags = ("--rag-metric=em", "--rag-baseline=base.json", "--rag-stop-early")
    run = project.run(BENCHMARK, *flags).agrees("failed")
    assert outcomes(report) == quiz.outcomes(run.report)
    assert report.run.interrupted == run.report["run"]["interrupted"]


def test_an_unchanged_system_is_not_stopped_early(project):
    project.rows(quiz.rows(40))
    evaluate(Bot(), GOLDEN, metric="em", save_baseline="base.json")
    bot = Bot()
    report = evaluate(bot, GOLDEN, metric="em", baseline="base.json", stop_early=True)
    assert (report.verdict, len(bot.asked)) == ("passed", 40)
