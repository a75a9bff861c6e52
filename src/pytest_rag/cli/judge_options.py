"""What the commands that call a judge share."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pytest_rag.settings.resolution import standalone_settings
from pytest_rag.settings.table import SETTINGS
from pytest_rag.settings.values import Settings

T = TypeVar("T")
R = TypeVar("R")

_SHARED = [
    setting
    for setting in SETTINGS
    if setting.keyword.startswith("judge")
    or setting.keyword in ("concurrency", "cache_dir", "env_file")
]


def add_judge_arguments(parser: argparse.ArgumentParser) -> None:
    for setting in _SHARED:
        parser.add_argument(
            f"--{setting.name}",
            setting.flag,
            action="append" if setting.repeats else "store",
            metavar=setting.form,
            help=setting.help,
        )


def judge_settings(options: argparse.Namespace, *others: str) -> Settings:
    """`others` names more options that are settings."""
    names = [*(setting.keyword for setting in _SHARED), *others]
    return standalone_settings(**{name: text for name in names if (text := getattr(options, name))})


def in_order(function: Callable[[T], R], items: Iterable[T], concurrency: int) -> Iterator[R]:
    if concurrency == 1:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(concurrency) as pool:
            yield from pool.map(function, items)
