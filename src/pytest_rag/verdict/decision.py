"""The verdict, as a pure function of results, rules and baselines.

Whatever should make the exit code 1 is an unexcused case or a gate result that blocks.
"""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.comparison import Comparison
from pytest_rag.model.report import Report, RunInfo, Suite, Verdict
from pytest_rag.model.result import CaseResult
from pytest_rag.model.rules import NEW_MISSES
from pytest_rag.model.score import Score
from pytest_rag.verdict import gates, rulings
from pytest_rag.verdict.comparison import Contrast, variant_comparison
from pytest_rag.verdict.coverage import is_unreported
from pytest_rag.verdict.excuses import excuses_in_hindsight, fails
from pytest_rag.verdict.measure import in_slice
from pytest_rag.verdict.notices import notices
from pytest_rag.verdict.reason import reason
from pytest_rag.verdict.regression import BASELINE, Regression, regressions
from pytest_rag.verdict.rulings import Ruling
from pytest_rag.verdict.saving import Save, rule_on_saving
from pytest_rag.verdict.summaries import summarised
from pytest_rag.verdict.unknown_ids import rule_on_ids

_WHOLE_RUN = "run completed"


def decide(
    suites: Sequence[Suite],
    baselines: Mapping[str, BaselineSuite],
    run: RunInfo,
    suite_scores: Mapping[str, Mapping[str, Score]] = MappingProxyType({}),
    saves: Mapping[str, Save] = MappingProxyType({}),
) -> Report:
    """All mappings are by suite id. `suite_scores` has the values of whole-suite metrics."""
    suites = [summarised(s, suite_scores.get(s.id, {}), baselines.get(s.id)) for s in suites]
    if run.shard is None:
        contrasts = [Contrast(s, baselines[s.id]) for s in suites if s.id in baselines]
        tests = regressions(contrasts, [suite.id for suite in suites])
        ruled = {s.id: _rulings(s, baselines.get(s.id), tests.get(s.id)) for s in suites}
        ruled = {suite.id: _pardoned(suite, suites, ruled) for suite in suites}
        for suite in suites:
            ruled[suite.id] += _on_excuses(suite, baselines, tests.get(suite.id), ruled[suite.id])
    else:
        tests, ruled = {}, {suite.id: _shard_rulings(suite) for suite in suites}
    if suites:
        ruled[suites[0].id] += _on_completion(suites, ruled, run)
    for suite in suites:
        if suite.id in saves:
            gated = suite.model_copy(update={"gates": [each.result for each in ruled[suite.id]]})
            ruled[suite.id].append(rule_on_saving(gated, saves[suite.id]))

    verdict = _verdict(suites, [each for found in ruled.values() for each in found], run)
    decided = []
    for suite in suites:
        update = {
            "verdict": _verdict([suite], ruled[suite.id], run),
            "gates": [ruling.result for ruling in ruled[suite.id]],
            "comparison": tests[suite.id].comparison if suite.id in tests else None,
            "variant_comparison": _against_first_variant(suite, suites),
        }
        decided.append(_noted(suite.model_copy(update=update), baselines, run, len(suites)))
    return Report(verdict=verdict, reason=reason(verdict, decided, run), run=run, suites=decided)


def exit_code(report: Report) -> int:
    """What pytest would exit with, other tests aside."""
    blocked = any(result.blocks for suite in report.suites for result in suite.gates)
    return int(blocked or not report.suites or _any_fails(report.suites))


def _any_fails(suites: Iterable[Suite]) -> bool:
    return any(fails(case) for suite in suites for case in suite.cases)


def _any_ran(suites: Iterable[Suite]) -> bool:
    return any(suite.counts.not_run < suite.counts.total for suite in suites)


def _verdict(suites: Sequence[Suite], ruled: Iterable[Ruling], run: RunInfo) -> Verdict:
    verdicts = {ruling.verdict for ruling in ruled}
    if "failed" in verdicts or _any_fails(suites):
        return "failed"
    partial = run.shard or run.interrupted is not None or run.unmet or not _any_ran(suites)
    return "incomplete" if partial or "incomplete" in verdicts else "passed"


