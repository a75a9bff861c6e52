"""Times whole processes side by side: pytest-rag, bare pytest, pydantic-evals and deepeval.

    python benchmarks/speed.py [WORK ...] [--rounds N] [--peers PYTHON]

Each figure is the median of its rounds, and the rounds of one comparison alternate. `--peers`
names a Python that has pydantic-evals and deepeval. Linux and macOS only.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

WAIT, WAITING_CASES, CONCURRENCY = 0.2, 1000, 32
IDEAL = WAIT * WAITING_CASES / CONCURRENCY

SYSTEM = """
import asyncio, json, time
from collections import Counter

def rows():
    return [json.loads(line) for line in open("golden.jsonl")]

def f1(answer, gold):
    shared = sum((Counter(answer.split()) & Counter(gold.split())).values())
    return 2 * shared / len(answer.split() + gold.split())

def instant(question):
    return "the answer is " + question.split()[-1]

def half_wrong(question):
    return instant(question) if int(question.split()[-1]) % 2 else "something else"

def with_contexts(question):
    texts = [f"{rank} {question} ".ljust(1000, "x") for rank in range(10)]
    return {"answer": instant(question), "contexts": texts}

def sleeping(question):
    time.sleep(0.2)
    return instant(question)

async def awaiting(question):
    await asyncio.sleep(0.2)
    return instant(question)
"""
OVER_HTTP = """
import openai

client = openai.OpenAI(base_url="{url}", api_key="none")

def answer(question):
    messages = [{{"role": "user", "content": question}}]
    return client.chat.completions.create(model="model", messages=messages)
"""
CONFTEST = """
import pytest, bot

@pytest.fixture(scope="session")
def rag_system():
    return bot.{system}
"""
BARE = """
import pytest, bot

@pytest.mark.parametrize("row", bot.rows(), ids=lambda row: row["id"])
def test_row(row):
    if bot.f1(bot.{system}(row["question"]), row["answer"]) < 0.6:
        pytest.fail("a miss", pytrace=False)
"""
PYDANTIC_EVALS = """
import bot
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator

class F1(Evaluator):
    def evaluate(self, ctx):
        return bot.f1(ctx.output, ctx.expected_output)

cases = [Case(name=r["id"], inputs=r["question"], expected_output=r["answer"]) for r in bot.rows()]
dataset = Dataset(name="golden", cases=cases, evaluators=[F1()])
report = dataset.evaluate_sync(bot.{system}, max_concurrency=32)
assert len(report.cases) == len(cases)
report.print()
"""
DEEPEVAL = """
import pytest, bot
from deepeval import assert_test
from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase

class F1(BaseMetric):
    threshold = 0.6
    def measure(self, case, *_, **__):
        self.score = bot.f1(case.actual_output, case.expected_output)
        return self.score
    async def a_measure(self, case, *_, **__):
        return self.measure(case)
    def is_successful(self):
        return self.score >= self.threshold

@pytest.mark.parametrize("row", bot.rows(), ids=lambda row: row["id"])
def test_row(row):
    answer = bot.{system}(row["question"])
    case = LLMTestCase(input=row["question"], actual_output=answer, expected_output=row["answer"])
    assert_test(case, [F1()])
