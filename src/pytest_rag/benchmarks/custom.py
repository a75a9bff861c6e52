"""`pytest_rag.benchmark`: a user's own benchmark, from functions that read a row."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, get_args

from pytest_rag.base.errors import UsageError, describe_exception, suggest
from pytest_rag.base.text import one_line
from pytest_rag.benchmarks import registry
from pytest_rag.benchmarks.definition import (
    Benchmark,
    Contents,
    DataRequest,
    Edition,
    Problem,
    Row,
    Scope,
    Source,
)
from pytest_rag.benchmarks.golden.conversations import query_in
from pytest_rag.benchmarks.golden.gold_cells import (
    answers_in,
    documents_in,
    grades_in,
    passages_in,
)
from pytest_rag.benchmarks.golden.loading import read_files
from pytest_rag.model.base import digest
from pytest_rag.model.case import Case, Query
from pytest_rag.model.corpus import Document
from pytest_rag.reading.cells import as_flag, as_list, as_text, distinct
from pytest_rag.reading.findings import Remark

T = TypeVar("T")
Pick = str | Callable[[Any], Any]
"""A column's name, or a function of the row."""
Rows = str | os.PathLike[str] | Iterable[Any] | Callable[[], Iterable[Any]]

_NO_ANSWER = Problem("no gold answer, so answer metrics leave them out.")


def benchmark(
    name: str,
    rows: Rows,
    *,
    question: Pick,
    answers: Pick | None = None,
    content: Pick | None = None,
    id: Pick | None = None,
    evidence: Pick | None = None,
    doc_ids: Pick | None = None,
    answerable: Pick | None = None,
    labels: Pick | None = None,
    corpus: Scope = "pooled",
    split: str | None = None,
    metrics: Sequence[str] = (),
    citation: str = "",
    licence: str = "",
    version: str = "",
) -> Benchmark:
    """Register a benchmark that `--rag-benchmark=NAME` can run.

    `rows` is a path, `hf:ORG/DATASET`, the rows themselves, or a function that gives them.
    `question` to `labels` are each a column's name or a function of a row. `content` gives the
    row's texts or `Document`s to index, and `labels` a dict to slice by.
    """
    if not re.fullmatch(r"[^\W_][\w.-]*", name):
        raise UsageError(f"A benchmark can't be called {name!r}. Use letters, digits, - and _.")
    if corpus not in get_args(Scope):
        raise UsageError(f"{name}: corpus can't be {corpus!r}. Write pooled or per-question.")
    picks = _Picks(name, question, answers, content, id, evidence, doc_ids, answerable, labels)
    read_rows = _row_reader(name, rows)

    def read(source: Source, *, corpus: Scope = corpus) -> Contents:
        notices: list[str] = []
        cases = (picks.row(place, row) for place, row in read_rows(source, notices))
        return Contents(cases, scope=None if content is None else corpus, notices=notices)

    made = Benchmark(
        name=name,
        summary="Registered by this project.",
        citation=citation,
        licence=licence,
        version=version,
        metrics=((metrics,) if isinstance(metrics, str) else tuple(metrics)) or picks.metrics(),
        read=read,
        locate=partial(_locate, name, rows, split),
        has_protocol=False,
    )
    registry.declare(made)
    return made


def _locate(name: str, rows: Rows, split: str | None, request: DataRequest) -> Source:
    if isinstance(rows, str) and rows.startswith(f"{registry.HUB}:"):
        from pytest_rag.benchmarks.download.hub import hub_source

        return hub_source(rows, replace(request, split=request.split or split))
    if request.split not in (None, split):
        raise UsageError(f"{name} has no split {request.split!r}. Leave --rag-split out.")
    if isinstance(rows, str | os.PathLike):
        return Source(Edition(split or ""), [request.data or Path(rows)])
    if request.data is not None:
        raise UsageError(f"{name} gets its rows from code, not a file. Leave --rag-data out.")
    return Source(Edition(split or ""))


def _row_reader(name: str, rows: Rows) -> Callable[[Source, list[str]], Iterator[tuple[str, Any]]]:
    if isinstance(rows, str | os.PathLike):
        return lambda source, notices: read_files(source.files, {}, notices)
    # A generator runs out, and a benchmark may be loaded more than once.
    give = rows if callable(rows) else cache(partial(list, rows))

    def numbered(source: Source, notices: list[str]) -> Iterator[tuple[str, Any]]:
        try:
            for number, row in enumerate(give(), 1):
                yield f"row {number}", row
        except Exception as error:
            raise UsageError(f"{name}: getting the rows raised {_describe(error)}.") from error

    return numbered


@dataclass(frozen=True)
class _Picks:
    benchmark: str
    question: Pick
    answers: Pick | None
    content: Pick | None
    id: Pick | None
    evidence: Pick | None
    doc_ids: Pick | None
    answerable: Pick | None
    labels: Pick | None

    def metrics(self) -> tuple[str, ...]:
        applies = {
            "match": self.answers,
            "f1": self.answers,
            "recall@5": self.evidence or self.doc_ids or not self.answers,
            "abstention": self.answerable,
        }
        return tuple(metric for metric, given in applies.items() if given)

    def row(self, place: str, row: Any) -> Row:
        def take(part: str, convert: Callable[[Any], T]) -> T:
            try:
                return convert(_as_cell(_pick(getattr(self, part), row)))
            except Exception as error:
                raise UsageError(
                    f"{self.benchmark}, {place}: can't get its {part}: {_describe(error)}. "
                    f"Fix the row, or {part}= in the call of pytest_rag.benchmark."
                ) from error

        answerable = take("answerable", as_flag) is not False
        notes: set[Remark] = set()
        query = take("question", partial(_query, notes=notes))
        case = Case(
            id=take("id", as_text),
            question=query.question,
            history=list(query.history),
            expected=distinct(take("answers", partial(answers_in, notes=notes)))
            if answerable
            else [],
            evidence=distinct(take("evidence", partial(passages_in, notes=set()))),
            relevant=take("doc_ids", partial(grades_in, notes=notes)),
            answerable=answerable,
            labels=take("labels", self._labels),
        )
        lacks_answer = self.answers and answerable and not case.expected
        problems = [Problem(f"{note.finding}.") for note in sorted(notes)]
        return Row(
            place, case, take("content", _documents), problems + [_NO_ANSWER] * bool(lacks_answer)
        )

    def _labels(self, value: Any) -> dict[str, str]:
        if isinstance(self.labels, str) and not isinstance(value, Mapping):
            value = {self.labels: value}
        return {str(name): as_text(label) for name, label in (value or {}).items()}


def _pick(pick: Pick | None, row: Any) -> Any:
    if not isinstance(pick, str):
        return None if pick is None else pick(row)
    if pick not in row:
        raise LookupError(f"there is no column {pick!r}.{suggest(pick, map(str, row))}")
    return row[pick]


def _describe(error: Exception) -> str:
    return one_line(describe_exception(error)).rstrip(".")


def _query(value: object, notes: set[Remark]) -> Query:
    if (query := query_in(value, None, {}, notes)).question:
        return query
    raise ValueError("it is blank")


def _as_cell(value: object) -> object:
    """A function may give any collection where a file holds a list or named fields."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    return value


def _documents(value: object) -> list[Document]:
    items = as_list(value)
    found = documents_in([item for item in items if not isinstance(item, Document)])
    made = [Document(id or digest(text)[:12], text=text) for id, text in found]
    return [item for item in items if isinstance(item, Document)] + made
