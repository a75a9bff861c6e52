"""Objects that are found by importing: by MODULE:NAME, or in every module of a package."""

import pkgutil
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from pytest_rag.base.errors import UsageError, describe_exception
from pytest_rag.base.text import one_line

T = TypeVar("T")


def defined_in(package: ModuleType, kind: type[T]) -> Iterator[T]:
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        for value in vars(import_module(module.name)).values():
            if isinstance(value, kind):
                yield value


def imported(name: str, fix: str, *folders: Path) -> Any:
    """The `pytest` command puts no folder of the project on the path, so these are added."""
    sys.path += [folder for folder in map(str, (Path.cwd(), *folders)) if folder not in sys.path]
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        cause = one_line(describe_exception(error)).rstrip(".")
        raise UsageError(f"Can't load {name}: {cause}. {fix}") from error
