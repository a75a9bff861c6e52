"""What a release stored opens whole in every later one. A sample is never made again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pytest_rag.cli.main import main
from pytest_rag.reports.json_file import read_report

SAMPLES = Path(__file__).parent / "samples"
# The server that filled the sample's cache is long gone, and no request may go to its port.
NO_REQUESTS = "--rag-judge-budget=0"


def each_sample(pattern):
    names = sorted(path.parent.name for path in SAMPLES.glob(f"{pattern}/report.json"))
    return pytest.mark.parametrize("stored", names, indirect=True)


@pytest.fixture
def stored(request, project):
    shutil.copytree(SAMPLES / request.param, project.path, dirs_exist_ok=True)
    (project.path / "cache").rename(project.path / ".rag-cache")
    return project


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@each_sample("*")
def test_a_report_loses_nothing(stored):
    path = stored.path / "report.json"
    assert holds(read_report(path).model_dump(mode="json"), json.loads(path.read_bytes()))
    assert main(["report", "report.json", "--report-dir=again"]) == 0


@each_sample("format-*")
@pytest.mark.parametrize("baseline", ["baseline.json", "report.json"])
def test_every_case_pairs_and_the_cache_answers_for_the_judge(stored, baseline):
    suite = stored.run(f"--rag-baseline={baseline}", NO_REQUESTS).agrees("passed").suite
    assert suite["comparison"]["paired"] == 8
    assert {change["delta"] for change in suite["comparison"]["metrics"]} == {0}
    judged = sum(len(case["scores"]["correctness"]["repeats"] or [1]) for case in suite["cases"])
    assert (suite["judge_usage"]["calls"], suite["judge_usage"]["cache_hits"]) == (0, judged)


@each_sample("replay-*")
@pytest.mark.parametrize("baseline", ["baseline.json", "report.json", None])
def test_every_call_is_replayed(stored, baseline):
    flag = f"--rag-baseline={baseline}" if baseline else "--override-ini=rag_metric=match"
    if baseline:  # The cache keeps only the embeddings, which don't travel with it.
        with closing(sqlite3.connect(".rag-cache/replay/store.sqlite3")) as cache, cache:
            assert cache.execute("DELETE FROM judge_replies WHERE reply LIKE '{%'").rowcount == 32
    suite = stored.run(flag, "--rag-repeats=2", NO_REQUESTS).agrees("passed").suite
    assert suite["replay"] == {"replayed": 48, "sent": 0}
    assert {metric["mean"] for metric in suite["metrics"].values()} == {13 / 16}


@each_sample("format-*")
def test_the_history_is_there(stored, capsys):
    assert main(["history", "correctness"]) == 0
    assert capsys.readouterr().out.count("0.875") == 2
