"""The words and figures that every output shares. They are plain text, not yet escaped."""

import json
import math
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence

from pytest_rag.base.text import clip, plural
from pytest_rag.model.comparison import Comparison, Finding, MetricChange
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.replay import ReplayUsage
from pytest_rag.model.report import Estimate, GateResult, MetricSummary, Report, Suite
from pytest_rag.model.result import CaseResult, Cause
from pytest_rag.model.rules import baseline_rule_name, with_slice
from pytest_rag.model.score import JudgeUsage
from pytest_rag.verdict.columns import reaches
from pytest_rag.verdict.gates import has_suite_score, is_checked
from pytest_rag.verdict.regression import TEST_RESULTS

_LONGEST_TURN = 150

CAUSES: dict[Cause, str] = {
    "retrieval": "the gold evidence was not retrieved",
    "ranking": "the gold evidence was retrieved, but ranked too low",
    "generation": "the evidence was retrieved, but the answer is wrong",
    "wording": "the answer states the gold, in words that the metric rejects",
}

FINDINGS: dict[Finding, str] = {
    "worse": "worse",
    "tolerated": "within tolerance",
    "inconclusive": "inconclusive",
    "better": "better",
    "untestable": "untestable",
    "not_evaluated": "not evaluated",
}

OUTCOMES = {
    **{name: name for name in ("passed", "scored", "missed", "failed", "errored")},
    "not_run": "not run",
    "unscored": "without a score",
}


def number(value: float | None, bounds: Sequence[float] = ()) -> str:
    """Never so short that it seems to be on one of the bounds, or on its other side."""
    if value is None:
        return "n/a"
    size = abs(value)
    if size >= 1e12:
        return f"{value:.3g}"
    if size < 1e-9:
        return "0.000"
    if size >= 100 or (size > 1 and size == int(size)):
        decimals = 0
    elif size >= 0.01:
        decimals = 1 if size >= 10 else 3
    else:
        # The cost of one call is often about a thousandth, and two digits of it matter.
        decimals = 1 - math.floor(math.log10(size))
        decimals -= f"{size:.{decimals}f}".endswith("0")
    for bound in bounds:
        while decimals < 12 and _side(round(value, decimals), bound) != _side(value, bound):
            decimals += 1
    return f"{value:,.{decimals}f}"


def _side(value: float, bound: float) -> tuple[bool, bool]:
    return reaches(value, bound, True), reaches(value, bound, False)


def score(suite: Suite, metric: str, value: float | None) -> str:
    return number(value, suite.rules.bounds(metric))


def signed(value: float | None) -> str:
    return f"+{number(value)}" if value is not None and value >= 1e-9 else number(value)


def interval(estimate: Estimate | MetricChange) -> str:
    if estimate.low is None or estimate.high is None:
        return "n/a"
    spell = signed if isinstance(estimate, MetricChange) else number
    return f"{spell(estimate.low)} to {spell(estimate.high)}"


def p_value(change: MetricChange) -> str:
    """It is that of a drop, and beside a gain would seem to deny the gain."""
    value = None if change.finding == "better" else change.p_value
    return "<0.001" if value is not None and value < 0.001 else number(value)


def movement(change: MetricChange) -> str:
    if change.old is None and change.new is None:
        return "n/a"
    return f"{number(change.old)} → {number(change.new)} ({signed(change.delta)})"


def detectable_drop(change: MetricChange) -> str:
    """Empty beside a drop that was detected, which may well be a smaller one."""
    return "" if change.finding in ("worse", "tolerated") else number(change.detectable_drop)


def finding(change: MetricChange) -> str:
    return FINDINGS[change.finding] + ("" if change.decides else ", not gated")


def subject(change: MetricChange) -> str:
    return with_slice(change.metric, change.slice)


