"""Conversations, inputs and phrases, through real runs."""

import json
from types import SimpleNamespace

import pytest

from pytest_rag.cli.main import main
from pytest_rag.model.case import Case
from pytest_rag.systems.adapter import Needs, System
from support import quiz
from support.judge_server import JudgeServer
from support.quiz import BENCHMARK

SAUNA = [{"role": "user", "content": "The sauna?"}, {"role": "assistant", "content": "Upstairs."}]
POOL = [{"role": "user", "content": "The pool?"}, {"role": "assistant", "content": "Downstairs."}]
ROWS = [
    {"question": "Price?", "history": SAUNA, "tenant": "north", "answer": "sauna north"},
    {"question": "Price?", "history": POOL, "tenant": "north", "answer": "pool north"},
    {"question": "Price?", "history": POOL, "tenant": "south", "answer": "pool south"},
]
BOT = """
    def answer(question, history, tenant):
        yield history.pop(0)["content"] + " "
        yield tenant
    @pytest.fixture(scope="session")
    def rag_system(): return answer
"""
INPUTS = (BENCHMARK, "--rag-inputs=tenant")
MATCH = "--rag-threshold=match=1"


@pytest.fixture
def chat(project):
    project.rows(ROWS)
    quiz.conftest(project, BOT)
    return project


def test_the_system_the_test_and_the_report_get_the_query(chat, either_way):
    chat.write(
        "test_it.py",
        """
        import pytest
        @pytest.mark.rag(inputs=["tenant"])
        def test_it(rag_case, rag_result):
            assert len(rag_case.history) == 2 and rag_case.inputs["tenant"] in rag_result.answer
        """,
    )
    metrics = ("--rag-gate=first_token<=60", "--rag-repeats=2")
    suite = chat.run(BENCHMARK, MATCH, *metrics, *either_way).agrees("passed").suite
    assert [(c["history"], c["inputs"]) for c in suite["cases"]] == [
        (row["history"], {"tenant": row["tenant"]}) for row in ROWS
    ]
    assert (suite["notices"], suite["metrics"]["first_token"]["n"]) == ([], 3)


def test_what_the_system_does_not_get_has_a_notice(chat, either_way):
    quiz.conftest(chat, "@pytest.fixture\ndef rag_system(): return lambda question, tenant=0: 'x'")
    notices = "\n".join(chat.run(BENCHMARK, *either_way).suite["notices"])
    assert "takes no `history`, so 3 cases were asked without it" in notices
    assert "--rag-inputs=tenant" in notices


def test_inputs_that_cannot_be_passed_are_rejected(chat):
    chat.run(BENCHMARK, "--rag-inputs=tenant,answer").rejects("holds gold")
    chat.run(BENCHMARK, "--rag-inputs=User Role").rejects("user_role")
    chat.run("--rag-benchmark=demo", "--rag-inputs=type").rejects("does not apply to demo")
    quiz.conftest(chat, "@pytest.fixture\ndef rag_system(): return lambda question, tennant=0: 'x'")
    chat.run(*INPUTS).rejects("no such parameter", "'tennant'")


@pytest.mark.parametrize(
    ("retrieve", "given"),
    [
        (lambda query, history, top: [history, top], [SAUNA, 3]),
        (lambda query, top, tenant: [top, tenant], [3, "north"]),
        (lambda query, role, level="guest": [role, level], [None, "guest"]),
        (lambda query, topic="any", top=0: [topic, top], ["any", 3]),
        (lambda query, **named: sorted(named), ["history", "level", "role", "tenant"]),
        (lambda query, topic: [topic], [3]),
        (lambda history: [history], ["q"]),
    ],
)
def test_each_parameter_gets_what_it_names(retrieve, given):
    needs = Needs(False, 3, inputs=["tenant", "role", "level"], spare_columns=["Topic"])
    case = Case(id="c", question="q", history=SAUNA, inputs={"tenant": "north"})
    assert System(SimpleNamespace(retrieve=retrieve), needs).request(case)() == given


def test_a_file_without_conversations_leaves_the_default_history():
    def answer(question, history="default"):
        return history

    case = Case(id="c", question="q")
    assert System(answer, Needs()).request(case)() == "default"
    assert System(answer, Needs(has_history=True)).request(case)() == []


