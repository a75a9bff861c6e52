"""What to show first: the same suites, slices and cases in every output."""

import heapq
import math
from functools import partial
from typing import Literal, NamedTuple

from pytest_rag.model.comparison import CaseChange, Comparison, MetricChange
from pytest_rag.model.report import Estimate, Report, Slice, Suite
from pytest_rag.model.result import CaseResult, Cause
from pytest_rag.reports import phrases
from pytest_rag.verdict import status
from pytest_rag.verdict.broken import ENOUGH_BROKEN
from pytest_rag.verdict.columns import ROUNDING

_VERDICT_ORDER = ("failed", "incomplete", "passed")
_STATUS_ORDER = ("errored", "failed", "missed", "passed", "not_run")
_FEWEST_CASES_IN_A_SLICE = 3


class Entry(NamedTuple):
    """A case, with its change if it scored differently in the baseline."""

    suite: Suite
    case: CaseResult
    change: CaseChange | None

    @property
    def dropped(self) -> bool:
        return self.change is not None and self.change.drop > 0

    @property
    def fails(self) -> bool:
        return status.fails(self.case)

    @property
    def cause(self) -> Cause | None:
        return (self.change.cause if self.change else None) or self.case.cause

    @property
    def status(self) -> str:
        return phrases.status(self.case, self.suite)

    def direction(self, metric: str) -> Literal["worse", "better"] | None:
        """Of one score against the baseline's."""
        old = self.change.old_scores.get(metric) if self.change else None
        new = _value(self.case, metric)
        if old is None or new is None or abs(old - new) <= ROUNDING * max(1.0, abs(old)):
            return None
        is_worse = _goodness(self.suite, metric, new) < _goodness(self.suite, metric, old)
        return "worse" if is_worse else "better"

    def metrics(self) -> list[str]:
        """Those that moved against the baseline, furthest first; else those under a rule."""
        ruled = [focus(self.suite), *(rule.metric for rule in self.suite.rules.thresholds)]
        names = sorted(self.case.scores, key=lambda name: (name != ruled[0], name not in ruled))
        new = {name: self.case.scores[name].value for name in names}
        old = self.change.old_scores if self.change else {}
        moved = [n for n in new if old.get(n, new[n]) != new[n] and not _is_cost(self.suite, n)]
        moved.sort(key=lambda name: -abs((old[name] or 0.0) - (new[name] or 0.0)))
        return moved or [name for name in new if name in ruled]

    def scores(self) -> list[str]:
        spelt = partial(phrases.score, self.suite)
        old, texts = self.change.old_scores if self.change else {}, []
        for name in self.metrics():
            new = _value(self.case, name)
            before = "" if old.get(name, new) == new else f"{spelt(name, old[name])} → "
            texts.append(f"{name} {before}{spelt(name, new)}")
        return texts

    def answers(self) -> list[tuple[str, str]]:
        new, change = phrases.answer(self.case.answer), self.change
        if self.case.answer is None and (change is None or change.old_answer is None):
            return []
        if change is None:
            return [("answer", new)]
        return [("old answer", phrases.answer(change.old_answer)), ("new answer", new)]

    def facts(self) -> list[tuple[str, str]]:
        """What explains the case, each with its name."""
        case, change = self.case, self.change
        facts = [*phrases.asked(case), ("expected", phrases.expected(case)), *self.answers()]
        facts += [("violation", violation) for violation in case.violations]
        for score in case.scores.values():
            facts.append(("weakly supported", " ".join(score.weak or ())))
            facts.append(("missing", " ".join(score.missing or ())))
        if change:
            facts.append(("prompts", phrases.prompts(case)))
            facts.append(("evidence lost", "; ".join(change.evidence_lost)))
            lowered = (
                f"{gold} (now at {case.gold_ranks[gold]})" for gold in change.evidence_lowered
            )
            facts.append(("ranked lower", "; ".join(lowered)))
            facts.append(("evidence gained", "; ".join(change.evidence_gained)))
        if not (change and change.evidence_lost) and not case.error:
            facts.append(("not retrieved", phrases.not_retrieved(case)))
        facts.append(("error", case.error or ""))
        return [(name, text) for name, text in facts if text]


def suites_by_verdict(report: Report) -> list[Suite]:
    return sorted(report.suites, key=lambda suite: _VERDICT_ORDER.index(suite.verdict))


def focus(suite: Suite) -> str | None:
    """The metric that says most about the verdict."""
    failed = {gate.rule for gate in suite.gates if gate.verdict == "failed"}
    candidates = [
        *(change.metric for change in _regressions(suite)),
        *(gate.metric for gate in suite.rules.gates if str(gate) in failed),
        *(threshold.metric for threshold in suite.rules.thresholds),
        suite.headline,
        *suite.metrics,
    ]
    per_case = {name for name, summary in suite.metrics.items() if not summary.whole_suite}
    return next((name for name in candidates if name in per_case), None)


