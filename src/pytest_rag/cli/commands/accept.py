"""Make a report's results the baseline, with no calls, and print what changes."""

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.text import one_line, plural
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.report import Report, Suite
from pytest_rag.reports import phrases
from pytest_rag.reports.baseline_file import check_saveable, read_suites, save
from pytest_rag.reports.json_file import read_report
from pytest_rag.verdict.accepting import Rows, choose_rows
from pytest_rag.verdict.comparison import PairedSuite
from pytest_rag.verdict.renaming import former_ids
from pytest_rag.verdict.saving import ONE_REPEAT, why_not_saveable

_MOST_CASES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", metavar="REPORT", type=Path, help="a report.json, or its folder")
    parser.add_argument(
        "--baseline", metavar="FILE", type=Path, required=True, help="the file to create or update"
    )
    parser.add_argument(
        "--case", metavar="ID", action="append", default=[], help="take only this case; repeatable"
    )
    parser.add_argument(
        "--only-new", action="store_true", help="only add and remove rows, to match the benchmark"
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
    known = {case.id for suite in report.suites for case in suite.cases}
    if case_id := next((each for each in options.case if each not in known), None):
        raise UsageError(
            f"{options.report} has no case {one_line(case_id, 60)!r}.{suggest(case_id, known)} "
            "Name a case by its id."
        )
    check_saveable(path)
    stored = read_suites(path) if path.exists() and path.read_bytes().strip() else {}
    choices = [(suite, _choose(suite, stored, options, report)) for suite in report.suites]
    whole = [suite for suite, rows in choices if rows is None]
    parts = [
        (suite, rows)
        for suite, rows in choices
        if rows and (rows.taken or rows.removed or rows.stored_id != suite.id)
    ]
    if saved := len(whole) + len(parts):
        save(path, whole, parts)
    for suite, rows in choices:
        heading, *details = _describe(rows) if rows else _changes(suite, stored.get(suite.id))
        print(one_line(f"{suite.id}: {heading}", 400))
        for detail in details:
            print(f"  {one_line(detail, 400)}")
    name = one_line(str(path), 4000)
    print(f"Saved {plural(saved, 'suite')} to {name}." if saved else f"Nothing in {name} changed.")
    if any(suite.cases[0].repeats == 1 for suite in whole):
        print(ONE_REPEAT)
    return 0


def _choose(
    suite: Suite, stored: Mapping[str, BaselineSuite], options: argparse.Namespace, report: Report
) -> Rows | None:
    """None: the whole suite."""
    keys = [suite.id]
    if suite.id not in stored:
        former = former_ids(stored, suite.id, suite.benchmark, suite.cases)
        keys = [key for key in former if all(key != other.id for other in report.suites)]
    try:
        if len(keys) == 1:
            key = keys[0]
            if rows := choose_rows(suite, key, stored[key], options.case, options.only_new):
                return rows
        elif options.case and not options.only_new:
            raise ValueError(f"{options.baseline} lacks this suite. Accept it without --case")
        if why := why_not_saveable(suite):
            raise ValueError(f"{why}. Accept the report of a whole run")
    except ValueError as error:
        raise UsageError(
            f"Can't accept {suite.id} of {options.report} as a baseline: {error}."
        ) from None
    return None


def _describe(rows: Rows) -> Iterator[str]:
    kinds = {"added": rows.added, "replaced": rows.replaced, "removed": rows.removed}
    yield ", ".join(f"{len(ids):,} {kind}" for kind, ids in kinds.items()) + f", {rows.kept:,} kept"
    yield from (f"{kind}: {_some(ids)}" for kind, ids in kinds.items() if ids)
    if rows.fewer_repeats:
        yield (
            f"this run has fewer repeats than the baseline's {rows.repeats}; to keep that many of "
            f"every case, accept a run with --rag-repeats={rows.repeats}"
        )


def _some(ids: list[str]) -> str:
    return ", ".join(ids[:_MOST_CASES]) + ", ..." * (len(ids) > _MOST_CASES)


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
            yield f"{kind}: {_some(ids)}"
    if (
        old
        and (before := max((row.repeats for row in old.cases), default=1)) > new.cases[0].repeats
    ):
        yield f"it had {before} repeats, and now has {new.cases[0].repeats}"
    stored = old.metrics if old else {}
    for name, info in new.metrics.items():
        mean = phrases.number(suite.metrics[name].mean)
        if name not in stored:
            yield f"{name} is new, at {mean}"
        elif stored[name].signature != info.signature:
            yield f"{name} is {mean}, under a new signature: {info.signature}"
    yield from (f"{name} is no longer kept" for name in stored if name not in new.metrics)
