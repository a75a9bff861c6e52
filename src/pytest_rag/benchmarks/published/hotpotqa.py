"""HotpotQA, in its distractor setting."""

from functools import partial

from pytest_rag.benchmarks.definition import Benchmark, Contents, Edition, Scope, Source
from pytest_rag.benchmarks.download.cache import Download
from pytest_rag.benchmarks.layouts import rows_of
from pytest_rag.benchmarks.wikipedia_hops import HopQuestion, hop_row, pooling_departures

_on_hub = partial(
    Download, repository="hotpotqa/hotpot_qa", revision="1908d6afbbead072334abe2965f91bd2709910ab"
)


def _read(source: Source, *, corpus: Scope = "pooled") -> Contents:
    # Each sentence after the first brings its own space.
    rows = (hop_row(place, row, joiner="") for place, row in rows_of(source.files, HopQuestion))
    return Contents(
        rows,
        scope=corpus,
        metric_options={"em": {"style": "hotpotqa"}, "f1": {"style": "hotpotqa"}},
        departures=pooling_departures(corpus),
    )


HOTPOTQA = Benchmark(
    name="hotpotqa",
    summary="Questions that join two Wikipedia paragraphs.",
    citation="Yang et al., EMNLP 2018, arXiv:1809.09600",
    licence="CC BY-SA 4.0",
    version="1.1",
    size="7,405 questions, 27 MB",
    metrics=("f1", "em", "recall@5"),
    read=_read,
    editions=(
        Edition(
            "validation",
            names=(
                "hotpot_dev_distractor_v1.json",
                "distractor/validation-*.parquet",
                "validation-*.parquet",
                "*validation.jsonl",
                "hotpot_dev_*.json",
            ),
            downloads=[
                _on_hub(
                    path="distractor/validation-00000-of-00001.parquet",
                    checksum="c20b638ca82b21d04fe12e14ff417ad05153d4d215a65de54497fca4e972f7c6",
                    size=27_452_575,
                )
            ],
            questions=7_405,
        ),
        Edition(
            "train",
            names=("hotpot_train_*.json", "distractor/train-*.parquet", "train-*.parquet"),
            downloads=[_on_hub(path=f"distractor/train-0000{n}-of-00002.parquet") for n in (0, 1)],
            questions=90_447,
        ),
    ),
)