"""
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith(("PYTEST", "CI"))},
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_DISABLE_DOTENV": "1",
    "PYTHONDONTWRITEBYTECODE": "",
}
PYTEST = [sys.executable, "-m", "pytest", "-q"]


@dataclass
class Program:
    command: list
    files: dict = field(default_factory=dict)
    cases: int = 0
    exit: int = 0


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float


def ours(system, cases, *arguments, exit=0):
    rules = ["--rag-benchmark=golden.jsonl", "--rag-metric=f1", "--rag-threshold=f1=0.6"]
    files = {"conftest.py": CONFTEST.format(system=system)}
    return Program([*PYTEST, "-p", "rag", *rules, *arguments], files, cases, exit)


def bare(system, cases, exit=0):
    return Program(
        [*PYTEST, "--tb=no", "-rN"], {"test_bare.py": BARE.format(system=system)}, cases, exit
    )


def measure(program):
    folder = Path(tempfile.mkdtemp())
    rows = (
        {"id": f"c{n}", "question": f"what is number {n}", "answer": f"the answer is {n}"}
        for n in range(program.cases)
    )
    golden = "".join(json.dumps(row) + "\n" for row in rows)
    files = {"pytest.ini": "", "bot.py": SYSTEM, "golden.jsonl": golden, **program.files}
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    with (folder / "output.log").open("w") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            program.command, cwd=folder, env=ENVIRONMENT, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != program.exit:
        sys.exit(f"{program.command} exited {process.returncode}; see {folder}/output.log")
    shutil.rmtree(folder)
    megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / megabyte)


def compare(rounds, **programs):
    samples = [{name: measure(each) for name, each in programs.items()} for _ in range(rounds)]
    costs = {}
    for name in programs:
        parts = zip(*(vars(sample[name]).values() for sample in samples), strict=True)
        cost = costs[name] = Cost(*map(statistics.median, parts))
        print(f"  {name:<22}{cost.wall:8.3f} s{cost.cpu:9.3f} s CPU{cost.megabytes:7.0f} MB")
    return costs


def target(subject, value, most):
    print(f"  {subject}: {value:.2f}, at most {most}: {'met' if value <= most else 'MISSED'}")


class SlowJudge(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(WAIT)
        message = {"content": json.dumps({"reasoning": "The answer is right.", "correct": True})}
        body = json.dumps({"choices": [{"finish_reason": "stop", "message": message}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def slow_judge():
    ThreadingHTTPServer.request_queue_size = 256
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowJudge) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def waiting(rounds, peers):
    """1,000 cases of 200 ms, 32 at a time"""
    for system in ("sleeping", "awaiting"):
        programs = {system: ours(system, WAITING_CASES, f"--rag-concurrency={CONCURRENCY}")}
        if peers:
            script = {"run.py": PYDANTIC_EVALS.format(system=system)}
            programs["pydantic_evals"] = Program([peers, "run.py"], script, WAITING_CASES)
        costs = compare(rounds, **programs)
        target("times the ideal", costs[system].wall / IDEAL, 1.15)
        if peers:
            target("times pydantic-evals", costs[system].wall / costs["pydantic_evals"].wall, 1)


def judged(rounds, peers):
    """The same, with a judge of 200 ms"""
    with slow_judge() as url:
        judge = ("--rag-metric=correctness", "--rag-judge=judge", f"--rag-judge-url={url}")
        program = ours("awaiting", WAITING_CASES, f"--rag-concurrency={CONCURRENCY}", *judge)
        target("times the ideal", compare(rounds, ours=program)["ours"].wall / IDEAL, 1.4)


def replayed(rounds, peers):
    """1,000 cases of 200 ms through the openai SDK, one at a time, live and then replayed"""
    with slow_judge() as url, tempfile.TemporaryDirectory() as folder:
        flags = ["--rag-benchmark=golden.jsonl", "--rag-system=app:answer"]
        flags += ["--rag-metric=f1", f"--rag-replay={url.split('/')[2]}"]

        def program(use):
            command = [*PYTEST, "-p", "rag", *flags, f"--rag-{use}={folder}/baseline.json"]
            return Program(command, {"app.py": OVER_HTTP.format(url=url)}, WAITING_CASES)

        live = compare(1, live=program("save-baseline"))["live"]
        again = compare(rounds, replayed=program("baseline"))["replayed"]
    target("twentieths of the live run's time", 20 * again.wall / live.wall, 1)


def passing(rounds, peers):
    """10,000 instant cases that pass"""
    costs = compare(rounds, ours=ours("instant", 10_000), bare=bare("instant", 10_000))
    target("times bare pytest's CPU", costs["ours"].cpu / costs["bare"].cpu, 1.6)
    target("MB", costs["ours"].megabytes, 200)
    if peers:
        script = {"run.py": PYDANTIC_EVALS.format(system="instant")}
        test = {"test_peer.py": DEEPEVAL.format(system="instant")}
        compare(
            1,
            pydantic_evals=Program([peers, "run.py"], script, 10_000),
            deepeval=Program([peers, "-m", "pytest", "-q"], test, 10_000),
        )


def missing(rounds, peers):
    """10,000 instant cases, half of which miss"""
    costs = compare(
        rounds, ours=ours("half_wrong", 10_000, exit=1), bare=bare("half_wrong", 10_000, exit=1)
    )
    target("times bare pytest's CPU", costs["ours"].cpu / costs["bare"].cpu, 2)


def scale(rounds, peers):
    """100,000 cases against 10,000"""
    costs = compare(rounds, small=ours("instant", 10_000), large=ours("instant", 100_000))
    target("times the time", costs["large"].wall / costs["small"].wall, 11)
    target("times the memory", costs["large"].megabytes / costs["small"].megabytes, 11)


def contexts(rounds, peers):
    """10,000 cases with ten 1 KB contexts each"""
    target("MB", compare(rounds, ours=ours("with_contexts", 10_000))["ours"].megabytes, 600)


def demo(rounds, peers):
    """The demo, start to exit"""
    program = Program([*PYTEST, "-p", "rag", "--rag-benchmark=demo", "--rag-system=bm25"])
    target("seconds", compare(3 * rounds, ours=program)["ours"].wall, 1.5)


def unused(rounds, peers):
    """One unrelated test, with and without the plugin"""
    test = {"test_plain.py": "def test_plain(): pass"}
    autoload = ["env", "-u", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", *PYTEST]
    loaded, absent = Program(autoload, test), Program([*autoload, "-p", "no:rag"], test)
    costs = compare(20 * rounds, loaded=loaded, absent=absent)
    target("ms", 1000 * (costs["loaded"].wall - costs["absent"].wall), 15)


WORK = {
    work.__name__: work
    for work in (waiting, judged, replayed, passing, missing, scale, contexts, demo, unused)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=WORK, help=f"any of {', '.join(WORK)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers")
    options = parser.parse_args()
    for name in options.work:
        print(WORK[name].__doc__, flush=True)
        WORK[name](options.rounds, options.peers)
