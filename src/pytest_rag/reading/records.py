"""Rows of a JSON array, JSON Lines or Parquet, in constant memory."""

import inspect
import json
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.reading.json_stream import BadJson, JsonStream
from pytest_rag.reading.opening import first_bytes, open_text, whole_bytes

# Rows of Natural Questions hold a whole web page each.
_BATCH = 32


class Record(NamedTuple):
    place: str
    """Such as "row 3" or "line 7"."""
    fields: dict[str, Any]


def read_records(path: Path) -> Iterator[Record]:
    """The content decides the format, not the name. The file may be gzipped."""
    if is_parquet(path):
        for number, fields in enumerate(_parquet_rows(path), 1):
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
    return UsageError(f"Can't read {path}: {cause}. Fix the file, or get it again.")


def is_parquet(path: Path) -> bool:
    return first_bytes(path).startswith(b"PAR1")


def _parquet_rows(path: Path) -> Iterator[dict[str, Any]]:
    from arro3.io import read_parquet

    source = BytesIO(whole_bytes(path)) if path.suffix.lower() == ".gz" else str(path)
    # The last release for Python 3.10 has no say in the size of a batch.
    has_size = "batch_size" in inspect.signature(read_parquet).parameters
    try:
        for batch in read_parquet(source, **({"batch_size": _BATCH} if has_size else {})):
            columns = [column.to_pylist() for column in batch.columns]
            names = batch.column_names
            for values in zip(*columns, strict=True):
                yield dict(zip(names, values, strict=True))
    except BaseException as error:
        # The reader raises plain Exception, and for a panic a class that can't be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise UsageError(
            f"{path} is cut short or damaged ({one_line(str(error), 120)}). Get it again."
        ) from None


def place_among(shards: Sequence[Path], file: Path, place: str) -> str:
    return f"{file.name} {place}" if len(shards) > 1 else place
