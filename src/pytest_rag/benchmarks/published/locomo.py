"""LoCoMo: memory of long conversations."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pytest_rag.base.errors import UsageError
from pytest_rag.benchmarks.definition import Benchmark, Contents, Edition, Problem, Row, Source
from pytest_rag.benchmarks.download import Download
from pytest_rag.benchmarks.published.layouts import (
    Filled,
    Layout,
    answer_style,
    read_rows,
    validate,
)
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.reading.cells import distinct

_TYPES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}
# Some evidence is mistyped, as in "D8:6; D9:17", "D:11:26" and "D30:05".
_TURN_ID = re.compile(r"D:?0*(\d+):0*(\d+)")
_NO_TURN = Problem("some evidence names no turn of the conversation, and is not counted.")


class _Question(Layout):
    question: Filled
    answer: str | None = None
    evidence: tuple[str, ...] = ()
    category: Literal[1, 2, 3, 4, 5]


class _Conversation(Layout):
    sample_id: Filled
    qa: list[_Question]
    conversation: dict[str, Any]


class _Turn(Layout):
    speaker: str
    dia_id: Filled
    text: str
    blip_caption: str | None = None


class _Session(Layout):
    turns: list[_Turn]


def _turns(conversation: Mapping[str, Any], where: str) -> Iterator[Document]:
    sessions = (re.fullmatch(r"session_(\d{1,9})", key) for key in conversation)
    for number, key in sorted((int(found[1]), found[0]) for found in sessions if found):
        date = str(conversation.get(f"{key}_date_time", ""))
        for turn in validate({"turns": conversation[key]}, _Session, f"{where}, {key}").turns:
            image = f" [shares {turn.blip_caption}]" if turn.blip_caption else ""
            metadata = {"speaker": turn.speaker, "session": number, "date": date}
            yield Document(turn.dia_id, date, f"{turn.speaker}: {turn.text}{image}", None, metadata)


def _row(place: str, row: _Question, name: str, turns: Mapping[str, Document]) -> Row:
    cited = [[f"D{part}:{turn}" for part, turn in _TURN_ID.findall(text)] for text in row.evidence]
    found = [id for ids in cited for id in ids if id in turns]
    # An adversarial row's `adversarial_answer` is the tempting wrong answer, never gold.
    answerable = _TYPES[row.category] != "adversarial"
    case = Case(
        id="",
        question=row.question,
        expected=distinct([row.answer or ""]) if answerable else [],
        evidence=distinct([turns[id].text for id in found]),
        relevant=dict.fromkeys(found, 1.0),
        answerable=answerable,
        labels={"category": str(row.category), "type": _TYPES[row.category], "conversation": name},
        gold={"category": row.category},
        corpus=name,
    )
    all_found = all(cited) and len(found) == sum(map(len, cited))
    return Row(place, case, problems=[] if all_found else [_NO_TURN])


def _read(source: Source) -> Contents:
    rows: list[Row] = []
    corpora = {}
    for place, each in read_rows(source.files, _Conversation):
        where, name = f"{source.files[0]}, {place}", each.sample_id
        if name in corpora:
            raise UsageError(f"{where} repeats the sample_id {name!r}. Give each its own.")
        turns = {turn.id: turn for turn in _turns(each.conversation, where)}
        corpora[name] = Corpus(turns.values())
        rows += [
            _row(f"{name} question {number}", question, name, turns)
            for number, question in enumerate(each.qa, 1)
        ]
    return Contents(rows, corpora=corpora, metric_options=answer_style("locomo"))


LOCOMO = Benchmark(
    name="locomo",
    summary="Questions about ten conversations that run for months.",
    citation="Maharana et al., ACL 2024",
    licence="CC BY-NC 4.0 (non-commercial use only)",
    version="3eb6f2c",
    size="1,986 questions, 3 MB",
    metrics=("f1", "recall@5", "locomo_recall@5", "abstention"),
    read=_read,
    editions=[
        Edition(
            "test",
            names=["locomo10.json"],
            downloads=[
                Download(
                    path="locomo10.json",
                    urls=[
                        "https://raw.githubusercontent.com/snap-research/locomo/"
                        "3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376/data/locomo10.json"
                    ],
                    checksum="79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4",
                    size=2_805_274,
                )
            ],
            questions=1_986,
        )
    ],
)
