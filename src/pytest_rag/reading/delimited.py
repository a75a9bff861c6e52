"""CSV and TSV, with whichever separator makes sense of the header.

The csv module either rejects a space after a closing quote and a cell such as
`"Hamlet" is by whom?`, or else drops the quotes and swallows rows silently.
"""

import re
from collections.abc import Iterator
from itertools import islice

from pytest_rag.reading.grids import HEADER_WITHIN, GridRow, RoleOf, find_header, skip_blank

# First, so that it wins a tie: a file of one column is not split at its commas.
_NO_SEPARATOR = "\x1f"
_SEPARATORS = (_NO_SEPARATOR, ",", ";", "\t", "|")
_EXCEL_TEXT = re.compile(r'="([^"]*)"')


def delimited_rows(text: str, role_of: RoleOf) -> list[GridRow]:
    def likelihood(separator: str) -> tuple[int, ...]:
        rows = list(islice(skip_blank(_rows(text, separator)), HEADER_WITHIN))
        header = find_header(rows, role_of)
        width = len(rows[-header.earliness].cells) if rows else 0
        even_rows = sum(len(row.cells) == width for row in rows)
        # A Markdown table in a cell may have more of the known names than the real header.
        is_plain = header.roles > 0 and header.width > 1 and even_rows == len(rows)
        return is_plain, header.roles, header.width > 1, even_rows, header.width

    return list(skip_blank(_rows(text, max(_SEPARATORS, key=likelihood))))


def _rows(text: str, separator: str) -> Iterator[GridRow]:
    between = re.escape(separator)
    padding = " *" if separator == "\t" else "[ \t]*"
    cell = re.compile(
        rf'(?:{padding}"([^"]*(?:""[^"]*)*)"{padding}|([^{between}\n]*))({between}|\n|\Z)'
    )
    cells: list[str] = []
    problem = ""
    number = line = 1
    inner_lines = 0
    for found in cell.finditer(text):
        quoted, bare, end = found.groups()
        if quoted is not None:
            inner_lines += quoted.count("\n")
            bare = quoted.replace('""', '"')
        elif '"' in bare:
            problem = problem or _quoting_problem(bare.strip(), separator)
        if bare.startswith('="') and (guarded := _EXCEL_TEXT.fullmatch(bare)):
            bare = guarded[1]
        cells.append(bare)
        if end != separator:
            place = f"line {line}" if line == number else f"row {number} (line {line})"
            yield GridRow(place, cells, problem)
            number, line = number + 1, line + inner_lines + 1
            cells, problem, inner_lines = [], "", 0


def _quoting_problem(bare: str, separator: str) -> str:
    if not bare.startswith('"'):
        return ""
    if bare.count('"') % 2:
        return (
            "has a double quote that doesn't pair up; close it, and write one inside a cell twice"
        )
    if bare.endswith('"') and (separator != "\t" or '\\"' in bare):
        return 'has a lone double quote inside a quoted cell; write it twice ("")'
    return ""
