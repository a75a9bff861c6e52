"""pytest's output, its reports and its count of failures."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, cast

import pytest


def uncaptured(config: pytest.Config) -> AbstractContextManager[object]:
    capture = config.pluginmanager.get_plugin("capturemanager")
    return capture.global_and_fixture_disabled() if capture else nullcontext()


def log_handlers() -> list[logging.Handler]:
    return [each for each in logging.root.handlers if type(each).__module__.startswith("_pytest")]


def stop_session(session: pytest.Session, reason: str) -> None:
    session.shouldfail = reason


def test_counts(session: pytest.Session) -> tuple[int, int]:
    return session.testscollected, session.testsfailed


def count_one_more_test(session: pytest.Session) -> None:
    session.testscollected += 1


def add_junit_property(config: pytest.Config, name: str, value: object) -> None:
    """As the fixture record_testsuite_property does, which xdist's controller can't use."""
    for plugin in config.pluginmanager.get_plugins():
        if type(plugin).__name__ == "LogXML":
            cast("Any", plugin).add_global_property(name, value)


def add_to_last_failed(config: pytest.Config, node_ids: Iterable[str]) -> None:
    if cache := getattr(config, "cache", None):
        key = "cache/lastfailed"
        cache.set(key, cache.get(key, {}) | dict.fromkeys(node_ids, True))


def set_failure_text(item: pytest.Item, text: str | None) -> None:
    """pytest would walk and filter a traceback that it never shows, at more than a case costs."""
    if text is None:
        vars(item).pop("repr_failure", None)
    else:
        vars(item)["repr_failure"] = lambda _: text


def is_subtest(report: pytest.TestReport) -> bool:
    return hasattr(report, "context")


def is_xfail(report: pytest.TestReport) -> bool:
    return hasattr(report, "wasxfail")


def short_message(report: pytest.TestReport) -> str:
    """Why the test failed or was skipped."""
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2]
    if report.skipped:
        return str(getattr(report, "wasxfail", ""))
    crash = getattr(report.longrepr, "reprcrash", None)
    return crash.message if crash else report.longreprtext


def mask_report(report: pytest.TestReport, item: pytest.Item, mask: Callable[[str], str]) -> None:
    """Mask what the terminal and JUnit XML show of an item. Our own failure text already is."""
    report.sections = [(title, mask(text)) for title, text in report.sections]
    if is_xfail(report):
        report.wasxfail = mask(report.wasxfail)
    if isinstance(report.longrepr, tuple):
        path, line, reason = report.longrepr
        report.longrepr = (path, line, mask(reason))
    elif report.longrepr and not (report.when == "call" and "repr_failure" in vars(item)):
        crash = getattr(report.longrepr, "reprcrash", None)
        # The message comes first, where pytest's short summary looks for it in plain text.
        text = f"{crash.message}\n\n{report.longreprtext}" if crash else report.longreprtext
        if (masked := mask(text)) != text:
            report.longrepr = masked


@contextmanager
def showing_failures(
    terminal: pytest.TerminalReporter, choose: Callable[[list[Any]], list[Any]]
) -> Iterator[int]:
    """Within it, the terminal knows only the chosen failures. Gives how many are hidden."""
    stats = terminal.stats
    whole = {kind: found for kind, found in stats.items() if kind in ("failed", "error")}
    stats.update({kind: choose(reports) for kind, reports in whole.items()})
    try:
        yield sum(len(reports) - len(stats[kind]) for kind, reports in whole.items())
    finally:
        stats.update(whole)
