"""How pytest was started: the settings from its flags, config file and markers."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timezone
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import printable
from pytest_rag.benchmarks.loading import benchmark_key
from pytest_rag.plugin import options
from pytest_rag.plugin.internals import configuration, fallback, reporting, workers
from pytest_rag.reports.folder import clear_outputs_early
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.session import Run, data_request
from pytest_rag.settings.resolution import gather, resolve, resolve_marker
from pytest_rag.settings.sources import EXPLICIT, Source, check_config_keys
from pytest_rag.settings.table import BY_KEYWORD, SETTINGS
from pytest_rag.settings.values import Settings
from pytest_rag.store import responses

_NOT_FOR_ONE_CASE = (
    *("save_baseline", "shard", "resume", "stop_early", "allow_partial", "concurrency"),
    "report_dir",
)
_REQUESTS = ("benchmark", "threshold", "gate", "baseline", "tolerance", "save_baseline")


def usage_error(error: UsageError | str) -> pytest.UsageError:
    return pytest.UsageError(printable(str(error)))


@contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise usage_error(error) from None


class Invocation:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.catalog = Catalog(config.pluginmanager)
        self.is_worker = bool(workers.worker_input(config))
        self.runs_tests = options.runs_tests(config)
        self._started = datetime.now(timezone.utc)
        with reporting.uncaptured(config):
            self._stderr = os.dup(2)
        config.add_cleanup(self._close)

    @cached_property
    def settings(self) -> Settings:
        return resolve(self._sources, self.config.rootpath)

    @cached_property
    def run(self) -> Run:
        run = Run(
            self.settings, self.catalog, self._say, options.run_id(self.config), self.is_worker
        )
        run.started = self._started
        return run

    @property
    def has_paths(self) -> bool:
        """The command line names the files or folders to collect."""
        return self.config.args_source is pytest.Config.ArgsSource.ARGS

    def is_explicit(self, keyword: str, settings: Settings | None = None) -> bool:
        """Set for this very run, and not by the project's files."""
        return (settings or self.settings).origins.get(keyword) in EXPLICIT

    @cached_property
    def requests(self) -> list[str]:
        """The settings by which this very run asks that something be measured."""
        return list(filter(self.is_explicit, _REQUESTS))

    def check(self) -> None:
        """Reject a bad setting before any worker starts."""
        with as_usage_error():
            check_config_keys(
                configuration.unknown_rag_keys(self.config), _config_file(self.config)
            )
            self.settings  # noqa: B018

    def settings_of(self, test: pytest.Item) -> Settings:
        place = f"the rag marker of {test.nodeid}"
        own = [mark for mark in test.own_markers if mark.name == "rag"]
        if sum(bool(mark.args or "benchmark" in mark.kwargs) for mark in own) > 1:
            raise UsageError(
                f"{test.nodeid} has two rag markers with a benchmark, and only one would run. "
                "Write a test for each."
            )
        values: dict[str, object] = {}
        for marker in reversed(list(test.iter_markers("rag"))):
            if len(marker.args) > 1:
                raise UsageError(f"{place}: name each setting, as in threshold=['f1=0.6'].")
            for name, value in (
                *(("benchmark", each) for each in marker.args),
                *marker.kwargs.items(),
            ):
                adds_up = name in ("metric", "threshold", "gate")
                values[name] = [values.get(name), value] if adds_up else value
        root = self.config.rootpath
        source = Source("keyword", values, [test.path.parent, root], place)
        return resolve_marker(source, self._sources, root, self.shares_benchmark)

    def shares_benchmark(self, settings: Settings) -> bool:
        """False only where the run and `settings` each name a benchmark, and the two differ."""
        named = [data_request(each) for each in (self.settings, settings) if each.benchmark]
        return len({benchmark_key(request, self.catalog.benchmarks) for request in named}) <= 1

    def applies(self, keyword: str, settings: Settings) -> bool:
        """A test with `settings` uses the run's benchmark, or the run's file for a baseline."""
        if keyword == "benchmark":
            return self.shares_benchmark(settings)
        ours: Path = getattr(self.settings, keyword)
        theirs: Path = getattr(settings, keyword)
        return os.path.realpath(ours) == os.path.realpath(theirs)

    def rerun_command(self, judged: bool) -> list[str]:
        flags = [
            f"{setting.flag}={text}" if setting.form else setting.flag
            for setting in SETTINGS
            if setting.keyword not in _NOT_FOR_ONE_CASE
            and (judged or not setting.keyword.startswith("judge"))
            for source in self._sources
            if source.kind != "config"
            and (setting.repeats or self.settings.origins.get(setting.keyword) == source.kind)
            and (setting.form or getattr(self.settings, setting.keyword))
            for text in source.texts(setting)
        ]
        return ["pytest", *flags, "--rag-allow-partial"]

    def notices(self) -> Iterator[str]:
        """Of how this process was started."""
        yield from self._values_taken_for_paths()
        for flag, earlier, later in getattr(self.config.option, options.REPLACED, ()):
            yield f"{flag} takes one value and was given two, so {later} replaced {earlier}."
        for package in fallback.unexpected_packages(self.config):
            yield (
                f"This release of {package} is not as pytest-rag expects, so it falls back on "
                f"{package}'s own behaviour: it may be slower, or ask a case twice. "
                "Upgrade pytest-rag."
            )

    def _values_taken_for_paths(self) -> list[str]:
        """pytest takes such a value for a test path, and may then miss the config file."""
        arguments = self.config.invocation_params.args
        here = self.config.invocation_params.dir
        return [
            f"Write {flag}={value}: with a space, pytest looks for its config file from that path."
            for flag, value in pairwise(arguments)
            if any(flag == setting.flag and setting.form for setting in SETTINGS)
            and os.path.lexists(here / value)
            and not Path(os.path.normpath(here / value)).is_relative_to(here)
        ]

    @cached_property
    def _sources(self) -> list[Source]:
        return gather(*_flags_and_keys(self.config))

    def finish_responses(self, needed: dict[str, bool]) -> None:
        """For a worker whose session has ended, and whose store is closed."""
        with closing(self.run.store) as store:
            responses.finish(store, self.run.id, needed)

    def _say(self, line: str) -> None:
        """Past pytest's capture, from any thread."""
        os.write(
            self._stderr, f"\n{printable(line)}\n".encode(sys.getfilesystemencoding(), "replace")
        )

    def _close(self) -> None:
        if "run" in vars(self):
            for notice in self.run.store.notices if self.is_worker else ():
                self._say(f"pytest-rag: {notice}")
            self.run.close()
        os.close(self._stderr)


