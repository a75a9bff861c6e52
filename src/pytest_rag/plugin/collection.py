"""Turns a benchmark's rows into items. The methods are in the order in which pytest gets here."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import plural
from pytest_rag.plugin import internals
from pytest_rag.plugin.garbage import long_lived
from pytest_rag.plugin.generated import Anchors, GeneratedModule
from pytest_rag.plugin.link import Link
from pytest_rag.plugin.planned import PlannedTests
from pytest_rag.plugin.run import Run, refusal
from pytest_rag.plugin.selection import Selection
from pytest_rag.plugin.worker import Worker
from pytest_rag.run.plan import check_rules_apply
from pytest_rag.settings.values import Settings

_NO_BENCHMARK = pytest.mark.skip(reason="no benchmark is named; use --rag-benchmark")


class Collector:
    def __init__(self, run: Run, worker: Worker, link: Link) -> None:
        self._run = run
        self._worker = worker
        self._link = link
        self._anchors = Anchors(run)
        self._tests = PlannedTests(run)
        self._selection: Selection | None = None
        self._is_generated = False
        self._refusal: UsageError | None = None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Directory):
            self._anchors.folders[collector.path] = collector

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.Module | None:
        """An argument such as conftest.py::test_rag[q1] needs the generated tests at once."""
        if not (self._run.settings.benchmark and self._anchors.could_be(module_path)):
            return None
        module = self._module(module_path, parent)
        module.filled = self._anchors.is_named_with_a_test(module_path)
        self._is_generated |= module.filled
        return module

    def generate(self, metafunc: pytest.Metafunc) -> Generator[None]:
        """Wraps pytest_generate_tests, so that the case is a test's last parameter."""
        settings = None
        with self._refusing_later():
            settings = self._run.settings_of(metafunc.definition)
        if settings and (settings.system or settings.answers):
            internals.displace_system(metafunc)
        yield
        if settings and not self._refusal:
            with self._refusing_later():
                self._add_cases(metafunc, settings)

    def refuse_caseless(self, item: pytest.Item) -> None:
        self._refusal = self._refusal or UsageError(
            f"{item.nodeid} is marked rag but takes neither rag_case nor rag_result. Add one of "
            "them to its parameters, which a unittest.TestCase can't have, or take the mark off it."
        )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None]:
        """Only now is it known whether a marked test has taken the run's benchmark."""
        is_taken = self._is_generated or self._tests.any_inherits_the_benchmark
        if self._run.settings.benchmark and not (is_taken or self._refusal):
            with self._refusing_later():
                items += self._generated(session)
        with self._refusing_later():
            for item in items:
                self._tests.assign(item)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if not self._refusal:
            with self._refusing_later():
                self._begin(session)
        if self._refusal:
            session.items.clear()
            self._link.refuse(str(self._refusal))
            if not self._run.handover:
                raise refusal(self._refusal)

    def pytest_report_collectionfinish(self, config: pytest.Config) -> list[str]:
        if not (config.option.collectonly and self._selection):
            return []
        calls = self._selection.most_judge_calls()
        return [f"rag: at most {plural(calls, 'judge call')}, retries aside"] if calls else []

    @contextmanager
    def _refusing_later(self) -> Iterator[None]:
        """The first refusal waits for collection to end, or pytest would show a traceback."""
        try:
            yield
        except UsageError as error:
            self._refusal = self._refusal or error

    def _add_cases(self, metafunc: pytest.Metafunc, settings: Settings) -> None:
        if settings.benchmark is None:
            no_case = pytest.param(None, marks=_NO_BENCHMARK, id=pytest.HIDDEN_PARAM)
            metafunc.parametrize("rag_case", [no_case])
        else:
            cases = self._tests.plan(metafunc, settings)
            metafunc.parametrize("rag_case", cases, ids=[case.id for case in cases], indirect=True)
            self._tests.note_items(metafunc)

    def _generated(self, session: pytest.Session) -> list[pytest.Item]:
        anchors = self._anchors.find(session)
        items: list[pytest.Item] = []
        for path, parent in anchors:
            module = self._module(path, parent)
            module.suite_prefix = f"{module.nodeid}::" if len(anchors) > 1 else ""
            with long_lived():
                items += session.genitems(module)
            if not self._refusal:
                self._anchors.ensure_exists(path)
        return items

    def _module(self, path: Path, parent: pytest.Collector) -> GeneratedModule:
        module = GeneratedModule.from_parent(parent, path=path)
        module.has_judged_metrics = self._tests.has_judged_metrics
        return module

    def _begin(self, session: pytest.Session) -> None:
        plans = list(self._tests.suites)
        if not (plans or self._run.settings.benchmark):
            self._check_no_rule_is_set()
        check_rules_apply(plans)
        self._selection = Selection(self._run, self._tests.suites, session)
        self._worker.begin(self._selection, session)
        self._link.announce(self._selection.manifest())

    def _check_no_rule_is_set(self) -> None:
        if keyword := next(iter(self._run.requests), None):
            raise UsageError(
                f"A {keyword.replace('_', '-')} is set, but no benchmark is, so nothing would be "
                "measured. Name one with --rag-benchmark=NAME."
            )
