"""The built-in benchmarks, and those that a user has declared."""

from functools import cache

from pytest_rag.base import declarations
from pytest_rag.base.errors import UsageError
from pytest_rag.base.importing import defined_in
from pytest_rag.benchmarks import published
from pytest_rag.benchmarks.definition import Benchmark

HUB = "hf"


@cache
def built_in() -> dict[str, Benchmark]:
    return {each.name: each for each in defined_in(published, Benchmark)}


def declare(benchmark: Benchmark) -> None:
    if benchmark.name.casefold() in (*built_in(), HUB):
        raise UsageError(f"{benchmark.name} is a built-in benchmark. Give yours another name.")
    declarations.declare(benchmark.name, benchmark)


def known() -> dict[str, Benchmark]:
    return built_in() | {each.name: each for each in declarations.declared(Benchmark)}
