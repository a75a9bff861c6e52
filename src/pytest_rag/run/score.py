"""From a case's replies to its result."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from pytest_rag.base.calls import run
from pytest_rag.base.errors import Halt
from pytest_rag.metrics.bound import Metric
from pytest_rag.metrics.definition import Attempt
from pytest_rag.model.case import Case
from pytest_rag.model.doc_ids import document_key, matches
from pytest_rag.model.ranking import gold_ranks
from pytest_rag.model.result import CaseResult, ErrorKind
from pytest_rag.model.score import JudgeUsage, Score
from pytest_rag.run.ask import NoReply, Reply, as_json_data
from pytest_rag.run.job import Job, Task
from pytest_rag.verdict.thresholds import missed_thresholds

_FROM_THE_CASE = (
    *("id", "question", "expected", "relevant"),
    *("answerable", "must_pass", "labels", "corpus"),
)
_FROM_THE_RESPONSE = ("contexts", "citations", "abstained", "tokens", "cost")
_BEST_TO_WORST = ("not_run", "passed", "missed", "errored", "failed")


def not_run(case: Case) -> CaseResult:
    fields = {name: getattr(case, name) for name in _FROM_THE_CASE}
    return revised(_empty(), {**fields, "evidence": case.grounds, "row_hash": case.row_hash()})


def revised(result: CaseResult, fields: Mapping[str, Any]) -> CaseResult:
    """Shares each value that stays equal: with many cases, copies would fill the memory."""
    known = vars(result)
    changes = {name: value for name, value in fields.items() if value != known[name]}
    return result.model_copy(update=changes)


@cache
def _empty() -> CaseResult:
    return CaseResult(id="", question="")


def errored(result: CaseResult, kind: ErrorKind, cause: str) -> CaseResult:
    changes = {"status": "errored", "error_kind": kind, "error": cause, "excused": False}
    return result.model_copy(update=changes)


def joined(parts: Sequence[CaseResult]) -> CaseResult:
    """One result from those of a case's items: all their scores, and the worst outcome."""
    if len(parts) == 1:
        return parts[0]
    amiss = [part for part in parts if part.status not in ("not_run", "passed")]
    worst = max(parts, key=lambda part: (_BEST_TO_WORST.index(part.status), not part.excused))
    answered = next((part for part in parts if part.answer is not None or part.contexts), worst)
    outcome = {name: getattr(worst, name) for name in ("status", "error", "error_kind", "node_id")}
    return answered.model_copy(
        update={
            **outcome,
            "excused": bool(amiss) and all(part.excused for part in amiss),
            "scores": {name: score for part in parts for name, score in part.scores.items()},
            "missed": [threshold for part in parts for threshold in part.missed],
            "flaky": any(part.flaky for part in parts),
            "skipped": next((part.skipped for part in parts if part.skipped), None),
            "reruns": max(part.reruns for part in parts),
        }
    )


