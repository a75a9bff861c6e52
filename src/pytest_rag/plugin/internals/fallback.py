"""Where a release lacks a part whose name starts with an underscore, the plugin falls back on that
package's own behaviour, with a notice.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import pytest

P = ParamSpec("P")
T = TypeVar("T")

_UNEXPECTED = pytest.StashKey[set[str]]()


def note_unexpected(config: pytest.Config, package: str) -> None:
    config.stash.setdefault(_UNEXPECTED, set()).add(package)


def unexpected_packages(config: pytest.Config) -> list[str]:
    return sorted(config.stash.get(_UNEXPECTED, ()))


def or_else(fallback: Callable[..., Any]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """The function's first argument is the config, or has one."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
            try:
                return function(*args, **kwargs)
            except (AttributeError, ImportError, LookupError, TypeError):
                config: Any = getattr(args[0], "config", args[0])
                note_unexpected(config, "pytest")
                result: T = fallback(*args, **kwargs)
                return result

        return guarded

    return decorate
