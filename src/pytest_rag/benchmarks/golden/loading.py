"""Loads a golden set: reads its rows, maps their columns and makes the cases."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pytest_rag.benchmarks.assembly import assign_ids, describe_sample, sample, with_corpus
from pytest_rag.benchmarks.definition import DataRequest
from pytest_rag.benchmarks.golden.cases import Content, Survey, read_cases
from pytest_rag.benchmarks.golden.columns import Columns, map_columns
from pytest_rag.benchmarks.golden.names import role_of
from pytest_rag.benchmarks.golden.nested import NESTED_ROLES, flatten
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.model.dataset import BenchmarkInfo, Dataset
from pytest_rag.reading.cells import is_blank, name_key
from pytest_rag.reading.findings import Findings
from pytest_rag.reading.records import Record, place_among
from pytest_rag.reading.tables import read_table
from pytest_rag.reading.trec import is_qrels, read_qrels

Read = Callable[[Findings], Iterable[Record]]
"""Gives the rows from the start, as often as it is called."""


def load_golden_set(request: DataRequest, path: Path) -> Dataset:
    findings = Findings(path.name)
    dataset, columns = read_golden_set(request, path, findings)
    findings.raise_problems("`pytest-rag check` lists them all." if findings.problems[3:] else "")
    return replace(dataset, golden_file=path, gold_columns=columns.gold)


def read_golden_set(
    request: DataRequest, path: Path, findings: Findings
) -> tuple[Dataset, Columns]:
    """`request.split` names a workbook's sheet."""
    if is_qrels(path):
        return build_golden_set(partial(_read_topics, path), request, findings)
    read = partial(_read_file, path, request.columns, sheet=request.split)
    return build_golden_set(read, request, findings)


def build_golden_set(
    read: Read, request: DataRequest, findings: Findings
) -> tuple[Dataset, Columns]:
    """The data set of the good rows. Bad rows go to `findings`."""
    # Any row may bear on what the columns mean. For a sample they are read twice, and not held.
    records: Iterable[Record] = _flat_records(read, request, findings)
    if request.limit is None:
        records = list(records)
    columns = map_columns(records, request.columns, findings)
    if request.limit is not None:
        records = _flat_records(read, request, Findings(findings.source))
    content: Content = {}
    survey = Survey()
    good = survey.watch(read_cases(records, columns, content, findings))
    with_ids = assign_ids(good, findings.source, findings.notices)
    rows, count = sample(with_ids, request.limit, request.seed)
    survey.notice_gaps(columns, findings)
    departures = describe_sample(len(rows), count, request.seed)
    dataset = Dataset(
        BenchmarkInfo(name=findings.source, sampled=len(rows) < count, departures=departures),
        [row.case for row in rows],
        survey.default_metrics(request.has_judge, findings),
        notices=findings.notices,
    )
    return _add_corpus(dataset, content, request, findings), columns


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
        return given.get(name_key(name)) or role_of(name) or NESTED_ROLES.get(name)

    return read_table(path, known_as, findings, sheet=sheet)


def _read_topics(path: Path, findings: Findings) -> Iterator[Record]:
    findings.notice(
        "qrels hold no questions, so each topic's id stands for its question. "
        "Score a run against them with --rag-answers."
    )
    for topic, grades in read_qrels(path, findings).items():
        yield Record(f"topic {topic}", {"id": topic, "question": topic, "doc_ids": grades})


def _flat_records(read: Read, request: DataRequest, findings: Findings) -> Iterator[Record]:
    filled = (each for each in read(findings) if not all(map(is_blank, each.fields.values())))
    record = None
    for record in flatten(filled, request.columns.values(), findings):
        yield record
    if record is None:
        findings.raise_problems()
        raise findings.error("it has no rows. It needs a header and at least one question.")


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
