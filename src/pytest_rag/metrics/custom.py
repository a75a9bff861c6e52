"""A user's function as a metric."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import partial, update_wrapper
from inspect import Parameter
from numbers import Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, overload

from pytest_rag.base.calls import call
from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.text import one_line
from pytest_rag.metrics import registry
from pytest_rag.metrics.definition import (
    Attempt,
    Definition,
    MetricFailure,
    Scorer,
    Setup,
    inputs_among,
)
from pytest_rag.metrics.logic import attributes_read, logic_hash
from pytest_rag.model.case import Case
from pytest_rag.model.response import Context
from pytest_rag.model.score import Score

F = TypeVar("F", bound=Callable[..., Any])
Range = tuple[float | None, float | None]


class ContextText(str):
    """A context's text, which also has the attributes of a Context."""

    text: str
    doc_id: str | None
    score: float | None

    @classmethod
    def of(cls, context: Context) -> ContextText:
        text = cls(context.text)
        text.text, text.doc_id, text.score = context.text, context.doc_id, context.score
        return text


# Lists are copied, so that a function that sorts or pops one does not affect other metrics.
_ARGUMENTS: dict[str, Callable[[Attempt], object]] = {
    "question": lambda attempt: attempt.case.question,
    "history": lambda attempt: list(map(dict, attempt.case.history)),
    "answer": lambda attempt: attempt.response.answer,
    "expected": lambda attempt: list(attempt.case.expected),
    "contexts": lambda attempt: list(map(ContextText.of, attempt.response.contexts)),
    "evidence": lambda attempt: list(attempt.case.evidence),
    "relevant": lambda attempt: dict(attempt.case.relevant),
    "case": lambda attempt: attempt.case,
    "response": lambda attempt: attempt.response,
}
_SUITE_ARGUMENTS = ("predictions", "references")
_GOLD = {"expected": "gold answer", "evidence": "gold passage", "relevant": "gold document"}
_NAME = re.compile(r"[^\W\d]\w*")


@overload
def metric(
    function: F,
    /,
    *,
    name: str | None = None,
    range: Range = (0, 1),
    higher_is_better: bool = True,
    version: int = 1,
) -> F: ...
@overload
def metric(
    *,
    name: str | None = None,
    range: Range = (0, 1),
    higher_is_better: bool = True,
    version: int = 1,
) -> Callable[[F], F]: ...
def metric(
    function: F | None = None,
    /,
    *,
    name: str | None = None,
    range: Range = (0, 1),
    higher_is_better: bool = True,
    version: int = 1,
) -> F | Callable[[F], F]:
    """Make a metric of a function, sync or async.

    The function names what it needs of question, history, answer, expected, contexts, evidence,
    relevant, case and response; or predictions and references, to give one value for a whole
    suite. Its other parameters have defaults, and are the metric's options. It returns a number,
    a bool, a pair of value and reason, or a Score. Either end of `range` may be None.
    """

    def declare(function: F) -> F:
        if not callable(function):
            raise UsageError('pytest_rag.metric takes a function. To name it, write name="...".')
        called = _checked_name(name or getattr(function, "__name__", ""))
        traits = Scorer(
            bounds=checked_range(range, called), higher_is_better=bool(higher_is_better)
        )
        summary = (inspect.getdoc(function) or "").partition("\n")[0]
        build = _builder(function, called, traits)
        definition = Definition(called, build, "custom", summary, version)
        registry.declare(definition)
        # A wrapper, since a bound method takes no attribute and a function may get two names.
        declared = update_wrapper(partial(function), function)
        vars(declared)["definition"] = definition
        return cast(F, declared)

    return declare if function is None else declare(function)


def as_score(result: object) -> Score:
    """What a user's function or another library gave, as a score. Raises MetricFailure."""
    if isinstance(result, Score):
        if result.failed:
            raise MetricFailure(result.reason, result.usage)
        return result
    value, reason = result, ""
    if isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], str):
        value, reason = result
    if getattr(value, "shape", None) == () and hasattr(value, "item"):
        value = value.item()
    if isinstance(value, Real | Decimal) and math.isfinite(value):
        return Score(float(value), reason)
    cause = f"it gave {one_line(repr(value), 80)}, which is not a score"
    raise MetricFailure(f"{cause}: {reason}" if reason else cause)


def _checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{name!r} can't name a metric: use letters, digits and underscores, "
            'as in pytest_rag.metric(name="my_metric").'
        )
    return name


def checked_range(ends: object, name: str) -> Range:
    match ends:
        case (int() | float() | None as low, int() | float() | None as high):
            low, high = -math.inf if low is None else low, math.inf if high is None else high
            if low < high:
                return (None if math.isinf(low) else low, None if math.isinf(high) else high)
    raise UsageError(
        f"The range of the metric {name} can't be {ends!r}. "
        "Write range=(LOW, HIGH), with None for an end that is open."
    )


