"""Loads a golden set: reads its rows, maps their columns and makes the cases."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from pytest_rag.base.errors import UsageError
from pytest_rag.benchmarks.assembly import assign_ids, describe_sample, sample, with_corpus
from pytest_rag.benchmarks.definition import DataRequest, Row
from pytest_rag.benchmarks.golden import promptfoo
from pytest_rag.benchmarks.golden.advice import Mapped, Trial, complete, guess_within
from pytest_rag.benchmarks.golden.cases import BadRow, Content, read_cases
from pytest_rag.benchmarks.golden.columns import Columns, map_columns
from pytest_rag.benchmarks.golden.layouts import FLATTENED
from pytest_rag.benchmarks.golden.mapper import columns_flag
from pytest_rag.benchmarks.golden.names import role_of
from pytest_rag.benchmarks.golden.nested import flatten, rows_of
from pytest_rag.benchmarks.golden.paths import is_path
from pytest_rag.benchmarks.golden.survey import Survey, notice_unknown_ids
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.model.dataset import BenchmarkInfo, Dataset
from pytest_rag.reading.cells import is_blank, name_key
from pytest_rag.reading.findings import Findings, Unmapped
from pytest_rag.reading.records import Record, place_among
from pytest_rag.reading.tables import read_table
from pytest_rag.reading.trec import is_qrels, read_qrels

Read = Callable[[Findings], Iterable[Record]]
"""Gives the rows from the start, as often as it is called."""

_TRIED_ROWS = 500


def load_golden_set(request: DataRequest, path: Path) -> Dataset:
    findings = Findings(path.name)
    dataset, columns = read_golden_set(request, path, findings)
    findings.raise_problems("`pytest-rag check` lists them all." if findings.problems[3:] else "")
    return replace(
        dataset, golden_file=path, gold_columns=columns.gold, given_columns=request.columns
    )


def read_golden_set(
    request: DataRequest, path: Path, findings: Findings
) -> tuple[Dataset, Columns]:
    """`request.split` names a workbook's sheet."""
    if is_qrels(path):
        return build_golden_set(partial(_read_topics, path), request, findings)
    read = partial(_read_file, path, request.columns, sheet=request.split)
    return build_golden_set(read, request, findings, path.parent)


def build_golden_set(
    read: Read, request: DataRequest, findings: Findings, folder: Path | None = None
) -> tuple[Dataset, Columns]:
    """The data set of the good rows. Bad rows go to `findings`, and so does any mend for them."""

    def mended(choices: Iterable[Mapped], bad: Collection[str] = ()) -> list[Mapped | None]:
        records = enumerate(read(Findings(findings.source)))
        telling = (each for n, each in records if n < _TRIED_ROWS or each.place in bad)
        rows = list(islice(telling, _TRIED_ROWS + len(bad)))
        attempt = partial(_attempt, lambda _: rows, request, folder)
        return [complete({**request.columns, **choice}, attempt) for choice in choices]

    loader = _Loader(read, request, findings, folder)
    try:
        dataset, columns = loader.load()
    except Unmapped as error:
        found = zip(mended(error.choices), error.choices, strict=True)
        flags = (columns_flag(whole or {**request.columns, **part}) for whole, part in found)
        raise UsageError(f"{error} {error.lead} {' or '.join(flags)} to read it.") from None
    if len(findings.problems) == loader.bad_rows and loader.choices():
        (whole,) = mended([{}], {record.place for record, _ in loader.bad})
        findings.advice = f"Or say {columns_flag(whole)} to read it." if whole else ""
    dataset = _add_corpus(dataset, loader.content, request, findings)
    notice_unknown_ids(dataset, request.doc_match, findings)
    return dataset, columns


