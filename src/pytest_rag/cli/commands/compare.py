"""Test one stored run against another, with no calls."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.redaction import Redactor
from pytest_rag.cli.stored_runs import report_file, show_verdict, with_baseline, with_rules
from pytest_rag.model.report import RunInfo, Suite
from pytest_rag.model.rules import BROKEN, NEW_MISSES, PASS_RATE
from pytest_rag.model.spec import parse_spec
from pytest_rag.reports.baseline_file import is_baseline, read_suites
from pytest_rag.reports.folder import clear_outputs, clear_outputs_early
from pytest_rag.reports.json_file import read_report
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.finish import publish
from pytest_rag.settings.values import PARSERS, listed
from pytest_rag.verdict.checks import check_rules
from pytest_rag.verdict.decision import decide
from pytest_rag.verdict.status import with_statuses


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", type=Path, help="a baseline or a report.json")
    parser.add_argument(
        "new", metavar="NEW", type=Path, help="a report.json, whose rules apply, or a baseline"
    )
    for name, form, purpose in (
        ("metric", "METRIC", "a metric to test"),
        ("threshold", "RULE", "one more bound on each case"),
        ("gate", "RULE", "one more bound on the suite"),
        ("tolerance", "METRIC=DROP", "a drop that never fails the run"),
    ):
        parser.add_argument(f"--{name}", metavar=form, action="append", default=[], help=purpose)
    parser.add_argument("--alpha", metavar="RATE", help="the rate of false alarms")
    parser.add_argument("--max-errors", metavar="N|N%", help="the errors to allow")
    parser.add_argument("--allow-partial", action="store_true", help="exit 0 when incomplete")
    parser.add_argument("--report-dir", metavar="DIR", type=Path, help="write the reports here")


def run(options: argparse.Namespace) -> int:
    old, new = report_file(options.old), report_file(options.new)
    if options.report_dir:
        clear_outputs_early(options.report_dir, [old, new])
    stored = read_suites(old)
    found, run_info = _results(new, {e for suite in stored.values() for e in suite.recording_ids})
    suites, baselines = [], {}
    for suite in found:
        suite = _under_options(suite, options)
        # Two lone suites are meant to be compared, whatever their tests were called.
        stored_id = next(iter(stored)) if len(stored) == len(found) == 1 else suite.id
        suite, baseline = with_baseline(suite, old, stored_id, found)
        baselines[suite.id] = baseline
        check_rules(suite, baseline)
        suites.append(with_statuses(suite, baseline))
    report = Redactor().masked(decide(suites, baselines, run_info))
    if options.report_dir:
        catalog = Catalog.discover()
        clear_outputs(options.report_dir, catalog.reports)
        publish(report, options.report_dir, catalog)
    return show_verdict(report, options.report_dir)


def _results(path: Path, replayed: set[str]) -> tuple[list[Suite], RunInfo]:
    if is_baseline(path):
        return [each.as_suite(key, replayed) for key, each in read_suites(path).items()], RunInfo()
    report = read_report(path)
    if report.run.shard is not None:
        raise UsageError(f"{path} is one shard. Put the run together with `pytest-rag merge`.")
    return report.suites, report.run


def _under_options(suite: Suite, options: argparse.Namespace) -> Suite:
    rules = suite.rules
    chosen = [name for text in _given(options, "metric") for name in _canonical_names(text, suite)]
    changes: dict[str, Any] = {
        "baseline": options.old.as_posix(),
        "allow_partial": rules.allow_partial or options.allow_partial,
        "named_metrics": rules.named_metrics + chosen,
        "chosen_metrics": rules.chosen_metrics + chosen,
        "tolerances": rules.tolerances
        | {
            n: drop
            for text, drop in _given(options, "tolerance")
            for n in _canonical_names(text, suite)
        },
    }
    for setting, stored in (("threshold", rules.thresholds), ("gate", rules.gates)):
        added = [
            rule.model_copy(update={"metric": name})
            for rule in _given(options, setting)
            for name in _canonical_names(rule.metric, suite)
        ]
        changes[f"{setting}s"] = list({str(rule): rule for rule in [*stored, *added]}.values())
        if setting == "threshold":
            changes["explicit_thresholds"] = [*rules.explicit_thresholds, *map(str, added)]
    for setting in ("alpha", "max_errors"):
        for value in _given(options, setting):
            changes[setting] = value
    return with_rules(suite, **changes)


def _given(options: argparse.Namespace, setting: str) -> list[Any]:
    """The values of a flag, read as those of its --rag- namesake are."""
    given = getattr(options, setting)
    try:
        if isinstance(given, list):
            return [PARSERS[setting](part) for text in given for part in listed(text)]
        return [] if given is None else [PARSERS[setting](given)]
    except ValueError as error:
        raise UsageError(f"--{setting} can't be {given!r}: {str(error).rstrip('.')}.") from None


def _canonical_names(text: str, suite: Suite) -> list[str]:
    """The suite's own spelling of each metric that the text names."""
    spec = parse_spec(text)
    known = {name.casefold(): name for name in (*suite.metrics, PASS_RATE, NEW_MISSES)}
    if text.casefold() == BROKEN and BROKEN not in known:
        if not suite.rules.broken_gates:
            raise UsageError(
                f"{BROKEN} asks fallen cases again, which a stored run can't be. "
                'Run the benchmark with --rag-gate "broken<=0".'
            )
        return [BROKEN]
    names = [str(replace(spec, cutoffs=(cutoff,))) for cutoff in spec.cutoffs] or [str(spec)]
    for name in names:
        if name.casefold() not in known:
            raise UsageError(
                f"{suite.id} has no scores for {name}.{suggest(name, known.values())} It has "
                f"{', '.join(suite.metrics)}; to add one, rescore with --rag-answers."
            )
    return [known[name.casefold()] for name in names]
