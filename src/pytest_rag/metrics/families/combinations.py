"""Metrics made of other metrics. With judged members, they are a panel of judges."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from pytest_rag.base.errors import UsageError
from pytest_rag.metrics.definition import Attempt, MetricFailure, Scorer, Setup, defines
from pytest_rag.metrics.metric import Metric, bind_one
from pytest_rag.model.score import JudgeUsage, Score

Members = Annotated[list[str], Field(min_length=1)]


@defines("weighted_mean", "custom")
def weighted_mean(
    setup: Setup, *, of: Members, weights: list[NonNegativeFloat] | None = None
) -> Scorer:
    """The mean of other metrics, each scaled so that 0 is its worst and 1 its best."""
    shares = [1.0] * len(of) if weights is None else weights
    if len(shares) != len(of) or not any(shares):
        raise UsageError(
            "weighted_mean needs one weight for each metric, and one above 0, "
            "as in weighted_mean(of=[match,f1],weights=[3,1])."
        )

    def mean(values: list[float]) -> float:
        return sum(value * share for value, share in zip(values, shares, strict=True)) / sum(shares)

    return _combined(of, setup, mean)


@defines("majority_vote", "custom", aliases=("vote",))
def majority_vote(
    setup: Setup, *, of: Members, at: Annotated[float, Field(gt=0, le=1)] = 0.5
) -> Scorer:
    """1 when more than half of some other metrics pass."""
    return _combined(of, setup, lambda values: 2 * sum(each >= at for each in values) > len(values))


def _combined(names: list[str], setup: Setup, combine: Callable[[list[float]], float]) -> Scorer:
    members = [_member(name, setup) for name in names]

    def prepare() -> None:
        for member in members:
            member.prepare()

    async def measure(attempt: Attempt) -> Score:
        usage, values, reasons = None, [], []
        for member in members:
            score = await member.score(attempt)
            usage = JudgeUsage.total([usage, score.usage])
            if score.failed:
                raise MetricFailure(f"{member.name} failed: {score.reason}", usage)
            if score.value is None:
                return Score(None, f"{member.name}: {score.reason}", usage=usage)
            values.append(_scaled(score.value, member))
            why = f" ({score.reason})" if score.reason else ""
            reasons.append(f"{member.name} {score.value:.3g}{why}")
        return Score(float(combine(values)), "; ".join(reasons), usage=usage)

    return Scorer(
        measure,
        lacks=lambda case: next(filter(None, (each.lacks(case) for each in members)), None),
        prepare=prepare,
        shaped_by={"of": [member.info.signature for member in members]},
        needs_answer=any(member.needs_answer for member in members),
        reads={part for member in members for part in member.reads},
        depends_on={each for member in members for each in member.info.depends_on},
        depth=max(member.depth or 0 for member in members) or None,
        judge_calls=sum(member.judge_calls for member in members),
    )


def _member(name: str, setup: Setup) -> Metric:
    member = bind_one(name, setup)
    if member.info.whole_suite:
        raise UsageError(f"{member.name} scores only a whole suite, so it can't be combined.")
    if member.info.minimum is None or member.info.maximum is None:
        raise UsageError(
            f"{member.name} has an open range, so it can't be combined. "
            "Give it a threshold or a gate of its own."
        )
    return member


def _scaled(value: float, member: Metric) -> float:
    low, high = member.info.minimum, member.info.maximum
    assert low is not None
    assert high is not None
    return (value - low if member.info.higher_is_better else high - value) / (high - low)
