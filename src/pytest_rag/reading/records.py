"""Rows of a JSON array, JSON Lines or Parquet, in constant memory."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytest_rag.base.errors import UsageError
from pytest_rag.reading.json_stream import BadJson, JsonStream
from pytest_rag.reading.opening import open_text
from pytest_rag.reading.parquet import is_parquet, parquet_rows


class Record(NamedTuple):
    place: str
    """Such as "row 3" or "line 7"."""
    fields: dict[str, Any]


def read_records(path: Path) -> Iterator[Record]:
    """The content decides the format, not the name. The file may be gzipped."""
    if is_parquet(path):
        for number, fields in enumerate(parquet_rows(path), 1):
            yield Record(f"row {number}", fields)
        return
    with open_text(path) as stream:
        try:
            for place, value in JsonStream(stream, json.JSONDecoder()).rows():
                if not isinstance(value, dict):
                    raise BadJson(f"{place} is not an object with named fields")
                yield Record(place, value)
        except BadJson as error:
            raise unreadable(path, error) from None


def read_json(path: Path) -> Any:
    with open_text(path) as stream:
        try:
            return JsonStream(stream, json.JSONDecoder()).whole()
        except BadJson as error:
            raise unreadable(path, error) from None


def unreadable(path: Path, cause: object) -> UsageError:
    return UsageError(f"Can't read {path}: {cause}. Mend it there, or get a whole copy.")
