"""The JMESPath expressions of --rag-columns, followed into a row."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any

from pytest_rag.base.text import one_line
from pytest_rag.reading.cells import BadCell, as_data
from pytest_rag.reading.findings import Remark

COLUMN = "<column>"
"""In a remark's advice, it stands for the column of the cell."""

_SYNTAX = re.compile(r"""[.\[({|&!=<>@*"'`]""")
_EACH = re.compile(r"\[\*?\](?:\.|$)")
_NONE = Remark("a row whose list of questions is empty is left out")
_SEVERAL = Remark("a row holds several questions, and each is a case with the rest of that row")


def is_path(name: str) -> bool:
    return _SYNTAX.search(name) is not None


def names_in(path: str) -> list[str]:
    """The columns and fields that it mentions."""
    return [within or bare for within, bare in re.findall(r'"([^"]*)"|([^\W\d]\w*)', path)]


def search(path: str, row: object) -> Any:
    """None where it finds nothing, or is no expression: a header may hold any character."""
    from jmespath.exceptions import JMESPathError

    if (expression := _compiled(path)) is None:
        return None
    try:
        found = expression.search(row)
    except (JMESPathError, TypeError, ValueError) as error:
        return BadCell(f"can't be followed ({one_line(str(error), 120)})")
    return None if found == [] else found


def follow(
    paths: Collection[str], given: Mapping[str, str], fields: Mapping[str, Any], notes: set[Remark]
) -> Iterator[dict[str, Any]]:
    """The cell that each path reaches. Where the question's reaches several, once for each."""
    row = {name: as_data(cell) for name, cell in fields.items()}
    cells = {}
    for path in paths:
        # One level in, a name may hold any character without quotes.
        outer, _, key = path.partition(".")
        if isinstance(row.get(outer), dict) and key in row[outer]:
            cells[path] = row[outer][key]
        elif (found := search(path, row)) is not None:
            cells[path] = found
    question, answer = given.get("question"), given.get("answer", "")
    asked = cells.get(question or "")
    if question and _EACH.search(question) and row.get(next(iter(names_in(question)), "")) == []:
        notes.add(_NONE)
    elif question and isinstance(asked, list) and all(isinstance(each, str) for each in asked):
        notes.update([_SEVERAL] if len(asked) > 1 else [])
        rows = list(_for_each(question, {path: path for path in cells}, row))
        # Two lists side by side, as in questions[] and answers[].
        beside = cells.get(answer) if len(rows) > 1 else None
        if isinstance(beside, list) and len(beside) == len(rows) and rows[0].get(answer) == beside:
            rows = [each | {answer: gold} for each, gold in zip(rows, beside, strict=True)]
        yield from rows
    else:
        yield cells


def _for_each(question: str, paths: dict[str, str], value: Any) -> Iterator[dict[str, Any]]:
    """`paths` has what remains of each. Those that run through the same list stay together."""
    each = _EACH.search(paths[question])
    prefix = paths[question][: each.end()] if each else None
    inner = {
        name: path.removeprefix(prefix) or "@"
        for name, path in paths.items()
        if prefix and path.startswith(prefix)
    }
    cells = {name: search(path, value) for name, path in paths.items() if name not in inner}
    items = search(prefix.rstrip("."), value) if prefix else None
    if not each:
        yield cells
    for item in items if isinstance(items, list) else ():
        yield from (cells | more for more in _for_each(question, inner, item))


def leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    """Each text within the value, with the path that reaches it and those like it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(f"{path}.{quoted(str(key))}", inner)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(f"{path}[]", item)
    elif isinstance(value, str | int | float) and str(value).strip():
        yield path, str(value)


def quoted(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else json.dumps(name, ensure_ascii=False)


@lru_cache(maxsize=256)
def _compiled(path: str) -> Any:
    import jmespath

    try:
        return jmespath.compile(path)
    except (jmespath.exceptions.JMESPathError, RecursionError):
        return None
