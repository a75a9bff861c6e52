"""Makes a Response of what a system returns, or of the pieces that it streams."""

import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from pytest_rag.base.errors import validation_problem
from pytest_rag.model.response import Response

SHAPES = (
    "A response is a str, a Response(answer, contexts, citations, abstained, tokens, cost, "
    "metadata), a dict with those keys, a known library's result, or a stream of such pieces."
)
RETRIEVED_SHAPES = (
    "retrieve returns a list of contexts, best first, such as [Context(text, doc_id), ...]."
)

_TOKEN_COUNTS = (
    *("input_tokens", "output_tokens", "prompt_tokens", "completion_tokens"),
    *("cache_creation_input_tokens", "cache_read_input_tokens"),
)
_LISTS = ("contexts", "citations")
_MOST_SPACES = 8


class UnknownShape(Exception):
    """Asking again would not help, so it is never retried."""


class Usage(NamedTuple):
    """The token counts of one call to a model. Later ones replace them, or are increments."""

    counts: Any
    call: object = None
    """None for the latest."""
    is_increment: bool = False


class State(NamedTuple):
    """The fields of a state, whose lists take the place of an earlier state's."""

    response: Response


Part = str | Response | State | Usage
"""A str goes on the end of the answer, and a Response's answer takes the place of all before."""


class Gatherer:
    """Puts one response together. `streamed` gets every str, even one that is later replaced."""

    def __init__(self, streamed: list[str]) -> None:
        self.first_text_at: float | None = None
        self._streamed = streamed
        self._texts: list[str] = []
        self._length = 0
        self._has_strs = False
        self._fields: dict[str, Any] = {"metadata": {}}
        self._of_state: dict[str, list[Any]] = {name: [] for name in _LISTS}
        self._added: dict[str, dict[Any, None]] = {name: {} for name in _LISTS}
        self._usages: dict[object, dict[str, int]] = {}

    def add(self, parts: Iterable[Part]) -> None:
        for part in parts:
            if isinstance(part, Usage):
                self._add_usage(part)
            elif isinstance(part, State):
                self._of_state |= {n: own for n in _LISTS if (own := getattr(part.response, n))}
                self._add_fields(part.response)
            elif isinstance(part, Response):
                for name in _LISTS:
                    self._added[name] |= dict.fromkeys(getattr(part, name))
                self._add_fields(part)
            elif part:
                self._streamed.append(part)
                self._texts.append(part)
                self._length += len(part)
                if not self._has_strs and part.strip():
                    self.first_text_at, self._has_strs = time.perf_counter(), True

    def has_said(self, text: str) -> bool:
        """Whether it is the whole answer so far."""
        if abs(len(text) - self._length) > _MOST_SPACES or not text.strip():
            return False
        return text.strip() == "".join(self._texts).strip()

    def response(self) -> Response:
        totals = [each.get("total_tokens") or sum(each.values()) for each in self._usages.values()]
        fields = {"answer": _joined(self._texts), "tokens": sum(totals) or None, **self._fields}
        for name, own in self._of_state.items():
            known = set(own)
            fields[name] = own + [each for each in self._added[name] if each not in known]
        return validated(**fields)

    def _add_fields(self, part: Response) -> None:
        if part.answer:
            goes_on = self._has_strs or (self._texts and part.answer.startswith(self._texts[0]))
            self.first_text_at = self.first_text_at if goes_on else time.perf_counter()
            self._texts, self._length = [part.answer], len(part.answer)
        self._fields["metadata"] |= part.metadata
        for name in ("abstained", "tokens", "cost"):
            if (value := getattr(part, name)) is not None:
                self._fields[name] = value

    def _add_usage(self, usage: Usage) -> None:
        call = next(reversed(self._usages), None) if usage.call is None else usage.call
        counts = {name: field(usage.counts, name) for name in ("total_tokens", *_TOKEN_COUNTS)}
        if known := {name: count for name, count in counts.items() if type(count) is int}:
            so_far = self._usages.setdefault(call, {})
            for name, count in known.items():
                so_far[name] = count + (so_far.get(name, 0) if usage.is_increment else 0)


def _joined(texts: list[str]) -> str:
    """Some streams, such as pydantic-ai's, give the whole text so far in every piece."""
    runs: list[list[str]] = []
    for text in texts:
        if runs and runs[-1][0].strip() and text.startswith(runs[-1][-1]):
            runs[-1].append(text)
        else:
            runs.append([text])

    def grows(run: list[str]) -> bool:
        # Of two tokens such as 1 and 10, the second may just happen to begin with the first.
        steps, rest = len(set(map(len, run))), run[-1][len(run[0]) :]
        return steps > 2 or (len(runs) == 1 and " " in rest)

    return "".join(run[-1] if grows(run) else "".join(run) for run in runs)


def field(value: Any, *path: str) -> Any:
    """None if there is none. An SDK's object and the JSON that it came from read alike."""
    for name in path:
        value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
    return value


def as_retrieved(contexts: Any) -> Response:
    if isinstance(contexts, Response):
        return contexts
    if contexts is None:
        raise UnknownShape(f"retrieve gave None. {RETRIEVED_SHAPES}")
    if isinstance(contexts, dict) and contexts.keys() == {"documents"}:  # As Haystack's give.
        contexts = contexts["documents"]
    return validated(RETRIEVED_SHAPES, contexts=contexts)


def validated(shapes: str = SHAPES, /, **fields: Any) -> Response:
    try:
        return Response(**fields)
    except ValidationError as error:
        name, cause, _ = validation_problem(error)
        raise UnknownShape(f"The response's {name} can't be read: {cause}. {shapes}") from None
