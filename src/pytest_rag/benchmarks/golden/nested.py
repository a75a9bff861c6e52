"""Makes flat rows of nested ones, by the layouts that we know and the paths that the user gave."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pytest_rag.benchmarks.golden import promptfoo
from pytest_rag.benchmarks.golden.conversations import is_conversation
from pytest_rag.benchmarks.golden.layouts import (
    FLATTENED,
    GOLD_HOLDERS,
    INPUT_HOLDERS,
    KEYED_BY_ID,
    LABEL_HOLDERS,
    LAYOUTS,
    Layout,
)
from pytest_rag.benchmarks.golden.names import keys, role_of
from pytest_rag.benchmarks.golden.paths import follow, is_path, names_in, search
from pytest_rag.reading.cells import as_data, is_blank, name_key
from pytest_rag.reading.findings import Findings, Remark
from pytest_rag.reading.records import Record

_HOLDERS = frozenset(keys(f"{INPUT_HOLDERS} {GOLD_HOLDERS} {LABEL_HOLDERS}"))
_GOLD_HOLDERS = keys(GOLD_HOLDERS)
_ASKED = ("question", "history")
_MAY_BE_THE_ANSWER = keys("expected expected_output")

Row = dict[str, Any]


def rows_of(document: Row, findings: Findings, given: Mapping[str, str]) -> Iterable[Record] | None:
    """The rows of a file that is one object, if it is not simply a table."""
    questions, relevant, corpus = (document.get(name) for name in KEYED_BY_ID)
    if isinstance(questions, dict) and isinstance(relevant, dict) and isinstance(corpus, dict):
        rows = [
            {"id": key, "question": question, "doc_ids": relevant.get(key)}
            for key, question in questions.items()
        ]
        for row in rows[:1]:
            row["content"] = [{"id": key, "text": text} for key, text in corpus.items()]
        return [Record(f"row {row['id']!r}", row) for row in rows]
    if (tests := promptfoo.tests_of(document, findings)) is not None:
        return tests
    path = given.get("question", "")
    is_reached = is_path(path) and search(path, document) is not None
    return [Record("row 1", document)] if is_reached or _is_one_row(document, given) else None


def flatten(
    records: Iterable[Record],
    given: Mapping[str, str],
    findings: Findings,
    folder: Path | None = None,
    inputs: Collection[str] = (),
) -> Iterator[Record]:
    """`given` is --rag-columns. A column that it or `inputs` names stays as it is."""
    mapped = frozenset(name_key(name) for name in given.values() if not is_path(name))
    paths = [name for name in given.values() if is_path(name)]
    passed = set(map(name_key, inputs))
    for record in records:
        place, fields = record
        if not (paths or _may_nest(tuple(fields))):
            yield record
            continue
        notes: set[Remark] = set()
        flat = _flat(fields, mapped, given, notes)
        if flat is not None:
            if promptfoo.is_test(fields):
                flat = promptfoo.read_test(flat, folder, notes)
            flat |= {n: cell for n, cell in fields.items() if name_key(n) in passed & _HOLDERS}
            own = [path for path in paths if path not in flat]
            reached = follow(own, given, flat | fields, notes) if own else [{}]
            yield from (Record(place, flat | cells) for cells in reached)
        findings.remark(place, notes)


def _is_one_row(document: Row, given: Mapping[str, str]) -> bool:
    """It asks something itself, and holds no list of rows that do."""

    def asks(name: object) -> bool:
        return _role(str(name)) == "question" or name == given.get("question")

    flat = _flat(document, (), {}, set()) or {}
    lists = (c for n, c in flat.items() if isinstance(c, list) and _role(n) != "history")
    if any(isinstance(row, dict) and any(map(asks, row)) for each in lists for row in each[:1]):
        return False
    # In pandas' layout, every column is an object with the same keys.
    shapes = {tuple(cell) if isinstance(cell, dict) else None for cell in document.values()}
    if len(shapes) > 1 and any(isinstance(document.get(name), dict) for name in ("vars", "inputs")):
        return True
    return any(
        (asks(name) and isinstance(cell, str))
        or is_conversation(cell.get("messages") if isinstance(cell, dict) else cell)
        or (asks(name) and isinstance(cell, dict) and any(asks(k) or k == "text" for k in cell))
        for name, cell in flat.items()
        if asks(name) or _role(name) == "history"
    )


def lifted_name(path: str) -> str | None:
    """The column that the path's field also becomes."""
    outer, inner, *_ = *names_in(path), "", ""
    return inner if is_path(path) and name_key(outer) in _HOLDERS else None


