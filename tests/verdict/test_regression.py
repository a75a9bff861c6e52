import json
import random

import pytest

from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.score import Score
from pytest_rag.verdict.early import EarlyStop, running_order
from pytest_rag.verdict.status import with_statuses
from support.suites import ABSENT, FAILED, baseline, checked, decided, outcome, results, suite

EARLY = {"stop_early": True}


def fallen(count, of=40):
    return [0] * count + [1] * (of - count)


def change(report, index=0):
    return report.suites[0].comparison.metrics[index]


@pytest.mark.parametrize(("count", "verdict"), [(0, "passed"), (4, "passed"), (5, "failed")])
def test_five_falls_in_a_row_are_significant(count, verdict):
    report = decided(suite(fallen(count)), baseline(fallen(0)))
    assert (report.verdict, change(report).p_value) == (verdict, 0.5**count)
    assert change(report).delta == pytest.approx(-count / 40)
    assert 5 / 40 <= change(report).detectable_drop < 0.35


def test_two_worse_and_one_better_of_forty_is_inconclusive():
    report = decided(suite([1, 0, 0] + [1] * 37), baseline(fallen(1)))
    found = change(report)
    assert (report.verdict, found.finding, found.p_value) == ("passed", "inconclusive", 0.5)
    assert found.low < found.delta < 0 < found.high


@pytest.mark.parametrize(("tolerance", "finding"), [(0.24, "worse"), (0.25, "tolerated")])
def test_a_drop_must_exceed_its_tolerance(tolerance, finding):
    report = decided(
        suite(fallen(10), rules={"tolerances": {"f1": tolerance}}), baseline(fallen(0))
    )
    assert change(report).finding == finding
    assert report.verdict == ("failed" if finding == "worse" else "passed")


def test_a_metric_where_lower_is_better():
    low, high = {"distance": [1] * 9}, {"distance": [2] * 9}
    assert change(decided(suite(high), baseline(low))).finding == "worse"
    assert change(decided(suite(low), baseline(high))).finding == "better"


def test_named_metrics_are_tested_else_the_headline():
    old, new = baseline({"f1": fallen(0), "em": fallen(0)}), {"f1": fallen(0), "em": fallen(20)}
    unnamed = decided(suite(new), old)
    assert (unnamed.verdict, change(unnamed, 1).finding) == ("passed", "worse")
    assert decided(suite(new, rules={"named_metrics": ["em"]}), old).verdict == "failed"
    assert decided(suite(new, gates=["em>=0.1"]), old).verdict == "failed"


def test_holms_correction_runs_across_suites():
    suites = [suite(fallen(5), id="a"), suite(fallen(0), id="b")]
    report = checked(suites, dict.fromkeys("ab", baseline(fallen(0))))
    assert (report.verdict, change(report).p_value) == ("passed", 2 / 32)


def test_rows_pair_by_id_and_hash_and_only_paired_misses_are_excused():
    old = baseline(fallen(3), each={39: {"id": "gone"}})
    each = {0: {"row_hash": "edited"}, 1: {"id": "new"}}
    report = decided(suite(fallen(4), thresholds=["f1=1"], each=each), old)
    found = report.suites[0].comparison
    assert (found.added, found.changed, found.removed) == (["new", "q39"], ["q0"], ["gone", "q1"])
    assert [(case.id, case.new_miss) for case in found.worse] == [("q3", True)]
    assert [case.excused for case in report.suites[0].cases[:4]] == [False, False, True, True]
    assert "2 added, 1 changed, 2 removed" in report.suites[0].notices[0]


def test_the_verdict_says_what_was_not_compared_and_why():
    grown = decided(suite([1] * 12), baseline([1] * 10))
    assert (
        grown.reason
        == "Every rule held on 12 cases. Not compared with the baseline: 2 new or changed cases."
    )
    partial = decided(suite([*[1] * 9, ABSENT]), baseline([1] * 10))
    assert partial.reason.endswith("could not be evaluated (1 of 10 cases was not measured).")


def test_with_no_pairs_not_even_allow_partial_is_green():
    old = baseline([1], each={0: {"row_hash": "other"}})
    report = decided(suite([1], rules={"allow_partial": True}), old)
    assert outcome(report) == ("incomplete", 1)
    assert "0 of the baseline's 1 case can be compared" in results(report)["baseline"].detail


