"""What the judged metrics share: asking the judge, and the rules that need no judge."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pydantic import BaseModel

from pytest_rag.base.errors import UsageError
from pytest_rag.judge.errors import NO_JUDGE, JudgeFailure
from pytest_rag.judge.prompting import Message, numbered
from pytest_rag.judge.reply import M
from pytest_rag.metrics.definition import Attempt, MetricFailure, Scorer, Setup
from pytest_rag.model.base import digest
from pytest_rag.model.case import Case
from pytest_rag.model.score import NO_CONTEXTS, JudgeUsage, Score


class Reply(BaseModel):
    """Declare the reasoning before the verdict: a model writes the fields in that order."""


class Grader:
    """The run's judge, as one metric uses it."""

    def __init__(self, setup: Setup, model: str | None) -> None:
        self._judge = setup.judge
        self.model = model or (setup.judge.options.model if setup.judge else None)

    def check_ready(self) -> None:
        if self._judge is None:
            raise UsageError(NO_JUDGE)
        self._judge.check_ready(self.model)

    async def ask(
        self,
        messages: list[Message],
        shape: type[M],
        attempt: Attempt,
        check: Callable[[M], None] | None = None,
    ) -> tuple[M, JudgeUsage]:
        if self._judge is None:
            raise UsageError(NO_JUDGE)
        try:
            return await self._judge.ask(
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
        if self._judge and self._judge.options.parameters:
            shape["request"] = digest(dict(self._judge.options.parameters))
        traits = {"prepare": self.check_ready, "judge_calls": 1, **traits}
        return Scorer(measure, shaped_by=shape, **traits)


def unjudged_score(value: float, reason: str, tag: str | None = None) -> Score:
    return Score(value, reason, tag=tag, usage=JudgeUsage())


def empty_answer(attempt: Attempt) -> Score | None:
    return None if attempt.response.answer.strip() else unjudged_score(0, "the answer is empty")


def empty_contexts(attempt: Attempt, cutoff: int | None = None) -> Score | None:
    if context_blocks(attempt, cutoff):
        return None
    detail = " but contexts with no text" if attempt.response.contexts else ""
    return unjudged_score(0, f"the system retrieved nothing{detail}", NO_CONTEXTS)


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
