"""Chooses once what this process does: collect and run cases, decide, or both."""

from __future__ import annotations

import os
import sys
import threading
import time
from pathlib import Path

import pytest

from pytest_rag.base.garbage import rare_gc
from pytest_rag.plugin.collector import Collector
from pytest_rag.plugin.controller import Controller
from pytest_rag.plugin.internals import workers
from pytest_rag.plugin.invocation import Invocation
from pytest_rag.plugin.link import ChannelLink, Link
from pytest_rag.plugin.terminal import Terminal
from pytest_rag.plugin.worker import Worker

_GRACE_AT_EXIT = 5.0


class Roles:
    def __init__(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "slow: the test takes long or costs money")
        self.invocation = invocation = Invocation(config)
        self.controller: Controller | None = None
        link: Link
        if channel := workers.worker_input(config).get("channel"):
            link = ChannelLink(channel, invocation.finish_responses)
        else:
            link = self.controller = Controller(invocation)
            config.pluginmanager.register(self.controller, "rag-controller")
            config.pluginmanager.register(Terminal(config, self.controller), "rag-terminal")
        self.worker = Worker(invocation, link)
        self.collector = Collector(invocation, self.worker, link)
        config.pluginmanager.register(self.worker, "rag-worker")
        config.pluginmanager.register(self.collector, "rag-collector")

    def end(self, session: pytest.Session, ending: BaseException | None) -> None:
        self.worker.stop()
        if self.worker.has_timed_out:
            _exit_despite_hung_threads(session)
        if self.controller and not isinstance(ending, pytest.UsageError):
            with rare_gc():
                self.controller.end(session, ending)


def _exit_despite_hung_threads(session: pytest.Session) -> None:
    """A call that timed out may still hang in a thread of the system's own.

    This acts only once Python is exiting, so a program that called pytest.main goes on.
    """
    import multiprocessing

    exiting = threading.Event()
    program = Path(sys.argv[0])
    is_pytest = program.stem == "pytest" or program.match("pytest/__main__.py")

    def watch() -> None:
        exiting.wait()
        time.sleep(_GRACE_AT_EXIT)
        if all(each.daemon or each is threading.main_thread() for each in threading.enumerate()):
            return
        print("pytest-rag: a call that timed out still hangs; leaving it behind.", file=sys.stderr)
        sys.stdout.flush()
        sys.stderr.flush()
        for child in multiprocessing.active_children():
            child.kill()
        # Another program's own exit code can't be known, and must not turn into success.
        os._exit(session.exitstatus or int(not is_pytest))

    threading.Thread(target=watch, name="pytest-rag exit", daemon=True).start()
    # The functions of the atexit module run only after every thread has been joined.
    threading._register_atexit(exiting.set)  # type: ignore[attr-defined]
