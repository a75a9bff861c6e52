import pytest

from support.judging import blocks


def claims(*verdicts):
    listed = enumerate(verdicts, 1)
    return {"claims": [{"claim": f"c{n}", "reasoning": "r", "supported": v} for n, v in listed]}


def relevance(*verdicts):
    return {f"context_{n}": {"reasoning": "r", "relevant": v} for n, v in enumerate(verdicts, 1)}


def coverage(*references):
    return {
        f"reference_{n}": [{"fact": "f", "reasoning": "r", "covered": v} for v in verdicts]
        for n, verdicts in enumerate(references, 1)
    }


def test_faithfulness_counts_the_claims_whatever_else_the_judge_says(bench, server):
    server.replies = [{**claims(True, False, True, True), "score": 1}]
    score = bench.score("faithfulness")
    assert (score.value, score.reason) == (0.75, "3 of 4 claims supported. Not supported: c2 (r)")
    assert list(blocks(server.requests[0])) == ["context_1", "question", "answer"]


@pytest.mark.parametrize(("answerable", "value"), [(True, 0), (False, 1)])
def test_making_no_claim_is_faithful_only_without_an_answer(bench, server, answerable, value):
    server.replies = [claims()]
    score = bench.score("faithfulness", answer="I don't know.", answerable=answerable)
    assert (score.value, score.usage.calls) == (value, 1)
    assert "no claim" in score.reason


def test_relevancy_is_the_share_of_contexts_and_a_blank_one_counts_against(bench, server):
    server.replies = [relevance(True, False, True)]
    score = bench.score("context_relevancy", contexts=["a", "b", "c", " "])
    assert score.value == 0.5
    assert score.reason == "2 of 4 contexts relevant. Not relevant: context_2 (r); a blank context"


@pytest.mark.parametrize("count", [2, 4])
def test_the_wrong_number_of_verdicts_is_a_failure_and_is_not_cached(bench, server, count):
    server.replies = [relevance(*[True] * count)]
    assert bench.score("context_relevancy", contexts=["a", "b", "c"]).failed
    server.replies = [relevance(True, False, False)]
    assert bench.score("context_relevancy", contexts=["a", "b", "c"]).value == pytest.approx(1 / 3)


@pytest.mark.parametrize("name", ["context_relevancy", "context_coverage"])
def test_a_cut_off_hides_the_later_contexts(bench, server, name):
    assert bench.score(f"{name}@2", contexts=["a", "b", "c", ""]).value == 1
    assert [name for name in blocks(server.requests[0]) if "context" in name] == [
        "context_1",
        "context_2",
    ]
    assert bench.score(f"{name}@1", contexts=["", "b"]).value == 0


def test_coverage_weighs_each_gold_passage_alike(bench, server):
    server.replies = [coverage([True, True, True], [False])]
    assert bench.score("context_coverage", evidence=["hop one", "hop two"]).value == 0.5
    seen = blocks(server.requests[0])
    assert (seen["reference_1"], seen["reference_2"]) == ("hop one", "hop two")
    assert "Paris" not in seen.values()


def test_without_evidence_coverage_takes_the_best_gold_answer(bench, server):
    server.replies = [coverage([False], [True, False])]
    assert bench.score("context_coverage", expected=["Paris", "Lutetia"]).value == 0.5
    assert blocks(server.requests[0])["reference_2"] == "Lutetia"


@pytest.mark.parametrize("reply", [coverage([True]), coverage([True], [])])
def test_a_gold_passage_that_the_judge_skips_is_a_failure(bench, server, reply):
    server.replies = [reply]
    assert bench.score("context_coverage", evidence=["hop one", "hop two"]).failed


@pytest.mark.parametrize(
    ("name", "gold", "reason"),
    [
        ("context_coverage", {"expected": []}, "no gold evidence and no gold answer"),
        ("context_coverage", {"answerable": False}, "unanswerable"),
        ("context_relevancy", {"answerable": False}, "unanswerable"),
    ],
)
def test_a_case_with_nothing_to_find_has_no_score(bench, server, name, gold, reason):
    score = bench.score(name, **gold)
    assert (score.value, score.failed, server.requests) == (None, False, [])
    assert reason in score.reason
