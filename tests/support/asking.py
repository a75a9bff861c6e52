"""Asks a function as a run would, without the run."""

import threading
from pathlib import Path

from pytest_rag.base import calls
from pytest_rag.model.case import Case
from pytest_rag.run.ask import Asker, NoResponse
from pytest_rag.settings.values import Settings
from pytest_rag.systems.adapter import Needs, System


def attempt(ask, timeout=None):
    """`ask` takes the question. What it raises is raised, and a timeout is a TimeoutError."""
    asker = Asker(Settings(Path(), Path(), Path(), {}, timeout=timeout))
    case = Case(id="c", question="Which city?")
    outcome = calls.run(asker.ask(System(ask, Needs()), case, 0, threading.Event()))
    if isinstance(outcome, NoResponse):
        raise outcome.exception or TimeoutError(outcome.message)
    return outcome


def as_response(returned):
    return attempt(lambda question: returned).response
