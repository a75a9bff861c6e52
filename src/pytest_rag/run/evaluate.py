"""A whole run without pytest, for notebooks and optimisers."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from dataclasses import replace

from tqdm.auto import tqdm

from pytest_rag.base.errors import UsageError
from pytest_rag.base.redaction import Redactor
from pytest_rag.model.report import Report
from pytest_rag.reports.folder import clear_outputs, clear_outputs_early
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.finish import SuiteResults, finish
from pytest_rag.run.plan import GENERATED_TEST, Task, check_rules_apply, plan_suite
from pytest_rag.run.runner import Runner, running_order
from pytest_rag.run.session import Run
from pytest_rag.settings.resolution import standalone_settings
from pytest_rag.settings.values import Settings
from pytest_rag.verdict.status import with_status

_CTRL_C = "Ctrl-C"


def evaluate(system: object, benchmark: str | os.PathLike[str], **settings: object) -> Report:
    """Run a benchmark on a system and return the report. A failed verdict raises nothing.

    `system` is what a rag_system fixture would give, or a name such as "bm25". The keywords are
    the settings, as in `threshold=["f1=0.6"]`. Files are written only if `report_dir` is given.
    """
    resolved = _resolve(system, benchmark, settings)
    folder = None if settings.get("report_dir") is None else resolved.report_dir
    run = Run(
        resolved, Catalog.discover(conftest=False), lambda line: tqdm.write(line, file=sys.stderr)
    )
    with closing(run):
        plan = plan_suite(run, GENERATED_TEST, resolved)
        check_rules_apply([plan])
        tasks = [Task(plan, case, plan.case_metrics) for case in plan.dataset.cases]
        runner = Runner(run, plan, tasks)
        runner.prepare()
        runner.begin()
        runner.use(system)
        if folder:
            clear_outputs(folder, run.catalog.reports)
        queue = [
            tasks[at] for at in running_order(tasks) if tasks[at].case.id in plan.cases_in_shard
        ]
        results = SuiteResults(plan.suite, plan.baseline, resolved.save_baseline, resolved.resume)
        interrupted = _run_queue(runner, queue, results)
        report = finish(run, [results], run.info(interrupted), folder)
    if interrupted == _CTRL_C:
        raise KeyboardInterrupt
    return report


def _resolve(system: object, benchmark: object, given: dict[str, object]) -> Settings:
    if not (benchmark and isinstance(benchmark, str | os.PathLike)):
        raise UsageError(
            "evaluate takes a benchmark's name or a file's path. "
            "To name rows that are in memory, register them with pytest_rag.benchmark."
        )
    if given.get("report_dir") is not None:
        # First, so that a bad setting does not leave an earlier report looking current.
        names = ("report_dir", "baseline", "answers")
        paths = standalone_settings(**{name: given.get(name) for name in names})
        clear_outputs_early(paths.report_dir, [paths.baseline, paths.answers])
    named = {"system": system} if isinstance(system, str) else {}
    settings = standalone_settings(benchmark=benchmark, **named, **given)
    if isinstance(system, str | None):
        return settings
    if given.get("answers") is not None:
        raise UsageError(
            "evaluate was given both a system and recorded answers. Pass None as the system."
        )
    # The system in hand outranks one that a variable or the config file names.
    return replace(settings, system=None, answers=None)


def _run_queue(runner: Runner, queue: list[Task], results: SuiteResults) -> str | None:
    """Return why the run ended before its last case, if it did."""
    suite = runner.plan.suite
    try:
        for task in tqdm(queue, suite.benchmark.name, unit="case", disable=None):
            result = Redactor().masked(runner.result(task, queue), names=False)
            reason = results.add(with_status(result, suite, excuses=runner.excuses))
            if reason and task is not queue[-1]:
                return reason
    except KeyboardInterrupt:
        return _CTRL_C
    finally:
        runner.stop()
    return None
