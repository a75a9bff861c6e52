"""Optional dependencies, and the heavy objects that are loaded from them."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, TypeVar

from pytest_rag.base.errors import UsageError, describe_exception
from pytest_rag.base.text import one_line

T = TypeVar("T")

_lock = threading.Lock()


def require(module: str, extra: str, feature: str) -> None:
    """Reject a feature whose extra is missing. The module is not imported: that takes seconds."""
    if not installed(module):
        raise UsageError(
            f"{feature} needs {module}, which is not installed. "
            f'Install the extra: pip install "pytest-rag[{extra}]".'
        )


def installed(module: str) -> bool:
    spec = find_spec(module.partition(".")[0])
    # Any folder on the path, such as a project's own evaluate/, is found as a namespace package.
    return spec is not None and spec.origin is not None


@contextmanager
def borrowed(load: Callable[..., T], *arguments: Hashable) -> Iterator[T]:
    """The result of `load`, cached for the process. Only one thread can use it at a time.

    Neither tokenizers nor evaluate's modules can be shared between threads.
    """
    with _lock:
        yield _loaded(load, *arguments)


@cache
def _loaded(load: Callable[..., Any], *arguments: Hashable) -> Any:
    return load(*arguments)


@contextmanager
def loading(subject: str, fix: str) -> Iterator[None]:
    """These libraries raise errors of every type for a wrong name or a missing network."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        cause = one_line(describe_exception(error), 300).rstrip(".")
        raise UsageError(f"Can't load {subject}: {cause}. {fix}") from error
