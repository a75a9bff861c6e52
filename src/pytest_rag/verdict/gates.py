"""The rules that need no test: gates, the error allowance, and what went unmeasured."""

import math
from collections.abc import Iterator, Sequence

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.report import Suite
from pytest_rag.model.result import TOLERABLE_ERRORS, CaseResult
from pytest_rag.model.rules import NEW_MISSES, PASS_RATE, Gate, Threshold
from pytest_rag.verdict import rulings
from pytest_rag.verdict.coverage import Coverage, has_score, has_whole_score, why_unscored
from pytest_rag.verdict.measure import Measure, MetricMeasure, PassMeasure, count_lacking, in_slice
from pytest_rag.verdict.pairing import pair_cases, paired_passing
from pytest_rag.verdict.rulings import Ruling, figure
from pytest_rag.verdict.stats.intervals import mean_of
from pytest_rag.verdict.thresholds import reaches

SCORES = "scores"

_MOST_NAMED = 5


def rule_on_gate(gate: Gate, suite: Suite, baseline: BaselineSuite | None) -> Ruling:
    if gate.metric == NEW_MISSES:
        return _new_misses(gate, suite, baseline)
    measure, cases = measure_of(gate, suite), cases_of(gate, suite)
    if missing := count_lacking(measure, cases):
        return rulings.lacking(str(gate), missing, len(cases), suite.rules)
    if measure.info.whole_suite:
        return _whole_suite(gate, suite)
    values = [value for case in cases if (value := measure.of(case)) is not None]
    if not values:
        return rulings.vacuous(str(gate), _why_null(measure, cases), gate.metric)
    value = mean_of(values) if gate.percentile is None else percentile(values, gate.percentile)
    if not math.isfinite(value):
        detail = f"{gate.metric} failed on some cases, and has no worst value to count for them"
        return rulings.evaluated(str(gate), False, None, detail)
    holds = reaches(value, gate.bound, measure.info.higher_is_better)
    if holds and isinstance(measure, MetricMeasure):
        coverage = Coverage.of(measure, cases)
        if coverage.is_sliver:
            return rulings.sliver(str(gate), str(coverage), suite.rules)
    return rulings.evaluated(str(gate), holds, value, _detail(gate, value, values, cases))


def measure_of(gate: Gate, suite: Suite) -> Measure:
    if gate.metric == PASS_RATE:
        return PassMeasure.under(suite.rules.thresholds, suite.metrics)
    return MetricMeasure(gate.metric, suite.metrics[gate.metric])


def cases_of(gate: Gate, suite: Suite) -> list[CaseResult]:
    return [case for case in suite.cases if in_slice(case, gate.slice)]


def percentile(values: Sequence[float], rank: float) -> float:
    """Interpolated between the two nearest values, as NumPy and spreadsheets do."""
    ordered = sorted(values)
    index, fraction = divmod(rank * (len(ordered) - 1), 100)
    below = ordered[int(index)]
    return below + (ordered[int(index) + 1] - below) * fraction / 100 if fraction else below


def rule_on_errors(suite: Suite, sharded: bool) -> Iterator[Ruling]:
    allowance = suite.rules.max_errors
    failures = [f"{name} failed: {m.failure}" for name, m in suite.metrics.items() if m.failure]
    if not (allowance.amount or failures):
        return
    rule = f"max-errors={allowance}"
    errors = len(failures) + sum(case.error_kind in TOLERABLE_ERRORS for case in suite.cases)
    # A shard fails only on errors that the whole run could not absorb.
    cases = suite.counts.total - (0 if sharded else suite.counts.not_run)
    allowed = allowance.amount * cases / 100 if allowance.percent else allowance.amount
    holds = reaches(errors, allowed, higher_is_better=False)
    if sharded and holds:
        yield rulings.left_to_merge(rule)
    else:
        counted = f"{plural(errors, 'error')} in {plural(cases, 'case')}"
        yield rulings.evaluated(rule, holds, errors, "; ".join([counted, *map(one_line, failures)]))


def rule_on_thresholds(suite: Suite) -> Iterator[Ruling]:
    """A threshold needs a ruling only if it applied to few or none of its cases."""
    for threshold in suite.rules.thresholds:
        rule = threshold_rule(threshold)
        measure = MetricMeasure(threshold.metric, suite.metrics[threshold.metric])
        tried = [case for case in suite.cases if measure.was_taken(case)]
        coverage = Coverage.of(measure, suite.cases)
        if not tried:
            if str(threshold) in suite.rules.explicit_thresholds:
                why = f"no case was measured on it{why_unscored(None, coverage.lacking)}"
                yield rulings.partial(rule, why, "run its tests", suite.rules)
        elif not coverage.valued:
            yield rulings.vacuous(rule, _why_null(measure, tried), threshold.metric)
        elif coverage.is_sliver:
            yield rulings.sliver(rule, str(coverage), suite.rules)
        elif 2 * (errors := sum(_is_allowed_error(measure, case) for case in tried)) > len(tried):
            why = f"{errors:,} of {plural(len(tried), 'case')} errored"
            yield rulings.sliver(rule, why, suite.rules)


