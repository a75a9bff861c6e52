"""cases.csv: a row for each case, for a spreadsheet."""

import csv
from collections.abc import Iterator
from types import SimpleNamespace

from pytest_rag.base.text import clip, printable
from pytest_rag.model.replay import ReplayUsage
from pytest_rag.model.report import Report
from pytest_rag.reading.own_tables import BETWEEN_ANSWERS, LONGEST_CELL, guarded
from pytest_rag.reports.phrases import as_cell, outcome, problem, prompts

_COLUMNS = ("suite", "id", "status", "excused", "cause", "question", "expected", "answer", "error")
_GATE_COLUMNS = ("broken", "flaky", "old_answer")
_REPLAY_COLUMNS = ("prompts", "replayed", "sent")
_LIST_COLUMNS = ("history", "must_contain", "must_not_contain")
# Without it, Excel reads the file in the machine's legacy encoding.
_BYTE_ORDER_MARK = "\ufeff"


def render_csv(report: Report) -> Iterator[str]:
    summaries = (item for suite in report.suites for item in suite.metrics.items())
    metrics = dict.fromkeys(name for name, summary in summaries if not summary.whole_suite)
    has_gate = any(suite.rules.broken_gates for suite in report.suites)
    has_replay = any(suite.replay for suite in report.suites)
    cases = [case for suite in report.suites for case in suite.cases]
    labels = dict.fromkeys(name for case in cases for name in (*case.labels, *case.inputs))
    lists = [name for name in _LIST_COLUMNS if any(getattr(case, name) for case in cases)]
    columns = [*_COLUMNS, *(_GATE_COLUMNS if has_gate else ())]
    columns += [*(_REPLAY_COLUMNS if has_replay else ()), *lists]
    header = [*columns, *(f"score:{name}" if name in columns else name for name in metrics)]
    header += [f"label:{label}" if label in header else label for label in labels]
    # writerow returns what `write` returns, which here is the line.
    line = csv.writer(SimpleNamespace(write=str)).writerow
    yield _BYTE_ORDER_MARK + line(map(_cell, header))
    old_answers = {
        (suite.id, change.id): change.old_answer
        for suite in report.suites
        if suite.comparison
        for change in (*suite.comparison.worse, *suite.comparison.better)
    }
    rows = ((suite, case) for suite in report.suites for case in suite.cases)
    for suite, case in sorted(rows, key=lambda row: not row[1].broken):
        texts = [suite.id, case.id, outcome(case, suite), _flag(case.excused), case.cause]
        texts += [case.question, BETWEEN_ANSWERS.join(case.expected), case.answer, problem(case)]
        if has_gate:
            texts += [_flag(case.broken), _flag(case.flaky), old_answers.get((suite.id, case.id))]
        if has_replay:
            usage = ReplayUsage.total(case.calls.values())
            texts += [prompts(case), str(usage.replayed), str(usage.sent)]
        texts += [as_cell(getattr(case, name) or "") for name in lists]
        scores = (case.scores[name].value if name in case.scores else None for name in metrics)
        values = (_cell(as_cell(case.inputs.get(n, case.labels.get(n, "")))) for n in labels)
        yield line([*map(_cell, texts), *scores, *values])


def _flag(holds: bool) -> str:
    return "true" if holds else "false"


def _cell(text: str | None) -> str:
    """Text that a spreadsheet can hold, and will not run as a formula."""
    return guarded(clip(printable(clip(text, LONGEST_CELL)), LONGEST_CELL)) if text else ""
