"""Download benchmarks into the cache, so that later runs need no network."""

import argparse
from dataclasses import replace

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import printable
from pytest_rag.benchmarks.loading import fetch, load
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.session import data_request
from pytest_rag.settings.resolution import standalone_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "benchmarks", nargs="*", metavar="BENCHMARK", help="default: the project's own setting"
    )
    parser.add_argument("--split", "--rag-split", help="default: each benchmark's usual one")
    parser.add_argument("--cache-dir", "--rag-cache-dir", help="as --rag-cache-dir for a run")


def run(options: argparse.Namespace) -> int:
    benchmarks = Catalog.discover().benchmarks
    for name in options.benchmarks or [None]:
        given = {"benchmark": name, "split": options.split, "cache_dir": options.cache_dir}
        settings = standalone_settings(**{key: value for key, value in given.items() if value})
        if settings.benchmark is None:
            raise UsageError("Name a benchmark, as in `pytest-rag fetch hotpotqa`.")
        request = data_request(settings)
        if name is not None:
            # The project's settings describe its own benchmark, which may be another.
            request = replace(request, data=None, split=options.split, corpus=None, columns={})
        paths = fetch(request, benchmarks)
        if not paths:
            # A misspelled name needs no download either, and only loading tells it apart.
            load(request, benchmarks)
        for place in [*map(str, paths)] or ["nothing to download"]:
            print(printable(f"{request.benchmark}: {place}"))
    return 0
