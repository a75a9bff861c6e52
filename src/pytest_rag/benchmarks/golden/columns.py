"""Decides which of a file's columns holds what."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from pytest_rag.base.credentials import is_secret_field
from pytest_rag.benchmarks.definition import DataRequest
from pytest_rag.benchmarks.golden.advice import guess_question
from pytest_rag.benchmarks.golden.gold_cells import PAGES, WITHOUT_PAGES
from pytest_rag.benchmarks.golden.inputs import find_inputs
from pytest_rag.benchmarks.golden.mapper import SAMPLE, Mapper, is_telling
from pytest_rag.benchmarks.golden.names import (
    CLEAR,
    LIKE_PHRASES,
    RECORDED,
    keys,
    role_in,
    role_of,
)
from pytest_rag.benchmarks.golden.paths import is_path
from pytest_rag.reading.cells import SHEET_ERROR, BadCell, as_data, is_blank
from pytest_rag.reading.findings import Findings, Unmapped, some
from pytest_rag.reading.own_tables import REVIEW_ABSTAINED, REVIEW_VERDICT
from pytest_rag.reading.records import Record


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

    @property
    def unreported(self) -> list[str]:
        return [*self.roles.get("content", ()), *self.roles.get("tests", ()), *self.left_out]


def map_columns(records: Iterable[Record], request: DataRequest, findings: Findings) -> Columns:
    """The name "none" in `request.columns` says that the file has no such column."""
    telling, given = list(_telling_records(records)), request.columns
    mapper = Mapper(telling, given, findings)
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
    recorded += [name for name in mapper.free if name in (REVIEW_VERDICT, REVIEW_ABSTAINED)]
    others = [name for name in mapper.free if name not in recorded]
    nested = [name for name in others if not all(map(is_label, mapper.sample(name)))]
    left_out = [name for name in nested if name not in passed and name not in mapper.reached]
    _notice_unused(mapper, roles, left_out, findings)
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


def _telling_records(records: Iterable[Record]) -> Iterator[Record]:
    """The rows that bear on the mapping.

    They hold each column's first cells, and each way in which known columns are there and filled.
    """
    cells: Counter[str] = Counter()
    patterns: set[tuple[tuple[str, bool], ...]] = set()
    for record in records:
        filled = [name for name, value in record.fields.items() if not is_blank(value)]
        pattern = tuple([(name, name in filled) for name in record.fields if role_of(name)])
        telling = [
            name for name in filled if cells[name] < SAMPLE and is_telling(record.fields[name])
        ]
        if telling or pattern not in patterns or not cells.keys() >= record.fields.keys():
            patterns.add(pattern)
            cells.update({name: int(name in telling) for name in record.fields})
            yield record


def _notice_unused(
    mapper: Mapper, roles: Mapping[str, list[str]], left_out: list[str], findings: Findings
) -> None:
    for role, known, meaning in (
        ("answer", RECORDED["answer"], "a system's recorded response"),
        ("evidence", keys("contexts"), "what a system retrieved"),
    ):
        if not roles[role] and (found := mapper.named(known)):
            findings.notice(
                f"{found[0]!r} is taken as {meaning}, not as gold. If it is gold, "
                f"say {mapper.flag(role, found[0])}."
            )
    for role, known in LIKE_PHRASES.items():
        for name in mapper.named(known)[: not roles[role]]:
            findings.notice(
                f"{name!r} is not checked. If it holds phrases, say {mapper.flag(role, name)}."
            )
    for name in left_out:
        cells = list(map(as_data, mapper.sample(name)))
        fix = "--rag-columns reaches into it, and --rag-inputs passes it to the system."
        if bad := next((each for each in cells if isinstance(each, BadCell)), None):
            findings.notice(f"{name!r} is left out: a cell {bad.cause}.")
            continue
        if mapper.holds_messages(name):
            fix = f"If it is the conversation so far, say {mapper.flag('history', name)}."
        elif role_of(name):
            fix += " For a published benchmark, give its name and this file in --rag-data."
        findings.notice(f"{name!r} holds nested data and is left out. {fix}")
    if (roles["doc_ids"] and not roles["evidence"]) and mapper.named(PAGES):
        findings.notice(f"{WITHOUT_PAGES.finding}. {WITHOUT_PAGES.advice}")
