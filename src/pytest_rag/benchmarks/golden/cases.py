"""Makes a case of each row of a golden set."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from pydantic import JsonValue

from pytest_rag.base.redaction import MASK, TAG
from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.definition import Row
from pytest_rag.benchmarks.golden.columns import Columns, is_label
from pytest_rag.benchmarks.golden.conversations import AFTER_THE_QUESTION, query_in, turns_in
from pytest_rag.benchmarks.golden.gold_cells import (
    answers_in,
    documents_in,
    grades_in,
    has_bare_numbers,
    notice_bare_numbers,
    passages_in,
    phrases_in,
)
from pytest_rag.benchmarks.golden.layouts import NO_ANSWER
from pytest_rag.benchmarks.golden.names import NEGATED
from pytest_rag.benchmarks.golden.paths import COLUMN, is_path, quoted
from pytest_rag.model.base import digest
from pytest_rag.model.case import Case, Query
from pytest_rag.model.result import CaseResult
from pytest_rag.reading.cells import (
    SHEET_ERROR,
    as_data,
    as_flag,
    as_json,
    as_text,
    is_blank,
    name_key,
    unpacked,
)
from pytest_rag.reading.findings import Findings, Remark
from pytest_rag.reading.own_tables import REVIEW_VERDICT
from pytest_rag.reading.records import Record

T = TypeVar("T")

Content = dict[str, set[str]]
"""The texts of each document, from all rows, sampled or not. Each may quote another part."""

_ANSWERABLE = {"answerable": True, "partial": True, "underspecified": True, "unanswerable": False}
_MARKED = Remark(f"{NO_ANSWER!r} is taken as ragas' mark of an unanswerable question")


class BadRow(Exception):
    """The message follows the row's place: "has no question"."""

    def __init__(self, message: str, column: str | None = None) -> None:
        super().__init__(message)
        self.column = column


def read_cases(
    records: Iterable[Record], columns: Columns, content: Content, findings: Findings
) -> Iterator[Row | tuple[Record, BadRow]]:
    """Documents go to `content`."""
    places: dict[str, str] = {}
    in_doubt = []
    lists = ("answer", "evidence", "must_contain", "must_not_contain")
    for record in records:
        place, row = record.place, _Cells(record.fields, columns)
        try:
            case = row.case()
            if case.id and case.id in places:
                cause = f"repeats the id {one_line(case.id, 80)!r} of {places[case.id]}; change one"
                raise BadRow(cause, columns.roles["id"][0])
            places[case.id] = place
            # As a forbidden phrase, a mask would let the secret itself pass.
            if REVIEW_VERDICT in record.fields and has_a_mask(case):
                raise BadRow("has a secret that the report masked; copy it from the original file")
            _add_documents(row.first("content", documents_in) or [], case, content)
            if any(found for role in lists for found in row.each(role, has_bare_numbers)):
                in_doubt.append(place)
        except BadRow as problem:
            yield record, problem
        else:
            findings.remark(place, row.notes)
            yield Row(place, case)
    notice_bare_numbers(in_doubt, findings)


def has_a_mask(case: Case | CaseResult) -> bool:
    asked = (case.id, case.question, case.history, case.inputs)
    gold = (case.expected, case.evidence, case.relevant, case.must_contain, case.must_not_contain)
    text = str((asked, gold))
    return MASK in text or TAG in text


def input_in(cell: object) -> JsonValue:
    value: JsonValue = as_json(as_data(cell))
    return value


