"""What a user asks of a suite."""

from typing import Literal

from pydantic import Field

from pytest_rag.model.base import Frozen

Operator = Literal["=", ">=", "<="]
"""`=` means at least as good as."""

PASS_RATE = "pass_rate"
NEW_MISSES = "new_misses"
BROKEN = "broken"
BASELINE = "baseline"
SAVE_BASELINE = "save-baseline"
"""Saving shows among the gates, since a run that was to save and did not must not pass."""


def baseline_rule_name(metric: str) -> str:
    """The name, among a report's gates, of this metric's test against the baseline."""
    return f"{BASELINE}({metric})"


def with_slice(metric: str, labels: dict[str, str]) -> str:
    """As a gate spells it: f1[type=bridge]."""
    where = ",".join(f"{label}={value}" for label, value in labels.items())
    return f"{metric}[{where}]" if where else metric


class Threshold(Frozen):
    """A bound on each case."""

    metric: str
    operator: Operator
    bound: float

    def __str__(self) -> str:
        return f"{self.metric}{self.operator}{self.bound:.12g}"


class Gate(Frozen):
    """A bound on the suite: on a metric's mean or percentile, on pass_rate or on a count."""

    metric: str
    operator: Operator
    bound: float
    percentile: float | None = None
    slice: dict[str, str] = Field(default_factory=dict)

    def __str__(self) -> str:
        subject = with_slice(self.metric, self.slice)
        if self.percentile is not None:
            subject = f"p{self.percentile:g}({subject})"
        return f"{subject}{self.operator}{self.bound:.12g}"


class ErrorAllowance(Frozen):
    amount: float = 0
    percent: bool = False

    def __str__(self) -> str:
        return f"{self.amount:g}{'%' if self.percent else ''}"


class Rules(Frozen):
    """Everything that decides a suite. Metrics are in their canonical spelling."""

    thresholds: list[Threshold] = Field(default_factory=list)
    gates: list[Gate] = Field(default_factory=list)
    max_errors: ErrorAllowance = Field(default_factory=ErrorAllowance)
    allow_partial: bool = False
    named_metrics: list[str] = Field(default_factory=list)
    """Those that the user named in a setting or a rule, as against the benchmark's defaults."""
    chosen_metrics: list[str] = Field(default_factory=list)
    """Those of them that the metric setting named."""
    explicit_thresholds: list[str] = Field(default_factory=list)
    """Those that a flag or variable gave. They must be measured, whatever was selected."""
    has_assertions: bool = False
    """The test is the user's own, so it checks something even where no metric applies."""
    baseline: str | None = None
    """The baseline file, relative to the project's root where it lies within it."""
    tolerances: dict[str, float] = Field(default_factory=dict)
    alpha: float = 0.05
    stop_early: bool = False
    seed: int = 0
    replay: list[str] = Field(default_factory=list)
    """The hosts whose replies are replayed."""

    def bounds(self, metric: str) -> list[float]:
        """Of the thresholds and gates on it."""
        bounds = [each.bound for each in self.thresholds if each.metric == metric]
        return bounds + [each.bound for each in self.gates if each.metric == metric]

    @property
    def broken_gates(self) -> list[Gate]:
        """None where `broken` is a metric of the user's own."""
        return [g for g in self.gates if g.metric == BROKEN and BROKEN not in self.named_metrics]
