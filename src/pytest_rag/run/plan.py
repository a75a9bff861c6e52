"""Step 1, plan: from settings to a suite that is checked and ready. It costs no paid call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_rag.base.errors import UsageError
from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import one_line, plural
from pytest_rag.metrics.metric import Metric, bind_one
from pytest_rag.model.baseline import BaselineCase, BaselineSuite
from pytest_rag.model.case import Case
from pytest_rag.model.dataset import Dataset
from pytest_rag.model.report import MetricSummary, Suite
from pytest_rag.model.result import not_run
from pytest_rag.model.rules import Gate, Threshold
from pytest_rag.reports.baseline_file import check_saveable, read_suite
from pytest_rag.run.replay import Replay
from pytest_rag.run.rules import SuiteMetrics
from pytest_rag.run.session import Run
from pytest_rag.settings.sources import EXPLICIT
from pytest_rag.settings.values import Settings
from pytest_rag.verdict import early
from pytest_rag.verdict.broken import FEWEST_REPEATS
from pytest_rag.verdict.checks import check_rules, lacks_repeats
from pytest_rag.verdict.gates import metrics_that_decide_passing
from pytest_rag.verdict.pairing import Pairing

GENERATED_TEST = "test_rag"


@dataclass(frozen=True, eq=False)
class Plan:
    suite: Suite
    """As the report would show it if no case ran."""
    settings: Settings
    dataset: Dataset
    metrics: dict[str, Metric]
    match: Metric
    """Tells a reworded answer from a wrong one, whether or not it is among the metrics."""
    checks_ids: bool
    """A rule rests on a retrieval metric, so ids that match nothing must not go unnoticed."""
    recorded: object
    """The system that gives the recorded answers, if there are any."""
    baseline: BaselineSuite | None
    baseline_error: UsageError | None
    """Why the baseline can't be read. It matters only if the suite turns out to run."""
    replay: Replay | None

    @cached_property
    def case_metrics(self) -> list[Metric]:
        return [metric for metric in self.metrics.values() if not metric.info.whole_suite]

    @cached_property
    def judged(self) -> list[Metric]:
        return [metric for metric in self.case_metrics if metric.info.judged]

    @cached_property
    def unjudged(self) -> list[Metric]:
        return [metric for metric in self.case_metrics if not metric.info.judged]

    @cached_property
    def pairing(self) -> Pairing | None:
        return Pairing(self.suite, self.baseline) if self.baseline else None

    def unit_of(self, case: Case) -> str:
        """What stays on one worker or shard: a corpus's cases if there are many corpora."""
        return case.corpus if case.corpus and len(self.dataset.corpora) > 1 else case.id

    @cached_property
    def cases_in_shard(self) -> set[str]:
        """The ids of the cases that fall to this run. Without shards, that is all of them."""
        shard = self.settings.shard
        if shard is None:
            return {case.id for case in self.dataset.cases}
        units: dict[str, list[str]] = {}
        for case in self.dataset.cases:
            units.setdefault(self.unit_of(case), []).append(case.id)
        shards: list[set[str]] = [set() for _ in range(shard.count)]
        for unit in sorted(units.values(), key=len, reverse=True):
            min(shards, key=len).update(unit)
        return shards[shard.index - 1]

    @cached_property
    def fixed_order(self) -> dict[str, int] | None:
        """Each case's place, where the early stop needs them in an order drawn beforehand."""
        if not self.settings.stop_early:
            return None
        return {case_id: place for place, case_id in enumerate(early.running_order(self.suite))}


@dataclass(frozen=True, eq=False, slots=True)
class Task:
    """Some metrics on one case. The tasks of a case share its responses."""

    plan: Plan
    case: Case
    metrics: Sequence[Metric]
    extra_repeats: range | None = None
    """Asks the case again, as these repeats, which come after the run's own."""

    @property
    def repeats(self) -> range:
        return self.extra_repeats or range(self.plan.settings.repeats)

    @property
    def to_rescore(self) -> list[tuple[Metric, BaselineCase]]:
        """The metrics that must also score the answers in the baseline's row."""
        pairing = self.plan.pairing
        if pairing is None or self.extra_repeats:
            return []
        names = pairing.to_rescore(self.case.id)
        return [(m, pairing.stored[self.case.id]) for m in self.metrics if m.name in names]


