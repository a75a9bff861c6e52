"""Measures of retrieval that one benchmark defines in its own way."""

import math
from collections.abc import Callable

from pytest_rag.base.text import plural
from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines
from pytest_rag.model.case import Case
from pytest_rag.model.ranking import Ranking, distinct_documents, lacks_passages
from pytest_rag.model.score import Score


@defines("multihop_hit", "retrieval", cutoff="required", aliases=("multihop_hits",))
def multihop_hit(setup: Setup) -> Scorer:
    """MultiHop-RAG's Hits: 1 if one of the top k chunks holds a whole gold passage."""
    return _multihop_scorer(setup, lambda ranks, facts: float(bool(ranks)))


@defines("multihop_mrr", "retrieval", cutoff="required")
def multihop_mrr(setup: Setup) -> Scorer:
    """MultiHop-RAG's MRR: one over the rank of the first chunk with a whole gold passage."""
    return _multihop_scorer(setup, lambda ranks, facts: 1 / min(ranks, default=math.inf))


@defines("multihop_map", "retrieval", cutoff="required")
def multihop_map(setup: Setup) -> Scorer:
    """MultiHop-RAG's MAP, which is the gold passages' mean reciprocal rank."""

    def value(ranks: list[int], facts: int) -> float:
        return min(1.0, sum(1 / rank for rank in ranks) / min(facts, setup.cutoff or facts))

    return _multihop_scorer(setup, value)


def _multihop_scorer(setup: Setup, value: Callable[[list[int], int], float]) -> Scorer:
    def measure(attempt: Attempt) -> Score:
        facts = [_squeezed(passage) for passage in attempt.case.evidence if passage.strip()]
        chunks = (_squeezed(each.text) for each in attempt.response.contexts[: setup.cutoff])
        results = [[fact for fact in facts if fact in chunk] for chunk in chunks]
        ranking = Ranking(dict.fromkeys(facts, 1.0), results, "gold passage")
        return Score(value(list(ranking.first_ranks().values()), len(facts)), str(ranking))

    return Scorer(measure, lacks=lacks_passages, needs_answer=False, reads=["context_texts"])


def _squeezed(text: str) -> str:
    return text.replace(" ", "").replace("\n", "")


@defines("locomo_recall", "retrieval", cutoff="optional")
def locomo_recall(setup: Setup) -> Scorer:
    """LoCoMo's recall: the share of the gold turns that are retrieved, or whose sessions are."""

    def measure(attempt: Attempt) -> Score:
        retrieved = distinct_documents(attempt.response.contexts, "exact")[: setup.cutoff]
        turns = _gold_turns(attempt.case)
        if retrieved and (retrieved[0] or "").startswith("S"):
            # D3:7 is turn 7 of the session S3.
            turns = ["S" + turn.partition(":")[0][1:] for turn in turns]
        found = sum(turn in retrieved for turn in turns)
        return Score(found / len(turns), f"found {found} of {plural(len(turns), 'gold turn')}")

    def lacks(case: Case) -> str | None:
        return None if _gold_turns(case) else "the case has no gold turns"

    return Scorer(measure, lacks=lacks, needs_answer=False, reads=["context_ids"])


def _gold_turns(case: Case) -> list[str]:
    return [turn for turn, grade in case.relevant.items() if grade > 0]
