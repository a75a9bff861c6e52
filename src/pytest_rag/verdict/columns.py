"""The number that a rule reads from each case, and how many cases have one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.baseline import BaselineCase
from pytest_rag.model.report import Suite
from pytest_rag.model.result import TOLERABLE_ERRORS, CaseResult
from pytest_rag.model.rules import PASS_RATE, Threshold
from pytest_rag.model.score import MetricInfo
from pytest_rag.verdict.stats.intervals import MANY_CLUSTERS

ROUNDING = 1e-12
"""Values that differ by less than this share of their size are equal on paper."""

_GOLD_FIELDS = ("expected", "evidence", "relevant", "answerable")
_RESPONSE_FIELDS = ("answer", "contexts", "citations", "tokens", "cost")


@dataclass(frozen=True)
class ScoreColumn:
    """One metric's score in each case."""

    name: str
    info: MetricInfo

    @classmethod
    def of(cls, suite: Suite, name: str) -> ScoreColumn:
        return cls(name, suite.metrics[name])

    def is_measured(self, case: CaseResult) -> bool:
        if case.status == "not_run":
            return False
        if self.info.whole_suite:
            return case.error_kind is None or case.error_kind in TOLERABLE_ERRORS
        # Costs omit a case that got no response.
        return self.name in case.scores or (self.info.family, case.error_kind) == ("cost", "system")

    def value(self, case: CaseResult) -> float | None:
        """Null where the metric does not apply. A failure is the worst value, maybe infinite."""
        score = case.scores.get(self.name)
        if score is None or case.status == "not_run":
            return None
        return self.worst if score.failed else score.value

    def stored(self, case: BaselineCase) -> float | None:
        return case.scores.get(self.name)

    def each_repeat(self, case: CaseResult) -> list[float | None]:
        score = case.scores.get(self.name)
        if score and score.repeats and not score.failed:
            return score.repeats
        return [self.value(case)] * case.repeats

    def each_stored_repeat(self, case: BaselineCase) -> list[float | None]:
        return case.each_repeat(self.name)

    @property
    def worst(self) -> float:
        if self.info.worst is not None:
            return self.info.worst
        return -math.inf if self.info.higher_is_better else math.inf


@dataclass(frozen=True)
class PassColumn:
    """1 where a case meets its thresholds, 0 where it doesn't, null where none applies."""

    bounds: Sequence[tuple[ScoreColumn, float]]
    name = PASS_RATE
    info = MetricInfo(signature=PASS_RATE)
    worst = 0.0

    @classmethod
    def of(cls, suite: Suite, thresholds: Iterable[Threshold]) -> PassColumn:
        return cls([(ScoreColumn.of(suite, each.metric), each.bound) for each in thresholds])

    def is_measured(self, case: CaseResult) -> bool:
        return all(column.is_measured(case) for column, _ in self.bounds)

    def value(self, case: CaseResult) -> float | None:
        if not self.is_measured(case):
            return None
        if case.error_kind == "system":
            return 0.0
        return self._outcome(column.value(case) for column, _ in self.bounds)

    def stored(self, case: BaselineCase) -> float | None:
        if any(column.name not in case.scores for column, _ in self.bounds):
            return None
        return self._outcome(column.stored(case) for column, _ in self.bounds)

    def each_repeat(self, case: CaseResult) -> list[float | None]:
        if case.repeats == 1:
            return [self.value(case)]
        scores = (column.each_repeat(case) for column, _ in self.bounds)
        return list(map(self._outcome, zip(*scores, strict=True)))

    def each_stored_repeat(self, case: BaselineCase) -> list[float | None]:
        scores = (column.each_stored_repeat(case) for column, _ in self.bounds)
        return list(map(self._outcome, zip(*scores, strict=True)))

    def _outcome(self, values: Iterable[float | None]) -> float | None:
        reached = [
            reaches(value, bound, column.info.higher_is_better)
            for (column, bound), value in zip(self.bounds, values, strict=True)
            if value is not None
        ]
        return float(all(reached)) if reached else None