def test_a_baseline_that_keeps_no_costs_excuses_no_miss_of_them():
    columns = {"f1": fallen(0), "latency": [9] + [1] * 39}
    assert decided(suite(columns, thresholds=["latency<=2"]), baseline(columns)).verdict == "failed"


def test_a_metric_with_another_signature_is_never_silently_dropped():
    old = baseline({"f1": fallen(0), "em": fallen(0)})
    old.metrics["em"] = old.metrics["em"].model_copy(update={"signature": "v0"})
    run = suite({"f1": fallen(0), "em": fallen(40)}, rules={"named_metrics": ["f1", "em"]})
    assert outcome(decided(run, old)) == ("incomplete", 1)


@pytest.mark.parametrize(("scores", "why"), [([1] * 4, "too few"), ([0] * 40, "the worst score")])
def test_a_test_that_could_not_fail_does_not_pass(scores, why):
    report = decided(suite(scores), baseline(scores))
    assert outcome(report) == ("incomplete", 1)
    assert why in results(report)["baseline(f1)"].detail


def test_allow_partial_does_not_let_a_blind_test_excuse_misses():
    details = {"thresholds": ["f1=1"], "rules": {"allow_partial": True}}
    old = baseline([0, 1, 1])
    assert outcome(decided(suite([0, 0, 0], **details), old)) == ("incomplete", 1)
    capped = suite([0, 1, 1], gates=["new_misses<=0"], **details)
    assert outcome(decided(capped, old)) == ("incomplete", 0)


def test_known_misses_do_not_fail_even_when_every_case_is_one():
    report = decided(suite([0.5] * 40, thresholds=["f1=0.9"]), baseline([0.5] * 40))
    assert outcome(report) == ("passed", 0)


def test_new_misses_follow_from_todays_thresholds():
    old, new = baseline([0.7] + [1] * 39), [0.4] + [1] * 39
    for threshold, count in (("f1=0.5", 1), ("f1=0.8", 0), ("f1=0.3", 0)):
        report = decided(suite(new, thresholds=[threshold], gates=["new_misses<=0"]), old)
        assert results(report)["new_misses<=0"].value == count
        assert report.verdict == ("failed" if count else "passed")


def test_allowed_errors_count_against_the_baseline():
    report = decided(suite([FAILED] * 6 + [1] * 34, errors="6"), baseline(fallen(0)))
    assert (report.verdict, change(report).new) == ("failed", 0.85)


def test_without_the_judge_the_cheap_metrics_are_still_tested():
    old = baseline({"f1": fallen(2), "correctness": fallen(0)})
    details = {"thresholds": ["f1=1", "correctness=1"], "rules": {"allow_partial": True}}
    for count, expected in ((2, ("incomplete", 0)), (12, ("failed", 1))):
        run = suite({"f1": fallen(count), "correctness": [ABSENT] * 40}, **details)
        assert outcome(decided(run, old)) == expected


