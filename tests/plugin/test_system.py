"""How the system is called."""

from types import SimpleNamespace

import pytest

from pytest_rag.model.case import Case
from pytest_rag.systems.adapter import Needs, System
from support import quiz
from support.quiz import BENCHMARK

FIXTURE = '\n@pytest.fixture(scope="{scope}")\ndef rag_system(): return System()\n'


def with_class(project, methods, count=3, scope="session"):
    project.rows(
        quiz.rows(count, content=lambda n: f"the text on a{n}", doc_ids=lambda n: [f"d{n}"])
    )
    body = "\n".join(f"    {line}" for line in methods)
    quiz.conftest(project, f"class System:\n{body}\n{FIXTURE.format(scope=scope)}")


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_index_comes_once_before_the_first_question(project, kind):
    methods = [
        f"{kind} index(self, corpus): note(f'index {{len(corpus)}} {{corpus.directory.is_dir()}}')",
        f"{kind} answer(self, question, k, case_id): note(f'{{case_id}} {{k}}'); return 'x'",
    ]
    with_class(project, methods)
    project.run(BENCHMARK, "--rag-metric=em,recall@3,7", "-k", "not c1").agrees("passed")
    assert quiz.noted(project) == ["index 3 True", "c0 7", "c2 7"]


def test_retrieve_stands_in_when_no_metric_needs_an_answer(project):
    methods = [
        "def answer(self, question): note('answer'); return 'x'",
        "def retrieve(self, query, top): note(top); return [{'doc_id': 'd' + query[2:]}]",
    ]
    with_class(project, methods, 1)
    run = project.run(BENCHMARK, "--rag-metric=recall@2,latency").agrees("passed")
    assert (run.cases["c0"]["answer"], run.suite["metrics"]["recall@2"]["mean"]) == (None, 1)
    project.run(BENCHMARK, "--rag-metric=recall@2,em")
    assert quiz.noted(project) == ["2", "answer"]


@pytest.mark.parametrize(
    ("retrieve", "given"),
    [
        (lambda question, **options: [question], ["q"]),
        (lambda question, *, rerank=False: [question], ["q"]),
        (lambda *arguments, **options: list(arguments), ["q", 3]),
    ],
)
def test_retrieve_gets_the_depth_only_where_it_has_a_place_for_it(retrieve, given):
    system = System(SimpleNamespace(retrieve=retrieve), Needs(answer=False, depth=3))
    assert system.request(Case(id="c", question="q"))() == given


def test_an_attribute_named_index_is_not_taken_for_the_method(project):
    with_class(project, ["index = {}", "def __call__(self, question, k=4): return f'{k}'"], 1)
    assert project.run(BENCHMARK, "--rag-metric=em").agrees("passed").cases["c0"]["answer"] == "4"


@pytest.mark.parametrize(
    ("methods", "scope", "arguments", "message"),
    [
        (["def query(self, q): pass"], "session", [], "can't be asked"),
        (["def retrieve(self, q, k): pass"], "session", [], "only retrieves"),
        (["answer = attach = print"], "session", [], "no `index`"),
        (["answer = index = print"], "function", [], 'scope="session"'),
        (["answer = index = print"], "function", ["-n", "2"], 'scope="session"'),
        (["answer = print"], "function", ["--rag-concurrency=2"], 'scope="session"'),
    ],
)
def test_a_system_that_can_not_work_is_rejected(project, methods, scope, arguments, message):
    with_class(project, methods, scope=scope)
    project.run(BENCHMARK, *arguments).rejects(message)


def test_a_function_scoped_system_is_made_for_each_case(project):
    methods = ["asked = 0", "def answer(self, q): self.asked += 1; return str(self.asked)"]
    with_class(project, methods, scope="function")
    assert {case["answer"] for case in project.run(BENCHMARK).suite["cases"]} == {"1"}


def test_a_sync_system_stays_on_the_main_thread(project):
    quiz.prepare(project, 2, "assert threading.current_thread() is threading.main_thread()")
    project.run(BENCHMARK, "--rag-timeout=60", subprocess=True).agrees("passed")


def test_every_async_call_shares_one_loop(project):
    quiz.prepare(project, 4, "note(id(asyncio.get_running_loop()), 'loops')", kind="async def")
    project.run(BENCHMARK).agrees("passed")
    assert len(set(quiz.noted(project, "loops"))) == 1


@pytest.mark.parametrize("raised", ["SystemExit(0)", "asyncio.CancelledError()"])
def test_an_async_call_that_exits_costs_only_its_case(project, raised):
    quiz.prepare(project, 3, f"if n == 1: raise {raised}", kind="async def")
    assert quiz.statuses(project.run(BENCHMARK).agrees("failed")) == ["passed", "errored", "passed"]


SWALLOWING = """
    while n == 0:
        try: time.sleep(600)
        except Exception: pass
"""


