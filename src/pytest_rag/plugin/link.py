"""What a process that runs cases tells the one that decides."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from pytest_rag.model.base import Frozen
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.report import Suite

RESULT_ATTRIBUTE = "rag_result"
"""A result travels as one JSON string under this name, on its item's report."""


class CollectedSuite(Frozen):
    """xdist's controller collects nothing, so this is all that it knows of a suite."""

    suite: Suite
    baseline: BaselineSuite | None
    save_to: str | None
    resumes: bool
    is_part: bool
    module: str
    """The node id of the file under which its gates are logged."""
    items: dict[str, tuple[str, str]]
    """For each selected item, by node id: its case, and the unit that stays on one worker."""
    left_out: list[str]
    """The node ids of its other items."""
    window: int | None
    """How many items a worker should hold at a time, if that matters."""
    may_be_skipped: bool
    """Nothing is missing if every one of its items is skipped."""


class Collection(Frozen):
    suites: list[CollectedSuite]
    unmet: list[str]
    """What the run asked for, and no selected item provides."""


class Link(Protocol):
    given: Sequence[int] | None
    """The indices of the items that this process has been given so far. None: all of them."""
    stop_reason: str | None
    broken: deque[tuple[str, str]]
    """The ids of the suite and the case, for each broken one that is yet to be noted."""

    def announce(self, collection: Collection) -> None: ...
    def reject(self, message: str) -> None: ...


class ChannelLink:
    """An xdist worker's end of its channel."""

    def __init__(self, channel: Any, on_finished: Callable[[dict[str, bool]], None]) -> None:
        self.stop_reason: str | None = None
        self.broken: deque[tuple[str, str]] = deque()
        self._given: list[int] = []
        self.given: Sequence[int] | None = self._given
        self._on_finished = on_finished
        self._channel = channel
        channel.setcallback(self._receive)

    def announce(self, collection: Collection) -> None:
        self._channel.send(("collection", collection.model_dump_json()))

    def reject(self, message: str) -> None:
        self._channel.send(("usage error", message.encode(errors="replace").decode()))

    def _receive(self, message: tuple[str, Any]) -> None:
        kind, content = message
        if kind == "given":
            self._given += content
        elif kind == "broken":
            self.broken.append(content)
        elif kind == "finished":
            self._on_finished(content)
        else:
            self.stop_reason = content
