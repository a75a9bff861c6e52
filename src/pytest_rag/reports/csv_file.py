"""cases.csv: a row for each case, for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from pytest_rag.base.text import clip, printable
from pytest_rag.model.report import Report
from pytest_rag.model.result import CaseResult

_Cell = str | float | None

_COLUMNS = ("suite", "id", "status", "excused", "cause", "question", "expected", "answer", "error")
_FORMULA = re.compile(r"[\s\ufeff\u200b]*[=+\-@＝＋－＠]|\t")
# Excel holds 32,767 UTF-16 units in a cell, and a character may take two.
_LONGEST_CELL = 16_000
# Without it, Excel reads the file in the machine's legacy encoding.
_BYTE_ORDER_MARK = "\ufeff"


def render_csv(report: Report) -> Iterator[str]:
    cases = [(suite.id, case) for suite in report.suites for case in suite.cases]
    metrics = list(
        {
            name: None
            for suite in report.suites
            for name, summary in suite.metrics.items()
            if not summary.whole_suite
        }
    )
    labels = list({label: None for _, case in cases for label in case.labels})
    header = [*_COLUMNS, *(f"score:{name}" if name in _COLUMNS else name for name in metrics)]
    header += [f"label:{label}" if label in header else label for label in labels]
    yield _BYTE_ORDER_MARK + _row(header)
    for suite_id, case in cases:
        scores = (case.scores[name].value if name in case.scores else None for name in metrics)
        yield _row([suite_id, *_facts(case), *scores, *map(case.labels.get, labels)])


def _facts(case: CaseResult) -> tuple[_Cell, ...]:
    return (
        case.id,
        case.status,
        "true" if case.excused else "false",
        case.cause,
        case.question,
        " | ".join(case.expected),
        case.answer,
        case.error,
    )


def _row(cells: Iterable[_Cell]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(_inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue()


def _inert(text: str) -> str:
    text = clip(printable(clip(text, _LONGEST_CELL)), _LONGEST_CELL)
    return f"'{text}" if _FORMULA.match(text) else text
