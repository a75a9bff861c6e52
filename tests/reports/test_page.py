"""report.html in a real browser."""

import json
import re
import shutil

import pytest

from pytest_rag.model.response import Context
from pytest_rag.model.score import Score
from pytest_rag.reports.page import case_data
from pytest_rag.reports.page.render import render_page
from support import reports

expect = pytest.importorskip("playwright.sync_api").expect


def listed(page):
    questions = page.locator("#case-table tbody a").all_text_contents()
    return [question.removeprefix("Who keeps light ").rstrip("?") for question in questions]


def test_the_first_screen_says_what_got_worse_and_why(visit, regression):
    page = visit(regression, viewport={"width": 1280, "height": 720})
    for phrase in ["FAILED", "f1 fell by 0.45.", "0.900 → 0.450", "2 worse, 0 better", "retrieval"]:
        expect(page.get_by_text(phrase).first).to_be_in_viewport()

    for phrase in [
        "worse than chance can explain",
        "The earlier run that this one is compared with",
        "so it fails nothing by itself",
        "The overlap of the answer's words",
    ]:
        expect(page.get_by_text(phrase).first).to_be_in_viewport()
    assert "0.250" not in page.locator("main").inner_text()
    expect(page.locator(".verdict")).not_to_contain_text("moved most")

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50


def test_the_metric_that_leads_a_drop_is_explained(project, visit):
    row = {"question": "Who keeps it?", "answer": "Ada", "doc_ids": "keepers"}
    project.rows([row | {"id": number} for number in range(3)])
    run = ["--rag-benchmark=golden.jsonl", "--rag-system=bot:bot"]
    for document, flag in (("keepers", "--rag-save-baseline=b"), ("tides", "--rag-baseline=b")):
        response = f"Response('Ada', [Context('A text.', {document!r})])"
        project.write("bot.py", f"from pytest_rag import *\nbot = lambda question: {response}")
        project.run(*run, flag)
    page = visit(project.path / "rag-report/report.html")
    expect(page.locator(".worst .score").first).to_contain_text("recall@5 1.000 → 0.000")
    expect(page.locator(".verdict")).to_contain_text("by the metric that moved most")
    assert {"match", "recall@5"} <= set(page.locator(".verdict .glossary dt").all_text_contents())


def test_search_filters_and_sorting(visit, regression):
    page = visit(regression)
    assert listed(page) == ["fell", "slipped", "known", "fine"]
    page.get_by_role("searchbox").fill("HARBOUR keeps")
    assert listed(page) == ["slipped", "known"]
    page.select_option("[name=label]", "type=single")
    assert listed(page) == ["known"]
    page.select_option("[name=status]", "passed")
    expect(page.get_by_role("status")).to_have_text("No case matches.")
    page.get_by_role("button", name="Reset").click()
    page.select_option("[name=cause]", "drop: wording")
    assert listed(page) == ["slipped"]
    page.get_by_role("link", name="See all").click()
    assert listed(page) == ["fell", "slipped"]
    page.get_by_role("button", name="Reset").click()
    for order in ("known fell slipped fine", "fine slipped fell known", "fell slipped known fine"):
        page.get_by_role("button", name="f1").click()
        assert listed(page) == order.split()


def test_the_address_holds_all_that_is_shown(visit, regression):
    page = visit(regression, "#status=got+worse&cause=wording")
    assert listed(page) == ["slipped"]
    page.get_by_role("button", name="Reset").click()
    page.select_option("[name=status]", "missed")
    page.get_by_role("searchbox").press_sequentially("harbour")
    for _ in range(2):
        page.get_by_role("button", name="f1").click()
    page.locator("#case-table tbody a").first.click()
    page.get_by_role("button", name="Next").click()

    def shows(rows, search, case=None):
        expect(page.get_by_role("dialog")).to_be_visible(visible=bool(case))
        expect(page.locator("[name=search]")).to_have_value(search)
        assert listed(page) == rows.split()
        assert not case or case in page.locator("#case-title").text_content()

    page.reload()
    shows("slipped known", "harbour", "known")
    page.go_back()
    shows("slipped known", "harbour")
    page.go_forward()
    shows("slipped known", "harbour", "known")
    for _ in range(4):
        page.go_back()
    shows("fell slipped known", "")
    expect(page.locator("[name=status]")).to_have_value("missed")
    page.go_back()
    expect(page.locator("[name=status]")).to_have_value("")
    page.reload()
    shows("fell slipped known fine", "")


def test_search_reads_old_answers_and_folds_accents(visit, page_of, regression):
    page = visit(regression)
    page.get_by_role("searchbox").fill("it is ada")
    assert listed(page) == ["fell", "slipped"]
    cases = [reports.case("a", answer="Łódź, Köln"), reports.case("b", answer="Malmo")]
    page = visit(page_of(reports.report(reports.suite(cases))))
    for search, found in {"lodz KOLN": "a", "Malmö": "b"}.items():
        page.get_by_role("searchbox").fill(search)
        assert listed(page) == [found]


def test_a_phone_sorts_by_any_metric_and_shows_it(visit, page_of):
    scores = {"a": (0.1, 0.9), "b": (0.2, 0.3)}
    cases = [
        reports.case(n, scores={"f1": Score(f1), "em": Score(em)}) for n, (f1, em) in scores.items()
    ]
    page = visit(
        page_of(reports.report(reports.suite(cases))), viewport={"width": 360, "height": 740}
    )
    page.get_by_label("Order").select_option(label="em, ascending")
    assert page.locator("#case-table td.figure:visible").all_text_contents() == ["0.300", "0.900"]


