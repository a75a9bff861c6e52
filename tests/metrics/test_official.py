"""Our scores against those that the official scorers give on inputs of our own.

The first line of each file in official/ names the scorer's source. A row on which we are known to
differ has our value under "ours", and the reason. test_answers.py compares ROUGE with rouge-score,
and test_retrieval.py compares the measures of a ranking with trec_eval.
"""

import json
from pathlib import Path

import pytest

from pytest_rag import score
from pytest_rag.base import calls
from support.attempts import bound

SCORERS = (
    *("squad", "squad2", "musique", "hotpotqa", "2wiki", "locomo", "longmemeval", "multihop_rag"),
    *("uda_text", "uda_fin", "uda_tat", "exact_match", "contains", "bleu"),
)


def official_values(scorer):
    path = Path(__file__).with_name("official") / f"{scorer}.jsonl"
    header, *rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    assert header["sources"]
    assert rows
    for row in rows:
        for spec, value in row["values"].items():
            yield spec, row["input"], pytest.approx(row.get("ours", value), abs=1e-9)


@pytest.mark.parametrize("scorer", SCORERS)
def test_scores_equal_the_official_ones(scorer):
    for spec, given, wanted in official_values(scorer):
        assert score(spec, **given).value == wanted, (spec, given)


def test_corpus_bleu_equals_the_official_one():
    for spec, given, wanted in official_values("corpus_bleu"):
        assert calls.run(bound(spec).score_suite(**given)).value == wanted, (spec, given)
