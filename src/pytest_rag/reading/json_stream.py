"""Takes JSON from a stream one value at a time.

The standard decoder does the parsing. Streaming parsers reject the NaN that Python and pandas
write, and need memory that grows with the square of the nesting.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from pytest_rag.reading.opening import MB, WHOLE_FILE_BYTES

NESTING = 100
TOO_DEEP = f"it nests deeper than the limit of {NESTING} levels"

_BLOCK = 1 << 20
# Files that were joined with `cat` hold a byte-order mark at each seam.
_SIGNIFICANT = re.compile(r"[^ \t\r\n\ufeff\x1a]")
_LONGEST_TOKEN = 16


class BadJson(ValueError):
    """Says where and why."""


class JsonStream:
    def __init__(self, stream: IO[str], decoder: json.JSONDecoder) -> None:
        self._stream = stream
        self._decoder = decoder
        self._text = ""
        self._at = 0
        self._line = 1
        self._counted = 0

    def rows(self, on_bad: Callable[[str], object] | None = None) -> Iterator[tuple[str, Any]]:
        """The items of an array, or else each value in turn, with their places.

        Given `on_bad`, a line that can't be read is reported to it and skipped.
        """
        if self._peek() == "[":
            yield from self._items()
            self._expect_end()
        while self._peek():
            place = f"line {self._line_at(self._at)}"
            try:
                yield place, self._value(place)
            except BadJson as error:
                if on_bad is None:
                    raise
                on_bad(str(error))
                self._at = self._text.find("\n", self._at) + 1 or len(self._text)

    def whole(self) -> Any:
        self._peek()
        value = self._value("the text")
        self._expect_end()
        return value

    def _items(self) -> Iterator[tuple[str, Any]]:
        self._at += 1
        number = 0
        while self._peek() != "]":
            number += 1
            yield f"row {number}", self._value(f"row {number}")
            if self._peek() == ",":
                self._at += 1
            elif not self._peek():
                raise BadJson(f"it is cut short after row {number}")
            elif self._peek() != "]":
                raise BadJson(f"row {number} lacks a comma, on line {self._line_at(self._at)}")
        self._at += 1

    def _expect_end(self) -> None:
        if self._peek():
            raise BadJson(f"line {self._line_at(self._at)} goes on after the end of the JSON")

    def _value(self, place: str) -> Any:
        while True:
            try:
                value, self._at = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                near_end = error.pos > len(self._text) - _LONGEST_TOKEN
                unclosed = error.msg.startswith("Unterminated")
                if (near_end or unclosed) and self._read_more(place):
                    continue
                cut = unclosed or not error.doc[error.pos : error.pos + 80].strip()
                line = self._line + error.doc.count("\n", self._counted, error.pos)
                cause = f"is not valid JSON ({error.msg.removesuffix(' at')}, on line {line})"
                raise BadJson(f"{place} {'is cut short' if cut else cause}") from None
            except RecursionError:
                raise BadJson(f"{place}: {TOO_DEEP}") from None
            except ValueError as error:
                raise BadJson(f"{place}: {str(error).partition(';')[0]}") from None
            return value

    def _peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while not (found := _SIGNIFICANT.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more("the text"):
                return ""
        self._at = found.start()
        return found[0]

    def _read_more(self, place: str) -> bool:
        held = len(self._text) - self._at
        if held > WHOLE_FILE_BYTES:
            size = f"{WHOLE_FILE_BYTES // MB:,} MB"
            raise BadJson(f"{place} is larger than the limit of {size} for one JSON value")
        # Growing by multiples keeps the work linear, though each try starts the value again.
        more = self._stream.read(max(_BLOCK, min(3 * held, WHOLE_FILE_BYTES + 1 - held)))
        if more:
            self._line_at(self._at)
            self._text = self._text[self._at :] + more
            self._at = self._counted = 0
        return bool(more)

    def _line_at(self, position: int) -> int:
        self._line += self._text.count("\n", self._counted, position)
        self._counted = position
        return self._line


def nests_too_deep(value: object, room: int = NESTING) -> bool:
    if not isinstance(value, (list, dict)):
        return False
    for item in value.values() if isinstance(value, dict) else value:
        if not isinstance(item, str) and room and nests_too_deep(item, room - 1):
            return True
    return not room
