"""Every count on the page of a real run, against the list that it opens and against report.json."""

import re
from urllib.parse import parse_qsl

import pytest

from support.noisy_model import NoisyModel

expect = pytest.importorskip("playwright.sync_api").expect

LONG = "a-hybrid-retriever-with-a-reranker-" * 5
CONFTEST = f"""
import os
import pytest
from pytest_rag import Context, Response


@pytest.fixture(scope="session", params=["poor", "fair"], ids=lambda name: "{LONG}" + name)
def rag_system(request):
    def answer(question, history):
        n = int(question.split()[-1])
        is_after, is_poor = "AFTER" in os.environ, request.param == "poor"
        loses = n % 7 == 0 or (is_after and n % 4 == 1)
        errs = n % 6 == (0 if is_after else 3) or (is_after and n % 3 == 2) or (is_poor and n > 17)
        found = Context(f"It is colour{{n}}.", f"doc{{n}}")
        text = "It is grey." if errs or (loses and n % 2) else found.text
        contexts = [Context("Nothing.", "other") if loses else found]
        return Response(text, contexts, tokens=50, cost=0.0014)

    return answer
"""
BOT = """
import httpx

client = httpx.Client(base_url="{url}", verify=False)

def answer(question):
    prompt = "Please: " * (int(question.split()[1]) < {reworded}) + question
    body = {{"model": "model", "messages": [{{"role": "user", "content": prompt}}]}}
    return client.post("/chat/completions", json=body).json()["choices"][0]["message"]["content"]
"""
ROWS = [
    {
        "id": f"c{n}",
        "question": f"lamp {n}",
        "answer": f"colour{n}",
        "doc_ids": [f"doc{n}"],
        "type": "bridge " * 20 if n % 2 else "single",
    }
    for n in range(24)
]
RULES = ["--rag-benchmark=golden.jsonl", "--rag-threshold=match=1", "--rag-metric=match,recall@5"]


@pytest.fixture
def changed(project, monkeypatch):
    project.write("conftest.py", CONFTEST)
    project.rows(ROWS[1:])
    project.run(*RULES, "--rag-repeats=3", "--rag-save-baseline=b.json", "--rag-gate=pass_rate>=0")
    project.rows([{**ROWS[0], "history": [["Is there a lamp?", "Yes."]]}, *ROWS[1:]])
    monkeypatch.setenv("AFTER", "1")
    return project


def matching(report, link):
    """The cases of report.json that a link stands for."""
    filters = dict(parse_qsl(link[1:]))
    found = []
    for suite in report["suites"]:
        moved = {
            (against, way, change["id"]): change
            for against in ("comparison", "variant_comparison")
            for way in ("worse", "better")
            for change in (suite[against] or {}).get(way, ())
        }
        for case in suite["cases"]:
            worse, better = (
                moved.get(("comparison", way, case["id"])) for way in ("worse", "better")
            )
            new = case["scores"].get("match", {}).get("value")
            old = (worse or better or {"old_scores": {"match": new}})["old_scores"]["match"]
            holds = {
                suite["id"]: True,
                case["status"].replace("_", " "): True,
                f"type={case['labels']['type']}": True,
                f"miss: {case['cause']}": True,
                f"drop: {worse and worse['cause']}": True,
                "not reviewed": True,
                "prompts changed": case["prompts_changed"],
                "prompts unchanged": case["prompts_changed"] is False,
                "scored": case["status"] == "passed" and not suite["rules"]["thresholds"],
                "ran": case["status"] != "not_run",
                "got worse": worse,
                "got better": better,
                "worse on match": new is not None and new < old,
                "better on match": new is not None and new > old,
                "worse than the first variant": ("variant_comparison", "worse", case["id"])
                in moved,
                "better than the first variant": ("variant_comparison", "better", case["id"])
                in moved,
                "added": case["id"] in suite["comparison"]["added"],
                "missed match=1": case["missed"],
                "missed match=1, excused": case["missed"] and case["excused"],
                "gold retrieved": case["gold_ranks"] and all(case["gold_ranks"].values()),
                **{flag: case[flag] for flag in ("broken", "excused", "flaky")},
            }
            if all(holds.get(value) for value in filters.values()):
                found.append((case["id"], suite["id"]))
    return sorted(found)


OPEN_EACH = """() => [...document.querySelectorAll("a.count")].map((link) => {
    link.click();
    while (!document.getElementById("more").hidden) document.getElementById("more").click();
    const listed = document.querySelectorAll("#case-table tbody a");
    return [link.hash, link.text, Array.from(listed, (each) => each.hash)];
})"""


def check_counts(page, report):
    links = page.evaluate(OPEN_EACH)
    for link, text, listed in links:
        cases = sorted(tuple(dict(parse_qsl(each[1:])).values()) for each in listed)
        assert int(re.match(r"\d+", text)[0]) == len(cases), link
        assert cases == matching(report, link), link
    return {value for link, _, listed in links if listed for _, value in parse_qsl(link[1:])}


