"""What counts as the same request, and which requests only the server can answer."""

import json

import pytest

from pytest_rag.replay.request import Request, named_host

URL = "https://model.example/v1/chat/completions"
SCHEMA = {"reasoning": {"type": "string"}, "file_id": {"type": "string"}}
FUNCTION = {"name": "web_search", "parameters": {"type": "object", "properties": SCHEMA}}


def request(url=URL, headers=(), **fields):
    body = {"model": "m", "messages": [{"role": "user", "content": "Hello."}], **fields}
    return Request("POST", url, dict(headers), json.dumps(body).encode())


def said(*parts):
    return [{"role": "user", "content": list(parts)}]


def test_all_that_may_shape_a_reply_is_in_the_key():
    variants = [
        request(),
        request(model="other"),
        request(temperature=0.2),
        request(stream=True),
        request(stop_token="."),
        request(schema=SCHEMA),
        request(schema=dict(reversed(SCHEMA.items()))),
        request(URL.replace("example", "example:8001")),
        request(URL.replace("v1", "deployments/other")),
        request(f"{URL}?api-version=2"),
        request(f"{URL}?prompt_key=v2"),
        request(headers={"Anthropic-Beta": "thinking"}),
        request(headers={"X-Prompt-Key": "v2"}),
        Request("POST", URL, {}, b"prompt=one"),
        Request("POST", URL, {}, b"prompt=two"),
    ]
    assert len({each.hash for each in variants}) == len(variants)


@pytest.mark.parametrize(
    "same",
    [
        *(
            request(headers={name: "anything"})
            for name in (
                *("Authorization", "x-api-key", "api-key", "x-goog-api-key", "Cookie"),
                *("User-Agent", "X-Stainless-Retry-Count", "Idempotency-Key", "X-Request-Id"),
                *("traceparent", "OpenAI-Project", "Accept-Encoding"),
            )
        ),
        request(f"{URL}?key=anything"),
        request(URL.replace("//", "//user:password@")),
        request(api_key="anything"),
    ],
)
def test_keys_and_the_clients_own_traits_are_not(same):
    assert same.hash == request().hash


@pytest.mark.parametrize(
    "stateful",
    [
        request(tools=[{"type": "function", "function": FUNCTION}, {"type": "file_search"}]),
        request(tools=[{"type": "web_search_20250305", "name": "web_search"}]),
        request(tools=[{"type": "a_tool_of_next_year"}]),
        request(tools=[{"google_search": {}}]),
        request(web_search_options={}),
        request(data_sources=[{"type": "azure_search"}]),
        request(previous_response_id="resp_1"),
        request(conversation="conv_1"),
        request(cachedContent="cachedContents/1"),
        request(mcp_servers=[{"name": "wiki"}]),
        request(prompt={"id": "pmpt_1"}),
        request(model="gpt-4o-search-preview"),
        request(model="sonar-pro"),
        request(model="vendor/model:online"),
        request(input=[{"type": "item_reference", "id": "msg_1"}]),
        request(input=[{"id": "rs_1", "type": "reasoning"}]),
        request(messages=said({"type": "file", "file": {"file_id": "f"}})),
        request(messages=said({"type": "image_url", "image_url": {"url": "https://a.example"}})),
        request("https://model.example/v1/threads/t/runs"),
        request("https://model.example/v1/vector_stores/v/search"),
        request("https://model.example/retrieveAndGenerate"),
        Request("POST", URL, {}, None),
    ],
)
def test_a_request_that_depends_on_the_server_is_stateful(stateful):
    assert stateful.is_stateful


@pytest.mark.parametrize(
    "plain",
    [
        request(tools=[{"type": "function", "function": FUNCTION}]),
        request(tools=[{"name": "search", "input_schema": {}}]),
        request(tools=[{"functionDeclarations": [FUNCTION]}]),
        request(previous_response_id=None, data_sources=[], background=False),
        request(model="nousresearch/hermes"),
        request(input=[{"id": "rs_1", "type": "reasoning", "encrypted_content": "x"}]),
        request(messages=said({"type": "image_url", "image_url": {"url": "data:image/png,"}})),
        request(messages=said({"type": "text", "text": 'See "file_id": "f" and web_search.'})),
        request("https://model.example/openai/deployments/search/chat/completions"),
    ],
)
def test_one_that_only_looks_so_is_not(plain):
    assert not plain.is_stateful


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://API.example/v1", "api.example"),
        ("http://api.example:8000/", "api.example"),
        ("https://secure.example/", "secure.example:443"),
        ("http://[::1]:9/", "[::1]:9"),
        ("http://secure.example/", None),
        ("https://eu.api.example/", None),
        ("https://api.example@other.example/", None),
    ],
)
def test_only_the_named_hosts_match(url, host):
    assert named_host(url, ["api.example", "secure.example:443", "[::1]:9"]) == host
