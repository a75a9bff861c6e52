"""What a metric is: a definition, which options turn into a scorer."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pytest_rag.model.case import Case
from pytest_rag.model.replay import Calls
from pytest_rag.model.response import Response
from pytest_rag.model.score import INPUTS, Family, Input, JudgeUsage, Score

if TYPE_CHECKING:
    from pytest_rag.judge.client import Judge
    from pytest_rag.model.doc_ids import DocMatch


@dataclass(frozen=True, slots=True)
class Attempt:
    """One repeat of one case, with the system's response."""

    case: Case
    response: Response
    latency: float | None = None
    repeat: int = 0
    has_answer: bool = True
    """False where the system was asked only to retrieve."""
    is_reused: bool = False
    """An earlier run paid for it."""
    first_token: float | None = None
    leaked: Sequence[str] = ()
    """The forbidden phrases that were streamed, whether or not they are in the answer."""
    calls: Calls | None = None


@dataclass(frozen=True)
class Setup:
    """What the run offers to a metric that is being built."""

    definitions: Mapping[str, Definition]
    benchmark_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    doc_match: DocMatch = "exact"
    judge: Judge | None = None
    root: Path = field(default_factory=Path)
    cutoff: int | None = None
    """The 5 of recall@5."""
    subset: str | None = None
    """The GEval of deepeval:GEval."""


class MetricFailure(Exception):
    """A metric has no value for this response. Its message becomes the score's reason."""

    def __init__(self, cause: str, usage: JudgeUsage | None = None) -> None:
        super().__init__(cause)
        self.usage = usage


def inputs_among(arguments: Collection[str]) -> set[Input]:
    """What a metric depends on, if it is given these arguments of `pytest_rag.metric`."""
    gold = {each for each in INPUTS if each in arguments or "case" in arguments} - {"response"}
    return {*gold, "response"} if {"contexts", "response"} & {*arguments} else gold


def lacks_answer(case: Case) -> str | None:
    return None if case.expected else "the case has no gold answer"


@dataclass(frozen=True)
class Scorer:
    """It keeps no state, since many cases are scored with it at once."""

    measure: Callable[[Attempt], Score | Awaitable[Score]] | None = None
    """If it is a coroutine, it awaits only the judge, another metric or `calls.call`."""
    measure_suite: Callable[[list[str], list[list[str]]], Score | Awaitable[Score]] | None = None
    """In place of `measure`: one value from all the answers and their gold answers."""
    may_block: bool = False
    """It waits for a process or a model, so it gets a thread while other cases go on."""
    lacks: Callable[[Case], str | None] = lambda case: None
    """Why the metric does not apply to a case, if it does not."""
    prepare: Callable[[], object] = lambda: None
    """Called before any case runs. Raises UsageError if an extra, a model or a key is missing."""
    shaped_by: Mapping[str, Any] = field(default_factory=dict)
    """JSON data for the signature, beside the options: a judge's model, a prompt's hash."""
    bounds: tuple[float | None, float | None] = (0.0, 1.0)
    higher_is_better: bool = True
    needs_answer: bool = True
    reads: Collection[str] = ()
    """What else it can't do without, such as "context_texts". calibrate looks for it first."""
    depends_on: Collection[Input] | None = None
    """All that its value may depend on, where its family doesn't say. Baselines pair by it."""
    depth: int | None = None
    """How many contexts it reads, where its own cut-off doesn't say."""
    judge_calls: int = 0
    """The most that one response costs, retries aside. Above 0, the metric is a judged one."""


@dataclass(frozen=True)
class Definition:
    name: str
    build: Callable[..., Scorer]
    """Takes a Setup. Its keyword-only parameters are the metric's options."""
    family: Family
    summary: str
    version: int = 1
    """Raised whenever the same input would score differently, so that baselines notice."""
    cutoff: Literal["never", "optional", "required"] = "never"
    takes_subset: bool = False
    aliases: Sequence[str] = ()


def defines(
    name: str, family: Family, **traits: Any
) -> Callable[[Callable[..., Scorer]], Definition]:
    """Make a built-in metric of a function. The first line of its docstring is the summary."""

    def define(build: Callable[..., Scorer]) -> Definition:
        summary = (inspect.getdoc(build) or "").partition("\n")[0]
        return Definition(name, build, family, summary, **traits)

    return define
