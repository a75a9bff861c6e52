"""Baselines and shards in real pytest runs."""

import json

from pytest_rag.cli.main import main

SYSTEM = """
    import json
    from pathlib import Path
    import pytest

    @pytest.fixture(scope="session")
    def rag_system():
        wrong = json.loads(Path("wrong.json").read_text("utf-8"))

        def answer(question):
            return "no" if int(question) in wrong else "yes"

        return answer
"""
RUN = ("--rag-benchmark=golden.jsonl", "--rag-metric=em")
AGAINST = (*RUN, "--rag-baseline=baseline.json")


def prepare(project, cases, wrong=()):
    project.write("conftest.py", SYSTEM)
    project.rows({"id": f"q{n}", "question": str(n), "answer": "yes"} for n in range(cases))
    change(project, wrong)
    project.run(*RUN, "--rag-save-baseline=baseline.json").agrees("passed")


def change(project, wrong):
    project.write("wrong.json", json.dumps(list(wrong)))


def test_a_regression_fails_until_it_is_accepted(project):
    prepare(project, 20, wrong=[0])
    before = (project.path / "baseline.json").read_bytes()
    rules = (*AGAINST, "--rag-threshold=em=1", "--rag-save-baseline=baseline.json")
    assert project.run(*rules).agrees("passed").junit["test_rag[q0]"] == "skipped"
    change(project, range(9))
    assert project.run(*rules).agrees("failed").gates["baseline(em)"]["verdict"] == "failed"
    assert (project.path / "baseline.json").read_bytes() == before
    assert main(["compare", "baseline.json", "rag-report/report.json"]) == 1
    assert main(["accept", "rag-report/report.json", "--baseline=baseline.json"]) == 0
    project.run(*rules).agrees("passed")


def test_three_merged_shards_equal_a_serial_run(project):
    prepare(project, 24)
    change(project, range(8))
    rules = (*AGAINST, "--rag-threshold=em=1", "--rag-gate=em>=0.5")
    serial = project.run(*rules).agrees("failed").suite
    for index in (1, 2, 3):
        assert project.run(*rules, f"--rag-shard={index}/3", f"--rag-report-dir={index}").exit == 0
    assert main(["merge", "1", "2", "--report-dir=merged"]) == 4
    assert main(["merge", "1", "2", "3", "--report-dir=merged"]) == 1
    (merged,) = json.loads((project.path / "merged/report.json").read_bytes())["suites"]
    for case in (*serial["cases"], *merged["cases"]):
        del case["latency"]
    assert merged == serial
