"""Parses the cells that hold gold. What can't be read raises ValueError."""

import math
import re
from collections.abc import Sequence
from itertools import islice, product
from typing import Any

from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.golden.conversations import is_conversation, turns_in
from pytest_rag.benchmarks.golden.layouts import PASSAGE_PREFIX
from pytest_rag.benchmarks.golden.names import keys
from pytest_rag.benchmarks.golden.paths import COLUMN
from pytest_rag.reading.cells import (
    as_data,
    as_list,
    as_text,
    as_text_list,
    lists_bare_numbers,
    name_key,
    unpacked,
)
from pytest_rag.reading.findings import Findings, Remark, some

PAGES = keys("page pages page_number page_num page_no page_label evidence_page_num")
WITHOUT_PAGES = Remark(
    "pages are not compared, so any page of a gold document counts",
    "Give gold passages, or put the page in the ids on both sides, as in guide.pdf#7.",
)

WITHOUT_IDS = "only the text of a gold passage is read, and not its document"

_TEXT_KEYS = (
    *("text", "page_content", "content", "fact", "value", "answer"),
    *("evidence_text", "quote", "passage", "snippet", "excerpt", "output", "response"),
)
_ID_KEYS = (
    *("doc_id", "id", "source", "url", "document_id", "title"),
    *("doc_uri", "doc_name", "file_path", "file_name", "file", "path"),
)
_MOST_COMBINATIONS = 50
_JOINED = re.compile(r"\S ?[;|] ?\S|(?:\D, ?[^,]+){2}|^\[.*\D,.*\]$")
_PARTS = Remark(
    "a gold answer that is a list of lists needs one text of each inner list",
    "If any one text is right, write one flat list.",
)
_GROUPS = Remark("gold documents in inner lists are all taken as needed, not as alternatives")
_AS_TEXT = Remark(
    "a gold cell that spells a JSON object is compared as that text",
    "--rag-columns can take one of its fields.",
)
_OTHER_FIELDS = Remark("of a JSON object in a gold cell, only the answer's text is read")
_ONE_PHRASE = Remark(
    "a phrase with a comma is read as one phrase", 'Write several as ["first", "second"].'
)


def has_text(item: dict[str, Any], role: str) -> bool:
    """Whether an object in a column with a vague name can be what that name suggests."""
    is_passage = item.keys() & {"content", "page_content", "evidence_text"} and "role" not in item
    return "text" in item or bool(role == "evidence" and is_passage)


def answers_in(value: object, notes: set[Remark]) -> list[str]:
    data = as_data(value)
    messages = data.get("messages", [data]) if isinstance(data, dict) else data
    if is_conversation(messages) and isinstance(messages[0], dict):
        turns = turns_in(messages, notes)
        replies = [turn for turn in turns if turn["role"] == "assistant"]
        if len(replies) == len(turns) or len(turns) > 1:
            final = replies if len(replies) == len(turns) else turns[-1:]
            return [turn["content"] for turn in final if turn in replies]
    if isinstance(data, dict) and isinstance(data.get("aliases"), list):
        return _texts([data.get("value"), *data["aliases"]])
    if isinstance(data, dict) and isinstance(value, str):
        # An answer may itself be a JSON object, with a field such as `content` among others.
        wraps = data.keys() & {"answer", "text"} or (len(data) == 1 and not _is_plain_text(value))
        notes.update([_OTHER_FIELDS if wraps else _AS_TEXT] if len(data) > 1 or not wraps else [])
        return _texts(data) if wraps else [as_text(value)]
    items = unpacked(value) if isinstance(data, list) else None
    if isinstance(items, list) and any(isinstance(item, list) for item in items):
        groups = [found for item in items if (found := _texts(as_list(item)))]
        notes.update([_PARTS] if len(groups) > 1 else [])
        combinations = islice(product(*groups), _MOST_COMBINATIONS if groups[1:] else None)
        return [", ".join(each) for each in combinations]
    return _texts(value)


