"""What can be known of deepeval:NAME with no deepeval installed."""

import re
import sys
from pathlib import Path

import pytest

from pytest_rag import UsageError
from pytest_rag.metrics import extras
from pytest_rag.metrics.families.deepeval import KINDS


def test_only_preparing_needs_the_extra(bench, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    monkeypatch.delitem(sys.modules, "deepeval", raising=False)
    metric = bench.metric("deepeval:Faithfulness")
    with pytest.raises(UsageError, match=r"pytest-rag\[deepeval\]"):
        metric.prepare()
    assert "deepeval" not in sys.modules


@pytest.mark.parametrize(
    ("name", "calls", "needs_answer"),
    [
        ("answer_relevancy", 3, True),
        ("FaithfulnessMetric", 4, True),
        ("ContextualRelevancy@3", 4, False),
        ("GEval(evaluation_steps=[a])", 1, True),
        ("GEval(criteria=a,evaluation_params=[input,retrieval_context])", 2, False),
    ],
)
def test_its_cost_and_what_it_reads(bench, name, calls, needs_answer):
    scorer = bench.metric(f"deepeval:{name}")
    assert (scorer.judge_calls, scorer.needs_answer) == (calls, needs_answer)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Faithfull", "Did you mean 'Faithfulness'"),
        ("Faithfulness(threshold=0.7)", "--rag-threshold"),
        ("GEval", "criteria="),
        ("GEval(evaluation_steps=one)", "evaluation_steps="),
        ("GEval(criteria=a,evaluation_params=[answer])", "actual_output"),
    ],
)
def test_a_bad_spelling_is_rejected(bench, name, message):
    with pytest.raises(UsageError, match=message):
        bench.metric(f"deepeval:{name}")


def test_the_manual_lists_every_metric():
    manual = (Path(__file__).parents[3] / "docs/deepeval.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `deepeval:(\w+)`", manual, re.MULTILINE) == list(KINDS)
