import asyncio
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

from pytest_rag.base import calls
from pytest_rag.base.errors import Halt, UsageError
from pytest_rag.judge.errors import JudgeFailure
from pytest_rag.model.score import JudgeUsage
from pytest_rag.store import replies
from support.judge_bench import GOOD, ask
from support.judge_server import HANG, JudgeServer, error

WORKER = """
import sys
from pathlib import Path
sys.path[:] = {path!r}
from pytest_rag.judge.client import Judge, JudgeOptions
from pytest_rag.store.database import Store
from support.judge_bench import ask
judge = Judge(JudgeOptions(model="judge", url={url!r}), Store(Path({folder!r})), "run")
for number in range({count}):
    ask(judge, str(number))
print("httpx" in sys.modules)
"""


def start_worker(bench, count):
    script = WORKER.format(
        path=sys.path, url=bench.server.url, folder=str(bench.folder), count=count
    )
    return subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True)


def test_a_judge_touches_nothing_until_it_is_needed(bench):
    bench.judge(api_key="key")
    assert not bench.folder.exists()


def test_a_second_run_asks_only_what_has_changed(bench):
    first = bench.judge(lambda request: {"score": request.number / 100, "reason": request.text})
    before = [ask(first, f"answer {n}")[0] for n in range(20)]
    second = bench.judge(run="next", api_key="a new key", timeout=5, rpm=9000, prices=(1, 2))
    after = [ask(second, f"answer {n}" + "!" * (n >= 18)) for n in range(20)]
    assert [verdict for verdict, _ in after[:18]] == before[:18]
    total = JudgeUsage.total(usage for _, usage in after)
    assert (total.calls, total.cache_hits, len(bench.requests)) == (2, 18, 22)


def test_each_repeat_is_a_sample_of_its_own(bench):
    judge = bench.judge([{"score": 0.2}, {"score": 0.6}, {"score": 1.0}])
    for _ in range(2):
        assert [ask(judge, repeat=n)[0].score for n in range(3)] == [0.2, 0.6, 1.0]
    assert len(bench.requests) == 3


def test_all_that_shapes_a_reply_is_in_the_key(bench):
    class Verdict(BaseModel):
        score: float

    judge, url = bench.judge(), bench.server.url
    with JudgeServer([GOOD]) as other:
        asked = [
            ask(judge),
            ask(judge, "Is it Lyon?"),
            ask(judge, model="other"),
            ask(judge, shape=Verdict),
            calls.run(judge.ask([{"role": "system", "content": "Is it Paris?"}], Verdict)),
            ask(bench.judge(url=other.url)),
            ask(bench.judge(url=f"{url}?route=b")),
            ask(bench.judge(parameters={"temperature": 1})),
            ask(bench.judge(parameters={"temperature": None})),
            ask(bench.judge(parameters={"response_format": None})),
        ]
    assert [usage.calls for _, usage in asked] == [1] * 10
    for same in (f"{url}/", f"{url}/chat/completions", f"{url}?key=k", url.replace("//", "//a:b@")):
        assert ask(bench.judge(url=same))[1].cache_hits == 1


def test_no_lock_file_outlives_its_request(bench):
    judge = bench.judge([GOOD, error(413)])
    ask(judge, "answered")
    with pytest.raises(JudgeFailure):
        ask(judge, "failed")
    assert list((bench.folder / "locks").iterdir()) == []


def test_errors_are_never_cached(bench):
    judge = bench.judge(["garbage"] * 3 + [error(400, code="content_filter"), GOOD])
    for _ in range(2):
        with pytest.raises(JudgeFailure):
            ask(judge)
    assert ask(judge)[1].calls == 1


def test_a_cached_reply_that_no_longer_passes_is_asked_for_again(bench):
    def needs_reason(verdict):
        if not verdict.reason:
            raise ValueError("it gives no reason")

    judge = bench.judge([{"score": 0}, GOOD])
    ask(judge)
    assert [ask(judge, check=needs_reason)[1].calls for _ in range(2)] == [1, 0]


def watch_for_waiters(monkeypatch, count):
    """An event that is set once this many questions have found their lock taken."""
    waiting, all_wait, try_lock = set(), threading.Event(), replies._try_lock

    def watched(path):
        if not (held := try_lock(path)) and threading.current_thread() is loop_thread:
            waiting.add(asyncio.current_task())
            if len(waiting) == count:
                all_wait.set()
        return held

    async def current_thread():
        return threading.current_thread()

    loop_thread = calls.start(current_thread()).result()
    monkeypatch.setattr(replies, "_try_lock", watched)
    return all_wait


