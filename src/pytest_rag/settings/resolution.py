"""From sources, strongest first, to one checked set of values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.model.rules import Threshold
from pytest_rag.settings.sources import EXPLICIT, Source, load_env_file, project_config, variables
from pytest_rag.settings.table import BY_KEYWORD, SETTINGS, Setting
from pytest_rag.settings.values import PARSERS, Settings, listed

_OF_THE_WHOLE_RUN = ("shard", "cache_dir", "report_dir", "env_file")
_OF_ONE_BENCHMARK = ("data", "split", "corpus", "columns", "inputs", "answers")


def gather(given: Source, config: Source) -> list[Source]:
    """Put the environment between the two, once any env file is loaded into it."""
    folder = given.bases[-1]
    for source in (given, variables(folder), config):
        if env_files := _values(BY_KEYWORD["env_file"], source):
            load_env_file(env_files[0])
            break
    return [given, variables(folder), config]


def resolve(sources: Sequence[Source], root: Path) -> Settings:
    fields: dict[str, Any] = {"cache_dir": root / ".rag-cache", "report_dir": root / "rag-report"}
    origins: dict[str, str] = {}
    explicit: list[Threshold] = []
    for source in reversed(sources):
        for setting in SETTINGS:
            name = setting.keyword
            if values := _values(setting, source):
                fields[name] = (*fields.get(name, ()), *values) if setting.repeats else values[0]
                origins[name] = source.kind
                if name == "benchmark":
                    fields["benchmark_base"] = source.base_of(values[0])
                elif name in ("system", "answers"):
                    _displace(name, source, fields)
                elif name == "threshold" and source.kind in EXPLICIT:
                    explicit += values
    settings = Settings(root=root, origins=origins, explicit_thresholds=tuple(explicit), **fields)
    _check_together(settings)
    return settings


def resolve_marker(
    marker: Source, run: Sequence[Source], root: Path, shares_benchmark: Callable[[Settings], bool]
) -> Settings:
    for name in _OF_THE_WHOLE_RUN:
        if name in marker.values:
            raise UsageError(
                f"{marker.place}: {name} belongs to the whole run, not to one test. "
                f"Set it with {BY_KEYWORD[name].flag} or in the config file."
            )
    if not shares_benchmark(resolve([marker.only("benchmark")], root)):
        run = [source.only(*BY_KEYWORD.keys() - _OF_ONE_BENCHMARK) for source in run]
    return resolve([marker, *run], root)


def standalone_settings(**given: object) -> Settings:
    """For a command or a function: the keywords, then the variables, then the config file."""
    here = Path.cwd()
    config = project_config(here)
    return resolve(
        gather(Source("keyword", given, [here], "the arguments"), config), config.bases[0]
    )


def _values(setting: Setting, source: Source) -> list[Any]:
    values: list[Any] = []
    for text in source.texts(setting):
        try:
            values += map(PARSERS[setting.keyword], listed(text) if setting.repeats else [text])
        except UsageError as error:
            raise UsageError(f"{source.name_of(setting)}: {error}") from None
        except ValueError as error:
            cause = str(error) if str(error).endswith(("?", ".")) else f"{error}."
            raise UsageError(
                f"{source.name_of(setting)} can't be {one_line(text, 80)!r}: "
                f"{cause} Write {setting.form or 'true or false'}."
            ) from None
    return [_resolve_path(value, source) if isinstance(value, Path) else value for value in values]


def _resolve_path(path: Path, source: Source) -> Path:
    # No shell expands the ~ in --rag-data=~/hotpot.json.
    path = path.expanduser() if path.parts[:1] == ("~",) else path
    return source.base_of(path) / path


def _displace(name: str, source: Source, fields: dict[str, Any]) -> None:
    """Both `system` and `answers` say what is tested, so the stronger source's choice stands."""
    other = "system" if name == "answers" else "answers"
    if source.texts(BY_KEYWORD[other]):
        raise UsageError(
            f"{source.name_of(BY_KEYWORD['answers'])} scores recorded answers, so no system is "
            f"asked. Drop it or {source.name_of(BY_KEYWORD['system'])}."
        )
    fields.pop(other, None)


def _check_together(settings: Settings) -> None:
    if settings.shard and settings.save_baseline:
        raise UsageError(
            "One shard can't save a baseline. Drop --rag-save-baseline here, "
            "and give --save-baseline to `pytest-rag merge`."
        )
    if settings.shard and settings.stop_early:
        raise UsageError(
            "A shard can't stop early, since only `pytest-rag merge` sees every case. "
            "Drop --rag-stop-early or --rag-shard."
        )
