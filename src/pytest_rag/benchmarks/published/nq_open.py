"""NQ-open: the questions and short answers of Natural Questions, without their pages."""

from pydantic import Field

from pytest_rag.benchmarks.definition import Benchmark, Contents, Edition, Row, Source
from pytest_rag.benchmarks.download.cache import Download
from pytest_rag.benchmarks.layouts import Filled, Layout, distinct, rows_of
from pytest_rag.model.case import Case

_HOME = (
    "https://raw.githubusercontent.com/google-research-datasets/natural-questions/"
    "fb26a3073b1fe636c97302890a27b491d6530130/nq_open"
)


class _Question(Layout):
    question: Filled
    answer: list[str] = Field(min_length=1)


def _row(place: str, row: _Question) -> Row:
    answers = [answer.replace("\N{NO-BREAK SPACE}", " ") for answer in row.answer]
    return Row(place, Case(id="", question=row.question, expected=distinct(answers)))


def _read(source: Source) -> Contents:
    return Contents(
        (_row(place, row) for place, row in rows_of(source.files, _Question)),
        metric_options={"em": {"style": "squad"}, "f1": {"style": "squad"}},
    )


def _edition(split: str, file: str, questions: int, checksum: str = "") -> Edition:
    download = Download(path=file, urls=[f"{_HOME}/{file}"], checksum=checksum)
    return Edition(split, [file, f"{split}-*.parquet"], [download], questions)


NQ_OPEN = Benchmark(
    name="nq-open",
    summary="Real search queries with short answers. Bring your own corpus.",
    citation="Lee et al., ACL 2019; Kwiatkowski et al., TACL 2019",
    licence="CC BY-SA 3.0",
    version="fb26a30",
    size="3,610 questions, 0.4 MB",
    metrics=("em", "f1"),
    read=_read,
    editions=(
        _edition(
            "validation",
            "NQ-open.dev.jsonl",
            3_610,
            "f15567f38099f3615f5b8a685c0aef449c11ad90d3da3735e8d1b98115b40616",
        ),
        _edition("train", "NQ-open.train.jsonl", 87_925),
    ),
)