def _is_allowed_error(measure: MetricMeasure, case: CaseResult) -> bool:
    score = case.scores.get(measure.name)
    return case.excused and (case.error_kind == "system" or bool(score and score.failed))


def rule_on_must_pass(suite: Suite) -> Iterator[Ruling]:
    metrics = metrics_that_decide_passing(suite)
    measures = [MetricMeasure(name, suite.metrics[name]) for name in metrics]
    unchecked = [
        case
        for case in suite.cases
        if case.must_pass
        and (case.status == "passed" or case.skipped)
        and all(measure.of(case) is None for measure in measures)
    ]
    if unchecked and suite.counts.not_run < suite.counts.total:
        why = f"no threshold reached {some_ids([case.id for case in unchecked])}"
        why += why_unscored(next(iter(metrics), None), unchecked)
        yield rulings.partial("must_pass", why, "run them under a threshold", suite.rules)


def metrics_that_decide_passing(suite: Suite) -> list[str]:
    """Beside thresholds on quality, being quick or cheap is not passing."""
    names = [threshold.metric for threshold in suite.rules.thresholds]
    return [name for name in names if suite.metrics[name].family != "cost"] or names


def rule_on_scores(suite: Suite) -> Iterator[Ruling]:
    ran = [case for case in suite.cases if case.status != "not_run"]
    if not ran or suite.rules.has_assertions or has_whole_score(suite) or any(map(has_score, ran)):
        return
    if any(case.scores for case in ran):
        why = f"no case has a score{why_unscored(suite.headline, ran)}"
        yield rulings.partial(SCORES, why, "add gold, or a metric that needs none", suite.rules)
    else:
        yield rulings.undecided(SCORES, "no test with a metric ran", blocks=False)


def some_ids(ids: Sequence[str]) -> str:
    more = ", ..." if len(ids) > _MOST_NAMED else ""
    return ", ".join(one_line(each, 40) for each in ids[:_MOST_NAMED]) + more


def threshold_rule(threshold: Threshold) -> str:
    return f"threshold {threshold}"


def _why_null(measure: Measure, cases: Sequence[CaseResult]) -> str:
    if isinstance(measure, PassMeasure):
        return "no threshold applies to any"
    return f"none has a value for {measure.name}{why_unscored(measure.name, cases)}"


def _detail(gate: Gate, value: float, values: list[float], cases: list[CaseResult]) -> str:
    shown, over = figure(value, gate.bound), plural(len(values), "case")
    if gate.metric == PASS_RATE:
        return f"{round(sum(values)):,} of {over} passed, which is {shown}"
    statistic = "the mean" if gate.percentile is None else f"p{gate.percentile:g}"
    failed = sum(score.failed for case in cases if (score := case.scores.get(gate.metric)))
    counted = f", with the worst value for {plural(failed, 'failed score')}" if failed else ""
    return f"{statistic} is {shown} over {over}{counted}"


def _whole_suite(gate: Gate, suite: Suite) -> Ruling:
    summary = suite.metrics[gate.metric]
    if summary.errors:
        worst = MetricMeasure(gate.metric, summary).worst
        holds = reaches(worst, gate.bound, summary.higher_is_better)
        detail = f"{gate.metric} failed, which counts as its worst value"
        return rulings.evaluated(str(gate), holds, summary.worst, detail)
    if summary.mean is None:
        return rulings.vacuous(str(gate), f"the suite has no value for {gate.metric}")
    holds = reaches(summary.mean, gate.bound, summary.higher_is_better)
    detail = f"it is {figure(summary.mean, gate.bound)} over {plural(summary.n, 'case')}"
    return rulings.evaluated(str(gate), holds, summary.mean, detail)


def _new_misses(gate: Gate, suite: Suite, baseline: BaselineSuite | None) -> Ruling:
    if baseline is None:
        return rulings.undecided(str(gate), "not evaluated: there is no baseline", blocks=True)
    passing, cases = paired_passing(suite, baseline), cases_of(gate, suite)
    if missing := count_lacking(passing, cases):
        return rulings.lacking(str(gate), missing, len(cases), suite.rules)
    outcomes = {
        new.id: (before, passing.of(new))
        for old, new in pair_cases(suite, baseline).pairs
        if in_slice(new, gate.slice) and (before := passing.stored(old)) is not None
    }
    if not outcomes:
        return rulings.vacuous(str(gate), "none under a threshold pairs with the baseline")
    fresh = [case_id for case_id, outcome in outcomes.items() if outcome == (1.0, 0.0)]
    detail = f"{plural(len(fresh), 'new miss', 'new misses')} in {plural(len(outcomes), 'pair')}"
    if fresh:
        detail += f": {some_ids(fresh)}"
    return rulings.evaluated(str(gate), len(fresh) <= gate.bound, len(fresh), detail)
