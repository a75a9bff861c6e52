import logging
import re
import sqlite3
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest
from pydantic import BaseModel, Field

from pytest_rag.base import calls
from pytest_rag.base.errors import Halt, UsageError
from pytest_rag.judge.client import JudgeOptions
from pytest_rag.judge.endpoint import find_endpoint
from pytest_rag.judge.errors import JudgeFailure
from support.judge_bench import GOOD, ask
from support.judge_server import JudgeServer, Raw, error

KEY = "judge-key-0123456789"


def refusing(name, reply):
    return lambda request: reply if name in request.body else GOOD


def response_formats(bench):
    return [request.body.get("response_format", {}).get("type") for request in bench.requests]


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("temperature", error(400, "Unsupported value.", param="temperature")),
        ("top_p", error(400, "Unsupported parameter: 'top_p'.")),
        ("logprobs", error(400, "This model has no logprobs.")),
        ("seed", Raw([{"error": {"code": 400, "message": 'Unknown name "seed"'}}], 400)),
        ("seed", Raw({"detail": [{"loc": ["body", "seed"], "msg": "Extra input"}]}, 422)),
    ],
)
def test_a_rejected_parameter_is_dropped_remembered_and_recorded(bench, name, reply):
    judge = bench.judge(refusing(name, reply), parameters={name: 1, "reasoning_effort": "low"})
    first, second, cached = (ask(judge, text)[1] for text in ("one", "two", "one"))
    assert (first.calls, second.calls, cached.calls) == (2, 1, 0)
    notice = f"The judge rejected the parameter {name}, so it was left out."
    assert first.notices == second.notices == cached.notices == [notice]
    assert bench.requests[-1].body["reasoning_effort"] == "low"
    assert response_formats(bench) == ["json_schema"] * 3


def test_a_rejected_token_cap_is_renamed(bench):
    reply = error(400, "Use 'max_completion_tokens' in place of 'max_tokens'.", param="max_tokens")
    _, usage = ask(bench.judge(refusing("max_tokens", reply), parameters={"max_tokens": 900}))
    assert bench.requests[-1].body["max_completion_tokens"] == 900
    assert "sent as max_completion_tokens" in usage.notices[0]


def test_a_server_that_rejects_every_field_halts_the_run(bench):
    reply = error(400, "No max_tokens, max_completion_tokens, temperature or response_format.")
    with pytest.raises(Halt, match="was rejected"):
        ask(bench.judge([reply], parameters={"max_tokens": 900}))
    assert len(bench.requests) == 6 + 6
    assert bench.requests[-1].body.keys() == {"model", "messages"}


def test_one_model_s_rejection_is_not_held_against_another(bench):
    def reply(request):
        refuses = request.body["model"] == "judge" and "temperature" in request.body
        return error(400, param="temperature") if refuses else GOOD

    judge = bench.judge(reply)
    ask(judge)
    ask(judge, model="other")
    assert bench.requests[-1].body["temperature"] == 0


@pytest.mark.parametrize(
    "reply", [error(400, "response_format is unsupported"), error(500, "bad response_format")]
)
def test_a_rejected_schema_falls_back_to_json_mode_and_then_to_the_prompt(bench, reply):
    judge = bench.judge(refusing("response_format", reply))
    assert len(ask(judge, "one")[1].notices) == 2
    ask(judge, "two")
    assert response_formats(bench) == ["json_schema", "json_object", None, None]
    assert all('"maximum":1' in request.text for request in bench.requests)


def test_a_server_that_ignores_the_schema_costs_one_call_a_case(bench):
    judge = bench.judge(lambda request: GOOD if '"score"' in request.text else {"grade": "A"})
    assert [ask(judge, text)[1].calls for text in ("one", "two")] == [1, 1]


def test_a_schema_that_is_rejected_without_a_reason_is_found_out_once(bench):
    judge = bench.judge(refusing("response_format", error(400)))
    first, second = (ask(judge, text)[1] for text in ("one", "two"))
    assert response_formats(bench) == ["json_schema"] * 2 + ["json_object"] + [None] * 3
    assert (len(first.notices), second.calls) == (2, 1)