def _role(name: str) -> str | None:
    return role_of(name) or promptfoo.ROLES.get(name)


@lru_cache(maxsize=4096)
def _may_nest(names: tuple[str, ...]) -> bool:
    return bool(_layouts(names) or _flattened(names)) or any(
        name_key(name) in _HOLDERS or name.startswith(("__", "assert")) for name in names
    )


@lru_cache(maxsize=4096)
def _layouts(names: tuple[str, ...]) -> list[Layout]:
    present = set(map(name_key, names))
    return [layout for layout in LAYOUTS if present.issuperset(keys(layout.marks))]


@lru_cache(maxsize=4096)
def _flattened(names: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    """For a table such as input_question,output_answer: each column's holder and its own name."""
    found = {
        name: (f"{parts[1] or 'reference_output'}s", parts[2])
        for name in names
        if (parts := FLATTENED.fullmatch(name))
    }
    asks = [key for holder, key in found.values() if holder == "inputs"]
    has_question = any(key == "text" or role_of(key) in _ASKED for key in asks)
    return found if has_question and "question" not in map(role_of, names) else {}


def _flat(
    fields: Row, mapped: Collection[str], given: Mapping[str, str], notes: set[Remark]
) -> Row | None:
    """None for a row that its tool would skip."""
    fields = {str(name): cell for name, cell in fields.items()}
    inner = _flattened(tuple(fields))
    if not any(name_key(name) in mapped for name in inner):
        for name, (holder, key) in inner.items():
            if isinstance(fields.setdefault(holder, {}), dict):
                fields[holder] = {**fields[holder], key: fields.pop(name)}

    def rest(covered: set[str]) -> Row:
        return _without(_lifted(_without(fields, covered), mapped), covered)

    found: Row = {}
    covered: set[str] = set()
    layouts = _layouts(tuple(fields))
    row = {name: as_data(cell) for name, cell in fields.items()} if layouts else {}
    for layout in (each for each in layouts if not each.when or search(each.when, row)):
        covers = set(layout.covers.split())
        cells = {role: search(path, row) for role, path in layout.columns.items()}
        others = rest(covered | covers) | found
        taken = {role_of(name) for name, cell in others.items() if not is_blank(cell)}
        cells = {role: c for role, c in cells.items() if not (is_blank(c) or role in taken)}
        is_denied = layout.remark and any(given.get(role) == "none" for role in cells)
        if (cells and not is_denied) or not layout.columns:
            covered |= {name for name in covers if name_key(name) not in mapped}
            found |= {layout.column_for(r): cell for r, cell in cells.items() if r not in given}
            notes.update([layout.remark] if layout.remark and not cells.keys() & given else [])
            if layout.skips_the_row:
                return None
    return rest(covered) | found


def _without(fields: Row, names: Collection[str]) -> Row:
    return {name: cell for name, cell in fields.items() if name not in names}


def _lifted(fields: Row, mapped: Collection[str]) -> Row:
    flat = dict(fields)
    for name, value in fields.items():
        is_holder = name_key(name) in _HOLDERS and name_key(name) not in mapped
        if is_holder and (inner := _columns_in(name, value)) is not None:
            del flat[name]
            for key, cell in inner.items():
                # Gold must not be asked, as LangSmith's outputs.messages would be.
                is_asked = name_key(name) in _GOLD_HOLDERS and role_of(str(key)) in _ASKED
                flat[f"{name}.{key}" if key in flat or is_asked else str(key)] = cell
        elif name.startswith("__metadata:"):
            flat[name.removeprefix("__metadata:").removesuffix("[]")] = flat.pop(name)
    return flat


def _columns_in(name: str, cell: object) -> Row | None:
    """None where the object is one value: a text with its marks, a message, or a JSON answer."""
    data, kind = as_data(cell), name_key(name)
    if not isinstance(data, dict) or is_conversation([data]):
        return None
    roles = {role_of(str(key)): key for key in reversed(data)}
    if "text" in data and not ("question" in roles or kind.endswith("outputs")):
        return None
    if kind in _MAY_BE_THE_ANSWER and "answer" in roles:
        # Under its own name, since other rows may have a plain text there.
        return {name if key == roles["answer"] else key: inner for key, inner in data.items()}
    is_answer = kind in _MAY_BE_THE_ANSWER and (kind != "expected" or isinstance(cell, str))
    return None if is_answer else data
