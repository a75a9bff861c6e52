"""How well a metric's scores agree with the user's verdicts."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from pytest_rag.base.calls import run
from pytest_rag.base.text import one_line, plural
from pytest_rag.cli.calibration.labels import Label
from pytest_rag.cli.judge_options import in_order
from pytest_rag.metrics.metric import Metric
from pytest_rag.model.score import JudgeUsage, MetricInfo, Score
from pytest_rag.reports.phrases import judge_usage
from pytest_rag.verdict.stats.intervals import estimate

Labelled = tuple[float, bool]
"""A score, and whether the labeller accepted that response."""

Row = tuple[Label, Score]


@dataclass(frozen=True)
class Agreement:
    """The metric passes a response whose score is at least as good as the threshold."""

    threshold: float
    true_passes: int
    false_passes: int
    true_fails: int
    false_fails: int

    @property
    def accepted(self) -> int:
        return self.true_passes + self.false_fails

    @property
    def rejected(self) -> int:
        return self.true_fails + self.false_passes

    @property
    def accuracy(self) -> float:
        return (self.true_passes + self.true_fails) / (self.accepted + self.rejected)

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa. It says nothing of the metric when the labels are all alike."""
        if not (self.accepted and self.rejected):
            return None
        passes = self.true_passes + self.false_passes
        fails = self.true_fails + self.false_fails
        beyond_chance = self.true_passes * self.true_fails - self.false_passes * self.false_fails
        return 2 * beyond_chance / (passes * self.rejected + fails * self.accepted)


def passes(value: float, threshold: float, higher_is_better: bool) -> bool:
    return value >= threshold if higher_is_better else value <= threshold


def agreement(rows: Sequence[Labelled], threshold: float, higher_is_better: bool) -> Agreement:
    seen = Counter((passes(value, threshold, higher_is_better), label) for value, label in rows)
    return Agreement(
        threshold,
        true_passes=seen[True, True],
        false_passes=seen[True, False],
        true_fails=seen[False, False],
        false_fails=seen[False, True],
    )


def best_agreement(rows: Sequence[Labelled], higher_is_better: bool) -> Agreement | None:
    """At the strictest threshold that gives the highest kappa, if that is above 0."""
    best = max(_at_each_score(rows, higher_is_better), key=lambda each: each.kappa or 0)
    if (best.kappa or 0) <= 0:
        return None
    # A threshold is for typing, and 2/3 printed as 0.667 would fail the very score that it names.
    toward_worse = math.floor if higher_is_better else math.ceil
    for digits in range(2, 13):
        rounded = toward_worse(round(best.threshold * 10**digits, 3)) / 10**digits
        if agreement(rows, rounded, higher_is_better) == replace(best, threshold=rounded):
            return replace(best, threshold=rounded)
    return best


def _at_each_score(rows: Sequence[Labelled], higher_is_better: bool) -> Iterator[Agreement]:
    seen = Counter(rows)
    accepted = sum(label for _, label in rows)
    rejected = len(rows) - accepted
    true_passes = false_passes = 0
    for value in sorted({value for value, _ in rows}, reverse=higher_is_better):
        true_passes += seen[value, True]
        false_passes += seen[value, False]
        yield Agreement(
            value, true_passes, false_passes, rejected - false_passes, accepted - true_passes
        )


def score_labels(metric: Metric, labels: Sequence[Label], concurrency: int) -> list[Row]:
    def row(label: Label) -> Row:
        return label, run(metric.score(label.attempt))

    return list(in_order(row, labels, concurrency))


def describe_agreement(
    metric: Metric, rows: Sequence[Row], threshold: float | None, shown: int
) -> Iterator[str]:
    info = metric.info
    pairs = [(score.value, label.accepted) for label, score in rows if score.value is not None]
    yield f"{metric.name}: {len(pairs):,} of {plural(len(rows), 'response')} scored"
    if usage := JudgeUsage.total(score.usage for _, score in rows):
        yield from (f"  {line}" for line in (judge_usage(usage), *usage.notices))
    if pairs:
        threshold = _middle(info, pairs) if threshold is None else threshold
        yield from _figures(pairs, threshold, info.higher_is_better)
        wrong = [
            (label, score)
            for label, score in rows
            if score.value is not None
            and passes(score.value, threshold, info.higher_is_better) != label.accepted
        ]
        # A false pass hides a problem, so those come first.
        yield from _list_rows("disagreement", sorted(wrong, key=lambda row: row[0].accepted), shown)
    yield from _list_rows("error", [row for row in rows if row[1].failed], shown)


def _middle(info: MetricInfo, pairs: Sequence[Labelled]) -> float:
    if info.minimum is None or info.maximum is None:
        return median(value for value, _ in pairs)
    return (info.minimum + info.maximum) / 2


def _figures(pairs: Sequence[Labelled], threshold: float, higher_is_better: bool) -> Iterator[str]:
    found = agreement(pairs, threshold, higher_is_better)
    wrong = found.false_passes + found.false_fails
    interval = estimate([0.0] * wrong + [1.0] * (len(pairs) - wrong), MetricInfo(signature=""))
    kappa = "none: the verdicts are all alike" if found.kappa is None else f"{found.kappa:.3f}"
    figures = {
        "threshold": f"{threshold:g}",
        "accuracy": f"{found.accuracy:.3f} (95%: {interval.low:.3f} to {interval.high:.3f})",
        "kappa": kappa,
        "false passes": f"{found.false_passes:,} of the {found.rejected:,} that you rejected",
        "false fails": f"{found.false_fails:,} of the {found.accepted:,} that you accepted",
        "best threshold": _best(best_agreement(pairs, higher_is_better)),
    }
    yield from (f"  {name:<16}{text}" for name, text in figures.items())


def _best(best: Agreement | None) -> str:
    if best is None:
        return "none agrees better than chance"
    return (
        f"{best.threshold:.15g} (accuracy {best.accuracy:.3f}, kappa {best.kappa:.3f}, "
        f"{plural(best.false_passes, 'false pass', 'false passes')}, "
        f"{plural(best.false_fails, 'false fail')})"
    )


def _list_rows(noun: str, rows: Sequence[Row], shown: int) -> Iterator[str]:
    if rows:
        more = f" ({shown:,} shown; --show=N lists more)" if len(rows) > shown else ""
        yield f"  {plural(len(rows), noun)}{more}"
    for label, score in rows[:shown]:
        case = label.attempt.case
        place = f"{label.place}, id {one_line(case.id, 60)}" if case.id else label.place
        kind = "false fail" if label.accepted else "false pass"
        yield f"    {place}" + ("" if score.failed else f": {kind}, scored {score.value:.3g}")
        details = {
            "question": case.question,
            "expected": " | ".join(case.expected),
            "answer": label.attempt.response.answer,
            "reason": score.reason,
        }
        yield from (f"      {name:<10}{one_line(text)}" for name, text in details.items() if text)