def test_a_schema_may_be_rejected_after_another_was_taken(bench):
    class Reasons(BaseModel):
        reason: str = Field(min_length=1)

    judge = bench.judge(lambda request: error(400) if "minLength" in str(request.schema) else GOOD)
    ask(judge)
    assert ask(judge, shape=Reasons)[0].reason == GOOD["reason"]


def test_threads_share_what_one_finds_out(bench):
    def reply(request):
        bench.server.wait_for(4)
        return error(400) if request.schema else GOOD

    judge = bench.judge(reply)
    with ThreadPoolExecutor(4) as pool:
        assert [verdict.score for verdict, _ in pool.map(partial(ask, judge), "abcd")] == [1] * 4
    assert len(bench.requests) == 4 + 2 + 4


@pytest.mark.parametrize("status", [400, 403, 422])
def test_a_rejection_of_one_odd_prompt_changes_nothing_for_the_others(bench, status):
    judge = bench.judge(lambda request: error(status) if "odd" in request.text else GOOD)
    with pytest.raises(JudgeFailure, match=f"in 2 calls.*HTTP {status}"):
        ask(judge, "odd one")
    assert ask(judge)[1].notices == []
    with pytest.raises(JudgeFailure, match="in 1 call"):
        ask(judge, "odd two")
    assert response_formats(bench) == ["json_schema"] * 4


@pytest.mark.parametrize(("status", "requests"), [(400, 4), (403, 2)])
@pytest.mark.parametrize("mid_run", [False, True])
def test_a_rejection_of_every_prompt_halts_and_blames_neither_schema_nor_key(
    bench, status, requests, mid_run
):
    judge = bench.judge([GOOD] * mid_run + [error(status, "Not in your region.")])
    if mid_run:
        ask(judge, "served")
        with pytest.raises(JudgeFailure, match="in 1 call"):
            ask(judge, "the first to be refused")
    for text in ("one", "two"):
        with pytest.raises(Halt, match=r"rejects every request.*Not in your region") as caught:
            ask(judge, text)
        assert not re.search("schema|response_format|key", str(caught.value))
    assert len(bench.requests) == requests + 2 * mid_run


def test_an_error_that_quotes_the_request_changes_nothing_for_the_others(bench):
    judge = bench.judge(
        lambda request: error(422, str(list(request.body))) if "odd" in request.text else GOOD
    )
    with pytest.raises(JudgeFailure, match="HTTP 422"):
        ask(judge, "odd")
    assert ask(judge)[1].notices == []
    assert bench.requests[-1].body.keys() >= {"temperature", "response_format"}


def test_fields_can_be_switched_off(bench):
    ask(bench.judge(parameters={"temperature": None, "response_format": None, "seed": 7}))
    assert bench.requests[0].body.keys() == {"model", "messages", "seed"}


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"model": None}, "--rag-judge=MODEL"),
        ({"url": None}, "PYTEST_RAG_JUDGE_API_KEY or OPENAI_API_KEY"),
        ({"url": "https://team.openai.azure.com"}, "AZURE_OPENAI_API_KEY"),
        ({"url": "localhost:8000"}, "not a web address"),
        ({"url": "http://me:hunter2/x@localhost/v1"}, "not a web address"),
        ({"api_key": "hunter2\u200b"}, "a character that no key has"),
        ({"parameters": {"stream": True}}, "can't set stream"),
        ({"client": "gpt"}, "gave a str"),
    ],
)
def test_a_judge_that_cannot_work_is_rejected_with_no_request(bench, options, phrase):
    with pytest.raises(UsageError, match=phrase) as caught:
        bench.judge(**options).check_ready()
    assert "hunter2" not in str(caught.value)
    assert not bench.requests


def test_a_local_server_needs_no_key_and_a_metric_may_name_the_model(bench):
    bench.judge(model=None).check_ready("other")
    assert not bench.requests


@pytest.mark.parametrize("key", [None, f"{KEY}\n"])
@pytest.mark.parametrize("query", ["", "?api-version=1"])
def test_the_environment_s_credentials_never_go_to_a_judge_url(bench, monkeypatch, key, query):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nauthorization: Bearer ambient")
    judge = bench.judge(api_key=key, url=bench.server.url + query)
    if query and not key:
        with pytest.raises(UsageError, match="needs a key"):
            judge.check_ready()
        return
    ask(judge)
    sent = str(bench.requests[0].headers)
    assert "ambient" not in sent
    assert (KEY in sent) == bool(key)


