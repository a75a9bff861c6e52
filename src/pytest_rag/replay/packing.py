"""A reply as it is stored: without prompts or secrets, and with a stream's repetition taken out."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_rag.base.credentials import is_secret_field
from pytest_rag.base.redaction import Redactor
from pytest_rag.model.replay import Recording
from pytest_rag.replay.reply import Reply
from pytest_rag.replay.request import Request, walk

_SHORTEST_PROMPT = 12
_PLACEHOLDER = re.compile(r"\[prompt:(\d{1,9})\]")
_BETWEEN_EVENTS = re.compile(r"(?<=\})(?=\r?\n)")


def pack(key: str, reply: Reply, request: Request, secrets: Sequence[str]) -> Recording | None:
    """None if it holds a secret, which can't be masked without changing a score."""
    text, prompts = reply.text, _prompts(request)
    for number, prompt in enumerate(prompts):
        text = text.replace(prompt, f"[prompt:{number}]")
    if _with_prompts(text, prompts) != reply.text:  # It had such a placeholder of its own.
        return None
    stored = reply if text == reply.text else Reply(reply.media_type, text)
    if _holds_a_secret(stored, Redactor([*secrets, *request.secrets])):
        return None
    body = list(_changes(text)) if reply.is_stream else text
    return Recording(key=key, media_type=reply.media_type, body=body)


def unpack(recording: Recording, request: Request) -> Reply:
    body = recording.body
    text = body if isinstance(body, str) else "".join(_events(body))
    return Reply(recording.media_type, _with_prompts(text, _prompts(request)))


def _prompts(request: Request) -> list[str]:
    """As a reply may echo them. Only the same request is replayed, so it can put them back."""
    texts = {
        spelling
        for name, text in walk(request.fields)
        if isinstance(text, str) and len(text) >= _SHORTEST_PROMPT
        if name not in ("model", "type", "api_key")
        for spelling in (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    }
    return sorted(texts, key=lambda text: (-len(text), text))


def _with_prompts(text: str, prompts: list[str]) -> str:
    by_number = {str(number): prompt for number, prompt in enumerate(prompts)}
    return _PLACEHOLDER.sub(lambda found: by_number.get(found[1], found[0]), text)


def _holds_a_secret(reply: Reply, redactor: Redactor) -> bool:
    """A stream may spell one out over several events."""
    by_field: dict[str, list[str]] = defaultdict(list)
    for name, value in walk(reply.events):
        if isinstance(value, str) and value:
            by_field[name].append(value)
    texts = [reply.text, *map(("" if reply.is_stream else "\n").join, by_field.values())]
    # "token" alone is a piece of text, as among log probabilities.
    is_login = any(is_secret_field(name) and name != "token" for name in by_field)
    return is_login or any(redactor.content(text) != text for text in texts)


def _changes(text: str) -> Iterator[str | dict[str, str]]:
    """Each event repeats some 300 bytes around one word. Quotes divide it into pieces."""
    before: list[str] = []
    for event in _BETWEEN_EVENTS.split(text):
        pieces = event.split('"')
        if len(pieces) == len(before):
            yield {str(place): new for place, new in enumerate(pieces) if new != before[place]}
        else:
            yield event
        before = pieces


def _events(changes: list[str | dict[str, str]]) -> Iterator[str]:
    pieces: list[str] = []
    for change in changes:
        if isinstance(change, str):
            pieces = change.split('"')
        else:
            pieces = [change.get(str(place), old) for place, old in enumerate(pieces)]
        yield '"'.join(pieces)
