"""xdist's workers, and how it stops them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import pytest


def open_channel(node: Any, given: Mapping[str, object]) -> Any:
    """The worker finds the channel's other end, and what else is given, in `worker_input`."""
    channel = node.gateway.newchannel()
    node.workerinput["rag"] = {**given, "channel": channel}
    return channel


def worker_input(config: pytest.Config) -> dict[str, Any]:
    """Empty unless this process is a worker."""
    given: dict[str, Any] = getattr(config, "workerinput", {}).get("rag", {})
    return given


def is_remote(node: Any) -> bool:
    return bool(not node.gateway.spec.popen or node.gateway.spec.chdir)


def is_crash(report: pytest.TestReport) -> bool:
    return str(report.when) == "???"


def uses_loadgroup(config: pytest.Config) -> bool:
    return getattr(config.option, "loadgroup", False)


def without_group(node_id: str) -> str:
    """Without what xdist 3.8 appends under --dist=loadgroup."""
    return re.sub(r"(?<=\])@[^\]]*$", "", node_id)


def xdist_stop_reason(config: pytest.Config) -> str:
    return str(getattr(config.pluginmanager.get_plugin("dsession"), "shouldstop", "") or "")


def fail_if_interrupted_by_xdist(session: pytest.Session, ending: object, reason: str) -> None:
    """xdist calls every stop an interruption, which has another exit code."""
    if type(ending).__name__ == "Interrupted":
        raise session.Failed(reason)
