"""Runs one suite's tasks, working ahead of whoever waits for their results."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus
from pytest_rag.model.result import CaseResult
from pytest_rag.run.ask import Asker, NoReply, Reply
from pytest_rag.run.indexing import Indexes
from pytest_rag.run.job import Job, Task
from pytest_rag.run.pool import Pool
from pytest_rag.run.score import Marker, errored
from pytest_rag.store.responses import Replies
from pytest_rag.systems.adapter import System

# How long a stopped run waits for replies that are already being paid for.
_GRACE = 2.0


@dataclass(frozen=True)
class Surroundings:
    indexes: Indexes
    blanks: Mapping[str, CaseResult]
    """Each case's result before it has run."""
    origin: str = ""
    """Tells this suite's system from others of its class."""
    reuse_index: bool = False
    kept: Replies | None = None
    recalls: bool = False


@dataclass
class _Underway:
    replies: Future[list[Reply | NoReply]] = field(default_factory=Future)
    results: dict[Task, Future[CaseResult]] = field(default_factory=dict)
    delivered: set[Task] = field(default_factory=set)
    index_failure: str | None = None


class SuiteRunner:
    """Asking and scoring each have their own threads, so the judge and the system overlap."""

    system: System

    def __init__(self, job: Job, surroundings: Surroundings) -> None:
        self._job = job
        self._around = surroundings
        self._asker = Asker(job, surroundings.kept, surroundings.recalls)
        self._marker = Marker(job)
        self._asking = Pool(job.concurrency)
        self._scoring = Pool(job.concurrency)
        self._stop = threading.Event()
        self._cases: dict[str, _Underway] = {}
        self._latest: str | None = None

    @property
    def has_timed_out(self) -> bool:
        return self._asker.has_timed_out

    def use(self, target: object) -> None:
        """Name the system to ask from now on. A fixture may make a new one for each case."""
        if not hasattr(self, "system") or self.system.target is not target:
            self.system = System(target, self._job.needs)

    def may_overlap(self, one: Case, other: Case) -> bool:
        return self.system.index is None or one.corpus == other.corpus

    def start(self, task: Task) -> None:
        underway = self._cases.get(task.case.id) or self._ask(task.case)
        if task in underway.results:
            return
        result = underway.results[task] = Future()
        score = _in_this_context(lambda: self._score(task, underway))
        underway.replies.add_done_callback(lambda _: self._scoring.submit(result, score))

    def result(self, task: Task) -> CaseResult:
        """Asked for a second time, as by a rerun plugin, it tries again only after an error."""
        if self._latest != task.case.id:
            self._cases.pop(self._latest or "", None)
            self._latest = task.case.id
        self._forget_error(task)
        self.start(task)
        underway = self._cases[task.case.id]
        underway.delivered.add(task)
        return underway.results[task].result()

    def raise_exception_of(self, case: Case) -> None:
        """Raise what the system raised, if it did, for a debugger to stand in."""
        for reply in self._cases[case.id].replies.result():
            if isinstance(reply, NoReply) and reply.exception:
                raise reply.exception

    def stop(self) -> None:
        """Drop the work that has not begun, and give the rest a moment to end."""
        self._stop.set()
        futures: list[Future[Any]] = []
        for underway in self._cases.values():
            futures += underway.results.values()
            futures.append(underway.replies)
        wait([future for future in futures if not future.cancel()], _GRACE)
        self._asking.dismiss()
        self._scoring.dismiss()
        self._stop = threading.Event()
        self._cases = {key: each for key, each in self._cases.items() if key == self._latest}

    def _forget_error(self, task: Task) -> None:
        underway = self._cases.get(task.case.id)
        if underway is None or task not in underway.delivered:
            return
        earlier = underway.results[task]
        if earlier.exception() or earlier.result().error_kind == "system":
            del self._cases[task.case.id]
        elif earlier.result().error_kind == "metric":
            del underway.results[task]

    def _ask(self, case: Case) -> _Underway:
        underway = _Underway()
        recalled = [self._asker.recall(case, repeat) for repeat in range(self._job.repeats)]
        if None in recalled and self.system.index and case.corpus is not None:
            underway.index_failure = self._index(self._job.dataset.corpora[case.corpus])
        self._cases[case.id] = underway
        if underway.index_failure:
            underway.replies.set_result([])
        else:
            self._asking.submit(
                underway.replies,
                _in_this_context(partial(self._replies, case, recalled, self._stop)),
            )
        return underway

    def _index(self, corpus: Corpus) -> str | None:
        around = self._around
        if not around.indexes.holds(self.system, corpus):
            wait([underway.replies for underway in self._cases.values()])
        return around.indexes.ensure(self.system, corpus, around.origin, around.reuse_index)

    def _replies(
        self, case: Case, recalled: list[Reply | None], stop: threading.Event
    ) -> list[Reply | NoReply]:
        replies = []
        for repeat, reply in enumerate(recalled):
            if stop.is_set():
                raise CancelledError
            replies.append(reply or self._asker.ask(self.system, case, repeat, stop))
        return replies

    def _score(self, task: Task, underway: _Underway) -> CaseResult:
        blank = self._around.blanks[task.case.id]
        if underway.index_failure:
            return errored(blank, "index", underway.index_failure)
        return self._marker.result(blank, task, underway.replies.result())


def _in_this_context(work: Callable[[], Any]) -> Callable[[], Any]:
    """Context variables follow the work to its thread, and with them where its output goes."""
    context = contextvars.copy_context()
    return lambda: context.run(work)
