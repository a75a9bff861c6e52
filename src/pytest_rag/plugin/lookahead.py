"""Starts the cases of the items that come next, so that waiting for them overlaps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pytest

from pytest_rag.model.result import CaseResult
from pytest_rag.plugin import internals, output
from pytest_rag.plugin.selection import ASSIGNMENT
from pytest_rag.run.runner import SuiteRunner


class Lookahead:
    def __init__(self, items: Sequence[pytest.Item], queue: Sequence[int] | None) -> None:
        self._items = items
        self._queue = range(len(items)) if queue is None else queue
        self._here = 0
        self._frontier = 0
        self._output: dict[pytest.Item, output.Held] = {}
        self.diversions = output.Diversions()

    def result(self, item: pytest.Item, runner: SuiteRunner, window: int) -> CaseResult:
        task = item.stash[ASSIGNMENT].task
        self.diversions.divert()
        if held := self._output.pop(item, None):
            held.release()
        runner.start(task)
        for upcoming in self._upcoming(item, runner, window):
            with self._output.setdefault(upcoming, output.Held()).gathering():
                runner.start(upcoming.stash[ASSIGNMENT].task)
        return runner.result(task)

    def _upcoming(
        self, item: pytest.Item, runner: SuiteRunner, window: int
    ) -> Iterator[pytest.Item]:
        """Those that have come into the window. None do for an item that is not in the queue."""
        own = item.stash[ASSIGNMENT]
        places = range(self._here, len(self._queue))
        here = next((place for place in places if self._at(place) is item), None)
        if here is None:
            return
        self._here, self._frontier = here, max(self._frontier, here + 1)
        while self._frontier < min(here + window, len(self._queue)):
            upcoming = self._at(self._frontier)
            other = upcoming.stash.get(ASSIGNMENT, None)
            if not (
                other
                and other.plan is own.plan
                and runner.may_overlap(own.task.case, other.task.case)
            ):
                return
            self._frontier += 1
            if not internals.will_be_skipped(upcoming):
                yield upcoming

    def _at(self, place: int) -> pytest.Item:
        return self._items[self._queue[place]]
