"""One spelling for metrics and benchmarks: NAME[:SUBSET][@K,...][(OPTION=VALUE, ...)]."""

from __future__ import annotations

import inspect
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from pytest_rag.base.errors import UsageError, suggest, validation_problem
from pytest_rag.base.text import one_line

GRAMMAR = "NAME, NAME:SUBSET, NAME@K or NAME(OPTION=VALUE, ...)"
MAX_LENGTH = 10_000
MAX_DEPTH = 10

_HEAD = re.compile(
    r"(?P<name>[^\W_][\w.-]*|_\w+)(?::(?P<subset>[^()@]+))?"
    r"(?:@\s*(?P<cutoffs>[0-9]{1,6}(?:\s*,\s*[0-9]{1,6})*))?\s*(?:\((?P<options>.*)\))?",
    re.DOTALL,
)
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
# A quote opens a string only at the start of a value, so that "don't" is a word.
_PIECE = re.compile(rf"(?<!\w){_QUOTED}|.", re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")
_BARE_WORD = re.compile(r"[\w./@:+-]+")
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True)
class Spec:
    name: str
    subset: str | None = None
    cutoffs: tuple[int, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        """The canonical spelling, which parses back to an equal spec."""
        subset = f":{self.subset}" if self.subset else ""
        cutoffs = "@" + ",".join(map(str, self.cutoffs)) if self.cutoffs else ""
        options = f"({_spell_pairs(self.options)})" if self.options else ""
        return self.name + subset + cutoffs + options


def parse_spec(text: str) -> Spec:
    try:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"it is longer than {MAX_LENGTH:,} characters")
        head = _HEAD.fullmatch(text.strip())
        if head is None:
            raise ValueError("it is not in a known form")
        cutoffs = tuple(dict.fromkeys(map(int, re.findall(r"\d+", head["cutoffs"] or ""))))
        if 0 in cutoffs:
            raise ValueError("a cut-off starts at 1")
        subset = (head["subset"] or "").strip() or None
        return Spec(head["name"], subset, cutoffs, _pairs(head["options"] or ""))
    except ValueError as error:
        raise UsageError(f"Can't read {one_line(text, 80)!r}: {error}. Write {GRAMMAR}.") from None


def split_outside_brackets(text: str, separators: str = ",") -> Iterator[str]:
    """The parts between separators that stand outside all brackets and quotes."""
    expected: list[str] = []
    start = 0
    for found in _PIECE.finditer(text):
        piece = found[0]
        if piece in _CLOSERS:
            expected.append(_CLOSERS[piece])
            if len(expected) > MAX_DEPTH:
                raise ValueError(f"its brackets nest deeper than {MAX_DEPTH}")
        elif piece in _CLOSERS.values():
            if not expected or expected.pop() != piece:
                raise ValueError(f"{piece!r} closes nothing")
        elif not expected and len(piece) == 1 and piece in separators:
            yield text[start : found.start()].strip()
            start = found.end()
    if expected:
        raise ValueError(f"{expected[-1]!r} is missing")
    yield text[start:].strip()


def _pairs(text: str) -> dict[str, Any]:
    pairs: dict[str, Any] = {}
    for part in filter(None, split_outside_brackets(text)):
        name, equals, value = (piece.strip() for piece in part.partition("="))
        if not (equals and name.isidentifier() and value):
            raise ValueError(f"{one_line(part, 40)!r} is not OPTION=VALUE")
        if name in pairs:
            raise ValueError(f"{name} is given twice")
        pairs[name] = _value(value)
    return pairs


def _value(text: str) -> Any:
    if re.fullmatch(_QUOTED, text, re.DOTALL):
        # Other backslashes stay, since values are often regular expressions.
        return re.sub(r"""\\(["'\\])""", r"\1", text[1:-1])
    if text[0] in "\"'":
        raise ValueError(f"the quotes of {one_line(text, 40)} don't pair up")
    if text[0] + text[-1] == "[]":
        return [_value(item) for item in split_outside_brackets(text[1:-1]) if item]
    if text[0] + text[-1] == "{}":
        return _pairs(text[1:-1])
    if (number := _NUMBER.fullmatch(text)) and math.isfinite(float(text)):
        return float(text) if any(number.groups()) else int(text)
    return _CONSTANTS.get(text.lower(), text)


def _spell_pairs(pairs: Mapping[str, Any]) -> str:
    return ",".join(f"{name}={_spell(pairs[name])}" for name in sorted(pairs))


def _spell(value: Any) -> str:
    if isinstance(value, str):
        if _BARE_WORD.fullmatch(value) and _value(value) == value:
            return value
        return '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'
    if isinstance(value, Mapping):
        return "{" + _spell_pairs(value) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_spell, value)) + "]"
    return json.dumps(value)


def checked_options(
    function: Callable[..., object], given: Mapping[str, Any], owner: str
) -> dict[str, Any]:
    """A value for each keyword-only parameter of `function`, checked against its annotation."""
    parameters = inspect.signature(function).parameters.values()
    named = {each.name: each for each in parameters if each.kind is each.KEYWORD_ONLY}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    options = dict(given)
    for name in given:
        if name in named:
            hint = get_type_hints(function, include_extras=True).get(name, Any)
            options[name] = _validate_option(given[name], hint, f"{owner}: option {name}")
        elif not takes_any:
            valid = f"Its options are {', '.join(named)}." if named else "It takes none."
            raise UsageError(f"{owner} has no option {name!r}.{suggest(name, named)} {valid}")
    for name, parameter in named.items():
        if options.setdefault(name, parameter.default) is parameter.empty:
            raise UsageError(f"{owner} needs the option {name}: write {owner}({name}=...).")
    return options


def _validate_option(value: Any, hint: Any, subject: str) -> Any:
    config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    try:
        return TypeAdapter(hint, config=config).validate_python(value)
    except ValidationError as error:
        cause = validation_problem(error).cause
        raise UsageError(f"{subject} can't be {one_line(_spell(value), 60)}: {cause}.") from None
