"""Makes a case of each row of a golden set, and sums up what the cases say as a whole."""

import re
import statistics
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from pydantic import JsonValue

from pytest_rag.base.text import one_line, plural
from pytest_rag.benchmarks.definition import Row
from pytest_rag.benchmarks.golden.columns import Columns
from pytest_rag.benchmarks.golden.gold_cells import (
    answers_in,
    documents_in,
    grades_in,
    has_bare_numbers,
    notice_bare_numbers,
    passages_in,
    question_in,
)
from pytest_rag.benchmarks.golden.names import NEGATED
from pytest_rag.model.base import digest
from pytest_rag.model.case import Case
from pytest_rag.reading.cells import SHEET_ERROR, as_flag, as_text, is_blank, name_key, unpacked
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.records import Record

T = TypeVar("T")
Cells = dict[str, dict[str, Any]]
"""A row's filled cells, by plain name and then by the file's own."""
Content = dict[str, set[str]]
"""The texts of each document, from all rows, sampled or not. Each may quote another part."""

LONG_ANSWER = 10
"""Words in the median gold answer. Past this, a right answer seldom states the gold as it is."""

_SHEET_ERRORS = frozenset({"#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#ERROR!"})
# Where words have no spaces between them, two characters count as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|[^\s\u0e00-\u0e7f\u3040-\u9fff]+")
# Numbers alone are a list unless they were put in quotes, which leaves no doubt.
_UNQUOTED_LIST = re.compile(r"\[(?![-\d\s.,]*\]$)[^\],]*,.*\]")


class _BadRow(Exception):
    """The message follows the row's place: "has no question"."""


def read_cases(
    records: Iterable[Record], columns: Columns, content: Content, findings: Findings
) -> Iterator[Row]:
    """Documents go to `content`, and bad rows to `findings`."""
    places: dict[str, str] = {}
    in_doubt = []
    mapped = [(role, name) for role, names in columns.roles.items() for name in names]
    gold_columns = [*columns.roles.get("answer", ()), *columns.roles.get("evidence", ())]
    for place, fields in records:
        cells: Cells = {}
        for role, name in mapped:
            if not is_blank(cell := fields.get(name)):
                cells.setdefault(role, {})[name] = cell
        try:
            case = _case(cells, _labels(fields, columns.labels))
            if case.id and (first := places.setdefault(case.id, place)) != place:
                raise _BadRow(f"repeats the id {one_line(case.id, 80)!r} of {first}; change one")
            if "content" in cells:
                _add_documents(_first(cells, "content", documents_in) or [], case, content)
            if any(_parse(name, fields.get(name), has_bare_numbers) for name in gold_columns):
                in_doubt.append(place)
        except _BadRow as problem:
            findings.problems.append(f"{place} {problem}")
        else:
            yield Row(place, case)
    notice_bare_numbers(in_doubt, findings)


def _case(cells: Cells, labels: dict[str, str]) -> Case:
    question = _first(cells, "question", question_in)
    if not question:
        raise _BadRow("has no question; write one, or delete the row")
    answerable = _is_answerable(cells)
    tests = _first(cells, "tests", _parse_tests)
    return Case(
        id=_first(cells, "id", as_text) or "",
        question=question,
        expected=_texts(cells, "answer", answers_in) if answerable else [],
        evidence=_texts(cells, "evidence", passages_in),
        relevant=_first(cells, "doc_ids", grades_in) or {},
        answerable=answerable,
        must_pass=bool(_first(cells, "must_pass", as_flag)),
        labels=labels,
        gold={"tests": tests} if tests else {},
    )


def _is_answerable(cells: Cells) -> bool:
    if "answerable" in cells:
        is_negated = name_key(next(iter(cells["answerable"]))) in NEGATED
        return _first(cells, "answerable", as_flag) != is_negated
    # SQuAD 2.0 on the Hub marks an unanswerable question only by an empty list of spans.
    answers = cells.get("answer", {}).values()
    return not any(isinstance(cell, dict) and cell.get("text") == [] for cell in answers)


def _labels(fields: dict[str, Any], names: list[str]) -> dict[str, str]:
    labels = {}
    for name in names:
        value = fields.get(name)
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, list | dict | bytes) or item is SHEET_ERROR for item in items):
            continue
        if text := ", ".join(_parse(name, item, as_text) for item in items):
            labels[name] = text
    return labels


