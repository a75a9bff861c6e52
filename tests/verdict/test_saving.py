"""Saving a baseline is decided with the rest of the verdict."""

import pytest

from pytest_rag.model.report import RunInfo
from pytest_rag.verdict.decision import decide, exit_code
from pytest_rag.verdict.saving import Save, is_to_be_saved
from support.suites import ABSENT, baseline, suite


def decided_with(save, new, old=None):
    return decide([new], {new.id: old} if old else {}, RunInfo(), saves={new.id: save})


def test_a_complete_run_is_saved():
    report = decided_with(Save("base.json", False), suite([1, 0]))
    assert (report.verdict, is_to_be_saved(report.suites[0])) == ("passed", True)
    assert report.suites[0].gates[-1].detail == "saved to base.json"


@pytest.mark.parametrize(
    ("scores", "error", "why"),
    [
        ([1, ABSENT], None, "1 of 2 cases did not run"),
        ([1, 0], "The disk is full.", "disk is full"),
    ],
)
def test_a_run_that_was_not_saved_does_not_pass(scores, error, why):
    report = decided_with(Save("base.json", False, error), suite(scores))
    assert (report.verdict, report.suites[0].verdict) == ("incomplete", "incomplete")
    assert (exit_code(report), is_to_be_saved(report.suites[0])) == (1, False)
    assert why in report.reason


@pytest.mark.parametrize("own", [True, False])
def test_a_drop_does_not_replace_the_baseline_that_found_it(own):
    report = decided_with(Save("base.json", own), suite([0] * 20), baseline([1] * 20))
    assert (report.verdict, is_to_be_saved(report.suites[0])) == ("failed", not own)
