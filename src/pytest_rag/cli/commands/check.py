"""Show how a golden set is read: its columns, counts, headline metric and bad rows."""

import argparse
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line, plural, printable
from pytest_rag.benchmarks.golden.columns import Columns
from pytest_rag.benchmarks.golden.loading import read_golden_set
from pytest_rag.model.dataset import Dataset
from pytest_rag.reading.findings import Findings
from pytest_rag.run.session import data_request
from pytest_rag.settings.resolution import standalone_settings

_SETTINGS = ("columns", "inputs", "corpus", "doc_match", "split")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="the golden set")
    for name, form, meaning in (
        ("columns", "PLAIN=YOURS,...", "names for columns that are not recognised"),
        ("inputs", "COLUMN,...", "columns that the system gets as keyword arguments"),
        ("corpus", "PATH", "a folder or table of documents"),
        ("doc-match", "MODE", "how gold ids meet those of the corpus"),
        ("split", "SHEET", "the sheet of a workbook"),
    ):
        parser.add_argument(f"--{name}", f"--rag-{name}", metavar=form, help=meaning)


def run(options: argparse.Namespace) -> int:
    given = {name: getattr(options, name) for name in _SETTINGS}
    settings = standalone_settings(**{name: value for name, value in given.items() if value})
    request = data_request(replace(settings, benchmark=str(options.file), limit=None))
    findings = Findings(options.file.name)
    dataset, columns = read_golden_set(request, options.file, findings)
    lines = [*_summarize(dataset, columns), *(f"Notice: {notice}" for notice in findings.notices)]
    lines += [f"Bad: {problem}." for problem in sorted(findings.problems, key=_row_number)]
    print(printable("\n".join(lines)), flush=True)
    if findings.problems:
        count = plural(len(findings.problems), "bad row")
        cause = f"{findings.source} has {count}, listed above. A run would reject it."
        raise UsageError(f"{cause} {findings.advice}".strip())
    return 0


def _summarize(dataset: Dataset, columns: Columns) -> Iterator[str]:
    cases = dataset.cases
    yield f"{dataset.info.name}: {plural(len(cases), 'case')}"
    yield "Columns:"
    mapping = {
        **columns.roles,
        "inputs": [name for names in columns.inputs.values() for name in names],
        "labels": list(columns.labels),
        "recorded": columns.recorded,
        "left out": columns.left_out,
    }
    if "question" not in mapping:
        yield f"  {'question':<11} <- the user's last turn in the history"
    for role, names in mapping.items():
        if names:
            yield f"  {role:<11} <- {one_line(', '.join(names), 300)}"
    if "id" not in columns.roles:
        yield f"  {'id':<11} <- a hash of the question"
    counts = {
        "with a gold answer": sum(bool(case.expected) for case in cases),
        "with gold passages": sum(bool(case.evidence) for case in cases),
        "with gold documents": sum(bool(case.relevant) for case in cases),
        "unanswerable": sum(not case.answerable for case in cases),
        "must pass": sum(case.must_pass for case in cases),
    }
    rarer = {
        "with a history": sum(bool(case.history) for case in cases),
        "with phrases": sum(case.has_phrases for case in cases),
    }
    counts |= {kind: count for kind, count in rarer.items() if count}
    yield "Cases: " + ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    for corpus in dataset.corpora.values():
        yield f"Corpus: {plural(len(corpus), 'document')}"
    headline, *others = dataset.metrics
    yield f"Headline metric: {headline}" + (f" (then {', '.join(others)})" if others else "")


def _row_number(problem: str) -> int:
    number = re.match(r"(?:line|row) (\d+)", problem)
    return int(number[1]) if number else 0
