"""Step 3, score: from a case's responses to its result."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any

from pytest_rag.base import calls
from pytest_rag.base.errors import Halt
from pytest_rag.metrics.definition import Attempt
from pytest_rag.metrics.metric import Metric
from pytest_rag.metrics.text.phrases import violations
from pytest_rag.model.case import Case
from pytest_rag.model.doc_ids import document_key, matches
from pytest_rag.model.ranking import gold_ranks
from pytest_rag.model.response import json_metadata
from pytest_rag.model.result import CaseResult, OtherAnswer, updated
from pytest_rag.model.score import JudgeUsage, Score
from pytest_rag.run.ask import NoResponse
from pytest_rag.run.plan import Plan, Task
from pytest_rag.run.rescore import with_rescore
from pytest_rag.verdict.status import Problem, with_status

_FROM_THE_RESPONSE = ("contexts", "citations", "abstained", "tokens", "cost")
_NO_RESPONSE = "the system gave no response"


class CaseScorer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._infos = plan.suite.metrics
        self._not_run = {case.id: case for case in plan.suite.cases}

    async def score(
        self, task: Task, attempts: Sequence[Attempt | NoResponse], withheld: list[str]
    ) -> CaseResult:
        by_repeat: dict[str, list[Score]] = {}
        scores: dict[str, Score] = {}
        problem = None
        try:
            for metric in task.metrics:
                by_repeat[metric.name] = [
                    await metric.score(attempt)
                    if isinstance(attempt, Attempt)
                    else _without_response(metric, task.case)
                    for attempt in attempts
                ]
                scores[metric.name] = _average(by_repeat[metric.name])
            for metric, row in task.to_rescore:
                scores[metric.name] = await with_rescore(
                    scores[metric.name], metric, task.case, row
                )
        except Halt as error:
            problem = Problem("halt", str(error))
        quality = [name for name in scores if self._infos[name].family != "cost"]
        answers = (
            (each.response.answer if isinstance(each, Attempt) else None) for each in attempts
        )
        violated = {
            repeat: found
            for repeat, answer in enumerate(answers)
            if (found := violations(task.case, answer, attempts[repeat].leaked))
        }
        fields: dict[str, Any] = {
            "scores": scores,
            "withheld": withheld,
            "violations": list(dict.fromkeys(chain(*violated.values()))),
            "flaky": any(len(set(scores[name].repeats or ())) > 1 for name in quality),
            "reused": any(isinstance(each, Attempt) and each.is_reused for each in attempts),
        }
        weakest = self._weakest_repeat(quality, by_repeat) if len(attempts) > 1 else 0
        shown_repeat = min(violated, default=weakest)
        shown = attempts[shown_repeat]
        for name in scores if len(attempts) > 1 else ():
            own = by_repeat[name][shown_repeat]
            scores[name] = updated(scores[name], {"weak": own.weak, "missing": own.missing})
        if isinstance(shown, Attempt):
            fields |= self._fields_of(shown)
            fields["other_answers"] = _other_answers(shown, attempts)
            if self._plan.checks_ids:  # On a thread, since it may read the whole corpus.
                fields["ids_known"] = await calls.call(partial(self._ids_known, shown))
            if shown.has_answer:
                fields["states_gold"] = await self._states_gold(shown, scores)
        result = self._not_run[task.case.id].model_copy(update=fields)
        return with_status(result, self._plan.suite, problem or _problem(attempts, scores))

    def not_asked(self, case: Case, problem: Problem) -> CaseResult:
        return with_status(self._not_run[case.id], self._plan.suite, problem)

    def _weakest_repeat(self, quality: list[str], by_repeat: dict[str, list[Score]]) -> int:
        """The response that the report shows is the one that best explains a miss."""
        for name in quality:
            values = [score.value for score in by_repeat[name] if score.value is not None]
            if len(values) == len(by_repeat[name]) and len(set(values)) > 1:
                return values.index((min if self._infos[name].higher_is_better else max)(values))
        return 0

    def _fields_of(self, attempt: Attempt) -> dict[str, Any]:
        response = attempt.response
        return {
            **{name: getattr(response, name) for name in _FROM_THE_RESPONSE},
            "answer": response.answer if attempt.has_answer else None,
            "metadata": json_metadata(response),
            "latency": attempt.latency,
            "gold_ranks": gold_ranks(
                attempt.case, response.contexts, self._plan.settings.doc_match
            ),
        }

    async def _states_gold(self, attempt: Attempt, scores: dict[str, Score]) -> bool | None:
        values = [
            each.value
            for name, each in scores.items()
            if self._infos[name].family == "answer" and "expected" in self._infos[name].depends_on
        ]
        if all(value in (1, None) for value in values):
            return True if 1 in values else None
        score = scores.get(self._plan.match.name)
        if score is None or score.repeats:
            score = await self._plan.match.score(attempt)
        return None if score.value is None else score.value == 1

    def _ids_known(self, attempt: Attempt) -> bool | None:
        returned = {context.doc_id for context in attempt.response.contexts if context.doc_id}
        if not returned or not self._gold_ids:
            return None
        keys, mode = self._keys(returned), self._plan.settings.doc_match
        return (
            not keys.isdisjoint(self._gold_ids)
            # Patterns can't be looked up, so only the case's own are tried.
            or any(matches(gold, one, mode) for gold in attempt.case.relevant for one in returned)
            or not keys.isdisjoint(self._corpus_ids)
        )

    @cached_property
    def _gold_ids(self) -> frozenset[str]:
        return self._keys(gold for case in self._plan.dataset.cases for gold in case.relevant)

    @cached_property
    def _corpus_ids(self) -> frozenset[str]:
        """Empty unless the gold names these documents: else they would prove nothing."""
        corpora = self._plan.dataset.corpora.values()
        ids = self._keys(document.id for corpus in corpora for document in corpus)
        return frozenset() if ids.isdisjoint(self._gold_ids) else ids

    def _keys(self, doc_ids: Iterable[str]) -> frozenset[str]:
        return frozenset(document_key(each, self._plan.settings.doc_match) for each in doc_ids)


def _other_answers(shown: Attempt, attempts: Sequence[Attempt | NoResponse]) -> list[OtherAnswer]:
    def said(attempt: Attempt | NoResponse) -> tuple[str | None, bool | None]:
        if isinstance(attempt, NoResponse) or not attempt.has_answer:
            return None, None
        return attempt.response.answer, attempt.response.abstained

    repeats: dict[tuple[str | None, bool | None], list[int]] = {}
    for repeat, attempt in enumerate(attempts):
        if said(attempt) != said(shown):
            repeats.setdefault(said(attempt), []).append(repeat)
    return [
        OtherAnswer(answer=answer, abstained=abstained, repeats=each)
        for (answer, abstained), each in repeats.items()
    ]


def _problem(attempts: Sequence[Attempt | NoResponse], scores: dict[str, Score]) -> Problem | None:
    for attempt in attempts:
        if isinstance(attempt, NoResponse):
            return Problem("system", attempt.message)
    failures = [f"{name} failed: {score.reason}" for name, score in scores.items() if score.failed]
    return Problem("metric", "\n".join(failures)) if failures else None


def _without_response(metric: Metric, case: Case) -> Score:
    if reason := metric.lacks(case):
        return Score(None, reason)
    if metric.info.family == "cost":
        return Score(None, _NO_RESPONSE)
    return Score(metric.info.worst, _NO_RESPONSE, failed=metric.info.worst is None)


def _average(repeats: Sequence[Score]) -> Score:
    if len(repeats) == 1:
        return repeats[0]
    values = [score.value for score in repeats]
    known = [value for value in values if value is not None]
    shared = {"repeats": values, "usage": JudgeUsage.total(score.usage for score in repeats)}
    if not known or any(score.failed for score in repeats):
        return max(repeats, key=lambda score: score.failed).model_copy(update=shared)
    if len(set(known)) == 1:
        return repeats[values.index(known[0])].model_copy(update=shared)
    lowest = repeats[values.index(min(known))]
    reason = f"mean of {', '.join(f'{value:.3g}' for value in known)}; lowest: {lowest.reason}"
    return Score(math.fsum(known) / len(known), reason, tag=lowest.tag, **shared)
