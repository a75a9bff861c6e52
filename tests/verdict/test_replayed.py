"""The test against a baseline, where some replies are the baseline's own."""

from random import Random
from statistics import fmean

import pytest

from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.replay import Calls
from pytest_rag.model.report import MetricSummary, RunInfo, Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.model.rules import Rules
from pytest_rag.model.score import Score
from pytest_rag.verdict.decision import decide


def suite(draws, replayed=()):
    """`draws` has, for each case, the prompt and the score of each repeat."""
    cases = []
    for number, own in enumerate(draws):
        prompts, values = zip(*own, strict=True)
        score = Score(fmean(values), repeats=list(values) if len(values) > 1 else None)
        calls = {
            str(repeat): Calls(prompts=prompt, is_replayed=number in replayed and not repeat)
            for repeat, prompt in enumerate(prompts)
        }
        fields = {"status": "passed", "hashes": {"question": ""}, "calls": calls}
        cases.append(CaseResult(id=str(number), question="", scores={"m": score}, **fields))
    rules = Rules(named_metrics=["m"], replay=["host"])
    metrics = {"m": MetricSummary(signature="m")}
    return Suite(
        id="s", benchmark=BenchmarkInfo(name="b"), rules=rules, metrics=metrics, cases=cases
    )


def decided(old, new):
    own = {n for n in range(len(old)) if old[n][0][0] == new[n][0][0]}
    return decide([suite(new, own)], {"s": BaselineSuite.of(suite(old))}, RunInfo()).suites[0]


def change(old, new):
    return decided(old, new).comparison.metrics[0]


def asked(*values, prompt="same"):
    return [(prompt, value) for value in values]


def test_changed_cases_keep_all_their_repeats_and_the_others_add_no_noise():
    old = [asked(1, 1, 1, 1, 1)] * 2 + [asked(0, 1, 1, 1, 1)] * 20
    found = change(old, [asked(0, prompt="new")] * 2 + [asked(0)] * 20)
    assert (found.p_value, found.delta) == pytest.approx((1 / 36, -2 / 22))


def test_a_baseline_with_no_noise_is_as_sensitive_to_later_code_as_without_replay():
    found = change([asked(1, 1, 1, 1, 1)] * 20, [asked(0)] * 2 + [asked(1)] * 18)
    assert (found.finding, found.p_value) == ("worse", pytest.approx(1 / 36))


def test_more_repeats_are_advised_only_where_the_baselines_go_unused():
    def is_advised(stored):
        new = [asked(0, prompt="new")] + [asked(1)] * 9
        return "--rag-repeats=3" in " ".join(decided([stored] * 10, new).notices)

    assert is_advised(asked(1, 1) + asked(0, prompt="other"))
    assert not is_advised(asked(1, 1, 0))


@pytest.mark.parametrize(("before", "now", "odds"), [(5, 1, [9, 1]), (1, 5, [1, 9])])
def test_prompts_that_change_by_chance_raise_no_more_alarms(before, now, odds):
    """A retriever that misleads at random. Against all repeats, half of these would be red."""
    random = Random(0)

    def draws(repeats):
        choices = [("good", 1), ("misleading", 0)]
        return [random.choices(choices, odds, k=repeats) for _ in range(60)]

    p_values = [change(draws(before), draws(now)).p_value for _ in range(80)]
    assert sum(each <= 0.05 for each in p_values) <= 6
