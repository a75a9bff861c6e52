"""Parses the cells that hold a question or its gold. What can't be read raises ValueError."""

import math
from collections.abc import Sequence

from pytest_rag.base.text import one_line
from pytest_rag.reading.cells import as_list, as_text, as_text_list, lists_bare_numbers, unpacked
from pytest_rag.reading.findings import Findings, some

_TEXT_KEYS = ("text", "page_content", "content", "fact", "value", "answer")
_ID_KEYS = ("doc_id", "id", "source", "url", "title")


def question_in(value: object) -> str:
    return as_text(_inside(value, ("text",)))


def answers_in(value: object) -> list[str]:
    if isinstance(value, dict) and isinstance(value.get("aliases"), list):
        return passages_in([value.get("value"), *value["aliases"]])
    return passages_in(value)


def passages_in(value: object) -> list[str]:
    # Text that spells a JSON object is itself the answer or passage.
    if isinstance(value, str) and not value.lstrip().startswith("["):
        return [as_text(value)]
    items = as_text_list(_inside(value, _TEXT_KEYS))
    return [as_text(_inside(item, _TEXT_KEYS)) for item in items]


def has_bare_numbers(value: object) -> bool:
    return lists_bare_numbers(_inside(value, _TEXT_KEYS))


def notice_bare_numbers(places: Sequence[str], findings: Findings) -> None:
    if places:
        findings.notice(
            "numbers in brackets are read as a list, and one such as 1,000 or 1,5 as one number "
            f'({some(places)}). To leave no doubt, write ["0", "1"] for a list of two, and '
            '["[0, 1]"] for one text with its brackets.'
        )


def grades_in(value: object) -> dict[str, float]:
    value = unpacked(value)
    if isinstance(value, dict) and not value.keys() & set(_ID_KEYS):
        return {as_text(key): _grade(grade) for key, grade in value.items() if grade is not None}
    return {id: _grade_of(item) for item in as_list(value) if (id := _id_in(item))}


def documents_in(value: object) -> list[tuple[str, str]]:
    """Each one's id, which is empty unless the cell gives it, and its text."""
    if isinstance(value, str) and not value.lstrip().startswith("["):
        return [("", as_text(value))]
    found = (
        (_id_in(item) if _has_id(item) else "", text)
        for item in as_list(value)
        for text in passages_in([item] if isinstance(item, str) else item)
    )
    return list(dict.fromkeys((id, text) for id, text in found if text))


def _has_id(item: object) -> bool:
    return isinstance(item, dict) and any(isinstance(item.get(key), str | int) for key in _ID_KEYS)


def _id_in(item: object) -> str:
    return as_text(_inside(item, _ID_KEYS))


def _grade_of(item: object) -> float:
    grade = _inside(item, ("grade", "relevance"))
    return 1.0 if grade is item else _grade(grade)


def _grade(value: object) -> float:
    if isinstance(value, bool):
        return float(value)
    text = as_text(value)
    try:
        grade = float(text)
    except ValueError:
        grade = math.nan
    if not math.isfinite(grade):
        raise ValueError(f"grades a document {one_line(text, 40)!r}; write a number")
    return grade


def _inside(value: object, keys: tuple[str, ...]) -> object:
    if isinstance(value, dict):
        return next((value[key] for key in keys if key in value), value)
    return value
