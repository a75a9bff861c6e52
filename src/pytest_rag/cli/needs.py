"""Refuses a metric that reads what no labelled row has: its scores would say nothing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pytest_rag.base.text import plural
from pytest_rag.metrics.bound import Metric
from pytest_rag.metrics.definition import Attempt
from pytest_rag.reading.findings import Findings


class _Part(NamedTuple):
    meaning: str
    column: str
    is_in: Callable[[Attempt], object]


def _has_texts(attempt: Attempt) -> bool:
    return any(context.text.strip() for context in attempt.response.contexts)


def _has_ids(attempt: Attempt) -> bool:
    return any(context.doc_id for context in attempt.response.contexts)


_PARTS = {
    "question": _Part("the question", "question", lambda each: each.case.question),
    "answer": _Part(
        "the answer", "answer", lambda each: each.response.answer or each.response.abstained
    ),
    "contexts": _Part("the contexts", "contexts", lambda each: each.response.contexts),
    "context_texts": _Part("the contexts' texts", "contexts", _has_texts),
    "context_ids": _Part("the contexts' ids", "retrieved_ids", _has_ids),
    "grounds": _Part(
        "gold passages or the contexts' texts",
        "contexts",
        lambda each: each.case.grounds or _has_texts(each),
    ),
    "ranking": _Part(
        "the contexts' ids for gold documents, or their texts for gold passages",
        "retrieved_ids=NAME or contexts",
        lambda each: (
            (each.case.relevant and _has_ids(each)) or (each.case.evidence and _has_texts(each))
        ),
    ),
    "citations": _Part("the citations", "citations", lambda each: each.response.citations),
    "tokens": _Part("the tokens", "tokens", lambda each: each.response.tokens is not None),
    "cost": _Part("the cost", "cost", lambda each: each.response.cost is not None),
    "metadata": _Part("the metadata", "metadata", lambda each: each.response.metadata),
}
_GOLD = {"expected": "expected", "evidence": "evidence", "relevant": "doc_ids"}


def check_needs(metric: Metric, attempts: Sequence[Attempt], findings: Findings) -> None:
    scorer = metric.scorer
    applicable = [each for each in attempts if not scorer.lacks(each.case)]
    if not applicable:
        raise findings.refusal(
            f"{metric.name} applies to no row: {scorer.lacks(attempts[0].case)}. "
            "If a column was not recognised, name it, as in --columns expected=NAME."
        )
    implied = {"answer": scorer.needs_answer, "question": metric.info.judged}
    parts = [part for name, part in _PARTS.items() if name in scorer.reads or implied.get(name)]
    # A metric that reads several kinds of gold makes do with any of them.
    if gold := [name for name in _GOLD if name in scorer.reads]:
        meaning = " or ".join(f"case.{name}" for name in gold)
        parts.append(
            _Part(meaning, _GOLD[gold[0]], lambda each: any(getattr(each.case, n) for n in gold))
        )
    for part in parts:
        without = sum(not part.is_in(each) for each in applicable)
        if without == len(applicable):
            raise findings.refusal(
                f"{metric.name} reads {part.meaning}, which no row that it applies to has. "
                f"Add a column, or name yours with --columns {part.column}=NAME."
            )
        if without:
            rows = plural(without, "row is", "rows are")
            findings.notice(f"{metric.name} reads {part.meaning}, which {rows} scored without.")
