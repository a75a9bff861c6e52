"""Measure how well a judge, or any metric, agrees with your own verdicts."""

import argparse
import math
from contextlib import closing
from pathlib import Path

from pytest_rag.base.errors import UsageError
from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import printable
from pytest_rag.cli.calibration.agreement import describe_agreement, score_labels
from pytest_rag.cli.calibration.labels import check_needs, read_labels
from pytest_rag.cli.judge_options import add_judge_arguments, judge_settings
from pytest_rag.metrics.definition import Setup
from pytest_rag.metrics.metric import Metric, bind
from pytest_rag.reading.findings import Findings
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.session import Run
from pytest_rag.settings.values import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, metavar="LABELS", help="responses with your verdicts")
    parser.add_argument(
        "--metric", action="append", required=True, metavar="SPEC", help="repeat it to compare"
    )
    parser.add_argument(
        "--threshold", type=float, help="the score that passes (default: mid-range)"
    )
    parser.add_argument("--columns", metavar="PLAIN=OWN,...", help="which column holds what")
    parser.add_argument(
        "--show", type=int, default=20, metavar="N", help="disagreements to list (default: 20)"
    )
    add_judge_arguments(parser)


def run(options: argparse.Namespace) -> int:
    settings = judge_settings(options, "columns")
    with closing(Run(settings, Catalog.discover())) as this_run:
        complete = _calibrate(options, settings, this_run.metric_setup(settings))
    for notice in this_run.store.notices:
        print(printable(notice))
    return 0 if complete else 1


def _calibrate(options: argparse.Namespace, settings: Settings, setup: Setup) -> bool:
    findings = Findings(str(options.labels))
    # A project's own `columns` setting describes its golden set, which is another file.
    mapped = settings.columns if options.columns else {}
    metrics = [metric for text in options.metric for metric in bind(text, setup)]
    whole_response = any("response" in metric.reads for metric in metrics)
    labels, columns = read_labels(options.labels, mapped, findings, whole_response)
    for metric in metrics:
        _check(metric, options.threshold)
        check_needs(metric, [label.attempt for label in labels], findings)
        metric.prepare()

    redactor = Redactor()
    read_as = ", ".join(f"{role}={name}" for role, name in columns.items())
    print(printable("\n".join([f"{options.labels}: reading {read_as}", *findings.notices])))
    complete = True
    for metric in metrics:
        rows = score_labels(metric, labels, settings.concurrency)
        lines = describe_agreement(metric, rows, options.threshold, max(options.show, 0))
        print(printable(redactor.content("\n".join(["", *lines]))))
        scores = [score for _, score in rows]
        complete &= any(score.value is not None for score in scores)
        complete &= not any(score.failed for score in scores)
    return complete


def _check(metric: Metric, threshold: float | None) -> None:
    info = metric.info
    if info.whole_suite or info.family == "cost":
        raise UsageError(
            f"{metric.name} doesn't say whether one response is right. Name a metric that does."
        )
    low = -math.inf if info.minimum is None else info.minimum
    high = math.inf if info.maximum is None else info.maximum
    if threshold is not None and not low <= threshold <= high:
        raise UsageError(
            f"--threshold can't be {threshold:g}: {metric.name} runs from {low:g} to {high:g}."
        )
