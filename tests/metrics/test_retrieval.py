import random

import pytest

from pytest_rag import Case, Context, score
from pytest_rag.model.ranking import gold_ranks

CUT = ["recall", "recall_all", "hit", "precision", "mrr", "map", "ndcg", "ndcg_any"]
TREC_CUT = {
    "recall": "recall",
    "precision": "P",
    "hit": "success",
    "map": "map_cut",
    "ndcg": "ndcg_cut",
}
TOWER = "The tower on the northern cliff was built in 1874 and is still in use."
FERRY = "The ferry leaves the harbour every twenty minutes until midnight."


def documents(ids):
    return [Context(doc_id=doc_id) for doc_id in ids]


def by_id(spec, ids, relevant, **arguments):
    return score(spec, contexts=documents(ids), relevant=relevant, **arguments).value


def by_text(spec, chunks, *passages):
    return score(spec, contexts=chunks, evidence=passages).value


def test_equals_trec_eval_once_chunks_are_collapsed():
    import pytrec_eval

    rng = random.Random(1)
    pool = [f"d{number}" for number in range(25)]
    for _ in range(200):
        k = rng.choice([1, 2, 3, 5, 10, 30])
        qrels = {each: rng.randint(0, 3) for each in rng.sample(pool, rng.randint(1, 15))}
        chunks = rng.choices(pool, k=rng.randint(1, 30))
        run = {doc_id: -float(rank) for rank, doc_id in enumerate(dict.fromkeys(chunks))}
        names = {
            **{f"{ours}@{k}": f"{theirs}_{k}" for ours, theirs in TREC_CUT.items()},
            "map": "map",
            "ndcg": "ndcg",
            "mrr": "recip_rank",
            "r_precision": "Rprec",
        }
        evaluator = pytrec_eval.RelevanceEvaluator({"q": qrels}, set(names.values()))
        wanted = evaluator.evaluate({"q": run})["q"]
        for ours, theirs in names.items():
            assert by_id(ours, chunks, qrels) == pytest.approx(wanted[theirs], abs=1e-9), ours
        top = evaluator.evaluate({"q": dict(list(run.items())[:k])})["q"]
        assert by_id(f"mrr@{k}", chunks, qrels) == pytest.approx(top["recip_rank"], abs=1e-9)


def test_list_order_outranks_scores():
    contexts = [Context(doc_id="a", score=0.1), Context(doc_id="b", score=0.9)]
    assert score("mrr@5", contexts=contexts, relevant=["b"]).value == 0.5


def test_a_chunk_without_an_id_takes_a_rank():
    assert by_id("mrr", [None, None, "a"], ["a"]) == pytest.approx(1 / 3)


def test_ids_may_be_numbers():
    assert by_id("recall@2", [4, 9], {4: 1, 9: 1}) == 1


def test_recall_all_and_ndcg_any():
    assert by_id("recall_all@2", "axb", ["a", "b"]) == 0
    assert by_id("recall_all@3", "axb", ["a", "b"]) == 1
    assert by_id("ndcg_any@5", "xa", {"a": 3}) == 1
    assert by_id("ndcg_any@5", "xyza", {"a": 3, "b": 1}) == 0.25


@pytest.mark.parametrize("name", [*CUT, "evidence_recall", "multihop_map", "locomo_recall"])
def test_nothing_retrieved_is_zero_and_no_gold_is_null(name):
    assert score(f"{name}@3", relevant=["a"], evidence=[TOWER]).value == 0
    without_gold = score(f"{name}@3", contexts=[TOWER], evidence=[" "])
    assert (without_gold.value, without_gold.failed) == (None, False)


def test_ids_decide_where_both_sides_have_them():
    gold = {"relevant": ["a"], "evidence": [TOWER]}
    assert score("hit@1", contexts=[Context(TOWER, "b")], **gold).value == 0
    assert score("hit@1", contexts=[TOWER], **gold).value == 1
    assert score("evidence_recall@1", contexts=[Context(TOWER, "b")], **gold).value == 1


def test_contexts_without_ids_cannot_meet_gold_ids():
    found = score("recall@5", contexts=["a"], relevant=["a"])
    assert found.value == 0
    assert "Context(text, doc_id)" in found.reason


