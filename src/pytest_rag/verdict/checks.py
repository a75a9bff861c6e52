"""Rules that could never decide anything are rejected before any paid call."""

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.text import one_line, plural
from pytest_rag.model.baseline import BaselineSuite, is_comparable
from pytest_rag.model.report import Suite
from pytest_rag.model.rules import BROKEN, NEW_MISSES, PASS_RATE, Gate, Threshold
from pytest_rag.model.score import MetricInfo
from pytest_rag.verdict.broken import FEWEST_REPEATS, BrokenGate
from pytest_rag.verdict.columns import PassColumn, in_slice
from pytest_rag.verdict.pairing import shared_metrics
from pytest_rag.verdict.tested import paired_passing, wanted_metrics

_COUNT = MetricInfo(signature=NEW_MISSES, maximum=None, higher_is_better=False)
_TIMED = ("latency", "first_token")
_ADD_A_THRESHOLD = "Add one, such as --rag-threshold match=1."


def check_rules(suite: Suite, baseline: BaselineSuite | None) -> None:
    for threshold in suite.rules.thresholds:
        _check_threshold(threshold, suite)
    for gate in suite.rules.gates:
        _check_gate(gate, suite)
    if suite.rules.replay:
        _check_nothing_is_timed(suite)
    required = [case.id for case in suite.cases if case.must_pass and not case.has_phrases]
    if required and not suite.rules.thresholds:
        raise UsageError(
            f"{suite.benchmark.name} marks {plural(len(required), 'case')} as must_pass, such as "
            f"{one_line(required[0], 60)}, but no threshold says what passing is. "
            + _ADD_A_THRESHOLD
        )
    if baseline is None:
        _check_nothing_needs_a_baseline(suite)
    else:
        _check_comparison(suite, baseline)


def _check_nothing_is_timed(suite: Suite) -> None:
    rules: list[Threshold | Gate] = [*suite.rules.thresholds, *suite.rules.gates]
    for rule in rules:
        if rule.metric in _TIMED and suite.metrics[rule.metric].family == "cost":
            raise UsageError(
                f"The rule {rule} can't be checked together with --rag-replay, since a replayed "
                "case has no latency. Check it in a run with --rag-replay=none."
            )


def _check_threshold(threshold: Threshold, suite: Suite) -> None:
    subject = f"The threshold {threshold}"
    info = _info(threshold.metric, suite, subject)
    if info.whole_suite:
        raise UsageError(
            f"{subject} can't apply: {threshold.metric} has one value for the suite and none for "
            "a case. Use --rag-gate for it."
        )
    _check_bound(threshold, info, subject)


def _check_gate(gate: Gate, suite: Suite) -> None:
    subject = f"The gate {one_line(str(gate))}"
    if gate.metric in (PASS_RATE, NEW_MISSES) or gate in suite.rules.broken_gates:
        info = PassColumn.info if gate.metric == PASS_RATE else _COUNT
        if not (suite.rules.thresholds or gate.metric == BROKEN):
            raise UsageError(
                f"{subject} needs a threshold that says which cases pass. {_ADD_A_THRESHOLD}"
            )
        if gate.percentile is not None:
            raise UsageError(f"{subject} can't apply: {gate.metric} has no percentiles.")
    else:
        info = _info(gate.metric, suite, subject)
    if info.whole_suite and (gate.slice or gate.percentile is not None):
        raise UsageError(
            f"{subject} can't apply: {gate.metric} has one value for the whole suite, "
            "and so no slices or percentiles."
        )
    _check_bound(gate, info, subject)
    _check_slice(gate, suite, subject)


def _info(metric: str, suite: Suite, subject: str) -> MetricInfo:
    if metric not in suite.metrics:
        raise UsageError(
            f"{subject} is on {metric}, which {suite.id} does not measure."
            f"{suggest(metric, suite.metrics)} It has {', '.join(suite.metrics)}."
        )
    return suite.metrics[metric]


def _check_bound(rule: Threshold | Gate, info: MetricInfo, subject: str) -> None:
    better, operator = ("higher", ">=") if info.higher_is_better else ("lower", "<=")
    if rule.operator not in ("=", operator):
        raise UsageError(
            f"{subject} points the wrong way: {better} is better for {rule.metric}. "
            f"Write {operator} or =."
        )
    if info.minimum is not None and rule.bound < info.minimum:
        limit = f"never below {info.minimum:g}"
    elif info.maximum is not None and rule.bound > info.maximum:
        limit = f"never above {info.maximum:g}"
    else:
        return
    raise UsageError(f"{subject} is out of range: {rule.metric} is {limit}. Change the bound.")


