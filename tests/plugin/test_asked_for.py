"""What was asked for is evaluated, or the exit is not 0."""

import random

import pytest

import pytest_rag
from pytest_rag.cli.main import main
from support import quiz
from support.quiz import BENCHMARK

SAVE, AGAINST = "--rag-save-baseline=base.json", "--rag-baseline=base.json"
WRONG = "if Path('broken').exists(): return 'wrong'"
IN_CONFIG = "[pytest]\nrag_benchmark = golden.jsonl\n"
UNIT = "from pathlib import Path\ndef test_unit(): assert not Path('unit-fails').exists()"
MARKED = "import pytest\n@pytest.mark.rag({})\ndef test_bot(rag_result): pass"

RULES = {"threshold": "match=1", "gate": "match>=0.5", "baseline": "base.json"}
SELECTIONS = {
    # Each with whether it is sure to reach the suite.
    (): True,
    ("-x",): True,
    ("-k", "c1"): True,
    ("--deselect=tests/test_unit.py",): True,
    ("--ff",): True,
    ("tests",): False,
    ("tests/test_unit.py",): False,
    ("tests/test_unit.py::test_unit",): False,
    ("-k", "unit"): False,
    ("-k", "nothing"): False,
    ("-m", "not rag"): False,
    ("--lf",): False,
}


def broken_since_the_baseline(project):
    quiz.prepare(project, 8, WRONG)
    project.write("tests/test_unit.py", UNIT)
    pytest_rag.evaluate(
        lambda question: f"a{question[2:]}", "golden.jsonl", save_baseline="base.json"
    )
    project.write("broken", "")


@pytest.mark.parametrize("seed", range(48))
def test_a_wrong_system_is_green_only_where_the_docs_say(project, monkeypatch, seed):
    draw = random.Random(seed)
    broken_since_the_baseline(project)

    settings = {"benchmark": "golden.jsonl"}
    settings |= {name: RULES[name] for name in draw.sample(sorted(RULES), draw.randint(1, 3))}
    places = {name: draw.choice(["flag", "variable", "config", "marker"]) for name in settings}
    given = {
        place: {n: v for n, v in settings.items() if places[n] == place}
        for place in places.values()
    }
    keys = "".join(f"rag_{name} = {value}\n" for name, value in given.get("config", {}).items())
    project.write("pytest.ini", f"[pytest]\n{keys}")
    for name, value in given.get("variable", {}).items():
        monkeypatch.setenv(f"PYTEST_RAG_{name.upper()}", value)
    if "marker" in given:
        project.write("test_bot.py", MARKED.format(f"**{given['marker']}"))
        baseline = project.path / "base.json"
        baseline.write_text(baseline.read_text().replace("test_rag@", "test_bot.py::test_bot@"))
    flags = [f"--rag-{name}={value}" for name, value in given.get("flag", {}).items()]
    selection = draw.choice(list(SELECTIONS))
    project.write(".pytest_cache/v/cache/lastfailed", '{"tests/test_unit.py::test_unit": true}')

    run = project.run(*flags, *selection, *(["-n", "2"] if seed % 8 == 0 else []))

    is_explicit = any(places[name] in ("flag", "variable") for name in RULES if name in places)
    has_rules_in_play = "rag summary" in run.output and "No threshold, gate or" not in run.output
    if is_explicit or SELECTIONS[selection] or has_rules_in_play:
        assert run.exit in (1, 4), (places, selection, run.output)
        assert "PASSED:" not in run.output
    else:
        assert not any(name.startswith("test_bot") for name in run.junit)


def test_a_rule_by_flag_reaches_the_configs_benchmark_from_a_folder(project, either_way):
    broken_since_the_baseline(project)
    project.write("pytest.ini", IN_CONFIG)
    project.run("tests", AGAINST, *either_way).agrees("failed")
    run = project.run("tests/test_unit.py", "--rag-save-baseline=new.json", *either_way)
    assert "--rag-save-baseline could not be applied" in run.agrees("incomplete").report["reason"]


def test_a_baseline_that_every_marker_replaces_is_not_evaluated(project):
    quiz.prepare(project, 8)
    project.write("test_bot.py", MARKED.format("'golden.jsonl', save_baseline='own.json'"))
    assert "base.json" in project.run(SAVE).agrees("incomplete").report["reason"]


def test_a_markers_baseline_is_the_flags_if_it_is_the_same_file(project):
    quiz.prepare(project, 8)
    project.write("tests/test_bot.py", MARKED.format("'golden.jsonl'"))
    project.run(SAVE).agrees("passed")
    project.write("tests/test_bot.py", MARKED.format("'golden.jsonl', baseline='../base.json'"))
    project.run(AGAINST).agrees("passed")