def passages_in(value: object, notes: set[Remark]) -> list[str]:
    data = as_data(value)
    objects = [
        each for each in (data if isinstance(data, list) else [data]) if isinstance(each, dict)
    ]
    if objects and _is_plain_text(value):
        notes.add(_AS_TEXT)
    elif key := next((key for each in objects for key in _ID_KEYS if each.get(key)), None):
        path = f"{COLUMN}{'[]' * isinstance(data, list)}.{key}"
        notes.add(Remark(WITHOUT_IDS, f"Say --rag-columns 'doc_ids={path}' to compare those."))
    if isinstance(data, list) and any(map(_is_distractor, objects)):
        value = [each for each in data if not _is_distractor(each)]
    return [PASSAGE_PREFIX.sub("", text) for text in _texts(value)]


def _is_distractor(item: object) -> bool:
    marks = ("relevant", "is_relevant", "is_selected", "is_supporting")
    return isinstance(item, dict) and any(item.get(mark) in (False, "false") for mark in marks)


def phrases_in(value: object, notes: set[Remark], forbids: bool = False) -> list[str]:
    """A list, or a phrase on each line. A list taken for one phrase would forbid nothing."""
    items = as_text_list(value)
    if not isinstance(value, str) or items != [value]:
        return list(map(as_text, items))
    lines = [line for line in map(as_text, value.splitlines()) if line]
    if forbids and any(map(_JOINED.search, lines)):
        raise ValueError('may be several phrases or one; write ["this", "that"] or ["this; that"]')
    notes.update([_ONE_PHRASE] if any(re.search(r"\D,|, ", line) for line in lines) else [])
    return lines


def _is_plain_text(value: object) -> bool:
    """Unless it wraps a text, one that spells a JSON object is itself the answer or passage."""
    if not isinstance(value, str) or value.lstrip().startswith("["):
        return False
    data = as_data(value)
    return not (isinstance(data, dict) and data.keys() & set(_TEXT_KEYS) - {"value"})


def _texts(value: object) -> list[str]:
    if _is_plain_text(value):
        return [as_text(value)]
    if isinstance(data := as_data(value), dict):
        value = data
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


def grades_in(value: object, notes: set[Remark]) -> dict[str, float]:
    value = unpacked(value)
    if isinstance(value, dict) and not any(_names_a_document(*item) for item in value.items()):
        return {as_text(key): _grade(grade) for key, grade in value.items() if grade is not None}
    groups = [item if isinstance(item, list) else [item] for item in as_list(value)]
    items = [item for group in groups for item in group]
    notes.update([_GROUPS] if len(groups) > 1 and len(items) > len(groups) else [])
    names = {name_key(str(key)) for item in items if isinstance(item, dict) for key in item}
    notes.update([WITHOUT_PAGES] if names & set(PAGES) else [])
    return {id: _grade_of(item) for item in items if (id := _id_in(item))}


def documents_in(value: object) -> list[tuple[str, str]]:
    """Each one's id, which is empty unless the cell gives it, and its text."""
    if _is_plain_text(value):
        return [("", as_text(value))]
    found = (
        (_id_in(item) if _has_id(item) else "", text)
        for item in as_list(value)
        for text in _texts([item] if isinstance(item, str) else item)
    )
    return list(dict.fromkeys((id, text) for id, text in found if text))


def _names_a_document(key: str, value: object) -> bool:
    """In {"path": 2}, path is a document with its grade."""
    is_grade = key in ("file", "path") and re.fullmatch(r"[\d.]+", str(value))
    return key in _ID_KEYS and not is_grade


def _has_id(item: object) -> bool:
    return isinstance(item, dict) and any(isinstance(item.get(key), str | int) for key in _ID_KEYS)


def _id_in(item: object) -> str:
    return as_text(_inside(item, _ID_KEYS))


def _grade_of(item: object) -> float:
    grade = _inside(item, ("grade", "relevance", "relevant", "is_relevant"))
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
        found = [value[key] for key in keys if key in value]
        return next((each for each in found if each is not None), None) if found else value
    return value
