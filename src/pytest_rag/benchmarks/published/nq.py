"""Natural Questions, in the hub's layout (HTML, byte offsets) or the simplified one (tokens).

NQ-open is its questions and short answers, without the pages.
"""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import parse_qs

from pydantic import AliasPath, Field, field_validator

from pytest_rag.benchmarks.definition import Benchmark, Contents, Edition, LeftOut, Row, Source
from pytest_rag.benchmarks.download import Download
from pytest_rag.benchmarks.published.layouts import (
    Filled,
    Layout,
    answer_style,
    read_rows,
    read_shards,
    validate,
)
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Document
from pytest_rag.reading.cells import distinct
from pytest_rag.reading.documents import html_text

_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_YES_OR_NO = {"1": "yes", "0": "no", "YES": "yes", "NO": "no"}
_NO_SHORT_ANSWER = LeftOut("no annotator gave a short answer, or yes or no.")
_OTHER_TASK = (
    "The questions' pages are pooled, and replies are scored as text against every annotator's "
    "short answer. The published task is to mark spans on one given page."
)
_OPEN_HOME = (
    "https://raw.githubusercontent.com/google-research-datasets/natural-questions/"
    "fb26a3073b1fe636c97302890a27b491d6530130/nq_open"
)
_CHECKSUMS = {0: "348fb27f787e68e1c6389d0fdc3453a41fc66321ec30a2f3c451f1ef82d07c20"}

Span = tuple[int, int]


class _Bytes(Layout):
    start_byte: int
    end_byte: int


class _Texts(Layout):
    text: list[str]


class _Annotations(Layout):
    long_answer: list[_Bytes]
    short_answers: list[_Texts]
    yes_no_answer: list[str]


class _WithHtml(Layout):
    id: Filled
    question: Filled = Field(validation_alias=AliasPath("question", "text"))
    title: str = Field(validation_alias=AliasPath("document", "title"))
    url: str = Field("", validation_alias=AliasPath("document", "url"))
    html: str = Field(validation_alias=AliasPath("document", "html"))
    annotations: _Annotations

    @field_validator("annotations", mode="before")
    @classmethod
    def _as_parallel_lists(cls, value: Any) -> Any:
        if isinstance(value, list) and all(isinstance(each, dict) for each in value):
            return {name: [each.get(name) for each in value] for name in _Annotations.model_fields}
        return value


class _Tokens(Layout):
    start_token: int
    end_token: int


class _Annotation(Layout):
    long_answer: _Tokens
    short_answers: list[_Tokens]
    yes_no_answer: str


class _Simplified(Layout):
    example_id: Filled
    question_text: Filled
    document_text: str
    document_url: str = ""
    annotations: list[_Annotation]


def _from_html(place: str, row: _WithHtml) -> Row | LeftOut:
    markup = row.html.encode(errors="replace")
    notes = row.annotations
    answers = [", ".join(each.text) for each in notes.short_answers]
    answers += [_YES_OR_NO.get(each, "") for each in notes.yes_no_answer]
    return _row(
        place,
        Case(id=row.id, question=row.question, expected=distinct(answers)),
        (row.title, row.url),
        [(each.start_byte, each.end_byte) for each in notes.long_answer],
        lambda part: html_text(markup[part].decode(errors="replace")),
    )


def _from_tokens(place: str, row: _Simplified) -> Row | LeftOut:
    tokens = row.document_text.split(" ")

    def text(part: slice) -> str:
        return " ".join(token for token in tokens[part] if not _TAG.fullmatch(token))

    answers = [
        ", ".join(text(slice(span.start_token, span.end_token)) for span in each.short_answers)
        or _YES_OR_NO.get(each.yes_no_answer, "")
        for each in row.annotations
    ]
    url = html.unescape(row.document_url)
    titles = parse_qs(url.partition("?")[2]).get("title") or [url or row.example_id]
    return _row(
        place,
        Case(id=row.example_id, question=row.question_text, expected=distinct(answers)),
        (titles[0].replace("_", " "), url),
        [(each.long_answer.start_token, each.long_answer.end_token) for each in row.annotations],
        text,
    )


