"""The broken gate: cases that were steady in the baseline, and fall each time they are asked."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import count
from typing import Literal, NamedTuple, get_args

from pytest_rag.base.text import plural
from pytest_rag.model.baseline import BaselineCase, BaselineSuite
from pytest_rag.model.report import Suite
from pytest_rag.model.result import TOLERABLE_ERRORS, CaseResult, updated
from pytest_rag.model.rules import PASS_RATE, Gate
from pytest_rag.verdict.columns import ScoreColumn, in_slice, reaches
from pytest_rag.verdict.gates import cases_of
from pytest_rag.verdict.pairing import Pairing
from pytest_rag.verdict.rulings import Rule, Ruling, some_ids
from pytest_rag.verdict.stats.intervals import mean_of
from pytest_rag.verdict.tested import paired_passing, tested_columns

BROKEN_SHARE = 0.5
"""The share of alpha that the gate spends."""
FEWEST_REPEATS = 3
ENOUGH_BROKEN = 10
"""Once the gate has failed with so many, no more cases are asked again."""

State = Literal["unsteady", "held", "recovered", "fallen", "broken"]
"""`fallen`: it has not been asked often enough to tell. Of several, a case has the last."""
_reaches = partial(reaches, higher_is_better=True)
_STATES: tuple[State, ...] = get_args(State)


class Watch(NamedTuple):
    """A way to fall: below a threshold, or with no bound, below all of the baseline's scores."""

    column: ScoreColumn
    bound: float | None = None
    tolerance: float = 0.0

    def state(self, row: BaselineCase, case: CaseResult, falls: int) -> State:
        """`falls` in a row make the case broken."""
        column, sign = self.column, self.column.info.sign
        stored = column.each_stored_repeat(row)
        if None in stored or column.value(case) is None:
            return "unsteady"
        # From here on, higher is better.
        old = [sign * value for value in stored if value is not None]
        new = [sign * value for value in column.each_repeat(case) if value is not None]
        worst = sign * column.worst
        again = [worst if v is None else sign * v for v in case.scores[column.name].again or ()]
        bar, alarm = self._levels(old, worst)
        if not _reaches(min(old), bar) or _reaches(worst, bar):
            return "unsteady"
        if _reaches(max(new), bar) or _reaches(mean_of(new), alarm):
            return "held"
        if any(_reaches(value, bar) for value in again):
            return "recovered"
        return "broken" if len(new) + len(again) >= falls else "fallen"

    def _levels(self, old: list[float], worst: float) -> tuple[float, float]:
        """Below the first a score has fallen, and below the second it is worth asking again."""
        if self.bound is not None:
            bound = self.column.info.sign * self.bound
            return bound, bound
        lowest, noise = min(old), max(old) - min(old)
        half_lost = (lowest + worst) / 2
        return lowest - self.tolerance, max(lowest - noise, half_lost) - self.tolerance