Column = ScoreColumn | PassColumn


class Repeats(NamedTuple):
    """A column's value in each repeat of a case, in the baseline and now."""

    old: list[float]
    new: list[float]

    @classmethod
    def of(cls, column: Column, old: BaselineCase, new: CaseResult) -> Repeats | None:
        """None unless the case has a value in both."""
        if (means := cls.as_means(column, old, new)) is None:
            return None
        before = [value for value in column.each_stored_repeat(old) if value is not None]
        now = [value for value in column.each_repeat(new) if value is not None]
        return cls(before or means.old, now or means.new)

    @classmethod
    def as_means(cls, column: Column, old: BaselineCase, new: CaseResult) -> Repeats | None:
        """As one value on each side. Passing is then decided by the mean of the scores."""
        before, now = column.stored(old), column.value(new)
        return None if before is None or now is None else cls([before], [now])


class Coverage(NamedTuple):
    """A rule must not pass if most of the cases that should have a value have none."""

    metric: str
    scored: list[CaseResult]
    missing: list[CaseResult]
    """They were skipped, or their response lacks what the metric reads."""

    @classmethod
    def of(cls, column: ScoreColumn, cases: Iterable[CaseResult]) -> Coverage:
        scored, null, skipped = [], [], []
        for case in cases:
            if column.value(case) is not None:
                scored.append(case)
            elif column.is_measured(case):
                null.append(case)
            elif case.skipped:
                skipped.append(case)
        if column.info.family != "cost":
            null = _with_incomplete_response(null, scored) if column.info.family == "custom" else []
        return cls(column.name, scored, skipped + null)

    @property
    def is_mostly_missing(self) -> bool:
        return len(self.missing) > len(self.scored)

    def __str__(self) -> str:
        total = plural(len(self.scored) + len(self.missing), "case")
        why = why_unscored(self.metric, self.missing)
        return f"{self.metric} has no value for {len(self.missing):,} of {total}{why}"


def reaches(value: float, bound: float, higher_is_better: bool) -> bool:
    slack = ROUNDING * max(1.0, abs(bound))
    return value >= bound - slack if higher_is_better else value <= bound + slack


def count_unmeasured(column: Column, cases: Iterable[CaseResult]) -> int:
    return sum(not column.is_measured(case) for case in cases)


def in_slice(case: CaseResult, labels: Mapping[str, str]) -> bool:
    return not labels or labels.items() <= case.labels.items()


def is_clustered(cases: Sequence[CaseResult]) -> bool:
    """Whether the statistics must count corpora, and not cases, as the independent units."""
    return MANY_CLUSTERS <= len({case.corpus for case in cases}) < len(cases)


def why_unscored(metric: str | None, cases: Sequence[CaseResult]) -> str:
    """The first reason that is given, in brackets, or nothing."""
    for case in cases:
        score = case.scores.get(metric or "")
        if why := score.reason if score else case.skipped and f"skipped: {case.skipped}":
            return f" ({one_line(why)})"
    return ""


def _with_incomplete_response(null: list[CaseResult], scored: list[CaseResult]) -> list[CaseResult]:
    """A user's metric may not apply to a row. So a null counts only where the row has the gold
    that all scored rows have, and the response lacks a part that all scored responses have."""
    if not (null and scored):
        return []
    gold = {name for name in _GOLD_FIELDS if all(getattr(case, name) for case in scored)}
    parts = set.intersection(*map(_response_parts, scored))
    return [
        case
        for case in null
        if all(getattr(case, name) for name in gold) and not parts <= _response_parts(case)
    ]


def _response_parts(case: CaseResult) -> set[str]:
    return {
        *(name for name in _RESPONSE_FIELDS if getattr(case, name) not in (None, "", [])),
        *(f"metadata.{key}" for key, value in case.metadata.items() if value is not None),
        *("doc_id" for context in case.contexts if context.doc_id),
    }
