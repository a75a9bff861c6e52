"""Checks the rows of a published file against the layout that its reader expects."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from pytest_rag.base.errors import UsageError, validation_problem
from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.definition import Scope
from pytest_rag.reading.records import place_among, read_records

Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Layout(BaseModel):
    """Ids and answers are text, though some publishers write them as numbers."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


L = TypeVar("L", bound=Layout)


def read_shards(files: Sequence[Path]) -> Iterator[tuple[Path, str, dict[str, Any]]]:
    """Each row's file, place and fields."""
    for file in files:
        for place, fields in read_records(file):
            yield file, place_among(files, file, place), fields


def read_rows(files: Sequence[Path], layout: type[L]) -> Iterator[tuple[str, L]]:
    for file, place, fields in read_shards(files):
        yield place, validate(fields, layout, f"{file}, {place}")


def validate(fields: object, layout: type[L], where: str) -> L:
    try:
        return layout.model_validate(fields)
    except ValidationError as error:
        field, cause, _ = validation_problem(error)
        wrong = "is missing" if cause == "it is missing" else f"is wrong ({cause})"
        problem = one_line(f"{field or 'the content'} {wrong}")
        raise UsageError(
            f"{where}: {problem}. Check that this is the benchmark's file, in "
            "a published layout. A golden set goes in --rag-benchmark=PATH."
        ) from None


def answer_style(style: str) -> dict[str, dict[str, str]]:
    """The options with which em and f1 equal a benchmark's official scorer."""
    return {"em": {"style": style}, "f1": {"style": style}}


def pooling_departures(scope: Scope) -> list[str]:
    remark = (
        "The questions' paragraphs are pooled in one corpus. In the paper each question sees "
        "only its own, as with the option corpus=per-question."
    )
    return [remark] if scope == "pooled" else []
