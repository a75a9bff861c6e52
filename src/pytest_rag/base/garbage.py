"""Keeps Python's collector from walking, again and again, objects that live as long as the run."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_gc() -> Iterator[None]:
    """For work that makes many objects and little garbage. No test may run inside it."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
