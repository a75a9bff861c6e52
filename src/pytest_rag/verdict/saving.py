"""Whether a run is fit to become a baseline."""

from collections.abc import Iterable
from typing import NamedTuple

from pytest_rag.base.text import plural
from pytest_rag.model.baseline import is_comparable
from pytest_rag.model.report import Suite
from pytest_rag.model.rules import SAVE_BASELINE
from pytest_rag.verdict.columns import ScoreColumn, count_unmeasured, why_unscored
from pytest_rag.verdict.gates import (
    describe_unknown_ids,
    document_ids,
    has_score,
    why_without_contexts,
)
from pytest_rag.verdict.rulings import Rule, Ruling

ONE_REPEAT = (
    "The baseline has one answer to each case. If your system's answers vary, save it from a run "
    "with --rag-repeats=5, so that it knows their noise."
)

_AGAINST_THE_BASELINE = {"baseline", "metric_test", "new_misses", "broken"}
_RULE = Rule("save", SAVE_BASELINE)


class Save(NamedTuple):
    """The user's request to save a suite as a baseline."""

    file_name: str
    replaces_own_baseline: bool
    """The file is the one that this run is compared with."""
    error: str | None = None
    """Why writing the file failed."""


def is_to_be_saved(suite: Suite) -> bool:
    """Whether the caller of `decide` must now write this suite to its baseline file."""
    return any(gate.rule == SAVE_BASELINE and gate.verdict == "passed" for gate in suite.gates)


def rule_on_saving(suite: Suite, save: Save, rulings: Iterable[Ruling]) -> Ruling:
    """A run that was to save a baseline, and did not, must not pass."""
    if problem := why_not_saveable(suite):
        return _RULE.undecided(problem)
    blocking = {ruling.rule.kind for ruling in rulings if ruling.blocks}
    if save.replaces_own_baseline and blocking & _AGAINST_THE_BASELINE:
        return _RULE.undecided(
            "the run did not pass against this baseline",
            "to replace it on purpose, run "
            f"`pytest-rag accept REPORT --baseline={suite.rules.baseline or 'FILE'}`",
        )
    if save.error:
        return _RULE.undecided(save.error)
    return _RULE.evaluated(True, f"saved to {save.file_name}")


def why_not_saveable(suite: Suite) -> str | None:
    total = plural(len(suite.cases), "case")
    if errored := sum(case.status == "errored" or bool(case.error_kind) for case in suite.cases):
        return f"{errored:,} of {total} errored, and only a run with no errors can be a baseline"
    if not_run := sum(case.status == "not_run" for case in suite.cases):
        return f"{not_run:,} of {total} did not run, and only a complete run can be a baseline"
    columns = [ScoreColumn(name, m) for name, m in suite.metrics.items() if is_comparable(m)]
    if not (columns and suite.cases):
        return "the run has no quality scores of single cases to keep"
    for column in columns:
        if count := count_unmeasured(column, suite.cases):
            return f"{column.name} was not measured on {count:,} of {total}"
    if not any(has_score(case, column.name) for column in columns for case in suite.cases):
        return f"no case has a score to keep{why_unscored(columns[0].name, suite.cases)}"
    for column in columns:
        if reason := why_without_contexts(suite, column.name):
            return reason
    if _has_only_unknown_ids(suite):
        return describe_unknown_ids(suite)
    if failed := [name for name, summary in suite.metrics.items() if summary.errors]:
        return f"{failed[0]} failed, and only a run with no errors can be a baseline"
    return None


def _has_only_unknown_ids(suite: Suite) -> bool:
    """Also for a run that had no rule on retrieval, and so did not check its ids."""
    gold, returned = document_ids(suite)
    return (
        any(info.family == "retrieval" for info in suite.metrics.values())
        and bool(gold and returned)
        and gold.keys().isdisjoint(returned)
        and not any(case.ids_known or any(case.gold_ranks.values()) for case in suite.cases)
    )
