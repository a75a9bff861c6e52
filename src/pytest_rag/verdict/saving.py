"""Whether a run is fit to become a baseline."""

from typing import NamedTuple

from pytest_rag.base.text import plural
from pytest_rag.model.baseline import is_comparable
from pytest_rag.model.report import Suite
from pytest_rag.model.rules import SAVE_BASELINE
from pytest_rag.verdict import rulings
from pytest_rag.verdict.coverage import why_unscored
from pytest_rag.verdict.measure import MetricMeasure, count_lacking
from pytest_rag.verdict.regression import is_about_baseline
from pytest_rag.verdict.rulings import Ruling
from pytest_rag.verdict.unknown_ids import why_ids_are_unknown


class Save(NamedTuple):
    """The user's request to save a suite as a baseline."""

    file_name: str
    replaces_own_baseline: bool
    """The file is the one that this run is compared with."""
    error: str | None = None
    """Why writing the file failed."""


def rule_on_saving(suite: Suite, save: Save) -> Ruling:
    """A run that was to save a baseline, and did not, must not pass."""
    if problem := why_not_saveable(suite, save.replaces_own_baseline) or save.error:
        return rulings.undecided(SAVE_BASELINE, problem, blocks=True)
    return rulings.evaluated(SAVE_BASELINE, True, None, f"saved to {save.file_name}")


def is_to_be_saved(suite: Suite) -> bool:
    """Whether the caller of `decide` must now write this suite to its baseline file."""
    return any(gate.rule == SAVE_BASELINE and gate.verdict == "passed" for gate in suite.gates)


def why_not_saveable(suite: Suite, over_its_own_baseline: bool) -> str | None:
    """Of a suite that has been decided."""
    total = plural(len(suite.cases), "case")
    if errored := sum(case.status == "errored" or bool(case.error_kind) for case in suite.cases):
        return f"{errored:,} of {total} errored, and only a run with no errors can be a baseline"
    if not_run := sum(case.status == "not_run" for case in suite.cases):
        return f"{not_run:,} of {total} did not run, and only a complete run can be a baseline"
    measures = [MetricMeasure(name, m) for name, m in suite.metrics.items() if is_comparable(m)]
    if not (measures and suite.cases):
        return "the run has no quality scores of single cases to keep"
    for measure in measures:
        if missing := count_lacking(measure, suite.cases):
            return f"{measure.name} was not measured on {missing:,} of {total}"
    if not any(measure.of(case) is not None for measure in measures for case in suite.cases):
        return f"no case has a score to keep{why_unscored(measures[0].name, suite.cases)}"
    if diagnosis := why_ids_are_unknown(suite):
        return diagnosis
    if failed := [name for name, summary in suite.metrics.items() if summary.errors]:
        return f"{failed[0]} failed, and only a run with no errors can be a baseline"
    if over_its_own_baseline and any(r.blocks and is_about_baseline(r) for r in suite.gates):
        return (
            "the run did not pass against this baseline; to replace it on purpose, run "
            f"`pytest-rag accept REPORT --baseline={suite.rules.baseline or 'FILE'}`"
        )
    return None
