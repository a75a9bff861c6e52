"""The settings as pytest holds them, even if it failed before it had read all of its options."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.plugin.internals import config_value, option
from pytest_rag.reports.folder import retire_early
from pytest_rag.settings.resolution import gather, resolve
from pytest_rag.settings.sources import Source
from pytest_rag.settings.table import BY_KEYWORD, SETTINGS

_OPTIONS_THAT_RUN_NO_TEST = (
    *("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test"),
    *("cacheshow", "markers", "help", "version"),
)


def runs_tests(config: pytest.Config) -> bool:
    return not any(option(config, name) for name in _OPTIONS_THAT_RUN_NO_TEST)


def config_file(config: pytest.Config) -> str:
    return config.inipath.name if config.inipath else "-o"


def flags_and_keys(config: pytest.Config) -> tuple[Source, Source]:
    flags = {each.keyword: option(config, each.config_key) for each in SETTINGS}
    keys = {each.keyword: config_value(config, each.config_key) for each in SETTINGS}
    folder = config.inipath.parent if config.inipath else config.rootpath
    return (
        Source("flag", flags, [config.invocation_params.dir]),
        Source("config", keys, [folder], config_file(config)),
    )


def retire_report(config: pytest.Config) -> None:
    """For a run that may never reach its first case. Whatever needs a bad setting refuses it."""
    if not runs_tests(config):
        return
    flags, keys = flags_and_keys(config)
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
            retire_early(folder, [path("baseline"), path("answers")])
