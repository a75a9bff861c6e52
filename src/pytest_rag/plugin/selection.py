"""The items that will really run: their order, what they need, and what can excuse them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.plugin import internals
from pytest_rag.plugin.link import Listing, Manifest
from pytest_rag.plugin.run import Run
from pytest_rag.run.job import Task
from pytest_rag.run.plan import Plan
from pytest_rag.run.rules import portable
from pytest_rag.settings.table import BY_KEYWORD
from pytest_rag.verdict.excuses import Excuses

NO_SYSTEM = """\
There is no system to test. Paste this into a conftest.py and call your own code from it, \
or try the built-in one with --rag-system=bm25. If a conftest.py already has the fixture, \
give pytest its folder.

    import pytest

    @pytest.fixture(scope="session")
    def rag_system():
        def answer(question):
            return "your system's answer"

        return answer"""


@dataclass(frozen=True, slots=True)
class Assignment:
    plan: Plan
    task: Task


class Collected(NamedTuple):
    module: str
    """The node id of the suite's file."""
    node_ids: list[str]
    """Of all its items, selected or not."""


ASSIGNMENT = pytest.StashKey[Assignment]()


class Selection:
    def __init__(self, run: Run, suites: Mapping[Plan, Collected], session: pytest.Session) -> None:
        self._run = run
        self._suites = suites
        session.items[:] = _in_running_order(session.items)
        self._items: dict[Plan, list[pytest.Function]] = {plan: [] for plan in suites}
        for item in session.items:
            if isinstance(item, pytest.Function) and ASSIGNMENT in item.stash:
                self._items[item.stash[ASSIGNMENT].plan].append(item)
        self._items = {
            plan: items for plan, items in self._items.items() if items or self._is_owed(plan)
        }
        self._selected = {plan: self._cases_by_metric(plan) for plan in self._items}
        self._unmet = list(self._why_unmet())
        self._parts = set(filter(self._is_part, self._items))
        if run.settings.shard:
            self._keep_shard(session)
        self._check_and_begin()

    def excuses(self, plan: Plan) -> Excuses:
        sharded = self._run.settings.shard is not None
        return Excuses(plan.suite, plan.baseline, self._selected[plan], sharded)

    def window(self, plan: Plan) -> int:
        return plan.window(may_stop=bool(self._run.config.getoption("maxfail")))

    def most_judge_calls(self) -> int:
        return sum(
            metric.scorer.judge_calls * plan.job.repeats
            for plan, items in self._items.items()
            for task in (item.stash[ASSIGNMENT].task for item in items)
            for metric in task.metrics
            if not metric.scorer.lacks(task.case)
        )

    def manifest(self) -> Manifest:
        return Manifest(listings=list(map(self._listing, self._items)), unmet=self._unmet)

    def _listing(self, plan: Plan) -> Listing:
        settings = plan.settings
        cases = {item.nodeid: item.stash[ASSIGNMENT].task.case for item in self._items[plan]}
        notices = [*plan.suite.notices, *self._run.notices()]
        return Listing.model_construct(
            suite=plan.suite.model_copy(update={"notices": notices}),
            baseline=plan.baseline,
            save_to=portable(settings.save_baseline, settings.root),
            module=self._suites[plan].module,
            left_out=[each for each in self._suites[plan].node_ids if each not in cases],
            is_part=plan in self._parts,
            resumes=settings.resume,
            items={node_id: (case.id, plan.unit_of(case)) for node_id, case in cases.items()},
            window=self.window(plan) if settings.concurrency > 1 or settings.stop_early else None,
            may_be_skipped=self._may_be_skipped(plan),
        )

    def _is_owed(self, plan: Plan) -> bool:
        """Deselecting a whole suite turns it off, unless this very run asked for its rules."""
        asked_for = plan.needs_every_case and self._run.is_explicit("benchmark", plan.settings)
        return asked_for and plan.baseline_fault is None

    def _may_be_skipped(self, plan: Plan) -> bool:
        settings = plan.settings
        if settings.shard or self._run.requests:
            return False
        return not plan.needs_every_case or (settings.allow_partial and not settings.save_baseline)

    def _is_part(self, plan: Plan) -> bool:
        selected = {item.stash[ASSIGNMENT].task.case.id for item in self._items[plan]}
        return len(selected) < len(plan.suite.cases)

    def _why_unmet(self) -> Iterator[str]:
        run = self._run
        selected = [plan.settings for plan, items in self._items.items() if items]
        if run.requests and not selected:
            flags = " and ".join(BY_KEYWORD[keyword].flag for keyword in run.requests)
            yield (
                f"no case was selected, so {flags} could not be applied; "
                "check the paths, -k, -m and --lf"
            )
            return
        for keyword in run.requests:
            setting, value = BY_KEYWORD[keyword], getattr(run.settings, keyword)
            # Rules add up, but a marker's benchmark or baseline takes the place of the run's.
            if not setting.repeats and not any(run.applies(keyword, each) for each in selected):
                yield (
                    f"{setting.flag}={value} was not applied, as every selected test's marker "
                    "names its own; check the paths, -k and -m"
                )

    def _cases_by_metric(self, plan: Plan) -> dict[str, set[str]]:
        selected: dict[str, set[str]] = {name: set() for name in plan.job.metrics}
        of_suite = [metric for metric in plan.job.metrics.values() if metric.info.whole_suite]
        for item in self._items[plan]:
            if not internals.will_be_skipped(item):
                task = item.stash[ASSIGNMENT].task
                for metric in (*task.metrics, *of_suite):
                    selected[metric.name].add(task.case.id)
        return selected

    def _keep_shard(self, session: pytest.Session) -> None:
        assert self._run.settings.shard is not None
        others: set[pytest.Item] = set()
        for plan, items in self._items.items():
            own = plan.cases_of(self._run.settings.shard)
            others.update(item for item in items if item.stash[ASSIGNMENT].task.case.id not in own)
            items[:] = [item for item in items if item not in others]
        session.config.hook.pytest_deselected(
            items=[item for item in session.items if item in others]
        )
        session.items[:] = [item for item in session.items if item not in others]

    def _check_and_begin(self) -> None:
        is_skipped = internals.will_be_skipped
        running = [plan for plan, items in self._items.items() if not all(map(is_skipped, items))]
        for plan in running:
            for item in self._items[plan][:1]:
                _check_system(item, plan)
            if self._run.runs_tests:
                plan.prepare(
                    metric for metric in plan.of_cases if self._selected[plan][metric.name]
                )
        for plan in running if self._run.runs_tests else ():
            self._run.planner.begin(plan, plan in self._parts)


