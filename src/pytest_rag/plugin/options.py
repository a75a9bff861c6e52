"""Our flags and config keys. Every run loads this, so it imports next to nothing."""

from __future__ import annotations

import argparse
import os
from typing import Any

import pytest

from pytest_rag.judge import KEY_VARIABLE
from pytest_rag.plugin.internals import configuration, workers
from pytest_rag.settings.table import BY_KEYWORD, SETTINGS

REPLACED = "rag_replaced"
"""On config.option: each flag that was given twice, with its earlier and its later value."""

_RUN_ID = pytest.StashKey[str]()
_OPTIONS_THAT_RUN_NO_TEST = (
    *("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test"),
    *("cacheshow", "markers", "help", "version"),
)


class _Store(argparse.Action):
    """As "store", but it remembers a value that a later use of the flag replaced."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier not in (None, value):
            replaced = getattr(namespace, REPLACED, ())
            setattr(namespace, REPLACED, (*replaced, (flag, earlier, value)))
        setattr(namespace, self.dest, value)


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("rag", "RAG benchmarks (each is also PYTEST_RAG_NAME and rag_NAME)")
    for setting in SETTINGS:
        how: dict[str, Any] = {"action": "store_true"}
        if setting.form:
            how = {"action": "append" if setting.repeats else _Store, "metavar": setting.form}
        group.addoption(
            setting.flag, dest=setting.config_key, default=None, help=setting.help, **how
        )
        parser.addini(setting.config_key, f"as {setting.flag}", default=None)


def is_asked_for(config: pytest.Config) -> bool:
    """Whether any setting calls for the plugin. A marked test may still do so later."""
    for name, value in workers.worker_input(config).get("variables", {}).items():
        os.environ.setdefault(name, value)
    if any(configuration.option(config, setting.config_key) is not None for setting in SETTINGS):
        return True
    if any(name.startswith("PYTEST_RAG_") for name in os.environ.keys() - {KEY_VARIABLE}):
        return True
    keys = (BY_KEYWORD[name].config_key for name in ("benchmark", "env_file"))
    has_key = any(configuration.config_value(config, key) for key in keys)
    return has_key or bool(configuration.unknown_rag_keys(config))


def runs_tests(config: pytest.Config) -> bool:
    return not any(configuration.option(config, name) for name in _OPTIONS_THAT_RUN_NO_TEST)


def run_id(config: pytest.Config) -> str:
    """The same in xdist's controller and its workers."""
    new: str = workers.worker_input(config).get("run") or os.urandom(16).hex()
    return config.stash.setdefault(_RUN_ID, new)
