"""Keeps secrets out of reports, baselines, caches and logs.

Code in between works on the real values. A value is masked where it leaves: on an item's report,
into the store, in the finished report, in an error's message, and in `clip` before a cut.
"""

from __future__ import annotations

import base64
import hashlib
import html
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus, unquote

from pytest_rag.base import credentials
from pytest_rag.base.credentials import Mask

T = TypeVar("T")

MASK = "[redacted]"
TAG = "[redacted:"
"""Begins a mask that tells one secret from another."""

# Placeholders such as "ollama" or "postgres" are shorter, and are also ordinary words.
_SHORTEST_SECRET = 9
_SHORTEST_PIECE = 4
_ORDINARY_WORD = re.compile(r"[a-z_-]{1,15}")
# Some servers escape more than JSON must, and a gateway wraps one body in another.
_ESCAPE = re.compile(r'\\{1,4}(?:([/"])|u([0-9a-fA-F]{4}))')

_CONTENT = frozenset(
    {"question", "expected", "evidence", "relevant", "gold_ranks"}
    | {"history", "must_contain", "must_not_contain", "violations"}
    | {"answer", "contexts", "citations", "reason", "old_answer", "weak", "missing"}
    | {"evidence_lost", "evidence_gained", "evidence_lowered"}
)
_MESSAGES = frozenset(
    {"error", "skipped", "failure", "metadata", "inputs", "notices", "verdict_notices"}
    | {"detail", "rerun", "interrupted", "departures"}
)


class Redactor:
    """Masks the environment's secrets as they are now, and any that are given."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._tags = _tags(tuple(secrets), _state_of_the_environment())

    def name(self, text: str) -> str:
        """For ids and spellings. Results are paired by them, so they must stay distinct."""
        for secret, tag in self._tags.items():
            # PARTITION_KEY=retrieval must not rename a metric, or a case in a baseline.
            if secret in text and not _ORDINARY_WORD.fullmatch(secret):
                text = text.replace(secret, tag)
        return credentials.in_a_name(text, _hashed)

    def content(self, text: str) -> str:
        """For answers and documents, which may rightly show what a key looks like."""
        return credentials.in_content(self._without_secrets(text), _plain)

    def message(self, text: str) -> str:
        """For errors and addresses: also masks whatever has the shape of a credential."""
        text = self._without_secrets(text)
        if "\\" in text:
            plain = _ESCAPE.sub(_unescaped, text)
            text = masked if (masked := self._without_secrets(plain)) != plain else text
        if "..." in text:
            text = self._without_pieces(text)
        return credentials.in_a_message(text, _plain)

    def masked(self, value: T, names: bool = True) -> T:
        """A model with every field masked. Ids keep their spelling unless `names` is set."""
        masks = dict.fromkeys(_CONTENT, self.content) | dict.fromkeys(_MESSAGES, self.message)
        result: T = _rewritten(value, self.name if names else str, masks)
        return result

    def data(self, value: T) -> T:
        """JSON data, masked as a response's metadata is."""
        result: T = _rewritten(value, self.message, {"metadata": self.message})
        return result

    def restored(self, stored: T, names: Iterable[str]) -> T:
        """A stored model, with these names back in the places where they were masked."""
        originals = {masked: name for name in names if (masked := self.name(name)) != name}
        if originals:
            stored = _rewritten(stored, lambda text: originals.get(text, text), {})
        return stored

    def tagged(self, value: T) -> T:
        """With the name of its variable in place of each secret, so that it can be put back."""
        return _replaced(value, self._tags)

    def untagged(self, value: T) -> T:
        return _replaced(value, {tag: secret for secret, tag in self._tags.items()})

    def _without_secrets(self, text: str) -> str:
        for secret in self._tags:
            if secret in text:
                text = text.replace(secret, MASK)
        return text

    def _without_pieces(self, text: str) -> str:
        """pytest and pydantic shorten a value to its two ends, with three dots between them."""
        parts = text.split("...")
        for secret in self._tags:
            for place in range(1, len(parts)):
                before, after = parts[place - 1 : place + 1]
                start = before.rfind(secret[:_SHORTEST_PIECE], -len(secret))
                if start >= 0 and secret.startswith(before[start:]):
                    parts[place - 1] = before[:start] + MASK
                end = after.find(secret[-_SHORTEST_PIECE:], 0, len(secret)) + _SHORTEST_PIECE
                if end >= _SHORTEST_PIECE and secret.endswith(after[:end]):
                    parts[place] = MASK + after[end:]
        return "...".join(parts)


