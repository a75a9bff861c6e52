"""Opens a report.json, or says what is wrong with it."""

import codecs
import re
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import from_json

from pytest_rag.base.errors import UsageError
from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import one_line
from pytest_rag.model.report import REPORT_FORMAT, Report

REPORT_FILE = "report.json"

_CONFLICT = re.compile(rb"^<{7}(?: |\r?$)", re.MULTILINE)
_REQUIRED = {"format", "verdict", "suites"}
_NAME_ONE = f"Name the {REPORT_FILE} that a run wrote, or its folder."


def read_report(path: Path) -> Report:
    """`path` is a report.json or the folder that holds one."""
    if path.is_dir():
        path = path / REPORT_FILE
    data = _content(path)
    try:
        report = Report.model_validate_json(data)
    # A model with an __init__ of its own reports a missing key as a TypeError.
    except (ValidationError, TypeError) as error:
        raise UsageError(f"{path} {_fault(data, error)}") from error
    if report.format != REPORT_FORMAT or not report.model_fields_set >= _REQUIRED:
        raise UsageError(f"{path} {_fault(data)}")
    return Redactor().masked(report)  # An earlier release masked less.


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except FileNotFoundError as error:
        raise UsageError(
            f"There is no report at {path}: a run writes it only as it ends. {_NAME_ONE}"
        ) from error
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror or error}. {_NAME_ONE}") from error


def _fault(data: bytes, error: Exception | None = None) -> str:
    try:
        content = from_json(data)
    except ValueError as syntax:
        return _syntax_fault(data, str(syntax))
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > REPORT_FORMAT:
        return (
            f"has report format {version}, which is newer than the format {REPORT_FORMAT} that "
            "this release reads. Upgrade pytest-rag."
        )
    if version != REPORT_FORMAT or not content.keys() >= _REQUIRED:
        return f"is not a pytest-rag report: one has a format, a verdict and suites. {_NAME_ONE}"
    problem = str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return f"is damaged ({one_line(problem)}). Run the tests again to write a new report."


def _syntax_fault(data: bytes, problem: str) -> str:
    if conflict := _CONFLICT.search(data):
        line = data.count(b"\n", 0, conflict.start()) + 1
        return (
            f"holds merge-conflict markers (line {line}). Keep one side whole, as with "
            "`git checkout --theirs`, or run the tests again to write a new report."
        )
    if problem.startswith("EOF"):
        state = "truncated" if data.strip() else "empty"
        return f"is {state}. Copy it again, or run the tests again to write a new report."
    return f"is not a pytest-rag report: it is not UTF-8 JSON ({problem}). {_NAME_ONE}"
