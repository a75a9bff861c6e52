"""Right or wrong without a judge, and whether a system knows when not to answer."""

from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints

from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines
from pytest_rag.metrics.styles.squad import lacks_answer_if_answerable
from pytest_rag.metrics.text.abstention import abstention_words, abstention_words_in
from pytest_rag.metrics.text.prose import without_reasoning
from pytest_rag.model.score import Score

Phrases = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]],
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
    Field(min_length=1),
]
"""A user's own ways to abstain, in place of the built-in ones."""


@defines("match", "answer", version=2)
def match(setup: Setup, *, phrases: Phrases | None = None) -> Scorer:
    """1 when the answer states a gold answer, however it is worded."""

    def measure(attempt: Attempt) -> Score:
        # Every run binds this metric, and many never score with it.
        from pytest_rag.metrics.match.decision import score_answer

        case, response = attempt.case, attempt.response
        words = abstention_words(response, phrases)
        if not case.answerable:
            if words:
                return Score(1.0, f"abstained ({words}) on an unanswerable question")
            return Score(0.0, "did not abstain on an unanswerable question")
        if not words:
            return score_answer(case.question, response.answer, case.expected)
        if any(abstention_words_in(gold, phrases) for gold in case.expected):
            return Score(1.0, f"abstained ({words}), as the gold answer does")
        return Score(0.0, f"abstained ({words})")

    return Scorer(measure, lacks=lacks_answer_if_answerable)


@defines("abstention", "answer", version=2)
def abstention(setup: Setup, *, phrases: Phrases | None = None) -> Scorer:
    """1 when the system abstains exactly when the case is unanswerable."""

    def measure(attempt: Attempt) -> Score:
        answerable = attempt.case.answerable
        question = f"an {'answerable' if answerable else 'unanswerable'} question"
        if words := abstention_words(attempt.response, phrases):
            tag = "false refusal" if answerable else None
            return Score(float(not answerable), f"abstained ({words}) on {question}", tag=tag)
        tag = None if answerable else "missed refusal"
        if not without_reasoning(attempt.response.answer).strip():
            reason = "the answer is empty; to abstain, say so or set abstained=True"
            return Score(0.0, reason, tag=tag)
        return Score(float(answerable), f"answered {question}", tag=tag)

    return Scorer(measure)
