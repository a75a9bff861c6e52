"""deepeval's metrics, and a user's own, asked through the run's judge."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from types import ModuleType
from typing import Any

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.importing import imported
from pytest_rag.base.text import one_line
from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines, lacks_answer
from pytest_rag.metrics.extras import installed, require
from pytest_rag.metrics.judging.grader import (
    Grader,
    context_blocks,
    empty_answer,
    empty_contexts,
    lacks_answerable,
)
from pytest_rag.metrics.logic import logic_hash
from pytest_rag.model.case import Case
from pytest_rag.model.score import Score

# The fields of a deepeval test case.
INPUT = "input"
ANSWER = "actual_output"
EXPECTED = "expected_output"
RETRIEVED = "retrieval_context"
CONTEXT = "context"
FIELDS = (INPUT, ANSWER, EXPECTED, RETRIEVED, CONTEXT)

_ASSUMED_CONTEXTS = 10
_ASSUMED_CALLS = 4
_RESERVED_OPTIONS = ("async_mode", "eval_mode", "system_one_model", "threshold")
_READS = {RETRIEVED: "context_texts", CONTEXT: "grounds"}


@dataclass(frozen=True)
class Kind:
    """What is known of a metric without importing deepeval."""

    needs: Collection[str]
    calls: int
    one_verdict_for: str | None = None
    """The list, on the test case or on the metric, that the judge's verdicts must match."""
    defaults: Mapping[str, Any] = field(default_factory=dict)


KINDS = {
    "AnswerRelevancy": Kind([ANSWER], 3, "statements"),
    "ContextualPrecision": Kind([RETRIEVED, EXPECTED], 2, RETRIEVED),
    "ContextualRecall": Kind([RETRIEVED, EXPECTED], 2),
    "ContextualRelevancy": Kind([RETRIEVED], 1),
    # By default, deepeval passes a claim that the contexts never mention.
    "Faithfulness": Kind([ANSWER, RETRIEVED], 4, "claims", {"penalize_ambiguous_claims": True}),
    "GEval": Kind([ANSWER], 2, defaults={"name": "GEval"}),
    "Hallucination": Kind([ANSWER, CONTEXT], 2, CONTEXT),
}
_GEVAL = "deepeval.metrics:GEval"


@defines("deepeval", "judged", takes_subset=True, cutoff="optional")
def deepeval(setup: Setup, *, model: str | None = None, **given: Any) -> Scorer:
    """A metric of the deepeval library, such as deepeval:Faithfulness, or a class of your own."""
    name = setup.subset or ""
    owner = f"deepeval:{name}"
    grader = Grader(setup, model)
    _reject_reserved(given, owner)
    # The prompts are deepeval's, so its version stands for them.
    versions = [_version()]
    if ":" in name or "." in name:
        _import_bridge(owner)
        maker = _import_factory(name)
        target, kind = name, _users_kind(maker)
        versions.append(logic_hash(getattr(maker, "measure", maker)))
    else:
        target, kind = _library_kind(name, given, setup.cutoff)
    options = {**kind.defaults, **given}

    def prepare() -> None:
        bridge = _import_bridge(owner)
        factory = _import_factory(target)
        if "model" in inspect.signature(factory).parameters:
            grader.check_ready()
        try:
            bridge.check_options(factory, options, grader)
        except Exception as error:  # noqa: BLE001 - a user's class may raise anything
            cause = one_line(str(error), 300).rstrip(".")
            raise UsageError(f"Can't make {owner}: {cause}. Check its options.") from None

    def lacks(case: Case) -> str | None:
        reason = None if ANSWER in kind.needs else lacks_answerable(case)
        return reason or (lacks_answer(case) if EXPECTED in kind.needs else None)

    def measure(attempt: Attempt) -> Score:
        fields = _fields(attempt, setup.cutoff)
        if ANSWER in kind.needs and (settled := empty_answer(attempt)):
            return settled
        unmet = {RETRIEVED, CONTEXT}.intersection(kind.needs).difference(fields)
        if unmet and (settled := empty_contexts(attempt, setup.cutoff)):
            return settled
        chosen = dict(options)
        if target == _GEVAL:
            shown = [each for each in (INPUT, ANSWER, EXPECTED) if each in fields]
            chosen.setdefault("evaluation_params", shown)
        bridge, factory = _import_bridge(owner), _import_factory(target)
        score: Score = bridge.measure(
            factory, chosen, fields, kind.one_verdict_for, grader, attempt
        )
        return score

    # A user's class is given every field, whatever it says that it needs.
    reads_only_answers = target != name and _READS.keys().isdisjoint(kind.needs)
    return grader.scorer(
        measure,
        versions,
        may_block=True,
        lacks=lacks,
        prepare=prepare,
        needs_answer=ANSWER in kind.needs,
        reads=[_READS[need] for need in kind.needs if need in _READS],
        depends_on=["expected"] if reads_only_answers else None,
        judge_calls=kind.calls,
    )


