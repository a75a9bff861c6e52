import random
import re

from markdown_it import MarkdownIt

from pytest_rag.reports.markdown import render_markdown
from support import reports

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"\\`*_[]()<>!|~#&$:@-\n ",
    *["<b>", "<!--", "&lt;", "@team", "#12", "GH-3", "http://localhost/", "www.example.com"],
    *["![a](b)", "[a](b)", "a@example.com", "a@1.example.com", ":tada:", "```", "word"],
]
# What GitHub makes a link, a mention or an image of, within plain text.
LINKED = re.compile(r"@\w|#\d|GH-\d|://|www\.|:\w+:")


def tokens(text):
    return [each for block in PARSER.parse(text) for each in (block, *(block.children or ()))]


def shape(text):
    return [token.type for token in tokens(text) if token.type != "text"]


def test_a_regression_reads_as_a_comment():
    text = render_markdown(reports.regression())
    assert text.startswith("## ❌ pytest-rag: FAILED\n\n**Verdict:** f1 fell by 0.45.")
    assert "| `f1` | 0.900 → 0.450 (-0.450) | -0.700 to -0.200 | 0.004 |  | **worse** |" in text
    assert "- Old answer: It is Ada Finch\n- New answer: Ada Crane, the keeper" in text
    assert text.index("`fell`") < text.index("`slipped`")


def test_rules_keep_their_spelling():
    reason = "recall@5>=0.7 and new_misses<=0 failed"
    assert reason in render_markdown(reports.report(reason=reason))


def test_any_text_stays_text():
    plain = shape(render_markdown(reports.saying("word")))
    chance = random.Random(0)
    for _ in range(40):
        text = "".join(chance.choices(PIECES, k=8)) + chance.choice(["x", "x\\", "x`"])
        rendered = render_markdown(reports.saying(text))
        assert shape(rendered) == plain, text
        prose = [token.content for token in tokens(rendered) if token.type == "text"]
        assert not list(filter(LINKED.search, prose)), text
        assert f"Question: {' '.join(text.split())}" in [p.replace("\u200b", "") for p in prose]


def test_a_huge_report_fits_a_comment_and_keeps_its_failure():
    cases = [reports.case(f"c{n}", 0.1, answer="語" * 5000) for n in range(5)]
    suites = [reports.suite(cases, f"s{n}", verdict="passed") for n in range(100)]
    text = render_markdown(reports.report(*suites, reports.suite(cases, "the failed one")))
    assert 50_000 < len(text.encode()) <= 60_000
    assert "### `the failed one`" in text
    assert text.endswith("The rest is in report.html._\n")
