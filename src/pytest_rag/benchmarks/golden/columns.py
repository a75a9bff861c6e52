"""Decides which of a file's columns holds what."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.golden.names import (
    CLEAR,
    RECORDED,
    VAGUE,
    answer_stem,
    keys,
    role_in,
    role_of,
)
from pytest_rag.reading.cells import is_blank, name_key
from pytest_rag.reading.findings import Findings, some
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
    labels: list[str]
    recorded: list[str]

    @property
    def gold(self) -> list[str]:
        roles = ("answer", "evidence", "doc_ids")
        return [name for role in roles for name in self.roles.get(role, ())]


def map_columns(records: Iterable[Record], given: Mapping[str, str], findings: Findings) -> Columns:
    """The name "none" in `given` says that the file has no such column."""
    mapper = _Mapper(list(_telling_records(records)), findings)
    roles = {role: mapper.take_given(role, name) for role, name in given.items()}
    roles |= mapper.take_content(roles)
    for role in CLEAR:
        if role not in roles:
            roles[role] = mapper.take_clear(role) or mapper.take_vague(role, roles)
    if not roles["question"]:
        raise findings.error(
            f"no column holds the question. The columns are {some(mapper.names, 12)}. Add a header "
            "row, or name the columns: --rag-columns question=NAME,answer=NAME."
        )
    mapper.notice_unused(roles)
    recorded = [name for name in mapper.free if role_in(RECORDED, name)] + mapper.recorded
    labels = [name for name in mapper.free if name not in recorded]
    return Columns({role: roles[role] for role in CLEAR if roles[role]}, labels, recorded)


def _flag(role: str, name: str) -> str:
    return f"--rag-columns {shlex.quote(f'{role}={one_line(name, 60)}')}"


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


class _Mapper:
    def __init__(self, records: Sequence[Record], findings: Findings) -> None:
        self._records = records
        self._findings = findings
        self.names = list(dict.fromkeys(name for record in records for name in record.fields))
        self.free = list(self.names)
        self.recorded: list[str] = []

    def take_given(self, role: str, name: str) -> list[str]:
        if role not in CLEAR:
            raise UsageError(
                f"--rag-columns can't map {one_line(role, 60)!r}.{suggest(role, CLEAR)} "
                f"Write PLAIN=YOURS, where PLAIN is one of {', '.join(CLEAR)}."
            )
        alike = [each for each in self.names if name_key(each) == name_key(name)]
        if not alike and name.casefold() != _NONE:
            raise self._findings.error(
                f"there is no column {one_line(name, 60)!r} for {_flag(role, name)}."
                f"{suggest(name, self.names)} The columns are {some(self.names, 12)}."
            )
        return self._take([name] if name in alike else alike)

    def take_content(self, roles: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """Whole documents under a name that usually means passages or file names."""
        if "content" in roles or self._named(CLEAR["content"]):
            return {}
        context = self._named(keys("context"))
        answers = [value for name in self._named(_PLAIN_ANSWER) for value in self._sample(name)]
        if context and answers and isinstance(answers[0], dict) and "text" in answers[0]:
            # SQuAD's layout: the paragraph is both the document and the evidence.
            return {"content": self._take(context), "evidence": roles.get("evidence", context)}
        for name in self._named(keys("document documents doc docs")):
            if any(len(text) > _LONGEST_NAME for text in self._texts(name)):
                self._findings.notice(
                    f"{name!r} is taken as the documents' text. If it holds their ids, "
                    f"say {_flag('doc_ids', name)}."
                )
                return {"content": self._take([name])}
        return {}

    def take_clear(self, role: str) -> list[str]:
        found = self._named(CLEAR[role])
        if role == "answer":
            found = self._without_recorded(found)
        rivals = self._rivals(found)
        if not rivals:
            return self._take(found)
        plain = [name for name in found if name_key(name) == name_key(role)]
        if role in ("question", "answer", "answerable", "must_pass") and len(plain) != 1:
            raise self._ambiguous(role, rivals)
        return self._take_first(role, plain or found, found)

    def take_vague(self, role: str, roles: Mapping[str, list[str]]) -> list[str]:
        found = [name for name in self._named(VAGUE.get(role, ())) if self._is_text(name)]
        if not found:
            return []
        if rivals := self._rivals(found):
            if role in ("question", "answer"):
                raise self._ambiguous(role, rivals)
            return self._take_first(role, found, found)
        if doubt := self._doubt(role, found[0], roles):
            self._findings.notice(f"{found[0]!r} is taken as {doubt}.")
        return self._take(found)

    def notice_unused(self, roles: Mapping[str, list[str]]) -> None:
        for role, known, meaning in (
            ("answer", RECORDED["answer"], "a system's recorded response"),
            ("evidence", keys("contexts"), "what a system retrieved"),
        ):
            if not roles[role] and (found := self._named(known)):
                self._findings.notice(
                    f"{found[0]!r} is taken as {meaning}, not as gold. If it is gold, "
                    f"say {_flag(role, found[0])}."
                )
        for role, known in VAGUE.items():
            nested = [
                name for name in self._named(known) if self._items(name) and not self._is_text(name)
            ]
            if nested and not roles[role]:
                self._findings.notice(
                    f"{nested[0]!r} holds nested data and is left out. If this is a published "
                    "benchmark, give its name in --rag-benchmark and this file in --rag-data."
                )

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
            f"response. If {plain[0]!r} is the gold, say {_flag('answer', plain[0])}."
        )
        self.recorded = self._take(plain)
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
            instead = _flag("answer", others[0] if others else _NONE)
            self._findings.notice(
                f"{answer!r} is taken as the gold answer, though beside {hints[0]!r} it may be a "
                f"system's response. If it is, say {instead}."
            )

    def _doubt(self, role: str, name: str, roles: Mapping[str, list[str]]) -> str | None:
        asked_as = name_key(roles["question"][0]) if roles.get("question") else ""
        files = all(map(_FILE_OR_URL.search, self._texts(name)))
        if name_key(name) == "context" and asked_as != "input":
            other = _flag("content", name)
            return f"gold passages. If it holds the documents to index, say {other}"
        if role == "doc_ids" and not files:
            return f"the ids of gold documents. If it is only a label, say {_flag(role, _NONE)}"
        if role == "answer" and files:
            return f"the gold answer. If it names gold documents, say {_flag('doc_ids', name)}"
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
        choices = " or ".join(_flag(role, name) for name in rivals)
        return self._findings.error(
            f"{' and '.join(map(repr, rivals))} could each be the {role}. Say which: {choices}."
        )

    def _take_first(self, role: str, ordered: list[str], found: list[str]) -> list[str]:
        other = next(name for name in found if name != ordered[0])
        self._findings.notice(
            f"{ordered[0]!r} is taken as the {role}. For {other!r}, say {_flag(role, other)}."
        )
        return self._take(ordered[:1])

    def _take(self, names: list[str]) -> list[str]:
        self.free = [name for name in self.free if name not in names]
        return names

    def _named(self, known: Sequence[str]) -> list[str]:
        found = [(answer_stem(name) or name_key(name), name) for name in self.free]
        return [name for wanted in known for key, name in found if key == wanted]

    def _sample(self, name: str) -> list[Any]:
        values = (fields.get(name) for _, fields in self._records)
        return list(islice((value for value in values if not is_blank(value)), _SAMPLE))

    def _items(self, name: str) -> list[Any]:
        cells = (each if isinstance(each, list) else [each] for each in self._sample(name))
        return [item for cell in cells for item in cell]

    def _texts(self, name: str) -> list[str]:
        return [str(item) for item in self._items(name)]

    def _is_text(self, name: str) -> bool:
        items = self._items(name)
        return bool(items) and not any(
            isinstance(item, list) or (isinstance(item, dict) and "text" not in item)
            for item in items
        )
