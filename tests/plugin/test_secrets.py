"""A secret may be in any field, and reaches no file and no log."""

import json

import pytest

import pytest_rag
from support import quiz
from support.quiz import BENCHMARK

KEY = "Zq7opalRuby4711Jade"
EVERYWHERE = """
    key = os.environ["WIKI_API_KEY"]
    print(key)
    if n == 7 and Path("stop").exists(): raise KeyboardInterrupt
    signed = "https://blob/d?sig=" + "opal" * 2
    contexts = [Context(key, f"https://wiki/{key}"), Context(signed, signed), Context("", "d")]
    return Response(f"a{n} {key}", contexts, citations=[key, (key, 1)], metadata={key: [key]})
"""
METRIC = """
    @pytest_rag.metric
    def echo(answer, *, given=""):
        return pytest_rag.Score(1, answer, tag=answer)
"""


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("WIKI_API_KEY", KEY)


def leaks(project, run):
    stored = [*project.path.glob("rag-report/*"), *project.path.glob(".rag-cache/store*")]
    stored += project.path.glob("base.json")
    found = {path.name: path.read_bytes() for path in (*stored, project.path / "junit.xml")}
    found["output"] = run.output.encode()
    return [name for name, content in found.items() if b"opal" in content or b"4711J" in content]


def test_every_field_is_masked_and_the_baseline_still_pairs(project, either_way):
    columns = {"topic": lambda n: KEY, "doc_ids": lambda n: ["d"], "evidence": lambda n: KEY}
    quiz.prepare(project, 8, EVERYWHERE, extra=METRIC, **columns)
    metrics = f"--rag-metric=match,recall@5,echo(given={KEY})"
    run = project.run(BENCHMARK, metrics, "--rag-save-baseline=base.json", *either_way)
    assert leaks(project, run.agrees("passed")) == []
    run = project.run(BENCHMARK, metrics, "--rag-baseline=base.json", "--rag-threshold=f1=0")
    run.rejects("has no f1 scores")
    run = project.run(BENCHMARK, metrics, "--rag-baseline=base.json").agrees("passed")
    assert (run.suite["comparison"]["paired"], len(run.gates)) == (8, 3)
    project.write("stop", "")
    assert leaks(project, project.run(BENCHMARK, "--rag-threshold=em=1")) == []


def test_a_case_id_that_holds_a_secret_keeps_its_pair(project):
    quiz.prepare(project, 8, id=lambda n: f"{KEY}-{n}")
    project.run(BENCHMARK, "--rag-save-baseline=base.json").agrees("passed")
    assert KEY not in (project.path / "base.json").read_text()
    run = project.run(BENCHMARK, "--rag-baseline=base.json").agrees("passed")
    assert run.suite["comparison"]["paired"] == 8
    assert KEY not in json.dumps(run.report)


def test_errors_and_skips_are_masked_before_they_are_cut(project, either_way):
    body = """
        key = os.environ["WIKI_API_KEY"]
        if n == 0: pytest.skip(f"no quota for {key}")
        if n == 1: raise OSError({"x-api-key": "opal" * 2})
        raise OSError("x" * (1970 + 3 * n) + key + " and more")
    """
    quiz.prepare(project, 6, body)
    run = project.run(BENCHMARK, "-rA", *either_way).agrees("failed")
    assert leaks(project, run) == []
    assert run.cases["c0"]["skipped"] == "no quota for [redacted]"


def test_a_tests_body_sees_the_real_response_and_its_failure_is_masked(project):
    quiz.prepare(project, 1, "return 'x' * 500 + os.environ['WIKI_API_KEY']")
    source = """
        import os, pytest
        @pytest.mark.rag
        def test_keeps_quiet(rag_result):
            assert os.environ["WIKI_API_KEY"] not in rag_result.answer
    """
    project.write("test_bot.py", source)
    assert leaks(project, project.run(BENCHMARK, "--showlocals").agrees("failed")) == []


def test_a_resumed_response_scores_the_same_where_the_gold_holds_the_secret(project):
    body = "if n == 2 and Path('stop').exists(): raise OSError\n"
    body += "return Response('', [Context('', os.environ['WIKI_API_KEY'])])"
    quiz.prepare(project, 3, body, doc_ids=lambda n: [KEY])
    project.write("stop", "")
    project.run(BENCHMARK, "--rag-gate=recall@5>=1").agrees("failed")
    (project.path / "stop").unlink()
    project.run(BENCHMARK, "--rag-gate=recall@5>=1", "--rag-resume").agrees("passed")


def test_evaluate_masks_its_report(project):
    project.rows(quiz.rows(1))
    report = pytest_rag.evaluate(lambda _: {"answer": KEY, "citations": [KEY]}, "golden.jsonl")
    assert KEY not in report.model_dump_json()


def test_ids_that_differ_only_in_a_secret_stay_apart(project):
    quiz.prepare(project, 8, "if n: return 'no'", id=lambda n: f"page?token=opalopalopal{n}")
    run = project.run(BENCHMARK, "--rag-save-baseline=base.json", "--rag-resume")
    assert (run.suite["metrics"]["match"]["mean"], len(run.cases)) == (1 / 8, 8)
    assert b"opal" not in (project.path / "base.json").read_bytes()
    assert project.run(BENCHMARK, "--rag-baseline=base.json").suite["comparison"]["paired"] == 8


def test_a_benchmark_whose_name_is_a_variables_value_finds_its_baseline(project, monkeypatch):
    monkeypatch.setenv("DATASET_KEY", "golden.jsonl")
    quiz.prepare(project, 8)
    project.run(BENCHMARK, "--rag-save-baseline=base.json").agrees("passed")
    project.run(BENCHMARK, "--rag-baseline=base.json").agrees("passed")


@pytest.mark.parametrize(
    ("answer", "asked"),
    [("os.environ['WIKI_API_KEY']", [1]), ("'https://h/?token=' + 'opal' * 3", [0, 1])],
)
def test_a_resumed_run_sees_the_real_answer(project, answer, asked):
    quiz.prepare(project, 2, f"if n and Path('stop').exists(): raise OSError\nreturn {answer}")
    source = (
        "import pytest\n@pytest.mark.rag\ndef test(rag_result): assert 'op' in rag_result.answer"
    )
    project.write("test_bot.py", source)
    project.write("stop", "")
    assert leaks(project, project.run(BENCHMARK).agrees("failed")) == []
    (project.path / "stop").unlink()
    quiz.calls(project)
    project.run(BENCHMARK, "--rag-resume").agrees("passed")
    assert quiz.calls(project) == asked


def test_warnings_and_headers_are_masked_and_a_missed_answer_is_not(project, either_way):
    body = """
        import warnings
        warnings.warn("retrying with " + os.environ["WIKI_API_KEY"])
        headers = {"sent": [["x-api-key", "opal" * 2]], "Authorization": ["opal" * 2]}
        return Response("Default password: admin", metadata=headers)
    """
    quiz.prepare(project, 1, body)
    run = project.run(BENCHMARK, "--rag-threshold=em=1", *either_way).agrees("failed")
    assert leaks(project, run) == []
    assert "retrying with [redacted]" in run.output
    assert "password: [redacted]" not in run.output
