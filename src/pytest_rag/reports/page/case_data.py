"""What the page's scripts know of the cases.

A short row for each case is parsed as the page opens. The rest lies in blocks that are parsed
only when a case in them is opened. Texts share a budget, so the page stays quick at any size.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_rag.model.report import Report
from pytest_rag.reports import phrases, priority
from pytest_rag.reports.page import tables
from pytest_rag.reports.page.filters import Filters
from pytest_rag.reports.page.review import review_files
from pytest_rag.reports.priority import Entry

MOST_CASES = 20_000

_CASES_IN_A_BLOCK = 100
_PAGE_CHARACTERS = 10_000_000
_WORST_CASES = 100
_WORST_CASE_CHARACTERS = 40_000
_LONGEST_NAME = 200
_NEVER_CUT = 80


@dataclass
class _Cutter:
    """Cuts one case's texts to its share of the page, and remembers whether it had to."""

    characters: int
    has_cut: bool = False

    def text(self, text: str | None, among: int = 3) -> str | None:
        if text is None or len(text) <= _NEVER_CUT:
            return text
        width = min(max(self.characters // among, _NEVER_CUT), 4000)
        if len(text) <= width:
            return text
        self.has_cut = True
        return f"{text[:width]}…"

    def first(self, items: Sequence[Any]) -> Sequence[Any]:
        if not items:
            return items
        count = min(max(self.characters // 100, 5), 100)
        self.has_cut |= len(items) > count
        return items[:count]

    def texts(self, texts: Sequence[str]) -> list[str | None]:
        kept = self.first(texts)
        return [self.text(text, among=2 * len(kept)) for text in kept] if kept else []


def listed_cases(report: Report) -> list[Entry]:
    """The worst first. Past the page's limit, every suite keeps its worst."""
    entries: list[Entry] = []
    room = MOST_CASES
    shares = {}
    for place, suite in enumerate(sorted(report.suites, key=lambda suite: len(suite.cases))):
        shares[suite.id] = min(len(suite.cases), room // (len(report.suites) - place))
        room -= shares[suite.id]
    for suite in priority.suites_by_verdict(report):
        entries += priority.worst_first(suite, shares[suite.id])
    return entries


def data_blocks(report: Report, entries: Sequence[Entry]) -> Iterator[tuple[str, str]]:
    """Each block's id, and JSON that is safe within a script element."""
    share = _PAGE_CHARACTERS // max(len(entries), 1)
    places = {suite.id: place for place, suite in enumerate(report.suites)}
    filters = {suite.id: Filters(suite) for suite in report.suites}
    rows: list[dict[str, Any]] = []
    for start in range(0, len(entries), _CASES_IN_A_BLOCK):
        details = []
        for entry in entries[start : start + _CASES_IN_A_BLOCK]:
            among_worst = len(rows) < _WORST_CASES
            cutter = _Cutter(max(share, _WORST_CASE_CHARACTERS) if among_worst else share)
            row = _row(entry, cutter) | filters[entry.suite.id].of(entry)
            rows.append({"suite": places[entry.suite.id], **row})
            details.append(_details(report, entry, cutter))
        yield f"details-{start // _CASES_IN_A_BLOCK}", _embedded(details)
    names = tables.suite_names(report)
    suites = [
        {
            "id": suite.id,
            "name": names[suite.id],
            "group": suite.group or suite.id,
            "focus": priority.focus(suite),
            "metrics": [name for name, info in suite.metrics.items() if not info.whole_suite],
        }
        for suite in report.suites
    ]
    index = {"blockSize": _CASES_IN_A_BLOCK, "causes": phrases.CAUSES, "suites": suites}
    yield "case-index", _embedded({**index, "rows": rows})
    yield "review-files", _embedded(review_files(report))


def _row(entry: Entry, cutter: _Cutter) -> dict[str, Any]:
    case, change = entry.case, entry.change
    asked_before = [turn["content"] for turn in case.history if turn["role"] == "user"]
    return _present(
        id=case.id,
        question=cutter.text(case.question),
        before=cutter.text(asked_before[-1], among=10) if asked_before else None,
        expected=cutter.texts(case.expected),
        answer=cutter.text(case.answer),
        oldAnswer=change and cutter.text(phrases.answer(change.old_answer)),
        error=cutter.text(phrases.problem(case) or None),
        scores={name: _score(entry, name) for name in case.scores},
    )


def _score(entry: Entry, metric: str) -> list[object]:
    """The value and its text and, if it moved, the direction and the old value's text."""
    value = entry.case.scores[metric].value
    score: list[object] = [value, phrases.score(entry.suite, metric, value)]
    if entry.change and (direction := entry.direction(metric)):
        score += [direction, phrases.score(entry.suite, metric, entry.change.old_scores[metric])]
    return score


def _details(report: Report, entry: Entry, cutter: _Cutter) -> dict[str, Any]:
    case, change = entry.case, entry.change
    contexts = cutter.first(case.contexts)
    gold_ranks = set(case.gold_ranks.values())
    gold = cutter.first(list(phrases.gold_ranks(case)))
    turns = cutter.first(case.history[::-1])[::-1]
    details = _present(
        history=[[turn["role"], cutter.text(turn["content"], len(turns))] for turn in turns]
        or None,
        inputs=cutter.text(phrases.inputs(case) or None),
        mustContain=cutter.texts(case.must_contain) or None,
        mustNotContain=cutter.texts(case.must_not_contain) or None,
        contexts=[
            _present(
                text=cutter.text(context.text, among=len(contexts)),
                id=context.doc_id and context.doc_id[:_LONGEST_NAME],
                score=None if context.score is None else phrases.number(context.score),
                gold=rank in gold_ranks or case.relevant.get(context.doc_id or "", 0) > 0 or None,
            )
            for rank, context in enumerate(contexts, 1)
        ],
        retrieved=len(case.contexts),
        gold=list(zip(cutter.texts(gold), map(case.gold_ranks.get, gold), strict=True)),
        evidence=cutter.texts(case.evidence),
        scores={
            name: _present(
                reason=cutter.text(score.reason),
                failed=score.failed or None,
                repeats=score.repeats and list(map(phrases.number, score.repeats)),
                again=score.again and list(map(phrases.number, score.again)),
            )
            for name, score in case.scores.items()
        },
        weak=_sentences([each.weak for each in case.scores.values()], [case.answer], cutter),
        missing=_sentences([each.missing for each in case.scores.values()], case.expected, cutter),
        missed=case.missed,
        citations=cutter.texts(
            [c if isinstance(c, str) else f"{c[0]}, sentence {c[1]}" for c in case.citations]
        ),
        metadata=cutter.text(json.dumps(case.metadata, ensure_ascii=False))
        if case.metadata
        else None,
    )
    if change:
        details |= _present(
            lost=cutter.texts(change.evidence_lost),
            lowered=cutter.texts(change.evidence_lowered),
            gained=cutter.texts(change.evidence_gained),
        )
    return {**details, "rerun": phrases.rerun_command(report, case), "cut": cutter.has_cut}


def _sentences(
    marks: Sequence[list[str] | None], texts: Sequence[str | None], cutter: _Cutter
) -> list[str] | None:
    """Those that the page shows of these texts. None if no metric marks sentences in them."""
    if all(each is None for each in marks):
        return None
    shown = "\n".join(cutter.text(text, among=2) or "" for text in cutter.first(texts))
    return [sentence for each in marks for sentence in each or () if sentence in shown]


def _present(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _embedded(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