def _state_of_the_environment() -> object:
    """Undecoded, as decoding it for each case would cost more than the masking does."""
    variables = dict(getattr(os.environ, "_data", os.environ))
    for name in ("PYTEST_CURRENT_TEST", b"PYTEST_CURRENT_TEST"):
        variables.pop(name, None)
    return tuple(variables.items())


@lru_cache(maxsize=8)
def _tags(given: tuple[str, ...], environment: object) -> dict[str, str]:
    """A tag for each spelling of each secret, the longest spelling first."""
    tags: dict[str, str] = {}
    for name, secret in (*(("", each) for each in given), *sorted(_in_the_environment())):
        if len(secret) >= _SHORTEST_SECRET:
            for number, spelling in enumerate(_spellings(secret)):
                tags.setdefault(spelling, f"{TAG}{name}{f'-{number}' if number else ''}]")
    return dict(sorted(tags.items(), key=lambda pair: -len(pair[0])))


def _in_the_environment() -> Iterator[tuple[str, str]]:
    for name, value in os.environ.items():
        if credentials.is_secret_variable(name):
            yield name, value.strip()
        if name != "PYTEST_CURRENT_TEST" and (password := credentials.password_in(value)):
            yield f"{name}-password", unquote(password)


def _spellings(secret: str) -> list[str]:
    """As it stands in JSON, a repr, HTML, a URL or a header. Stored tags depend on the order."""
    data = os.fsencode(secret)
    quoted = (json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret))
    return [
        *(secret, " ".join(secret.split()), *(each[1:-1] for each in quoted), html.escape(secret)),
        *(quote(data), quote(data, safe=""), quote_plus(data)),
        base64.b64encode(data).decode().rstrip("="),
    ]


def _unescaped(escape: re.Match[str]) -> str:
    character = escape[1] or chr(int(escape[2], 16))
    return character if character.isprintable() else escape[0]


def _plain(secret: str) -> str:
    return MASK


def _hashed(secret: str) -> str:
    return f"{TAG}{hashlib.sha256(secret.encode(errors='replace')).hexdigest()[:12]}]"


def _replaced(value: T, replacements: Mapping[str, str]) -> T:
    def replace(text: str) -> str:
        for old, new in replacements.items():
            text = text.replace(old, new)
        return text

    return _rewritten(value, replace, {}) if replacements else value


def _rewritten(value: Any, mask: Mask, masks: Mapping[str, Mask]) -> Any:
    """`masks` has the mask for what lies under each field. What stays equal is not copied."""
    if isinstance(value, str):
        return mask(value)
    if not value or isinstance(value, int | float):
        return value
    if not isinstance(value, list | tuple | dict):
        return _rewritten_model(value, mask, masks)
    rewrite = partial(_rewritten, mask=mask, masks=masks)
    is_metadata = mask == masks.get("metadata")

    def under(key: object, item: object) -> Any:
        is_secret = is_metadata and isinstance(key, str) and credentials.is_secret_field(key)
        return MASK if is_secret and item and isinstance(item, str | list) else rewrite(item)

    if isinstance(value, dict):
        new: Any = {mask(key): under(key, item) for key, item in value.items()}
    elif is_metadata and isinstance(value, list) and len(value) == 2:
        # Headers are often pairs of a name and a value.
        new = [rewrite(value[0]), under(*value)]
    else:
        new = type(value)(map(rewrite, value))
    return value if new == value else new


def _rewritten_model(model: Any, mask: Mask, masks: Mapping[str, Mask]) -> Any:
    fields, changes = vars(model), {}
    for name, item in fields.items():
        if item and name != "recordings":  # One that held a secret was never kept.
            is_error = name == "reason" and fields.get("failed", True)
            new = _rewritten(item, masks.get("error" if is_error else name, mask), masks)
            if new is not item:
                changes[name] = new
    return model.model_copy(update=changes) if changes else model
