"""Makes a Response of what a system returns, or of the pieces that it streams."""

import time
from collections.abc import Iterable, Mapping
from itertools import pairwise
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
_LONGEST_TOKEN = 3
"""Of two pieces such as 1 and 10, the second may just happen to begin with the first."""


class UnknownShape(Exception):
    """Asking again would not help, so it is never retried."""


class Usage(NamedTuple):
    """The token counts of one call to a model. Later ones replace them, or are increments."""

    counts: Any
    call: object = None
    """None for the latest."""
    is_increment: bool = False


Part = str | Response | Usage
"""A str goes on the end of the answer, and a Response's answer takes the place of all before."""


class Gatherer:
    """Puts one response together."""

    def __init__(self) -> None:
        self.first_text_at: float | None = None
        self.texts: list[str] = []
        self._is_streamed = False
        self._fields: dict[str, Any] = {"contexts": [], "citations": [], "metadata": {}}
        self._seen: set[object] = set()
        self._usages: dict[object, dict[str, int]] = {}

    def add(self, parts: Iterable[Part]) -> None:
        for part in parts:
            if isinstance(part, Usage):
                self._add_usage(part)
            elif isinstance(part, Response):
                self._add_fields(part)
            elif part:
                self.texts.append(part)
                if not self._is_streamed and part.strip():
                    self.first_text_at, self._is_streamed = time.perf_counter(), True

    def response(self) -> Response:
        totals = [each.get("total_tokens") or sum(each.values()) for each in self._usages.values()]
        return validated(
            **{"answer": self._answer(), "tokens": sum(totals) or None, **self._fields}
        )

    def _answer(self) -> str:
        """Some streams, such as pydantic-ai's, give the whole text so far in every piece."""
        texts = self.texts
        if not all(later.startswith(earlier) for earlier, later in pairwise(texts)):
            return "".join(texts)
        steps = len(set(map(len, texts)))
        grows = steps > 2 or (steps == 2 and len(texts[0]) > _LONGEST_TOKEN)
        return texts[-1] if grows else "".join(texts)

    def _add_fields(self, part: Response) -> None:
        if part.answer:
            self.texts = [part.answer]
            if not self._is_streamed:
                self.first_text_at = time.perf_counter()
        for name in ("contexts", "citations"):
            new = [each for each in getattr(part, name) if each not in self._seen]
            self._seen.update(new)
            self._fields[name] += new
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
