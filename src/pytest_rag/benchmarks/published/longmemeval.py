"""LongMemEval: memory of a user's chats with an assistant.

The publisher's ids give the gold away: a session that holds the answer starts with answer_, and
an unanswerable question ends in _abs. Neither mark reaches the system.
"""

from pydantic import model_validator

from pytest_rag.benchmarks.definition import Benchmark, Contents, Edition, Row, Source
from pytest_rag.benchmarks.download import Download
from pytest_rag.benchmarks.published.layouts import Filled, Layout, read_rows
from pytest_rag.model.base import digest
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Document
from pytest_rag.reading.cells import distinct

_UNANSWERABLE = "_abs"
_OTHER_SCORER = "The headline is match. The published score is a judge's: add correctness."


class _Turn(Layout):
    role: str
    content: str
    has_answer: bool | None = None


class _Question(Layout):
    question_id: Filled
    question_type: str
    question: Filled
    question_date: str = ""
    answer: str
    haystack_session_ids: list[str]
    haystack_dates: list[str]
    haystack_sessions: list[list[_Turn]]
    answer_session_ids: list[str]

    @model_validator(mode="after")
    def _has_parallel_lists(self) -> "_Question":
        if (
            not len(self.haystack_session_ids)
            == len(self.haystack_dates)
            == len(self.haystack_sessions)
        ):
            raise ValueError("the three haystack lists should have one length")
        return self


def _alias(published: str) -> str:
    """Without its mark, such an id would be that of the answerable question it was made from."""
    prefix, separator, _ = published.removesuffix(_UNANSWERABLE).rpartition("_")
    return prefix + separator + digest(published)[:8]


def _row(place: str, row: _Question) -> Row:
    answerable = not row.question_id.endswith(_UNANSWERABLE)
    haystack = zip(row.haystack_dates, row.haystack_session_ids, row.haystack_sessions, strict=True)
    documents: list[Document] = []
    relevant, evidence = {}, []
    # The oracle file is not in order of date. A haystack may repeat an id or have an empty chat.
    for date, session, turns in sorted(haystack, key=lambda chat: chat[0]):
        if not turns:
            continue
        id = f"session-{len(documents) + 1}"
        text = "\n".join(f"{turn.role}: {turn.content}" for turn in turns)
        metadata = {"date": date, "question_date": row.question_date}
        documents.append(Document(id, date, text, metadata=metadata))
        if answerable and session in row.answer_session_ids:
            relevant[id] = 1.0
            evidence += [turn.content for turn in turns if turn.has_answer]
    case = Case(
        id=row.question_id,
        alias=None if answerable else _alias(row.question_id),
        question=row.question,
        expected=distinct([row.answer]) if answerable else [],
        evidence=distinct(evidence),
        relevant=relevant,
        answerable=answerable,
        labels={"type": row.question_type},
        gold={} if answerable else {"explanation": row.answer},
    )
    return Row(place, case, documents)


def _read(source: Source) -> Contents:
    return Contents(
        (_row(place, row) for place, row in read_rows(source.files, _Question)),
        scope="per-question",
        metric_options={"correctness": {"style": "longmemeval"}},
        departures=[_OTHER_SCORER],
    )


def _edition(subset: str, file: str, checksum: str = "") -> Edition:
    download = Download(
        path=file,
        repository="xiaowu0162/longmemeval-cleaned",
        revision="98d7416c24c778c2fee6e6f3006e7a073259d48f",
        checksum=checksum,
    )
    names = (file, f"longmemeval_{subset}.json", f"longmemeval_{subset}")
    return Edition("test", names, [download], questions=500, subset=subset)


LONGMEMEVAL = Benchmark(
    name="longmemeval",
    summary="Questions about a user's earlier chats, each with a history of its own.",
    citation="Wu et al., ICLR 2025, arXiv:2410.10813",
    licence="MIT",
    version="cleaned",
    size="500 questions; 15 MB (oracle), 277 MB (s) or 2.7 GB (m)",
    metrics=("match", "recall_all@5", "ndcg_any@5", "abstention"),
    read=_read,
    editions=(
        _edition(
            "s",
            "longmemeval_s_cleaned.json",
            "d6f21ea9d60a0d56f34a05b609c79c88a451d2ae03597821ea3d5a9678c3a442",
        ),
        _edition("m", "longmemeval_m_cleaned.json"),
        _edition(
            "oracle",
            "longmemeval_oracle.json",
            "821a2034d219ab45846873dd14c14f12cfe7776e73527a483f9dac095d38620c",
        ),
    ),
)
