"""A system that gives recorded answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_rag.base.credentials import is_secret_field
from pytest_rag.base.text import one_line, plural
from pytest_rag.benchmarks.golden.cases import input_in
from pytest_rag.benchmarks.golden.conversations import looks_like_turns, query_in, turns_in
from pytest_rag.benchmarks.golden.names import role_of
from pytest_rag.benchmarks.golden.nested import flatten, lifted_name
from pytest_rag.model.case import Case, Query
from pytest_rag.model.dataset import Dataset
from pytest_rag.model.response import Response
from pytest_rag.reading.cells import as_text, is_blank, name_key
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.records import Record
from pytest_rag.systems.recorded_formats import columns_among, read_recording, response_in
from pytest_rag.systems.recorded_pairing import Entry, pair

_RESPONSE = ("answer", "contexts", "doc_ids")
_JOINED = re.compile(r"\S\|\S")


@dataclass(frozen=True)
class RecordedSystem:
    source: str
    responses: Mapping[str, Response]
    """By the id that a system is shown."""

    def answer(self, question: str, case_id: str, **rest_of_the_query: object) -> Response:
        if case_id not in self.responses:
            raise LookupError(f"{self.source} has no recorded response for this case.")
        return self.responses[case_id]


def recorded_system(path: Path, dataset: Dataset, notices: list[str]) -> object:
    findings = Findings(path.name, notices)
    records = read_recording(path, dataset, findings)
    is_golden = dataset.golden_file is not None and path.samefile(dataset.golden_file)
    gold = list(dataset.gold_columns)
    if is_golden:
        # Where the file has no such column of its own, that name is the gold's too.
        gold += {lifted_name(name) or name for name in gold} - {
            n for r in records for n in r.fields
        }
        records = _flat(records, path, dataset)
    names = list(dict.fromkeys(name for record in records for name in record.fields))
    if is_golden:
        names = _without_gold(names, gold, findings)
    inputs = _recorded_inputs(records, dataset)
    entries = _read_entries(records, names, inputs, dataset.cases, findings)
    findings.raise_problems()
    has_history = any(entry.query.history or "history" in entry.cells for entry in entries)
    paired = pair(entries, dataset.cases, [*inputs, *["history"] * has_history], findings)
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


def _flat(records: list[Record], path: Path, dataset: Dataset) -> list[Record]:
    """As the golden set's reader sees them, which has given the notices."""
    metadata = {place: fields.get("metadata") for place, fields in records}
    given = dataset.given_columns
    asked = [role for role in given if role in ("id", "question", "history", *dataset.inputs)]
    flat = []
    for place, fields in flatten(records, given, Findings(path.name), path.parent, dataset.inputs):
        plain = {role: fields.pop(given[role]) for role in asked if given[role] in fields}
        flat.append(Record(place, {"metadata": metadata[place], **fields, **plain}))
    return flat


def _recorded_inputs(records: list[Record], dataset: Dataset) -> list[str]:
    """A report has them in one object, with any secret masked."""
    names = {name_key(name) for _, fields in records for name in _with_inputs(fields)}
    has_all = any(isinstance(fields.get("inputs"), dict) for _, fields in records)
    known = (name for name in dataset.inputs if has_all or name_key(name) in names)
    return [name for name in known if not is_secret_field(name)]


def _with_inputs(fields: dict[str, Any]) -> dict[str, Any]:
    inner = fields.get("inputs")
    return {**fields, **inner} if isinstance(inner, dict) else fields


def _query_of(fields: dict[str, Any], cells: dict[str, Any], inputs: list[str]) -> Query:
    question = cells.get("question")
    query = query_in(question, cells.get("history"), fields, set())
    if "history" in cells and question is None and "id" in cells:
        query = Query("", turns_in(cells["history"], set()))
    by_key = {name_key(name): cell for name, cell in _with_inputs(fields).items()} if inputs else {}
    given = {name: by_key.get(name_key(name)) for name in inputs}
    return query._replace(
        inputs={n: input_in(cell) for n, cell in given.items() if not is_blank(cell)}
    )


def _read_entries(
    records: list[Record],
    names: list[str],
    inputs: list[str],
    cases: Sequence[Case],
    findings: Findings,
) -> list[Entry]:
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
            key, query = as_text(cells.get("id")), _query_of(fields, cells, inputs)
        except ValueError as error:
            findings.problems.append(f"{place} has an id or question that {error}")
            continue
        if not (key or query.question):
            findings.problems.append(f"{place} has neither an id nor a question; give it one")
        elif key and places.setdefault(key, place) != place:
            findings.problems.append(f"{place} repeats the id {key!r} of {places[key]}; keep one")
        entries.append(Entry(place, key, query, cells))
    return entries


def _map_columns(
    records: list[Record], names: list[str], cases: Sequence[Case], findings: Findings
) -> dict[str, str]:
    columns = columns_among(names)
    if not any(case.history for case in cases) and not _has_turns(records, columns.get("history")):
        columns.pop("history", None)  # It is a label, as in the golden set.
    if "history" not in columns:
        vague = (name for name in names if role_of(name) == "history")
        if found := next((name for name in vague if _has_turns(records, name)), None):
            columns["history"] = found
    if not columns.keys() & {"id", "question", "history"}:
        # The golden set itself may call its questions anything.
        questions = {case.question for case in cases}
        cells = (cell for record in records for cell in record.fields.items())
        if asked := next((name for name, cell in cells if str(cell).strip() in questions), None):
            columns["question"] = asked
    for needed in (("id", "question", "history"), _RESPONSE):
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


def _has_turns(records: list[Record], name: str | None) -> bool:
    return any(looks_like_turns(fields.get(name or "")) for _, fields in records)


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


def _no_match(entries: list[Entry], dataset: Dataset) -> str:
    theirs = [repr(entry.id or entry.query.question) for entry in entries]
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
