"""Takes one suite's tasks through asking and scoring, working ahead of whoever waits for them."""

from __future__ import annotations

import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from pytest_rag.base import calls
from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.base.threads import end_idle_threads
from pytest_rag.metrics.definition import Attempt
from pytest_rag.model.case import Case
from pytest_rag.model.replay import INDEX, JUDGE, Calls
from pytest_rag.model.result import CaseResult, updated
from pytest_rag.model.score import JudgeUsage
from pytest_rag.reports.baseline_file import check_signatures
from pytest_rag.run.ask import Asker, NoResponse
from pytest_rag.run.plan import Plan, Task
from pytest_rag.run.rescore import check_answers
from pytest_rag.run.resume import SavedAttempts
from pytest_rag.run.score import CaseScorer
from pytest_rag.run.session import Run
from pytest_rag.systems.adapter import Needs, System
from pytest_rag.systems.named import BUILT_IN
from pytest_rag.verdict.broken import BrokenGate
from pytest_rag.verdict.pairing import is_unchanged
from pytest_rag.verdict.status import Excuses, Problem, with_status

T = TypeVar("T")
Queue = Sequence[Task | None]
"""A process's work in running order. None stands for an unrelated test."""

current_task: ContextVar[Task | None] = ContextVar("current_task", default=None)
"""The task that the running code belongs to, on whichever thread or loop it is."""

# How long a stopped run waits for responses that are already being paid for.
_GRACE = 2.0
# A slow case holds up the line, and the others fill the free slots only if enough are queued.
_QUEUED_FOR_EACH_SLOT = 8
_QUEUED_IF_THE_RUN_MAY_STOP = 2


def running_order(tasks: Queue) -> list[int]:
    """The tasks' places, with a suite's together, within it a corpus's, and within that a case's.

    Each group stands where its first task stood, so that --ff and shuffling still have an effect.
    """
    firsts: dict[object, int] = {}
    keys = []
    for place, task in enumerate(tasks):
        if task is None:
            keys.append((place, 0, 0, False))
            continue
        plan, case = task.plan, task.case
        groups = (plan, (plan, "unit", plan.unit_of(case)), (plan, "case", case.id))
        suite, unit, own = (firsts.setdefault(group, place) for group in groups)
        if plan.fixed_order:
            unit, own = plan.fixed_order[case.id], 0
        keys.append((suite, unit, own, task.metrics is plan.judged))
    return sorted(range(len(tasks)), key=keys.__getitem__)


class _Slots:
    """Asking and scoring each have their own, so that the system and the judge overlap."""

    def __init__(self, concurrency: int) -> None:
        self.stop = threading.Event()
        self.asking: AbstractAsyncContextManager[None] = nullcontext()
        self.scoring: AbstractAsyncContextManager[None] = nullcontext()
        if concurrency > 1:
            from asyncio import Semaphore

            self.asking, self.scoring = Semaphore(concurrency), Semaphore(concurrency)

    def check(self) -> None:
        if self.stop.is_set():
            raise CancelledError


@dataclass
class _CaseWork:
    attempts: dict[range, Future[list[Attempt | NoResponse]]] = field(default_factory=dict)
    results: dict[Task, Future[CaseResult]] = field(default_factory=dict)
    delivered: set[Task] = field(default_factory=set)
    index_error: str | None = None
    index_calls: Calls | None = None
    broken_in: Task | None = None


