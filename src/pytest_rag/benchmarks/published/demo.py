"""A small benchmark about an invented island. A language model wrote it for this project."""

from collections.abc import Iterator
from pathlib import Path

from pytest_rag.base.errors import UsageError
from pytest_rag.benchmarks.assembly import SHARED
from pytest_rag.benchmarks.definition import Benchmark, Contents, DataRequest, Edition, Row, Source
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.reading.records import read_records

_FOLDER = Path(__file__).with_name("demo_data")


def _locate(request: DataRequest) -> Source:
    if request.data is not None or request.split not in (None, "test"):
        setting = "--rag-split" if request.data is None else "--rag-data"
        raise UsageError(f"demo ships with pytest-rag, as one split. Leave {setting} out.")
    return Source(Edition("test"), [_FOLDER / "questions.jsonl"])


def _read(source: Source) -> Contents:
    documents = (Document(**each.fields) for each in read_records(_FOLDER / "documents.jsonl"))
    return Contents(_rows(source.files[0]), corpora={SHARED: Corpus(documents)})


def _rows(file: Path) -> Iterator[Row]:
    for record in read_records(file):
        row = record.fields
        case = Case(
            id=row["id"],
            question=row["question"],
            expected=row["answer"],
            evidence=row["evidence"],
            relevant=dict.fromkeys(row["doc_ids"], 1.0),
            answerable=bool(row["answer"]),
            labels={"type": row["type"]},
            corpus=SHARED,
        )
        yield Row(record.place, case)


DEMO = Benchmark(
    name="demo",
    summary="Model-written questions about an invented island. Works offline.",
    citation="Written for pytest-rag by a language model",
    licence="MIT",
    version="1",
    size="40 questions, 60 documents, in the package",
    metrics=("match", "f1", "recall@5", "abstention"),
    read=_read,
    editions=[Edition("test")],
    locate=_locate,
    has_protocol=False,
)
