"""The tables of error_rates.py for replay. Each call goes through the real recorder."""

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

from small_sets import Scenario, System, Team

from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.replay.recorder import current_recorder
from pytest_rag.replay.reply import Reply
from pytest_rag.replay.request import Request
from pytest_rag.reports.replay_file import in_suites

CASES = 100
HOST = "model.invalid"
RUNS_ON_A_BASELINE = 5
REACHES = {"a tenth": 0.1, "half": 0.5}


class Change(NamedTuple):
    kind: str
    reach: float
    """The share of the prompts that it rewords."""
    loss: float = 0.0
    """The chance that a reworded prompt gets a worthless answer."""
    noise: str = "the model"
    """What else varies: "retrieval", "a first call" or "later code"."""
    repeats: tuple[int, int] = (5, 1)
    gate: bool = False
    replay: bool = True


class Pipeline(System):
    def __init__(self, scenario, random, change):
        super().__init__(scenario, random)
        self._change = change
        self.choose_prompts()

    def choose_prompts(self):
        self._reworded = set(self._random.sample(range(CASES), round(CASES * self._change.reach)))

    def __call__(self, question):
        case, change, random = int(question), self._change, self._random
        is_reworded = self.is_changed and case in self._reworded
        is_misled = change.noise == "retrieval" and random.random() < 0.1
        if change.noise == "a first call":
            is_misled = self._ask(["route", case], random.random() < 0.2)
        is_lost = is_misled or (is_reworded and random.random() < change.loss)
        score = self._ask([case, is_reworded, is_misled], 0 if is_lost else self._score(case))
        return "0" if change.noise == "later code" and random.random() < 0.05 else f"{score:.4f}"

    def _ask(self, prompt, reply):
        request = Request("POST", f"http://{HOST}/", {}, json.dumps({"prompt": prompt}).encode())
        taken = (recorder := current_recorder.get()) and recorder.take(request)
        if isinstance(taken, Reply):
            return json.loads(taken.text)["reply"]
        self.calls += 1
        if taken:
            taken.begin(200, "application/json")
            taken.feed(json.dumps({"reply": reply}).encode())
            taken.finish()
        return reply


class ColdCache:
    def get(self, key):
        return None

    def put(self, key, reply):
        pass


class ReplayingTeam(Team):
    def __init__(self, scenario, folder):
        super().__init__(scenario, folder, replay=HOST)
        self._saving = replace(self._saving, replay=replace(self._saving.replay, cache=ColdCache()))

    def baseline(self, system):
        system.is_changed = False
        suite = self._results(self._saving, system)
        by_key = {each.key: each for each in in_suites([suite]).values()}
        self._testing = replace(self._testing, replay=replace(self._saving.replay, by_key=by_key))
        return BaselineSuite.of(suite)


def simulate(change, baselines):
    """The share of red runs, and the calls that a run sends for each case."""
    scenario = Scenario(change.kind, CASES, change.repeats, change.kind == "binary", change.gate)
    random, reds, calls = Random(str(change)), [], []
    with tempfile.TemporaryDirectory() as folder:
        team = (ReplayingTeam if change.replay else Team)(scenario, Path(folder))
        for _ in range(baselines):
            system = Pipeline(scenario, random, change)
            baseline = team.baseline(system)
            for _ in range(RUNS_ON_A_BASELINE):
                system.choose_prompts()
                reds.append(team.is_red(system, baseline))
                calls.append(system.calls / CASES)
    return statistics.fmean(reds), statistics.fmean(calls)


def simulate_all(changes, effort):
    with ProcessPoolExecutor() as pool:
        yield from pool.map(simulate, changes, itertools.repeat(math.ceil(200 * effort)))


def false_alarm_rows(effort):
    yield "Scores", "What varies", "Repeats", "Gate", *(f"Reworded: {name}" for name in REACHES)
    rows = [
        Change("binary", 0),
        Change("binary", 0, gate=True),
        Change("binary", 0, repeats=(1, 5)),
        Change("continuous", 0),
        *(Change("binary", 0, noise=each) for each in ("retrieval", "a first call", "later code")),
    ]
    changes = [row._replace(reach=reach) for row in rows for reach in REACHES.values()]
    results = simulate_all(changes, effort)
    for row in rows:
        shares = (f"{red:.1%}" for red, _ in itertools.islice(results, len(REACHES)))
        repeats = "{} then {}".format(*row.repeats)
        yield row.kind, row.noise, repeats, "yes" if row.gate else "no", *shares


def power_rows(effort):
    yield "Reached", "Lost", "Scores", "What varies", "Repeats", "Red, live", "Replayed", "Sent"
    systems = [
        ("binary", "the model", 1),
        ("continuous", "the model", 1),
        ("binary", "a first call", 1),
        ("binary", "a first call", 5),
    ]
    rows = [
        (name, Change(kind, REACHES[name], loss, noise, (5, repeats)))
        for name, loss in (("a tenth", 0.5), ("half", 0.2))
        for kind, noise, repeats in systems
    ]
    changes = [change._replace(replay=replay) for _, change in rows for replay in (False, True)]
    results = simulate_all(changes, effort)
    for name, change in rows:
        (live, _), (replayed, calls) = itertools.islice(results, 2)
        figures = f"{live:.1%}", f"{replayed:.1%}", f"{calls:.2f}"
        yield name, f"{change.loss:.0%}", change.kind, change.noise, change.repeats[1], *figures
