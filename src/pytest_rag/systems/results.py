"""What libraries return for a whole answer. Each is known by its fields, and none is imported."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import to_jsonable_python

from pytest_rag.base.text import one_line
from pytest_rag.model.corpus import Document
from pytest_rag.model.response import Response
from pytest_rag.systems.responses import SHAPES, Part, State, UnknownShape, Usage, field, validated

ANSWERS = ("answer", "final_answer", "generation", "response", "reply", "result", "output")
_CONTEXTS = ("contexts", "source_documents", "context", "documents", "docs", "passages")
ECHOES = ("input", "query", "question", "chat_history", "history")
_PIPELINE_OUTPUTS = ("messages", "replies", "answers")
KNOWN_KEYS = {*Response.model_fields, *ANSWERS, *_CONTEXTS, *ECHOES}
_THOUGHTS = ("reasoning", "rationale")


def parts_of(result: Any) -> Iterator[Part]:
    if isinstance(result, str | Response):
        yield result
    elif hasattr(result, "source_nodes"):
        yield _llama_index_response(result)
    elif isinstance(field(result, "choices"), list):
        yield from _chat_completion(result)
    elif field(result, "object") == "response":
        yield from openai_response(result)
    elif is_message(result):
        yield from _messages([result])
    elif isinstance(result, Mapping):
        yield from _mapping(result)
    elif hasattr(result, "delta") and hasattr(result, "additional_kwargs"):
        yield validated(answer=field(result, "message", "content") or field(result, "text") or "")
        yield Usage(field(result, "raw", "usage"))
    elif hasattr(result, "current_agent_name") and hasattr(result, "structured_response"):
        yield from _llama_index_agent(result)
    elif hasattr(result, "get_lm_usage"):
        yield from _dspy_prediction(result)
    elif hasattr(result, "new_messages"):
        yield from _pydantic_ai_run(result)
    elif hasattr(result, "interrupts") and hasattr(result, "value"):
        yield from _mapping(
            result.value if isinstance(result.value, Mapping) else vars(result.value)
        )
    elif hasattr(result, "data") and hasattr(result, "query"):
        yield from state_parts({"answers": [result]})
    else:
        raise UnknownShape(f"The system returned {one_line(repr(result), 80)}. {SHAPES}")


def text_of(message: Any) -> str:
    """Without reasoning and tool calls."""
    content = field(message, "content") or field(message, "texts") or ""
    if isinstance(content, str):
        return content
    return "".join(
        block if isinstance(block, str) else field(block, "text") or ""
        for block in content
        if field(block, "type") in (None, "text", "output_text")
    )


def found_by_tool(output: Any) -> Response:
    """What a tool gave the model: documents if it has them, or else its text as one context."""
    documents = field(output, "source_nodes") or field(output, "documents") or output
    with suppress(UnknownShape):
        return validated(contexts=documents)
    return Response(contexts=[str(output)] if output else [])


def openai_response(response: Any) -> Iterator[Part]:
    if error := field(response, "error"):
        raise RuntimeError(field(error, "message"))
    yield Usage(field(response, "usage"), field(response, "id"))
    for item in field(response, "output") or ():
        if field(item, "type") == "message":
            yield from _messages([item])
        elif hits := field(item, "type") == "file_search_call" and field(item, "results"):
            keys = {"text": "text", "doc_id": "filename", "score": "score"}
            yield validated(contexts=[{k: field(hit, n) for k, n in keys.items()} for hit in hits])


def cited_in(marks: Any) -> Response:
    """From OpenAI's annotations or Anthropic's citations."""
    names = ("filename", "url", "source", "document_title")
    ids = (next(filter(None, (field(mark, name) for name in names)), None) for mark in marks)
    return validated(citations=list(dict.fromkeys(filter(None, ids))))


def _chat_completion(completion: Any) -> Iterator[Part]:
    yield Usage(field(completion, "usage"), field(completion, "id"))
    for choice in field(completion, "choices")[:1]:
        yield from _messages([field(choice, "message") or {"content": field(choice, "text")}])


def is_message(value: Any) -> bool:
    has_content = hasattr(value, "content") or hasattr(value, "texts")
    if isinstance(value, Mapping):
        has_content = "content" in value and "answer" not in value
    return has_content and bool(field(value, "role") or hasattr(value, "response_metadata"))


def _role(message: Any) -> str:
    role = field(message, "role") or field(message, "type") or ""
    return str(field(role, "value") or role)


def _messages(messages: Sequence[Any]) -> Iterator[Part]:
    """Of a conversation, only what follows the user's last turn is the response."""
    messages = [{"role": m[0], "content": m[1]} if isinstance(m, tuple) else m for m in messages]
    start = max((n for n, m in enumerate(messages, 1) if _role(m) in ("user", "human")), default=0)
    for message in messages[start:]:
        usage = field(message, "usage_metadata") or field(message, "usage")
        yield Usage(usage or field(message, "meta", "usage"), field(message, "id") or object())
        if _role(message) == "tool":
            results = [each.result for each in field(message, "tool_call_results") or ()]
            yield from map(
                found_by_tool, results or [field(message, "artifact") or text_of(message)]
            )
    for last in messages[start:][-1:]:
        blocks = field(last, "content") if isinstance(field(last, "content"), list) else []
        yield validated(answer=text_of(last))
        for block in (last, *blocks):
            yield cited_in(field(block, "annotations") or field(block, "citations") or ())
            if refusal := field(block, "refusal"):
                yield validated(answer=refusal, abstained=True)


