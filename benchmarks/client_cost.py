"""The CPU time that the judge client and the store add to a case.

python benchmarks/client_cost.py
"""

import multiprocessing
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import openai
from pydantic import BaseModel

from pytest_rag.judge.client import Judge, JudgeOptions
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.report import Report, Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.model.score import Score
from pytest_rag.store.database import Store
from pytest_rag.store.history import record
from pytest_rag.store.responses import Replies

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.judge_server import JudgeServer

CALLS = 1000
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


def on_threads(name, ask):
    ask([{"role": "user", "content": "The first request imports and connects."}])
    prompts = [[{"role": "user", "content": f"{n} {'word ' * 400}"}] for n in range(CALLS)]
    with ThreadPoolExecutor(32) as pool:
        timed(name, CALLS, lambda: list(pool.map(ask, prompts)))


def measure_judge(store):
    pipe, far_end = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(far_end,), daemon=True).start()
    url = pipe.recv()
    parse = openai.OpenAI(base_url=url, api_key="none").chat.completions.parse
    judge = Judge(JudgeOptions(model="m", url=url), store, "run")
    on_threads(
        "openai alone", lambda said: parse(model="m", messages=said, response_format=Verdict)
    )
    on_threads("judge, not cached", lambda said: judge.ask(said, Verdict))
    on_threads("judge, cached", lambda said: judge.ask(said, Verdict))


def measure_store(store):
    ids = [uuid.uuid4().hex[:16] for _ in range(CASES)]
    replies = Replies(store, "suite")
    replies.begin("run", {}, resume=False)
    timed("keeping a reply", CASES, lambda: [replies.put(name, 0, "x" * 200) for name in ids])
    scores = dict.fromkeys(("em", "f1", "match"), Score(0.5))
    cases = [CaseResult(id=name, question="?", status="passed", scores=scores) for name in ids]
    suite = Suite(id="suite", benchmark=BenchmarkInfo(name="made"), cases=cases)
    report = Report(verdict="passed", suites=[suite])
    timed("a case in the history", CASES, lambda: record(store, report))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        measure_judge(store)
        measure_store(store)
