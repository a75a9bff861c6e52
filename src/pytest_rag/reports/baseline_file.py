"""The baseline file: JSON with a line for each case, so that git shows what changed."""

import json
import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.files import replacing
from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import one_line, plural
from pytest_rag.model.base import digest
from pytest_rag.model.baseline import BaselineCase, BaselineSuite, index_recordings
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.report import REPORT_FORMAT, Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.model.score import MetricInfo
from pytest_rag.reports import replay_file
from pytest_rag.reports.json_file import (
    REPORT_FILE,
    check_format,
    describe_broken_json,
    describe_damage,
    json_line,
)
from pytest_rag.verdict.accepting import Rows
from pytest_rag.verdict.pairing import can_rescore, is_unchanged
from pytest_rag.verdict.renaming import former_ids, is_same_benchmark

BASELINE_FORMAT = 2

_KIND = "pytest-rag baseline"


def read_suite(
    path: Path, suite_id: str, benchmark: BenchmarkInfo, cases: Sequence[CaseResult] = ()
) -> BaselineSuite:
    """One suite of a baseline, or of a report.json that serves as one.

    `cases` show which suite it is, if its id has changed.
    """
    suites = Redactor().restored(
        dict(read_suites(path)), [suite_id, benchmark.name, benchmark.split]
    )
    keys = [suite_id] if suite_id in suites else former_ids(suites, suite_id, benchmark, cases)
    if len(keys) != 1:
        raise _no_suite(path, suite_id, suites)
    key, stored = keys[0], suites[keys[0]].benchmark
    if not is_same_benchmark(suites[key], benchmark, cases):
        raise UsageError(
            f"The baseline {path} is for the benchmark {_title(stored)}, and this run is on "
            f"{_title(benchmark)}. Use the same one, or {_save_hint(path)}"
        )
    update = {
        "former_id": None if key == suite_id else key,
        "siblings": [other for other in suites if other != key],
    }
    return suites[key].model_copy(update=update)


def check_unshared(
    baseline: BaselineSuite, suite_id: str, run: Collection[str], path: Path
) -> None:
    """A suite was not renamed if the run still has one of the former name."""
    if baseline.former_id and baseline.former_id in run:
        raise _no_suite(path, suite_id, [baseline.former_id, *baseline.siblings])


def read_suites(path: Path) -> Mapping[str, BaselineSuite]:
    return _parse_suites(_read_bytes(path), path)


def is_baseline(path: Path) -> bool:
    """A report.json can serve as a baseline, but is not one."""
    return _parse_document(_read_bytes(path), path).get("kind") == _KIND


def check_signatures(
    baseline: BaselineSuite, metrics: Mapping[str, MetricInfo], path: Path, rescores: bool = True
) -> None:
    """`rescores`: the caller scores the baseline's answers again where that can be done."""
    for name, info in metrics.items():
        stored = baseline.metrics.get(name)
        if stored is None or is_unchanged(name, info, baseline):
            continue
        if not (rescores and can_rescore(name, info, baseline)):
            differs = "judge, prompt, options" if info.judged else "options"
            raise UsageError(
                f"The signature of {name} has changed since the baseline {path} was saved, from "
                f"{one_line(stored.signature, 300)} to {one_line(info.signature, 300)}, so the "
                f"scores can't be compared. Go back to its {differs} or version, or replace the "
                f"baseline: {_save_hint(path)}"
            )


def check_saveable(path: Path) -> None:
    """Reject, before the run is paid for, a place where saving would fail or lose something."""
    _read_suites_to_keep(path)
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UsageError(
            f"Can't save the baseline {path}: {folder} is not a folder that can be written. "
            "Name another place."
        )


