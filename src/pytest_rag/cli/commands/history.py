"""Show a metric's trend over earlier runs, by commit."""

import argparse
import sys
from contextlib import closing

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.text import one_line, printable
from pytest_rag.model.spec import parse_spec
from pytest_rag.reports import phrases
from pytest_rag.settings.resolution import standalone_settings
from pytest_rag.store.database import Store
from pytest_rag.store.history import Entry, entries, outcome

Row = list[str]

_RUN_HEADINGS = ["started (UTC)", "commit", "branch"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "metric", nargs="?", metavar="METRIC", help="default: each suite's headline metric"
    )
    parser.add_argument("--suite", metavar="TEXT", help="only the suites whose id contains this")
    parser.add_argument("--case", metavar="ID", help="one case's scores in place of the means")
    parser.add_argument(
        "--last", metavar="N", type=int, default=20, help="runs for each suite (default: 20)"
    )
    parser.add_argument("--cache-dir", metavar="PATH", help="default: that of the project's runs")


def run(options: argparse.Namespace) -> int:
    if options.last < 1:
        raise UsageError(f"--last can't be {options.last}. Write a number from 1 up.")
    given = {"cache_dir": options.cache_dir} if options.cache_dir else {}
    with closing(Store(standalone_settings(**given).cache_dir)) as store:
        found = entries(store) if store.path.exists() else {}
        tables = _tables(store, found, options) if found else []
    for notice in store.notices:
        print(f"WARNING: {printable(notice)}", file=sys.stderr)
    print(printable("\n\n".join(tables) or f"No run is recorded in {store.folder} yet."))
    return 0


def _tables(store: Store, found: dict[int, Entry], options: argparse.Namespace) -> list[str]:
    suites = _suites(found, options.suite)
    named = _metric(options.metric, suites) if options.metric else None
    tables = []
    for suite_id, runs in suites.items():
        latest = runs[max(runs)]
        metric = named or latest.headline or next(iter(latest.metrics), "")
        measured = [(entry_id, run) for entry_id, run in runs.items() if metric in run.metrics]
        if options.case is None:
            headings = ["mean", "95% interval", "change", "cases", "verdict", ""]
            rows = _means([run for _, run in measured], metric)[-options.last :]
        else:
            headings = ["score", "status"]
            rows = _scores(store, measured[-options.last :], metric, options.case)
        if rows:
            title = f"{one_line(suite_id)}: {one_line(metric)}"
            tables.append(f"{title}\n{_aligned([[*_RUN_HEADINGS, *headings], *rows])}")
    if options.case is not None and not tables:
        raise UsageError(
            f"The history has no case {options.case!r} in these runs. "
            "Take an id from cases.csv, or look further back with --last."
        )
    return tables


def _suites(found: dict[int, Entry], wanted: str | None) -> dict[str, dict[int, Entry]]:
    suites: dict[str, dict[int, Entry]] = {}
    for entry_id, entry in found.items():
        suites.setdefault(entry.suite, {})[entry_id] = entry
    if wanted in suites:
        return {wanted: suites[wanted]}
    if chosen := {name: runs for name, runs in suites.items() if (wanted or "") in name}:
        return chosen
    raise UsageError(
        f"The history has no suite {wanted!r}. It has {one_line(', '.join(suites), 600)}."
    )


def _metric(text: str, suites: dict[str, dict[int, Entry]]) -> str:
    known = {name for runs in suites.values() for run in runs.values() for name in run.metrics}
    if (name := text if text in known else str(parse_spec(text))) in known:
        return name
    raise UsageError(
        f"The history has no metric {text!r}.{suggest(text, known)} "
        f"It has {one_line(', '.join(sorted(known)), 600)}."
    )


def _means(runs: list[Entry], metric: str) -> list[Row]:
    """A change is against the last run that measured the same cases in the same way."""
    rows: list[Row] = []
    last_means: dict[object, float] = {}
    for entry in runs:
        summary, shard = entry.metrics[metric], entry.run.shard
        change, remark = "", f"shard {shard.index}/{shard.count}" if shard else ""
        if entry.counts.not_run and not shard:
            remark = "partial run"
        elif summary.mean is not None:
            kind = (entry.fingerprint, summary.signature, shard)
            if kind in last_means:
                change = phrases.signed(summary.mean - last_means[kind])
            elif last_means and not shard:
                remark = "other data or metric settings"
            last_means[kind] = summary.mean
        figures = [phrases.number(summary.mean), phrases.interval(summary), change]
        rows.append([*_when(entry), *figures, f"{summary.n:,}", entry.verdict, remark])
    return rows


def _scores(store: Store, runs: list[tuple[int, Entry]], metric: str, case_id: str) -> list[Row]:
    return [
        [*_when(entry), phrases.number(found.scores.get(metric)), found.status]
        for entry_id, entry in runs
        if (found := outcome(store, entry_id, case_id))
    ]


def _when(entry: Entry) -> Row:
    run = entry.run
    commit = f"{run.commit[:8]}{'+dirty' if run.dirty else ''}" if run.commit else "-"
    return [run.started[:16].replace("T", " "), commit, one_line(run.branch or "-", 30)]


def _aligned(rows: list[Row]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
