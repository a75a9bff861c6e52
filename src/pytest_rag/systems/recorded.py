"""A system that gives recorded answers. It pairs each with its case, by id or by query."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pytest_rag.base.text import one_line, plural
from pytest_rag.benchmarks.golden.names import role_of
from pytest_rag.model.case import Case, Query, generated_id
from pytest_rag.model.dataset import Dataset
from pytest_rag.model.response import Response
from pytest_rag.reading.cells import as_text, is_blank
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.records import Record
from pytest_rag.systems.recorded_formats import columns_among, read_recording, response_in

_RESPONSE = ("answer", "contexts", "doc_ids")
_JOINED = re.compile(r"\S\|\S")


@dataclass(frozen=True)
class RecordedSystem:
    source: str
    responses: Mapping[str, Response]
    """By the id that a system is shown."""

    def answer(self, question: str, case_id: str) -> Response:
        if case_id not in self.responses:
            raise LookupError(f"{self.source} has no recorded response for this case.")
        return self.responses[case_id]


class _Entry(NamedTuple):
    place: str
    id: str
    question: str
    cells: dict[str, Any]
    """Keyed by what they hold."""


def recorded_system(path: Path, dataset: Dataset, notices: list[str]) -> object:
    findings = Findings(path.name, notices)
    records = read_recording(path, dataset, findings)
    names = list(dict.fromkeys(name for record in records for name in record.fields))
    if dataset.golden_file is not None and path.samefile(dataset.golden_file):
        names = _without_gold(names, dataset.gold_columns, findings)
    entries = _read_entries(records, names, dataset.cases, findings)
    findings.raise_problems()
    paired = _pair(entries, dataset.cases, findings)
    if not paired:
        raise findings.error(_no_match(entries, dataset))
    responses = {}
    for case_id, entry in paired.items():
        try:
            if (response := response_in(entry.cells)) is not None:
                responses[case_id] = response
        except ValueError as error:
            findings.problems.append(f"{entry.place} has a cell that {error}")
    findings.raise_problems()
    _notice_gaps(responses, dataset.cases, findings)
    shown = {case.shown_id: responses[case.id] for case in dataset.cases if case.id in responses}
    return RecordedSystem(path.name, shown)


def _read_entries(
    records: list[Record], names: list[str], cases: Sequence[Case], findings: Findings
) -> list[_Entry]:
    if not records:
        findings.raise_problems()
        raise findings.error("it holds no responses. Check --rag-answers.")
    columns = _map_columns(records, names, cases, findings)
    entries = []
    places: dict[str, str] = {}
    for place, fields in records:
        if all(map(is_blank, fields.values())):
            continue
        cells = {role: fields.get(name) for role, name in columns.items()}
        try:
            key, question = as_text(cells.get("id")), Query(as_text(cells.get("question"))).key
        except ValueError as error:
            findings.problems.append(f"{place} has an id or question that {error}")
            continue
        if not (key or question):
            findings.problems.append(f"{place} has neither an id nor a question; give it one")
        elif key and places.setdefault(key, place) != place:
            findings.problems.append(f"{place} repeats the id {key!r} of {places[key]}; keep one")
        entries.append(_Entry(place, key, question, cells))
    return entries


def _map_columns(
    records: list[Record], names: list[str], cases: Sequence[Case], findings: Findings
) -> dict[str, str]:
    columns = columns_among(names)
    if not columns.keys() & {"id", "question"}:
        # The golden set itself may call its questions anything.
        questions = {case.question for case in cases}
        cells = (cell for record in records for cell in record.fields.items())
        if asked := next((name for name, cell in cells if str(cell).strip() in questions), None):
            columns["question"] = asked
    for needed in (("id", "question"), _RESPONSE):
        if not columns.keys() & set(needed):
            raise findings.error(
                f"it has no column {' or '.join(needed[:2])}; its columns are {some(names, 12)}. "
                'Record each response as {"id": ..., "answer": ..., "contexts": [...]}.'
            )
    if not columns.keys() & {"contexts", "doc_ids"}:
        unread = [name for name in names if role_of(name) in ("evidence", "doc_ids")]
        if unread:
            findings.notice(
                f"{unread[0]!r} is a name for gold, so it is not read as what was retrieved. "
                "That goes under contexts or retrieved_ids."
            )
    return columns


def _tidy(query: Query) -> Query:
    """As it would be read from a cell. A published benchmark's text has not been through that."""
    return query._replace(question=as_text(query.question))


