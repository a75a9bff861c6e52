"""Requests wait on the event loop, and respect the machine's network settings."""

import gc
import ssl
import threading
import time

import pytest

from pytest_rag.base import calls
from pytest_rag.judge import transport
from support.judge_bench import GOOD, Verdict, ask
from support.judge_server import JudgeServer


def start(judge, text):
    return calls.start(judge.ask([{"role": "user", "content": text}], Verdict))


def test_a_request_in_flight_holds_no_thread(bench, monkeypatch):
    judge = bench.judge()
    ask(judge, "The first request connects.")
    bench.server.replies = lambda _: bench.server.wait_for(17) or GOOD
    monkeypatch.setattr(calls, "in_thread", lambda _: pytest.fail("it took a thread"))
    asked = [start(judge, str(number)) for number in range(16)]
    assert [each.result()[1].calls for each in asked] == [1] * 16


@pytest.mark.parametrize("slices", [1, 20], ids=["in-the-last-slice", "earlier"])
def test_a_blocked_loop_does_not_turn_a_reply_into_a_timeout(bench, monkeypatch, slices):
    is_blocked = threading.Event()

    async def block():
        is_blocked.set()
        time.sleep(0.4)

    def reply(_):
        calls.start(block())
        assert is_blocked.wait(60)
        return GOOD

    monkeypatch.setattr(transport, "_SLICES_OF_A_TIMEOUT", slices)
    _, usage = ask(bench.judge(reply, timeout=0.3))
    assert (usage.calls, usage.notices) == (1, [])


def test_a_connection_is_used_again_and_closed_with_its_judge(bench):
    judge = bench.judge()
    ask(judge, "one")
    ask(judge, "two")
    (connection,) = bench.server.connections
    del judge
    gc.collect()
    deadline = time.monotonic() + 60
    while connection.fileno() != -1:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("exempt", [False, True])
def test_the_proxy_variables_are_respected(bench, monkeypatch, exempt):
    with JudgeServer([GOOD]) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "127.0.0.1" if exempt else "")
        ask(bench.judge())
    assert (len(bench.requests), len(proxy.requests)) == (exempt, not exempt)


def test_certificates_are_checked_and_a_variable_replaces_the_usual_ones(tmp_path):
    usual, named = transport._tls_context(None, None), transport._tls_context(None, str(tmp_path))
    assert usual.get_ca_certs()
    assert not named.get_ca_certs()
    for context in (usual, named):
        assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
