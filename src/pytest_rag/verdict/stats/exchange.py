"""The test for unequal repeats. If nothing changed, any of a case's scores could be the new ones.

Scores are rounded to a fine grid, the real ones and the exchanged ones alike, so the test stays
exact and needs no random draws.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Scores = tuple[Sequence[float], Sequence[float]]
"""A case's old and new ones. Higher is better."""

_MOST_CASES = 2000
_MOST_REPEATS = 50
_STEPS_IN_ALL = 4000
_FEWEST_STEPS = 12
_TIE = 1e-12
# One wild score on an open range must not round all the others to nothing.
_WIDEST_TO_MEDIAN = 1000


def p_value(cases: Sequence[Scores]) -> float:
    """The chance of a total drop at least this large, were each case's scores dealt at random."""
    varied = [case for case in map(_as_picks, cases) if case[0]]
    if not varied:
        return 1.0
    ranges = sorted(max(values) for values, _ in varied)
    widest = min(ranges[-1], ranges[len(ranges) // 2] * _WIDEST_TO_MEDIAN)
    reach = math.fsum(min(max(values) / widest, 1) * picks for values, picks in varied)
    steps = _FEWEST_STEPS * max(1, round(_STEPS_IN_ALL / _FEWEST_STEPS / reach))
    on_grid = [
        ([round(value * scale) for value in values], picks)
        for values, picks in varied
        for scale in [steps / max(widest, max(values))]
    ]
    step = math.gcd(*(value for values, _ in on_grid for value in values))
    on_grid = [([value // step for value in values], picks) for values, picks in on_grid]
    picked = sum(sum(values[:picks]) for values, picks in on_grid)
    is_large = len(on_grid) > _MOST_CASES or max(picks for _, picks in on_grid) > _MOST_REPEATS
    return (_normal if is_large else _exact)(on_grid, picked)


def least_p_value(old: int, at_worst: int, new: int) -> float:
    """Of one case, by the number of its old scores, of those at the worst, and of its new ones."""
    return math.comb(new + at_worst, new) / math.comb(old + new, new)


def variance_of_drop(case: Scores) -> float:
    """From how the repeats differ within each run, so a real change does not add to it."""
    means = [math.fsum(run) / len(run) for run in case]
    gaps = (value - mean for run, mean in zip(case, means, strict=True) for value in run)
    squares = sum(gap * gap for gap in gaps)
    old, new = map(len, case)
    return squares / max(old + new - 2, 1) * (1 / old + 1 / new)


def _as_picks(case: Scores) -> tuple[list[float], int]:
    """Values from 0, whose first few sum to less the more the case dropped. Empty if all tie."""
    old, new = case
    values = [*new, *old] if len(new) <= len(old) else [-value for value in (*old, *new)]
    lowest, weight = min(values), 1 / len(old) + 1 / len(new)
    if max(values) - lowest <= _TIE * max(1.0, abs(lowest)):
        return [], 0
    return [(value - lowest) * weight for value in values], min(len(old), len(new))


def _exact(cases: list[tuple[list[int], int]], picked: int) -> float:
    import numpy as np

    chances: NDArray[np.float64] = np.ones(1)
    for values, picks in cases:
        chances = np.convolve(chances, _chances_of_sums(tuple(sorted(values)), picks))[: picked + 1]
    return min(1.0, float(chances.sum()))


@lru_cache(maxsize=256)
def _chances_of_sums(values: tuple[int, ...], picks: int) -> NDArray[np.float64]:
    """By the sum of so many of the sorted values."""
    import numpy as np

    width = sum(values[-picks:]) + 1
    ways = np.zeros((picks + 1, width))
    ways[0, 0] = 1
    for value in values:
        ways[1:, value:] += ways[:-1, : width - value].copy()
    chances: NDArray[np.float64] = ways[picks] / ways[picks].sum()
    return chances


def _normal(cases: list[tuple[list[int], int]], picked: int) -> float:
    expected = variance = 0.0
    for values, picks in cases:
        count, mean = len(values), sum(values) / len(values)
        expected += picks * mean
        spread = sum((value - mean) ** 2 for value in values) / count
        variance += picks * spread * (count - picks) / (count - 1)
    # Half of the largest step corrects for the steps that a continuous curve lacks.
    half_step = max(max(values) for values, _ in cases) / 2
    return math.erfc((expected - picked - half_step) / math.sqrt(2 * variance)) / 2
