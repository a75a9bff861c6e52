"""report.json: indented, but with a line for each case, so that it streams and greps."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError, from_json

from pytest_rag.base.errors import UsageError, validation_problem
from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import one_line, well_formed
from pytest_rag.model.report import REPORT_FORMAT, Report

REPORT_FILE = "report.json"

_CONFLICT = re.compile(rb"^(?:<{7}|>{7})(?: |\r?$)|^={7}\r?$", re.MULTILINE)
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")
_REQUIRED = {"format", "verdict", "suites"}
_NAME_ONE = f"Name the {REPORT_FILE} that a run wrote, or its folder."
_REPLACE_IT = "Restore the file, or run the tests again to write a new report."


def render_json(report: Report) -> Iterator[str]:
    yield _up_to_list(report, "suites")
    for suite_number, suite in enumerate(report.suites):
        yield ",\n" if suite_number else "\n"
        yield "    " + _up_to_list(suite, "cases").replace("\n", "\n    ")
        for case_number, case in enumerate(suite.cases):
            yield f"{',' if case_number else ''}\n        {_dump(case)}"
        yield "\n      ]\n    }"
    yield "\n  ]\n}\n"


def _up_to_list(model: BaseModel, name: str) -> str:
    """The model's other fields, then the opening of the named list."""
    others = _dump(model, indent=2, exclude={name}).removesuffix("\n}")
    return f'{others},\n  "{name}": ['


def _dump(model: BaseModel, indent: int | None = None, exclude: set[str] | None = None) -> str:
    try:
        return model.model_dump_json(indent=indent, exclude=exclude)
    except PydanticSerializationError:
        # A lone surrogate, as from a file name in another encoding, must not cost the report.
        loose = json.dumps(model.model_dump(exclude=exclude))
        strict = json.loads(loose, parse_constant=lambda _: None)
        return well_formed(json.dumps(strict, indent=indent, ensure_ascii=False))


def json_line(value: object) -> str:
    """Readable in any script, and one line in any editor."""
    text = json.dumps(value, ensure_ascii=False)
    return _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def read_report(path: Path) -> Report:
    """`path` is a report.json or the folder that holds one."""
    if path.is_dir():
        path = path / REPORT_FILE
    try:
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        report = Report.model_validate_json(content)
    except FileNotFoundError as error:
        raise UsageError(
            f"There is no report at {path}: a run writes it only as it ends. {_NAME_ONE}"
        ) from error
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror or error}. {_NAME_ONE}") from error
    except (ValidationError, TypeError) as error:
        _check_is_report(content, path)
        raise UsageError(f"{path} {describe_damage(error)}. {_REPLACE_IT}") from error
    if report.format != REPORT_FORMAT or not report.model_fields_set >= _REQUIRED:
        _check_is_report(content, path)
    return Redactor().masked(report)  # An earlier release masked less.


def _check_is_report(content: bytes, path: Path) -> None:
    try:
        data = from_json(content)
    except ValueError as error:
        if problem := describe_broken_json(content):
            raise UsageError(f"{path} {problem}. {_REPLACE_IT}") from None
        raise UsageError(
            f"{path} is not a pytest-rag report: it is not UTF-8 JSON ({error}). {_NAME_ONE}"
        ) from None
    version = data.get("format") if isinstance(data, dict) else None
    check_format(path, version, REPORT_FORMAT)
    if version != REPORT_FORMAT or not data.keys() >= _REQUIRED:
        raise UsageError(
            f"{path} is not a pytest-rag report: it lacks format, verdict or suites. {_NAME_ONE}"
        )


def check_format(path: Path, version: object, newest: int) -> None:
    if isinstance(version, int) and version > newest:
        raise UsageError(
            f"{path} has format {version}, which is newer than the format {newest} that this "
            "release reads. Upgrade pytest-rag with `pip install --upgrade pytest-rag`."
        )


def describe_broken_json(content: bytes) -> str | None:
    """What happened to a stored file that no longer parses, if that can be told."""
    if conflict := _CONFLICT.search(content):
        line = content.count(b"\n", 0, conflict.start()) + 1
        return f"has merge-conflict markers (line {line})"
    if content.startswith(b"version https://git-lfs"):
        return "is only a Git LFS pointer; `git lfs pull` fetches its content"
    try:
        from_json(content)
    except ValueError as error:
        if str(error).startswith("EOF"):
            return "is truncated" if content.strip() else "is empty"
    return None


def describe_damage(error: ValidationError | TypeError) -> str:
    """A model with an __init__ of its own, as Score has, reports a missing key as a TypeError."""
    problem = validation_problem(error) if isinstance(error, ValidationError) else error
    return f"is damaged ({one_line(str(problem))})"