def gates(suite: Suite) -> list[GateResult]:
    """Tests against the baseline that agree are folded into one: the comparison has the figures."""
    folded: dict[object, GateResult] = {}
    for place, gate in enumerate(suite.gates):
        change = _change_tested_by(gate, suite)
        # A tolerated drop keeps its own line, which names the tolerance.
        outcome = change and change.finding != "tolerated" and TEST_RESULTS.get(change.finding)
        if not outcome or gate.verdict == "skipped":
            folded[place] = gate
        else:
            rule = f"{folded[outcome].rule}, {gate.rule}" if outcome in folded else gate.rule
            folded[outcome] = gate.model_copy(update={"rule": rule, "detail": outcome})
    return sorted(folded.values(), key=lambda gate: not gate.blocks)


def _change_tested_by(gate: GateResult, suite: Suite) -> MetricChange | None:
    """A stored gate has only its name to show that it is a test against the baseline."""
    changes = suite.comparison.metrics if suite.comparison else []
    return next((each for each in changes if baseline_rule_name(each.metric) == gate.rule), None)


def differing_ids(comparison: Comparison) -> dict[str, list[str]]:
    ids = {
        "worse": [change.id for change in comparison.worse],
        "better": [change.id for change in comparison.better],
        "added": comparison.added,
        "changed": comparison.changed,
        "removed": comparison.removed,
    }
    return {kind: found for kind, found in ids.items() if found}


def pairing(comparison: Comparison) -> str:
    parts = [plural(comparison.paired, "paired case")]
    parts += [f"{len(ids):,} {kind}" for kind, ids in differing_ids(comparison).items()]
    if comparison.stopped_after is not None:
        parts.append(f"stopped early after {plural(comparison.stopped_after, 'case')}")
    return ", ".join(parts)


def case_counts(suite: Suite) -> str:
    return f"{plural(suite.counts.total, 'case')}: {statuses(suite)}"


def outcome(case: CaseResult, suite: Suite) -> str:
    """Its status. With nothing to pass, a wrong answer must not be said to have passed."""
    ruled = (case.scores.get(rule.metric) for rule in suite.rules.thresholds)
    has_bar = case.has_phrases or any(each and each.value is not None for each in ruled)
    if case.status != "passed" or has_bar or (suite.rules.has_assertions and suite.counts.failed):
        return case.status
    return "scored" if is_checked(case) or has_suite_score(suite) else "unscored"


def outcomes(suite: Suite) -> dict[str, int]:
    counts = Counter(outcome(case, suite) for case in suite.cases)
    return {words: counts[name] for name, words in OUTCOMES.items() if counts[name]}


def statuses(suite: Suite) -> str:
    parts = [f"{count:,} {words}" for words, count in outcomes(suite).items()]
    flags = {
        "broken": len(suite.broken_ids),
        "excused": sum(case.excused for case in suite.cases),
        "flaky": sum(case.flaky for case in suite.cases),
    }
    asides = [f"{count:,} {name}" for name, count in flags.items() if count]
    text = ", ".join(parts) or "none ran"
    return f"{text} ({', '.join(asides)})" if asides else text


def ranked(causes: Mapping[Cause, int]) -> list[tuple[Cause, int]]:
    return sorted((pair for pair in causes.items() if pair[1]), key=lambda pair: -pair[1])


def causes(counts: Mapping[Cause, int]) -> str:
    return ", ".join(f"{cause} {count:,}" for cause, count in ranked(counts))


def remarks(summary: MetricSummary) -> str:
    parts = [plural(summary.errors, "error")] if summary.errors else []
    parts += [summary.failure] if summary.failure else []
    return ", ".join([*parts, *(f"{tag}: {count:,}" for tag, count in summary.tags.items())])


def judge_usage(usage: JudgeUsage) -> str:
    tokens = "tokens unknown"
    if usage.input_tokens is not None and usage.output_tokens is not None:
        tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    cost = "unknown" if usage.cost is None else number(usage.cost)
    calls, hits = plural(usage.calls, "call"), plural(usage.cache_hits, "cache hit")
    return f"{calls}, {hits}, {tokens}, cost {cost}"


