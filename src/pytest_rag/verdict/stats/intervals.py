"""95% intervals that hold for few cases. They are closed forms, so they need no seed."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, Protocol

Z = 1.959963984540054
MANY_CLUSTERS = 8
"""From here on, clusters are the independent units. With fewer, no drop could be significant."""

_ENOUGH_CHANGES = 10

Clusters = Sequence[Hashable] | None
"""The cluster of each value, or None where values are independent."""


class Range(Protocol):
    """An end is None where it is open."""

    @property
    def minimum(self) -> float | None: ...
    @property
    def maximum(self) -> float | None: ...


class Interval(NamedTuple):
    n: int = 0
    mean: float | None = None
    low: float | None = None
    high: float | None = None


def cluster_sums(values: Iterable[float], clusters: Clusters) -> list[float]:
    if clusters is None:
        return list(values)
    sums: dict[Hashable, float] = defaultdict(float)
    for value, cluster in zip(values, clusters, strict=True):
        sums[cluster] += value
    return list(sums.values())


def mean_of(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return mean_of(known) if known else None


def percentile(values: Sequence[float], rank: float) -> float:
    """Interpolated between the two nearest values, as NumPy and spreadsheets do."""
    ordered = sorted(values)
    index, fraction = divmod(rank * (len(ordered) - 1), 100)
    below = ordered[int(index)]
    return below + (ordered[int(index) + 1] - below) * fraction / 100 if fraction else below


def estimate(values: Sequence[float], ends: Range, clusters: Clusters = None) -> Interval:
    """Wilson's interval for binary scores, and Agresti and Coull's, generalised, for the rest."""
    if not values:
        return Interval()
    mean = mean_of(values)
    low, high = _closed(values, mean, ends)
    if low == high:
        return Interval(len(values), mean)
    size = len(values) / design_effect(values, clusters)
    if (ends.minimum, ends.maximum) == (low, high) and set(values) <= {low, high}:
        centre, half = _wilson((mean - low) / (high - low), size)
        centre, half = low + centre * (high - low), half * (high - low)
    else:
        centre, half = _padded(values, size, (low, high), Z * Z / 2)
    if not math.isfinite(half):
        return Interval(len(values), mean)
    lower = centre - half if ends.minimum is None else max(centre - half, ends.minimum)
    upper = centre + half if ends.maximum is None else min(centre + half, ends.maximum)
    return Interval(len(values), mean, min(lower, mean), max(upper, mean))


def difference_interval(
    differences: Sequence[float], span: float | None, clusters: Clusters
) -> tuple[float, float] | tuple[None, None]:
    """For binary scores this is Bonett and Price's interval."""
    reach = max(map(abs, differences))
    if span is not None and sum(map(bool, differences)) < _ENOUGH_CHANGES:
        reach = span
    size = len(differences) / design_effect(differences, clusters)
    centre, half = _padded(differences, size, (-reach, reach), 1.0)
    if not 0 < half < math.inf:
        return None, None
    mean, limit = mean_of(differences), span or math.inf
    return min(max(centre - half, -limit), mean), max(min(centre + half, limit), mean)


def variance(values: Sequence[float]) -> float:
    mean = mean_of(values)
    return sum((value - mean) * (value - mean) for value in values) / len(values)


def design_effect(values: Sequence[float], clusters: Clusters) -> float:
    """How many cases it takes to tell as much as one independent case would."""
    if clusters is None:
        return 1.0
    mean = mean_of(values)
    sums = cluster_sums((value - mean for value in values), clusters)
    scatter = variance(values) * len(values)
    if len(sums) < 2 or not 0 < scatter < math.inf:
        return 1.0
    freedom = len(sums) - 1
    between = sum(each * each for each in sums) * len(sums) / freedom
    return max(1.0, between / scatter * (_student(freedom) / Z) ** 2)


def _student(freedom: int) -> float:
    """The 97.5% point of Student's t, by its expansion in 1 / freedom."""
    return Z + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3 + 1.5895 / freedom**4


def _closed(values: Sequence[float], mean: float, ends: Range) -> tuple[float, float]:
    """An open end is put as far from the mean as anything known is."""
    low = min(values) if ends.minimum is None else ends.minimum
    high = max(values) if ends.maximum is None else ends.maximum
    reach = max(mean - low, high - mean)
    return (
        mean - reach if ends.minimum is None else low,
        mean + reach if ends.maximum is None else high,
    )


def _wilson(share: float, size: float) -> tuple[float, float]:
    padded = size + Z * Z
    half = Z * math.sqrt(max(0.0, size * share * (1 - share)) + Z * Z / 4) / padded
    return (size * share + Z * Z / 2) / padded, half


def _padded(
    values: Sequence[float], size: float, ends: tuple[float, float], weight: float
) -> tuple[float, float]:
    """The normal interval's centre and half width, after adding cases at both ends.

    They stand for the rare extremes that a small sample has not met yet.
    """
    mean, padded = mean_of(values), size + 2 * weight
    centre = (size * mean + weight * sum(ends)) / padded
    scatter = size * (variance(values) + (mean - centre) * (mean - centre))
    scatter += weight * sum((end - centre) * (end - centre) for end in ends)
    return centre, Z * math.sqrt(scatter) / padded
