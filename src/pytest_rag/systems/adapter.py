"""Finds out how to call the user's function or object."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from inspect import Parameter
from typing import Any

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.metrics.metric import Metric
from pytest_rag.model.case import Case
from pytest_rag.model.dataset import Dataset
from pytest_rag.reading.cells import name_key
from pytest_rag.systems.streams import Received, read_answer, read_retrieved

DEFAULT_DEPTH = 10

_CAN_BE_NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
_PASSED_BY_NAME = ("case_id", "history")
_FRAMEWORKS = ("langchain", "langgraph", "llama_index")
"""Their methods take any keyword, and ignore it."""
_A_DEPTH = ("n", "top_k", "top_n", "limit", "depth", "count", "size")


@dataclass(frozen=True)
class Needs:
    """What the run reads of a response, and what its cases can give."""

    answer: bool = True
    depth: int | None = None
    has_history: bool = False
    inputs: Sequence[str] = ()
    spare_columns: Sequence[str] = ()

    @classmethod
    def of(cls, metrics: Collection[Metric], dataset: Dataset) -> Needs:
        return cls(
            answer=all(metric.info.family == "cost" for metric in metrics)
            or any(metric.needs_answer for metric in metrics)
            or any(case.has_phrases for case in dataset.cases),
            depth=max((metric.depth for metric in metrics if metric.depth), default=None),
            has_history=any(case.history for case in dataset.cases),
            inputs=dataset.inputs,
            spare_columns=dataset.spare_columns,
        )


class System:
    def __init__(
        self, target: object, needs: Needs, origin: str = "", is_users: bool = True
    ) -> None:
        self.target = target
        self.origin = origin
        self.index = _method(target, "index")
        self.attach = _method(target, "attach")
        retrieve = None if needs.answer else _method(target, "retrieve")
        self.retrieves_only = retrieve is not None
        self._ask = retrieve or _answering_method(target)
        self.is_async = inspect.iscoroutinefunction(self._ask)
        parameters = _parameters_after_the_question(self._ask)
        self._named = {n: p for n, p in parameters.items() if p.kind in _CAN_BE_NAMED}
        self._takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        self._takes_any &= not str(getattr(self._ask, "__module__", "")).startswith(_FRAMEWORKS)
        self._always_passes_history = "history" in self._named and (
            needs.has_history or self._named["history"].default is Parameter.empty
        )
        self._inputs = [name for name in needs.inputs if self._takes(name)]
        spare = set(map(name_key, needs.spare_columns))
        others = [n for n in self._named if n not in ("k", *_PASSED_BY_NAME, *needs.inputs)]
        self._unpassed = [name for name in others if name_key(name) in spare]

        self._arguments: tuple[int, ...] = ()
        self._keywords: dict[str, int] = {}
        if "k" in parameters:
            if needs.depth or parameters["k"].default is Parameter.empty:
                self._keywords = {"k": needs.depth or DEFAULT_DEPTH}
        elif retrieve:
            self._place_depth(parameters, needs.depth or DEFAULT_DEPTH)

        if self.attach and not self.index:
            raise UsageError(
                "The system has `attach` but no `index`. Add the one or drop the other."
            )
        # Retrieval may rightly ignore what only the answer depends on.
        if is_users and not retrieve and (lost := [n for n in needs.inputs if not self._takes(n)]):
            raise UsageError(
                f"--rag-inputs names {lost[0]}, but the system has no such parameter."
                f"{suggest(lost[0], self._named)} Add it, as in answer(question, {lost[0]})."
            )

    def request(self, case: Case) -> Callable[[], Any]:
        """The call that asks the case, with nothing of its gold."""
        named: dict[str, Any] = {}
        if self._always_passes_history or (case.history and self._takes("history")):
            named["history"] = list(map(dict, case.history))
        for name in self._inputs:
            has_default = name in self._named and self._named[name].default is not Parameter.empty
            if name in case.inputs or not has_default:
                named[name] = deepcopy(case.inputs.get(name))
        if "case_id" in self._named:
            named["case_id"] = case.shown_id
        return partial(self._ask, case.question, *self._arguments, **self._keywords, **named)

    def withheld(self, case: Case) -> list[str]:
        offered = [*["history"] * bool(case.history), *case.inputs]
        return [*(name for name in offered if not self._takes(name)), *self._unpassed]

    def read(
        self, returned: object, timeout: float | None, streamed: list[str]
    ) -> Received | Awaitable[Any]:
        """An awaitable gives what is to be read next."""
        if inspect.isawaitable(returned):
            return returned
        if self.retrieves_only:
            return read_retrieved(returned)
        return read_answer(returned, timeout, streamed)

    def _takes(self, name: str) -> bool:
        return self._takes_any or name in self._named

    def _place_depth(self, parameters: Mapping[str, Parameter], depth: int) -> None:
        """`retrieve` may call it anything: it is the first parameter with no other meaning."""
        optional = (n for n in self._unpassed if parameters[n].default is not Parameter.empty)
        taken = {*_PASSED_BY_NAME, *self._inputs, *(n for n in optional if n not in _A_DEPTH)}
        for place, each in enumerate(parameters.values()):
            if each.kind < Parameter.KEYWORD_ONLY and each.name not in taken:
                if not place:
                    self._arguments = (depth,)
                elif each.name in self._named:
                    self._keywords = {each.name: depth}
                return


def _method(target: object, name: str) -> Callable[..., Any] | None:
    """An attribute of that name that can't be called, such as a FAISS index, is not ours."""
    method = getattr(target, name, None)
    return method if callable(method) else None


def _answering_method(target: object) -> Callable[..., Any]:
    if inspect.isclass(target):
        raise UsageError(f"The system is the class {target.__name__}. Give {target.__name__}().")
    if answer := _method(target, "answer"):
        return answer
    if callable(target):
        return target
    if _method(target, "retrieve"):
        raise UsageError(
            "The system only retrieves, but a metric or a phrase needs an answer. Give it an "
            "`answer` method, or name only retrieval metrics, as in --rag-metric=recall@5."
        )
    raise UsageError(
        f"The system is a {type(target).__name__}, which can't be asked. "
        "Give a function of the question, or an object with an `answer(question)` method."
    )


def _parameters_after_the_question(function: Callable[..., Any]) -> dict[str, Parameter]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # Some functions written in C have no signature.
        return {}
    takes_one = parameters and parameters[0].kind < Parameter.VAR_POSITIONAL
    return {each.name: each for each in parameters[1 if takes_one else 0 :]}
