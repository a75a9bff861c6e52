"""`pytest-rag draft` against a model on loopback."""

import csv
import io
import json
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from pytest_rag.cli.main import main
from pytest_rag.reading.cells import CELL_CHARACTERS
from support.authors import FACT, author, write_ports
from support.judge_server import JudgeServer, error
from support.judging import blocks


@pytest.fixture
def server():
    with JudgeServer(author) as server:
        yield server


@pytest.fixture
def draft(project, server, capsys):
    write_ports(project)

    def run(*arguments, exit=0):
        judge = ["--judge=writer", f"--judge-url={server.url}"]
        status = main(["draft", "--corpus=docs", *judge, *arguments])
        captured = capsys.readouterr()
        assert status == exit, captured
        return re.sub(" +", " ", captured.out + captured.err)

    return run


def rows(name="golden.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_a_draft_runs_as_it_is_and_guards_retrieval_under_any_chunking(draft, project, either_way):
    assert "Wrote 12 rows from 6 of 6 documents to golden.csv" in draft("--count=12")
    assert set(Counter(row["doc_ids"] for row in rows()).values()) == {2}
    assert {row["draft_origin"] for row in rows()} == {"model-written (writer)"}
    project.write(
        "bot.py",
        """
        from pathlib import Path
        from pytest_rag import Response

        LINES = [line for path in Path("docs").iterdir() for line in path.read_text().splitlines()]

        def by_line(question):
            found = [line for line in LINES if f" {question.split()[-1][:-1]} " in line]
            return Response(found[0], found)

        def crippled(question):
            return Response(LINES[0], LINES[:5])
        """,
    )
    golden = ["--rag-benchmark=golden.csv", *either_way]
    run = project.run(*golden, "--rag-corpus=docs", "--rag-system=bm25", "--rag-save-baseline=b")
    assert not any("golden.csv" in notice for notice in run.agrees("passed").suite["notices"])
    assert [run.suite["metrics"][name]["mean"] for name in ("match", "recall@5")] == [1, 1]
    project.run(*golden, "--rag-system=bot:by_line", "--rag-baseline=b").agrees("passed")
    project.run(*golden, "--rag-system=bot:crippled", "--rag-baseline=b").agrees("failed")


def test_a_row_takes_one_short_call_and_is_never_paid_twice(draft, project, server):
    write_ports(project, documents=200)
    draft("--count=5")
    assert len(server.requests) == 5
    assert max(len(request.text) for request in server.requests) < 4000
    assert "3 calls, 5 cache hits" in draft("--count=8", "--output=more.csv", "--concurrency=4")
    assert rows("more.csv")[:5] == rows()


def test_a_small_corpus_gives_each_fact_once(draft, project, server):
    project.write("few/a.md", "# Piers\n\nPier 1 has a red lamp. Pier 2 has a green lamp.")
    project.write("few/empty.md", "# Nothing but a heading")
    assert "fewer than 50 rows" in draft("--corpus=few")
    assert [row["answer"] for row in rows()] == ["red", "green"]
    assert len(server.requests) == 2


def test_a_dropped_row_does_not_use_up_its_passage(draft, project, server):
    project.write("few/a.md", "Pier 1 has a red lamp. Pier 2 has a green lamp.")
    server.replies = lambda request: author(request) | {"answer": "green"}
    draft("--corpus=few")
    assert [row["evidence"] for row in rows()] == ["Pier 2 has a green lamp."]


def test_bad_rows_are_dropped_counted_and_made_up_for(draft, server):
    faults = {
        1: lambda row: {"quote": "Pier 9999 has a red lamp."},
        2: lambda row: {"answer": "purple"},
        3: lambda row: {"question": f"Which pier has a {row['answer']} lamp?"},
        4: lambda row: {"question": "Which colour does the passage name?"},
        5: lambda row: {"question": author(server.requests[0])["question"].lower()},
        6: lambda row: dict.fromkeys(row, ""),
    }

    def reply(request):
        if request.number == 7:
            return error(400, "The prompt is too long.", code="context_length_exceeded")
        return author(request) | faults.get(request.number, dict)(author(request))

    server.replies = reply
    output = draft("--count=15")
    assert "Dropped 7 rows" in output
    assert len(re.findall(r"(?m)^ 1 the ", output)) == 7
    assert (len(rows()), len(server.requests)) == (15, 22)
    for row in rows():
        assert row["evidence"] in Path("docs", row["doc_ids"]).read_text()
        assert FACT.match(row["evidence"])[2] == row["answer"]


def test_with_no_usable_row_it_stops_paying_and_says_why(draft, server):
    server.replies = [{"quote": "Made up.", "question": "Who built the pier?", "answer": "Ada"}]
    output = draft("--count=10", exit=1)
    assert "nothing was written: most often, the quote is not in the document" in output
    assert len(server.requests) == 15
    assert not Path("golden.csv").exists()


@pytest.mark.parametrize("concurrency", [1, 3])
def test_a_spent_budget_keeps_the_rows_so_far(draft, server, concurrency):
    output = draft("--count=6", "--judge-budget=4", f"--concurrency={concurrency}", exit=1)
    assert "budget of 4 calls is spent" in output
    assert len(rows()) == len(server.requests) == 4
    assert "2 calls, 4 cache hits" in draft("--count=6", "--output=all.csv")


def test_a_rejected_key_is_the_reason(draft, server):
    server.replies = [error(401, "Incorrect API key.")]
    assert "Incorrect API key" in draft(exit=1)
    assert len(server.requests) == 1
    assert not Path("golden.csv").exists()


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--output=mine.csv", "mine.csv exists, and is never overwritten"),
        ("--output=golden.xlsx", "Name a .csv or .jsonl file"),
        ("--count=0", "--count can't be 0"),
        ("--corpus=nowhere", "nowhere"),
        ("--corpus=", "Name the documents"),
        ("--judge=", "Name the model"),
        ("--questions=absent.txt", "absent.txt"),
        ("--questions=mine.csv", "no column holds the questions"),
        ("--questions=blank.txt", "blank.txt"),
        ("--questions=mixed.json", "item 2 holds named fields where one piece of text belongs"),
        ("--questions=app.log", "app.log: its lines begin with a date or a time"),
    ],
)
def test_bad_input_costs_nothing(draft, project, server, argument, message):
    mine = project.write("mine.csv", "when,who\nnoon,Ada\n")
    project.write("blank.txt", "\n \n")
    project.write("mixed.json", '["Who built pier 103?", {"question": "Why?"}]')
    project.write("app.log", "2025-03-01 09:30:00 INFO user=7 Who built pier 103?\n")
    assert message in draft(argument, exit=4)
    assert (server.requests, mine.read_text()) == ([], "when,who\nnoon,Ada\n")