@pytest.mark.parametrize("first_fails", [False, True])
def test_identical_requests_in_flight_are_paid_for_once(bench, monkeypatch, first_fails):
    all_wait = watch_for_waiters(monkeypatch, 5)

    def reply(request):
        assert all_wait.wait(60)
        return error(413) if first_fails and request.number == 0 else GOOD

    workers = [bench.judge(reply), bench.judge()]
    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(ask, judge) for judge in workers * 3]
    total = JudgeUsage.total(each.result()[1] for each in futures if not each.exception())
    assert (total.calls, total.cache_hits) == (1, 5 - first_fails)
    assert len(bench.requests) == 1 + first_fails


@pytest.mark.parametrize("reply", [error(401), "garbage"], ids=["halt", "budget"])
def test_a_run_that_waits_for_another_goes_on_when_the_other_stops(bench, monkeypatch, reply):
    is_waiting = watch_for_waiters(monkeypatch, 1)
    first = bench.judge(
        lambda request: GOOD if request.number else is_waiting.wait(60) and reply, budget=1
    )
    with ThreadPoolExecutor(1) as pool:
        stopped = pool.submit(ask, first)
        bench.server.wait_for(1)
        assert ask(bench.judge(run="other"))[1].calls == 1
    assert isinstance(stopped.exception(), Halt)


def test_another_process_holds_up_only_its_own_request_and_only_while_it_lives(bench, monkeypatch):
    is_waiting = watch_for_waiters(monkeypatch, 1)
    judge = bench.judge([HANG, GOOD], run="other")
    with ThreadPoolExecutor(1) as pool, start_worker(bench, 1) as worker:
        try:
            bench.server.wait_for(1)
            same = pool.submit(ask, judge, "0")
            assert is_waiting.wait(60)
            ask(judge, "unrelated")
            assert [request.asked for request in bench.requests] == ["0", "unrelated"]
        finally:
            worker.kill()
    assert same.result()[1].calls == 1


def test_a_process_that_never_finishes_is_not_waited_for_for_ever(bench, monkeypatch):
    lock = replies.ReplyCache.lock
    monkeypatch.setattr(
        replies.ReplyCache, "lock", lambda self, key, patience: lock(self, key, 0.1)
    )
    judge = bench.judge([HANG, GOOD], run="other")
    with start_worker(bench, 1) as worker:
        try:
            bench.server.wait_for(1)
            assert ask(judge, "0")[1].calls == 1
            assert (worker.poll(), len(bench.requests)) == (None, 2)
        finally:
            worker.kill()


def test_a_killed_worker_loses_only_the_request_in_flight(bench, tmp_path):
    survivor = bench.judge([GOOD] * 7 + [HANG, GOOD])
    ask(survivor, "before")
    with start_worker(bench, 10) as worker:
        bench.server.wait_for(8)
        worker.kill()
    bench.store.close()
    moved = shutil.copytree(bench.folder, tmp_path / "moved")
    assert [ask(survivor, str(n))[1].calls for n in range(10)] == [0] * 6 + [1] * 4
    bench.folder = moved
    elsewhere = bench.judge(run="next")
    ask(elsewhere, "unrelated")
    assert list((moved / "locks").iterdir()) == []
    assert [ask(elsewhere, str(n))[1].calls for n in range(10)] == [0] * 6 + [1] * 4


def test_two_runs_at_once_send_each_request_once(bench, monkeypatch):
    is_waiting = watch_for_waiters(monkeypatch, 1)
    judge = bench.judge(lambda _: is_waiting.wait(60) and GOOD, run="other")
    with start_worker(bench, 10) as worker:
        bench.server.wait_for(1)
        assert [ask(judge, str(n))[0].score for n in range(10)] == [1] * 10
        worker.communicate()
    assert (worker.returncode, len(bench.requests)) == (0, 10)


def test_a_run_that_is_wholly_cached_never_imports_httpx(bench):
    ask(bench.judge(), "0")
    assert start_worker(bench, 1).communicate()[0] == "False\n"


def test_a_store_that_cannot_be_written_stops_the_run_before_a_paid_call(bench):
    bench.folder.write_text("a file")
    with pytest.raises(UsageError, match="--rag-cache-dir"):
        bench.judge().check_ready()
    with pytest.raises(Halt, match="--rag-cache-dir"):
        ask(bench.judge())
    assert not bench.requests
