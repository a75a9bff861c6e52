"""What happened to one case."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal

from pydantic import Field, JsonValue

from pytest_rag.model.base import Frozen, Text
from pytest_rag.model.case import Case
from pytest_rag.model.response import Context
from pytest_rag.model.score import Score

Status = Literal["passed", "missed", "failed", "errored", "not_run"]
Cause = Literal["retrieval", "ranking", "generation", "wording"]
ErrorKind = Literal["system", "metric", "index", "fixture", "crash", "halt"]

TOLERABLE_ERRORS: tuple[ErrorKind, ...] = ("system", "metric")
"""The kinds that max-errors may allow. The others always fail the run."""


class CaseResult(Frozen):
    id: str
    question: str
    expected: list[str] = Field(default_factory=list)
    evidence: list[str] = Field(default_factory=list)
    relevant: dict[str, float] = Field(default_factory=dict)
    answerable: bool = True
    must_pass: bool = False
    labels: dict[str, str] = Field(default_factory=dict)
    corpus: str | None = None
    row_hash: str = ""
    node_id: str = ""
    """The pytest item that reruns the case."""

    answer: str | None = None
    """Null when the system gave no response, or was asked only to retrieve."""
    contexts: list[Context] = Field(default_factory=list)
    citations: list[str | tuple[str, int]] = Field(default_factory=list)
    abstained: bool | None = None
    latency: float | None = None
    tokens: int | None = None
    cost: float | None = None
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    gold_ranks: dict[str, int | None] = Field(default_factory=dict)
    """Each gold document or passage, and the place from 1 in `contexts` where it first shows.

    Null where it was not retrieved. Empty where retrieval can't be judged.
    """
    ids_known: bool | None = None
    """Whether the benchmark knows any retrieved id. Null unless a rule rests on retrieval."""
    states_gold: bool | None = None
    """Whether `match` accepts the answer. Kept to tell a wrong answer from a reworded one."""

    status: Status = "not_run"
    """`failed` is the test's own assertion."""
    excused: bool = False
    """The miss or error is left to a rule on the suite, and its test is an xfail."""
    skipped: Text | None = None
    """Why a test of the case was skipped, although it was selected."""
    error: Text | None = None
    error_kind: ErrorKind | None = None
    scores: dict[str, Score] = Field(default_factory=dict)
    """A metric that is absent was not measured."""
    missed: list[str] = Field(default_factory=list)
    """The thresholds that the case did not reach."""
    cause: Cause | None = None
    flaky: bool = False
    """Its scores varied between repeats."""
    reused: bool = False
    """Its response is that of an earlier run, which this one resumed."""
    reruns: int = 0
    """How often another plugin ran its test again."""


def not_run(case: Case) -> CaseResult:
    names = (
        "id",
        "question",
        "expected",
        "relevant",
        "answerable",
        "must_pass",
        "labels",
        "corpus",
    )
    fields = {name: getattr(case, name) for name in names}
    return updated(_empty(), {**fields, "evidence": case.grounds, "row_hash": case.row_hash()})


def updated(result: CaseResult, fields: Mapping[str, Any]) -> CaseResult:
    """Shares each value that stays equal: with many cases, copies would fill the memory."""
    known = vars(result)
    changes = {name: value for name, value in fields.items() if value != known[name]}
    return result.model_copy(update=changes) if changes else result


@cache
def _empty() -> CaseResult:
    return CaseResult(id="", question="")