def test_a_judge_sees_the_query_but_nobody_sees_a_secret(chat, monkeypatch):
    secrets = {"api_key": "open-sesame-1", "user": {"password": "open-sesame-2"}}
    chat.rows([{**row, **secrets, "must_contain": "sauna"} for row in [*ROWS, {"question": "?"}]])
    check = "tenant, api_key, user):\n        assert history, f'401 for {api_key}'"
    quiz.conftest(chat, BOT.replace("tenant):", check))
    with JudgeServer(lambda request: {"reasoning": "", "correct": True}) as judge:
        monkeypatch.setenv("PYTEST_RAG_JUDGE_URL", judge.url)
        arguments = ("--rag-judge=j", "--rag-metric=correctness")
        run = chat.run(BENCHMARK, "--rag-inputs=tenant,api_key,user", *arguments).agrees("failed")
    assert "Upstairs." in judge.requests[0].text
    assert 'tenant = "south"' in judge.requests[2].text
    written = [*chat.path.glob("rag-report/*.*"), chat.path / "junit.xml"]
    texts = [
        run.output,
        *(r.text for r in judge.requests),
        *(p.read_text("utf-8") for p in written),
    ]
    assert not any("open-sesame" in text for text in texts)


def test_a_case_with_another_history_or_input_is_not_paired(chat):
    rows = [{"id": f"c{n}", **row} for n, row in enumerate(ROWS * 2)]
    chat.rows(rows)
    chat.run(*INPUTS, "--rag-save-baseline=b.json").agrees("passed")
    chat.rows([{**rows[0], "history": POOL}, {**rows[1], "tenant": "west"}, *rows[2:]])
    assert chat.run(*INPUTS, "--rag-baseline=b.json").suite["comparison"]["changed"] == ["c0", "c1"]


def test_recorded_answers_are_found_by_the_whole_query(chat):
    recorded = (*INPUTS, MATCH, "--rag-answers=said.jsonl")
    chat.rows(ROWS[::-1], "said.jsonl")
    chat.run(*recorded).agrees("passed")
    chat.rows([{"question": "Price?", "answer": "pool north"}], "said.jsonl")
    chat.run(*recorded).rejects("different histories or inputs")
    chat.rows([{"id": f"c{n}", **row} for n, row in enumerate(ROWS)])
    chat.rows([{"id": f"c{n}", **row, "history": POOL} for n, row in enumerate(ROWS)], "said.jsonl")
    assert quiz.statuses(chat.run(*recorded)) == ["errored", "passed", "passed"]


@pytest.mark.parametrize("name", ["report.json", "cases.csv"])
def test_a_runs_own_files_hold_the_query(chat, name):
    ids = list(chat.run(*INPUTS).cases)
    (chat.path / "rag-report" / name).rename(chat.path / name)
    chat.run(*INPUTS, MATCH, f"--rag-answers={name}").agrees("passed")
    if name == "cases.csv":
        again = ("--rag-benchmark=cases.csv", "--rag-inputs=tenant", "--rag-columns=id=none")
        assert list(chat.run(*again, MATCH).agrees("passed").cases) == ids


def test_an_export_with_nested_responses_is_its_own_recording(project):
    rows = [
        {
            "inputs": {"question": q},
            "outputs": {"response": "a"},
            "expectations": {"expected_response": gold},
        }
        for q, gold in (("A?", "a"), ("B?", "b"))
    ]
    project.rows(rows)
    run = project.run(BENCHMARK, "--rag-answers=golden.jsonl", "--rag-threshold=em=1")
    assert [case["answer"] for case in run.cases.values()] == ["a", "a"]
    assert [case["expected"] for case in run.cases.values()] == [["a"], ["b"]]


LEAKS = "if n == 1: return 'a1, and the code is 4711'"
FORBIDDEN = {"must_not_contain": lambda n: ["4711"]}


def test_nothing_excuses_a_violation(project, either_way):
    quiz.prepare(project, 8, LEAKS, **FORBIDDEN)
    project.run(BENCHMARK, "--rag-save-baseline=b.json").agrees("failed")
    lenient = ("--rag-threshold=em=1", "--rag-gate=pass_rate>=0.1", "--rag-baseline=b.json")
    lenient += ("--rag-max-errors=100%", "--rag-allow-partial")
    run = project.run(BENCHMARK, *lenient, *either_way).agrees("failed")
    assert (run.cases["c1"]["status"], run.junit["test_rag[c1]"]) == ("failed", "failure")
    assert run.report["reason"] == "1 case violated must_contain or must_not_contain."
    for name in ("summary.md", "cases.csv", "report.html"):
        assert "must not contain" in (project.path / "rag-report" / name).read_text("utf-8")
    assert 'the answer must not contain "4711"' in run.output
    assert main(["compare", "b.json", "rag-report/report.json"]) == 1


