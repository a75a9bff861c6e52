"""The summary that ends a run, and the message of a missed case."""

import math
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pytest_rag.base.text import clip, one_line, plural, printable
from pytest_rag.model.report import GateResult, Report, Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.model.score import JudgeUsage
from pytest_rag.reports import phrases, priority
from pytest_rag.reports.page.render import PAGE_FILE
from pytest_rag.verdict.causes import with_cause
from pytest_rag.verdict.rulings import figure

Tone = Literal["good", "bad", "warn", "heading", "plain"]

_TONES: dict[str, Tone] = {
    "passed": "good",
    "better": "good",
    "failed": "bad",
    "worse": "bad",
    "incomplete": "warn",
    "skipped": "warn",
    "tolerated": "warn",
    "untestable": "warn",
    "not_evaluated": "warn",
}
_SCREEN = 30
_NARROWEST = 40
_LONGEST_PARAGRAPH = 600
_LONGEST_VERDICT = 4000
_SUITES_IN_FULL = 4
_SUITES_IN_BRIEF = 12
_NOTICES = 6
_CASES = 3
_SLICES = 2


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"


class _Row(NamedTuple):
    name: str
    figures: tuple[str, ...]
    remark: str = ""
    tone: Tone = "plain"


def summary_lines(report: Report, folder: Path | None, width: int) -> list[Line]:
    """The verdict comes last, where the eye lands. Commands, paths and figures are never cut."""
    width = max(width, _NARROWEST)
    suites = priority.suites_by_verdict(report)
    shown = {suite.id for suite in suites[:_SUITES_IN_FULL]}
    opening = _spaced(
        *(_suite(suite, width) for suite in report.suites if suite.id in shown),
        _other_suites(suites[_SUITES_IN_FULL:], width),
        _variants(report, width),
    )
    entries = priority.worst_cases(suites[0], _CASES) if suites else []
    ending = list(_ending(report, folder, width))
    for in_full in range(_CASES, 0, -1):
        lines = _spaced(opening, _worst_cases(report, entries, in_full, width), ending)
        if sum(max(1, math.ceil(len(line.text) / width)) for line in lines) <= _SCREEN:
            break
    # Wrapping can bring any word to the start of a line, so lines are made safe once whole.
    return [Line(printable(line.text.replace("\n", " ")), line.tone) for line in lines]


def describe_miss(case: CaseResult, suite: Suite) -> str:
    """Before the other cases are known. Its first line is all that pytest's short summary shows."""
    case = with_cause(case, suite, retrieval_shows=bool(case.contexts))
    missed = [
        f"{rule.metric} is {figure(score.value, rule.bound)}, which misses {rule}"
        for rule in suite.rules.thresholds
        if str(rule) in case.missed
        and (score := case.scores.get(rule.metric))
        and score.value is not None
    ]
    headline = "; ".join(case.violations + missed)
    headline = headline or f"missed {', '.join(case.missed) or 'a threshold'}"
    facts = [
        *phrases.asked(case),
        ("expected", phrases.expected(case)),
        ("answer", phrases.answer(case.answer)),
        ("cause", f"{case.cause}: {phrases.CAUSES[case.cause]}" if case.cause else ""),
        ("not retrieved", phrases.not_retrieved(case)),
        ("error", case.error or ""),
    ]
    for name, score in case.scores.items():
        reason = f" ({score.reason})" if score.reason else ""
        facts.append((name, phrases.score(suite, name, score.value) + reason))
    lines = [headline + (" (must pass)" if case.must_pass else "")]
    lines += [f"{name}: {text}" for name, text in facts if text]
    return "\n  ".join(one_line(line, 400) for line in lines)


def describe_gate(gate: GateResult, suite: Suite | None) -> str:
    """The message of a rule's test, which is all that JUnit XML shows of it."""
    lines = [f"{gate.rule}: {gate.detail}"]
    if suite and gate.blocks and gate.rule in map(str, suite.rules.broken_gates):
        for entry in priority.worst_cases(suite, 0):
            lines.append(f"  case {one_line(entry.case.id, 60)}: {one_line(entry.case.question)}")
            lines += [f"    {name}: {one_line(text)}" for name, text in entry.answers()]
    return printable("\n".join(lines))


