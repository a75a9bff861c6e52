"""A case's status, and whether its miss or error is excused: left to a rule on the suite."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.report import Suite
from pytest_rag.model.result import TOLERABLE_ERRORS, CaseResult, ErrorKind, updated
from pytest_rag.model.rules import PASS_RATE
from pytest_rag.verdict.columns import ScoreColumn, in_slice, reaches
from pytest_rag.verdict.pairing import Pairing, shared_metrics


class Excuses:
    """It knows what the run will measure, and nothing of how other cases fared."""

    def __init__(
        self,
        suite: Suite,
        baseline: BaselineSuite | None,
        selected: Mapping[str, Collection[str]],
        sharded: bool,
    ) -> None:
        rules = suite.rules
        chosen = {each.metric: set(selected.get(each.metric, ())) for each in rules.thresholds}

        def whole(metrics: Iterable[str], labels: Mapping[str, str]) -> bool:
            ids = {case.id for case in suite.cases if in_slice(case, labels)}
            return sharded or all(ids <= chosen[metric] for metric in metrics)

        self._allowance = rules.max_errors
        self._pass_rates = [
            gate for gate in rules.gates if gate.metric == PASS_RATE and whole(chosen, gate.slice)
        ]
        self._baseline = f"the baseline {rules.baseline}" if rules.baseline else "the baseline"
        self._compared: dict[str, str] = {}
        self._pairing = Pairing(suite, baseline) if baseline else None
        if baseline is not None:
            shared = shared_metrics(suite, baseline)
            self._compared = {
                str(threshold): threshold.metric
                for threshold in rules.thresholds
                if threshold.metric in shared and whole([threshold.metric], {})
            }

    def for_miss(self, case: CaseResult) -> str | None:
        if case.must_pass:
            return None
        for gate in self._pass_rates:
            if in_slice(case, gate.slice):
                return str(gate)
        old = self._pairing.old(case) if self._pairing else None
        if old is not None and all(
            missed in self._compared and old.scores.get(self._compared[missed]) is not None
            for missed in case.missed
        ):
            return self._baseline
        return None

    def for_error(self, case: CaseResult) -> str | None:
        if case.must_pass or case.error_kind not in TOLERABLE_ERRORS or not self._allowance.amount:
            return None
        return f"max-errors={self._allowance}"

    def describe(self, case: CaseResult) -> str:
        """The rule that decides in place of a case that it covers."""
        return (self.for_error(case) if case.error else self.for_miss(case)) or ""

    def cover(self, case: CaseResult) -> bool:
        """Whether all that went wrong in a case has its excuse."""
        if case.violations:
            return False
        if case.status == "errored":
            # The scores of a system that gave no response miss as a matter of course.
            own_miss = bool(case.missed) and case.error_kind != "system"
            return bool(self.for_error(case) and (not own_miss or self.for_miss(case)))
        return case.status == "missed" and self.for_miss(case) is not None


class Problem(NamedTuple):
    kind: ErrorKind | Literal["assertion"]
    message: str


def with_status(
    case: CaseResult, suite: Suite, problem: Problem | None = None, excuses: Excuses | None = None
) -> CaseResult:
    """The one place where a case that ran gets its status, its misses and its excuse.

    A problem takes the place of any that the case had before.
    """
    status, error, error_kind = case.status, case.error, case.error_kind
    if problem:
        error, error_kind = problem.message, None if problem.kind == "assertion" else problem.kind
        status = "errored" if error_kind else "failed"
    # Without a response every score is at its worst, which is no miss of its own.
    thresholds = [] if error_kind == "system" else suite.rules.thresholds
    missed = [
        str(rule)
        for rule in thresholds
        if (score := case.scores.get(rule.metric)) is not None
        and score.value is not None
        and not reaches(score.value, rule.bound, suite.metrics[rule.metric].higher_is_better)
    ]
    if status not in ("errored", "failed"):
        status = "failed" if case.violations else "missed" if missed else "passed"
    case = updated(
        case, {"status": status, "missed": missed, "error": error, "error_kind": error_kind}
    )
    return updated(case, {"excused": excuses is not None and excuses.cover(case)})


def has_case_rules(suite: Suite) -> bool:
    return bool(suite.rules.thresholds) or any(case.has_phrases for case in suite.cases)


def fails(case: CaseResult) -> bool:
    """Whether the case's own test fails."""
    return case.status in ("missed", "failed", "errored") and not case.excused


def excuses_after_the_run(suite: Suite, baseline: BaselineSuite | None) -> Excuses:
    """By what the run really measured."""
    columns = [ScoreColumn.of(suite, t.metric) for t in suite.rules.thresholds]
    taken = {m.name: [case.id for case in suite.cases if m.is_measured(case)] for m in columns}
    return Excuses(suite, baseline, taken, sharded=False)


def with_statuses(suite: Suite, baseline: BaselineSuite | None) -> Suite:
    """A stored suite with the misses and excuses that its present rules would have given it."""
    excuses = excuses_after_the_run(suite, baseline)
    cases = [
        case if case.status == "not_run" else with_status(case, suite, excuses=excuses)
        for case in suite.cases
    ]
    return suite.model_copy(update={"cases": cases})
