"""A cell as text, as a list or as yes or no. What can't be read raises ValueError."""

import ast
import datetime
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pytest_rag.base.text import one_line, well_formed
from pytest_rag.reading.json_stream import TOO_DEEP, nests_too_deep

CELL_CHARACTERS = 16_000_000

_INVISIBLE = "\ufeff\u200b\u2060"
_NUMBER = r"-?\d+(?:\.\d+)?"
_STRING = r"""(?:"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|“[^”]*”|‘[^’]*’)"""
# 1,000 or 1,00,000 or 1.000,5, unless more digits follow or precede its commas, as in 1,2,3.
_NUMBER_WITH_COMMAS = (
    r"(?<!,)-?\d{1,3}(?:(?:(?:,\d{3})+|(?:,\d\d)+,\d{3})(?:\.\d+)?|(?:\.\d{3})*,\d+)(?!,\S)"
)
# NumPy, and so pandas, writes the items of an array with no commas between them.
_ITEM, _TEXT_ITEM = (
    re.compile(rf"\s*(?:({_STRING})(?:\s*,|\s+|\Z)|({number})\s*(?:,|\Z))", re.DOTALL)
    for number in (_NUMBER, f"{_NUMBER_WITH_COMMAS}|{_NUMBER}")
)
_YES = frozenset({"true", "t", "yes", "y", "1", "1.0", "x", "on", "✓", "✔", "☑", "✅"})
_NO = frozenset({"false", "f", "no", "n", "0", "0.0", "off", "☐"})
# What a spreadsheet in another language exports for its own TRUE and FALSE.
_LOCAL_YES = frozenset({"wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "ja", "oui"})
_LOCAL_NO = frozenset({"falsch", "faux", "falso", "onwaar", "nein", "nee", "non"})


@dataclass(frozen=True)
class BadCell:
    """Neither blank nor text. It makes a bad row only if its column is read."""

    cause: str


SHEET_ERROR = BadCell("shows a spreadsheet error such as #N/A or #REF!; fix the formula")


class WrittenNumber(float):
    """A number that remembers its spelling, so that 3.10 stays 3.10 as text."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip().strip(_INVISIBLE)
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_text(value: object) -> str:
    """What a person would see in the cell, without the spaces around it."""
    if isinstance(value, str):
        return _tidy(value)
    if is_blank(value):
        return ""
    if isinstance(value, BadCell):
        raise ValueError(value.cause)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, WrittenNumber):
        return value.spelling
    if isinstance(value, float):
        # A spreadsheet shows fifteen digits, which hides the noise of 0.1 + 0.2.
        return format(Decimal(f"{value:.15g}"), "f")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    if isinstance(value, list | tuple | dict | bytes):
        kind = {dict: "named fields", bytes: "bytes"}.get(type(value), "a list")
        raise ValueError(f"holds {kind} where one piece of text belongs")
    return str(value)


def _tidy(text: str) -> str:
    if len(text) > CELL_CHARACTERS:
        raise ValueError(f"is longer than the limit of {CELL_CHARACTERS:,} characters")
    if not text.isascii():
        text = unicodedata.normalize("NFC", well_formed(text)).strip().strip(_INVISIBLE)
    return text.replace("\r\n", "\n").strip().rstrip("\0")


def as_list(value: object) -> list[Any]:
    """The items of a cell that is written as a list. Any other cell is one item."""
    value = unpacked(value)
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if not is_blank(item)]


def as_text_list(value: object) -> list[Any]:
    """As `as_list`, where the items are texts and not ids: [1,000] holds one number."""
    items = _flat_items(value, _TEXT_ITEM)
    return as_list(value if items is None else list(map(_written, items)))


def lists_bare_numbers(value: object) -> bool:
    """Such a cell may be no list at all: [0, 1] is also an interval, and [1] a footnote."""
    return any(item[2] for item in _flat_items(value, _TEXT_ITEM) or ())


def unpacked(value: object) -> object:
    """The list or the fields that a text spells in JSON's or Python's way, or else the value."""
    if not isinstance(value, str):
        return value
    text = _tidy(value)
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return value
    if (items := _flat_items(text, _ITEM)) is not None:
        return list(map(_written, items))
    if not re.match(r"""[\[{\s]+["'“‘]""", text):
        return value
    try:
        return json.loads(text, parse_int=str, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        structure = _python_literal(text)
    if isinstance(structure, list | dict):
        return structure
    if text[0] == "{":
        return value
    raise ValueError(f"begins as a list, but its quotes or commas are wrong: {one_line(text, 60)}")


def as_data(value: object) -> Any:
    """As the cell would be in a JSON file, where numbers are numbers. Other text stays text."""
    text = value.strip() if isinstance(value, str) else ""
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return value
    try:
        data = json.loads(text, parse_float=WrittenNumber, strict=False)
    except RecursionError:
        return BadCell(f"is too deep: {TOO_DEEP}")
    except ValueError:
        # NumPy writes the objects of an array with no commas between them.
        text = re.sub(r"\}\r?\n +\{", "}, {", text)
        data = _python_literal(text) if re.match(r"""[\[({\s]+["']""", text) else None
    if not isinstance(data, list | dict):
        return value
    return BadCell(f"is too deep: {TOO_DEEP}") if nests_too_deep(data) else data


def as_json(value: object) -> Any:
    """Plain JSON data, with text for whatever JSON has no type for."""
    if isinstance(value, dict):
        return {as_text(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if isinstance(value, int | None) else as_text(value)


def _flat_items(value: object, item: re.Pattern[str]) -> list[re.Match[str]] | None:
    text = _tidy(value) if isinstance(value, str) and "[" in value else ""
    if text[:1] + text[-1:] != "[]":
        return None
    text = text[1:-1].rstrip()
    items = []
    position = 0
    while position < len(text):
        found = item.match(text, position)
        if found is None:
            return None
        items.append(found)
        position = found.end()
    return items


def _written(item: re.Match[str]) -> str:
    return item[2] or _unquoted(item[1])


def _unquoted(quoted: str) -> str:
    if "\\" not in quoted or quoted[0] not in "\"'":
        return quoted[1:-1]
    try:
        text = json.loads(quoted, strict=False)
    except ValueError:
        text = _python_literal(quoted)
    return text if isinstance(text, str) else quoted[1:-1]


def _python_literal(text: str) -> object:
    with warnings.catch_warnings():
        # A path such as 'docs\manual.pdf' is meant as it stands.
        warnings.simplefilter("ignore")
        try:
            return ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None


def as_flag(value: object) -> bool | None:
    """None for a blank cell."""
    word = as_text(value).casefold()
    if word in _YES or word in _LOCAL_YES:
        return True
    if word in _NO or word in _LOCAL_NO:
        return False
    if word:
        raise ValueError(f"is {one_line(word, 40)!r}; write true or false")
    return None


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """The same for "Expected Answer", expected_answer and expectedAnswer."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def distinct(texts: Sequence[str]) -> list[str]:
    """Without blanks, repeats and outer spaces."""
    return list(dict.fromkeys(filter(None, map(str.strip, texts))))
