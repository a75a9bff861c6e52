"""Where a text's sentences begin and end."""

import re
from collections.abc import Iterator

_ABBREVIATIONS = (
    "mr|mrs|ms|dr|prof|st|mt|jr|sr|vs|inc|ltd|co|corp|approx|nr|fig|ca|bzw|pp"
    "|jan|feb|mar|apr|jun|jul|aug|sep|sept|oct|nov|dec"
)
# An initial, an abbreviation, or the number of a list's item.
_GOES_ON = re.compile(
    rf"(?:(?<![\w'’°])(?:[^\W\d]|{_ABBREVIATIONS})|(?:^|\n)[ *#]*\d\d?)$", re.IGNORECASE
)
# A line that goes on in lower case was only wrapped.
_END = re.compile(r"[.!?][\"'”’)*_]{0,3}(?=\s)|[。！？।؟]|\n(?![a-z]\w)")
_LOOK_BACK = 10


def sentences(text: str) -> Iterator[tuple[int, int]]:
    """An item of a list and a row of a table are sentences too."""
    start = 0
    for end in _END.finditer(text):
        before = text[max(start, end.start() - _LOOK_BACK) : end.start()]
        if end[0] != "." or not _GOES_ON.search(before):
            yield from _trimmed(text, start, end.end())
            start = end.end()
    yield from _trimmed(text, start, len(text))


def _trimmed(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    piece = text[start:end]
    if piece.strip():
        yield end - len(piece.lstrip()), start + len(piece.rstrip())
