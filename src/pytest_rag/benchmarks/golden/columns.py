"""Decides which of a file's columns holds what."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pytest_rag.base.credentials import is_secret_field
from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.text import clip, one_line, printable
from pytest_rag.benchmarks.definition import DataRequest
from pytest_rag.benchmarks.golden.advice import guess_question
from pytest_rag.benchmarks.golden.conversations import is_conversation, looks_like_turns
from pytest_rag.benchmarks.golden.gold_cells import PAGES, WITHOUT_PAGES, has_text
from pytest_rag.benchmarks.golden.inputs import find_inputs
from pytest_rag.benchmarks.golden.layouts import GOLD_OUTPUTS, RECORDED_OUTPUTS
from pytest_rag.benchmarks.golden.names import (
    CLEAR,
    LIKE_PHRASES,
    OF_LAYOUTS,
    RECORDED,
    VAGUE,
    WEAK,
    answer_stem,
    keys,
    role_in,
    role_of,
)
from pytest_rag.benchmarks.golden.paths import is_path, names_in
from pytest_rag.reading.cells import SHEET_ERROR, BadCell, as_data, is_blank, name_key
from pytest_rag.reading.findings import Findings, Unmapped, some
from pytest_rag.reading.records import Record

_PLAIN_ANSWER = keys("answer answers")
_FILE_OR_URL = re.compile(r"://|\w\.[A-Za-z]{2,4}\b")
_LONGEST_NAME = 200
_NONE = "none"
_SAMPLE = 20
"""Filled cells by which a column is judged."""


class Columns(NamedTuple):
    roles: dict[str, list[str]]
    """From a plain name to the file's own. Several are spellings of one, or numbered answers."""
    inputs: dict[str, list[str]]
    labels: dict[str, None]
    recorded: list[str]
    left_out: list[str]
    """They hold nested data."""

    @property
    def gold(self) -> list[str]:
        roles = ("answer", "evidence", "doc_ids")
        return [name for role in roles for name in self.roles.get(role, ())]


def map_columns(records: Iterable[Record], request: DataRequest, findings: Findings) -> Columns:
    """The name "none" in `request.columns` says that the file has no such column."""
    telling, given = list(_telling_records(records)), request.columns
    mapper = _Mapper(telling, given, findings)
    wanted = {name: name if name in CLEAR else given.get(name, name) for name in request.inputs}
    own = {role: name for role, name in given.items() if role in CLEAR or role not in wanted}
    roles = {role: mapper.take_given(role, name) for role, name in own.items()}
    roles |= mapper.take_content(roles)
    for role in CLEAR:
        if role == "history" and role not in roles:
            roles[role] = mapper.take_history() + mapper.take_of_layouts(role)
        elif role not in roles:
            named = mapper.take_clear(role) or mapper.take_vague(role, roles)
            named += mapper.take_alternates(named) if role == "question" else []
            roles[role] = named + mapper.take_of_layouts(role)
    if not (roles["question"] or roles["history"]):
        cause = f"no column holds the question. The columns are {some(mapper.names, 12)}."
        if choices := guess_question(telling, roles):
            raise Unmapped(f"{findings.source}: {cause}", choices[:1], "Say")
        raise findings.error(f"{cause} Add a header row, such as question,answer.")
    samples = {name: mapper.sample(name) for name in mapper.names} if wanted else {}
    inputs = find_inputs(wanted, roles, samples, findings)

    passed = [name for names in inputs.values() for name in names]
    recorded = [name for name in mapper.free if role_in(RECORDED, name)] + mapper.recorded
    others = [name for name in mapper.free if name not in recorded]
    nested = [name for name in others if not all(map(is_label, mapper.sample(name)))]
    left_out = [name for name in nested if name not in passed and name not in mapper.reached]
    mapper.notice_unused(roles, left_out)
    hidden = {*nested, *(n for k in inputs for n in inputs[k] if is_path(n) or is_secret_field(k))}
    labels = dict.fromkeys(name for name in others if name not in hidden)
    known = {role: roles[role] for role in CLEAR if roles[role]}
    return Columns(known, inputs, labels, recorded, left_out)


def is_label(cell: object) -> bool:
    data = as_data(cell)
    items = data if isinstance(data, list) else [data]
    return not any(
        isinstance(item, list | tuple | dict | bytes | BadCell) and item is not SHEET_ERROR
        for item in items
    )


def columns_flag(columns: Mapping[str, str]) -> str:
    pairs = ",".join(f"{role}={printable(name)}" for role, name in columns.items())
    return f"--rag-columns {shlex.quote(clip(pairs, 1000))}"


