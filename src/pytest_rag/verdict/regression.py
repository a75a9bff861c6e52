"""The tests against baselines. They share one alpha, so the whole run is judged at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_rag.base.text import plural
from pytest_rag.model.comparison import Comparison, MetricChange
from pytest_rag.model.report import GateResult
from pytest_rag.model.rules import NEW_MISSES, Rules
from pytest_rag.verdict import rulings
from pytest_rag.verdict.comparison import Contrast
from pytest_rag.verdict.differences import Differences
from pytest_rag.verdict.early import EARLY_SHARE, EarlyStop, Stop
from pytest_rag.verdict.measure import MetricMeasure, count_lacking
from pytest_rag.verdict.pairing import count_lost, first_metrics, wanted_metrics
from pytest_rag.verdict.rulings import Ruling
from pytest_rag.verdict.stats.signflip import holm

BASELINE = "baseline"

_SAVE_ANEW = "if that is meant, save a new one with --rag-save-baseline or `pytest-rag accept`"

_Test = tuple[str, Differences]
"""With its suite's id."""


@dataclass(frozen=True)
class Regression:
    comparison: Comparison
    rulings: list[Ruling]

    @property
    def is_blind(self) -> bool:
        """It could not have seen a drop in any metric."""
        findings = {change.finding for change in self.comparison.metrics if change.decides}
        return findings <= {"untestable", "not_evaluated"}


def is_about_baseline(result: GateResult) -> bool:
    return result.rule.partition("(")[0] == BASELINE or result.rule.startswith(
        tuple(NEW_MISSES + sign for sign in "[<=")
    )


def regressions(contrasts: Sequence[Contrast], suite_ids: Sequence[str]) -> dict[str, Regression]:
    """By suite id. `suite_ids` are all those of the run."""
    family = _family(contrasts)
    p_values = holm([differences.p_value for _, differences in family])
    least = holm([differences.least_p_value for _, differences in family])
    changes: dict[str, dict[str, MetricChange]] = {each.suite.id: {} for each in contrasts}
    for (suite_id, differences), p_value, least_p in zip(family, p_values, least, strict=True):
        change = _corrected(differences, p_value, least_p, len(family))
        changes[suite_id][change.metric] = change
    return {
        each.suite.id: _regression(each, changes[each.suite.id], len(family), suite_ids)
        for each in contrasts
    }


def _family(contrasts: Sequence[Contrast]) -> list[_Test]:
    """The tests that share alpha. An optional one joins if it could fail, and leaves the first
    able to. Those that rules add come last, so that no rule keeps one out."""
    family: list[_Test] = []
    optional: list[_Test] = []
    ruled: list[_Test] = []
    for contrast in contrasts:
        first = first_metrics(contrast.suite, contrast.baseline)
        for name, differences in contrast.tested.items():
            if differences.ids and not count_lacking(differences.measure, contrast.suite.cases):
                tests = (
                    family if name in first else optional if name in contrast.optional else ruled
                )
                tests.append((contrast.suite.id, differences))
    for test in optional:
        if _count_testable([*family, test]) > _count_testable(family):
            family.append(test)
    return family + ruled


def _count_testable(family: Sequence[_Test]) -> int:
    least = holm([differences.least_p_value for _, differences in family])
    return sum(p <= _final_alpha(each.rules) for p, (_, each) in zip(least, family, strict=True))


def _final_alpha(rules: Rules) -> float:
    return rules.alpha * (1 - EARLY_SHARE) if rules.stop_early else rules.alpha


def _corrected(differences: Differences, p_value: float, least: float, tests: int) -> MetricChange:
    alpha = _final_alpha(differences.rules)
    testable = least <= alpha
    update = {
        "decides": True,
        "p_value": p_value,
        "finding": differences.finding(p_value <= alpha, alpha) if testable else "untestable",
        "detectable_drop": differences.detectable_drop(alpha / tests) if testable else None,
    }
    return differences.change(alpha, tests).model_copy(update=update)


def _regression(
    contrast: Contrast, evaluated: dict[str, MetricChange], tests: int, suite_ids: Sequence[str]
) -> Regression:
    suite, rules = contrast.suite, contrast.suite.rules
    stop = _early_stop(contrast, len(suite_ids)) if rules.stop_early else None
    unevaluated = {"decides": True, "finding": "not_evaluated", "p_value": None}
    changes = {
        name: evaluated.get(name) or differences.change(rules.alpha).model_copy(update=unevaluated)
        for name, differences in contrast.tested.items()
        if name in evaluated
        or name not in contrast.optional
        or count_lacking(differences.measure, suite.cases)
        or (stop and stop.metric == name)
    }
    if stop is not None and changes[stop.metric].finding != "worse":
        found = {"finding": "worse", "p_value": stop.p_value}
        changes[stop.metric] = changes[stop.metric].model_copy(update=found)
    update = {
        "stopped_after": stop.cases if stop else None,
        "absent_suites": [other for other in contrast.baseline.siblings if other not in suite_ids],
    }
    return Regression(
        contrast.comparison(rules.baseline or "the baseline", changes).model_copy(update=update),
        list(_rulings(contrast, changes, stop, max(tests, 1))),
    )


