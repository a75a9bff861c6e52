"""Finds a --rag-columns with which a refused file loads, by trying it."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from pytest_rag.benchmarks.golden.names import role_of
from pytest_rag.benchmarks.golden.paths import is_path, leaves, quoted
from pytest_rag.reading.cells import as_data, name_key
from pytest_rag.reading.records import Record

Mapped = Mapping[str, str]
"""From a plain name to a column or a path."""

_MOST_TRIES = 12
_MOST_LEAVES = 2000
_LONGEST_HEADER = 50
_LIKE_GOLD = re.compile(r"answer|gold|truth|expect|correct|\bgt\b", re.IGNORECASE)


class Trial(NamedTuple):
    loads: bool
    choices: Sequence[Mapped] = ()
    """What may mend it, the likeliest first."""


def complete(start: Mapped, attempt: Callable[[Mapped], Trial]) -> Mapped | None:
    """`start`, with whatever else the file then needs."""
    waiting = [start]
    tried: list[Mapped] = []
    while waiting and len(tried) < _MOST_TRIES:
        if (columns := waiting.pop(0)) not in tried:
            tried.append(columns)
            loads, choices = attempt(columns)
            if loads:
                return columns
            waiting[:0] = [{**columns, **choice} for choice in choices]
    return None


def guess_question(records: Sequence[Record], roles: Mapping[str, object]) -> list[Mapped]:
    """With the answer, where that is not known either."""
    names = list(dict.fromkeys(name for record in records for name in record.fields))
    if any(name.endswith(("?", "？")) or len(name) > _LONGEST_HEADER for name in names):
        return []  # The first row is a case, and not a header.
    texts = _texts_by_path(records, [n for n in names if role_of(n) in (None, "question")])
    return [
        {"question": question, **({} if roles.get("answer") else _answer_beside(question, texts))}
        for question in _ranked("question", texts)[:3]
    ]


def guess_within(role: str, column: str, records: Sequence[Record]) -> list[Mapped]:
    """For a column whose cells hold more than the role takes."""
    own = _texts_by_path(records, [column])
    paths = [path for path in _ranked(role, own) if path != column][:2]
    names = dict.fromkeys(name for record in records for name in record.fields)
    texts = own | _texts_by_path(records, [name for name in names if role_of(name) == "answer"])
    if role != "question":
        return [{role: path} for path in paths]
    return [{role: path, **_answer_beside(path, texts, by_name=True)} for path in paths]


def _answer_beside(question: str, texts: Mapping[str, list[str]], by_name: bool = False) -> Mapped:
    paths = list(texts)
    named = [
        path for path in paths if _role_of(path) == "answer" and (is_path(path) or not by_name)
    ]
    later = [] if by_name else paths[paths.index(question) + 1 :]
    later.sort(key=lambda path: (not _LIKE_GOLD.search(path), -len(set(texts[path]))))
    found = [path for path in named + later if path != question and not _is_id(path)]
    return {"answer": found[0]} if found else {}


def _ranked(role: str, texts: Mapping[str, list[str]]) -> list[str]:
    def fit(path: str) -> tuple[float, ...]:
        is_named = _role_of(path) == role
        if role in ("id", "doc_ids"):
            return is_named, _is_id(path)
        if role == "question":
            asks = fmean(text.rstrip().endswith(("?", "？")) for text in texts[path])
            return is_named, asks, not _is_id(path), fmean(" " in text for text in texts[path])
        return is_named, fmean(map(len, texts[path]))

    return sorted(texts, key=fit, reverse=True)


def _role_of(path: str) -> str | None:
    """By the innermost name that has one."""
    return next(filter(None, map(role_of, reversed(path.split(".")))), None)


def _is_id(path: str) -> bool:
    return name_key(path).endswith(("id", "ids", "uri", "url", "path", "name"))


def _texts_by_path(records: Sequence[Record], columns: Sequence[str]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for column in columns:
        found = (
            (column if path == quoted(column) else path, text)
            for record in records
            for path, text in leaves(quoted(column), as_data(record.fields.get(column)))
        )
        for path, text in islice(found, _MOST_LEAVES):
            texts.setdefault(path, []).append(text)
    return texts
