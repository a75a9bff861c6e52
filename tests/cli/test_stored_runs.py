import json
from pathlib import Path

import pytest

from pytest_rag.cli.main import main
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.report import Shard
from pytest_rag.reports.baseline_file import save
from support.suites import ABSENT, FAILED, decided, suite

GOOD, BAD = [1] * 30, [0] * 9 + [1] * 21


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_RAG_CACHE_DIR", "cache")
    Path("pytest.ini").write_text("[pytest]\n", "utf-8")
    save(Path("good.json"), [suite(GOOD)])

    def run(line):
        status = main(line.split())
        return status, "".join(capsys.readouterr())

    return run


def stored(name, run, **details):
    Path(name).write_text(decided(run, **details).model_dump_json(), "utf-8")


def shard(index, scores=BAD, count=3, name=None, run=None, **details):
    own = [score if at % count == index - 1 else ABSENT for at, score in enumerate(scores)]
    place = Shard(index=index, count=count)
    stored(name or f"{index}.json", suite(own, **details), shard=place, **(run or {}))


def merged():
    return json.loads(Path("out/report.json").read_bytes())


@pytest.mark.parametrize(
    ("arguments", "status", "phrase"),
    [
        ("good.json bad.json", 1, "FAILED"),
        ("bad.json good.json", 0, "PASSED"),
        ("good.json good.json", 0, "PASSED"),
        ("good.json bad.json --tolerance F1=0.3", 0, "tolerance"),
        ("good.json bad.json --alpha 0.001", 0, "inconclusive"),
        ("bad.json bad.json --gate f1>=0.8", 1, "f1>=0.8 failed"),
        ("bad.json bad.json --threshold f1=1", 0, "9 excused"),
        ("good.json bad.json --alpha 0.001 --threshold f1=1 --gate new_misses<=8", 1, "9 new"),
        ("good.json partial.json", 1, "INCOMPLETE"),
        ("good.json partial.json --allow-partial", 0, "INCOMPLETE"),
        ("good.json errored.json", 1, "1 case errored"),
        ("good.json errored.json --max-errors 1", 0, "PASSED"),
        ("good.json bad.json --gate em=1", 4, "no scores for em"),
        ("good.json bad.json --alpha 2", 4, "--alpha can't be"),
        ("good.json other.json", 4, "is for the benchmark golden"),
        ("good.json 1.json", 4, "pytest-rag merge"),
        ("good.json none.json", 4, "none.json"),
    ],
)
def test_compare(command, arguments, status, phrase):
    stored("bad.json", suite(BAD))
    stored("partial.json", suite([1, *[ABSENT] * 29]))
    stored("errored.json", suite([FAILED, *GOOD[1:]]))
    stored("other.json", suite(GOOD, benchmark=BenchmarkInfo(name="other", version="1")))
    shard(1)
    found, output = command(f"compare {arguments}")
    assert found == status, output
    assert phrase in " ".join(output.split())


def test_accept_replaces_a_baseline_and_says_what_changes(command):
    stored("bad.json", suite({"f1": BAD, "em": BAD}))
    status, output = command("accept bad.json --baseline=good.json")
    assert status == 0
    for phrase in ("9 worse", "1.000 → 0.700", "worse: q0, q1", "em is new"):
        assert phrase in output
    assert command("compare good.json bad.json")[0] == 0
    assert "no change" in command("accept bad.json --baseline=good.json")[1]
    assert "new, with 30 cases" in command("accept bad.json --baseline=new.json")[1]


@pytest.mark.parametrize("last", [ABSENT, FAILED], ids=["partial", "errored"])
def test_accept_rejects_a_run_that_is_not_whole(command, last):
    before = Path("good.json").read_bytes()
    stored("report.json", suite([*BAD[1:], last]))
    assert command("accept report.json --baseline=good.json")[0] == 4
    assert Path("good.json").read_bytes() == before


@pytest.mark.parametrize(("bound", "status"), [(0.7, 0), (0.8, 1)])
def test_merged_shards_equal_a_whole_run(command, bound, status):
    rules = {"thresholds": ["f1=1"], "gates": [f"pass_rate>={bound}"]}
    for index in (1, 2, 3):
        shard(index, **rules)
    assert command("merge 3.json 1.json 2.json --report-dir=out")[0] == status
    whole = decided(suite(BAD, **rules)).model_dump(mode="json")
    assert (merged()["verdict"], merged()["suites"]) == (whole["verdict"], whole["suites"])


def test_merge_reads_and_saves_baselines(command):
    for index in (1, 2, 3):
        shard(index, rules={"baseline": "good.json"})
    line, before = "merge 1.json 2.json 3.json --report-dir=out", Path("good.json").read_bytes()
    status, output = command(f"{line} --save-baseline=good.json")
    assert (status, Path("good.json").read_bytes()) == (1, before)
    assert "pytest-rag accept" in " ".join(output.split())
    command(f"{line} --save-baseline=bad.json")
    assert command(f"{line} --baseline=bad.json")[0] == 0


def test_merge_annotates_and_enters_the_history_as_a_run_does(command, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "step.md")
    for index in (1, 2, 3):
        shard(index, rules={"baseline": "good.json"})
    output = command("merge 1.json 2.json 3.json --report-dir=out")[1]
    assert "\n::error title=Gate baseline(f1) failed::" in output
    assert "FAILED" in Path("step.md").read_text("utf-8")
    assert command("history")[1].split()[-6:] == ["0.700", "0.521", "to", "0.833", "30", "failed"]
    assert "\n::error title=" in command("compare good.json out")[1]


def test_the_verdict_says_whether_the_baseline_was_saved(command):
    shard(1, count=1)
    command("merge 1.json --report-dir=out --save-baseline=new.json")
    assert merged()["reason"] == "30 cases ran without error. The baseline was saved."
    shard(1, [*GOOD, ABSENT], count=1)
    assert command("merge 1.json --report-dir=out --save-baseline=new.json")[0] == 1
    assert merged()["reason"].startswith("The baseline was not saved: 1 of 31 cases did not run")


def test_an_interrupted_shard_leaves_the_merge_incomplete(command):
    shard(1, count=2)
    shard(2, [ABSENT] * 30, count=2, run={"interrupted": "Ctrl-C"})
    assert command("merge 1.json 2.json --report-dir=out")[0] == 1
    assert merged()["verdict"] == "incomplete"


@pytest.mark.parametrize(
    ("third", "phrase"),
    [
        (None, "Shard 3/3 is missing"),
        ({"index": 2}, "Shard 2/3 is repeated"),
        ({"count": 4}, "one is of 3"),
        ({"gates": ["f1>=0.1"]}, "the rules (gates)"),
        ({"each": {0: {"row_hash": "edited"}}}, "the cases"),
        ({"scores": BAD[1:]}, "the cases"),
        ({"system": "bm25"}, "the system"),
        ({"id": "another"}, "not all the others"),
        ({"run": {"commit": "def"}}, "their commit"),
        ({"each": {0: {"status": "passed"}}}, "both ran the case q0"),
    ],
)
def test_merge_rejects_and_leaves_no_earlier_verdict_in_sight(command, third, phrase):
    shard(1, run={"commit": "abc"})
    shard(2)
    if third:
        shard(**{"index": 3, "name": "3.json", **third})
    Path("out").mkdir()
    stored("out/report.json", suite(GOOD))
    status, output = command(f"merge 1.json 2.json {'3.json' if third else ''} --report-dir=out")
    assert status == 4
    assert phrase in output
    assert not Path("out/report.json").exists()