def worst_first(suite: Suite, limit: int) -> list[Entry]:
    """After broken cases, drops lead if they failed the run, and otherwise red tests do."""
    comparison = suite.comparison
    changes = [*comparison.worse, *comparison.better] if comparison else []
    by_id = {change.id: change for change in changes}
    places = {change.id: place for place, change in enumerate(changes) if change.drop > 0}
    regressed, metric = bool(_regressions(suite)), focus(suite)
    sign = suite.metrics[metric].sign if metric else 1

    def order(case: CaseResult) -> tuple[float, ...]:
        fails, value = status.fails(case), _value(case, metric)
        return (
            not case.broken,
            not (case.id in places if regressed else fails),
            places.get(case.id, math.inf),
            not fails,
            _STATUS_ORDER.index(case.status),
            math.inf if value is None else sign * value,
        )

    cases = heapq.nsmallest(limit, suite.cases, key=order)
    return [Entry(suite, case, by_id.get(case.id)) for case in cases]


def worst_cases(suite: Suite, limit: int) -> list[Entry]:
    """The first few, as long as something is wrong with them. Drops are listed on their own.

    Broken cases may exceed the limit.
    """
    if broken := len(suite.broken_ids):
        entries = worst_first(suite, max(min(broken, ENOUGH_BROKEN), limit))
        return [entry for entry in entries if entry.case.broken or entry.fails]
    entries = worst_first(suite, limit)
    if entries and entries[0].dropped:
        return [entry for entry in entries if entry.dropped]
    metric = focus(suite)
    best = math.inf
    if metric is not None:
        info = suite.metrics[metric]
        best = _goodness(suite, metric, info.maximum if info.higher_is_better else info.minimum)
    return [
        entry
        for entry in entries
        if entry.dropped
        or entry.case.status not in ("passed", "not_run")
        or _goodness(suite, metric, _value(entry.case, metric)) < best
    ]


def heading(entries: list[Entry]) -> str:
    if entries[0].case.broken:
        return "Broken cases" if entries[-1].case.broken else "Broken and failed cases"
    return "Worst drops" if entries[0].dropped else "Worst cases"


def main_changes(suite: Suite, comparison: Comparison) -> list[MetricChange]:
    """Those that decide, or else the headline's; then the others that clearly moved."""
    leading = [change for change in comparison.metrics if change.decides]
    leading = leading or [c for c in comparison.metrics if c.metric == suite.headline]
    moved = [c for c in comparison.metrics if c.finding in ("worse", "tolerated", "better")]
    return [*leading, *(c for c in moved if c not in leading)] or comparison.metrics[:1]


def dropped_slices(suite: Suite) -> list[MetricChange]:
    """The worst change of each slice: significant drops by size, then the others by p-value."""
    if suite.comparison is None:
        return []

    def gain(change: MetricChange) -> float:
        return _goodness(suite, change.metric, change.delta or 0.0)

    def order(change: MetricChange) -> tuple[float, float]:
        doubt = 1.0 if change.p_value is None else change.p_value
        return (-1.0 if change.finding == "worse" else doubt, gain(change))

    whole = {change.metric: change.n for change in suite.comparison.metrics}
    worst: dict[object, MetricChange] = {}
    for change in sorted(suite.comparison.slices, key=order):
        if gain(change) < 0 and change.n != whole.get(change.metric):
            worst.setdefault(tuple(change.slice.items()), change)
    return list(worst.values())


def slices_worst_first(suite: Suite) -> list[tuple[Slice, Estimate]]:
    """Each with its estimate of the focus metric. One that is the whole suite says nothing."""
    metric = focus(suite)
    parts = (part for part in suite.slices if part.cases != len(suite.cases))
    known = [(part, part.metrics[metric]) for part in parts if metric in part.metrics]
    return sorted(known, key=lambda pair: _goodness(suite, metric, pair[1].mean))


def weak_slices(suite: Suite) -> list[tuple[str, Estimate]]:
    """Those below the suite's mean, each spelled as in a gate."""
    metric = focus(suite)
    if metric is None:
        return []
    overall = _goodness(suite, metric, suite.metrics[metric].mean)
    return [
        (f"{metric}[{part.label}={part.value}]", estimate)
        for part, estimate in slices_worst_first(suite)
        if estimate.n >= _FEWEST_CASES_IN_A_SLICE
        and _goodness(suite, metric, estimate.mean) < overall
    ]


def _regressions(suite: Suite) -> list[MetricChange]:
    return suite.comparison.regressions if suite.comparison else []


def _is_cost(suite: Suite, metric: str) -> bool:
    return metric in suite.metrics and suite.metrics[metric].family == "cost"


def _value(case: CaseResult, metric: str | None) -> float | None:
    return case.scores[metric].value if metric in case.scores else None


def _goodness(suite: Suite, metric: str | None, value: float | None) -> float:
    """The value, turned so that more is better. What is unknown sorts last."""
    if value is None:
        return math.inf
    info = suite.metrics.get(metric or "")
    return value if info is None or info.higher_is_better else -value
