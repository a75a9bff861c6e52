"""The rows of the page's tables, so that the templates only lay them out."""

from collections.abc import Iterator
from typing import NamedTuple

from pytest_rag.base.text import plural
from pytest_rag.model.comparison import MetricChange
from pytest_rag.model.report import Estimate, MetricSummary, Report, Slice, Suite
from pytest_rag.reports import phrases, priority
from pytest_rag.reports.page import charts
from pytest_rag.verdict.causes import shows_retrieval
from pytest_rag.verdict.rulings import some_ids
from pytest_rag.verdict.stats.intervals import percentile

MOST_SLICES = 24

_COSTS = ("latency", "tokens", "cost")


class Tile(NamedTuple):
    name: str
    figure: str
    remark: str


class Across(NamedTuple):
    """One metric in each suite of a group."""

    metric: str
    axis: charts.Axis
    cells: list[tuple[MetricSummary | None, MetricChange | None]]


class Cost(NamedTuple):
    name: str
    sample: list[float]
    figures: dict[str, float]


def tiles(suite: Suite) -> Iterator[Tile]:
    """What moved, in how many cases, and why."""
    comparison = suite.comparison if suite.comparison and suite.comparison.paired else None
    if broken := suite.broken_ids:
        yield Tile("Broken", plural(len(broken), "case"), some_ids(broken))
    if tile := _metric_tile(suite):
        yield tile
    if comparison:
        moved = f"{len(comparison.worse):,} worse, {len(comparison.better):,} better"
        yield Tile("Cases against the baseline", moved, phrases.case_counts(suite))
    else:
        yield Tile("Cases", plural(suite.counts.total, "case"), phrases.statuses(suite))
    if suite.replay:
        yield Tile("Calls to the model", f"{suite.replay.sent:,} sent", phrases.replay([suite]))
    of_drops = comparison is not None and bool(comparison.causes)
    if causes := phrases.ranked(comparison.causes if comparison and of_drops else suite.causes):
        cause, cases = causes[0]
        name = f"Main cause of {'drops' if of_drops else 'misses'}"
        yield Tile(name, cause, f"In {plural(cases, 'case')}, {phrases.CAUSES[cause]}")
    elif shows_retrieval(suite, None) and (judged := [c for c in suite.cases if c.gold_ranks]):
        found = sum(None not in case.gold_ranks.values() for case in judged)
        remark = "cases had all of theirs among the contexts"
        yield Tile("Gold evidence", f"{found:,} of {len(judged):,}", remark)


def _metric_tile(suite: Suite) -> Tile | None:
    metric = priority.focus(suite)
    if metric is None:
        return None
    for change in suite.comparison.metrics if suite.comparison else []:
        if change.metric == metric and change.n:
            return Tile(
                f"{metric} against the baseline",
                f"{phrases.number(change.old)} → {phrases.number(change.new)}",
                f"{phrases.signed(change.delta)} ({phrases.interval(change)}), "
                f"{phrases.FINDINGS[change.finding]}",
            )
    summary = suite.metrics[metric]
    remark = f"95% interval {phrases.interval(summary)}, n={summary.n:,}"
    return Tile(f"Mean {metric}", phrases.number(summary.mean), remark)


def groups(report: Report) -> list[list[Suite]]:
    """The suites that are variants of one another."""
    by_group: dict[str, list[Suite]] = {}
    for suite in report.suites:
        by_group.setdefault(suite.group or suite.id, []).append(suite)
    return [group for group in by_group.values() if len(group) > 1]


def side_by_side(group: list[Suite]) -> Iterator[Across]:
    changes = {
        (suite.id, change.metric): change
        for suite in group
        if suite.variant_comparison
        for change in suite.variant_comparison.metrics
    }
    for metric in {name: None for suite in group for name in suite.metrics}:
        summaries = [suite.metrics[metric] for suite in group if metric in suite.metrics]
        cells = [(suite.metrics.get(metric), changes.get((suite.id, metric))) for suite in group]
        yield Across(metric, charts.mean_axis(summaries[0], summaries), cells)


def thresholds(suite: Suite) -> Iterator[tuple[str, int, int]]:
    """Each threshold, how many cases missed it, and how many of these are excused."""
    for rule in map(str, suite.rules.thresholds):
        excuses = [case.excused for case in suite.cases if rule in case.missed]
        yield rule, len(excuses), sum(excuses)


def bounds(suite: Suite, metric: str) -> list[float]:
    """Of the gates on this metric's mean over the whole suite."""
    plain = (gate for gate in suite.rules.gates if gate.percentile is None and not gate.slice)
    return [gate.bound for gate in plain if gate.metric == metric]


def slices(suite: Suite) -> list[tuple[Slice, Estimate]]:
    """The worst on the focus metric, grouped by label."""
    labels = list({part.label: None for part in suite.slices})
    worst = priority.slices_worst_first(suite)[:MOST_SLICES]
    return sorted(worst, key=lambda pair: labels.index(pair[0].label))


def costs(suite: Suite) -> list[Cost]:
    """The cost metrics, and what the cases recorded without being asked."""
    samples = {
        name: [value for case in suite.cases if (value := getattr(case, name)) is not None]
        for name in _COSTS
    }
    for name, summary in suite.metrics.items():
        if summary.family == "cost":
            samples[name] = charts.values(suite, name)
    return [Cost(name, sample, _spread(sample)) for name, sample in samples.items() if sample]


def _spread(sample: list[float]) -> dict[str, float]:
    return {
        "mean": sum(sample) / len(sample),
        "p50": percentile(sample, 50),
        "p95": percentile(sample, 95),
        "highest": max(sample),
        "total": sum(sample),
    }


def provenance(report: Report) -> Iterator[tuple[str, list[tuple[str, str | None]]]]:
    """Titled lists of facts. Those that are empty are not shown."""
    run = report.run
    commit = run.commit and run.commit + (", with uncommitted changes" if run.dirty else "")
    yield (
        "The run",
        [
            ("Commit", commit),
            ("Branch", run.branch),
            ("Started", run.started),
            ("Took", f"{run.seconds:,.1f} s"),
            ("Run id", run.id),
            ("pytest-rag", run.version),
        ],
    )
    for suite in report.suites:
        benchmark = suite.benchmark
        yield (
            suite.id,
            [
                ("System", suite.system),
                ("Data set", benchmark.name),
                ("Version", benchmark.version),
                ("Split", benchmark.split),
                ("Fingerprint", benchmark.fingerprint),
                ("Protocol", phrases.protocol(benchmark)),
                ("Licence", benchmark.licence),
                ("Citation", benchmark.citation),
                *((f"Signature of {name}", info.signature) for name, info in suite.metrics.items()),
            ],
        )
