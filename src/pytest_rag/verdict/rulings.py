"""What a rule on the suite can come to."""

from dataclasses import dataclass

from pytest_rag.base.text import plural
from pytest_rag.model.report import GateResult, Verdict
from pytest_rag.model.rules import Rules


@dataclass(frozen=True)
class Ruling:
    result: GateResult
    verdict: Verdict
    """The best that the suite can be with this result."""
    vacuous: bool = False
    """The rule applied to no case."""
    metric: str | None = None
    """Of a vacuous rule."""


def evaluated(rule: str, holds: bool, value: float | None, detail: str) -> Ruling:
    if holds:
        return Ruling(GateResult(rule=rule, verdict="passed", value=value, detail=detail), "passed")
    result = GateResult(rule=rule, verdict="failed", value=value, detail=detail, blocks=True)
    return Ruling(result, "failed")


def undecided(rule: str, detail: str, blocks: bool) -> Ruling:
    result = GateResult(rule=rule, verdict="skipped", detail=detail, blocks=blocks)
    return Ruling(result, "incomplete")


def moot(rule: str, detail: str) -> Ruling:
    """There was nothing for the rule to decide, and another one stands in for it."""
    return Ruling(GateResult(rule=rule, verdict="skipped", detail=detail), "passed")


def lacking(rule: str, missing: int, total: int, rules: Rules) -> Ruling:
    why = f"{missing:,} of {plural(total, 'case')} went unmeasured"
    return partial(rule, why, "run them all", rules)


def sliver(rule: str, why: str, rules: Rules) -> Ruling:
    return partial(rule, why, "measure most of them", rules)


def partial(rule: str, why: str, mend: str, rules: Rules) -> Ruling:
    detail = f"not evaluated: {why}"
    if not rules.allow_partial:
        detail += f"; {mend}, or accept a partial run with --rag-allow-partial"
    return undecided(rule, detail, blocks=not rules.allow_partial)


def left_to_merge(rule: str) -> Ruling:
    return undecided(rule, "left to `pytest-rag merge`, since this run is one shard", blocks=False)


def vacuous(rule: str, why: str, metric: str | None = None) -> Ruling:
    failed = evaluated(rule, False, None, f"it applies to no case: {why}")
    return Ruling(failed.result, "failed", vacuous=True, metric=metric)


def figure(value: float, bound: float) -> str:
    """Short, but never so short that it seems to be 0, on the bound or on its other side."""
    for digits in (3, 6, 12):
        shown = round(value, digits)
        same_side = (shown < bound, shown > bound) == (value < bound, value > bound)
        if same_side and bool(shown) == bool(value):
            break
    return f"{shown:.12g}"
