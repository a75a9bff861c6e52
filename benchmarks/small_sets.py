"""The tables of error_rates.py for a team's golden set. Each run goes through the real runner."""

import itertools
import json
import math
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest_rag
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.report import RunInfo
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.plan import Task, plan_suite
from pytest_rag.run.runner import Runner
from pytest_rag.run.session import Run
from pytest_rag.settings.resolution import standalone_settings
from pytest_rag.verdict.decision import decide, exit_code
from pytest_rag.verdict.status import with_status

KINDS = ("binary", "coin tosses", "continuous", "skewed")
SIZES = (50, 100)
RUNS_ON_A_BASELINE = 100
# A baseline that turns a fifth of the runs red passes so many in a row once in a hundred times.
CLEAN_RUNS = 20


@pytest_rag.metric
def quality(answer):
    return float(answer)


class Scenario(NamedTuple):
    kind: str
    cases: int
    repeats: tuple[int, int] = (5, 1)
    """Of the baseline, and of the run."""
    threshold: bool = True
    gate: bool = True
    broken: int = 0
    drop: float = 0.0
    """Spread over all cases: each answer is worthless with the chance that takes so much off."""


class System:
    """Answers with its score. Case 0 is always among the best."""

    def __init__(self, scenario, random):
        self.calls = 0
        self.is_changed = False
        self._scenario, self._random = scenario, random
        self._levels = [random.betavariate(3, 2) for _ in range(scenario.cases)]
        self._levels[:3] = [0.9] * 3

    def __call__(self, question):
        self.calls += 1
        case, scenario = int(question), self._scenario
        is_lost = case < scenario.broken or self._random.random() < scenario.drop / 0.7
        return "0" if self.is_changed and is_lost else f"{self._score(case):.4f}"

    def _score(self, case):
        kind, random = self._scenario.kind, self._random
        if kind == "binary":  # 60% always pass, 20% are a coin toss, 20% never pass.
            return random.random() < (1, 1, 1, 0.5, 0)[case % 5]
        if kind == "coin tosses":
            return random.random() < 0.5
        if kind == "skewed":  # Nearly always high, and now and then a collapse.
            return random.betavariate(12, 1) * (case < 3 or random.random() > 0.05)
        return min(max(random.gauss(self._levels[case], 0.1), 0), 1)


class Team:
    """A project with a golden set, which saves baselines and runs against them."""

    def __init__(self, scenario, folder, **settings):
        golden = folder / "golden.jsonl"
        rows = ({"id": f"q{n}", "question": str(n), "answer": "1"} for n in range(scenario.cases))
        golden.write_text("\n".join(map(json.dumps, rows)))
        shared = {"benchmark": golden, "metric": "quality", "cache_dir": folder / "cache"}
        shared |= settings
        old, new = scenario.repeats
        files = {"save_baseline": folder / "baseline.json", "repeats": old}
        pytest_rag.evaluate(System(scenario, Random(0)), **shared, **files)
        rules = {
            "baseline": folder / "baseline.json",
            "threshold": "quality=0.5" if scenario.threshold else None,
            "gate": "broken<=0" if scenario.gate and old > 1 else None,
        }
        saving = standalone_settings(**shared, repeats=old)
        self._run = Run(saving, Catalog.discover(conftest=False))
        self._saving = plan_suite(self._run, "test_rag", saving)
        testing = standalone_settings(**shared, **rules, repeats=new)
        self._testing = plan_suite(self._run, "test_rag", testing)

    def baseline(self, system):
        system.is_changed = False
        return BaselineSuite.of(self._results(self._saving, system))

    def is_red(self, system, baseline):
        system.is_changed, system.calls = True, 0
        suite = self._results(replace(self._testing, baseline=baseline), system)
        return exit_code(decide([suite], {suite.id: baseline}, RunInfo()))

    def _results(self, plan, system):
        tasks = [Task(plan, case, plan.case_metrics) for case in plan.dataset.cases]
        runner = Runner(self._run, plan, tasks)
        runner.use(system)
        cases = [with_status(runner.result(t), plan.suite, excuses=runner.excuses) for t in tasks]
        return plan.suite.model_copy(update={"cases": cases})


def simulate(scenario, baselines, runs):
    """For each new baseline, the share of red runs against it; and the calls a case."""
    random, shares, calls = Random(str(scenario)), [], []
    with tempfile.TemporaryDirectory() as folder:
        team = Team(scenario, Path(folder))
        for _ in range(baselines):
            system, reds = System(scenario, random), []
            baseline = team.baseline(system)
            while len(reds) < (runs if any(reds) else min(runs, CLEAN_RUNS)):
                reds.append(team.is_red(system, baseline))
                calls.append(system.calls / scenario.cases)
            shares.append(statistics.fmean(reds))
    return shares, statistics.fmean(calls)


def simulate_all(scenarios, baselines, runs=1):
    with ProcessPoolExecutor() as pool:
        yield from pool.map(simulate, scenarios, *map(itertools.repeat, (baselines, runs)))


def false_alarm_rows(effort):
    trials = math.ceil(2000 * effort)
    columns = {
        "5 then 1": {},
        "5 then 1, no threshold": {"threshold": False},
        "3 then 2": {"repeats": (3, 2)},
        "5 then 5": {"repeats": (5, 5)},
        "1 then 5": {"repeats": (1, 5)},
        "1 then 1": {"repeats": (1, 1)},
    }
    yield "Scores", "Cases", *columns
    rows = list(itertools.product(KINDS, SIZES))
    scenarios = [Scenario(*row, **column) for row in rows for column in columns.values()]
    results = simulate_all(scenarios, trials)
    for row in rows:
        found = itertools.islice(results, len(columns))
        yield *row, *(f"{statistics.fmean(shares):.1%}" for shares, _ in found)


def power_rows(effort):
    trials = math.ceil(1000 * effort)
    yield "Change", "Scores", "Cases", "Red without the gate", "Red with it", "Its calls a case"
    changes = [
        ("none", "binary", {}),
        *(("1 case broken", kind, {"broken": 1}) for kind in KINDS if kind != "coin tosses"),
        ("3 cases broken", "binary", {"broken": 3}),
        ("0.05, spread", "binary", {"drop": 0.05}),
        ("0.10, spread", "binary", {"drop": 0.10}),
    ]
    rows = list(itertools.product(changes, SIZES))
    scenarios = [
        Scenario(kind, cases, threshold=kind == "binary", gate=gate, **change)
        for (_, kind, change), cases in rows
        for gate in (False, True)
    ]
    results = simulate_all(scenarios, trials)
    for (name, kind, _), cases in rows:
        (plain, _), (gated, calls) = itertools.islice(results, 2)
        shares = (f"{statistics.fmean(each):.1%}" for each in (plain, gated))
        yield name, kind, cases, *shares, f"{calls:.2f}"


def lucky_baseline_rows(effort):
    baselines = math.ceil(300 * effort)
    yield "Scores", "Cases", "Without the gate", "With it"
    columns = [{"gate": False}, {}]
    rows = list(itertools.product(("binary", "continuous"), SIZES))
    scenarios = [Scenario(*row, **column) for row in rows for column in columns]
    results = simulate_all(scenarios, baselines, RUNS_ON_A_BASELINE)
    for row in rows:
        found = itertools.islice(results, len(columns))
        yield *row, *(f"{statistics.fmean(s >= 0.2 for s in shares):.1%}" for shares, _ in found)