def save(path: Path, suites: Sequence[Suite], parts: Sequence[tuple[Suite, Rows]] = ()) -> None:
    """Put these suites in the file, and some rows of those in `parts`. Keep the rest as it is."""
    before = _read_suites_to_keep(path)
    stored = dict(before)
    for suite in map(Redactor().masked, suites):
        stored[suite.id] = _as_data(BaselineSuite.of(suite))
    # A suite that was found under a former id is copied, since another test may still use that.
    for suite, rows in parts:
        stored[suite.id] = _with_rows(before[rows.stored_id], suite, rows)
    replay_file.save(replay_file.path_beside(path), stored, [*suites, *(s for s, _ in parts)])
    with replacing(path) as stream:
        stream.write(f'{{"kind": "{_KIND}", "format": {BASELINE_FORMAT}, "suites": {{\n')
        stream.write(",\n".join("".join(_lines(key, stored[key])) for key in sorted(stored)))
        stream.write("\n}}\n")


def _with_rows(old: Mapping[str, Any], suite: Suite, rows: Rows) -> dict[str, Any]:
    new, removed = {row.id: _row_as_data(row) for row in rows.taken}, set(rows.removed)
    kept = (row for row in old["cases"] if row["id"] not in removed)
    lines = [new.pop(row["id"], row) for row in kept]
    # In order of id, q51 and q52 of two branches would meet on one line, and git would stop.
    # After the last row, they would change its comma.
    place = int(digest(sorted(new)), 16) % max(len(lines), 1)
    lines[place:place] = (new[case_id] for case_id in sorted(new))
    benchmark = {**old["benchmark"], "name": suite.benchmark.name}
    of_index = sorted({*old.get("recordings", ()), *index_recordings(suite)})
    return {**old, "benchmark": benchmark, "cases": lines} | _if_any(of_index)


def _no_suite(path: Path, suite_id: str, stored: Collection[str]) -> UsageError:
    held = one_line(", ".join(stored), 300) or "none"
    return UsageError(
        f"The baseline {path} has no suite {suite_id}; it holds {held}."
        f"{suggest(suite_id, stored)} If this suite is new, {_save_hint(path)}"
    )


def _save_hint(path: Path) -> str:
    # A report can serve as a baseline, but is never saved over.
    place = "FILE" if path.name in (REPORT_FILE, "previous.json") else path
    return f"run with --rag-save-baseline={place} in place of --rag-baseline."


def _title(benchmark: BenchmarkInfo) -> str:
    return one_line(f"{benchmark.name} ({benchmark.split})" if benchmark.split else benchmark.name)


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise UsageError(
            f"The baseline {path} does not exist. To save one, {_save_hint(path)}"
        ) from None
    except OSError as error:
        raise UsageError(
            f"Can't read the baseline {path}: {error.strerror or error}. Name a baseline file."
        ) from None


def _damaged(path: Path, cause: str) -> UsageError:
    return UsageError(
        f"The baseline {path} {cause}. Restore it from git, or delete it and {_save_hint(path)}"
    )


def _parse_document(content: bytes, path: Path) -> dict[str, Any]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        problem = describe_broken_json(content) or f"is not JSON ({one_line(str(error), 100)})"
        raise _damaged(path, problem) from None
    known = isinstance(document, dict) and (document.get("kind") == _KIND or "verdict" in document)
    if not known or type(document.get("format")) is not int:
        raise UsageError(
            f"{path} is neither a baseline nor a report.json of pytest-rag. Name another file."
        )
    is_own_kind = document.get("kind") == _KIND
    check_format(path, document["format"], BASELINE_FORMAT if is_own_kind else REPORT_FORMAT)
    return dict(document)


@lru_cache(maxsize=1)
def _parse_suites(content: bytes, path: Path) -> dict[str, BaselineSuite]:
    document = _parse_document(content, path)
    stored, shape = document.get("suites"), dict if document.get("kind") == _KIND else list
    if not isinstance(stored, shape):
        raise _damaged(path, "is damaged: it has no suites")
    try:
        if isinstance(stored, dict):
            suites = {key: BaselineSuite.model_validate(data) for key, data in stored.items()}
        else:
            reported = map(Suite.model_validate, document["suites"])
            suites = {suite.id: _from_report(suite, path) for suite in reported}
    except (ValidationError, TypeError) as error:
        raise _damaged(path, describe_damage(error)) from None
    for suite in suites.values():
        if problem := next(_find_problems(suite), None):
            raise _damaged(path, one_line(f"is damaged: {problem}"))
    return suites


