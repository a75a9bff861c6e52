"""The golden set that a reviewer downloads, cell by cell. review.js fills in the marks.

Nothing in it is cut, since it is to replace the file that the run read.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from pytest_rag.base.text import plural
from pytest_rag.benchmarks.golden.cases import has_a_mask
from pytest_rag.benchmarks.golden.names import CLEAR, RECORDED, role_in
from pytest_rag.model.base import digest
from pytest_rag.model.report import Report, Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.reading.findings import some
from pytest_rag.reading.own_tables import (
    JSON_COLUMN,
    REVIEW_ABSTAINED,
    REVIEW_VERDICT,
    fits_a_cell,
    guarded,
    list_cell,
)

MOST_CHARACTERS = 20_000_000
"""Of questions, gold and answers. A larger run has no review."""
MOST_CONTEXT_CHARACTERS = 5_000_000

Columns = dict[str, list[str]]


def review_files(report: Report) -> list[dict[str, Any]] | None:
    """One for each suite. None if the run is too large."""
    cases = [case for suite in report.suites for case in suite.cases]
    if sum(len(text) for case in cases for text in _texts(case)) > MOST_CHARACTERS:
        return None
    size = sum(len(context.text) for case in cases for context in case.contexts)
    files = [_file(suite, size <= MOST_CONTEXT_CHARACTERS) for suite in report.suites]
    if len({file["name"] for file in files}) < len(files):
        for number, file in enumerate(files, 1):
            file["name"] = file["name"].removesuffix(".csv") + f"-{number}.csv"
    return files


def _texts(case: CaseResult) -> Iterator[str]:
    yield from (case.question, case.answer or "", *case.expected, *case.evidence)
    yield from (turn["content"] for turn in case.history)


def _file(suite: Suite, with_contexts: bool) -> dict[str, Any]:
    columns = _golden_columns(suite.cases) | _answer_columns(suite.cases, with_contexts)
    return {
        "name": f"{PurePath(suite.benchmark.name).stem}-reviewed.csv",
        "header": list(map(guarded, columns)),
        "gaps": list(_gaps(suite, with_contexts)),
        "lines": [
            {"id": case.id, "cells": cells, **_reviewed(case, suite)}
            for case, cells in zip(suite.cases, zip(*columns.values(), strict=True), strict=True)
        ],
    }


def _reviewed(case: CaseResult, suite: Suite) -> dict[str, Any]:
    """A mark is kept under a hash of what it is about, so it holds in a later run's page too."""
    row = digest([suite.benchmark.name, case.id, case.row_hash])
    return {
        "gold": {"expected": case.expected, "answerable": case.answerable},
        "answer": case.answer,
        "goldKey": row,
        "verdictKey": digest([row, case.answer]),
    }


def _golden_columns(cases: Sequence[CaseResult]) -> Columns:
    # These stay even if empty, or a label such as `source` would be taken for one of them.
    columns = {
        **_plain("id", [case.id for case in cases]),
        **_plain("question", [case.question for case in cases]),
        "expected": [list_cell(case.expected) for case in cases],
        "answerable": [str(case.answerable).lower() for case in cases],
        "evidence": [list_cell(case.evidence) for case in cases],
        "doc_ids": [list_cell(_documents(case)) for case in cases],
    }
    for name in ("history", "must_pass", "must_contain", "must_not_contain"):
        if any(values := [getattr(case, name) for case in cases]):
            columns[name] = [_json(value) if value else "" for value in values]
    inputs = dict.fromkeys(name for case in cases for name in case.inputs)
    for name in inputs:
        if not role_in(CLEAR, name):
            columns |= _plain(name, [case.inputs.get(name) for case in cases])
    for name in dict.fromkeys(name for case in cases for name in case.labels if name not in inputs):
        is_taken = role_in(CLEAR, name) or role_in(RECORDED, name)
        values = [case.labels.get(name) for case in cases]
        columns |= _plain(f"label:{name}" if is_taken else name, values)
    return columns


def _answer_columns(cases: Sequence[CaseResult], with_contexts: bool) -> Columns:
    columns = _plain("actual_output", [case.answer for case in cases])
    columns[REVIEW_VERDICT] = [""] * len(cases)
    if any(case.abstained is not None for case in cases):
        flags = (case.abstained for case in cases)
        columns[REVIEW_ABSTAINED] = ["" if flag is None else _json(flag) for flag in flags]
    if with_contexts and any(case.contexts for case in cases):
        columns["retrieved_contexts"] = [
            list_cell([{"text": each.text, "doc_id": each.doc_id} for each in case.contexts])
            for case in cases
        ]
    return columns


def _documents(case: CaseResult) -> Sequence[object]:
    if set(case.relevant.values()) <= {1}:
        return list(case.relevant)
    return [{"doc_id": doc_id, "grade": grade} for doc_id, grade in case.relevant.items()]


def _plain(name: str, values: Sequence[Any]) -> Columns:
    if all(value is None or fits_a_cell(value) for value in values):
        return {name: [guarded(value or "") for value in values]}
    return {JSON_COLUMN + name: ["" if each is None else guarded(_json(each)) for each in values]}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _gaps(suite: Suite, with_contexts: bool) -> Iterator[str]:
    benchmark = suite.benchmark
    if not PurePath(benchmark.name).suffix:
        yield f"It has the rows of {benchmark.name}, but none of its documents or default metrics."
    if benchmark.sampled:
        yield f"It has only the {plural(len(suite.cases), 'row')} that this run sampled."
    if benchmark.unreported_columns:
        yield f"It lacks these columns of the original: {some(benchmark.unreported_columns, 8)}."
    if masked := [case.id for case in suite.cases if has_a_mask(case)]:
        yield f"Secrets are masked in it. Copy them from the original for {some(masked)}."
    if not with_contexts:
        yield "It lacks the retrieved contexts, which are too long for this page."
