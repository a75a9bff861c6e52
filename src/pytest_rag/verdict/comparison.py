"""Say what changed: by metric, by slice and by case."""

from collections import defaultdict
from collections.abc import Mapping

from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.comparison import CaseChange, Comparison, MetricChange
from pytest_rag.model.report import Suite
from pytest_rag.model.rules import PASS_RATE
from pytest_rag.verdict.causes import Moves, cause_of, tally
from pytest_rag.verdict.differences import Differences
from pytest_rag.verdict.measure import Measure, MetricMeasure
from pytest_rag.verdict.pairing import pair_cases, shared_metrics, tested_measures, wanted_metrics
from pytest_rag.verdict.stats.intervals import is_clustered
from pytest_rag.verdict.summaries import by_label, sliced


class Contrast:
    """A suite beside a baseline."""

    def __init__(self, suite: Suite, baseline: BaselineSuite) -> None:
        self.suite = suite
        self.baseline = baseline
        self.pairing = pair_cases(suite, baseline)
        self._clustered = is_clustered(suite.cases)
        self._pairs = {old.id: (old, new) for old, new in self.pairing.pairs}
        self.tested = {
            measure.name: self._differences(measure) for measure in tested_measures(suite, baseline)
        }
        self.optional = self.tested.keys() - {PASS_RATE, *wanted_metrics(suite, baseline)}
        """Tested by default, and only where there are enough cases."""

    def comparison(self, against: str, decided: Mapping[str, MetricChange]) -> Comparison:
        """`decided` holds the changes that bear on the verdict, as the whole run judged them."""
        alpha = self.suite.rules.alpha
        tested = [
            decided.get(name) or differences.change(alpha, 1 if decided else len(self.tested))
            for name, differences in self.tested.items()
        ]
        others = [
            self._differences(MetricMeasure(name, self.suite.metrics[name]))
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
            causes=tally(change.cause for change in worse),
        )

    def _differences(self, measure: Measure) -> Differences:
        return Differences.of(measure, self.pairing.pairs, self.suite.rules, self._clustered)

    def _slices(self) -> list[MetricChange]:
        ran = [new for _, new in self.pairing.pairs if new.status != "not_run"]
        slices = sliced(ran)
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
        return [self._case_change(id_, drops[id_]) for id_ in self._pairs if id_ in drops]

    def _case_change(self, case_id: str, drops: dict[str, float]) -> CaseChange:
        old, new = self._pairs[case_id]
        new_miss = drops.pop(PASS_RATE, 0.0) > 0
        fallen = [name for name, drop in drops.items() if drop > 0]
        # Only an error changes whether a case passes while its scores stay.
        sizes = [drops[name] for name in fallen] if new_miss else list(drops.values())
        drop = max(sizes, key=lambda size: (abs(size), size), default=1.0 if new_miss else -1.0)
        moves = Moves.between(old, new)
        cause = None
        if drop > 0:
            cause = cause_of(
                new, fallen, self.suite.metrics, moves=moves if old.gold_ranks else None
            )
        return CaseChange(
            id=case_id,
            drop=drop,
            old_answer=old.answer,
            old_scores=old.scores,
            evidence_lost=moves.lost,
            evidence_gained=moves.gained,
            evidence_lowered=moves.lowered,
            cause=cause,
            new_miss=new_miss,
        )


def variant_comparison(suite: Suite, first: Suite) -> Comparison | None:
    contrast = Contrast(suite, BaselineSuite.of(first))
    if not any(differences.ids for differences in contrast.tested.values()):
        return None
    return contrast.comparison(first.id, {})
