"""Measures of a ranking: trec_eval's, and those that one benchmark defines in its own way."""

import math
from collections.abc import Callable, Iterable

from pytest_rag.base.text import plural
from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines
from pytest_rag.model.case import Case
from pytest_rag.model.ranking import Ranking, by_text, distinct_documents, lacks_passages, ranked
from pytest_rag.model.score import Score


@defines("recall", "retrieval", cutoff="required")
def recall(setup: Setup) -> Scorer:
    """The share of the relevant documents that are in the top k."""
    return _scorer(setup, _recall)


@defines("recall_all", "retrieval", cutoff="required")
def recall_all(setup: Setup) -> Scorer:
    """1 if every relevant document is in the top k."""
    return _scorer(setup, lambda ranking: _recall(ranking) == 1)


@defines("hit", "retrieval", cutoff="required", aliases=("hits", "hit_rate", "success"))
def hit(setup: Setup) -> Scorer:
    """1 if any relevant document is in the top k."""
    return _scorer(setup, lambda ranking: any(ranking.results))


@defines("precision", "retrieval", cutoff="required")
def precision(setup: Setup) -> Scorer:
    """The share of the top k places that hold a relevant document."""
    return _scorer(setup, lambda ranking: _precision(ranking, setup.cutoff))


@defines("r_precision", "retrieval")
def r_precision(setup: Setup) -> Scorer:
    """Precision at as many places as there are relevant documents."""
    return _scorer(setup, lambda ranking: _precision(ranking, len(ranking.grades)))


@defines("mrr", "retrieval", cutoff="optional")
def mrr(setup: Setup) -> Scorer:
    """One over the rank of the first relevant document."""
    return _scorer(setup, lambda ranking: 1 / min(ranking.first_ranks().values(), default=math.inf))


@defines("map", "retrieval", cutoff="optional")
def average_precision(setup: Setup) -> Scorer:
    """The mean, over all relevant documents, of the precision at each one's rank."""

    def value(ranking: Ranking) -> float:
        precisions = (found / rank for found, rank in enumerate(_own_ranks(ranking), 1))
        return sum(precisions) / len(ranking.grades)

    return _scorer(setup, value)


@defines("ndcg", "retrieval", cutoff="optional")
def ndcg(setup: Setup) -> Scorer:
    """Grades discounted by rank, as a share of those of the best possible ranking."""

    def gain(ranks: Iterable[tuple[int, float]]) -> float:
        return sum(grade / math.log2(rank + 1) for rank, grade in ranks)

    return _scorer(setup, lambda ranking: _share_of_ideal(ranking, setup.cutoff, gain))


@defines("ndcg_any", "retrieval", cutoff="required")
def ndcg_any(setup: Setup) -> Scorer:
    """LongMemEval's nDCG: no grades, and the first two ranks weigh the same."""

    def gain(ranks: Iterable[tuple[int, float]]) -> float:
        return sum(1 / math.log2(max(rank, 2)) for rank, _ in ranks)

    return _scorer(setup, lambda ranking: _share_of_ideal(ranking, setup.cutoff, gain))


@defines("evidence_recall", "retrieval", cutoff="required")
def evidence_recall(setup: Setup) -> Scorer:
    """The share of the gold passages whose text is in the top k chunks."""

    def measure(attempt: Attempt) -> Score:
        chunks = (context.text for context in attempt.response.contexts[: setup.cutoff])
        ranking = by_text(attempt.case, chunks)
        return Score(_recall(ranking), str(ranking))

    return Scorer(measure, lacks=lacks_passages, needs_answer=False, reads=["context_texts"])


def _lacks_gold(case: Case) -> str | None:
    if case.relevant or not lacks_passages(case):
        return None
    return "the case has no gold documents or passages"


def _scorer(setup: Setup, value: Callable[[Ranking], float]) -> Scorer:
    def measure(attempt: Attempt) -> Score:
        case, contexts = attempt.case, attempt.response.contexts
        if not contexts:
            return Score(0.0, "the system retrieved nothing")
        ranking = ranked(case, contexts, setup.doc_match, setup.cutoff)
        if ranking.grades:
            return Score(float(value(ranking)), str(ranking))
        if max(case.relevant.values()) <= 0:
            return Score(0.0, "no judged document is relevant")
        reason = "the gold is document ids, and no context has one: return Context(text, doc_id)"
        return Score(0.0, reason, tag="contexts without ids")

    shaped_by = {} if setup.doc_match == "exact" else {"doc_match": setup.doc_match}
    return Scorer(
        measure, lacks=_lacks_gold, shaped_by=shaped_by, needs_answer=False, reads=["ranking"]
    )


def _recall(ranking: Ranking) -> float:
    return len(ranking.first_ranks()) / len(ranking.grades)


def _precision(ranking: Ranking, k: int | None) -> float:
    return sum(map(bool, ranking.results[:k])) / (k or len(ranking.results))


def _own_ranks(ranking: Ranking) -> dict[int, float]:
    """The grade at each rank. Gold that shares one chunk takes the next free ranks, best first."""
    grades: dict[int, float] = {}
    taken = 0
    found = ranking.first_ranks()
    for gold in sorted(found, key=lambda gold: (found[gold], -ranking.grades[gold])):
        taken = max(found[gold], taken + 1)
        grades[taken] = ranking.grades[gold]
    return grades


def _share_of_ideal(
    ranking: Ranking, k: int | None, gain: Callable[[Iterable[tuple[int, float]]], float]
) -> float:
    found = [each for each in _own_ranks(ranking).items() if k is None or each[0] <= k]
    ideal = enumerate(sorted(ranking.grades.values(), reverse=True)[:k], 1)
    return gain(found) / gain(ideal)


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
        facts = [_without_spaces(passage) for passage in attempt.case.evidence if passage.strip()]
        chunks = (_without_spaces(each.text) for each in attempt.response.contexts[: setup.cutoff])
        results = [[fact for fact in facts if fact in chunk] for chunk in chunks]
        ranking = Ranking(dict.fromkeys(facts, 1.0), results, "gold passage")
        return Score(value(list(ranking.first_ranks().values()), len(facts)), str(ranking))

    return Scorer(measure, lacks=lacks_passages, needs_answer=False, reads=["context_texts"])


def _without_spaces(text: str) -> str:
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
