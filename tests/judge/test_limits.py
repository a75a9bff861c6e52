import itertools
import socket
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from pytest_rag.base.errors import Halt
from pytest_rag.judge.errors import JudgeFailure, Kind, RequestError
from pytest_rag.judge.server import ABANDONED, UNCOUNTED
from pytest_rag.judge.transport import Transport
from pytest_rag.model.score import JudgeUsage
from support.judge_bench import GOOD, FakeClock, ask
from support.judge_server import DROP, HANG, TRICKLE, Raw, completion, error


def outcomes(judges, texts):
    """Ask on eight threads, through each judge in turn."""

    def outcome(judge, text):
        try:
            return ask(judge, text)[1]
        except (Halt, JudgeFailure) as failure:
            return failure

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(outcome, itertools.cycle(judges), map(str, texts)))


@pytest.mark.parametrize(
    ("reply", "phrase"),
    [
        (error(401), "key was rejected"),
        (error(403, "Invalid API key."), "key was rejected"),
        (Raw([{"error": {"message": "API key not valid."}}], 400), "key was rejected"),
        (error(404, "The model `judge` does not exist."), "model is unknown"),
        (error(400, "Invalid model name passed."), "model is unknown"),
        (Raw("404 page not found", 404), "/v1"),
        (error(429, code="insufficient_quota"), "quota is exhausted"),
        (error(402), "quota is exhausted"),
        (error(200, code=401), "key was rejected"),
        (error(429, headers={"Retry-After": "3600"}), "a wait of 3,600 s"),
    ],
)
def test_what_dooms_every_request_halts_every_worker_but_not_the_cache(bench, reply, phrase):
    judge, other_worker = bench.judge([GOOD, reply, GOOD]), bench.judge()
    ask(judge, "cached")
    for each, text in ((judge, "one"), (judge, "two"), (other_worker, "three")):
        with pytest.raises(Halt, match=phrase):
            ask(each, text)
    assert (len(bench.requests), bench.clock.elapsed) == (2, 0)
    assert ask(other_worker, "cached")[1].cache_hits == 1
    assert ask(bench.judge(run="next"), "one")[1].calls == 1


def test_a_closed_port_halts_within_seconds(bench):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        judge = bench.judge(url=url)
        for text in ("one", "two"):
            with pytest.raises(Halt, match=f"{url} answers no request: it could not be reached"):
                ask(judge, text)
    assert bench.clock.elapsed < 5


@pytest.mark.parametrize(
    ("reply", "most", "phrase"),
    [
        (HANG, 2, "timed out after 0.05 s"),
        (DROP, 5, "could not be reached"),
        (error(503), 5, "HTTP 503"),
        (error(429), 9, "--rag-judge-rpm"),
        (error(429, headers={"Retry-After": "0"}), 9, "--rag-judge-rpm"),
    ],
    ids=["hangs", "drops", "fails", "throttles", "throttles-briefly"],
)
def test_a_server_that_serves_nothing_halts_the_run_at_its_first_case(bench, reply, most, phrase):
    judge = bench.judge([reply], timeout=0.05 if reply is HANG else 60)
    for text in ("one", "two", "three"):
        with pytest.raises(Halt, match=phrase):
            ask(judge, text)
    assert len(bench.requests) <= most


@pytest.mark.parametrize("reply", [DROP, error(500)], ids=["drops", "fails"])
def test_rows_that_are_too_much_for_a_live_server_fail_alone(bench, reply):
    judge = bench.judge(lambda request: reply if "hard" in request.text else GOOD)
    results = outcomes([judge], [f"hard {n}" for n in range(6)])
    assert {type(result) for result in results} == {JudgeFailure}
    assert ask(judge, "easy")[0].score == 1


def time_out_for(word, monkeypatch):
    """Requests that hold the word time out in no real time. Gives the timeouts that ran out."""
    spent, send = [], Transport.send

    async def time_out(self, body, timeout):
        if word not in str(body):
            return await send(self, body, timeout)
        spent.append(timeout)
        return RequestError(Kind.TIMEOUT, "it timed out")

    monkeypatch.setattr(Transport, "send", time_out)
    return spent


@pytest.mark.parametrize("to_the_probe", [GOOD, DROP], ids=["answered", "not-understood"])
def test_a_request_that_is_never_answered_times_out_alone(bench, monkeypatch, to_the_probe):
    time_out_for("hard", monkeypatch)
    judge = bench.judge(lambda request: GOOD if "easy" in request.text else to_the_probe)
    with pytest.raises(JudgeFailure, match="timed out") as caught:
        ask(judge, "hard")
    assert caught.value.usage.notices == [ABANDONED]
    assert ask(bench.judge(), "easy")[0].score == 1


@pytest.mark.parametrize(("served", "seconds"), [(False, [60, 10]), (True, [60, 60, 10])])
def test_only_a_server_that_has_served_gets_a_second_timeout(bench, monkeypatch, served, seconds):
    judge = bench.judge()
    if served:
        ask(judge, "one")
    spent = time_out_for("", monkeypatch)
    with pytest.raises(Halt, match="answers no request"):
        ask(judge, "two")
    assert spent == seconds


def test_a_reply_that_trickles_for_ever_still_meets_the_deadline(bench):
    judge = bench.judge([TRICKLE], timeout=0.1)
    (result,) = outcomes([judge], ["one"])
    assert "timed out" in str(result)


