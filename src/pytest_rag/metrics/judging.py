"""What the judged metrics share: asking the judge, and the rules that need no judge."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ConfigDict, create_model

from pytest_rag.base.errors import UsageError
from pytest_rag.judge.errors import JudgeFailure
from pytest_rag.judge.prompting import Message, numbered
from pytest_rag.metrics.definition import Attempt, MetricFailure, Scorer, Setup
from pytest_rag.model.base import digest
from pytest_rag.model.case import Case
from pytest_rag.model.score import JudgeUsage, Score

if TYPE_CHECKING:
    from pytest_rag.judge.client import Judge

M = TypeVar("M", bound=BaseModel)


class Reply(BaseModel):
    """Declare the reasoning before the verdict: a model writes the fields in that order."""


@cache
def one_for_each(names: tuple[str, ...], verdict: Any) -> type[BaseModel]:
    """A key for each block, so that no verdict can be missing, spare or out of step."""
    fields: dict[str, Any] = dict.fromkeys(names, (verdict, ...))
    return create_model("Verdicts", __config__=ConfigDict(extra="forbid"), **fields)


@dataclass(frozen=True)
class Grader:
    """The run's judge, as one metric uses it."""

    metric: str
    judge: Judge | None
    model: str | None

    @classmethod
    def of(cls, metric: str, setup: Setup, model: str | None) -> Grader:
        return cls(
            metric, setup.judge, model or (setup.judge.options.model if setup.judge else None)
        )

    def check_ready(self) -> None:
        self._configured().check_ready(self.model)

    async def ask(
        self,
        messages: list[Message],
        shape: type[M],
        attempt: Attempt,
        check: Callable[[M], None] | None = None,
    ) -> tuple[M, JudgeUsage]:
        try:
            return await self._configured().ask(
                messages, shape, repeat=attempt.repeat, model=self.model, check=check
            )
        except JudgeFailure as failure:
            raise MetricFailure(str(failure), failure.usage) from failure

    def scorer(
        self,
        measure: Callable[[Attempt], Score | Awaitable[Score]],
        prompt: object,
        shaped_by: Mapping[str, Any] | None = None,
        **traits: Any,
    ) -> Scorer:
        """`prompt` is all the fixed wording that the metric may send, as JSON data."""
        shape = {"model": self.model, "prompt": digest(prompt), **(shaped_by or {})}
        if self.judge and self.judge.options.parameters:
            shape["request"] = digest(dict(self.judge.options.parameters))
        traits = {"prepare": self.check_ready, "judge_calls": 1, **traits}
        return Scorer(measure, shaped_by=shape, **traits)

    def _configured(self) -> Judge:
        if self.judge is None:
            raise UsageError(
                f"The metric {self.metric} needs a judge. Name a model with --rag-judge=MODEL, "
                "and any server other than OpenAI's with --rag-judge-url=URL."
            )
        return self.judge


def unasked(value: float, reason: str, tag: str | None = None) -> Score:
    return Score(value, reason, tag=tag, usage=JudgeUsage())


def empty_answer(attempt: Attempt) -> Score | None:
    return None if attempt.response.answer.strip() else unasked(0, "the answer is empty")


def empty_contexts(attempt: Attempt, cutoff: int | None = None) -> Score | None:
    if context_blocks(attempt, cutoff):
        return None
    detail = " but contexts with no text" if attempt.response.contexts else ""
    return unasked(0, f"the system retrieved nothing{detail}")


def context_blocks(attempt: Attempt, cutoff: int | None = None) -> dict[str, str]:
    return numbered("context", [context.text for context in attempt.response.contexts[:cutoff]])


def no_claims(case: Case, usage: JudgeUsage | None) -> Score:
    """Saying nothing is faithful only where there was nothing to say."""
    if case.answerable:
        reason = "the answer makes no claim, though the question has an answer"
        return Score(0, reason, tag="no claims", usage=usage)
    return Score(1, "the answer makes no claim, and the question has no answer", usage=usage)


def lacks_answerable(case: Case) -> str | None:
    return None if case.answerable else "the case is unanswerable"
