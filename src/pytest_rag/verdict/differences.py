"""One measure on paired cases, and what can be said of its change."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_rag.model.comparison import Finding, MetricChange
from pytest_rag.model.rules import Rules
from pytest_rag.verdict.measure import Measure
from pytest_rag.verdict.pairing import Pair
from pytest_rag.verdict.stats import intervals, signflip
from pytest_rag.verdict.thresholds import ROUNDING, reaches


@dataclass(frozen=True)
class Differences:
    measure: Measure
    rules: Rules
    ids: list[str]
    old: list[float]
    new: list[float]
    clusters: intervals.Clusters

    @classmethod
    def of(
        cls, measure: Measure, pairs: Iterable[Pair], rules: Rules, clustered: bool
    ) -> Differences:
        cases, olds, news = [], [], []
        for stored, case in pairs:
            old, new = measure.stored(stored), measure.of(case)
            if old is not None and new is not None:
                cases.append(case)
                olds.append(old)
                news.append(new)
        if math.isinf(measure.worst) and measure.worst in news:
            # A metric with no worst value fails to the worst one seen.
            worst = min if measure.info.higher_is_better else max
            seen = worst(filter(math.isfinite, olds + news))
            news = [value if math.isfinite(value) else seen for value in news]
        clusters = [case.corpus for case in cases] if clustered else None
        return cls(measure, rules, [case.id for case in cases], olds, news, clusters)

    def part(self, ids: Iterable[str]) -> Differences:
        places = [place for place in map(self._places.get, ids) if place is not None]
        return replace(
            self,
            ids=[self.ids[place] for place in places],
            old=[self.old[place] for place in places],
            new=[self.new[place] for place in places],
            clusters=self.clusters and [self.clusters[place] for place in places],
        )

    @cached_property
    def drops(self) -> list[float]:
        """How much worse each case is, whichever way the metric points."""
        sign = self._sign
        return [
            sign * (old - new) if abs(old - new) > ROUNDING * max(1.0, abs(old)) else 0.0
            for old, new in zip(self.old, self.new, strict=True)
        ]

    @cached_property
    def p_value(self) -> float:
        return signflip.p_value(self._unit_drops, self.rules.seed)

    @property
    def units(self) -> int:
        """The number of independent cases or corpora."""
        return len(self._unit_drops)

    @cached_property
    def least_p_value(self) -> float:
        """What the test would give if every case fell as far as it can."""
        able = sum(room > ROUNDING for room in intervals.cluster_sums(self._room, self.clusters))
        return 0.5**able

    @property
    def span(self) -> float | None:
        low, high = self.measure.info.minimum, self.measure.info.maximum
        return None if low is None or high is None else high - low

    @property
    def has_collapsed(self) -> bool:
        fallen = sum(drop > 0 for drop in self.drops)
        if fallen < max(2, len(self.ids) / 2):
            return False
        score = self._room if math.isfinite(self.measure.worst) else map(abs, self.old)
        return reaches(math.fsum(self.drops), math.fsum(score) / 2, higher_is_better=True)

    def change(self, alpha: float, tests: int = 1) -> MetricChange:
        """The change by itself, as one of so many tests that share alpha."""
        level = alpha / tests
        if not self.ids:
            return MetricChange(metric=self.measure.name, n=0, finding="not_evaluated")
        testable = self.least_p_value <= level
        sign = self._sign
        deltas = [-sign * drop + 0.0 for drop in self.drops]
        low, high = intervals.difference_interval(deltas, self.span, self.clusters)
        return MetricChange(
            metric=self.measure.name,
            n=len(self.ids),
            old=intervals.mean_of(self.old),
            new=intervals.mean_of(self.new),
            delta=intervals.mean_of(deltas),
            low=low,
            high=high,
            p_value=self.p_value,
            detectable_drop=self.detectable_drop(level) if testable else None,
            finding=self.finding(self.p_value <= level, level) if testable else "untestable",
        )

    def finding(self, significant: bool, level: float) -> Finding:
        drop = intervals.mean_of(self.drops)
        if significant and drop > 0:
            return "tolerated" if reaches(drop, self._tolerance, False) else "worse"
        return "better" if drop < 0 and self._p_value_of_gain <= level else "inconclusive"

    def detectable_drop(self, level: float) -> float | None:
        count = len(self.ids)
        noise = count * intervals.variance(self.drops)
        noise *= intervals.design_effect(self.drops, self.clusters)
        rooms = [room for room in self._room if room > ROUNDING]
        if not rooms:
            return None
        bounded = math.isfinite(self.measure.worst)
        step = intervals.mean_of(rooms) if bounded else math.sqrt(intervals.variance(self.old))
        total = min(signflip.detectable_total(noise, step, level), math.fsum(rooms))
        return max(total / count, self._tolerance) if math.isfinite(total) else None

    @property
    def _sign(self) -> int:
        return 1 if self.measure.info.higher_is_better else -1

    @property
    def _tolerance(self) -> float:
        return self.rules.tolerances.get(self.measure.name, 0.0)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {case_id: place for place, case_id in enumerate(self.ids)}

    @cached_property
    def _p_value_of_gain(self) -> float:
        return signflip.p_value([-each for each in self._unit_drops], self.rules.seed)

    @cached_property
    def _unit_drops(self) -> list[float]:
        sums = intervals.cluster_sums(self.drops, self.clusters)
        return [total if abs(total) > ROUNDING else 0.0 for total in sums]

    @cached_property
    def _room(self) -> list[float]:
        worst = self.measure.worst
        return [abs(old - worst) for old in self.old]
