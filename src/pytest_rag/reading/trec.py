"""TREC's judgements (qrels) and runs."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from pytest_rag.reading.findings import Findings
from pytest_rag.reading.opening import first_text, open_text, suffix_of

_JUDGEMENT = re.compile(r"[^\s,;{\[]+\s+(?:Q0|\d[\d.]*)\s+\S+\s+-?\d+")
_BEIR_HEADER = re.compile(r"query-id\s+corpus-id\s+score")
_HIT = re.compile(r"[^\s,;{\[]+\s+(?:Q0|\d+)\s+\S+\s+\d+\s+[-+.\deE]+\s+\S+", re.IGNORECASE)


def is_qrels(path: Path) -> bool:
    line = _first_line(path)
    return bool(_JUDGEMENT.fullmatch(line) or _BEIR_HEADER.fullmatch(line))


def is_run(path: Path) -> bool:
    return bool(_HIT.fullmatch(_first_line(path)))


def read_qrels(path: Path, findings: Findings) -> dict[str, dict[str, float]]:
    """Each topic's documents and their grades."""
    beir = _BEIR_HEADER.fullmatch(_first_line(path))
    columns = "topic document grade" if beir else "topic iteration document grade"
    return _values(path, columns, "grade", findings)


def read_run(path: Path, findings: Findings) -> dict[str, list[tuple[str, float]]]:
    """Each topic's documents and their scores, best first."""
    scores = _values(path, "topic Q0 document rank score tag", "score", findings)
    return {topic: rank_hits(hits) for topic, hits in scores.items()}


def rank_hits(scores: dict[str, float]) -> list[tuple[str, float]]:
    """As trec_eval orders them: by score, and then by id from last to first. Ranks don't count."""
    return sorted(scores.items(), key=lambda hit: (hit[1], hit[0]), reverse=True)


def _values(
    path: Path, columns: str, value: str, findings: Findings
) -> dict[str, dict[str, float]]:
    names = columns.split()
    document_at, value_at = names.index("document"), names.index(value)
    topics: dict[str, dict[str, float]] = {}
    for number, fields in _lines(path):
        if len(fields) != len(names) or (figure := _finite(fields[value_at])) is None:
            findings.problems.append(f"line {number} is not `{columns}` with a number for {value}")
            continue
        documents = topics.setdefault(fields[0], {})
        if fields[document_at] in documents:
            findings.problems.append(f"line {number} repeats a document of its topic; keep one")
        documents[fields[document_at]] = figure
    return topics


def _finite(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            if line.strip() and not line.startswith("#") and not _BEIR_HEADER.match(line):
                yield number, line.split()


def _first_line(path: Path) -> str:
    if suffix_of(path) in (".csv", ".yaml", ".yml"):  # A title can look like a judgement.
        return ""
    lines = first_text(path).splitlines()
    return next((line.strip() for line in lines if line.strip() and line[0] != "#"), "")
