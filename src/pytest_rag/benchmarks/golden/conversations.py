"""Reads what a row asks: a question and the conversation before it, however they are written.

What can't be read raises ValueError.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.golden.names import CLEAR, GOLD, RECORDED, SPEAKERS, role_in, role_of
from pytest_rag.benchmarks.golden.paths import COLUMN, leaves
from pytest_rag.model.case import Query, Turn
from pytest_rag.reading.cells import as_data, as_text, is_blank, name_key, unpacked
from pytest_rag.reading.findings import Remark
from pytest_rag.reading.own_tables import REVIEW_VERDICT

_SPEAKER_KEYS = ("role", "speaker", "from", "sender", "author", "type")
_TEXT_KEYS = ("content", "text", "value", "message", "msg", "parts", "utterance")
_NAMED_LINE = re.compile(
    r"(?:(?:^|\|)[ \t]{0,8}| (?=(?:User|Assistant):))(?P<name>\w{1,12}) ?[:：]", re.MULTILINE
)
_ASKS = re.compile("question|query|input", re.IGNORECASE)
_REPLY = re.compile("answer|response|reply|output", re.IGNORECASE)
STRUCTURE = re.compile(r"""\s*\[?\s*[\[({]\s*["']""")
_WRITE_TURNS = 'write [{"role": "user", "content": "..."}, ...]'

_NOT_TEXT = Remark("tool calls, their results and images are left out of conversations")
_NO_SPEAKERS = Remark(
    "turns with no speaker are taken as the user's and the assistant's by turns",
    "To leave no doubt, begin each with User: or Assistant:.",
)
_OTHER_FIELDS = Remark("of an object that holds the question, the other fields are left out")
_OTHER_FIELDS_OF_TURNS = Remark("of each turn, only what was said is read")
_UNKNOWN_SPEAKER = Remark(
    "a history has one speaker, and a line that may be another's",
    "Begin each turn with User: or Assistant:.",
)
_CUT = Remark("a history that holds the row's own question and its answer is cut before them")
_ASKED_AGAIN = Remark(
    "a history holds the row's own question, and the system is shown what was answered to it"
)
AFTER_THE_QUESTION = Remark(
    "what follows the user's last turn is not asked, and is not gold",
    f"If it is gold, say --rag-columns 'question={COLUMN},answer={COLUMN}' to take it.",
)

Row = Mapping[str, object]


def query_in(question: object, history: object, row: Row, notes: set[Remark]) -> Query:
    """With no question, it is the history's last turn by the user. `row` has all the cells."""
    question, inner_history = _unwrapped(question, notes)
    earlier = turns_in(history, notes) or turns_in(inner_history, notes)
    if not (is_conversation(question) or (question is None and earlier)):
        text = as_text(question)
        return Query(text, _before(text, earlier, row, notes))
    turns = earlier if question is None else turns_in(question, notes)
    last = max((n for n, turn in enumerate(turns) if turn["role"] == "user"), default=None)
    if last is None:
        raise ValueError("holds a conversation in which the user says nothing; add the question")
    if turns[last + 1 :]:
        notes.add(AFTER_THE_QUESTION)
    is_known = earlier in (turns, turns[:last])
    return Query(turns[last]["content"], turns[:last] if is_known else earlier + turns[:last])


def is_conversation(value: object) -> bool:
    """Whether it is a list of messages that each name a speaker."""
    return isinstance(value, list) and bool(value) and all(map(_speaker_of, value))


def looks_like_turns(cell: object) -> bool:
    try:
        notes: set[Remark] = set()
        return bool(turns_in(cell, notes)) and _NO_SPEAKERS not in notes
    except ValueError:
        return False


def turns_in(cell: object, notes: set[Remark]) -> list[Turn]:
    data = as_data(cell)
    if isinstance(data, dict):
        data = data.get("messages", [data])
    if isinstance(data, str):
        data = unpacked(data)
    if isinstance(data, str) and STRUCTURE.match(data):
        raise ValueError(
            f"begins as a list, but its quotes or commas are wrong: {one_line(data, 60)}"
        )
    items = data if isinstance(data, list | tuple) else [data]
    turns: list[Turn] = []
    for item in (item for item in items if not is_blank(item)):
        for speaker, content in _messages(item, notes):
            if speaker is None:
                notes.add(_NO_SPEAKERS)
                speaker = "assistant" if turns and turns[-1]["role"] == "user" else "user"
            if speaker == "tool" or (isinstance(item, dict) and item.get("tool_calls")):
                notes.add(_NOT_TEXT)
            if speaker != "tool" and (text := _text(content, notes)):
                turns.append({"role": speaker, "content": text})
    return turns


def _unwrapped(question: object, notes: set[Remark]) -> tuple[object, object]:
    """With any history beside it. A text that spells other JSON is itself the question."""
    data = as_data(question)
    if is_conversation(data):
        return data, None
    if isinstance(data, str) and re.match(r"""\s*\[\s*\{["'](?:role|content)["']""", data):
        turns_in(data, notes)  # It says what is wrong with the list.
    if not isinstance(data, dict):
        return question, None
    if _speaker_of(data):
        return [data], None
    by_role = {role_of(str(key)): key for key in reversed(data)}
    asked = "text" if "text" in data else by_role.get("question") or by_role.get("history")
    inner = _unwrapped(data[asked], set())[0] if asked else data
    if isinstance(inner, dict):
        return question, None
    history = by_role.get("history") if asked != by_role.get("history") else None
    notes.update([_OTHER_FIELDS] if data.keys() - {asked, history} else [])
    return inner, data.get(history)


def _before(question: str, turns: list[Turn], row: Row, notes: set[Remark]) -> list[Turn]:
    """A log holds the whole conversation, and the system must not be shown the answer."""
    said = [turn["content"] if turn["role"] == "user" else "" for turn in turns]
    at = max((n for n, text in enumerate(said) if question and text.endswith(question)), default=-1)
    if at < 0 or REVIEW_VERDICT in row:  # A review holds the history as it was asked.
        return turns
    later = " ".join(turn["content"] for turn in turns[at + 1 :]).casefold()
    is_log = not any(role_in(CLEAR, name) == "history" or "[:" in name for name in row)
    answers = _answers_in(row)
    is_same = said[at] == question
    if (is_same and (is_log or not later)) or any(text and text in later for text in answers):
        notes.update([_CUT] if later else [])
        return turns[:at]
    notes.update([_ASKED_AGAIN] if is_same else [])
    return turns


def _answers_in(row: Row) -> Iterator[str]:
    for name, cell in row.items():
        if "answer" in (role_of(name), role_in(RECORDED, name)):
            yield from (text.strip().casefold() for _, text in leaves("", as_data(cell)))


def _messages(item: Any, notes: set[Remark]) -> Iterator[tuple[str | None, object]]:
    """Each speaker, if the item names one, and what they said."""
    if speaker := _speaker_of(item):
        yield speaker, _first(_fields_of(item), _TEXT_KEYS) if isinstance(item, dict) else item[1]
    elif isinstance(item, list | tuple) and len(item) == 2:
        yield from zip(("user", "assistant"), item, strict=True)
    elif isinstance(item, dict):
        said = {_side_of(str(key)): key for key in reversed(item)}
        if not (sides := [role for role in ("system", "user", "assistant") if role in said]):
            fields = one_line(repr(item), 60)
            raise ValueError(f"has a turn with no known speaker and text, {fields}; {_WRITE_TURNS}")
        rest = item.keys() - {said[role] for role in sides}
        if rest and (len(sides) == 1 or any(role_in(CLEAR, str(key)) in GOLD for key in rest)):
            notes.add(_OTHER_FIELDS_OF_TURNS)
        yield from ((role, item[said[role]]) for role in sides)
    elif isinstance(item, list | tuple):
        raise ValueError(f"has a turn of {len(item)} parts; {_WRITE_TURNS}")
    else:
        yield from _transcript(as_text(item), notes)


def _side_of(key: str) -> str | None:
    """Who says what a field of this name holds."""
    if name_key(key) in SPEAKERS:
        return SPEAKERS[name_key(key)]
    if role_in(CLEAR, key) == "answer" or _REPLY.search(key):
        return "assistant"
    return "user" if _ASKS.search(key) else None


def _transcript(text: str, notes: set[Remark]) -> Iterator[tuple[str | None, object]]:
    named = list(_NAMED_LINE.finditer(text))
    # Unless it begins with Q:, a line that begins with A: is one of several choices.
    shortest = 1 if named and len(named[0]["name"]) == 1 else 2
    marks = [m for m in named if name_key(m["name"]) in SPEAKERS and len(m["name"]) >= shortest]
    speakers = {SPEAKERS[name_key(mark["name"])] for mark in marks}
    if len(speakers) == 1 and len(marks) < len(named):
        notes.add(_UNKNOWN_SPEAKER)
    if not marks or marks[0].start():
        yield None, text[: marks[0].start()] if marks else text
    for mark, end in zip(marks, [*(each.start() for each in marks[1:]), None], strict=False):
        yield SPEAKERS[name_key(mark["name"])], text[mark.end() : end]


def _speaker_of(item: Any) -> str | None:
    name = None
    if isinstance(item, list | tuple) and len(item) == 2:
        name = item[0]
    elif isinstance(item, dict) and "kwargs" in item and isinstance(item.get("id"), list):
        name = re.sub("Message(?:Chunk)?$", "", str(item["id"][-1:]).strip("[']"))
    elif isinstance(item, dict) and _fields_of(item).keys() & {*_TEXT_KEYS, "tool_calls"}:
        name = _first(item, _SPEAKER_KEYS)
    return SPEAKERS.get(name.casefold()) if isinstance(name, str) else None


def _fields_of(message: dict[str, Any]) -> dict[str, Any]:
    """LangChain stores them one level down."""
    inner = message.get("kwargs") or message.get("data")
    return inner if isinstance(inner, dict) else message


def _first(fields: dict[str, Any], keys: Iterable[str]) -> object:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _text(content: object, notes: set[Remark]) -> str:
    if isinstance(content, list | tuple):
        return "\n".join(filter(None, (_text(part, notes) for part in content)))
    if not isinstance(content, dict):
        return as_text(content)
    if content.get("type", "text") in ("text", "input_text", "output_text"):
        keys = [*_TEXT_KEYS, *(key for key in content if _side_of(str(key)))]
        texts = [key for key, value in content.items() if isinstance(value, str)]
        if (inner := _first(content, keys + texts[: len(texts) == 1])) is not None:
            return _text(inner, notes)
    notes.add(_NOT_TEXT)
    return ""
