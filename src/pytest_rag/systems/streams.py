"""Reads what a system returns to its end, and times the first text of a stream."""

import time
from collections.abc import AsyncIterator, Awaitable, Iterator, Mapping
from typing import Any, NamedTuple

from pytest_rag.base import calls
from pytest_rag.base.text import one_line
from pytest_rag.model.response import Context, Response
from pytest_rag.systems.responses import (
    SHAPES,
    Gatherer,
    Part,
    UnknownShape,
    Usage,
    as_retrieved,
    field,
    validated,
)
from pytest_rag.systems.results import (
    ANSWERS,
    by_component,
    cited_in,
    found_by_tool,
    is_state,
    openai_response,
    parts_of,
    state_parts,
    text_of,
)

_LIBRARIES = ("openai", "anthropic", "llama_index", "workflows", "dspy", "pydantic_ai")
_EVENTS = ("response.", "content_block_", "message_", "ping")
"""Their other events, and events of these types, say nothing that a response keeps."""


class Received(NamedTuple):
    response: Response
    since_first_text: float = 0.0
    """Seconds from there to the end."""


def read_retrieved(returned: Any) -> Received | Awaitable[Received]:
    async def gathered() -> Received:
        return Received(as_retrieved([each async for each in returned]))

    return gathered() if isinstance(returned, AsyncIterator) else Received(as_retrieved(returned))


def read_answer(returned: Any, timeout: float | None) -> Received | Awaitable[Received]:
    if isinstance(returned, str | Response):
        return Received(returned if isinstance(returned, Response) else Response(returned))
    reader, pieces = _Reader(timeout), _pieces_of(returned)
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
    def __init__(self, timeout: float | None) -> None:
        self._deadline = timeout and time.perf_counter() + timeout
        self._gatherer = Gatherer()
        self._unread: object = None
        self._repeats_text = False

    def add(self, piece: Any) -> None:
        # Or a thread that was given up on would read an endless stream for ever.
        if self._deadline and time.perf_counter() > self._deadline:
            raise calls.Timeout
        if isinstance(piece, Mapping) and self._is_all_so_far(piece.get("answer")):
            piece = {**piece, "answer": ""}
        self._repeats_text |= isinstance(piece, str)
        if isinstance(piece, Mapping) and not piece.keys() <= Response.model_fields.keys():
            self._unread = piece
        try:
            self._gatherer.add(_parts_of_piece(piece))
        except UnknownShape:
            is_event = str(field(piece, "type")).startswith(_EVENTS)
            if not (is_event or type(piece).__module__.partition(".")[0] in _LIBRARIES):
                raise
            self._unread = piece

    def end(self, rest: Any) -> Received:
        first = self._gatherer.first_text_at
        self._gatherer.add(rest)
        response = self._gatherer.response()
        if self._unread and not (response.answer or response.abstained):
            shown = one_line(repr(self._unread), 120)
            raise UnknownShape(
                f"The system's stream has no answer, but pieces such as {shown}. {SHAPES}"
            )
        return Received(response, time.perf_counter() - first if first else 0.0)

    def _is_all_so_far(self, answer: object) -> bool:
        """A dict that ends a stream of strs may repeat them. A chain's dicts add up."""
        texts = self._gatherer.texts
        return self._repeats_text and isinstance(answer, str) and answer == "".join(texts)


def _is_manager(returned: Any) -> bool:
    return type(returned).__name__.endswith("StreamManager")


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
        async for piece in stream:
            yield piece


