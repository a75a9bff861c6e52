"""What the verdict's sentence must add, so that a pass hides nothing."""

from collections.abc import Iterable, Iterator, Sequence

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.comparison import Comparison, MetricChange
from pytest_rag.model.report import Suite
from pytest_rag.model.rules import with_slice
from pytest_rag.verdict.coverage import Coverage, why_unscored
from pytest_rag.verdict.gates import some_ids
from pytest_rag.verdict.measure import MetricMeasure

_MOST_NAMED = 3
_FEWEST_SIGNIFICANT = 5


def caveats(suites: Sequence[Suite]) -> Iterator[str]:
    """A sentence for each kind, however many suites there are."""
    compared = [(suite, suite.comparison) for suite in suites if suite.comparison]
    for heading, find in (
        ("Significantly worse, but not gated", _ungated_drops),
        ("Significantly worse, within the tolerance", _tolerated_drops),
        ("Fell in a slice, which is not gated", _fallen_slices),
        ("Cases that fell", _fallen_cases),
    ):
        found = (each + place(s, suites) for s, comparison in compared for each in find(comparison))
        yield from _listed(heading, found)
    comparisons = [comparison for _, comparison in compared]
    if unpaired := sum(len(each.added) + len(each.changed) for each in comparisons):
        yield f"The baseline has no pair for {plural(unpaired, 'case')}."
    if removed := sum(len(each.removed) for each in comparisons):
        yield f"This run lacks {removed:,} of the baseline's cases."
    absent = (one_line(suite_id) for each in comparisons for suite_id in each.absent_suites)
    yield from _listed("In the baseline, but not in this run", absent)


def gaps(suites: Sequence[Suite]) -> Iterator[str]:
    """Of a run that passed."""
    cases = [case for suite in suites for case in suite.cases]
    if skipped := [case for case in cases if case.skipped]:
        yield f"It skipped {plural(len(skipped), 'case')} ({one_line(skipped[0].skipped or '')})."
    if left_out := sum(case.status == "not_run" and not case.skipped for case in cases):
        yield f"The selection left out {plural(left_out, 'case')}."
    found = (each + place(suite, suites) for suite in suites for each in _thinly_measured(suite))
    yield from _listed("Measured in part", found)


def reuse(suites: Sequence[Suite]) -> Iterator[str]:
    if reused := sum(case.reused for suite in suites for case in suite.cases):
        yield f"--rag-resume reused the earlier replies to {plural(reused, 'case')}."


def place(suite: Suite, suites: Sequence[Suite]) -> str:
    return f" in {one_line(suite.id, 100)}" if len(suites) > 1 else ""


def _listed(heading: str, found: Iterable[str]) -> Iterator[str]:
    parts = list(dict.fromkeys(found))
    if len(parts) > _MOST_NAMED:
        parts[_MOST_NAMED:] = [f"and {len(parts) - _MOST_NAMED:,} more"]
    if parts:
        yield f"{heading}: {'; '.join(parts)}."


def _ungated_drops(comparison: Comparison) -> Iterator[str]:
    return (_moved(change) for change in comparison.metrics if change.finding == "worse")


def _tolerated_drops(comparison: Comparison) -> Iterator[str]:
    return (_moved(change) for change in comparison.metrics if change.finding == "tolerated")


def _fallen_slices(comparison: Comparison) -> Iterator[str]:
    whole = {change.metric: change.n for change in comparison.metrics}
    fallen = [
        change
        for change in comparison.slices
        if change.collapsed or (change.finding == "worse" and change.n != whole[change.metric])
    ]
    worst: dict[object, MetricChange] = {}
    for change in sorted(fallen, key=lambda change: change.p_value or 0.0):
        worst.setdefault(tuple(change.slice.items()), change)
    return (f"{_moved(change)} on {plural(change.n, 'case')}" for change in worst.values())


def _fallen_cases(comparison: Comparison) -> Iterator[str]:
    moved = {c.finding for c in comparison.metrics if c.decides and c.delta}
    if comparison.worse and moved != {"tolerated"}:
        ids = some_ids([change.id for change in comparison.worse])
        better = f" against {len(comparison.better):,} that rose" if comparison.better else ""
        is_significant = len(comparison.worse) >= _FEWEST_SIGNIFICANT and any(
            change.finding in ("worse", "tolerated") for change in comparison.metrics
        )
        doubt = "" if is_significant else ", too few to tell from noise"
        yield f"{len(comparison.worse):,} ({ids}){better}{doubt}"


def _moved(change: MetricChange) -> str:
    subject = one_line(with_slice(change.metric, change.slice), 100)
    return f"{subject} from {change.old:.3f} to {change.new:.3f}"


def _thinly_measured(suite: Suite) -> Iterator[str]:
    ran = [case for case in suite.cases if case.status != "not_run"]
    ruled = [each.metric for each in suite.rules.thresholds]
    ruled += [each.metric for each in suite.rules.gates if not each.slice]
    for name in dict.fromkeys(ruled) if ran else ():
        if name in suite.metrics and not suite.metrics[name].whole_suite:
            measure = MetricMeasure(name, suite.metrics[name])
            coverage = Coverage.of(measure, ran)
            if coverage.lacking or 2 * len(coverage.valued) < len(ran):
                why = why_unscored(name, [case for case in ran if measure.of(case) is None])
                yield f"{name} on {len(coverage.valued):,} of {plural(len(ran), 'case')}{why}"
