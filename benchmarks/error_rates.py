"""How often the product's own `decide` is wrong, on simulated systems.

python benchmarks/error_rates.py [TABLE ...] [--effort 1.0]
"""

import argparse
import itertools
import math
import statistics
from functools import cache, partial
from importlib import import_module

import numpy as np

from pytest_rag.model.baseline import BaselineCase, BaselineSuite
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.report import MetricSummary, RunInfo, Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.model.rules import Rules
from pytest_rag.model.score import MetricInfo, Score
from pytest_rag.verdict.decision import decide

KINDS = ("binary", "continuous", "skewed", "clustered")
CORPORA = 10
BENCHMARK = BenchmarkInfo(name="simulated")


def two_runs(kind, random, cases, metrics):
    """Scores of an unchanged system, by run, case and metric. Metrics are independent."""
    one, both = (cases, metrics), (2, cases, metrics)
    if kind == "binary":  # A mean of 0.58; a fifth of the cases are a coin toss on each run.
        chance = random.choice([1.0, 0.5, 0.0], size=one, p=[0.48, 0.2, 0.32])
        return (random.random(both) < chance).astype(float)
    if kind == "skewed":  # Nearly always high, and now and then a collapse.
        return random.beta(12, 1, both) * (random.random(both) > 0.05)
    scores = random.beta(3, 2, one) + random.normal(0, 0.1, both)
    if kind == "clustered":  # Each run builds each corpus's index a little better or worse.
        scores += random.normal(0, 0.1, (2, CORPORA, metrics))[:, np.arange(cases) % CORPORA]
    return scores.clip(0, 1)


@cache
def score(value):
    return Score(value)


@cache
def blank(index, clustered):
    corpus = f"corpus-{index % CORPORA}" if clustered else None
    result = CaseResult(id=str(index), question="", status="passed", corpus=corpus)
    return result, BaselineCase(id=result.id, row_hash="", scores={})


def decided(kind, new, old=None, **rules):
    names = [f"m{index}" for index in range(new.shape[1])]
    blanks = [blank(index, kind == "clustered") for index in range(len(new))]
    cases = [
        result.model_copy(update={"scores": dict(zip(names, map(score, row), strict=True))})
        for (result, _), row in zip(blanks, new.round(4).tolist(), strict=True)
    ]
    suite = Suite(
        id="simulated",
        benchmark=BENCHMARK,
        rules=Rules(named_metrics=names, **rules),
        metrics={name: MetricSummary(signature=name) for name in names},
        cases=cases,
    )
    baselines = {}
    if old is not None:
        stored = [
            case.model_copy(update={"scores": dict(zip(names, row, strict=True))})
            for (_, case), row in zip(blanks, old.round(4).tolist(), strict=True)
        ]
        metrics = {name: MetricInfo(signature=name) for name in names}
        baselines[suite.id] = BaselineSuite(benchmark=BENCHMARK, metrics=metrics, cases=stored)
    return decide([suite], baselines, RunInfo()).suites[0]


def trial_runs(kind, cases, metrics, early, drop, trials):
    """A drop zeroes the first metric on a random share of the cases."""
    random = np.random.default_rng([KINDS.index(kind), cases, metrics, early, round(drop * 100)])
    for trial in range(trials):
        old, new = two_runs(kind, random, cases, metrics)
        if drop:
            new[:, 0] *= random.random(cases) >= drop / new[:, 0].mean()
        yield decided(kind, new, old, stop_early=early, seed=trial)


def red_share(kind, cases, metrics, early, trials, drop=0.0):
    runs = trial_runs(kind, cases, metrics, early, drop, trials)
    return sum(suite.verdict == "failed" for suite in runs) / trials


def power(cases, drop, early, trials):
    """The share of red runs, the median of the cases run, and of the stated detectable drop."""
    outcomes = [
        (
            suite.verdict == "failed",
            suite.comparison.stopped_after or cases,
            suite.comparison.metrics[0].detectable_drop,
        )
        for suite in trial_runs("binary", cases, 1, early, drop, trials)
    ]
    red, ran, detectable = zip(*outcomes, strict=True)
    return statistics.fmean(red), statistics.median(ran), statistics.median(detectable)


