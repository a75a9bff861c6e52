"""A suite that is checked and ready to run. Making one costs no paid call."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line, plural
from pytest_rag.metrics.bound import Metric
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.case import Case
from pytest_rag.model.report import Shard, Suite
from pytest_rag.model.rules import Gate, Threshold
from pytest_rag.reports.baseline_file import check_signatures
from pytest_rag.run.job import Job
from pytest_rag.settings.values import Settings
from pytest_rag.verdict.early import running_order
from pytest_rag.verdict.gates import metrics_that_decide_passing

# A slow case holds up the line, and the others keep the threads busy only if enough are queued.
_QUEUED_FOR_EACH_THREAD = 8
_QUEUED_IF_THE_RUN_MAY_STOP = 2


@dataclass(frozen=True, eq=False)
class Plan:
    suite: Suite
    """As the report would show it if no case ran."""
    job: Job
    settings: Settings
    baseline: BaselineSuite | None
    baseline_fault: UsageError | None
    """Why the baseline can't be had. It matters only if the suite turns out to run."""

    @cached_property
    def of_cases(self) -> list[Metric]:
        return [metric for metric in self.job.metrics.values() if not metric.info.whole_suite]

    @cached_property
    def judged(self) -> list[Metric]:
        return [metric for metric in self.of_cases if metric.info.judged]

    @cached_property
    def unjudged(self) -> list[Metric]:
        return [metric for metric in self.of_cases if not metric.info.judged]

    @cached_property
    def fixed_order(self) -> dict[str, int] | None:
        """Each case's place, where the early test needs them in an order drawn beforehand."""
        if not self.settings.stop_early:
            return None
        return {case_id: place for place, case_id in enumerate(running_order(self.suite))}

    @property
    def needs_every_case(self) -> bool:
        return bool(self.settings.gate or self.settings.baseline or self.settings.save_baseline)

    def window(self, may_stop: bool) -> int:
        """How many items may be under way, counting from the one that is waited for."""
        is_wary = may_stop or self.settings.stop_early
        depth = _QUEUED_IF_THE_RUN_MAY_STOP if is_wary else _QUEUED_FOR_EACH_THREAD
        return self.job.concurrency * depth * (2 if self.judged else 1)

    def unit_of(self, case: Case) -> str:
        """What stays on one worker or shard: a corpus's cases if there are many corpora."""
        return case.corpus if case.corpus and len(self.job.dataset.corpora) > 1 else case.id

    def cases_of(self, shard: Shard) -> Collection[str]:
        units: dict[str, list[str]] = {}
        for case in self.job.dataset.cases:
            units.setdefault(self.unit_of(case), []).append(case.id)
        shards: list[set[str]] = [set() for _ in range(shard.count)]
        for unit in sorted(units.values(), key=len, reverse=True):
            min(shards, key=len).update(unit)
        return shards[shard.index - 1]

    def prepare(self, measured: Iterable[Metric]) -> None:
        """Check what these metrics need. A deselected judge needs no key."""
        if self.baseline_fault:
            raise self.baseline_fault
        of_suite = (metric for metric in self.job.metrics.values() if metric.info.whole_suite)
        metrics = [*measured, *of_suite]
        for metric in metrics:
            metric.prepare()
        if self.baseline and self.settings.baseline:
            infos = {metric.name: metric.info for metric in metrics}
            check_signatures(self.baseline, infos, self.settings.baseline)


def check_rules_apply(plans: Sequence[Plan]) -> None:
    """A rule may find no gold in one benchmark, if it does in another."""
    applied: set[str] = set()
    complaints: dict[str, str] = {}
    for plan in plans:
        dataset = plan.job.dataset
        rules: list[Threshold | Gate] = [*plan.suite.rules.thresholds, *plan.suite.rules.gates]
        for rule in rules:
            metric = plan.job.metrics.get(rule.metric)
            if metric and all(map(metric.scorer.lacks, dataset.cases)):
                lack = metric.scorer.lacks(dataset.cases[0])
                complaints[str(rule)] = f"applies to no case of {dataset.info.name}: {lack}"
            else:
                applied.add(str(rule))
    for spelling, complaint in complaints.items():
        if spelling not in applied:
            raise UsageError(f"The rule {spelling} {complaint}. Add that gold, or drop the rule.")
    for plan in plans:
        _check_must_pass(plan)


def _check_must_pass(plan: Plan) -> None:
    scorers = [plan.job.metrics[name].scorer for name in metrics_that_decide_passing(plan.suite)]
    dataset = plan.job.dataset
    unreached = [
        case
        for case in dataset.cases
        if case.must_pass and all(scorer.lacks(case) for scorer in scorers)
    ]
    if unreached and scorers:
        first = unreached[0]
        mend = "Add that gold, or a threshold on a metric that applies"
        if not first.answerable:
            mend = "Add --rag-threshold abstention=1, which checks that it is declined"
        raise UsageError(
            f"No threshold reaches {plural(len(unreached), 'must_pass case')} of "
            f"{dataset.info.name}, such as {one_line(first.id, 60)} "
            f"({one_line(first.question, 60)!r}): {scorers[0].lacks(first)}. {mend}."
        )
