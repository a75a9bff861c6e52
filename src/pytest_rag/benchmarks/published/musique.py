"""MuSiQue."""

import re

from pydantic import JsonValue

from pytest_rag.benchmarks.assembly import id_for
from pytest_rag.benchmarks.definition import (
    Benchmark,
    Contents,
    Edition,
    LeftOut,
    Row,
    Scope,
    Source,
)
from pytest_rag.benchmarks.download import Download
from pytest_rag.benchmarks.published.layouts import (
    Filled,
    Layout,
    answer_style,
    pooling_departures,
    read_rows,
)
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Document
from pytest_rag.reading.cells import distinct

_TWIN = LeftOut(
    "an unanswerable twin of MuSiQue-Full, which shares its id and its words with an answerable "
    "question. The official scorer leaves these out of EM and F1 too."
)


class _Paragraph(Layout):
    title: str
    paragraph_text: str
    is_supporting: bool = False

    @property
    def id(self) -> str:
        """A title does not tell one paragraph from another, even within a row."""
        return id_for(self.title, self.paragraph_text)


class _Step(Layout):
    question: str
    answer: str


class _Question(Layout):
    id: Filled
    question: Filled
    answer: str
    answer_aliases: tuple[str, ...] = ()
    answerable: bool = True
    paragraphs: list[_Paragraph]
    question_decomposition: tuple[_Step, ...] = ()


def _row(place: str, row: _Question) -> Row:
    gold = [each for each in row.paragraphs if each.is_supporting]
    kind = re.match(r"(\d)hop\d?", row.id)
    case = Case(
        id=row.id,
        question=row.question,
        expected=distinct([row.answer, *row.answer_aliases]),
        evidence=distinct([each.paragraph_text for each in gold]),
        relevant={each.id: 1.0 for each in gold},
        labels={"hops": kind[1], "type": kind[0]} if kind else {},
        gold={"reasoning": _reasoning(row.question_decomposition)},
    )
    documents = (Document(each.id, each.title, each.paragraph_text) for each in row.paragraphs)
    return Row(place, case, documents)


def _reasoning(steps: tuple[_Step, ...]) -> list[JsonValue]:
    """In a step's question, #1 stands for the first step's answer."""
    answers = {f"#{number}": step.answer for number, step in enumerate(steps, 1)}

    def filled(question: str) -> str:
        return re.sub(r"#\d+", lambda found: answers.get(found[0], found[0]), question)

    return [f"{filled(step.question)} | {step.answer}" for step in steps]


def _read(source: Source, *, corpus: Scope = "pooled") -> Contents:
    rows = (
        _row(place, row) if row.answerable else _TWIN
        for place, row in read_rows(source.files, _Question)
    )
    return Contents(
        rows,
        scope=corpus,
        metric_options=answer_style("squad2"),
        departures=pooling_departures(corpus),
    )


def _edition(split: str, part: str, questions: int, size: int, checksum: str) -> Edition:
    path, revision = f"musique_ans_v1.0_{part}.jsonl", "c8f4f8c9465fb69d31a8eae894c3fd509c4ca321"
    file = Download(path, "dgslibisey/MuSiQue", revision, checksum=checksum, size=size)
    names = (f"musique_ans_*_{part}.jsonl", f"musique_full_*_{part}.jsonl")
    return Edition(split, names, [file], questions)


MUSIQUE = Benchmark(
    name="musique",
    summary="Questions of two to four hops, each composed of simple ones.",
    citation="Trivedi et al., TACL 2022, arXiv:2108.00573",
    licence="CC BY 4.0",
    version="1.0",
    size="2,417 questions, 30 MB",
    metrics=("f1", "em", "recall@5"),
    read=_read,
    editions=(
        _edition(
            "validation",
            "dev",
            2_417,
            30_439_728,
            "15fa63794d18a94ce12411aca6e2327e65b6e83b0b1490efab3f1962e48abf3b",
        ),
        _edition(
            "train",
            "train",
            19_938,
            241_046_755,
            "83a75b1e11e4e9bb8f8308e72ac40ca617ae4431b3a0d955b61cab259248490a",
        ),
    ),
)
