"""A user's own criteria as a judged metric."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, create_model

from pytest_rag.base.errors import UsageError, suggest, validation_problem
from pytest_rag.base.text import one_line
from pytest_rag.judge.prompting import (
    Message,
    fence,
    fill_prompt,
    numbered,
    read_user_prompt,
    replace_placeholders,
    system_message,
)
from pytest_rag.metrics import registry
from pytest_rag.metrics.definition import (
    Attempt,
    Definition,
    Scorer,
    Setup,
    inputs_among,
    lacks_answer,
)
from pytest_rag.metrics.judging.grader import Grader, Reply, empty_answer, empty_contexts
from pytest_rag.model.base import Frozen, Text
from pytest_rag.model.case import Case
from pytest_rag.model.response import Response
from pytest_rag.model.score import Score

_READABLE = ("question", "expected", "evidence", "contexts", "answer")
_READ_WHERE_PRESENT = ("expected", "contexts")

_Texts = Annotated[
    list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class _Example(Frozen):
    model_config = ConfigDict(extra="forbid")

    question: Text = ""
    answer: Text = ""
    expected: _Texts = Field(default_factory=list)
    contexts: _Texts = Field(default_factory=list)
    evidence: _Texts = Field(default_factory=list)
    score: int
    reason: Text = ""


@dataclass(frozen=True)
class CustomJudge:
    """A package may offer it through the pytest_rag_metrics hook."""

    definition: Definition


def llm_judge(
    name: str,
    criteria: str | Sequence[str] | None = None,
    *,
    examples: Sequence[Mapping[str, Any]] = (),
    scale: tuple[int, int] | int = (1, 5),
    model: str | None = None,
    prompt: str | Path | None = None,
    reads: Sequence[str] | None = None,
) -> CustomJudge:
    """Declare a metric that the run's judge grades by your criteria, scaled to 0..1.

    `prompt`, a text or a file beside the caller's, takes the place of the built-in wording.
    `reads` names what the judge sees, of question, answer, expected, contexts and evidence. An
    example is a dict with those keys, a `score` on the scale and a `reason`.
    """
    owner = f"llm_judge({name!r})"
    if not (isinstance(name, str) and name.isidentifier()):
        raise UsageError(f"{owner}: use only letters, digits and underscores in the name.")
    low, high = _parse_scale(scale, owner)
    home = Path(sys._getframe(1).f_code.co_filename).parent
    task, mentioned = replace_placeholders(_task(criteria, prompt, owner, home), _READABLE, owner)
    required = {*_parse_reads(reads, owner), *mentioned}
    shown = required if reads or mentioned else {*required, *_READ_WHERE_PRESENT}
    opening = [system_message(f"{task}\n\n{fill_prompt('scale', low=low, high=high)}")]
    for number, example in enumerate(examples or (), 1):
        opening += _example_messages(
            example, shown, range(low, high + 1), f"{owner}, example {number}"
        )
    shape = _grade_shape(low, high)

    def lacks(case: Case) -> str | None:
        if "evidence" in required and not case.evidence:
            return "the case has no gold evidence"
        return lacks_answer(case) if "expected" in required else None

    def build(setup: Setup, *, model: str | None = model) -> Scorer:
        grader = Grader(setup, model)

        async def measure(attempt: Attempt) -> Score:
            if "answer" in required and (settled := empty_answer(attempt)):
                return settled
            if "contexts" in required and (settled := empty_contexts(attempt)):
                return settled
            material = _material(attempt.case, attempt.response, shown)
            reply, usage = await grader.ask([*opening, material], shape, attempt)
            reason = f"{reply.score} on a scale of {low} to {high}: {reply.reasoning}"
            return Score((reply.score - low) / (high - low), reason, usage=usage)

        fixed = [opening, sorted(shown), sorted(required)]
        texts = ["context_texts"] if "contexts" in required else []
        return grader.scorer(
            measure,
            fixed,
            lacks=lacks,
            needs_answer="answer" in shown,
            reads=texts,
            depends_on=inputs_among(shown),
        )

    summary = one_line(criteria, 80) if isinstance(criteria, str) else "A judge of your own."
    definition = Definition(name, build, "judged", summary)
    registry.declare(definition)
    return CustomJudge(definition)


def _parse_scale(scale: object, owner: str) -> tuple[int, int]:
    match scale:
        case int(high) if high > 0:
            return 0, high
        case (int(low), int(high)) if low < high:
            return low, high
    raise UsageError(
        f"{owner}: the scale can't be {scale!r}. Write scale=(WORST, BEST) in whole numbers, "
        "such as (1, 5), or (0, 1) for pass or fail."
    )


def _task(criteria: object, prompt: object, owner: str, home: Path) -> str:
    if isinstance(criteria, list | tuple) and all(isinstance(each, str) for each in criteria):
        criteria = "\n".join(f"- {each}" for each in criteria)
    if not isinstance(criteria, str | None) or not isinstance(prompt, str | Path | None):
        raise UsageError(
            f"{owner}: criteria is a text or a list of texts, and prompt is a text or a path."
        )
    criteria = (criteria or "").strip()
    if prompt is not None:
        text = read_user_prompt(prompt, owner, home)
        if "{criteria}" in text and criteria:
            return text.replace("{criteria}", criteria)
        return f"{text}\n\n{criteria}".strip()
    if not criteria:
        raise UsageError(f'{owner} has nothing to grade by. Give it criteria="..." or a prompt.')
    return fill_prompt("criteria", criteria=criteria)


def _parse_reads(reads: Sequence[str] | None, owner: str) -> Sequence[str]:
    names = [reads] if isinstance(reads, str) else reads or ("question", "answer")
    for name in names:
        if name not in _READABLE:
            raise UsageError(
                f"{owner} can't read {name!r}.{suggest(str(name), _READABLE)} "
                f"It can read {', '.join(_READABLE)}."
            )
    return names


def _example_messages(
    given: object, shown: Collection[str], scale: range, owner: str
) -> list[Message]:
    """An example, as an earlier turn of the conversation."""
    try:
        example = _Example.model_validate(given)
    except ValidationError as error:
        raise UsageError(
            f"{owner}: {validation_problem(error)}. An example is a dict with a score, "
            f"and any of {', '.join(_READABLE)} and reason."
        ) from None
    if example.score not in scale:
        raise UsageError(
            f"{owner}: the score {example.score} is off the scale. "
            f"Give a whole number from {scale[0]} to {scale[-1]}."
        )
    case = Case(id="", **example.model_dump(include={"question", "expected", "evidence"}))
    grade = json.dumps({"reasoning": example.reason, "score": example.score}, ensure_ascii=False)
    material = _material(case, Response(example.answer, example.contexts), shown)
    return [material, {"role": "assistant", "content": grade}]


def _material(case: Case, response: Response, shown: Collection[str]) -> Message:
    blocks = {
        "question": {"question": str(case.query)},
        "expected": numbered("expected", case.expected),
        "evidence": numbered("evidence", case.grounds),
        "contexts": numbered("context", [context.text for context in response.contexts]),
        "answer": {"answer": response.answer},
    }
    chosen = (blocks[part] for part in _READABLE if part in shown)
    return fence({name: text for part in chosen for name, text in part.items()})


def _grade_shape(low: int, high: int) -> type[Any]:
    grade = Annotated[int, Field(ge=low, le=high)]
    return create_model("Grade", __base__=Reply, reasoning=(str, ...), score=(grade, ...))
