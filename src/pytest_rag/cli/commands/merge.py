"""Put the reports of a run's shards together, and apply its rules."""

import argparse
from contextlib import closing
from pathlib import Path

from pytest_rag.base.errors import UsageError
from pytest_rag.base.files import portable_path
from pytest_rag.cli.stored_runs import report_file, show_verdict, with_baseline, with_rules
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.report import RunInfo, Suite
from pytest_rag.reports.baseline_file import check_saveable
from pytest_rag.reports.folder import clear_outputs, clear_outputs_early
from pytest_rag.reports.json_file import read_report
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.finish import SuiteResults, finish
from pytest_rag.run.session import Run
from pytest_rag.settings.resolution import standalone_settings
from pytest_rag.verdict.checks import check_rules
from pytest_rag.verdict.merging import merged
from pytest_rag.verdict.status import with_statuses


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
    settings = standalone_settings()
    folder = options.report_dir or settings.report_dir
    paths = [report_file(path) for path in options.reports]
    clear_outputs_early(folder, [*paths, options.baseline])
    catalog = Catalog.discover()
    suites, baselines, run_info = _read(paths, options.baseline, settings.root)
    if options.save_baseline:
        check_saveable(options.save_baseline)
    clear_outputs(folder, catalog.reports)
    results = [SuiteResults(s, baselines.get(s.id), options.save_baseline) for s in suites]
    with closing(Run(settings, catalog)) as merged_run:
        return show_verdict(finish(merged_run, results, run_info, folder), folder)


def _read(
    paths: list[Path], baseline: Path | None, root: Path
) -> tuple[list[Suite], dict[str, BaselineSuite], RunInfo]:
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
            suite, baselines[suite.id] = with_baseline(suite, path, suite.id, found)
        check_rules(suite, baselines.get(suite.id))
        suites.append(with_statuses(suite, baselines.get(suite.id)))
    return suites, baselines, run_info
