import dataclasses
import os
import random

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.settings.resolution import standalone_settings
from pytest_rag.settings.table import BY_KEYWORD, SETTINGS
from pytest_rag.settings.values import PARSERS, Settings, listed
from support import quiz
from support.quiz import BENCHMARK


def test_the_table_the_parsers_and_the_values_name_the_same_settings():
    fields = {field.name for field in dataclasses.fields(Settings)}
    derived = {"root", "origins", "benchmark_base", "explicit_thresholds"}
    assert BY_KEYWORD.keys() == PARSERS.keys() == fields - derived


def test_a_flag_outranks_a_variable_which_outranks_the_config(project, monkeypatch):
    quiz.prepare(project, 9)
    project.write("pytest.ini", "[pytest]\nrag_benchmark = golden.jsonl\nrag_limit = 1\n")
    assert project.run().suite["counts"]["total"] == 1
    monkeypatch.setenv("PYTEST_RAG_LIMIT", "2")
    assert project.run().suite["counts"]["total"] == 2
    assert project.run("--rag-limit=3").suite["counts"]["total"] == 3
    monkeypatch.setenv("PYTEST_RAG_LIMIT", "")
    assert project.run("-o", "rag_limit=4").suite["counts"]["total"] == 4


@pytest.mark.parametrize("table", ["tool.pytest.ini_options", "tool.pytest"])
def test_toml_values_keep_their_own_types(project, table):
    if table == "tool.pytest" and pytest.version_tuple < (9,):
        pytest.skip("pytest reads that table from version 9")
    quiz.prepare(project, 9)
    (project.path / "pytest.ini").unlink()
    keys = "rag_limit = 2\nrag_allow_partial = true\nrag_gate = ['em>=0.5', 'f1 >= 0.5']"
    project.write("pyproject.toml", f"[{table}]\nrag_benchmark = 'golden.jsonl'\n{keys}\n")
    run = project.run().agrees("passed")
    assert (run.suite["counts"]["total"], list(run.gates)) == (2, ["em>=0.5", "f1>=0.5"])
    settings = standalone_settings()
    assert (settings.limit, settings.allow_partial, len(settings.gate)) == (2, True, 2)


def test_a_config_path_starts_at_the_config_file(project, monkeypatch):
    quiz.prepare(project, 1)
    project.write("pytest.ini", "[pytest]\nrag_benchmark = golden.jsonl\nrag_report_dir = out\n")
    monkeypatch.chdir(project.write("sub/note.txt", "").parent)
    assert project.run("..").exit == 0
    assert (project.path / "out/report.json").exists()


def test_an_env_file_feeds_settings_and_the_system_but_never_overrides(
    project, monkeypatch, either_way
):
    quiz.prepare(project, 9, "assert (os.environ['REGION'], os.environ['TIER']) == ('eu', 'own')")
    monkeypatch.setenv("TIER", "own")
    project.write("ci.env", "\ufeffREGION=eu\nTIER=file\nPYTEST_RAG_BENCHMARK=golden.jsonl\n")
    project.run("--rag-env-file=ci.env", *either_way, subprocess=True).agrees("passed")


BAD_INPUT = [
    (["--rag-benchmark=hotpotq"], "Did you mean 'hotpotqa'?"),
    (["--rag-benchmark=missing.jsonl"], "missing.jsonl"),
    (["--rag-benchmark=cut.jsonl"], "line 2"),
    (["--rag-benchmark=twice.jsonl"], "c0"),
    ([BENCHMARK, "--rag-metric=recal@5"], "Did you mean 'recall'?"),
    ([BENCHMARK, "--rag-gate", "f1"], "shell"),
    ([BENCHMARK, "--rag-threshold=f1=high"], "--rag-threshold"),
    ([BENCHMARK, "--rag-threshold="], "--rag-threshold is empty"),
    ([BENCHMARK, "--rag-gate=passrate>=0.5"], "pass_rate"),
    ([BENCHMARK, "--rag-limit=ten"], "--rag-limit can't be 'ten'"),
    ([BENCHMARK, "--rag-timeout=nan"], "--rag-timeout"),
    ([BENCHMARK, "--rag-shard=0/3"], "shards count from 1"),
    ([BENCHMARK, "--rag-shard=1/3", "--rag-save-baseline=b.json"], "pytest-rag merge"),
    ([BENCHMARK, "--rag-doc-match=stems"], "Did you mean 'stem'?"),
    ([BENCHMARK, "--rag-system=bm52"], "Did you mean 'bm25'?"),
    ([BENCHMARK, "--rag-system=nowhere:bot"], "No module named 'nowhere'"),
    ([BENCHMARK, "--rag-system=bm25", "--rag-answers=golden.jsonl"], "no system is asked"),
    ([BENCHMARK, "--rag-env-file=absent.env"], "absent.env"),
    ([BENCHMARK, "--rag-report-dir=golden.jsonl/out"], "--rag-report-dir"),
    (["--rag-threshold=f1=0.6"], "no benchmark"),
]


def bad_project(project):
    quiz.prepare(project)
    project.write("cut.jsonl", '{"question": "q 0", "answer": "a"}\n{"question": "q')
    project.rows(quiz.rows(2, id=lambda n: "c0"), "twice.jsonl")


@pytest.mark.parametrize(("arguments", "message"), BAD_INPUT)
def test_bad_input_is_rejected_before_any_call(project, arguments, message):
    bad_project(project)
    project.run(*arguments).rejects(message)
    assert quiz.calls(project) == []


