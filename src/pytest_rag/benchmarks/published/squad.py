"""SQuAD 1.1 and 2.0."""

from collections.abc import Iterator
from pathlib import Path

from pytest_rag.base.errors import UsageError
from pytest_rag.benchmarks.assembly import SHARED, id_for
from pytest_rag.benchmarks.definition import Benchmark, Contents, Edition, Row, Source
from pytest_rag.benchmarks.download import Download
from pytest_rag.benchmarks.published.layouts import Filled, Layout, answer_style, validate
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.reading.cells import distinct
from pytest_rag.reading.records import read_json

_HOME = "https://rajpurkar.github.io/SQuAD-explorer/dataset"
_OPEN_BOOK = "All paragraphs make one corpus. In the paper each question comes with its own."


class _Answer(Layout):
    text: str


class _Question(Layout):
    """An impossible question's `plausible_answers` are not gold."""

    id: Filled
    question: Filled
    answers: list[_Answer]
    is_impossible: bool = False


class _Paragraph(Layout):
    context: str
    qas: list[_Question]


class _Article(Layout):
    title: str
    paragraphs: list[_Paragraph]


class _File(Layout):
    data: list[_Article]


def _read(source: Source) -> Contents:
    file, is_v2 = source.files[0], source.edition.subset == "v2"
    paragraphs = [
        (
            Document(id_for(each.title, part.context), each.title.replace("_", " "), part.context),
            part,
        )
        for each in validate(read_json(file), _File, str(file)).data
        for part in each.paragraphs
    ]
    return Contents(
        _rows(paragraphs, file, is_v2),
        corpora={SHARED: Corpus({document.id: document for document, _ in paragraphs}.values())},
        metrics=("f1", "em", "recall@5", "abstention") if is_v2 else (),
        metric_options=answer_style("squad2" if is_v2 else "squad"),
        departures=[_OPEN_BOOK],
    )


def _rows(paragraphs: list[tuple[Document, _Paragraph]], file: Path, is_v2: bool) -> Iterator[Row]:
    questions = ((document, each) for document, part in paragraphs for each in part.qas)
    for number, (document, row) in enumerate(questions, 1):
        expected = [] if row.is_impossible else distinct([each.text for each in row.answers])
        if not (expected or is_v2):
            raise UsageError(
                f"{file}: question {number} has no answer, so this is not SQuAD 1.1. "
                "Write --rag-benchmark=squad:v2."
            )
        case = Case(
            id=row.id,
            question=row.question,
            expected=expected,
            evidence=[document.text] if expected else [],
            relevant={document.id: 1.0} if expected else {},
            answerable=bool(expected),
            labels={"article": document.title, "type": "span" if expected else "unanswerable"},
            corpus=SHARED,
        )
        yield Row(f"question {number}", case)


def _edition(version: str, part: str, questions: int, size: int, checksum: str) -> Edition:
    file = f"{part}-v{version}.json"
    return Edition(
        "validation" if part == "dev" else part,
        names=[file, "xquad.en.json"] if file == "dev-v1.1.json" else [file],
        downloads=[Download(path=file, urls=[f"{_HOME}/{file}"], checksum=checksum, size=size)],
        questions=questions,
        subset=f"v{version[0]}",
        version=version,
    )


SQUAD = Benchmark(
    name="squad",
    summary="Questions about Wikipedia paragraphs. In v2, half are unanswerable.",
    citation="Rajpurkar et al., EMNLP 2016 (v1) and ACL 2018 (v2)",
    licence="CC BY-SA 4.0",
    version="1.1",
    size="10,570 questions (v2: 11,873), 5 MB",
    metrics=("f1", "em", "recall@5"),
    read=_read,
    editions=(
        _edition(
            "1.1",
            "dev",
            10_570,
            4_854_279,
            "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9",
        ),
        _edition(
            "1.1",
            "train",
            87_599,
            30_288_272,
            "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955",
        ),
        _edition(
            "2.0",
            "dev",
            11_873,
            4_370_528,
            "80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8",
        ),
        _edition(
            "2.0",
            "train",
            130_319,
            42_123_633,
            "68dcfbb971bd3e96d5b46c7177b16c1a4e7d4bdef19fb204502738552dede002",
        ),
    ),
)
