"""The examples that need only the core. tests/extras/test_examples.py runs the others."""

import re
from pathlib import Path

from support.examples import EXAMPLES, readme_runs


def test_a_plain_function(project):
    strict, lenient = readme_runs(project, "plain_function")
    assert [name for name, case in strict.cases.items() if case["status"] != "passed"] == [
        "postage"
    ]
    assert (strict.verdict, lenient.verdict) == ("failed", "passed")
    assert lenient.cases["postage"]["excused"]


def test_a_spreadsheet_with_a_committed_baseline(project):
    current, crippled, saving = readme_runs(project, "spreadsheet")
    assert (current.verdict, current.suite["counts"]["missed"]) == ("passed", 3)
    assert crippled.gates["baseline(match)"] == crippled.gates["baseline(recall@3)"] == "failed"
    assert crippled.suite["counts"]["errored"] == 0
    assert saving.gates["save-baseline"] == "passed"
    saved, committed = project.path / "baseline.json", EXAMPLES / "spreadsheet/baseline.json"
    assert saved.read_text(encoding="utf-8") == committed.read_text(encoding="utf-8")


def test_a_streaming_chatbot(project, monkeypatch):
    (run,) = readme_runs(project, "chatbot")
    assert (run.verdict, run.suite["counts"]["passed"], run.suite["notices"]) == ("passed", 6, [])
    monkeypatch.setenv("OPEN_DOORS", "1")
    leak = project.run("--rag-gate=pass_rate>=0.5").agrees("failed")
    assert 'must not contain "4711"' in leak.output


def test_every_example_is_listed_and_run():
    folders = {path.parent.name for path in EXAMPLES.glob("*/README.md")}
    index = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    modules = [Path(__file__), Path(__file__).parent / "extras/test_examples.py"]
    tests = "".join(module.read_text(encoding="utf-8") for module in modules)
    assert set(re.findall(r"\((\w+)/README.md\)", index)) == folders
    assert set(re.findall(r'_runs\((?:project, )?"(\w+)"', tests)) == folders
