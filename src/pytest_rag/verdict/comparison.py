"""What changed between two runs: by metric, by slice and by case."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_rag.model.baseline import BaselineCase, BaselineSuite
from pytest_rag.model.comparison import CaseChange, Comparison, Finding, MetricChange
from pytest_rag.model.report import Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.model.rules import PASS_RATE, Rules
from pytest_rag.verdict.causes import EvidenceChange, cause_of, count_causes
from pytest_rag.verdict.columns import ROUNDING, Column, ScoreColumn, is_clustered, reaches
from pytest_rag.verdict.pairing import pair_cases, shared_metrics, tested_columns, wanted_metrics
from pytest_rag.verdict.stats import intervals, power, signflip
from pytest_rag.verdict.summaries import by_label, choose_slices


@dataclass(frozen=True, eq=False)
class Differences:
    """One column's values in the cases that have one in both runs."""

    column: Column
    rules: Rules
    ids: list[str]
    old: list[float]
    new: list[float]
    clusters: intervals.Clusters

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
        sign = self.column.info.sign
        return [
            sign * (old - new) if abs(old - new) > ROUNDING * max(1.0, abs(old)) else 0.0
            for old, new in zip(self.old, self.new, strict=True)
        ]

    @cached_property
    def p_value(self) -> float:
        return signflip.p_value(self.unit_drops, self.rules.seed)

    @cached_property
    def least_p_value(self) -> float:
        """What the test would give if every case fell as far as it can."""
        able = sum(room > ROUNDING for room in intervals.cluster_sums(self._room, self.clusters))
        return 0.5**able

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
        return "better" if drop < 0 and self._p_value_of_gain <= level else "inconclusive"

    def detectable_drop(self, level: float) -> float | None:
        count = len(self.ids)
        noise = count * intervals.variance(self.drops)
        noise *= intervals.design_effect(self.drops, self.clusters)
        rooms = [room for room in self._room if room > ROUNDING]
        if not rooms:
            return None
        bounded = math.isfinite(self.column.worst)
        step = intervals.mean_of(rooms) if bounded else math.sqrt(intervals.variance(self.old))
        total = min(power.detectable_total(noise, step, level), math.fsum(rooms))
        return max(total / count, self._tolerance) if math.isfinite(total) else None

    @property
    def _tolerance(self) -> float:
        return self.rules.tolerances.get(self.column.name, 0.0)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {case_id: place for place, case_id in enumerate(self.ids)}

    @cached_property
    def _p_value_of_gain(self) -> float:
        return signflip.p_value([-each for each in self.unit_drops], self.rules.seed)

    @cached_property
    def unit_drops(self) -> list[float]:
        """One for each independent case or corpus."""
        sums = intervals.cluster_sums(self.drops, self.clusters)
        return [total if abs(total) > ROUNDING else 0.0 for total in sums]

    @cached_property
    def _room(self) -> list[float]:
        worst = self.column.worst
        return [abs(old - worst) for old in self.old]


