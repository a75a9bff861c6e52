"""Checks the rows of a published file against the layout that its reader expects."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.reading.findings import Findings
from pytest_rag.reading.records import Record, read_records

Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Layout(BaseModel):
    """Ids and answers are text, though some publishers write them as numbers."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


L = TypeVar("L", bound=Layout)


def records_of(files: Sequence[Path]) -> Iterator[tuple[Path, str, dict[str, Any]]]:
    """Each row's file, place and fields."""
    for file in files:
        for place, fields in read_records(file):
            yield file, _among(files, file, place), fields


def table_records(
    files: Sequence[Path], columns: Mapping[str, str], notices: list[str]
) -> Iterator[Record]:
    """For files with no fixed layout, which may also be CSV, Excel or YAML."""
    from pytest_rag.benchmarks.golden.loading import golden_records

    for file in files:
        findings = Findings(file.name, notices)
        for place, fields in golden_records(file, columns, findings):
            yield Record(_among(files, file, place), fields)
        findings.refuse_faults()


def _among(shards: Sequence[Path], file: Path, place: str) -> str:
    return f"{file.name} {place}" if len(shards) > 1 else place


def rows_of(files: Sequence[Path], layout: type[L]) -> Iterator[tuple[str, L]]:
    for file, place, fields in records_of(files):
        yield place, checked(fields, layout, f"{file}, {place}")


def checked(fields: object, layout: type[L], where: str) -> L:
    try:
        return layout.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "the content"
        wrong = "is missing" if first["type"] == "missing" else f"is wrong ({first['msg']})"
        raise UsageError(
            f"{where}: {one_line(f'{field} {wrong}')}. Check that this is the benchmark's file, in "
            "a published layout. A file of your own goes in --rag-benchmark=PATH."
        ) from None


def distinct(texts: Sequence[str]) -> list[str]:
    """Without blanks, repeats and outer spaces."""
    return list(dict.fromkeys(filter(None, map(str.strip, texts))))
