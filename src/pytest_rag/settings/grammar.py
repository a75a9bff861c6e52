"""Rules as users type them. Metrics are left as typed."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.model.rules import NEW_MISSES, PASS_RATE, ErrorAllowance, Gate, Operator, Threshold
from pytest_rag.model.spec import split_outside_brackets

_LONGEST_RULE = 4000

_THRESHOLD = 'METRIC=NUMBER, with =, >= or <=, as in f1=0.6 or "latency<=2"'
_GATE = (
    'METRIC>=NUMBER, with =, >= or <=, as in "f1>=0.55", "f1[type=bridge]>=0.5", '
    '"p95(latency)<=2", "pass_rate>=0.8", "new_misses<=0" or "broken<=0"'
)
_ALLOWANCE = "a count or a percentage, as in 3 or 5%"
_TOLERANCE = "METRIC=NUMBER, as in f1=0.02"

_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SLICED = re.compile(r"([^(\[]+(?:\(.*\))?)\s*\[(.*)\]", re.DOTALL)
_PERCENTILE = re.compile(r"[pP]([0-9]+(?:\.[0-9]+)?)\s*\((.*)\)", re.DOTALL)


def parse_threshold(text: str) -> Threshold:
    with _as_usage_error("threshold", text, _THRESHOLD):
        gate = _gate(text)
        if gate.slice or gate.percentile is not None or gate.metric in (PASS_RATE, NEW_MISSES):
            raise ValueError("it bounds the whole suite, not each case, so give it as a gate")
        return Threshold(metric=gate.metric, operator=gate.operator, bound=gate.bound)


def parse_gate(text: str) -> Gate:
    with _as_usage_error("gate", text, _GATE):
        return _gate(text)


def parse_allowance(text: str) -> ErrorAllowance:
    with _as_usage_error("max-errors", text, _ALLOWANCE):
        percent = text.strip().endswith("%")
        amount = _number(text.strip().removesuffix("%"))
        if amount < 0 or (percent and amount > 100):
            raise ValueError("it is out of range")
        if not (percent or amount.is_integer()):
            raise ValueError("a count is a whole number")
        return ErrorAllowance(amount=amount, percent=percent)


def parse_tolerance(text: str) -> tuple[str, float]:
    with _as_usage_error("tolerance", text, _TOLERANCE):
        metric, operator, amount = _inequality(text)
        if operator != "=" or amount < 0:
            raise ValueError("a tolerance is the size of a drop, after a plain =")
        return metric, amount


@contextmanager
def _as_usage_error(setting: str, text: str, grammar: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UsageError(
            f"Can't read the {setting} {one_line(text, 80)!r}: {error}. Write {grammar}."
        ) from None


def _gate(text: str) -> Gate:
    subject, operator, bound = _inequality(text)
    subject, labels = _without_slice(subject)
    percentile = None
    if found := _PERCENTILE.fullmatch(subject):
        percentile = float(found[1])
        subject, inner = _without_slice(found[2].strip())
        if percentile > 100:
            raise ValueError("a percentile lies between 0 and 100")
        if labels and inner:
            raise ValueError("it has two slices")
        labels = labels or inner
    if not subject:
        raise ValueError("it names no metric")
    return Gate(metric=subject, operator=operator, bound=bound, percentile=percentile, slice=labels)


def _inequality(text: str) -> tuple[str, Operator, float]:
    if len(text) > _LONGEST_RULE:
        raise ValueError(f"it is longer than {_LONGEST_RULE:,} characters")
    text = text.strip()
    subject, *rest = split_outside_brackets(text, "<>=!")
    if not subject or _NUMBER.fullmatch(subject):
        raise ValueError("it names no metric")
    if not rest:
        raise ValueError(
            "it has no bound (a shell takes >= or <= as a redirection, so put the rule in quotes)"
        )
    operator = text[len(subject) : len(text) - len(rest[-1])].strip()
    if operator not in ("=", ">=", "<="):
        raise ValueError(f"{one_line(operator, 20)!r} is not one of =, >= and <=")
    return subject, cast(Operator, operator), _number(rest[-1])


def _number(text: str) -> float:
    if not (_NUMBER.fullmatch(text.strip()) and math.isfinite(float(text))):
        raise ValueError(f"{one_line(text, 20)!r} is not a number")
    return float(text)


def _without_slice(subject: str) -> tuple[str, dict[str, str]]:
    found = _SLICED.fullmatch(subject)
    if found is None:
        return subject, {}
    labels: dict[str, str] = {}
    for part in split_outside_brackets(found[2]):
        label, equals, value = (_unquoted(piece.strip()) for piece in part.partition("="))
        if not (label and equals):
            raise ValueError("a slice is [LABEL=VALUE], with quotes around a value with a comma")
        if label in labels:
            raise ValueError(f"the slice names {one_line(label, 40)} twice")
        labels[label] = value
    return found[1].strip(), labels


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
