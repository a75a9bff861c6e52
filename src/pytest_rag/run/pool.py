"""Work done on at most N threads, in the order given."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any


def settle(future: Future[Any], function: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:  # noqa: BLE001 - raised again by whoever waits
            future.set_exception(error)


class Pool:
    """Its threads are daemons: those of concurrent.futures would delay exit if a call hung.

    A pool of one has no thread. It works at once on the caller's, where pdb and SQLite work.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._threads = 0
        self._lock = threading.Lock()
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()

    def submit(self, future: Future[Any], work: Callable[[], Any]) -> None:
        if self._size == 1 or future.cancelled():
            settle(future, work)
            return
        with self._lock:
            self._queue.put((future, work))
            if self._threads < self._size:
                self._threads += 1
                threading.Thread(target=_serve, args=[self._queue], daemon=True).start()

    def dismiss(self) -> None:
        """Let the threads go once they are free. Later work gets new ones."""
        with self._lock:
            for _ in range(self._threads):
                self._queue.put(None)
            self._queue, self._threads = SimpleQueue(), 0


def _serve(queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]) -> None:
    while entry := queue.get():
        settle(*entry)
