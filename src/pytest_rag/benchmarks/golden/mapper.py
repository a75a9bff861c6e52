"""Takes the column for one thing at a time, by its name and, where that is vague, its cells."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.text import clip, one_line, printable
from pytest_rag.benchmarks.golden.conversations import STRUCTURE, is_conversation, looks_like_turns
from pytest_rag.benchmarks.golden.gold_cells import has_text
from pytest_rag.benchmarks.golden.layouts import GOLD_OUTPUTS, RECORDED_OUTPUTS
from pytest_rag.benchmarks.golden.names import (
    CLEAR,
    OF_LAYOUTS,
    RECORDED,
    VAGUE,
    WEAK,
    answer_stem,
    keys,
)
from pytest_rag.benchmarks.golden.paths import is_path, names_in
from pytest_rag.reading.cells import BadCell, as_data, is_blank, name_key
from pytest_rag.reading.findings import Findings, Unmapped, some
from pytest_rag.reading.records import Record

_PLAIN_ANSWER = keys("answer answers")
_FILE_OR_URL = re.compile(r"://|\w\.[A-Za-z]{2,4}\b")
_LONGEST_NAME = 200
_NONE = "none"
SAMPLE = 20
"""Filled cells by which a column is judged."""


def is_telling(cell: object) -> bool:
    """An empty list says nothing of what its column holds."""
    return not (is_blank(cell) or cell in ([], "[]"))


def columns_flag(columns: Mapping[str, str]) -> str:
    pairs = ",".join(f"{role}={printable(name)}" for role, name in columns.items())
    return f"--rag-columns {shlex.quote(clip(pairs, 1000))}"


def _is_prose(cell: object) -> bool:
    is_structured = isinstance(as_data(cell), list | dict | BadCell) or STRUCTURE.match(str(cell))
    return not (is_structured or looks_like_turns(cell))


class Mapper:
    def __init__(
        self, records: Sequence[Record], given: Mapping[str, str], findings: Findings
    ) -> None:
        self._records = records
        self._given = given
        self._findings = findings
        self._cells: dict[str, list[Any]] = {}
        for name, cell in (item for record in records for item in record.fields.items()):
            self._cells.setdefault(name, []).extend([cell] if is_telling(cell) else [])
        self.names = list(self._cells)
        self.free = list(self.names)
        self.recorded: list[str] = []
        self.reached = {each for name in given.values() if is_path(name) for each in names_in(name)}
        """The columns that a path leads into."""

    def take_given(self, role: str, name: str) -> list[str]:
        if role not in CLEAR:
            raise UsageError(
                f"--rag-columns can't map {one_line(role, 60)!r}.{suggest(role, CLEAR)} "
                f"Write PLAIN=YOURS, where PLAIN is one of {', '.join(CLEAR)}, or an input."
            )
        alike = [each for each in self.names if name_key(each) == name_key(name)]
        if not alike and name.casefold() != _NONE:
            as_path = ", and as a JMESPath expression it finds nothing" if is_path(name) else ""
            raise self._findings.error(
                f"there is no column {one_line(name, 200)!r} for the {role}{as_path}."
                f"{suggest(name, self.names)} The columns are {some(self.names, 12)}."
            )
        return self._take([name] if name in alike else alike)

    def take_content(self, roles: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """Whole documents under a name that usually means passages or file names."""
        if "content" in roles or self.named(CLEAR["content"]):
            return {}
        context = self.named(keys("context"))
        answers = [value for name in self.named(_PLAIN_ANSWER) for value in self.sample(name)]
        if context and answers and isinstance(answers[0], dict) and "text" in answers[0]:
            # SQuAD's layout: the paragraph is both the document and the evidence.
            return {"content": self._take(context), "evidence": roles.get("evidence", context)}
        for name in self.named(keys("document documents doc docs")):
            if any(len(text) > _LONGEST_NAME for text in self._texts(name)):
                self._findings.notice(
                    f"{name!r} is taken as the documents' text. If it holds their ids, "
                    f"say {self.flag('doc_ids', name)}."
                )
                return {"content": self._take([name])}
        return {}

    def take_history(self) -> list[str]:
        """A column of such a name may as well be a label, so its cells decide."""
        named = self.named(CLEAR["history"])
        found = [name for name in named if not all(map(_is_prose, self.sample(name)))]
        for name in named:
            if name not in found and self.sample(name):
                self._findings.notice(
                    f"{name!r} names no speakers, so it is a label and the system does not get it. "
                    f"If it holds what the user said before, say {self.flag('history', name)}."
                )
        # The question's path may lead into the conversation, as input[-1].text does.
        roots = names_in(self._given.get("question", ""))[:1]
        vague = self.named(VAGUE["history"])
        vague += [n for n in roots if n in self.free and n not in vague and self.holds_messages(n)]
        found = found or [name for name in vague if any(map(looks_like_turns, self.sample(name)))]
        return (
            self._take_first("history", found, found) if self._rivals(found) else self._take(found)
        )

    def take_alternates(self, questions: list[str]) -> list[str]:
        """Some rows may have a plain `input`, and others an object with the question in it."""
        found = [name for name in self.named(VAGUE["question"]) if self._is_text(name, "question")]
        return self._take([n for n in found if questions and not self._share_a_row(questions, [n])])

    def take_of_layouts(self, role: str) -> list[str]:
        found = [name for name in self.free if OF_LAYOUTS.get(name) == role]
        # Where some rows show that `outputs` is a system's, it is so in all.
        if GOLD_OUTPUTS in found and not self._cells.keys().isdisjoint(RECORDED_OUTPUTS):
            found.remove(GOLD_OUTPUTS)
            self.recorded += self._take([GOLD_OUTPUTS])
        return self._take(found)

    def take_clear(self, role: str) -> list[str]:
        found = self.named(CLEAR[role])
        if role == "answer":
            found = self._without_recorded(self._without_weak(found))
        rivals = self._rivals(found)
        if not rivals:
            return self._take(found)
        plain = [name for name in found if name_key(name) == name_key(role)]
        if role in ("question", "answer", "answerable", "must_pass") and len(plain) != 1:
            raise self._ambiguous(role, rivals)
        return self._take_first(role, plain or found, found)

    def take_vague(self, role: str, roles: Mapping[str, list[str]]) -> list[str]:
        found = [name for name in self.named(VAGUE.get(role, ())) if self._is_text(name, role)]
        if role == "answer":
            found = [name for name in found if name not in self.reached]
        if not found:
            return []
        if rivals := self._rivals(found):
            if role in ("question", "answer"):
                raise self._ambiguous(role, rivals)
            return self._take_first(role, found, found)
        if doubt := self._doubt(role, found[0], roles):
            self._findings.notice(f"{found[0]!r} is taken as {doubt}.")
        return self._take(found)

    def _without_weak(self, found: list[str]) -> list[str]:
        """Beside a plain `answer`, a `truth` is the gold, unless it is only true or false."""
        weak = [name for name in found if name_key(name) in WEAK]
        others = [name for name in found if name not in weak]
        texts = {text.lower() for name in weak for text in self._texts(name)}
        is_flag = texts <= {"true", "false", "yes", "no", "1", "0"}
        has_rival = any(is_flag or name_key(name) not in _PLAIN_ANSWER for name in others)
        return others if has_rival else found

    def _without_recorded(self, found: list[str]) -> list[str]:
        """In ragas's older layout and in cases.csv, `answer` is the system's, even with no gold."""
        plain = [name for name in found if (answer_stem(name) or name_key(name)) in _PLAIN_ANSWER]
        others = [name for name in found if name not in plain]
        if not plain or self.named(RECORDED["answer"]):
            return found
        if not self._share_a_row(plain, others):
            self._check_gold(plain[0], others)
            return found
        self._findings.notice(
            f"{others[0]!r} is taken as the gold answer and {plain[0]!r} as a system's recorded "
            f"response. If {plain[0]!r} is the gold, say {self.flag('answer', plain[0])}."
        )
        self.recorded += self._take(plain)
        return others

    def _share_a_row(self, these: list[str], those: list[str]) -> bool:
        rows = (fields.keys() for _, fields in self._records)
        return any(names & these and names & those for names in rows)

    def _check_gold(self, answer: str, others: list[str]) -> None:
        """Other columns may hint that `answer` is the system's after all."""
        retrieved = self.named(RECORDED["contexts"] + RECORDED["doc_ids"])
        hints = others + retrieved
        if not others and (unsure := self.named(keys("reference references target"))):
            texts = self._texts(unsure[0])
            if not all(map(_FILE_OR_URL.search, texts)) or (retrieved and not texts):
                raise self._ambiguous("answer", [answer, unsure[0]])
            hints += [] if texts else unsure
        if hints:
            instead = self.flag("answer", others[0] if others else _NONE)
            self._findings.notice(
                f"{answer!r} is taken as the gold answer, though beside {hints[0]!r} it may be a "
                f"system's response. If it is, say {instead}."
            )

    def _doubt(self, role: str, name: str, roles: Mapping[str, list[str]]) -> str | None:
        asked_as = name_key(roles["question"][0]) if roles.get("question") else ""
        files = all(map(_FILE_OR_URL.search, self._texts(name)))
        if name_key(name) == "context" and asked_as != "input":
            other = self.flag("content", name)
            return f"gold passages. If it holds the documents to index, say {other}"
        if role == "doc_ids" and not files:
            return f"the ids of gold documents. If it is only a label, say {self.flag(role, _NONE)}"
        if role == "answer" and files:
            return f"the gold answer. If it names gold documents, say {self.flag('doc_ids', name)}"
        return None

    def _rivals(self, found: list[str]) -> list[str]:
        """Those that one row fills together. Names that never meet are spellings of one column."""
        single = list({answer_stem(name) or name: name for name in found}.values())
        if found and (stems := {answer_stem(name) for name in found} - {None}):
            single = [name for name in single if name_key(name) not in stems]
        for _, fields in self._records if len(single) > 1 else ():
            together = [name for name in single if not is_blank(fields.get(name))]
            if len(together) > 1:
                return together
        return []

    def _ambiguous(self, role: str, rivals: list[str]) -> UsageError:
        cause = f"{' and '.join(map(repr, rivals))} could each be the {role}."
        choices = [{role: name} for name in rivals]
        return Unmapped(f"{self._findings.source}: {cause}", choices, "Say")

    def _take_first(self, role: str, ordered: list[str], found: list[str]) -> list[str]:
        other = next(name for name in found if name != ordered[0])
        self._findings.notice(
            f"{ordered[0]!r} is taken as the {role}. For {other!r}, say {self.flag(role, other)}."
        )
        return self._take(ordered[:1])

    def _take(self, names: list[str]) -> list[str]:
        self.free = [name for name in self.free if name not in names]
        return names

    def named(self, known: Sequence[str]) -> list[str]:
        found = [(answer_stem(name) or name_key(name), name) for name in self.free]
        return [name for wanted in known for key, name in found if key == wanted]

    def holds_messages(self, name: str) -> bool:
        return any(is_conversation(as_data(cell)) for cell in self.sample(name))

    def sample(self, name: str) -> list[Any]:
        return self._cells[name][:SAMPLE]

    def _items(self, name: str, read: Callable[[Any], Any] = lambda cell: cell) -> list[Any]:
        cells = (
            each if isinstance(each, list) else [each] for each in map(read, self.sample(name))
        )
        return [item for cell in cells for item in cell]

    def _texts(self, name: str) -> list[str]:
        return [str(item) for item in self._items(name)]

    def _is_text(self, name: str, role: str) -> bool:
        if role == "question" and self.holds_messages(name):
            return True
        items = self._items(name, as_data) if role == "evidence" else self._items(name)
        return bool(items) and not any(
            isinstance(item, list | BadCell)
            or (isinstance(item, dict) and not has_text(item, role))
            for item in items
        )

    def flag(self, role: str, name: str) -> str:
        return columns_flag({**self._given, role: name})
