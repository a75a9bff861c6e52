"""What a reader should know before trusting a verdict."""

from collections.abc import Iterator

from pytest_rag.base.text import plural
from pytest_rag.model.baseline import BaselineSuite, is_comparable
from pytest_rag.model.report import Suite
from pytest_rag.model.rules import NEW_MISSES, Gate
from pytest_rag.verdict.early import EarlyStop
from pytest_rag.verdict.gates import cases_of, measure_of
from pytest_rag.verdict.pairing import count_lost, pair_cases, shared_metrics
from pytest_rag.verdict.stats.intervals import Z, estimate, is_clustered

# The normal points for a one-sided 5% and for a power of 80%.
_DETECTABLE_ERRORS = 1.645 + 0.842


def notices(suite: Suite, baseline: BaselineSuite | None, suites_in_run: int) -> Iterator[str]:
    """Of a suite that has been ruled on."""
    evaluated = {result.rule for result in suite.gates if result.value is not None}
    for gate in suite.rules.gates:
        if str(gate) in evaluated and gate.metric != NEW_MISSES and gate.percentile is None:
            yield from _too_small(gate, suite)
    for threshold in suite.rules.thresholds:
        if not any(threshold.metric in case.scores for case in suite.cases):
            yield f"The threshold {threshold} was not checked: no case was measured on it."
    if rerun := sum(case.reruns > 0 for case in suite.cases):
        yield (
            f"Another plugin reran {plural(rerun, 'case')}. Rerunning only what failed can "
            "raise the means above a single run's; --rag-repeats averages without that bias."
        )
    if baseline is not None:
        yield from _of_comparison(suite, baseline, suites_in_run)


def _too_small(gate: Gate, suite: Suite) -> Iterator[str]:
    measure = measure_of(gate, suite)
    info = measure.info
    if not is_comparable(info) or gate.bound in (info.minimum, info.maximum):
        return
    rows = [
        (v, case.corpus) for case in cases_of(gate, suite) if (v := measure.of(case)) is not None
    ]
    corpora = [corpus for _, corpus in rows] if is_clustered(suite.cases) else None
    found = estimate([value for value, _ in rows], info, corpora)
    if found.low is not None and found.high is not None and found.low < gate.bound < found.high:
        detectable = _DETECTABLE_ERRORS * (found.high - found.low) / (2 * Z)
        yield (
            f"A set of {plural(found.n, 'case')} is too small to settle the gate {gate}: the "
            f"bound lies within the 95% interval, {found.low:.3f} to {found.high:.3f}, so chance "
            f"can decide it. The smallest detectable drop is about {detectable:.2g}."
        )


def _of_comparison(suite: Suite, baseline: BaselineSuite, suites_in_run: int) -> Iterator[str]:
    pairing = pair_cases(suite, baseline)
    if pairing.pairs and (pairing.added or pairing.changed or pairing.removed):
        yield (
            f"The data differs from the baseline's: {len(pairing.added):,} added, "
            f"{len(pairing.changed):,} changed, {len(pairing.removed):,} removed. "
            f"Only the {plural(len(pairing.pairs), 'paired case')} can be compared."
        )
    for name in shared_metrics(suite, baseline):
        if lost := count_lost(name, pairing):
            yield (
                f"{name} no longer applies to {plural(lost, 'case')} that it scored in the "
                "baseline, so the comparison leaves them out."
            )
    for name in suite.rules.named_metrics:
        if name in suite.metrics and suite.metrics[name].whole_suite:
            yield f"{name} has no cases to pair, so it is not tested against the baseline."
    if suite.rules.stop_early and not EarlyStop(suite, baseline, suites_in_run).is_possible:
        yield (
            "This suite can't stop early: that takes a metric with a bounded range, and more "
            "cases or, where there are several corpora, more of those."
        )
