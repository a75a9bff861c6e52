"""MultiHop-RAG."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from pytest_rag.benchmarks.assembly import SHARED
from pytest_rag.benchmarks.definition import Benchmark, Contents, Edition, Problem, Row, Source
from pytest_rag.benchmarks.download import Download
from pytest_rag.benchmarks.download.locating import find
from pytest_rag.benchmarks.published.layouts import Filled, Layout, answer_style, read_rows
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus, Document

_on_hub = partial(
    Download, repository="yixuantt/MultiHopRAG", revision="71ac0d0bd1f951d2d6b70311f7d2ae404e1ffa82"
)
_OTHER_SCORER = "f1 is token F1. The authors count a reply that shares any one word with the gold."
_NO_CORPUS = (
    "there is no corpus.json beside the questions, so no corpus comes with them. "
    "Put the file there, or name your own documents with --rag-corpus."
)
_NO_ARTICLE = Problem("a cited article is not in the corpus.", departs=True)


class _Evidence(Layout):
    title: Filled
    fact: str


class _Question(Layout):
    query: Filled
    answer: Filled
    question_type: str
    evidence_list: list[_Evidence]


class _Article(Layout):
    title: Filled
    body: str
    source: str | None = None
    published_at: str | None = None
    author: str | None = None
    category: str | None = None
    url: str | None = None


def _articles(files: Sequence[Path]) -> dict[str, Document]:
    # Questions name an article's outlet and date, so a system needs them.
    return {
        each.title: Document(
            each.title,
            each.title,
            each.body,
            metadata=each.model_dump(exclude={"title", "body"}, exclude_none=True),
        )
        for _, each in read_rows(files, _Article)
    }


def _rows(source: Source, articles: dict[str, Document]) -> Iterator[Row]:
    for place, row in read_rows(source.files, _Question):
        answerable = row.question_type != "null_query"
        case = Case(
            id="",
            question=row.query,
            expected=[row.answer] if answerable else [],
            # A fact that is cited twice counts twice in the authors' MAP.
            evidence=[each.fact for each in row.evidence_list],
            relevant={each.title: 1.0 for each in row.evidence_list},
            answerable=answerable,
            labels={"type": row.question_type},
            corpus=SHARED if articles else None,
        )
        lacks_one = articles and not case.relevant.keys() <= articles.keys()
        yield Row(place, case, problems=[_NO_ARTICLE] if lacks_one else [])


def _read(source: Source) -> Contents:
    articles = _articles(find(source.places, "corpus.json"))
    return Contents(
        _rows(source, articles),
        corpora={SHARED: Corpus(articles.values())},
        metric_options=answer_style("squad2"),
        departures=[_OTHER_SCORER],
        no_corpus="" if articles else _NO_CORPUS,
    )


MULTIHOP_RAG = Benchmark(
    name="multihop-rag",
    summary="Questions that join news articles, some of them unanswerable.",
    citation="Tang and Yang, arXiv:2401.15391",
    licence="ODC-By; the articles are their publishers'",
    version="71ac0d0",
    size="2,556 questions (5 MB) and 609 articles",
    metrics=("f1", "em", "recall@5", "evidence_recall@5", "multihop_map@10", "abstention"),
    read=_read,
    editions=[
        Edition(
            "train",
            names=["MultiHopRAG.json"],
            downloads=[
                _on_hub(
                    path="MultiHopRAG.json",
                    checksum="03cfb4926461f868684903aadc8024447bdda5bb3f6804741424cce338515bff",
                    size=5_171_312,
                ),
                _on_hub(
                    path="corpus.json",
                    checksum="20b61b5ab84de84a927420c5d265b7ec8d859ae49980699958a787ade9e4d28f",
                ),
            ],
            questions=2_556,
        )
    ],
)
