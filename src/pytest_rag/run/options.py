"""The small option objects that the lower layers take, cut from the settings."""

import os

from pytest_rag.benchmarks.request import DataRequest
from pytest_rag.judge import KEY_VARIABLE
from pytest_rag.judge.client import Judge, JudgeOptions
from pytest_rag.metrics.definition import Setup
from pytest_rag.model.dataset import Dataset
from pytest_rag.run.catalog import Catalog
from pytest_rag.settings.values import Settings
from pytest_rag.store.database import Store


def data_request(settings: Settings) -> DataRequest:
    assert settings.benchmark is not None
    return DataRequest(
        benchmark=settings.benchmark,
        base=settings.benchmark_base,
        data=settings.data,
        split=settings.split,
        corpus=settings.corpus,
        columns=settings.columns,
        limit=settings.limit,
        seed=settings.seed,
        has_judge=settings.judge is not None,
        downloads=settings.cache_dir / "downloads" if "cache_dir" in settings.origins else None,
    )


def metric_setup(
    settings: Settings,
    catalog: Catalog,
    run_id: str,
    dataset: Dataset | None = None,
    store: Store | None = None,
) -> Setup:
    options = JudgeOptions(
        model=settings.judge,
        url=settings.judge_url,
        api_key=os.environ.get(KEY_VARIABLE) or None,
        timeout=settings.judge_timeout,
        rpm=settings.judge_rpm,
        budget=settings.judge_budget,
        prices=settings.judge_price,
        parameters=dict(settings.judge_option),
        client=catalog.judge_client() if settings.judge else None,
    )
    return Setup(
        definitions=catalog.metrics,
        benchmark_options=dataset.metric_options if dataset else {},
        doc_match=settings.doc_match,
        judge=Judge(options, store or Store(settings.cache_dir), run_id),
        root=settings.root,
    )