class Marker:
    """Scores replies and holds them to the thresholds."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._infos = {name: metric.info for name, metric in job.metrics.items()}

    def result(
        self, blank: CaseResult, task: Task, replies: Sequence[Reply | NoReply]
    ) -> CaseResult:
        by_repeat: dict[str, list[Score]] = {}
        halt = None
        try:
            for metric in task.metrics:
                by_repeat[metric.name] = [
                    self._score(metric, task.case, reply, repeat)
                    for repeat, reply in enumerate(replies)
                ]
        except Halt as error:
            halt = str(error)
        scores = {name: _averaged(repeats) for name, repeats in by_repeat.items()}
        missed = missed_thresholds(scores, self._job.thresholds, self._infos)
        quality = [name for name in scores if self._infos[name].family != "cost"]
        fields: dict[str, Any] = {
            "status": "missed" if missed else "passed",
            "scores": scores,
            "missed": missed,
            "flaky": any(len(set(scores[name].repeats or ())) > 1 for name in quality),
            "reused": any(isinstance(reply, Reply) and reply.is_reused for reply in replies),
        }
        shown = replies[self._weakest_repeat(quality, by_repeat) if len(replies) > 1 else 0]
        if isinstance(shown, Reply):
            fields |= self._of_the_reply(task.case, shown, scores)
        result = blank.model_copy(update=fields)
        if halt:
            return errored(result, "halt", halt)
        for reply in replies:
            if isinstance(reply, NoReply):
                return errored(result.model_copy(update={"missed": []}), "system", reply.cause)
        if failures := [
            f"{name} failed: {each.reason}" for name, each in scores.items() if each.failed
        ]:
            return errored(result, "metric", "\n".join(failures))
        return result

    def _score(self, metric: Metric, case: Case, reply: Reply | NoReply, repeat: int) -> Score:
        if isinstance(reply, NoReply):
            return _without_reply(metric, case)
        return run(metric.score(Attempt(case, reply.response, reply.latency, repeat)))

    def _weakest_repeat(self, quality: list[str], by_repeat: dict[str, list[Score]]) -> int:
        """The reply that the report shows is the one that best explains a miss."""
        for name in quality:
            values = [score.value for score in by_repeat[name] if score.value is not None]
            if len(values) == len(by_repeat[name]) and len(set(values)) > 1:
                return values.index((min if self._infos[name].higher_is_better else max)(values))
        return 0

    def _of_the_reply(self, case: Case, reply: Reply, scores: dict[str, Score]) -> dict[str, Any]:
        fields = {name: getattr(reply.response, name) for name in _FROM_THE_RESPONSE}
        if reply.response.metadata:
            fields["metadata"] = as_json_data(reply.response.metadata)
        fields["latency"] = reply.latency
        fields["gold_ranks"] = gold_ranks(case, reply.response.contexts, self._job.doc_match)
        if self._job.checks_ids:
            fields["ids_known"] = self._ids_known(case, reply)
        if reply.is_answer:
            fields["answer"] = reply.response.answer
            fields["states_gold"] = self._states_gold(case, reply, scores)
        return fields

    def _states_gold(self, case: Case, reply: Reply, scores: dict[str, Score]) -> bool | None:
        values = [
            each.value for name, each in scores.items() if self._infos[name].family == "answer"
        ]
        if all(value in (1, None) for value in values):
            return True if 1 in values else None
        score = scores.get(self._job.match.name)
        if score is None or score.repeats:
            score = run(self._job.match.score(Attempt(case, reply.response)))
        return None if score.value is None else score.value == 1

    def _ids_known(self, case: Case, reply: Reply) -> bool | None:
        returned = {context.doc_id for context in reply.response.contexts if context.doc_id}
        if not returned or not self._gold_ids:
            return None
        mode = self._job.doc_match
        keys = {document_key(doc_id, mode) for doc_id in returned}
        return (
            not keys.isdisjoint(self._gold_ids)
            # Patterns can't be looked up, so only the case's own are tried.
            or any(matches(gold, one, mode) for gold in case.relevant for one in returned)
            or not keys.isdisjoint(self._corpus_ids)
        )

    @cached_property
    def _gold_ids(self) -> frozenset[str]:
        return self._keys(gold for case in self._job.dataset.cases for gold in case.relevant)

    @cached_property
    def _corpus_ids(self) -> frozenset[str]:
        """Empty unless the gold names these documents: else they would prove nothing."""
        corpora = self._job.dataset.corpora.values()
        ids = self._keys(document.id for corpus in corpora for document in corpus)
        return frozenset() if ids.isdisjoint(self._gold_ids) else ids

    def _keys(self, doc_ids: Iterable[str]) -> frozenset[str]:
        return frozenset(document_key(doc_id, self._job.doc_match) for doc_id in doc_ids)


def _without_reply(metric: Metric, case: Case) -> Score:
    if reason := metric.scorer.lacks(case):
        return Score(None, reason)
    if metric.info.family == "cost":
        return Score(None, "the system gave no reply")
    return Score(metric.info.worst, "the system gave no reply", failed=metric.info.worst is None)


def _averaged(repeats: Sequence[Score]) -> Score:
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