class PairedSuite:
    """A suite whose cases are paired with those of a baseline."""

    def __init__(self, suite: Suite, baseline: BaselineSuite) -> None:
        self.suite = suite
        self.baseline = baseline
        self.pairing = pair_cases(suite, baseline)
        self.tested = {c.name: self._differences(c) for c in tested_columns(suite, baseline)}
        self.optional = self.tested.keys() - {PASS_RATE, *wanted_metrics(suite, baseline)}
        """Tested by default, and only where there are enough cases."""

    def compare(self, against: str, decided: Mapping[str, MetricChange]) -> Comparison:
        """`decided` holds the changes that bear on the verdict, as the whole run judged them."""
        alpha = self.suite.rules.alpha
        tested = [
            decided.get(name) or differences.change(alpha, 1 if decided else len(self.tested))
            for name, differences in self.tested.items()
        ]
        others = [
            self._differences(ScoreColumn.of(self.suite, name))
            for name in shared_metrics(self.suite, self.baseline)
            if name not in self.tested
        ]
        cases = self._case_changes()
        worse = sorted((c for c in cases if c.drop > 0), key=lambda c: -c.drop)
        return Comparison(
            against=against,
            paired=len(self.pairing.pairs),
            added=self.pairing.added,
            changed=self.pairing.changed,
            removed=self.pairing.removed,
            metrics=tested + [each.change(alpha) for each in others if each.ids],
            slices=self._slices(),
            worse=worse,
            better=sorted((c for c in cases if c.drop < 0), key=lambda c: c.drop),
            causes=count_causes(change.cause for change in worse),
        )

    def _differences(self, column: Column) -> Differences:
        cases, olds, news = [], [], []
        for stored, case in self.pairing.pairs:
            old, new = column.stored(stored), column.value(case)
            if old is not None and new is not None:
                cases.append(case)
                olds.append(old)
                news.append(new)
        if math.isinf(column.worst) and column.worst in news:
            # A metric with no worst value fails to the worst one seen.
            worst = min if column.info.higher_is_better else max
            seen = worst(filter(math.isfinite, olds + news))
            news = [value if math.isfinite(value) else seen for value in news]
        ids = [case.id for case in cases]
        clusters = [case.corpus for case in cases] if is_clustered(self.suite.cases) else None
        return Differences(column, self.suite.rules, ids, olds, news, clusters)

    def _slices(self) -> list[MetricChange]:
        ran = [new for _, new in self.pairing.pairs if new.status != "not_run"]
        slices = choose_slices(ran)
        changes = []
        # A slice that collapsed is shown even where there are too many to show them all.
        for (label, value), places in (slices | by_label(ran, fewest=2)).items():
            ids = [ran[place].id for place in places]
            for whole in self.tested.values():
                part = whole.part(ids)
                collapsed = len(part.ids) < len(whole.ids) and part.has_collapsed
                if collapsed or (part.ids and (label, value) in slices):
                    # Among many slices, some would look worse by chance alone.
                    change = part.change(self.suite.rules.alpha, max(len(slices), 1))
                    update = {"slice": {label: value}, "collapsed": collapsed}
                    changes.append(change.model_copy(update=update))
        return changes

    def _case_changes(self) -> list[CaseChange]:
        drops: dict[str, dict[str, float]] = defaultdict(dict)
        for name, differences in self.tested.items():
            for case_id, drop in zip(differences.ids, differences.drops, strict=True):
                if drop:
                    drops[case_id][name] = drop
        return [
            self._case_change(o, n, drops[n.id]) for o, n in self.pairing.pairs if n.id in drops
        ]

    def _case_change(
        self, old: BaselineCase, new: CaseResult, drops: dict[str, float]
    ) -> CaseChange:
        new_miss = drops.pop(PASS_RATE, 0.0) > 0
        fallen = [name for name, drop in drops.items() if drop > 0]
        # Only an error changes whether a case passes while its scores stay.
        sizes = [drops[name] for name in fallen] if new_miss else list(drops.values())
        drop = max(sizes, key=lambda size: (abs(size), size), default=1.0 if new_miss else -1.0)
        moves = EvidenceChange.between(old, new)
        known = moves if old.gold_ranks else None
        return CaseChange(
            id=new.id,
            drop=drop,
            old_answer=old.answer,
            old_scores=old.scores,
            evidence_lost=moves.lost,
            evidence_gained=moves.gained,
            evidence_lowered=moves.lowered,
            cause=cause_of(new, fallen, self.suite.metrics, moves=known) if drop > 0 else None,
            new_miss=new_miss,
        )


def compare_with_first_variant(suite: Suite, suites: Sequence[Suite]) -> Comparison | None:
    first = next(other for other in suites if other.group == suite.group)
    if not suite.group or first is suite:
        return None
    paired = PairedSuite(suite, BaselineSuite.of(first))
    return paired.compare(first.id, {}) if any(d.ids for d in paired.tested.values()) else None
