"""What the runner is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pytest_rag.metrics.bound import Metric
from pytest_rag.model.case import Case
from pytest_rag.model.dataset import Dataset
from pytest_rag.model.doc_ids import DocMatch
from pytest_rag.model.rules import Threshold
from pytest_rag.systems.adapter import Needs


@dataclass(frozen=True)
class Job:
    """One suite's work."""

    dataset: Dataset
    metrics: Mapping[str, Metric]
    match: Metric
    """Tells a reworded answer from a wrong one, whether or not it is among the metrics."""
    thresholds: Sequence[Threshold] = ()
    doc_match: DocMatch = "exact"
    checks_ids: bool = False
    """A rule rests on a retrieval metric, so ids that match nothing must not go unnoticed."""
    is_live: bool = True
    """False for recorded replies, whose latency would be that of a lookup."""
    timeout: float | None = None
    retries: int = 0
    repeats: int = 1
    concurrency: int = 1

    @property
    def needs(self) -> Needs:
        quality = [metric for metric in self.metrics.values() if metric.info.family != "cost"]
        return Needs(
            answer=not quality or any(metric.scorer.needs_answer for metric in quality),
            depth=max((metric.depth for metric in quality if metric.depth), default=None),
        )


@dataclass(frozen=True, eq=False, slots=True)
class Task:
    """Some of a case's metrics. The tasks of one case share its replies."""

    case: Case
    metrics: Sequence[Metric]
