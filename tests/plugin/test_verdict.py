"""What happened, and the verdict on which the exit code, JUnit XML and the report agree."""

import pytest

from support import quiz
from support.quiz import BENCHMARK

ONE_WRONG = "if n == 1: return 'no'"
ONE_RAISES = "if n == 1: raise ConnectionError('the store is down')"
FAULTY_METRIC = """
    @pytest_rag.metric
    def faulty(answer):
        return {"a1": float("nan"), "a2": 7}.get(answer, 1) if answer != "a3" else 1 / 0
"""


def test_a_miss_fails_its_test(project, either_way):
    quiz.prepare(project, 4, ONE_WRONG)
    run = project.run(BENCHMARK, "--rag-threshold=f1=0.6", *either_way).agrees("failed")
    assert quiz.statuses(run) == ["passed", "missed", "passed", "passed"]
    assert run.junit["test_rag[c1]"] == "failure"


def test_each_gate_is_a_test_of_its_own(project, either_way):
    quiz.prepare(project, 4, ONE_WRONG, kind_of=lambda n: "odd" if n % 2 else "even")
    gates = {
        "em>=0.75": "passed",
        "em>=0.76": "failure",
        "em[kind_of=even]>=1": "passed",
        "em[kind_of=odd]>=0.6": "failure",
        "p95(latency)<=600": "passed",
        "p10(em)>=0.5": "failure",
    }
    run = project.run(BENCHMARK, *(f"--rag-gate={gate}" for gate in gates), *either_way)
    assert {gate: run.agrees("failed").junit[f"rag_gate[{gate}]"] for gate in gates} == gates
    assert run.suite["counts"]["passed"] == 4


def test_pass_rate_excuses_misses_and_decides(project, either_way):
    quiz.prepare(project, 50, "if n < 3: return 'no'")
    rules = ("--rag-threshold=em=1", "--rag-gate=pass_rate>=0.9")
    run = project.run(BENCHMARK, *rules, *either_way).agrees("passed")
    assert [case["id"] for case in run.suite["cases"] if case["excused"]] == ["c0", "c1", "c2"]
    assert "3 xfailed" in run.output
    project.run(BENCHMARK, *rules, "--rag-gate=pass_rate>=0.95").agrees("failed")


def test_a_gate_on_a_mean_excuses_nothing(project):
    quiz.prepare(project, 4, ONE_WRONG)
    project.run(BENCHMARK, "--rag-threshold=em=1", "--rag-gate=em>=0.1").agrees("failed")


def test_nothing_excuses_a_must_pass_case(project, either_way):
    quiz.prepare(project, 4, "if n < 2: return 'no'", must_pass=lambda n: n == 1)
    rules = ("--rag-threshold=em=1", "--rag-gate=pass_rate>=0.1")
    run = project.run(BENCHMARK, *rules, *either_way).agrees("failed")
    assert (run.junit["test_rag[c0]"], run.junit["test_rag[c1]"]) == ("skipped", "failure")
    project.run(BENCHMARK).rejects("must_pass")


def test_a_system_error_scores_worst_and_fails(project, either_way):
    body = f"{ONE_RAISES}\nif n == 2: return 42\nif n == 3: until(lambda: False)"
    quiz.prepare(project, 5, body)
    arguments = ("--rag-metric=em,latency", "--rag-timeout=1.5")
    run = project.run(BENCHMARK, *arguments, *either_way).agrees("failed")
    assert quiz.statuses(run) == ["passed", "errored", "errored", "errored", "passed"]
    metrics = run.suite["metrics"]
    assert (metrics["em"]["mean"], metrics["em"]["n"], metrics["latency"]["n"]) == (0.4, 5, 2)
    assert "ConnectionError: the store is down\n  at conftest.py" in run.cases["c1"]["error"]
    assert "A response is a str" in run.cases["c2"]["error"]
    assert "within 1.5 s" in run.cases["c3"]["error"]


def test_errors_within_the_allowance_are_xfails_that_a_gate_counts(project, either_way):
    quiz.prepare(project, 4, ONE_RAISES)
    run = project.run(BENCHMARK, "--rag-max-errors=25%", *either_way).agrees("passed")
    assert run.junit["test_rag[c1]"] == "skipped"
    assert run.gates["max-errors=25%"]["value"] == 1
    project.run(BENCHMARK, "--rag-max-errors=24%").agrees("failed")
    project.run(BENCHMARK, "--rag-max-errors=1", "--rag-gate=em>=0.9").agrees("failed")