def _rulings(suite: Suite, baseline: BaselineSuite | None, test: Regression | None) -> list[Ruling]:
    found = [gates.rule_on_gate(gate, suite, baseline) for gate in suite.rules.gates]
    found += rule_on_ids(suite)
    if test is not None:
        found += test.rulings
    elif suite.rules.baseline is not None:
        found.append(rulings.undecided(BASELINE, "not evaluated: it was not read", blocks=True))
    found += [*gates.rule_on_thresholds(suite), *gates.rule_on_must_pass(suite)]
    if not (_any_fails([suite]) or any(ruling.result.blocks for ruling in found)):
        found += gates.rule_on_scores(suite)
    return [*found, *gates.rule_on_errors(suite, sharded=False)]


def _shard_rulings(suite: Suite) -> list[Ruling]:
    rules = [*map(str, suite.rules.gates), *([BASELINE] if suite.rules.baseline else [])]
    return [*map(rulings.left_to_merge, rules), *gates.rule_on_errors(suite, sharded=True)]


def _pardoned(
    suite: Suite, suites: Sequence[Suite], ruled: Mapping[str, list[Ruling]]
) -> list[Ruling]:
    """A rule of the whole run may find no gold in one benchmark, if it does in another."""
    applied = set()
    for other in suites:
        if other.benchmark.name != suite.benchmark.name:
            applied |= {r.result.rule for r in ruled[other.id] if r.result.value is not None}
            applied |= {
                gates.threshold_rule(threshold)
                for threshold in other.rules.thresholds
                if other.metrics[threshold.metric].n
            }
    return [
        rulings.moot(ruling.result.rule, ruling.result.detail)
        if ruling.vacuous
        and ruling.result.rule in applied
        and not is_unreported(ruling.metric, suite, suites)
        else ruling
        for ruling in ruled[suite.id]
    ]


def _on_excuses(
    suite: Suite,
    baselines: Mapping[str, BaselineSuite],
    test: Regression | None,
    ruled: Sequence[Ruling],
) -> list[Ruling]:
    """Cases were excused on the promise that a rule would decide. Hold the run to it."""
    excused = [case for case in suite.cases if case.excused and case.status != "passed"]
    if not excused or any(ruling.result.blocks for ruling in ruled):
        return []
    held = {ruling.result.rule for ruling in ruled if ruling.result.verdict == "passed"}
    caps = [gate for gate in suite.rules.gates if gate.metric == NEW_MISSES and str(gate) in held]
    with_baseline = excuses_in_hindsight(suite, baselines.get(suite.id))
    without = excuses_in_hindsight(suite, None)
    sighted = test is not None and not test.is_blind

    def is_covered(case: CaseResult) -> bool:
        compared = sighted or any(in_slice(case, gate.slice) for gate in caps)
        return (with_baseline if compared else without).cover(case)

    orphans = sum(not is_covered(case) for case in excused)
    detail = f"{plural(orphans, 'case')} fell short, and the rule that was to decide could not"
    return [rulings.undecided("excused cases", detail, blocks=True)] if orphans else []


def _on_completion(
    suites: Sequence[Suite], ruled: Mapping[str, list[Ruling]], run: RunInfo
) -> list[Ruling]:
    """A run that measured nothing or was cut short must not end well for want of a rule."""
    if _any_fails(suites) or any(r.result.blocks for found in ruled.values() for r in found):
        return []
    if not _any_ran(suites) and run.shard is None:
        return [rulings.undecided(_WHOLE_RUN, "no case ran", blocks=True)]
    if (gap := next(iter(run.unmet), run.interrupted)) is not None:
        blocks = not all(suite.rules.allow_partial for suite in suites)
        return [rulings.undecided(_WHOLE_RUN, one_line(gap, 400), blocks)]
    return []


def _against_first_variant(suite: Suite, suites: Sequence[Suite]) -> Comparison | None:
    if not suite.group:
        return None
    first = next(other for other in suites if other.group == suite.group)
    return None if first is suite else variant_comparison(suite, first)


def _noted(
    suite: Suite, baselines: Mapping[str, BaselineSuite], run: RunInfo, suites_in_run: int
) -> Suite:
    own = [] if run.shard else list(notices(suite, baselines.get(suite.id), suites_in_run))
    given = [notice for notice in suite.notices if notice not in suite.verdict_notices]
    return suite.model_copy(update={"notices": given + own, "verdict_notices": own})
