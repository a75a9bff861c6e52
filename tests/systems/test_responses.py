from collections import UserDict, deque, namedtuple
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pytest
from pydantic import BaseModel

from pytest_rag import Context, Corpus, Document, Response, UsageError, score
from pytest_rag.systems.bm25 import BM25
from pytest_rag.systems.responses import UnknownShape, as_retrieved
from support.asking import as_response

PARIS = Response("Paris", [Context("in France", "d7")])
LANGCHAIN_DOCUMENT = SimpleNamespace(page_content="in France", metadata={"source": "d7"}, id="x")
NODE = SimpleNamespace(get_content=lambda: "in France", metadata={}, ref_doc_id="d7")


@pytest.mark.parametrize(
    "reply",
    [
        PARIS,
        {"answer": "Paris", "contexts": [{"text": "in France", "doc_id": "d7"}], "cost": None},
        {"answer": "Paris", "contexts": iter([Context("in France", "d7")])},
        {"answer": "Paris", "contexts": [Document("d7", "France", lambda: "in France")]},
        {"input": "?", "answer": "Paris", "context": [LANGCHAIN_DOCUMENT]},
        {
            "answer": "Paris",
            "result": "ok",
            "source_documents": [LANGCHAIN_DOCUMENT],
            "context": "",
        },
        {"query": "?", "result": "Paris", "source_documents": [LANGCHAIN_DOCUMENT]},
        SimpleNamespace(response="Paris", source_nodes=[SimpleNamespace(node=NODE, **vars(NODE))]),
    ],
)
def test_every_shape_gives_the_same_response(reply):
    assert as_response(reply) == PARIS


def test_a_chat_message_gives_its_text_and_tokens():
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Paris"}]
    message = SimpleNamespace(
        content=blocks, response_metadata={}, usage_metadata={"total_tokens": 9}
    )
    assert as_response(message) == Response("Paris", tokens=9)


@pytest.mark.parametrize(
    "reply",
    [
        None,
        42,
        b"Paris",
        ("Paris", ["in France"]),
        {},
        {"text": "Paris"},
        {"answer": None},
        {"answer": 42},
        {"answer": "Paris", "sources": ["in France"]},
        {"answer": "Paris", "contexts": "in France"},
        {"answer": "Paris", "contexts": 3},
        {"answer": "Paris", "contexts": [{"body": "in France"}]},
        {"answer": "Paris", "contexts": [{"text": 3}]},
        {"answer": "Paris", "cost": float("nan")},
    ],
    ids=repr,
)
def test_anything_else_shows_the_accepted_shapes(reply):
    with pytest.raises(UnknownShape, match="A response is a str"):
        as_response(reply)


class Fields:
    """As Pinecone's result: a loop gives the names, and it has no keys()."""

    def __init__(self, **fields):
        self._fields_by_name = fields

    def __iter__(self):
        return iter(self._fields_by_name)

    def __getitem__(self, name):
        return self._fields_by_name[name]


class Prediction(Fields):
    def keys(self):
        return list(self)


class DataFrame(Prediction):
    columns = property(Prediction.keys)


class Series:
    ndim = 1

    def __init__(self, cells):
        self.keys, self._values = cells.keys, cells.values()

    def __iter__(self):
        return iter(self._values)


class Hits:
    """A list of its own kind, which Python doesn't know for a Sequence."""

    def __init__(self, hits):
        self.hits = hits

    def __iter__(self):
        return iter(self.hits)

    def __getitem__(self, place):
        return self.hits[place]


class Page(BaseModel):
    number: int = 3


NOT_LISTS = [
    Prediction(passages=["one"]),
    Fields(matches=["one"], namespace=""),
    DataFrame(text=["one"], doc_id=["a"]),
    DataFrame(text=[]),
    Series({"text": "one", "doc_id": "a"}),
    {"ids": [["a"]], "documents": [["one"]]},
    {},
    UserDict(a="one"),
    MappingProxyType({"a": "one"}),
    namedtuple("Hit", "text doc_id")("one", "a"),
    Page(),
    Context("one"),
    np.array("one"),
    "one",
    b"",
    bytearray(),
]


@pytest.mark.parametrize("value", NOT_LISTS, ids=lambda value: type(value).__name__)
def test_what_is_no_list_is_never_looped_over(value):
    with pytest.raises(UnknownShape, match=f"{type(value).__name__}.* retrieve returns a list"):
        as_retrieved(value)
    for field in ("contexts", "citations"):
        with pytest.raises(UnknownShape, match=f"{field} can't be read: it is a"):
            as_response({"answer": "Paris", field: value})
    for name in ("contexts", "citations", "expected", "evidence"):
        with pytest.raises(UsageError, match=name):
            score("f1", **{name: value})


