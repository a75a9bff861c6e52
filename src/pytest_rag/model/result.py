"""What happened to one case."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, TypeVar

from pydantic import Field, JsonValue

from pytest_rag.model.base import Frozen, Text
from pytest_rag.model.case import Case
from pytest_rag.model.replay import Calls
from pytest_rag.model.response import Context
from pytest_rag.model.score import Score

F = TypeVar("F", bound=Frozen)
Status = Literal["passed", "missed", "failed", "errored", "not_run"]
Cause = Literal["retrieval", "ranking", "generation", "wording"]
ErrorKind = Literal["system", "metric", "index", "fixture", "crash", "halt"]

TOLERABLE_ERRORS: tuple[ErrorKind, ...] = ("system", "metric")
"""The kinds that max-errors may allow. The others always fail the run."""


class OtherAnswer(Frozen):
    """What some repeats of a case answered, where that is not the answer that is shown."""

    answer: str | None = None
    abstained: bool | None = None
    repeats: list[int]
    """From 0."""


class CaseResult(Frozen):
    id: str
    question: str
    history: list[dict[str, str]] = Field(default_factory=list)
    inputs: dict[str, JsonValue] = Field(default_factory=dict)
    expected: list[str] = Field(default_factory=list)
    evidence: list[str] = Field(default_factory=list)
    relevant: dict[str, float] = Field(default_factory=dict)
    answerable: bool = True
    must_pass: bool = False
    must_contain: list[str] = Field(default_factory=list)
    must_not_contain: list[str] = Field(default_factory=list)
    labels: dict[str, str] = Field(default_factory=dict)
    corpus: str | None = None
    row_hash: str = ""
    hashes: dict[str, str] = Field(default_factory=dict)
    """Of the question and of each kind of gold."""
    node_id: str = ""
    """The pytest item that reruns the case."""

    withheld: list[str] = Field(default_factory=list)
    """What the file has and the system did not get: the history, inputs or other columns."""
    answer: str | None = None
    """Null when the system gave no response, or was asked only to retrieve."""
    other_answers: list[OtherAnswer] = Field(default_factory=list)
    contexts: list[Context] = Field(default_factory=list)
    citations: list[str | tuple[str, int]] = Field(default_factory=list)
    abstained: bool | None = None
    latency: float | None = None
    tokens: int | None = None
    cost: float | None = None
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    calls: dict[str, Calls] = Field(default_factory=dict)
    """With replay: by the number of the repeat, from 0, or under `index` or `judge`."""
    gold_ranks: dict[str, int | None] = Field(default_factory=dict)
    """Each gold document or passage, and the place from 1 in `contexts` where it first shows.

    Null where it was not retrieved. Empty where retrieval can't be judged.
    """
    ids_known: bool | None = None
    """Whether the benchmark knows any retrieved id. Null unless a rule rests on retrieval."""
    states_gold: bool | None = None
    """Whether `match` accepts the answer. Kept to tell a wrong answer from a reworded one."""

    status: Status = "not_run"
    """`failed` is the test's own assertion, or a violation."""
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
    violations: list[str] = Field(default_factory=list)
    """Each phrase that an answer lacked or must not have said, as a clause."""
    cause: Cause | None = None
    broken: bool = False
    """It was steady in the baseline, fell, and fell each time that it was asked again."""
    flaky: bool = False
    """Its scores varied between repeats, or it fell and recovered when it was asked again."""
    prompts_changed: bool | None = None
    """Against the baseline. Null unless both were replayed, and the case had prompts in one."""
    reused: bool = False
    """Its response is that of an earlier run, which this one resumed."""
    reruns: int = 0
    """How often another plugin ran its test again."""

    @property
    def has_phrases(self) -> bool:
        return bool(self.must_contain or self.must_not_contain)

    @property
    def repeats(self) -> int:
        return max((len(s.repeats) for s in self.scores.values() if s.repeats), default=1)

    @property
    def calls_by_repeat(self) -> list[Calls]:
        """Without those of asking again."""
        return [self.calls[key] for key in map(str, range(self.repeats)) if key in self.calls]

    @property
    def prompts(self) -> list[str]:
        return [calls.prompts for calls in self.calls_by_repeat]


def not_run(case: Case) -> CaseResult:
    fields = {name: value for name, value in vars(case).items() if name in vars(_empty())}
    fields |= {"evidence": case.grounds, "row_hash": case.row_hash(), "hashes": case.hashes()}
    return updated(_empty(), fields)


def as_case(result: CaseResult) -> Case:
    """The row, less the gold that only some scorers read. Its hash tells whether it is whole."""
    return Case.model_construct(**{k: v for k, v in vars(result).items() if k in Case.model_fields})


def updated(result: F, fields: Mapping[str, Any]) -> F:
    """Shares each value that stays equal: with many cases, copies would fill the memory."""
    known = vars(result)
    changes = {name: value for name, value in fields.items() if value != known[name]}
    return result.model_copy(update=changes) if changes else result


@cache
def _empty() -> CaseResult:
    return CaseResult(id="", question="")
