"""Reads what a system returns to its end, and times the first text of a stream."""

import time
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pytest_rag.base import calls
from pytest_rag.base.text import one_line
from pytest_rag.model.response import Response
from pytest_rag.systems.pieces import parts_of_piece
from pytest_rag.systems.responses import (
    SHAPES,
    Gatherer,
    Part,
    UnknownShape,
    as_retrieved,
    field,
)
from pytest_rag.systems.results import (
    parts_of,
)

_LIBRARIES = ("openai", "anthropic", "llama_index", "workflows", "dspy", "pydantic_ai")
_EVENTS = ("response.", "content_block_", "message_", "ping")
"""Their other events, and events of these types, say nothing that a response keeps."""
_LONGEST_TOKEN = 3


class Received(NamedTuple):
    response: Response
    since_first_text: float = 0.0
    """Seconds from there to the end."""


def read_retrieved(returned: Any) -> Received | Awaitable[Received]:
    async def gathered() -> Received:
        return Received(as_retrieved([each async for each in returned]))

    return gathered() if isinstance(returned, AsyncIterator) else Received(as_retrieved(returned))


def read_answer(
    returned: Any, timeout: float | None, streamed: list[str]
) -> Received | Awaitable[Received]:
    """`streamed` gets the text as it comes, so it outlasts a stream that breaks."""
    if isinstance(returned, str | Response):
        return Received(returned if isinstance(returned, Response) else Response(returned))
    reader, pieces = _Reader(timeout, streamed), _pieces_of(returned)
    # An object that holds a stream has the rest of the response once that has ended.
    rest = () if pieces is returned or _is_manager(returned) else parts_of(returned)

    async def read_async() -> Received:
        try:
            async for piece in pieces:
                reader.add(piece)
        finally:
            if close := field(pieces, "aclose") or field(pieces, "close"):
                await close()
        return reader.end(rest)

    if isinstance(pieces, AsyncIterator):
        return read_async()
    try:
        for piece in pieces:
            reader.add(piece)
    finally:  # Or the model would go on writing, at the user's cost.
        if close := field(pieces, "close"):
            close()
    return reader.end(rest)


class _Reader:
    def __init__(self, timeout: float | None, streamed: list[str]) -> None:
        self._deadline = timeout and time.perf_counter() + timeout
        self._gatherer = Gatherer(streamed)
        self._unread: object = None
        """The last piece that may have held an answer that we missed."""
        self._previous: object = None

    def add(self, piece: Any) -> None:
        # Or a thread that was given up on would read an endless stream for ever.
        if self._deadline and time.perf_counter() > self._deadline:
            raise calls.Timeout
        previous, self._previous = self._previous, piece
        if isinstance(piece, Mapping | tuple) and not isinstance(field(piece, "answer"), str):
            self._unread = piece
        elif type(piece) is dict and self._gatherer.has_said(answer := piece["answer"]):
            # A last dict may repeat the whole answer, but so may the second token of 11.
            is_token = field(previous, "answer") == answer and len(answer) <= _LONGEST_TOKEN
            piece = piece if is_token else {**piece, "answer": ""}
        try:
            self._gatherer.add(parts_of_piece(piece))
        except UnknownShape:
            is_event = str(field(piece, "type")).startswith(_EVENTS) and not field(piece, "content")
            if not (is_event or type(piece).__module__.partition(".")[0] in _LIBRARIES):
                raise
            self._unread = piece

    def end(self, rest: Iterable[Part]) -> Received:
        first = self._gatherer.first_text_at
        self._gatherer.add(rest)
        response = self._gatherer.response()
        if self._unread and not (response.answer or response.abstained):
            shown = one_line(repr(self._unread), 120)
            raise UnknownShape(
                f"The system's stream has no answer, but pieces such as {shown}. {SHAPES}"
            )
        return Received(response, time.perf_counter() - first if first else 0.0)


def _is_manager(returned: Any) -> bool:
    return type(returned).__name__.endswith(("Manager", "EventsContext"))


def _pieces_of(returned: Any) -> Any:
    """An iterator, sync or async. A whole response has no pieces."""
    if isinstance(returned, Iterator | AsyncIterator):
        return returned
    if _is_manager(returned):
        return _within(returned) if hasattr(returned, "__enter__") else _within_async(returned)
    if field(returned, "stream_text") and field(returned, "new_messages"):
        return returned.stream_text(delta=True, debounce_by=None)
    if hasattr(returned, "source_nodes"):
        is_unread = getattr(returned, "__dict__", {}).get("response_txt", "") is None
        if field(returned, "achat_stream") or (
            is_unread and hasattr(returned, "async_response_gen")
        ):
            return returned.async_response_gen()
        if field(returned, "chat_stream") or is_unread:
            return returned.response_gen
    return ()


def _within(manager: Any) -> Iterator[Any]:
    with manager as stream:
        yield from stream


async def _within_async(manager: Any) -> AsyncIterator[Any]:
    async with manager as stream:
        is_run = hasattr(stream, "new_messages") and hasattr(stream, "stream_text")
        async for piece in _pieces_of(stream) if is_run else stream:
            yield piece
    yield stream if is_run else None
