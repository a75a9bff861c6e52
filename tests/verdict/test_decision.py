import random
import subprocess
import sys

import numpy as np
import pytest

from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.report import Shard
from pytest_rag.model.response import Context
from pytest_rag.model.score import JudgeUsage, Score
from pytest_rag.verdict.stats.intervals import percentile
from pytest_rag.verdict.status import Excuses, with_statuses
from pytest_rag.verdict.summaries import MOST_VALUES
from support.suites import ABSENT, FAILED, baseline, checked, decided, outcome, results, suite

PARTIAL = {"allow_partial": True}
CRASHED = {"error_kind": "system"}


def test_a_miss_fails_the_run_and_rounding_is_no_miss():
    report = decided(suite([0.1 + 0.7, 0.79, None], thresholds=["f1=0.8"]))
    assert [case.status for case in report.suites[0].cases] == ["passed", "missed", "passed"]
    assert outcome(report) == ("failed", 1)
    assert report.reason == "1 case missed a threshold."


@pytest.mark.parametrize(
    ("gate", "value", "verdict"),
    [
        ("f1>=0.5", 0.5, "passed"),
        ("f1>=0.5001", 0.5, "failed"),
        ("f1[type=a]=0.9", 1, "passed"),
        ("p0(f1)>=0.1", 0, "failed"),
        ("latency=2", 2, "passed"),
        ("p75(latency)<=2", 2.5, "failed"),
    ],
)
def test_gates(gate, value, verdict):
    columns = {"f1": [1, 0.5, 0], "latency": [1, 2, 3]}
    report = decided(suite(columns, gates=[gate], each={0: {"labels": {"type": "a"}}}))
    assert (report.verdict, results(report)[gate].value) == (verdict, value)


def test_percentiles_are_numpys():
    draw = random.Random(0)
    for _ in range(200):
        values, rank = [draw.random() for _ in range(draw.randint(1, 9))], draw.randint(0, 100)
        assert percentile(values, rank) == pytest.approx(np.percentile(values, rank))


def test_a_value_just_short_of_its_bound_is_not_shown_as_the_bound():
    assert "0.54999 " in results(decided(suite([0.54999], gates=["f1>=0.55"])))["f1>=0.55"].detail


def test_a_pass_rate_excuses_misses_and_decides():
    scores = [1] * 47 + [0] * 3
    report = decided(suite(scores, thresholds=["f1=1"], gates=["pass_rate>=0.9"]))
    assert outcome(report) == ("passed", 0)
    assert report.suites[0].counts.missed == 3
    stricter = decided(suite(scores, thresholds=["f1=1"], gates=["pass_rate>=0.95"]))
    assert outcome(stricter) == ("failed", 1)


def test_cases_with_no_gold_do_not_pad_the_pass_rate():
    report = decided(suite([1, 0, *[None] * 8], thresholds=["f1=1"], gates=["pass_rate>=0.8"]))
    assert results(report)["pass_rate>=0.8"].value == 0.5


@pytest.mark.parametrize(
    ("gate", "missing"),
    [
        ("pass_rate>=0.1", {"must_pass": True}),
        ("pass_rate>=0.1", {"status": "failed"}),
        ("pass_rate[type=a]>=0.1", {}),
        ("f1>=0.1", {}),
    ],
)
def test_what_no_rule_excuses(gate, missing):
    each = {0: {"labels": {"type": "a"}}, 1: missing}
    report = decided(suite([1, 0], thresholds=["f1=1"], gates=[gate], each=each))
    assert results(report)[gate].verdict == "passed"
    assert outcome(report) == ("failed", 1)


def test_only_a_rule_that_will_be_evaluated_excuses():
    columns = {"f1": [0, 1], "correctness": [1, 1]}
    run = suite(columns, thresholds=["f1=1", "correctness=1"], gates=["pass_rate>=0.5"])
    miss, both = with_statuses(run, None).cases[0], ["q0", "q1"]

    def excuse(old=None, sharded=False, **selected):
        return Excuses(run, old, selected, sharded).for_miss(miss)

    assert excuse(f1=both, correctness=both) == "pass_rate>=0.5"
    assert excuse(f1=both) is None
    assert excuse(f1=["q0"], correctness=["q0"]) is None
    assert excuse(f1=["q0"], correctness=["q0"], sharded=True) == "pass_rate>=0.5"
    assert excuse(baseline(columns), f1=both) == "the baseline"
    assert excuse(baseline(columns), f1=["q0"]) is None


def test_a_miss_excused_by_a_rule_that_never_ran_blocks_even_a_partial_run():
    each = {0: {"status": "missed", "missed": ["f1=1"], "excused": True}}
    run = suite(
        [0, ABSENT], thresholds=["f1=1"], gates=["pass_rate>=0.5"], each=each, rules=PARTIAL
    )
    assert outcome(checked([run])) == ("incomplete", 1)


