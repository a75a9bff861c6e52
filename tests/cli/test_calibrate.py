import json
import re

import openpyxl
import pytest

from pytest_rag.cli.main import main
from support.judge_server import JudgeServer, error
from support.judging import blocks, fitting

HEADER = ["question", "expected", "answer", "verdict"]
TABLE = [
    ["Capital?", "Paris", "Paris", "yes"],
    ["Author?", "Mark Twain", "Twain", "PASS"],
    ["Author?", "Mark Twain", "Samuel Clemens", "1"],
    ["River?", "Nile", "not the Nile at all", "no"],
    ["River?", "Nile", "Amazon", "incorrect"],
]
ROWS = [dict(zip(HEADER, row, strict=True)) for row in TABLE]


@pytest.fixture
def calibrate(project, capsys, monkeypatch):

    def run(*arguments, rows=ROWS, exit=0, labels=None):
        status = main(["calibrate", labels or project.rows(rows, "labels.jsonl").name, *arguments])
        captured = capsys.readouterr()
        assert status == exit, captured
        return re.sub(" +", " ", captured.out + captured.err)

    return run


@pytest.fixture
def server():
    with JudgeServer(fitting) as server:
        yield server


@pytest.fixture
def judge(server):
    return ["--metric=correctness", "--judge=judge", f"--judge-url={server.url}"]


def test_the_figures_and_the_disagreements(calibrate):
    output = calibrate("--metric=contains")
    assert "accuracy 0.400" in output
    assert "kappa -0.154" in output
    assert "false passes 1 of the 2 that you rejected" in output
    assert "false fails 2 of the 3 that you accepted" in output
    assert re.findall(r"(\d): (false \w+)", output) == [
        ("4", "false pass"),
        ("2", "false fail"),
        ("3", "false fail"),
    ]


def test_the_best_threshold_as_printed_gives_the_best_figures(calibrate):
    assert "best threshold 0.66 (accuracy 0.800, kappa 0.615" in calibrate("--metric=f1")
    assert "\n kappa 0.615" in calibrate("--metric=f1", "--threshold=0.66")


def test_a_judge_is_asked_once_for_each_response(calibrate, server, judge):
    def verdict(request):
        seen = blocks(request)
        return {"reasoning": "It is so.", "correct": seen["question"] != "River?"}

    server.replies = verdict
    assert "kappa 1.000" in calibrate(*judge, "--concurrency=3")
    assert "0 calls, 5 cache hits" in calibrate(*judge)
    assert len(server.requests) == 5


def test_a_judges_failure_is_not_counted_as_a_verdict(calibrate, server, judge):
    good = {"reasoning": "", "correct": True}
    server.replies = lambda request: "Verdict - fine" if "River" in request.text else good
    output = calibrate(*judge, exit=1)
    assert "3 of 5 responses scored" in output
    assert "accuracy 1.000" in output
    assert "2 errors" in output


def test_a_rejected_key_ends_it(calibrate, server, judge):
    server.replies = [error(401, "Bad key.")]
    assert "accuracy" not in calibrate(*judge, "--concurrency=2", exit=1)


def test_a_projects_own_judge_and_settings_are_used(calibrate, project, server):
    project.write("conftest.py", "import pytest_rag\npytest_rag.llm_judge('tone', 'Polite.')")
    settings = f"rag_judge=judge\nrag_judge_url={server.url}\nrag_columns=question=Frage"
    project.write("pytest.ini", f"[pytest]\n{settings}")
    assert "tone: 5 of 5 responses scored" in calibrate("--metric=tone")


@pytest.mark.parametrize(
    ("header", "arguments"),
    [
        (HEADER, []),
        (["input", "expected_output", "actual_output", "Acceptable?"], []),
        (["question", "answer", "response", "label"], []),
        (["user_input", "ground_truth", "answer", "human"], []),
        (
            ["F", "Soll", "Ist", "Gut"],
            ["--columns=question=F,expected=Soll,answer=Ist,verdict=Gut"],
        ),
    ],
)
def test_columns_under_other_names_in_a_csv(calibrate, project, header, arguments):
    project.write("labels.csv", "\n".join(",".join(row) for row in [header, *TABLE]))
    assert "kappa -0.154" in calibrate("--metric=contains", *arguments, labels="labels.csv")


def test_a_workbook_with_contexts_and_an_unlabelled_row(calibrate, project, server, judge):
    book = openpyxl.Workbook()
    book.active.append(["question", "answer", "contexts", "verdict"])
    book.active.append(["Where?", "Łódź", json.dumps(["one, two", "three"]), True])
    book.active.append(["When?", "Now", "four", None])
    book.save(project.path / "labels.xlsx")
    output = calibrate("--metric=faithfulness", *judge[1:], labels="labels.xlsx")
    assert "left out 1 row with no verdict" in output
    assert "the verdicts are all alike" in output
    (request,) = server.requests
    assert list(blocks(request).values()) == ["one, two", "three", "Where?", "Łódź"]


def test_a_verdict_of_nan_is_none_and_pipes_in_the_gold_are_pointed_out(calibrate):
    rows = [{**ROWS[0], "verdict": "nan"}, {**ROWS[0], "expected": "Paris | Lutetia"}]
    output = calibrate("--metric=em", rows=rows)
    assert "left out 1 row with no verdict" in output
    assert "in 1 row the gold answer has a |" in output


def test_a_number_in_brackets_is_read_as_in_a_golden_set(calibrate):
    output = calibrate("--metric=em", rows=[{**ROWS[0], "expected": "[1,000]", "answer": "1"}])
    assert "expected 1,000" in output
    assert "as one number (line 1)" in output


def test_a_damaged_cache_is_reported(calibrate, project, judge):
    project.write(".rag-cache/store.sqlite3", "damaged " * 100)
    assert "set aside" in calibrate(*judge)