class Runner:
    """Call `prepare` and `begin` before any paid call, then `use` and `result`, and `stop`.

    `tasks` are those that will run, in this shard or another.
    `may_stop`: something other than the plan's own rules may end the run early.
    """

    def __init__(
        self,
        run: Run,
        plan: Plan,
        tasks: Sequence[Task],
        may_stop: bool = False,
        suites_in_run: int = 1,
    ) -> None:
        self.plan = plan
        self.asker = Asker(plan.settings, plan.replay)
        wary = may_stop or plan.settings.stop_early
        depth = _QUEUED_IF_THE_RUN_MAY_STOP if wary else _QUEUED_FOR_EACH_SLOT
        self.window = plan.settings.concurrency * depth * (2 if plan.judged else 1)
        """How many tasks may be under way, counting from the one that is waited for."""
        self.broken: set[str] = set()
        """The ids of the cases that are known to be broken, in any process of the run."""
        self._gate = None
        if plan.baseline and plan.suite.rules.broken_gates:
            self._gate = BrokenGate(plan.suite, plan.baseline, suites_in_run)
        self._run = run
        self._tasks = tasks
        self._scorer = CaseScorer(plan)
        self._saved: SavedAttempts | None = None
        self._system: System | None = None
        self._slots = _Slots(plan.settings.concurrency)
        self._cases: dict[str, _CaseWork] = {}
        self._latest = ""
        self._here = self._frontier = 0

    def prepare(self) -> None:
        """Check what the metrics that will run need. A deselected judge needs no key."""
        plan, settings = self.plan, self.plan.settings
        if plan.baseline_error:
            raise plan.baseline_error
        metrics = [plan.metrics[name] for name, cases in self._cases_by_metric.items() if cases]
        for metric in metrics:
            metric.prepare()
        if plan.baseline and plan.pairing and settings.baseline:
            infos = {metric.name: metric.info for metric in metrics}
            check_signatures(plan.baseline, infos, settings.baseline)
            same = [m for m in metrics if is_unchanged(m.name, m.info, plan.baseline)]
            check_answers(plan.pairing, plan.dataset.cases, same, settings.baseline)

    def begin(self, is_part: bool = False) -> None:
        """Load a named system and the responses to resume from. `is_part`: of the cases."""
        settings = self.plan.settings
        if settings.system == BUILT_IN and not self.plan.dataset.corpora:
            raise UsageError(
                f"{self.plan.suite.benchmark.name} comes with no documents, so {BUILT_IN} has "
                "nothing to search. Name some with --rag-corpus=PATH."
            )
        if self.plan.replay:
            self._run.begin_replay()
        if settings.system:
            self._run.named_system(settings.system)
        if settings.concurrency > 1 or self.plan.judged:
            calls.start_loop()
        if not (settings.answers or settings.system == BUILT_IN):  # Those responses are free.
            self._saved = SavedAttempts(self._run, self.plan, is_part)

    def use(self, fixture: object, origin: str = "") -> System:
        """Ask this system from now on, unless a setting names another.

        `origin` tells it from other systems of its class, whose indexes it must not share.
        """
        name = self.plan.settings.system
        target = self._run.named_system(name) if name else self.plan.recorded or fixture
        if self._system is None or self._system.target is not target:
            needs = Needs.of(self.plan.metrics.values(), self.plan.dataset)
            self._system = System(target, needs, name or origin, is_users=name != BUILT_IN)
        return self._system

    @cached_property
    def excuses(self) -> Excuses:
        is_shard = self.plan.settings.shard is not None
        return Excuses(self.plan.suite, self.plan.baseline, self._cases_by_metric, is_shard)

    def result(self, task: Task, queue: Queue = ()) -> CaseResult:
        """Wait for the task, and meanwhile start those that follow it in the queue.

        Asked for a second time, as by a rerun plugin, it tries again only after an error.
        """
        if self._latest != task.case.id:
            self._cases.pop(self._latest, None)
            self._latest = task.case.id
        self._forget_error(task)
        work = self._start(task)
        if self.plan.settings.concurrency > 1:
            self._look_ahead(task, queue)
        work.delivered.add(task)
        result = work.results[task].result()
        if self._gate is None or work.broken_in not in (None, task):
            return result
        self.broken.discard(task.case.id)  # If the test is being rerun.
        result = self._gate.labelled(self._ask_again(task, result, self._gate))
        if result.broken:
            work.broken_in = task
            self.broken.add(task.case.id)
        return result

    def raise_exception_of(self, task: Task) -> None:
        """Raise what the system raised, if it did, so that a debugger stops there."""
        for future in self._cases[task.case.id].attempts.values():
            for attempt in future.result():
                if isinstance(attempt, NoResponse) and attempt.exception:
                    raise attempt.exception

    def stop(self) -> None:
        """Drop the work that has not begun, give the rest a moment, and let go of the system."""
        self._slots.stop.set()
        wait([result for work in self._cases.values() for result in work.results.values()], _GRACE)
        end_idle_threads()
        self._system, self._frontier = None, 0
        self._slots = _Slots(self.plan.settings.concurrency)
        self._cases = {key: work for key, work in self._cases.items() if key == self._latest}

    @cached_property
    def _cases_by_metric(self) -> dict[str, set[str]]:
        selected: dict[str, set[str]] = {name: set() for name in self.plan.metrics}
        of_suite = [metric for metric in self.plan.metrics.values() if metric.info.whole_suite]
        for task in self._tasks:
            for metric in (*task.metrics, *of_suite):
                selected[metric.name].add(task.case.id)
        return selected

    def _ask_again(self, task: Task, result: CaseResult, gate: BrokenGate) -> CaseResult:
        """One repeat at a time, since each may be the last that is needed."""
        while name := gate.to_ask_again(result, self.broken):
            score = result.scores[name]
            repeat = len(task.repeats) + len(score.again or ())
            extra = Task(self.plan, task.case, [self.plan.metrics[name]], range(repeat, repeat + 1))
            again = self._start(extra, owner=task).results[extra].result()
            made = {key: each for key, each in again.calls.items() if key != JUDGE}
            result = updated(result, {"calls": result.calls | made})
            if again.violations and not result.violations:
                said = one_line(again.answer or "")
                found = [f"asked again, {each} ({said!r})" for each in again.violations]
                result = with_status(updated(result, {"violations": found}), self.plan.suite)
            if again.error_kind:
                problem = Problem(again.error_kind, f"Asked again: {again.error}")
                result = with_status(result, self.plan.suite, problem)
                if again.error_kind != "system":  # Only that is a fall, as in a first answer.
                    return result
            update = {
                "again": [*(score.again or ()), again.scores[name].value],
                "usage": JudgeUsage.total([score.usage, again.scores[name].usage]),
            }
            scores = {**result.scores, name: score.model_copy(update=update)}
            result = result.model_copy(update={"scores": scores})
        return result

    def _look_ahead(self, task: Task, queue: Queue) -> None:
        assert self._system is not None
        here = next((at for at in range(self._here, len(queue)) if queue[at] is task), None)
        if here is None:
            return
        self._here, self._frontier = here, max(self._frontier, here + 1)
        for upcoming in queue[self._frontier : here + self.window]:
            if upcoming is None or upcoming.plan is not self.plan:
                return
            if self._system.index and upcoming.case.corpus != task.case.corpus:
                return
            self._start(upcoming)
            self._frontier += 1

    def _forget_error(self, task: Task) -> None:
        work = self._cases.get(task.case.id)
        if work is None or task not in work.delivered:
            return
        earlier = work.results[task]
        if earlier.exception() or earlier.result().error_kind == "system":
            del self._cases[task.case.id]
        elif earlier.result().error_kind == "metric":
            del work.results[task]

    def _start(self, task: Task, owner: Task | None = None) -> _CaseWork:
        """`owner` is the task whose test shows what is printed, if that is another."""
        assert self._system is not None
        case, slots = task.case, self._slots
        work = self._cases.get(case.id) or _CaseWork()
        if task.repeats not in work.attempts and not work.index_error:
            saved = {n: self._saved.load(case, n) if self._saved else None for n in task.repeats}
            if not all(saved.values()):
                self._index(self._system, case, work)
            if not work.index_error:
                asking = self._ask(self._system, case, saved, slots)
                work.attempts[task.repeats] = self._submit(owner or task, asking)
        self._cases[case.id] = work
        if task not in work.results:
            scoring = self._score(task, work, slots, self._system.withheld(case))
            work.results[task] = self._submit(owner or task, scoring)
        return work

    def _submit(self, task: Task, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        # A system may call evaluate() itself, and what that prints belongs to the outer task.
        token = current_task.set(current_task.get() or task)
        try:
            return calls.start(coroutine, here=self.plan.settings.concurrency == 1)
        finally:
            current_task.reset(token)

    def _index(self, system: System, case: Case, work: _CaseWork) -> None:
        if system.index is None or case.corpus is None:
            return
        corpus, indexes = self.plan.dataset.corpora[case.corpus], self._run.indexes
        recorder = None
        if not indexes.holds(system, corpus):
            wait([each for other in self._cases.values() for each in other.attempts.values()])
            recorder = self.plan.replay and self.plan.replay.of_index()
        with recorder or nullcontext():
            turn = case.corpus if recorder and self._run.is_worker else None
            work.index_error = indexes.ensure(system, corpus, self.plan.settings.reuse_index, turn)
        if recorder:
            work.index_calls = recorder.calls()

    async def _ask(
        self, system: System, case: Case, saved: dict[int, Attempt | None], slots: _Slots
    ) -> list[Attempt | NoResponse]:
        attempts = []
        async with slots.asking:
            for repeat, earlier in saved.items():
                slots.check()
                attempt = earlier or await self.asker.ask(system, case, repeat, slots.stop)
                if self._saved and isinstance(attempt, Attempt) and not earlier:
                    self._saved.save(attempt)
                attempts.append(attempt)
        return attempts

    async def _score(
        self, task: Task, work: _CaseWork, slots: _Slots, withheld: list[str]
    ) -> CaseResult:
        made = {INDEX: work.index_calls}
        if work.index_error:
            result = self._scorer.not_asked(task.case, Problem("index", work.index_error))
        else:
            attempts = await calls.wait(work.attempts[task.repeats])
            recorder = self.plan.replay and self.plan.replay.of_judge(task.case)
            async with slots.scoring:
                slots.check()
                with recorder or nullcontext():
                    result = await self._scorer.score(task, attempts, withheld)
            made |= {str(n): each.calls for n, each in zip(task.repeats, attempts, strict=True)}
            made[JUDGE] = recorder.calls() if recorder and recorder.used else None
        return updated(result, {"calls": {key: each for key, each in made.items() if each}})
