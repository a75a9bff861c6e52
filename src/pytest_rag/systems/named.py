"""A system that a setting names, in place of the fixture."""

import inspect
from pathlib import Path

from pytest_rag.base.errors import UsageError, describe_exception, suggest
from pytest_rag.base.importing import imported

BUILT_IN = "bm25"


def named_system(name: str, root: Path) -> object:
    """bm25, or MODULE:NAME for a function, an object, a class or a function that makes one."""
    if name == BUILT_IN:
        from pytest_rag.systems.bm25 import BM25

        return BM25()
    module_name, _, attribute = name.rpartition(":")
    if not (module_name and attribute):
        raise UsageError(
            f"There is no system {name!r}.{suggest(name, [BUILT_IN])} "
            "Write --rag-system=bm25 or --rag-system=MODULE:NAME."
        )
    module_name = module_name.removesuffix(".py").replace("/", ".")
    fix = "--rag-system=MODULE:NAME names something that imports from the project's root."
    found = imported(f"{module_name}:{attribute}", fix, root)
    try:
        return found() if _makes_a_system(found) else found
    except Exception as error:
        cause = describe_exception(error)
        raise UsageError(f"{name}() raised {cause}. Fix it, or name the system itself.") from error


def _makes_a_system(found: object) -> bool:
    takes_nothing = inspect.isfunction(found) and not inspect.signature(found).parameters
    return inspect.isclass(found) or takes_nothing
