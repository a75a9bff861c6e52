"""deepeval's metrics, and a user's own, asked through the run's judge."""

import inspect
from importlib import import_module
from types import ModuleType
from typing import Any

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.metrics import deepeval_kinds as kinds
from pytest_rag.metrics.deepeval_kinds import ANSWER, CONTEXT, EXPECTED, INPUT, RETRIEVED
from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines, lacks_answer
from pytest_rag.metrics.extras import installed, require
from pytest_rag.metrics.judging import (
    Grader,
    context_blocks,
    empty_answer,
    empty_contexts,
    lacks_answerable,
)
from pytest_rag.metrics.logic import logic_hash
from pytest_rag.model.case import Case
from pytest_rag.model.score import Score

_RESERVED_OPTIONS = ("async_mode", "eval_mode", "system_one_model", "threshold")
_READS = {RETRIEVED: "context_texts", CONTEXT: "grounds"}


@defines("deepeval", "judged", takes_subset=True, cutoff="optional")
def deepeval(setup: Setup, *, model: str | None = None, **given: Any) -> Scorer:
    """A metric of the deepeval library, such as deepeval:Faithfulness, or a class of your own."""
    name = setup.subset or ""
    owner = f"deepeval:{name}"
    grader = Grader.of(owner, setup, model)
    _refuse_reserved(given, owner)
    # The prompts are deepeval's, so its version stands for them.
    wording = [_version()]
    if ":" in name or "." in name:
        _bridge(owner)
        kind = kinds.users_kind(name)
        maker = kinds.factory(name)
        wording.append(logic_hash(getattr(maker, "measure", maker)))
    else:
        kind = kinds.library_kind(name, given, setup.cutoff)
    options = {**kind.defaults, **given}

    def prepare() -> None:
        bridge = _bridge(owner)
        factory = kinds.factory(kind.target)
        if "model" in inspect.signature(factory).parameters:
            grader.check_ready()
        try:
            bridge.try_out(factory, options, grader)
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
        if kind.target == kinds.GEVAL:
            shown = [each for each in (INPUT, ANSWER, EXPECTED) if each in fields]
            chosen.setdefault("evaluation_params", shown)
        score: Score = _bridge(owner).measured(kind, chosen, fields, grader, attempt)
        return score

    return grader.scorer(
        measure,
        wording,
        lacks=lacks,
        prepare=prepare,
        needs_answer=ANSWER in kind.needs,
        reads=[_READS[field] for field in kind.needs if field in _READS],
        judge_calls=kind.calls,
    )


def _refuse_reserved(options: dict[str, Any], owner: str) -> None:
    for name in _RESERVED_OPTIONS:
        if name in options:
            mend = "Use --rag-threshold." if name == "threshold" else "Leave it out."
            raise UsageError(f"{owner} doesn't take the option {name}. {mend}")


def _version() -> str | None:
    from importlib.metadata import version

    return version("deepeval") if installed("deepeval") else None


def _bridge(owner: str) -> ModuleType:
    require("deepeval", "deepeval", owner)
    try:
        return import_module("pytest_rag.metrics.deepeval_bridge")
    except ValueError as error:
        raise UsageError(
            f"deepeval refuses a setting: {one_line(str(error), 300)}. It reads variables "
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
