"""A score, and what is known of the metric that gave it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, get_args

from pydantic import Field

from pytest_rag.model.base import Frozen, Text

Family = Literal["answer", "retrieval", "judged", "model", "custom", "cost"]
Input = Literal["expected", "evidence", "relevant", "response"]
"""What a metric may read, beside the question and the answer: gold, or the rest of the response."""
INPUTS: tuple[Input, ...] = get_args(Input)
NO_CONTEXTS = "no contexts"
"""The tag of a score that is the worst only because there was nothing to hold the answer to."""


class JudgeUsage(Frozen):
    """Tokens and cost are null when they are unknown, which is not the same as 0."""

    calls: int = 0
    cache_hits: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost: float | None = 0.0
    notices: list[str] = Field(default_factory=list)
    """What the client had to change or noticed, such as a parameter that a server rejected."""

    @classmethod
    def total(cls, usages: Iterable[JudgeUsage | None]) -> JudgeUsage | None:
        known = [usage for usage in usages if usage is not None]
        if not known:
            return None
        sums: dict[str, Any] = {}
        for name in ("calls", "cache_hits", "input_tokens", "output_tokens", "cost"):
            values = [getattr(usage, name) for usage in known]
            counted = [value for value in values if value is not None]
            # Some tokens are worth showing, but part of a cost would pass for the whole.
            is_unknown = None in values and (name == "cost" or not any(counted))
            sums[name] = None if is_unknown else sum(counted)
        notices = dict.fromkeys(notice for usage in known for notice in usage.notices)
        return cls(**sums, notices=list(notices))


class Rescore(Frozen):
    """The baseline's answers to a case, scored with today's metric and gold."""

    answers: str
    """Their hash, since a report may be compared with another baseline."""
    values: list[float | None]


class Score(Frozen):
    value: float | None
    """Null when the case has no gold for the metric, or when the metric failed."""
    reason: Text = ""
    failed: bool = False
    """The metric or its judge gave no usable value; the reason has the cause."""
    tag: str | None = None
    """A kind of outcome that the summary counts, such as "false refusal"."""
    weak: list[Text] | None = None
    """The answer's sentences that its contexts hardly support."""
    missing: list[Text] | None = None
    """The gold answer's sentences that the answer leaves out or gets wrong."""
    repeats: list[float | None] | None = None
    """The values that were averaged, when a case was asked several times."""
    again: list[float | None] | None = None
    """The values when the case was asked again for the broken gate. They are in no mean."""
    rescore: Rescore | None = None
    usage: JudgeUsage | None = None

    def __init__(self, value: float | None, reason: str = "", **fields: Any) -> None:
        fields.update(value=value, reason=reason)
        super().__init__(**fields)


class MetricInfo(Frozen):
    """All that a verdict needs to know of a metric."""

    signature: str
    """The metric's version and all that shapes its value."""
    family: Family = "answer"
    minimum: float | None = 0.0
    maximum: float | None = 1.0
    """The ends of the range; null where it is unbounded."""
    higher_is_better: bool = True
    judged: bool = False
    whole_suite: bool = False
    """It has one value for the suite, and none for a case."""
    depends_on: tuple[Input, ...] = INPUTS

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def span(self) -> float | None:
        return None if self.minimum is None or self.maximum is None else self.maximum - self.minimum

    @property
    def worst(self) -> float | None:
        return self.minimum if self.higher_is_better else self.maximum
