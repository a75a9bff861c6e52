"""A run's cases.csv, read back as a golden set, as replies and as labels."""

import csv

import pytest

from pytest_rag.cli.main import main
from support.golden import loaded, pairs, saved

GOLDEN = [
    {"id": "either", "question": "Capital?", "answer": ["Paris", "Lutetia"]},
    {"id": "-1", "question": "=1-6?", "answer": "-5"},
    {"id": "table", "question": "Table?", "answer": "a | b\nc | d"},
    {"id": "open", "question": "Why?"},
    {"id": "secret", "question": "Password?", "answerable": False},
    {"id": "down", "question": "When?", "answer": "1990"},
]
REPLIES = {"either": "Lutetia", "-1": "-5", "table": "No", "open": "Because", "secret": "hunter2"}


def run_once(project, golden, replies):
    project.rows(golden)
    saved(project.path, "replies.json", replies)
    run = project.run("--rag-benchmark=golden.jsonl", "--rag-answers=replies.json")
    return run.cases, (project.path / "rag-report/cases.csv").replace(project.path / "cases.csv")


def test_it_gives_back_the_gold_and_the_responses(project):
    before, _ = run_once(project, GOLDEN, REPLIES)
    run = project.run("--rag-benchmark=cases.csv", "--rag-answers=cases.csv").agrees("failed")
    for part in ("question", "expected", "answer", "error_kind"):
        assert {key: case[part] for key, case in run.cases.items()} == {
            key: case[part] for key, case in before.items()
        }
    assert run.output.count("' | ' separates gold answers (line 2)") == 1
    assert "leave out 2 rows with no gold answer" in run.output


def test_after_a_run_without_gold_it_holds_none(project):
    golden = [{"id": "open", "question": "Why?", "doc_ids": ["a"]}]
    _, path = run_once(project, golden, {"open": "Because"})
    assert pairs(loaded(path)) == [("Why?", [])]


def test_calibrate_reads_it_once_it_has_verdicts(project, capsys):
    _, path = run_once(project, GOLDEN[:2], REPLIES)
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([[*header, "verdict"], *([*row, "yes"] for row in rows)])
    capsys.readouterr()
    assert main(["calibrate", path.name, "--metric=em"]) == 0
    assert "0 of the 2 that you accepted" in capsys.readouterr().out


def test_a_gold_that_was_cut_gets_a_notice(project):
    _, path = run_once(project, [{**GOLDEN[0], "answer": "word " * 4000}], REPLIES)
    assert "cut a cell at 16,000 characters (line 2)" in "".join(loaded(path).notices)


@pytest.mark.parametrize(
    ("row", "gold"),
    [
        ({"expected": '["ls | wc"]', "excused": "false"}, "ls | wc"),
        ({"expected": "ls | wc"}, "ls | wc"),
        ({"expected": "'-'"}, "'-'"),
    ],
)
def test_a_list_and_another_tables_cells_stay_whole(tmp_path, row, gold):
    path = saved(tmp_path, "set.jsonl", [{"question": "Q?", "answer": "reply", **row}])
    assert pairs(loaded(path)) == [("Q?", [gold])]
