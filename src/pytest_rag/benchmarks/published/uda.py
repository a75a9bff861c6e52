"""UDA: questions about one long document each."""

import ast
import csv
import io
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from pytest_rag.base.errors import UsageError
from pytest_rag.benchmarks.definition import Benchmark, Contents, Edition, LeftOut, Row, Source
from pytest_rag.benchmarks.download import Download
from pytest_rag.benchmarks.download.locating import find
from pytest_rag.benchmarks.published.layouts import Layout, validate
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.reading.cells import CELL_CHARACTERS, distinct
from pytest_rag.reading.documents import pdf_text
from pytest_rag.reading.opening import open_text
from pytest_rag.reading.records import read_json, unreadable

_QUESTIONS = (
    "https://raw.githubusercontent.com/qinchuanhui/UDA-Benchmark/"
    "fca5237ac316e776d8dbccffa55ca29c0efdc185/dataset/qa"
)
_PAPER_ANSWERS = ("answer_1", "answer_2", "answer_3")
_NO_PDF = LeftOut("the PDF is not in the data.")


class _Subset(NamedTuple):
    documents: str
    columns: tuple[str, ...]
    questions: int
    checksum: str


_SUBSETS = {
    "paper_tab": _Subset(
        "paper_docs",
        _PAPER_ANSWERS,
        393,
        "eca7b3618dd5e5b474f398b2e086e3aa45642c961aa09a04f43bc50a203a8a92",
    ),
    "paper_text": _Subset(
        "paper_docs",
        _PAPER_ANSWERS,
        2_804,
        "947e301b61b57173d09bbbc902c307b8f3b4c4a90548f991ac67cbd42d088a5b",
    ),
    "feta": _Subset(
        "wiki_feta_docs",
        ("answer",),
        1_023,
        "0c324a2e4f9d48faca4309068934df242e2ccae28cdf73cf08018118a7427b23",
    ),
    "nq": _Subset(
        "wiki_nq_docs",
        ("short_answer", "long_answer"),
        2_477,
        "20fa0712bcc0ea240ddc57f7e5489313139b4a9d333c98331d7b00856117a074",
    ),
    "tat": _Subset(
        "tat_docs",
        ("answer", "answer_scale", "answer_type"),
        14_703,
        "9f8d2449bbc7469a13b6d88e04fafdcb55d0521fa1bfc4b11988ba8eb94d9669",
    ),
    "fin": _Subset(
        "fin_docs",
        ("answer_1", "answer_2"),
        8_190,
        "dea42d3f77f2e61bf28f93938809f28e30baacbdc5c4c220c20d61889b49d992",
    ),
}
_ARCHIVE_CHECKSUMS = {
    "paper_docs": "74890c04b6956c1a2f04adcd7946c0b9cc133a647ccc68854d6e9b5771b7a66a"
}


class _Annotation(Layout):
    highlighted_evidence: tuple[str, ...] = ()


class _PaperQuestion(Layout):
    q_uid: str
    evidence: tuple[_Annotation, ...] = ()


class _Papers(Layout):
    papers: dict[str, list[_PaperQuestion]]


def _read(source: Source) -> Contents:
    subset = source.edition.subset
    # The authors keep the questions in qa/, and the rest beside that folder.
    places = [place.parent if place.name == "qa" else place for place in source.places]
    pdfs = _pdfs(places, _SUBSETS[subset].documents)
    notice = (
        f"there are no PDFs in a folder {_SUBSETS[subset].documents} near the "
        "questions, so no corpus comes with them."
    )
    return Contents(
        _rows(source.files[0], subset, pdfs, _passages(places, subset)),
        corpora={
            name: Corpus([Document(name, name, partial(pdf_text, path), path)])
            for name, path in pdfs.items()
        },
        metrics=("numeric",) if subset == "fin" else (),
        metric_options={name: {"style": "uda"} for name in ("em", "f1", "numeric")},
        departures=[] if pdfs else ["The documents are not in the data."],
        no_corpus="" if pdfs else notice,
    )


def _pdfs(places: Sequence[Path], folder: str) -> dict[str, Path]:
    homes = find(places, f"src_doc_files/{folder}", folder)
    paths = sorted(homes[0].rglob("*.pdf")) if homes else find(places, "*.pdf")
    return {unicodedata.normalize("NFC", path.stem): path.absolute() for path in paths}


