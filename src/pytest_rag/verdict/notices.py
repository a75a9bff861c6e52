"""What a reader should know before trusting a verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_rag.base.text import plural
from pytest_rag.model.baseline import BaselineSuite, is_comparable
from pytest_rag.model.report import Suite
from pytest_rag.model.rules import Gate
from pytest_rag.verdict.columns import is_clustered
from pytest_rag.verdict.early import EarlyStop
from pytest_rag.verdict.gates import cases_of, column_of, gate_rule
from pytest_rag.verdict.pairing import Pairing, is_unchanged, shared_metrics
from pytest_rag.verdict.rulings import Ruling
from pytest_rag.verdict.saving import ONE_REPEAT
from pytest_rag.verdict.stats.intervals import estimate
from pytest_rag.verdict.stats.power import detectable_shift


def notices(
    suite: Suite, rulings: Sequence[Ruling], baseline: BaselineSuite | None, suites_in_run: int
) -> Iterator[str]:
    evaluated = {r.rule for r in rulings if r.value is not None and r.rule.kind == "bound"}
    for gate in suite.rules.gates:
        if gate_rule(gate) in evaluated and gate.percentile is None:
            yield from _too_few_cases(gate, suite)
    for threshold in suite.rules.thresholds:
        if not any(threshold.metric in case.scores for case in suite.cases):
            yield f"The threshold {threshold} was not checked: no case was measured on it."
    yield from _withheld(suite)
    yield from _about_replay(suite)
    if rerun := sum(case.reruns > 0 for case in suite.cases):
        yield (
            f"Another plugin reran {plural(rerun, 'case')}. Rerunning only the failures makes "
            "the means look better than they are. Use --rag-repeats, which repeats every case."
        )
    is_saved = any((r.rule.kind, r.outcome) == ("save", "passed") for r in rulings)
    if is_saved and all(case.repeats == 1 for case in suite.cases):
        yield ONE_REPEAT
    if baseline is not None:
        yield from _about_the_baseline(suite, baseline, suites_in_run)


def _withheld(suite: Suite) -> Iterator[str]:
    counts = Counter(name for case in suite.cases for name in case.withheld)
    inputs = {name for case in suite.cases for name in case.inputs} if counts else set()
    columns = [name for name in counts if name != "history" and name not in inputs]
    for name, count in counts.items():
        if name not in columns:
            yield (
                f"The system takes no `{name}`, so {plural(count, 'case was', 'cases were')} "
                f"asked without it. Add a parameter `{name}` to its `answer` and `retrieve`."
            )
    if columns:
        yield (
            f"The system has a parameter for {' and '.join(map(repr, columns))}, but a column is "
            f"passed only if you name it: --rag-inputs={','.join([*sorted(inputs), *columns])}."
        )


def _about_replay(suite: Suite) -> Iterator[str]:
    calls = [each for case in suite.cases for each in case.calls.values()]
    seen = {host for each in calls for host in each.hosts}
    for host in suite.rules.replay if calls else ():
        if host not in seen:
            yield (
                f"--rag-replay names {host}, but no call to the system made a request to it "
                "through httpx or requests. Check the host and its port. What a fixture requests "
                "as it starts is not replayed."
            )
    yield from sorted({notice for each in calls for notice in each.notices})


def _too_few_cases(gate: Gate, suite: Suite) -> Iterator[str]:
    column = column_of(gate, suite)
    info = column.info
    if not is_comparable(info) or gate.bound in (info.minimum, info.maximum):
        return
    rows = [(v, c.corpus) for c in cases_of(gate, suite) if (v := column.value(c)) is not None]
    corpora = [corpus for _, corpus in rows] if is_clustered(suite.cases) else None
    count, _, low, high = estimate([value for value, _ in rows], info, corpora)
    if low is not None and high is not None and low < gate.bound < high:
        yield (
            f"A set of {plural(count, 'case')} is too small for the gate {gate}. Its bound lies "
            f"within the 95% interval, {low:.3f} to {high:.3f}, so it can pass or fail by chance. "
            f"The smallest detectable drop is about {detectable_shift(low, high):.2g}."
        )


def _about_unused_repeats(pairing: Pairing) -> Iterator[str]:
    stored = [
        whole.repeats
        for (whole, case), (compared, _) in zip(pairing.pairs, pairing.compared, strict=True)
        if case.prompts_changed and compared is not whole and case.repeats < whole.repeats
    ]
    if stored:
        yield (
            "The system's prompts vary between repeats, so a changed case can be compared only "
            f"with the baseline's repeats of the same number. --rag-repeats={max(stored)} would "
            "show smaller drops, and unchanged prompts would still cost nothing."
        )


def _about_the_baseline(suite: Suite, baseline: BaselineSuite, suites_in_run: int) -> Iterator[str]:
    pairing = Pairing(suite, baseline)
    if pairing.pairs and (pairing.added or pairing.changed or pairing.removed):
        yield (
            f"The data differs from the baseline's: {len(pairing.added):,} added, "
            f"{len(pairing.changed):,} changed, {len(pairing.removed):,} removed. "
            f"Only the {plural(len(pairing.pairs), 'paired case')} can be compared."
        )
    if baseline.former_id:
        yield (
            f"The baseline has no suite of this name, so {baseline.former_id} was used, which "
            "has most of the same cases."
        )
    yield from _about_unused_repeats(pairing)
    rescored = []
    for name in shared_metrics(suite, baseline):
        if count := pairing.count_rescored(name):
            why = "the metric is new" if name not in baseline.metrics else "the metric changed"
            why = "the gold changed" if is_unchanged(name, suite.metrics[name], baseline) else why
            rescored.append(f"{name} on {plural(count, 'case')} ({why})")
        if count := pairing.count_unpaired(name):
            yield (
                f"{name} is not compared on {plural(count, 'case')}: the baseline's scores no "
                "longer hold, and its answers can't give new ones."
            )
        if lost := pairing.count_lost(name):
            yield (
                f"{name} no longer applies to {plural(lost, 'case')} that it scored in the "
                "baseline, so the comparison leaves them out."
            )
    if rescored:
        yield (
            f"The baseline's answers were scored again: {', '.join(rescored)}. "
            "Every run does that until the baseline is saved again."
        )
    for name in suite.rules.named_metrics:
        if name in suite.metrics and suite.metrics[name].whole_suite:
            yield f"{name} has no score for each case, so it is not tested against the baseline."
    if suite.rules.stop_early and not EarlyStop(suite, baseline, suites_in_run).is_possible:
        yield (
            "This suite can't stop early. That needs a metric with a lowest and a highest score, "
            "and enough cases (or enough corpora, if the benchmark has several)."
        )
