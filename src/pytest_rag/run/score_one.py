"""One response, scored without pytest."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import cache
from typing import Any, get_args

from pydantic import ValidationError

from pytest_rag import hookspecs
from pytest_rag.base import calls
from pytest_rag.base.errors import Halt, UsageError, suggest, validation_problem
from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.golden.conversations import turns_in
from pytest_rag.metrics.definition import Attempt, Setup
from pytest_rag.metrics.metric import Metric, bind_one
from pytest_rag.model.case import Case
from pytest_rag.model.doc_ids import DocMatch
from pytest_rag.model.lists import listed
from pytest_rag.model.response import Response
from pytest_rag.model.score import Score
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.session import Run
from pytest_rag.settings.resolution import standalone_settings

# All of a process's calls share one judge budget.
_RUN_ID = f"score-{os.urandom(8).hex()}"


def score(
    spec: object,
    *,
    question: str = "",
    history: Sequence[Mapping[str, str]] = (),
    answer: str = "",
    expected: Sequence[str] | None = None,
    contexts: Sequence[object] = (),
    evidence: Sequence[str] = (),
    relevant: Mapping[str, float] | Sequence[str] = (),
    citations: Sequence[str | tuple[str, int]] = (),
    answerable: bool | None = None,
    abstained: bool | None = None,
    labels: Mapping[str, str] | None = None,
    gold: Mapping[str, Any] | None = None,
    doc_match: DocMatch = "exact",
) -> Score:
    """Score one response. `spec` is a metric's name, such as "recall@5", or a metric of your own.

    `expected` lists the gold answers; an empty list marks the question as unanswerable, unless
    `answerable` says otherwise. `evidence` lists the gold passages. `relevant` maps document ids
    to grades, or lists them. The value is None, with a reason, where the metric lacks its gold
    or fails. A judged metric finds its judge in the PYTEST_RAG_ variables or the pytest config.
    """
    answers = None if expected is None else _as_text(_listed("expected", expected))
    passages = _as_text(_listed("evidence", evidence))
    grades = _grades(relevant)
    retrieved = _listed("contexts", contexts, ranked=True)
    cited = _listed("citations", citations)
    try:
        turns = turns_in(_listed("history", history), set())
    except ValueError as error:
        raise UsageError(f"score() can't use history: it {error}.") from None
    _check_mode(doc_match)
    spelling = spec.definition.name if hasattr(spec, "definition") else str(spec)
    metric = bind_one(spelling, Setup(_catalog().metrics, doc_match=doc_match))
    try:
        case = Case(
            id="score",
            question=question,
            history=turns,
            expected=answers or [],
            evidence=passages,
            relevant=grades,
            answerable=answers != [] if answerable is None else answerable,
            labels={name: str(value) for name, value in (labels or {}).items()},
            gold=_as_json(gold or {}),
        )
        response = Response(answer, retrieved, citations=cited, abstained=abstained)
    except ValidationError as error:
        field, cause, given = validation_problem(error)
        where = f"{one_line(repr(given), 60)} in {field.partition('.')[0]}"
        raise UsageError(f"score() can't use {where}: {cause}.") from None
    attempt = Attempt(case, response)
    if metric.info.judged:
        return _score_with_judge(spelling, attempt, doc_match)
    return _score(metric, attempt)


def _score(metric: Metric, attempt: Attempt) -> Score:
    metric.prepare()
    if not metric.info.whole_suite:
        return calls.run(metric.score(attempt))
    if reason := metric.lacks(attempt.case):
        return Score(None, reason)
    return calls.run(metric.score_suite([attempt.response.answer], [attempt.case.expected]))


@cache
def _catalog() -> Catalog:
    """The caller may be a conftest, or a test whose conftest must not run a second time."""
    return Catalog.discover(conftest=False)


def _score_with_judge(spec: str, attempt: Attempt, doc_match: DocMatch) -> Score:
    """Only a judged metric pays for reading the settings, or can fail on a bad one."""
    with closing(Run(standalone_settings(doc_match=doc_match), _catalog(), run_id=_RUN_ID)) as run:
        setup = run.metric_setup(run.settings)
        metric = bind_one(spec, setup)
        try:
            return _score(metric, attempt)
        except Halt:
            if setup.judge and not hookspecs.RUNNING:  # In a notebook, the user may now fix it.
                setup.judge.lift_halt()
            raise
        except UsageError as error:
            raise UsageError(
                f"{error} score() reads no flags: for --rag-judge, set PYTEST_RAG_JUDGE, and so on."
            ) from None


def _check_mode(doc_match: str) -> None:
    modes = get_args(DocMatch)
    if doc_match not in modes:
        raise UsageError(
            f"doc_match can't be {doc_match!r}.{suggest(str(doc_match), modes)} "
            f"It is one of {', '.join(modes)}."
        )


def _listed(name: str, value: object, *, ranked: bool = False) -> list[Any]:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable | None):
        raise UsageError(
            f"{name} is a list, not a {type(value).__name__}: "
            f"write {name}=[{one_line(repr(value), 60)}]."
        )
    try:
        return [] if value is None else listed(value, ranked=ranked)
    except ValueError as error:
        raise UsageError(f"score() can't use {name}: {error}.") from None


def _as_text(values: Iterable[Any]) -> list[Any]:
    """A year or an id is often a number. Anything else that is not text is rejected later."""
    return [str(value) if type(value) in (int, float) else value for value in values]


def _grades(relevant: Mapping[str, float] | Iterable[str]) -> dict[str, float]:
    if isinstance(relevant, Mapping):
        return dict(zip(_as_text(relevant), relevant.values(), strict=True))
    return dict.fromkeys(_as_text(_listed("relevant", relevant)), 1.0)


def _as_json(value: Any) -> Any:
    """Supporting facts are naturally written as tuples."""
    if isinstance(value, Mapping):
        return {name: _as_json(item) for name, item in value.items()}
    return [_as_json(item) for item in value] if isinstance(value, list | tuple) else value
