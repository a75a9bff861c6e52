"""Whether a judge finds that the answer agrees with the gold answer."""

from pathlib import Path
from typing import Literal

from pytest_rag.base.errors import UsageError
from pytest_rag.judge.prompting import (
    fence,
    numbered,
    read_prompt,
    read_user_prompt,
    replace_placeholders,
    system_message,
)
from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines
from pytest_rag.metrics.judging.grader import (
    Grader,
    Reply,
    empty_answer,
    lacks_answerable,
    unjudged_score,
)
from pytest_rag.metrics.metric import Metric, bind_one
from pytest_rag.model.case import Case
from pytest_rag.model.score import Score

Style = Literal["default", "longmemeval", "mem0", "evalsuit"]

_GENERAL = "general"
_UNANSWERABLE = "unanswerable"

# The prompt file for each style and kind of question.
_RULES: dict[Style, dict[str, str]] = {
    "default": {_GENERAL: "correctness", _UNANSWERABLE: "unanswerable"},
    "longmemeval": {
        _GENERAL: "longmemeval",
        _UNANSWERABLE: "unanswerable",
        "type=temporal-reasoning": "longmemeval_temporal",
        "type=knowledge-update": "longmemeval_update",
        "type=single-session-preference": "longmemeval_preference",
    },
    "mem0": {_GENERAL: "mem0"},
    "evalsuit": {_GENERAL: "evalsuit"},
}


class Correctness(Reply):
    reasoning: str
    correct: bool


@defines("correctness", "judged")
def correctness(
    setup: Setup,
    *,
    style: Style = "default",
    screen: str | None = None,
    prompt: str | None = None,
    model: str | None = None,
) -> Scorer:
    """1 when a judge finds that the answer agrees with a gold answer, or rightly abstains."""
    grader = Grader(setup, model)
    tasks = {
        kind: system_message(rules) for kind, rules in _rules(style, prompt, setup.root).items()
    }
    screener = _bind_screener(screen, setup) if screen else None

    def prepare() -> None:
        grader.check_ready()
        if screener:
            screener.prepare()

    def lacks(case: Case) -> str | None:
        if not case.answerable and _UNANSWERABLE in tasks:
            return None
        has_gold = any(text.strip() for text in case.expected)
        return lacks_answerable(case) or (None if has_gold else "the case has no gold answer")

    async def measure(attempt: Attempt) -> Score:
        if settled := await _score_without_judge(attempt, screener):
            return settled
        case = attempt.case
        gold = case.expected if case.answerable else [str(case.gold.get("explanation", ""))]
        material = {
            **({} if style == "evalsuit" else {"question": str(case.query)}),
            **numbered("expected", gold),
            "answer": attempt.response.answer,
        }
        task = tasks.get(_kind_of(case), tasks[_GENERAL])
        reply, usage = await grader.ask([task, fence(material)], Correctness, attempt)
        verdict = "correct" if reply.correct else "not correct"
        return Score(float(reply.correct), reply.reasoning.strip() or verdict, usage=usage)

    shaped_by = {"screen": screener.info.signature} if screener else None
    inputs = {"expected", *(screener.info.depends_on if screener else ())}
    return grader.scorer(measure, tasks, shaped_by, lacks=lacks, prepare=prepare, depends_on=inputs)


def _rules(style: Style, prompt: str | None, root: Path) -> dict[str, str]:
    if prompt is None:
        return {kind: read_prompt(name) for kind, name in _RULES[style].items()}
    text = read_user_prompt(prompt, "correctness", root)
    shown = ("expected", "answer") if style == "evalsuit" else ("question", "expected", "answer")
    rules, _ = replace_placeholders(text, shown, "correctness")
    return {_GENERAL: rules, _UNANSWERABLE: read_prompt("unanswerable")}


def _kind_of(case: Case) -> str:
    return f"type={case.labels.get('type')}" if case.answerable else _UNANSWERABLE


def _bind_screener(spelling: str, setup: Setup) -> Metric:
    metric = bind_one(spelling, setup)
    info = metric.info
    grades_answers = metric.needs_answer and info.family != "cost" and not info.whole_suite
    if info.judged or not grades_answers or not info.higher_is_better or info.maximum is None:
        raise UsageError(
            f"correctness: {metric.name} can't be a screen. Name a metric of the answer that "
            "needs no judge and has a best value, such as screen=contains or screen=match."
        )
    return metric


async def _score_without_judge(attempt: Attempt, screener: Metric | None) -> Score | None:
    if empty := empty_answer(attempt):
        if attempt.response.abstained and not attempt.case.answerable:
            return unjudged_score(1, "the system abstained, and the question has no answer")
        return empty
    if screener is None or not attempt.case.answerable:
        return None
    if (await screener.score(attempt)).value == screener.info.maximum:
        return unjudged_score(1, f"{screener.name} accepts the answer, so no judge was asked")
    return None
