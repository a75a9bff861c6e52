"""baseline.replay.jsonl: a line for each recording that the baseline beside it names."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from pytest_rag.base.files import replacing, unwritable
from pytest_rag.model.base import digest
from pytest_rag.model.replay import Recording
from pytest_rag.model.report import Suite
from pytest_rag.reports.json_file import describe_broken_json, json_line

REPLAY_FORMAT = 1

_KIND = "pytest-rag replay"
_HEADER = json_line({"kind": _KIND, "format": REPLAY_FORMAT})


class Contents(NamedTuple):
    recordings: dict[str, Recording]
    """By id."""
    problem: str | None = None
    """Completes a sentence about the file."""


def path_beside(baseline: Path) -> Path:
    return baseline.with_name(f"{baseline.name.removesuffix('.json')}.replay.jsonl")


def read(path: Path) -> Contents:
    """Every line that is whole. A baseline's ids then tell which of them are its own."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return Contents({}, "is missing")
    except OSError as error:
        return Contents({}, f"can't be read ({error.strerror or error})")
    recordings, problem = {}, None
    text = content.decode(json.detect_encoding(content), errors="replace")
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            recording = Recording.model_validate_json(line)
        except ValidationError:
            if line.strip() not in ("", _HEADER):
                problem = problem or _describe(line, number, content)
        else:
            recordings[recording.id] = recording
    return Contents(recordings, problem)


def in_suites(suites: Iterable[Suite]) -> dict[str, Recording]:
    calls = (each for suite in suites for case in suite.cases for each in case.calls.values())
    return {recording.id: recording for each in calls for recording in each.recordings}


def save(path: Path, stored: Mapping[str, Any], suites: Iterable[Suite]) -> None:
    """Leave in the file what the `stored` suites of a baseline name, old or from `suites`."""
    owners = dict(sorted(_owners(stored), reverse=True))
    at_hand = read(path).recordings
    if not owners:
        try:
            if at_hand:
                path.unlink()
        except OSError as error:
            raise unwritable(path, error) from error
        return
    at_hand |= in_suites(suites)
    # By the hash of the case, so that the rows that two branches add seldom meet on one line.
    order = sorted((digest(owners[e]), at_hand[e].key, e) for e in owners if e in at_hand)
    with replacing(path) as stream:
        stream.write(f"{_HEADER}\n")
        for *_, each in order:
            fields = at_hand[each].model_dump(exclude_defaults=True)
            stream.write(f"{json_line({'case': owners[each] or None, **fields})}\n")


def _owners(stored: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each id, with its case. Those of the index have none."""
    for suite in stored.values():
        for holder in (suite, *suite["cases"]):
            yield from ((each, holder.get("id", "")) for each in holder.get("recordings", ()))


def _describe(line: str, number: int, content: bytes) -> str:
    if number == 1 and _KIND in line and line.rstrip().endswith("}"):
        return "has a newer format than this release reads"
    return describe_broken_json(content) or f"is truncated or damaged (line {number})"
