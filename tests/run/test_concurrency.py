import asyncio
import json
import threading
from concurrent.futures.thread import _threads_queues
from functools import partial

import pytest

import pytest_rag
from pytest_rag.base.calls import call, run
from support import quiz
from support.quiz import BENCHMARK

# No call returns until four are in flight, so a run that does not overlap them can't pass.
IN_FLIGHT = """
    lock, flying, most = threading.Lock(), set(), [0]

    def enter(n):
        with lock:
            flying.add(n)
            most[0] = max(most[0], len(flying))
            note(len(flying), "flying.log")
"""
BODIES = {
    "def": "enter(n); until(lambda: most[0] >= 4); time.sleep(n % 3 / 500); flying.remove(n)",
    "async def": "enter(n); await asyncio.to_thread(until, lambda: most[0] >= 4); flying.remove(n)",
}
MIXED = "\nif n % 5 == 0: return 'no'\nif n == 7: raise OSError('down')"
RULES = ("--rag-threshold=em=1", "--rag-gate=pass_rate>=0.5", "--rag-max-errors=1")


@pytest.mark.parametrize(("kind", "workers"), [("def", 0), ("async def", 0), ("async def", 2)])
def test_calls_overlap_up_to_the_limit_and_change_no_result(project, kind, workers):
    quiz.prepare(project, 60, MIXED)
    serial = quiz.outcomes(project.run(BENCHMARK, *RULES).report)
    quiz.calls(project)
    quiz.system(project, BODIES[kind] + MIXED, extra=IN_FLIGHT, kind=kind)
    run = project.run(BENCHMARK, *RULES, "--rag-concurrency=4", "-n", workers).agrees("passed")
    assert quiz.outcomes(run.report) == serial
    assert quiz.calls(project) == list(range(60))
    assert max(map(int, quiz.noted(project, "flying.log"))) == 4


def test_latency_is_only_the_time_inside_the_call(project):
    body = """
        started = time.perf_counter()
        time.sleep(0.01)
        return Response("", metadata={"started": started, "ended": time.perf_counter()})
    """
    quiz.prepare(project, 16, body)
    cases = project.run(BENCHMARK, "--rag-concurrency=2").suite["cases"]
    first_start = min(case["metadata"]["started"] for case in cases)
    assert min(case["latency"] for case in cases) >= 0.01
    since_the_start = [case["metadata"]["ended"] - first_start for case in cases]
    assert any(
        case["latency"] < waited
        for case, waited in zip(cases[8:], since_the_start[8:], strict=True)
    )


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_output_stays_with_its_own_case(project, kind):
    # Case 2 speaks between two items, when pytest captures nothing.
    body = """
        if n == 2: until(between_items.is_set)
        print(f"printed {n}."); print(f"complained {n}.", file=sys.stderr)
        logging.getLogger("bot").warning(f"logged {n}.")
        spoken.add(n)
    """
    if kind != "def":
        body = body.replace("until(", "await asyncio.to_thread(until, ")
    extra = """
        import logging
        between_items, spoken = threading.Event(), set()
        def pytest_runtest_logreport(report):
            if report.when == "teardown":
                words = " ".join(text for _, text in report.sections).split()
                note(" ".join(word for word in words if word.endswith(".")), "sections.log")
                between_items.set()
                until(lambda: 2 in spoken)
    """
    quiz.prepare(project, 8, body, extra=extra, kind=kind)
    project.run(BENCHMARK, "--rag-concurrency=2").agrees("passed")
    assert quiz.noted(project, "sections.log") == [f"{n}. {n}. {n}." for n in range(8)]


def test_a_case_that_kills_its_worker_is_not_asked_ahead_again(project):
    body = """
        if n == 3: os._exit(1)
        if os.environ["PYTEST_XDIST_WORKER"] == "gw0": time.sleep(600)
    """
    quiz.prepare(project, 4, body)
    run = project.run(BENCHMARK, "--rag-concurrency=4", "-n", "1").agrees("failed")
    assert quiz.calls(project).count(3) == 2
    assert quiz.statuses(run) == ["errored", "passed", "passed", "errored"]


def test_under_loadgroup_too_a_dead_worker_costs_one_case(project):
    quiz.prepare(project, 2, "if n == 0: os._exit(1)")
    run = project.run(BENCHMARK, "-n", "1", "--dist=loadgroup").agrees("failed")
    assert (quiz.statuses(run), quiz.calls(project)) == (["errored", "passed"], [0, 1])


def test_skipped_and_deselected_cases_are_not_asked(project):
    skipping = """
        def pytest_collection_modifyitems(items):
            items[2].add_marker(pytest.mark.skipif(True, reason="costly"))
            items[3].add_marker(pytest.mark.skipif(False, reason="costly"))
    """
    quiz.prepare(project, 6, extra=skipping)
    project.run(BENCHMARK, "--rag-concurrency=4", "--deselect=conftest.py::test_rag[c4]")
    assert quiz.calls(project) == [0, 1, 3, 5]


