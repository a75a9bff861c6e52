"""Which files of a Hugging Face data set make up a split, by the hub's own conventions."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from pytest_rag.base.errors import UsageError, suggest

FORMATS = (".parquet", ".jsonl", ".json", ".csv", ".tsv")
"""A split that is stored in several is read from the first."""

_NOT_DATA = ("config.json", "dataset_dict.json", "dataset_info.json", "dataset_infos.json")
_SHARD = r"([\w.]+)-\d{5}-of-\d{5}[^/]*$"
SPLIT_WORDS = {
    "validation": "validation|valid|val|dev",
    "test": "test|testing|eval|evaluation",
    "train": "train|training",
}


def data_files(paths: Sequence[str]) -> list[str]:
    """Those that count without being asked for by name."""
    return matching(paths, ["**"])


def matching(paths: Sequence[str], globs: Sequence[str], folder: str = "") -> list[str]:
    """The data files that globs find in a folder, in the order of `datasets.load_dataset`."""
    found: list[str] = []
    for glob in globs:
        pattern = PurePosixPath(folder.strip("/"), glob)
        if any("**" in part and part != "**" for part in pattern.parts):
            raise UsageError(f"Can't use {glob!r}: ** must stand alone, as in data/**/*.csv.")
        files = sorted(path for path in paths if _is_found(PurePosixPath(path), pattern))
        if not files and not re.search(r"[*?[]", glob):
            raise UsageError(f"The data set has no file {str(pattern)!r}. Check data_files.")
        found += files
    return [path for path in dict.fromkeys(found) if _format(path) in FORMATS]


def splits_of(
    name: str, paths: Sequence[str], configs: Sequence[Mapping[str, Any]], config: str | None
) -> dict[str, list[str]]:
    """The files of each split of one configuration. `configs` are those of the data set's card."""
    if not configs:
        return _by_name(paths, _config_folder(name, data_files(paths), config))
    by_name = {str(each.get("config_name", "default")): each for each in configs}
    default = [key for key, each in by_name.items() if each.get("default") or key == "default"]
    chosen = by_name[_choose(name, config or next(iter(default), None), list(by_name))]
    folder = str(chosen.get("data_dir") or "")
    declared = chosen.get("data_files")
    if not declared:
        return _by_name(paths, folder)
    globs: dict[str, list[str]] = {}
    for entry in _listed(declared):
        entry = entry if isinstance(entry, dict) else {"path": entry}
        split = str(entry.get("split", "train"))
        globs.setdefault(split, []).extend(map(str, _listed(entry.get("path"))))
    splits = {split: matching(paths, globs[split], folder) for split in globs}
    return {split: files for split, files in splits.items() if files}


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _format(path: str) -> str:
    return PurePosixPath(path.lower().removesuffix(".gz")).suffix


def _is_found(path: PurePosixPath, pattern: PurePosixPath) -> bool:
    return (
        _fits(path.parts, pattern.parts)
        and _hidden_parts(path) == _hidden_parts(pattern)
        and (path.name not in _NOT_DATA or path.name == pattern.name)
        and ".." not in path.parts
    )


def _fits(names: Sequence[str], globs: Sequence[str]) -> bool:
    """Only `**` crosses folders."""
    if not names or not globs:
        return not names and not globs
    if globs[0] == "**":
        return len(globs) == 1 or _fits(names, globs[1:]) or _fits(names[1:], globs)
    return fnmatchcase(names[0], globs[0]) and _fits(names[1:], globs[1:])


def _hidden_parts(path: PurePosixPath) -> int:
    """A wildcard passes over the likes of .git and __MACOSX."""
    dotted = sum(part.startswith(".") for part in path.parts)
    return dotted + sum(part.startswith("__") for part in path.parent.parts)


def _config_folder(name: str, paths: Sequence[str], config: str | None) -> str:
    """Without a card, each top folder that is not named for a split is a configuration."""
    tops = {path.split("/")[0] if "/" in path else "" for path in paths}
    folders = sorted(top for top in tops if top and not _splits_in(top))
    return "" if config is None and len(folders) < 2 else _choose(name, config, folders)


def _choose(name: str, config: str | None, configs: Sequence[str]) -> str:
    if config is None and len(configs) == 1:
        return configs[0]
    if config is not None and config in configs:
        return config
    if not configs:
        raise UsageError(f"{name} has no configurations. Leave the option config out.")
    cause = f"has no config {config!r}.{suggest(config, configs)}" if config else "needs a config."
    raise UsageError(
        f"{name} {cause} Write {name}(config={configs[0]}), with one of {', '.join(configs[:30])}."
    )


def _by_name(paths: Sequence[str], folder: str) -> dict[str, list[str]]:
    """`datasets` stops at the first rule that finds a file. Here a later one may add a split."""
    depth = len(PurePosixPath(folder.strip("/")).parts)
    files = matching(paths, ["**"], folder)
    left = {file: "/".join(file.split("/")[depth:]) for file in files}
    splits: dict[str, list[str]] = {}
    for rule in (_shard_in_data, _splits_in_folders, _splits_in_name, _shard_anywhere):
        found: dict[str, list[str]] = {}
        for file, relative in list(left.items()):
            for split in rule(relative):
                found.setdefault(split, []).append(file)
                left.pop(file, None)
        splits |= {split: found[split] for split in found if split not in splits}
    if files and not splits:
        splits["train"] = files
    return {split: _in_one_format(files) for split, files in splits.items()}


def _shard_in_data(path: str) -> list[str]:
    return re.findall(rf"^data/{_SHARD}", path)


def _shard_anywhere(path: str) -> list[str]:
    return re.findall(rf"(?:^|/){_SHARD}", path)


def _splits_in_folders(path: str) -> list[str]:
    return _splits_in(path.rpartition("/")[0])


def _splits_in_name(path: str) -> list[str]:
    return _splits_in(path.rpartition("/")[2])


def _splits_in(text: str) -> list[str]:
    return [
        split
        for split, words in SPLIT_WORDS.items()
        if re.search(rf"(?<![a-z])(?:{words})(?![a-z])", text.lower())
    ]


def _in_one_format(paths: Sequence[str]) -> list[str]:
    best = min(map(_format, paths), key=FORMATS.index)
    return [path for path in paths if _format(path) == best]