@pytest.mark.parametrize(("key", "sent"), [(None, "ambient"), (KEY, KEY)])
def test_openai_s_variables_serve_when_there_is_no_judge_url(bench, monkeypatch, key, sent):
    monkeypatch.setenv("OPENAI_BASE_URL", bench.server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")
    monkeypatch.setenv("OPENAI_ORG_ID", "team")
    ask(bench.judge(url=None, api_key=key))
    assert bench.requests[0].headers["authorization"] == f"Bearer {sent}"
    assert bench.requests[0].headers["openai-organization"] == "team"


@pytest.mark.parametrize(
    ("variable", "header"),
    [("API_KEY", {"api-key": KEY}), ("AD_TOKEN", {"authorization": f"Bearer {KEY}"})],
)
def test_azure_is_recognised_from_its_variables(bench, monkeypatch, variable, header):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", bench.server.url.removesuffix("v1"))
    monkeypatch.setenv(f"AZURE_OPENAI_{variable}", KEY)
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-01-01")
    ask(bench.judge(url=None, model="my judge"))
    (request,) = bench.requests
    assert request.path == "/openai/deployments/my%20judge/chat/completions?api-version=2025-01-01"
    credentials = request.headers.keys() & {"api-key", "authorization"}
    assert {name: request.headers[name] for name in credentials} == header


@pytest.mark.parametrize(
    ("given", "path", "version"),
    [
        ("/", "/openai/v1", None),
        ("/openai", "/openai/v1", None),
        ("/openai/v1/", "/openai/v1", None),
        ("/?api-version=7", "/openai/deployments/m", "7"),
        ("/openai/deployments/d", "/openai/deployments/d", "2025-04-01-preview"),
        ("/openai/deployments/d/chat/completions?api-version=7", "/openai/deployments/d", "7"),
    ],
)
def test_azure_is_recognised_from_its_address(given, path, version):
    host = "https://team.openai.azure.com"
    found = find_endpoint(JudgeOptions(url=host + given, api_key=KEY))
    endpoint = found.newer or found
    assert endpoint.url("m") == f"{host}{path}/chat/completions"
    assert (endpoint.query.get("api-version"), endpoint.headers) == (version, {"api-key": KEY})


def azure_judge(bench, monkeypatch, replies, path=""):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", bench.server.url.removesuffix("/v1") + path)
    return bench.judge(replies, url=None, api_key=KEY)


def reasoning_model(request):
    version = request.path.partition("api-version=")[2]
    if version and version < "2024-12-01":
        message = "Model {modelName} is enabled only for api versions 2024-12-01-preview and later"
        return error(400, message, code="BadRequest")
    return GOOD


AZURE_PATHS = pytest.mark.parametrize("path", ["", "/openai/deployments/judge"])


@AZURE_PATHS
def test_azure_serves_a_reasoning_model_when_no_version_is_named(bench, monkeypatch, path):
    _, usage = ask(azure_judge(bench, monkeypatch, reasoning_model, path))
    assert (usage.calls, usage.notices, bench.requests[0].body["model"]) == (1, [], "judge")


def test_a_version_too_old_for_the_model_halts_at_once(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    with pytest.raises(Halt, match="needs a newer API version"):
        ask(azure_judge(bench, monkeypatch, reasoning_model))
    assert len(bench.requests) == 1


def test_a_version_too_old_only_for_the_schema_still_serves(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-06-01")
    reply = error(400, "response_format value as json_schema is enabled only for api versions 2")
    ask(azure_judge(bench, monkeypatch, [reply, GOOD]))
    assert response_formats(bench) == ["json_schema", "json_object"]


@AZURE_PATHS
@pytest.mark.parametrize("reply", [error(404), error(400, "API version not supported")])
def test_a_gateway_that_lacks_azure_s_newer_api_still_serves(bench, monkeypatch, path, reply):
    def gateway(request):
        served = "/openai/deployments/judge/chat/completions?api-version=2024-10-21"
        return GOOD if request.path == served else reply

    judge = azure_judge(bench, monkeypatch, gateway, path)
    assert [ask(judge, text)[1].calls for text in ("one", "two")] == [2, 1]


def test_a_deployment_that_azure_lacks_halts(bench, monkeypatch):
    with pytest.raises(Halt, match="no such model"):
        ask(azure_judge(bench, monkeypatch, [error(404, code="DeploymentNotFound")]))
    assert len(bench.requests) == 2


@AZURE_PATHS
def test_replies_cached_at_azure_s_older_version_are_not_bought_again(bench, monkeypatch, path):
    with monkeypatch.context() as patch:
        patch.setenv("OPENAI_API_VERSION", "2024-10-21")
        ask(azure_judge(bench, monkeypatch, [GOOD], path))
    assert ask(azure_judge(bench, monkeypatch, [GOOD], path))[1].cache_hits == 1


def test_a_redirect_is_not_followed(bench):
    with JudgeServer([GOOD]) as other:
        moved = Raw("", 307, {"Location": f"{other.url}/chat/completions"})
        with pytest.raises(Halt, match="--rag-judge-url"):
            ask(bench.judge([moved]))
    assert not other.requests


@pytest.mark.parametrize("in_url", [False, True])
def test_no_credential_reaches_a_message_a_log_or_the_store(bench, caplog, in_url):
    caplog.set_level(logging.DEBUG)
    secrets = [KEY, "pass@word-012345", "query-secret-012345"] if in_url else [KEY]
    url = bench.server.url.replace("//", "//me:pass%40word-012345@") + "?code=query-secret-012345"
    echo = " ".join(secrets)
    replies = [{"score": 1, "reason": echo}, echo, echo, "x" * 1990 + echo, error(401, echo)]
    judge = bench.judge(replies, api_key=KEY, **({"url": url} if in_url else {}))
    shown = [repr(judge.options), repr(ask(judge, "one"))]
    for text, failure in (("two", JudgeFailure), ("three", Halt)):
        with pytest.raises(failure) as caught:
            ask(judge, text)
        shown.append(str(caught.value))
    basic = b64encode(b"me:pass@word-012345").decode()
    if in_url:
        assert bench.requests[0].headers["authorization"] == f"Basic {basic}"
        assert bench.requests[0].path.endswith("?code=query-secret-012345")
    everything = "".join([*shown, caplog.text, bench.stored_bytes().decode("latin-1")])
    assert "HTTP Request: POST" in everything
    for secret in (*secrets, basic, "pass%40word"):
        assert secret[:6] not in everything


@pytest.mark.parametrize("kind", ["OpenAI", "AsyncOpenAI"])
def test_a_user_s_openai_client_is_used_without_its_own_retries(bench, kind):
    import openai

    client = getattr(openai, kind)(base_url=bench.server.url, api_key=KEY)
    replies = [error(400, param="temperature"), error(503), GOOD, error(401, f"Bad: {KEY}")]
    judge = bench.judge(replies, url=None, client=client, parameters={"top_k": 1})
    verdict, usage = ask(judge)
    assert (verdict.score, usage.calls, usage.input_tokens) == (1, 3, 100)
    assert bench.requests[-1].body["top_k"] == 1
    with pytest.raises(Halt, match=r"key was rejected.*Bad: \[redacted\]"):
        ask(judge, "another")
    assert len(bench.requests) == 4
    calls.run(calls.call(client.close))


def test_any_object_like_that_client_will_do(bench):
    def create(*, model, messages, **_):
        message = SimpleNamespace(content=f'{{"score": 1, "reason": "{model}"}}')
        return SimpleNamespace(choices=[SimpleNamespace(message=message, finish_reason="stop")])

    client = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
    verdict, usage = ask(bench.judge(url=None, client=client))
    assert (verdict.reason, usage.input_tokens) == ("judge", None)


def test_a_user_s_client_is_called_on_the_thread_that_asks(bench):
    def create(**_):
        (reason,) = database.execute("SELECT 'from SQLite'").fetchone()
        content = f'{{"score": 1, "reason": "{reason}"}}'
        return {"choices": [{"message": {"content": content}}]}

    client = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
    with closing(sqlite3.connect(":memory:")) as database:
        assert ask(bench.judge(url=None, client=client))[0].reason == "from SQLite"