def _add_documents(found: list[tuple[str, str]], case: Case, content: Content) -> None:
    """Texts without ids take the row's gold ids, if there is one for each."""
    if len(found) == len(case.relevant) and not any(id for id, _ in found):
        found = [(id, text) for id, (_, text) in zip(case.relevant, found, strict=True)]
    for id, text in found:
        content.setdefault(id or digest(text)[:12], set()).add(text)


def _first(cells: Cells, role: str, parse: Callable[[Any], T]) -> T | None:
    if role not in cells:
        return None
    # The other cells are parsed too, since a bad one makes a bad row.
    first, *_ = [_parse(name, cell, parse) for name, cell in cells[role].items()]
    return first


def _texts(cells: Cells, role: str, parse: Callable[[Any], list[str]]) -> list[str]:
    if role not in cells:
        return []
    texts = [text for name, cell in cells[role].items() for text in _parse(name, cell, parse)]
    return list(dict.fromkeys(filter(None, texts)))


def _parse(name: str, value: object, parse: Callable[[Any], T]) -> T:
    try:
        return parse(value)
    except ValueError as error:
        raise _BadRow(f"has a cell under {one_line(name, 40)!r} that {error}") from None


def _parse_tests(value: object) -> JsonValue:
    value = unpacked(value)
    if not isinstance(value, list):
        return as_text(textwrap.dedent(value) if isinstance(value, str) else value)
    return [as_text(textwrap.dedent(str(test))) for test in value]


class Survey:
    """Sees every case go by and keeps none, so that a sample has the whole file's metrics."""

    def __init__(self) -> None:
        self._lengths: list[int] = []
        self._blank: list[str] = []
        self._broken: list[str] = []
        self._joined: list[str] = []
        self._has_tests = self._has_sources = self._has_unanswerable = False

    def watch(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            place, case = row.place, row.case
            if case.expected:
                self._lengths.append(min(len(_WORD.findall(text)) for text in case.expected))
            elif case.answerable:
                self._blank.append(place)
            if _SHEET_ERRORS.intersection(case.expected):
                self._broken.append(place)
            if _may_join_a_list(case):
                self._joined.append(place)
            self._has_tests |= "tests" in case.gold
            self._has_sources |= bool(case.relevant or case.evidence)
            self._has_unanswerable |= not case.answerable
            yield row

    def notice_gaps(self, columns: Columns, findings: Findings) -> None:
        if not columns.roles.keys() & {"answer", "evidence", "doc_ids", "tests"}:
            others = f" The other columns are {some(columns.labels, 8)}." if columns.labels else ""
            findings.notice(
                f"no column holds gold answers, passages or documents.{others} "
                "Name one with --rag-columns answer=NAME."
            )
        if self._blank and "answer" in columns.roles:
            findings.notice(
                f"answer metrics leave out {plural(len(self._blank), 'row')} with no gold answer "
                f"({some(self._blank)}). Where the system should abstain, set `answerable` to "
                "false."
            )
        if self._broken:
            findings.notice(
                f"a gold answer looks like a broken formula ({some(self._broken)}). Check it."
            )
        if self._joined:
            findings.notice(
                f"a cell that may be meant as a list is read as one value ({some(self._joined)}). "
                'Write a list as ["first", "second"].'
            )

    def default_metrics(self, has_judge: bool, findings: Findings) -> list[str]:
        metrics = self._answer_metrics(has_judge, findings) if self._lengths else []
        if self._has_tests and not metrics:
            findings.notice(
                "to run the column of tests on the answers, add --rag-metric=code_tests."
            )
        if self._has_sources or not (metrics or self._has_unanswerable):
            metrics.append("recall@5")
        if self._has_unanswerable:
            metrics.append("abstention")
        return metrics

    def _answer_metrics(self, has_judge: bool, findings: Findings) -> list[str]:
        if statistics.median(self._lengths) <= LONG_ANSWER:
            return ["match", "f1"]
        if has_judge:
            return ["correctness"]
        findings.notice(
            "its gold answers are long and there is no judge, so the headline metric is rougeL, "
            "which counts shared words. Name a judge with --rag-judge to score correctness."
        )
        return ["rougeL"]


def _may_join_a_list(case: Case) -> bool:
    answers, passages, ids = case.expected, case.evidence, list(case.relevant)
    return bool(
        (len(ids) == 1 and re.search(r"[,;|\n]", ids[0]))
        or any(map(_UNQUOTED_LIST.fullmatch, answers + passages))
        or (len(passages) == 1 and re.search(r"\S\|\S", passages[0]))
        or (len(answers) == 1 and " | " in answers[0] and "\n" not in answers[0])
    )
