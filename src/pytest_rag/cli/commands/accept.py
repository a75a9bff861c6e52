"""Make a report's results the baseline, with no calls, and print what changes."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line, plural
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.report import Suite
from pytest_rag.reports import phrases
from pytest_rag.reports.baseline_file import check_saveable, read_suites, save
from pytest_rag.reports.json_file import read_report
from pytest_rag.verdict.comparison import PairedSuite
from pytest_rag.verdict.saving import why_not_saveable

_MOST_CASES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", metavar="REPORT", type=Path, help="a report.json, or its folder")
    parser.add_argument(
        "--baseline", metavar="FILE", type=Path, required=True, help="the file to create or update"
    )


def run(options: argparse.Namespace) -> int:
    report, path = read_report(options.report), options.baseline
    if report.run.shard is not None:
        raise UsageError(
            f"Can't accept {options.report}: it is one shard. Accept the report that "
            "`pytest-rag merge` writes."
        )
    if not report.suites:
        raise UsageError(f"Can't accept {options.report}: no case ran. Run the benchmark again.")
    for suite in report.suites:
        if why := why_not_saveable(suite):
            raise UsageError(
                f"Can't accept {suite.id} of {options.report} as a baseline: {why}. "
                "Accept the report of a whole run."
            )
    check_saveable(path)
    before = read_suites(path) if path.exists() and path.read_bytes().strip() else {}
    save(path, report.suites)
    for suite in report.suites:
        heading, *details = _changes(suite, before.get(suite.id))
        print(one_line(f"{suite.id}: {heading}", 400))
        for detail in details:
            print(f"  {one_line(detail, 400)}")
    print(f"Saved {plural(len(report.suites), 'suite')} to {one_line(str(path), 4000)}.")
    return 0


def _changes(suite: Suite, old: BaselineSuite | None) -> Iterator[str]:
    new = BaselineSuite.of(suite)
    if old == new:
        yield "no change"
        return
    if old is None:
        yield f"new, with {plural(len(suite.cases), 'case')}"
    else:
        comparison = PairedSuite(suite, old).compare("", {})
        yield phrases.pairing(comparison)
        yield from (f"{c.metric} {phrases.movement(c)}" for c in comparison.metrics if c.n)
        for kind, ids in phrases.differing_ids(comparison).items():
            yield f"{kind}: {', '.join(ids[:_MOST_CASES])}{', ...' * (len(ids) > _MOST_CASES)}"
    stored = old.metrics if old else {}
    for name, info in new.metrics.items():
        mean = phrases.number(suite.metrics[name].mean)
        if name not in stored:
            yield f"{name} is new, at {mean}"
        elif stored[name].signature != info.signature:
            yield f"{name} is {mean}, under a new signature: {info.signature}"
    yield from (f"{name} is no longer kept" for name in stored if name not in new.metrics)
