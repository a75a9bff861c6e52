"""The documents that a response cites, against the gold documents."""

from collections.abc import Callable

from pytest_rag.base.text import one_line, plural
from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines
from pytest_rag.metrics.judging.grader import lacks_answerable
from pytest_rag.model.case import Case
from pytest_rag.model.ranking import Ranking, cited
from pytest_rag.model.score import Score


@defines("citation_precision", "answer")
def citation_precision(setup: Setup) -> Scorer:
    """The share of the cited documents that are gold."""

    def score(ranking: Ranking) -> Score:
        right, count = sum(map(bool, ranking.results)), len(ranking.results)
        return Score(right / count, f"{right} of {plural(count, 'cited document')} in the gold")

    return _scorer(setup, score)


@defines("citation_recall", "answer")
def citation_recall(setup: Setup) -> Scorer:
    """The share of the gold documents that are cited."""

    def score(ranking: Ranking) -> Score:
        found, gold = ranking.first_ranks(), ranking.grades
        reason = f"cites {len(found)} of {plural(len(gold), 'gold document')}"
        if lacking := ", ".join(each for each in gold if each not in found):
            reason += f", and not {one_line(lacking)}"
        return Score(len(found) / len(gold), reason)

    return _scorer(setup, score)


def _lacks(case: Case) -> str | None:
    has_gold = any(grade > 0 for grade in case.relevant.values())
    return lacks_answerable(case) or (None if has_gold else "the case has no gold documents")


def _scorer(setup: Setup, score: Callable[[Ranking], Score]) -> Scorer:
    def measure(attempt: Attempt) -> Score:
        if not attempt.response.citations:
            return Score(0.0, "nothing is cited: set Response.citations", tag="no citations")
        return score(cited(attempt.case, attempt.response, setup.doc_match))

    return Scorer(
        measure,
        lacks=_lacks,
        shaped_by={} if setup.doc_match == "exact" else {"doc_match": setup.doc_match},
        reads=["citations"],
        depends_on=["relevant", "response"],
    )
