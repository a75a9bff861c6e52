import random

import pytest

from pytest_rag.reports.phrases import number, p_value
from support.reports import change


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *[(0, "0.000"), (1, "1.000"), (0.074, "0.074"), (2.5, "2.500")],
        *[(0.0014, "0.0014"), (-0.004, "-0.004"), (0.00996, "0.010"), (0.00002, "0.00002")],
        *[(50, "50"), (52.34, "52.3"), (1234.5, "1,234")],
    ],
)
def test_a_number_keeps_the_digits_that_matter(value, text):
    assert number(value) == text


def test_a_gain_is_shown_without_the_p_value_of_a_drop():
    assert p_value(change(finding="inconclusive", p_value=0.9)) == "0.900"
    assert p_value(change(finding="better", p_value=1.0)) == "n/a"


def test_a_number_stays_on_its_side_of_a_bound():
    chance = random.Random(0)
    for _ in range(500):
        bound = round(chance.random(), 2) * 10 ** chance.randint(-3, 3)
        value = bound + chance.choice([-1, 1]) * 10 ** chance.uniform(-5, 0)
        shown = float(number(value, [bound]).replace(",", ""))
        assert (shown < bound, shown > bound) == (value < bound, value > bound)