def test_a_markers_benchmark_is_the_flags_if_it_is_the_same_file(project):
    quiz.prepare(project, 2)
    project.rows(quiz.rows(1), "tests/golden.jsonl")
    project.write("tests/test_bot.py", MARKED.format("'golden.jsonl'"))
    run = project.run(BENCHMARK, "tests/test_bot.py").agrees("incomplete")
    assert f"{BENCHMARK} was not applied" in run.report["reason"]
    project.run("--rag-benchmark=tests/golden.jsonl", "tests/test_bot.py").agrees("passed")


def test_a_markers_file_of_the_same_name_does_not_take_the_runs_answers(project):
    quiz.prepare(project, 1, "return 'wrong'")
    project.rows(quiz.rows(1), "tests/golden.jsonl")
    project.write("tests/test_bot.py", MARKED.format("'golden.jsonl', threshold='em=1'"))
    project.rows([{"id": "c0", "answer": "a0"}], "replies.jsonl")
    project.run(BENCHMARK, "--rag-answers=replies.jsonl").agrees("failed")


def test_a_folder_beside_the_test_does_not_change_what_a_name_means(project):
    project.write("tests/demo/notes.txt", "")
    project.write("tests/test_bot.py", MARKED.format("'demo', system='bm25', limit=1"))
    project.run("--rag-benchmark=demo", "tests/test_bot.py").agrees("passed")


def test_a_threshold_by_flag_must_be_measured_and_one_in_the_config_may_be_off(project):
    quiz.prepare(project, 2)
    run = project.run(BENCHMARK, "--rag-threshold=correctness=1", "-m", "not slow")
    assert run.agrees("incomplete").gates["threshold correctness=1"]["blocks"]
    project.write("pytest.ini", f"{IN_CONFIG}rag_threshold = correctness=1")
    run = project.run("-m", "not slow").agrees("passed")
    assert "correctness on 0 of 2 cases" in run.report["reason"]


@pytest.mark.parametrize(("marked", "workers"), [(False, "0"), (True, "0"), (True, "2")])
def test_last_failed_tries_a_failed_gate_again(project, marked, workers):
    quiz.prepare(project, 4, "if Path('broken').exists(): return 'a0'")
    project.write("pytest.ini", f"{IN_CONFIG}rag_gate = em>=0.9\nrag_threshold = em=1")
    project.write("test_unit.py", UNIT)
    if marked:
        project.write("test_bot.py", MARKED.format(""))
    for name in ("broken", "unit-fails"):
        project.write(name, "")
    project.run("-k", "unit or c1").agrees("failed")
    (project.path / "unit-fails").unlink()
    assert project.run("--lf", "-n", workers).agrees("failed").gates["em>=0.9"]["value"] == 0.25
    (project.path / "broken").unlink()
    project.run("--lf").agrees("passed")


@pytest.mark.parametrize(("skip", "workers"), [("pytest.skip", "2"), ("pytest.xfail", "0")])
def test_a_threshold_does_not_pass_on_the_few_cases_that_were_not_skipped(project, skip, workers):
    quiz.prepare(project, 5, f"if n > 1: {skip}('the backend is down')")
    run = project.run(BENCHMARK, "--rag-threshold=em=1", "-n", workers).agrees("incomplete")
    assert "3 of 5 cases (skipped: the backend is down)" in run.report["reason"]


def test_a_few_skips_are_named_and_merge_counts_those_of_all_shards(project):
    quiz.prepare(project, 6, "if n >= len(Path('served').read_text()): pytest.skip('no quota')")
    project.write("served", "xxxxx")
    run = project.run(BENCHMARK, "--rag-threshold=em=1").agrees("passed")
    assert "skipped 1 case (no quota)" in run.report["reason"]
    project.write("served", "xx")
    for shard in "12":
        project.run(
            BENCHMARK, "--rag-threshold=em=1", f"--rag-shard={shard}/2", f"--rag-report-dir={shard}"
        )
    assert main(["merge", "1", "2"]) == 1


CITED = """
    @pytest_rag.metric
    def cited(response):
        return 1 if response.citations else pytest_rag.Score(None, "it cites nothing")

    @pytest_rag.metric
    def polite(question):
        return 1 if question == "q 0" else pytest_rag.Score(None, "it is no complaint")
"""


@pytest.mark.parametrize(
    "rule", ["gate=tokens<=10", "gate=p95(tokens)<=10", "threshold=tokens<=10", "gate=cited>=1"]
)
def test_a_rule_does_not_pass_once_the_system_stops_reporting(project, rule):
    body = "if n == 0: return Response('a0', tokens=5, citations=['d'])"
    quiz.prepare(project, 4, body, extra=CITED)
    run = project.run(BENCHMARK, f"--rag-{rule}").agrees("incomplete")
    assert "no value for 3 of 4 cases" in run.report["reason"]