def test_a_failed_metric_is_null_in_the_mean_and_worst_for_a_gate(project, either_way):
    quiz.prepare(project, 4, extra=FAULTY_METRIC)
    run = project.run(BENCHMARK, "--rag-metric=faulty,em", *either_way).agrees("failed")
    assert [case["scores"]["faulty"]["value"] for case in run.suite["cases"]] == [
        1,
        None,
        None,
        None,
    ]
    assert "ZeroDivisionError" in run.cases["c3"]["error"]
    assert (run.suite["metrics"]["faulty"]["mean"], run.suite["metrics"]["em"]["n"]) == (1, 4)
    run = project.run(BENCHMARK, "--rag-gate=faulty>=0.5", "--rag-max-errors=3").agrees("failed")
    assert run.gates["faulty>=0.5"]["value"] == 0.25


def test_a_failed_fixture_always_fails(project, either_way):
    broken = """
        @pytest.fixture(autouse=True)
        def database(request):
            assert "c0" not in request.node.name, "no database"
            yield
            assert "c1" not in request.node.name, "not closed"
    """
    quiz.prepare(project, 3, extra=broken)
    run = project.run(BENCHMARK, "--rag-max-errors=100%", *either_way).agrees("failed")
    assert quiz.statuses(run) == ["errored", "errored", "passed"]
    assert "no database" in run.cases["c0"]["error"]


def test_a_failed_index_always_fails(project, either_way):
    project.rows(quiz.rows(3, content=lambda n: f"text {n}"))
    source = """
        class System:
            def index(self, corpus): raise MemoryError("too large")
            def answer(self, question): note(0)
        @pytest.fixture(scope="session")
        def rag_system(): return System()
    """
    quiz.conftest(project, source)
    run = project.run(BENCHMARK, "--rag-max-errors=100%", *either_way).agrees("failed")
    assert {case["error_kind"] for case in run.suite["cases"]} == {"index"}
    assert quiz.calls(project) == []


def test_a_worker_that_dies_loses_no_other_case(project):
    quiz.prepare(project, 40, "if n == 7: os._exit(1)")
    run = project.run(BENCHMARK, "--rag-max-errors=5", "-n", "2").agrees("failed")
    assert quiz.statuses(run) == ["errored" if n == 7 else "passed" for n in range(40)]
    assert run.cases["c7"]["error_kind"] == "crash"
    assert quiz.calls(project) == list(range(40))


def test_a_case_without_gold_is_null_and_goes_on(project, either_way):
    body = "return Response(f'a{n}', [Context('', 'd0')])"
    quiz.prepare(project, 2, body, doc_ids=lambda n: [] if n else ["d0"])
    run = project.run(BENCHMARK, "--rag-threshold=recall@1=1", *either_way).agrees("passed")
    assert run.cases["c1"]["scores"]["recall@1"]["value"] is None
    assert run.suite["metrics"]["recall@1"]["n"] == 1


def test_a_rule_that_applies_to_no_case_is_an_error(project, either_way):
    quiz.prepare(project)
    project.run(BENCHMARK, "--rag-gate=recall@5>=0.5", *either_way).rejects("applies to no case")
    assert quiz.calls(project) == []
    project.run(BENCHMARK, "--rag-threshold=tokens=100").agrees("failed")


def test_an_empty_response_scores_zero_and_goes_on(project, either_way):
    quiz.prepare(project, 2, "return ''", doc_ids=lambda n: ["d"])
    run = project.run(BENCHMARK, "--rag-metric=f1,recall@5", *either_way).agrees("passed")
    assert [metric["mean"] for metric in run.suite["metrics"].values()] == [0, 0]


def test_a_partial_run_leaves_its_gate_unevaluated(project, either_way):
    quiz.prepare(project)
    partial = (BENCHMARK, "--rag-gate=em>=0.5", "-k", "c1 or c2")
    run = project.run(*partial, *either_way).agrees("incomplete")
    assert run.gates["em>=0.5"]["verdict"] == "skipped"
    assert quiz.statuses(run) == ["not_run", "passed", "passed", "not_run"]
    project.run(*partial, "--rag-allow-partial").agrees("incomplete", exit=0)


def test_a_skip_makes_a_run_partial(project):
    quiz.prepare(project, 3, "if n == 1: pytest.skip('no quota')")
    assert (
        project.run(BENCHMARK, "--rag-gate=em>=0.5").agrees("incomplete").cases["c1"]["status"]
        == "not_run"
    )


def test_a_wholly_skipped_suite_is_off_unless_it_was_named_or_has_a_gate(project):
    quiz.prepare(project, 2, "pytest.skip('no key')")
    project.write("pytest.ini", "[pytest]\nrag_benchmark = golden.jsonl\nrag_threshold = em=1\n")
    project.run(BENCHMARK).agrees("incomplete")
    project.run("--rag-gate=em>=0.5").agrees("incomplete")
    assert project.run().exit == 0
    assert not (project.path / "rag-report/report.json").exists()


def test_leaving_with_code_zero_is_not_green(project):
    leaving = "@pytest.fixture(autouse=True)\ndef key(): pytest.exit('no key', returncode=0)"
    quiz.prepare(project, 2, extra=leaving)
    project.run(BENCHMARK, "--rag-gate=em>=0.5").agrees("incomplete")