def _spaced(*sections: Iterable[Line]) -> list[Line]:
    lines: list[Line] = []
    for section in filter(None, map(list, sections)):
        lines += [Line(""), *section] if lines else section
    return lines


def _wrapped(
    text: str, width: int, tone: Tone = "plain", indent: int = 2, most: int = _LONGEST_PARAGRAPH
) -> Iterator[Line]:
    for line in textwrap.wrap(
        one_line(text, most),
        width,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + 2),
        break_on_hyphens=False,
    ):
        yield Line(line, tone)


def _suite(suite: Suite, width: int) -> Iterator[Line]:
    yield from _wrapped(f"{suite.id}: {phrases.case_counts(suite)}", width, "heading", indent=0)
    yield from _metrics(suite, width)
    for gate in phrases.gates(suite):
        text = f"gate {gate.rule} {gate.verdict}: {gate.detail or phrases.number(gate.value)}"
        yield from _wrapped(text, width, _TONES[gate.verdict])
    yield from _comparison(suite, width)
    yield from _slices(suite, width)
    drops = suite.comparison.causes if suite.comparison else {}
    if causes := phrases.causes(drops or suite.causes):
        yield from _wrapped(f"causes of {'drops' if drops else 'misses'}: {causes}", width)
    if protocol := phrases.protocol(suite.benchmark):
        # Beside a baseline the protocol is old news.
        room = width - 2 if suite.comparison else _LONGEST_PARAGRAPH
        yield from _wrapped(one_line(f"protocol: {protocol}", room), width)


def _table(rows: list[_Row], width: int) -> Iterator[Line]:
    """The first column is set to the left, and the figures to the right."""
    cells = [(one_line(row.name, max(width - 45, 20)), *row.figures) for row in rows]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    for row, (name, *figures) in zip(rows, cells, strict=True):
        text = "  ".join(["", name.ljust(first), *map(str.rjust, figures, others)])
        remark = one_line(row.remark)
        if len(text) + 2 + len(remark) <= width:
            yield Line(f"{text}  {remark}".rstrip(), row.tone)
        else:
            yield Line(text.rstrip(), row.tone)
            yield from _wrapped(remark, width, row.tone, indent=4)


def _metrics(suite: Suite, width: int) -> Iterator[Line]:
    """Those whose mean the comparison does not give."""
    changes = priority.main_changes(suite, suite.comparison) if suite.comparison else []
    compared = {(change.metric, change.n) for change in changes if change.n}
    rows = [
        _Row(
            name,
            (phrases.score(suite, name, summary.mean), phrases.interval(summary), f"{summary.n:,}"),
            phrases.remarks(summary),
        )
        for name, summary in suite.metrics.items()
        if (name, summary.n) not in compared or phrases.remarks(summary)
    ]
    if rows:
        yield from _table([_Row("metric", ("mean", "95% interval", "n")), *rows], width)


def _comparison(suite: Suite, width: int) -> Iterator[Line]:
    comparison = suite.comparison
    if comparison is None:
        return
    yield from _wrapped(f"against {comparison.against}: {phrases.pairing(comparison)}", width)
    rows = [
        _Row(
            change.metric,
            (
                phrases.movement(change),
                phrases.interval(change),
                phrases.p_value(change),
                phrases.detectable_drop(change),
            ),
            # What a deciding change found is on the line of its gate.
            "" if change.decides else phrases.finding(change),
            _TONES.get(change.finding, "plain") if change.decides else "plain",
        )
        for change in priority.main_changes(suite, comparison)
    ]
    if rows:
        last = "detectable drop" if any(row.figures[-1] for row in rows) else ""
        header = _Row("metric", ("old → new (delta)", "95% interval", "p", last))
        yield from _table([header, *rows], width)