def _early_stop(contrast: Contrast, suites_in_run: int) -> Stop | None:
    test = EarlyStop(contrast.suite, contrast.baseline, suites_in_run)
    for case in contrast.suite.cases:
        test.observe(case)
    return test.stop


def _rulings(
    contrast: Contrast, changes: dict[str, MetricChange], stop: Stop | None, tests: int
) -> Iterator[Ruling]:
    suite, pairing = contrast.suite, contrast.pairing
    if not (contrast.baseline.cases and contrast.baseline.metrics):
        yield rulings.evaluated(
            BASELINE, False, None, f"the baseline holds no scores; {_SAVE_ANEW}"
        )
        return
    if 2 * len(pairing.pairs) < len(contrast.baseline.cases):
        yield _mostly_unpaired(contrast)
    if not pairing.pairs:
        return
    yield from _incomparable(contrast)
    sighted = any(c.finding not in ("untestable", "not_evaluated") for c in changes.values())
    for name, change in changes.items():
        rule, differences = f"{BASELINE}({name})", contrast.tested[name]
        lost = count_lost(name, pairing)
        if lost > change.n and change.finding != "worse":
            why = f"{name} has no value for {lost:,} of the {lost + change.n:,} that had one"
            yield rulings.sliver(rule, why, suite.rules)
        elif change.finding == "untestable":
            yield _untestable(rule, differences, sighted, tests)
        elif change.finding != "not_evaluated":
            detail = _detail(change, suite.rules, stop)
            yield rulings.evaluated(rule, change.finding != "worse", change.delta, detail)
        elif not (missing := count_lacking(differences.measure, suite.cases)):
            yield rulings.vacuous(rule, f"no pair has a value for {name} in both runs")
        elif stop is not None:
            yield rulings.undecided(rule, "not evaluated: the run stopped early", blocks=False)
        else:
            yield rulings.lacking(rule, missing, len(suite.cases), suite.rules)


def _incomparable(contrast: Contrast) -> Iterator[Ruling]:
    """A metric that was to be tested, but is not measured as it was in the baseline."""
    suite = contrast.suite
    for name in wanted_metrics(suite, contrast.baseline):
        if name in contrast.tested:
            continue
        rule = f"{BASELINE}({name})"
        info = suite.metrics.get(name) or contrast.baseline.metrics[name]
        if missing := count_lacking(MetricMeasure(name, info), suite.cases):
            yield rulings.lacking(rule, missing, len(suite.cases), suite.rules)
        else:
            detail = f"not evaluated: the baseline has no {name} scores with this signature"
            yield rulings.undecided(rule, detail, blocks=True)


def _mostly_unpaired(contrast: Contrast) -> Ruling:
    pairing, rules = contrast.pairing, contrast.suite.rules
    changed, removed = len(pairing.changed), len(pairing.removed)
    why = (
        f"{changed + removed:,} of its {plural(len(contrast.baseline.cases), 'case')} lost their "
        f"pair: {changed:,} changed, {removed:,} removed"
    )
    if pairing.pairs:
        return rulings.partial(BASELINE, why, _SAVE_ANEW, rules)
    return rulings.undecided(BASELINE, f"no case pairs, as {why}; {_SAVE_ANEW}", blocks=True)


def _untestable(rule: str, differences: Differences, sighted: bool, tests: int) -> Ruling:
    blocks = not differences.rules.allow_partial
    if 0.5**differences.units * tests > _final_alpha(differences.rules):
        clustered = differences.clusters is not None
        units = plural(differences.units, *(("corpus", "corpora") if clustered else ("case",)))
        detail = f"no drop could be significant with only {units}: too few; add cases"
        return rulings.undecided(rule, detail, blocks)
    detail = "no drop could be significant: the baseline is at the floor on all or most cases"
    return rulings.moot(rule, detail) if sighted else rulings.undecided(rule, detail, blocks)


def _detail(change: MetricChange, rules: Rules, stop: Stop | None) -> str:
    tolerance = rules.tolerances.get(change.metric, 0.0)
    finding = {
        "worse": "a significant drop"
        + f", beyond the tolerance of {tolerance:g}" * (tolerance > 0),
        "tolerated": f"a significant drop, within the tolerance of {tolerance:g}",
        "better": "a significant gain",
        "inconclusive": "inconclusive, no significant drop",
    }[change.finding]
    detail = (
        f"{change.old:.3f} -> {change.new:.3f} ({change.delta:+.3f}) over "
        f"{plural(change.n, 'pair')}, p={change.p_value:.2g}: {finding}"
    )
    if stop is not None and stop.metric == change.metric:
        detail += f"; the early test failed after {plural(stop.cases, 'case')}"
    if change.detectable_drop is not None:
        detail += f"; the smallest detectable drop is {change.detectable_drop:.3g}"
    return detail