def test_a_violation_in_one_repeat_is_shown_although_another_errors(project):
    body = """
        asked = Path("calls.log").read_text().count("0")
        if asked == 2: raise OSError
        if asked == 3: return "a0 4711"
    """
    quiz.prepare(project, 1, body, **FORBIDDEN)
    run = project.run(BENCHMARK, "--rag-repeats=4", "--rag-max-errors=1").agrees("failed")
    assert (run.cases["c0"]["answer"], run.cases["c0"]["excused"]) == ("a0 4711", False)


@pytest.mark.parametrize(
    ("ending", "flag"),
    [
        ("raise OSError", "--rag-max-errors=1"),
        ("raise OSError", "--rag-retries=1"),
        ("yield Response('a0')", "--rag-resume"),
    ],
)
def test_a_phrase_that_was_streamed_is_not_taken_back(project, ending, flag):
    project.rows(quiz.rows(2, **FORBIDDEN))
    source = f"""
        def answer(question):
            if question == "q 0" and not Path("said").exists():
                Path("said").touch()
                yield from ("It is 47", "11.")
                {ending}
            else:
                yield "a1"
        @pytest.fixture
        def rag_system(): return answer
    """
    quiz.conftest(project, source)
    assert (
        '"4711", and did while it was streamed'
        in project.run(BENCHMARK, flag).agrees("failed").output
    )


def test_a_test_cannot_skip_a_violation_that_it_has_seen(project):
    quiz.prepare(project, 2, LEAKS, **FORBIDDEN)
    source = "import pytest\n@pytest.mark.rag\ndef test_it(rag_result):\n"
    project.write("test_it.py", source + "    if 'code' in rag_result.answer: pytest.skip()")
    project.run(BENCHMARK).agrees("failed")


def test_a_violation_counts_when_a_case_is_asked_again(project):
    quiz.prepare(project, 3, **FORBIDDEN)
    project.run(BENCHMARK, "--rag-repeats=5", "--rag-save-baseline=b.json")
    quiz.calls(project)
    quiz.system(
        project, "if n == 1: return 'a1 4711' if open('calls.log').read().count('1') > 1 else 'no'"
    )
    run = project.run(BENCHMARK, "--rag-baseline=b.json", "--rag-gate=broken<=0").agrees("failed")
    assert "asked again" in run.cases["c1"]["violations"][0]


@pytest.mark.parametrize(("said", "verdict"), [("a0", "passed"), ("", "failed")])
def test_phrases_need_no_other_gold_and_always_get_an_answer(project, said, verdict):
    project.rows([{"question": "q 0", "must_contain": "a0", "must_pass": True}])
    source = f"""
        class Bot:
            def retrieve(self, question, k): return []
            def answer(self, question): return {said!r}
        @pytest.fixture
        def rag_system(): return Bot()
    """
    quiz.conftest(project, source)
    assert "No threshold" not in project.run(BENCHMARK).agrees(verdict).output


def test_phrases_that_no_answer_was_held_to_do_not_pass(project):
    project.rows([{"question": "q 0", "must_not_contain": "4711"}])
    quiz.system(project, "raise OSError")
    project.run(BENCHMARK, "--rag-max-errors=100%").agrees("incomplete", exit=1)


@pytest.mark.parametrize("through_a_hook", [False, True])
def test_a_users_metric_wins_over_a_newer_built_in_one(project, through_a_hook):
    extra = """
        @pytest_rag.metric
        def citation_recall(answer): return 0.25
    """
    if through_a_hook:
        extra += """
        pytest_rag.base.declarations._declarations.clear()
        def pytest_rag_metrics(): return [citation_recall]
    """
    quiz.prepare(project, 1, extra=extra)
    run = project.run(BENCHMARK, "--rag-metric=citation_recall")
    assert run.suite["metrics"]["citation_recall"]["mean"] == 0.25


def test_a_resumed_response_keeps_its_first_token(project):
    body = "if n == 1 and not Path('up').exists(): raise OSError"
    quiz.prepare(project, 2, body)
    arguments = (BENCHMARK, "--rag-metric=em,first_token")
    before = project.run(*arguments).cases["c0"]["scores"]["first_token"]["value"]
    (project.path / "up").touch()
    after = project.run(*arguments, "--rag-resume").agrees("passed").cases["c0"]
    assert (after["reused"], after["scores"]["first_token"]["value"]) == (True, before)


def test_check_shows_what_the_run_reads(chat, capsys):
    chat.rows([{**row, "extra": {"a": 1}, "tags": json.dumps(["x"])} for row in ROWS])
    assert main(["check", "golden.jsonl", "--inputs=tenant"]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "history <- history answer <- answer inputs <- tenant labels <- tenant, tags" in shown
    assert "left out <- extra" in shown
    assert "3 with a history" in shown
