"""Makes a Response of each shape that a system may return."""

from collections.abc import AsyncIterator, Iterator, Mapping
from functools import partial
from typing import Any

from pydantic import ValidationError

from pytest_rag.base import calls
from pytest_rag.base.errors import validation_problem
from pytest_rag.base.text import one_line
from pytest_rag.model.response import Response

SHAPES = (
    "A response is a str, a Response(answer, contexts, citations, abstained, tokens, cost, "
    "metadata), a dict with those keys, or a LangChain or LlamaIndex response."
)
RETRIEVED_SHAPES = (
    "retrieve returns a list of contexts, best first, such as [Context(text, doc_id), ...]."
)
_LANGCHAIN_OUTPUTS = {"result": "answer", "source_documents": "contexts", "context": "contexts"}
_LANGCHAIN_INPUTS = ("input", "query", "question", "chat_history")


class UnknownShape(Exception):
    """Asking again would not help, so it is never retried."""


def as_response(returned: Any) -> Response:
    if isinstance(returned, Response):
        return returned
    if isinstance(returned, str):
        return Response(returned)
    if isinstance(returned, Mapping):
        return _from_mapping(returned)
    if hasattr(returned, "source_nodes"):
        return _from_llama_index(returned)
    if hasattr(returned, "content") and hasattr(returned, "response_metadata"):
        return _from_langchain_message(returned)
    if hasattr(returned, "delta") and hasattr(returned, "additional_kwargs"):
        return _from_llama_index_model(returned)
    if isinstance(returned, Iterator | AsyncIterator):
        raise UnknownShape(f"The system returned a stream. Join its pieces first. {SHAPES}")
    raise UnknownShape(f"The system returned {one_line(repr(returned), 80)}. {SHAPES}")


def as_retrieved(contexts: Any) -> Response:
    if isinstance(contexts, Response):
        return contexts
    if contexts is None:
        raise UnknownShape(f"retrieve gave None. {RETRIEVED_SHAPES}")
    return _validated(RETRIEVED_SHAPES, contexts=contexts)


def _from_mapping(returned: Mapping[Any, Any]) -> Response:
    fields = {key: value for key, value in returned.items() if key not in _LANGCHAIN_INPUTS}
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
            f"The system returned a dict with the keys {one_line(repr(list(returned)), 200)}. "
            f"{SHAPES} Other keys belong in metadata."
        )
    if hasattr(fields.get("answer"), "response_metadata"):
        message = _from_langchain_message(fields["answer"])
        fields = {"tokens": message.tokens, **fields, "answer": message.answer}
    unset = [key for key, value in fields.items() if value is None]
    if "answer" in unset and not fields.get("abstained"):
        raise UnknownShape(f"The system returned None as its answer. {SHAPES}")
    return _validated(**{key: value for key, value in fields.items() if key not in unset})


def _from_llama_index(returned: Any) -> Response:
    # A chat stream's `response` is empty, or a part, until the stream has been read to its end.
    if getattr(returned, "achat_stream", None) is not None:
        calls.run(calls.call(partial(_read_through, returned.async_response_gen())))
    elif getattr(returned, "chat_stream", None) is not None:
        list(returned.response_gen)
    # A structured response with no content would give the word "None".
    is_blank = getattr(returned, "response", "") is None
    is_stream = hasattr(returned, "get_response") and not is_blank
    whole = calls.run(calls.call(returned.get_response)) if is_stream else returned
    return _validated(answer=getattr(whole, "response", whole) or "", contexts=_nodes_of(returned))


def _nodes_of(returned: Any) -> Any:
    """A chat engine that wraps an async query stream leaves the nodes with that stream."""
    outputs = (
        getattr(tool, "raw_output", None) for tool in getattr(returned, "sources", None) or ()
    )
    return returned.source_nodes or [
        node for output in outputs for node in getattr(output, "source_nodes", ())
    ]


async def _read_through(stream: AsyncIterator[str]) -> Any:
    return [piece async for piece in stream]


def _from_llama_index_model(returned: Any) -> Response:
    text = returned.message.content if hasattr(returned, "message") else returned.text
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
        field, cause, _ = validation_problem(error)
        raise UnknownShape(f"The response's {field} can't be read: {cause}. {shapes}") from None