def _from_report(suite: Suite, path: Path) -> BaselineSuite:
    """A drop would go unseen in every case that the report lacks."""
    not_run = sum(case.status == "not_run" for case in suite.cases)
    errored = sum(case.status == "errored" and not case.excused for case in suite.cases)
    for count, problem in ((not_run, "did not run"), (errored, "errored")):
        if count:
            raise UsageError(
                f"The report {path} can't serve as a baseline: in {one_line(suite.id)}, {count:,} "
                f"of {plural(len(suite.cases), 'case')} {problem}. Name the report of a whole run, "
                "or save a baseline with --rag-save-baseline=FILE."
            )
    # The worst scores that stand in for a missing response would make any later run look good.
    cases = [case for case in suite.cases if case.error_kind in (None, "metric")]
    return BaselineSuite.of(suite.model_copy(update={"cases": cases}))


def _find_problems(suite: BaselineSuite) -> Iterator[str]:
    seen = set()
    for case in suite.cases:
        if case.id in seen:
            yield f"the case {case.id} is there twice, as after a merge; keep one of its lines"
        seen.add(case.id)
        for name, values in case.varied.items():
            known = [value for value in values if value is not None]
            mean = sum(known) / len(known) if known else math.nan
            if len(values) != case.repeats or not math.isclose(
                mean, case.scores.get(name) or 0.0, abs_tol=1e-9
            ):
                yield f"the repeats of {name} in the case {case.id} don't add up to its score"
        varied = ((name, value) for name, values in case.varied.items() for value in values)
        for name, value in (*case.scores.items(), *varied):
            info = suite.metrics.get(name)
            if value is None or info is None:
                continue
            too_low = info.minimum is not None and value < info.minimum
            if too_low or (info.maximum is not None and value > info.maximum):
                yield f"the case {case.id} has {name}={value:g}, which is out of range"


def _read_suites_to_keep(path: Path) -> dict[str, Any]:
    """As plain data, so that what a later release stored in them is kept too."""
    content = _read_bytes(path) if path.exists() else b""
    if not content.strip():
        return {}
    try:
        document = _parse_document(content, path)
        if document.get("kind") != _KIND:
            raise UsageError(f"{path} is a report, not a baseline. Name another file.")
        _parse_suites(content, path)
    except UsageError as error:
        raise UsageError(
            f"Can't save over {path}, because its content would be lost. {error}"
        ) from None
    return dict(document["suites"])


def _as_data(suite: BaselineSuite) -> dict[str, Any]:
    data = suite.model_dump(mode="json", include={"headline", "metrics"})
    return {
        "benchmark": suite.benchmark.model_dump(mode="json", exclude_defaults=True),
        **data,
        **_if_any(suite.recordings),
        "cases": list(map(_row_as_data, suite.cases)),
    }


def _if_any(recordings: list[str]) -> dict[str, list[str]]:
    return {"recordings": recordings} if recordings else {}


def _row_as_data(row: BaselineCase) -> dict[str, Any]:
    return row.model_dump(mode="json", exclude_defaults=True)


def _lines(suite_id: str, data: Mapping[str, Any]) -> Iterator[str]:
    yield f" {json_line(suite_id)}: {{\n"
    for key, value in data.items():
        if key not in ("metrics", "cases"):
            yield f"  {json_line(key)}: {json_line(value)},\n"
    metrics = (f"   {json_line(name)}: {json_line(info)}" for name, info in data["metrics"].items())
    yield '  "metrics": {\n' + ",\n".join(metrics) + "\n  },\n"
    yield (
        '  "cases": [\n'
        + ",\n".join(f"   {json_line(case)}" for case in data["cases"])
        + "\n  ]\n }"
    )
