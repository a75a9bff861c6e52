"""promptfoo's tests: their defaults, templates, files and assertions."""

import csv
import re
from pathlib import Path
from typing import Any

from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.golden.layouts import ASSERTION_TYPE, ASSERTIONS
from pytest_rag.benchmarks.golden.names import CLEAR, role_in, role_of
from pytest_rag.reading.cells import BadCell, as_data, is_blank
from pytest_rag.reading.findings import Findings, Remark
from pytest_rag.reading.opening import read_text
from pytest_rag.reading.records import Record

ROLES = {"vars": "question", "assert": "answer"}
"""What its tests hold one level down. It tells them from its list of providers."""

EXPECTED = re.compile(r"__expected\d*")
_ASSERTION = re.compile(
    rf"(?P<type>(?:not-)?(?:{ASSERTION_TYPE}))(?:\([\d.]+\))?(?::(?P<value>.*))?", re.DOTALL
)
_TYPES = {role: types.split() for role, types in ASSERTIONS.items()}
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_TEMPLATE = re.compile(r"\{[{%]")
_FILE = "file://"
_TEXT_FILES = (".txt", ".md")
_UNCHECKED = Remark(
    "only assertions on the answer's words, and is-refusal, are read; others are not checked"
)


def is_test(fields: dict[str, Any]) -> bool:
    is_nested = any(isinstance(as_data(fields.get(name)), dict | list) for name in ROLES)
    return is_nested or any(map(EXPECTED.fullmatch, fields))


def tests_of(config: dict[str, Any], findings: Findings) -> list[Record] | None:
    """Each with what `defaultTest` adds. None unless it is a configuration that needs that."""
    tests, default = config.get("tests"), config.get("defaultTest")
    listed: list[Any] = tests if isinstance(tests, list) else [tests]
    if files := [each for each in (*listed, default) if str(each).startswith(_FILE)]:
        name = one_line(str(files[0]).removeprefix(_FILE))
        is_all = len(listed) == 1 and default is None
        advice = f"Say --rag-benchmark={name} to read that." if is_all else "Paste them in."
        raise findings.error(f"it takes tests from {name}, which is not followed. {advice}")
    if tests and config.get("scenarios"):
        findings.notice("its scenarios are left out. Write them as tests.")
    if not (isinstance(default, dict) and all(isinstance(test, dict) for test in listed)):
        return None

    if isinstance(shared := default.get("assert"), list):
        marked = [{**each, "is_default": True} for each in shared if isinstance(each, dict)]
        default = {**default, "assert": marked}

    def completed(test: dict[str, Any]) -> dict[str, Any]:
        merged = default | test
        for name, both in (("vars", dict), ("metadata", dict), ("assert", list)):
            if isinstance(own := test.get(name), both) and isinstance(default.get(name), both):
                merged[name] = own + default[name] if name == "assert" else default[name] | own
        return {name: value for name, value in merged.items() if name != "options"}

    return [Record(f"row {number}", completed(test)) for number, test in enumerate(listed, 1)]


def read_test(fields: dict[str, Any], folder: Path | None, notes: set[Remark]) -> dict[str, Any]:
    """`fields` has the variables as columns. The assertions become columns too."""
    fields = dict(fields)
    given = as_data(fields.pop("assert")) if isinstance(as_data(fields.get("assert")), list) else []
    assertions = [each for each in given if isinstance(each, dict)]
    for name in [name for name in fields if EXPECTED.fullmatch(name)]:
        if cell := str(fields.pop(name) or "").strip():
            assertions.append(_assertion_in(cell))
    variables = {
        name: value if role_of(name) == "doc_ids" else _from_file(value, folder)
        for name, value in fields.items()
    }
    row = {name: _filled(value, variables) for name, value in variables.items()}

    # Under a threshold, a test may pass although some of its assertions fail.
    all_count = is_blank(row.get("threshold")) and is_blank(row.get("__threshold"))
    has_answer = False
    refuses = any(each.get("type") in _TYPES["unanswerable"] for each in assertions)
    for each in assertions:
        kind, value = each.get("type"), _filled(_from_file(each.get("value"), folder), row)
        roles = [role for role, types in _TYPES.items() if str(kind).partition(":")[0] in types]
        # What every answer must hold, or a refusal, is no gold answer.
        is_shared = each.get("is_default") and value == each.get("value")
        if "answer" in roles and not (has_answer or refuses or is_shared):
            has_answer = True
            if not any(role_in(CLEAR, name) == "answer" and row[name] == value for name in row):
                row["__expected"] = value
        elif "unanswerable" in roles:
            row["unanswerable"] = True
        elif all_count and (role := next((r for r in roles if r.startswith("must_")), None)):
            own = row.get(role) or []
            row[role] = [*(own if isinstance(own, list) else [own]), *_listed(kind, value)]
        else:
            notes.add(_UNCHECKED)
    return row


def _assertion_in(cell: str) -> dict[str, Any]:
    found = _ASSERTION.fullmatch(cell)
    # A word such as cost is likelier to be the answer than an assertion without its value.
    is_word = found and found["value"] is None and "-" not in cell
    if found is None or is_word or (cell.startswith(_FILE) and cell.endswith(_TEXT_FILES)):
        return {"type": "equals", "value": cell}
    kind, value = found["type"], (found["value"] or "").strip()
    return {"type": kind, "value": _listed(kind, value) if kind.endswith("-any") else value}


def _listed(kind: object, value: object) -> list[Any]:
    if isinstance(value, str) and str(kind).endswith(("-any", "-all")):
        line = re.sub(r'\\(["\\])', lambda found: found[1].replace('"', '""'), value)
        return next(csv.reader([" ".join(line.splitlines())], skipinitialspace=True), [])
    return value if isinstance(value, list) else [value]


def _from_file(value: Any, folder: Path | None) -> Any:
    if isinstance(value, list):
        return [_from_file(item, folder) for item in value]
    if not (isinstance(value, str) and value.startswith(_FILE)):
        return value
    path = (folder or Path()) / value.removeprefix(_FILE)
    if folder is None:
        cause = "a data set from elsewhere may not read your files"
    elif path.suffix.lower() not in _TEXT_FILES:
        cause = f"only {' and '.join(_TEXT_FILES)} files are read"
    elif not path.is_file():
        cause = "there is no such file"
    else:
        return read_text(path, Findings(path.name))
    return BadCell(f"is {one_line(value, 80)}, but {cause}; write the text in its place")


def _filled(value: Any, variables: dict[str, Any]) -> Any:
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if not (isinstance(value, str) and _TEMPLATE.search(value)):
        return value
    if (whole := _VARIABLE.fullmatch(value.strip())) and isinstance(variables.get(whole[1]), list):
        return variables[whole[1]]

    def text_of(found: re.Match[str]) -> str:
        known = variables.get(found[1])
        return str(known) if isinstance(known, str | int | float) else found[0]

    text = _VARIABLE.sub(text_of, value)
    if re.search(r"\{\{.{0,200}\}\}|\{%", text):
        return BadCell(f"is the template {one_line(value, 60)}; write the text in its place")
    return text