def test_exit_first_stops_asking(project):
    quiz.prepare(project, 200, "if n == 3: return 'no'")
    project.run(BENCHMARK, "--rag-threshold=em=1", "--rag-concurrency=4", "-x").agrees("failed")
    assert len(quiz.calls(project)) <= 3 + 8


def test_exit_first_reaches_the_other_worker(project):
    body = """
        if n == 0: return "no"
        until(Path("failed").exists); time.sleep(0.05)
    """
    extra = """
        def pytest_runtest_logreport(report):
            if report.failed and hasattr(report, "node"): Path("failed").touch()
    """
    quiz.prepare(project, 2000, body, extra=extra)
    run = project.run(BENCHMARK, "--rag-threshold=em=1", "-n", "2", "-x")
    assert run.report["verdict"] == "failed"
    assert len(quiz.calls(project)) < 250  # xdist alone would let it finish its first 250.


def conversations(project):
    """Four corpora of four cases each, in LoCoMo's layout."""
    samples = [
        {
            "sample_id": f"talk{talk}",
            "conversation": {
                "session_1": [{"speaker": "A", "dia_id": "D1:1", "text": f"shelf {talk}"}]
            },
            "qa": [
                {
                    "question": f"q {n}",
                    "answer": f"shelf {talk}",
                    "evidence": ["D1:1"],
                    "category": 4,
                }
                for n in range(4)
            ],
        }
        for talk in range(4)
    ]
    project.write("talks.json", json.dumps(samples))
    quiz.conftest(project, SHELVES)
    return "--rag-benchmark=locomo", "--rag-data=talks.json"


SHELVES = """
    class System:
        def index(self, corpus):
            self.text = "shelf " + next(iter(corpus)).text.split("shelf ")[1][0]
            note(self.text)
            if self.text == "shelf 3": raise OSError("torn")
        def answer(self, question):
            time.sleep(0.002)
            return self.text

    @pytest.fixture(scope="session")
    def rag_system(): return System()
"""


@pytest.mark.parametrize(("concurrency", "workers"), [(1, 0), (3, 0), (3, 2)])
def test_each_corpus_is_indexed_once_and_a_failure_costs_only_its_cases(
    project, concurrency, workers
):
    arguments = (
        *conversations(project),
        "--rag-threshold=f1=1",
        f"--rag-concurrency={concurrency}",
    )
    run = project.run(*arguments, "-n", workers).agrees("failed")
    assert quiz.statuses(run) == ["passed"] * 12 + ["errored"] * 4
    assert sorted(quiz.noted(project)) == [f"shelf {n}" for n in range(4)]


def test_shards_keep_a_corpus_together(project):
    for shard in ("1/2", "2/2"):
        project.run(*conversations(project), f"--rag-shard={shard}")
    assert sorted(quiz.noted(project)) == [f"shelf {n}" for n in range(4)]


ATTACHING = """
    class System:
        def index(self, corpus):
            note("index")
            assert not list(corpus.directory.iterdir())
            (corpus.directory / "half").touch()
            if Path("die").exists():
                Path("die").unlink()
                os._exit(1)
            (corpus.directory / "whole").touch()
        def attach(self, corpus):
            note("attach")
            assert (corpus.directory / "whole").exists()
        def answer(self, question): return "a" + question[2:]

    @pytest.fixture(scope="session")
    def rag_system(): return System()
"""


def attaching(project, text="text"):
    project.rows(quiz.rows(8, content=lambda n: f"{text} {n}"))
    quiz.conftest(project, ATTACHING)


def test_with_attach_one_worker_indexes(project):
    attaching(project)
    project.run(BENCHMARK, "-n", "2").agrees("passed")
    assert quiz.noted(project) == ["index", "attach"]


def test_a_later_run_attaches_only_when_asked_and_only_to_the_same_corpus(project):
    attaching(project)
    for arguments in ([], [], ["--rag-reuse-index"]):
        project.run(BENCHMARK, *arguments).agrees("passed")
    attaching(project, "changed")
    project.run(BENCHMARK, "--rag-reuse-index").agrees("passed")
    assert quiz.noted(project) == ["index", "index", "attach", "index"]


def test_a_system_never_attaches_to_the_index_of_another_fixture(project):
    project.rows(quiz.rows(2, content=lambda n: f"text {n}"))
    for name in ("test_small.py", "test_large.py"):
        quiz.conftest(
            project, f"{ATTACHING}\n    @pytest.mark.rag\n    def test(rag_case): 0", name
        )
    project.run(BENCHMARK).agrees("passed")
    assert quiz.noted(project) == ["index", "index"]