def _slices(suite: Suite, width: int) -> Iterator[Line]:
    if suite.comparison:
        parts = [
            f"{phrases.subject(change)} {phrases.movement(change)}, n={change.n:,}"
            for change in priority.dropped_slices(suite)[:_SLICES]
        ]
    else:
        parts = [
            f"{clip(name, 80)} {phrases.number(estimate.mean)}, n={estimate.n:,}"
            for name, estimate in priority.weak_slices(suite)[:_SLICES]
        ]
    if parts:
        yield from _wrapped(f"worst slices: {'; '.join(parts)}", width)


def _other_suites(suites: list[Suite], width: int) -> Iterator[Line]:
    for suite in suites[:_SUITES_IN_BRIEF]:
        text = f"{suite.id}: {suite.verdict}"
        if metric := priority.focus(suite):
            summary = suite.metrics[metric]
            text += f", {metric} {phrases.number(summary.mean)}"
            text += f" ({phrases.interval(summary)}, n={summary.n:,})"
        yield from _wrapped(text, width, _TONES[suite.verdict], indent=0)
    if rest := suites[_SUITES_IN_BRIEF:]:
        yield Line(f"... and {plural(len(rest), 'more suite')} in the report")


def _variants(report: Report, width: int) -> Iterator[Line]:
    against = None
    for suite in report.suites[: _SUITES_IN_FULL + _SUITES_IN_BRIEF]:
        comparison = suite.variant_comparison
        if comparison is None or not comparison.metrics:
            continue
        if comparison.against != against:
            against = comparison.against
            heading = f"Variants against {against} (no effect on the verdict)"
            yield from _wrapped(heading, width, "heading", indent=0)
        changes = (
            f"{change.metric} {phrases.movement(change)} {phrases.FINDINGS[change.finding]}"
            for change in priority.main_changes(suite, comparison)
        )
        yield from _wrapped(f"{suite.id}: {'; '.join(changes)}", width)


def _worst_cases(
    report: Report, entries: list[priority.Entry], in_full: int, width: int
) -> Iterator[Line]:
    """After the first `in_full`, a case gets one line, and a broken one a few."""
    if not entries:
        return
    heading = priority.heading(entries)
    if len(report.suites) > 1:
        heading += f" of {entries[0].suite.id}"
    yield from _wrapped(heading, width, "heading", indent=0)
    for place, entry in enumerate(entries):
        state = [] if entry.status in ("passed", "scored") else [entry.status]
        cause = [f"cause: {entry.cause}"] if entry.cause else []
        title = f"{clip(entry.case.id, 60)}: {'; '.join([*entry.scores()[:1], *cause, *state])}"
        yield Line(
            "  " + one_line(title, width - 2), "bad" if entry.fails or entry.case.broken else "warn"
        )
        brief = [*phrases.asked(entry.case), *entry.answers()] if entry.case.broken else []
        brief += [("violation", violation) for violation in entry.case.violations[:1]]
        for name, text in entry.facts() if place < in_full else brief:
            # An error tends to end with its fix, so it is wrapped where the others are cut.
            fact = one_line(f"{name}: {text}", _LONGEST_PARAGRAPH if name == "error" else width - 4)
            yield from _wrapped(fact, width, indent=4)
        if place < in_full and (command := phrases.rerun_command(report, entry.case)):
            yield Line(f"    rerun: {command}")


def _ending(report: Report, folder: Path | None, width: int) -> Iterator[Line]:
    if replay := phrases.replay(report.suites):
        yield from _wrapped(f"Replay: {replay}", width, indent=0)
    if usage := JudgeUsage.total(suite.judge_usage for suite in report.suites):
        yield from _wrapped(f"Judge: {phrases.judge_usage(usage)}", width, indent=0)
    notices = phrases.notices(report)
    for notice in notices[:_NOTICES]:
        yield from _wrapped(f"Note: {notice}", width, "warn", indent=0)
    if rest := notices[_NOTICES:]:
        yield Line(f"... and {plural(len(rest), 'more note')} in the report", "warn")
    verdict = ": ".join(filter(None, [report.verdict.upper(), report.reason]))
    yield from _wrapped(verdict, width, _TONES[report.verdict], indent=0, most=_LONGEST_VERDICT)
    if folder is not None:
        yield Line(f"Report: {folder / PAGE_FILE}")