@pytest.mark.parametrize(
    ("allowance", "verdict"), [("0", "failed"), ("5", "failed"), ("6", "passed"), ("30%", "passed")]
)
def test_system_errors_stay_in_the_mean(allowance, verdict):
    columns = {"f1": [0] * 6 + [0.95] * 14, "latency": [ABSENT] * 6 + [1] * 14}
    details = {"each": dict.fromkeys(range(6), CRASHED), "errors": allowance}
    report = decided(suite(columns, gates=["latency<=1"], thresholds=["f1=0.9"], **details))
    assert report.verdict == verdict
    assert report.suites[0].metrics["f1"].mean == pytest.approx(0.665)
    assert decided(suite(columns, gates=["f1>=0.9"], **details)).verdict == "failed"


@pytest.mark.parametrize("kind", ["crash", "fixture", "index", "halt"])
def test_no_allowance_covers_the_other_errors(kind):
    run = suite([1, ABSENT], gates=["f1>=0"], errors="100%", each={1: {"error_kind": kind}})
    assert outcome(decided(run)) == ("failed", 1)


def test_a_failed_score_is_out_of_the_mean_but_the_worst_for_a_gate():
    report = decided(suite([1] * 7 + [FAILED] * 3, gates=["f1>=0.9"], errors="3"))
    summary = report.suites[0].metrics["f1"]
    assert (summary.mean, summary.n, summary.errors) == (1, 7, 3)
    assert (report.verdict, results(report)["f1>=0.9"].value) == ("failed", 0.7)


def test_a_failed_score_with_no_worst_value_fails_a_mean_but_not_a_low_percentile():
    gates = ["distance<=99", "p50(distance)<=99"]
    report = decided(suite({"distance": [1, 2, FAILED]}, gates=gates, errors="1"))
    assert [results(report)[gate].verdict for gate in gates] == ["failed", "passed"]


def test_an_allowed_error_does_not_excuse_the_same_cases_miss():
    run = suite({"f1": [0], "correctness": [FAILED]}, thresholds=["f1=1"], errors="1")
    assert outcome(decided(run)) == ("failed", 1)


@pytest.mark.parametrize("rule", ["thresholds", "gates"])
def test_a_rule_that_applies_to_no_case_of_the_run_fails(rule):
    no_gold = suite([Score(None, "no gold answer")] * 2, **{rule: ["f1=0.5"]}, rules=PARTIAL)
    report = decided(no_gold)
    assert outcome(report) == ("failed", 1)
    assert "no gold answer" in report.suites[0].gates[0].detail
    other = suite([1], **{rule: ["f1=0.5"]}, id="other", benchmark=BenchmarkInfo(name="other"))
    assert outcome(checked([no_gold, other])) == ("passed", 0)


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"gates": ["f1>=0.5"]}, ("incomplete", 1)),
        ({"gates": ["f1>=0.5"], "rules": PARTIAL}, ("incomplete", 0)),
        ({"gates": ["f1[type=a]>=0.5"]}, ("passed", 0)),
        ({"thresholds": ["f1=0.5"]}, ("passed", 0)),
        ({"thresholds": ["f1=1"], "gates": ["f1>=0.5"], "rules": PARTIAL}, ("failed", 1)),
    ],
)
def test_partial_runs(details, expected):
    run = suite([0.9, ABSENT], each={0: {"labels": {"type": "a"}}}, **details)
    assert outcome(decided(run)) == expected


def test_a_run_with_no_case_or_one_cut_short_never_passes():
    assert outcome(decided(suite([ABSENT], rules=PARTIAL))) == ("incomplete", 1)
    assert outcome(checked([])) == ("incomplete", 1)
    assert outcome(decided(suite([1, ABSENT]), interrupted="Ctrl-C")) == ("incomplete", 1)


def test_a_shard_exits_by_its_own_errors():
    shard, columns = Shard(index=1, count=2), [0, 0, ABSENT, ABSENT]
    details = {"gates": ["f1>=0.9"], "errors": "25%", "rules": {"baseline": "baseline.json"}}
    one = checked([with_statuses(suite(columns, each={0: CRASHED}, **details), None)], shard=shard)
    assert outcome(one) == ("incomplete", 0)
    assert {result.verdict for result in one.suites[0].gates} == {"skipped"}
    two = with_statuses(suite(columns, each={0: CRASHED, 1: CRASHED}, **details), None)
    assert outcome(checked([two], shard=shard)) == ("failed", 1)


