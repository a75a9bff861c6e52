import pytest

from pytest_rag.cli.main import main
from support.golden import loaded, saved


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def check(name, content, *arguments):
        saved(tmp_path, name, content)
        return main(["check", name, *arguments]), "".join(capsys.readouterr())

    return check


def test_it_shows_the_mapping_the_counts_and_the_headline(check, tmp_path):
    text = "Frage;Expected;topic;actual_output\nWo?;Köln;maps;Bonn\n"
    status, output = check("g.csv", text, "--columns", "question=Frage")
    assert status == 0
    assert output.splitlines() == [
        "g.csv: 1 case",
        "Columns:",
        "  question    <- Frage",
        "  answer      <- Expected",
        "  labels      <- topic",
        "  recorded    <- actual_output",
        "  id          <- a hash of the question",
        "Cases: 1 with a gold answer, 0 with gold passages, 0 with gold documents, "
        "0 unanswerable, 0 must pass",
        "Headline metric: match (then f1)",
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["g.csv"]


def test_it_lists_every_bad_row(check):
    text = "id,question,answerable\n1,A?,\n2,,\n1,C?,\n4,D?,maybe\n5,E,F,G\n6,H?,\n"
    status, output = check("g.csv", text)
    assert status == 4
    bad = [line.split()[2] for line in output.splitlines() if line.startswith("Bad: line")]
    assert bad == ["3", "4", "5", "6"]
    assert "g.csv: 2 cases" in output


def test_it_reads_on_past_a_broken_line(check):
    status, output = check("g.jsonl", '{"question": "A?"\n{"question": "B?"}\nnull]\n{"question"}')
    assert status == 4
    assert "g.jsonl: 1 case" in output
    assert [f"Bad: line {number}" in output for number in (1, 2, 3, 4)] == [True, False, True, True]


def test_a_spreadsheet_and_a_folder_in_a_real_run(project):
    project.write("docs/hours.md", "The library in Łódź opens at nine.")
    project.write("docs/fees.md", "A card costs five euros.")
    text = "Golden set;;\nQuestion;Answer;Document\nWhen does the library open?;nine;hours\n"
    saved(project.path, "golden.csv", text.encode("utf-16"))
    run = project.run(
        *("--rag-benchmark=golden.csv", "--rag-corpus=docs", "--rag-system=bm25"),
        *("--rag-doc-match=stem", "--rag-gate=recall@1>=1"),
    )
    assert run.agrees("passed").suite["metrics"]["recall@1"]["mean"] == 1


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("name", "count", "mode", "retrieved"),
    [
        ("docugami/qna_data.csv", 195, "glob", lambda gold: f"docs/{gold.strip('*')}.pdf"),
        ("ray/eval-dataset-v1.jsonl", 177, "url", lambda gold: gold.partition("#")[0] + "#top"),
        ("vais/ground_truth.csv", 100, "stem", lambda gold: f"reports/{gold}.pdf"),
        ("vais/ground_truth.xlsx", 100, "stem", lambda gold: f"reports/{gold}.pdf"),
    ],
)
def test_public_golden_sets_load_and_score(project, realdata, name, count, mode, retrieved):
    path = realdata / "data/golden_sets" / name
    cases = loaded(path).cases
    assert len(cases) == count
    replies = [{"id": c.id, "retrieved_ids": list(map(retrieved, c.relevant))} for c in cases]
    run = project.run(
        *(f"--rag-benchmark={path}", f"--rag-answers={project.rows(replies, 'run.jsonl')}"),
        *(f"--rag-doc-match={mode}", "--rag-metric=recall@5", "--rag-limit=30"),
    )
    recall = run.agrees("passed").suite["metrics"]["recall@5"]
    assert (recall["mean"], recall["n"]) == (1, 30)
