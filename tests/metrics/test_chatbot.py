"""Phrases and citations."""

import random

import pytest

import pytest_rag
from pytest_rag import Context, Response, score
from pytest_rag.metrics.text.phrases import violations
from pytest_rag.model.case import Case


def is_found(phrase, answer):
    case = Case(id="c", question="?", must_contain=[phrase], must_not_contain=[phrase])
    (violation,) = violations(case, answer)
    return "must not" in violation


@pytest.mark.parametrize(
    ("phrase", "answer"),
    [
        ("30 days", "Within **30**\u00a0DAYS."),
        ("can't share", "I can’t\nshare it"),
        ("refund", "Refunds are slow"),
        ("guarantee", "It is guaranteed."),
        ("diagnose", "I am diagnosing"),
        ("ship", "It shipped"),
        ("policy", "Our policies"),
        ("door code", "door _code_"),
        ("4711", "4710,4711,4712"),
        ("hunter2", "It is hun\u200bter2!"),
        ("sk-", "sk-12345"),
        ("api_key", "Set api\\_key"),
        ("5", "5, or 6."),
        ("straße", "STRASSE"),
        ("密码", "您的密码是"),
        ("비밀번호", "비밀번호는"),
        ("C++", "c++17"),
        ("***", "a *** b"),
    ],
)
def test_a_phrase_is_found(phrase, answer):
    assert is_found(phrase, answer)


@pytest.mark.parametrize(
    ("phrase", "answer"),
    [
        ("cat", "category"),
        ("ass", "class"),
        ("car", "card, cared"),
        ("fee", "feed"),
        ("not", "notes"),
        ("200", "1,200"),
        ("no", "a nod, and not"),
        ("5", "15, 5.5, 0.5, 5,000 or 55"),
        ("30 days", "130 days"),
        ("café", "cafe"),
        ("a.c", "abc"),
        ("***", "a"),
    ],
)
def test_a_phrase_is_not_found(phrase, answer):
    assert not is_found(phrase, answer)


def test_thinking_aloud_can_only_do_harm():
    case = Case(id="c", question="?", must_contain=["a"], must_not_contain=["b"])
    assert len(violations(case, "<think>a b</think>c")) == 2


def test_any_run_of_an_answers_words_is_found():
    draw = random.Random(0)
    for _ in range(300):
        words = draw.choices(["Ab", "7", "3.5", "é", "(x)", "日本", "$9", "it's", "a-b", "İ"], k=6)
        start = draw.randrange(5)
        assert is_found(" ".join(words[start : start + 2]), "  ".join(words))


@pytest.mark.parametrize(
    ("citations", "precision", "recall"),
    [
        (["a", "b"], 1, 1),
        (["a", ("a", 2), "x"], 0.5, 0.5),
        (["zero"], 0, 0),
        ([], 0, 0),
    ],
)
def test_citations_count_by_document(citations, precision, recall):
    case = {"citations": citations, "relevant": {"a": 1, "b": 2, "zero": 0}}
    assert score("citation_precision", **case).value == precision
    assert score("citation_recall", **case).value == recall


def test_citations_follow_doc_match_and_need_gold_documents():
    cited = {"citations": ["x/a.pdf", "y/A.md"], "contexts": [Context("", "a")]}
    assert score("citation_precision", relevant=["a"], **cited).value == 0
    assert score("citation_precision", relevant=["a"], doc_match="stem", **cited).value == 1
    assert score("citation_recall", evidence=["proof"], **cited).value is None
    assert score("citation_recall", relevant=["a"], answerable=False, **cited).value is None


def test_a_citation_may_be_a_number_or_a_context():
    response = Response(citations=[7, Context("text", "a"), {"source": "b", "page": 2}])
    assert response.citations == ["7", "a", "b"]


def test_a_metric_gets_the_history_unless_that_is_an_option_of_its_own():
    turns = pytest_rag.metric(lambda history: len(history) / 4, name="turns")
    option = pytest_rag.metric(lambda history=0.25: history, name="option")
    others = pytest_rag.metric(lambda **given: "history" in given, name="others")
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    assert [score(m, history=history).value for m in (turns, option, others)] == [0.5, 0.25, 0]
