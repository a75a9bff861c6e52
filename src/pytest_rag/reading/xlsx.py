"""What calamine doesn't tell of a zipped workbook: its size, and how cells are shown."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from decimal import ROUND_HALF_UP, Decimal
from functools import partial, reduce
from xml.etree import ElementTree

from pytest_rag.reading.cells import SHEET_ERROR
from pytest_rag.reading.findings import Findings
from pytest_rag.reading.opening import MB

WORKBOOK_BYTES = 1_000 * MB
"""The limit once it is unzipped."""
SHEET_CELLS = 20_000_000
"""The limit for the rectangle from a sheet's first cell to its last."""

Formatters = dict[tuple[int, int], Callable[[object], object]]
"""By row and column from 0: what turns the cell's value into what the sheet shows."""

_BUILT_IN = {"1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%"}
_NUMBER_FORMAT = re.compile(
    r"(?P<before>[^\d#?@]*)(?P<whole>[#,]*0+)(?:\.(?P<fraction>0+))?(?P<after>[^\d#?@,.]*)"
)
_DECORATION = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].')
_CELL = re.compile(rb"<(?:\w+:)?c ([^>]*)(?<!/)>(?!</)")
_REFERENCE = re.compile(rb'\br="([A-Z]+)(\d+)"')
_STYLE = re.compile(rb'\bs="(\d+)"')


def cell_formatters(content: bytes, findings: Findings) -> dict[str, Formatters]:
    """For each sheet by name. A workbook past a limit is rejected before calamine holds it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > WORKBOOK_BYTES:
            size = f"{WORKBOOK_BYTES // MB:,} MB"
            raise findings.error(f"it unzips to more than the limit of {size}. Save it as CSV.")
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        formats = _number_formats(archive)
        return {
            name: _formatters(archive.read(part), formats, findings)
            for name, part in _sheet_parts(archive)
        }


def _sheet_parts(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        for attribute, value in sheet.items():
            if attribute.endswith("}id") and (target := targets.get(value)):
                yield sheet.get("name", ""), target[1:] if target[0] == "/" else f"xl/{target}"


def _number_formats(archive: zipfile.ZipFile) -> dict[int, re.Match[str]]:
    """By style: the formats of percentages, money, fixed decimals and leading zeros."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN | {
        each.get("numFmtId", ""): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    formats = {}
    for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        code = codes.get(style.get("numFmtId", ""), "").partition(";")[0]
        plain = _DECORATION.sub(lambda found: "".join(filter(None, found.groups())), code)
        if understood := _NUMBER_FORMAT.fullmatch(plain):
            formats[index] = understood
    return formats


def _formatters(sheet: bytes, formats: dict[int, re.Match[str]], findings: Findings) -> Formatters:
    formatters: Formatters = {}
    height = width = 0
    for cell in _CELL.finditer(sheet):
        if not (reference := _REFERENCE.search(cell[1])):
            continue
        row = int(reference[2])
        column = reduce(lambda total, letter: total * 26 + letter - 64, reference[1], 0)
        height, width = max(height, row), max(width, column)
        if height * width > SHEET_CELLS:
            raise findings.error(
                f"with the cell {reference[1].decode()}{row}, a sheet spans more than the limit "
                f"of {SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV."
            )
        if b't="e"' in cell[1]:
            formatters[row - 1, column - 1] = lambda _: SHEET_ERROR
        elif (style := _STYLE.search(cell[1])) and int(style[1]) in formats:
            formatters[row - 1, column - 1] = partial(_format_number, formats[int(style[1])])
    return formatters


def _format_number(form: re.Match[str], value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) >= 1e15:
        return value
    places = min(len(form["fraction"] or ""), 10)
    number = Decimal(f"{abs(value):.15g}") * (100 if "%" in form[0] else 1)
    rounded = number.quantize(Decimal(10) ** -places, ROUND_HALF_UP)
    digits = format(rounded, ",f" if "," in form["whole"] else "f")
    digits = digits.zfill(form["whole"].count("0") + (places + 1 if places else 0))
    return f"{'-' if value < 0 else ''}{form['before']}{digits}{form['after']}"