def _row(
    place: str,
    case: Case,
    page: tuple[str, str],
    long_answers: Sequence[Span],
    text: Callable[[slice], str],
) -> Row | LeftOut:
    """The evidence is the long answer that most annotators chose."""
    if not case.expected:
        return _NO_SHORT_ANSWER
    title, url = page
    votes = Counter(span for span in long_answers if span[0] >= 0)
    gold = {
        "evidence": distinct([text(slice(*span)) for span, _ in votes.most_common(1)]),
        "relevant": {title: 1.0},
        "labels": {"type": "yes-no" if {*case.expected} <= {"yes", "no"} else "span"},
    }

    def documents() -> Iterator[Document]:
        yield Document(title, title, text(slice(None)), metadata={"url": url})

    return Row(place, case.model_copy(update=gold), documents())


def _rows(source: Source) -> Iterator[Row | LeftOut]:
    for file, place, fields in read_shards(source.files):
        if "document_text" in fields:
            yield _from_tokens(place, validate(fields, _Simplified, f"{file}, {place}"))
        else:
            yield _from_html(place, validate(fields, _WithHtml, f"{file}, {place}"))


def _read(source: Source) -> Contents:
    return Contents(
        _rows(source),
        scope="pooled",
        metric_options=answer_style("squad"),
        departures=[_OTHER_TASK],
    )


NQ = Benchmark(
    name="nq",
    summary="Real search queries, with the Wikipedia pages that answer them.",
    citation="Kwiatkowski et al., TACL 2019",
    licence="CC BY-SA 3.0",
    version="1.0",
    size="7,830 questions, 1.3 GB",
    metrics=("f1", "em", "recall@5"),
    read=_read,
    editions=(
        Edition(
            "validation",
            names=("dev/validation-*.parquet", "validation-*.parquet", "*nq-dev*.jsonl*"),
            downloads=[
                Download(
                    path=f"dev/validation-0000{shard}-of-00007.parquet",
                    repository="google-research-datasets/natural_questions",
                    revision="e8103d566bef4154c2c12b17c6095ec5275840cc",
                    checksum=_CHECKSUMS.get(shard, ""),
                )
                for shard in range(7)
            ],
            questions=7_830,
        ),
        # It is 45 GB, so it is read only from a local copy.
        Edition("train", names=("train-*.parquet", "*nq-train*.jsonl*"), questions=307_373),
    ),
)


class _OpenQuestion(Layout):
    question: Filled
    answer: list[str] = Field(min_length=1)


def _open_row(place: str, row: _OpenQuestion) -> Row:
    answers = [answer.replace("\N{NO-BREAK SPACE}", " ") for answer in row.answer]
    return Row(place, Case(id="", question=row.question, expected=distinct(answers)))


def _read_open(source: Source) -> Contents:
    return Contents(
        (_open_row(place, row) for place, row in read_rows(source.files, _OpenQuestion)),
        metric_options=answer_style("squad"),
    )


def _open_edition(split: str, file: str, questions: int, checksum: str = "") -> Edition:
    download = Download(path=file, urls=[f"{_OPEN_HOME}/{file}"], checksum=checksum)
    return Edition(split, [file, f"{split}-*.parquet"], [download], questions)


NQ_OPEN = Benchmark(
    name="nq-open",
    summary="Real search queries with short answers. Bring your own corpus.",
    citation="Lee et al., ACL 2019; Kwiatkowski et al., TACL 2019",
    licence="CC BY-SA 3.0",
    version="fb26a30",
    size="3,610 questions, 0.4 MB",
    metrics=("em", "f1"),
    read=_read_open,
    editions=(
        _open_edition(
            "validation",
            "NQ-open.dev.jsonl",
            3_610,
            "f15567f38099f3615f5b8a685c0aef449c11ad90d3da3735e8d1b98115b40616",
        ),
        _open_edition("train", "NQ-open.train.jsonl", 87_925),
    ),
)
