"""Sums up what a golden set's cases say as a whole: their gaps, and the metrics that fit."""

import re
import statistics
from collections.abc import Iterable, Iterator

from pytest_rag.base.text import plural
from pytest_rag.benchmarks.definition import Row
from pytest_rag.benchmarks.golden.columns import Columns
from pytest_rag.model.case import Case
from pytest_rag.model.dataset import Dataset
from pytest_rag.model.doc_ids import DocMatch, document_key, matches, mode_that_matches
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.own_tables import DRAFT_ORIGIN

LONG_ANSWER = 10
"""Words in the median gold answer. Past this, a right answer seldom states the gold as it is."""

_SHEET_ERRORS = frozenset({"#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#ERROR!"})
# Where words have no spaces between them, two characters count as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|[^\s\u0e00-\u0e7f\u3040-\u9fff]+")
# Numbers alone are a list unless they were put in quotes, which leaves no doubt.
_UNQUOTED_LIST = re.compile(r"\[(?![-\d\s.,]*\]$)[^\],]*,.*\]")


_PHRASES = ("must_contain", "must_not_contain")


class Survey:
    """Sees every case go by and keeps none, so that a sample has the whole file's metrics."""

    def __init__(self) -> None:
        self._lengths: list[int] = []
        self._blank: list[str] = []
        self._broken: list[str] = []
        self._joined: list[str] = []
        self._has_tests = self._has_sources = self._has_unanswerable = False

    def watch(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            place, case = row.place, row.case
            if case.expected:
                self._lengths.append(min(len(_WORD.findall(text)) for text in case.expected))
            elif case.answerable and not case.has_phrases:
                self._blank.append(place)
            if _SHEET_ERRORS.intersection(case.expected):
                self._broken.append(place)
            if DRAFT_ORIGIN not in case.labels and _may_join_a_list(case):
                self._joined.append(place)
            self._has_tests |= "tests" in case.gold
            self._has_sources |= bool(case.relevant or case.evidence)
            self._has_unanswerable |= not case.answerable
            yield row

    def notice_gaps(self, columns: Columns, findings: Findings) -> None:
        if not columns.roles.keys() & {"answer", "evidence", "doc_ids", "tests", *_PHRASES}:
            others = (
                f" The other columns are {some(list(columns.labels), 8)}." if columns.labels else ""
            )
            findings.notice(
                "no column holds gold answers, passages or documents, so answers can be held only "
                f"against their contexts.{others} If one does, say --rag-columns answer=NAME."
            )
        if self._blank and "answer" in columns.roles:
            findings.notice(
                f"answer metrics leave out {plural(len(self._blank), 'row')} with no gold answer "
                f"({some(self._blank)}). Where the system should abstain, set `answerable` to "
                "false."
            )
        if self._broken:
            findings.notice(
                f"a gold answer looks like a broken formula ({some(self._broken)}). Check it."
            )
        if self._joined:
            findings.notice(
                f"a cell that may be meant as a list is read as one value ({some(self._joined)}). "
                'Write a list as ["first", "second"].'
            )

    def default_metrics(self, has_judge: bool, findings: Findings) -> list[str]:
        metrics = self._answer_metrics(has_judge) if self._lengths else []
        if self._has_tests and not metrics:
            findings.notice(
                "to run the column of tests on the answers, add --rag-metric=code_tests."
            )
        if self._blank and not (metrics or self._has_sources or self._has_tests):
            metrics = ["groundedness", "faithfulness"] if has_judge else ["groundedness"]
        if self._has_sources or not (metrics or self._has_unanswerable):
            metrics.append("recall@5")
        if self._has_unanswerable:
            metrics.append("abstention")
        return metrics

    def _answer_metrics(self, has_judge: bool) -> list[str]:
        if statistics.median(self._lengths) <= LONG_ANSWER:
            return ["match", "f1"]
        return ["correctness" if has_judge else "completeness"]


def _may_join_a_list(case: Case) -> bool:
    answers, passages, ids = case.expected, case.evidence, list(case.relevant)
    return bool(
        (len(ids) == 1 and re.search(r"[,;|\n]", ids[0]))
        or any(map(_UNQUOTED_LIST.fullmatch, answers + passages))
        or (len(passages) == 1 and re.search(r"\S\|\S", passages[0]))
        or (len(answers) == 1 and " | " in answers[0] and "\n" not in answers[0])
    )


def notice_unknown_ids(dataset: Dataset, mode: DocMatch, findings: Findings) -> None:
    """No retriever can find such a document, and its miss would look like the retriever's."""
    ids = [document.id for corpus in dataset.corpora.values() for document in corpus]
    known = {document_key(each, mode) for each in ids}
    gold = (each for case in dataset.cases for each, grade in case.relevant.items() if grade > 0)
    unknown = [
        each
        for each in dict.fromkeys(gold if ids else ())
        if document_key(each, mode) not in known
        and not (mode == "glob" and any(matches(each, other, mode) for other in ids))
    ]
    if unknown:
        better = mode_that_matches(unknown, ids)
        fix = f"--rag-doc-match={better} would match some" if better else "Correct the gold"
        findings.notice(
            f"the corpus lacks {plural(len(unknown), 'gold document')} ({some(unknown)}), which no "
            f"retriever can then find. {fix}."
        )
