"""Cells of the tables that we write, which no spreadsheet may run, and how they are read back."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pytest_rag.reading.cells import BadCell, is_blank
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.records import Record

DRAFT_ORIGIN = "draft_origin"
REVIEW_VERDICT, REVIEW_ABSTAINED = "review_verdict", "review_abstained"
JSON_COLUMN = "json:"
"""In a review, it begins the name of a column whose values a plain cell would change."""
BETWEEN_ANSWERS = " | "
LONGEST_CELL = 16_000
"""In cases.csv. Excel holds 32,767 UTF-16 units in a cell, and a character may take two."""

_CASES_CSV = {"excused", "question", "expected", "answer"}
# A text that only looks guarded gets a guard too, so that taking one off is always right.
_FORMULA = re.compile(r"'*(?:[\s\ufeff\u200b]*[=+\-@＝＋－＠]|\t)")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f]")


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def fits_a_cell(value: object) -> bool:
    return isinstance(value, str) and not _CONTROL.search(value)


def list_cell(items: Sequence[object]) -> str:
    """One text stands bare where it can't be taken for a list or a formula."""
    match items:
        case []:
            return ""
        case [str(text)] if text[:1].isalnum() and fits_a_cell(text):
            return text
    return json.dumps(items, ensure_ascii=False)


def restored(records: Iterable[Record], findings: Findings) -> Iterator[Record]:
    """Undoes what was done to a draft, a review or a cases.csv. Other tables pass unchanged."""
    split, cut = [], []
    for place, fields in records:
        if REVIEW_VERDICT in fields or DRAFT_ORIGIN in fields:
            fields = dict(_decoded(name, cell) for name, cell in _unguarded(fields).items())
        elif fields.keys() >= _CASES_CSV:
            if any(map(_is_cut, fields.values())):
                cut.append(place)
            fields = _unguarded(fields)
            if _is_joined(fields["expected"]):
                fields["expected"] = fields["expected"].split(BETWEEN_ANSWERS)
                split.append(place)
            if fields.get("status") in ("errored", "not_run") and is_blank(fields["answer"]):
                fields["answer"] = None
        yield Record(place, fields)
    if split:
        findings.notice(
            f"as in a run's cases.csv, {BETWEEN_ANSWERS!r} separates gold answers "
            f'({some(split)}). Where it is part of one, write ["this | that"].'
        )
    if cut:
        findings.notice(
            f"the run that wrote it cut a cell at {LONGEST_CELL:,} characters ({some(cut)}). "
            "Put the whole text back."
        )


def _unguarded(fields: dict[str, Any]) -> dict[str, Any]:
    def bare(cell: Any) -> Any:
        return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell

    return {bare(name): bare(cell) for name, cell in fields.items()}


def _decoded(name: str, cell: object) -> tuple[str, object]:
    if name.startswith(JSON_COLUMN) and isinstance(cell, str) and not is_blank(cell):
        try:
            cell = json.loads(cell)
        except (ValueError, RecursionError):
            cell = BadCell(f"is not JSON, as a column named {JSON_COLUMN}... must be; quote a text")
    return name.removeprefix(JSON_COLUMN), cell


def _is_cut(cell: object) -> bool:
    return isinstance(cell, str) and len(cell) >= LONGEST_CELL and cell.endswith("...")


def _is_joined(cell: object) -> bool:
    """On several lines the bars are a table's, and in a list they are an item's."""
    return (
        isinstance(cell, str)
        and BETWEEN_ANSWERS in cell
        and "\n" not in cell.strip()
        and not re.fullmatch(r"""\[\s*["'“‘].*\]""", cell.strip())
    )
