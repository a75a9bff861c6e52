"""Why a case missed or got worse, where its data can tell."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pytest_rag.model.baseline import BaselineCase, BaselineSuite, gold_key
from pytest_rag.model.ranking import is_quoted
from pytest_rag.model.report import Suite
from pytest_rag.model.result import CaseResult, Cause, updated
from pytest_rag.model.score import MetricInfo
from pytest_rag.verdict.metric_kinds import kind_of, stage_of

# A text can contain these words without containing the answer.
_YES_OR_NO = frozenset({"yes", "no", "true", "false"})


class EvidenceChange(NamedTuple):
    """What became of a case's gold evidence since the baseline."""

    lost: list[str]
    gained: list[str]
    lowered: list[str]

    @classmethod
    def between(cls, old: BaselineCase, new: CaseResult) -> "EvidenceChange":
        moves = cls([], [], [])
        for gold, rank in new.gold_ranks.items():
            before = old.gold_ranks.get(gold_key(gold), rank)
            if before and not rank:
                moves.lost.append(gold)
            elif rank and not before:
                moves.gained.append(gold)
            elif before and rank and rank > before and not _only_gold_above(new, rank):
                moves.lowered.append(gold)
        return moves


def with_cause(case: CaseResult, suite: Suite, retrieval_shows: bool) -> CaseResult:
    """The case with the cause of its miss, if it has one."""
    cause = None
    if case.missed:
        poor = [rule.metric for rule in suite.rules.thresholds if str(rule) in case.missed]
        cause = cause_of(case, poor, suite.metrics, retrieval_shows)
    return updated(case, {"cause": cause})


def cause_of(
    case: CaseResult,
    poor: Iterable[str],
    metrics: Mapping[str, MetricInfo],
    retrieval_shows: bool = True,
    moves: EvidenceChange | None = None,
) -> Cause | None:
    """`poor` names the metrics that missed or fell.

    `retrieval_shows`: the system is known to return its contexts.
    `moves`: against an earlier run that did better, if that run's retrieval is known.
    """
    quality = [name for name in poor if metrics[name].family != "cost"]
    if not quality or case.error_kind not in (None, "metric"):
        return None
    if any(stage_of(name, metrics[name]) == "retrieval" for name in quality):
        return _cause_of_poor_retrieval(case, moves)
    kinds = set(map(kind_of, quality))
    if kinds == {"grounding"}:
        return "generation" if case.contexts else "retrieval"
    if case.states_gold and kinds == {"word_overlap"}:
        return "wording"
    if case.states_gold and all(metrics[name].family == "custom" for name in quality):
        return None
    return _cause_of_wrong_answer(case, moves) if retrieval_shows and case.gold_ranks else None


def _cause_of_poor_retrieval(case: CaseResult, moves: EvidenceChange | None) -> Cause | None:
    if not case.gold_ranks or _lacks_gold(case, moves):
        return "retrieval"
    if moves and moves.lowered:
        return "ranking"
    if not (moves or _only_gold_above(case, max(filter(None, case.gold_ranks.values())))):
        return "ranking"
    return "retrieval" if _has_text(case) and not _quotes_all(case, case.evidence) else None


def _cause_of_wrong_answer(case: CaseResult, moves: EvidenceChange | None) -> Cause | None:
    """A gold document's id shows little: its chunk may be another than that with the answer."""
    answers = [answer for answer in case.expected if answer.casefold() not in _YES_OR_NO]
    holds_answer = any(_quotes_all(case, [answer]) for answer in answers)
    if not any(case.gold_ranks.values()):
        # With the answer in the contexts, it may be only the ids that differ.
        return "retrieval" if _lacks_gold(case, moves) and (moves or not holds_answer) else None
    if _lacks_gold(case, moves):
        return "retrieval"
    if holds_answer or not _has_text(case) or (case.evidence and _quotes_all(case, case.evidence)):
        # A lower rank may or may not be why.
        return None if moves and moves.lowered else "generation"
    is_in_the_gold = any(is_quoted(answer, case.evidence) for answer in answers)
    return "retrieval" if is_in_the_gold and all(case.gold_ranks.values()) else None


def _lacks_gold(case: CaseResult, moves: EvidenceChange | None) -> bool:
    return bool(moves.lost) if moves else not all(case.gold_ranks.values())


def _only_gold_above(case: CaseResult, rank: int) -> bool:
    return len({each for each in case.gold_ranks.values() if each and each < rank}) == rank - 1


def _has_text(case: CaseResult) -> bool:
    return any(context.text for context in case.contexts)


def _quotes_all(case: CaseResult, parts: Iterable[str]) -> bool:
    texts = [context.text for context in case.contexts]
    return all(is_quoted(part, texts) for part in parts)


def shows_retrieval(suite: Suite, baseline: BaselineSuite | None) -> bool:
    """A system that has never returned a context may still retrieve, and not report it."""
    stored = baseline.cases if baseline else []
    return any(case.contexts for case in suite.cases) or any(
        case.retrieved or any(case.gold_ranks.values()) for case in stored
    )


def count_causes(causes: Iterable[Cause | None]) -> dict[Cause, int]:
    """The commonest first."""
    return dict(Counter(cause for cause in causes if cause is not None).most_common())
