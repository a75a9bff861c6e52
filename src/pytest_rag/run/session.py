"""What the suites of one run share within a process."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime, timezone
from functools import cached_property
from importlib.metadata import version

from pytest_rag.base.errors import UsageError
from pytest_rag.benchmarks.definition import DataRequest
from pytest_rag.benchmarks.loading import load
from pytest_rag.judge import KEY_VARIABLE
from pytest_rag.judge.client import Judge, JudgeOptions
from pytest_rag.metrics.definition import Setup
from pytest_rag.model.dataset import Dataset
from pytest_rag.model.report import RunInfo
from pytest_rag.replay.clients import intercepting
from pytest_rag.reports.replay_file import path_beside
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.git import GitState, git_state
from pytest_rag.run.indexing import Indexes
from pytest_rag.settings.values import Settings
from pytest_rag.store.database import Store
from pytest_rag.store.replies import ReplyCache
from pytest_rag.systems.named import named_system


def data_request(settings: Settings) -> DataRequest:
    assert settings.benchmark is not None
    return DataRequest(
        benchmark=settings.benchmark,
        base=settings.benchmark_base,
        data=settings.data,
        split=settings.split,
        corpus=settings.corpus,
        columns=settings.columns,
        inputs=settings.inputs,
        doc_match=settings.doc_match,
        limit=settings.limit,
        seed=settings.seed,
        has_judge=settings.judge is not None,
        downloads=settings.cache_dir / "downloads" if "cache_dir" in settings.origins else None,
    )


class Run:
    """`say` shows a line at once. xdist's workers get the id of their controller's run."""

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        say: Callable[[str], None] = lambda line: print(line, file=sys.stderr),
        run_id: str | None = None,
        is_worker: bool = False,
    ) -> None:
        self.id = run_id or os.urandom(16).hex()
        self.started = datetime.now(timezone.utc)
        self.settings = settings
        self.catalog = catalog
        self.say = say
        self.is_worker = is_worker
        self.store = Store(settings.cache_dir)
        # Apart, so that a corpus's embeddings can't push out the judge's replies.
        self._replay_store = Store(settings.cache_dir / "replay", self.store.notices)
        self.recordings = ReplyCache(self._replay_store)
        self.indexes = Indexes(settings.cache_dir, self.id, say)
        self._at_close = ExitStack()
        self._datasets: list[tuple[DataRequest, Dataset]] = []
        self._systems: dict[str, object] = {}

    @cached_property
    def git(self) -> GitState:
        settings = self.settings
        outputs = [settings.cache_dir, settings.report_dir, settings.save_baseline]
        outputs.append(settings.save_baseline and path_beside(settings.save_baseline))
        return git_state(settings.root, ignoring=filter(None, outputs))

    def dataset(self, settings: Settings) -> Dataset:
        request = data_request(settings)
        for earlier, dataset in self._datasets:
            if earlier == request:
                return dataset
        dataset = load(request, self.catalog.benchmarks)
        self._datasets.append((request, dataset))
        return dataset

    def judge(self, settings: Settings) -> Judge:
        options = JudgeOptions(
            model=settings.judge,
            url=settings.judge_url,
            api_key=os.environ.get(KEY_VARIABLE) or None,
            timeout=settings.judge_timeout,
            rpm=settings.judge_rpm,
            budget=settings.judge_budget,
            prices=settings.judge_price,
            parameters=dict(settings.judge_option),
            client=self.catalog.judge_client() if settings.judge else None,
            may_lack_key=bool(settings.replay and (settings.baseline or settings.save_baseline)),
        )
        return Judge(options, self.store, self.id)

    def metric_setup(self, settings: Settings, dataset: Dataset | None = None) -> Setup:
        return Setup(
            definitions=self.catalog.metrics,
            benchmark_options=dataset.metric_options if dataset else {},
            doc_match=settings.doc_match,
            judge=self.judge(settings),
            root=settings.root,
        )

    def begin_replay(self) -> None:
        self.store.open()  # First, since it is what makes git ignore the folder.
        self._replay_store.open()
        self._at_close.enter_context(intercepting())
        self._at_close.callback(self._replay_store.close)
        self._at_close.callback(self._trim_recordings)

    def _trim_recordings(self) -> None:
        """After the run, which has by then marked those that it needs."""
        try:
            self.recordings.clean_up()
        except UsageError as error:
            self.say(f"pytest-rag: {error}")

    def named_system(self, name: str) -> object:
        if name not in self._systems:
            self._systems[name] = named_system(name, self.settings.root)
        return self._systems[name]

    def info(self, interrupted: str | None) -> RunInfo:
        return RunInfo(
            id=self.id,
            started=self.started.isoformat(timespec="seconds"),
            seconds=(datetime.now(timezone.utc) - self.started).total_seconds(),
            version=version("pytest-rag"),
            commit=self.git.commit,
            branch=self.git.branch,
            dirty=self.git.dirty,
            code=self.git.code,
            files=self.git.fingerprint,
            shard=self.settings.shard,
            interrupted=interrupted,
        )

    def close(self) -> None:
        self._at_close.close()
        self.indexes.close()
        self.store.close()
