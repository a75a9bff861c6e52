"""2WikiMultihopQA."""

from functools import partial
from typing import Annotated

from pydantic import BeforeValidator

from pytest_rag.benchmarks.definition import Benchmark, Contents, Edition, Row, Scope, Source
from pytest_rag.benchmarks.download.cache import Download
from pytest_rag.benchmarks.layouts import rows_of
from pytest_rag.benchmarks.wikipedia_hops import HopQuestion, decoded, hop_row, pooling_departures

_on_hub = partial(
    Download,
    repository="voidful/2WikiMultihopQA",
    revision="16852fde9d85cba158cf7e6517e7a3f9415a28c0",
)


class _Question(HopQuestion):
    evidences: Annotated[tuple[tuple[str, str, str], ...], BeforeValidator(decoded)] = ()


def _row(place: str, row: _Question) -> Row:
    triples = [" | ".join(triple) for triple in row.evidences]
    # Unlike HotpotQA's, these sentences bring no space of their own.
    return hop_row(place, row, joiner=" ", reasoning=triples)


def _read(source: Source, *, corpus: Scope = "pooled") -> Contents:
    return Contents(
        (_row(place, row) for place, row in rows_of(source.files, _Question)),
        scope=corpus,
        metric_options={"em": {"style": "hotpotqa"}, "f1": {"style": "hotpotqa"}},
        departures=pooling_departures(corpus),
    )


TWO_WIKI = Benchmark(
    name="2wiki",
    summary="Questions that join two or four Wikipedia paragraphs, with their chains of facts.",
    citation="Ho et al., COLING 2020",
    licence="Apache-2.0; the text is Wikipedia's",
    version="1.0",
    size="12,576 questions, 56 MB",
    metrics=("f1", "em", "recall@5"),
    read=_read,
    editions=(
        Edition(
            "validation",
            names=("dev.json", "dev.parquet"),
            downloads=[
                _on_hub(
                    path="dev.json",
                    checksum="48b9bdc69654dc580fda5f935a48b88cb89f11887587310af60d406c8d0111a6",
                    size=55_934_464,
                )
            ],
            questions=12_576,
        ),
        Edition(
            "train",
            names=("train.json", "train.parquet"),
            downloads=[
                _on_hub(
                    path="train.json",
                    checksum="b3fddb4d5bb42cd797919cad67616545be51b24740e0a7dabdae7bf76b8f7bfa",
                    size=681_705_246,
                )
            ],
            questions=167_454,
        ),
    ),
)
