"""HotpotQA in its distractor setting, and 2WikiMultihopQA, which took over its layout."""

import json
from functools import partial
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field, JsonValue

from pytest_rag.benchmarks.definition import (
    Benchmark,
    Contents,
    Edition,
    Problem,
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

_NO_ANSWER = Problem("no gold answer, as in a test split.")
_NO_GOLD_PARAGRAPH = Problem(
    "a gold paragraph is not in the row's context, as in a fullwiki file, so retrieval "
    "can't find it there. Use a distractor file.",
    departs=True,
)
_NO_SENTENCE = Problem("a supporting fact names a sentence that its paragraph lacks.")


def _parse_json(value: Any) -> Any:
    """Some Parquet copies hold JSON as text."""
    return json.loads(value) if isinstance(value, str) else value


def _pairs_with(*columns: str) -> BeforeValidator:
    """The hub's copies keep parallel lists where the official files keep pairs."""

    def pairs(value: Any) -> Any:
        value = _parse_json(value)
        if not isinstance(value, dict):
            return value
        titles = value.get("title")
        others = next((value[column] for column in columns if column in value), None)
        if isinstance(titles, list) and isinstance(others, list) and len(titles) == len(others):
            return list(zip(titles, others, strict=True))
        raise ValueError(f"title and {columns[0]} should be lists of one length")

    return BeforeValidator(pairs)


class _Question(Layout):
    id: Filled = Field(validation_alias=AliasChoices("_id", "id"))
    question: Filled
    answer: str | None = None
    type: str | None = None
    level: str | None = None
    supporting_facts: Annotated[tuple[tuple[str, int], ...], _pairs_with("sent_id")] = ()
    # Tuples of text cost the garbage collector nothing, and a run keeps some 70,000 of these.
    context: Annotated[list[tuple[str, tuple[str, ...]]], _pairs_with("sentences", "content")]

    def reasoning(self) -> list[JsonValue]:
        return []


class _TwoWikiQuestion(_Question):
    evidences: Annotated[tuple[tuple[str, str, str], ...], BeforeValidator(_parse_json)] = ()

    def reasoning(self) -> list[JsonValue]:
        return [" | ".join(triple) for triple in self.evidences]


def _row(place: str, row: _Question, joiner: str) -> Row:
    paragraphs = dict(row.context)
    cited = [(paragraphs[title], at) for title, at in row.supporting_facts if title in paragraphs]
    evidence = [sentences[at] for sentences, at in cited if 0 <= at < len(sentences)]
    relevant = {title: 1.0 for title, _ in row.supporting_facts}
    labels = {"type": row.type, "level": row.level}
    facts: list[JsonValue] = [[title, at] for title, at in row.supporting_facts]
    gold: dict[str, JsonValue] = {"supporting_facts": facts, "reasoning": row.reasoning()}
    case = Case(
        id=row.id,
        question=row.question,
        expected=distinct([row.answer or ""]),
        evidence=distinct(evidence),
        relevant=relevant,
        labels={name: value for name, value in labels.items() if value},
        gold={name: value for name, value in gold.items() if value},
    )
    problems = {
        _NO_ANSWER: not case.expected,
        _NO_GOLD_PARAGRAPH: len(cited) < len(row.supporting_facts),
        _NO_SENTENCE: len(evidence) < len(cited),
    }
    documents = (
        Document(title, title, joiner.join(sentences), metadata={"sentences": sentences})
        for title, sentences in row.context
    )
    return Row(place, case, documents, [problem for problem, found in problems.items() if found])


def _read(source: Source, layout: type[_Question], joiner: str, corpus: Scope) -> Contents:
    return Contents(
        (_row(place, row, joiner) for place, row in read_rows(source.files, layout)),
        scope=corpus,
        metric_options=answer_style("hotpotqa"),
        departures=pooling_departures(corpus),
    )


def _read_hotpotqa(source: Source, *, corpus: Scope = "pooled") -> Contents:
    # Each sentence after the first brings its own space.
    return _read(source, _Question, "", corpus)


def _read_two_wiki(source: Source, *, corpus: Scope = "pooled") -> Contents:
    return _read(source, _TwoWikiQuestion, " ", corpus)


_hotpotqa_file = partial(
    Download, repository="hotpotqa/hotpot_qa", revision="1908d6afbbead072334abe2965f91bd2709910ab"
)


HOTPOTQA = Benchmark(
    name="hotpotqa",
    summary="Questions that join two Wikipedia paragraphs.",
    citation="Yang et al., EMNLP 2018, arXiv:1809.09600",
    licence="CC BY-SA 4.0",
    version="1.1",
    size="7,405 questions, 27 MB",
    metrics=("f1", "em", "recall@5"),
    read=_read_hotpotqa,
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
                _hotpotqa_file(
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
            downloads=[
                _hotpotqa_file(path=f"distractor/train-0000{n}-of-00002.parquet") for n in (0, 1)
            ],
            questions=90_447,
        ),
    ),
)


def _two_wiki_edition(split: str, stem: str, questions: int, size: int, checksum: str) -> Edition:
    revision = "16852fde9d85cba158cf7e6517e7a3f9415a28c0"
    file = Download(
        f"{stem}.json", "voidful/2WikiMultihopQA", revision, checksum=checksum, size=size
    )
    return Edition(split, (file.path, f"{stem}.parquet"), [file], questions)


TWO_WIKI = Benchmark(
    name="2wiki",
    summary="Questions that join two or four Wikipedia paragraphs, with their chains of facts.",
    citation="Ho et al., COLING 2020",
    licence="Apache-2.0; the text is Wikipedia's",
    version="1.0",
    size="12,576 questions, 56 MB",
    metrics=("f1", "em", "recall@5"),
    read=_read_two_wiki,
    editions=(
        _two_wiki_edition(
            "validation",
            "dev",
            12_576,
            55_934_464,
            "48b9bdc69654dc580fda5f935a48b88cb89f11887587310af60d406c8d0111a6",
        ),
        _two_wiki_edition(
            "train",
            "train",
            167_454,
            681_705_246,
            "b3fddb4d5bb42cd797919cad67616545be51b24740e0a7dabdae7bf76b8f7bfa",
        ),
    ),
)
