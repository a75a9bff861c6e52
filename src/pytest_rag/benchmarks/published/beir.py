"""BEIR's public sets, and its layout: a corpus, queries, and judgements (qrels) for each split."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from pydantic import AliasChoices, Field

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line, plural
from pytest_rag.benchmarks.assembly import SHARED
from pytest_rag.benchmarks.definition import Benchmark, Contents, DataRequest, Edition, Row, Source
from pytest_rag.benchmarks.download import Download
from pytest_rag.benchmarks.download.locating import find, pick_split, unzip_if_needed
from pytest_rag.benchmarks.published.layouts import Filled, Layout, read_rows
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.reading.findings import Findings
from pytest_rag.reading.trec import is_qrels, read_qrels

_HOST = "https://public.ukp.informatik.tu-darmstadt.de/thakur/BEIR/datasets"
_MIRRORS = {"scifact": ["https://github.com/xhluca/bm25s/releases/download/data/scifact.zip"]}
_LICENCES = {
    "scifact": "CC BY 4.0 (claims) and ODC-By 1.0 (abstracts)",
    "nfcorpus": "academic use only",
}

# Each set's splits, the queries in the first of them, and the checksum of its archive.
_SETS = {
    "scifact": (
        "test train",
        300,
        "536e14446a0ba56ed1398ab1055f39fe852686ecad24a6306c80c490fa8e0165",
    ),
    "nfcorpus": (
        "test dev train",
        323,
        "efe5be03f8c5b86a5870102d0599d227c8c6e2484328e68c6522560385671b0b",
    ),
    "arguana": ("test", 1_406, "8ad3e3c2a5867cdced806d6503f29b99"),
    "fiqa": ("test dev train", 648, "17918ed23cd04fb15047f73e6c3bd9d9"),
    "quora": ("test dev", 10_000, "18fb154900ba42a600f84b839c173167"),
    "trec-covid": ("test", 50, "ce62140cb23feb9becf6270d0d1fe6d1"),
    "scidocs": ("test", 1_000, "38121350fc3a4d2f48850f6aff52e4a9"),
    "webis-touche2020": ("test", 49, "46f650ba5a527fc69e0a6521c5a23563"),
    "nq": ("test", 3_452, "d4d3d2e48787a744b6f6e691ff534307"),
    "dbpedia-entity": ("test dev", 400, "c2a39eb420a3164af735795df012ac2c"),
    "hotpotqa": ("test dev train", 7_405, "f412724f78b0d91183a0e86805e16114"),
    "msmarco": ("dev test train", 6_980, "444067daf65d982533ea17ebd59501e4"),
    "climate-fever": ("test", 1_535, "8b66f0a9126c521bae2bde127b4dc99d"),
    "fever": ("test dev train", 6_666, "5a818580227bfb4b35bb6fa46d9b6c03"),
}
_FORUMS = (
    "android",
    "english",
    "gaming",
    "gis",
    "mathematica",
    "physics",
    "programmers",
    "stats",
    "tex",
    "unix",
    "webmasters",
    "wordpress",
)
_METRICS = ("ndcg@10", "recall@10", "map@10", "mrr@10")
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
        metrics=_METRICS,
        read=_read,
        locate=partial(_locate, path),
        has_protocol=False,
    )


def _read(source: Source) -> Contents:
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
    findings.raise_problems("Fix the file, or get it again.")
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
    place = unzip_if_needed(path, request)
    splits = {file.stem: file for file in find([place], "qrels/*.tsv")}
    if not splits:
        raise UsageError(
            f"{path} is not in BEIR's layout (corpus.jsonl, queries.jsonl, qrels/test.tsv). "
            "Name your file of questions with --rag-benchmark, and documents with --rag-corpus."
        )
    split = pick_split(str(path), list(splits), request.split, ["test", "dev"])
    return Source(Edition(split), [splits[split]], [place])


def _part(home: Path, name: str) -> Sequence[Path]:
    for pattern in (f"{name}.jsonl", f"{name}.jsonl.gz", f"{name}*.parquet", f"{name}/*.parquet"):
        if found := sorted(home.glob(pattern)):
            return found
    raise UsageError(f"{home} has no {name}.jsonl. {_NAME_THE_FOLDER}")


def _documents(files: Sequence[Path]) -> Iterator[Document]:
    for _, entry in read_rows(files, _Entry):
        yield Document(entry.id, (entry.title or "").strip(), entry.text)


def _rows(files: Sequence[Path], judged: Judgements, qrels: Path) -> Iterator[Row]:
    """The file of queries mixes the splits. Only the judgements say which are this one's."""
    unseen = set(judged)
    for place, query in read_rows(files, _Entry):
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
            f"such as {one_line(min(unseen), 60)!r}. Get both files again."
        )


def _archive(name: str, checksum: str) -> Download:
    urls = [f"{_HOST}/{name}.zip", *_MIRRORS.get(name, [])]
    return Download(path=f"{name}.zip", urls=urls, checksum=checksum)


def _editions() -> Iterator[Edition]:
    for name, (splits, queries, checksum) in _SETS.items():
        for position, split in enumerate(splits.split()):
            yield Edition(
                split,
                names=(f"{name}/qrels/{split}.tsv", f"qrels/{split}.tsv"),
                downloads=[_archive(name, checksum)],
                questions=None if position else queries,
                subset=name,
                licence=_LICENCES.get(name, ""),
            )
    for forum in _FORUMS:
        yield Edition(
            "test",
            names=(f"{forum}/qrels/test.tsv", "qrels/test.tsv"),
            downloads=[_archive("cqadupstack", "4e41456d7df8ee7760a7f866133bda78")],
            subset=f"cqadupstack/{forum}",
        )


BEIR = Benchmark(
    name="beir",
    summary="Retrieval in many fields, with graded judgements and no gold answers.",
    citation="Thakur et al., NeurIPS 2021 Datasets and Benchmarks",
    licence="each set's own; see its publisher",
    version="1",
    size="3 MB (scifact, 300 queries) to 5 GB",
    metrics=_METRICS,
    read=_read,
    editions=tuple(_editions()),
    needs_subset=True,
)
