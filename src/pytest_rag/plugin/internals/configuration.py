"""pytest's options and config file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pytest

from pytest_rag.plugin.internals.fallback import or_else


def option(config: pytest.Config, name: str) -> Any:
    """After a failed start, the flags are only where pytest put them to load the conftests."""
    value = getattr(config.option, name, None)
    if value or config.args:
        return value
    return getattr(getattr(config, "known_args_namespace", None), name, None)


def _declared_value(config: pytest.Config, key: str) -> object:
    try:
        return config.getini(key)
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"Can't read {key}: {error}. Write it as a string.") from None


@or_else(_declared_value)
def config_value(config: pytest.Config, key: str) -> object:
    """As the file has it. `getini` would reject a TOML number or list for a key of text."""
    for override in reversed(option(config, "override_ini") or ()):
        if override.startswith(f"{key}="):  # pytest 8 keeps these apart from the file's values.
            return override.partition("=")[2]
    found = _config_values(config).get(key)
    return getattr(found, "value", found)


@or_else(lambda config: [])
def unknown_rag_keys(config: pytest.Config) -> list[str]:
    """The config's keys that look like ours, and that no plugin has declared."""
    ours = (key for key in _config_values(config) if key.lower().startswith(("rag_", "rag-")))
    return [key for key in ours if key not in config._parser._inidict]


def _config_values(config: pytest.Config) -> Mapping[str, object]:
    return config._inicfg if hasattr(config, "_inicfg") else config.inicfg


@or_else(lambda config: None)
def skip_assertion_rewriting(config: pytest.Config) -> None:
    """pytest would compile this whole package again for its asserts, on each fresh install."""
    getattr(config.pluginmanager.rewrite_hook, "_must_rewrite", set()).discard("pytest_rag")
