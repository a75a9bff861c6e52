"""95% intervals that hold for few cases. They are closed forms, so they need no seed."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from pytest_rag.model.report import Estimate
from pytest_rag.model.result import CaseResult
from pytest_rag.model.score import MetricInfo

Z = 1.959963984540054
MANY_CORPORA = 8
"""From here on, corpora and not cases are the independent units. Fewer could show no drop."""

_ENOUGH_CHANGES = 10

Clusters = Sequence[Hashable] | None
"""The corpus of each value, or None where cases are independent."""


def is_clustered(cases: Sequence[CaseResult]) -> bool:
    return MANY_CORPORA <= len({case.corpus for case in cases}) < len(cases)


def cluster_sums(values: Iterable[float], clusters: Clusters) -> list[float]:
    if clusters is None:
        return list(values)
    sums: dict[Hashable, float] = defaultdict(float)
    for value, cluster in zip(values, clusters, strict=True):
        sums[cluster] += value
    return list(sums.values())


def mean_of(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def estimate(values: Sequence[float], info: MetricInfo, clusters: Clusters = None) -> Estimate:
    """Wilson's interval for binary scores, and Agresti and Coull's, generalised, for the rest."""
    if not values:
        return Estimate()
    mean = mean_of(values)
    low, high = _ends(values, mean, info)
    if low == high:
        return Estimate(mean=mean, n=len(values))
    size = len(values) / design_effect(values, clusters)
    if (info.minimum, info.maximum) == (low, high) and set(values) <= {low, high}:
        centre, half = _wilson((mean - low) / (high - low), size)
        centre, half = low + centre * (high - low), half * (high - low)
    else:
        centre, half = _padded(values, size, (low, high), Z * Z / 2)
    if not math.isfinite(half):
        return Estimate(mean=mean, n=len(values))
    lower = centre - half if info.minimum is None else max(centre - half, info.minimum)
    upper = centre + half if info.maximum is None else min(centre + half, info.maximum)
    return Estimate(mean=mean, low=min(lower, mean), high=max(upper, mean), n=len(values))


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


def _ends(values: Sequence[float], mean: float, info: MetricInfo) -> tuple[float, float]:
    """The metric's range. An open end is put as far from the mean as anything known is."""
    low = min(values) if info.minimum is None else info.minimum
    high = max(values) if info.maximum is None else info.maximum
    reach = max(mean - low, high - mean)
    return (
        mean - reach if info.minimum is None else low,
        mean + reach if info.maximum is None else high,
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