def _check_system(item: pytest.Function, plan: Plan) -> None:
    lifetime = internals.system_lifetime(item)
    if lifetime is None:
        raise UsageError(NO_SYSTEM)
    if lifetime == "function" and plan.job.concurrency > 1:
        raise UsageError(
            "rag_system is made anew for each test, so its cases can't be asked at once. "
            'Declare it with @pytest.fixture(scope="session"), or drop --rag-concurrency.'
        )


def _in_running_order(items: list[pytest.Item]) -> list[pytest.Item]:
    """Bring together a suite's items, within it a corpus's, and within that a case's.

    Each group stands where its first item stood, so that --ff and shuffling still have their say.
    """
    firsts: dict[object, int] = {}
    keys = {}
    for place, item in enumerate(items):
        keys[item] = (place, 0, 0, False)
        if assignment := item.stash.get(ASSIGNMENT, None):
            plan, case = assignment.plan, assignment.task.case
            groups = (plan, (plan, "unit", plan.unit_of(case)), (plan, "case", case.id))
            suite, unit, own = (firsts.setdefault(group, place) for group in groups)
            if plan.fixed_order:
                unit, own = plan.fixed_order[case.id], 0
            keys[item] = (suite, unit, own, assignment.task.metrics is plan.judged)
    return sorted(items, key=keys.__getitem__)
