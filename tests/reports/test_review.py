"""A review in a real browser, and what becomes of its download."""

import csv
import json
import random
import re
import shutil
from pathlib import Path

import pytest

from pytest_rag.cli.main import main
from pytest_rag.reports.page import review
from support import reports

expect = pytest.importorskip("playwright.sync_api").expect

LONG = "The lamp is lit at dusk. " * 400
ROWS = [
    {"id": "007", "question": "Who keeps the light?", "answer": ["Ada Finch", "Finch | Ada"]},
    {"id": "stale", "question": "What does a ticket cost?", "answer": "4 euros"},
    {"id": "worded", "question": "When is the lamp lit?", "answer": "at sunset"},
    {"id": "none", "question": "Is there a café?", "answerable": False},
    {"id": "unknown", "question": "Who built the pier?", "answer": "Tom"},
    {
        "id": "=1+1",
        "question": '=HYPERLINK("http://localhost/", "Łódź")\n@more',
        "history": [["-1, or +1?", "@all: 1"]],
        "answer": ["-3", "[0, 1]", "'=x"],
        "evidence": [LONG.strip(), '{"a": 1}'],
        "doc_ids": {"a, b.md": 2, "007": 0},
        "must_pass": True,
        "must_contain": ["one, two"],
        "must_not_contain": ["this; that", "+49"],
        "tenant": -7,
        "source": "+manual",
        "verdict": "'@home",
    },
]
BOT = f"""
from pytest_rag import Context, Response

def bot(question, history, tenant=None):
    answers = {{"Who k": "Finch", "What ": "=5 euros", "When ": {LONG!r}}}
    answer = answers.get(question[:5], "one, two")
    return Response(answer, [Context("Finch keeps it.", "keepers")], abstained="café" in question)
"""
RUN = ["--rag-system=bot:bot", "--rag-inputs=tenant"]
OF_THE_ROW = (
    *("id", "question", "history", "inputs", "expected", "evidence", "relevant", "answerable"),
    *("must_pass", "must_contain", "must_not_contain", "labels", "row_hash"),
)


@pytest.fixture
def page_path(project):
    project.write("bot.py", BOT)
    project.rows(ROWS)
    return project.path / "rag-report/report.html"


def rows_of(run):
    return {id: {name: case[name] for name in OF_THE_ROW} for id, case in run.cases.items()}


def download(page, project):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download the review").first.press("Enter")
    path = project.path / started.value.suggested_filename
    started.value.save_as(path)
    with path.open(encoding="utf-8-sig", newline="") as stream:
        cells = [cell for row in csv.reader(stream) for cell in row]
    assert [cell for cell in cells if re.match(r"\s*[=+\-@]|\t", cell)] == []
    return path.name


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_review_comes_back_as_labels_and_as_the_whole_golden_set(
    project, page_path, visit, capsys, either_way
):
    before = rows_of(project.run("--rag-benchmark=golden.jsonl", *RUN, *either_way))
    page = visit(page_path, "#sort=Case&case=none")
    page.get_by_role("button", name="Wrong").click()
    page.get_by_role("button", name="Correct the gold").click()
    page.get_by_label("The question has no answer").uncheck()
    page.get_by_label("Gold answer").fill("Yes")
    page.get_by_role("button", name="Add an alternative").click()
    page.keyboard.type("Upstairs")
    press(page, "Escape", "n", "w", "r", "g", "Control+a")
    page.keyboard.type("=5 euros, warm or not")
    press(page, "Escape", "n", "t", "n", "g", "Tab", "Tab", "Tab", "Space", "n", "r", "Escape")
    page.reload()
    expect(page.locator("#review")).to_contain_text(
        "3 marked right, 1 marked wrong, 4 gold corrected, 1 not reviewed"
    )
    name = download(page, project)

    assert main(["calibrate", name, "--metric=match", "--metric=groundedness"]) == 0
    output = re.sub(" +", " ", capsys.readouterr().out)
    assert "match: 4 of 4 responses scored" in output
    assert "false passes 0 of the 1 that you rejected" in output
    assert "scored without" not in output

    after = rows_of(project.run(f"--rag-benchmark={name}", *RUN))
    corrections = {
        "none": {"expected": ["Yes", "Upstairs"], "answerable": True},
        "stale": {"expected": ["=5 euros, warm or not"]},
        "worded": {"expected": [LONG.strip()]},
        "unknown": {"expected": [], "answerable": False},
    }
    for id, correction in corrections.items():
        before[id] |= {**correction, "row_hash": after[id]["row_hash"]}
    assert list(after.items()) == list(before.items())
    assert (
        rows_of(project.run(f"--rag-benchmark={download(visit(page_path), project)}", *RUN))
        == after
    )


def test_a_verdict_holds_only_for_the_answer_that_was_marked(project, page_path, visit):
    project.run("--rag-benchmark=golden.jsonl", *RUN)
    page = visit(page_path, "#review=not+reviewed&sort=-Case&case=007")
    press(page, "r", "n", "t")
    page.get_by_role("button", name="Restore the gold").click()
    press(page, "w", "w", "n", "r", "g", "x", "Escape", "Escape")
    expect(page.get_by_role("status")).to_have_text(re.compile("4 of 4 cases"))
    project.write("bot.py", BOT.replace('"Finch"', '"Crane the younger"'))
    project.run("--rag-benchmark=golden.jsonl", *RUN)
    page.reload()
    expect(page.locator("#review")).to_contain_text("1 marked right, 0 marked wrong, 1 gold corr")