def test_a_cases_link_opens_all_that_explains_it(visit, regression):
    panel = visit(regression, "#case=fell").get_by_role("dialog")
    expect(panel.locator("dd del")).to_have_text(["Finch"])
    expect(panel.locator("dd ins")).to_have_text(["Crane, the keeper"])
    expect(panel.locator(".contexts .gold mark")).to_have_text(["The light stands on Gull Rock."])
    expect(panel.locator(".contexts li").first).not_to_contain_text("gold evidence")
    for phrase in ["It is Ada Finch", "not retrieved keepers", "1.000 → 0.300", "shared words"]:
        expect(panel).to_contain_text(phrase)
    expect(panel.locator("pre")).to_be_in_viewport()
    expect(panel.locator("pre")).to_have_text(
        "pytest '--rag-benchmark=my golden.csv' 'conftest.py::test_rag[fell]'"
    )


def test_long_answers_have_their_sentences_marked(visit, project):
    gold = "Returns take 30 days. Gift cards are <b>never</b> refunded."
    answer = "Hello! Returns take 30 days. Tom Walker <i>approves</i> each parcel 😀 by hand."
    row = {"id": "a", "question": "Returns?", "ground_truth": gold, "response": answer}
    project.rows([{**row, "retrieved_contexts": ["Returns take 30 days."]}])
    metrics = ["--rag-metric=groundedness", "--rag-metric=completeness"]
    project.run("--rag-benchmark=golden.jsonl", "--rag-answers=golden.jsonl", *metrics)
    page = visit(project.path / "rag-report/report.html", "#status=weak+sentences")
    page.locator("#case-table tbody tr", has_text="weak sentences").click()
    panel = page.get_by_role("dialog")
    expect(panel.locator("dd del")).to_have_text(["Gift cards are <b>never</b> refunded."])
    expect(panel.locator("dd ins")).to_have_text([answer[answer.index("Tom") :]])
    expect(panel).to_contain_text("sentences with little support in the contexts")


def test_the_keyboard_is_enough(visit, regression):
    page = visit(regression)
    page.get_by_role("button", name="f1").focus()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#case-title")).to_have_text("Who keeps light fell?")
    for key in ("Shift+Tab", "Enter", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("#case=known&suite=golden$"))
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator("#case-table tbody a").first).to_be_focused()


def test_markup_bidi_and_emoji_stay_text_in_every_field_even_on_a_phone(visit, page_of):
    path = page_of(reports.saying(reports.AWKWARD))
    page = visit(path, viewport={"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator(".worst a").first.click()
    page.reload()
    assert page.locator("#case-title").text_content() == reports.AWKWARD
    assert page.evaluate("document.querySelector('dialog').scrollWidth") <= 360
    assert page.locator(".injected, img, a:not([href^='#'])").count() == 0
    assert page.locator("script:not([type='application/json'])").count() == 1


def test_the_policy_forbids_requests(browser, regression):
    fetch = "fetch('data:,x').then(() => 'fetched', () => 'refused')"
    with browser.new_page() as page:
        assert page.evaluate(fetch) == "fetched"
        page.goto(regression.as_uri())
        assert page.evaluate(fetch) == "refused"


def test_it_reads_with_scripts_and_styles_blocked(visit, regression, tmp_path):
    path = shutil.copyfile(regression, tmp_path / "blocked.html")
    text = path.read_text(encoding="utf-8")
    path.write_text(re.sub("<style>.*</style>", "", text, flags=re.DOTALL), encoding="utf-8")
    text = visit(path, java_script_enabled=False).locator("body").inner_text()
    for phrase in ["FAILED", "0.405 to 0.450", "Ada Crane, the keeper", "Who keeps light known?"]:
        assert phrase in text
    assert "Reset" not in text


def test_a_long_report_is_shown_in_parts_and_long_texts_are_cut(visit, page_of):
    cases = [reports.case(f"c{n}", n / 1000) for n in range(250)]
    odd = {"scores": {"constructor": Score(0.5)}, "labels": {"__proto__": "x"}}
    cases.append(reports.case("long", contexts=[Context("word " * 5000)], **odd))
    page = visit(page_of(reports.report(reports.suite(cases))))
    page.get_by_role("button", name="Show more").click()
    assert listed(page) == [f"c{n}" for n in range(125)]
    page.get_by_role("searchbox").fill("long")
    page.locator("#case-table tbody td").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("report.json has them whole")
    assert len(page.locator(".passage").text_content()) == 4001


def test_past_the_limit_every_suite_keeps_its_worst_cases(monkeypatch):
    monkeypatch.setattr(case_data, "MOST_CASES", 5)
    many = [reports.case(f"c{n}", n / 100) for n in range(20, 0, -1)]
    report = reports.report(reports.suite(many, "large"), reports.suite([reports.case()], "small"))
    text = reports.text_of(render_page(report))
    rows = json.loads(re.search('id="case-index">(.*)</script>', text)[1])["rows"]
    assert [(row["suite"], row["id"]) for row in rows] == [
        *[(0, f"c{n}") for n in (1, 2, 3, 4)],
        (1, "c1"),
    ]
    assert "the worst 5 of 21 cases" in text
