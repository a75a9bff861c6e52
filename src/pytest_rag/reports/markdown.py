"""summary.md, fit to post as a comment on a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_rag.base.text import one_line
from pytest_rag.model.comparison import MetricChange
from pytest_rag.model.report import Report, Suite
from pytest_rag.model.score import JudgeUsage
from pytest_rag.reports import phrases, priority

# GitHub takes 65,536 characters. Bytes are the stricter count, and a bot may add a line.
_COMMENT_BYTES = 60_000
_CUT = "_Cut to fit. The rest is in report.html._\n"
_CASES = 5
_SLICES = 5
_LONGEST_COMMAND = 2000
_MARKS = {"passed": "✅", "failed": "❌", "incomplete": "⚠️", "skipped": "⚠️"}

_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_TAG = re.compile(r"<(?![=\s])")
# A zero-width space at these places ends mentions, references, bare links and :emoji:.
# The @ of recall@5 is none of them.
_LINK_JOINT = re.compile(
    r"(?<=@)(?:(?<![a-z\d]@)|(?!\d+(?![\w.-])))"
    r"|(?<=[#!])(?=\d)|(?<=GH-)(?=\d)"
    r"|(?<=:)(?=//|[\w+-]+:)|(?<=www)(?=\.)",
    re.IGNORECASE,
)


def render_markdown(report: Report, room: int = _COMMENT_BYTES) -> str:
    """At most `room` bytes. Whole blocks are dropped from the end, so the verdict stays."""
    room = min(room, _COMMENT_BYTES) - len(_CUT)
    kept: list[str] = []
    for block in _blocks(report):
        room -= len(block.encode()) + 2
        if room < 0:
            return "\n\n".join([*kept, _CUT]) if kept else ""
        kept.append(block)
    return "\n\n".join(kept) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    """No line starts with a user's text, which could otherwise open a list or a quotation."""
    yield f"## {_MARKS[report.verdict]} pytest-rag: {report.verdict.upper()}"
    if report.reason:
        yield f"**Verdict:** {_prose(report.reason, 4000)}"
    suites = priority.suites_by_verdict(report)
    if len(suites) > 1:
        yield _overview(report)
    for notice in phrases.notices(report)[:10]:
        yield f"> **Note:** {_prose(notice, 600)}"
    if replay := phrases.replay(suites):
        yield f"**Replay:** {replay}"
    if usage := JudgeUsage.total(suite.judge_usage for suite in suites):
        yield f"**Judge:** {phrases.judge_usage(usage)}"
    for suite in suites:
        yield from _suite(suite)
        yield from _worst_cases(report, suite)


def _overview(report: Report) -> str:
    rows = []
    for suite in report.suites[:50]:
        metric = suite.headline if suite.headline in suite.metrics else priority.focus(suite)
        score = f"{_code(metric)} {phrases.number(suite.metrics[metric].mean)}" if metric else ""
        changes = suite.variant_comparison.metrics if suite.variant_comparison else []
        versus = "".join(
            f"{phrases.signed(change.delta)} ({phrases.interval(change)}), "
            f"{phrases.FINDINGS[change.finding]}"
            for change in changes
            if change.metric == metric
        )
        rows.append([_code(suite.id), f"{_MARKS[suite.verdict]} {suite.verdict}", score, versus])
    header = ["Suite", "Verdict", "Mean", "Against the first variant"]
    return _table(header, rows)


def _suite(suite: Suite) -> Iterator[str]:
    yield f"### {_code(suite.id)}"
    protocol = phrases.protocol(suite.benchmark)
    yield phrases.case_counts(suite) + (f". Protocol: {_prose(protocol, 600)}" if protocol else "")
    if suite.gates:
        yield _table(
            ["Gate", "Verdict", "Detail"],
            (
                [
                    _code(gate.rule),
                    f"{_MARKS[gate.verdict]} {gate.verdict}",
                    _prose(gate.detail or phrases.number(gate.value), 600),
                ]
                for gate in phrases.gates(suite)
            ),
        )
    if comparison := suite.comparison:
        yield f"**Against {_code(comparison.against)}:** {phrases.pairing(comparison)}"
        slices = priority.dropped_slices(suite)[:_SLICES]
        if changes := [*priority.main_changes(suite, comparison), *slices]:
            yield _changes(changes)
        if causes := phrases.causes(comparison.causes):
            yield f"**Causes of drops:** {causes}"
    if suite.metrics:
        yield _metrics(suite)
    if weak := [
        f"{_code(name)} {phrases.number(estimate.mean)} (n={estimate.n:,})"
        for name, estimate in priority.weak_slices(suite)[:_SLICES]
    ]:
        yield f"**Worst slices:** {', '.join(weak)}"
    if causes := phrases.causes(suite.causes):
        yield f"**Causes of misses:** {causes}"


def _changes(changes: list[MetricChange]) -> str:
    return _table(
        ["Metric", "Old → new", "95% interval", "p", "Smallest detectable drop", "Finding"],
        (
            [
                _code(phrases.subject(change)),
                phrases.movement(change),
                phrases.interval(change),
                _prose(phrases.p_value(change)),
                phrases.detectable_drop(change),
                f"**{phrases.finding(change)}**" if change.decides else phrases.finding(change),
            ]
            for change in changes
        ),
    )


def _metrics(suite: Suite) -> str:
    rows = [
        [
            _code(name),
            phrases.score(suite, name, summary.mean),
            phrases.interval(summary),
            f"{summary.n:,}",
            _prose(phrases.remarks(summary)),
        ]
        for name, summary in suite.metrics.items()
    ]
    return _table(["Metric", "Mean", "95% interval", "n", "Notes"], rows)


def _worst_cases(report: Report, suite: Suite) -> Iterator[str]:
    entries = priority.worst_cases(suite, _CASES)
    if entries:
        yield f"#### {priority.heading(entries)}"
    for entry in entries:
        cause = [f"cause: {entry.cause}"] if entry.cause else []
        state = "; ".join([*entry.scores()[:3], entry.status, *cause])
        lines = [f"**Case** {_code(entry.case.id)}: {_prose(state)}", ""]
        lines += [f"- {name.capitalize()}: {_prose(text)}" for name, text in entry.facts()]
        command = phrases.rerun_command(report, entry.case)
        if 0 < len(command) <= _LONGEST_COMMAND:
            lines.append(f"- Rerun: {_code(command, _LONGEST_COMMAND)}")
        yield "\n".join(lines)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The last column is left out if it is empty."""
    lines = [header, ["---"] * len(header), *rows]
    if not any(line[-1] for line in lines[2:]):
        lines = [line[:-1] for line in lines]
    # A bar ends a cell even within a code span.
    cells = ([re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _prose(text: str, width: int = 300) -> str:
    pieces = _LINK_JOINT.split(one_line(text, width))
    return "&#8203;".join(
        _TAG.sub("&lt;", _MARKUP.sub(r"\\\g<0>", piece).replace("&", "&amp;")) for piece in pieces
    )


def _code(text: str, width: int = 200) -> str:
    text = one_line(text, width) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