@pytest.mark.parametrize("failure", [DROP, error(502), error(408), error(200), error(429)])
def test_a_passing_failure_is_retried_after_a_growing_wait(bench, failure):
    verdict, usage = ask(bench.judge([failure, failure, GOOD]))
    assert (verdict.score, usage.calls, usage.input_tokens) == (1, 3, 100)
    assert 1.5 <= bench.clock.elapsed < 2


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": "7"},
        {"retry-after-ms": "7000", "Retry-After": "60"},
        {"Retry-After": formatdate(FakeClock().start + 7, usegmt=True)},
    ],
    ids=["seconds", "milliseconds", "date"],
)
def test_retry_after_is_honoured(bench, headers):
    ask(bench.judge([error(429, headers=headers), GOOD]))
    assert bench.clock.elapsed == pytest.approx(7)


@pytest.mark.parametrize("value", ["soon", "-1", "nan"])
def test_a_retry_after_that_cannot_be_read_is_an_ordinary_wait(bench, value):
    ask(bench.judge([error(429, headers={"Retry-After": value}), GOOD]))
    assert 0.5 <= bench.clock.elapsed < 1


def test_retry_after_holds_back_the_other_workers_too(bench, monkeypatch):
    throttled = bench.judge([error(429, headers={"Retry-After": "7"}), GOOD])
    with monkeypatch.context() as patch:
        patch.setattr(bench.clock, "sleep", lambda _: pytest.exit("interrupted"))
        with pytest.raises(pytest.exit.Exception):
            ask(throttled, "one")
    ask(bench.judge(), "two")
    assert bench.clock.elapsed == pytest.approx(7)


def test_a_throttled_request_keeps_its_place_while_others_are_served(bench):
    other_worker = bench.judge()

    def reply(request):
        if request.asked != "unlucky" or request.number >= 40:
            return GOOD
        ask(other_worker, f"lucky {request.number}")
        return error(429, headers={"Retry-After": "1"})

    assert ask(bench.judge(reply), "unlucky")[1].calls == 21


def test_the_rate_limit_covers_all_workers_together(bench):
    arrivals = []

    def reply(_):
        arrivals.append(bench.clock.time())
        return GOOD

    workers = [bench.judge(reply, rpm=30) for _ in range(4)]
    for number in range(32):
        ask(workers[number % 4], str(number))
    assert 60 < arrivals[30] - arrivals[0] < 63
    assert min(later - earlier for earlier, later in itertools.pairwise(arrivals)) >= 2


def test_the_budget_covers_all_workers_together_and_the_next_run_goes_on(bench):
    results = outcomes([bench.judge(budget=10) for _ in range(3)], range(16))
    halts = [str(result) for result in results if isinstance(result, Halt)]
    assert (len(bench.requests), len(halts)) == (10, 6)
    assert all("budget of 10 calls is spent" in halt for halt in halts)
    total = JudgeUsage.total(outcomes([bench.judge(budget=6, run="next")], range(16)))
    assert (total.calls, total.cache_hits) == (6, 10)


@pytest.mark.parametrize("budget", [0, 2])
def test_retries_count_against_the_budget(bench, budget):
    with pytest.raises(Halt, match="--rag-judge-budget"):
        ask(bench.judge(["garbage"], budget=budget))
    assert len(bench.requests) == budget


def test_the_budget_outlives_the_store(bench):
    judge = bench.judge(budget=2)
    ask(judge, "one")
    ask(judge, "two")
    bench.store.close()
    bench.store.path.write_bytes(b"damaged" * 100)
    with pytest.raises(Halt, match="budget"):
        ask(judge, "three")


def test_cost_follows_from_the_user_s_prices_and_a_cache_hit_is_free(bench):
    judge = bench.judge(["garbage", GOOD], prices=(0.15, 0.60))
    assert ask(judge)[1].cost == pytest.approx((200 * 0.15 + 20 * 0.60) / 1e6)
    assert ask(judge)[1] == JudgeUsage(cache_hits=1, input_tokens=0, output_tokens=0, cost=0)


def test_without_prices_tokens_are_known_and_cost_is_not(bench):
    assert ask(bench.judge())[1] == JudgeUsage(
        calls=1, input_tokens=100, output_tokens=10, cost=None
    )


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": "many", "completion_tokens": -1}])
def test_a_reply_without_token_counts_costs_an_unknown_amount(bench, usage):
    _, found = ask(bench.judge([completion(GOOD, usage=usage)], prices=(1, 1)))
    assert (found.input_tokens, found.cost, found.notices) == (None, None, [UNCOUNTED])


@pytest.mark.parametrize(
    ("counts", "written"),
    [
        ({"completion_tokens": 10, "total_tokens": 300}, 200),
        ({"total_tokens": 300}, 200),
        ({"completion_tokens": 10, "total_tokens": 0}, 10),
        (
            {
                "completion_tokens": 200,
                "total_tokens": 300,
                "completion_tokens_details": {"reasoning_tokens": 190},
            },
            200,
        ),
    ],
    ids=["gemini", "only-a-total", "no-total", "openai"],
)
def test_thinking_is_priced_as_output_once(bench, counts, written):
    reply = completion(GOOD, usage={"prompt_tokens": 100, **counts})
    _, usage = ask(bench.judge([reply], prices=(1, 10)))
    assert (usage.input_tokens, usage.output_tokens) == (100, written)
    assert usage.cost == pytest.approx((100 + 10 * written) / 1e6)