def _reject_reserved(options: dict[str, Any], owner: str) -> None:
    for name in _RESERVED_OPTIONS:
        if name in options:
            fix = "Use --rag-threshold." if name == "threshold" else "Remove it."
            raise UsageError(f"{owner} doesn't take the option {name}. {fix}")


def _library_kind(name: str, options: Mapping[str, Any], cutoff: int | None) -> tuple[str, Kind]:
    """Gives the class too. The name may be in any case, with underscores, or end in Metric."""
    folded = name.casefold().replace("_", "").replace("-", "").removesuffix("metric")
    known = next((each for each in KINDS if each.casefold() == folded), None)
    if known is None:
        raise UsageError(
            f"There is no metric deepeval:{name}.{suggest(name, KINDS)} Name one of "
            f"{', '.join(KINDS)}, or any other class as deepeval:MODULE:CLASS."
        )
    kind = KINDS[known]
    if known == "GEval":
        return _GEVAL, _geval(kind, options)
    if known == "ContextualRelevancy":
        kind = replace(kind, calls=kind.calls + (cutoff or _ASSUMED_CONTEXTS))
    return f"deepeval.metrics:{known}Metric", kind


def _geval(kind: Kind, options: Mapping[str, Any]) -> Kind:
    steps = options.get("evaluation_steps")
    if not (options.get("criteria") or steps) or not isinstance(steps, list | None):
        raise UsageError(
            'deepeval:GEval needs to know how to grade: write deepeval:GEval(criteria="...") '
            'or deepeval:GEval(evaluation_steps=["...", "..."]).'
        )
    needs = options.get("evaluation_params", kind.needs)
    if not isinstance(needs, list) or any(name not in FIELDS for name in needs):
        raise UsageError(
            f"deepeval:GEval: evaluation_params can't be {one_line(str(needs), 60)}. "
            f"Give a list of any of {', '.join(FIELDS)}."
        )
    return replace(kind, needs=needs, calls=1 if steps else 2)


def _users_kind(factory: Callable[..., Any]) -> Kind:
    declared = getattr(factory, "_required_params", None)
    fields = declared if isinstance(declared, list) else []
    names = [str(getattr(each, "value", each)) for each in fields]
    return Kind(names or [ANSWER], _ASSUMED_CALLS)


def _import_factory(target: str) -> Callable[..., Any]:
    found: Callable[..., Any] = imported(target, "Write deepeval:MODULE:CLASS.")
    if not callable(found):
        raise UsageError(
            f"deepeval:{target} is a {type(found).__name__} object, and each case needs a new "
            "metric. Name its class, or a function of `model` that makes one."
        )
    return found


def _version() -> str | None:
    from importlib.metadata import version

    return version("deepeval") if installed("deepeval") else None


def _import_bridge(owner: str) -> ModuleType:
    require("deepeval", "deepeval", owner)
    try:
        return import_module("pytest_rag.metrics.judging.deepeval_bridge")
    except ValueError as error:
        raise UsageError(
            f"deepeval rejects a setting: {one_line(str(error), 300)}. It reads variables "
            "with plain names, such as TEMPERATURE; change or unset that one."
        ) from None


def _fields(attempt: Attempt, cutoff: int | None) -> dict[str, Any]:
    retrieved = list(context_blocks(attempt, cutoff).values())
    fields = {
        ANSWER: attempt.response.answer,
        EXPECTED: " OR ".join(attempt.case.expected),
        RETRIEVED: retrieved,
        CONTEXT: attempt.case.grounds or retrieved,
    }
    present = {name: text for name, text in fields.items() if text}
    return {INPUT: str(attempt.case.query), **present}
