"""Which of a baseline's scores still hold for a suite, and which must be scored again."""

from collections.abc import Iterable
from functools import cached_property

from pytest_rag.base.redaction import MASK
from pytest_rag.model.base import digest
from pytest_rag.model.baseline import BaselineCase, BaselineSuite, is_comparable
from pytest_rag.model.case import generated_id
from pytest_rag.model.report import Suite
from pytest_rag.model.result import CaseResult, as_case
from pytest_rag.model.score import MetricInfo
from pytest_rag.verdict.columns import reaches
from pytest_rag.verdict.metric_kinds import kind_of
from pytest_rag.verdict.replayed import like_for_like
from pytest_rag.verdict.stats.intervals import mean_of_known


class Pairing:
    """It reads no result, so the processes that run the cases pair them as the verdict does."""

    def __init__(self, suite: Suite, baseline: BaselineSuite) -> None:
        self.added: list[str] = []
        self.changed: list[str] = []
        """Their question changed, or all of their stored scores are of other gold."""
        self.stored: dict[str, BaselineCase] = {}
        """The baseline's rows of the paired cases, by id."""
        self._suite = suite
        self._baseline = baseline
        self._metrics = {name: suite.metrics[name] for name in shared_metrics(suite, baseline)}
        self._altered = [n for n, m in self._metrics.items() if not is_unchanged(n, m, baseline)]
        self._stale: dict[str, list[str]] = {}
        rows = {row.id: row for row in baseline.cases}
        for case in suite.cases:
            if (row := rows.pop(case.id, None)) is None:
                self.added.append(case.id)
            elif not self._pair(row, case):
                self.changed.append(case.id)
        self.removed = list(rows)

    @cached_property
    def pairs(self) -> list[tuple[BaselineCase, CaseResult]]:
        return [(old, case) for case in self._suite.cases if (old := self.old(case))]

    @cached_property
    def compared(self) -> list[tuple[BaselineCase, CaseResult]]:
        """The pairs, with only those repeats that replay leaves fit to compare."""
        return like_for_like(self.pairs)

    def old(self, case: CaseResult) -> BaselineCase | None:
        """The case's row, with the new scores of its answers in place of those that are stale."""
        row, stale = self.stored.get(case.id), self._stale.get(case.id)
        if row is None or not stale:
            return row
        scores = {name: value for name, value in row.scores.items() if name not in stale}
        varied = {name: values for name, values in row.varied.items() if name not in stale}
        for name in stale:
            rescore = case.scores[name].rescore if name in case.scores else None
            if rescore and rescore.answers == digest(row.answers()):
                scores[name] = mean_of_known(rescore.values)
                varied[name] = rescore.values
        return row.model_copy(update={"scores": scores, "varied": varied})

    def to_rescore(self, case_id: str) -> list[str]:
        """The metrics on which the case's stored answers must be scored again, and can be."""
        stale = self._stale.get(case_id, ())
        return [name for name in stale if self._can_rescore(name, self.stored[case_id])]

    def has_score(self, case_id: str, metric: str) -> bool:
        """Whether the baseline has a score for this, or may have once it is rescored."""
        if metric in self._stale.get(case_id, ()):
            return self._can_rescore(metric, self.stored[case_id])
        return self.stored[case_id].scores.get(metric) is not None

    def count_rescored(self, metric: str) -> int:
        return sum(old.scores.get(metric) is not None for old, _ in self._stale_pairs(metric))

    def count_unpaired(self, metric: str) -> int:
        """The cases that had a score or have one now, and no stored score to hold against it."""
        count = 0
        for old, new in self._stale_pairs(metric):
            if metric in new.scores and old.scores.get(metric) is None:
                had_one = self.stored[new.id].scores.get(metric) is not None
                count += had_one or (
                    new.scores[metric].value is not None and metric not in old.scores
                )
        return count

    def outdated(self, metrics: Iterable[str]) -> list[str]:
        """The cases whose stored answers are worse by the new gold, and so no longer set a bar."""
        found = set()
        for name in (name for name in metrics if name not in self._altered):
            for old, _ in self._stale_pairs(name):
                before, now = self.stored[old.id].scores.get(name), old.scores.get(name)
                is_higher_better = self._metrics[name].higher_is_better
                if not (before is None or now is None or reaches(now, before, is_higher_better)):
                    found.add(old.id)
        return sorted(found)

    def count_lost(self, metric: str) -> int:
        """The pairs that the metric scored in the baseline, and no longer applies to."""
        return sum(
            score.value is None and not score.failed and old.scores.get(metric) is not None
            for old, new in self.pairs
            if (score := new.scores.get(metric)) is not None
        )

    def _stale_pairs(self, metric: str) -> list[tuple[BaselineCase, CaseResult]]:
        pairs = self.pairs if self._stale else []
        return [(old, new) for old, new in pairs if metric in self._stale.get(new.id, ())]

    def _pair(self, row: BaselineCase, case: CaseResult) -> bool:
        edited, stale = edited_parts(row, case), self._altered
        if "question" in edited:
            return False
        if edited:
            stale = [
                name
                for name, info in self._metrics.items()
                if name in stale or not edited.isdisjoint({"answerable", *info.depends_on})
            ]
            if all(name in stale and not self._can_rescore(name, row) for name in self._metrics):
                return False
        if stale:
            self._stale[case.id] = stale
        is_unanswerable = not (case.answerable or edited)
        self.stored[case.id] = _with_abstention(row) if stale and is_unanswerable else row
        return True

    def _can_rescore(self, metric: str, row: BaselineCase) -> bool:
        return (
            "response" not in self._metrics[metric].depends_on
            and (bool(row.hashes) or self._has_every_answer)
            and _has_answers(row)
        )

    @cached_property
    def _has_every_answer(self) -> bool:
        return _has_every_answer(self._baseline)