class _Loader:
    def __init__(
        self, read: Read, request: DataRequest, findings: Findings, folder: Path | None
    ) -> None:
        self.content: Content = {}
        self.bad: list[tuple[Record, BadRow]] = []
        """The first few bad rows."""
        self.bad_rows = self._good_rows = 0
        self._read, self._request, self._findings, self._folder = read, request, findings, folder

    def load(self) -> tuple[Dataset, Columns]:
        request, findings = self._request, self._findings
        # Any row may bear on what the columns mean. For a sample they are read twice, and not held.
        records: Iterable[Record] = self._records(findings)
        if request.limit is None:
            records = list(records)
        self._columns = columns = map_columns(records, request, findings)
        if request.limit is not None:
            records = self._records(Findings(findings.source))

        survey = Survey()
        with_ids = assign_ids(survey.watch(self._rows(records)), findings.source, findings.notices)
        rows, self._good_rows = sample(with_ids, request.limit, request.seed)
        survey.notice_gaps(columns, findings)
        info = BenchmarkInfo(
            name=findings.source,
            sampled=len(rows) < self._good_rows,
            departures=describe_sample(len(rows), self._good_rows, request.seed),
            unreported_columns=columns.unreported,
        )
        dataset = Dataset(
            info,
            [row.case for row in rows],
            survey.default_metrics(request.has_judge, findings),
            notices=findings.notices,
            inputs=list(columns.inputs),
            spare_columns=[*columns.labels, *columns.left_out],
        )
        return dataset, columns

    def choices(self) -> list[Mapped]:
        """Other readings of the column of the first bad cell, if most rows have a bad one."""
        column = next((problem.column for _, problem in self.bad if problem.column), None)
        role = next((role for role, names in self._columns.roles.items() if column in names), None)
        if not (column and role) or role.startswith("must_") or self.bad_rows < self._good_rows:
            return []
        records = [record for record, _ in self.bad]
        within = [] if role == "history" or is_path(column) else guess_within(role, column, records)
        return within if role == "question" else [*within, {role: "none"}]

    def _records(self, findings: Findings) -> Iterator[Record]:
        request, record = self._request, None
        filled = (r for r in self._read(findings) if not all(map(is_blank, r.fields.values())))
        for record in flatten(filled, request.columns, findings, self._folder, request.inputs):
            yield record
        if record is None:
            findings.raise_problems()
            raise findings.error("it has no rows. It needs a header and at least one question.")

    def _rows(self, records: Iterable[Record]) -> Iterator[Row]:
        for row in read_cases(records, self._columns, self.content, self._findings):
            if isinstance(row, Row):
                yield row
            else:
                self._findings.problems.append(f"{row[0].place} {row[1]}")
                self.bad += [row] if self.bad_rows < _TRIED_ROWS else []
                self.bad_rows += 1


def _attempt(read: Read, request: DataRequest, folder: Path | None, columns: Mapped) -> Trial:
    findings = Findings("")
    loader = _Loader(read, replace(request, columns=columns, limit=None), findings, folder)
    try:
        loader.load()
    except UsageError as error:
        return Trial(False, error.choices if isinstance(error, Unmapped) else ())
    return Trial(not findings.problems, loader.choices())


def read_files(
    files: Sequence[Path], columns: Mapping[str, str], notices: list[str]
) -> Iterator[Record]:
    """The rows of a table that may come in shards. A bad row is a usage error."""
    for file in files:
        findings = Findings(file.name, notices)
        for place, fields in _read_file(file, columns, findings):
            yield Record(place_among(files, file, place), fields)
        findings.raise_problems()


def _read_file(
    path: Path, columns: Mapping[str, str], findings: Findings, sheet: str | None = None
) -> Iterator[Record]:
    given = {name_key(name): role for role, name in columns.items()}

    def known_as(name: str) -> str | None:
        known = given.get(name_key(name)) or role_of(name) or promptfoo.ROLES.get(name)
        if inner := not known and FLATTENED.fullmatch(name):
            return "answer" if inner[2] == "output" else role_of(inner[2])
        return known

    layout = partial(rows_of, findings=findings, given=columns)
    return read_table(path, known_as, findings, sheet=sheet, layout=layout)


def _read_topics(path: Path, findings: Findings) -> Iterator[Record]:
    findings.notice(
        "qrels hold no questions, so each topic's id stands for its question. "
        "Score a run against them with --rag-answers."
    )
    for topic, grades in read_qrels(path, findings).items():
        yield Record(f"topic {topic}", {"id": topic, "question": topic, "doc_ids": grades})


def _add_corpus(
    dataset: Dataset, content: Content, request: DataRequest, findings: Findings
) -> Dataset:
    if request.corpus is not None:
        from pytest_rag.benchmarks.golden.corpus import read_corpus

        if content:
            findings.notice("--rag-corpus is indexed, and not the file's own content.")
        return with_corpus(dataset, read_corpus(request.corpus, findings.notices))
    # Sorted, so that sorting the file doesn't change the corpus's key.
    documents = [Document(id, text="\n\n".join(sorted(content[id]))) for id in sorted(content)]
    # An empty corpus would replace whatever the system has indexed.
    return with_corpus(dataset, Corpus(documents)) if documents else dataset
