"""What a built-in metric checks. A stored report keeps only its name, so the name must tell."""

from functools import cache
from typing import Literal

from pytest_rag.base.errors import UsageError
from pytest_rag.model.score import MetricInfo
from pytest_rag.model.spec import parse_spec

Kind = Literal["right_or_wrong", "word_overlap", "grounding", "contexts", "abstention"]
Stage = Literal["answers", "retrieval", "abstention"]

# By name and subset.
_KINDS: dict[tuple[str, str | None], Kind] = {
    ("match", None): "right_or_wrong",
    ("correctness", None): "right_or_wrong",
    ("em", None): "word_overlap",
    ("f1", None): "word_overlap",
    ("contains", None): "word_overlap",
    ("bleu1", None): "word_overlap",
    ("bleu4", None): "word_overlap",
    ("rouge1", None): "word_overlap",
    ("rouge2", None): "word_overlap",
    ("rougeL", None): "word_overlap",
    ("groundedness", None): "grounding",
    ("faithfulness", None): "grounding",
    ("abstention", None): "abstention",
    ("context_relevancy", None): "contexts",
    ("context_coverage", None): "contexts",
    ("deepeval", "ContextualPrecision"): "contexts",
    ("deepeval", "ContextualRecall"): "contexts",
    ("deepeval", "ContextualRelevancy"): "contexts",
}


@cache
def kind_of(metric: str) -> Kind | None:
    try:
        spec = parse_spec(metric)
    except UsageError:  # A stored name may be masked or edited. It is no built-in one then.
        return None
    return _KINDS.get((spec.name, spec.subset and spec.subset.removesuffix("Metric")))


def stage_of(metric: str, info: MetricInfo) -> Stage | None:
    """The part of the system's work that is scored. A user's own function may score anything."""
    if info.family in ("cost", "custom"):
        return None
    if info.family == "retrieval" or kind_of(metric) == "contexts":
        return "retrieval"
    return "abstention" if kind_of(metric) == "abstention" else "answers"
