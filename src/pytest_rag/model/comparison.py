"""How a suite differs from a baseline, or from another variant of the system."""

from typing import Literal

from pydantic import Field

from pytest_rag.model.base import Frozen
from pytest_rag.model.result import Cause

Finding = Literal["worse", "tolerated", "inconclusive", "better", "untestable", "not_evaluated"]
"""`worse` is significant and beyond the tolerance; `tolerated` is significant but within it.

`untestable`: no outcome could have been significant. `not_evaluated`: cases are lacking.
"""


class MetricChange(Frozen):
    """Means over the paired cases, and the 95% interval of their difference, new minus old."""

    metric: str
    slice: dict[str, str] = Field(default_factory=dict)
    n: int
    old: float | None = None
    new: float | None = None
    delta: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    """One-sided, for a drop. After Holm's correction where the change decides."""
    detectable_drop: float | None = None
    """The smallest drop that the test would catch four times in five."""
    decides: bool = False
    finding: Finding = "inconclusive"
    collapsed: bool = False
    """Of a slice: half or more of its cases fell, at least two, and it lost half of its score."""


class CaseChange(Frozen):
    """The new answer and scores are those of the suite's case with this id."""

    id: str
    drop: float
    """How much worse its most changed compared metric is; negative when it is better."""
    old_answer: str | None = None
    old_scores: dict[str, float | None] = Field(default_factory=dict)
    evidence_lost: list[str] = Field(default_factory=list)
    evidence_gained: list[str] = Field(default_factory=list)
    evidence_lowered: list[str] = Field(default_factory=list)
    """Still retrieved, but at a worse rank."""
    cause: Cause | None = None
    new_miss: bool = False


class Comparison(Frozen):
    against: str
    """The baseline file, or the id of the other suite."""
    paired: int = 0
    """The cases that ran and have a row to be compared with."""
    added: list[str] = Field(default_factory=list)
    changed: list[str] = Field(default_factory=list)
    removed: list[str] = Field(default_factory=list)
    rescored: dict[str, int] = Field(default_factory=dict)
    """For each metric, the cases whose stored answers were scored again."""
    unpaired: dict[str, int] = Field(default_factory=dict)
    """For each metric, the paired cases whose stored scores no longer hold and were not renewed."""
    outdated: list[str] = Field(default_factory=list)
    """The cases whose stored answers score worse, now that their gold has changed."""
    absent_suites: list[str] = Field(default_factory=list)
    """The baseline file's other suites that this run lacks."""
    metrics: list[MetricChange] = Field(default_factory=list)
    slices: list[MetricChange] = Field(default_factory=list)
    worse: list[CaseChange] = Field(default_factory=list)
    """The broken ones first, and then worst first."""
    better: list[CaseChange] = Field(default_factory=list)
    causes: dict[Cause, int] = Field(default_factory=dict)
    """Of the cases that got worse."""
    stopped_after: int | None = None
    """The number of cases on which the early test failed the run."""

    @property
    def regressions(self) -> list[MetricChange]:
        """The changes that fail the run."""
        return [change for change in self.metrics if change.decides and change.finding == "worse"]
