"""From rows of cells to records: finds the header under titles and notes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pytest_rag.base.text import one_line
from pytest_rag.reading.cells import is_blank
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.own_tables import REVIEW_VERDICT
from pytest_rag.reading.records import Record

RoleOf = Callable[[str], str | None]
"""What a column of this name would hold, if the caller knows the name."""

HEADER_WITHIN = 50
"""Rows, not counting blank ones."""

_RULE = re.compile(r":?-{3,}:?")
"""As under the header of a Markdown table."""
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?")


class GridRow(NamedTuple):
    place: str
    cells: Sequence[Any]
    problem: str = ""


class Header(NamedTuple):
    """The greater of two is the likelier."""

    roles: int
    width: int
    earliness: int


def roles_among(names: Iterable[object], role_of: RoleOf) -> int:
    return len({role_of(name) for name in names if isinstance(name, str)} - {None})


def skip_blank(rows: Iterable[GridRow]) -> Iterator[GridRow]:
    return (row for row in rows if not all(map(is_blank, row.cells)))


def find_header(rows: Sequence[GridRow], role_of: RoleOf) -> Header:
    best = Header(0, 0, 0)
    for index, row in enumerate(rows[:HEADER_WITHIN]):
        width = sum(not is_blank(cell) for cell in row.cells)
        roles = roles_among(row.cells, role_of)
        # One known word in a row no wider than those above is a value, not a column's name.
        if roles > 1 or width > best.width:
            best = max(best, Header(roles, width, -index))
    return best


def grid_records(rows: Sequence[GridRow], role_of: RoleOf, findings: Findings) -> Iterator[Record]:
    """`rows` has no blank ones."""
    if not rows:
        return
    start = -find_header(rows, role_of).earliness
    header, body = rows[start], rows[start + 1 :]
    names = _names(header, role_of, findings)
    headings = _trimmed(header.cells)
    _notice_strays(names, body, findings)
    # In a review, "total" can only be a case's id.
    has_remarks, remarks = len(headings) > 1 and REVIEW_VERDICT not in names, []
    for row in body:
        if _trimmed(row.cells[:1]) == headings[:1] and _trimmed(row.cells) == headings:
            continue
        if row is body[0] and all(map(_RULE.fullmatch, _trimmed(row.cells))):
            continue
        if has_remarks and _is_remark(row, last=row is body[-1]):
            remarks.append(row.place)
        elif problem := row.problem or _surplus(row, len(names)):
            findings.problems.append(f"{row.place} {problem}")
        else:
            cells = [*row.cells, *[""] * (len(names) - len(row.cells))]
            pairs = zip(names, cells, strict=False)
            yield Record(row.place, {name: cell for name, cell in pairs if name})
    if remarks:
        findings.notice(f"comments and totals are skipped ({some(remarks)}).")


def _names(header: GridRow, role_of: RoleOf, findings: Findings) -> list[str]:
    names = []
    seen: Counter[str] = Counter()
    for cell in header.cells:
        name = "" if is_blank(cell) else " ".join(str(cell).strip("\ufeff").split())
        seen[name] += 1
        if name and seen[name] > 1:
            if role_of(name):
                raise findings.error(
                    f"{header.place} has two columns named {one_line(name, 60)!r}. Rename one."
                )
            name = f"{name} ({seen[name]})"
        names.append(name)
    return names


def _trimmed(cells: Sequence[Any]) -> list[str]:
    return [str(cell).strip().strip("\ufeff").casefold() for cell in cells if not is_blank(cell)]


def _is_remark(row: GridRow, last: bool) -> bool:
    if last and _TOTAL.fullmatch(_trimmed(row.cells)[0]):
        return True
    return str(row.cells[0]).startswith(("# ", "```")) and len(_trimmed(row.cells)) == 1


def _surplus(row: GridRow, width: int) -> str:
    if all(map(is_blank, row.cells[width:])):
        return ""
    return (
        f"has {len(row.cells)} cells where the header has {width}; "
        "put double quotes around a cell that holds the separator"
    )


def _notice_strays(names: list[str], body: Sequence[GridRow], findings: Findings) -> None:
    # An unnamed first column is the index that pandas and R write.
    unnamed = [index for index, name in enumerate(names) if index and not name]
    if lost := [
        row.place
        for row in body
        if any(not is_blank(row.cells[index]) for index in unnamed if index < len(row.cells))
    ]:
        findings.notice(f"cells in a column with no name are left out ({some(lost)}).")
    widths = Counter([len(names), *(len(row.cells) for row in body)])
    usual = max(len(names), widths.most_common(1)[0][0])
    if wide := [
        row.place
        for row in body
        if len(row.cells) > usual
        and not is_blank(row.cells[len(names) - 1])
        and not _surplus(row, len(names))
    ]:
        findings.notice(
            f"there is a separator too many on {some(wide)}. "
            "If it is part of a cell, put double quotes around that cell."
        )
