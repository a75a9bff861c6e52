import json

import pytest

from pytest_rag import UsageError, llm_judge
from support.judging import blocks


@pytest.mark.parametrize(
    ("scale", "grade", "value"),
    [((1, 5), 1, 0), ((1, 5), 4, 0.75), ((0, 1), 1, 1), (10, 7, 0.7), ([-2, 2], 0, 0.5)],
)
def test_the_grade_is_scaled_to_one(bench, server, scale, grade, value):
    llm_judge("tone", criteria="Polite.", scale=scale)
    server.replies = [{"reasoning": "fine", "score": grade, "pass": False}]
    assert bench.score("tone").value == value


@pytest.mark.parametrize("grade", [0, 6, 85, 2.5, True, None, "good"])
def test_a_grade_off_the_scale_is_a_failure_and_never_clamped(bench, server, grade):
    llm_judge("tone", criteria="Polite.")
    server.replies = [{"reasoning": "fine", "score": grade}]
    score = bench.score("tone")
    assert (score.value, score.failed) == (None, True)


@pytest.mark.parametrize(
    ("given", "seen"),
    [
        ({"criteria": "Polite."}, ["question", "expected_1", "context_1", "answer"]),
        ({"criteria": "Polite.", "reads": ["answer"]}, ["answer"]),
        ({"criteria": "Recent.", "reads": "contexts"}, ["context_1"]),
        ({"prompt": "Does it follow from {evidence}?"}, ["question", "evidence_1", "answer"]),
    ],
)
def test_what_the_judge_sees(bench, server, given, seen):
    llm_judge("own", **given)
    bench.score("own", evidence=["A passage."])
    assert list(blocks(server.requests[0])) == seen
    assert bench.metric("own").needs_answer == ("answer" in seen)


def test_gold_and_contexts_are_required_only_when_named(bench):
    llm_judge("loose", criteria="Polite.")
    llm_judge("tight", criteria="Agrees with {expected} and {contexts}.")
    assert bench.score("loose", expected=[], contexts=[]).value == 1
    assert bench.score("tight", expected=[]).value is None
    assert bench.score("tight", contexts=[]).value == 0


def test_examples_come_first_as_graded_turns(bench, server):
    example = {"question": "Où?", "answer": "Non.", "score": 2, "reason": "Très sec."}
    llm_judge("tone", criteria=["Polite.", "Short."], examples=[example], model="big")
    bench.score("tone")
    body = server.requests[0].body
    task, shown, graded, _ = body["messages"]
    assert "- Polite.\n- Short." in task["content"]
    assert "\nNon.\n" in shown["content"]
    assert graded["role"] == "assistant"
    assert json.loads(graded["content"]) == {"reasoning": "Très sec.", "score": 2}
    assert body["model"] == "big"


def test_a_prompt_may_place_the_criteria(bench, server, tmp_path):
    path = tmp_path / "prompt.txt"
    path.write_text("As a lawyer, check {criteria} and nothing more.", encoding="utf-8")
    llm_judge("legal", criteria="the caveats", prompt=path)
    bench.score("legal")
    assert "As a lawyer, check the caveats and nothing more." in server.requests[0].text


def test_every_argument_changes_the_signature(bench):
    changes = [
        {},
        {"criteria": "Rude."},
        {"scale": (0, 5)},
        {"model": "big"},
        {"prompt": "Be strict."},
        {"reads": ["answer"]},
        {"examples": [{"answer": "No.", "score": 1}]},
    ]
    signatures = set()
    for change in changes:
        judge = llm_judge("tone", **{"criteria": "Polite.", **change})
        assert judge.definition.name == "tone"
        signatures.add(bench.metric("tone").info.signature)
    assert len(signatures) == len(changes)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"name": "my tone"}, "letters, digits and underscores"),
        ({"name": "faithfulness"}, "built-in"),
        ({"criteria": " "}, "nothing to grade by"),
        ({"criteria": 3}, "criteria is a text"),
        ({"scale": (5, 1)}, "the scale can't be"),
        ({"scale": (0, 0.5)}, "the scale can't be"),
        ({"reads": ["context"]}, "Did you mean 'contexts'"),
        ({"prompt": "missing.txt"}, "can't read the prompt"),
        ({"examples": [{"answer": "x", "score": 9}]}, "example 1: the score 9 is off the scale"),
        ({"examples": [{"anwser": "x", "score": 1}]}, "example 1: anwser"),
        ({"examples": ["x"]}, "An example is a dict"),
    ],
)
def test_a_bad_declaration_is_rejected(given, message):
    with pytest.raises(UsageError, match=message):
        llm_judge(**{"name": "tone", "criteria": "Polite.", **given})
