"""Makes a run's plans, and holds what its suites share within one process."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pytest_rag.base.errors import UsageError
from pytest_rag.base.redaction import Redactor
from pytest_rag.benchmarks.loading import load
from pytest_rag.benchmarks.request import DataRequest
from pytest_rag.metrics.binding import bind_one
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.dataset import Dataset
from pytest_rag.model.report import MetricSummary, Suite
from pytest_rag.reports.baseline_file import check_saveable, read_suite
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.git import GitState, git_state
from pytest_rag.run.indexing import Indexes
from pytest_rag.run.job import Job
from pytest_rag.run.options import data_request, metric_setup
from pytest_rag.run.plan import Plan
from pytest_rag.run.resume import identity, replies_key
from pytest_rag.run.rules import Measures
from pytest_rag.run.runner import SuiteRunner, Surroundings
from pytest_rag.run.score import not_run
from pytest_rag.settings.values import Settings
from pytest_rag.store.database import Store
from pytest_rag.store.responses import Replies
from pytest_rag.systems.named import BUILT_IN, named_system
from pytest_rag.verdict.checks import check_rules

GENERATED_TEST = "test_rag"


class Planner:
    def __init__(
        self, settings: Settings, catalog: Catalog, run_id: str, say: Callable[[str], None]
    ) -> None:
        self.store = Store(settings.cache_dir)
        self._settings = settings
        self._catalog = catalog
        self._run_id = run_id
        self._indexes = Indexes(settings.cache_dir, run_id, say)
        self._datasets: list[tuple[DataRequest, Dataset]] = []
        self._named: dict[str, object] = {}
        self._recorded: dict[str, object] = {}
        self._kept: dict[Plan, Replies] = {}

    @cached_property
    def git(self) -> GitState:
        settings = self._settings
        outputs: list[Path | None] = [
            settings.cache_dir,
            settings.report_dir,
            settings.save_baseline,
        ]
        return git_state(settings.root, ignoring=filter(None, outputs))

    def plan(
        self, test: str, settings: Settings, variant: str = "", has_assertions: bool = False
    ) -> Plan:
        dataset = self._dataset(data_request(settings))
        group = f"{test}@{dataset.info.name}"
        suite_id = f"{group}[{variant}]" if variant else group
        setup = metric_setup(settings, self._catalog, self._run_id, dataset, self.store)
        measures = Measures(settings, dataset, setup, has_assertions)
        baseline, baseline_fault = None, None
        if settings.baseline:
            try:
                baseline = read_suite(settings.baseline, suite_id, dataset.info)
                baseline = _unmasked(baseline, dataset, measures)
                measures.add(baseline.metrics, f"baseline {settings.baseline.name}, at the metric")
            except UsageError as error:
                baseline, baseline_fault = None, error
        if settings.save_baseline:
            check_saveable(settings.save_baseline)
        notices = list(dataset.notices)
        if settings.answers:
            from pytest_rag.systems.recorded import recorded_system

            self._recorded[suite_id] = recorded_system(settings.answers, dataset, notices)
        metrics = measures.metrics
        suite = Suite(
            id=suite_id,
            system=_system_name(settings, variant),
            group=group,
            benchmark=dataset.info,
            headline=min(metrics, key=lambda name: metrics[name].info.family == "cost"),
            rules=measures.rules,
            metrics={name: MetricSummary(**vars(each.info)) for name, each in metrics.items()},
            notices=notices,
            cases=[not_run(case) for case in dataset.cases],
        )
        if baseline_fault is None:
            check_rules(suite, baseline)
        ruled = list(metrics) if baseline or settings.save_baseline else measures.ruled
        job = Job(
            dataset=dataset,
            metrics=metrics,
            match=metrics.get("match") or bind_one("match", replace(setup, judge=None)),
            thresholds=measures.rules.thresholds,
            doc_match=settings.doc_match,
            checks_ids=any(metrics[name].info.family == "retrieval" for name in ruled),
            is_live=settings.answers is None,
            timeout=settings.timeout,
            retries=settings.retries,
            repeats=settings.repeats,
            concurrency=settings.concurrency,
        )
        return Plan(suite, job, settings, baseline, baseline_fault)

    def begin(self, plan: Plan, is_part: bool = False) -> None:
        """The last checks before a suite that will really run. `is_part`: on some cases only."""
        settings = plan.settings
        if settings.system == BUILT_IN and not plan.job.dataset.corpora:
            raise UsageError(
                f"{plan.suite.benchmark.name} comes with no documents, so {BUILT_IN} has nothing "
                "to search. Name some with --rag-corpus=PATH."
            )
        if settings.system and settings.system not in self._named:
            self._named[settings.system] = named_system(settings.system, settings.root)
        if not (settings.answers or settings.system == BUILT_IN):  # Those replies are free.
            kept = self._kept[plan] = Replies(
                self.store, replies_key(plan.suite.id, settings.shard)
            )
            kept.begin(self._run_id, identity(plan, self.git), settings.resume, is_part)

    def system(self, plan: Plan, fixture: object) -> object:
        if plan.settings.system:
            return self._named[plan.settings.system]
        return self._recorded.get(plan.suite.id, fixture)

    def runner(self, plan: Plan, beside_others: bool, origin: str = "") -> SuiteRunner:
        surroundings = Surroundings(
            indexes=self._indexes,
            blanks={case.id: case for case in plan.suite.cases},
            origin=plan.settings.system or origin,
            reuse_index=plan.settings.reuse_index,
            kept=self._kept.get(plan),
            recalls=plan.settings.resume or beside_others,
        )
        return SuiteRunner(plan.job, surroundings)

    def close(self) -> None:
        self._indexes.close()
        self.store.close()

    def _dataset(self, request: DataRequest) -> Dataset:
        for earlier, dataset in self._datasets:
            if earlier == request:
                return dataset
        dataset = load(request, self._catalog.benchmarks)
        self._datasets.append((request, dataset))
        return dataset


def _unmasked(baseline: BaselineSuite, dataset: Dataset, measures: Measures) -> BaselineSuite:
    """An id or a metric's option that holds a secret was saved without it."""
    signatures = (metric.info.signature for metric in measures.metrics.values())
    ids = (case.id for case in dataset.cases)
    return Redactor().restored(baseline, [*ids, *measures.metrics, *signatures])


def _system_name(settings: Settings, variant: str) -> str:
    recorded = settings.answers and settings.answers.name
    return variant or settings.system or recorded or "default"
