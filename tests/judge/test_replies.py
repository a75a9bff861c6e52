import json
import random

import pytest
from pydantic import BaseModel

from pytest_rag.judge.errors import JudgeFailure
from pytest_rag.judge.reply import extract_verdict
from pytest_rag.judge.server import TRIMMED
from support.judge_bench import GOOD, Verdict, ask
from support.judge_server import Raw, completion, error


class Claim(BaseModel):
    text: str
    supported: bool = False


class Claims(BaseModel):
    claims: list[Claim]


def test_the_request_asks_for_a_strict_schema_and_caps_no_tokens(bench):
    verdict, _ = ask(bench.judge([{"claims": [{"text": "a"}]}]), "Музей закрыт \ud83d", Claims)
    assert verdict == Claims(claims=[Claim(text="a")])
    (request,) = bench.requests
    assert request.path == "/v1/chat/completions"
    assert request.asked == "Музей закрыт \ufffd"
    assert request.body.keys() == {"model", "messages", "temperature", "response_format"}
    assert request.body["temperature"] == 0
    assert "$" not in json.dumps(request.schema)
    claim = request.schema["properties"]["claims"]["items"]
    assert claim["required"] == ["text", "supported"]
    assert claim["additionalProperties"] is request.schema["additionalProperties"] is False
    assert "default" not in claim["properties"]["supported"]


def test_a_shape_that_contains_itself_keeps_its_reference(bench):
    class Step(BaseModel):
        steps: list["Step"]

    assert ask(bench.judge([{"steps": [{"steps": []}]}]), shape=Step)[0].steps == [Step(steps=[])]
    assert bench.requests[0].schema["$defs"]["Step"]["required"] == ["steps"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('Here it is.\n```json\n{"score":1,"reason":"uses {braces}"}\n```', "uses {braces}"),
        ('<think>maybe {"score":0}</think>{"score":1}', ""),
        ('<think>maybe {"score": </think>\n{"score":1}', ""),
        ('maybe {"score":0} or {"sco</think>{"score":1}', ""),
        ('{"score":1,"reason":"it says <think> and </think>"}', "it says <think> and </think>"),
        ('<think>hm</think>{"score":1,"reason":"a </think> tag"}', "a </think> tag"),
        ('The set {a, b} and {"other": 2} aside: {"score": 1}', ""),
        ('{"score": 1} Once more: {"score": 1.0}', ""),
        ('{"score": 1, "reason": "two\nlines"}', "two\nlines"),
        ('{"score": "1", "pass": false}', ""),
        (r'{"score": 1, "reason": "half \ud83d"}', "half \ufffd"),
    ],
)
def test_the_verdict_is_found_among_prose_fences_and_reasoning(bench, text, reason):
    verdict, usage = ask(bench.judge([text]))
    assert (verdict, usage.calls) == (Verdict(score=1, reason=reason), 1)


