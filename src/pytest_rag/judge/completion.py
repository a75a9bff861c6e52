"""Reads a chat completion, trusting nothing about its shape."""

import json
from dataclasses import dataclass
from typing import Any

from pytest_rag.base.text import well_formed

LONGEST_REPLY = 1_000_000

_MORE_ROOM = (
    "raise the token cap or lower the reasoning effort, as with "
    "--rag-judge-option max_completion_tokens=8000 or reasoning_effort=low"
)


@dataclass(frozen=True)
class Completion:
    text: str
    """What the model wrote, or else the whole body."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    flaw: str | None = None
    """Why no verdict may be read from the text."""
    final: bool = False
    """Asking again would bring the same flaw."""


def read_completion(body: str) -> Completion:
    if len(body) > LONGEST_REPLY:
        return Completion(body, flaw=f"it is longer than {LONGEST_REPLY:,} characters", final=True)
    data = loose_json(body)
    tokens = _tokens(data)
    choice = dig(data, "choices", 0)
    message, finish = dig(choice, "message"), dig(choice, "finish_reason")
    content = _text(dig(message, "content"))
    text = content or body
    if finish == "content_filter":
        return Completion(text, *tokens, "it was filtered by the provider", final=True)
    if not isinstance(message, dict):
        return Completion(body, *tokens, "it is not a chat completion; check --rag-judge-url")
    if finish in ("length", "max_tokens"):
        when = "" if content else " before the model had done reasoning"
        return Completion(text, *tokens, f"it was truncated{when}; {_MORE_ROOM}")
    if refusal := _text(message.get("refusal")):
        return Completion(refusal, *tokens, "the model refused")
    if content is None:
        flaw = (
            "its content is null: it was filtered, or this model writes nothing under a schema "
            "(try --rag-judge-option response_format=none)"
        )
        return Completion(body, *tokens, flaw, final=True)
    return Completion(text, *tokens, None if content.strip() else "it is empty")


def loose_json(text: str) -> Any:
    """None for text that is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def dig(data: Any, *steps: str | int) -> Any:
    """None where the data has no such place."""
    try:
        for step in steps:
            data = data[step]
    except (LookupError, TypeError):
        return None
    return data


def _text(content: object) -> str | None:
    if isinstance(content, list):
        parts = (dig(part, "text") for part in content if dig(part, "type") == "text")
        content = "".join(part for part in parts if isinstance(part, str))
    return well_formed(content) if isinstance(content, str) else None


def _tokens(data: Any) -> tuple[int | None, int | None]:
    read, written, total = (
        _count(data, f"{name}_tokens") for name in ("prompt", "completion", "total")
    )
    # Gemini bills thinking as output, and counts it only in the total.
    if read is not None and total is not None and total > read + (written or 0):
        return read, total - read
    return read, written


def _count(data: Any, name: str) -> int | None:
    count = dig(data, "usage", name)
    return count if type(count) is int and 0 <= count < 2**53 else None
