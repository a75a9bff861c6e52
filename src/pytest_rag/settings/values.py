"""What each setting's text means."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlsplit

from pytest_rag.base.errors import suggest
from pytest_rag.model.doc_ids import DocMatch
from pytest_rag.model.report import Shard
from pytest_rag.model.rules import ErrorAllowance, Gate, Threshold
from pytest_rag.model.spec import parse_spec, split_outside_brackets
from pytest_rag.settings.grammar import (
    parse_allowance,
    parse_gate,
    parse_threshold,
    parse_tolerance,
)

_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)
_MOST_THREADS = 1024
_LONGEST_WAIT = 1_000_000


@dataclass(frozen=True)
class Settings:
    root: Path
    cache_dir: Path
    report_dir: Path
    origins: Mapping[str, str]
    """For each setting that was given, the kind of source that won."""
    benchmark: str | None = None
    benchmark_base: Path = Path()
    data: Path | None = None
    split: str | None = None
    corpus: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    doc_match: DocMatch = "exact"
    limit: int | None = None
    seed: int = 0
    system: str | None = None
    answers: Path | None = None
    timeout: float | None = None
    retries: int = 0
    repeats: int = 1
    reuse_index: bool = False
    metric: tuple[str, ...] = ()
    threshold: tuple[Threshold, ...] = ()
    explicit_thresholds: tuple[Threshold, ...] = ()
    """Those of them that a flag or variable gave."""
    gate: tuple[Gate, ...] = ()
    max_errors: ErrorAllowance = field(default_factory=ErrorAllowance)
    allow_partial: bool = False
    baseline: Path | None = None
    save_baseline: Path | None = None
    tolerance: tuple[tuple[str, float], ...] = ()
    alpha: float = 0.05
    stop_early: bool = False
    judge: str | None = None
    judge_url: str | None = None
    judge_timeout: float = 60.0
    judge_rpm: int | None = None
    judge_budget: int | None = None
    judge_price: tuple[float, float] | None = None
    judge_option: tuple[tuple[str, Any], ...] = ()
    concurrency: int = 1
    shard: Shard | None = None
    resume: bool = False
    env_file: Path | None = None


def listed(text: str) -> Iterable[str]:
    """The values in a list such as `em, recall@1,5` or `f1 >= 0.5; em>=0.3`."""
    values: list[str] = []
    for part in filter(None, split_outside_brackets(text, ",;\n ")):
        if values and (part[0] in "<>=([" or values[-1][-1] in "<>="):
            values[-1] += part
        elif values and part[0].isdigit():
            values[-1] += f",{part}"
        else:
            values.append(part)
    return values


def _whole(least: float = -math.inf, most: float = math.inf) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"-?[0-9][0-9_]{0,17}", text):
            raise ValueError("it is not a whole number")
        if not least <= int(text) <= most:
            raise ValueError(
                f"the least is {least}" if int(text) < least else f"the most is {most}"
            )
        return int(text)

    return parse


def _between(low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            raise ValueError("it is not a number") from None
        if not low < number < high:
            raise ValueError(f"it must lie above {low:,} and below {high:,}")
        return number

    return parse


def _switch(text: str) -> bool:
    if text.lower() not in _SWITCH:
        raise ValueError("it is neither true nor false")
    return _SWITCH[text.lower()]


def _doc_match(text: str) -> str:
    if text not in get_args(DocMatch):
        raise ValueError(f"there is no such mode.{suggest(text, get_args(DocMatch))}")
    return text


def _columns(text: str) -> dict[str, str]:
    # A header may hold commas, so only one that is followed by NAME= ends a pair.
    pairs = [pair.partition("=") for pair in re.split(r"[,\n](?=\s*\w+\s*=)", text)]
    if not all(plain.strip() and own.strip() for plain, _, own in pairs):
        raise ValueError("it is not a list such as question=Frage,answer=Antwort")
    columns = {plain.strip(): own.strip() for plain, _, own in pairs}
    if len(columns) < len(pairs):
        raise ValueError("it maps one name twice")
    return columns


def _shard(text: str) -> Shard:
    found = re.fullmatch(r"([0-9]{1,5})\s*/\s*([0-9]{1,5})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError("shards count from 1, as in 1/3, 2/3 and 3/3")
    return Shard(index=int(found[1]), count=int(found[2]))


def _url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it is not an address such as http://localhost:11434/v1")
    return text


def _prices(text: str) -> tuple[float, float]:
    found = re.fullmatch(r"([0-9]*\.?[0-9]+)\s*,\s*([0-9]*\.?[0-9]+)", text)
    if not found:
        raise ValueError("it is not two prices, such as 0.15,0.60")
    return float(found[1]), float(found[2])


def _request_field(text: str) -> tuple[str, Any]:
    (pair,) = parse_spec(f"request({text})").options.items()
    return pair


PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("benchmark", "split", "system", "metric", "judge"), str),
    **dict.fromkeys(("data", "corpus", "answers", "baseline", "save_baseline"), Path),
    **dict.fromkeys(("cache_dir", "report_dir", "env_file"), Path),
    **dict.fromkeys(("reuse_index", "allow_partial", "stop_early", "resume"), _switch),
    **dict.fromkeys(("timeout", "judge_timeout"), _between(0, _LONGEST_WAIT)),
    **dict.fromkeys(("limit", "repeats", "judge_rpm"), _whole(least=1)),
    **dict.fromkeys(("seed", "retries", "judge_budget"), _whole(least=0)),
    "columns": _columns,
    "doc_match": _doc_match,
    "threshold": parse_threshold,
    "gate": parse_gate,
    "max_errors": parse_allowance,
    "tolerance": parse_tolerance,
    "alpha": _between(0, 0.5),
    "judge_url": _url,
    "judge_price": _prices,
    "judge_option": _request_field,
    "concurrency": _whole(1, _MOST_THREADS),
    "shard": _shard,
}