def test_one_bad_corpus_among_many_is_one_piece_of_evidence():
    each = {index: {"corpus": str(index // 10)} for index in range(100)}
    old = baseline(fallen(0, 100))
    assert change(decided(suite(fallen(10, 100), each=each), old)).p_value == 0.5
    assert decided(suite([0, *[1] * 9] * 10, each=each), old).verdict == "failed"


def test_the_worst_drops_come_first_with_their_evidence_and_cause():
    passage = "a gold passage " * 20
    before = {"answer": "Paris", "gold_ranks": {passage: 1, "d2": None}}
    each = {
        0: {"gold_ranks": {passage: 1, "d2": None}, "labels": {"type": "a"}},
        1: {"gold_ranks": {passage: None, "d2": 1}, "labels": {"type": "a"}},
    }
    old = baseline([1, 1, 0, 1, 1, 1], each=dict.fromkeys(range(2), before))
    found = decided(suite([0.8, 0.1, 1, 1, 1, 1], each=each), old).suites[0].comparison
    worst, second = found.worse
    assert (worst.id, worst.old_answer, worst.cause) == ("q1", "Paris", "retrieval")
    assert (worst.evidence_lost, worst.evidence_gained) == ([passage], ["d2"])
    assert (second.cause, [case.id for case in found.better]) == ("generation", ["q2"])
    assert [(s.slice, s.n, s.delta) for s in found.slices] == [({"type": "a"}, 2, -0.55)]


def test_variants_are_compared_with_no_effect_on_the_verdict():
    report = checked([suite(fallen(n), id=f"v{n}", group="test") for n in (0, 20)])
    first, second = report.suites
    assert (report.verdict, first.variant_comparison) == ("passed", None)
    (found,) = second.variant_comparison.metrics
    assert (second.variant_comparison.against, found.finding, found.decides) == (
        "v0",
        "worse",
        False,
    )


def test_the_running_order_is_seeded_and_keeps_corpora_together():
    plain = running_order(suite([1] * 30))
    assert sorted(plain) == sorted(f"q{index}" for index in range(30))
    assert plain != running_order(suite([1] * 30, rules={"seed": 1}))
    assert plain == [id_ for id_ in running_order(suite([1] * 40)) if id_ in plain]
    each = {index: {"corpus": str(index % 3)} for index in range(30)}
    corpora = [int(id_[1:]) % 3 for id_ in running_order(suite([1] * 30, each=each))]
    assert corpora == sorted(corpora, key=corpora.index)


@pytest.mark.parametrize("seed", range(4))
def test_decide_finds_the_early_stop_from_partial_results_in_any_order_of_completion(seed):
    old = baseline(fallen(0, 200))
    whole = with_statuses(
        suite(fallen(80, 200), thresholds=["f1=1"], rules={**EARLY, "seed": seed}), old
    )
    by_id, order = {case.id: case for case in whole.cases}, running_order(whole)
    draw = random.Random(seed)
    arrivals = sorted(order, key=lambda id_: order.index(id_) + draw.uniform(0, 16))
    test, done = EarlyStop(whole, old, 1), set()
    for id_ in arrivals:
        done.add(id_)
        if test.observe(by_id[id_]):
            break
    unrun = {"status": "not_run", "scores": {}, "missed": [], "excused": False}
    cases = [case if case.id in done else case.model_copy(update=unrun) for case in whole.cases]
    partial = whole.model_copy(update={"cases": cases})
    report = checked([partial], {whole.id: old}, interrupted="stopped early")
    assert outcome(report) == ("failed", 1)
    assert report.suites[0].comparison.stopped_after == test.stop.cases <= len(done) < 70


def test_quick_failures_cannot_stop_the_run_while_the_first_case_is_slow():
    run = suite(fallen(40), rules=EARLY)
    first, *others = sorted(run.cases, key=lambda case: running_order(run).index(case.id))
    test = EarlyStop(run, baseline(fallen(0)), 1)
    assert not any(map(test.observe, others))
    assert test.observe(first)


def test_the_early_test_never_stops_for_a_gain_a_tolerated_drop_or_one_corpus():
    corpora = {index: {"corpus": str(index // 50)} for index in range(100)}
    for run, old in (
        (suite(fallen(0, 100), rules=EARLY), fallen(80, 100)),
        (suite([0.5] * 100, rules={**EARLY, "tolerances": {"f1": 0.5}}), fallen(0, 100)),
        (suite(fallen(50, 100), rules=EARLY, each=corpora), fallen(50, 100)[::-1]),
        (suite(fallen(50, 100)[::-1], rules=EARLY, each=corpora), fallen(50, 100)),
    ):
        report = decided(run, baseline(old))
        assert (report.verdict, report.suites[0].comparison.stopped_after) == ("passed", None)


def test_early_stopping_leaves_four_fifths_of_alpha_to_the_final_test():
    for rules, verdict in (({}, "failed"), (EARLY, "passed")):
        run = suite(fallen(5), rules={"alpha": 0.035, **rules})
        assert decided(run, baseline(fallen(0))).verdict == verdict


@pytest.mark.realdata
def test_real_systems_under_human_verdicts(realdata):
    text = (realdata / "data/labels/evouna/NQ.jsonl").read_text(encoding="utf-8")
    rows = [json.loads(line) for line in text.split("\n") if line]

    def system(name):
        return suite([Score(row[f"judge_{name}"]) for row in rows])

    def verdict(old, new):
        return decided(system(new), BaselineSuite.of(system(old))).verdict

    assert verdict("gpt4", "gpt35") == "failed"
    assert verdict("gpt35", "gpt4") == verdict("newbing", "gpt4") == "passed"