def sample(kind, random, mean, cases):
    """Scores whose true mean is `mean`."""
    if kind == "binary":
        return (random.random(cases) < mean).astype(float)
    if kind == "continuous":
        return random.beta(5 * mean, 5 * (1 - mean), cases)
    if kind == "skewed":
        return random.beta(0.5 * mean, 0.5 * (1 - mean), cases)
    means = random.beta(5 * mean, 5 * (1 - mean), CORPORA)[np.arange(cases) % CORPORA]
    return (random.random(cases) < means).astype(float)


def coverage(kind, cases, trials):
    """Of the mean's interval, over true means from 0.02 to 0.98."""
    random = np.random.default_rng([KINDS.index(kind), cases])
    covered = 0
    for mean in np.linspace(0.02, 0.98, trials):
        found = decided(kind, sample(kind, random, mean, cases)[:, None]).metrics["m0"]
        covered += found.low <= mean <= found.high
    return covered / trials


def change_coverage(kind, cases, trials):
    """Of the difference's interval, over true drops of up to a third of the mean."""
    random = np.random.default_rng([KINDS.index(kind), cases, 1])
    mean = statistics.fmean(two_runs(kind, random, 100, 1).mean() for _ in range(2000))
    covered = 0
    for share in np.linspace(0, 1 / 3, trials):
        old, new = two_runs(kind, random, cases, 1)
        new *= random.random(new.shape) >= share
        change = decided(kind, new, old).comparison.metrics[0]
        covered += change.low <= -share * mean <= change.high
    return covered / trials


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def false_alarm_table(effort):
    heading("Scores", "Cases", "Trials", "1 metric", "1, early stop", "6 metrics", "6, early stop")
    for kind, (cases, base) in itertools.product(KINDS, [(20, 1000), (100, 400), (1000, 100)]):
        trials = math.ceil(base * effort)
        settings = itertools.product((1, 6), (False, True))
        shares = (red_share(kind, cases, metrics, early, trials) for metrics, early in settings)
        row(kind, f"{cases:,}", f"{trials:,}", *(f"{share:.1%}" for share in shares))


def power_table(effort):
    heading("Cases", "True drop", "Trials", "Red", "Red, early stop", "Median cases run", "Stated")
    plan = [
        (200, 0.05, 400),
        (200, 0.1, 400),
        (1000, 0.03, 1000),
        (1000, 0.1, 200),
        (1000, 0.2, 50),
    ]
    for cases, drop, base in plan:
        trials = math.ceil(base * effort)
        red, _, stated = power(cases, drop, False, trials)
        early, ran, _ = power(cases, drop, True, trials)
        figures = f"{red:.1%}", f"{early:.1%}", f"{ran:,.0f}", f"{stated:.3f}"
        row(f"{cases:,}", f"{drop:.2f}", f"{trials:,}", *figures)


def coverage_table(effort):
    heading("Scores", "Trials", "Mean, 10 cases", "Mean, 30", "Mean, 100", "Difference, 30")
    trials = math.ceil(2000 * effort)
    for kind in KINDS:
        shares = [coverage(kind, cases, trials) for cases in (10, 30, 100)]
        shares.append(change_coverage(kind, 30, trials))
        row(kind, f"{trials:,}", *(f"{share:.1%}" for share in shares))


def runner_table(module, name, effort):
    rows = getattr(import_module(module), name)(effort)
    heading(*next(rows))
    for cells in rows:
        row(*cells)


TABLES = {
    "small-false-alarms": partial(runner_table, "small_sets", "false_alarm_rows"),
    "small-power": partial(runner_table, "small_sets", "power_rows"),
    "lucky-baselines": partial(runner_table, "small_sets", "lucky_baseline_rows"),
    "replay-false-alarms": partial(runner_table, "with_replay", "false_alarm_rows"),
    "replay-power": partial(runner_table, "with_replay", "power_rows"),
    "false-alarms": false_alarm_table,
    "power": power_table,
    "coverage": coverage_table,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)} (default: all)")
    parser.add_argument("--effort", type=float, default=1.0, help="scales the number of trials")
    options = parser.parse_args()
    for name in options.tables or TABLES:
        TABLES[name](options.effort)