def by_component(result: Mapping[Any, Any]) -> Mapping[Any, Any] | None:
    """The outputs of a pipeline's components or a graph's nodes as one, if that is what it is."""
    outputs = [each for each in result.values() if each is not None]
    if "metadata" in result or not outputs:
        return None
    if not all(isinstance(each, Mapping) and not is_message(each) for each in outputs):
        return None
    return {name: value for each in outputs for name, value in each.items()}


def is_state(result: Mapping[Any, Any]) -> bool:
    """A state has keys of its own. In another dict, an unknown one may be a misspelled field."""
    if result.keys() & set(_PIPELINE_OUTPUTS) or any(map(_are_documents, result.values())):
        return True
    lists = [name for name, value in result.items() if isinstance(value, list) and value]
    loses_contexts = set(lists) - KNOWN_KEYS and not result.keys() & set(_CONTEXTS)
    return bool(result.keys() & set(ECHOES)) and not (loses_contexts or result.get("error"))


def _mapping(given: Mapping[Any, Any]) -> Iterator[Part]:
    result = by_component(given) or given
    is_plain = result.keys() <= KNOWN_KEYS and result.keys() & {*ANSWERS, *_CONTEXTS}
    if not (is_plain or (is_state(result) and result.keys() & {*ANSWERS, *_PIPELINE_OUTPUTS})):
        raise UnknownShape(
            f"The system returned a dict with the keys {one_line(repr(list(given)), 200)}. "
            f"{SHAPES} Other keys belong in metadata."
        )
    if result.get("__interrupt__"):
        raise UnknownShape("The system's graph was interrupted. Resume it until it has an answer.")
    has_answer = result.get("abstained") or result.get("messages") or _answer_in(result) is not None
    if result.keys() & set(ANSWERS) and not has_answer:
        raise UnknownShape(f"The system returned None as its answer. {SHAPES}")
    return state_parts(result)