def test_every_count_is_the_length_of_its_list(changed, visit, either_way):
    run = changed.run(*RULES, "--rag-baseline=b.json", "--rag-gate=broken<=0", *either_way)
    report = run.agrees("failed").report
    page = visit(changed.path / "rag-report/report.html")
    assert check_counts(page, report) >= {
        *("broken", "excused", "passed", "missed", "added", "got worse", "got better"),
        *("worse on match", "better than the first variant", "missed match=1, excused"),
        *("drop: retrieval", "miss: retrieval", "drop: generation", "type=single"),
    }
    suite = report["suites"][1]
    assert suite["causes"]["retrieval"] != suite["comparison"]["causes"]["retrieval"]

    page.get_by_role("button", name="Reset").click()
    page.select_option("[name=suite]", suite["id"])
    page.select_option("[name=label]", "type=single")
    options = page.locator("[name=cause] option").all_text_contents()[1:]
    assert len(options) >= 4
    for option in options:
        cause, count = re.fullmatch(r"(.*) \((\d+)\)", option).groups()
        page.select_option("[name=cause]", cause)
        expected = matching(report, page.evaluate("location.hash"))
        assert int(count) == page.locator("#case-table tbody tr").count() == len(expected)


def test_long_labels_that_begin_alike_are_different_slices(changed, visit):
    changed.rows([row | {"type": "word " * 50 + str(n % 3 == 0)} for n, row in enumerate(ROWS)])
    changed.run("--rag-benchmark=golden.jsonl", "-k", "fair")
    links = visit(changed.path / "rag-report/report.html").evaluate(OPEN_EACH)
    slices = {(text, len(listed)) for link, text, listed in links if "label=" in link}
    assert slices == {("8", 8), ("16", 16)}


def test_variants_can_be_told_apart_and_compared(changed, visit):
    changed.run(*RULES, "--rag-baseline=b.json", "--rag-gate=broken<=0")
    page = visit(changed.path / "rag-report/report.html")
    assert page.locator(".ranking a").all_text_contents() == [f"{LONG}fair", f"{LONG}poor"]
    expect(page.locator(".verdict > small")).to_contain_text(f"{LONG}fair")
    is_cut = "(each) => each.scrollWidth > each.clientWidth"
    assert not page.get_by_role("group", name="Slices", exact=True).last.evaluate(is_cut)

    page.locator(".variants").get_by_role("link", name="better").click()
    page.get_by_role("link", name="lamp 19").click()
    others = page.get_by_role("dialog").locator("section", has_text="Other variants")
    expect(others).to_contain_text(re.compile("poor.*It is grey"))
    others.get_by_role("link").click()
    expect(others).to_contain_text(re.compile("fair.*It is colour19"))


def test_a_broken_case_and_a_conversation_explain_themselves(changed, visit):
    changed.run(*RULES, "--rag-baseline=b.json", "--rag-gate=broken<=0")
    page = visit(changed.path / "rag-report/report.html", viewport={"width": 1280, "height": 800})
    expect(page.locator(".tiles > div").first).to_contain_text("Broken")
    page.locator(".worst a:visible").first.click()
    expect(page.get_by_text(re.compile(r"each of the \d+ times"))).to_be_in_viewport()
    page.keyboard.press("Escape")
    page.select_option("[name=status]", "follow-up")
    page.get_by_text("After: Is there a lamp?").first.click()
    expect(page.locator(".conversation li")).to_have_text(["userIs there a lamp?", "assistantYes."])


def test_a_rerun_of_one_case_counts_one(changed, visit):
    run = changed.run(*RULES, "--rag-baseline=b.json", "--rag-allow-partial", "-k", "c22 and fair")
    assert ": 1 paired case" in run.output
    page = visit(changed.path / "rag-report/report.html")
    expect(page.locator("main")).to_contain_text("1 paired case,")
    assert "not run" in check_counts(page, run.report)


def test_without_a_threshold_nothing_is_said_to_pass_and_costs_keep_their_digits(changed, visit):
    metrics = ["--rag-metric=match,tokens", "--rag-gate=cost<=0.0012"]
    changed.run("--rag-benchmark=golden.jsonl", *metrics).agrees("failed")
    assert ",passed," not in (changed.path / "rag-report/cases.csv").read_text()
    text = visit(changed.path / "rag-report/report.html").locator("main").inner_text()
    text, clocked = re.subn(r"(?m)^latency seconds\t.*", "", text)  # It may really be 0.001.
    assert clocked
    assert "24 scored" in text
    assert not re.search(r"passed|50\.0|0\.001\b", text)
    assert "0.0014" in text


def test_replayed_cases_say_so(project, visit):
    project.rows([row | {"question": f"q {n}", "answer": f"a{n}"} for n, row in enumerate(ROWS)])
    with NoisyModel() as model:
        flags = ["--rag-benchmark=golden.jsonl", "--rag-system=bot:answer", model.replay]
        project.write("bot.py", BOT.format(url=model.url, reworded=0))
        project.run(*flags, "--rag-save-baseline=b.json", "--rag-metric=match")
        project.write("bot.py", BOT.format(url=model.url, reworded=10))
        report = project.run(*flags, "--rag-baseline=b.json").report
    page = visit(project.path / "rag-report/report.html")
    expect(page.locator(".tiles")).to_contain_text(re.compile(r"10 sent\s+14 calls replayed"))
    assert check_counts(page, report) >= {"prompts changed", "prompts unchanged"}
    page.get_by_role("button", name="Reset").click()
    page.locator("#case-table tbody tr", has_text="replayed").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("The model was not called")