@pytest.mark.parametrize(("arguments", "message"), [BAD_INPUT[at] for at in (0, 2, 3, 4, 5, -1)])
def test_bad_input_is_rejected_once_with_workers(project, arguments, message):
    bad_project(project)
    assert project.run(*arguments, "-n", "2").rejects(message).output.count("ERROR") == 1


def test_with_no_system_the_message_has_a_conftest_that_works(project, either_way):
    project.rows(quiz.rows(1))
    output = project.run(BENCHMARK, *either_way).rejects("no system").output
    project.write("conftest.py", output[output.index("    import pytest") :])
    project.run(BENCHMARK).agrees("passed")


def test_a_misspelled_variable_is_rejected(project, monkeypatch):
    quiz.prepare(project)
    monkeypatch.setenv("PYTEST_RAG_TRESHOLD", "f1=0.6")
    project.run(BENCHMARK).rejects("Did you mean PYTEST_RAG_THRESHOLD?")


@pytest.mark.parametrize(
    ("key", "meant"), [("rag_treshold", "rag_threshold"), ("rag-gate", "rag_gate")]
)
def test_a_misspelled_config_key_is_rejected(project, key, meant):
    project.write("pytest.ini", f"[pytest]\n{key} = f1=0.6\n")
    project.run().rejects(f"{key} in pytest.ini", f"Did you mean {meant}?")


def test_a_config_key_of_the_projects_own_is_left_alone(project):
    project.write("pytest.ini", "[pytest]\nrag_systems = a b\n")
    project.write("conftest.py", "def pytest_addoption(parser): parser.addini('rag_systems', '')")
    assert project.run().exit == pytest.ExitCode.NO_TESTS_COLLECTED


@pytest.mark.parametrize("mistake", ["--rag-limit=ten", "--rag-metric=f2"])
def test_a_rejected_run_leaves_no_earlier_verdict(project, mistake):
    project.write("pytest.ini", "[pytest]\nrag_benchmark = demo\n")
    earlier = project.write("rag-report/report.json", "earlier")
    project.run(mistake).rejects()
    assert not earlier.exists()
    assert earlier.with_name("previous.json").read_text() == "earlier"


def test_other_tests_do_not_wait_for_the_configs_benchmark(project):
    project.write("pytest.ini", "[pytest]\nrag_benchmark = hotpotqa\nrag_data = absent.json\n")
    project.write("test_other.py", "def test_other(): pass")
    assert project.run("test_other.py").exit == 0


def test_a_bad_address_is_shown_without_its_password(project):
    run = project.run(BENCHMARK, "--rag-judge-url=htp://me:hunter2@localhost").rejects("judge-url")
    assert "hunter2" not in run.output


def test_a_spaced_path_outside_the_project_earns_a_notice(project, tmp_path):
    quiz.prepare(project, 1)
    outside = tmp_path / "far.jsonl"
    outside.write_text((project.path / "golden.jsonl").read_text())
    run = project.run("--rootdir=.", "-c", "pytest.ini", "--rag-benchmark", outside)
    assert any(f"--rag-benchmark={outside}" in notice for notice in run.suite["notices"])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("em,f1", ["em", "f1"]),
        ("em recall@1,5, 10;f1(style=squad, x=1)", ["em", "recall@1,5,10", "f1(style=squad, x=1)"]),
        ("f1 >= 0.5\n f1[type=a b]= .4", ["f1>=0.5", "f1[type=a b]=.4"]),
        ("f1=0,6", ["f1=0,6"]),
    ],
)
def test_lists_split_only_between_values(text, values):
    assert listed(text) == values


def test_any_text_gives_a_value_or_a_usage_error(project):
    chance = random.Random(0)
    pieces = [*"f1=>< ,;()[]@%/.-'\"\n059é", "em", "p95", "nan", "1e999", "http://", "none"]
    outcomes = set()
    for setting in SETTINGS * 25:
        text = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        try:
            outcomes.add(type(standalone_settings(**{setting.keyword: text})))
        except UsageError:
            outcomes.add(UsageError)
    assert outcomes == {Settings, UsageError}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_an_env_file_may_be_in_any_unicode_encoding(project, monkeypatch, encoding):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    (project.path / "ci.env").write_text("PYTEST_RAG_SPLIT=Köln\n", encoding=encoding)
    assert standalone_settings(env_file="ci.env").split == "Köln"


def test_the_code_page_of_an_env_file_is_not_guessed(project):
    (project.path / "ci.env").write_text("PASSWORD=Köln\n", encoding="cp1252")
    with pytest.raises(UsageError, match=r"ci\.env: it is not UTF-8"):
        standalone_settings(env_file="ci.env")


@pytest.mark.parametrize(
    ("setting", "accepted", "rejected"),
    [
        ("resume", {"Yes": True, "OFF": False, "1": True}, ["y", "t", "2"]),
        ("limit", {"1_000": 1000, "007": 7}, ["0", "+5", "5.0", "1__0"]),
        ("timeout", {".5": 0.5, "1e3": 1000, "１２": 12}, ["0", "inf", "1e6", "1.2.3"]),
    ],
)
def test_how_scalars_are_spelled(setting, accepted, rejected):
    assert {text: PARSERS[setting](text) for text in accepted} == accepted
    for text in rejected:
        with pytest.raises(ValueError, match=r"\w"):
            PARSERS[setting](text)


@pytest.mark.parametrize("other", ["", "[tool]\n", "[project]\nname = 'bot'\n"])
def test_a_pyproject_without_pytests_table_hides_no_settings(tmp_path, monkeypatch, other):
    (tmp_path / "pyproject.toml").write_text(other)
    (tmp_path / "tox.ini").write_text("[pytest]\nrag_seed = 7\n")
    monkeypatch.chdir(tmp_path)
    assert standalone_settings().seed == 7
