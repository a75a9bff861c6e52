"""A whole run without pytest, for notebooks and optimisers."""

from __future__ import annotations

import os
import sys
import uuid
from dataclasses import replace
from datetime import datetime, timezone

from tqdm.auto import tqdm

from pytest_rag.base.errors import UsageError
from pytest_rag.base.redaction import Redactor
from pytest_rag.model.report import Report
from pytest_rag.model.result import CaseResult
from pytest_rag.reports.folder import retire, retire_early
from pytest_rag.run import finish as conclusion
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.job import Task
from pytest_rag.run.plan import Plan, check_rules_apply
from pytest_rag.run.resume import still_needed
from pytest_rag.run.runner import SuiteRunner
from pytest_rag.run.session import GENERATED_TEST, Planner
from pytest_rag.settings.resolution import standalone_settings
from pytest_rag.settings.values import Settings
from pytest_rag.store.responses import finish
from pytest_rag.verdict.early import EarlyStop
from pytest_rag.verdict.excuses import Excuses

_CTRL_C = "Ctrl-C"
_PATHS = ("report_dir", "baseline", "answers")


def evaluate(system: object, benchmark: str | os.PathLike[str], **settings: object) -> Report:
    """Run a benchmark on a system and return the report. A failed verdict raises nothing.

    `system` is what a rag_system fixture would give, or a name such as "bm25". The keywords are
    the settings, as in `threshold=["f1=0.6"]`. Files are written only if `report_dir` is given.
    """
    if not (benchmark and isinstance(benchmark, str | os.PathLike)):
        raise UsageError(
            "evaluate takes a benchmark's name or a file's path. "
            "To name rows that are in memory, register them with pytest_rag.benchmark."
        )
    started, run_id = datetime.now(timezone.utc), uuid.uuid4().hex
    writes_files = settings.get("report_dir") is not None
    if writes_files:
        _retire_report(settings)
    resolved = standalone_settings(benchmark=benchmark, **_naming(system), **settings)
    if not isinstance(system, str | None):
        resolved = _asking(resolved, settings)
    catalog = Catalog.discover(conftest=False)
    planner = Planner(resolved, catalog, run_id, lambda line: tqdm.write(line, file=sys.stderr))
    try:
        plan = planner.plan(GENERATED_TEST, resolved)
        check_rules_apply([plan])
        plan.prepare(plan.of_cases)
        planner.begin(plan)
        runner = planner.runner(plan, beside_others=False)
        runner.use(planner.system(plan, system))
        if writes_files:
            retire(resolved.report_dir, catalog.reports)
        results, interruption = _run(plan, runner)
        cases = [results.get(case.id, case) for case in plan.suite.cases]
        suite = plan.suite.model_copy(update={"cases": cases})
        run = conclusion.run_info(
            run_id, started, planner.git, shard=resolved.shard, interrupted=interruption
        )
        baselines = {suite.id: plan.baseline} if plan.baseline else {}
        save_to = {suite.id: resolved.save_baseline} if resolved.save_baseline else {}
        report = conclusion.conclude(
            [suite], baselines, run, catalog, planner.store, save_to, resolved.root
        )
        if writes_files:
            conclusion.publish(report, resolved.report_dir, catalog)
        finish(
            planner.store, run_id, still_needed(report, report.suites[0], False, resolved.resume)
        )
        if interruption is _CTRL_C:
            raise KeyboardInterrupt
        return report
    finally:
        planner.close()


def _retire_report(given: dict[str, object]) -> None:
    paths = standalone_settings(**{name: given.get(name) for name in _PATHS})
    retire_early(paths.report_dir, [paths.baseline, paths.answers])


def _naming(system: object) -> dict[str, str]:
    return {"system": system} if isinstance(system, str) else {}


def _asking(resolved: Settings, given: dict[str, object]) -> Settings:
    """The system in hand outranks one that a variable or the config file names."""
    if given.get("answers") is not None:
        raise UsageError(
            "evaluate was given both a system and recorded answers. Pass None as the system."
        )
    return replace(resolved, system=None, answers=None)


def _run(plan: Plan, runner: SuiteRunner) -> tuple[dict[str, CaseResult], str | None]:
    tasks = _tasks(plan)
    everything = dict.fromkeys(plan.job.metrics, tuple(case.id for case in plan.suite.cases))
    excuses = Excuses(plan.suite, plan.baseline, everything, plan.settings.shard is not None)
    early = plan.settings.stop_early and plan.baseline and EarlyStop(plan.suite, plan.baseline, 1)
    window = plan.window(may_stop=False) if plan.job.concurrency > 1 else 0
    results: dict[str, CaseResult] = {}
    frontier = 0
    try:
        for place, task in enumerate(
            tqdm(tasks, plan.suite.benchmark.name, unit="case", disable=None)
        ):
            while frontier < min(place + window, len(tasks)):
                if not runner.may_overlap(task.case, tasks[frontier].case):
                    break
                runner.start(tasks[frontier])
                frontier += 1
            result = Redactor().masked(runner.result(task), names=False)
            if excuses.cover(result):
                result = result.model_copy(update={"excused": True})
            results[result.id] = result
            if result.error_kind == "halt":
                return results, result.error
            if early and early.observe(result) and len(results) < len(tasks):
                return results, conclusion.STOPPED_EARLY
    except KeyboardInterrupt:
        return results, _CTRL_C
    finally:
        runner.stop()
    return results, None


def _tasks(plan: Plan) -> list[Task]:
    cases = plan.job.dataset.cases
    if plan.settings.shard:
        own = plan.cases_of(plan.settings.shard)
        cases = [case for case in cases if case.id in own]
    firsts: dict[str, int] = {}
    order = plan.fixed_order or {
        case.id: firsts.setdefault(plan.unit_of(case), place) for place, case in enumerate(cases)
    }
    return [Task(case, plan.of_cases) for case in sorted(cases, key=lambda case: order[case.id])]
