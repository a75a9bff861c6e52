"""The built-in metrics, and those that a user has declared."""

from functools import cache

from pytest_rag.base import declarations
from pytest_rag.base.errors import UsageError
from pytest_rag.base.importing import defined_in
from pytest_rag.metrics import families
from pytest_rag.metrics.definition import Definition
from pytest_rag.model.rules import NEW_MISSES, PASS_RATE

_LATER = frozenset(
    {"citation_precision", "citation_recall", "completeness", "first_token", "groundedness"}
)
"""These came after the first release, so a user's own metric of that name wins over them."""


@cache
def built_in() -> dict[str, Definition]:
    return {each.name: each for each in defined_in(families, Definition)}


def declare(definition: Definition) -> None:
    if definition.name in (*(built_in().keys() - _LATER), PASS_RATE, NEW_MISSES):
        raise UsageError(f"{definition.name} is a built-in metric. Give yours another name.")
    declarations.declare(definition.name, definition)


def yields(definition: object) -> bool:
    return any(definition is built_in()[name] for name in _LATER)


def known() -> dict[str, Definition]:
    return built_in() | {each.name: each for each in declarations.declared(Definition)}
