"""The baseline file: JSON with a line for each case, so that git shows what changed."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.files import replacing
from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import one_line, plural
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.report import REPORT_FORMAT, Suite
from pytest_rag.model.score import MetricInfo

BASELINE_FORMAT = 1

_KIND = "pytest-rag baseline"
_CONFLICT = re.compile(rb"^(?:<{7}|>{7})(?: |\r?$)|^={7}\r?$", re.MULTILINE)
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")


def read_suite(path: Path, suite_id: str, benchmark: BenchmarkInfo) -> BaselineSuite:
    """One suite of a baseline, or of a report.json that serves as one."""
    suites = Redactor().restored(
        dict(read_suites(path)), [suite_id, benchmark.name, benchmark.split]
    )
    if suite_id not in suites:
        held = one_line(", ".join(suites), 300) or "none"
        raise UsageError(
            f"The baseline {path} has no suite {suite_id}; it holds {held}."
            f"{suggest(suite_id, suites)} If this test or benchmark is new, add it: {_mend(path)}"
        )
    stored = suites[suite_id].benchmark
    if (stored.name, stored.split) != (benchmark.name, benchmark.split):
        raise UsageError(
            f"The baseline {path} is for the benchmark {_title(stored)}, and this run is on "
            f"{_title(benchmark)}. Run on the same one, or replace the baseline: {_mend(path)}"
        )
    siblings = [other for other in suites if other != suite_id]
    return suites[suite_id].model_copy(update={"siblings": siblings})


def read_suites(path: Path) -> Mapping[str, BaselineSuite]:
    return _suites(_content(path), path)


def is_baseline(path: Path) -> bool:
    """As against a report."""
    return _document(_content(path), path).get("kind") == _KIND


def check_signatures(
    baseline: BaselineSuite, metrics: Mapping[str, MetricInfo], path: Path
) -> None:
    for name, info in metrics.items():
        stored = baseline.metrics.get(name)
        if stored is not None and stored.signature != info.signature:
            differs = "judge, prompt, options" if info.judged else "options"
            raise UsageError(
                f"The signature of {name} has changed since the baseline {path} was saved, from "
                f"{one_line(stored.signature, 300)} to {one_line(info.signature, 300)}, so the "
                f"scores can't be compared. Go back to its {differs} or version, or replace the "
                f"baseline: {_mend(path)}"
            )


def check_saveable(path: Path) -> None:
    """Refuse, before the run is paid for, a place where saving would fail or lose something."""
    _kept_suites(path)
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UsageError(
            f"Can't save the baseline {path}: {folder} is not a folder that can be written. "
            "Name another place."
        )


def save(path: Path, suites: Sequence[Suite]) -> None:
    """Put these suites in the file, and keep its others as they are."""
    stored = _kept_suites(path)
    for suite in map(Redactor().masked, suites):
        stored[suite.id] = _as_data(BaselineSuite.of(suite))
    with replacing(path) as stream:
        stream.write(f'{{"kind": "{_KIND}", "format": {BASELINE_FORMAT}, "suites": {{\n')
        stream.write(",\n".join("".join(_lines(key, stored[key])) for key in sorted(stored)))
        stream.write("\n}}\n")


def _mend(path: Path) -> str:
    # A report can serve as a baseline, but is never saved over.
    place = "FILE" if path.name in ("report.json", "previous.json") else path
    return f"run with --rag-save-baseline={place} in place of --rag-baseline."


def _title(benchmark: BenchmarkInfo) -> str:
    return one_line(f"{benchmark.name} ({benchmark.split})" if benchmark.split else benchmark.name)


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise UsageError(
            f"The baseline {path} does not exist. To save one, {_mend(path)}"
        ) from None
    except OSError as error:
        raise UsageError(
            f"Can't read the baseline {path}: {error.strerror or error}. Name a baseline file."
        ) from None


def _damaged(path: Path, cause: str) -> UsageError:
    return UsageError(
        f"The baseline {path} {cause}. Restore it from git, or delete it and {_mend(path)}"
    )


def _document(content: bytes, path: Path) -> dict[str, Any]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        if _CONFLICT.search(content):
            raise _damaged(path, "holds merge-conflict markers") from None
        if content.startswith(b"version https://git-lfs"):
            raise UsageError(f"The baseline {path} is a pointer. Run `git lfs pull`.") from None
        cause = f"is truncated or is not JSON ({one_line(str(error), 100)})"
        raise _damaged(path, cause if content.strip() else "is empty") from None
    known = isinstance(document, dict) and (document.get("kind") == _KIND or "verdict" in document)
    if not known or type(document.get("format")) is not int:
        raise UsageError(
            f"{path} is neither a baseline nor a report.json of pytest-rag. Name another file."
        )
    newest = BASELINE_FORMAT if document.get("kind") == _KIND else REPORT_FORMAT
    if document["format"] > newest:
        raise UsageError(
            f"The baseline {path} has format {document['format']}, which is newer than this "
            f"release reads ({newest}). Upgrade: pip install --upgrade pytest-rag."
        )
    return dict(document)


@lru_cache(maxsize=1)
def _suites(content: bytes, path: Path) -> dict[str, BaselineSuite]:
    document = _document(content, path)
    stored, shape = document.get("suites"), dict if document.get("kind") == _KIND else list
    if not isinstance(stored, shape):
        raise _damaged(path, "is damaged: it has no suites")
    try:
        if isinstance(stored, dict):
            suites = {key: BaselineSuite.model_validate(data) for key, data in stored.items()}
        else:
            reported = map(Suite.model_validate, document["suites"])
            suites = {suite.id: _from_report(suite, path) for suite in reported}
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise _damaged(path, one_line(f"is damaged at {place}: {first['msg']}")) from None
    except TypeError as error:  # How a model with an __init__ of its own reports a missing key.
        raise _damaged(path, one_line(f"is damaged: {error}")) from None
    for suite in suites.values():
        if fault := next(_faults(suite), None):
            raise _damaged(path, one_line(f"is damaged: {fault}"))
    return suites


def _from_report(suite: Suite, path: Path) -> BaselineSuite:
    """A drop would go unseen in every case that the report lacks."""
    not_run = sum(case.status == "not_run" for case in suite.cases)
    errored = sum(case.status == "errored" and not case.excused for case in suite.cases)
    for count, fault in ((not_run, "did not run"), (errored, "errored")):
        if count:
            raise UsageError(
                f"The report {path} can't serve as a baseline: in {one_line(suite.id)}, {count:,} "
                f"of {plural(len(suite.cases), 'case')} {fault}. Name the report of a whole run, "
                "or save a baseline with --rag-save-baseline=FILE."
            )
    # The worst scores that stand in for a missing reply would make any later run look good.
    cases = [case for case in suite.cases if case.error_kind in (None, "metric")]
    return BaselineSuite.of(suite.model_copy(update={"cases": cases}))


def _faults(suite: BaselineSuite) -> Iterator[str]:
    seen = set()
    for case in suite.cases:
        if case.id in seen:
            yield f"the case {case.id} is there twice, as after a bad merge"
        seen.add(case.id)
        for name, value in case.scores.items():
            info = suite.metrics.get(name)
            if value is None or info is None:
                continue
            too_low = info.minimum is not None and value < info.minimum
            if too_low or (info.maximum is not None and value > info.maximum):
                yield f"the case {case.id} has {name}={value:g}, which is out of range"


def _kept_suites(path: Path) -> dict[str, Any]:
    """As plain data, so that what a later release stored in them is kept too."""
    content = _content(path) if path.exists() else b""
    if not content.strip():
        return {}
    try:
        document = _document(content, path)
        if document.get("kind") != _KIND:
            raise UsageError(f"{path} is a report, not a baseline. Name another file.")
        _suites(content, path)
    except UsageError as error:
        raise UsageError(
            f"Won't save over {path}, as what it holds would be lost. {error}"
        ) from None
    return dict(document["suites"])


def _as_data(suite: BaselineSuite) -> dict[str, Any]:
    data = suite.model_dump(mode="json", exclude={"benchmark", "cases", "siblings"})
    return {
        "benchmark": suite.benchmark.model_dump(mode="json", exclude_defaults=True),
        **data,
        "cases": [case.model_dump(mode="json", exclude_defaults=True) for case in suite.cases],
    }


def _lines(suite_id: str, data: Mapping[str, Any]) -> Iterator[str]:
    yield f" {_json(suite_id)}: {{\n"
    for key, value in data.items():
        if key not in ("metrics", "cases"):
            yield f"  {_json(key)}: {_json(value)},\n"
    metrics = (f"   {_json(name)}: {_json(info)}" for name, info in data["metrics"].items())
    yield '  "metrics": {\n' + ",\n".join(metrics) + "\n  },\n"
    yield '  "cases": [\n' + ",\n".join(f"   {_json(case)}" for case in data["cases"]) + "\n  ]\n }"


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
