"""One suite's results, as they arrive on pytest's reports."""

from __future__ import annotations

import os
import re
from collections import Counter
from pathlib import Path

import pytest

from pytest_rag.base.text import clip, well_formed
from pytest_rag.model.report import Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.plugin.link import RESULT_ATTRIBUTE, Listing
from pytest_rag.run.score import errored, joined, revised

_CRASH = "???"
# What xdist 3.8 appends under --dist=loadgroup.
_GROUP_SUFFIX = re.compile(r"(?<=\])@[^\]]*$")
_LONGEST_CAUSE = 2000


class Ledger:
    def __init__(self, listing: Listing, config: pytest.Config) -> None:
        self.listing = listing
        self._config = config
        self._from_the_root = config.invocation_params.dir == config.rootpath
        self._blanks = {case.id: case for case in listing.suite.cases}
        self._parts: dict[str, dict[str, CaseResult]] = {}
        self._outstanding = Counter(case_id for case_id, _ in listing.items.values())
        self._reruns: Counter[str] = Counter()
        self._rerunning: set[str] = set()

    @property
    def is_finished(self) -> bool:
        return not +self._outstanding

    @property
    def is_off(self) -> bool:
        """Every item was skipped, as for want of a key, and nothing needed them."""
        results = (result for parts in self._parts.values() for result in parts.values())
        none_ran = all(result.status == "not_run" for result in results)
        return self.listing.may_be_skipped and self.is_finished and none_ran

    def enter(self, report: pytest.TestReport) -> CaseResult | None:
        """The case's whole result, if this report was its last."""
        node_id, case_id = report.nodeid, self.listing.items[report.nodeid][0]
        payload = vars(report).pop(RESULT_ATTRIBUTE, None)
        parts = self._parts.setdefault(case_id, {})
        if str(report.outcome) == "rerun":
            self._reruns[node_id] += 1
            self._rerunning.add(node_id)
            parts.pop(node_id, None)
            return None
        if report.when == "setup":
            self._rerunning.discard(node_id)
        if result := self._result(report, payload, parts.get(node_id) or self._blanks[case_id]):
            own = {"node_id": self._as_argument(node_id), "reruns": self._reruns[node_id]}
            parts[node_id] = revised(self._blanks[case_id], vars(result) | own)
        if report.when not in ("teardown", _CRASH) or node_id in self._rerunning:
            return None
        self._outstanding[case_id] -= 1
        return None if self._outstanding[case_id] else self._whole(case_id)

    def suite(self, notices: list[str]) -> Suite:
        suite = self.listing.suite
        cases = list(map(self._whole, self._blanks))
        return suite.model_copy(update={"cases": cases, "notices": [*suite.notices, *notices]})

    def _as_argument(self, node_id: str) -> str:
        """A node id starts at the project's root, and an argument where pytest was started."""
        node_id = _GROUP_SUFFIX.sub("", node_id)
        if self._from_the_root:
            return node_id
        path, _, test = node_id.partition("::")
        here = self._config.invocation_params.dir
        return f"{Path(os.path.relpath(self._config.rootpath / path, here)).as_posix()}::{test}"

    def _whole(self, case_id: str) -> CaseResult:
        return joined(list(self._parts.get(case_id, {}).values()) or [self._blanks[case_id]])

    def _result(
        self, report: pytest.TestReport, payload: str | None, so_far: CaseResult
    ) -> CaseResult | None:
        # A subtest's report, known by its context, comes before that of its test.
        is_subtest = hasattr(report, "context")
        is_skipped = report.skipped and not (payload and hasattr(report, "wasxfail"))
        if is_skipped and not (
            is_subtest or so_far.status == "failed" or report.when == "teardown"
        ):
            return so_far.model_copy(update={"skipped": _why_skipped(report)})
        if report.when == "call" and payload:
            if so_far.status == "failed" or is_skipped or (is_subtest and not report.failed):
                return None
            result = CaseResult.model_validate_json(payload)
            if report.failed and (is_subtest or result.status == "passed" or result.excused):
                failure = {"status": "failed", "excused": False, "error": _cause(report)}
                return result.model_copy(update=failure)
            return result
        if not report.failed:
            return None
        if report.when == _CRASH:
            return errored(so_far, "crash", _cause(report))
        return errored(so_far, "fixture", f"The test's {report.when} failed: {_cause(report)}")


def _why_skipped(report: pytest.TestReport) -> str:
    given = (
        report.longrepr[2] if isinstance(report.longrepr, tuple) else vars(report).get("wasxfail")
    )
    reason = str(given or "").removeprefix("Skipped").removeprefix(": ")
    return well_formed(clip(reason, _LONGEST_CAUSE)) or "no reason was given"


def _cause(report: pytest.TestReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    text = crash.message if crash else report.longreprtext
    return well_formed(clip(text, _LONGEST_CAUSE))
