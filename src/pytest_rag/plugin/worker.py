"""Gets each item's result from its runner, and makes that result the item's outcome."""

from __future__ import annotations

from collections.abc import Generator
from typing import NoReturn
from warnings import WarningMessage

import pytest

from pytest_rag.base.errors import UsageError, describe_exception
from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import printable, well_formed
from pytest_rag.model.result import CaseResult, not_run
from pytest_rag.plugin.internals import collection, reporting
from pytest_rag.plugin.invocation import Invocation
from pytest_rag.plugin.link import RESULT_ATTRIBUTE, Link
from pytest_rag.plugin.output import OutputBuffers
from pytest_rag.plugin.selection import TASK, Selection
from pytest_rag.reports.terminal import describe_miss
from pytest_rag.run.plan import Task
from pytest_rag.run.runner import Runner
from pytest_rag.verdict.status import Problem, with_status

_RESULT = pytest.StashKey[CaseResult]()
_LONGEST_ASSERTION = 2000


class Worker:
    _selection: Selection
    _output: OutputBuffers

    def __init__(self, invocation: Invocation, link: Link) -> None:
        self.has_timed_out = False
        self._invocation = invocation
        self._link = link
        self._session: pytest.Session | None = None
        self._runner: Runner | None = None
        self._origin = ""
        self._queue: list[Task | None] = []
        self._items_queued = 0

    def begin(self, selection: Selection, session: pytest.Session) -> None:
        self._session = session
        self._selection = selection
        self._output = OutputBuffers()

    def result_of(self, item: pytest.Function, fixture: object) -> CaseResult:
        if TASK not in item.stash:
            pytest.fail(
                "rag_result works only in a test that is marked @pytest.mark.rag.", pytrace=False
            )
        task = item.stash[TASK]
        if not self._invocation.runs_tests:  # --setup-only sets up rag_result, and must be free.
            return not_run(task.case)
        try:
            runner = self._runner_for(item, fixture)
            if task.plan.settings.concurrency > 1:
                self._output.begin_turn(task)
                self._extend_queue(item.session)
            self._note_broken_cases()
            result = item.stash[_RESULT] = runner.result(task, self._queue)
        except UsageError as error:
            self._link.reject(str(error))
            reporting.stop_session(item.session, "pytest-rag can't go on")
            pytest.skip("the run has a usage error")
        return result

    def stop(self) -> None:
        """End the work ahead, before the system's fixture is torn down."""
        if self._runner:
            self._runner.stop()
            self.has_timed_out |= self._runner.asker.has_timed_out
            self._output.uninstall()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        if not isinstance(item, pytest.Function) or TASK not in item.stash:
            return (yield)
        fixture = item.funcargs["rag_system"]
        result = item.stash.get(_RESULT, None) or self.result_of(item, fixture)
        runner = self._selection.runners[item.stash[TASK].plan]
        # A body that takes rag_system gets the one under test, which a setting may have named.
        item.funcargs["rag_system"] = runner.use(fixture, self._origin).target
        if result.violations or (result.error and result.error_kind != "metric"):
            _end_item(item, result, runner)
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            if not isinstance(error, pytest.xfail.Exception | pytest.exit.Exception):
                message = well_formed(describe_exception(error, _LONGEST_ASSERTION))
                problem = Problem("assertion", message)
                item.stash[_RESULT] = with_status(result, runner.plan.suite, problem)
            raise
        if result.status != "passed":
            _end_item(item, result, runner)
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "call" and _RESULT in item.stash:
            result = Redactor().masked(item.stash[_RESULT], names=False)
            setattr(report, RESULT_ATTRIBUTE, result.model_dump_json(exclude_defaults=True))
        if (report.longrepr or report.sections) and TASK in item.stash:
            reporting.mask_report(report, item, Redactor().message)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: WarningMessage) -> None:
        text = str(warning_message.message)
        if self._runner and (masked := Redactor().message(text)) != text:
            warning_message.message = masked

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        if _RESULT in item.stash:
            del item.stash[_RESULT]
            reporting.set_failure_text(item, None)
        upcoming = nextitem and nextitem.stash.get(TASK, None)
        if TASK in item.stash and not (upcoming and upcoming.plan is item.stash[TASK].plan):
            self.stop()

    def pytest_runtest_logfinish(self) -> None:
        if self._session and self._link.stop_reason:
            reporting.stop_session(self._session, self._link.stop_reason)

    def _runner_for(self, item: pytest.Function, fixture: object) -> Runner:
        runner = self._selection.runners[item.stash[TASK].plan]
        if runner is not self._runner:
            self._runner, self._origin = runner, collection.system_origin(item)
        if runner.use(fixture, self._origin).index and collection.system_scope(item) == "function":
            raise UsageError(
                "rag_system has an `index` method but is made again for each test, so it would "
                'index for every case. Declare it with @pytest.fixture(scope="session").'
            )
        return runner

    def _note_broken_cases(self) -> None:
        """Those that other workers found count towards the end of asking again."""
        while self._link.broken:
            suite_id, case_id = self._link.broken.popleft()
            for plan, runner in self._selection.runners.items():
                if plan.suite.id == suite_id:
                    runner.broken.add(case_id)

    def _extend_queue(self, session: pytest.Session) -> None:
        """Under xdist a worker is given its items a few at a time."""
        given = range(len(session.items)) if self._link.given is None else self._link.given
        for index in given[self._items_queued :]:
            self._items_queued += 1
            if (task := session.items[index].stash.get(TASK, None)) not in self._selection.skipped:
                self._queue.append(task)


def _end_item(item: pytest.Function, result: CaseResult, runner: Runner) -> NoReturn:
    """Fail the item for its miss or error, or xfail it if a rule on the suite decides."""
    if not item.config.getoption("runxfail", False):
        result = with_status(result, runner.plan.suite, excuses=runner.excuses)
        item.stash[_RESULT] = result
    if result.excused:
        message = runner.excuses.describe(result)
        reporting.set_failure_text(item, message)
        pytest.xfail(message)
    if item.config.getoption("usepdb"):
        runner.raise_exception_of(item.stash[TASK])
    if result.error and not result.violations:
        message = printable(Redactor().message(result.error))
    else:
        shown = Redactor().masked(result, names=False)
        message = printable(Redactor().content(describe_miss(shown, runner.plan.suite)))
    reporting.set_failure_text(item, message)
    pytest.fail(message, pytrace=False)