@pytest.mark.parametrize(
    ("chunk", "passage", "wanted"),
    [
        (f"Sights. {TOWER.upper()} More.", TOWER, 1),
        ("wer on the northern\n  cliff was bui", TOWER, 1),
        ("Oslo", "oslo", 1),
        ("图书馆九点开门", "本市的图书馆九点开门，下午五点关门，周一休息。", 1),
        ("", TOWER, 0),
        (" \n", TOWER, 0),
        ("on the", TOWER, 0),
        ("The tower", TOWER, 0),
        (TOWER, "the", 0),
        ("It is in room 12.", "in room 1", 0),
        ("in room 1", "It is in room 12.", 0),
        (FERRY, TOWER, 0),
    ],
)
def test_text_matches_either_way_but_never_when_tiny(chunk, passage, wanted):
    assert by_text("recall@1", [chunk], passage) == wanted
    assert by_text("evidence_recall@1", [chunk], passage) == wanted


def test_text_is_ranked_by_chunk_even_within_one_document():
    assert by_text("recall@1", [Context(FERRY, "guide"), Context(TOWER, "guide")], TOWER) == 0


def test_a_repeated_chunk_earns_nothing():
    assert by_text("precision@2", [TOWER, TOWER], TOWER) == 0.5
    assert by_text("recall@2", [TOWER, TOWER, FERRY], TOWER, FERRY) == 1
    assert by_text("evidence_recall@2", [TOWER, TOWER, FERRY], TOWER, FERRY) == 0.5


@pytest.mark.parametrize("name", CUT)
def test_one_chunk_with_all_the_gold_is_perfect(name):
    assert by_text(f"{name}@1", [f"{TOWER} {FERRY}"], TOWER, FERRY) == 1


def test_no_way_of_matching_leaves_the_range():
    rng = random.Random(2)
    for _ in range(100):
        globs = {each: rng.randint(1, 3) for each in rng.sample(["a*", "*b", "*", "ab", "c?"], 3)}
        ids = rng.choices(["ab", "ac", "bb", "cb", "dd"], k=5)
        for name in CUT:
            assert 0 <= by_id(f"{name}@{rng.randint(1, 5)}", ids, globs, doc_match="glob") <= 1


def test_sections_of_a_page_are_one_document():
    ids = ["https://a.test/x#1", "https://a.test/x#2", "https://a.test/y"]
    assert by_id("recall@2", ids, ["http://a.test/y/"], doc_match="url") == 1


def test_multihop_rag_wants_the_whole_fact():
    assert by_text("multihop_map@10", [TOWER.replace(" ", "\n"), FERRY], TOWER, FERRY) == 0.75
    assert by_text("multihop_mrr@10", [TOWER[:40], TOWER.lower(), TOWER], TOWER) == 1 / 3
    assert by_text("multihop_hit@2", [FERRY, FERRY, TOWER], TOWER) == 0


def test_locomo_recall_compares_turns_or_sessions():
    turns = ["D1:3", "D1:4", "D12:1"]
    assert by_id("locomo_recall", ["D1:3", "D12:2"], turns) == 1 / 3
    assert by_id("locomo_recall@1", ["S1", "S12"], turns) == 2 / 3


@pytest.mark.parametrize(
    ("gold", "contexts", "wanted"),
    [
        ({"relevant": {"a": 1, "b": 2, "x": 0}}, documents("xxaa"), {"a": 3, "b": None}),
        ({"relevant": {"a": 1}, "evidence": [TOWER]}, [], {"a": None}),
        ({"relevant": {"a": 1}, "evidence": [TOWER]}, [Context(""), Context(TOWER)], {TOWER: 2}),
        ({"evidence": [TOWER, FERRY]}, [Context(FERRY, "a")], {TOWER: None, FERRY: 1}),
        ({"relevant": {"a": 1}}, [Context(TOWER)], {}),
        ({}, documents("a"), {}),
    ],
)
def test_gold_ranks_are_places_in_the_contexts(gold, contexts, wanted):
    assert gold_ranks(Case(id="1", question="?", **gold), contexts, "exact") == wanted
