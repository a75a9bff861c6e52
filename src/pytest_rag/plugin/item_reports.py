"""Reads one suite's results from pytest's reports on its items."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_rag.base.text import clip, well_formed
from pytest_rag.model.result import CaseResult, updated
from pytest_rag.plugin.internals import reporting, workers
from pytest_rag.plugin.link import RESULT_ATTRIBUTE, CollectedSuite
from pytest_rag.verdict.status import Problem, with_status

_LONGEST_MESSAGE = 2000
_BEST_TO_WORST = ("not_run", "passed", "missed", "errored", "failed")
_OUTCOME = ("status", "error", "error_kind", "node_id")


class ItemReports:
    def __init__(self, collected: CollectedSuite, config: pytest.Config) -> None:
        self.collected = collected
        self._config = config
        self._is_at_root = config.invocation_params.dir == config.rootpath
        self._not_run = {case.id: case for case in collected.suite.cases}
        self._parts: dict[str, dict[str, CaseResult]] = {}
        """For each case, the result of each of its items."""
        self._outstanding = Counter(case_id for case_id, _ in collected.items.values())
        self._reruns: Counter[str] = Counter()
        self._rerunning: set[str] = set()

    @property
    def is_finished(self) -> bool:
        return not +self._outstanding

    @property
    def is_off(self) -> bool:
        """Every item was skipped, perhaps for lack of a key, and nothing needed them."""
        results = (result for parts in self._parts.values() for result in parts.values())
        none_ran = all(result.status == "not_run" for result in results)
        return self.collected.may_be_skipped and self.is_finished and none_ran

    def add(self, report: pytest.TestReport) -> CaseResult | None:
        """Return the case's whole result, if this report was its last."""
        node_id, case_id = report.nodeid, self.collected.items[report.nodeid][0]
        payload = vars(report).pop(RESULT_ATTRIBUTE, None)
        parts = self._parts.setdefault(case_id, {})
        if str(report.outcome) == "rerun":
            self._reruns[node_id] += 1
            self._rerunning.add(node_id)
            parts.pop(node_id, None)
            return None
        if report.when == "setup":
            self._rerunning.discard(node_id)
        if result := self._result(report, payload, parts.get(node_id) or self._not_run[case_id]):
            own = {"node_id": self._as_argument(node_id), "reruns": self._reruns[node_id]}
            parts[node_id] = updated(self._not_run[case_id], vars(result) | own)
        is_last = report.when == "teardown" or workers.is_crash(report)
        if not is_last or node_id in self._rerunning:
            return None
        self._outstanding[case_id] -= 1
        return None if self._outstanding[case_id] or not parts else _join([*parts.values()])

    def results_so_far(self) -> dict[str, CaseResult]:
        """Also of a case that was cut short between its items."""
        return {key: _join([*parts.values()]) for key, parts in self._parts.items() if parts}

    def _as_argument(self, node_id: str) -> str:
        """A node id starts at the project's root, and an argument where pytest was started."""
        node_id = workers.without_group(node_id)
        if self._is_at_root:
            return node_id
        path, _, test = node_id.partition("::")
        here = self._config.invocation_params.dir
        return f"{Path(os.path.relpath(self._config.rootpath / path, here)).as_posix()}::{test}"

    def _result(
        self, report: pytest.TestReport, payload: str | None, so_far: CaseResult
    ) -> CaseResult | None:
        """The item's result, if this report changes it. A subtest's comes before its test's."""
        if report.passed and not payload:
            return None
        suite, is_subtest = self.collected.suite, reporting.is_subtest(report)
        is_skipped = report.skipped and not (payload and reporting.is_xfail(report))
        has_failed = so_far.status == "failed"
        if is_skipped and not (is_subtest or has_failed or report.when == "teardown"):
            reason = _message(report).removeprefix("Skipped").removeprefix(": ")
            return updated(so_far, {"skipped": reason or "no reason was given"})
        if report.when == "call" and payload:
            if has_failed or is_skipped or (is_subtest and not report.failed):
                return None
            result = CaseResult.model_validate_json(payload)
            if report.failed and (is_subtest or result.status == "passed" or result.excused):
                return with_status(result, suite, Problem("assertion", _message(report)))
            return result
        if not report.failed:
            return None
        if workers.is_crash(report):
            return with_status(so_far, suite, Problem("crash", _message(report)))
        message = f"The test's {report.when} failed: {_message(report)}"
        return with_status(so_far, suite, Problem("fixture", message))


def _message(report: pytest.TestReport) -> str:
    return well_formed(clip(reporting.short_message(report), _LONGEST_MESSAGE))


def _join(parts: Sequence[CaseResult]) -> CaseResult:
    """One result from those of a case's items: all their scores, and the worst outcome."""
    if len(parts) == 1:
        return parts[0]
    bad = [part for part in parts if part.status not in ("not_run", "passed")]
    worst = max(parts, key=lambda part: (_BEST_TO_WORST.index(part.status), not part.excused))
    answered = next((part for part in parts if part.answer is not None or part.contexts), worst)
    return answered.model_copy(
        update={
            **{name: getattr(worst, name) for name in _OUTCOME},
            "excused": bool(bad) and all(part.excused for part in bad),
            "scores": {name: score for part in parts for name, score in part.scores.items()},
            "calls": {key: calls for part in parts for key, calls in part.calls.items()},
            "missed": [threshold for part in parts for threshold in part.missed],
            "violations": list(dict.fromkeys(each for part in parts for each in part.violations)),
            "broken": any(part.broken for part in parts),
            "flaky": any(part.flaky for part in parts),
            "skipped": next((part.skipped for part in parts if part.skipped), None),
            "reruns": max(part.reruns for part in parts),
        }
    )
