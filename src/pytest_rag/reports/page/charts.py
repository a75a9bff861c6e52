"""The geometry of the charts. They are SVG in the page, so they need no script."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pytest_rag.model.comparison import MetricChange
from pytest_rag.model.report import Estimate, Suite
from pytest_rag.model.score import MetricInfo

_BINS = 10


@dataclass(frozen=True)
class Axis:
    start: float
    end: float

    def share(self, value: float) -> float:
        if self.end <= self.start:
            return 0.5
        # Halved first, so that the span of two huge values does not overflow.
        share = (value / 2 - self.start / 2) / (self.end / 2 - self.start / 2)
        return min(max(share, 0.0), 1.0)

    def percent(self, value: float) -> str:
        return f"{100 * self.share(value):.2f}%"


@dataclass(frozen=True)
class Bin:
    start: float
    end: float
    count: int


def values(suite: Suite, metric: str) -> list[float]:
    scores = (case.scores.get(metric) for case in suite.cases)
    return [score.value for score in scores if score and score.value is not None]


def axis(known: Iterable[float | None], info: MetricInfo | None = None) -> Axis:
    """The metric's range; where that is open, as far as zero and the known values reach."""
    reach = [0.0, *(value for value in known if value is not None)]
    return Axis(
        info.minimum if info and info.minimum is not None else min(reach),
        info.maximum if info and info.maximum is not None else max(reach),
    )


def mean_axis(info: MetricInfo, estimates: Iterable[Estimate]) -> Axis:
    return axis((end for each in estimates for end in (each.low, each.mean, each.high)), info)


def change_axis(suite: Suite, change: MetricChange, beside: Sequence[MetricChange]) -> Axis:
    """Centred on no change, and shared by the changes whose metrics have the same range."""

    def unit(metric: str) -> object:
        info = suite.metrics.get(metric)
        if info is None:
            return (0.0, 1.0)
        bounds = (info.minimum, info.maximum)
        return metric if None in bounds else bounds

    alike = (other for other in beside if unit(other.metric) == unit(change.metric))
    reach = max(abs(end or 0.0) for other in alike for end in (other.low, other.delta, other.high))
    return Axis(-reach, reach)


def histogram(sample: Sequence[float], info: MetricInfo | None = None) -> list[Bin]:
    """Equal bins. Each holds its start, and the last one its end too."""
    scale = axis(sample, info)
    if scale.end <= scale.start:
        scale = Axis(scale.start, scale.start + 1)
    counts = [0] * _BINS
    for value, count in Counter(sample).items():
        # Rounded, or 0.3 would fall just short of its own bin.
        counts[min(int(round(scale.share(value) * _BINS, 9)), _BINS - 1)] += count
    step = scale.end / _BINS - scale.start / _BINS
    return [
        Bin(scale.start + step * place, scale.start + step * (place + 1), count)
        for place, count in enumerate(counts)
    ]