def _parts_of_piece(piece: Any) -> Iterator[Part]:
    if piece is None or isinstance(piece, str):
        yield piece or ""
    elif isinstance(piece, tuple) and len(piece) == 2 and isinstance(piece[1], Mapping):
        # LangGraph pairs a message with its metadata, or a mode's name with what it gives.
        yield from _parts_of_piece(piece[isinstance(piece[0], str)])
    elif isinstance(piece, list | tuple):
        is_mode = len(piece) == 2 and piece[0] == "messages"
        yield from _parts_of_piece(piece[1]) if is_mode else [validated(contexts=piece)]
    elif _is_context(piece):
        yield validated(contexts=[piece])
    elif (choices := field(piece, "choices")) is not None:
        yield from _chat_chunk(piece, choices)
    elif isinstance(piece, Mapping) and piece.keys() >= {"type", "ns", "data"}:
        yield from _parts_of_piece(piece["data"])
    elif field(piece, "type") == "tool" and not isinstance(piece, Mapping):
        yield found_by_tool(piece.artifact or text_of(piece))
    elif hasattr(piece, "tool_call_chunks") or hasattr(piece, "component_info"):
        yield text_of(piece)
        yield Usage(field(piece, "usage_metadata"), field(piece, "id"), is_increment=True)
        yield Usage(field(piece, "meta", "usage"), object())
    elif isinstance(piece, Mapping) and "type" not in piece:
        yield from _dict_piece(piece)
    else:
        yield from _event(piece)


def _is_context(piece: Any) -> bool:
    if isinstance(piece, Mapping):
        return "doc_id" in piece or "page_content" in piece
    marks = ("page_content", "get_content", "sparse_embedding")
    return isinstance(piece, Context) or any(hasattr(piece, name) for name in marks)


def _chat_chunk(chunk: Any, choices: Any) -> Iterator[Part]:
    if choices and field(choices[0], "message"):
        yield from parts_of(chunk)
        return
    yield Usage(field(chunk, "usage"), field(chunk, "id"))
    for choice in choices:
        if not field(choice, "index"):
            yield field(choice, "delta", "content") or field(choice, "text") or ""
            if refusal := field(choice, "delta", "refusal"):
                yield from (refusal, Response(abstained=True))


def _dict_piece(piece: Mapping[Any, Any]) -> Iterator[Part]:
    """A graph streams its state or each node's update, and a chain its dict a key at a time."""
    if (update := by_component(piece)) is not None:
        yield from state_parts(update)
        return
    is_whole = is_state(piece) and len(piece) > 1
    if not is_whole and (name := next((n for n in ANSWERS if piece.get(n) is not None), None)):
        yield from _parts_of_piece(piece[name])
        piece = {**piece, name: ""}
    if is_state(piece) or type(piece) is not dict or piece.keys() <= Response.model_fields.keys():
        yield from state_parts(piece)
    else:
        yield from parts_of(piece)


def _event(event: Any) -> Iterator[Part]:
    kind = field(event, "type") or field(event, "event_kind")
    if kind in ("response.output_text.delta", "response.refusal.delta"):
        yield field(event, "delta")
    elif kind in ("response.completed", "response.incomplete", "response.failed"):
        yield from openai_response(field(event, "response"))
    elif kind == "error":
        raise RuntimeError(field(event, "error", "message") or field(event, "message"))
    elif kind == "chunk" and field(event, "chunk", "choices") is not None:
        yield from _parts_of_piece(field(event, "chunk"))
    elif kind == "message_start":
        yield Usage(field(event, "message", "usage"), object())
    elif kind == "message_delta":
        yield Usage(field(event, "usage"))
    elif kind == "content_block_delta":
        yield field(event, "delta", "text") or ""
        yield cited_in([field(event, "delta", "citation")])
    elif kind == "part_start" and event.part.part_kind == "text":
        yield event.part.content
    elif kind == "part_delta" and event.delta.part_delta_kind == "text":
        yield event.delta.content_delta
    elif kind == "agent_run_result":
        yield from parts_of(event.result)
    elif hasattr(event, "signature_field_name"):
        yield event.chunk if event.signature_field_name != "reasoning" else ""
    elif hasattr(event, "tool_output"):
        yield found_by_tool(event.tool_output.raw_output)
    elif kind is None and isinstance(field(event, "delta"), str):
        yield event.delta
        yield Usage(field(event, "raw", "usage"), field(event, "raw", "id"))
    else:
        yield from parts_of(event)