def _pair(entries: list[_Entry], cases: Sequence[Case], findings: Findings) -> dict[str, _Entry]:
    """By id, and else by question. A response to a question that has changed is not used."""
    by_id = {entry.id: entry for entry in entries if entry.id}
    asked = {case.id: _tidy(case.query).key for case in cases}
    known = {key: by_id[key] for key in asked if key in by_id}
    paired = {key: entry for key, entry in known.items() if entry.question in ("", asked[key])}
    stale = known.keys() - paired.keys()
    # Once ids are known to agree, another id means another case, even with the same words.
    loose = [entry for entry in entries if stale or not paired or not entry.id]
    by_question: dict[str, list[_Entry]] = defaultdict(list)
    for entry in loose:
        if paired.get(entry.id) is not entry:
            by_question[entry.question or Query(entry.id).key].append(entry)
    waiting: dict[str, list[str]] = defaultdict(list)
    for key, question in asked.items():
        if key not in paired and question in by_question:
            waiting[question].append(key)
    for question, keys in waiting.items():
        paired |= _pair_repeats(by_question[question], keys, question, findings)
    if changed := sorted(stale - paired.keys()):
        findings.notice(f"responses to questions that have changed are not used ({some(changed)}).")
    return paired


def _pair_repeats(
    entries: list[_Entry], keys: list[str], question: str, findings: Findings
) -> dict[str, _Entry]:
    """The responses to one question, among the cases that ask it."""
    if all(entry.cells == entries[0].cells for entry in entries):
        return dict.fromkeys(keys, entries[0])
    if len(entries) == len(keys):
        return dict(zip(keys, entries, strict=True))
    # A sample may hold only some repeats of a question. Their ids say which.
    numbered = {generated_id(Query(question), at): entry for at, entry in enumerate(entries, 1)}
    places = some([entry.place for entry in entries])
    if not numbered.keys() >= set(keys):
        raise findings.error(
            f"{places} give different responses to {one_line(question, 60)!r}. "
            "Keep one, or give each its case's id."
        )
    findings.notice(
        f"{places} answer the same question. They are paired with its repeats in that order."
    )
    return {key: numbered[key] for key in keys}


def _without_gold(names: list[str], gold: Sequence[str], findings: Findings) -> list[str]:
    """The golden set's own gold is not a response: it would pass every test."""
    taken = [name for name in gold if columns_among([name]).keys() & _RESPONSE]
    others = [name for name in names if name not in taken]
    if taken and not columns_among(others).keys() & _RESPONSE:
        raise findings.error(
            f"its column {taken[0]!r} holds gold answers or evidence, not a system's responses. "
            "Add a column actual_output, or name another file with --rag-answers."
        )
    return others


def _no_match(entries: list[_Entry], dataset: Dataset) -> str:
    theirs = [repr(entry.id or entry.question) for entry in entries]
    ours = [repr(case.id) for case in dataset.cases]
    return (
        f"no response matches a case of {dataset.info.name}, by id or by question. "
        f"The responses are for {some(theirs)}; the cases' ids are {some(ours)}, "
        f"and the first asks {one_line(dataset.cases[0].question, 60)!r}. "
        "Check --rag-answers and --rag-benchmark."
    )


def _notice_gaps(responses: dict[str, Response], cases: Sequence[Case], findings: Findings) -> None:
    joined = [
        key
        for key, response in responses.items()
        if len(response.contexts) == 1 and _JOINED.search(response.contexts[0].text)
    ]
    if joined:
        findings.notice(
            f"contexts that may be joined with pipes are read as one ({some(joined)}). "
            'Write a list as ["first", "second"].'
        )
    if missing := [case.id for case in cases if case.id not in responses]:
        findings.notice(
            f"there is no response for {len(missing):,} of {plural(len(cases), 'case')} "
            f"({some(missing)}). Each is a system error with the worst score; "
            "--rag-max-errors allows them."
        )
