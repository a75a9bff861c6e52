"""Gathers every result in one process, and ends the run with its verdict."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.loading import fetch
from pytest_rag.model.report import Report
from pytest_rag.model.result import CaseResult
from pytest_rag.plugin.gates import log_verdict
from pytest_rag.plugin.keys import SWITCHBOARD
from pytest_rag.plugin.ledger import Ledger
from pytest_rag.plugin.link import Manifest
from pytest_rag.plugin.options import retire_report
from pytest_rag.plugin.reporting import decided
from pytest_rag.plugin.run import Run, refusal, refusing
from pytest_rag.plugin.scheduling import extend_scheduler
from pytest_rag.plugin.switchboard import Switchboard
from pytest_rag.reports.folder import retire
from pytest_rag.run.finish import STOPPED_EARLY, publish
from pytest_rag.run.options import data_request
from pytest_rag.run.resume import still_needed
from pytest_rag.store.responses import finish
from pytest_rag.verdict.decision import exit_code
from pytest_rag.verdict.early import EarlyStop

_LAST_FAILED = "cache/lastfailed"


class Controller:
    """Also the link of a process that runs its cases itself."""

    queue: Sequence[int] | None = None

    def __init__(self, run: Run) -> None:
        self.report: Report | None = None
        self.folder: Path | None = None
        """Set once the report is written."""
        self._run = run
        self._config = run.config
        self._manifest: Manifest | None = None
        self._ledgers: list[Ledger] = []
        self._by_item: dict[str, Ledger] = {}
        self._early_stops: dict[Ledger, EarlyStop] = {}
        self._stop: str | None = None
        self._refusal: str | None = None
        self._has_started = False

    def owns(self, node_id: str) -> bool:
        return node_id in self._by_item

    def announce(self, manifest: Manifest) -> None:
        """Every worker announces what it collected. The first is believed."""
        if self._manifest is None:
            self._manifest = manifest
            self._open_ledgers(manifest)
            if self._switchboard:
                self._guide_scheduler(self._switchboard, manifest)
        elif _fingerprints(manifest) != _fingerprints(self._manifest):
            self.refuse("The workers hold different data or metrics. Give each the same files.")

    def refuse(self, message: str) -> None:
        self._refusal = self._refusal or message
        self._halt("pytest-rag can't go on")
        retire_report(self._config)
        if self._switchboard and not self._has_started:
            raise refusal(message)

    def stop_reason(self) -> str | None:
        return self._stop

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """Download before any worker starts, unless the given paths may leave the benchmark out."""
        run = self._run
        if run.requests:
            retire_report(self._config)
        if run.is_explicit("benchmark") or (run.settings.benchmark and not run.has_paths):
            with refusing():
                fetch(data_request(run.settings), run.catalog.benchmarks)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        """A gate is no item, so --lf can try it again only by running its whole suite."""
        cache = getattr(self._config, "cache", None)
        if not (cache and self.report):
            return
        again = [
            node_id
            for ledger, suite in zip(self._ledgers, self.report.suites, strict=True)
            if any(gate.blocks for gate in suite.gates)
            for node_id in (*ledger.listing.items, *ledger.listing.left_out)
        ]
        if again:
            cache.set(_LAST_FAILED, cache.get(_LAST_FAILED, {}) | dict.fromkeys(again, True))

    def pytest_runtest_logstart(self) -> None:
        if self._ledgers and self._run.runs_tests:
            self._start()

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        ledger = self._by_item.get(report.nodeid)
        if ledger and (case := ledger.enter(report)):
            self._observe(ledger, case)
        distribution = self._config.pluginmanager.get_plugin("dsession")
        if distribution and distribution.shouldstop and self._ledgers:
            # xdist's own signal to stop waits at the back of each worker's queue.
            self._tell_workers_to_stop(str(distribution.shouldstop))

    def end(self, session: pytest.Session, ending: BaseException | None) -> None:
        """`ending` is the exception that pytest's loop ended with."""
        if self._refusal:
            raise refusal(self._refusal)
        unmet = self._manifest.unmet if self._manifest else []
        if not self._run.runs_tests or (not unmet and all(e.is_off for e in self._ledgers)):
            return
        self._tell_workers_to_stop("the run has ended")
        self._start()
        report = self.report = decided(self._run, self._ledgers, self._interruption(ending), unmet)
        log_verdict(session, report, [ledger.listing.module for ledger in self._ledgers])
        self._publish(report)
        self._finish_replies(report)
        if isinstance(ending, pytest.exit.Exception) and ending.returncode == 0:
            ending.returncode = exit_code(report)
        if self._stop and type(ending).__name__ == "Interrupted":
            raise session.Failed(self._stop)  # xdist calls every stop an interruption.

    @property
    def _switchboard(self) -> Switchboard | None:
        return self._config.stash.get(SWITCHBOARD, None)

    def _open_ledgers(self, manifest: Manifest) -> None:
        for listing in manifest.listings:
            ledger = Ledger(listing, self._config)
            self._ledgers.append(ledger)
            self._by_item.update(dict.fromkeys(listing.items, ledger))
            if listing.baseline and listing.suite.rules.stop_early:
                suites = len(manifest.listings)
                self._early_stops[ledger] = EarlyStop(listing.suite, listing.baseline, suites)

    def _guide_scheduler(self, switchboard: Switchboard, manifest: Manifest) -> None:
        listings = manifest.listings
        if listings and self._config.getoption("dist") == "each":
            self.refuse("--dist=each would pay for every case on every worker. Drop it.")
        switchboard.window = max((each.window for each in listings if each.window), default=None)
        switchboard.units = {
            item: (listing.suite.id, unit)
            for listing in listings
            for item, (_, unit) in listing.items.items()
        }
        if switchboard.units:
            extend_scheduler(self._config)

    def _start(self) -> None:
        if not self._has_started:
            self._has_started = True
            self._run.planner.git  # noqa: B018 - as it is before the system can write any file
            with refusing():
                retire(self._run.settings.report_dir, self._run.catalog.reports)

    def _observe(self, ledger: Ledger, case: CaseResult) -> None:
        if case.error_kind == "halt":
            self._halt(one_line(case.error or "", 500))
        elif ledger in self._early_stops and self._early_stops[ledger].observe(case):
            self._halt(STOPPED_EARLY)

    def _halt(self, reason: str) -> None:
        self._stop = self._stop or reason
        self._tell_workers_to_stop(reason)

    def _tell_workers_to_stop(self, reason: str) -> None:
        if self._switchboard:
            self._switchboard.tell_stop(reason)

    def _interruption(self, ending: BaseException | None) -> str | None:
        if all(ledger.is_finished for ledger in self._ledgers):
            return None
        cause = one_line(str(ending or "")) or ("Ctrl-C" if ending else "its workers were lost")
        return self._stop or cause

    def _publish(self, report: Report) -> None:
        with refusing():
            publish(report, self._run.settings.report_dir, self._run.catalog)
        self.folder = self._run.settings.report_dir

    def _finish_replies(self, report: Report) -> None:
        needed: dict[str, bool] = {}
        for ledger, suite in zip(self._ledgers, report.suites, strict=True):
            needed |= still_needed(report, suite, ledger.listing.is_part, ledger.listing.resumes)
        if self._switchboard:
            self._switchboard.tell_finished(needed)
        try:
            finish(self._run.planner.store, report.run.id, needed)
        except UsageError as error:
            self._run.say(f"pytest-rag: {error}")


def _fingerprints(manifest: Manifest) -> list[object]:
    return [(each.suite.benchmark, each.suite.metrics, each.baseline) for each in manifest.listings]
