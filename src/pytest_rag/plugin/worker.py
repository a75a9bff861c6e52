"""Runs each item's case, and makes its result the item's outcome."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import NoReturn
from warnings import WarningMessage

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import clip, printable, well_formed
from pytest_rag.model.result import CaseResult
from pytest_rag.plugin import internals
from pytest_rag.plugin.link import RESULT_ATTRIBUTE, Link
from pytest_rag.plugin.lookahead import Lookahead
from pytest_rag.plugin.run import Run
from pytest_rag.plugin.selection import ASSIGNMENT, Selection
from pytest_rag.reports.terminal import describe_miss
from pytest_rag.run.plan import Plan
from pytest_rag.run.runner import SuiteRunner
from pytest_rag.run.score import not_run
from pytest_rag.verdict.excuses import Excuses

_RESULT = pytest.StashKey[CaseResult]()
_LONGEST_ASSERTION = 2000


@dataclass(frozen=True)
class _Current:
    plan: Plan
    runner: SuiteRunner


class Worker:
    _selection: Selection
    _lookahead: Lookahead

    def __init__(self, run: Run, link: Link) -> None:
        self.has_timed_out = False
        self._run = run
        self._link = link
        self._session: pytest.Session | None = None
        self._current: _Current | None = None
        self._excuses: dict[Plan, Excuses] = {}

    def begin(self, selection: Selection, session: pytest.Session) -> None:
        self._session = session
        self._selection = selection
        self._lookahead = Lookahead(session.items, self._link.queue)

    def result_of(self, item: pytest.Function, fixture: object) -> CaseResult:
        if ASSIGNMENT not in item.stash:
            pytest.fail(
                "rag_result works only in a test that is marked @pytest.mark.rag.", pytrace=False
            )
        plan, task = item.stash[ASSIGNMENT].plan, item.stash[ASSIGNMENT].task
        if not self._run.runs_tests:  # --setup-only sets up rag_result, and must cost nothing.
            return not_run(task.case)
        try:
            runner = self._runner(item, plan, fixture)
            if plan.job.concurrency == 1:
                result = runner.result(task)
            else:
                result = self._lookahead.result(item, runner, self._selection.window(plan))
        except UsageError as error:
            self._link.refuse(str(error))
            item.session.shouldfail = "pytest-rag can't go on"
            pytest.skip("the run was refused")
        item.stash[_RESULT] = result
        return result

    def rest(self) -> None:
        """End the work ahead, before the system's fixture is torn down."""
        if self._current:
            self._current.runner.stop()
            self.has_timed_out |= self._current.runner.has_timed_out
            self._lookahead.diversions.restore()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        if not isinstance(item, pytest.Function) or ASSIGNMENT not in item.stash:
            return (yield)
        plan, fixture = item.stash[ASSIGNMENT].plan, item.funcargs["rag_system"]
        result = item.stash.get(_RESULT, None) or self.result_of(item, fixture)
        # A body that takes rag_system gets the one under test, which a setting may have named.
        item.funcargs["rag_system"] = self._run.planner.system(plan, fixture)
        if result.error and result.error_kind != "metric":
            self._end(item, result)
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            if not isinstance(error, pytest.xfail.Exception | pytest.exit.Exception):
                item.stash[_RESULT] = _failed(result, error)
            raise
        if result.status != "passed":
            self._end(item, result)
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "call" and _RESULT in item.stash:
            result = Redactor().masked(item.stash[_RESULT], names=False)
            setattr(report, RESULT_ATTRIBUTE, result.model_dump_json(exclude_defaults=True))
        if ASSIGNMENT in item.stash and (report.longrepr or report.sections):
            _mask(report, is_explained=call.when == "call" and "repr_failure" in vars(item))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: WarningMessage) -> None:
        text = str(warning_message.message)
        if self._current and (masked := Redactor().message(text)) != text:
            warning_message.message = masked

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        if _RESULT in item.stash:
            del item.stash[_RESULT]
            vars(item).pop("repr_failure", None)
        upcoming = nextitem and nextitem.stash.get(ASSIGNMENT, None)
        if self._current and not (upcoming and upcoming.plan is self._current.plan):
            self.rest()

    def pytest_runtest_logfinish(self) -> None:
        if self._session and (reason := self._link.stop_reason()):
            self._session.shouldfail = reason

    def _runner(self, item: pytest.Function, plan: Plan, fixture: object) -> SuiteRunner:
        planner = self._run.planner
        if not (self._current and self._current.plan is plan):
            origin = internals.system_origin(item)
            self._current = _Current(plan, planner.runner(plan, bool(self._run.handover), origin))
        runner = self._current.runner
        runner.use(planner.system(plan, fixture))
        if runner.system.index and internals.system_lifetime(item) == "function":
            raise UsageError(
                "rag_system has an `index` method but is made anew for each test, so it would "
                'index for every case. Declare it with @pytest.fixture(scope="session").'
            )
        return runner

    def _end(self, item: pytest.Function, result: CaseResult) -> NoReturn:
        assignment = item.stash[ASSIGNMENT]
        excuse = self._excuse(assignment.plan, result)
        if excuse:
            item.stash[_RESULT] = result.model_copy(update={"excused": True})
        elif self._current and item.config.getoption("usepdb"):
            self._current.runner.raise_exception_of(assignment.task.case)
        message = excuse or _explanation(result, assignment.plan)
        # pytest would walk and filter a traceback that it never shows, at more than a case costs.
        vars(item)["repr_failure"] = lambda _: message
        if excuse:
            pytest.xfail(excuse)
        pytest.fail(message, pytrace=False)

    def _excuse(self, plan: Plan, result: CaseResult) -> str | None:
        if self._run.config.getoption("runxfail", False):
            return None
        if plan not in self._excuses:
            self._excuses[plan] = self._selection.excuses(plan)
        excuses = self._excuses[plan]
        if not excuses.cover(result):
            return None
        return excuses.for_error(result) if result.error else excuses.for_miss(result)


def _explanation(result: CaseResult, plan: Plan) -> str:
    if result.error:
        return printable(Redactor().message(result.error))
    return printable(Redactor().content(describe_miss(result, plan.suite)))


def _mask(report: pytest.TestReport, is_explained: bool) -> None:
    """What the terminal and JUnit XML show of an item."""
    mask = Redactor().message
    report.sections = [(title, mask(text)) for title, text in report.sections]
    if hasattr(report, "wasxfail"):
        report.wasxfail = mask(report.wasxfail)
    if isinstance(report.longrepr, tuple):
        path, line, reason = report.longrepr
        report.longrepr = (path, line, mask(reason))
    elif report.longrepr and not is_explained:
        crash = getattr(report.longrepr, "reprcrash", None)
        # The message comes first, where pytest's short summary looks for it in plain text.
        text = f"{crash.message}\n\n{report.longreprtext}" if crash else report.longreprtext
        if (masked := mask(text)) != text:
            report.longrepr = masked


def _failed(result: CaseResult, error: BaseException) -> CaseResult:
    message = clip(f"{type(error).__name__}: {error}", _LONGEST_ASSERTION)
    changes = {"status": "failed", "error": well_formed(message), "error_kind": None}
    return result.model_copy(update=changes)
