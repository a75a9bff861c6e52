"""Keeps what a case prints or logs ahead of its turn for that case's own item."""

from __future__ import annotations

import copy
import logging
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_rag.plugin.internals import reporting
from pytest_rag.run.plan import Task
from pytest_rag.run.runner import current_task

_IS_BUFFERED = "rag_is_buffered"


class OutputBuffers(logging.Handler):
    """As a handler it comes before pytest's, and marks the records that they will get later."""

    def __init__(self) -> None:
        super().__init__()
        self._uncaptured = _streams()
        self._patched: list[Any] = []
        self._filtered: set[logging.Handler] = set()
        self._buffers: dict[Task, list[Callable[[], object]]] = {}
        self._begun: set[Task] = set()
        self._buffers_lock = threading.RLock()

    def begin_turn(self, task: Task) -> None:
        """Write out what the task has buffered, and buffer no more of it."""
        self._install()
        with self._buffers_lock:
            self._begun.add(task)
            for write in self._buffers.pop(task, ()):
                write()

    def uninstall(self) -> None:
        while self._patched:
            del self._patched.pop().write
        logging.root.removeHandler(self)
        while self._filtered:
            self._filtered.pop().removeFilter(_is_due)

    def emit(self, record: logging.LogRecord) -> None:
        if current_task.get() and self._buffer(partial(_log, copy.copy(record))):
            setattr(record, _IS_BUFFERED, True)

    def _install(self) -> None:
        """For each item, since pytest swaps its streams and log handlers between phases."""
        for name, stream in (*self._uncaptured, *_streams()):
            if "write" not in getattr(stream, "__dict__", ["write"]):
                stream.write = partial(self._write, name, stream.write)
                self._patched.append(stream)
        if self not in logging.root.handlers:
            logging.root.handlers.insert(0, self)
        for handler in reporting.log_handlers():
            handler.addFilter(_is_due)
            self._filtered.add(handler)

    def _write(self, name: str, write: Callable[[str], int], text: str) -> int:
        return len(text) if self._buffer(lambda: getattr(sys, name).write(text)) else write(text)

    def _buffer(self, write: Callable[[], object]) -> bool:
        task = current_task.get()
        # Before the lock too: the caller may hold a log handler's, which `begin_turn` needs.
        if task is None or task in self._begun:
            return False
        with self._buffers_lock:
            if task in self._begun:
                return False
            self._buffers.setdefault(task, []).append(write)
            return True


def _streams() -> list[tuple[str, Any]]:
    return [(name, getattr(sys, name)) for name in ("stdout", "stderr")]


def _is_due(record: logging.LogRecord) -> bool:
    return not hasattr(record, _IS_BUFFERED)


def _log(record: logging.LogRecord) -> None:
    for handler in reporting.log_handlers():
        if record.levelno >= handler.level:
            handler.handle(record)