def test_grades_in_a_series_are_not_taken_for_ids():
    with pytest.raises(UsageError, match="can't use relevant"):
        score("hit@1", contexts=[Context(doc_id="2")], relevant=Series({"a": 2}))


@pytest.mark.parametrize(
    "contexts",
    [
        None,
        {"one"},
        frozenset({"one"}),
        (["one"], [0.5]),
        {"a": "one"}.items(),
        np.array([["one"]]),
        [b"one"],
        [{"text": "one", "doc_id": ["a", "b"]}],
    ],
    ids=repr,
)
def test_what_is_no_ranking_of_contexts_is_refused(contexts):
    with pytest.raises(UnknownShape, match="retrieve returns a list of contexts"):
        as_retrieved(contexts)


@pytest.mark.parametrize(
    "holding",
    [
        tuple,
        deque,
        iter,
        np.array,
        Hits,
        lambda texts: Series(dict(enumerate(texts, 7))),
        lambda texts: dict.fromkeys(texts).keys(),
        lambda texts: dict(enumerate(texts)).values(),
    ],
)
def test_any_kind_of_list_is_read_in_its_order(holding):
    texts = ["size", "count"]
    assert as_retrieved(holding(texts)).contexts == list(map(Context, texts))
    assert Response(citations=holding(texts)).citations == texts
    lists = {name: holding(texts) for name in ("contexts", "evidence", "citations")}
    assert score("recall@1", **lists).value == 0.5


@pytest.mark.parametrize(
    "context",
    [
        {"text": "one", "source": "a"},
        {"text": "one", "documentId": "a", "url": "elsewhere"},
        {"text": "one", "id": "a", "source": "elsewhere", "metadata": {"doc_id": "elsewhere"}},
        {"text": "one", "doc_id": None, "id": "a"},
        {"text": "one", "id_": "made up", "metadata": {"filename": "a"}},
        {"text": "one", "doc_id": b"a", "self": "a link", 0: "a number"},
        {"content": "one", "doc_id": "a"},
        {"page_content": "one", "doc_id": "a"},
        SimpleNamespace(page_content="one", metadata={"url": "a"}),
        Context("one", id="a"),
    ],
    ids=repr,
)
def test_a_context_keeps_its_text_and_id_under_their_usual_names(context):
    assert as_retrieved([context]).contexts == [Context("one", "a")]


def test_an_empty_cell_of_a_table_is_no_id():
    assert Context("one", float("nan")).doc_id is None


def test_a_run_fails_when_retrieve_gives_fields_and_asks_no_second_time(project):
    project.rows([{"id": "1", "question": "Where?", "doc_ids": ["a"]}])
    project.write(
        "bot.py",
        """
        from collections import UserDict

        class Bot:
            def retrieve(self, question, k):
                print("retrieving")
                return UserDict(passages=["one"])
        """,
    )
    arguments = ("--rag-benchmark=golden.jsonl", "--rag-system=bot:Bot", "--rag-retries=2", "-s")
    run = project.run(*arguments).agrees("failed")
    assert "a UserDict with the keys ['passages'], not a list" in run.cases["1"]["error"]
    assert run.output.count("retrieving") == 1


def test_a_corpus_gives_each_document_a_file_of_its_own(tmp_path):
    ids = ["AC/DC", "AC_DC", "ac_dc", "../up", "nul", "", "é" * 300, "note.txt"]
    paths = Corpus(Document(name, text=f"on {name}") for name in ids).files(tmp_path)
    assert [path.read_text(encoding="utf-8") for path in paths] == [f"on {name}" for name in ids]
    assert {path.parent for path in paths} == {tmp_path}
    assert len({path.name.casefold() for path in paths}) == len(ids)


def test_a_corpus_key_follows_its_content_and_is_a_legal_name():
    keys = [Corpus([Document("d", "title", text)]).key for text in ("one", "one", "two")]
    assert keys[0] == keys[1] != keys[2]
    assert keys[0].isidentifier()


def test_bm25_ranks_by_stems_and_answers_with_a_sentence():
    system = BM25()
    texts = ["Otters swim. They eat crabs.", "Herons wade.", "图书馆九点开门。食堂很近。"]
    system.index(Corpus(Document(f"d{n}", text=text) for n, text in enumerate(texts)))
    response = system.answer("Who eats a crab?")
    assert (response.answer, [each.doc_id for each in response.contexts]) == (
        "They eat crabs.",
        ["d0"],
    )
    assert system.answer("图书馆几点开门").answer == "图书馆九点开门。"
    assert system.answer("the zebra").abstained
    system.index(Corpus([]))
    assert system.retrieve("otters") == []
