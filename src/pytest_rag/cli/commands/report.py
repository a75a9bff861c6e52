"""Print the summary of a report.json, and write the other files of the report again."""

import argparse
from pathlib import Path

from pytest_rag.cli.stored_runs import report_file, show
from pytest_rag.reports.folder import clear_outputs, write
from pytest_rag.reports.json_file import REPORT_FILE, read_report
from pytest_rag.run.catalog import Catalog


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", metavar="REPORT", type=Path, help="a report.json, or its folder")
    parser.add_argument(
        "--report-dir",
        metavar="DIR",
        type=Path,
        help="where to write (default: beside a file named report.json; for any other, nowhere)",
    )


def run(options: argparse.Namespace) -> int:
    source = report_file(options.report)
    report = read_report(source)
    # The page beside previous.json belongs to a later run, and must keep that run's verdict.
    folder = options.report_dir or (source.parent if source.name == REPORT_FILE else None)
    if folder is not None:
        renderers = dict(Catalog.discover().reports)
        if (folder / REPORT_FILE).resolve() == source.resolve():
            # Writing it again would drop the keys that a later release added.
            del renderers[REPORT_FILE]
        else:
            clear_outputs(folder, renderers)
        write(report, folder, renderers)
    show(report, folder)
    if folder is None:
        print("No files were written. Name a folder for them with --report-dir.")
    return 0