def test_restoring_the_gold_takes_back_the_verdict_that_came_with_it(project, page_path, visit):
    project.run("--rag-benchmark=golden.jsonl", *RUN)
    page = visit(page_path, "#case=stale")
    press(page, "w", "t", "t")
    page.get_by_role("button", name="Restore the gold").click()
    expect(page.locator("#review")).to_contain_text("0 marked right, 1 marked wrong, 0 gold corr")


def test_the_list_shows_what_a_draft_left_open_and_then_its_correction(project, page_path, visit):
    drafted = {"draft_origin": "model-written", "review": "possibly unanswerable", "tenant": "a"}
    project.rows([ROWS[0], {"id": "open", "question": "Who keeps the keys?", **drafted}])
    project.run("--rag-benchmark=golden.jsonl", *RUN)
    page = visit(page_path, "#search=keys")
    row = page.locator("#case-table tbody tr")
    expect(row).to_contain_text("To review: possibly unanswerable")
    row.click()
    expect(page.get_by_role("dialog")).to_be_visible()
    press(page, "t", "Escape")
    expect(row).to_contain_text("Corrected to: Finch")
    expect(row).not_to_contain_text("To review")


def test_variants_of_a_built_in_benchmark_get_a_file_each_and_a_warning(project, page_path, visit):
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(params=["Ada", "Tom"])
        def rag_system(request):
            return lambda question: request.param
        """,
    )
    project.run("--rag-benchmark=demo")
    page = visit(page_path)
    expect(page.locator("#review")).to_contain_text("rows of demo, but none of its documents")
    assert download(page, project) == "demo-reviewed-1.csv"


def test_any_text_comes_back_unchanged(project, visit, capsys):
    chance = random.Random(0)
    pieces = [*"=+-@'\",;|[]{}#\\\t\n\r\x1b 1a", "＝", "é", "字", "😀", "true", '["', '"]', "1,000"]

    def text():
        return "".join(chance.choices(pieces, k=chance.randint(0, 4))) + chance.choice("aZ9")

    def texts():
        return [text() for _ in range(chance.randint(0, 2))]

    rows = [
        {"id": text() + str(n), "question": text(), "history": [[text(), text()]], "kind": text()}
        | {name: texts() for name in ("answer", "evidence", "doc_ids", "must_not_contain")}
        | {"tenant": chance.choice([text(), 1.5, False, texts(), {"a": text()}, None])}
        for n in range(150)
    ]
    rows[-1]["id"] = "Total"
    project.rows(rows)
    project.write("bot.py", "def bot(question, history, tenant=None): return question")
    before = rows_of(project.run("--rag-benchmark=golden.jsonl", *RUN))
    page = visit(project.path / "rag-report/report.html")
    page.locator("#case-table tbody a").first.click()
    page.keyboard.type("rn" * 30)
    press(page, "Escape")
    name = download(page, project)
    assert len(before) == 150
    assert main(["calibrate", name, "--metric=abstention"]) == 0
    assert "30 of 30 responses scored" in capsys.readouterr().out
    assert rows_of(project.run(f"--rag-benchmark={name}", *RUN)) == before


def test_the_page_says_what_the_download_lacks(project, page_path, visit, monkeypatch):
    monkeypatch.setenv("DOOR_API_KEY", "door-4711-0815-secret")
    row = {"must_not_contain": ["door-4711-0815-secret"], "content": "A text.", "tenant": "a"}
    project.rows([each | row for each in ROWS[:3]])
    project.run("--rag-benchmark=golden.jsonl", "--rag-limit=2", *RUN)
    assert "4711-0815" not in page_path.read_text(encoding="utf-8")
    page = visit(page_path)
    for gap in ("only the 2 rows", "columns of the original: content", "Secrets are masked"):
        expect(page.locator("#review")).to_contain_text(gap)
    project.run(f"--rag-benchmark={download(page, project)}", *RUN).rejects("the report masked")


def test_a_browser_that_stores_nothing_says_so(visit, regression):
    page = visit(regression, "#case=fell")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('') } }")
    press(page, "w")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Download them")
    expect(page.get_by_role("button", name="Wrong")).to_have_attribute("aria-pressed", "true")


def test_a_run_that_is_too_large_has_no_download(visit, page_of, monkeypatch):
    monkeypatch.setattr(review, "MOST_CHARACTERS", 10)
    page = visit(page_of(reports.regression()), "#case=fell")
    expect(page.locator("#review")).to_contain_text("too large to review")
    assert page.get_by_role("button", name=re.compile("Download|Wrong")).count() == 0


SAMPLE = Path(__file__).parents[1] / "samples/review-1"


def test_a_download_of_format_1_opens(project, capsys):
    shutil.copytree(SAMPLE, project.path, dirs_exist_ok=True)
    before = rows_of(project.run("--rag-benchmark=golden.jsonl"))
    after = rows_of(project.run("--rag-benchmark=golden-reviewed.csv"))
    before["=fee"] |= {"expected": ["five euros"], "row_hash": after["=fee"]["row_hash"]}
    assert after == before
    assert main(["calibrate", "golden-reviewed.csv", "--metric=match"]) == 0
    assert "3 of 3 responses scored" in capsys.readouterr().out


def test_marks_of_format_1_still_show(project, visit):
    shutil.copytree(SAMPLE, project.path, dirs_exist_ok=True)
    project.run("--rag-benchmark=golden.jsonl")
    page = visit(project.path / "rag-report/report.html")
    marks = json.loads((SAMPLE / "marks.json").read_bytes())
    page.evaluate("marks => void Object.assign(localStorage, marks)", marks)
    page.reload()
    expect(page.locator("#review")).to_contain_text("2 marked right, 1 marked wrong, 1 gold corr")
