"""Finds the columns that --rag-inputs names, and keeps gold out of them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_rag.base.errors import suggest
from pytest_rag.benchmarks.golden import promptfoo
from pytest_rag.benchmarks.golden.layouts import GOLD_HOLDERS, LABEL_HOLDERS, LAYOUTS
from pytest_rag.benchmarks.golden.names import CLEAR, GOLD, keys, role_in
from pytest_rag.benchmarks.golden.nested import lifted_name
from pytest_rag.benchmarks.golden.paths import is_path, names_in
from pytest_rag.reading.cells import as_data, name_key
from pytest_rag.reading.findings import Findings, Unmapped, some

_WHOLE_ROW = re.compile(r"@|(?<!\[)\*")


def find_inputs(
    wanted: Mapping[str, str],
    roles: Mapping[str, list[str]],
    samples: Mapping[str, Sequence[Any]],
    findings: Findings,
) -> dict[str, list[str]]:
    """From each keyword to the spellings of its column. `samples` has cells of every column."""
    gold = {name: role for role in GOLD for name in roles.get(role, ())}
    found = {}
    for keyword, source in wanted.items():
        names = [name for name in samples if name_key(name) == name_key(source)]
        names = [source] if source in names else names
        cells = [cell for name in names for cell in samples[name]]
        if _holds_gold(source, cells, gold):
            raise findings.error(
                f"the input {keyword} holds gold, which the system must never see. "
                "Take it out of --rag-inputs."
            )
        if role := next((gold[name] for name in names if name in gold), None):
            cause = f"the input {keyword} is read as {role}, and the system must never see gold"
            raise Unmapped(
                f"{findings.source}: {cause}.", [{role: "none"}], "If it is no gold, say"
            )
        if not names:
            raise findings.error(
                f"there is no column {source!r} for --rag-inputs.{suggest(source, samples)} "
                f"The columns are {some(list(samples), 12)}."
            )
        found[keyword] = names
    return found


def _holds_gold(source: str, cells: Sequence[Any], gold: Mapping[str, str]) -> bool:
    """By its name, as a part of a gold column, or with one inside it."""
    mentioned = names_in(source) if is_path(source) else [source]
    covered = (
        name
        for layout in LAYOUTS
        if any(layout.column_for(role) in gold for role in layout.columns)
        for name in layout.covers.split()
    )
    holders = {*keys(f"{GOLD_HOLDERS} assert"), *map(name_key, covered)}
    if is_path(source):
        holders |= {name_key(name) for name in gold if not is_path(name)}
    inner = {str(key) for cell in map(as_data, cells) if isinstance(cell, dict) for key in cell}
    return (
        any(name_key(name) in holders or promptfoo.EXPECTED.fullmatch(name) for name in mentioned)
        or any(role_in(CLEAR, name) in GOLD for name in mentioned)
        or bool(_WHOLE_ROW.search(source))
        or name_key(source) in (name_key(lifted_name(name) or "?") for name in gold)
        or any(_overlap(mentioned, names_in(name)) for name in gold if is_path(name))
        or any(role_in(CLEAR, key) in ("answer", "evidence") for key in inner)
        or (name_key(source) in keys(f"{LABEL_HOLDERS} vars inputs") and bool(inner & gold.keys()))
    )


def _overlap(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether one path leads to the other or through it, or mentions all of it."""
    first, second = (list(map(name_key, names)) for names in (one, other))
    return second[: len(first)] == first or set(second) <= set(first)
