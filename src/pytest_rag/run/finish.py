"""Step 4, finish: gather the results, decide, and store and publish the report."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from pytest_rag.base import calls
from pytest_rag.base.errors import UsageError
from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import one_line
from pytest_rag.metrics.definition import Setup
from pytest_rag.metrics.metric import bind_one
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.report import Report, RunInfo, Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.model.score import Score
from pytest_rag.reports import baseline_file
from pytest_rag.reports import folder as report_folder
from pytest_rag.reports.github import append_step_summary
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.resume import still_needed
from pytest_rag.run.session import Run
from pytest_rag.store import history, responses
from pytest_rag.verdict.decision import decide
from pytest_rag.verdict.early import EarlyStop
from pytest_rag.verdict.saving import Save, is_to_be_saved


@dataclass
class SuiteResults:
    """A suite, its results as they arrive, and what is to be done with them at the end."""

    suite: Suite
    baseline: BaselineSuite | None
    save_to: Path | None
    resumes: bool = False
    is_part: bool = False
    """Some of its cases were not selected, shards aside."""
    suites_in_run: int = 1

    @cached_property
    def cases(self) -> dict[str, CaseResult]:
        return {case.id: case for case in self.suite.cases}

    def add(self, case: CaseResult) -> str | None:
        """Take a case's whole result, and return why the run must now stop, if it must."""
        self.cases[case.id] = case
        if case.error_kind == "halt":
            return one_line(case.error or "", 500)
        if self._early_stop and self._early_stop.observe(case):
            return "The drop against the baseline was already certain."
        return None

    @cached_property
    def _early_stop(self) -> EarlyStop | None:
        if not (self.baseline and self.suite.rules.stop_early):
            return None
        return EarlyStop(self.suite, self.baseline, self.suites_in_run)


def finish(
    run: Run,
    results: Sequence[SuiteResults],
    info: RunInfo,
    folder: Path | None,
    on_verdict: Callable[[Report], None] = lambda report: None,
) -> Report:
    """Return the masked report. `on_verdict` gets it before writing to `folder`, which may fail."""
    suites = [each.suite.model_copy(update={"cases": [*each.cases.values()]}) for each in results]
    paths = {each.suite.id: each.save_to for each in results if each.save_to}
    saves = {s.id: _save(s, paths[s.id], run.settings.root) for s in suites if s.id in paths}
    verdict_on = partial(
        decide,
        baselines={each.suite.id: each.baseline for each in results if each.baseline},
        run=info,
        suite_scores={suite.id: _suite_scores(suite, run.catalog) for suite in suites},
    )

    # What goes wrong in storing the report is one more input, on which it is decided again.
    report = verdict_on(suites, saves=saves)
    for suite in filter(is_to_be_saved, report.suites):
        try:
            baseline_file.save(paths[suite.id], [suite])
        except UsageError as error:
            saves[suite.id] = saves[suite.id]._replace(error=str(error))
    if any(save.error for save in saves.values()):
        report = verdict_on(suites, saves=saves)
    report = Redactor().masked(report)
    if notices := _add_to_history(run, report):
        suites = [s.model_copy(update={"notices": [*s.notices, *notices]}) for s in suites]
        report = Redactor().masked(verdict_on(suites, saves=saves))

    on_verdict(report)
    if folder:
        publish(report, folder, run.catalog)
    try:
        responses.finish(run.store, run.id, responses_needed(report, results))
    except UsageError as error:
        run.say(f"pytest-rag: {error}")
    return report


def responses_needed(report: Report, results: Sequence[SuiteResults]) -> dict[str, bool]:
    needed: dict[str, bool] = {}
    for suite, each in zip(report.suites, results, strict=True):
        needed |= still_needed(report.run, suite, each.is_part, each.resumes)
    return needed


def publish(report: Report, folder: Path, catalog: Catalog) -> None:
    report_folder.write(report, folder, catalog.reports)
    if on_github() and (step_summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        append_step_summary(report, Path(step_summary))


def on_github() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _save(suite: Suite, path: Path, root: Path) -> Save:
    compared = suite.rules.baseline and (root / suite.rules.baseline).resolve()
    return Save(path.name, replaces_own_baseline=compared == path.resolve())


def _suite_scores(suite: Suite, catalog: Catalog) -> dict[str, Score]:
    """The values of the metrics that read all of a suite's answers at once."""
    names = [name for name, info in suite.metrics.items() if info.whole_suite]
    return {name: _suite_score(name, suite, catalog) for name in names}


def _suite_score(name: str, suite: Suite, catalog: Catalog) -> Score:
    try:
        metric = bind_one(name, Setup(catalog.metrics))
    except UsageError as error:
        where = "A metric of the whole suite belongs in the project's top conftest.py."
        return Score(None, f"{error} {where}", failed=True)
    cases = [case for case in suite.cases if case.status != "not_run" and case.expected]
    if not cases:
        return Score(None, "no case with a gold answer ran")
    answers = [case.answer or "" for case in cases]
    return calls.run(metric.score_suite(answers, [case.expected for case in cases]))


def _add_to_history(run: Run, report: Report) -> list[str]:
    """Return the store's notices. A history that can't be written costs one, not the verdict."""
    try:
        history.record(run.store, report)
    except UsageError as error:
        return [*run.store.notices, f"This run is not in the history. {error}"]
    return run.store.notices