def _are_documents(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    marks = ("page_content", "embedding")
    return isinstance(first, Document) or any(hasattr(first, name) for name in marks)


def _answer_in(state: Mapping[Any, Any]) -> Any:
    """Beside messages, a `result` is likelier to be that of a step."""
    names = ANSWERS[:-2] if state.get("messages") else ANSWERS
    return next((state[name] for name in names if state.get(name) is not None), None)


def state_parts(state: Mapping[Any, Any]) -> Iterator[Part]:
    """A chain's dict, a graph's or an agent's state, or a pipeline's outputs."""
    fields = {name: state[name] for name in Response.model_fields if state.get(name) is not None}
    named = next((name for name in _CONTEXTS if state.get(name) is not None), None)
    contexts = state[named] if named else next(filter(_are_documents, state.values()), ())
    # A chain may have joined its documents for the prompt.
    is_joined = named == "context" and isinstance(contexts, str)
    fields["contexts"] = [contexts] * bool(contexts) if is_joined else contexts
    fields.pop("answer", None)
    yield State(validated(**fields))
    for best in (state.get("answers") or [])[:1]:
        yield from _whole(best) if isinstance(best, str) else _haystack_answer(best)
    for reply in (state.get("replies") or [])[:1]:
        yield from _whole(reply)
        yield from (Usage(field(each, "usage")) for each in (state.get("meta") or [])[:1])
    messages = state.get("messages") or []
    yield from _messages(messages if isinstance(messages, list) else [messages])
    if (structured := state.get("structured_response")) is not None:
        yield _structured(structured)
    if (answer := _answer_in(state)) is not None:
        yield from _whole(answer)


def _whole(answer: Any) -> Iterator[Part]:
    if is_message(answer):
        return _messages([answer])
    return iter([validated(answer=answer)])


def _haystack_answer(answer: Any) -> Iterator[Part]:
    documents = field(answer, "documents") or list(filter(None, [field(answer, "document")]))
    yield validated(answer=field(answer, "data") or "", contexts=documents)
    yield Usage(field(answer, "meta", "usage"))


def _structured(output: Any) -> Response:
    """Its field `answer`, or else all of it as JSON."""
    if isinstance(output, str | Response):
        return output if isinstance(output, Response) else Response(output)
    data = to_jsonable_python(output, fallback=str)
    if not isinstance(answer := field(data, "answer"), str):
        return Response(json.dumps(data, ensure_ascii=False))
    return validated(answer=answer, citations=data.get("citations") or ())


def _llama_index_response(result: Any) -> Response:
    answer = field(result, "response") or field(result, "response_txt") or ""
    if hasattr(answer, "model_dump_json"):
        answer = answer.model_dump_json()
    # A chat engine that wraps an async query stream leaves the nodes with that stream.
    outputs = (field(tool, "raw_output") for tool in field(result, "sources") or ())
    nodes = [node for output in outputs for node in field(output, "source_nodes") or ()]
    return validated(answer=answer, contexts=result.source_nodes or nodes)


def _llama_index_agent(output: Any) -> Iterator[Part]:
    for call in output.tool_calls:
        yield found_by_tool(field(call, "tool_output", "raw_output"))
    yield Usage(field(output, "raw", "usage"), field(output, "raw", "id"))
    yield _structured(output.structured_response or output.response.content or "")


def _dspy_prediction(prediction: Any) -> Iterator[Part]:
    fields = {name: value for name, value in prediction.items() if name not in _THOUGHTS}
    texts = [v for name, v in fields.items() if isinstance(v, str) and name not in _CONTEXTS]
    answer = _answer_in(fields)
    if answer is None and len(texts) != 1:
        raise UnknownShape(
            f"The system returned a Prediction with the fields {one_line(repr(list(fields)))}. "
            "Name one of them answer, or return its text."
        )
    yield _structured(texts[0] if answer is None else answer)
    yield found_by_tool(next((fields[name] for name in _CONTEXTS if name in fields), None))
    yield validated(citations=fields.get("citations") or ())
    yield from (Usage(usage, model) for model, usage in (prediction.get_lm_usage() or {}).items())


def _pydantic_ai_run(run: Any) -> Iterator[Part]:
    for part in (part for message in run.new_messages() for part in message.parts):
        if part.part_kind == "tool-return" and not part.tool_name.startswith("final_result"):
            yield found_by_tool(part.content)
    # Before version 2, `usage` was a method.
    yield Usage(run.usage if hasattr(run.usage, "total_tokens") else run.usage())
    # A run that was streamed has its output one level down.
    output = field(run, "output") if hasattr(run, "output") else field(run, "result", "output")
    yield _structured("" if output is None else output)
