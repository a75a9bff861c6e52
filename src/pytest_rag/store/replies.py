"""Replies of models, and the locks that keep two processes from paying for the same one."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from pytest_rag.store.database import DAY, Store

MOST_BYTES = 128 * 2**20

_BYTES_AROUND_A_REPLY = 160
_SECONDS_BETWEEN_TRIES = 0.05


class CachedReply(NamedTuple):
    reply: str
    notices: Sequence[str]


class ReplyCache:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._locks = store.folder / "locks"

    def get(self, key: str) -> CachedReply | None:
        found = self._store.rows(
            "SELECT reply, notices, used FROM judge_replies WHERE key = ?", [key]
        )
        if not found:
            return None
        reply, notices, used = found[0]
        now = time.time()
        if now - used > DAY:
            self._store.change("UPDATE judge_replies SET used = ? WHERE key = ?", [now, key])
        return CachedReply(reply, notices.splitlines())

    def put(self, key: str, cached: CachedReply) -> None:
        self._store.change(
            "INSERT OR REPLACE INTO judge_replies (key, used, notices, reply) VALUES (?, ?, ?, ?)",
            [key, time.time(), "\n".join(cached.notices), cached.reply],
        )

    def forget(self, key: str) -> None:
        self._store.change("DELETE FROM judge_replies WHERE key = ?", [key])

    def progress(self) -> int:
        """A number that changes whenever any worker stores a reply."""
        return self._store.rows("SELECT max(id) FROM judge_replies")[0][0] or 0

    @asynccontextmanager
    async def lock(self, key: str, patience: float) -> AsyncIterator[None]:
        """Wait until no other task or process is asking for this reply.

        That process may be suspended, so give up after `patience` seconds without any new reply.
        """
        path, progress, waited = self._locks / f"{key}.lock", None, 0.0
        # Through the store, which reports a folder that can't be written as a usage error.
        while not (held := self._store.use(lambda _: _try_lock(path))):
            earlier, progress = progress, self.progress()
            waited = waited + _SECONDS_BETWEEN_TRIES if progress == earlier else 0.0
            if waited > patience:
                break
            await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
        with held or nullcontext():
            yield

    def clean_up(self) -> None:
        """Remove the lock files of killed processes, and the oldest replies over the limit."""
        self._store.use(self._clean_up)

    def _clean_up(self, database: sqlite3.Connection) -> None:
        for path in self._locks.glob("*.lock"):
            if held := _try_lock(path):
                held.close()
        if self._store.path.stat().st_size <= MOST_BYTES:
            return
        database.execute(
            """DELETE FROM judge_replies WHERE used < ? AND id IN (
                SELECT id FROM (
                    SELECT id, sum(length(CAST(reply AS BLOB)) + ?)
                        OVER (ORDER BY used DESC, id DESC) AS total
                    FROM judge_replies
                ) WHERE total > ?
            )""",
            # What was used today may be needed by a run that is under way.
            [time.time() - DAY, _BYTES_AROUND_A_REPLY, MOST_BYTES],
        )


def _try_lock(path: Path) -> ExitStack | None:
    """None if the lock is taken. The system frees a lock when its holder dies, even by kill -9."""
    from filelock import FileLock, Timeout

    held = ExitStack()
    try:
        held.enter_context(FileLock(path, timeout=0, thread_local=False))
    except Timeout:
        return None
    held.callback(_remove, path)
    return held


def _remove(lock_file: Path) -> None:
    # Windows can't remove a file that is open. There, filelock removes it after the release.
    with suppress(FileNotFoundError, PermissionError):
        lock_file.unlink()
