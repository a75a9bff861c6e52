import pytest

from pytest_rag import UsageError
from pytest_rag.judge.prompting import read_prompt
from support.judging import blocks, fitting


def test_all_gold_answers_go_in_one_call_and_no_contexts(bench, server):
    bench.score("correctness", expected=["Paris", "Lutetia"], answer="It is Paris.")
    (request,) = server.requests
    assert blocks(request) == {
        "question": "Which city?",
        "expected_1": "Paris",
        "expected_2": "Lutetia",
        "answer": "It is Paris.",
    }


@pytest.mark.parametrize(
    ("style", "kind", "answerable", "rules"),
    [
        ("default", "temporal-reasoning", True, "correctness"),
        ("default", "unanswerable", True, "correctness"),
        ("default", "bridge", False, "unanswerable"),
        ("longmemeval", "single-session-user", True, "longmemeval"),
        ("longmemeval", "single-session-assistant", True, "longmemeval"),
        ("longmemeval", "multi-session", True, "longmemeval"),
        ("longmemeval", "temporal-reasoning", True, "longmemeval_temporal"),
        ("longmemeval", "knowledge-update", True, "longmemeval_update"),
        ("longmemeval", "single-session-preference", True, "longmemeval_preference"),
        ("longmemeval", "temporal-reasoning", False, "unanswerable"),
        ("mem0", "temporal-reasoning", True, "mem0"),
        ("evalsuit", "", True, "evalsuit"),
    ],
)
def test_the_style_and_the_case_choose_the_rules(bench, server, style, kind, answerable, rules):
    bench.score(f"correctness(style={style})", labels={"type": kind}, answerable=answerable)
    (request,) = server.requests
    assert read_prompt(rules) in request.text
    assert ("question" in blocks(request)) == (style != "evalsuit")


@pytest.mark.parametrize(
    ("style", "gold"),
    [
        ("default", {"expected": []}),
        ("default", {"expected": [" "]}),
        ("mem0", {"answerable": False}),
        ("evalsuit", {"answerable": False}),
    ],
)
def test_a_case_that_the_style_does_not_cover_has_no_score(bench, server, style, gold):
    score = bench.score(f"correctness(style={style})", **gold)
    assert (score.value, score.failed, server.requests) == (None, False, [])


@pytest.mark.parametrize(
    ("answerable", "abstained", "value"), [(False, True, 1), (False, None, 0), (True, True, 0)]
)
def test_silence_is_right_only_as_a_due_abstention(bench, server, answerable, abstained, value):
    score = bench.score("correctness", answer="", answerable=answerable, abstained=abstained)
    assert (score.value, server.requests) == (value, [])


def test_an_unanswerable_case_shows_its_explanation_and_no_decoy_answer(bench, server):
    bench.score("correctness", answerable=False, gold={"explanation": "No city came up."})
    bench.score("correctness", answerable=False, expected=["A decoy"])
    explained, bare = map(blocks, server.requests)
    assert explained["expected_1"] == "No city came up."
    assert list(bare) == ["question", "answer"]


def test_a_screen_spares_the_judge_only_what_it_accepts(bench, server):
    server.replies = lambda request: fitting(request, good=False)
    accepted = bench.score("correctness(screen=contains)", answer="It is Paris.")
    assert (accepted.value, accepted.usage.calls, server.requests) == (1, 0, [])
    assert "contains accepts" in accepted.reason
    assert bench.score("correctness(screen=f1)", answer="It is Paris.").usage.calls == 1
    assert bench.score("correctness(screen=contains)", answer="Lyon").value == 0
    assert bench.score("correctness(screen=contains)", answerable=False).value == 0


def test_the_signature_holds_the_screens_own(bench):
    screened = bench.metric("correctness(screen=contains)").info.signature
    assert bench.metric("contains").info.signature in screened


@pytest.mark.parametrize("screen", ["faithfulness", "latency", "recall@5"])
def test_a_screen_must_be_a_cheap_metric_of_the_answer(bench, screen):
    with pytest.raises(UsageError, match="can't be a screen"):
        bench.metric(f"correctness(screen={screen})")


def test_a_prompt_file_replaces_the_rules_and_its_content_signs(
    bench, server, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name, text in [("a", "Is {answer} exact?"), ("b", "Is {answer} exact?"), ("c", "Be lax.")]:
        (tmp_path / f"{name}.txt").write_text(text, encoding="utf-8")
    assert bench.score("correctness(prompt=a.txt)").value == 1
    assert "exact?" in server.requests[0].text
    assert read_prompt("correctness") not in server.requests[0].text
    a, b, c = (bench.metric(f"correctness(prompt={name}.txt)").info.signature for name in "abc")
    assert a == b != c
