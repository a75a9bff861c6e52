"""BEIR's layout: a corpus, queries, and a file of judgements (qrels) for each split."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from pydantic import AliasChoices, Field

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.text import one_line, plural
from pytest_rag.benchmarks.definition import Benchmark, Contents, Edition, Row, Source
from pytest_rag.benchmarks.layouts import Filled, Layout, rows_of
from pytest_rag.benchmarks.locating import find, opened, same_split
from pytest_rag.benchmarks.pooling import SHARED
from pytest_rag.benchmarks.request import DataRequest
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.reading.findings import Findings
from pytest_rag.reading.trec import is_qrels, read_qrels

METRICS = ("ndcg@10", "recall@10", "map@10", "mrr@10")
_NAME_THE_FOLDER = "Name the folder or zip that holds corpus.jsonl, queries.jsonl and qrels/."

Judgements = Mapping[str, Mapping[str, float]]


class _Entry(Layout):
    id: Filled = Field(validation_alias=AliasChoices("_id", "id"))
    title: str | None = None
    text: str


def benchmark_at(path: Path) -> Benchmark:
    """A user's folder or zip in this layout."""
    return Benchmark(
        name=path.resolve().name,
        summary="Queries and judgements in BEIR's layout.",
        metrics=METRICS,
        read=read,
        locate=partial(_locate, path),
        has_protocol=False,
    )


def read(source: Source) -> Contents:
    qrels = source.files[0]
    if not is_qrels(qrels):
        raise UsageError(
            f"{qrels} does not begin as judgements do, with the header query-id, corpus-id, score. "
            f"{_NAME_THE_FOLDER}"
        )
    home = qrels.absolute().parent
    home = home.parent if home.name == "qrels" else home
    findings = Findings(str(qrels))
    judged = read_qrels(qrels, findings)
    findings.refuse_faults("Mend it there, or get a whole copy.")
    corpus = Corpus(partial(_documents, _part(home, "corpus")))
    absent = {id for grades in judged.values() for id, grade in grades.items() if grade > 0}
    shared_ids = 0
    for document in corpus:
        absent.discard(document.id)
        shared_ids += document.id in judged
    notices = [
        f"{qrels}: the corpus lacks {plural(len(absent), 'relevant document')}, such as "
        f"{one_line(min(absent, default=''), 60)!r}. They count as not retrieved."
    ]
    departures = [
        f"{plural(shared_ids, 'query has', 'queries have')} the id of a document. BEIR drops "
        "a hit that has its query's id, and here it counts."
    ]
    return Contents(
        _rows(_part(home, "queries"), judged, qrels),
        corpora={SHARED: corpus},
        notices=notices if absent else [],
        departures=departures if shared_ids else [],
    )


def _locate(path: Path, request: DataRequest) -> Source:
    place = opened(path, request)
    splits = {file.stem: file for file in find([place], "qrels/*.tsv")}
    if not splits:
        raise UsageError(
            f"{path} is not in BEIR's layout (corpus.jsonl, queries.jsonl, qrels/test.tsv). "
            "Name your file of questions with --rag-benchmark, and documents with --rag-corpus."
        )
    for wanted in [request.split] if request.split else ["test", "dev", *splits]:
        if found := [split for split in splits if same_split(split, wanted)]:
            return Source(Edition(found[0]), [splits[found[0]]], [place])
    raise UsageError(
        f"{path} has no split {request.split!r}.{suggest(request.split or '', splits)} "
        f"Its splits are {', '.join(splits)}."
    )


def _part(home: Path, name: str) -> Sequence[Path]:
    for pattern in (f"{name}.jsonl", f"{name}.jsonl.gz", f"{name}*.parquet", f"{name}/*.parquet"):
        if found := sorted(home.glob(pattern)):
            return found
    raise UsageError(f"{home} has no {name}.jsonl. {_NAME_THE_FOLDER}")


def _documents(files: Sequence[Path]) -> Iterator[Document]:
    for _, entry in rows_of(files, _Entry):
        yield Document(entry.id, (entry.title or "").strip(), entry.text)


def _rows(files: Sequence[Path], judged: Judgements, qrels: Path) -> Iterator[Row]:
    """The file of queries mixes the splits. Only the judgements say which are this one's."""
    unseen = set(judged)
    for place, query in rows_of(files, _Entry):
        if query.id in judged:
            unseen.discard(query.id)
            grades = dict(judged[query.id])
            yield Row(
                place,
                Case(id=query.id, question=query.text.strip(), relevant=grades, corpus=SHARED),
            )
    if unseen:
        raise UsageError(
            f"{qrels} judges {plural(len(unseen), 'query', 'queries')} that {files[0]} lacks, "
            f"such as {one_line(min(unseen), 60)!r}. Get a whole copy of both."
        )
