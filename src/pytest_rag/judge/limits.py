"""The budget, the rate limit and the halt, which all the workers of a run share."""

import asyncio
import sqlite3
import time
from typing import NoReturn

from pytest_rag.base.errors import Halt
from pytest_rag.base.text import plural
from pytest_rag.judge.endpoint import JudgeOptions
from pytest_rag.store.database import DAY, Store

# A little over a minute, since requests don't arrive as evenly as they leave.
_MINUTE = 61.0
_LONGEST_SLEEP = 0.5
_RUNS_KEPT_FOR = 7 * DAY


class Clock:
    """Tests replace it with one that doesn't wait."""

    sleep = staticmethod(asyncio.sleep)
    time = staticmethod(time.time)


class Limits:
    def __init__(self, options: JudgeOptions, store: Store, run_id: str, clock: Clock) -> None:
        self._budget = options.budget
        self._interval = _MINUTE / options.rpm if options.rpm else 0.0
        self._counts = options.budget is not None or bool(options.rpm)
        self._store = store
        self._run_id = run_id
        self.clock = clock
        self._queue = asyncio.Lock()
        # Kept here too, so that the budget holds when a damaged store is replaced mid-run.
        self._calls_seen = 0
        self._halt: str | None = None

    async def admit(self) -> None:
        """Wait for a request's turn, and count it. Raises Halt if there will be none."""
        async with self._queue:
            while wait := self._seconds_to_wait():
                await self.clock.sleep(min(wait, _LONGEST_SLEEP))

    def pause(self, seconds: float) -> None:
        """Hold back every worker."""
        self._update("not_before = max(not_before, ?)", self.clock.time() + seconds)

    def halt(self, reason: str) -> NoReturn:
        self._halt = self._halt or reason
        self._update("halt = coalesce(halt, ?)", reason)
        raise Halt(self._halt)

    def lift_halt(self) -> None:
        self._halt = None
        self._update("halt = ?", None)

    def _seconds_to_wait(self) -> float:
        wait = (self._store.transact if self._counts else self._store.use)(self._take_turn)
        if self._halt:
            raise Halt(self._halt)
        return wait

    def _take_turn(self, database: sqlite3.Connection) -> float:
        calls, not_before, halt = self._read_state(database)
        calls = max(calls, self._calls_seen)
        self._halt = self._halt or halt or self._budget_error(calls)
        now = self.clock.time()
        if self._halt or not_before > now:
            return max(not_before - now, 0.0)
        if self._counts:
            self._calls_seen = calls + 1
            database.execute(
                "UPDATE judge_runs SET calls = ?, not_before = ? WHERE run = ?",
                [calls + 1, now + self._interval, self._run_id],
            )
        return 0.0

    def _budget_error(self, calls: int) -> str | None:
        if self._budget is None or calls < self._budget:
            return None
        return (
            f"The judge's budget of {plural(self._budget, 'call')} is spent. Raise "
            "--rag-judge-budget, or run again: the replies so far are cached."
        )

    def _read_state(self, database: sqlite3.Connection) -> tuple[int, float, str | None]:
        query = "SELECT calls, not_before, halt FROM judge_runs WHERE run = ?"
        while not (found := database.execute(query, [self._run_id]).fetchall()):
            now = self.clock.time()
            database.execute("DELETE FROM judge_runs WHERE started < ?", [now - _RUNS_KEPT_FOR])
            database.execute(
                "INSERT OR IGNORE INTO judge_runs (run, started) VALUES (?, ?)", [self._run_id, now]
            )
        calls, not_before, halt = found[0]
        return calls, not_before, halt

    def _update(self, assignment: str, value: object) -> None:
        def update(database: sqlite3.Connection) -> None:
            self._read_state(database)
            database.execute(
                f"UPDATE judge_runs SET {assignment} WHERE run = ?", [value, self._run_id]
            )

        self._store.transact(update)
