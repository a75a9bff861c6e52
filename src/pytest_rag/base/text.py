"""Text from users and models, made fit to store and to show."""

import json
import re
from typing import Any

from pytest_rag.base.redaction import Redactor

_SURROGATE = re.compile("[\ud800-\udfff]")
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_CI_COMMAND = re.compile(r"^([^\S\n]*:)(:)|(#)(#(?:vso)?\[|#teamcity\[)", re.MULTILINE)


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no UTF-8 file can hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def parse_json(text: str | bytes) -> Any:
    """None for text that is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def printable(text: str) -> str:
    """Text that neither a terminal nor a CI runner that reads the log will obey."""
    text = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
    return _CI_COMMAND.sub(lambda found: " ".join(filter(None, found.groups())), text)


def clip(text: str, width: int) -> str:
    """Masks a text that it has to cut, since half of a secret would no longer be recognised."""
    if len(text) > width:
        text = Redactor().message(text)
    return text if len(text) <= width else text[: width - 3] + "..."


def flattened(text: str) -> str:
    return printable(" ".join(text.split()))


def one_line(text: str, width: int = 200) -> str:
    return clip(flattened(clip(text, 20 * width)), width)


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"
