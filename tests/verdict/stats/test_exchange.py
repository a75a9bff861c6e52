import itertools
import math
import random
from statistics import fmean

import pytest

from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.score import Score
from pytest_rag.verdict.stats import exchange, signflip
from support.suites import decided, results, suite


def by_trying_every_deal(cases):
    def drops(old, new):
        values = [*old, *new]
        for picked in itertools.combinations(values, len(new)):
            yield (sum(values) - sum(picked)) / len(old) - fmean(picked)

    real = sum(fmean(old) - fmean(new) for old, new in cases)
    deals = itertools.product(*(drops(*case) for case in cases))
    return fmean(sum(deal) >= real - 1e-9 for deal in deals)


@pytest.mark.parametrize("repeats", [(5, 1), (1, 5), (3, 2)])
@pytest.mark.parametrize(("levels", "error"), [(2, 1e-9), (1000, 0.01)])
def test_the_p_value_is_that_of_trying_every_deal(repeats, levels, error):
    draw = random.Random(0)
    for _ in range(10):
        cases = [
            tuple([draw.randrange(levels) / levels for _ in range(count)] for count in repeats)
            for _ in range(3)
        ]
        assert exchange.p_value(cases) == pytest.approx(by_trying_every_deal(cases), abs=error)


def test_with_single_repeats_it_is_the_test_of_signs():
    cases = [([1], [0])] * 7 + [([0], [1])] * 2 + [([1], [1])] * 5
    assert exchange.p_value(cases) == pytest.approx(signflip.p_value([1] * 7 + [-1] * 2, 0))


def test_a_large_set_gives_nearly_the_exact_value():
    fell, held = ([1] * 5, [0]), ([1, 1, 1, 1, 0], [1])
    exact = sum(math.comb(2100, k) * 5 ** (2100 - k) for k in range(380, 2101)) / 6**2100
    assert exchange.p_value([fell] * 380 + [held] * 1720) == pytest.approx(exact, rel=0.05)


def test_one_wild_score_does_not_hide_the_others():
    assert exchange.p_value([([2, 2], [1])] * 20 + [([0, 0], [-1e12])]) < 1e-6


def repeated(*cases, **details):
    scores = [Score(fmean(each), repeats=each if len(each) > 1 else None) for each in cases]
    each = {n: {"hashes": {"question": "q"}} for n in range(len(cases))}
    return suite(scores, each=each, **details)


def test_more_repeats_than_the_baseline_had_are_no_drop_in_passing():
    old = BaselineSuite.of(repeated(*[[1]] * 40, *[[0]] * 10))
    now = repeated(*[[1, 1, 0, 1, 1]] * 50, thresholds=["f1=1"])
    assert decided(now, old).verdict == "passed"
    assert decided(repeated(*[[1, 0, 0, 1, 0]] * 50, thresholds=["f1=1"]), old).verdict == "failed"


def test_the_early_stop_does_not_take_them_for_one_either():
    old = BaselineSuite.of(repeated(*[[1]] * 80, *[[0]] * 20))
    now = repeated(*[[1, 1, 0, 1, 1]] * 100, thresholds=["f1=1"], rules={"stop_early": True})
    assert decided(now, old).verdict == "passed"


def test_a_metric_and_a_pass_rate_that_agree_are_one_test():
    old = BaselineSuite.of(repeated(*[[1] * 5] * 20))
    report = decided(repeated(*[[0]] * 2, *[[1]] * 18, thresholds=["f1=1"]), old)
    assert [c.p_value for c in report.suites[0].comparison.metrics] == [pytest.approx(1 / 36)] * 2


def test_a_gate_whose_cases_lost_their_scores_does_not_pass():
    old = BaselineSuite.of(repeated(*[[1] * 5] * 20))
    refunds = {n: {"labels": {"topic": "refunds"}} for n in range(3)}
    new = suite([None] * 3 + [1] * 17, each=refunds, gates=["broken[topic=refunds]<=0"])
    assert decided(new, old).verdict == "incomplete"


def test_the_broken_gate_takes_half_of_alpha():
    old = BaselineSuite.of(repeated(*[[1] * 5] * 20))
    now = repeated(*[[0]] * 2, *[[1]] * 18, gates=["broken<=5"])
    assert results(decided(now, old))["baseline(f1)"].verdict == "passed"


@pytest.mark.parametrize(
    ("stored", "now", "again", "verdict"),
    [
        ([0.8, 0.9, 0.85], 0.1, [0.1] * 20, "failed"),
        ([0.8, 0.9, 0.85], 0.1, [0.1, 0.8], "passed"),
        ([0.8, 0.9, 0.85], 0.1, [0.1], "skipped"),
        ([0.8, 0.9, 0.85], 0.75, None, "passed"),
        ([0.8, 0.8, 0.8], 0.75, [0.75] * 20, "failed"),
        ([0.8, 0.0, 0.8], 0.0, None, "passed"),
    ],
)
def test_without_a_threshold_a_case_must_stay_below_all_its_stored_scores(
    stored, now, again, verdict
):
    old = BaselineSuite.of(repeated(stored, *[[1, 1, 1]] * 9))
    new = suite([Score(now, again=again), *[1] * 9], gates=["broken<=0"])
    assert results(decided(new, old))["broken<=0"].verdict == verdict
