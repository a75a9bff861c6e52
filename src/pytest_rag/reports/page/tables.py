"""The rows of the page's tables, so that the templates only lay them out."""

from collections.abc import Iterator
from typing import NamedTuple

from pytest_rag.model.comparison import MetricChange
from pytest_rag.model.report import Estimate, MetricSummary, Report, Slice, Suite
from pytest_rag.reports import phrases, priority
from pytest_rag.reports.page import charts
from pytest_rag.verdict.stats.intervals import percentile

MOST_SLICES = 24

_COSTS = ("latency", "tokens", "cost")


class Across(NamedTuple):
    """One metric in each suite of a group."""

    metric: str
    axis: charts.Axis
    cells: list[tuple[MetricSummary | None, MetricChange | None]]


class Cost(NamedTuple):
    name: str
    sample: list[float]
    figures: dict[str, float]


def groups(report: Report) -> list[list[Suite]]:
    """The suites that are variants of one another."""
    by_group: dict[str, list[Suite]] = {}
    for suite in report.suites:
        by_group.setdefault(suite.group or suite.id, []).append(suite)
    return [group for group in by_group.values() if len(group) > 1]


def suite_names(report: Report) -> dict[str, str]:
    """By id. Where the suites are all variants, only their parameters tell them apart."""
    systems = {suite.system for suite in report.suites}
    are_variants = groups(report) == [report.suites] and len(systems) == len(report.suites)
    return {suite.id: suite.system if are_variants else suite.id for suite in report.suites}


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


def gate_marks(suite: Suite, metric: str) -> list[float]:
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
