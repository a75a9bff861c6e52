"""Writes golden sets the ways that people save them, and loads them."""

import csv
import io
import json

from pytest_rag.benchmarks.definition import DataRequest
from pytest_rag.benchmarks.golden.loading import build_golden_set, load_golden_set
from pytest_rag.reading.findings import Findings
from pytest_rag.reading.records import Record


def saved(folder, name, content):
    """`content` is bytes, text, or rows or an object for a JSON or JSON Lines file."""
    if name.endswith(".jsonl") and isinstance(content, list):
        content = "".join(json.dumps(row) + "\n" for row in content)
    elif isinstance(content, list | dict):
        content = json.dumps(content)
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def loaded(path, **request):
    return load_golden_set(DataRequest(str(path), **request), path)


def dataset(*rows, **request):
    records = [Record(f"row {number}", row) for number, row in enumerate(rows, 1)]
    findings = Findings("set")
    built, _ = build_golden_set(lambda _: records, DataRequest("set", **request), findings)
    findings.raise_problems()
    return built


def notices(dataset):
    return "\n".join(dataset.notices)


def as_csv(rows, dump=json.dumps):
    """Lists and objects become cells, as an export writes them."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    for row in rows:
        writer.writerow({n: dump(c) if isinstance(c, list | dict) else c for n, c in row.items()})
    return text.getvalue()


def pairs(dataset):
    return [(case.question, case.expected) for case in dataset.cases]


def workbook(**sheets):
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def parquet(path, **columns):
    from arro3.core import Array, DataType, Table
    from arro3.io import write_parquet

    arrays = {name: Array(values, DataType.string()) for name, values in columns.items()}
    write_parquet(Table.from_pydict(arrays), str(path))
    return path
