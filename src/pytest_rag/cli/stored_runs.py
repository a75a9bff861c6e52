"""What the commands that decide stored results share."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_rag.base.redaction import Redactor
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.report import Report, Suite
from pytest_rag.reports.baseline_file import check_signatures, check_unshared, read_suite
from pytest_rag.reports.github import annotations
from pytest_rag.reports.json_file import REPORT_FILE
from pytest_rag.reports.terminal import summary_lines
from pytest_rag.run.finish import on_github
from pytest_rag.run.rescore import with_rescores
from pytest_rag.verdict.decision import exit_code
from pytest_rag.verdict.pairing import Pairing

_COLOURS: Mapping[str, str] = {"good": "32", "bad": "31", "warn": "33", "heading": "1"}


def report_file(path: Path) -> Path:
    """A report may be named by its folder."""
    return path / REPORT_FILE if path.is_dir() else path


def with_baseline(
    suite: Suite, path: Path, stored_id: str, run: Sequence[Suite]
) -> tuple[Suite, BaselineSuite]:
    """The suite gains the new scores of the baseline's answers, where they are needed."""
    baseline = Redactor().masked(read_suite(path, stored_id, suite.benchmark, suite.cases))
    check_unshared(baseline, suite.id, [each.id for each in run], path)
    suite = with_rescores(suite, baseline, path)
    pairing = Pairing(suite, baseline)
    measured = {name for case in suite.cases for name in case.scores}
    as_stored = {
        n: m for n, m in suite.metrics.items() if n in measured and not pairing.count_rescored(n)
    }
    check_signatures(baseline, as_stored, path, rescores=False)
    return suite, baseline


def with_rules(suite: Suite, **changes: object) -> Suite:
    return suite.model_copy(update={"rules": suite.rules.model_copy(update=changes)})


def show(report: Report, folder: Path | None) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for line in summary_lines(report, folder, shutil.get_terminal_size((100, 24)).columns):
        colour = _COLOURS.get(line.tone) if coloured else None
        print(f"\x1b[{colour}m{line.text}\x1b[0m" if colour else line.text)


def show_verdict(report: Report, folder: Path | None) -> int:
    """Show a verdict that was just reached as pytest would, and give its exit code."""
    show(report, folder)
    for line in annotations(report) if on_github() else []:
        print(line)
    return exit_code(report)
