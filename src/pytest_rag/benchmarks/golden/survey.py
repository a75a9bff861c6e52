"""What a golden set's cases say as a whole: its gaps, and the metrics that suit it."""

import re
import statistics
from collections.abc import Iterable, Iterator

from pytest_rag.base.text import plural
from pytest_rag.benchmarks.golden.columns import Columns
from pytest_rag.model.case import Case
from pytest_rag.reading.findings import Findings, some

LONG_ANSWER = 10
"""Words in the median gold answer. Past this, a right reply seldom states the gold as it is."""

_SHEET_ERRORS = frozenset({"#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#ERROR!"})
# Where words have no spaces between them, two characters count as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|[^\s\u0e00-\u0e7f\u3040-\u9fff]+")
# Numbers alone are a list unless they were put in quotes, which leaves no doubt.
_UNQUOTED_LIST = re.compile(r"\[(?![-\d\s.,]*\]$)[^\],]*,.*\]")


class Survey:
    """Sees every case go by and keeps none, so that a sample has the whole file's metrics."""

    def __init__(self) -> None:
        self.cases = 0
        self._lengths: list[int] = []
        self._blank: list[str] = []
        self._broken: list[str] = []
        self._joined: list[str] = []
        self._has_tests = self._has_sources = self._has_unanswerable = False

    def watch(self, placed: Iterable[tuple[str, Case]]) -> Iterator[tuple[str, Case]]:
        for place, case in placed:
            self.cases += 1
            if case.expected:
                self._lengths.append(min(len(_WORD.findall(text)) for text in case.expected))
            elif case.answerable:
                self._blank.append(place)
            if _SHEET_ERRORS.intersection(case.expected):
                self._broken.append(place)
            if _may_join_a_list(case):
                self._joined.append(place)
            self._has_tests |= "tests" in case.gold
            self._has_sources |= bool(case.relevant or case.evidence)
            self._has_unanswerable |= not case.answerable
            yield place, case

    def notice_gaps(self, columns: Columns, findings: Findings) -> None:
        if not columns.roles.keys() & {"answer", "evidence", "doc_ids", "tests"}:
            others = f" The other columns are {some(columns.labels, 8)}." if columns.labels else ""
            findings.notice(
                f"no column holds gold answers, passages or documents.{others} "
                "Name one with --rag-columns answer=NAME."
            )
        if self._blank and "answer" in columns.roles:
            findings.notice(
                f"answer metrics leave out {plural(len(self._blank), 'row')} with no gold answer "
                f"({some(self._blank)}). Where the system should decline, set `answerable` to "
                "false."
            )
        if self._broken:
            findings.notice(
                f"a gold answer reads like a broken formula ({some(self._broken)}). Check it."
            )
        if self._joined:
            findings.notice(
                f"a cell that may be meant as a list is read as one value ({some(self._joined)}). "
                'Write a list as ["first", "second"].'
            )

    def default_metrics(self, has_judge: bool, findings: Findings) -> list[str]:
        metrics = self._answer_metrics(has_judge, findings) if self._lengths else []
        if self._has_tests and not metrics:
            findings.notice(
                "to run the column of tests on the replies, add --rag-metric=code_tests."
            )
        if self._has_sources or not (metrics or self._has_unanswerable):
            metrics.append("recall@5")
        if self._has_unanswerable:
            metrics.append("abstention")
        return metrics

    def _answer_metrics(self, has_judge: bool, findings: Findings) -> list[str]:
        if statistics.median(self._lengths) <= LONG_ANSWER:
            return ["match", "f1"]
        if has_judge:
            return ["correctness"]
        findings.notice(
            "its gold answers are long and there is no judge, so the headline metric is rougeL, "
            "which counts shared words. Name a judge with --rag-judge to score correctness."
        )
        return ["rougeL"]


def _may_join_a_list(case: Case) -> bool:
    return (
        any(re.search(r"[,;|\n]", doc_id) for doc_id in case.relevant if len(case.relevant) == 1)
        or any(map(_UNQUOTED_LIST.fullmatch, case.expected + case.evidence))
        or any(re.search(r"\S\|\S", text) for text in case.evidence if len(case.evidence) == 1)
        or (len(case.expected) == 1 and " | " in case.expected[0] and "\n" not in case.expected[0])
    )