def _passages(places: Sequence[Path], subset: str) -> dict[str, list[str]]:
    """What the first annotator who marked anything marked, for each question about a paper."""
    if _SUBSETS[subset].documents != "paper_docs":
        return {}
    passages = {}
    for file in find(places, f"{subset}_qa.json", f"bench_{subset}_qa.json"):
        for questions in validate({"papers": read_json(file)}, _Papers, str(file)).papers.values():
            for each in questions:
                marked = (distinct(one.highlighted_evidence) for one in each.evidence)
                passages[each.q_uid] = next(filter(None, marked), [])
    return passages


def _rows(
    file: Path, subset: str, pdfs: Mapping[str, Path], passages: Mapping[str, list[str]]
) -> Iterator[Row | LeftOut]:
    for place, row in _table(file, ("doc_name", "q_uid", "question", *_SUBSETS[subset].columns)):
        document = unicodedata.normalize("NFC", row["doc_name"])
        if pdfs and document not in pdfs:
            yield _NO_PDF
            continue
        expected = distinct([row[column] for column in _SUBSETS[subset].columns])
        gold: dict[str, JsonValue] = {"subset": subset}
        labels = {"document": document}
        if subset == "tat":
            spans, scale = _spans(row["answer"], file, place), row["answer_scale"]
            gold |= {"answer": [*spans], "answer_type": row["answer_type"], "scale": scale}
            expected = [_with_scale(", ".join(spans), scale)]
            labels["type"] = row["answer_type"]
        elif subset == "fin":
            answers = {"str_answer": row["answer_1"], "exe_answer": row["answer_2"]}
            gold |= {name: answer for name, answer in answers.items() if answer}
        case = Case(
            id=row["q_uid"],
            question=row["question"],
            expected=expected,
            evidence=passages.get(row["q_uid"]) or distinct([row.get("long_answer", "")]),
            relevant={document: 1.0},
            labels=labels,
            gold=gold,
            corpus=document if pdfs else None,
        )
        yield Row(place, case)


def _spans(cell: str, file: Path, place: str) -> list[str]:
    try:
        spans = ast.literal_eval(cell) if cell.startswith("[") else [cell]
        return [str(span) for span in spans]
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise unreadable(file, f"the answer in {place} is not a list of texts") from None


def _with_scale(answer: str, scale: str) -> str:
    is_stated = scale in answer or (scale == "percent" and "%" in answer)
    return answer if is_stated else f"{answer} {scale}"


def _table(file: Path, columns: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    with open_text(file) as stream:
        # One question holds a carriage return outside quotes, which would end its row.
        text = stream.read().replace("\r\n", "\n").replace("\r", " ")
    csv.field_size_limit(max(csv.field_size_limit(), CELL_CHARACTERS))
    reader = csv.reader(io.StringIO(text), delimiter="|", strict=True)
    try:
        header = next(reader, [])
        if missing := [column for column in columns if column not in header]:
            raise UsageError(f"{file} has no column {missing[0]}. Check the subset and --rag-data.")
        for cells in filter(None, reader):
            if len(cells) != len(header):
                raise csv.Error(f"it has {len(cells)} cells, not {len(header)}")
            yield f"line {reader.line_num}", dict(zip(header, map(str.strip, cells), strict=True))
    except csv.Error as error:
        raise unreadable(file, f"line {reader.line_num}: {error}") from None


def _edition(name: str, subset: _Subset) -> Edition:
    file = f"{name}_qa.csv"
    questions = Download(path=file, urls=[f"{_QUESTIONS}/{file}"], checksum=subset.checksum)
    documents = Download(
        path=f"src_doc_files/{subset.documents}.zip",
        repository="qinchuanhui/UDA-QA",
        revision="d4367103fe8fe86b3bb76c66be8eafc4fb4117b2",
        checksum=_ARCHIVE_CHECKSUMS.get(subset.documents, ""),
    )
    return Edition("test", [file], [questions, documents], subset.questions, subset=name)


UDA = Benchmark(
    name="uda",
    summary="Questions about real PDFs: annual reports, papers and Wikipedia pages.",
    citation="Hui et al., NeurIPS 2024 Datasets and Benchmarks, arXiv:2406.15187",
    licence="CC BY-SA 4.0; the documents are their authors'",
    version="fca5237",
    size="393 to 14,703 questions; up to 2.4 GB of PDFs",
    metrics=("f1", "em"),
    read=_read,
    editions=[_edition(name, subset) for name, subset in _SUBSETS.items()],
    needs_subset=True,
)
