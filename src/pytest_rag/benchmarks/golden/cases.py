"""Makes a case of one row."""

import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import JsonValue

from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.gold import (
    answers_in,
    documents_in,
    grades_in,
    has_bare_numbers,
    passages_in,
    question_in,
)
from pytest_rag.benchmarks.golden.columns import Columns
from pytest_rag.benchmarks.golden.names import NEGATED
from pytest_rag.model.base import digest
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Document
from pytest_rag.reading.cells import (
    SHEET_ERROR,
    as_flag,
    as_text,
    is_blank,
    name_key,
    unpacked,
)

T = TypeVar("T")


class BadRow(Exception):
    """Reads on from the row's place: "has no question"."""


class GoldenRow:
    def __init__(self, fields: dict[str, Any], columns: Columns) -> None:
        self._fields = fields
        self._columns = columns

    def case(self) -> Case:
        question = self._one("question", question_in)
        if not question:
            raise BadRow("has no question; write one, or delete the row")
        answerable = self._answerable()
        tests = self._one("tests", _tests)
        relevant = self._one("doc_ids", grades_in) or {}
        return Case(
            id=self._one("id", as_text) or "",
            question=question,
            expected=self._all("answer", answers_in) if answerable else [],
            evidence=self._all("evidence", passages_in),
            relevant=relevant,
            answerable=answerable,
            must_pass=bool(self._one("must_pass", as_flag)),
            labels=self._labels(),
            gold={"tests": tests} if tests else {},
        )

    def documents(self, case: Case) -> list[Document]:
        """The row's content. Texts without ids take its gold ids, if there is one for each."""
        found = self._one("content", documents_in) or []
        if len(found) == len(case.relevant) and not any(id for id, _ in found):
            found = [(id, text) for id, (_, text) in zip(case.relevant, found, strict=True)]
        return [Document(id or digest(text)[:12], text=text) for id, text in found]

    def is_in_doubt(self) -> bool:
        cells = self._read("answer", has_bare_numbers) + self._read("evidence", has_bare_numbers)
        return any(has for _, has in cells)

    def _answerable(self) -> bool:
        for name, flag in self._read("answerable", as_flag):
            return flag != (name_key(name) in NEGATED)
        # SQuAD 2.0 on the Hub marks an unanswerable question only by an empty list of spans.
        cells = (self._fields.get(name) for name in self._columns.roles.get("answer", ()))
        return not any(isinstance(cell, dict) and cell.get("text") == [] for cell in cells)

    def _labels(self) -> dict[str, str]:
        labels = {}
        for name in self._columns.labels:
            value = self._fields.get(name)
            items = value if isinstance(value, list) else [value]
            if not any(
                isinstance(item, list | dict | bytes) or item is SHEET_ERROR for item in items
            ):
                labels[name] = ", ".join(_converted(name, item, as_text) for item in items)
        return {name: text for name, text in labels.items() if text}

    def _one(self, role: str, convert: Callable[[Any], T]) -> T | None:
        return next((value for _, value in self._read(role, convert)), None)

    def _all(self, role: str, convert: Callable[[Any], list[str]]) -> list[str]:
        texts = (text for _, cell in self._read(role, convert) for text in cell)
        return list(dict.fromkeys(filter(None, texts)))

    def _read(self, role: str, convert: Callable[[Any], T]) -> list[tuple[str, T]]:
        return [
            (name, _converted(name, self._fields[name], convert))
            for name in self._columns.roles.get(role, ())
            if not is_blank(self._fields.get(name))
        ]


def _converted(name: str, value: object, convert: Callable[[Any], T]) -> T:
    try:
        return convert(value)
    except ValueError as error:
        raise BadRow(f"has a cell under {one_line(name, 40)!r} that {error}") from None


def _tests(value: object) -> JsonValue:
    value = unpacked(value)
    if not isinstance(value, list):
        return as_text(textwrap.dedent(value) if isinstance(value, str) else value)
    return [as_text(textwrap.dedent(str(test))) for test in value]
