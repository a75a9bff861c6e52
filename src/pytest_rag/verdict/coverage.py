"""How many of its cases a rule really reads. It must not pass on a sliver of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.report import Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.verdict.measure import MetricMeasure

_GOLD = ("expected", "evidence", "relevant", "answerable")
_REPORTED = ("answer", "contexts", "citations", "tokens", "cost")


@dataclass(frozen=True)
class Coverage:
    metric: str
    valued: list[CaseResult]
    lacking: list[CaseResult]
    """Those that owe a value: they were skipped, or their reply lacks what the metric reads."""

    @classmethod
    def of(cls, measure: MetricMeasure, cases: Sequence[CaseResult]) -> "Coverage":
        valued, null, skipped = [], [], []
        for case in cases:
            if measure.of(case) is not None:
                valued.append(case)
            elif measure.was_taken(case):
                null.append(case)
            elif case.skipped:
                skipped.append(case)
        if measure.info.family != "cost":
            null = _unreported(null, valued) if measure.info.family == "custom" else []
        return cls(measure.name, valued, skipped + null)

    @property
    def is_sliver(self) -> bool:
        return len(self.lacking) > len(self.valued)

    def __str__(self) -> str:
        total = plural(len(self.valued) + len(self.lacking), "case")
        why = why_unscored(self.metric, self.lacking)
        return f"{self.metric} has no value for {len(self.lacking):,} of {total}{why}"


def is_unreported(metric: str | None, suite: Suite, suites: Sequence[Suite]) -> bool:
    """Whether a metric has no value in this suite for want of something in the replies."""
    if metric not in suite.metrics:
        return False
    measure = MetricMeasure(metric, suite.metrics[metric])
    scored = [case for other in suites for case in other.cases if measure.of(case) is not None]
    return bool(Coverage.of(measure, suite.cases + scored).lacking)


def has_score(case: CaseResult) -> bool:
    return any(score.value is not None for score in case.scores.values())


def has_whole_score(suite: Suite) -> bool:
    return any(info.whole_suite and info.mean is not None for info in suite.metrics.values())


def why_unscored(metric: str | None, cases: Sequence[CaseResult]) -> str:
    """The first reason that is given, in brackets, or nothing."""
    for case in cases:
        score = case.scores.get(metric or "")
        if why := score.reason if score else case.skipped and f"skipped: {case.skipped}":
            return f" ({one_line(why)})"
    return ""


def _unreported(null: list[CaseResult], valued: list[CaseResult]) -> list[CaseResult]:
    """A user's metric may not apply to a row. So a null counts only where the row has the gold
    that all scored rows have, and the reply lacks a part that all scored replies have."""
    if not (null and valued):
        return []
    gold = {name for name in _GOLD if all(getattr(case, name) for case in valued)}
    parts = set.intersection(*map(_parts, valued))
    return [
        case
        for case in null
        if all(getattr(case, name) for name in gold) and not parts <= _parts(case)
    ]


def _parts(case: CaseResult) -> set[str]:
    return {
        *(name for name in _REPORTED if getattr(case, name) not in (None, "", [])),
        *(f"metadata.{key}" for key, value in case.metadata.items() if value is not None),
        *("doc_id" for context in case.contexts if context.doc_id),
    }
