"""Finds out how to call the user's function or object."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pytest_rag.base.errors import UsageError
from pytest_rag.metrics.metric import Metric
from pytest_rag.model.case import Case
from pytest_rag.model.response import Response
from pytest_rag.systems.responses import as_response, as_retrieved

DEFAULT_DEPTH = 10


@dataclass(frozen=True)
class Needs:
    """What the run's metrics read."""

    answer: bool = True
    depth: int | None = None

    @classmethod
    def of(cls, metrics: Iterable[Metric]) -> Needs:
        quality = [metric for metric in metrics if metric.info.family != "cost"]
        return cls(
            answer=not quality or any(metric.needs_answer for metric in quality),
            depth=max((metric.depth for metric in quality if metric.depth), default=None),
        )


class System:
    def __init__(self, target: object, needs: Needs, origin: str = "") -> None:
        self.target = target
        self.origin = origin
        self.index = _method(target, "index")
        self.attach = _method(target, "attach")
        retrieve = None if needs.answer else _method(target, "retrieve")
        self.retrieves_only = retrieve is not None
        self._ask = retrieve or _answering_method(target)
        self.is_async = inspect.iscoroutinefunction(self._ask)
        parameters = _parameters(self._ask)
        self._takes_case_id = "case_id" in parameters
        self._arguments: tuple[int, ...] = ()
        self._keywords: dict[str, int] = {}
        if "k" in parameters:
            if needs.depth or parameters["k"].default is inspect.Parameter.empty:
                self._keywords = {"k": needs.depth or DEFAULT_DEPTH}
        elif retrieve and _takes_a_second_argument(parameters):
            self._arguments = (needs.depth or DEFAULT_DEPTH,)
        if self.attach and not self.index:
            raise UsageError(
                "The system has `attach` but no `index`. Add the one or drop the other."
            )

    def request(self, case: Case) -> Callable[[], Any]:
        """The call that asks the case, with nothing of its gold."""
        named = {"case_id": case.shown_id} if self._takes_case_id else {}
        return partial(self._ask, case.query.question, *self._arguments, **self._keywords, **named)

    def read(self, returned: object) -> Response:
        return as_retrieved(returned) if self.retrieves_only else as_response(returned)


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
            "The system only retrieves, but a metric needs an answer. Give it an `answer` method, "
            "or name only retrieval metrics, as in --rag-metric=recall@5."
        )
    raise UsageError(
        f"The system is a {type(target).__name__}, which can't be asked. "
        "Give a function of the question, or an object with an `answer(question)` method."
    )


def _takes_a_second_argument(parameters: dict[str, inspect.Parameter]) -> bool:
    kinds = [each.kind for name, each in parameters.items() if name != "case_id"]
    positional = [kind for kind in kinds if kind < inspect.Parameter.KEYWORD_ONLY]
    return len(positional) > 1 or inspect.Parameter.VAR_POSITIONAL in kinds


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # Some functions written in C have no signature.
        return {}
