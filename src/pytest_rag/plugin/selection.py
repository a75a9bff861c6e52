"""The items that will really run: their order, their runners, and what the run lacks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.base.files import portable_path
from pytest_rag.plugin.internals import collection
from pytest_rag.plugin.invocation import Invocation
from pytest_rag.plugin.link import CollectedSuite, Collection
from pytest_rag.reports.baseline_file import check_unshared
from pytest_rag.run.plan import Plan, Task
from pytest_rag.run.runner import Runner, running_order
from pytest_rag.settings.table import BY_KEYWORD

TASK = pytest.StashKey[Task]()

_NO_SYSTEM = """\
There is no system to test. Paste this into a conftest.py and call your own code from it, \
or try the built-in one with --rag-system=bm25. If a conftest.py already has the fixture, \
give pytest its folder.

    import pytest

    @pytest.fixture(scope="session")
    def rag_system():
        def answer(question):
            return "your system's answer"
        return answer"""


class Selection:
    """Making it puts the session's items in running order, and does the last checks."""

    def __init__(
        self, invocation: Invocation, plans: Sequence[Plan], session: pytest.Session
    ) -> None:
        self._invocation = invocation
        self._suite_ids = {plan.suite.id for plan in plans}
        order = running_order([item.stash.get(TASK, None) for item in session.items])
        session.items[:] = [session.items[place] for place in order]
        by_plan: dict[Plan, dict[Task, pytest.Item]] = {plan: {} for plan in plans}
        for item in session.items:
            if task := item.stash.get(TASK, None):
                by_plan[task.plan][task] = item
        self._items = {
            plan: items for plan, items in by_plan.items() if items or self._is_required(plan)
        }
        self.skipped = {
            task
            for items in self._items.values()
            for task, item in items.items()
            if collection.will_be_skipped(item)
        }
        may_stop = bool(invocation.config.getoption("maxfail"))
        self.runners = {
            plan: Runner(
                invocation.run, plan, list(items.keys() - self.skipped), may_stop, len(self._items)
            )
            for plan, items in self._items.items()
        }
        self._is_part = {
            plan: len({task.case.id for task in items}) < len(plan.suite.cases)
            for plan, items in self._items.items()
        }
        self._unmet = list(self._why_unmet())
        if invocation.settings.shard:
            self._deselect_other_shards(session)
        self._begin()

    def most_judge_calls(self) -> int:
        return sum(
            metric.judge_calls * answers
            for items in self._items.values()
            for task in items
            for metric, answers in (
                *((metric, len(task.repeats)) for metric in task.metrics),
                *((metric, row.repeats) for metric, row in task.to_rescore),
            )
            if not metric.lacks(task.case)
        )

    def collection(
        self, modules: Mapping[Plan, str], node_ids: Mapping[Plan, list[str]]
    ) -> Collection:
        """`node_ids` has those of all of a suite's items, selected or not."""
        suites = [
            self._collected(plan, modules[plan], node_ids.get(plan, [])) for plan in self._items
        ]
        return Collection(suites=suites, unmet=self._unmet)

    def _collected(self, plan: Plan, module: str, node_ids: list[str]) -> CollectedSuite:
        settings = plan.settings
        cases = {item.nodeid: task.case for task, item in self._items[plan].items()}
        notices = [*plan.suite.notices, *self._invocation.notices()]
        needs_window = settings.concurrency > 1 or settings.stop_early
        return CollectedSuite.model_construct(
            suite=plan.suite.model_copy(update={"notices": notices}),
            baseline=plan.baseline,
            save_to=settings.save_baseline and portable_path(settings.save_baseline, settings.root),
            resumes=settings.resume,
            is_part=self._is_part[plan],
            module=module,
            items={node_id: (case.id, plan.unit_of(case)) for node_id, case in cases.items()},
            left_out=[each for each in node_ids if each not in cases],
            window=self.runners[plan].window if needs_window else None,
            may_be_skipped=self._may_be_skipped(plan),
        )

    def _is_required(self, plan: Plan) -> bool:
        """Deselecting a whole suite turns it off, unless this very run asked for its rules."""
        is_explicit = self._invocation.is_explicit("benchmark", plan.settings)
        return is_explicit and _needs_every_case(plan) and plan.baseline_error is None

    def _may_be_skipped(self, plan: Plan) -> bool:
        settings = plan.settings
        if settings.shard or self._invocation.requests:
            return False
        return not _needs_every_case(plan) or (
            settings.allow_partial and not settings.save_baseline
        )

    def _why_unmet(self) -> Iterator[str]:
        invocation = self._invocation
        selected = [plan.settings for plan, items in self._items.items() if items]
        if invocation.requests and not selected:
            flags = " and ".join(BY_KEYWORD[keyword].flag for keyword in invocation.requests)
            yield (
                f"no case was selected, so {flags} could not be applied; "
                "check the paths, -k, -m and --lf"
            )
            return
        for keyword in invocation.requests:
            setting, value = BY_KEYWORD[keyword], getattr(invocation.settings, keyword)
            # Rules add up, but a marker's benchmark or baseline takes the place of the run's.
            if not (setting.repeats or any(invocation.applies(keyword, s) for s in selected)):
                yield (
                    f"{setting.flag}={value} was not applied, as every selected test's marker "
                    "names its own; check the paths, -k and -m"
                )

    def _deselect_other_shards(self, session: pytest.Session) -> None:
        kept, others = [], []
        for item in session.items:
            task = item.stash.get(TASK, None)
            if task and task.case.id not in task.plan.cases_in_shard:
                others.append(self._items[task.plan].pop(task, item))
            else:
                kept.append(item)
        session.config.hook.pytest_deselected(items=others)
        session.items[:] = kept

    def _begin(self) -> None:
        running = [plan for plan, items in self._items.items() if items.keys() - self.skipped]
        for plan in running:
            _check_system(next(iter(self._items[plan].values())), plan)
            if plan.baseline and (path := plan.settings.baseline):
                check_unshared(plan.baseline, plan.suite.id, self._suite_ids, path)
            if self._invocation.runs_tests:
                self.runners[plan].prepare()
        for plan in running if self._invocation.runs_tests else ():
            self.runners[plan].begin(self._is_part[plan])


def _needs_every_case(plan: Plan) -> bool:
    return bool(plan.settings.gate or plan.settings.baseline or plan.settings.save_baseline)


def _check_system(item: pytest.Item, plan: Plan) -> None:
    scope = collection.system_scope(item)
    if scope is None:
        raise UsageError(_NO_SYSTEM)
    if scope == "function" and plan.settings.concurrency > 1:
        raise UsageError(
            "rag_system is made again for each test, so its cases can't be asked at once. "
            'Declare it with @pytest.fixture(scope="session"), or drop --rag-concurrency.'
        )
