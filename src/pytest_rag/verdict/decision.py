"""The verdict, as a pure function of results, rules and baselines."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from types import MappingProxyType

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.report import GateResult, Report, RunInfo, Suite, Verdict
from pytest_rag.model.result import CaseResult
from pytest_rag.model.score import Score
from pytest_rag.verdict import gates
from pytest_rag.verdict.broken import BrokenGate
from pytest_rag.verdict.columns import Coverage, ScoreColumn, in_slice
from pytest_rag.verdict.comparison import PairedSuite, compare_with_first_variant
from pytest_rag.verdict.explanation import explain
from pytest_rag.verdict.notices import notices
from pytest_rag.verdict.regression import BASELINE_RULE, BaselineTest, run_baseline_tests
from pytest_rag.verdict.rulings import Rule, Ruling
from pytest_rag.verdict.saving import Save, rule_on_saving
from pytest_rag.verdict.status import excuses_after_the_run, fails
from pytest_rag.verdict.summaries import summarize


def decide(
    suites: Sequence[Suite],
    baselines: Mapping[str, BaselineSuite],
    run: RunInfo,
    suite_scores: Mapping[str, Mapping[str, Score]] = MappingProxyType({}),
    saves: Mapping[str, Save] = MappingProxyType({}),
) -> Report:
    """All mappings are by suite id. `suite_scores` has the values of whole-suite metrics."""
    suites = [summarize(s, suite_scores.get(s.id, {}), baselines.get(s.id)) for s in suites]
    broken = {
        s.id: BrokenGate(s, baselines[s.id], len(suites))
        for s in suites
        if s.rules.broken_gates and s.id in baselines
    }
    suites = [_with_labels(s, broken[s.id]) if s.id in broken else s for s in suites]
    if run.shard is None:
        paired = [PairedSuite(s, baselines[s.id]) for s in suites if s.id in baselines]
        guarded = {suite_id: gate.guarded for suite_id, gate in broken.items()}
        tests = run_baseline_tests(paired, [suite.id for suite in suites], guarded)
        ruled = {
            s.id: _rule_on_suite(s, baselines.get(s.id), tests.get(s.id), broken.get(s.id))
            for s in suites
        }
        ruled = {s.id: _waive_rules_used_elsewhere(s, suites, ruled) for s in suites}
        for s in suites:
            ruled[s.id] += _rule_on_excuses(s, baselines.get(s.id), tests.get(s.id), ruled[s.id])
    else:
        tests, ruled = {}, {suite.id: _rule_on_shard(suite) for suite in suites}
    if suites and not _is_red(suites, chain(*ruled.values())):
        ruled[suites[0].id] += _rule_on_completion(suites, run)

    decided = []
    for suite in suites:
        rulings = ruled[suite.id]
        if suite.id in saves:
            rulings.append(rule_on_saving(suite, saves[suite.id], rulings))
        given = [notice for notice in suite.notices if notice not in suite.verdict_notices]
        own = [] if run.shard else [*notices(suite, rulings, baselines.get(suite.id), len(suites))]
        update = {
            "verdict": _verdict([suite], rulings, run),
            "gates": [ruling.as_gate() for ruling in rulings],
            "comparison": tests[suite.id].comparison if suite.id in tests else None,
            "variant_comparison": compare_with_first_variant(suite, suites),
            "notices": given + own,
            "verdict_notices": own,
        }
        decided.append(suite.model_copy(update=update))
    verdict = _verdict(suites, chain(*ruled.values()), run)
    reason = explain(verdict, decided, ruled, run)
    return Report(verdict=verdict, reason=reason, run=run, suites=decided)


def exit_code(report: Report) -> int:
    """What pytest would exit with, other tests aside. Every output asks this if the run is red."""
    results = (gate for suite in report.suites for gate in suite.gates)
    return int(not report.suites or _is_red(report.suites, results))


def _is_red(suites: Iterable[Suite], results: Iterable[Ruling | GateResult]) -> bool:
    return any(result.blocks for result in results) or _any_case_fails(suites)


def _any_case_fails(suites: Iterable[Suite]) -> bool:
    return any(any(map(fails, suite.cases)) for suite in suites)


def _verdict(suites: Sequence[Suite], rulings: Iterable[Ruling], run: RunInfo) -> Verdict:
    verdicts = {ruling.best_verdict for ruling in rulings}
    if "failed" in verdicts or _any_case_fails(suites):
        return "failed"
    any_ran = any(suite.counts.ran for suite in suites)
    partial = run.shard or run.interrupted is not None or run.unmet or not any_ran
    return "incomplete" if partial or "incomplete" in verdicts else "passed"


def _with_labels(suite: Suite, gate: BrokenGate) -> Suite:
    return suite.model_copy(update={"cases": list(map(gate.labelled, suite.cases))})


def _rule_on_suite(
    suite: Suite,
    baseline: BaselineSuite | None,
    test: BaselineTest | None,
    broken: BrokenGate | None,
) -> list[Ruling]:
    found = [
        broken.rule_on(gate)
        if broken and gate in suite.rules.broken_gates
        else gates.rule_on_gate(gate, suite, baseline)
        for gate in suite.rules.gates
    ]
    found += gates.rule_on_ids(suite)
    if test is not None:
        found += test.rulings
    elif suite.rules.baseline is not None:
        found.append(BASELINE_RULE.undecided("the baseline was not read"))
    found += [*gates.rule_on_thresholds(suite), *gates.rule_on_must_pass(suite)]
    if not _is_red([suite], found):
        found += gates.rule_on_scores(suite)
    return [*found, *gates.rule_on_errors(suite, sharded=False)]


def _rule_on_shard(suite: Suite) -> list[Ruling]:
    rules = [gates.gate_rule(gate) for gate in suite.rules.gates]
    rules += [BASELINE_RULE] if suite.rules.baseline else []
    return [*map(Rule.left_to_merge, rules), *gates.rule_on_errors(suite, sharded=True)]


def _waive_rules_used_elsewhere(
    suite: Suite, suites: Sequence[Suite], ruled: Mapping[str, list[Ruling]]
) -> list[Ruling]:
    """A rule of the whole run may find no gold in one benchmark, if it does in another."""
    used = set()
    for other in suites:
        if other.benchmark.name != suite.benchmark.name:
            used |= {ruling.rule for ruling in ruled[other.id] if ruling.value is not None}
            thresholds = (t for t in other.rules.thresholds if other.metrics[t.metric].n)
            used |= set(map(gates.threshold_rule, thresholds))

    def lacks_only_gold(metric: str | None) -> bool:
        if metric not in suite.metrics:
            return True
        column = ScoreColumn.of(suite, metric)
        scored = [c for other in suites for c in other.cases if column.value(c) is not None]
        return not Coverage.of(column, suite.cases + scored).missing

    return [
        replace(ruling, outcome="not_needed", blocks=False)
        if ruling.outcome == "no_case" and ruling.rule in used and lacks_only_gold(ruling.metric)
        else ruling
        for ruling in ruled[suite.id]
    ]


def _rule_on_excuses(
    suite: Suite, baseline: BaselineSuite | None, test: BaselineTest | None, ruled: list[Ruling]
) -> list[Ruling]:
    """Cases were excused because a rule would decide for them. Check that one did."""
    excused = [case for case in suite.cases if case.excused and case.status != "passed"]
    if not excused or any(ruling.blocks for ruling in ruled):
        return []
    held = {r.rule for r in ruled if r.outcome == "passed" and r.rule.kind == "new_misses"}
    caps = [gate for gate in suite.rules.gates if gates.gate_rule(gate) in held]
    with_baseline = excuses_after_the_run(suite, baseline)
    without = excuses_after_the_run(suite, None)
    tested = test is not None and test.could_fail

    def is_covered(case: CaseResult) -> bool:
        compared = tested or any(in_slice(case, gate.slice) for gate in caps)
        return (with_baseline if compared else without).cover(case)

    count = sum(not is_covered(case) for case in excused)
    reason = f"the rule that should decide for {plural(count, 'excused case')} gave no result"
    return [Rule("run", "excused cases").undecided(reason)] if count else []


def _rule_on_completion(suites: Sequence[Suite], run: RunInfo) -> Iterator[Ruling]:
    """A run that measured nothing or ended early must not be green just because it has no rule."""
    rule = Rule("run", "run completed")
    if run.shard is None and not any(suite.counts.ran for suite in suites):
        yield rule.undecided("no case ran")
    elif (problem := next(iter(run.unmet), run.interrupted)) is not None:
        blocks = not all(suite.rules.allow_partial for suite in suites)
        yield rule.undecided(one_line(problem, 400), blocks=blocks)
