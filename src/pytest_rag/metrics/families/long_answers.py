"""Long answers, held against their contexts and against the gold without a judge."""

from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines, lacks_answer
from pytest_rag.metrics.text.abstention import abstention_words
from pytest_rag.metrics.text.prose import without_reasoning
from pytest_rag.metrics.text.words import within_limit
from pytest_rag.model.case import Case
from pytest_rag.model.score import NO_CONTEXTS, Score

_EMPTY = Score(0.0, "the answer is empty")


@defines("groundedness", "answer")
def groundedness(setup: Setup) -> Scorer:
    """How far the answer's sentences are supported by the words of its contexts."""

    def measure(attempt: Attempt) -> Score:
        # Every run imports this module, and many never score with it.
        from pytest_rag.metrics.long_answers.support import score_support

        case, response = attempt.case, attempt.response
        answer, words = without_reasoning(response.answer), abstention_words(response)
        has_contexts = any(each.text.strip() for each in response.contexts)
        if not has_contexts and (case.answerable or not words):
            return Score(0.0, "the response has no context with text", tag=NO_CONTEXTS)
        if words:
            return _without_a_claim(case, f"abstained ({words})")
        if not answer.strip():
            return _EMPTY
        score = score_support(case, within_limit(answer), response.contexts)
        return score or _without_a_claim(case, "the answer makes no claim")

    return Scorer(measure, reads=["context_texts"], depends_on=["response"])


def _without_a_claim(case: Case, how: str) -> Score:
    """If saying nothing scored well, or not at all, a system could gain by refusing."""
    if case.answerable:
        reason = f"{how}; if that is right, set the row's `answerable` to false"
        return Score(0.0, reason, tag="no claims")
    return Score(1.0, f"{how}, and the question has no answer")


@defines("completeness", "answer")
def completeness(setup: Setup) -> Scorer:
    """How much of a long gold answer the answer states, with the right figures."""

    def measure(attempt: Attempt) -> Score:
        from pytest_rag.metrics.long_answers.overlap import only_abstains, score_overlap

        case, response = attempt.case, attempt.response
        answer = without_reasoning(response.answer)
        words = abstention_words(response)
        if words and any(map(only_abstains, case.expected)):
            return Score(1.0, f"abstained ({words}), as the gold answer does")
        if response.abstained:
            return Score(0.0, f"abstained ({words})")
        if not answer.strip():
            return _EMPTY
        scores = (
            score_overlap(case.question, within_limit(answer), each) for each in case.expected
        )
        return max(scores, key=lambda score: score.value or 0)

    return Scorer(measure, lacks=lacks_answer)
