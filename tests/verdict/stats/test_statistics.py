import itertools
import math
import random
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_rag.model.score import MetricInfo
from pytest_rag.verdict.stats import signflip
from pytest_rag.verdict.stats.intervals import estimate
from support.suites import baseline, decided, suite

UNIT = MetricInfo(signature="")
OPEN = MetricInfo(signature="", maximum=None)


@pytest.fixture(scope="module")
def simulation():
    script = Path(__file__).parents[3] / "benchmarks/error_rates.py"
    return SimpleNamespace(**runpy.run_path(str(script)))


def at_most(rate, trials):
    """The rate, with three standard errors of room for the draw."""
    return rate + 3 * math.sqrt(rate * (1 - rate) / trials)


def test_the_p_value_is_that_of_trying_every_sign():
    draw = random.Random(0)
    for _ in range(150):
        drops = draw.choices(draw.choice([[-1, 1, 1], range(-3, 6)]), k=draw.randint(1, 9))
        totals = list(map(sum, itertools.product(*((drop, -drop) for drop in drops))))
        expected = sum(total >= sum(drops) for total in totals) / len(totals)
        assert signflip.p_value([drop / 10 for drop in drops], 0) == pytest.approx(expected)


@pytest.mark.parametrize(("size", "lean"), [(60, 0.62), (2400, 0.52)])
def test_drawn_and_approximate_p_values_are_close_to_the_exact_one(size, lean):
    ones, twos = round(size * lean / 2), size // 2
    drops = [step * (1 if at < ones else -1) for step in (1, 2) for at in range(twos)]
    ways = [math.comb(twos, heads) for heads in range(twos + 1)]
    tails = list(itertools.accumulate(reversed(ways)))[::-1]
    exact = sum(
        ways[heads] * tails[max(0, 3 * ones - 2 * heads)]
        for heads in range(twos + 1)
        if 3 * ones - 2 * heads <= twos
    ) / (1 << size)
    assert signflip.p_value(drops, 0) == pytest.approx(exact, abs=0.006)
    assert signflip.p_value(drops[::-1], 0) == signflip.p_value(drops, 0)


def test_a_tiny_alpha_is_within_reach():
    run = suite([index / 200 for index in range(100)], rules={"alpha": 1e-9})
    assert decided(run, baseline([1] * 100)).verdict == "failed"


def test_holm():
    assert signflip.holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_binary_scores_get_wilsons_interval():
    found = estimate([1] * 8 + [0] * 2, UNIT)
    assert (found.low, found.high) == pytest.approx((0.4902, 0.9433), abs=1e-4)


@pytest.mark.parametrize("info", [UNIT, OPEN])
@pytest.mark.parametrize("value", [0.01, 0.7, 1.0])
def test_equal_values_never_give_zero_width(info, value):
    few, many = estimate([value] * 5, info), estimate([value] * 500, info)
    assert 0 <= few.low <= many.low < value <= many.high <= few.high
    assert few.high - few.low > 5 * (many.high - many.low)


def test_values_with_no_scale_or_a_vast_one_get_no_interval():
    assert estimate([0.0] * 5, OPEN).low is None
    assert estimate([1e200, 0.0], OPEN).low is None


@pytest.mark.parametrize("early", [False, True])
@pytest.mark.parametrize("kind", ["binary", "continuous", "skewed", "clustered"])
def test_false_alarms(simulation, kind, early):
    assert simulation.red_share(kind, 20, 1, early, 150) <= at_most(0.05, 150)


def test_false_alarms_with_six_metrics(simulation):
    assert simulation.red_share("continuous", 16, 6, False, 100) <= at_most(0.05, 100)


def test_a_real_drop_is_caught_and_stopped_early(simulation):
    red, cases_run, _ = simulation.power(400, 0.2, True, 15)
    assert red == 1
    assert cases_run < 120


def test_the_stated_detectable_drop_is_caught_about_four_times_in_five(simulation):
    *_, stated = simulation.power(100, 0.0, False, 20)
    assert 0.65 < simulation.power(100, stated, False, 100)[0] < 0.95


@pytest.mark.parametrize("kind", ["binary", "continuous", "skewed", "clustered"])
def test_intervals_cover(simulation, kind):
    assert 1 - simulation.coverage(kind, 30, 300) <= at_most(0.05, 300)
