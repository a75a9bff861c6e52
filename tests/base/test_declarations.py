import sys

from support import quiz

DECLARES = "import pytest_rag\npytest_rag.metric(name={!r})(lambda answer: 1)\n"
RUNS = """
    import pytest

    def run(folder, metric):
        flags = ["--rag-benchmark=golden.jsonl", f"--rag-metric={metric}", "--rag-answers=a.jsonl"]
        return int(pytest.main(["-p", "rag", f"--rootdir={folder}", folder, *flags]))

    print("exits", [run("a", "own"), run("b", "own"), run("b", "imported"), run("a", "own")])
"""


def test_a_conftests_metric_ends_with_its_run_and_an_imported_one_stays(project):
    project.rows(quiz.rows(1))
    project.rows(quiz.rows(1), "a.jsonl")
    project.write("shared_metrics.py", DECLARES.format("imported"))
    project.write("a/conftest.py", "import shared_metrics\n" + DECLARES.format("own"))
    project.write("b/conftest.py", "import shared_metrics\n")
    result = project.pytester.run(sys.executable, project.write("runs.py", RUNS))
    assert result.outlines[-1] == "exits [0, 4, 0, 0]"
