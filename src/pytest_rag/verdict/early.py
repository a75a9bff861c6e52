"""Stopping a run as soon as its drop against the baseline is certain."""

from collections import Counter
from typing import NamedTuple

from pytest_rag.model.base import digest
from pytest_rag.model.baseline import BaselineCase, BaselineSuite
from pytest_rag.model.report import Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.verdict.columns import Column, Repeats
from pytest_rag.verdict.pairing import Pairing
from pytest_rag.verdict.replayed import same_repeats
from pytest_rag.verdict.stats.betting import BettingTest, greatest_wealth
from pytest_rag.verdict.stats.intervals import mean_of
from pytest_rag.verdict.tested import tested_columns

EARLY_SHARE = 0.2
"""The share of alpha that the early test spends."""


def running_order(suite: Suite) -> list[str]:
    """The ids of the cases in a seeded random order, with each corpus's cases together."""
    return [case_id for block in _blocks(suite) for case_id in block]


def _blocks(suite: Suite) -> list[list[str]]:
    """What the test reads at once: a case, or a corpus where there are several.

    The first cases of one corpus are no fair sample of the others.
    """

    def place(name: str | None) -> str:
        return digest(["order", suite.rules.seed, name])

    cases = sorted(suite.cases, key=lambda case: place(case.id))
    by_corpus: dict[str | None, list[str]] = {}
    for case in cases:
        by_corpus.setdefault(case.corpus, []).append(case.id)
    if len(by_corpus) <= 1:
        return [[case.id] for case in cases]
    return [by_corpus[corpus] for corpus in sorted(by_corpus, key=place)]


class Stop(NamedTuple):
    metric: str
    """The one with the most evidence of a drop."""
    cases: int
    p_value: float
    """Corrected, so that it can be held against alpha."""


class EarlyStop:
    """Reads only the finished prefix of the running order: slow cases may score differently."""

    def __init__(self, suite: Suite, baseline: BaselineSuite, suites_in_run: int) -> None:
        self.stop: Stop | None = None
        self._alpha, self._tolerances = suite.rules.alpha, suite.rules.tolerances
        self._correction = suites_in_run / EARLY_SHARE
        self._pairing = Pairing(suite, baseline)
        self._blocks = _blocks(suite)
        self._block_of = {case: at for at, block in enumerate(self._blocks) for case in block}
        self._finished: dict[str, CaseResult] = {}
        self._finished_in: Counter[int] = Counter()
        self._blocks_read = self._cases_read = 0
        largest = max(map(len, self._blocks), default=1)
        self._tests = [
            (column, BettingTest((span + self._tolerances.get(column.name, 0.0)) * largest))
            for column in tested_columns(suite, baseline)
            if (span := column.info.span or 0.0) > 0
        ]

    @property
    def is_possible(self) -> bool:
        """Whether the worst outcome in every case would be enough."""
        most = greatest_wealth(len(self._blocks))
        return bool(self._tests) and most * self._alpha >= self._correction

    def observe(self, case: CaseResult) -> bool:
        """Take a complete result. True once the suite has failed for certain."""
        if case.status != "not_run":
            self._finished_in[self._block_of[case.id]] += case.id not in self._finished
            self._finished[case.id] = case
        while self._tests and self.stop is None and self._next_is_finished():
            self._read(self._blocks[self._blocks_read])
        return self.stop is not None

    def _next_is_finished(self) -> bool:
        at = self._blocks_read
        return at < len(self._blocks) and self._finished_in[at] == len(self._blocks[at])

    def _read(self, block: list[str]) -> None:
        self._blocks_read += 1
        self._cases_read += len(block)
        cases = (self._finished[case_id] for case_id in block)
        pairs = [(old, case) for case in cases if (old := self._pairing.old(case))]
        for column, test in self._tests:
            tolerance = self._tolerances.get(column.name, 0.0)
            drops = (_drop(column, old, new) for old, new in pairs)
            test.observe(sum(drop - tolerance for drop in drops if drop is not None))
        wealths = {column.name: test.wealth for column, test in self._tests}
        wealth = sum(wealths.values()) / len(wealths)
        if wealth * self._alpha >= self._correction:
            metric = max(wealths, key=wealths.__getitem__)
            self.stop = Stop(metric, self._cases_read, self._correction / wealth)


def _drop(column: Column, old: BaselineCase, new: CaseResult) -> float | None:
    """Where the baseline's number of repeats is unknown, the smaller of the two that it may be."""
    if old.prompts and new.calls:  # Only the whole run would show where that is not needed.
        old, new = same_repeats(old, new)
    readings = [Repeats.of(column, old, new)] if old.repeats != new.repeats else []
    if old.may_be_averaged or not readings:
        readings.append(Repeats.as_means(column, old, new))
    drops = (column.info.sign * (mean_of(r.old) - mean_of(r.new)) for r in readings if r)
    return min(drops, default=None)