def shared_metrics(suite: Suite, baseline: BaselineSuite) -> list[str]:
    """Those that the baseline has scores for, or answers to get them from."""
    known = {*baseline.metrics, *suite.rules.named_metrics, *suite.rules.tolerances}
    return [
        name
        for name, info in suite.metrics.items()
        if is_comparable(info)
        and name in known
        and (is_unchanged(name, info, baseline) or can_rescore(name, info, baseline))
    ]


def is_unchanged(name: str, info: MetricInfo, baseline: BaselineSuite) -> bool:
    return name in baseline.metrics and baseline.metrics[name].signature == info.signature


def can_rescore(name: str, info: MetricInfo, baseline: BaselineSuite) -> bool:
    """For a metric that is new or has changed."""
    stored = baseline.metrics.get(name, info)
    # Another judge or prompt may be a slip, and every stored answer would be paid for.
    same_judge = stored.signature.rpartition("|")[0] == info.signature.rpartition("|")[0]
    return (
        "response" not in info.depends_on
        and (same_judge or not info.judged)
        and 2 * sum(map(_has_answers, baseline.cases)) > len(baseline.cases)
        and _has_every_answer(baseline)
    )


def edited_parts(row: BaselineCase, case: CaseResult) -> set[str]:
    if row.row_hash == case.row_hash:
        return set()
    if row.hashes and case.hashes:
        return {part for part, _ in row.hashes.items() ^ case.hashes.items()}
    # Format 1 has one hash for the whole row, so an edit is known only where it can be undone.
    undone = {"relevant": dict.fromkeys(row.gold_ranks, 1.0), "expected": [row.answer]}
    for part, before in undone.items():
        if as_case(case).model_copy(update={part: before}).row_hash() == row.row_hash:
            return {part}
    if case.id.partition("-")[0] == generated_id(as_case(case).query):
        return {"answerable", "expected", "evidence", "relevant"}
    return {"question"}


def _has_answers(row: BaselineCase) -> bool:
    """A system may only retrieve, and an answer that held a secret is no longer what it was."""
    answers = (row.answer, *(other.answer for other in row.other_answers))
    return all(answer is not None and MASK not in answer for answer in answers)


def _has_every_answer(baseline: BaselineSuite) -> bool:
    """Of several repeats, format 1 kept only the worst answer. A mean of 0s and 1s shows it."""
    binary = [
        name for name in baseline.metrics if kind_of(name) in ("right_or_wrong", "abstention")
    ]
    return all(
        row.repeats == 1 and all(row.scores.get(name) in (0, 1, None) for name in binary)
        for row in baseline.cases
        if not row.hashes
    )


def _with_abstention(row: BaselineCase) -> BaselineCase:
    """Format 1 did not keep that a system said it abstained. On an unanswerable row, it shows."""
    scores = (row.scores.get("match"), row.scores.get("abstention"))
    return row.model_copy(update={"abstained": True}) if not row.hashes and 1 in scores else row
