"""The built-in metrics, and those that a user has declared in this process."""

from functools import cache

from pytest_rag.base.errors import UsageError
from pytest_rag.base.importing import defined_in
from pytest_rag.metrics import families
from pytest_rag.metrics.definition import Definition
from pytest_rag.model.rules import NEW_MISSES, PASS_RATE

_declared: dict[str, Definition] = {}


@cache
def built_in() -> dict[str, Definition]:
    return {each.name: each for each in defined_in(families, Definition)}


def declare(definition: Definition) -> None:
    """A later declaration replaces an earlier one, as when a notebook's cell runs again."""
    if definition.name in (*built_in(), PASS_RATE, NEW_MISSES):
        raise UsageError(f"{definition.name} is a built-in metric. Give yours another name.")
    _declared[definition.name] = definition


def known() -> dict[str, Definition]:
    return {**built_in(), **_declared}
