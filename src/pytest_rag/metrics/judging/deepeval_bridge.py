"""Runs one deepeval metric on one attempt. Importing this module imports deepeval."""

import asyncio
import inspect
import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pydantic import BaseModel

from pytest_rag.base import calls
from pytest_rag.base.errors import describe_exception
from pytest_rag.metrics.definition import Attempt, MetricFailure
from pytest_rag.metrics.judging.grader import Grader, Reply, no_claims
from pytest_rag.model.score import JudgeUsage, Score

# deepeval reads these as it is imported.
os.environ["DEEPEVAL_TELEMETRY_OPT_OUT"] = "1"
os.environ["DEEPEVAL_DISABLE_DOTENV"] = "1"

from deepeval.models import DeepEvalBaseLLM
from deepeval.test_case import LLMTestCase, SingleTurnParams

_ANSWER_PARTS = ("claims", "statements")


class FreeText(Reply):
    text: str


class _Model(DeepEvalBaseLLM):  # type: ignore[misc]
    """The run's judge as deepeval expects a model to be, for one attempt."""

    def __init__(self, grader: Grader, attempt: Attempt | None = None) -> None:
        self._grader, self._attempt = grader, attempt
        self.check: Callable[[Any], None] | None = None
        self.usages = [JudgeUsage()]
        self.failure: Exception | None = None
        super().__init__(grader.model)

    def load_model(self) -> "_Model":
        return self

    def get_model_name(self) -> str:
        return self._grader.model or ""

    def generate(self, prompt: str, schema: type[BaseModel] | None = None) -> BaseModel | str:
        """A failure is kept and raised again, since deepeval and its metrics swallow some."""
        if self.failure is not None:
            raise self.failure
        assert self._attempt is not None
        messages = [{"role": "user", "content": prompt}]
        asking = self._grader.ask(messages, schema or FreeText, self._attempt, self.check)
        try:
            reply, usage = calls.run(asking)
        except Exception as error:
            self.failure = error
            raise
        self.usages.append(usage)
        return reply.text if isinstance(reply, FreeText) else reply

    async def a_generate(self, prompt: str, schema: type[BaseModel] | None = None) -> object:
        return await asyncio.to_thread(self.generate, prompt, schema)


def check_options(factory: Callable[..., Any], options: Mapping[str, Any], grader: Grader) -> None:
    """If the options are bad, raise now what deepeval would raise at the first case."""
    with warnings.catch_warnings():
        # deepeval warns, once, that Hallucination now counts 1 as good.
        warnings.simplefilter("ignore", DeprecationWarning)
        _new_metric(factory, options, _Model(grader))


def measure(
    factory: Callable[..., Any],
    options: Mapping[str, Any],
    fields: Mapping[str, Any],
    one_verdict_for: str | None,
    grader: Grader,
    attempt: Attempt,
) -> Score:
    """A deepeval metric keeps its result on itself, so each attempt gets a new one."""
    model = _Model(grader, attempt)
    metric = _new_metric(factory, options, model)
    model.check = partial(_check, metric, fields, one_verdict_for)
    test_case = LLMTestCase(**{name: _text_only(value) for name, value in fields.items()})
    try:
        value = metric.measure(test_case, **_accepted(metric.measure, _show_indicator=False))
    except Exception as error:  # noqa: BLE001 - it becomes the score's reason
        model.failure = model.failure or MetricFailure(describe_exception(error))
    if isinstance(model.failure, MetricFailure):
        usage = JudgeUsage.total([*model.usages, model.failure.usage])
        raise MetricFailure(str(model.failure), usage)
    if model.failure is not None:
        raise model.failure
    usage = JudgeUsage.total(model.usages)
    if one_verdict_for in _ANSWER_PARTS and not getattr(metric, one_verdict_for):
        return no_claims(attempt.case, usage)
    value = metric.score if value is None else value
    if value is None or metric.error:
        raise MetricFailure(f"it gave no score: {metric.error or 'measure() set none'}", usage)
    return Score(value, str(metric.reason or ""), usage=usage)


def _new_metric(factory: Callable[..., Any], options: Mapping[str, Any], model: _Model) -> Any:
    given = dict(options)
    if "evaluation_params" in given:
        given["evaluation_params"] = list(map(SingleTurnParams, given["evaluation_params"]))
    # In any other eval_mode, a hosted model decides in place of the judge.
    metric = factory(**given, **_accepted(factory, model=model, eval_mode="llm"))
    if not callable(getattr(metric, "measure", None)):
        raise TypeError(f"it made a {type(metric).__name__}, which has no measure()")
    metric.async_mode = False
    return metric


def _accepted(function: Callable[..., Any], **keywords: Any) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in keywords.items() if name in parameters}


def _check(metric: Any, fields: Mapping[str, Any], one_verdict_for: str | None, reply: Any) -> None:
    """Reject the replies that deepeval would silently turn into a wrong score."""
    verdicts = getattr(reply, "verdicts", None)
    if verdicts is not None and one_verdict_for:
        due = len(fields.get(one_verdict_for) or getattr(metric, one_verdict_for))
        if len(verdicts) != due:
            raise ValueError(f"the number of verdicts is {len(verdicts)}, not {due}")
    if verdicts == [] or getattr(reply, "steps", None) == []:
        raise ValueError("its list is empty")
    if hasattr(metric, "score_range") and hasattr(reply, "score"):
        low, high = (0, 1) if metric.strict_mode else metric.score_range
        if not low <= reply.score <= high:
            raise ValueError(f"the score {reply.score:g} is outside {low} to {high}")


def _text_only(value: Any) -> Any:
    """deepeval takes [DEEPEVAL:IMAGE:...] for a picture to load."""
    if isinstance(value, list):
        return list(map(_text_only, value))
    return value.replace("[DEEPEVAL:", "[DEEPEVAL :")
