"""The tests against baselines. They share one alpha, so the whole run is tested at once."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from pytest_rag.base.text import plural
from pytest_rag.model.comparison import Comparison, Finding, MetricChange
from pytest_rag.model.rules import BASELINE, Rules, baseline_rule_name
from pytest_rag.verdict.broken import BROKEN_SHARE
from pytest_rag.verdict.columns import PassColumn, ScoreColumn, count_unmeasured
from pytest_rag.verdict.comparison import PairedSuite
from pytest_rag.verdict.differences import Differences
from pytest_rag.verdict.early import EARLY_SHARE, EarlyStop, Stop
from pytest_rag.verdict.gates import why_without_contexts
from pytest_rag.verdict.rulings import Rule, Ruling
from pytest_rag.verdict.stats.signflip import holm
from pytest_rag.verdict.tested import first_metrics, wanted_metrics

BASELINE_RULE = Rule("baseline", BASELINE)
TEST_RESULTS: dict[Finding, str] = {
    "worse": "a significant drop",
    "tolerated": "a significant drop",
    "inconclusive": "inconclusive, no significant drop",
    "better": "a significant gain",
}

_SAVE_AGAIN = "if that is intended, save a new one with --rag-save-baseline or `pytest-rag accept`"


class BaselineTest(NamedTuple):
    comparison: Comparison
    rulings: list[Ruling]
    could_fail: bool
    """A drop in at least one metric would have been seen."""


def run_baseline_tests(
    suites: Sequence[PairedSuite], suite_ids: Sequence[str], guarded: Mapping[str, Collection[str]]
) -> dict[str, BaselineTest]:
    """By suite id. `suite_ids` are all those of the run, and `guarded` is by the broken gate."""
    family = _choose_family(suites)
    return {
        each.suite.id: _test_suite(each, family, suite_ids, guarded.get(each.suite.id, ()))
        for each in suites
    }


class _Family(NamedTuple):
    """The tests that share alpha."""

    members: list[Differences]
    share: float
    """What the broken gate leaves of alpha."""

    def alpha(self, rules: Rules) -> float:
        return rules.alpha * (self.share - EARLY_SHARE if rules.stop_early else self.share)

    @property
    def size(self) -> int:
        return max(len({each.test for each in self.members}), 1)

    def count_testable(self) -> int:
        least = self._corrected(lambda each: each.least_p_value)
        return sum(least[each] <= self.alpha(each.rules) for each in self.members)

    def change(self, test: Differences) -> MetricChange:
        alpha, p_value = self.alpha(test.rules), self._corrected(lambda each: each.p_value)[test]
        testable = self._corrected(lambda each: each.least_p_value)[test] <= alpha
        update = {
            "decides": True,
            "p_value": p_value,
            "finding": test.finding(p_value <= alpha, alpha) if testable else "untestable",
            "detectable_drop": test.detectable_drop(alpha / self.size) if testable else None,
        }
        return test.change(alpha, self.size).model_copy(update=update)

    def _corrected(self, p_value: Callable[[Differences], float]) -> dict[Differences, float]:
        distinct = {each.test: p_value(each) for each in self.members}
        corrected = dict(zip(distinct, holm([*distinct.values()]), strict=True))
        return {each: corrected[each.test] for each in self.members}


def _choose_family(suites: Sequence[PairedSuite]) -> _Family:
    """An optional test joins if it could fail, and leaves the first able to.

    Those that rules add come last, so that no rule keeps one out.
    """
    share = 1 - BROKEN_SHARE if any(each.suite.rules.broken_gates for each in suites) else 1.0
    family: list[Differences] = []
    optional: list[Differences] = []
    ruled: list[Differences] = []
    for paired in suites:
        first = first_metrics(paired.suite, paired.baseline)
        for name, each in paired.tested.items():
            if each.ids and not count_unmeasured(each.column, paired.suite.cases):
                tests = family if name in first else optional if name in paired.optional else ruled
                tests.append(each)
    for test in optional:
        if (
            _Family([*family, test], share).count_testable()
            > _Family(family, share).count_testable()
        ):
            family.append(test)
    return _Family(family + ruled, share)


def _test_suite(
    paired: PairedSuite, family: _Family, suite_ids: Sequence[str], guarded: Collection[str]
) -> BaselineTest:
    suite, rules = paired.suite, paired.suite.rules
    stop = _replay_early_stop(paired, len(suite_ids)) if rules.stop_early else None
    unevaluated = {"decides": True, "finding": "not_evaluated", "p_value": None}
    changes = {
        name: family.change(each)
        if each in family.members
        else each.change(rules.alpha).model_copy(update=unevaluated)
        for name, each in paired.tested.items()
        if each in family.members
        or name not in paired.optional
        or count_unmeasured(each.column, suite.cases)
        or (stop and stop.metric == name)
    }
    if stop is not None and changes[stop.metric].finding != "worse":
        found = {"finding": "worse", "p_value": stop.p_value}
        changes[stop.metric] = changes[stop.metric].model_copy(update=found)
    update = {
        "stopped_after": stop.cases if stop else None,
        "absent_suites": [other for other in paired.baseline.siblings if other not in suite_ids],
    }
    comparison = paired.compare(rules.baseline or "the baseline", changes).model_copy(update=update)
    could_fail = any(c.finding not in ("untestable", "not_evaluated") for c in changes.values())
    rulings = list(_rule_on_pairing(paired))
    if paired.baseline.metrics and paired.pairing.pairs:
        rulings += _rule_on_incomparable(paired)
        rulings += [
            _rule_on_coverage(paired, change)
            or (_left_to_the_gate(change) if change.metric in guarded else None)
            or _rule_on_change(paired, change, stop, could_fail, family)
            for change in changes.values()
        ]
    return BaselineTest(comparison, rulings, could_fail or bool(guarded))


def _replay_early_stop(paired: PairedSuite, suites_in_run: int) -> Stop | None:
    test = EarlyStop(paired.suite, paired.baseline, suites_in_run)
    for case in paired.suite.cases:
        test.observe(case)
    return test.stop


def _rule_on_pairing(paired: PairedSuite) -> Iterator[Ruling]:
    pairing, stored = paired.pairing, len(paired.baseline.cases)
    reason = (
        f"only {len(pairing.pairs):,} of the baseline's {plural(stored, 'case')} can be compared: "
        f"{len(pairing.changed):,} changed, {len(pairing.removed):,} removed"
    )
    if not (stored and paired.baseline.metrics):
        yield Ruling(
            BASELINE_RULE, "failed", "the baseline has no scores", _SAVE_AGAIN, blocks=True
        )
    elif not pairing.pairs:
        yield BASELINE_RULE.undecided(reason, _SAVE_AGAIN)
    elif 2 * len(pairing.pairs) < stored:
        yield BASELINE_RULE.partial(paired.suite.rules, reason, _SAVE_AGAIN)


def _rule_on_incomparable(paired: PairedSuite) -> Iterator[Ruling]:
    """A metric that was to be tested, but is not measured as it was in the baseline."""
    suite = paired.suite
    for name in wanted_metrics(suite, paired.baseline):
        if name not in paired.tested:
            rule = Rule("metric_test", baseline_rule_name(name))
            info = suite.metrics.get(name) or paired.baseline.metrics[name]
            if count := count_unmeasured(ScoreColumn(name, info), suite.cases):
                yield rule.unmeasured(suite.rules, count, len(suite.cases))
            else:
                yield rule.undecided(f"the baseline has no {name} scores with this signature")


def _rule_on_coverage(paired: PairedSuite, change: MetricChange) -> Ruling | None:
    """A test on a few of its cases can fail the run, but not pass it."""
    name, rules, column = change.metric, paired.suite.rules, paired.tested[change.metric].column
    if change.finding == "worse":
        return None
    rule = Rule("metric_test", baseline_rule_name(name))
    if reason := why_without_contexts(paired.suite, name):
        return rule.undecided(reason, blocks=not rules.allow_partial)
    metrics = [each.name for each, _ in column.bounds] if isinstance(column, PassColumn) else [name]
    unpaired = max(map(paired.pairing.count_unpaired, metrics))
    if unpaired > change.n and name not in paired.optional:
        total = plural(unpaired + change.n, "case")
        reason = f"the baseline's scores no longer hold for {unpaired:,} of {total}"
        return rule.partial(
            rules, reason, "run with --rag-save-baseline in place of --rag-baseline"
        )
    if (lost := paired.pairing.count_lost(name)) > change.n:
        total = plural(lost + change.n, "case")
        return rule.partial(rules, f"{name} has no value for {lost:,} of the {total} that had one")
    return None


def _left_to_the_gate(change: MetricChange) -> Ruling | None:
    rule = Rule("metric_test", baseline_rule_name(change.metric))
    reason = "no drop in the mean could be significant, so the broken gate decides"
    return Ruling(rule, "not_needed", reason) if change.finding == "untestable" else None


def _rule_on_change(
    paired: PairedSuite, change: MetricChange, stop: Stop | None, could_fail: bool, family: _Family
) -> Ruling:
    name, rules, cases = change.metric, paired.suite.rules, paired.suite.cases
    rule, differences = Rule("metric_test", baseline_rule_name(name)), paired.tested[name]
    if change.finding == "untestable":
        return _rule_on_untestable(rule, differences, could_fail, family)
    if change.finding != "not_evaluated":
        reason = _describe(change, rules, stop)
        return rule.evaluated(change.finding != "worse", reason, change.delta)
    if not (count := count_unmeasured(differences.column, cases)):
        return rule.no_case(f"none has a value for {name} in both runs")
    if stop is not None:
        return rule.undecided("the run stopped early", blocks=False)
    return rule.unmeasured(rules, count, len(cases))


def _rule_on_untestable(
    rule: Rule, test: Differences, others_can_fail: bool, family: _Family
) -> Ruling:
    blocks, units = not test.rules.allow_partial, len(test.unit_drops)
    if 0.5**units * family.size > family.alpha(test.rules):
        nouns = "cases" if test.clusters is None else "corpora"
        reason = f"too few {nouns} for any drop to be significant: only {units:,}"
        return rule.undecided(reason, f"add {nouns}", blocks)
    reason = "no drop could be significant: all or most cases have the worst score in the baseline"
    if others_can_fail:
        return Ruling(rule, "not_needed", reason)
    return rule.undecided(reason, blocks=blocks)


def _describe(change: MetricChange, rules: Rules, stop: Stop | None) -> str:
    text = (
        f"{change.old:.3f} -> {change.new:.3f} ({change.delta:+.3f}) over "
        f"{plural(change.n, 'paired case')}, p={change.p_value:.2g}: {TEST_RESULTS[change.finding]}"
    )
    tolerance = rules.tolerances.get(change.metric, 0.0)
    if change.finding == "tolerated" or (change.finding == "worse" and tolerance):
        side = "beyond" if change.finding == "worse" else "within"
        text += f", {side} the tolerance of {tolerance:g}"
    if stop is not None and stop.metric == change.metric:
        text += f"; the drop was certain after {plural(stop.cases, 'case')}"
    if change.detectable_drop is not None:
        text += f"; the smallest detectable drop is {change.detectable_drop:.3g}"
    return text
