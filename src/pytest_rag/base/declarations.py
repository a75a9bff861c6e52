"""What the decorators have declared. The catalog offers it through the hooks, as a plugin would."""

import sys
from collections.abc import Callable
from traceback import walk_stack
from typing import TypeVar

T = TypeVar("T")


_declarations: dict[tuple[type, str], tuple[object, bool]] = {}
"""Each value, and whether a conftest declared it."""


def declare(name: str, value: object) -> None:
    """A later declaration replaces an earlier one, as when a notebook's cell runs again."""
    callers = (
        frame.f_globals.get("__name__")
        for frame, _ in walk_stack(sys._getframe())
        if frame.f_code.co_name == "<module>" or frame.f_globals.get("__name__") == "conftest"
    )
    _declarations[type(value), name] = value, next(callers, None) == "conftest"


def declared(kind: type[T]) -> list[T]:
    return [value for value, _ in list(_declarations.values()) if isinstance(value, kind)]


def begin_run() -> Callable[[], None]:
    """Returns a function that forgets what conftest files have declared since.

    pytest executes those again in each run. Any other module stays imported, so what it declared
    must stay too.
    """
    before = dict(_declarations)

    def end_run() -> None:
        kept = {key: (value, False) for key, (value, ends) in _declarations.items() if not ends}
        _declarations.clear()
        _declarations.update(before | kept)

    return end_run