@pytest.mark.parametrize(
    ("kind", "body", "concurrency"),
    [("def", SWALLOWING, 1), ("def", SWALLOWING, 2), ("async def", "await asyncio.sleep(600)", 1)],
    ids=["main-thread", "pool", "async"],
)
def test_a_call_that_never_returns_times_out_and_the_process_ends(project, kind, body, concurrency):
    quiz.prepare(project, 1, body, kind=kind)
    run = project.run(
        BENCHMARK, "--rag-timeout=0.1", f"--rag-concurrency={concurrency}", subprocess=True
    )
    assert "no response within 0.1 s" in run.agrees("failed").cases["c0"]["error"]


def test_the_timeout_covers_reading_a_stream(project):
    quiz.prepare(project, 1, "return {'contexts': (time.sleep(600) for _ in 'x')}")
    run = project.run(BENCHMARK, "--rag-timeout=0.1", "--rag-concurrency=2").agrees("failed")
    assert "no response within" in run.cases["c0"]["error"]


def test_bm25_is_rejected_a_benchmark_with_nothing_to_search(project):
    project.rows(quiz.rows(1))
    project.run(BENCHMARK, "--rag-system=bm25").rejects("--rag-corpus")


def test_retries_follow_an_exception_and_never_a_low_score(project):
    body = """
        if n == 0 and Path("calls.log").read_text().count("0") < 3: raise OSError
        if n == 1: return "wrong"
        if n == 2: raise OSError
        if n == 3: return 42
    """
    quiz.prepare(project, 4, body)
    run = project.run(BENCHMARK, "--rag-retries=2", "--rag-threshold=em=1")
    assert quiz.statuses(run) == ["passed", "missed", "errored", "errored"]
    assert quiz.calls(project) == [0, 0, 0, 1, 2, 2, 2, 3]


def test_what_a_response_holds_travels_as_data(project, either_way):
    body = """
        import numpy
        metadata = {"own": Own(), "nan": float("nan"), "steps": [1]}
        contexts = [Context("t", 7, numpy.float32(0.5))]
        return Response("a0", contexts, tokens=numpy.int64(9), metadata=metadata)
    """
    quiz.prepare(project, 1, body, extra="class Own:\n    def __repr__(self): return 'own'")
    case = project.run(BENCHMARK, *either_way).agrees("passed").cases["c0"]
    assert case["contexts"] == [{"text": "t", "doc_id": "7", "score": 0.5}]
    assert (case["tokens"], case["metadata"]) == (9, {"own": "own", "nan": None, "steps": [1]})


def test_secrets_reach_no_report_cache_or_log(project, monkeypatch):
    monkeypatch.setenv("SEARCH_API_KEY", "tiger-lily-4711")
    body = """
        key = os.environ["SEARCH_API_KEY"]
        if n == 0: raise OSError(f"{key} refused at https://me:{'opal' * 3}@db/x")
        if n == 2: raise KeyboardInterrupt  # So that the replies stay in the store.
        return Response(f"it is {key}", [key], metadata={"used": key, "api_key": "opal" * 3})
    """
    quiz.prepare(project, 3, body)
    run = project.run(BENCHMARK, "--rag-threshold=em=1")
    assert "[redacted]" in run.cases["c1"]["answer"]
    files = [
        *project.path.glob("rag-report/*"),
        *project.path.glob(".rag-cache/*"),
        project.path / "junit.xml",
    ]
    for content in (run.output.encode(), *(path.read_bytes() for path in files)):
        assert b"tiger-lily" not in content
        assert b"opalopal" not in content


def test_text_survives_a_locale_that_is_not_utf8(project, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    project.write("golden.jsonl", '{"id": "c0", "question": "q 0", "answer": "Łódź"}\n')
    quiz.system(project, "return 'Kraków'")
    run = project.run(BENCHMARK, "--rag-threshold=em=1", subprocess=True).agrees("failed")
    assert (run.cases["c0"]["expected"], run.cases["c0"]["answer"]) == (["Łódź"], "Kraków")


def test_hooks_add_metrics_benchmarks_and_reports(project):
    extra = """
        def pytest_rag_metrics():
            return [pytest_rag.metric(name="length", range=(0, None))(lambda answer: len(answer))]

        def pytest_rag_reports():
            return {"verdict.txt": lambda report: report.verdict}
    """
    quiz.prepare(project, 1, extra=extra)
    assert (
        project.run(BENCHMARK, "--rag-gate=length>=2").agrees("passed").gates["length>=2"]["value"]
        == 2
    )
    assert (project.path / "rag-report/verdict.txt").read_text() == "passed"


def test_pytest_exits_although_a_call_hangs_in_the_systems_own_thread(project):
    body = "if n: POOL.submit(time.sleep, 600).result()"
    pool = "from concurrent.futures import ThreadPoolExecutor\nPOOL = ThreadPoolExecutor()"
    quiz.prepare(project, 2, body, extra=pool)
    run = project.run(BENCHMARK, "--rag-timeout=0.5", subprocess=True).agrees("failed")
    assert "still hangs" in run.output