def _builder(function: Callable[..., Any], name: str, traits: Scorer) -> Callable[..., Scorer]:
    parameters = inspect.signature(function).parameters
    arguments, options = _arguments_and_options(parameters, name)

    def build(setup: Setup, /, **chosen: Any) -> Scorer:
        settled = partial(function, **chosen)
        scorer = replace(traits, shaped_by=_shape(function, traits))
        if set(arguments) == set(_SUITE_ARGUMENTS):
            return replace(scorer, measure_suite=partial(_measure_suite, settled))
        return replace(
            scorer,
            measure=partial(_measure, settled, arguments),
            lacks=partial(_lacks, _required_gold(parameters)),
            needs_answer="answer" in arguments or "response" in arguments,
            reads=_reads(function, parameters),
            depends_on=inputs_among(arguments),
        )

    # The binder reads a metric's options from the keyword-only parameters of its builder.
    keywords = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in options]
    vars(build)["__signature__"] = inspect.Signature(keywords)
    build.__kwdefaults__ = {each.name: each.default for each in options}
    build.__annotations__ = {each.name: _option_type(each) for each in options}
    return build


def _shape(function: Callable[..., Any], traits: Scorer) -> dict[str, Any]:
    shape: dict[str, Any] = {"logic": logic_hash(function)}
    if traits.bounds != (0, 1):
        shape["range"] = [None if end is None else float(end) for end in traits.bounds]
    if not traits.higher_is_better:
        shape["higher_is_better"] = False
    return shape


def _arguments_and_options(
    parameters: Mapping[str, Parameter], name: str
) -> tuple[list[str], list[Parameter]]:
    whole_suite = all(each in parameters for each in _SUITE_ARGUMENTS)
    offered = list(_SUITE_ARGUMENTS if whole_suite else _ARGUMENTS)
    # It is the newest argument: an option of that name stays one, and **kwargs is not given it.
    history = parameters.get("history")
    if not whole_suite and (not history or history.default not in (history.empty, None, (), [])):
        offered.remove("history")
    arguments, options = [], []
    for each in parameters.values():
        if each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL):
            raise UsageError(f"The metric {name} must take {each.name!r} by name, not by position.")
        if each.kind is each.VAR_KEYWORD:
            arguments = offered
        elif each.name in offered:
            arguments.append(each.name)
        elif each.default is not each.empty:
            options.append(each)
        else:
            raise UsageError(
                f"The metric {name} asks for {each.name!r}, which is not available."
                f"{suggest(each.name, offered)} A metric takes any of {', '.join(_ARGUMENTS)}; "
                "or predictions and references for a whole suite; and options that have defaults."
            )
    return arguments, options


def _option_type(option: Parameter) -> Any:
    if option.annotation is option.empty:
        hint = int | float if type(option.default) is int else type(option.default)
    else:
        # Under `from __future__ import annotations` a hint is a string.
        by_name = {plain.__name__: plain for plain in (bool, int, float, str)}
        hint = by_name.get(str(option.annotation), option.annotation)
    return hint if hint is not NoneType and _is_plain(hint) else Any


def _is_plain(hint: object) -> bool:
    """Whether a metric's spelling can hold the type's values."""
    if get_origin(hint) in (list, dict, Union, UnionType):
        return all(map(_is_plain, get_args(hint)))
    return get_origin(hint) is Literal or hint in (bool, int, float, str, NoneType)


def _required_gold(parameters: Mapping[str, Parameter]) -> list[str]:
    if "case" in parameters:
        return []
    named = (parameters[name] for name in _GOLD if name in parameters)
    return [each.name for each in named if each.default is each.empty]


def _reads(function: Callable[..., Any], parameters: Mapping[str, Parameter]) -> set[str]:
    """The arguments that have no default, and what the source takes from a case or a response."""
    named = {name for name, each in parameters.items() if each.default is each.empty}
    attributes = attributes_read(function)
    reads = named - _GOLD.keys()
    reads |= {name for owner, name in attributes if owner in named & {"case", "response"}}
    if "contexts" in reads:
        has_ids = any(name == "doc_id" for _, name in attributes)
        reads.add("context_ids" if has_ids else "context_texts")
    return reads


def _lacks(gold: list[str], case: Case) -> str | None:
    if not gold or any(getattr(case, name) for name in gold):
        return None
    return f"the case has no {' or '.join(_GOLD[name] for name in gold)}"


async def _measure(function: Callable[..., Any], arguments: list[str], attempt: Attempt) -> Score:
    given = {name: _ARGUMENTS[name](attempt) for name in arguments}
    return as_score(await call(partial(function, **given)))


async def _measure_suite(
    function: Callable[..., Any], answers: list[str], expected: list[list[str]]
) -> Score:
    references = [list(golds) for golds in expected]
    return as_score(await call(partial(function, predictions=list(answers), references=references)))
