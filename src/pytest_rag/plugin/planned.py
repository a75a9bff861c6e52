"""The plans of the tests collected so far, and which of them each item carries out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import pytest

from pytest_rag.model.base import digest
from pytest_rag.model.case import Case
from pytest_rag.plugin import internals
from pytest_rag.plugin.garbage import long_lived
from pytest_rag.plugin.generated import JUDGE_TEST, GeneratedModule
from pytest_rag.plugin.run import Run
from pytest_rag.plugin.selection import ASSIGNMENT, Assignment, Collected
from pytest_rag.run.job import Task
from pytest_rag.run.plan import Plan
from pytest_rag.run.session import GENERATED_TEST
from pytest_rag.settings.values import Settings


class _Test(NamedTuple):
    """A test function. test_rag and test_rag_judge count as one, since they share their suites."""

    parent: pytest.Collector
    name: str

    @classmethod
    def of(cls, item: pytest.Function) -> _Test:
        assert isinstance(item.parent, pytest.Collector)
        is_generated = isinstance(item.parent, GeneratedModule)
        return cls(item.parent, GENERATED_TEST if is_generated else item.originalname)

    @property
    def in_suite_ids(self) -> str:
        if isinstance(self.parent, GeneratedModule):
            return self.parent.suite_prefix + self.name
        return f"{self.parent.nodeid}::{self.name}"


class PlannedTests:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._variants: dict[_Test, dict[str, Plan]] = {}
        self._node_ids: dict[Plan, list[str]] = defaultdict(list)

    @property
    def suites(self) -> dict[Plan, Collected]:
        return {
            plan: Collected(test.parent.nodeid.partition("::")[0], self._node_ids[plan])
            for test, variants in self._variants.items()
            for plan in variants.values()
        }

    @property
    def any_inherits_the_benchmark(self) -> bool:
        return any(plan.settings.origins["benchmark"] != "keyword" for plan in self.suites)

    def has_judged_metrics(self, module: GeneratedModule) -> bool:
        variants = self._variants.get(_Test(module, GENERATED_TEST), {})
        return any(plan.judged for plan in variants.values())

    def plan(self, metafunc: pytest.Metafunc, settings: Settings) -> Sequence[Case]:
        """Plan a suite for each set of the test's other parameters. They all have these cases."""
        test = _Test.of(metafunc.definition)
        if test not in self._variants:
            with self._run.uncaptured(), long_lived():
                self._variants[test] = {
                    variant: self._plan(test, settings, variant)
                    for variant in internals.variants(metafunc)
                }
        return next(iter(self._variants[test].values())).job.dataset.cases

    def note_items(self, metafunc: pytest.Metafunc) -> None:
        """Once its cases are added, and before --lf drops any. Each variant's come together."""
        plans = list(self._variants[_Test.of(metafunc.definition)].values())
        node_id, calls = metafunc.definition.nodeid, internals.variants(metafunc)
        size = len(calls) // len(plans)
        for place, plan in enumerate(plans):
            own = calls[place * size : (place + 1) * size]
            self._node_ids[plan] += (f"{node_id}[{call}]" for call in own)

    def assign(self, item: pytest.Item) -> None:
        """Give the item its case and metrics, and the marks that follow from them."""
        if not isinstance(item, pytest.Function) or (test := _Test.of(item)) not in self._variants:
            return
        variants, variant = self._variants[test], internals.variant_of(item)
        if variant not in variants:  # This release of pytest did not tell them beforehand.
            variants[variant] = self._plan(test, next(iter(variants.values())).settings, variant)
            variants.pop("", None)
        plan = variants[variant]
        metrics = plan.of_cases
        if isinstance(item.parent, GeneratedModule):
            metrics = plan.judged if item.originalname == JUDGE_TEST else plan.unjudged
        elif plan.judged:
            item.add_marker("rag_judge")
            item.add_marker("slow")
        case = item.callspec.params["rag_case"]
        assert isinstance(case, Case)
        item.stash[ASSIGNMENT] = Assignment(plan, Task(case, metrics))
        if getattr(item.config.option, "loadgroup", False):
            item.add_marker(pytest.mark.xdist_group(digest([plan.suite.id, plan.unit_of(case)])))

    def _plan(self, test: _Test, settings: Settings, variant: str) -> Plan:
        is_own = not isinstance(test.parent, GeneratedModule)
        return self._run.planner.plan(test.in_suite_ids, settings, variant, has_assertions=is_own)
