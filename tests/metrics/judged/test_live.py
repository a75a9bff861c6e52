"""Against the real model at LIVE_JUDGE_URL. It proves the protocol, not the verdicts."""

import os
import re

import pytest

from pytest_rag.cli.main import main
from pytest_rag.metrics.extras import installed

URL = os.environ.get("LIVE_JUDGE_URL")
MODEL = os.environ.get("LIVE_JUDGE_MODEL", "judge")

pytestmark = pytest.mark.skipif(not URL, reason="set LIVE_JUDGE_URL to ask a real model")

GOLD = {"question": "When does the museum open?", "expected": "at nine"}
ROWS = [
    {**GOLD, "answer": "At 9 am.", "contexts": ["The museum opens at nine."], "verdict": True},
    {**GOLD, "answer": "At noon.", "contexts": ["Bees make honey."], "verdict": False},
]
needs_deepeval = pytest.mark.skipif(not installed("deepeval"), reason="needs the deepeval extra")


@pytest.mark.parametrize(
    "metric",
    [
        "correctness",
        "faithfulness",
        "context_relevancy",
        "context_coverage",
        pytest.param("deepeval:ContextualRecall", marks=needs_deepeval),
    ],
)
def test_a_real_model_gives_usable_verdicts_once(project, monkeypatch, capsys, metric):
    monkeypatch.setenv("PYTEST_RAG_JUDGE_API_KEY", os.environ.get("LIVE_JUDGE_API_KEY", ""))
    project.rows(ROWS, "labels.jsonl")
    judge = [f"--judge={MODEL}", f"--judge-url={URL}", "--judge-timeout=600"]
    outputs = []
    for _ in range(2):
        status = main(["calibrate", "labels.jsonl", f"--metric={metric}", *judge])
        outputs.append(capsys.readouterr())
        assert status == 0, outputs[-1]
    first, second = (output.out for output in outputs)
    print(first)
    assert "2 of 2 responses scored" in first
    assert re.search(r" [1-9]\d* calls, ", first)
    assert " 0 calls, " in second
    assert first.partition("threshold")[2] == second.partition("threshold")[2]
