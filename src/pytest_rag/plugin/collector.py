"""Turns a benchmark's rows into items. The hooks are in the order in which pytest calls them."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.base.garbage import rare_gc
from pytest_rag.base.text import plural
from pytest_rag.model.base import digest
from pytest_rag.model.case import Case
from pytest_rag.plugin.generated import JUDGE_TEST, GeneratedModule, HostFiles
from pytest_rag.plugin.internals import collection, reporting, workers
from pytest_rag.plugin.invocation import Invocation, usage_error
from pytest_rag.plugin.link import Link
from pytest_rag.plugin.selection import TASK, Selection
from pytest_rag.plugin.worker import Worker
from pytest_rag.run.plan import GENERATED_TEST, Plan, Task, check_rules_apply, plan_suite
from pytest_rag.settings.values import Settings

_NO_BENCHMARK = pytest.mark.skip(reason="no benchmark is named; use --rag-benchmark")


class _Test(NamedTuple):
    """A test function. test_rag and test_rag_judge count as one, since they share their suites."""

    parent: pytest.Collector
    name: str

    @classmethod
    def of(cls, item: pytest.Function) -> _Test:
        assert isinstance(item.parent, pytest.Collector)
        is_generated = isinstance(item.parent, GeneratedModule)
        return cls(item.parent, GENERATED_TEST if is_generated else item.originalname)


class Collector:
    def __init__(self, invocation: Invocation, worker: Worker, link: Link) -> None:
        self._invocation = invocation
        self._worker = worker
        self._link = link
        self._hosts = HostFiles(invocation)
        self._plans: dict[_Test, dict[str, Plan]] = {}
        """For each test, by the ids of its other parameters."""
        self._node_ids: dict[Plan, list[str]] = {}
        self._selection: Selection | None = None
        self._is_generated = False
        self._error: UsageError | None = None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Directory):
            self._hosts.folders[collector.path] = collector

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.Module | None:
        """An argument such as conftest.py::test_rag[q1] needs the generated tests at once."""
        if not (self._invocation.settings.benchmark and self._hosts.could_be(module_path)):
            return None
        module = self._module(module_path, parent)
        module.filled = self._hosts.is_named_with_a_test(module_path)
        self._is_generated |= module.filled
        return module

    def generate(self, metafunc: pytest.Metafunc) -> Generator[None]:
        """Wraps pytest_generate_tests, so that the case is a test's last parameter."""
        settings = None
        with self._deferring_errors():
            settings = self._invocation.settings_of(metafunc.definition)
        if settings and (settings.system or settings.answers):
            collection.remove_system_fixture(metafunc)
        yield
        if settings and not self._error:
            with self._deferring_errors():
                self._add_cases(metafunc, settings)

    def reject_without_case(self, item: pytest.Item) -> None:
        self._error = self._error or UsageError(
            f"{item.nodeid} is marked rag but takes neither rag_case nor rag_result. Add one of "
            "them to its parameters, which a unittest.TestCase can't have, or take the mark off it."
        )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None]:
        """Only now is it known whether a marked test has taken the run's benchmark."""
        origins = {plan.settings.origins["benchmark"] for plan in self._modules()}
        is_taken = self._is_generated or origins - {"keyword"}
        with self._deferring_errors(), rare_gc():
            if self._invocation.settings.benchmark and not (is_taken or self._error):
                items += self._generated_items(session)
        with self._deferring_errors(), rare_gc():
            for item in items:
                if isinstance(item, pytest.Function) and _Test.of(item) in self._plans:
                    self._assign_task(item)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if not self._error:
            with self._deferring_errors(), rare_gc():
                self._begin(session)
        if self._error:
            session.items.clear()
            self._link.reject(str(self._error))
            if not self._invocation.is_worker:
                raise usage_error(self._error)

    def pytest_report_collectionfinish(self, config: pytest.Config) -> list[str]:
        if not (config.option.collectonly and self._selection):
            return []
        calls = self._selection.most_judge_calls()
        asks_again = any(plan.suite.rules.broken_gates for plan in self._selection.runners)
        aside = "retries and cases that are asked again" if asks_again else "retries"
        return [f"rag: at most {plural(calls, 'judge call')}, {aside} aside"] if calls else []

    @contextmanager
    def _deferring_errors(self) -> Iterator[None]:
        """The first usage error waits for collection to end, or pytest would show a traceback."""
        try:
            yield
        except UsageError as error:
            self._error = self._error or error

    def _add_cases(self, metafunc: pytest.Metafunc, settings: Settings) -> None:
        """Plan a suite for each set of the test's other parameters. All have the same cases."""
        if settings.benchmark is None:
            no_case = pytest.param(None, marks=_NO_BENCHMARK, id=pytest.HIDDEN_PARAM)
            metafunc.parametrize("rag_case", [no_case])
            return
        test = _Test.of(metafunc.definition)
        if test not in self._plans:
            with reporting.uncaptured(metafunc.config), rare_gc():
                variants = collection.variants(metafunc)
                self._plans[test] = {each: self._plan(test, settings, each) for each in variants}
        plans = list(self._plans[test].values())
        cases = plans[0].dataset.cases
        metafunc.parametrize("rag_case", cases, ids=[case.id for case in cases], indirect=True)

        # Now, before --lf drops any item. Each variant's items come together.
        node_id, calls = metafunc.definition.nodeid, collection.variants(metafunc)
        size = len(calls) // len(plans)
        for place, plan in enumerate(plans):
            own = calls[place * size : (place + 1) * size]
            self._node_ids.setdefault(plan, []).extend(f"{node_id}[{call}]" for call in own)

    def _plan(self, test: _Test, settings: Settings, variant: str) -> Plan:
        run = self._invocation.run
        if isinstance(test.parent, GeneratedModule):
            return plan_suite(run, test.parent.suite_prefix + test.name, settings, variant)
        name = f"{test.parent.nodeid}::{test.name}"
        return plan_suite(run, name, settings, variant, has_assertions=True)

    def _assign_task(self, item: pytest.Function) -> None:
        """Give the item its case and metrics, and the marks that follow from them."""
        test, variant = _Test.of(item), collection.variant_of(item)
        plans = self._plans[test]
        if variant not in plans:  # This release of pytest did not tell them beforehand.
            plans[variant] = self._plan(test, next(iter(plans.values())).settings, variant)
            plans.pop("", None)
        plan = plans[variant]
        metrics = plan.case_metrics
        if isinstance(item.parent, GeneratedModule):
            metrics = plan.judged if item.originalname == JUDGE_TEST else plan.unjudged
        elif plan.judged:
            item.add_marker("rag_judge")
            item.add_marker("slow")
        case = item.callspec.params["rag_case"]
        assert isinstance(case, Case)
        item.stash[TASK] = Task(plan, case, metrics)
        if workers.uses_loadgroup(item.config):
            item.add_marker(pytest.mark.xdist_group(digest([plan.suite.id, plan.unit_of(case)])))

    def _generated_items(self, session: pytest.Session) -> list[pytest.Item]:
        hosts = self._hosts.find(session)
        items: list[pytest.Item] = []
        for path, parent in hosts:
            module = self._module(path, parent)
            module.suite_prefix = f"{module.nodeid}::" if len(hosts) > 1 else ""
            items += collection.collect_items(module)
            if not self._error:
                self._hosts.ensure_exists(path)
        return items

    def _module(self, path: Path, parent: pytest.Collector) -> GeneratedModule:
        module = GeneratedModule.from_parent(parent, path=path)
        test = _Test(module, GENERATED_TEST)
        module.is_judged = lambda: any(plan.judged for plan in self._plans.get(test, {}).values())
        return module

    def _modules(self) -> dict[Plan, str]:
        """The node id of each suite's file."""
        return {
            plan: test.parent.nodeid.partition("::")[0]
            for test, plans in self._plans.items()
            for plan in plans.values()
        }

    def _begin(self, session: pytest.Session) -> None:
        modules, invocation = self._modules(), self._invocation
        if invocation.requests and not (modules or invocation.settings.benchmark):
            raise UsageError(
                f"A {invocation.requests[0].replace('_', '-')} is set, but no benchmark is, so "
                "nothing would be measured. Name one with --rag-benchmark=NAME."
            )
        check_rules_apply(list(modules))
        self._selection = Selection(invocation, list(modules), session)
        self._worker.begin(self._selection, session)
        self._link.announce(self._selection.collection(modules, self._node_ids))
