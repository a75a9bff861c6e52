"""Errors in the shapes that providers give them."""

import pytest

from pytest_rag.base.errors import Halt
from pytest_rag.judge.errors import JudgeFailure
from support.judge_bench import GOOD, ask
from support.judge_server import Raw, completion, error


def gemini_quota(*quotas, delay="17s"):
    rpc = "type.googleapis.com/google.rpc"
    violations = [
        {"quotaId": f"GenerateRequests{quota}PerProjectPerModel-FreeTier"} for quota in quotas
    ]
    details = [
        {"@type": f"{rpc}.QuotaFailure", "violations": violations},
        {"@type": f"{rpc}.RetryInfo", "retryDelay": delay},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    body = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Raw([{"error": body}], 429)


def openai_limit(message, **headers):
    return error(429, message, code="rate_limit_exceeded", headers=headers)


def litellm_budget(status):
    return error(status, "Current cost: 5.1, Max budget: 5.0", type="budget_exceeded")


def openrouter_credit(reason, **headers):
    return error(402, "Insufficient credits.", metadata={"reason": reason}, headers=headers)


def broken_off(content, *, inside=None, beside=None, usage=None):
    """A 200 whose provider failed after the gateway had sent the status."""
    reply = completion(content, finish_reason="error", usage=usage)
    reply.body["choices"][0]["error"] = inside
    reply.body["error"] = beside
    return reply


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (gemini_quota("PerDay"), "daily quota"),
        (gemini_quota("PerMinute", "PerDay"), "daily quota"),
        (error(429, "Rate limit exceeded: free-models-per-day."), "daily quota"),
        (error(429, "Tokens per day limit exceeded."), "daily quota"),
        (openai_limit("Over the tokens per day (TPD). Please try again in 1h2m3s."), "3,724 s"),
        (litellm_budget(400), "budget"),
        (litellm_budget(422), "budget"),
        (litellm_budget(429), "budget"),
        (error(403, "Budget limit exceeded."), "budget"),
        (openrouter_credit("balance"), "quota is exhausted"),
        (openrouter_credit("in_flight_budget_exhausted", **{"Retry-After": 900}), "900 s"),
        (broken_off("", inside={"code": 402}), "quota is exhausted"),
        (
            error(403, "Project `p` does not have access to model `judge`", code="model_not_found"),
            "no access to the model",
        ),
        (error(401, type="key_model_access_denied"), "no access to the model"),
    ],
)
def test_what_no_later_case_can_pass_halts_at_once_with_its_cause(bench, reply, cause):
    judge = bench.judge([reply])
    for text in ("one", "two"):
        with pytest.raises(Halt) as caught:
            ask(judge, text)
        ours = str(caught.value).partition("It said:")[0]
        assert cause in ours
        assert "key was rejected" not in ours
    assert (len(bench.requests), bench.clock.elapsed) == (1, 0)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (openai_limit("Request too large for judge: Limit 30000, Requested 45000."), "larger"),
        (openai_limit("Request too large on tokens per day.", **{"Retry-After": 900}), "larger"),
        (openrouter_credit("weight_exceeds_budget"), "larger"),
        (error(403, "Request blocked: prompt injection patterns detected"), "filtered"),
        (error(403, metadata={"flagged_input": "My credit balance is wrong"}), "filtered"),
        (broken_off("", inside={"code": 400, "message": "context_length_exceeded"}), "too long"),
    ],
)
def test_what_one_case_can_never_pass_is_its_error_alone(bench, reply, cause):
    judge = bench.judge([reply, GOOD])
    with pytest.raises(JudgeFailure, match=f"in 1 call: [^.]*{cause}"):
        ask(judge, "one")
    assert (ask(judge, "two")[0].score, bench.clock.elapsed) == (1, 0)


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (openrouter_credit("in_flight_budget_exhausted", **{"Retry-After": 7}), 7),
        (gemini_quota("PerMinute"), 18),
        (gemini_quota("PerMinute", delay="0s"), 1),
        (openai_limit("Over the requests per day (RPD). Please try again in 1m26.4s."), 87.4),
        (openai_limit("Over the tokens per min (TPM). Please try again in 500ms."), 1.5),
        (openai_limit("Please try again in 20s.", **{"Retry-After": 3}), 3),
        (error(429, "Please retry after 6 seconds."), 7),
    ],
)
def test_a_limit_that_passes_is_waited_out(bench, reply, seconds):
    verdict, usage = ask(bench.judge([reply, GOOD]))
    assert (verdict.score, usage.calls) == (1, 2)
    assert bench.clock.elapsed == pytest.approx(seconds)


def test_a_limit_for_the_minute_is_not_taken_for_the_day_s(bench):
    reply = error(429, "This plan allows 20 requests per minute and 1000 per day.")
    assert ask(bench.judge([reply, GOOD]))[1].calls == 2


@pytest.mark.parametrize(
    "reply",
    [
        broken_off({"score": 0}, inside={"code": 502, "message": "Provider disconnected"}),
        broken_off({"score": 0}, beside={"code": "429", "message": "Rate limit exceeded"}),
        broken_off("It says that an invalid API key lowers the temperature", inside={"code": 502}),
        broken_off(None),
    ],
    ids=["in-the-choice", "beside-it", "misleading-text", "unexplained"],
)
def test_an_error_inside_a_200_is_retried_and_its_text_is_no_verdict(bench, reply):
    verdict, usage = ask(bench.judge([reply, GOOD]))
    assert (verdict.score, usage.calls, usage.input_tokens, usage.notices) == (1, 2, 100, [])
    assert bench.clock.elapsed > 0


def test_the_tokens_of_a_reply_that_broke_off_are_counted(bench):
    reply = broken_off("So", inside={"code": 502}, usage={"prompt_tokens": 7, "total_tokens": 9})
    _, usage = ask(bench.judge([reply, GOOD]))
    assert (usage.input_tokens, usage.output_tokens) == (107, 12)


def test_an_empty_error_beside_a_finished_reply_is_none(bench):
    reply = completion(GOOD)
    reply.body["error"] = {"code": 0, "message": ""}
    assert ask(bench.judge([reply]))[1].calls == 1
