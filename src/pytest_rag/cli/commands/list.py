"""Show the metrics, the benchmarks or the settings."""

import argparse
import inspect
import shutil
import textwrap
from collections.abc import Iterator
from typing import get_args

from pytest_rag.base.text import one_line
from pytest_rag.metrics.definition import Definition
from pytest_rag.model.score import Family
from pytest_rag.run.catalog import Catalog
from pytest_rag.settings.table import SETTINGS

_TOPICS = ("metrics", "benchmarks", "settings")
_CUTOFFS = {"never": "", "optional": "[@k]", "required": "@k"}
_FAMILIES = {"model": "Local model", "custom": "Custom and combined"}
_NAME_WIDTH = 26


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topic", nargs="?", choices=_TOPICS, help="default: all three")


def run(options: argparse.Namespace) -> int:
    sections: list[str] = []
    if options.topic != "settings":
        catalog = Catalog.discover()
        if options.topic != "benchmarks":
            sections += _metrics(catalog)
        if options.topic != "metrics":
            sections.append(_benchmarks(catalog))
    if options.topic in ("settings", None):
        sections.append(_settings())
    print("\n\n".join(sections))
    return 0


def _metrics(catalog: Catalog) -> Iterator[str]:
    definitions = sorted(catalog.metrics.values(), key=lambda each: each.name.casefold())
    for family in get_args(Family):
        entries = [_metric(each) for each in definitions if each.family == family]
        yield "\n".join([f"{_FAMILIES.get(family, family.capitalize())} metrics", *entries])


def _metric(definition: Definition) -> str:
    subset = ":NAME" if definition.takes_subset else ""
    parameters = inspect.signature(definition.build).parameters.values()
    options = ", ".join(each.name for each in parameters if each.kind is each.KEYWORD_ONLY)
    name = definition.name + subset + _CUTOFFS[definition.cutoff]
    return _entry(name, definition.summary, Options=options)


def _benchmarks(catalog: Catalog) -> str:
    entries = [
        _entry(
            name,
            benchmark.summary,
            Subsets=", ".join(benchmark.subsets),
            Metrics=", ".join(benchmark.metrics),
            Size=benchmark.size,
            Licence=benchmark.licence,
        )
        for name, benchmark in sorted(catalog.benchmarks.items())
    ]
    return "\n".join(["Benchmarks", *entries])


def _settings() -> str:
    entries = [
        _entry(
            f"{setting.flag}={setting.form}" if setting.form else setting.flag,
            setting.help + ("; may be repeated" if setting.repeats else ""),
        )
        for setting in SETTINGS
    ]
    heading = "Settings (--rag-some-name is also PYTEST_RAG_SOME_NAME and the key rag_some_name)"
    return "\n".join([heading, *entries])


def _entry(name: str, summary: str, **facts: str) -> str:
    width = max(min(shutil.get_terminal_size().columns, 120) - _NAME_WIDTH, 40)
    paragraphs = [summary, *(f"{label}: {text}" for label, text in facts.items() if text)]
    lines = [
        line
        for paragraph in paragraphs
        for line in textwrap.wrap(one_line(paragraph, 1000), width, break_on_hyphens=False)
    ]
    head = f"  {one_line(name)}  "
    if len(head) <= _NAME_WIDTH and lines:
        head = head.ljust(_NAME_WIDTH) + lines.pop(0)
    return "\n".join([head.rstrip(), *(" " * _NAME_WIDTH + line for line in lines)])