def test_a_line_past_the_limit_is_named(draft, project, server):
    project.write("log.txt", "Who built pier 103?\n\n" + "x" * (CELL_CHARACTERS + 1))
    assert "line 3 is longer than the limit" in draft("--questions=log.txt", exit=4)
    assert server.requests == []


def test_a_file_that_appears_meanwhile_is_kept(draft, project, server):
    server.replies = lambda request: project.write("golden.csv", "mine") and author(request)
    assert "File exists" in draft("--count=1", exit=4)
    assert Path("golden.csv").read_text() == "mine"


def test_a_terminal_gets_a_progress_bar(draft, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    draft("--count=3")
    assert re.search(r"Drafting: 100%.* 3/3 ", terminal.getvalue())


@pytest.mark.parametrize("output", ["golden.csv", "new/golden.jsonl"])
def test_awkward_text_is_no_formula_and_reads_back_whole(draft, project, server, output):
    quote = '- The "lowest" tide, in Łódź; is -3 metres.'
    project.write("odd/=tides, low.md", quote)
    row = {"quote": quote, "question": "@bot How low does the tide go?", "answer": "-3 metres"}
    server.replies = [row]
    draft("--corpus=odd", "--count=1", f"--output={output}")
    if output.endswith(".csv"):
        assert [cell for cell in rows()[0].values() if cell[0] in "=+-@"] == []
    run = project.run(f"--rag-benchmark={output}", "--rag-corpus=odd", "--rag-system=bm25")
    (case,) = run.suite["cases"]
    assert (case["question"], case["expected"]) == (row["question"], [row["answer"]])
    assert (case["evidence"], case["relevant"]) == ([quote], {"=tides, low.md": 1})
    assert run.suite["notices"] == []


def test_a_quote_from_a_table_reads_back_whole(draft, project, server):
    quote = "| id | question | answer | source | history | 30 |"
    project.write("odd/limits.md", quote)
    server.replies = [{"quote": quote, "question": "How long may a row be?", "answer": "30"}]
    draft("--corpus=odd", "--count=1")
    run = project.run("--rag-benchmark=golden.csv", "--rag-corpus=odd", "--rag-system=bm25")
    assert [case["evidence"] for case in run.suite["cases"]] == [[quote]]


def test_a_secret_reaches_no_row(draft, project, monkeypatch):
    monkeypatch.setenv("HARBOUR_API_KEY", "tide-4711-0815-secret")
    project.write("keys/a.md", "Pier 1 has a red lamp and the key tide-4711-0815-secret.")
    assert "the row holds a secret" in draft("--corpus=keys", exit=1)


LOG = [
    "Which colour is the lamp of pier 103?",
    "Which colour is the lamp of pier 204?",
    "hi, which colour is the lamp on pier 204",
    "Which colour is the lamp of pier 204?",
    "Who built pier 103?",
    "Do zebras dream?",
    "And what does it cost?",
]


def chat(*questions):
    turns = (turn for q in questions for turn in (("user", q), ("assistant", "Pier 8.")))
    return [{"role": role, "content": content} for role, content in turns]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.txt", "\n\n".join(LOG).encode()),
        ("log.txt", "\r\n".join(["Question", *LOG]).encode("utf-16")),
        ("log.csv", "\n".join(["id;Message;reply", *(f"1;{q};no" for q in [*LOG, ""])]).encode()),
        ("log.jsonl", "\n".join(json.dumps({"messages": chat(q)}) for q in LOG)),
        ("log.md", "# Asked\n" + "\n".join(f"{n}. {q}" for n, q in enumerate(LOG, 1))),
        ("log.txt", "\n".join(f"User: {q}\nBot: Pier 7 is shut.\nAsk at gate 2." for q in LOG)),
        ("log.txt", "Question: " + "\n".join(LOG)),
        ("log.txt", "\n".join(["time\tquestion", *(f"09:30:00\t{q}" for q in LOG)])),
        ("chat.log", "\n".join(json.dumps({"level": "INFO", "query": q}) for q in LOG)),
        ("log.json", json.dumps(LOG, indent=2)),
        ("log.csv", "role;content\n" + "".join(f"user;{q}\nassistant;Pier 7.\n" for q in LOG)),
        ("log.json", json.dumps([{"messages": chat("Hello", q, "Pier 7?")} for q in LOG])),
    ],
    ids=range(12),
)
def test_logged_questions_are_answered_or_marked(draft, project, server, name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    output = draft(f"--questions={name}")
    assert "2 the question repeats another" in output
    assert "2 marked for review, with no gold answer: possibly unanswerable" in output
    assert [(row["question"], row["answer"], row["doc_ids"], row["review"]) for row in rows()] == [
        (LOG[1], "red", "port1.md", ""),
        (LOG[0], "white", "port0.md", ""),
        (LOG[4], "", "", "possibly unanswerable"),
        (LOG[5], "", "", "possibly unanswerable"),
    ]
    assert len(server.requests) == 3
    system = ["--rag-corpus=docs", "--rag-system=bm25", "--rag-threshold=match=1"]
    run = project.run("--rag-benchmark=golden.csv", *system, "--rag-save-baseline=b")
    assert run.agrees("passed").suite["metrics"]["match"]["n"] == 2


def test_an_answer_that_code_cannot_confirm_is_no_gold(draft, project, server):
    questions = {
        "Is pier 103 lit by a lamp?": "Yes",
        "Is pier 103's lamp red or white?": "white",
        "Who built pier 103?": "Ada",
        LOG[0]: "white",
    }
    project.write("log.txt", "\n".join(questions))
    quote = "Pier 103 has a white lamp."
    server.replies = lambda asked: {"quote": quote, "answer": questions[blocks(asked)["question"]]}
    draft("--questions=log.txt")
    assert [
        (row["answer"], row["evidence"], row["review"], row["suggestion"]) for row in rows()
    ] == [
        ("", quote, "code can't confirm the answer", "Yes (port0.md)"),
        ("", quote, "code can't confirm the answer", "white (port0.md)"),
        ("", "", "possibly unanswerable", ""),
        ("white", quote, "", ""),
    ]


def test_a_quote_beside_the_point_and_a_long_answer_are_no_gold(draft, project, server):
    project.write("few/a.md", "The ferry is free. A storm came in 1939. The bridge has a toll.")
    replies = {
        "What does the ferry cost?": {"quote": "The ferry is free.", "answer": "free"},
        "When was the ferry built?": {"quote": "A storm came in 1939.", "answer": "1939"},
        "What has a toll?": {"quote": "The bridge has a toll.", "answer": "the bridge " * 20},
    }
    project.write("log.txt", "\n".join(replies))
    server.replies = lambda asked: replies[blocks(asked)["question"]]
    draft("--corpus=few", "--questions=log.txt")
    assert [(row["answer"], row["review"]) for row in rows()] == [
        ("free", ""),
        ("", "possibly unanswerable"),
        ("", "code can't confirm the answer"),
    ]
    assert rows()[1]["suggestion"] == "1939 (a.md)"


def test_count_takes_the_most_asked_and_a_log_without_support_is_no_golden_set(draft, project):
    project.write("log.txt", "\n".join([LOG[0], LOG[5], LOG[5]]))
    output = draft("--questions=log.txt", "--count=1", exit=1)
    assert "took the 1 most asked of 2" in output
    assert "each question is possibly unanswerable" in output
    assert not Path("golden.csv").exists()