def replay(suites: Sequence[Suite]) -> str:
    """Empty if none of them was replayed."""
    if not (usages := [suite.replay for suite in suites if suite.replay]):
        return ""
    usage = ReplayUsage.total(usages)
    text = f"{plural(usage.replayed, 'call')} replayed, {usage.sent:,} sent"
    changes = [case.prompts_changed for suite in suites for case in suite.cases]
    if compared := len(changes) - changes.count(None):
        text += f"; prompts changed in {changes.count(True):,} of {plural(compared, 'case')}"
    return text


def prompts(case: CaseResult) -> str:
    """Empty where they were not compared."""
    return {True: "changed", False: "unchanged", None: ""}[case.prompts_changed]


def protocol(benchmark: BenchmarkInfo) -> str:
    """Empty where the benchmark has no published protocol."""
    if benchmark.official is None:
        return ""
    if benchmark.official:
        return "official"
    return ". ".join(["not official", *(each.rstrip(".") for each in benchmark.departures)])


def notices(report: Report) -> list[str]:
    """Each once. One that concerns a single suite among several names it."""
    found = []
    # The sentence of an incomplete verdict already says so.
    if report.run.interrupted and report.verdict != "incomplete":
        found.append(f"The run ended early: {report.run.interrupted}")
    concerned: dict[str, set[str]] = {}
    for suite in report.suites:
        for notice in (*suite.notices, *(suite.judge_usage.notices if suite.judge_usage else ())):
            concerned.setdefault(notice, set()).add(suite.id)
    for notice, ids in concerned.items():
        found.append(f"{min(ids)}: {notice}" if len(ids) == 1 < len(report.suites) else notice)
    return found


def status(case: CaseResult, suite: Suite) -> str:
    # Its own test is an xfail or has passed, since it is the gate that fails.
    if case.broken and (case.excused or case.status == "passed"):
        return "broken"
    words = ["broken"] * case.broken + [OUTCOMES[outcome(case, suite)]]
    flags = {"excused": case.excused, "must pass": case.must_pass, "flaky": case.flaky}
    return ", ".join([*words, *(word for word, holds in flags.items() if holds)])


def problem(case: CaseResult) -> str:
    return "; ".join([*case.violations, *filter(None, [case.error])])


def asked(case: CaseResult) -> list[tuple[str, str]]:
    turns = [
        clip(f"{turn['role']}: {turn['content']}", _LONGEST_TURN) for turn in case.history[-2:]
    ]
    earlier = [f"({plural(len(case.history) - 2, 'turn')})"] if case.history[:-2] else []
    facts = [
        ("question", case.question),
        ("history", " ".join(earlier + turns)),
        ("inputs", inputs(case)),
    ]
    return [(name, text) for name, text in facts if text]


def inputs(case: CaseResult) -> str:
    return ", ".join(f"{name}={as_cell(value)}" for name, value in case.inputs.items())


def as_cell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def expected(case: CaseResult) -> str:
    """Empty where the case has no gold answer."""
    return " | ".join(case.expected) if case.answerable else "(the question has no answer)"


def gold_ranks(case: CaseResult) -> dict[str, int | None]:
    """Empty for a response without contexts, unless retrieval is known to be the cause."""
    return case.gold_ranks if case.contexts or case.cause == "retrieval" else {}


def not_retrieved(case: CaseResult) -> str:
    return "; ".join(gold for gold, rank in gold_ranks(case).items() if rank is None)


def answer(text: str | None) -> str:
    return "(no answer)" if text is None else text if text.strip() else "(empty)"


def rerun_command(report: Report, case: CaseResult) -> str:
    """Empty for a run outside pytest."""
    if not (report.run.rerun and case.node_id):
        return ""
    return shlex.join([*report.run.rerun, case.node_id])