def _telling_records(records: Iterable[Record]) -> Iterator[Record]:
    """The rows that bear on the mapping.

    They hold each column's first cells, and each way in which known columns are there and filled.
    """
    cells: Counter[str] = Counter()
    patterns: set[tuple[tuple[str, bool], ...]] = set()
    for record in records:
        filled = [name for name, value in record.fields.items() if not is_blank(value)]
        pattern = tuple([(name, name in filled) for name in record.fields if role_of(name)])
        if (
            pattern not in patterns
            or not cells.keys() >= record.fields.keys()
            or any(cells[name] < _SAMPLE for name in filled)
        ):
            patterns.add(pattern)
            cells.update({name: int(name in filled) for name in record.fields})
            yield record


def _is_prose(cell: object) -> bool:
    is_structured = isinstance(cell, list | dict) or str(cell).lstrip().startswith(("[", "{"))
    return not (is_structured or looks_like_turns(cell))


class _Mapper:
    def __init__(
        self, records: Sequence[Record], given: Mapping[str, str], findings: Findings
    ) -> None:
        self._records = records
        self._given = given
        self._findings = findings
        self._cells: dict[str, list[Any]] = {}
        for name, cell in (item for record in records for item in record.fields.items()):
            self._cells.setdefault(name, []).extend([] if is_blank(cell) else [cell])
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
        if "content" in roles or self._named(CLEAR["content"]):
            return {}
        context = self._named(keys("context"))
        answers = [value for name in self._named(_PLAIN_ANSWER) for value in self.sample(name)]
        if context and answers and isinstance(answers[0], dict) and "text" in answers[0]:
            # SQuAD's layout: the paragraph is both the document and the evidence.
            return {"content": self._take(context), "evidence": roles.get("evidence", context)}
        for name in self._named(keys("document documents doc docs")):
            if any(len(text) > _LONGEST_NAME for text in self._texts(name)):
                self._findings.notice(
                    f"{name!r} is taken as the documents' text. If it holds their ids, "
                    f"say {self._flag('doc_ids', name)}."
                )
                return {"content": self._take([name])}
        return {}

    def take_history(self) -> list[str]:
        """A column of such a name may as well be a label, so its cells decide."""
        named = self._named(CLEAR["history"])
        found = [name for name in named if not all(map(_is_prose, self.sample(name)))]
        for name in named:
            if name not in found and self.sample(name):
                self._findings.notice(
                    f"{name!r} names no speakers, so it is a label and the system does not get it. "
                    f"If it holds what the user said before, say {self._flag('history', name)}."
                )
        # The question's path may lead into the conversation, as input[-1].text does.
        roots = names_in(self._given.get("question", ""))[:1]
        vague = self._named(VAGUE["history"]) + [name for name in roots if name in self.free]
        found = found or [name for name in vague if any(map(looks_like_turns, self.sample(name)))]
        return (
            self._take_first("history", found, found) if self._rivals(found) else self._take(found)
        )

    def take_alternates(self, questions: list[str]) -> list[str]:
        """Some rows may have a plain `input`, and others an object with the question in it."""
        found = [name for name in self._named(VAGUE["question"]) if self._is_text(name, "question")]
        return self._take([n for n in found if questions and not self._share_a_row(questions, [n])])

    def take_of_layouts(self, role: str) -> list[str]:
        found = [name for name in self.free if OF_LAYOUTS.get(name) == role]
        # Where some rows show that `outputs` is a system's, it is so in all.
        if GOLD_OUTPUTS in found and not self._cells.keys().isdisjoint(RECORDED_OUTPUTS):
            found.remove(GOLD_OUTPUTS)
            self.recorded += self._take([GOLD_OUTPUTS])
        return self._take(found)

    def take_clear(self, role: str) -> list[str]:
        found = self._named(CLEAR[role])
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
        found = [name for name in self._named(VAGUE.get(role, ())) if self._is_text(name, role)]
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

    def notice_unused(self, roles: Mapping[str, list[str]], left_out: list[str]) -> None:
        for role, known, meaning in (
            ("answer", RECORDED["answer"], "a system's recorded response"),
            ("evidence", keys("contexts"), "what a system retrieved"),
        ):
            if not roles[role] and (found := self._named(known)):
                self._findings.notice(
                    f"{found[0]!r} is taken as {meaning}, not as gold. If it is gold, "
                    f"say {self._flag(role, found[0])}."
                )
        for role, known in LIKE_PHRASES.items():
            for name in self._named(known)[: not roles[role]]:
                self._findings.notice(
                    f"{name!r} is not checked. If it holds phrases, say {self._flag(role, name)}."
                )
        for name in left_out:
            cells = list(map(as_data, self.sample(name)))
            fix = "--rag-columns reaches into it, and --rag-inputs passes it to the system."
            if bad := next((each for each in cells if isinstance(each, BadCell)), None):
                self._findings.notice(f"{name!r} is left out: a cell {bad.cause}.")
                continue
            if any(map(is_conversation, cells)):
                fix = f"If it is the conversation so far, say {self._flag('history', name)}."
            elif role_of(name):
                fix += " For a published benchmark, give its name and this file in --rag-data."
            self._findings.notice(f"{name!r} holds nested data and is left out. {fix}")
        if (roles["doc_ids"] and not roles["evidence"]) and self._named(PAGES):
            self._findings.notice(f"{WITHOUT_PAGES.finding}. {WITHOUT_PAGES.advice}")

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
        if not plain or self._named(RECORDED["answer"]):
            return found
        if not self._share_a_row(plain, others):
            self._check_gold(plain[0], others)
            return found
        self._findings.notice(
            f"{others[0]!r} is taken as the gold answer and {plain[0]!r} as a system's recorded "
            f"response. If {plain[0]!r} is the gold, say {self._flag('answer', plain[0])}."
        )
        self.recorded += self._take(plain)
        return others

    def _share_a_row(self, these: list[str], those: list[str]) -> bool:
        rows = (fields.keys() for _, fields in self._records)
        return any(names & these and names & those for names in rows)

    def _check_gold(self, answer: str, others: list[str]) -> None:
        """Other columns may hint that `answer` is the system's after all."""
        retrieved = self._named(RECORDED["contexts"] + RECORDED["doc_ids"])
        hints = others + retrieved
        if not others and (unsure := self._named(keys("reference references target"))):
            texts = self._texts(unsure[0])
            if not all(map(_FILE_OR_URL.search, texts)) or (retrieved and not texts):
                raise self._ambiguous("answer", [answer, unsure[0]])
            hints += [] if texts else unsure
        if hints:
            instead = self._flag("answer", others[0] if others else _NONE)
            self._findings.notice(
                f"{answer!r} is taken as the gold answer, though beside {hints[0]!r} it may be a "
                f"system's response. If it is, say {instead}."
            )

    def _doubt(self, role: str, name: str, roles: Mapping[str, list[str]]) -> str | None:
        asked_as = name_key(roles["question"][0]) if roles.get("question") else ""
        files = all(map(_FILE_OR_URL.search, self._texts(name)))
        if name_key(name) == "context" and asked_as != "input":
            other = self._flag("content", name)
            return f"gold passages. If it holds the documents to index, say {other}"
        if role == "doc_ids" and not files:
            return (
                f"the ids of gold documents. If it is only a label, say {self._flag(role, _NONE)}"
            )
        if role == "answer" and files:
            return f"the gold answer. If it names gold documents, say {self._flag('doc_ids', name)}"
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
            f"{ordered[0]!r} is taken as the {role}. For {other!r}, say {self._flag(role, other)}."
        )
        return self._take(ordered[:1])

    def _take(self, names: list[str]) -> list[str]:
        self.free = [name for name in self.free if name not in names]
        return names

    def _named(self, known: Sequence[str]) -> list[str]:
        found = [(answer_stem(name) or name_key(name), name) for name in self.free]
        return [name for wanted in known for key, name in found if key == wanted]

    def sample(self, name: str) -> list[Any]:
        return self._cells[name][:_SAMPLE]

    def _items(self, name: str, read: Callable[[Any], Any] = lambda cell: cell) -> list[Any]:
        cells = (
            each if isinstance(each, list) else [each] for each in map(read, self.sample(name))
        )
        return [item for cell in cells for item in cell]

    def _texts(self, name: str) -> list[str]:
        return [str(item) for item in self._items(name)]

    def _is_text(self, name: str, role: str) -> bool:
        if role == "question" and any(is_conversation(as_data(c)) for c in self.sample(name)):
            return True
        items = self._items(name, as_data) if role == "evidence" else self._items(name)
        return bool(items) and not any(
            isinstance(item, list | BadCell)
            or (isinstance(item, dict) and not has_text(item, role))
            for item in items
        )

    def _flag(self, role: str, name: str) -> str:
        return columns_flag({**self._given, role: name})
