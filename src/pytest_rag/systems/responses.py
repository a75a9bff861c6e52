"""Every shape that a reply may take, made a Response."""

from collections.abc import AsyncIterator, Iterator, Mapping
from functools import partial
from typing import Any

from pydantic import ValidationError

from pytest_rag.base.calls import call, run
from pytest_rag.base.text import one_line
from pytest_rag.model.response import Response

SHAPES = (
    "A reply is a str, a Response(answer, contexts, citations, abstained, tokens, cost, metadata), "
    "a dict with those keys, or a LangChain or LlamaIndex response."
)
RETRIEVED_SHAPES = (
    "retrieve returns a list of contexts, best first, such as [Context(text, doc_id), ...]."
)
_LANGCHAIN_OUTPUTS = {"result": "answer", "source_documents": "contexts", "context": "contexts"}
_LANGCHAIN_INPUTS = ("input", "query", "question", "chat_history")


class UnknownShape(Exception):
    """Asking again would not help, so it is never retried."""


def as_response(reply: Any) -> Response:
    if isinstance(reply, Response):
        return reply
    if isinstance(reply, str):
        return Response(reply)
    if isinstance(reply, Mapping):
        return _from_mapping(reply)
    if hasattr(reply, "source_nodes"):
        return _from_llama_index(reply)
    if hasattr(reply, "content") and hasattr(reply, "response_metadata"):
        return _from_langchain_message(reply)
    if hasattr(reply, "delta") and hasattr(reply, "additional_kwargs"):
        return _from_llama_index_model(reply)
    if isinstance(reply, Iterator | AsyncIterator):
        raise UnknownShape(f"The system replied with a stream. Join its pieces first. {SHAPES}")
    raise UnknownShape(f"The system replied with {one_line(repr(reply), 80)}. {SHAPES}")


def as_retrieved(contexts: Any) -> Response:
    if isinstance(contexts, Response):
        return contexts
    if contexts is None:
        raise UnknownShape(f"retrieve gave None. {RETRIEVED_SHAPES}")
    return _validated(RETRIEVED_SHAPES, contexts=contexts)


def _from_mapping(reply: Mapping[Any, Any]) -> Response:
    fields = {key: value for key, value in reply.items() if key not in _LANGCHAIN_INPUTS}
    for theirs, ours in _LANGCHAIN_OUTPUTS.items():
        if theirs in fields:
            value = fields.pop(theirs)
            if fields.get(ours) is None:
                fields[ours] = value
    if not fields.keys() <= Response.model_fields.keys() or not fields.keys() & {
        "answer",
        "contexts",
    }:
        raise UnknownShape(
            f"The system replied with a dict with the keys {one_line(repr(list(reply)), 200)}. "
            f"{SHAPES} Other keys belong in metadata."
        )
    if hasattr(fields.get("answer"), "response_metadata"):
        message = _from_langchain_message(fields["answer"])
        fields = {"tokens": message.tokens, **fields, "answer": message.answer}
    unset = [key for key, value in fields.items() if value is None]
    if "answer" in unset and not fields.get("abstained"):
        raise UnknownShape(f"The system replied with None as its answer. {SHAPES}")
    return _validated(**{key: value for key, value in fields.items() if key not in unset})


def _from_llama_index(reply: Any) -> Response:
    # A chat stream's `response` is empty, or a part, until the stream has been read to its end.
    if getattr(reply, "achat_stream", None) is not None:
        run(call(partial(_read_through, reply.async_response_gen())))
    elif getattr(reply, "chat_stream", None) is not None:
        list(reply.response_gen)
    # A structured response with no content would give the word "None".
    is_blank = getattr(reply, "response", "") is None
    is_stream = hasattr(reply, "get_response") and not is_blank
    whole = run(call(reply.get_response)) if is_stream else reply
    return _validated(answer=getattr(whole, "response", whole) or "", contexts=_nodes_of(reply))


def _nodes_of(reply: Any) -> Any:
    """A chat engine that wraps an async query stream leaves the nodes with that stream."""
    outputs = (getattr(tool, "raw_output", None) for tool in getattr(reply, "sources", None) or ())
    return reply.source_nodes or [
        node for output in outputs for node in getattr(output, "source_nodes", ())
    ]


async def _read_through(stream: AsyncIterator[str]) -> Any:
    return [piece async for piece in stream]


def _from_llama_index_model(reply: Any) -> Response:
    text = reply.message.content if hasattr(reply, "message") else reply.text
    return _validated(answer=text or "")


def _from_langchain_message(message: Any) -> Response:
    blocks = [message.content] if isinstance(message.content, str) else message.content
    answer = "".join(map(_text_of, blocks))
    usage = getattr(message, "usage_metadata", None) or {}
    return _validated(answer=answer, tokens=usage.get("total_tokens"))


def _text_of(block: str | Mapping[str, Any]) -> str:
    if isinstance(block, str):
        return block
    return block.get("text", "") if block.get("type", "text") == "text" else ""


def _validated(shapes: str = SHAPES, /, **fields: Any) -> Response:
    try:
        return Response(**fields)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        raise UnknownShape(f"The reply's {field} can't be read: {cause}. {shapes}") from None
