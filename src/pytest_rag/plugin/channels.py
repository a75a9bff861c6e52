"""The controller's channel to each xdist worker. Every xdist run imports this, so it is light."""

from __future__ import annotations

import os
from collections import deque
from typing import Any

import pytest

from pytest_rag.plugin import options
from pytest_rag.plugin.internals import workers
from pytest_rag.settings.table import SETTINGS


class WorkerChannels:
    """A message is a pair of its kind and its content. link.py has the worker's end."""

    def __init__(self) -> None:
        self.inbox: deque[tuple[str, str]] = deque()
        self._channels: dict[Any, Any] = {}

    def connect(self, node: Any) -> None:
        # A remote worker has an environment of its own. The judge's key is not sent to it.
        names = (setting.variable for setting in SETTINGS)
        variables = {name: os.environ[name] for name in names if name in os.environ}
        given = {"run": options.run_id(node.config), "variables": variables}
        self._channels[node] = workers.open_channel(node, given)
        self._channels[node].setcallback(self.inbox.append)

    def send_given(self, node: object, indices: list[int]) -> None:
        self._send(node, ("given", indices))

    def send_stop(self, reason: str) -> None:
        for node in list(self._channels):
            self._send(node, ("stop", reason))

    def send_broken(self, suite_id: str, case_id: str) -> None:
        for node in list(self._channels):
            self._send(node, ("broken", (suite_id, case_id)))

    def send_finished(self, needed: dict[str, bool]) -> None:
        """A remote worker saves responses of its own, which a later run must not resume from.

        Its session has ended by now, but its channel gets this before the order to exit.
        """
        for node in filter(workers.is_remote, list(self._channels)):
            self._send(node, ("finished", needed))

    def _send(self, node: object, message: tuple[str, object]) -> None:
        if node in self._channels:
            try:
                self._channels[node].send(message)
            except OSError:  # The worker is gone, which xdist itself reports.
                del self._channels[node]


CHANNELS = pytest.StashKey[WorkerChannels]()
