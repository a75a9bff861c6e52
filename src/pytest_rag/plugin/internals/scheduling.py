"""Extends xdist's schedulers, so that cases stay together and workers can work ahead."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

import pytest

from pytest_rag.plugin.internals.fallback import note_unexpected

if TYPE_CHECKING:
    from xdist.scheduler import LoadScheduling as _Scheduler
else:
    _Scheduler = object


def extend_scheduler(
    config: pytest.Config,
    units: Mapping[str, object],
    window: int | None,
    on_given: Callable[[Any, list[int]], None],
) -> None:
    """Called once cases are known to be selected, and before the first item is handed out.

    `units` has each case's node id. Neighbouring items of one unit go to the same worker.
    """
    extension = _EXTENSIONS.get(config.getoption("dist"))
    scheduler = getattr(config.pluginmanager.get_plugin("dsession"), "sched", None)
    own = type(scheduler)
    if extension is None or not (scheduler is None or own.__module__.startswith("xdist.")):
        return  # Another plugin's scheduler is left alone.
    if all(_has(scheduler, part) for part in ("config", *extension.EXPECTS)):
        scheduler.__class__ = type(own.__name__, (extension, own), {})
        vars(scheduler).update(rag_units=units, rag_window=window, rag_on_given=on_given)
    else:
        note_unexpected(config, "pytest-xdist")


def _has(scheduler: object, part: str) -> bool:
    name, is_method, parameters = part.removesuffix(")").partition("(")
    if not is_method:
        return hasattr(scheduler, name)
    method = getattr(scheduler, name, None)
    return callable(method) and ", ".join(inspect.signature(method).parameters) == parameters


class _Load(_Scheduler):  # type: ignore[misc]
    """Keeps units whole, and tells each worker what it was given, which lets it work ahead."""

    EXPECTS = (
        *("pending", "node2pending", "collection"),
        *("remove_node(node)", "check_schedule(node, duration)", "_send_tests(node, num)"),
    )

    _suspects: frozenset[int] = frozenset()
    """What dead workers held. Asked ahead again, one would kill worker after worker."""

    def remove_node(self, node: Any) -> Any:
        self._suspects = self._suspects.union(self.node2pending[node])
        return super().remove_node(node)

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        window = self.rag_window
        if window is None or node.shutting_down or not self.pending:
            super().check_schedule(node, duration)
        elif (room := self._share(window) - len(self.node2pending[node])) > 0:
            self._hand_over(node, room)

    def _send_tests(self, node: Any, num: int) -> None:
        if self.rag_window is None or num == 1:
            self._hand_over(node, num)
        else:
            self._hand_over(node, self._share(self.rag_window))

    def _share(self, window: int) -> int:
        """Never more than an equal part of what is left, so that all workers end together."""
        left = len(self.pending) + sum(map(len, self.node2pending.values()))
        return max(2, min(window, math.ceil(left / len(self.node2pending))))

    def _hand_over(self, node: Any, count: int) -> None:
        while 0 < count < len(self.pending) and self._unit(count) == self._unit(count - 1):
            count += 1
        trusted = [index for index in self.pending[:count] if index not in self._suspects]
        self.rag_on_given(node, trusted)
        super()._send_tests(node, count)

    def _unit(self, place: int) -> object:
        assert self.collection is not None
        node_id = self.collection[self.pending[place]]
        return self.rag_units.get(node_id, place)


class _Scope(_Scheduler):  # type: ignore[misc]
    """xdist would give a case that killed its worker to the next, until no worker was left."""

    EXPECTS = ("assigned_work", "remove_node(node)", "_reschedule(node)", "_pending_of(workload)")

    def remove_node(self, node: Any) -> Any:
        cases = self.rag_units
        scopes = self.assigned_work[node].values()
        unfinished = ((scope, name) for scope in scopes for name, done in scope.items() if not done)
        for scope, name in islice(unfinished, 1):
            node_id = name if name in cases else name.rpartition("@")[0]  # loadgroup adds "@group".
            if node_id in cases:
                scope[name] = True
                self._drop_finished_scopes(node)
                super().remove_node(node)
                return node_id
        return super().remove_node(node)

    def _drop_finished_scopes(self, node: Any) -> None:
        """xdist 3.8 would hand them out again, and wait for ever for their results."""
        work = self.assigned_work[node]
        self.assigned_work[node] = {
            name: scope for name, scope in work.items() if not all(scope.values())
        }

    def _reschedule(self, node: Any) -> None:
        super()._reschedule(node)
        # A worker starts an item only once it knows the next; xdist 3.8 sends a new one only one.
        if self._pending_of(self.assigned_work[node]) == 1:
            super()._reschedule(node)


_EXTENSIONS: dict[str, Any] = {
    "load": _Load,
    **dict.fromkeys(("loadscope", "loadfile", "loadgroup"), _Scope),
}