def _config_file(config: pytest.Config) -> str:
    return config.inipath.name if config.inipath else "-o"


def _flags_and_keys(config: pytest.Config) -> tuple[Source, Source]:
    flags = {each.keyword: configuration.option(config, each.config_key) for each in SETTINGS}
    keys = {each.keyword: configuration.config_value(config, each.config_key) for each in SETTINGS}
    folder = config.inipath.parent if config.inipath else config.rootpath
    return (
        Source("flag", flags, [config.invocation_params.dir]),
        Source("config", keys, [folder], _config_file(config)),
    )


def clear_old_report(config: pytest.Config) -> None:
    """For a run that may never reach its first case. A bad setting is reported elsewhere."""
    if not options.runs_tests(config):
        return
    flags, keys = _flags_and_keys(config)
    with suppress(UsageError):
        gather(flags, keys)  # The env file may name the folder.

    def path(keyword: str) -> Path | None:
        variable = Source(
            "variable", {keyword: os.getenv(BY_KEYWORD[keyword].variable)}, flags.bases
        )
        found: Path | None = None
        with suppress(UsageError):
            sources = [flags.only(keyword), variable, keys.only(keyword)]
            found = getattr(resolve(sources, config.rootpath), keyword)
        return found

    if folder := path("report_dir"):
        with suppress(UsageError):
            clear_outputs_early(folder, [path("baseline"), path("answers")])
