"""Gathers every result in one process, and ends the run with its verdict."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import pytest

from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.loading import fetch
from pytest_rag.model.replay import ReplayUsage
from pytest_rag.model.report import GateResult, Report, RunInfo, Suite
from pytest_rag.plugin.channels import CHANNELS, WorkerChannels
from pytest_rag.plugin.internals import reporting, scheduling, workers
from pytest_rag.plugin.invocation import Invocation, as_usage_error, clear_old_report, usage_error
from pytest_rag.plugin.item_reports import ItemReports
from pytest_rag.plugin.link import CollectedSuite, Collection
from pytest_rag.reports.folder import clear_outputs
from pytest_rag.reports.terminal import describe_gate
from pytest_rag.run.finish import SuiteResults, finish, responses_needed
from pytest_rag.run.session import data_request
from pytest_rag.verdict.decision import exit_code


class Controller:
    """Also the link of a process that runs its cases itself."""

    given: Sequence[int] | None = None

    def __init__(self, invocation: Invocation) -> None:
        self.report: Report | None = None
        self.folder: Path | None = None
        """Set once the report is written."""
        self.stop_reason: str | None = None
        self.broken: deque[tuple[str, str]] = deque()
        self._invocation = invocation
        self._config = invocation.config
        self._collection: Collection | None = None
        self._suites: dict[ItemReports, SuiteResults] = {}
        self._by_item: dict[str, ItemReports] = {}
        self._error: str | None = None
        self._has_started = False

    def owns(self, node_id: str) -> bool:
        return node_id in self._by_item

    def read_inbox(self) -> None:
        while self._channels and self._channels.inbox:
            kind, content = self._channels.inbox.popleft()
            if kind == "collection":
                self.announce(Collection.model_validate_json(content))
            else:
                self.reject(content)

    def announce(self, collection: Collection) -> None:
        """Every worker announces what it collected. The first is used."""
        if self._collection is None:
            self._collection = collection
            for collected in collection.suites:
                self._add_suite(collected, len(collection.suites))
            if self._channels and collection.suites:
                self._guide_scheduler(self._channels, collection.suites)
        elif _fingerprints(collection) != _fingerprints(self._collection):
            self.reject("The workers hold different data or metrics. Give each the same files.")

    def reject(self, message: str) -> None:
        self._error = self._error or message
        self._stop("pytest-rag can't go on")
        clear_old_report(self._config)
        if self._channels and not self._has_started:
            raise usage_error(message)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """Download before any worker starts, unless the given paths may leave the benchmark out."""
        invocation, settings = self._invocation, self._invocation.settings
        if invocation.requests:
            clear_old_report(self._config)
        if invocation.is_explicit("benchmark") or (settings.benchmark and not invocation.has_paths):
            with as_usage_error():
                fetch(data_request(settings), invocation.catalog.benchmarks)

    def pytest_runtest_logstart(self) -> None:
        if self._suites and self._invocation.runs_tests:
            self._start()

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        reports = self._by_item.get(report.nodeid)
        if reports and (case := reports.add(report)):
            if case.broken and self._channels:
                self._channels.send_broken(reports.collected.suite.id, case.id)
            if reason := self._suites[reports].add(case):
                self._stop(reason)
        if self._channels and self._suites and (reason := workers.xdist_stop_reason(self._config)):
            # xdist's own signal to stop waits at the back of each worker's queue.
            self._channels.send_stop(reason)

    def end(self, session: pytest.Session, ending: BaseException | None) -> None:
        """`ending` is the exception that pytest's loop ended with."""
        self.read_inbox()
        if self._error:
            raise usage_error(self._error)
        invocation, unmet = self._invocation, self._collection.unmet if self._collection else []
        if not invocation.runs_tests or (not unmet and all(each.is_off for each in self._suites)):
            return
        if self._channels:
            self._channels.send_stop("the run has ended")
        self._start()
        results, folder = self._results(), invocation.settings.report_dir
        with as_usage_error():
            info = self._run_info(ending, unmet)
            report = finish(invocation.run, results, info, folder, partial(self._log, session))
        self.folder = folder
        if self._channels:
            self._channels.send_finished(responses_needed(report, results))
        if isinstance(ending, pytest.exit.Exception) and ending.returncode == 0:
            ending.returncode = exit_code(report)
        if self.stop_reason:
            workers.fail_if_interrupted_by_xdist(session, ending, self.stop_reason)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        """A gate is no item, so --lf can try it again only by running its whole suite."""
        for reports, suite in zip(
            self._suites, self.report.suites if self.report else (), strict=False
        ):
            if any(gate.blocks for gate in suite.gates):
                items = [*reports.collected.items, *reports.collected.left_out]
                reporting.add_to_last_failed(self._config, items)

    @property
    def _channels(self) -> WorkerChannels | None:
        return self._config.stash.get(CHANNELS, None)

    def _add_suite(self, collected: CollectedSuite, suites_in_run: int) -> None:
        reports = ItemReports(collected, self._config)
        self._by_item.update(dict.fromkeys(collected.items, reports))
        self._suites[reports] = SuiteResults(
            collected.suite,
            collected.baseline,
            self._config.rootpath / collected.save_to if collected.save_to else None,
            collected.resumes,
            collected.is_part,
            suites_in_run,
        )

    def _guide_scheduler(self, channels: WorkerChannels, suites: list[CollectedSuite]) -> None:
        if self._config.getoption("dist") == "each":
            self.reject("--dist=each would pay for every case on every worker. Drop it.")
        window = max((each.window for each in suites if each.window), default=None)
        units = {
            item: (each.suite.id, unit) for each in suites for item, (_, unit) in each.items.items()
        }
        if units:
            scheduling.extend_scheduler(self._config, units, window, channels.send_given)

    def _start(self) -> None:
        if not self._has_started:
            self._has_started = True
            self._invocation.run.git  # noqa: B018 - as it is before the system can write any file
            with as_usage_error():
                clear_outputs(
                    self._invocation.settings.report_dir, self._invocation.catalog.reports
                )

    def _stop(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason
        if self._channels:
            self._channels.send_stop(reason)

    def _results(self) -> list[SuiteResults]:
        mode = self._config.getoption("dist", "no")
        for reports, results in self._suites.items():
            results.cases.update(reports.results_so_far())
            notices = [*results.suite.notices]
            notices += [each for each in self._invocation.notices() if each not in notices]
            if reports.collected.window and mode not in ("no", "load"):
                notices.append(f"Under --dist={mode} each worker asks one case at a time.")
            results.suite = results.suite.model_copy(update={"notices": notices})
        return list(self._suites.values())

    def _run_info(self, ending: BaseException | None, unmet: list[str]) -> RunInfo:
        interrupted = None
        if not all(each.is_finished for each in self._suites):
            cause = one_line(str(ending or "")) or ("Ctrl-C" if ending else "its workers were lost")
            interrupted = self.stop_reason or cause
        infos = (info for each in self._suites.values() for info in each.suite.metrics.values())
        rerun = self._invocation.rerun_command(judged=any(info.judged for info in infos))
        info = self._invocation.run.info(interrupted)
        return info.model_copy(update={"rerun": rerun, "unmet": unmet})

    def _log(self, session: pytest.Session, report: Report) -> None:
        """Log each rule on a suite as a test, so that the exit code and JUnit XML agree with it.

        A gate can't be an ordinary item: under xdist it would see only one worker's results.
        """
        self.report = report
        modules = [each.collected.module for each in self._suites]
        for suite, module in zip(report.suites, modules, strict=True):
            for gate in suite.gates:
                _log_gate(session, module, gate, suite, f"{suite.id}-" if len(modules) > 1 else "")
        if usages := [suite.replay for suite in report.suites if suite.replay]:
            for name, count in ReplayUsage.total(usages):
                reporting.add_junit_property(self._config, f"rag_calls_{name}", count)
        module = next(iter(modules), "pytest-rag")
        collected, failed = reporting.test_counts(session)
        if exit_code(report) and not failed:
            # Whatever another plugin made of the items, as with an xfail mark, red stays red.
            gate = GateResult(rule="verdict", verdict="failed", detail=report.reason, blocks=True)
            _log_gate(session, module, gate)
        elif not collected:
            gate = GateResult(rule="shard", verdict="skipped", detail="no case fell to this shard")
            _log_gate(session, module, gate)


def _fingerprints(collection: Collection) -> list[object]:
    return [(each.suite.benchmark, each.suite.metrics, each.baseline) for each in collection.suites]


def _log_gate(
    session: pytest.Session,
    module: str,
    gate: GateResult,
    suite: Suite | None = None,
    prefix: str = "",
) -> None:
    name = f"rag_gate[{one_line(prefix + gate.rule).replace('::', ':')}]"
    node_id, location = f"{module}::{name}", (module, None, name)
    message = describe_gate(gate, suite)
    explanations = {"passed": None, "failed": message, "skipped": (module, 0, message)}
    hook = session.config.hook
    reporting.count_one_more_test(session)
    hook.pytest_runtest_logstart(nodeid=node_id, location=location)
    for when in ("setup", "call", "teardown"):
        outcome: Literal["passed", "failed", "skipped"] = "passed"
        if when == "call":
            outcome = "failed" if gate.blocks else gate.verdict
        report = pytest.TestReport(
            node_id, location, {"rag": 1}, outcome, explanations[outcome], when
        )
        hook.pytest_runtest_logreport(report=report)
    hook.pytest_runtest_logfinish(nodeid=node_id, location=location)
