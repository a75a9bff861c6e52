"""The CPU time that the judge client and the store add to a case.

python benchmarks/client_cost.py
"""

import asyncio
import multiprocessing
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel

from pytest_rag.base import calls
from pytest_rag.judge.client import Judge, JudgeOptions
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.report import Report, Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.model.score import Score
from pytest_rag.store.database import Store
from pytest_rag.store.history import record
from pytest_rag.store.responses import SavedResponses

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.judge_server import JudgeServer

CALLS = 1000
AT_ONCE = 32
CASES = 100_000


class Verdict(BaseModel):
    reason: str
    score: float


def serve(pipe):
    def reply(_):
        time.sleep(0.2)
        return {"reason": "It agrees. " * 15, "score": 1}

    with JudgeServer(reply) as server:
        pipe.send(server.url)
        pipe.recv()


def timed(name, count, work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name}: {cpu / count * 1e6:,.0f} us of CPU each; {wall:.2f} s for {count:,}")


def on_the_loop(name, ask):
    """`ask` takes the messages and the number of the task that asks."""
    prompts = ([{"role": "user", "content": f"{n} {'word ' * 400}"}] for n in range(CALLS))

    async def ask_in_turn(task):
        for messages in prompts:
            await ask(messages, task)

    async def ask_all():
        await asyncio.gather(*map(ask_in_turn, range(AT_ONCE)))

    timed(name, CALLS, lambda: calls.start(ask_all()).result())


def measure_judge(store):
    pipe, far_end = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(far_end,), daemon=True).start()
    url = pipe.recv()
    judge = Judge(JudgeOptions(model="m", url=url), store, "run")
    first = judge.ask([{"role": "user", "content": "It imports and connects."}], Verdict)
    timed("the first request", 1, lambda: calls.run(first))
    on_the_loop("judge, not cached", lambda messages, _: judge.ask(messages, Verdict))
    on_the_loop("judge, cached", lambda messages, _: judge.ask(messages, Verdict))

    import httpx

    clients = [httpx.AsyncClient() for _ in range(AT_ONCE)]
    on_the_loop("httpx alone", lambda messages, task: clients[task].post(url, json=messages))


def measure_store(store):
    ids = [uuid.uuid4().hex[:16] for _ in range(CASES)]
    replies = SavedResponses(store, "suite")
    replies.begin("run", {}, resume=False)
    timed("saving a response", CASES, lambda: [replies.put(name, 0, "x" * 200) for name in ids])
    scores = dict.fromkeys(("em", "f1", "match"), Score(0.5))
    cases = [CaseResult(id=name, question="?", status="passed", scores=scores) for name in ids]
    suite = Suite(id="suite", benchmark=BenchmarkInfo(name="made"), cases=cases)
    report = Report(verdict="passed", suites=[suite])
    timed("a case in the history", CASES, lambda: record(store, report))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        measure_judge(store)
        measure_store(store)
