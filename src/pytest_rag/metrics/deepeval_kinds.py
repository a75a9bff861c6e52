"""What is known of a deepeval metric before it runs: what it reads and what it costs."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.importing import imported
from pytest_rag.base.text import one_line

# The fields of a deepeval test case.
INPUT = "input"
ANSWER = "actual_output"
EXPECTED = "expected_output"
RETRIEVED = "retrieval_context"
CONTEXT = "context"
FIELDS = (INPUT, ANSWER, EXPECTED, RETRIEVED, CONTEXT)

GEVAL = "deepeval.metrics:GEval"

_ASSUMED_CONTEXTS = 10
_ASSUMED_CALLS = 4


@dataclass(frozen=True)
class Kind:
    target: str
    """The class or function that makes the metric, as module:attribute."""
    needs: Collection[str]
    calls: int
    one_verdict_for: str | None = None
    """The list, on the test case or on the metric, that the judge's verdicts must match."""
    defaults: Mapping[str, Any] = field(default_factory=dict)


def _kind(name: str, needs: Collection[str], *traits: Any) -> tuple[str, Kind]:
    return name, Kind(f"deepeval.metrics:{name}Metric", needs, *traits)


KINDS = dict(
    [
        _kind("AnswerRelevancy", [ANSWER], 3, "statements"),
        _kind("ContextualPrecision", [RETRIEVED, EXPECTED], 2, RETRIEVED),
        _kind("ContextualRecall", [RETRIEVED, EXPECTED], 2),
        _kind("ContextualRelevancy", [RETRIEVED], 1),
        # Left to itself, deepeval passes a claim that the contexts never mention.
        _kind(
            "Faithfulness", [ANSWER, RETRIEVED], 4, "claims", {"penalize_ambiguous_claims": True}
        ),
        ("GEval", Kind(GEVAL, [ANSWER], 2, defaults={"name": "GEval"})),
        _kind("Hallucination", [ANSWER, CONTEXT], 2, CONTEXT),
    ]
)


def library_kind(name: str, options: Mapping[str, Any], cutoff: int | None) -> Kind:
    """The name may be in any case, with underscores or with Metric at its end."""
    folded = name.casefold().replace("_", "").replace("-", "").removesuffix("metric")
    known = next((each for each in KINDS if each.casefold() == folded), None)
    if known is None:
        raise UsageError(
            f"There is no metric deepeval:{name}.{suggest(name, KINDS)} Name one of "
            f"{', '.join(KINDS)}, or any other class as deepeval:MODULE:CLASS."
        )
    kind = KINDS[known]
    if known == "ContextualRelevancy":
        return replace(kind, calls=kind.calls + (cutoff or _ASSUMED_CONTEXTS))
    return _geval(kind, options) if known == "GEval" else kind


def _geval(kind: Kind, options: Mapping[str, Any]) -> Kind:
    steps = options.get("evaluation_steps")
    if not (options.get("criteria") or steps) or not isinstance(steps, list | None):
        raise UsageError(
            'deepeval:GEval needs to know how to grade: write deepeval:GEval(criteria="...") '
            'or deepeval:GEval(evaluation_steps=["...", "..."]).'
        )
    needs = options.get("evaluation_params", kind.needs)
    if not isinstance(needs, list) or any(name not in FIELDS for name in needs):
        raise UsageError(
            f"deepeval:GEval: evaluation_params can't be {one_line(str(needs), 60)}. "
            f"Give a list of any of {', '.join(FIELDS)}."
        )
    return replace(kind, needs=needs, calls=1 if steps else 2)


def users_kind(target: str) -> Kind:
    declared = getattr(factory(target), "_required_params", None)
    fields = declared if isinstance(declared, list) else []
    names = [str(getattr(each, "value", each)) for each in fields]
    return Kind(target, names or [ANSWER], _ASSUMED_CALLS)


def factory(target: str) -> Callable[..., Any]:
    found: Callable[..., Any] = imported(target, "Write deepeval:MODULE:CLASS.")
    if not callable(found):
        raise UsageError(
            f"deepeval:{target} is a {type(found).__name__} object, and each case needs a new "
            "metric. Name its class, or a function of `model` that makes one."
        )
    return found
