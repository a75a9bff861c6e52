"""The verdict in a few sentences. A pass also says what it did not check, or let through."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.comparison import Comparison, MetricChange
from pytest_rag.model.report import RunInfo, Suite, Verdict
from pytest_rag.model.rules import with_slice
from pytest_rag.verdict.columns import Coverage, ScoreColumn, why_unscored
from pytest_rag.verdict.rulings import Ruling, some_ids
from pytest_rag.verdict.status import fails, has_case_rules

_Ruled = Mapping[str, Sequence[Ruling]]
"""By suite id."""

_MOST_CLAUSES = 3
_FEWEST_SIGNIFICANT = 5
_FAILURES = {
    "missed": "missed a threshold",
    "failed": "failed the test's own assertion",
    "errored": "errored",
    "violated": "violated must_contain or must_not_contain",
}


def explain(verdict: Verdict, suites: Sequence[Suite], ruled: _Ruled, run: RunInfo) -> str:
    if verdict == "passed":
        sentences = [*_passed(suites, ruled), *_caveats(suites), *_gaps(suites)]
    elif verdict == "failed":
        sentences = [_sentence(_failures(suites, ruled))]
    else:
        sentences = [_sentence([*_undecided(suites, ruled, run), *_unsaved(suites, ruled)])]
        if not any(ruling.blocks for rulings in ruled.values() for ruling in rulings):
            sentences += _caveats(suites)
    if reused := sum(case.reused for suite in suites for case in suite.cases):
        sentences.append(f"--rag-resume reused the earlier responses to {plural(reused, 'case')}.")
    return " ".join(filter(None, sentences))


def _sentence(parts: Iterable[str], heading: str = "") -> str:
    """Empty if there are no parts."""
    clauses = list(dict.fromkeys(parts))
    if len(clauses) > _MOST_CLAUSES:
        clauses[_MOST_CLAUSES:] = [f"and {len(clauses) - _MOST_CLAUSES:,} more"]
    text = heading + "; ".join(clauses)
    return f"{text[:1].upper()}{text[1:]}." if clauses else ""


def _where(suite: Suite, suites: Sequence[Suite]) -> str:
    return f" in {one_line(suite.id, 100)}" if len(suites) > 1 else ""


def _passed(suites: Sequence[Suite], ruled: _Ruled) -> Iterator[str]:
    ran = plural(sum(suite.counts.ran for suite in suites), "case")
    kinds = {ruling.rule.kind for rulings in ruled.values() for ruling in rulings}
    has_rules = kinds - {"save"} or any(map(has_case_rules, suites))
    excused = sum(case.excused for suite in suites for case in suite.cases)
    if has_rules:
        yield f"Every rule held on {ran}" + (f", with {excused:,} excused." if excused else ".")
    else:
        yield f"{ran} ran without error."
    if "save" in kinds:
        yield "The baseline was saved."
    elif not has_rules:
        yield "No threshold, gate or baseline was set."


def _failures(suites: Sequence[Suite], ruled: _Ruled) -> Iterator[str]:
    for suite in suites:
        if any(r.rule.kind == "broken" and r.outcome == "failed" for r in ruled[suite.id]):
            ids = suite.broken_ids
            subject = plural(len(ids), "case is", "cases are")
            yield f"{subject} broken{_where(suite, suites)} ({some_ids(ids)})"
    failing = (case for suite in suites for case in suite.cases if fails(case))
    statuses = Counter("violated" if case.violations else case.status for case in failing)
    for status, count in statuses.most_common():
        yield f"{plural(count, 'case')} {_FAILURES[status]}"
    for suite in suites:
        where = _where(suite, suites)
        if drop := suite.comparison and _describe_regression(suite.comparison):
            yield one_line(drop + where)
        for ruling in ruled[suite.id]:
            is_told = (ruling.rule.kind, ruling.outcome) == ("broken", "failed") or (
                drop and ruling.rule.kind == "metric_test"
            )
            if ruling.best_verdict == "failed" and not is_told:
                yield one_line(f"the rule {ruling.rule.name}{where} failed")


def _describe_regression(comparison: Comparison) -> str | None:
    if not comparison.regressions:
        return None
    first, *others = comparison.regressions
    verb = "rose" if first.delta and first.delta > 0 else "fell"
    text = f"against the baseline, {first.metric} {verb} from {first.old:.3f} to {first.new:.3f}"
    if others:
        text += f" (and {plural(len(others), 'other metric')} got worse)"
    for cause, count in comparison.causes.items():
        if 2 * count > len(comparison.worse):
            return f"{text}, mostly from {cause}"
    return text


def _undecided(suites: Sequence[Suite], ruled: _Ruled, run: RunInfo) -> Iterator[str]:
    if run.unmet:
        yield from (one_line(unmet, 400) for unmet in run.unmet)
        return
    if run.interrupted is not None:
        yield f"the run ended early ({one_line(run.interrupted).rstrip('.')})"
    if run.shard is not None:
        which = f"{run.shard.index} of {run.shard.count}"
        yield f"this is shard {which}, and `pytest-rag merge` gives the verdict"
    elif not any(suite.counts.ran for suite in suites):
        cases = [case for suite in suites for case in suite.cases]
        yield f"no case ran{why_unscored(None, cases)}"
    elif run.interrupted is None:
        for suite in suites:
            where = _where(suite, suites)
            for ruling in sorted(ruled[suite.id], key=lambda ruling: not ruling.blocks):
                kind, name = ruling.rule
                if kind == "scores":
                    yield one_line(ruling.reason + where, 400)
                elif kind != "save" and ruling.outcome in ("undecided", "not_needed"):
                    text = f"the rule {name}{where} could not be evaluated ({ruling.reason})"
                    yield one_line(text, 400)


def _unsaved(suites: Sequence[Suite], ruled: _Ruled) -> Iterator[str]:
    for suite in suites:
        for ruling in ruled[suite.id]:
            if ruling.rule.kind == "save" and ruling.blocks:
                why = one_line(ruling.as_gate().detail, 600).rstrip(".")
                yield f"the baseline was not saved{_where(suite, suites)}: {why}"


def _caveats(suites: Sequence[Suite]) -> Iterator[str]:
    """What got worse without failing the run: a sentence for each kind, for all suites at once."""
    compared = [(suite.comparison, _where(suite, suites)) for suite in suites if suite.comparison]
    for heading, finding in (
        ("Significantly worse, but not gated: ", "worse"),
        ("Significantly worse, but within the tolerance: ", "tolerated"),
    ):
        changes = ((change, where) for each, where in compared for change in each.metrics)
        yield _sentence(
            (_describe(c) + where for c, where in changes if c.finding == finding), heading
        )
    slices = (text + where for each, where in compared for text in _worse_slices(each))
    yield _sentence(slices, "Worse in a slice, which is not gated: ")
    for heading, find in (
        ("Broken, but within the gate's bound: ", _broken_cases),
        ("Cases that got worse: ", _worse_cases),
    ):
        yield _sentence((text + _where(s, suites) for s in suites for text in find(s)), heading)
    if unpaired := sum(len(each.added) + len(each.changed) for each, _ in compared):
        yield f"Not compared with the baseline: {plural(unpaired, 'new or changed case')}."
    if outdated := [case_id for each, _ in compared for case_id in each.outdated]:
        yield (
            f"The baseline's answers no longer fit the gold of {some_ids(outdated)}, so a wrong "
            "answer passes there until you accept a right one with `pytest-rag accept --case=ID`."
        )
    stale = (
        f"{name} on {plural(count, 'case')}{where}"
        for each, where in compared
        for name, count in each.unpaired.items()
    )
    yield _sentence(stale, "Not compared, as the baseline's scores no longer hold: ")
    if removed := sum(len(each.removed) for each, _ in compared):
        yield f"This run lacks {removed:,} of the baseline's cases."
    absent = (one_line(suite_id) for each, _ in compared for suite_id in each.absent_suites)
    yield _sentence(absent, "In the baseline, but not in this run: ")


def _worse_slices(comparison: Comparison) -> Iterator[str]:
    whole = {change.metric: change.n for change in comparison.metrics}
    worst: dict[object, MetricChange] = {}
    for change in sorted(comparison.slices, key=lambda change: change.p_value or 0.0):
        if change.collapsed or (change.finding == "worse" and change.n != whole[change.metric]):
            worst.setdefault(tuple(change.slice.items()), change)
    return (f"{_describe(change)} on {plural(change.n, 'case')}" for change in worst.values())


def _broken_cases(suite: Suite) -> Iterator[str]:
    if suite.comparison and (ids := suite.broken_ids):
        yield some_ids(ids)


def _worse_cases(suite: Suite) -> Iterator[str]:
    if (comparison := suite.comparison) is None:
        return
    broken = set(suite.broken_ids)
    worse = [change.id for change in comparison.worse if change.id not in broken]
    moved = {c.finding for c in comparison.metrics if c.decides and c.delta}
    if worse and moved != {"tolerated"}:
        better = f" against {len(comparison.better):,} that got better" if comparison.better else ""
        is_significant = len(worse) >= _FEWEST_SIGNIFICANT and any(
            change.finding in ("worse", "tolerated") for change in comparison.metrics
        )
        doubt = "" if is_significant else ", too few to tell from noise"
        yield f"{len(worse):,} ({some_ids(worse)}){better}{doubt}"


def _describe(change: MetricChange) -> str:
    subject = one_line(with_slice(change.metric, change.slice), 100)
    return f"{subject} from {change.old:.3f} to {change.new:.3f}"


def _gaps(suites: Sequence[Suite]) -> Iterator[str]:
    cases = [case for suite in suites for case in suite.cases]
    if skipped := [case.skipped for case in cases if case.skipped]:
        yield f"The run skipped {plural(len(skipped), 'case')} ({one_line(skipped[0])})."
    if left_out := sum(case.status == "not_run" and not case.skipped for case in cases):
        yield f"The selection left out {plural(left_out, 'case')}."
    found = (text + _where(suite, suites) for suite in suites for text in _partly_measured(suite))
    yield _sentence(found, "Measured on only some cases: ")


def _partly_measured(suite: Suite) -> Iterator[str]:
    ran = [case for case in suite.cases if case.status != "not_run"]
    names = [each.metric for each in suite.rules.thresholds]
    names += [each.metric for each in suite.rules.gates if not each.slice]
    for name in dict.fromkeys(names):
        if name in suite.metrics and not suite.metrics[name].whole_suite:
            column = ScoreColumn.of(suite, name)
            coverage = Coverage.of(column, ran)
            if coverage.missing or 2 * len(coverage.scored) < len(ran):
                why = why_unscored(name, [case for case in ran if column.value(case) is None])
                yield f"{name} on {len(coverage.scored):,} of {plural(len(ran), 'case')}{why}"
