"""The sheet of an Excel or OpenDocument workbook that holds the table."""

import inspect
import io
from pathlib import Path
from typing import Any

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.text import one_line
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.grids import GridRow, RoleOf, find_header, skip_blank
from pytest_rag.reading.opening import whole_bytes
from pytest_rag.reading.xlsx import Formatters, cell_formatters


def workbook_rows(
    path: Path, sheet: str | None, role_of: RoleOf, findings: Findings
) -> list[GridRow]:
    sheets = _sheets(whole_bytes(path), sheet, findings)
    fits = {name: find_header(rows, role_of).roles for name, rows in sheets.items() if rows[1:]}
    if not fits:
        return []
    best = max(fits, key=fits.__getitem__)
    rivals = [name for name, fit in fits.items() if fit and fit >= min(2, fits[best])]
    if len(rivals) > 1:
        raise findings.error(
            f"the sheets {some([repr(name) for name in rivals], 10)} each hold a table. Keep one, "
            f"or for a golden set name one: --rag-split={one_line(best, 60)!r}."
        )
    if len(fits) > 1:
        findings.notice(f"of its sheets, {one_line(best, 60)!r} was read.")
    return sheets[best]


def _sheets(content: bytes, wanted: str | None, findings: Findings) -> dict[str, list[GridRow]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        formatters = cell_formatters(content, findings) if content.startswith(b"PK") else {}
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [
            each.name
            for each in workbook.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet
            and (each.name == wanted if wanted else each.visible == SheetVisibleEnum.Visible)
        ]
        if wanted and not names:
            known = workbook.sheet_names
            raise findings.error(
                f"there is no sheet {wanted!r}.{suggest(wanted, known)} It has {some(known, 10)}."
            )
        # From 0.12, which needs Python 3.11, calamine warns unless it is asked for merged cells.
        asks = "load_merged_cells" in inspect.signature(workbook.get_sheet_by_name).parameters
        options: dict[str, Any] = {"load_merged_cells": True} if asks else {}
        return {
            name: _rows(workbook.get_sheet_by_name(name, **options), formatters.get(name, {}))
            for name in names
        }
    except UsageError:
        raise
    except Exception as error:  # A damaged zip or XML part can raise anything.
        raise findings.error(
            f"it can't be read as a workbook ({one_line(str(error), 100)}). "
            "Save it again as .xlsx, with no password."
        ) from error


def _rows(sheet: Any, formatters: Formatters) -> list[GridRow]:
    grid = sheet.to_python(skip_empty_area=False)
    for (row, column), formatter in formatters.items():
        if row < len(grid) and column < len(grid[row]):
            grid[row][column] = formatter(grid[row][column])
    # A merged cell stands for each row that it spans, but doesn't make a blank row a case.
    rows = list(skip_blank(GridRow(f"row {number}", cells) for number, cells in enumerate(grid, 1)))
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for cells in grid[top + 1 : bottom + 1]:
            if left < len(cells):
                cells[left] = grid[top][left]
    return rows
