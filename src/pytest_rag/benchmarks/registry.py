"""The built-in benchmarks, and those that a user has declared in this process."""

from functools import cache

from pytest_rag.base.errors import UsageError
from pytest_rag.base.importing import defined_in
from pytest_rag.benchmarks import published
from pytest_rag.benchmarks.definition import Benchmark

HUB = "hf"

_declared: dict[str, Benchmark] = {}


@cache
def built_in() -> dict[str, Benchmark]:
    return {each.name: each for each in defined_in(published, Benchmark)}


def declare(benchmark: Benchmark) -> None:
    """A later declaration replaces an earlier one, as when a notebook's cell runs again."""
    if benchmark.name.casefold() in (*built_in(), HUB):
        raise UsageError(f"{benchmark.name} is a built-in benchmark. Give yours another name.")
    _declared[benchmark.name] = benchmark


def known() -> dict[str, Benchmark]:
    return {**built_in(), **_declared}
