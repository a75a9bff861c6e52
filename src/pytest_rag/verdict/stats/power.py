"""The smallest drop that a test would catch four times in five."""

import math

from pytest_rag.verdict.stats.intervals import Z

_POWER = 0.8
# The normal points for a one-sided 5% and for that power.
_STANDARD_ERRORS = 1.645 + 0.842


def detectable_total(noise: float, step: float, level: float, chance: float) -> float:
    """For the paired test at this level, as a total over the cases.

    `noise` is the variance of the total. The drop comes from cases that each fall by `step`,
    which adds to it: total = z * sqrt(noise + step * total). `chance` is that of one fall, if
    nothing changed.
    """
    from statistics import NormalDist

    z = max(0.0, NormalDist().inv_cdf(_POWER) - NormalDist().inv_cdf(level))
    # Repeats make a fall rarer by chance. That narrows the test's own margin, two thirds of z.
    step_noise = step * (1 + 2 * min(chance / (1 - chance), 1)) / 3
    half = z * z * step_noise / 2
    # With no noise at all, it still takes this many falls in a row, which come at random.
    fewest = math.ceil(math.log2(level) / math.log2(chance))
    return max(half + math.sqrt(half * half + z * z * noise), (fewest + fewest**0.5) * step)


def detectable_shift(low: float, high: float) -> float:
    """For a mean that has this 95% interval."""
    return _STANDARD_ERRORS * (high - low) / (2 * Z)
