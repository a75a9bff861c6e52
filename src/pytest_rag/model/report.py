"""report.json. Every other output is a function of it."""

from typing import Literal

from pydantic import Field

from pytest_rag.model.base import Frozen
from pytest_rag.model.comparison import Comparison
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.replay import ReplayUsage
from pytest_rag.model.result import CaseResult, Cause
from pytest_rag.model.rules import Rules
from pytest_rag.model.score import JudgeUsage, MetricInfo

REPORT_FORMAT = 1

Verdict = Literal["passed", "failed", "incomplete"]


class Counts(Frozen):
    total: int = 0
    passed: int = 0
    missed: int = 0
    failed: int = 0
    errored: int = 0
    not_run: int = 0

    @property
    def ran(self) -> int:
        return self.total - self.not_run


class Estimate(Frozen):
    """A mean over n cases, and its 95% interval."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0


class MetricSummary(Estimate, MetricInfo):
    errors: int = 0
    failure: str | None = None
    """Why a whole-suite metric gave no value."""
    tags: dict[str, int] = Field(default_factory=dict)


class Slice(Frozen):
    label: str
    value: str
    cases: int
    metrics: dict[str, Estimate] = Field(default_factory=dict)


class GateResult(Frozen):
    """A rule on the whole suite: a gate, the error allowance or a test against the baseline."""

    rule: str
    verdict: Literal["passed", "failed", "skipped"]
    value: float | None = None
    detail: str = ""
    blocks: bool = False
    """It makes the exit code 1: it failed, or was skipped in a run that must be whole."""


class Suite(Frozen):
    """One test, on one benchmark, with one set of other parameters."""

    id: str
    system: str = "default"
    group: str = ""
    """Suites that differ only in their parameters share this, and are compared."""
    benchmark: BenchmarkInfo
    headline: str | None = None
    rules: Rules = Field(default_factory=Rules)
    verdict: Verdict = "incomplete"
    counts: Counts = Field(default_factory=Counts)
    metrics: dict[str, MetricSummary] = Field(default_factory=dict)
    gates: list[GateResult] = Field(default_factory=list)
    slices: list[Slice] = Field(default_factory=list)
    causes: dict[Cause, int] = Field(default_factory=dict)
    comparison: Comparison | None = None
    """Against the baseline."""
    variant_comparison: Comparison | None = None
    """Against the first suite of its group. It has no effect on the verdict."""
    judge_usage: JudgeUsage | None = None
    replay: ReplayUsage | None = None
    """The system's requests to the replayed hosts."""
    notices: list[str] = Field(default_factory=list)
    verdict_notices: list[str] = Field(default_factory=list)
    """Those of the notices that came with the verdict, and go when it is decided again."""
    cases: list[CaseResult] = Field(default_factory=list)
    """Every case of the benchmark, in its order, whether it ran or not."""

    @property
    def broken_ids(self) -> list[str]:
        return [case.id for case in self.cases if case.broken]


class Shard(Frozen):
    index: int
    """From 1."""
    count: int


class RunInfo(Frozen):
    id: str = ""
    started: str = ""
    """ISO 8601, in UTC."""
    seconds: float = 0.0
    version: str = ""
    """Of pytest-rag."""
    commit: str | None = None
    branch: str | None = None
    dirty: bool = False
    code: str = ""
    """A hash of the commit, the changes to tracked files and the untracked Python files."""
    files: str = ""
    """The same with the other untracked source and configuration files."""
    rerun: list[str] = Field(default_factory=list)
    """The command that reruns a case, once its node id is added. Empty outside pytest."""
    shard: Shard | None = None
    interrupted: str | None = None
    """Why the run ended before its last case."""
    unmet: list[str] = Field(default_factory=list)
    """What a flag or variable asked for, and no selected test provides."""


class Report(Frozen):
    format: int = REPORT_FORMAT
    verdict: Verdict
    reason: str = ""
    """The verdict in a sentence."""
    run: RunInfo = Field(default_factory=RunInfo)
    suites: list[Suite] = Field(default_factory=list)