def test_a_variant_is_let_go_when_its_fixture_ends(project):
    project.rows(quiz.rows(2, content=lambda n: f"text {n}"))
    source = """
        import gc, weakref
        alive = weakref.WeakSet()

        class System:
            def index(self, corpus):
                alive.add(self)
                gc.collect()
                note(len(alive))
            def answer(self, question): return "a" + question[2:]

        @pytest.fixture(scope="session", params=[1, 2, 3])
        def rag_system(): return System()
    """
    quiz.conftest(project, source)
    project.run(BENCHMARK).agrees("passed")
    assert quiz.noted(project) == ["1"] * 3


def test_nobody_attaches_to_half_an_index(project):
    attaching(project)
    project.write("die", "")
    run = project.run(BENCHMARK, "-n", "2").agrees("failed")
    assert (run.suite["counts"]["errored"], run.suite["counts"]["passed"]) == (1, 7)
    assert quiz.noted(project)[:2] == ["index", "index"]


def test_long_indexing_shows_progress(project, monkeypatch):
    monkeypatch.setattr("pytest_rag.run.indexing._FIRST_WORD_AFTER", 0)
    said = []
    monkeypatch.setattr("tqdm.auto.tqdm.write", lambda line, file: said.append(line))

    class System:
        def index(self, corpus):
            quiz.until(lambda: said)

        def answer(self, question):
            return ""

    pytest_rag.evaluate(System(), "demo", limit=1)
    assert "index is at work" in said[0]


@pytest.mark.parametrize("arguments", [[], ["--rag-concurrency=2"], ["-n", "2"]], ids=str)
def test_ctrl_c_ends_the_run_with_a_report(project, arguments):
    # The signal is sent only once pytest has logged two cases and has nothing left to do but wait.
    body = """
        if n == 2:
            until(lambda: Path("finished.log").exists() and len(lines("finished.log")) == 2)
            until(main_thread_waits)
            Path("hanging").touch()
        if n >= 2: time.sleep(600)
    """
    extra = """
        def lines(name): return Path(name).read_text().splitlines()
        def main_thread_waits():
            frame = sys._current_frames()[threading.main_thread().ident]
            return frame.f_code.co_name in ("wait", "main_thread_waits")
        def pytest_runtest_logfinish(nodeid):
            if "PYTEST_XDIST_WORKER" not in os.environ: note(nodeid, "finished.log")
    """
    quiz.prepare(project, 40, body, extra=extra)
    with quiz.running(project, BENCHMARK, "--rag-gate=em>=0.01", *arguments) as process:
        quiz.until((project.path / "hanging").exists)
        quiz.interrupt(process)
        assert process.wait(quiz.PATIENCE) == pytest.ExitCode.INTERRUPTED
    report = json.loads((project.path / "rag-report/report.json").read_text())
    assert (report["verdict"], report["suites"][0]["counts"]["passed"]) == ("incomplete", 2)


def test_evaluate_gives_the_same_report_as_pytest_inside_a_running_loop(project):
    quiz.prepare(project, 12, MIXED)
    expected = quiz.outcomes(project.run(BENCHMARK, *RULES, "--rag-report-dir=rag-report").report)

    async def answer(question):
        number = int(question.split()[1])
        if number == 7:
            raise OSError("down")
        return f"a{number}" if number % 5 else "no"

    async def cell():
        rules = {"threshold": {"em": 1}, "gate": "pass_rate>=0.5", "max_errors": 1}
        return pytest_rag.evaluate(answer, project.path / "golden.jsonl", concurrency=3, **rules)

    report = asyncio.run(cell())
    assert (report.verdict, quiz.outcomes(report.model_dump(mode="json"))) == ("passed", expected)
    assert not (project.path / "rag-report/previous.json").exists()


def test_evaluate_writes_its_report_after_ctrl_c(project):
    def answer(question):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pytest_rag.evaluate(answer, "demo", limit=2, report_dir=project.path / "out")
    assert json.loads((project.path / "out/report.json").read_text())["verdict"] == "incomplete"


def test_a_coroutine_may_make_a_call_of_its_own():
    async def outer():
        return run(call(partial(asyncio.sleep, 0, "done"), quiz.PATIENCE))

    assert run(call(outer)) == "done"


def test_a_hung_thread_of_an_async_system_can_not_delay_exit():
    thread = run(call(partial(asyncio.to_thread, threading.current_thread)))
    assert thread.daemon
    assert thread not in _threads_queues  # Python joins these at exit, daemons or not.


@pytest.mark.parametrize("given", [None, "", [{"question": "q"}]], ids=repr)
def test_evaluate_rejects_what_names_no_benchmark(project, given):
    with pytest.raises(pytest_rag.UsageError, match="name or a file's path"):
        pytest_rag.evaluate("bm25", given)


def test_evaluate_rejects_an_unknown_setting(project):
    with pytest.raises(pytest_rag.UsageError, match="Did you mean 'threshold'"):
        pytest_rag.evaluate("bm25", "demo", thresholds="f1=1")
