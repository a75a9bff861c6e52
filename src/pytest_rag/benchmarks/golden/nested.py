"""Rows that keep their columns one level down, as promptfoo's and LangSmith's do."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pytest_rag.benchmarks.golden.names import keys
from pytest_rag.reading.cells import name_key, unpacked
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.records import Record

NESTED_ROLES = {"vars": "question", "assert": "answer"}
"""What promptfoo's tests hold one level down. It tells them from its list of providers."""

_WRAPPERS = keys("vars input inputs outputs expected")
_LABEL_HOLDERS = keys("metadata additional_metadata custom_column_key_values labels")
_HOLDERS = frozenset(_WRAPPERS + _LABEL_HOLDERS)
_EXPECTED = re.compile(r"__expected\d*")
_STATES_AN_ANSWER = re.compile(r"equals|factuality|similar|i?contains(?:-any)?")
_ASSERTION = re.compile(
    r"(?P<type>(?:not-)?(?:equals|factuality|similar|i?contains(?:-[a-z]+)?|is-[a-z-]+|regex|fn|eval"
    r"|javascript|python|starts-with|llm-rubric|grade|g-eval|model-graded-[a-z]+|context-[a-z]+"
    r"|answer-relevance|levenshtein|rouge-n|bleu|latency|cost|perplexity|webhook|file))"
    r"(?:\([\d.]+\))?(?::(?P<value>.*)|(?<=json))",
    re.DOTALL,
)


def flatten(
    records: Iterable[Record], mapped: Collection[str], findings: Findings
) -> Iterator[Record]:
    """`mapped` are the names that the user gave, which may reach inside: meta.question."""
    paths = [name for name in mapped if "." in name]
    unchecked = []
    for record in records:
        place, fields = record
        if paths or any(map(_may_nest, fields)):
            flat = _lift_fields(fields, mapped) | _follow_paths(fields, paths)
            is_promptfoo = any(name == "assert" or _EXPECTED.fullmatch(name) for name in fields)
            if is_promptfoo and _take_assertions(flat):
                unchecked.append(place)
            record = Record(place, flat)
        yield record
    if unchecked:
        findings.notice(
            "a row's first equals, contains, similar or factuality assertion is its gold answer. "
            f"Other assertions are not checked ({some(unchecked)})."
        )


@lru_cache(maxsize=4096)
def _may_nest(name: str) -> bool:
    return name_key(name) in _HOLDERS or name.startswith(("assert", "__"))


def _lift_fields(fields: dict[str, Any], mapped: Collection[str]) -> dict[str, Any]:
    flat = dict(fields)
    for name, value in fields.items():
        is_holder = name_key(name) in _HOLDERS and name not in mapped
        if is_holder and (inner := _fields_in(name, value)) is not None:
            del flat[name]
            for key, cell in inner.items():
                flat[f"{name}.{key}" if key in flat else str(key)] = cell
        elif name.startswith("__metadata:"):
            flat[name.removeprefix("__metadata:").removesuffix("[]")] = flat.pop(name)
    return flat


def _follow_paths(fields: dict[str, Any], paths: list[str]) -> dict[str, Any]:
    """A path reaches one level in, and may hold any character, so both its names are quoted."""
    found = {}
    for path in paths:
        outer, _, key = path.partition(".")
        # JMESPath gives null for a missing key too, and a misspelled name must stay an error.
        if path not in fields and isinstance(fields.get(outer), dict) and key in fields[outer]:
            import jmespath

            found[path] = jmespath.search(f"{json.dumps(outer)}.{json.dumps(key)}", fields)
    return found


def _fields_in(name: str, value: object) -> dict[str, Any] | None:
    if name_key(name) in _LABEL_HOLDERS and isinstance(value, str):
        with suppress(ValueError):  # It stays a label, and is judged as one.
            value = unpacked(value)
    return value if isinstance(value, dict) and "text" not in value else None


def _take_assertions(fields: dict[str, Any]) -> bool:
    """Turns assertions into the column __expected. Says whether any was left out."""
    given = fields.pop("assert") if isinstance(fields.get("assert"), list) else []
    assertions = [(each.get("type"), each.get("value")) for each in given if isinstance(each, dict)]
    for name in [name for name in fields if _EXPECTED.fullmatch(name)]:
        if cell := str(fields.pop(name) or "").strip():
            assertions.append(_assertion_in(cell))
    answers = [value for kind, value in assertions if _STATES_AN_ANSWER.fullmatch(str(kind))]
    if answers:
        fields["__expected"] = answers[0]
    return len(assertions) > len(answers[:1])


def _assertion_in(cell: str) -> tuple[str, Any]:
    found = _ASSERTION.fullmatch(cell)
    if found is None:
        return "equals", cell
    value = found["value"] or ""
    return found["type"], value.split(",") if found["type"].endswith("-any") else value
