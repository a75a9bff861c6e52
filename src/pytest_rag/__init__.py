"""Tell whether a change made a RAG system worse."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_rag.base.errors import UsageError
    from pytest_rag.benchmarks.custom import benchmark
    from pytest_rag.benchmarks.definition import Benchmark
    from pytest_rag.metrics.custom import metric
    from pytest_rag.metrics.judging.llm_judge import llm_judge
    from pytest_rag.model.case import Case
    from pytest_rag.model.corpus import Corpus, Document
    from pytest_rag.model.report import Report
    from pytest_rag.model.response import Context, Response
    from pytest_rag.model.score import Score
    from pytest_rag.run.evaluate import evaluate
    from pytest_rag.run.score_one import score

__all__ = [
    "Benchmark",
    "Case",
    "Context",
    "Corpus",
    "Document",
    "Report",
    "Response",
    "Score",
    "UsageError",
    "benchmark",
    "evaluate",
    "llm_judge",
    "metric",
    "score",
]

# pytest imports this package in every run, so a name is loaded only when it is first used.
_HOMES = {
    "Benchmark": "benchmarks.definition",
    "Case": "model.case",
    "Context": "model.response",
    "Corpus": "model.corpus",
    "Document": "model.corpus",
    "Report": "model.report",
    "Response": "model.response",
    "Score": "model.score",
    "UsageError": "base.errors",
    "benchmark": "benchmarks.custom",
    "evaluate": "run.evaluate",
    "llm_judge": "metrics.judging.llm_judge",
    "metric": "metrics.custom",
    "score": "run.score_one",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
