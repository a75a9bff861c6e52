"""Which of a report's cases go into a baseline that keeps its other rows."""

from collections.abc import Collection
from statistics import median_low
from typing import NamedTuple

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.baseline import BaselineCase, BaselineSuite
from pytest_rag.model.report import Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.verdict.broken import BrokenGate
from pytest_rag.verdict.pairing import Pairing, is_unchanged, shared_metrics


class Rows(NamedTuple):
    stored_id: str
    """Of the suite, as the baseline has it."""
    taken: list[BaselineCase]
    added: list[str]
    replaced: list[str]
    removed: list[str]
    kept: int
    repeats: int
    """Of most rows of the baseline."""
    fewer_repeats: bool


def choose_rows(
    suite: Suite,
    stored_id: str,
    baseline: BaselineSuite,
    named: Collection[str],
    only_new: bool,
) -> Rows | None:
    """None if the whole suite is to be replaced. Raises ValueError for rows that can't be taken."""
    repeats = median_low([row.repeats for row in baseline.cases] or [1])
    fewer_repeats = max((case.repeats for case in suite.cases), default=1) < repeats
    ids, removed = set(named), []
    if not (named or only_new):
        # Replacing every row would leave the gate without the repeats that it needs.
        if not (suite.rules.broken_gates and fewer_repeats):
            return None
        gate = BrokenGate(suite, baseline)
        ids = {case.id for case in suite.cases if gate.state(case) in ("broken", "fallen")}
    if only_new or not named:
        pairing = Pairing(suite, baseline)
        ids |= {*pairing.added, *pairing.changed}
        removed = [] if suite.benchmark.sampled else pairing.removed
    if 2 * len(removed) > len(baseline.cases):
        raise ValueError(
            f"it lacks {len(removed):,} of the baseline's {plural(len(baseline.cases), 'case')}. "
            "Accept a run on all of the data, or replace the baseline with --rag-save-baseline"
        )
    shared = shared_metrics(suite, baseline)
    taken = [_row(case, suite, baseline, shared) for case in suite.cases if case.id in ids]
    stored = {row.id for row in baseline.cases}
    replaced = [row.id for row in taken if row.id in stored]
    added = [row.id for row in taken if row.id not in stored]
    kept = len(stored) - len(replaced) - len(removed)
    return Rows(stored_id, taken, added, replaced, removed, kept, repeats, fewer_repeats)


def _row(
    case: CaseResult, suite: Suite, baseline: BaselineSuite, shared: list[str]
) -> BaselineCase:
    subject = f"the case {one_line(case.id, 60)}"
    if case.status == "not_run" or case.error_kind:
        problem = "errored" if case.error_kind else "did not run"
        raise ValueError(f"{subject} {problem}. Run it again")
    lacking = [name for name in baseline.metrics if name not in case.scores or name not in shared]
    if lacking:
        raise ValueError(
            f"{subject} has no {lacking[0]} score that fits the baseline's. "
            "Run it with the same metrics and judge, as --rag-baseline would"
        )
    # A metric that has changed is scored from the stored answers, as in the other rows.
    names = [name for name in baseline.metrics if is_unchanged(name, suite.metrics[name], baseline)]
    return BaselineCase.of(case, names)
