"""The questions in a team's log, without those that repeat or can't be asked alone."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import dropwhile
from pathlib import Path

from pytest_rag.base.text import flattened
from pytest_rag.benchmarks.golden.conversations import looks_like_turns, query_in, turns_in
from pytest_rag.benchmarks.golden.names import CLEAR, SPEAKERS, VAGUE, first_named, keys, role_in
from pytest_rag.cli.drafting.checks import Fault, fault_of_question, is_small_talk, question_key
from pytest_rag.reading.cells import as_data, as_text, name_key
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.opening import first_text, read_text, suffix_of
from pytest_rag.reading.tables import read_table

_COLUMNS = {
    "question": (
        *CLEAR["question"],
        *VAGUE["question"],
        *keys("message text utterance messages content"),
    ),
    "history": CLEAR["history"],
    "speaker": keys("role speaker sender from author"),
}
_LIST_OF_TEXTS = re.compile(r'\s*\[\s*"')
_TABLE = re.compile(r'\s*(?:\[\s*)?\{\s*"|\s*\S[^\t\n]*\t[ \t]*\S')
_ITEM_MARK = re.compile(r"^(?:[-*•]|\d{1,4}[.)]|(?:q|question|user):)\s+", re.IGNORECASE)
_TIME = re.compile(r".{0,30}?(?:\d\d:\d\d:\d\d|\d[-/.]\d\d?[-/.]\d+[ T]\d\d?:)|\W?\d{4}-\d\d-")


def read_questions(path: Path, findings: Findings, dropped: Counter[Fault]) -> list[str]:
    """Those that were asked most often come first, each in its commonest wording."""
    wordings: dict[Hashable, Counter[str]] = {}
    for first, *follow_ups in _conversations(path, findings):
        dropped[Fault.LEANS] += len(follow_ups)
        question = flattened(first)
        if question and (fault := fault_of_question(question)):
            dropped[fault] += 1
        elif question:
            wordings.setdefault(question_key(question), Counter())[question] += 1
    findings.raise_problems()
    if not (wordings or dropped.total()):
        raise findings.error("it has no questions. Write one on each line.")
    dropped[Fault.REPEATS] += sum(each.total() - 1 for each in wordings.values())
    often_first = sorted(wordings.values(), key=lambda each: -each.total())
    return [each.most_common(1)[0][0] for each in often_first]


def _conversations(path: Path, findings: Findings) -> Iterator[list[str]]:
    """What the user said in each."""
    start = first_text(path)
    is_text = suffix_of(path) in ("", ".txt", ".log", ".md") and not _TABLE.match(start)
    if is_text or _LIST_OF_TEXTS.match(start):
        return ([line] for line in _lines(read_text(path, findings), findings))
    return _rows(path, findings)


def _lines(text: str, findings: Findings) -> list[str]:
    if _LIST_OF_TEXTS.match(text):
        if not isinstance(items := as_data(text), list):
            raise findings.error("it begins as a JSON list, but is none. Check its quotes.")
        return list(_texts(items, "item", findings))
    turns = turns_in(text, set()) if looks_like_turns(text) else []
    if {turn["role"] for turn in turns} >= {"user", "assistant"}:
        return [turn["content"] for turn in turns if turn["role"] == "user"]
    lines = [_ITEM_MARK.sub("", line) for line in _texts(text.splitlines(), "line", findings)]
    if 2 * sum(bool(_TIME.match(line)) for line in lines) > len(lines):
        raise findings.error(
            "its lines begin with a date or a time. Keep only the question on each line, or "
            "give a table with a column named question."
        )
    return [line for line in lines if not (role_in(_COLUMNS, line) or re.match("#+ ", line))]


def _texts(values: Sequence[object], kind: str, findings: Findings) -> Iterator[str]:
    for number, value in enumerate(values, 1):
        try:
            if text := as_text(value):
                yield text
        except ValueError as error:
            findings.problems.append(f"{kind} {number} {error}")


def _rows(path: Path, findings: Findings) -> Iterator[list[str]]:
    names: dict[str, None] = {}
    for place, fields in read_table(path, partial(role_in, _COLUMNS), findings):
        names |= dict.fromkeys(fields)
        cells = {role: fields[name] for role, name in first_named(_COLUMNS, fields).items()}
        if SPEAKERS.get(name_key(str(cells.get("speaker"))), "user") != "user":
            continue
        try:
            query = query_in(cells.get("question", ""), cells.get("history"), fields, set())
        except ValueError as error:
            findings.problems.append(f"{place} has a cell that {error}")
            continue
        earlier = [turn["content"] for turn in query.history if turn["role"] == "user"]
        # A conversation may open with "Hello".
        yield [*dropwhile(is_small_talk, earlier), query.question]
    if names and "question" not in first_named(_COLUMNS, names):
        raise findings.error(
            f"no column holds the questions. The columns are {some(list(names), 12)}. "
            "Name one of them question, or give a .txt file with a question on each line."
        )
