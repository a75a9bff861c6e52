"""What the runner offers to the rest of the engine."""

import asyncio
import re
import threading
import time
from contextlib import closing

import pytest

import pytest_rag
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.plan import Task, plan_suite
from pytest_rag.run.runner import Runner
from pytest_rag.run.session import Run
from pytest_rag.settings.resolution import standalone_settings
from support import quiz


@pytest.mark.parametrize("concurrency", [1, 3])
def test_a_case_can_be_asked_again_once_its_result_is_known(project, concurrency):
    project.rows(quiz.rows(3))
    settings = standalone_settings(benchmark="golden.jsonl", metric="em", concurrency=concurrency)
    asked = []

    def answer(question):
        asked.append(question)
        return "a0" if question == "q 0" and asked.count(question) == 2 else "no"

    with closing(Run(settings, Catalog.discover(conftest=False))) as run:
        plan = plan_suite(run, "test", settings)
        queue = [Task(plan, case, plan.case_metrics) for case in plan.dataset.cases]
        runner = Runner(run, plan, queue)
        runner.use(answer)
        again = [Task(plan, queue[0].case, plan.case_metrics, range(n, n + 1)) for n in (1, 2)]
        tasks = [queue[0], again[0], queue[0], queue[1], queue[2], again[1]]
        scores = [runner.result(task, queue).scores["em"].value for task in tasks]
        runner.stop()
    assert scores == [0, 1, 0, 0, 0, 0]
    assert sorted(asked) == ["q 0", "q 0", "q 0", "q 1", "q 2"]


def test_async_calls_in_flight_hold_no_thread(project):
    project.rows(quiz.rows(64))
    before, in_flight, threads = threading.active_count(), [], []

    async def answer(question):
        in_flight.append(question)
        while len(in_flight) < 64:
            await asyncio.sleep(0.001)
        threads.append(threading.active_count())
        return ""

    pytest_rag.evaluate(answer, "golden.jsonl", concurrency=64, timeout=quiz.PATIENCE)
    assert threads[0] - before < 8


def test_an_async_system_that_blocks_its_loop_still_times_out(project):
    project.rows(quiz.rows(2))
    released = threading.Event()

    async def answer(question):
        released.wait(quiz.PATIENCE)
        return "a0"

    try:
        report = pytest_rag.evaluate(answer, "golden.jsonl", concurrency=2, timeout=0.05)
    finally:
        released.set()
    assert [case.error_kind for case in report.suites[0].cases] == ["system"] * 2


@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_stop_iteration_is_reported_as_itself(project, concurrency):
    project.rows(quiz.rows(1))

    def answer(question):
        return next(iter([]))

    report = pytest_rag.evaluate(answer, "golden.jsonl", concurrency=concurrency)
    error = report.suites[0].cases[0].error
    assert error.startswith("The system raised StopIteration\n")
    assert error.endswith("in answer")


def test_a_lazy_result_is_read_on_the_thread_that_made_it(project):
    project.rows(quiz.rows(200, doc_ids=lambda n: ["here"]))

    class System:
        def retrieve(self, question):
            maker = threading.current_thread()
            return ({"doc_id": "here" if threading.current_thread() is maker else "x"} for _ in "1")

    report = pytest_rag.evaluate(System(), "golden.jsonl", metric="hit@1", concurrency=8)
    assert report.suites[0].metrics["hit@1"].mean == 1


def test_the_system_and_the_metrics_share_no_thread(project):
    project.rows(quiz.rows(40))
    asking, scoring = set(), set()

    @pytest_rag.metric
    def spy(answer):
        scoring.add(threading.current_thread())
        return 1

    def answer(question):
        asking.add(threading.current_thread())
        return ""

    pytest_rag.evaluate(answer, "golden.jsonl", metric="spy", concurrency=4)
    assert 0 < len(asking) <= 4
    assert asking.isdisjoint(scoring)


def test_a_timeout_holds_while_the_clock_is_frozen(project, monkeypatch):
    project.rows(quiz.rows(2))
    released, now = threading.Event(), time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: now)
    try:
        report = pytest_rag.evaluate(
            lambda question: str(released.wait(quiz.PATIENCE)),
            "golden.jsonl",
            concurrency=2,
            timeout=0.05,
        )
        assert [case.latency for case in report.suites[0].cases] == [None, None]
        assert report.run.seconds < quiz.PATIENCE
    finally:
        released.set()


def test_a_sync_system_runs_where_tests_may_open_no_socket(project):
    forbidding = """
        import socket
        def pytest_runtest_setup(): socket.socketpair = None
    """
    quiz.prepare(project, 4, extra=forbidding)
    project.run(quiz.BENCHMARK, "--rag-concurrency=2", subprocess=True).agrees("passed")


def test_what_an_inner_run_prints_stays_with_the_outer_case(project):
    body = """
        inner = lambda question: print(f"inner of {n}") or ""
        pytest_rag.evaluate(inner, "demo", limit=1, cache_dir=f"cache{n}")
    """
    quiz.prepare(project, 2, body)
    run = project.run(quiz.BENCHMARK, "--rag-concurrency=2", "-rP").agrees("passed")
    assert re.findall(r"inner of \d", run.output) == ["inner of 0", "inner of 1"]