@pytest.mark.parametrize(
    ("reply", "cause", "raw"),
    [
        ("Looks right to me.", "no JSON object", "Looks right to me."),
        ("Verdict - fine", "no JSON object", "Verdict - fine"),
        ({"score": 85}, "less than or equal to 1", "85"),
        ({"score": None}, "wrong shape", "null"),
        ({"score": True}, "true or false where a number belongs", "true"),
        ({"verdict": {"score": 1}}, "score: Field required", "verdict"),
        ('{"score": NaN}', "not a finite number", "NaN"),
        ('{"score": 1e999}', "not a finite number", "1e999"),
        ('{"score": 0, "score": 1}', "two values", "score"),
        ('It says {"score": 1}, but {"score": 0}', "several verdicts", "It says"),
        ('{"reason": "it says "{"score": 1}"", "score": 0}', "JSON is broken", "it says"),
        ("{'reason': 'it says {\"score\": 1}', 'score': 0}", "JSON is broken", "it says"),
        ('<think>so far {"score": 1}', "ends inside its reasoning", "so far"),
        pytest.param('{"a":' * 50_000, "JSON is broken", '{"a":{"a":', id="deep"),
        ("  ", "empty", ""),
        (
            completion('{"score": 0.9, "reason": "The refund win', finish_reason="length"),
            "truncated",
            "The refund win",
        ),
        (completion({"score": 1}, finish_reason="length"), "truncated", "score"),
        (
            completion("", reasoning="Let me compare", finish_reason="length"),
            "raise the token cap or lower the reasoning effort",
            "Let me compare",
        ),
        (completion(None, refusal="I can't grade that."), "refused", "I can't grade that."),
        (Raw("<html>Welcome</html>"), "not a chat completion", "Welcome"),
        (Raw({"choices": []}), "not a chat completion", "choices"),
        (Raw({"choices": "many"}), "not a chat completion", "many"),
        (Raw(b"\xff\xfe"), "not a chat completion", "\ufffd"),
    ],
)
def test_an_unusable_reply_is_retried_and_then_an_error_with_its_cause(bench, reply, cause, raw):
    with pytest.raises(JudgeFailure) as caught:
        ask(bench.judge([reply]))
    said, _, quoted = str(caught.value).partition("Raw reply:")
    assert cause in said
    assert raw in quoted
    assert len(quoted) <= 2001
    assert caught.value.usage.calls == len(bench.requests) == 3


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error(400, "The response was filtered.", code="content_filter"), "filtered"),
        (error(403, "Your input was flagged by moderation."), "filtered"),
        (completion(None, finish_reason="content_filter"), "filtered"),
        (completion(None), "content is null"),
        (error(400, "Maximum context length is 4096; lower max_tokens."), "too long"),
        (error(413), "too long"),
        (Raw("x" * 1_000_001), "longer than 1,000,000"),
    ],
)
def test_what_cannot_change_is_not_retried_and_spares_the_other_rows(bench, reply, cause):
    judge = bench.judge([reply, GOOD], parameters={"max_tokens": 900})
    with pytest.raises(JudgeFailure, match=cause):
        ask(judge, "row 5")
    assert ask(judge, "row 6")[0].score == 1
    assert [request.body["max_tokens"] for request in bench.requests] == [900, 900]


def test_a_retry_says_what_was_wrong(bench):
    def needs_three(verdict):
        if len(verdict.claims) != 3:
            raise ValueError(f"it has {len(verdict.claims)} verdicts for 3 chunks")

    replies = [{"claim": []}, {"claims": [{"text": "a"}] * 2}, {"claims": [{"text": "a"}] * 3}]
    verdict, usage = ask(bench.judge(replies), shape=Claims, check=needs_three)
    assert len(verdict.claims) == 3
    assert (usage.calls, usage.input_tokens, usage.output_tokens) == (3, 300, 30)
    assert "claims: Field required" in bench.requests[1].text
    assert "2 verdicts for 3 chunks" in bench.requests[2].text
    assert bench.requests[2].text.count("An earlier reply") == 1


def test_content_may_come_in_parts(bench):
    parts = [{"type": "thinking", "text": '{"score": 0}'}, {"type": "text", "text": '{"score": 1}'}]
    assert ask(bench.judge([completion(parts)]))[0].score == 1


@pytest.mark.parametrize(
    ("prompt", "counted", "warns"),
    [
        ("some word " * 4500, 2050, True),
        ("some word " * 4500, 9010, False),
        ("图书馆九点开门" * 3000, 2050, True),
        ("a" + " " * 50_000, 20, False),
        ("short", 1, False),
    ],
    ids=["cut", "whole", "cut-chinese", "spaces", "short"],
)
def test_a_prompt_that_the_server_cut_is_noticed_also_from_the_cache(bench, prompt, counted, warns):
    judge = bench.judge(
        [completion(GOOD, usage={"prompt_tokens": counted, "completion_tokens": 9})]
    )
    for _ in range(2):
        assert ask(judge, prompt)[1].notices == [TRIMMED] * warns


def test_no_reason_can_disturb_the_verdict_and_no_part_of_one_passes_for_it():
    rng = random.Random(6)
    pieces = ["{", "}", '"', "\\", "<think>", "</think>", '{"score": 0}', "```", "\n", "é", " "]
    for _ in range(300):
        reason = "".join(rng.choices(pieces, k=rng.randrange(8)))
        whole = json.dumps({"reason": reason, "score": 0.25})
        before = rng.choice(["", "Sure:\n```json\n", '<think>{"score": 1} {</think>'])
        verdict, source = extract_verdict(f"{before}{whole}\n```", Verdict, None)
        assert verdict == Verdict(score=0.25, reason=reason)
        assert verdict == extract_verdict(source, Verdict, None)[0]
        with pytest.raises(ValueError, match=r"^its? "):
            extract_verdict(before + whole[: rng.randrange(len(whole))], Verdict, None)
