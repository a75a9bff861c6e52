"""What became of a rule on the suite. The report's gates and its sentence are built from this."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.report import GateResult, Verdict
from pytest_rag.model.rules import Rules

Kind = Literal["bound", "new_misses", "broken", "baseline", "metric_test", "scores", "run", "save"]
"""`bound` is a gate, a threshold or max-errors. `metric_test` is one metric against the baseline.
"""
Outcome = Literal["passed", "failed", "no_case", "not_needed", "undecided"]
"""`no_case` fails too. `not_needed`: it had nothing to decide, and another rule covers for it."""

_VERDICTS: dict[Outcome, tuple[Literal["passed", "failed", "skipped"], Verdict]] = {
    "passed": ("passed", "passed"),
    "failed": ("failed", "failed"),
    "no_case": ("failed", "failed"),
    "not_needed": ("skipped", "passed"),
    "undecided": ("skipped", "incomplete"),
}
"""That of the gate in the report, and the best that its suite can have."""

_MOST_IDS = 5


class Rule(NamedTuple):
    kind: Kind
    name: str

    def evaluated(self, holds: bool, reason: str, value: float | None = None) -> Ruling:
        return Ruling(self, "passed" if holds else "failed", reason, value=value, blocks=not holds)

    def no_case(self, reason: str, metric: str | None = None) -> Ruling:
        reason = f"it applies to no case: {reason}"
        return Ruling(self, "no_case", reason, blocks=True, metric=metric)

    def undecided(self, reason: str, fix: str = "", blocks: bool = True) -> Ruling:
        return Ruling(self, "undecided", reason, fix, blocks=blocks)

    def partial(self, rules: Rules, reason: str, fix: str = "measure most of the cases") -> Ruling:
        """Undecided, in a way that --rag-allow-partial accepts."""
        if rules.allow_partial:
            return self.undecided(reason, blocks=False)
        return self.undecided(reason, f"{fix}, or accept a partial run with --rag-allow-partial")

    def unmeasured(self, rules: Rules, count: int, total: int) -> Ruling:
        reason = f"{count:,} of {plural(total, 'case')} {'was' if count == 1 else 'were'}"
        return self.partial(rules, f"{reason} not measured", "run all the cases")

    def left_to_merge(self) -> Ruling:
        fix = "run `pytest-rag merge` on the reports of all shards"
        return self.undecided("this run is only one shard", fix, blocks=False)


@dataclass(frozen=True)
class Ruling:
    rule: Rule
    outcome: Outcome
    reason: str
    fix: str = ""
    value: float | None = None
    blocks: bool = False
    metric: str | None = None
    """With `no_case`: the metric that no case has a value for."""

    @property
    def best_verdict(self) -> Verdict:
        return _VERDICTS[self.outcome][1]

    def as_gate(self) -> GateResult:
        detail = f"{self.reason}; {self.fix}" if self.fix else self.reason
        if self.outcome == "undecided" and self.rule.kind not in ("run", "save"):
            detail = f"not evaluated: {detail}"
        return GateResult(
            rule=self.rule.name,
            verdict=_VERDICTS[self.outcome][0],
            value=self.value,
            detail=detail,
            blocks=self.blocks,
        )


def figure(value: float, bound: float) -> str:
    """Short, but never so short that it seems to be 0, on the bound or on its other side."""
    for digits in (3, 6, 12):
        shown = round(value, digits)
        same_side = (shown < bound, shown > bound) == (value < bound, value > bound)
        if same_side and bool(shown) == bool(value):
            break
    return f"{shown:.12g}"


def some_ids(ids: Sequence[str]) -> str:
    more = ", ..." if len(ids) > _MOST_IDS else ""
    return ", ".join(one_line(each, 40) for each in ids[:_MOST_IDS]) + more
