"""Runs the package's coroutines, and calls a user's code, sync or async, within a timeout.

Asking and scoring are coroutines. `start` puts one on the package's event loop, where many wait at
once. `run` takes the same coroutine through on the calling thread, where pdb and SQLite work.
A user's coroutines have a loop of their own, so that one that blocks can't stop the timeouts.
"""

from __future__ import annotations

import contextvars
import inspect
import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent import futures
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

from pytest_rag.base.threads import in_thread

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")

_ALARM_REPEATS_EVERY = 0.5
_OWN_LOOP = "pytest-rag loop"
_loop_lock = threading.Lock()
_loops_below = contextvars.ContextVar("loops_below", default=0)
_Inbox = SimpleQueue[Callable[[], object] | None]
_waiting_thread: contextvars.ContextVar[_Inbox | None] = contextvars.ContextVar(
    "waiting", default=None
)
# Out of the reach of freezegun, under which the loop's timers would never be due.
_real_clock = partial(time.monotonic)


class Timeout(BaseException):
    """Not an Exception, which a user's retry loop would swallow."""


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that awaits only through this module. Each wait blocks this thread."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    coroutine.close()
    raise RuntimeError("a coroutine that needs the event loop must go through on_loop")


def start(coroutine: Coroutine[Any, Any, T], here: bool = False) -> Future[T]:
    """Start it on the package's loop or, if `here` is set, run it to its end on this thread."""
    return _run_into(Future(), coroutine) if here else _schedule(coroutine, _OWN_LOOP)


def start_loop() -> None:
    """Ahead of its first use: a loop needs a socket, which a plugin may forbid during tests."""
    _loop(_OWN_LOOP)


def _run_into(future: Future[T], coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    try:
        future.set_result(run(coroutine))
    except BaseException as error:  # noqa: BLE001 - raised again by whoever waits
        future.set_exception(error)
    return future


async def on_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """Await a coroutine that uses asyncio itself, also from one that `run` is running.

    In that case, its calls to a user's code still happen on this thread.
    """
    if _is_on_own_loop():
        return await coroutine
    inbox: _Inbox = SimpleQueue()
    token = _waiting_thread.set(inbox)
    future = start(coroutine)
    _waiting_thread.reset(token)
    future.add_done_callback(lambda _: inbox.put(None))
    try:
        while work := inbox.get():
            work()
        return future.result()
    finally:
        future.cancel()


async def wait(future: Future[T], timeout: float | None = None) -> T:
    if not future.done():
        if _is_on_own_loop():
            await _until_done(future, timeout)
        else:
            futures.wait([future], timeout)
    if not future.done():
        raise Timeout
    return future.result()


async def call(function: Callable[[], T | Awaitable[T]], timeout: float | None = None) -> T:
    """Call a user's function, or one that may block. Raises Timeout after `timeout` seconds."""
    return (await timed_call(function, timeout))[0]


async def timed_call(
    function: Callable[[], T | Awaitable[T]], timeout: float | None = None, pool: str = ""
) -> tuple[T, float]:
    """Also give the seconds that it took, without the time spent in our own queues."""
    result: Any
    if _is_on_own_loop() and (inbox := _waiting_thread.get()):
        handed_back: Future[tuple[T, float]] = Future()
        inbox.put(lambda: _run_into(handed_back, timed_call(function, timeout)))
        return await wait(handed_back)
    if _is_on_own_loop() and inspect.iscoroutinefunction(function):
        result, seconds = function(), 0.0
    elif _is_on_own_loop() or (timeout is not None and not _can_set_alarm()):
        result, seconds = await wait(in_thread(partial(_timed, function), pool), timeout)
    else:
        result, seconds = _timed(function) if timeout is None else _under_alarm(function, timeout)
    if inspect.isawaitable(result):
        # A coroutine that calls `score` blocks its loop, so an async metric needs another one.
        future = _schedule(_timed_await(result), f"pytest-rag user loop {_loops_below.get()}")
        try:
            result, more = await wait(future, timeout and timeout - seconds)
        finally:
            future.cancel()
        seconds += more
    if timeout is not None and seconds > timeout:
        raise Timeout
    return result, seconds


def _timed(function: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    return function(), time.perf_counter() - started


async def _timed_await(awaitable: Awaitable[T]) -> tuple[T, float]:
    _loops_below.set(_loops_below.get() + 1)
    started = time.perf_counter()
    return await awaitable, time.perf_counter() - started


def _can_set_alarm() -> bool:
    return hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()


def _under_alarm(function: Callable[[], T], timeout: float) -> tuple[T, float]:
    def interrupt(*_: object) -> None:
        raise Timeout

    started = time.monotonic()
    earlier_delay, earlier_interval = signal.getitimer(signal.ITIMER_REAL)
    if 0 < earlier_delay <= timeout:
        return _timed(function)  # Another plugin's alarm rings first.
    earlier_handler = signal.signal(signal.SIGALRM, interrupt)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, timeout, _ALARM_REPEATS_EVERY)
            return _timed(function)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        signal.signal(signal.SIGALRM, earlier_handler)
        if earlier_delay:
            left = max(earlier_delay - (time.monotonic() - started), 0.001)
            signal.setitimer(signal.ITIMER_REAL, left, earlier_interval)


def _is_on_own_loop() -> bool:
    return threading.current_thread().name == _OWN_LOOP


async def _until_done(future: Future[Any], timeout: float | None) -> None:
    import asyncio

    loop, done = asyncio.get_running_loop(), asyncio.Event()
    future.add_done_callback(lambda _: loop.call_soon_threadsafe(done.set))
    timer = None if timeout is None else loop.call_later(timeout, done.set)
    await done.wait()
    if timer:
        timer.cancel()


def _schedule(awaitable: Awaitable[T], loop_name: str) -> Future[T]:
    """Cancelling the future cancels the task."""
    import asyncio

    future: Future[T] = Future()
    loop = _loop(loop_name)

    async def deliver() -> None:
        task = asyncio.current_task()
        assert task is not None
        future.add_done_callback(
            lambda _: future.cancelled() and loop.call_soon_threadsafe(task.cancel)
        )
        with suppress(InvalidStateError):  # The future was cancelled, so nobody waits for it.
            try:
                future.set_result(await awaitable)
            except asyncio.CancelledError:
                future.set_exception(RuntimeError("the call was cancelled from within"))
            except BaseException as error:  # noqa: BLE001 - SystemExit would stop the loop
                future.set_exception(error)

    loop.call_soon_threadsafe(loop.create_task, deliver())
    return future


def _loop(name: str) -> asyncio.AbstractEventLoop:
    with _loop_lock:
        return _new_loop(os.getpid(), name)


@cache
def _new_loop(process: int, name: str) -> asyncio.AbstractEventLoop:
    """A loop lives as long as its process, since async clients bind to the first that they meet."""
    import asyncio

    class Daemons(futures.ThreadPoolExecutor):
        """For asyncio.to_thread, whose own pool is small and waits at exit for hung threads."""

        def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
            return in_thread(partial(function, *args, **kwargs), name)

    loop = asyncio.new_event_loop()
    loop.set_default_executor(Daemons())
    if name == _OWN_LOOP:
        vars(loop)["time"] = _real_clock
    threading.Thread(target=loop.run_forever, name=name, daemon=True).start()
    return loop