def test_a_rule_may_apply_to_few_rows_and_the_verdict_says_so(project):
    body = "if n == 0: return Response('a0', [Context('', 'd')])"
    quiz.prepare(project, 4, body, doc_ids=lambda n: [] if n else ["d"])
    run = project.run(BENCHMARK, "--rag-gate=recall@5>=1").agrees("passed")
    assert "recall@5 on 1 of 4 cases" in run.report["reason"]
    quiz.prepare(project, 4, extra=CITED)
    project.run(BENCHMARK, "--rag-gate=polite>=1").agrees("passed")


def test_a_must_pass_row_needs_a_threshold_that_reaches_it(project):
    quiz.prepare(project, 2, answerable=lambda n: n == 0, must_pass=lambda n: n == 1)
    rules = ("--rag-threshold=f1=0.6", "--rag-threshold=latency<=60")
    project.run(BENCHMARK, *rules).rejects("must_pass", "c1", "abstention=1")
    assert quiz.calls(project) == []
    project.run(BENCHMARK, *rules, "--rag-threshold=abstention=1").agrees("failed")


@pytest.mark.parametrize(("body", "metric"), [("if n == 2: pytest.skip()", "em"), ("", "polite")])
def test_a_must_pass_row_that_no_threshold_turned_out_to_reach(project, body, metric):
    quiz.prepare(project, 3, body, extra=CITED, must_pass=lambda n: n == 2)
    run = project.run(BENCHMARK, f"--rag-threshold={metric}=1").agrees("incomplete")
    assert "c2" in run.gates["must_pass"]["detail"]


def test_a_run_that_scored_nothing_does_not_pass_and_saves_nothing(project, either_way):
    project.rows([{"question": f"q {n}"} for n in range(3)])
    quiz.system(project)
    run = project.run(BENCHMARK, SAVE, *either_way).agrees("incomplete")
    assert "3 without a score" in run.output
    assert "scored" not in run.output.replace(project.path.name, "")
    assert not (project.path / "base.json").exists()
    assert main(["accept", "rag-report", "--baseline=base.json"]) == 4
    project.run(BENCHMARK, "--rag-allow-partial").agrees("incomplete", exit=0)


def test_a_tests_own_assertions_need_no_gold(project):
    project.rows([{"question": "q 0"}])
    quiz.system(project)
    project.write("test_bot.py", MARKED.format(""))
    project.run(BENCHMARK).agrees("passed")


def test_ids_that_match_no_gold_save_no_baseline(project, capsys):
    body = "return Response(f'a{n}', [Context('text', f'd{n}.rst#5')])"
    quiz.prepare(project, 2, body, doc_ids=lambda n: [f"d{n}.rst"])
    assert "--rag-doc-match=url" in project.run(BENCHMARK, SAVE).agrees("failed").output
    project.run(BENCHMARK).agrees("passed")
    assert main(["accept", "rag-report", "--baseline=base.json"]) == 4
    assert "--rag-doc-match=url" in capsys.readouterr().err
    assert not (project.path / "base.json").exists()
    project.run(BENCHMARK, SAVE, "--rag-doc-match=url").agrees("passed")


def test_a_flag_that_is_given_twice_says_what_it_replaced(project, either_way):
    quiz.prepare(
        project, 1, extra="def pytest_configure(config): note(config.option.rag_benchmark, 'seen')"
    )
    run = project.run("--rag-benchmark=demo", BENCHMARK, *either_way).agrees("passed")
    (notice,) = run.suite["notices"]
    assert "golden.jsonl replaced demo" in notice
    assert set(quiz.noted(project, "seen")) == {"golden.jsonl"}


def test_a_suite_of_the_baseline_that_is_gone_is_named(project):
    quiz.prepare(project, 8)
    for name in ("test_one.py", "test_two.py"):
        project.write(name, MARKED.format("'golden.jsonl'"))
    project.run(SAVE).agrees("passed")
    assert "test_two" not in project.run(AGAINST).agrees("passed").report["reason"]
    (project.path / "test_two.py").unlink()
    assert "test_two.py::test_bot" in project.run(AGAINST).agrees("passed").report["reason"]


def test_a_threshold_does_not_pass_on_allowed_errors_alone(project):
    quiz.prepare(project, 3, "if n: raise OSError")
    project.run(BENCHMARK, "--rag-threshold=em=1", "--rag-max-errors=100%").agrees("incomplete")


@pytest.mark.parametrize("gate", ["tokens<=10", "cited>=1"])
def test_one_suites_values_do_not_excuse_another_that_reports_none(project, gate):
    quiz.prepare(
        project, 2, "if n < 2: return Response('', tokens=5, citations=['d'])", extra=CITED
    )
    project.rows(quiz.rows(4)[2:], "other.jsonl")
    project.write("test_bot.py", MARKED.format("'other.jsonl'"))
    project.run(BENCHMARK, f"--rag-gate={gate}").agrees("failed")
