"""Finds a suite in a baseline after its test was moved or its golden file was renamed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.result import CaseResult


class _Id(NamedTuple):
    place: str
    function: str
    benchmark: str
    variant: str

    @classmethod
    def of(cls, suite_id: str, benchmark: BenchmarkInfo) -> "_Id":
        test, _, variant = suite_id.partition(f"@{benchmark.name}")
        place, _, function = test.rpartition("::")
        return cls(place, function, benchmark.name, variant)


def former_ids(
    stored: Mapping[str, BaselineSuite],
    suite_id: str,
    benchmark: BenchmarkInfo,
    cases: Sequence[CaseResult],
) -> list[str]:
    """The ids that the suite may have had. With more than one, there is doubt."""
    now = _Id.of(suite_id, benchmark)
    found = {
        key: then
        for key, suite in stored.items()
        if (then := _Id.of(key, suite.benchmark)).function == now.function
        and then.variant == now.variant
        and is_same_benchmark(suite, benchmark, cases)
        and _has_most_rows(suite, cases)
    }
    near = [
        k for k, then in found.items() if then.place == now.place or then.benchmark == now.benchmark
    ]
    return near or list(found)


def is_same_benchmark(
    stored: BaselineSuite, benchmark: BenchmarkInfo, cases: Sequence[CaseResult]
) -> bool:
    """Only a golden set can be renamed. Two published benchmarks may share their questions."""
    old = stored.benchmark
    return old.split == benchmark.split and (
        old.name == benchmark.name
        or (not (old.version or benchmark.version) and _has_most_rows(stored, cases))
    )


def _has_most_rows(stored: BaselineSuite, cases: Sequence[CaseResult]) -> bool:
    hashes = {each for case in cases for each in (case.row_hash, case.hashes.get("question"))}
    kept = sum(row.hashes.get("question", row.row_hash) in hashes for row in stored.cases)
    return 2 * kept > len(stored.cases)