class _Cells:
    """One row's filled cells, by plain name and then by the file's own."""

    def __init__(self, fields: dict[str, Any], columns: Columns) -> None:
        self.notes: set[Remark] = set()
        self._fields = fields
        self._columns = columns
        self._cells: dict[str, dict[str, Any]] = {}
        for role, names in columns.roles.items():
            for name in names:
                if not is_blank(cell := fields.get(name)):
                    self._cells.setdefault(role, {})[name] = cell

    def case(self) -> Case:
        question, history, inputs = self._query()
        answerable = self._is_answerable()
        expected = self._texts("answer", answers_in) if answerable else []
        if any(answer.rstrip(".") == NO_ANSWER for answer in expected):
            self.notes.add(_MARKED)
            answerable, expected = False, []
        tests = self.first("tests", _parse_tests)
        return Case(
            id=self.first("id", as_text) or "",
            question=question,
            history=list(history),
            inputs=dict(inputs),
            expected=expected,
            evidence=self._texts("evidence", passages_in),
            relevant=self.first("doc_ids", lambda cell: grades_in(cell, self.notes)) or {},
            answerable=answerable,
            must_pass=bool(self.first("must_pass", as_flag)),
            must_contain=self._texts("must_contain", phrases_in),
            must_not_contain=self._texts("must_not_contain", partial(phrases_in, forbids=True)),
            labels=self._labels(),
            gold={"tests": tests} if tests else {},
        )

    def each(self, role: str, parse: Callable[[Any], T]) -> list[T]:
        parsed = []
        for name, cell in self._cells[role].items() if role in self._cells else ():
            parsed.append(_parse(name, cell, parse))
            for note in [note for note in self.notes if COLUMN in note.advice]:
                self.notes.remove(note)
                if not self._is_settled(note):
                    path = name if is_path(name) else quoted(name)
                    self.notes.add(note._replace(advice=note.advice.replace(COLUMN, path)))
        return parsed

    def first(self, role: str, parse: Callable[[Any], T]) -> T | None:
        """The other cells are parsed too, since a bad one makes a bad row."""
        return next(iter(self.each(role, parse)), None) if role in self._cells else None

    def _texts(self, role: str, parse: Callable[[Any, set[Remark]], list[str]]) -> list[str]:
        if role not in self._cells:
            return []
        found = self.each(role, lambda cell: parse(cell, self.notes))
        return list(dict.fromkeys(text for texts in found for text in texts if text))

    def _is_settled(self, note: Remark) -> bool:
        """Whether the file has the column that the note's advice would add."""
        return ("answer" if note == AFTER_THE_QUESTION else "doc_ids") in self._columns.roles

    def _query(self) -> Query:
        history = self.first("history", lambda cell: turns_in(cell, self.notes))
        read = partial(query_in, row=self._fields, notes=self.notes)
        if "question" in self._cells:
            query = self.first("question", lambda cell: read(cell, history))
        elif self._fields.keys().isdisjoint(self._columns.roles.get("question", ())):
            query = self.first("history", lambda _: read(None, history))
        else:
            query = None
        if not (query and query.question):
            raise BadRow("has no question; write one, or delete the row")
        inputs = {
            keyword: _parse(name, self._fields[name], input_in)
            for keyword, names in self._columns.inputs.items()
            for name in reversed(names)
            if not is_blank(self._fields.get(name))
        }
        return query._replace(inputs=inputs) if inputs else query

    def _is_answerable(self) -> bool:
        if "answerable" in self._cells:
            is_negated = name_key(next(iter(self._cells["answerable"]))) in NEGATED
            return bool(self.first("answerable", partial(_answerable_in, is_negated=is_negated)))
        # SQuAD 2.0 on the Hub marks an unanswerable question only by an empty list of spans.
        answers = self.each("answer", as_data)
        return not any(isinstance(cell, dict) and cell.get("text") == [] for cell in answers)

    def _labels(self) -> dict[str, str]:
        labels = {}
        for name in (name for name in self._fields if name in self._columns.labels):
            value = as_data(self._fields[name])
            items = value if isinstance(value, list) else [value]
            if value is SHEET_ERROR or not is_label(value):
                continue
            if text := ", ".join(_parse(name, item, as_text) for item in items):
                labels[name] = text
        return labels


def _answerable_in(cell: object, is_negated: bool) -> bool:
    data = as_data(cell)
    text = as_text(data[0] if isinstance(data, list) and len(data) == 1 else cell)
    return _ANSWERABLE[text.lower()] if text.lower() in _ANSWERABLE else as_flag(text) != is_negated


def _add_documents(found: list[tuple[str, str]], case: Case, content: Content) -> None:
    """Texts without ids take the row's gold ids, if there is one for each."""
    if len(found) == len(case.relevant) and not any(id for id, _ in found):
        found = [(id, text) for id, (_, text) in zip(case.relevant, found, strict=True)]
    for id, text in found:
        content.setdefault(id or digest(text)[:12], set()).add(text)


def _parse(name: str, value: object, parse: Callable[[Any], T]) -> T:
    try:
        return parse(value)
    except ValueError as error:
        raise BadRow(f"has a cell under {one_line(name, 60)!r} that {error}", name) from None


def _parse_tests(value: object) -> JsonValue:
    value = unpacked(value)
    if not isinstance(value, list):
        return as_text(textwrap.dedent(value) if isinstance(value, str) else value)
    return [as_text(textwrap.dedent(str(test))) for test in value]
