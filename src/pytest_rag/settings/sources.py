"""The places that settings come from."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from configparser import ConfigParser
from configparser import Error as IniError
from dataclasses import dataclass, replace
from difflib import get_close_matches
from io import StringIO
from pathlib import Path
from typing import Any, Literal

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.judge import KEY_VARIABLE
from pytest_rag.settings.table import BY_KEYWORD, SETTINGS, Setting

Kind = Literal["keyword", "flag", "variable", "config"]

EXPLICIT: tuple[Kind, ...] = ("flag", "variable")
"""The sources that are set for one run, and not in the project's files."""

_CONFIG_FILES = {
    "pytest.toml": ("pytest",),
    ".pytest.toml": ("pytest",),
    "pytest.ini": ("pytest",),
    ".pytest.ini": ("pytest",),
    "pyproject.toml": ("tool", "pytest"),
    "tox.ini": ("pytest",),
    "setup.cfg": ("tool:pytest",),
}


@dataclass(frozen=True)
class Source:
    kind: Kind
    values: Mapping[str, object]
    """By keyword. Text, or the Python values that a marker or a function was given."""
    bases: Sequence[Path]
    """A relative path starts at the first of these that holds it, or else at the last."""
    place: str = ""

    def __post_init__(self) -> None:
        for keyword in self.values:
            if keyword not in BY_KEYWORD:
                raise UsageError(
                    f"{self.place}: there is no setting {keyword!r}.{suggest(keyword, BY_KEYWORD)}"
                )

    def only(self, *keywords: str) -> Source:
        kept = {name: value for name, value in self.values.items() if name in keywords}
        return replace(self, values=kept)

    def name_of(self, setting: Setting) -> str:
        if self.kind == "flag":
            return setting.flag
        if self.kind == "variable":
            return setting.variable
        return f"{setting.config_key if self.kind == 'config' else setting.keyword} in {self.place}"

    def texts(self, setting: Setting) -> list[str]:
        texts = [text.strip() for text in _as_texts(self.values.get(setting.keyword))]
        # An unset CI variable expands to nothing, and a rule must not vanish unnoticed.
        if self.kind == "flag" and "" in texts:
            raise UsageError(f"{setting.flag} is empty. Write {setting.flag}={setting.form}.")
        texts = list(filter(None, texts))
        return texts if setting.repeats or not texts else [",".join(texts)]

    def base_of(self, path: str | Path) -> Path:
        return next((base for base in self.bases if os.path.lexists(base / path)), self.bases[-1])


def _as_texts(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (f"{name}={item}" for name, item in value.items())
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _as_texts(item)
    elif value is not None:
        yield str(value)


def variables(folder: Path) -> Source:
    known = [KEY_VARIABLE, *(setting.variable for setting in SETTINGS)]
    for name in os.environ:
        if name.startswith("PYTEST_RAG_") and name not in known:
            for nearest in get_close_matches(name, known, n=1, cutoff=0.92):
                raise UsageError(f"{name} is not a setting. Did you mean {nearest}?")
    values = {
        each.keyword: os.environ[each.variable] for each in SETTINGS if each.variable in os.environ
    }
    return Source("variable", values, [folder])


def check_config_keys(unknown: Iterable[str], place: str) -> None:
    """pytest only warns of a misspelled key, and its rule would be lost."""
    known = [setting.config_key for setting in SETTINGS]
    for key in unknown:
        for nearest in get_close_matches(key.lower().replace("-", "_"), known, n=1, cutoff=0.85):
            raise UsageError(f"{key} in {place} is not a setting. Did you mean {nearest}?")


def load_env_file(path: Path) -> None:
    from dotenv import load_dotenv

    from pytest_rag.reading.opening import detect_encoding

    try:
        data = path.read_bytes()
        text = data.decode(detect_encoding(data))
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise UsageError(
            f"Can't read the env file {path}: {cause}. Check --rag-env-file."
        ) from None
    load_dotenv(stream=StringIO(text), override=False)


def project_config(start: Path) -> Source:
    """The config keys that pytest would find, for the commands that run without it."""
    for folder in (start, *start.parents):
        for name, section in _CONFIG_FILES.items():
            keys = _section(folder / name, section) if (folder / name).is_file() else None
            if keys is not None:
                values = {each.keyword: keys.get(each.config_key) for each in SETTINGS}
                return Source("config", values, [folder], name)
    return Source("config", {}, [start])


def _section(path: Path, section: tuple[str, ...]) -> Mapping[str, Any] | None:
    try:
        text = path.read_text(encoding="utf-8-sig")
        tables = _toml(text) if path.suffix == ".toml" else _ini(text)
    except (OSError, ValueError, IniError) as error:
        raise UsageError(f"Can't read the settings in {path}: {error}") from None
    keys: Any = tables
    for name in section:
        keys = keys.get(name) if keys else None
    if keys is None:
        return {} if "pytest" in path.name else None
    return dict(keys.get("ini_options", keys))


def _toml(text: str) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib  # pytest requires it there.
    return tomllib.loads(text)


def _ini(text: str) -> dict[str, Any]:
    parser = ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}
