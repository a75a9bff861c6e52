"""Daemon threads for blocking calls. Those of concurrent.futures delay exit if a call hangs."""

from __future__ import annotations

import contextvars
import os
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Inbox = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]

_idle: dict[str, list[_Inbox]] = defaultdict(list)
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def in_thread(function: Callable[[], T], pool: str = "") -> Future[T]:
    """Start the function at once, with the caller's context variables.

    A system may keep a connection or a loop for each thread. So a thread is used again, but only
    within its pool.
    """
    future: Future[T] = Future()
    with _lock:
        inbox = _idle[pool].pop() if _idle[pool] else None
    if inbox is None:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=[inbox, pool], daemon=True).start()
    inbox.put((future, partial(contextvars.copy_context().run, function)))
    return future


def end_idle_threads() -> None:
    with _lock:
        while _idle:
            for inbox in _idle.popitem()[1]:
                inbox.put(None)


def _serve(inbox: _Inbox, pool: str) -> None:
    while work := inbox.get():
        deliver = _work_on(*work)
        # Idle first, or the call that this result makes room for would need one more thread.
        with _lock:
            _idle[pool].append(inbox)
        deliver()
        del work, deliver


def _work_on(future: Future[T], function: Callable[[], T]) -> Callable[[], None]:
    if not future.set_running_or_notify_cancel():
        return lambda: None
    try:
        return partial(future.set_result, function())
    except BaseException as error:  # noqa: BLE001 - raised again by whoever waits
        return partial(future.set_exception, error)
