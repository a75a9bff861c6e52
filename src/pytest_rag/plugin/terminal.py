"""The summary at the end of the run, below everything else that pytest prints."""

from __future__ import annotations

import secrets
from collections.abc import Generator

import pytest

from pytest_rag.base.text import plural
from pytest_rag.model.report import Report
from pytest_rag.plugin.controller import Controller
from pytest_rag.plugin.internals import reporting
from pytest_rag.reports.github import annotations as github_annotations
from pytest_rag.reports.terminal import summary_lines
from pytest_rag.run.finish import on_github

_FAILURES_SHOWN = 5
_MARKUP = {
    "good": {"green": True},
    "bad": {"red": True},
    "warn": {"yellow": True},
    "heading": {"bold": True},
    "plain": {},
}


class Terminal:
    def __init__(self, config: pytest.Config, controller: Controller) -> None:
        self._config = config
        self._controller = controller

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        report = self._controller.report
        if report is None:
            return (yield)
        # Captured output and assertion messages hold a model's text just as it was written.
        token = secrets.token_hex(16) if on_github() else None
        if token:
            terminalreporter.write_line(f"::stop-commands::{token}")
        with reporting.showing_failures(terminalreporter, self._first_few) as hidden:
            yield
        if hidden:
            terminalreporter.write_line(
                f"... and {plural(hidden, 'more case')}; -vv shows them all"
            )
        self._summarise(report, terminalreporter)
        if token:
            for line in (f"::{token}::", *github_annotations(report)):
                terminalreporter.write_line(line)
        return None

    def _first_few(self, reports: list[pytest.TestReport]) -> list[pytest.TestReport]:
        if self._config.get_verbosity() >= 2:
            return reports
        cases = [report for report in reports if self._controller.owns(report.nodeid)]
        dropped = set(map(id, cases[_FAILURES_SHOWN:]))
        return [report for report in reports if id(report) not in dropped]

    def _summarise(self, report: Report, terminal: pytest.TerminalReporter) -> None:
        folder, here = self._controller.folder, self._config.invocation_params.dir
        if folder and folder.is_relative_to(here):
            folder = folder.relative_to(here)
        terminal.write_sep("=", "rag summary")
        for line in summary_lines(report, folder, self._config.get_terminal_writer().fullwidth):
            terminal.write_line(line.text, **_MARKUP[line.tone])