class BrokenGate:
    """All of a suite's gates on `broken`. It tells the runner what to ask, and rules afterwards."""

    def __init__(self, suite: Suite, baseline: BaselineSuite, suites_in_run: int = 1) -> None:
        self._suite = suite
        self._gates = suite.rules.broken_gates
        self._pairing = pairing = Pairing(suite, baseline)
        self._cases = {case.id: case for case in suite.cases}
        thresholds = [Watch(*each) for each in paired_passing(suite, baseline).bounds]
        tested = [
            Watch(column, tolerance=suite.rules.tolerances.get(column.name, 0.0))
            for column in tested_columns(suite, baseline)
            if isinstance(column, ScoreColumn)
        ]

        self.too_few_repeats: set[str] = set()
        self.watches: dict[str, list[Watch]] = {}
        """By the id of each paired case that a gate covers."""
        for case in suite.cases:
            if case.id in pairing.stored and any(in_slice(case, g.slice) for g in self._gates):
                if pairing.stored[case.id].repeats < FEWEST_REPEATS:
                    self.too_few_repeats.add(case.id)
                else:
                    watches = self._scored(case, thresholds) or self._scored(case, tested)
                    self.watches[case.id] = watches

        binary = {watch.column.name for watch in tested if _is_binary(watch, baseline)}
        kinds = Counter(
            (
                pairing.stored[case_id].repeats,
                watch.bound is not None or watch.column.name in binary,
            )
            for case_id, watches in self.watches.items()
            for watch in watches
        )
        level = suite.rules.alpha * BROKEN_SHARE / suites_in_run
        self.falls = _falls_needed(kinds, level)
        """How many falls in a row make a case broken."""

    def to_ask_again(self, case: CaseResult, broken: Collection[str]) -> str | None:
        """The cheapest metric on which the case is in doubt. `broken` has the ids known so far."""
        is_allowed = case.error_kind in TOLERABLE_ERRORS and self._suite.rules.max_errors.amount
        if case.error and not is_allowed:  # The run has failed already.
            return None
        states = list(self._states(case))
        fallen = [watch.column for watch, state in states if state == "fallen"]
        if not fallen or any(state == "broken" for _, state in states):
            return None
        if all(self._has_ended(gate, broken) for gate in self._gates if in_slice(case, gate.slice)):
            return None
        return min(fallen, key=lambda column: column.info.judged).name

    def state(self, case: CaseResult) -> State:
        return max((s for _, s in self._states(case)), key=_STATES.index, default="unsteady")

    @property
    def guarded(self) -> set[str]:
        """The metrics whose collapse would fail a gate on the whole suite."""
        states = (each for case in self._suite.cases for each in self._states(case))
        steady = Counter(watch.column.name for watch, state in states if state != "unsteady")
        bound = min((gate.bound for gate in self._gates if not gate.slice), default=math.inf)
        names = {name for name, cases in steady.items() if cases > bound}
        return names | {PASS_RATE} if names else names

    def labelled(self, case: CaseResult) -> CaseResult:
        state = self.state(case)
        flaky = case.flaky or state == "recovered"
        return updated(case, {"broken": state == "broken", "flaky": flaky})

    def rule_on(self, gate: Gate) -> Ruling:
        rule, rules = Rule("broken", str(gate)), self._suite.rules
        cases = cases_of(gate, self._suite)
        ids: dict[State, list[str]] = {state: [] for state in _STATES}
        for case in cases:
            ids[self.state(case)].append(case.id)
        broken, steady = ids["broken"], len(cases) - len(ids["unsteady"])
        reason = f"{plural(len(broken), 'broken case')} of {steady:,} that were steady"
        metrics = (watch.column.name for case in cases for watch in self.watches.get(case.id, ()))
        reason += f" on {' or '.join(names)}" if (names := dict.fromkeys(metrics)) else ""
        reason += f": {some_ids(broken)}" if broken else ""
        if ids["recovered"]:
            reason += f"; flaky, as they fell and recovered: {some_ids(ids['recovered'])}"
        if len(broken) > gate.bound:
            if ids["fallen"]:
                reason += f"; {len(ids['fallen']):,} more fell and were not asked again"
            return rule.evaluated(False, reason, len(broken))

        watched = [case for case in cases if self.watches.get(case.id)]
        unwatched = sum(case.id in self.too_few_repeats for case in cases)
        if unwatched > len(watched):
            return rule.undecided(
                f"the baseline has too few repeats of {plural(unwatched, 'case')}"
            )
        if not watched:
            return rule.no_case("none has a score in the baseline")
        if unmeasured := sum(map(self._is_unmeasured, watched)):
            return rule.unmeasured(rules, unmeasured, len(cases))
        sides = Counter(map(self._sides_with_a_score, watched))
        if sides[1] > sides[2]:
            total = plural(sides[1] + sides[2], "case")
            return rule.partial(rules, f"{sides[1]:,} of {total} have a score in only one run")
        if len(broken) + len(ids["fallen"]) > gate.bound:
            fallen = f"{plural(len(ids['fallen']), 'steady case')} fell ({some_ids(ids['fallen'])})"
            fix = "run the benchmark with this gate and this baseline"
            fix = "fix the errors" if any(case.error for case in cases) else fix
            return rule.undecided(f"{fallen}, and not all could be scored {self.falls} times", fix)
        if unwatched:
            reason += f"; the baseline has too few repeats to check {plural(unwatched, 'case')}"
        return rule.evaluated(True, reason, len(broken))

    def _scored(self, case: CaseResult, watches: list[Watch]) -> list[Watch]:
        return [each for each in watches if self._pairing.has_score(case.id, each.column.name)]

    def _is_unmeasured(self, case: CaseResult) -> bool:
        return not all(watch.column.is_measured(case) for watch in self.watches[case.id])

    def _sides_with_a_score(self, case: CaseResult) -> int:
        """2 if the case can be checked, and 0 if it has no gold for what is watched."""
        old = self._pairing.old(case)
        assert old is not None
        columns = (watch.column for watch in self.watches[case.id])
        return max((c.stored(old) is not None) + (c.value(case) is not None) for c in columns)

    def _has_ended(self, gate: Gate, broken: Collection[str]) -> bool:
        found = sum(in_slice(self._cases[case_id], gate.slice) for case_id in broken)
        return found >= ENOUGH_BROKEN and found > gate.bound

    def _states(self, case: CaseResult) -> Iterator[tuple[Watch, State]]:
        if case.id in self.watches and (old := self._pairing.old(case)):
            for watch in self.watches[case.id]:
                yield watch, watch.state(old, case, self.falls)


def _is_binary(watch: Watch, baseline: BaselineSuite) -> bool:
    name, info = watch.column.name, watch.column.info
    values = {value for row in baseline.cases for value in row.each_repeat(name)} - {None}
    return bool(values) and values <= {info.minimum, info.maximum}


def _falls_needed(kinds: Counter[tuple[int, bool]], level: float) -> int:
    """So many that the chance of any unchanged case falling that often is within the level.

    `kinds` counts the watches by the baseline's repeats, and by whether their bound is fixed.
    """

    def chance(steady: int, has_bound: bool, falls: int) -> float:
        if not has_bound:
            return 1 / math.comb(steady + falls, steady)
        share = steady / (steady + falls)
        return share**steady * (1 - share) ** falls

    return next(
        falls
        for falls in count(2)
        if sum(watches * chance(*kind, falls) for kind, watches in kinds.items()) <= level
    )