@pytest.mark.parametrize(
    ("score", "gates", "verdict"),
    [
        (Score(0.4), ["bleu>=0.3"], "passed"),
        (Score(0.2), ["bleu>=0.3"], "failed"),
        (Score(None), ["bleu>=0.3"], "failed"),
        (FAILED, [], "failed"),
    ],
)
def test_whole_suite_metrics(score, gates, verdict):
    run = suite({"f1": [1], "bleu": [ABSENT]}, gates=gates)
    report = checked([run], suite_scores={run.id: {"bleu": score}})
    assert (report.verdict, report.suites[0].metrics["bleu"].mean) == (verdict, score.value)


def test_slices_are_bounded_and_tags_and_usage_add_up():
    each = {
        i: {"labels": {"own": str(i), "pair": str(i // 2), "odd": str(i % 2)}} for i in range(80)
    }
    scores = [Score(i % 2, tag="refusal", usage=JudgeUsage(calls=2)) for i in range(80)]
    (found,) = decided(suite(scores, each=each)).suites
    assert [(s.value, s.metrics["f1"].mean) for s in found.slices[:2]] == [("0", 0), ("1", 1)]
    assert [s.label for s in found.slices[2:]] == ["pair"] * MOST_VALUES
    assert (found.metrics["f1"].tags, found.judge_usage.calls) == ({"refusal": 80}, 160)


@pytest.mark.parametrize(
    ("metric", "fields", "cause"),
    [
        ("f1", {"gold_ranks": {"a": 1, "b": None}}, "retrieval"),
        ("f1", {"gold_ranks": {"a": 1}}, "generation"),
        ("f1", {"gold_ranks": {"a": None}, "states_gold": True}, "wording"),
        ("f1", {}, None),
        ("f1", {"gold_ranks": {"a": None}, **CRASHED, "missed": ["f1=1"]}, None),
        ("recall", {"gold_ranks": {"a": 9}, "states_gold": True}, "ranking"),
        ("recall", {"gold_ranks": {"a": None}, "states_gold": True}, "retrieval"),
        ("recall", {"gold_ranks": {"a": 1, "b": 2}}, None),
        ("correctness", {"gold_ranks": {"a": 1}, "states_gold": True}, "generation"),
        ("faithfulness", {}, "retrieval"),
    ],
)
def test_causes(metric, fields, cause):
    each = {0: fields, 1: {"contexts": [Context("some text")]}}
    (found,) = decided(suite({metric: [0, 1]}, thresholds=[f"{metric}=1"], each=each)).suites
    assert found.cases[0].cause == cause
    assert found.causes == ({cause: 1} if cause else {})


@pytest.mark.parametrize(("old_rank", "causes"), [(None, {}), (1, {"retrieval": 1})])
def test_no_contexts_at_all_give_a_cause_only_where_the_baseline_had_some(old_rank, causes):
    silent = suite([0], thresholds=["f1=1"], each={0: {"gold_ranks": {"a": None}}})
    assert decided(silent).suites[0].causes == {}
    (found,) = decided(silent, baseline([1], each={0: {"gold_ranks": {"a": old_rank}}})).suites
    assert (found.causes, found.comparison.causes) == (causes, causes)


def test_notices_of_a_small_set_and_of_reruns_go_when_their_cause_does():
    details = {"thresholds": ["f1=1"], "gates": ["pass_rate>=0.95"], "notices": ["of the data"]}
    (found,) = decided(suite([1] * 12, each={0: {"reruns": 1}}, **details)).suites
    _, small, rerun = found.notices
    assert "too small" in small
    assert "smallest detectable drop" in small
    assert "reran 1 case" in rerun
    larger = found.model_copy(update={"cases": suite([1] * 200).cases})
    assert decided(larger).suites[0].notices == ["of the data"]


def test_the_exit_code_agrees_with_the_verdict_on_any_run():
    draw, seen = random.Random(0), set()
    for _ in range(250):
        size = draw.choice([1, 4, 12])
        values = draw.choice([[1], [1, 1, 0.5, 0], [1, 1, 1, None, FAILED, ABSENT]])
        run = suite(
            {name: draw.choices(values, k=size) for name in ("f1", "em")},
            thresholds=draw.sample(["f1=0.5", "em=1"], draw.randint(1, 2)),
            gates=draw.sample(["f1>=0.3", "pass_rate>=0.3", "p50(em)>=0.5"], draw.randint(0, 2)),
            errors=draw.choice(["0", "50%"]),
            rules={"allow_partial": draw.random() < 0.5, "stop_early": draw.random() < 0.3},
        )
        old = baseline({name: draw.choices([0, 1, 1, None], k=size) for name in ("f1", "em")})
        seen.add(outcome(decided(run, draw.choice([None, old]))))
    assert seen == {("passed", 0), ("failed", 1), ("incomplete", 0), ("incomplete", 1)}


def test_deciding_does_not_import_numpy_up_front():
    code = "import sys, pytest_rag.verdict.decision; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
