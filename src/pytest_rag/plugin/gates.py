"""Logs each rule on a suite as a test, so that the exit code and JUnit XML follow the verdict.

A gate can't be an ordinary item: under xdist it would see only one worker's results.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import pytest

from pytest_rag.base.text import one_line, printable
from pytest_rag.model.report import GateResult, Report
from pytest_rag.verdict.decision import exit_code

Outcome = Literal["passed", "failed", "skipped"]


def log_verdict(session: pytest.Session, report: Report, modules: Sequence[str]) -> None:
    """`modules` has, for each suite, the file under which its gates are logged."""
    for suite, module in zip(report.suites, modules, strict=True):
        prefix = f"{suite.id}-" if len(report.suites) > 1 else ""
        for gate in suite.gates:
            _log(session, module, gate, prefix)
    module = next(iter(modules), "pytest-rag")
    if exit_code(report) and not session.testsfailed:
        # Whatever another plugin made of the items, as with an xfail mark, red stays red.
        gate = GateResult(rule="verdict", verdict="failed", detail=report.reason, blocks=True)
        _log(session, module, gate)
    elif not session.testscollected:
        gate = GateResult(rule="shard", verdict="skipped", detail="no case fell to this shard")
        _log(session, module, gate)


def _log(session: pytest.Session, module: str, gate: GateResult, prefix: str = "") -> None:
    name = f"rag_gate[{one_line(prefix + gate.rule).replace('::', ':')}]"
    node_id, location = f"{module}::{name}", (module, None, name)
    message = printable(f"{gate.rule}: {gate.detail}")
    outcome: Outcome = "failed" if gate.blocks else gate.verdict
    explanations = {"passed": None, "failed": message, "skipped": (module, 0, message)}
    hook = session.config.hook
    session.testscollected += 1
    hook.pytest_runtest_logstart(nodeid=node_id, location=location)
    for when in ("setup", "call", "teardown"):
        phase: Outcome = outcome if when == "call" else "passed"
        report = pytest.TestReport(node_id, location, {"rag": 1}, phase, explanations[phase], when)
        hook.pytest_runtest_logreport(report=report)
    hook.pytest_runtest_logfinish(nodeid=node_id, location=location)
