"""A user's own file as a data set."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from pytest_rag.benchmarks.golden.names import role_of
from pytest_rag.benchmarks.golden.nested import NESTED_ROLES
from pytest_rag.benchmarks.golden.rows import GoldenSet, golden_set
from pytest_rag.benchmarks.request import DataRequest
from pytest_rag.model.dataset import Dataset
from pytest_rag.reading.cells import name_key
from pytest_rag.reading.findings import Findings
from pytest_rag.reading.records import Record
from pytest_rag.reading.tables import read_table
from pytest_rag.reading.trec import is_qrels, read_qrels


def own_dataset(request: DataRequest, path: Path) -> Dataset:
    findings = Findings(path.name)
    golden = read_golden_set(request, path, findings)
    findings.refuse_faults("`pytest-rag check` lists them all." if findings.faults[3:] else "")
    return replace(golden.dataset, golden_file=path, gold_columns=golden.columns.gold)


def read_golden_set(request: DataRequest, path: Path, findings: Findings) -> GoldenSet:
    """Bad rows go to `findings`. `request.split` names a workbook's sheet."""
    if is_qrels(path):
        return golden_set(partial(_topics, path), request, findings)
    read = partial(golden_records, path, request.columns, sheet=request.split)
    return golden_set(read, request, findings)


def golden_records(
    path: Path, columns: Mapping[str, str], findings: Findings, sheet: str | None = None
) -> Iterator[Record]:
    given = {name_key(name): role for role, name in columns.items()}

    def known_as(name: str) -> str | None:
        return given.get(name_key(name)) or role_of(name) or NESTED_ROLES.get(name)

    return read_table(path, known_as, findings, sheet=sheet)


def _topics(path: Path, findings: Findings) -> Iterator[Record]:
    findings.notice(
        "qrels hold no questions, so each topic's id stands for its question. "
        "Score a run against them with --rag-answers."
    )
    for topic, grades in read_qrels(path, findings).items():
        yield Record(f"topic {topic}", {"id": topic, "question": topic, "doc_ids": grades})