def _check_slice(gate: Gate, suite: Suite, subject: str) -> None:
    for label, value in gate.slice.items():
        values = {case.labels[label] for case in suite.cases if label in case.labels}
        if not values:
            labels = {name for case in suite.cases for name in case.labels}
            raise UsageError(f"{subject} names a label that no case has.{_choices(label, labels)}")
        if value not in values:
            raise UsageError(
                f"{subject} names a value of {one_line(label)} that no case has."
                + _choices(value, values)
            )
    if gate.slice and not any(in_slice(case, gate.slice) for case in suite.cases):
        raise UsageError(
            f"{subject} applies to no case: none has all those labels. Remove a label."
        )


def _choices(given: str, known: set[str]) -> str:
    if not known:
        return " The benchmark has no labels."
    choices = [one_line(choice, 60) for choice in sorted(known)[:1000]]
    return f"{suggest(given, choices)} Choose from {one_line(', '.join(choices), 300)}."


def _check_nothing_needs_a_baseline(suite: Suite) -> None:
    rules = suite.rules
    needs = [f"The gate {gate}" for gate in rules.gates if gate.metric == NEW_MISSES]
    needs += [f"The gate {gate}" for gate in rules.broken_gates]
    needs += ["--rag-tolerance"] if rules.tolerances else []
    needs += ["--rag-stop-early"] if rules.stop_early else []
    if needs:
        raise UsageError(
            f"{needs[0]} needs a baseline. Name one with --rag-baseline=FILE, "
            "after saving it with --rag-repeats=5 --rag-save-baseline=FILE."
        )


def _check_comparison(suite: Suite, baseline: BaselineSuite) -> None:
    path = suite.rules.baseline or "FILE"
    wanted = wanted_metrics(suite, baseline)
    at_hand = {*baseline.metrics, *shared_metrics(suite, baseline)}
    absent = [name for name in wanted if name not in at_hand]
    if absent or not wanted:
        missing = ", ".join(absent) or "quality"
        raise UsageError(
            f"The baseline {path} has no {missing} scores for {suite.id}, so a drop would go "
            f"unseen. Save it again with the same metrics: run with --rag-save-baseline={path} "
            "in place of --rag-baseline."
        )
    for name in wanted:
        _info(name, suite, "The test against the baseline")
    has_thresholds = bool(paired_passing(suite, baseline).bounds)
    on_passing = [f"The gate {gate}" for gate in suite.rules.gates if gate.metric == NEW_MISSES]
    on_passing += ["The tolerance for pass_rate"] if PASS_RATE in suite.rules.tolerances else []
    if on_passing and not has_thresholds:
        raise UsageError(f"{on_passing[0]} needs a threshold on quality. {_ADD_A_THRESHOLD}")
    for name, amount in suite.rules.tolerances.items():
        _check_tolerance(name, amount, suite)
    if lacks_repeats(suite, baseline):
        raise UsageError(
            f"The gate {suite.rules.broken_gates[0]} must know which cases are steady, and the "
            f"baseline {path} has fewer than {FEWEST_REPEATS} repeats of most. Save one with more: "
            "run with --rag-repeats=5 --rag-save-baseline=FILE in place of this gate."
        )


def lacks_repeats(suite: Suite, baseline: BaselineSuite) -> bool:
    """Whether the baseline is of no use to the suite's broken gate."""
    gate = BrokenGate(suite, baseline) if suite.rules.broken_gates else None
    return gate is not None and len(gate.too_few_repeats) > len(gate.watches)


def _check_tolerance(name: str, amount: float, suite: Suite) -> None:
    subject = f"The tolerance {name}={amount:g}"
    info = PassColumn.info if name == PASS_RATE else _info(name, suite, subject)
    if not is_comparable(info):
        raise UsageError(
            f"{subject} can't apply: only the quality scores of single cases are compared with a "
            f"baseline. Bound {name} with a gate."
        )
    if info.span is not None and amount > info.span:
        raise UsageError(
            f"{subject} is out of range: {name} can't drop by more than {info.span:g}. "
            f"A tolerance is absolute, as in {name}={info.span / 50:g}."
        )
