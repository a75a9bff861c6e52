"""Calls to a user's code, sync or async, that end on time."""

from __future__ import annotations

import contextvars
import inspect
import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")

_ALARM_REPEATS_EVERY = 0.5
_loop_lock = threading.Lock()
_loops_below = contextvars.ContextVar("loops_below", default=0)


class Late(BaseException):
    """The time ran out. Not an Exception, which a user's retry loop would swallow."""


def call(function: Callable[[], T | Awaitable[T]], timeout: float | None = None) -> T:
    """The function's result, awaited if need be. Raises Late after `timeout` seconds."""
    started = time.monotonic()
    if timeout is None or inspect.iscoroutinefunction(function):
        result = function()
    elif hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        result = _under_alarm(function, timeout)
    else:
        result = _finished(in_thread(function), timeout)
    if inspect.isawaitable(result):
        left = None if timeout is None else timeout - (time.monotonic() - started)
        result = _awaited(result, left)
    if timeout is not None and time.monotonic() - started > timeout:
        raise Late
    return result


def in_thread(function: Callable[[], T]) -> Future[T]:
    """Start the function on a daemon thread: a pool's threads would delay exit if they hung."""
    future: Future[T] = Future()
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(settle, future, function), daemon=True).start()
    return future


def settle(future: Future[T], function: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:  # noqa: BLE001 - raised again by whoever waits
            future.set_exception(error)


def _finished(future: Future[T], timeout: float | None) -> T:
    try:
        if not wait([future], timeout).done:
            raise Late
        return future.result()
    finally:
        future.cancel()


def _under_alarm(function: Callable[[], T], timeout: float) -> T:
    """Keeps the call on the main thread, where pdb and SQLite handles work."""

    def interrupt(*_: object) -> None:
        raise Late

    started = time.monotonic()
    earlier_delay, earlier_interval = signal.getitimer(signal.ITIMER_REAL)
    if 0 < earlier_delay <= timeout:
        return function()  # Another plugin's alarm rings first.
    earlier_handler = signal.signal(signal.SIGALRM, interrupt)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, timeout, _ALARM_REPEATS_EVERY)
            return function()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        signal.signal(signal.SIGALRM, earlier_handler)
        if earlier_delay:
            left = max(earlier_delay - (time.monotonic() - started), 0.001)
            signal.setitimer(signal.ITIMER_REAL, left, earlier_interval)


def _awaited(awaitable: Awaitable[T], timeout: float | None) -> T:
    import asyncio

    # A coroutine that calls `score` blocks its loop, so an async metric needs another one.
    depth = _loops_below.get()

    async def outcome() -> tuple[Any, BaseException | None]:
        _loops_below.set(depth + 1)
        # SystemExit and its like would otherwise stop the loop for every later call.
        try:
            return await awaitable, None
        except BaseException as error:  # noqa: BLE001 - raised again below
            return None, error

    with _loop_lock:
        loop = _event_loop(os.getpid(), depth)
    result: T
    result, error = _finished(asyncio.run_coroutine_threadsafe(outcome(), loop), timeout)
    if isinstance(error, asyncio.CancelledError):
        raise RuntimeError("the call was cancelled from within") from error
    if error is not None:
        raise error
    return result


@cache
def _event_loop(process: int, depth: int) -> asyncio.AbstractEventLoop:
    """One loop for the life of a process, since async clients bind to the first that they meet."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    class Daemons(ThreadPoolExecutor):
        """For asyncio.to_thread, whose own pool is small and waits at exit for hung threads."""

        def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
            return in_thread(partial(function, *args, **kwargs))

    loop = asyncio.new_event_loop()
    loop.set_default_executor(Daemons())
    threading.Thread(target=loop.run_forever, name="pytest-rag loop", daemon=True).start()
    return loop
