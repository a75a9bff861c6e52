"""What a baseline tests, and what a pass must still say."""

import pytest

from pytest_rag import Context, Score
from pytest_rag.verdict.summaries import MOST_VALUES
from support.suites import ABSENT, baseline, decided, outcome, results, suite

SOUND = {name: [1] * 40 for name in ("match", "f1", "recall", "abstention")}
NULL = Score(None, "no gold")


def fallen(count, of=40):
    return [0] * count + [1] * (of - count)


@pytest.mark.parametrize(
    "details",
    [
        {},
        {"gates": ["recall>=0"], "rules": {"named_metrics": ["recall"]}},
        {"thresholds": ["abstention=0"], "rules": {"named_metrics": ["abstention"]}},
        {"rules": {"tolerances": {"recall": 0.02}}},
    ],
    ids=str,
)
@pytest.mark.parametrize("metric", SOUND)
def test_answers_retrieval_and_abstention_are_tested_whatever_rule_is_added(metric, details):
    report = decided(suite(SOUND | {metric: fallen(20)}, **details), baseline(SOUND))
    assert report.verdict == ("passed" if metric == "f1" else "failed")
    assert f"{metric} " in report.reason


def test_chosen_metrics_are_all_that_is_tested():
    rules = {"named_metrics": ["recall"], "chosen_metrics": ["recall"]}
    new = suite(SOUND | {"match": fallen(20)}, gates=["recall>=0"], rules=rules)
    report = decided(new, baseline(SOUND))
    assert report.verdict == "passed"
    assert "not gated: match from 1.000 to 0.500" in report.reason


@pytest.mark.parametrize("headline", ["recall", "faithfulness"])
def test_the_answers_are_tested_where_the_headline_is_about_something_else(headline):
    columns = {headline: [1] * 40} | SOUND
    report = decided(suite(columns | {"match": fallen(20)}), baseline(columns))
    assert results(report)["baseline(match)"].verdict == "failed"
    assert "baseline(f1)" not in results(report)


@pytest.mark.parametrize(
    "columns",
    [
        {"match": [1] * 5, "recall": [1] * 5},
        {"match": [1] * 40, "recall": [0] * 40},
        {"match": [1] * 40, "recall": [1] * 3 + [NULL] * 37},
        {"match": [1] * 40, "recall": [NULL] * 40},
    ],
)
def test_a_default_test_that_could_not_fail_costs_nothing(columns):
    assert outcome(decided(suite(columns), baseline(columns))) == ("passed", 0)
    worse = columns | {"match": fallen(5, len(columns["match"]))}
    assert decided(suite(worse), baseline(columns)).verdict == "failed"


def test_no_rule_keeps_a_default_test_out_of_a_small_set():
    columns = {name: [1] * 6 for name in ("match", "f1", "recall")}
    worse = columns | {"recall": [0] * 6}
    assert outcome(decided(suite(worse), baseline(columns))) == ("failed", 1)
    assert outcome(decided(suite(worse, thresholds=["f1=1"]), baseline(columns)))[1] == 1


def test_evidence_that_ranks_lower_was_not_lost():
    old = baseline({"recall": [1]}, each={0: {"gold_ranks": {"d": 1}}})
    new = suite({"recall": [0]}, each={0: {"gold_ranks": {"d": 5}}})
    (change,) = decided(new, old).suites[0].comparison.worse
    assert (change.cause, change.evidence_lost, change.evidence_lowered) == ("ranking", [], ["d"])


def test_an_unchanged_system_gets_a_plain_sentence():
    assert decided(suite(SOUND), baseline(SOUND)).reason == "Every rule held on 40 cases."


def test_a_pass_names_the_cases_that_fell_and_a_tolerated_drop():
    report = decided(suite(fallen(2)), baseline(fallen(0)))
    assert (report.verdict, "worse: 2 (q0, q1), too few" in report.reason) == ("passed", True)
    report = decided(suite(fallen(8), rules={"tolerances": {"f1": 0.2}}), baseline(fallen(0)))
    assert report.reason.endswith("within the tolerance: f1 from 1.000 to 0.800.")


@pytest.mark.parametrize("topics", [1, MOST_VALUES + 5])
def test_a_pass_names_a_slice_that_collapsed(topics):
    each = {n: {"labels": {"topic": "refunds" if n < 3 else str(n % topics)}} for n in range(200)}
    report = decided(suite(fallen(3, 200), each=each), baseline(fallen(0, 200)))
    assert report.verdict == "passed"
    assert "f1[topic=refunds] from 1.000 to 0.000 on 3 cases" in report.reason


@pytest.mark.parametrize(("edited", "verdict"), [(20, "passed"), (21, "incomplete")])
@pytest.mark.parametrize("field", ["row_hash", "id"])
def test_most_of_the_baseline_must_keep_its_pair(edited, verdict, field):
    each = {n: {field: f"other{n}"} for n in range(edited)}
    assert decided(suite(fallen(edited), each=each), baseline(fallen(0))).verdict == verdict


def test_added_rows_never_make_it_incomplete():
    assert decided(suite([1] * 400), baseline([1] * 10)).verdict == "passed"


def test_a_metric_that_stops_applying_to_most_pairs_is_not_evaluated():
    report = decided(suite([1] * 10 + [NULL] * 30), baseline(fallen(0)))
    assert outcome(report) == ("incomplete", 1)


PASSAGE = "The refund takes five days, and goes to the card."


@pytest.mark.parametrize(
    ("chunk", "rank", "fields", "cause"),
    [
        (PASSAGE, 1, {}, "generation"),
        ("and goes to the card.", 1, {}, None),
        ("and goes to the card.", 1, {"evidence": [PASSAGE]}, "retrieval"),
        (PASSAGE, 1, {"evidence": [PASSAGE], "expected": ["yes"]}, "generation"),
        ("There is no such thing.", 1, {"expected": ["no"]}, None),
        (PASSAGE, 5, {}, None),
        (PASSAGE, None, {}, "retrieval"),
    ],
)
def test_a_drop_has_a_cause_only_where_the_contexts_show_it(chunk, rank, fields, cause):
    now = {"expected": ["five days"], "contexts": [Context(chunk, "d")], "gold_ranks": {"d": rank}}
    old = baseline([1], each={0: {"gold_ranks": {"d": 1}}})
    (change,) = decided(suite([0], each={0: now | fields}), old).suites[0].comparison.worse
    assert change.cause == cause
    assert (change.evidence_lost, change.evidence_lowered) == (
        ["d"] * (rank is None),
        ["d"] * (rank == 5),
    )


def test_the_sentence_has_the_whole_reason_and_not_the_fix():
    skipped = {0: {"skipped": "offline; try later"}}
    for allow_partial in (True, False):
        rules = {"allow_partial": allow_partial, "explicit_thresholds": ["f1=1"]}
        run = suite(
            {"f1": [ABSENT] * 2, "em": [ABSENT, 1]}, thresholds=["f1=1"], each=skipped, rules=rules
        )
        assert decided(run).reason.endswith("(skipped: offline; try later)).")


@pytest.mark.parametrize(
    ("metric", "cause"),
    [
        ("contains(ignore_case=false)", "wording"),
        ("deepeval:ContextualRecallMetric@3", "retrieval"),
        ("not a (spec", None),
    ],
)
def test_a_metric_is_known_by_its_name_whatever_its_options(metric, cause):
    old = baseline({metric: [1]})
    new = suite({metric: [0]}, each={0: {"states_gold": True}})
    assert decided(new, old).suites[0].comparison.worse[0].cause == cause
