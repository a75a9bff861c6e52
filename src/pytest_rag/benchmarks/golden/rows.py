"""From the rows of a golden set to a data set."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.gold import notice_bare_numbers
from pytest_rag.benchmarks.golden.cases import BadRow, GoldenRow
from pytest_rag.benchmarks.golden.columns import Columns, map_columns
from pytest_rag.benchmarks.golden.corpus import read_corpus
from pytest_rag.benchmarks.golden.nested import flattened
from pytest_rag.benchmarks.golden.survey import Survey
from pytest_rag.benchmarks.ids import settle_ids
from pytest_rag.benchmarks.pooling import with_corpus
from pytest_rag.benchmarks.request import DataRequest
from pytest_rag.benchmarks.sampling import sample, sampled
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.model.dataset import BenchmarkInfo, Dataset
from pytest_rag.reading.cells import is_blank
from pytest_rag.reading.findings import Findings
from pytest_rag.reading.records import Record

Read = Callable[[Findings], Iterable[Record]]
"""Gives the rows from the start, as often as it is called."""


@dataclass(frozen=True)
class GoldenSet:
    dataset: Dataset
    """Of the rows that could be read."""
    columns: Columns


def golden_set(read: Read, request: DataRequest, findings: Findings) -> GoldenSet:
    """Bad rows go to `findings`."""
    columns, rows = _mapped(read, request, findings)
    content, survey = _Content(), Survey()
    placed = _cases(rows, columns, content, findings)
    settled = settle_ids(survey.watch(placed), findings.source, findings.notices)
    cases = sample(settled, request.limit, request.seed, keep=lambda case: case)
    survey.notice_gaps(columns, findings)
    departures = sampled(len(cases), survey.cases, request.seed)
    dataset = Dataset(
        BenchmarkInfo(name=findings.source, departures=departures),
        cases,
        survey.default_metrics(request.has_judge, findings),
        notices=findings.notices,
    )
    corpus = _corpus(content.documents(), request, findings)
    return GoldenSet(dataset if corpus is None else with_corpus(dataset, corpus), columns)


def _mapped(
    read: Read, request: DataRequest, findings: Findings
) -> tuple[Columns, Iterable[Record]]:
    """Any row may bear on what the columns mean. For a sample, they are read twice, not held."""
    first = _rows(read, request, findings)
    if request.limit is None:
        rows = list(first)
        return map_columns(rows, request.columns, findings), rows
    again = _rows(read, request, Findings(findings.source))
    return map_columns(first, request.columns, findings), again


def _rows(read: Read, request: DataRequest, findings: Findings) -> Iterator[Record]:
    filled = (row for row in read(findings) if not all(map(is_blank, row.fields.values())))
    row = None
    for row in flattened(filled, request.columns.values(), findings):
        yield row
    if row is None:
        findings.refuse_faults()
        raise findings.refusal("it has no rows. It needs a header and at least one question.")


class _Content:
    """The documents of all rows, sampled or not. Rows may each quote another part of one."""

    def __init__(self) -> None:
        self._parts: dict[str, set[str]] = {}

    def add(self, documents: Iterable[Document]) -> None:
        for document in documents:
            self._parts.setdefault(document.id, set()).add(document.text)

    def documents(self) -> list[Document]:
        """Sorted, so that sorting the file doesn't change the corpus's key."""
        return [
            Document(name, text="\n\n".join(sorted(self._parts[name])))
            for name in sorted(self._parts)
        ]


def _cases(
    rows: Iterable[Record],
    columns: Columns,
    content: _Content,
    findings: Findings,
) -> Iterator[tuple[str, Case]]:
    places: dict[str, str] = {}
    in_doubt = []
    for place, fields in rows:
        row = GoldenRow(fields, columns)
        try:
            case = row.case()
            if case.id and (first := places.setdefault(case.id, place)) != place:
                raise BadRow(f"repeats the id {one_line(case.id, 80)!r} of {first}; change one")
            if "content" in columns.roles:
                content.add(row.documents(case))
            if row.is_in_doubt():
                in_doubt.append(place)
        except BadRow as fault:
            findings.faults.append(f"{place} {fault}")
        else:
            yield place, case
    notice_bare_numbers(in_doubt, findings)


def _corpus(content: list[Document], request: DataRequest, findings: Findings) -> Corpus | None:
    if request.corpus is None:
        # An empty corpus would replace whatever the system has indexed.
        return Corpus(content) if content else None
    if content:
        findings.notice("--rag-corpus is indexed, and not the file's own content.")
    return read_corpus(request.corpus, findings.notices)
