"""A table that a person keeps, in whichever format and layout, as records."""

import json
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pytest_rag.reading.cells import WrittenNumber
from pytest_rag.reading.delimited import delimited_rows
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.grids import GridRow, RoleOf, grid_records, roles_among, skip_blank
from pytest_rag.reading.json_stream import TOO_DEEP, BadJson, JsonStream, nests_too_deep
from pytest_rag.reading.opening import first_bytes, first_text, open_text, read_text, suffix_of
from pytest_rag.reading.own_tables import restored
from pytest_rag.reading.records import Record, is_parquet, read_records, unreadable

Layout = Callable[[dict[str, Any]], Iterable[Record] | None]
"""The records of a file that is one JSON or YAML object, if the caller knows its layout."""

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_LINES = (".jsonl", ".ndjson")


def read_table(
    path: Path,
    role_of: RoleOf,
    findings: Findings,
    *,
    sheet: str | None = None,
    layout: Layout | None = None,
) -> Iterator[Record]:
    """Bad rows go to `findings`. The names that `role_of` knows tell where the table is."""
    return restored(_table(path, role_of, findings, sheet, layout), findings)


def _table(
    path: Path, role_of: RoleOf, findings: Findings, sheet: str | None, layout: Layout | None
) -> Iterator[Record]:
    if is_workbook(path):
        from pytest_rag.reading.workbook import workbook_rows

        return grid_records(workbook_rows(path, sheet, role_of, findings), role_of, findings)
    if sheet:
        return _records(_named_list(path, sheet, findings), role_of, findings)
    if is_parquet(path) or suffix_of(path) == ".parquet":
        return read_records(path)
    if (values := _values(path, findings)) is None:
        return grid_records(delimited_rows(read_text(path, findings), role_of), role_of, findings)
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(document := first[0][1], dict):
        if layout and (known := layout(document)) is not None:
            return iter(known)
        first = _rows_within(document, role_of, findings) or first
    return _records(chain(first, values), role_of, findings)


def _values(path: Path, findings: Findings) -> Iterator[tuple[str, Any]] | None:
    if suffix_of(path) in (".yaml", ".yml"):
        return _yaml_values(path, findings)
    return _json_values(path, findings) if _is_json(path) else None


def _named_list(path: Path, name: str, findings: Findings) -> Iterator[tuple[str, Any]]:
    first = [] if is_parquet(path) else list(islice(_values(path, findings) or (), 2))
    document = first[0][1] if len(first) == 1 else None
    if not (isinstance(document, dict) and isinstance(document.get(name), list)):
        raise findings.error(
            f"it has no split or sheet {some([repr(name)])}. Leave --rag-split out."
        )
    return iter(_numbered(document[name]))


def is_workbook(path: Path) -> bool:
    return first_bytes(path).startswith((_ZIP, _OLD_EXCEL))


def _is_json(path: Path) -> bool:
    start = "".join(first_text(path).split())
    return suffix_of(path) in (".json", *_LINES) or start.startswith(('{"', '[{"'))


def _json_values(path: Path, findings: Findings) -> Iterator[tuple[str, Any]]:
    decoder = json.JSONDecoder(parse_float=WrittenNumber, object_pairs_hook=_fields, strict=False)
    on_bad = findings.problems.append if suffix_of(path) in _LINES else None
    with open_text(path, findings) as stream:
        try:
            for place, value in JsonStream(stream, decoder).rows(on_bad):
                if nests_too_deep(value):
                    raise BadJson(f"{place}: {TOO_DEEP}")
                yield place, value
        except BadJson as error:
            raise unreadable(path, error) from None


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"{some([repr(name)])} is given twice")
    return fields


def _yaml_values(path: Path, findings: Findings) -> Iterator[tuple[str, Any]]:
    from pytest_rag.reading.yaml_text import yaml_documents

    documents = yaml_documents(read_text(path, findings), findings)
    return iter(
        _numbered(chain(*(each if isinstance(each, list) else [each] for each in documents)))
    )


def _numbered(rows: Iterable[Any]) -> list[tuple[str, Any]]:
    return [(f"row {number}", row) for number, row in enumerate(rows, 1)]


def _records(
    values: Iterator[tuple[str, Any]], role_of: RoleOf, findings: Findings
) -> Iterator[Record]:
    for position, (place, value) in enumerate(values):
        if isinstance(value, dict):
            yield Record(place, {str(name).strip(): cell for name, cell in value.items()})
        elif position == 0 and isinstance(value, list):
            rows = (
                GridRow(where, cells if isinstance(cells, list) else [cells])
                for where, cells in chain([(place, value)], values)
            )
            yield from grid_records(list(skip_blank(rows)), role_of, findings)
        elif value is not None:
            findings.problems.append(
                f"{place} is a single value; write each row as an object with named fields"
            )


def _rows_within(
    document: dict[str, Any], role_of: RoleOf, findings: Findings
) -> list[tuple[str, Any]] | None:
    """The rows of an object that is a whole table. None if it is one row."""
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [("the header", document["columns"]), *_numbered(document["data"])]
    if tables := _wrapped(document, role_of):
        if len(tables) > 1:
            flag = f"--rag-split={shlex.quote(str(tables[0]))}"
            raise findings.error(f"{some(tables)} each hold rows. Say {flag} to choose one.")
        return _numbered(document[tables[0]])
    known = [value for name, value in document.items() if role_of(str(name))]
    if not all(isinstance(value, list | dict) for value in known):
        return None
    if not known and document and all(isinstance(row, dict) for row in document.values()):
        inner = next(iter(document.values()))
        if len(document) == 1 and (rows := _rows_within(inner, role_of, findings)):
            return rows
        return [(f"row {name!r}", _keyed(name, row, role_of)) for name, row in document.items()]
    return _from_columns(document, findings)


def _keyed(key: str, row: dict[str, Any], role_of: RoleOf) -> dict[str, Any]:
    return row if any(role_of(str(name)) == "id" for name in row) else {"id": key, **row}


def _wrapped(document: dict[str, Any], role_of: RoleOf) -> list[str]:
    """The keys of the lists whose items look more like rows than the object itself does."""
    fits = {
        name: roles_among(value[0], role_of)
        for name, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    best = max(fits.values(), default=0)
    beside = roles_among(document.keys() - fits.keys(), role_of)
    return (
        [name for name, fit in fits.items() if fit == best] if best > beside or not beside else []
    )


def _from_columns(document: dict[str, Any], findings: Findings) -> list[tuple[str, Any]] | None:
    columns = list(document.values())
    if all(isinstance(column, dict) for column in columns):
        indexes = dict.fromkeys(chain(*columns))
        return _numbered({name: document[name].get(at) for name in document} for at in indexes)
    lists = {name: column for name, column in document.items() if isinstance(column, list)}
    if len({len(column) for column in lists.values()}) > 1:
        lengths = [f"{name} has {len(column)}" for name, column in lists.items()]
        raise findings.error(
            f"its columns differ in length ({some(lengths, 6)}). Give each a value for every row."
        )
    return _numbered(
        dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)
    )
