"""What a stream may yield, libraries' chunks included. None of the libraries is imported."""

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_rag.model.corpus import Document
from pytest_rag.model.response import Context, Response
from pytest_rag.systems.responses import (
    Part,
    Usage,
    field,
    validated,
)
from pytest_rag.systems.results import (
    ANSWERS,
    ECHOES,
    KNOWN_KEYS,
    by_component,
    cited_in,
    found_by_tool,
    is_message,
    is_state,
    openai_response,
    parts_of,
    state_parts,
    text_of,
)

_MODES = ("values", "updates", "messages", "custom")


def parts_of_piece(piece: Any) -> Iterator[Part]:
    if piece is None or isinstance(piece, str):
        yield piece or ""
    elif type(piece) is tuple and piece and (type(piece[0]) is tuple or piece[0] in _MODES):
        # LangGraph may put a subgraph's path and a mode's name first.
        yield from parts_of_piece(piece[-1])
    elif type(piece) is tuple and len(piece) == 2 and is_message(piece[0]):
        yield from parts_of_piece(piece[0])
    elif isinstance(piece, list) or (type(piece) is tuple and all(map(_is_context, piece))):
        yield validated(contexts=piece)
    elif _is_context(piece):
        yield validated(contexts=[piece])
    elif (choices := field(piece, "choices")) is not None:
        yield from _chat_chunk(piece, choices)
    elif isinstance(piece, Mapping) and piece.keys() >= {"type", "ns", "data"}:
        yield from parts_of_piece(piece["data"])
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
    return isinstance(piece, Context | Document) or any(hasattr(piece, name) for name in marks)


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
    if piece.keys() >= {"event", "run_id", "data"}:
        yield from _langchain_event(piece["event"], piece["data"])
    elif is_message(piece):
        yield text_of(piece) if piece["role"] == "assistant" else ""
    elif (update := by_component(piece)) is not None:
        yield from state_parts(update)
    elif is_state(piece) and piece.keys() - {*ECHOES, *ANSWERS} and len(piece) > 1:
        yield from state_parts(piece)
    elif name := next((name for name in ANSWERS if piece.get(name) is not None), None):
        yield from parts_of_piece(piece[name])
        yield from parts_of({**piece, name: ""})
    elif piece.keys() <= Response.model_fields.keys():
        yield validated(**{name: value for name, value in piece.items() if value is not None})
    elif piece.keys() <= KNOWN_KEYS or type(piece) is not dict or not any(piece.values()):
        yield from state_parts(piece)
    else:
        yield from parts_of(piece)


def _langchain_event(kind: str, data: Mapping[str, Any]) -> Iterator[Part]:
    if kind == "on_chat_model_stream":
        yield from parts_of_piece(data["chunk"])
    elif kind == "on_retriever_end":
        yield validated(contexts=data["output"])


def _event(event: Any) -> Iterator[Part]:
    kind = field(event, "type") or field(event, "event_kind")
    if kind in ("response.output_text.delta", "response.refusal.delta"):
        yield field(event, "delta")
    elif kind in ("response.completed", "response.incomplete", "response.failed"):
        yield from openai_response(field(event, "response"))
    elif kind == "error":
        raise RuntimeError(field(event, "error", "message") or field(event, "message"))
    elif kind == "chunk" and field(event, "chunk", "choices") is not None:
        yield from parts_of_piece(field(event, "chunk"))
    elif kind == "message_start":
        yield Usage(field(event, "message", "usage"), object())
    elif kind == "message_delta" and field(event, "usage"):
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
    elif type(event).__name__ in ("WorkflowFailedEvent", "WorkflowTimedOutEvent"):
        raise field(event, "exception") or TimeoutError("the workflow timed out")
    elif type(event).__name__ == "StopEvent":
        yield from parts_of(event.result)
    elif hasattr(event, "tool_output"):
        yield found_by_tool(event.tool_output.raw_output)
    elif kind is None and isinstance(field(event, "delta"), str):
        yield event.delta
        yield Usage(field(event, "raw", "usage"), field(event, "raw", "id"))
    else:
        yield from parts_of(event)
