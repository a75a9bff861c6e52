"""What the suites of one run share within a process."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from datetime import datetime, timezone
from functools import cached_property
from importlib.metadata import version

from pytest_rag.benchmarks.loading import load
from pytest_rag.benchmarks.request import DataRequest
from pytest_rag.model.dataset import Dataset
from pytest_rag.model.report import RunInfo
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.git import GitState, git_state
from pytest_rag.run.indexing import Indexes
from pytest_rag.run.options import data_request
from pytest_rag.settings.values import Settings
from pytest_rag.store.database import Store
from pytest_rag.systems.named import named_system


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
        self.indexes = Indexes(settings.cache_dir, self.id, say)
        self._datasets: list[tuple[DataRequest, Dataset]] = []
        self._systems: dict[str, object] = {}

    @cached_property
    def git(self) -> GitState:
        settings = self.settings
        outputs = [settings.cache_dir, settings.report_dir, settings.save_baseline]
        return git_state(settings.root, ignoring=filter(None, outputs))

    def dataset(self, settings: Settings) -> Dataset:
        request = data_request(settings)
        for earlier, dataset in self._datasets:
            if earlier == request:
                return dataset
        dataset = load(request, self.catalog.benchmarks)
        self._datasets.append((request, dataset))
        return dataset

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
        self.indexes.close()
        self.store.close()