def test_runxfail_takes_the_excuse_away(project):
    quiz.prepare(project, 2, ONE_WRONG)
    run = project.run(BENCHMARK, "--rag-threshold=em=1", "--rag-gate=pass_rate>=0.5", "--runxfail")
    assert quiz.statuses(run.agrees("failed")) == ["passed", "missed"]


def test_thresholds_alone_never_make_a_run_incomplete(project):
    quiz.prepare(project, 3, ONE_WRONG)
    project.run(BENCHMARK, "--rag-threshold=em=1", "-k", "c0").agrees("passed")


def test_a_gate_that_is_not_evaluated_excuses_nothing(project, either_way):
    quiz.prepare(project, 4, ONE_WRONG)
    rules = ("--rag-threshold=em=1", "--rag-gate=pass_rate>=0.5", "--rag-allow-partial")
    run = project.run(BENCHMARK, *rules, "-k", "c1", *either_way).agrees("failed")
    assert run.junit["test_rag[c1]"] == "failure"


def test_an_excuse_that_falls_away_mid_run_is_not_green(project):
    quiz.prepare(project, 4, f"{ONE_WRONG}\nif n == 3: pytest.skip()")
    rules = ("--rag-threshold=em=1", "--rag-gate=pass_rate>=0.5", "--rag-allow-partial")
    project.run(BENCHMARK, *rules).agrees("incomplete")


def test_a_named_benchmark_of_which_nothing_ran_is_not_green(project, either_way):
    quiz.prepare(project)
    project.write("test_other.py", "def test_other(): pass")
    project.run(BENCHMARK, "--rag-allow-partial", "test_other.py", *either_way).agrees("incomplete")
    project.run(BENCHMARK, "--rag-allow-partial", "--rag-gate=em>=1", "-m", "not rag").agrees(
        "incomplete"
    )


def test_a_deselected_suite_from_the_config_is_simply_off(project, either_way):
    quiz.prepare(project)
    project.write("pytest.ini", "[pytest]\nrag_benchmark = golden.jsonl\nrag_gate = em>=0.5\n")
    project.write("test_other.py", "def test_other(): pass")
    run = project.run("-m", "not rag", *either_way)
    assert (run.exit, run.junit) == (0, {"test_other": "passed"})
    assert not (project.path / "rag-report").exists()


def test_other_tests_can_still_fail_the_run(project):
    quiz.prepare(project, 4, ONE_WRONG)
    project.write("test_other.py", "def test_other(): assert 0")
    project.run(BENCHMARK, "--rag-threshold=em=1", "--rag-gate=pass_rate>=0.5").agrees(
        "passed", exit=1
    )


@pytest.mark.parametrize(
    ("returned", "mend"), [("docs/d{n}.pdf", "=stem"), ("x{n}", "benchmark's ids")]
)
def test_ids_that_match_nothing_fail_even_a_lax_rule(project, returned, mend):
    body = f"return Response('', [Context('text', f'{returned}')])"
    quiz.prepare(project, 2, body, doc_ids=lambda n: [f"d{n}"])
    gate = (
        project.run(BENCHMARK, "--rag-gate=recall@5>=0")
        .agrees("failed")
        .gates["known document ids"]
    )
    for shown in (returned.format(n=0), "'d0'", mend):
        assert shown in gate["detail"]


def test_the_mode_that_was_suggested_matches(project):
    body = "return Response('', [Context('text', f'docs/d{n}.pdf')])"
    quiz.prepare(project, 2, body, doc_ids=lambda n: [f"d{n}"])
    project.run(BENCHMARK, "--rag-gate=recall@5>=1", "--rag-doc-match=stem").agrees("passed")


def test_a_metric_of_the_whole_suite_is_computed_where_all_answers_meet(project, either_way):
    metric = """
        @pytest_rag.metric
        def variety(predictions, references):
            return len(set(predictions)) / len(references)
    """
    quiz.prepare(project, 4, "return 'ab'[n % 2]", extra=metric)
    run = project.run(BENCHMARK, "--rag-gate=variety>=0.6", *either_way).agrees("failed")
    assert run.gates["variety>=0.6"]["value"] == 0.5


def test_repeats_are_averaged_within_a_case(project):
    body = "if n == 1 or (n == 0 and Path('calls.log').read_text().count('0') == 2): return 'no'"
    quiz.prepare(project, 3, body)
    run = project.run(BENCHMARK, "--rag-repeats=5", "--rag-threshold=em=0.8").agrees("failed")
    assert quiz.statuses(run) == ["passed", "missed", "passed"]
    assert [case["flaky"] for case in run.suite["cases"]] == [True, False, False]
    assert run.cases["c0"]["scores"]["em"]["repeats"] == [1, 0, 1, 1, 1]
    assert (run.suite["metrics"]["em"]["n"], len(quiz.calls(project))) == (3, 15)
