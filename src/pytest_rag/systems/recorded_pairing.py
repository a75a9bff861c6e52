"""Pairs each recorded response with its case, by id or by what was asked."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.case import Case, Query, generated_id
from pytest_rag.reading.cells import as_text
from pytest_rag.reading.findings import Findings, some


class Entry(NamedTuple):
    place: str
    id: str
    query: Query
    """As much of it as the file records."""
    cells: dict[str, Any]
    """Keyed by what they hold."""


def pair(
    entries: list[Entry], cases: Sequence[Case], recorded: Collection[str], findings: Findings
) -> dict[str, Entry]:
    """`recorded` says what the file has beside the question: the history, and which inputs.

    A response to a query that has changed is not used.
    """
    by_id = {entry.id: entry for entry in entries if entry.id}
    asked = {case.id: _as_recorded(case.query, recorded) for case in cases}
    known = {key: by_id[key] for key in asked if key in by_id}
    paired = {key: entry for key, entry in known.items() if _agrees(entry.query, asked[key])}
    stale = known.keys() - paired.keys()

    # Once ids are known to agree, another id means another case, even with the same words.
    loose = [entry for entry in entries if stale or not paired or not entry.id]
    by_query: dict[str, list[Entry]] = defaultdict(list)
    for entry in loose:
        if paired.get(entry.id) is not entry:
            by_query[(entry.query if entry.query.question else Query(entry.id)).key].append(entry)
    waiting: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        if case.id not in paired and (key := asked[case.id].key) in by_query:
            waiting[key].append(case)
    for key, alike in waiting.items():
        paired |= _pair_repeats(by_query[key], alike, findings)

    if changed := sorted(stale - paired.keys()):
        findings.notice(f"responses to questions that have changed are not used ({some(changed)}).")
    if unsure := [c.id for each in waiting.values() for c in each if _lacks_part(asked[c.id], c)]:
        findings.notice(
            f"it lacks the history or inputs of {plural(len(unsure), 'case')} ({some(unsure)}), "
            "whose responses are found by the question alone. Record those too, or the ids."
        )
    return paired


def _as_recorded(query: Query, recorded: Collection[str]) -> Query:
    """As it would be read from cells. A published benchmark's text has not been through that."""
    return Query(
        as_text(query.question),
        query.history if "history" in recorded else (),
        {name: value for name, value in query.inputs.items() if name in recorded},
    )


def _agrees(recorded: Query, asked: Query) -> bool:
    return recorded._replace(question=recorded.question or asked.question).key == asked.key


def _lacks_part(asked: Query, case: Case) -> bool:
    return len(asked.history) < len(case.history) or len(asked.inputs) < len(case.inputs)


def _pair_repeats(entries: list[Entry], cases: list[Case], findings: Findings) -> dict[str, Entry]:
    """The responses to one query, among the cases that ask it."""
    keys, query = [case.id for case in cases], cases[0].query
    places, question = some([entry.place for entry in entries]), one_line(query.question, 60)
    if len({case.query.key for case in cases}) > 1:
        raise findings.error(
            f"{places} may answer any of the cases {some(keys)}, which ask {question!r} with "
            "different histories or inputs. Record those too, or give each its case's id."
        )
    if all(entry.cells == entries[0].cells for entry in entries):
        return dict.fromkeys(keys, entries[0])
    if len(entries) == len(keys):
        return dict(zip(keys, entries, strict=True))
    # A sample may hold only some repeats of a question. Their ids say which.
    numbered = {generated_id(query, at): entry for at, entry in enumerate(entries, 1)}
    if not numbered.keys() >= set(keys):
        raise findings.error(
            f"{places} give different responses to {question!r}. "
            "Keep one, or give each its case's id."
        )
    findings.notice(
        f"{places} answer the same question. They are paired with its repeats in that order."
    )
    return {key: numbered[key] for key in keys}
