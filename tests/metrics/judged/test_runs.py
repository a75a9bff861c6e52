"""Judged metrics in real pytest runs."""

import re

import pytest

from pytest_rag import hookspecs, score
from pytest_rag.base.errors import Halt
from support.judge_server import error
from support.judging import blocks, fitting

SYSTEM = """
import os
import pytest
import pytest_rag

pytest_rag.llm_judge("tone", criteria="Polite.")

@pytest.fixture(scope="session")
def rag_system():
    def answer(question):
        changed = int(question.split()[1]) < int(os.environ.get("CHANGED", 0))
        return {"answer": "Lyon" if changed else "Paris", "contexts": [f"About {question}"]}
    return answer
"""
METRICS = "correctness,faithfulness,context_relevancy,context_coverage"


@pytest.fixture
def golden(project):
    def write(count):
        project.write("conftest.py", SYSTEM)
        project.rows(
            {"id": n, "question": f"Question {n}", "answer": "Paris"} for n in range(count)
        )
        return "--rag-benchmark=golden.jsonl"

    return write


@pytest.fixture
def judge(server):
    return "--rag-judge=judge", f"--rag-judge-url={server.url}"


def test_only_changed_answers_are_paid_for_again(project, golden, server, judge, monkeypatch):
    arguments = (golden(100), *judge, f"--rag-metric={METRICS}")
    project.run(*arguments).agrees("passed")
    assert len(server.requests) == 400
    project.run(*arguments).agrees("passed")
    assert len(server.requests) == 400
    monkeypatch.setenv("CHANGED", "10")
    project.run(*arguments).agrees("passed")
    asked = sorted(request.schema["title"] for request in server.requests[400:])
    assert asked == ["Claims"] * 10 + ["Correctness"] * 10


def test_unreadable_verdicts_are_errors_and_not_wrong_answers(project, golden, server, judge):
    def reply(request):
        return "Verdict - fine" if blocks(request)["question"][-1] in "012" else fitting(request)

    server.replies = reply
    run = project.run(golden(10), *judge, "--rag-metric=correctness").agrees("failed")
    summary = run.suite["metrics"]["correctness"]
    assert (summary["mean"], summary["n"], run.suite["counts"]["errored"]) == (1, 7, 3)
    assert "Verdict - fine" in run.cases["0"]["scores"]["correctness"]["reason"]


def test_the_code_applies_the_threshold_to_a_custom_judge(project, golden, server, judge):
    server.replies = [{"reasoning": "Warm.", "score": 4, "pass": False}]
    project.run(golden(2), *judge, "--rag-threshold=tone=0.7").agrees("passed")
    project.run(golden(2), *judge, "--rag-threshold=tone=0.8").agrees("failed")


def test_prompt_files_are_found_from_any_folder(project, golden, server, judge, monkeypatch):
    golden(1)
    project.write("conftest.py", SYSTEM.replace('criteria="Polite."', 'prompt="tone.txt"'))
    project.write("tone.txt", "Be kind.")
    project.write("rules.txt", "Be exact.")
    project.write("pytest.ini", "[pytest]\nrag_benchmark=golden.jsonl")
    project.write("below/rules.txt", "Be lax.")
    monkeypatch.chdir(project.path / "below")
    project.run("..", *judge, "--rag-metric=tone,correctness(prompt=rules.txt)")
    said = re.findall(r"Be \w+\.", "".join(each.text for each in server.requests))
    assert sorted(said) == ["Be exact.", "Be kind."]


def test_score_in_a_test_asks_through_the_conftests_client(project, server, monkeypatch):
    monkeypatch.setenv("PYTEST_RAG_JUDGE", "judge")
    monkeypatch.setenv("PYTEST_RAG_JUDGE_URL", server.url)
    project.write(
        "conftest.py",
        f"""
        import openai

        def pytest_rag_judge_client():
            return openai.OpenAI(base_url="{server.url}", api_key="own")
        """,
    )
    project.write(
        "test_one.py",
        """
        import pytest_rag

        def test_one():
            assert pytest_rag.score("correctness", answer="a", expected=["a"]).value == 1
        """,
    )
    assert project.run().exit == 0
    assert [each.headers.get("authorization") for each in server.requests] == ["Bearer own"]


def test_outside_pytest_score_tries_again_after_a_halt(project, server, monkeypatch):
    monkeypatch.setattr(hookspecs, "RUNNING", [])
    monkeypatch.setenv("PYTEST_RAG_JUDGE", "judge")
    monkeypatch.setenv("PYTEST_RAG_JUDGE_URL", server.url)
    server.replies = [error(401), {"reasoning": "", "correct": True}]
    with pytest.raises(Halt, match="key was rejected"):
        score("correctness", answer="a", expected=["a"])
    assert score("correctness", answer="a", expected=["a"]).value == 1
