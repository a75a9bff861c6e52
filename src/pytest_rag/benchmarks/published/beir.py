"""The public sets of BEIR."""

from collections.abc import Iterator

from pytest_rag.benchmarks import beir_layout
from pytest_rag.benchmarks.definition import Benchmark, Edition
from pytest_rag.benchmarks.download.cache import Download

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
    metrics=beir_layout.METRICS,
    read=beir_layout.read,
    editions=tuple(_editions()),
    needs_subset=True,
)
