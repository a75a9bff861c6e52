"""What changed between two runs: by metric, by slice and by case."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from pytest_rag.model.baseline import BaselineCase, BaselineSuite
from pytest_rag.model.comparison import CaseChange, Comparison, MetricChange
from pytest_rag.model.report import Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.model.rules import PASS_RATE
from pytest_rag.verdict.causes import EvidenceChange, cause_of, count_causes
from pytest_rag.verdict.columns import Column, Repeats, ScoreColumn, is_clustered
from pytest_rag.verdict.differences import Differences
from pytest_rag.verdict.pairing import Pairing, shared_metrics
from pytest_rag.verdict.replayed import Pair, is_steady
from pytest_rag.verdict.stats.intervals import mean_of
from pytest_rag.verdict.summaries import by_label, choose_slices
from pytest_rag.verdict.tested import tested_columns, wanted_metrics


class PairedSuite:
    """A suite whose cases are paired with those of a baseline."""

    def __init__(self, suite: Suite, baseline: BaselineSuite) -> None:
        self.suite = suite
        self.baseline = baseline
        self.pairing = Pairing(suite, baseline)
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
        shared, pairing = shared_metrics(self.suite, self.baseline), self.pairing
        others = [
            self._differences(ScoreColumn.of(self.suite, name))
            for name in shared
            if name not in self.tested
        ]
        broken = set(self.suite.broken_ids)
        cases = self._case_changes()
        worse = sorted(
            (c for c in cases if c.drop > 0), key=lambda c: (c.id not in broken, -c.drop)
        )
        return Comparison(
            against=against,
            paired=sum(new.status != "not_run" for _, new in pairing.pairs),
            added=self.pairing.added,
            changed=self.pairing.changed,
            removed=self.pairing.removed,
            rescored={name: count for name in shared if (count := pairing.count_rescored(name))},
            unpaired={name: count for name in shared if (count := pairing.count_unpaired(name))},
            outdated=pairing.outdated(self.tested),
            metrics=tested + [each.change(alpha) for each in others if each.ids],
            slices=self._slices(),
            worse=worse,
            better=sorted((c for c in cases if c.drop < 0), key=lambda c: c.drop),
            causes=count_causes(change.cause for change in worse),
        )

    def _differences(self, column: Column) -> Differences:
        pairs = self.pairing.compared
        if pairs is not self.pairing.pairs and is_steady(column, self.pairing.pairs):
            pairs = self.pairing.pairs
        unequal = [old for old, new in pairs if new.scores and old.repeats != new.repeats]
        if not (unequal and all(old.may_be_averaged for old in unequal)):
            return self._read(column, pairs, by_repeat=bool(unequal))
        # A change counts only if it shows however many repeats the baseline had.
        readings = [self._read(column, pairs, by_repeat) for by_repeat in (True, False)]
        return max(readings, key=lambda each: min(each.p_value, each.p_value_of_gain))

    def _read(self, column: Column, pairs: list[Pair], by_repeat: bool) -> Differences:
        read = Repeats.of if by_repeat else Repeats.as_means
        found = [(new, read(column, old, new)) for old, new in pairs]
        cases = [case for case, each in found if each]
        repeats = [each for _, each in found if each]
        if math.isinf(column.worst) and any(column.worst in new for _, new in repeats):
            # A metric with no worst value fails to the worst one seen.
            worst = min if column.info.higher_is_better else max
            seen = worst(v for old, new in repeats for v in old + new if math.isfinite(v))
            repeats = [
                Repeats(old, [v if math.isfinite(v) else seen for v in new]) for old, new in repeats
            ]
        return Differences(
            column,
            self.suite.rules,
            ids=[case.id for case in cases],
            old=[mean_of(old) for old, _ in repeats],
            new=[mean_of(new) for _, new in repeats],
            clusters=[case.corpus for case in cases] if is_clustered(self.suite.cases) else None,
            repeats=repeats if by_repeat else None,
        )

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
        pairs = self.pairing.compared
        return [self._case_change(old, new, drops[new.id]) for old, new in pairs if new.id in drops]

    def _case_change(
        self, old: BaselineCase, new: CaseResult, drops: dict[str, float]
    ) -> CaseChange:
        passes_less = drops.pop(PASS_RATE, 0.0) > 0
        passing = self.tested[PASS_RATE].column if passes_less else None
        new_miss = bool(passing and Repeats.as_means(passing, old, new) == ([1.0], [0.0]))
        fallen = [name for name, drop in drops.items() if drop > 0]
        is_worse = passes_less or (new.broken and fallen)
        # Only an error changes whether a case passes while its scores stay.
        sizes = [drops[name] for name in fallen] if is_worse else list(drops.values())
        drop = max(sizes, key=lambda size: (abs(size), size), default=1.0 if is_worse else -1.0)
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
