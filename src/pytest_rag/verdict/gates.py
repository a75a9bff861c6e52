"""The rules that need no statistics: gates, max-errors, and checks that nothing is missing."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.doc_ids import mode_that_matches
from pytest_rag.model.report import Suite
from pytest_rag.model.result import TOLERABLE_ERRORS, CaseResult
from pytest_rag.model.rules import NEW_MISSES, PASS_RATE, Gate, Threshold
from pytest_rag.model.score import NO_CONTEXTS
from pytest_rag.verdict.columns import (
    Column,
    Coverage,
    PassColumn,
    ScoreColumn,
    count_unmeasured,
    in_slice,
    reaches,
    why_unscored,
)
from pytest_rag.verdict.pairing import Pairing
from pytest_rag.verdict.rulings import Rule, Ruling, figure, some_ids
from pytest_rag.verdict.stats.intervals import mean_of, percentile
from pytest_rag.verdict.tested import paired_passing


def gate_rule(gate: Gate) -> Rule:
    return Rule("new_misses" if gate.metric == NEW_MISSES else "bound", str(gate))


def threshold_rule(threshold: Threshold) -> Rule:
    return Rule("bound", f"threshold {threshold}")


def column_of(gate: Gate, suite: Suite) -> Column:
    if gate.metric == PASS_RATE:
        return PassColumn.of(suite, suite.rules.thresholds)
    return ScoreColumn.of(suite, gate.metric)


def cases_of(gate: Gate, suite: Suite) -> list[CaseResult]:
    return [case for case in suite.cases if in_slice(case, gate.slice)]


def rule_on_gate(gate: Gate, suite: Suite, baseline: BaselineSuite | None) -> Ruling:
    if gate.metric == NEW_MISSES and baseline:
        return _rule_on_new_misses(gate, suite, baseline)
    if gate.metric == NEW_MISSES or gate in suite.rules.broken_gates:
        return gate_rule(gate).undecided("there is no baseline")
    rule, column, cases = gate_rule(gate), column_of(gate, suite), cases_of(gate, suite)
    if count := count_unmeasured(column, cases):
        return rule.unmeasured(suite.rules, count, len(cases))
    if column.info.whole_suite:
        return _rule_on_suite_score(gate, suite)
    values = [value for case in cases if (value := column.value(case)) is not None]
    if not values:
        return rule.no_case(_why_null(column, cases), gate.metric)
    value = mean_of(values) if gate.percentile is None else percentile(values, gate.percentile)
    if not math.isfinite(value):
        reason = f"{gate.metric} failed on some cases, and has no worst value to count for them"
        return rule.evaluated(False, reason)
    holds = reaches(value, gate.bound, column.info.higher_is_better)
    if holds and isinstance(column, ScoreColumn):
        coverage = Coverage.of(column, cases)
        if coverage.is_mostly_missing:
            return rule.partial(suite.rules, str(coverage))
    return rule.evaluated(holds, _describe(gate, value, values, cases), value)


def _why_null(column: Column, cases: Sequence[CaseResult]) -> str:
    if isinstance(column, PassColumn):
        return "none has a score that a threshold checks"
    return f"none has a value for {column.name}{why_unscored(column.name, cases)}"


def _describe(gate: Gate, value: float, values: list[float], cases: list[CaseResult]) -> str:
    shown, over = figure(value, gate.bound), plural(len(values), "case")
    if gate.metric == PASS_RATE:
        return f"{round(sum(values)):,} of {over} passed, which is {shown}"
    statistic = "the mean" if gate.percentile is None else f"p{gate.percentile:g}"
    failed = sum(score.failed for case in cases if (score := case.scores.get(gate.metric)))
    counted = f", with the worst value for {plural(failed, 'failed score')}" if failed else ""
    return f"{statistic} is {shown} over {over}{counted}"


def _rule_on_suite_score(gate: Gate, suite: Suite) -> Ruling:
    rule, summary = gate_rule(gate), suite.metrics[gate.metric]
    if summary.errors:
        worst = ScoreColumn(gate.metric, summary).worst
        reason = f"{gate.metric} failed, which counts as its worst value"
        holds = reaches(worst, gate.bound, summary.higher_is_better)
        return rule.evaluated(holds, reason, summary.worst)
    if summary.mean is None:
        return rule.no_case(f"the suite has no value for {gate.metric}")
    holds = reaches(summary.mean, gate.bound, summary.higher_is_better)
    reason = f"it is {figure(summary.mean, gate.bound)} over {plural(summary.n, 'case')}"
    return rule.evaluated(holds, reason, summary.mean)


def _rule_on_new_misses(gate: Gate, suite: Suite, baseline: BaselineSuite) -> Ruling:
    rule = gate_rule(gate)
    passing, cases = paired_passing(suite, baseline), cases_of(gate, suite)
    if count := count_unmeasured(passing, cases):
        return rule.unmeasured(suite.rules, count, len(cases))
    outcomes = {
        new.id: (before, passing.value(new))
        for old, new in Pairing(suite, baseline).compared
        if in_slice(new, gate.slice) and (before := passing.stored(old)) is not None
    }
    if not outcomes:
        return rule.no_case("none that a threshold checks is also in the baseline")
    misses = [case_id for case_id, outcome in outcomes.items() if outcome == (1.0, 0.0)]
    reason = f"{plural(len(misses), 'new miss', 'new misses')} in "
    reason += plural(len(outcomes), "paired case") + (f": {some_ids(misses)}" if misses else "")
    return rule.evaluated(len(misses) <= gate.bound, reason, len(misses))


def rule_on_errors(suite: Suite, sharded: bool) -> Iterator[Ruling]:
    allowance = suite.rules.max_errors
    failures = [f"{name} failed: {m.failure}" for name, m in suite.metrics.items() if m.failure]
    if not (allowance.amount or failures):
        return
    rule = Rule("bound", f"max-errors={allowance}")
    errors = len(failures) + sum(case.error_kind in TOLERABLE_ERRORS for case in suite.cases)
    # A shard fails only on errors that the whole run could not absorb.
    cases = suite.counts.total - (0 if sharded else suite.counts.not_run)
    allowed = allowance.amount * cases / 100 if allowance.percent else allowance.amount
    holds = reaches(errors, allowed, higher_is_better=False)
    if sharded and holds:
        yield rule.left_to_merge()
    else:
        counted = f"{plural(errors, 'error')} in {plural(cases, 'case')}"
        yield rule.evaluated(holds, "; ".join([counted, *map(one_line, failures)]), errors)


def rule_on_thresholds(suite: Suite) -> Iterator[Ruling]:
    """A threshold needs a ruling only if it applied to few or none of its cases."""
    for threshold in suite.rules.thresholds:
        rule, column = threshold_rule(threshold), ScoreColumn.of(suite, threshold.metric)
        tried = [case for case in suite.cases if column.is_measured(case)]
        coverage = Coverage.of(column, suite.cases)
        if not tried:
            if str(threshold) in suite.rules.explicit_thresholds:
                reason = f"no case was measured on it{why_unscored(None, coverage.missing)}"
                yield rule.partial(suite.rules, reason, "run its tests")
        elif not coverage.scored:
            yield rule.no_case(_why_null(column, tried), threshold.metric)
        elif coverage.is_mostly_missing:
            yield rule.partial(suite.rules, str(coverage))
        elif 2 * (errors := sum(_is_allowed_error(column, case) for case in tried)) > len(tried):
            reason = f"{errors:,} of {plural(len(tried), 'case')} errored"
            yield rule.partial(suite.rules, reason, "fix the errors")


def _is_allowed_error(column: ScoreColumn, case: CaseResult) -> bool:
    score = case.scores.get(column.name)
    return case.excused and (case.error_kind == "system" or bool(score and score.failed))


def rule_on_must_pass(suite: Suite) -> Iterator[Ruling]:
    metrics = metrics_that_decide_passing(suite)
    unchecked = [
        case
        for case in suite.cases
        if case.must_pass
        and (case.status == "passed" or case.skipped)
        and not is_checked_for_phrases(case)
        and all(ScoreColumn.of(suite, name).value(case) is None for name in metrics)
    ]
    if unchecked and suite.counts.ran:
        reason = f"no threshold checked {some_ids([case.id for case in unchecked])}"
        reason += why_unscored(next(iter(metrics), None), unchecked)
        fix = "run these cases with a threshold that applies to them"
        yield Rule("bound", "must_pass").partial(suite.rules, reason, fix)


def metrics_that_decide_passing(suite: Suite) -> list[str]:
    """Beside thresholds on quality, being quick or cheap is not passing."""
    names = [threshold.metric for threshold in suite.rules.thresholds]
    return [name for name in names if suite.metrics[name].family != "cost"] or names


def rule_on_scores(suite: Suite) -> Iterator[Ruling]:
    """A run that scored nothing must not pass."""
    ran = [case for case in suite.cases if case.status != "not_run"]
    if not ran or suite.rules.has_assertions or has_suite_score(suite) or any(map(is_checked, ran)):
        return
    rule = Rule("scores", "scores")
    if any(case.scores for case in ran):
        reason = f"no case has a score{why_unscored(suite.headline, ran)}"
        yield rule.partial(suite.rules, reason, "add gold, or return the contexts for groundedness")
    else:
        yield rule.undecided("no test with a metric ran", blocks=False)


def is_checked(case: CaseResult) -> bool:
    return any(has_score(case, name) for name in case.scores) or is_checked_for_phrases(case)


def has_score(case: CaseResult, metric: str) -> bool:
    """The worst value, given for want of a response or of contexts, measures nothing."""
    score = None if case.error_kind == "system" else case.scores.get(metric)
    return score is not None and score.value is not None and score.tag != NO_CONTEXTS


def why_without_contexts(suite: Suite, metric: str) -> str | None:
    """Other metrics' scores don't make up for the headline, or for one that the user named."""
    if metric != suite.headline and metric not in suite.rules.named_metrics:
        return None
    # A right refusal needs no contexts, so its score says nothing of the answers.
    cases = [case for case in suite.cases if case.answerable and metric in case.scores]
    is_tagged = any(case.scores[metric].tag == NO_CONTEXTS for case in cases)
    if not is_tagged or any(has_score(case, metric) for case in cases):
        return None
    return (
        f"the system gave no contexts for {metric}; "
        "return their text, or choose other metrics with --rag-metric"
    )


def is_checked_for_phrases(case: CaseResult) -> bool:
    return case.has_phrases and case.answer is not None


def has_suite_score(suite: Suite) -> bool:
    return any(info.whole_suite and info.mean is not None for info in suite.metrics.values())


def rule_on_ids(suite: Suite) -> Iterator[Ruling]:
    """Retrieval scores of 0 may come from how ids are spelled, and not from the retrieval."""
    if {case.ids_known for case in suite.cases} - {None} == {False}:
        yield Rule("bound", "known document ids").evaluated(False, describe_unknown_ids(suite))


def describe_unknown_ids(suite: Suite) -> str:
    gold, returned = document_ids(suite)
    mode = mode_that_matches(gold, returned)
    fix = f"--rag-doc-match={mode} would match them" if mode else "return the benchmark's ids"
    return (
        f"the system returned ids such as {_examples(returned)}, and the benchmark has none of "
        f"them: its ids look like {_examples(gold)}; {fix}"
    )


def document_ids(suite: Suite) -> tuple[dict[str, None], dict[str, None]]:
    """Those of the gold, and those that the system returned, each in order."""
    gold = (doc_id for case in suite.cases for doc_id in case.relevant)
    returned = (context.doc_id for case in suite.cases for context in case.contexts)
    return dict.fromkeys(gold), dict.fromkeys(filter(None, returned))


def _examples(ids: Iterable[str]) -> str:
    return ", ".join(repr(one_line(doc_id, 80)) for doc_id in islice(ids, 3))
