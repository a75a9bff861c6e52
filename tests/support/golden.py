"""Writes golden sets the ways that people save them, and loads them."""

import json

from pytest_rag.benchmarks.definition import DataRequest
from pytest_rag.benchmarks.golden.loading import load_golden_set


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
