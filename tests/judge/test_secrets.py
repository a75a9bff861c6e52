"""A server may say a credential back, in any spelling and at any place in its reply."""

import json
from urllib.parse import quote

import pytest
from pydantic import BaseModel

from pytest_rag.base.errors import Halt
from pytest_rag.judge.errors import JudgeFailure
from support.judge_bench import ask
from support.judge_server import Raw, error

KEY = "Zq7Xw/Kp4Vn+Jd8Rt2"
PIECES = ("Zq7X", "Kp4V", "Jd8R")


class Counts(BaseModel):
    counts: dict[str, int]


def leaks(bench, judge, **keywords):
    """The pieces of the key that are shown or stored after one question."""
    try:
        shown = repr(ask(judge, **keywords))
    except (Halt, JudgeFailure) as failure:
        shown = str(failure)
    assert bench.requests
    everything = shown + bench.stored_bytes().decode("latin-1")
    return [piece for piece in PIECES if piece in everything]


@pytest.mark.parametrize(
    "spelling",
    [KEY.replace("/", "\\/"), KEY.replace("+", "\\u002B"), quote(KEY, safe="")],
    ids=["slash", "plus", "percent"],
)
@pytest.mark.parametrize(
    "reply",
    [
        lambda said: f'{{"score": 1, "reason": "{said}"}}',
        lambda said: f'{{"reason": "{said}"',
        lambda said: Raw(f'{{"error": {{"message": "{said}"}}}}', 401),
        lambda said: error(401, metadata={"raw": f'{{"message": "{said}"}}'}),
    ],
    ids=["verdict", "unusable", "halt", "nested"],
)
def test_an_escaped_key_is_masked(bench, spelling, reply):
    assert leaks(bench, bench.judge([reply(spelling)], api_key=KEY)) == []


def test_a_password_with_a_quote_in_it_is_masked(bench):
    password = f'"{KEY}'
    url = bench.server.url.replace("//", f"//me:{quote(password, safe='')}@")
    assert leaks(bench, bench.judge([{"score": 1, "reason": password}], url=url)) == []


def test_a_long_reply_is_masked_before_it_is_cut(bench):
    said = f"Bearer {'t' * 7970} https://me:Zq7XwKp4VnJd8Rt2@host"
    assert leaks(bench, bench.judge([Raw(said, 401)])) == []


@pytest.mark.parametrize("padding", [273, 278])
def test_the_cause_of_a_misfit_is_masked_before_it_is_cut(bench, padding):
    reply = json.dumps({"counts": {f"{'x' * padding} sk-Zq7XwKp4VnJd8Rt2": "many"}})
    assert leaks(bench, bench.judge([reply]), shape=Counts) == []


def test_a_key_in_the_address_stays_out_of_a_halt(bench):
    judge = bench.judge([error(401)], url=f"{bench.server.url}/{KEY}", api_key=KEY)
    assert leaks(bench, judge) == []


@pytest.mark.parametrize(
    "credential",
    [
        {"default_headers": {"Gateway-Auth": f"Bearer {KEY}"}},
        {"default_query": {"code": KEY}},
    ],
    ids=["header", "query"],
)
def test_the_credentials_of_a_user_s_client_are_masked(bench, credential):
    import openai

    with openai.OpenAI(base_url=bench.server.url, api_key="unused", **credential) as client:
        assert leaks(bench, bench.judge([error(401, KEY)], url=None, client=client)) == []
