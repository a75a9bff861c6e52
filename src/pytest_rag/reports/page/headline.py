"""What the first screen says, for a reader who knows neither statistics nor this project."""

import re
from collections import Counter

from pytest_rag.metrics.registry import built_in
from pytest_rag.model.comparison import Finding, MetricChange
from pytest_rag.model.report import Report, Suite
from pytest_rag.reports import priority
from pytest_rag.verdict.causes import shows_retrieval

FINDINGS: dict[Finding, str] = {
    "worse": "That is worse than chance can explain.",
    "tolerated": "That is worse than chance can explain, but within the tolerance that was set.",
    "inconclusive": "A difference of this size may be chance.",
    "better": "That is better than chance can explain.",
    "untestable": "There are too few cases to tell a drop from chance.",
    "not_evaluated": "Some cases were not measured, so the change was not tested.",
}

# What a word in the verdict's sentence looks like, the word, and its meaning.
_GLOSSARY = (
    ("baseline", "baseline", "The earlier run that this one is compared with."),
    ("threshold", "threshold", "The score that each case must reach. Below it, the case misses."),
    ("excused", "excused", "Left to a rule on the whole set, so it fails nothing by itself."),
    (r"gate\b|the rule", "gate", "A rule on the whole set, such as a lowest mean score."),
    ("gated", "gated", "Able to fail the run. Other changes are only shown."),
    ("significant", "significant", "More than chance can explain."),
    ("slice", "slice", "The cases that share a label, such as a topic."),
    ("pass_rate", "pass_rate", "The share of the cases that reach their thresholds."),
)


def leading_suite(report: Report) -> Suite:
    """One with the worst verdict. Of such variants it is the best, which a team would ship."""
    first = priority.suites_by_verdict(report)[0]
    metric = priority.focus(first)
    if not (first.group and metric):
        return first
    alike = [s for s in report.suites if (s.group, s.verdict) == (first.group, first.verdict)]
    return best_first(alike, metric)[0]


def best_first(suites: list[Suite], metric: str) -> list[Suite]:
    def order(suite: Suite) -> tuple[bool, float]:
        summary = suite.metrics.get(metric)
        if summary is None or summary.mean is None:
            return True, 0.0
        return False, -summary.sign * summary.mean

    return sorted(suites, key=order)


def change_of(suite: Suite, metric: str) -> MetricChange | None:
    changes = suite.comparison.metrics if suite.comparison else []
    return next((change for change in changes if change.metric == metric and change.n), None)


def directions(suite: Suite, metric: str) -> Counter[str | None]:
    """How many cases got worse and better on this metric alone."""
    changes = [*suite.comparison.worse, *suite.comparison.better] if suite.comparison else []
    by_id = {change.id: change for change in changes}
    moved = (case for case in suite.cases if case.id in by_id)
    return Counter(priority.Entry(suite, case, by_id[case.id]).direction(metric) for case in moved)


def gold_retrieved(suite: Suite) -> tuple[int, int] | None:
    """In how many cases all of it was, and how many have gold evidence."""
    judged = [case for case in suite.cases if case.gold_ranks]
    found = sum(all(case.gold_ranks.values()) for case in judged)
    return (found, len(judged)) if judged and shows_retrieval(suite, None) else None


def glossary(report: Report, suite: Suite) -> dict[str, str]:
    """The words that the first screen uses, with their meanings."""
    used = [report.reason, "baseline" * bool(suite.comparison)]
    used += ["threshold" * bool(suite.rules.thresholds)]
    used += ["excused" * any(case.excused for case in suite.cases)]
    found = {
        word: meaning
        for pattern, word, meaning in _GLOSSARY
        if re.search(pattern, " ".join(used), re.IGNORECASE)
    }
    leading = (name for entry in priority.worst_cases(suite, 3) for name in entry.metrics()[:1])
    metrics = {}
    for metric in (priority.focus(suite) or "", *leading):
        definition = built_in().get(re.split(r"[@(:]", metric)[0])
        # A user's own metric may have the name of a built-in one.
        if definition and definition.family == suite.metrics[metric].family:
            metrics[metric] = definition.summary
    return metrics | found
