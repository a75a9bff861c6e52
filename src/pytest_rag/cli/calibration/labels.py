"""Reads a table of responses with the user's verdicts, and checks that a metric can score it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.text import one_line, plural
from pytest_rag.benchmarks.golden.conversations import query_in, turns_in
from pytest_rag.benchmarks.golden.gold_cells import grades_in, notice_bare_numbers
from pytest_rag.benchmarks.golden.names import CLEAR, NEGATED, RECORDED, VAGUE, keys
from pytest_rag.metrics.definition import Attempt
from pytest_rag.metrics.metric import Metric
from pytest_rag.model.case import Case
from pytest_rag.model.response import Response
from pytest_rag.reading.cells import (
    as_flag,
    as_list,
    as_text,
    as_text_list,
    is_blank,
    lists_bare_numbers,
    name_key,
)
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.own_tables import REVIEW_ABSTAINED, REVIEW_VERDICT
from pytest_rag.reading.records import Record
from pytest_rag.reading.tables import read_table
from pytest_rag.systems.recorded_formats import response_in

T = TypeVar("T")

# Only a user's metric that takes `response` can read these. For the others they may hold anything.
_SELDOM_READ = ("citations", "tokens", "cost", "metadata")
# Each role takes the first free column of its names. So `answer` is the system's answer, unless
# that has a clearer name; then it is the gold answer, as in a golden set.
_NAMES = {
    "id": CLEAR["id"],
    "question": CLEAR["question"] + VAGUE["question"],
    "history": CLEAR["history"],
    "answer": RECORDED["answer"] + keys("model_answer system_answer candidate answer"),
    "expected": keys("expected") + CLEAR["answer"][::-1] + VAGUE["answer"],
    "contexts": RECORDED["contexts"] + keys("context"),
    "retrieved_ids": RECORDED["doc_ids"],
    "abstained": keys(f"{REVIEW_ABSTAINED} abstained"),
    **{role: keys(role) for role in _SELDOM_READ},
    "evidence": CLEAR["evidence"],
    "doc_ids": CLEAR["doc_ids"],
    "answerable": CLEAR["answerable"],
    "verdict": keys(
        f"{REVIEW_VERDICT} verdict human_verdict human_label human judgement judgment correct "
        "is_correct acceptable accepted pass passed label"
    ),
}
_SHARE_THAT_LOOKS_JOINED = 0.1
_WORDS = {
    **dict.fromkeys(keys("pass passed correct right good ok accept accepted"), True),
    **dict.fromkeys(keys("fail failed incorrect wrong bad reject rejected"), False),
}


@dataclass(frozen=True)
class Label:
    place: str
    attempt: Attempt
    accepted: bool


def read_labels(
    path: Path, given: Mapping[str, str], findings: Findings, whole_response: bool
) -> tuple[list[Label], dict[str, str]]:
    """The rows that have a verdict, and which column was read for each role."""

    def role_of(name: str) -> str | None:
        known = (role for role, names in _NAMES.items() if name_key(name) in names)
        return next((role for role, own in given.items() if own == name), next(known, None))

    records = list(read_table(path, role_of, findings))
    findings.raise_problems()
    if not records:
        raise findings.error("it has no rows. Add responses, each with a verdict.")
    unread = dict.fromkeys(() if whole_response else _SELDOM_READ, "")
    columns = _columns(records, {**unread, **given}, findings)
    judged = [each for each in records if _is_given(each.fields.get(columns["verdict"]))]
    if not judged:
        raise findings.error(f"no row has a verdict. Fill {columns['verdict']!r} with yes or no.")
    if blank := len(records) - len(judged):
        findings.notice(f"left out {plural(blank, 'row')} with no verdict.")
    labels = []
    for record in judged:
        try:
            labels.append(_label(record, columns))
        except ValueError as error:
            findings.problems.append(f"{record.place} {error}")
    findings.raise_problems()
    _notice_joined_answers(labels, findings)
    gold = [columns[role] for role in ("expected", "evidence") if role in columns]
    in_doubt = [
        place for place, fields in judged if any(map(lists_bare_numbers, map(fields.get, gold)))
    ]
    notice_bare_numbers(in_doubt, findings)
    return labels, columns


def _notice_joined_answers(labels: Sequence[Label], findings: Findings) -> None:
    for mark in "|/":
        count = sum(mark in "".join(each.attempt.case.expected) for each in labels)
        if count > _SHARE_THAT_LOOKS_JOINED * len(labels):
            findings.notice(
                f"in {plural(count, 'row')} the gold answer has a {mark}, which is plain text. "
                'Write any alternatives as ["one", "two"].'
            )


def _columns(
    records: Sequence[Record], given: Mapping[str, str], findings: Findings
) -> dict[str, str]:
    names = list(dict.fromkeys(name for record in records for name in record.fields))
    for role, name in given.items():
        if role not in _NAMES:
            raise UsageError(
                f"--columns can't map {one_line(role, 60)!r}.{suggest(role, _NAMES)} "
                f"Write PLAIN=YOURS, where PLAIN is one of {', '.join(_NAMES)}."
            )
        if name and name not in names:
            raise findings.error(
                f"there is no column {one_line(name, 60)!r} for --columns.{suggest(name, names)} "
                f"The columns are {some(names, 12)}."
            )
    columns = dict(given)
    for role, known in _NAMES.items():
        free = {name_key(name): name for name in names if name not in columns.values()}
        columns.setdefault(role, next((free[key] for key in known if key in free), ""))
    if not columns["verdict"]:
        raise findings.error(
            f"no column holds the verdicts. The columns are {some(names, 12)}. "
            "Name one with --columns verdict=NAME."
        )
    return {role: columns[role] for role in _NAMES if columns[role]}


def _label(record: Record, columns: Mapping[str, str]) -> Label:
    def cell(role: str, convert: Callable[[Any], T]) -> T:
        try:
            return convert(record.fields.get(columns[role]) if role in columns else None)
        except ValueError as error:
            raise ValueError(f"has a cell under {columns[role]!r} that {error}") from None

    flag = cell("answerable", as_flag)
    others = ((name, text) for name, text in record.fields.items() if name not in columns.values())
    history = cell("history", lambda value: turns_in(value, set()))
    query = cell("question", lambda value: query_in(value, history, record.fields, set()))
    case = Case(
        id=cell("id", as_text),
        question=query.question,
        history=list(query.history),
        expected=cell("expected", _texts),
        evidence=cell("evidence", _texts),
        relevant=cell("doc_ids", lambda value: grades_in(value, set())),
        answerable=flag is None or flag != (name_key(columns["answerable"]) in NEGATED),
        labels={name: text for name, text in others if isinstance(text, str)},
    )
    fields = {role: cell(role, lambda value: value) for role in _SELDOM_READ}
    fields["answer"], fields["abstained"] = cell("answer", as_text), cell("abstained", as_flag)
    fields["contexts"], fields["doc_ids"] = cell("contexts", _contexts), cell("retrieved_ids", _ids)
    try:
        response = response_in(fields) or Response()
    except ValueError as error:
        raise ValueError(f"has a cell that {error}") from None
    return Label(record.place, Attempt(case, response), cell("verdict", _accepted))


def _texts(value: object) -> list[str]:
    return list(map(as_text, as_text_list(value)))


def _ids(value: object) -> list[str]:
    return list(map(as_text, as_list(value)))


def _contexts(value: object) -> list[object]:
    items = [item if isinstance(item, dict) else as_text(item) for item in as_list(value)]
    try:
        Response(contexts=items)
    except ValidationError:
        raise ValueError("is not a list of texts, or of objects with text and doc_id") from None
    return list(items)


def _is_given(verdict: object) -> bool:
    """pandas writes a missing value as the text nan."""
    return not is_blank(verdict) and str(verdict).strip().casefold() != "nan"


def _accepted(value: object) -> bool:
    word = as_text(value).casefold()
    if word == "x":
        raise ValueError("is 'x', which may be a tick or a cross; write true or false")
    return _WORDS[word] if word in _WORDS else bool(as_flag(value))


class _Part(NamedTuple):
    meaning: str
    column: str
    is_in: Callable[[Attempt], object]


def _has_texts(attempt: Attempt) -> bool:
    return any(context.text.strip() for context in attempt.response.contexts)


def _has_ids(attempt: Attempt) -> bool:
    return any(context.doc_id for context in attempt.response.contexts)


_PARTS = {
    "question": _Part("the question", "question", lambda each: each.case.question),
    "answer": _Part(
        "the answer", "answer", lambda each: each.response.answer or each.response.abstained
    ),
    "contexts": _Part("the contexts", "contexts", lambda each: each.response.contexts),
    "context_texts": _Part("the contexts' texts", "contexts", _has_texts),
    "context_ids": _Part("the contexts' ids", "retrieved_ids", _has_ids),
    "grounds": _Part(
        "gold passages or the contexts' texts",
        "contexts",
        lambda each: each.case.grounds or _has_texts(each),
    ),
    "ranking": _Part(
        "the contexts' ids for gold documents, or their texts for gold passages",
        "retrieved_ids=NAME or contexts",
        lambda each: (
            (each.case.relevant and _has_ids(each)) or (each.case.evidence and _has_texts(each))
        ),
    ),
    "citations": _Part("the citations", "citations", lambda each: each.response.citations),
    "tokens": _Part("the tokens", "tokens", lambda each: each.response.tokens is not None),
    "cost": _Part("the cost", "cost", lambda each: each.response.cost is not None),
    "metadata": _Part("the metadata", "metadata", lambda each: each.response.metadata),
}
_GOLD = {"expected": "expected", "evidence": "evidence", "relevant": "doc_ids"}


def check_needs(metric: Metric, attempts: Sequence[Attempt], findings: Findings) -> None:
    """Reject a metric that reads what no row has, since its scores would say nothing."""
    applicable = [each for each in attempts if not metric.lacks(each.case)]
    if not applicable:
        raise findings.error(
            f"{metric.name} applies to no row: {metric.lacks(attempts[0].case)}. "
            "If a column was not recognised, name it, as in --columns expected=NAME."
        )
    implied = {"answer": metric.needs_answer, "question": metric.info.judged}
    parts = [part for name, part in _PARTS.items() if name in metric.reads or implied.get(name)]
    # A metric that reads several kinds of gold needs only one of them.
    if gold := [name for name in _GOLD if name in metric.reads]:
        meaning = " or ".join(f"case.{name}" for name in gold)
        parts.append(
            _Part(meaning, _GOLD[gold[0]], lambda each: any(getattr(each.case, n) for n in gold))
        )
    for part in parts:
        without = sum(not part.is_in(each) for each in applicable)
        if without == len(applicable):
            raise findings.error(
                f"{metric.name} reads {part.meaning}, which no row that it applies to has. "
                f"Add a column, or name yours with --columns {part.column}=NAME."
            )
        if without:
            rows = plural(without, "row is", "rows are")
            findings.notice(f"{metric.name} reads {part.meaning}, but {rows} scored without that.")
