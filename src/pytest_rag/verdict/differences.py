"""One metric's paired scores, and the test of whether they fell."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_rag.model.comparison import Finding, MetricChange
from pytest_rag.model.rules import Rules
from pytest_rag.verdict.columns import ROUNDING, Column, Repeats, reaches
from pytest_rag.verdict.stats import exchange, intervals, power, signflip


@dataclass(frozen=True, eq=False)
class Differences:
    """One column's values in the cases that have one in both runs."""

    column: Column
    rules: Rules
    ids: list[str]
    old: list[float]
    new: list[float]
    clusters: intervals.Clusters
    repeats: list[Repeats] | None = None
    """Where the two runs have unequal numbers of them. `old` and `new` are then their means."""

    def part(self, ids: Iterable[str]) -> Differences:
        places = [place for place in map(self._places.get, ids) if place is not None]
        return replace(
            self,
            ids=[self.ids[place] for place in places],
            old=[self.old[place] for place in places],
            new=[self.new[place] for place in places],
            clusters=self.clusters and [self.clusters[place] for place in places],
            repeats=self.repeats and [self.repeats[place] for place in places],
        )

    @cached_property
    def drops(self) -> list[float]:
        """How much worse each case is, whichever way the metric points."""
        sign = self.column.info.sign
        return [
            sign * (old - new) if abs(old - new) > ROUNDING * max(1.0, abs(old)) else 0.0
            for old, new in zip(self.old, self.new, strict=True)
        ]

    @cached_property
    def p_value(self) -> float:
        return self._p_value(1)

    @cached_property
    def p_value_of_gain(self) -> float:
        return self._p_value(-1)

    @cached_property
    def test(self) -> Hashable:
        """Equal for two that are one test, as match and pass_rate are under match=1."""
        if not self.repeats:
            return self
        return tuple(self.ids), tuple((tuple(old), tuple(new)) for old, new in self.repeats)

    @cached_property
    def least_p_value(self) -> float:
        """What the test would give if every case fell as far as it can."""
        return math.prod(self._least_p_values)

    @property
    def has_collapsed(self) -> bool:
        fallen = sum(drop > 0 for drop in self.drops)
        if fallen < max(2, len(self.ids) / 2):
            return False
        score = self._room if math.isfinite(self.column.worst) else map(abs, self.old)
        return reaches(math.fsum(self.drops), math.fsum(score) / 2, higher_is_better=True)

    def change(self, alpha: float, tests: int = 1) -> MetricChange:
        """The change by itself, as one of so many tests that share alpha."""
        level = alpha / tests
        if not self.ids:
            return MetricChange(metric=self.column.name, n=0, finding="not_evaluated")
        testable = self.least_p_value <= level
        sign = self.column.info.sign
        deltas = [-sign * drop + 0.0 for drop in self.drops]
        low, high = intervals.difference_interval(deltas, self.column.info.span, self.clusters)
        return MetricChange(
            metric=self.column.name,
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
        return "better" if drop < 0 and self.p_value_of_gain <= level else "inconclusive"

    def detectable_drop(self, level: float) -> float | None:
        count = len(self.ids)
        if self.repeats and not self.clusters:
            noise = math.fsum(exchange.variance_of_drop(each) for each in self.repeats)
        else:
            noise = count * intervals.variance(self.drops)
            noise *= intervals.design_effect(self.drops, self.clusters)
        rooms = [room for room in self._room if room > ROUNDING]
        if not rooms:
            return None
        bounded = math.isfinite(self.column.worst)
        step = intervals.mean_of(rooms) if bounded else math.sqrt(intervals.variance(self.old))
        chance = intervals.mean_of(self._least_p_values or [0.5])
        total = min(power.detectable_total(noise, step, level, chance), math.fsum(rooms))
        return max(total / count, self._tolerance) if math.isfinite(total) else None

    @property
    def _tolerance(self) -> float:
        return self.rules.tolerances.get(self.column.name, 0.0)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {case_id: place for place, case_id in enumerate(self.ids)}

    def _p_value(self, direction: int) -> float:
        """Of a drop, or with -1 of a gain."""
        found = 0.0
        if self.repeats:
            sign = direction * self.column.info.sign
            found = exchange.p_value(
                [([sign * v for v in old], [sign * v for v in new]) for old, new in self.repeats]
            )
        if self.clusters or not self.repeats:  # The cases of one corpus may rise and fall together.
            drops = [direction * drop for drop in self.unit_drops]
            found = max(found, signflip.p_value(drops, self.rules.seed))
        return found

    @cached_property
    def _least_p_values(self) -> list[float]:
        """Of each case or corpus that can fall."""
        if self.clusters or not self.repeats:
            rooms = intervals.cluster_sums(self._room, self.clusters)
            return [0.5 for room in rooms if room > ROUNDING]
        worst = self.column.worst
        least = (exchange.least_p_value(len(o), o.count(worst), len(n)) for o, n in self.repeats)
        return [each for each in least if each < 1]

    @cached_property
    def unit_drops(self) -> list[float]:
        """One for each independent case or corpus."""
        sums = intervals.cluster_sums(self.drops, self.clusters)
        return [total if abs(total) > ROUNDING else 0.0 for total in sums]

    @cached_property
    def _room(self) -> list[float]:
        worst = self.column.worst
        return [abs(old - worst) for old in self.old]
