"""What a response cost. Lower is better."""

from collections.abc import Callable
from dataclasses import replace

from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines
from pytest_rag.model.score import Score

_NOT_TIMED = "the response was not timed"


@defines("latency", "cost")
def latency(setup: Setup) -> Scorer:
    """Seconds inside the call to the system."""
    return _scorer(lambda attempt: attempt.latency, "seconds in the call", _NOT_TIMED)


@defines("first_token", "cost")
def first_token(setup: Setup) -> Scorer:
    """Seconds until the first text of a streamed answer, or until a whole one."""
    scorer = _scorer(
        lambda attempt: attempt.first_token, "seconds until the first text", _NOT_TIMED
    )
    return replace(scorer, needs_answer=True)


@defines("tokens", "cost")
def tokens(setup: Setup) -> Scorer:
    """The tokens that the system reports in Response.tokens, or that replay saw it use."""
    absent = "the system reports no tokens: set Response.tokens"
    return _scorer(
        lambda attempt: attempt.response.tokens, "as the system or its model reports", absent
    )


@defines("cost", "cost")
def cost(setup: Setup) -> Scorer:
    """The price that the system reports in Response.cost."""
    absent = "the system reports no cost: set Response.cost"
    return _scorer(lambda attempt: attempt.response.cost, "as the system reports", absent)


def _scorer(read: Callable[[Attempt], float | None], present: str, absent: str) -> Scorer:
    def measure(attempt: Attempt) -> Score:
        value = read(attempt)
        return Score(value, absent if value is None else present)

    return Scorer(measure, bounds=(0.0, None), higher_is_better=False, needs_answer=False)