def test_listed_text_cannot_command_the_terminal_or_ci(calibrate):
    output = calibrate("--metric=em", rows=[{**ROWS[0], "answer": "\x1b[2J\n::error::x ##[group]"}])
    assert "false fail" in output
    assert not re.search(r"\x1b|^\s*::|##\[", output, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "change", "message"),
    [
        (["--metric=correctness"], {}, "needs a judge"),
        (["--metric=latency"], {}, "doesn't say whether one response is right"),
        (["--metric=f1", "--threshold=60"], {}, "runs from 0 to 1"),
        (["--metric=f1", "--threshold=nan"], {}, "runs from 0 to 1"),
        (["--metric=f2"], {}, "There is no metric"),
        (["--metric=f1", "--columns=verdict=verdikt"], {}, "Did you mean 'verdict'"),
        (["--metric=f1", "--columns=gold=expected"], {}, "can't map 'gold'"),
        (["--metric=f1"], {"verdict": "maybe"}, "has a cell under 'verdict' that is 'maybe'"),
        (["--metric=f1"], {"verdict": "x"}, "a tick or a cross"),
        (["--metric=f1"], {"verdict": ""}, "no row has a verdict"),
        (["--metric=f1"], {"verdict": None}, "no column holds the verdicts"),
        (["--metric=f1"], {"answer": None}, "--columns answer=NAME"),
        (["--metric=f1"], {"expected": None}, "applies to no row"),
        (["--metric=f1"], {"contexts": [{"a": 1}]}, "is not a list of texts"),
    ],
)
def test_bad_input_is_rejected(calibrate, arguments, change, message):
    row = {name: value for name, value in {**ROWS[0], **change}.items() if value is not None}
    assert message in calibrate(*arguments, rows=[row, row], exit=4)


OWN_METRICS = """
import pytest_rag

pytest_rag.llm_judge("sourced", "It follows the sources.", reads=["answer", "contexts"])

@pytest_rag.metric
def quoted(answer, contexts):
    return answer in " ".join(contexts)

@pytest_rag.metric
def official(contexts):
    return any(context.doc_id == "a" for context in contexts)

def count_citations(response):
    return len(response.citations)

@pytest_rag.metric
def cites(response):
    return count_citations(response) > 0

@pytest_rag.metric
def proven(answer, case):
    return answer in " ".join(case.evidence)

@pytest_rag.metric
def flexible(answer, case, contexts=(), **others):
    return answer in (case.evidence or case.expected)
"""
TEXTS, IDS = {"contexts": ["Paris is big."]}, {"retrieved_ids": ["a"]}


@pytest.mark.parametrize(
    ("metric", "present", "absent"),
    [
        ("faithfulness", {}, TEXTS),
        ("faithfulness", {"contexts": " "}, TEXTS),
        ("context_relevancy", IDS, TEXTS),
        ("context_coverage", {}, TEXTS),
        ("weighted_mean(of=[correctness,faithfulness])", {}, TEXTS),
        ("recall@5", {"doc_ids": "a", **TEXTS}, IDS),
        ("recall@5", {"evidence": "Paris is big.", **IDS}, TEXTS),
        ("evidence_recall@5", {"evidence": "Paris is big."}, TEXTS),
        ("multihop_hit@5", {"evidence": "Paris is big."}, TEXTS),
        ("locomo_recall", {"doc_ids": "a", **TEXTS}, IDS),
        ("f1", {"answer": ""}, {"answer": "Paris"}),
        ("sourced", {}, TEXTS),
        ("quoted", IDS, TEXTS),
        ("official", TEXTS, IDS),
        ("cites", {}, {"citations": ["a"]}),
        ("proven", {}, {"evidence": "Paris is big."}),
    ],
)
def test_a_metric_is_rejected_until_a_row_has_what_it_reads(
    calibrate, project, server, judge, metric, present, absent
):
    project.write("conftest.py", OWN_METRICS)
    row, arguments = {**ROWS[0], **present}, (*judge, f"--metric={metric}")
    message = calibrate(*arguments, rows=[row, row], exit=4)
    assert re.search(r"labels\.jsonl: .* reads .*, which no row", message)
    assert f"{next(iter(absent))}=NAME" in message
    assert not server.requests
    output = calibrate(*arguments[1:], rows=[row, {**row, **absent}])
    assert "2 of 2 responses scored" in output
    assert "1 row is scored without" in output


@pytest.mark.parametrize("name", ["Faithfulness", "Hallucination"])
def test_deepevals_metrics_need_contexts_too(calibrate, judge, name):
    assert "--columns contexts=NAME" in calibrate(f"--metric=deepeval:{name}", *judge[1:], exit=4)


def test_what_a_metric_can_do_without_may_be_missing_or_unreadable(calibrate, project):
    project.write("conftest.py", OWN_METRICS)
    rows = [{**ROWS[0], "cost": "a lot", "citations": [{"page": 3}]}]
    assert "accuracy 1.000" in calibrate("--metric=flexible", rows=rows)
    assert "line 1 has a cell that" in calibrate("--metric=cites", rows=rows, exit=4)


def test_retrieved_ids_and_a_flag_for_abstaining_are_scored(calibrate):
    row = {**ROWS[0], **IDS, "doc_ids": "a", "answerable": "no", "abstained": "yes"}
    output = calibrate("--metric=hit@1", "--metric=abstention", rows=[row])
    assert output.count("accuracy 1.000") == 2


def test_a_missing_or_empty_file_is_rejected(calibrate):
    assert "nowhere.csv" in calibrate("--metric=f1", labels="nowhere.csv", exit=4)
    assert "labels.jsonl" in calibrate("--metric=f1", rows=[], exit=4)
