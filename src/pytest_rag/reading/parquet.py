"""Parquet, a few rows at a time."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.reading.opening import first_bytes, whole_bytes

# Rows of Natural Questions hold a whole web page each.
_BATCH = 32


def is_parquet(path: Path) -> bool:
    return first_bytes(path).startswith(b"PAR1")


def parquet_rows(path: Path) -> Iterator[dict[str, Any]]:
    from io import BytesIO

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
            f"{path} is cut short or damaged ({one_line(str(error), 120)}). Get a whole copy."
        ) from None
