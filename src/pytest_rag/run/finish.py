"""What follows the last case, whoever ran it: the verdict, the baseline, the files."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from importlib.metadata import version
from pathlib import Path

from pytest_rag.base import calls
from pytest_rag.base.errors import UsageError
from pytest_rag.base.redaction import Redactor
from pytest_rag.metrics.binding import bind_one
from pytest_rag.metrics.definition import Setup
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.report import GateResult, Report, RunInfo, Suite
from pytest_rag.model.rules import SAVE_BASELINE
from pytest_rag.model.score import Score
from pytest_rag.reports import folder as report_folder
from pytest_rag.reports.baseline_file import save
from pytest_rag.reports.github import append_step_summary
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.git import GitState
from pytest_rag.store.database import Store
from pytest_rag.store.history import record
from pytest_rag.verdict.decision import decide
from pytest_rag.verdict.reason import reason
from pytest_rag.verdict.saving import why_not_saveable

STOPPED_EARLY = "The drop against the baseline was already certain."


def run_info(run_id: str, started: datetime, git: GitState, **more: object) -> RunInfo:
    return RunInfo.model_validate(
        {
            "id": run_id,
            "started": started.isoformat(timespec="seconds"),
            "seconds": (datetime.now(timezone.utc) - started).total_seconds(),
            "version": version("pytest-rag"),
            "commit": git.commit,
            "branch": git.branch,
            "dirty": git.dirty,
            "code": git.code,
            "files": git.fingerprint,
            **more,
        }
    )


def conclude(
    suites: Sequence[Suite],
    baselines: Mapping[str, BaselineSuite],
    run: RunInfo,
    catalog: Catalog,
    store: Store,
    save_to: Mapping[str, Path],
    root: Path,
) -> Report:
    """The masked report, once its baselines are saved and it is in the history."""
    report = decide(suites, baselines, run, suite_scores(suites, catalog))
    report = _save_baselines(report, save_to, root)
    return _add_to_history(Redactor().masked(report), store)


def suite_scores(suites: Sequence[Suite], catalog: Catalog) -> dict[str, dict[str, Score]]:
    """The values of the metrics that read a whole suite's answers at once."""
    return {
        suite.id: {
            name: _suite_score(name, suite, catalog)
            for name, info in suite.metrics.items()
            if info.whole_suite
        }
        for suite in suites
    }


def _suite_score(name: str, suite: Suite, catalog: Catalog) -> Score:
    try:
        metric = bind_one(name, Setup(catalog.metrics))
    except UsageError as error:
        where = "A metric of the whole suite belongs in the project's top conftest.py."
        return Score(None, f"{error} {where}", failed=True)
    cases = [case for case in suite.cases if case.status != "not_run" and case.expected]
    if not cases:
        return Score(None, "no case with a gold answer ran")
    return calls.run(
        metric.score_suite([case.answer or "" for case in cases], [case.expected for case in cases])
    )


def _save_baselines(report: Report, paths: Mapping[str, Path], root: Path) -> Report:
    """Save each suite that may be, by id. One that may not keeps the run from passing."""
    suites = []
    for suite in report.suites:
        if path := paths.get(suite.id):
            refusal = _try_saving(suite, path, root)
            gate = GateResult(
                rule=SAVE_BASELINE,
                verdict="skipped" if refusal else "passed",
                detail=refusal or f"saved to {path.name}",
                blocks=bool(refusal),
            )
            verdict = "incomplete" if refusal and suite.verdict == "passed" else suite.verdict
            suite = suite.model_copy(update={"gates": [*suite.gates, gate], "verdict": verdict})
            if refusal and report.verdict == "passed":
                report = report.model_copy(update={"verdict": "incomplete"})
        suites.append(suite)
    sentence = reason(report.verdict, suites, report.run)
    return report.model_copy(update={"suites": suites, "reason": sentence})


def _try_saving(suite: Suite, path: Path, root: Path) -> str | None:
    compared = suite.rules.baseline and (root / suite.rules.baseline).resolve()
    if refusal := why_not_saveable(suite, over_its_own_baseline=compared == path.resolve()):
        return refusal
    try:
        save(path, [suite])
    except UsageError as error:
        return str(error)
    return None


def _add_to_history(report: Report, store: Store) -> Report:
    """A history that can't be written costs a notice, and not the verdict."""
    try:
        record(store, report)
        notices = store.notices
    except UsageError as error:
        notices = [*store.notices, f"This run is not in the history. {error}"]
    notices = list(map(Redactor().message, notices))
    suites = [s.model_copy(update={"notices": [*s.notices, *notices]}) for s in report.suites]
    return report.model_copy(update={"suites": suites})


def publish(report: Report, folder: Path, catalog: Catalog) -> None:
    report_folder.write(report, folder, catalog.reports)
    if on_github() and (step_summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        append_step_summary(report, Path(step_summary))


def on_github() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"
