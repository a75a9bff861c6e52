"""Put the reports of a run's shards together, and apply its rules."""

from __future__ import annotations

import argparse
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_rag.base.errors import UsageError

if TYPE_CHECKING:
    from pytest_rag.model.baseline import BaselineSuite
    from pytest_rag.model.report import RunInfo, Suite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "reports", metavar="REPORT", type=Path, nargs="+", help="each shard's report.json or folder"
    )
    parser.add_argument("--report-dir", metavar="DIR", type=Path, help="default: rag-report")
    parser.add_argument(
        "--baseline", metavar="FILE", type=Path, help="default: the one that the shards name"
    )
    parser.add_argument(
        "--save-baseline", metavar="FILE", type=Path, help="save the whole run as a baseline"
    )


def run(options: argparse.Namespace) -> int:
    from pytest_rag.cli.stored_runs import pronounce, report_file
    from pytest_rag.reports.baseline_file import check_saveable
    from pytest_rag.reports.folder import retire, retire_early
    from pytest_rag.run.catalog import Catalog
    from pytest_rag.run.finish import SuiteResults, finish
    from pytest_rag.run.session import Run
    from pytest_rag.settings.resolution import standalone_settings

    settings = standalone_settings()
    folder = options.report_dir or settings.report_dir
    paths = [report_file(path) for path in options.reports]
    retire_early(folder, [*paths, options.baseline])
    catalog = Catalog.discover()
    suites, baselines, run_info = _read(paths, options.baseline, settings.root)
    if options.save_baseline:
        check_saveable(options.save_baseline)
    retire(folder, catalog.reports)
    results = [SuiteResults(s, baselines.get(s.id), options.save_baseline) for s in suites]
    with closing(Run(settings, catalog)) as merged_run:
        return pronounce(finish(merged_run, results, run_info, folder), folder)


def _read(
    paths: list[Path], baseline: Path | None, root: Path
) -> tuple[list[Suite], dict[str, BaselineSuite], RunInfo]:
    from pytest_rag.base.files import portable_path
    from pytest_rag.cli.stored_runs import baseline_for, with_rules
    from pytest_rag.reports.reading import read_report
    from pytest_rag.verdict.checks import check_rules
    from pytest_rag.verdict.excuses import restated
    from pytest_rag.verdict.merging import merged

    found, run_info = merged([(str(path), read_report(path)) for path in paths])
    suites, baselines = [], {}
    for suite in found:
        if baseline is not None:
            suite = with_rules(suite, baseline=portable_path(baseline.resolve(), root))
        if suite.rules.baseline is not None:
            path = root / suite.rules.baseline
            if not path.exists():
                raise UsageError(
                    f"The shards are to be tested against the baseline {path}, which does not "
                    "exist. Merge in the project's folder, or name the file with --baseline."
                )
            baselines[suite.id] = baseline_for(suite, path, suite.id)
        check_rules(suite, baselines.get(suite.id))
        suites.append(restated(suite, baselines.get(suite.id)))
    return suites, baselines, run_info
