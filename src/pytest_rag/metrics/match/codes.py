"""Addresses, versions and model numbers, which name a thing and so must be written alike."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from pytest_rag.metrics.match.passage import Passage
from pytest_rag.metrics.text.terms import term
from pytest_rag.metrics.text.vocabulary import FILLERS, LETTER_UNITS, UNITS

_ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w.-]+\w|(?:(?<=://)(?!www\.)|(?<=www\.))[\w./-]+\w|\b[a-z]\w*_\w+"
    r"|(?<!\S)--[a-z][\w-]+|\b\d{1,3}(?:\.\d{1,3}){3}\b"
)
_DOTTED_NAME = re.compile(r"([a-z][\w-]+)\.[a-z]{2,4}")
_FIGURE = re.compile(
    r"(?<![\d.,:])(?P<number>\d{1,9}(?:\.\d{1,9})?)(?:\.\d{1,9}){0,3}(?![.,:]?\d)"
    r"(?P<suffix>(?:[a-z]{1,2}|(?-i: [B-HJ-Z])|-(?:alpha|beta|rc)\d{0,3})\b)?"
    r"(?= ?(?P<next>[a-z%€]{0,12}))",
    re.IGNORECASE,
)
_WORD_BEFORE = re.compile(r"([^\W\d_]+)[- ]?$")
_NUMBERED = frozenset(map(term, ("version", "v", "release", "section", "clause", "chapter")))
_ASKS_FOR_ONE = (
    r"(?i)\b(?:which|what)\S* (?:\S+ ){0,4}(?:version|release|section|clause)|^\W*version"
)
_NO_SUFFIX = frozenset(
    {"st", "nd", "rd", "th", "s", "k", "mn", "bn", "x", *UNITS, *LETTER_UNITS, *FILLERS}
) - {"a"}
_AMOUNTS = frozenset({"%", "€", *UNITS, *LETTER_UNITS})
_MOST_FIGURES, _LONGEST_WORD = 1000, 30


def other_codes(question: Passage, answer: Passage, gold: Passage) -> Iterator[str]:
    """Part of an address or of a name in code is another one. Version 3.10 is not 3.1."""
    for address in _ADDRESS.findall(gold.text.lower()):
        if not re.search(rf"(?<![\w-]){re.escape(address)}(?![\w-])", answer.text.lower()):
            yield f"{address} is missing"
    if name := _DOTTED_NAME.fullmatch(gold.text.lower()):
        given = re.findall(rf"{re.escape(name[1])}\.[a-z]+", answer.text.lower())
        if given and name[0] not in given:
            yield f"it has {given[0]}"
    asks_for_one = re.search(_ASKS_FOR_ONE, question.text)
    wanted = _figures(gold.text)
    said = _figures(answer.text) if wanted else {}
    for value, figures in wanted.items():
        both = figures | said.get(value, {})
        is_a_name = asks_for_one or any(both.values())
        if is_a_name and value in said and figures.keys().isdisjoint(said[value]):
            yield f"it has {min(said[value])!r} for {min(figures)!r}"


def _figures(text: str) -> dict[Decimal, dict[str, bool]]:
    """For each value that is no amount: how it is written, and whether it follows a name."""
    figures: dict[Decimal, dict[str, bool]] = {}
    for found in islice(_FIGURE.finditer(text), _MOST_FIGURES):
        suffix = (found["suffix"] or "").lower().strip()
        before = text[max(found.start() - _LONGEST_WORD, 0) : found.start()]
        if found["next"].lower() not in _AMOUNTS and not before.endswith(("$", "€", "£")):
            written = re.sub(r"^0+(?=\d)|\.0+$", "", found["number"])
            written += "" if suffix in _NO_SUFFIX and found["suffix"] != "S" else suffix
            figures.setdefault(Decimal(found["number"]), {})[written] = _ends_in_a_name(before)
    return figures


def _ends_in_a_name(text: str) -> bool:
    word = found[1] if (found := _WORD_BEFORE.search(text)) else ""
    plain = word.lower()
    # Three capitals and a space before a figure are a currency or a ratio, such as SEK or EPS.
    is_a_measure = len(word) == 3 and word.isupper() and text.endswith(" ")
    is_common = is_a_measure or (len(word) > 1 and (plain in FILLERS or plain in UNITS))
    return term(plain) in _NUMBERED or (word != plain and not is_common)
