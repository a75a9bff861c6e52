"""Annotations and the step summary of GitHub Actions."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.model.report import Report
from pytest_rag.reports import phrases, priority
from pytest_rag.reports.markdown import render_markdown
from pytest_rag.verdict.decision import exit_code

_SHOWN_OF_A_LEVEL = 10
_STEP_SUMMARY_BYTES = 1024 * 1024

_Annotation = tuple[str, list[str]]
"""A title, and the lines of a message."""


def annotations(report: Report) -> list[str]:
    """Workflow commands, each to be printed as a line of its own. A green run has no errors."""
    verdict = f"pytest-rag: {report.verdict.upper()}", [report.reason or report.verdict]
    errors: Iterable[_Annotation] = []
    warnings = [("pytest-rag", [notice]) for notice in phrases.notices(report)]
    if exit_code(report):
        errors = chain([verdict], _errors(report))
    elif report.verdict == "incomplete":
        warnings.insert(0, verdict)
    return [
        _command(level, title, lines)
        for level, found in (("error", errors), ("warning", warnings))
        for title, lines in islice(found, _SHOWN_OF_A_LEVEL)
    ]


def append_step_summary(report: Report, path: Path) -> None:
    """GitHub drops a summary that is too large, so this takes only the room that is left."""
    try:
        with path.open("ab") as stream:
            if text := render_markdown(report, _STEP_SUMMARY_BYTES - stream.tell() - 1):
                stream.write(f"\n{text}".encode())
    except OSError as error:
        raise UsageError(
            f"Can't write the step summary to {path}: {error.strerror or error}. "
            "Unset GITHUB_STEP_SUMMARY, or name a file that can be written."
        ) from error


def _errors(report: Report) -> Iterator[_Annotation]:
    for suite in report.suites:
        for gate in suite.gates:
            if gate.blocks:
                yield f"Gate {gate.rule} {gate.verdict}", [suite.id, gate.detail]
    for suite in report.suites:
        if suite.verdict != "failed":
            continue
        for entry in priority.worst_cases(suite, _SHOWN_OF_A_LEVEL):
            if entry.fails or entry.dropped:
                lines = [f"{name}: {text}" for name, text in entry.facts()]
                lines += [f"cause: {entry.cause}"] if entry.cause else []
                if command := phrases.rerun_command(report, entry.case):
                    lines.append(f"rerun: {command}")
                state = "; ".join([*entry.scores()[:2], entry.status])
                yield f"Case {entry.case.id}: {state}", lines


def _command(level: str, title: str, lines: list[str]) -> str:
    title = _escaped(one_line(title, 200)).replace(":", "%3A").replace(",", "%2C")
    message = "\n".join(one_line(line, 500) for line in lines if line)
    return f"::{level} title={title}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
