import pytest

from support import quiz
from support.quiz import BENCHMARK


def marked(project, settings="", body="pass", parameters="rag_case, rag_result"):
    source = f"import pytest\n@pytest.mark.rag({settings})\ndef test_bot({parameters}):\n    {body}"
    project.write("test_bot.py", source)


def test_a_marked_test_needs_no_flag(project, either_way):
    quiz.prepare(project, 3, "if n == 2: return 'no'")
    marked(
        project,
        "benchmark='golden.jsonl', threshold=['em=1'], gate=['pass_rate>=0.6']",
        "assert rag_result.question == rag_case.question and rag_result.scores['em'].reason",
    )
    run = project.run(*either_way).agrees("passed")
    assert run.suite["id"] == "test_bot.py::test_bot@golden.jsonl"
    assert run.junit["test_bot[c2]"] == "skipped"
    assert run.junit["rag_gate[pass_rate>=0.6]"] == "passed"


def test_the_bodys_own_failure_is_never_excused(project, either_way):
    quiz.prepare(project, 3, "if n == 2: return 'a guarantee'")
    marked(
        project,
        "benchmark='golden.jsonl', threshold='em=1', gate='pass_rate>=0.1', max_errors=3",
        "assert 'guarantee' not in rag_result.answer",
    )
    run = project.run(*either_way).agrees("failed")
    assert quiz.statuses(run) == ["passed", "passed", "failed"]
    assert "guarantee" in run.cases["c2"]["error"]
    assert run.cases["c2"]["scores"]["em"]["value"] == 0


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_a_failed_subtest_is_never_excused(project):
    quiz.prepare(project, 2, "if n: return 'no'")
    marked(
        project,
        "benchmark='golden.jsonl', threshold='em=1', gate='pass_rate>=0.1'",
        "with subtests.test(): assert rag_result.answer != 'no'\n    with subtests.test(): pass",
        "rag_result, subtests",
    )
    assert quiz.statuses(project.run().agrees("failed")) == ["passed", "failed"]


def test_a_test_that_inherits_the_benchmark_replaces_the_generated_one(project):
    quiz.prepare(project, 2)
    marked(project)
    run = project.run(BENCHMARK).agrees("passed")
    assert set(run.junit) == {"test_bot[c0]", "test_bot[c1]"}
    assert "collected 2 items" in run.output


def test_a_test_with_its_own_benchmark_runs_beside_the_generated_one(project):
    quiz.prepare(project, 2)
    project.rows([{"Frage": "q 0", "answer": "a0"}], "german.jsonl")
    marked(project, "benchmark='golden.jsonl'")
    run = project.run("--rag-benchmark=german.jsonl", "--rag-columns=question=Frage")
    assert [suite["counts"]["passed"] for suite in run.agrees("passed").report["suites"]] == [2, 1]


def test_rules_add_up_from_markers_flags_variables_and_config(project, monkeypatch):
    quiz.prepare(project, 1)
    project.write("pytest.ini", "[pytest]\nrag_gate = em>=0.1\n")
    monkeypatch.setenv("PYTEST_RAG_GATE", "em>=0.2")
    project.write(
        "test_bot.py",
        """
        import pytest
        pytestmark = pytest.mark.rag("golden.jsonl", gate="em>=0.4")
        @pytest.mark.rag(gate=["em>=0.5"])
        def test_bot(rag_result): pass
        """,
    )
    assert set(project.run("--rag-gate=em>=0.3").gates) == {f"em>=0.{n}" for n in range(1, 6)}


def test_thresholds_hold_for_a_test_that_takes_only_the_case(project):
    quiz.prepare(project, 1, "return 'no'")
    marked(project, "benchmark='golden.jsonl', threshold='em=1'", parameters="rag_case")
    assert quiz.statuses(project.run().agrees("failed")) == ["missed"]


def test_the_body_does_not_run_without_a_response(project):
    quiz.prepare(project, 2, "if n: raise OSError")
    marked(project, "benchmark='golden.jsonl', max_errors=1", "assert rag_result.answer")
    assert quiz.statuses(project.run().agrees("passed")) == ["passed", "errored"]


def test_the_body_gets_the_system_that_a_setting_names(project):
    project.rows(quiz.rows(1))
    settings = "'golden.jsonl', system='string:capwords'"
    marked(project, settings, "assert rag_system('hi') == 'Hi'", "rag_case, rag_system")
    project.run().agrees("passed")


def test_other_parameters_make_suites_too(project):
    quiz.prepare(project, 2)
    marked(
        project,
        "benchmark='golden.jsonl')\n@pytest.mark.parametrize('mode', 'ab'",
        "pass",
        "rag_result, mode",
    )
    assert [suite["id"][-3:] for suite in project.run().report["suites"]] == ["[a]", "[b]"]


def test_a_path_may_start_beside_the_test(project):
    quiz.system(project)
    project.rows(quiz.rows(1), "tests/near.jsonl")
    project.write(
        "tests/test_bot.py",
        "import pytest\n@pytest.mark.rag('near.jsonl')\ndef test(rag_result): pass",
    )
    project.run().agrees("passed")


def test_without_a_benchmark_a_marked_test_is_skipped(project):
    quiz.prepare(project)
    marked(project)
    run = project.run()
    assert (run.exit, run.junit) == (0, {"test_bot": "skipped"})


def test_a_projects_own_rag_marker_is_left_alone(project):
    marked(project, parameters="")
    run = project.run("-m", "rag")
    assert (run.exit, run.junit) == (0, {"test_bot": "passed"})
    assert not (project.path / "rag-report").exists()


def test_the_fixtures_say_that_they_need_the_marker(project):
    quiz.prepare(project)
    project.write("test_bot.py", "def test_bot(rag_result): pass")
    assert "only in a test that is marked" in project.run().output


def test_an_xfail_mark_can_not_turn_a_failed_verdict_green(project):
    quiz.prepare(project, 1, "return 'no'", must_pass=lambda n: True)
    marked(project, "benchmark='golden.jsonl', threshold='em=1')\n@pytest.mark.xfail(")
    project.run().agrees("failed")


@pytest.mark.parametrize(
    ("settings", "parameters", "message"),
    [
        ("benchmark='golden.jsonl', treshold='em=1'", "rag_result", "Did you mean 'threshold'?"),
        ("benchmark='golden.jsonl', limit=0", "rag_result", "limit in the rag marker of test_bot"),
        ("benchmark='golden.jsonl', shard='1/2'", "rag_result", "belongs to the whole run"),
        ("benchmark='golden.jsonl'", "", "takes neither rag_case nor rag_result"),
        ("'golden.jsonl', 'em=1'", "rag_result", "name each setting"),
        ("'golden.jsonl')\n@pytest.mark.rag('demo'", "rag_result", "only one would run"),
    ],
)
def test_a_bad_marker_is_rejected(project, settings, parameters, message):
    quiz.prepare(project)
    marked(project, settings, parameters=parameters)
    project.run().rejects(message)
    assert quiz.calls(project) == []


def test_a_marked_unittest_case_is_rejected_and_not_passed_over(project):
    source = """
        import pytest, unittest
        @pytest.mark.rag("demo", threshold="em=1")
        class TestBot(unittest.TestCase):
            def test_bot(self): pass
    """
    project.write("test_bot.py", source)
    project.run().rejects("unittest.TestCase")


def test_a_bad_marker_is_rejected_by_workers_too(project):
    quiz.prepare(project)
    marked(project, "benchmark='golden.jsonl', metric='f2'")
    project.run("-n", "2").rejects("no metric 'f2'")
