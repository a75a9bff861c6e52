"""A question to the judge, and its request. What a server has rejected is left out."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Generic, Literal

from pydantic import BaseModel

from pytest_rag.judge.reply import M

Messages = list[dict[str, str]]

_ABOUT_FORMAT = re.compile(
    r"response.?format|json.(schema|object|mode)|structured.output|grammar|guided", re.I
)
_SMALLEST_WINDOW = 2000
_MOST_LETTERS_IN_A_TOKEN = 8
_OTHER_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


@dataclass(frozen=True)
class Question(Generic[M]):
    model: str
    messages: Messages
    shape: type[M]
    check: Callable[[M], None] | None = None

    def looks_trimmed(self, counted: int | None) -> bool:
        """Whether the server counted fewer tokens than any tokenizer could make of the prompt."""
        words = [word for message in self.messages for word in message["content"].split()]
        fewest = max(len(words), sum(map(len, words)) // _MOST_LETTERS_IN_A_TOKEN)
        return fewest > _SMALLEST_WINDOW and 0 < (counted or 0) < 0.9 * fewest


@dataclass(frozen=True)
class Dialect:
    """The request fields that one model accepts."""

    parameters: Mapping[str, Any]
    format: Literal["json_schema", "json_object"] | None = "json_schema"
    notices: tuple[str, ...] = ()
    renamed: bool = False

    @classmethod
    def first(cls, parameters: Mapping[str, Any]) -> Dialect:
        wanted = {"temperature": 0, **parameters}
        sent = {name: value for name, value in wanted.items() if value is not None}
        return cls(sent, None) if "response_format" in wanted else cls(sent)

    def body(self, question: Question[M], problem: str | None = None) -> dict[str, Any]:
        """`problem` is what was wrong with the last reply. The same prompt would repeat it."""
        # Even beside a response_format, which some servers accept and then ignore.
        shape: type[BaseModel] = question.shape
        messages = _with_reminder(question.messages, shape, problem)
        body = {"model": question.model, "messages": messages, **self.parameters}
        if self.format == "json_schema":
            body["response_format"] = _strict_format(shape)
        elif self.format:
            body["response_format"] = {"type": self.format}
        return body

    def drop_named_field(self, error: str) -> Dialect | None:
        """The dialect to try next, if the server's error names something that can go."""
        for name in self.parameters:
            if re.search(rf"\b{re.escape(name)}\b", error, re.I):
                return self._without(name)
        return self.plainer() if _ABOUT_FORMAT.search(error) else None

    def plainer(self) -> Dialect | None:
        if self.format is None:
            return None
        notice = f"The judge rejected the response_format {self.format}, so it was not used."
        plainer = replace(self, format="json_object" if self.format == "json_schema" else None)
        return replace(plainer, notices=(*self.notices, notice))

    def _without(self, name: str) -> Dialect:
        parameters = dict(self.parameters)
        value = parameters.pop(name)
        renames = name in _OTHER_NAME and not self.renamed
        if renames:
            parameters.setdefault(_OTHER_NAME[name], value)
        outcome = f"sent as {_OTHER_NAME[name]}" if renames else "left out"
        notices = (*self.notices, f"The judge rejected the parameter {name}, so it was {outcome}.")
        return Dialect(parameters, self.format, notices, self.renamed or renames)


@lru_cache(maxsize=256)
def schema_text(shape: type[BaseModel]) -> str:
    """With no `$ref`, which many servers can't follow, unless the shape contains itself."""
    schema = shape.model_json_schema()
    with suppress(RecursionError):
        schema = _inline_refs(schema, schema.get("$defs", {}))
    return json.dumps(schema, ensure_ascii=False, separators=(",", ":"))


def _inline_refs(part: Any, definitions: Mapping[str, Any]) -> Any:
    if isinstance(part, list):
        return [_inline_refs(item, definitions) for item in part]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        return _inline_refs(definitions[part["$ref"].rpartition("/")[2]], definitions)
    return {key: _inline_refs(item, definitions) for key, item in part.items() if key != "$defs"}


@lru_cache(maxsize=256)
def _strict_format(shape: type[BaseModel]) -> dict[str, Any]:
    schema = json.loads(schema_text(shape))
    _make_strict(schema)
    name = re.sub(r"[^A-Za-z0-9_-]", "_", shape.__name__)[:64]
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}


def _make_strict(schema: dict[str, Any]) -> None:
    """OpenAI's strict mode wants every property required, no others, and no defaults."""
    schema.pop("default", None)
    properties = schema.get("properties", {})
    if properties:
        schema.update(required=list(properties), additionalProperties=False)
    if "$ref" in schema:
        for name in schema.keys() - {"$ref", "$defs"}:
            del schema[name]
    inner = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    for part in (*inner, schema.get("items")):
        if isinstance(part, dict):
            _make_strict(part)


def _with_reminder(messages: Messages, shape: type[BaseModel], problem: str | None) -> Messages:
    # Added to the last message, as some chat templates reject two in a row from the user.
    *earlier, last = messages
    retry = f"An earlier reply could not be used: {problem}. Be brief. " if problem else ""
    reminder = f"{retry}Reply with one JSON object that fits this schema, and nothing else:"
    return [*earlier, {**last, "content": f"{last['content']}\n\n{reminder}\n{schema_text(shape)}"}]