def plan_suite(
    run: Run, test: str, settings: Settings, variant: str = "", has_assertions: bool = False
) -> Plan:
    """`variant` names the test's other parameters."""
    dataset = run.dataset(settings)
    group = f"{test}@{dataset.info.name}"
    suite_id = f"{group}[{variant}]" if variant else group
    setup = run.metric_setup(settings, dataset)
    metrics = SuiteMetrics(setup)
    if not settings.metric:
        metrics.add(dataset.metrics, "the benchmark's default metric")
    rules = metrics.add_rules(settings, has_assertions)

    cases = [not_run(case) for case in dataset.cases]
    baseline, baseline_error = None, None
    if settings.baseline:
        try:
            stored = read_suite(settings.baseline, suite_id, dataset.info, cases)
            # An id or a metric's option that holds a secret was saved without it.
            names = [*(case.id for case in dataset.cases), *metrics]
            stored = Redactor().restored(
                stored, names + [m.info.signature for m in metrics.values()]
            )
            metrics.add(stored.metrics, f"baseline {settings.baseline.name}, at the metric")
            baseline = stored
        except UsageError as error:
            baseline_error = error
    if settings.save_baseline:
        check_saveable(settings.save_baseline)

    notices, recorded = list(dataset.notices), None
    if settings.answers:
        from pytest_rag.systems.recorded import recorded_system

        recorded = recorded_system(settings.answers, dataset, notices)

    replay = Replay.load(settings, baseline, run.recordings) if settings.replay else None
    notices += replay.notices if replay else []

    suite = Suite(
        id=suite_id,
        system=variant
        or settings.system
        or (settings.answers and settings.answers.name)
        or "default",
        group=group,
        benchmark=dataset.info,
        headline=_headline(metrics, None if settings.metric else baseline),
        rules=rules,
        metrics={name: MetricSummary(**vars(metric.info)) for name, metric in metrics.items()},
        notices=notices,
        cases=cases,
    )
    if baseline_error is None:
        suite = _with_usable_gates(suite, baseline, settings)
        check_rules(suite, baseline)
    deciding = metrics if baseline or settings.save_baseline else _rule_metrics(suite)
    return Plan(
        suite=suite,
        settings=settings,
        dataset=dataset,
        metrics=metrics,
        match=metrics.get("match") or bind_one("match", replace(setup, judge=None)),
        checks_ids=any(m.info.family == "retrieval" for n, m in metrics.items() if n in deciding),
        recorded=recorded,
        baseline=baseline,
        baseline_error=baseline_error,
        replay=replay,
    )


def _headline(metrics: SuiteMetrics, baseline: BaselineSuite | None) -> str:
    """A baseline keeps its own, whatever the benchmark's default has become."""
    if baseline and baseline.headline in baseline.metrics and baseline.headline in metrics:
        return baseline.headline
    return min(metrics, key=lambda name: metrics[name].info.family == "cost")


def _with_usable_gates(suite: Suite, baseline: BaselineSuite | None, settings: Settings) -> Suite:
    """The project's broken gate must not stop the run that saves the baseline that it needs."""
    gates = suite.rules.broken_gates
    if gates and settings.answers:
        raise UsageError(
            f"The gate {gates[0]} asks fallen cases again, and the recorded answers in "
            f"{settings.answers.name} can't be asked again. Test the system itself, or use "
            'the gate "new_misses<=0".'
        )
    saves = settings.save_baseline and settings.repeats >= FEWEST_REPEATS
    if not (gates and saves) or settings.origins["gate"] in EXPLICIT:
        return suite
    files = {path.resolve() for path in (settings.baseline, settings.save_baseline) if path}
    if baseline and (len(files) > 1 or not lacks_repeats(suite, baseline)):
        return suite
    others = [gate for gate in suite.rules.gates if gate not in gates]
    notice = f"The gate {gates[0]} was left out, since this run saves the baseline that it needs."
    rules = suite.rules.model_copy(update={"gates": others})
    return suite.model_copy(update={"rules": rules, "notices": [*suite.notices, notice]})


def check_rules_apply(plans: Sequence[Plan]) -> None:
    """A rule may find no gold in one benchmark, if it does in another."""
    applied: set[str] = set()
    problems: dict[str, str] = {}
    for plan in plans:
        for rule in _rules(plan.suite):
            metric, cases = plan.metrics.get(rule.metric), plan.dataset.cases
            if metric and all(map(metric.lacks, cases)):
                lack = metric.lacks(cases[0])
                problems[str(rule)] = f"applies to no case of {plan.dataset.info.name}: {lack}"
            else:
                applied.add(str(rule))
    for spelling, problem in problems.items():
        if spelling not in applied:
            raise UsageError(f"The rule {spelling} {problem}. Add that gold, or drop the rule.")
    for plan in plans:
        _check_must_pass(plan)


def _rules(suite: Suite) -> list[Threshold | Gate]:
    return [*suite.rules.thresholds, *suite.rules.gates]


def _rule_metrics(suite: Suite) -> set[str]:
    return {rule.metric for rule in _rules(suite)}


def _check_must_pass(plan: Plan) -> None:
    metrics = [plan.metrics[name] for name in metrics_that_decide_passing(plan.suite)]
    unreached = [
        case
        for case in plan.dataset.cases
        if case.must_pass and not case.has_phrases and all(metric.lacks(case) for metric in metrics)
    ]
    if unreached and metrics:
        first = unreached[0]
        fix = "Add that gold, or a threshold on a metric that applies"
        if not first.answerable:
            fix = "Add --rag-threshold abstention=1, which checks that the system abstains"
        raise UsageError(
            f"No threshold reaches {plural(len(unreached), 'must_pass case')} of "
            f"{plan.dataset.info.name}, such as {one_line(first.id, 60)} "
            f"({one_line(first.question, 60)!r}): {metrics[0].lacks(first)}. {fix}."
        )
