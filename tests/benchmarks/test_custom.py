from pathlib import Path

import pytest

import pytest_rag
from pytest_rag import Document, UsageError
from pytest_rag.benchmarks.definition import DataRequest
from pytest_rag.benchmarks.loading import fetch
from pytest_rag.benchmarks.registry import known
from support.layouts import lines

ROWS = [
    {"q": {"text": "When?"}, "gold": [1990, "then"], "page": "It was 1990.", "topic": "dates"},
    {"q": {"text": "Where?"}, "gold": "here", "page": "It is here.", "topic": "places"},
]


def register(rows=ROWS, name="faq", **picks):
    usual = {"question": lambda row: row["q"]["text"], "answers": "gold", "content": "page"}
    return pytest_rag.benchmark(name, rows, **{**usual, **picks})


@pytest.mark.parametrize("form", ["list", "generator", "function", "file", "hub"])
def test_rows_can_come_from_anywhere_and_load_twice(load, put, hub, form):
    hub.publish("org/faq", {"test.jsonl": lines(ROWS)})
    rows = {
        "list": ROWS,
        "generator": (row for row in ROWS),
        "function": lambda: iter(ROWS),
        "file": put({"faq.jsonl": lines(ROWS)}) / "faq.jsonl",
        "hub": "hf:org/faq",
    }[form]
    assert register(rows, labels="topic") is known()["faq"]
    assert len(fetch(DataRequest("faq"), known())) == (form == "hub")
    for dataset in (load("faq"), load("faq")):
        assert [case.expected for case in dataset.cases] == [["1990", "then"], ["here"]]
        assert dataset.cases[0].labels == {"topic": "dates"}
        assert [each.text for each in dataset.corpora["all"]] == ["It was 1990.", "It is here."]
        assert (dataset.metrics, dataset.info.official) == (("match", "f1"), None)


def test_cells_are_read_as_in_a_golden_set(load):
    register(
        answers=lambda row: {"text": ["1990"], "answer_start": [7]},
        doc_ids=lambda row: {"a.md": True, "b.md": False},
    )
    case = load("faq").cases[0]
    assert (case.expected, case.relevant) == (["1990"], {"a.md": 1, "b.md": 0})


def test_documents_gold_ids_and_unanswerable_rows(load):
    register(
        id="topic",
        content=lambda row: Document(row["topic"], text=row["page"]),
        doc_ids="topic",
        evidence="page",
        answerable=lambda row: row["topic"] == "dates",
        corpus="per-question",
    )
    dataset = load("faq")
    asked, unanswerable = dataset.cases
    assert (asked.id, asked.relevant, asked.evidence) == ("dates", {"dates": 1}, ["It was 1990."])
    assert (unanswerable.answerable, unanswerable.expected) == (False, [])
    assert [each.id for each in dataset.corpora[asked.corpus]] == ["dates"]
    assert dataset.metrics == ("match", "f1", "recall@5", "abstention")
    assert len(load("faq(corpus=pooled)").corpora) == 1


@pytest.mark.parametrize(
    ("declaration", "settings", "message"),
    [
        ({"question": lambda row: row["query"]}, {}, "row 1: can't get its question: KeyError"),
        ({"question": lambda row: {"words": []}}, {}, "named fields"),
        ({"doc_ids": lambda row: {"a.md": float("inf")}}, {}, "write a number"),
        ({"answers": "gld"}, {}, "Did you mean 'gold'"),
        ({"rows": lambda: 1 / 0}, {}, "ZeroDivisionError"),
        ({"rows": []}, {}, "gives no questions"),
        ({"rows": "absent.jsonl"}, {}, "no file absent.jsonl"),
        ({"id": lambda row: 1}, {}, "row 2 repeats the id '1'"),
        ({}, {"split": "train"}, "no split 'train'"),
        ({}, {"data": Path()}, "Leave --rag-data out"),
    ],
)
def test_a_mistake_names_its_row_and_cause(load, declaration, settings, message):
    register(**declaration)
    with pytest.raises(UsageError, match=message):
        load("faq", **settings)


@pytest.mark.parametrize("declaration", [{"name": "hotpotqa"}, {"name": "a:b"}, {"corpus": "each"}])
def test_a_bad_declaration_is_rejected_at_once(declaration):
    with pytest.raises(UsageError, match=next(iter(declaration.values()))):
        register(**declaration)
