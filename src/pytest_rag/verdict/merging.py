"""Shards' reports, put together as the results of one run."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.model.report import Report, RunInfo, Suite
from pytest_rag.model.result import CaseResult

_MOST_NAMED = 10
_FILES_DIFFER = (
    "The shards differ in files that git does not track, such as YAML or .env files. "
    "If the system reads them, run every shard again with the same ones."
)

NamedReports = Sequence[tuple[str, Report]]
"""Each with the name of its file."""


def merged(reports: NamedReports) -> tuple[list[Suite], RunInfo]:
    """Undecided suites. Rejects a shard that is missing, repeated or of another run."""
    shards = _in_order(reports)
    first_name, first = shards[0]
    for name, report in shards[1:]:
        if difference := next(_differences(first, report), None):
            raise UsageError(
                f"{first_name} and {name} are mismatched shards: they differ in {difference}. "
                "Run every shard on the same code, with the same settings."
            )
    parts: dict[str, dict[str, Suite]] = {}
    for name, report in shards:
        for suite in report.suites:
            parts.setdefault(suite.id, {})[name] = suite
    suites = [_merge_suite(each, len(shards)) for each in parts.values()]
    if len({report.run.files for _, report in shards} - {""}) > 1:
        suites = [s.model_copy(update={"notices": [*s.notices, _FILES_DIFFER]}) for s in suites]
    return suites, _merge_runs(shards)


def _in_order(reports: NamedReports) -> NamedReports:
    found: dict[int, tuple[str, Report]] = {}
    count = 0
    for name, report in reports:
        shard = report.run.shard
        if shard is None or not 1 <= shard.index <= shard.count:
            raise UsageError(
                f"{name} is not a shard's report. Name reports of runs with --rag-shard."
            )
        if count not in (0, shard.count):
            raise UsageError(
                f"{reports[0][0]} and {name} are mismatched shards: one is of {count} and the "
                f"other of {shard.count}. Name the reports of one run."
            )
        if shard.index in found:
            raise UsageError(
                f"Shard {shard.index}/{count} is repeated: {found[shard.index][0]} and {name} "
                "both hold it. Name each shard once."
            )
        found[shard.index], count = (name, report), shard.count
    if len(found) < count:
        looked_at = range(1, min(count, len(found) + _MOST_NAMED) + 1)
        missing = [f"{index}/{count}" for index in looked_at if index not in found]
        raise UsageError(
            f"Shard {', '.join(missing)} {'is' if len(missing) == 1 else 'are'} missing: only "
            f"{len(found)} of {count} reports were named. Name them all. If a shard wrote no "
            "report, run it again."
        )
    return [found[index] for index in sorted(found)]


def _differences(first: Report, other: Report) -> Iterator[str]:
    if first.run.commit and other.run.commit and first.run.commit != other.run.commit:
        yield f"their commit ({first.run.commit:.10} and {other.run.commit:.10})"
    if _differ_in_code(first.run, other.run):
        yield "their uncommitted changes" if first.run.commit else "their source files"
    if first.run.version != other.run.version:
        yield f"the release of pytest-rag ({first.run.version} and {other.run.version})"


def _differ_in_code(one: RunInfo, other: RunInfo) -> bool:
    """A hash that was made in a repository says nothing of one that was not."""
    if not (one.code and other.code):  # The first release stored none.
        return one.dirty != other.dirty
    return one.commit == other.commit and one.code != other.code


def _must_match(suite: Suite) -> dict[str, object]:
    return {
        "the benchmark": (suite.benchmark.name, suite.benchmark.version, suite.benchmark.split),
        "the cases": [(case.id, case.row_hash, case.must_pass) for case in suite.cases],
        "the phrases": [(case.must_contain, case.must_not_contain) for case in suite.cases],
        "the data": suite.benchmark.fingerprint,
        "the system": suite.system,
        **{f"the rules ({name})": value for name, value in suite.rules},
        "the metrics": {name: info.signature for name, info in suite.metrics.items()},
    }


def _merge_suite(parts: Mapping[str, Suite], shards: int) -> Suite:
    (first_name, first), *others = parts.items()
    expected = _must_match(first)
    for name, other in others:
        if part := next(
            (k for k, value in _must_match(other).items() if value != expected[k]), None
        ):
            raise UsageError(
                f"{first_name} and {name} are mismatched shards: they differ in {part} of "
                f"{first.id}. Run every shard on the same data, with the same settings."
            )
    rows = zip(*(part.cases for part in parts.values()), strict=True)
    cases = [_merge_case(dict(zip(parts, row, strict=True))) for row in rows]
    if len(parts) < shards and any(case.status == "not_run" for case in cases):
        raise UsageError(
            f"The shards are mismatched: {first_name} has the suite {first.id}, and not all the "
            "others do. Run every shard with the same settings and the same selection of tests."
        )
    # A shard's value of a whole-suite metric is not that of the whole.
    blank = {"mean": None, "n": 0, "errors": 0, "failure": None}
    notices = (n for part in parts.values() for n in part.notices if n not in part.verdict_notices)
    update = {
        "cases": cases,
        "metrics": {name: m.model_copy(update=blank) for name, m in first.metrics.items()},
        "notices": list(dict.fromkeys(notices)),
    }
    return first.model_copy(update=update)


def _merge_case(copies: Mapping[str, CaseResult]) -> CaseResult:
    ran = [name for name, case in copies.items() if case.status != "not_run"]
    if len(ran) > 1:
        raise UsageError(
            f"{ran[0]} and {ran[1]} are mismatched shards: both ran the case "
            f"{one_line(copies[ran[0]].id, 60)}. Run every shard with the same settings."
        )
    return copies[ran[0]] if ran else max(copies.values(), key=lambda case: bool(case.skipped))


def _merge_runs(shards: NamedReports) -> RunInfo:
    runs = [report.run for _, report in shards]
    cut_short = [
        f"shard {index}: {run.interrupted}"
        for index, run in enumerate(runs, start=1)
        if run.interrupted is not None
    ]
    update = {
        "shard": None,
        "started": min(run.started for run in runs),
        "seconds": max(run.seconds for run in runs),
        "dirty": any(run.dirty for run in runs),
        "unmet": list(dict.fromkeys(unmet for run in runs for unmet in run.unmet)),
        "interrupted": "; ".join(cut_short) or None,
    }
    return runs[0].model_copy(update=update)
