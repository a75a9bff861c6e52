"""What each setting's text means."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_args
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from pytest_rag.base.errors import suggest, validation_problem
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

_MOST_THREADS = 1024
_LONGEST_WAIT = 1_000_000
_HIGHEST_PORT = 65_535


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
    inputs: tuple[str, ...] = ()
    doc_match: DocMatch = "exact"
    limit: int | None = None
    seed: int = 0
    system: str | None = None
    answers: Path | None = None
    timeout: float | None = None
    retries: int = 0
    repeats: int = 1
    reuse_index: bool = False
    replay: tuple[str, ...] = ()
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


def _scalar(kind: Any, spelling: str, meaning: str, **bounds: Any) -> Callable[[str], Any]:
    """`spelling` keeps out what pydantic would also take, such as 5.0 for 5, or y for yes."""

    def parse(text: str) -> Any:
        if not re.fullmatch(spelling, text, re.IGNORECASE):
            raise ValueError(f"it is not {meaning}")
        hint: Any = Annotated[kind, Field(**bounds)]
        try:
            return TypeAdapter(hint).validate_python(text)
        except ValidationError as error:
            raise ValueError(validation_problem(error).cause) from None

    return parse


_switch = _scalar(bool, "1|true|yes|on|0|false|no|off", "true or false")
_whole = partial(_scalar, int, r"-?[0-9][0-9_]{0,17}", "a whole number")
# Python reads the digits of every script, and pydantic only 0 to 9.
_Float = Annotated[float, BeforeValidator(float)]
_positive = partial(_scalar, _Float, r"[-+.\d_e\s]+", "a number", gt=0)


def _doc_match(text: str) -> str:
    if text not in get_args(DocMatch):
        raise ValueError(f"there is no such mode.{suggest(text, get_args(DocMatch))}")
    return text


def _columns(text: str) -> dict[str, str]:
    # A header may hold commas, so only one that is followed by NAME= ends a pair.
    pairs = [pair.partition("=") for pair in re.split(r"[,\n](?=\s*\w+\s*=(?!=))", text)]
    if not all(plain.strip() and own.strip() for plain, _, own in pairs):
        raise ValueError("it is not a list such as question=Frage,answer=Antwort")
    columns = {plain.strip(): own.strip() for plain, _, own in pairs}
    if len(columns) < len(pairs):
        raise ValueError("it maps one name twice")
    return columns


def _inputs(text: str) -> tuple[str, ...]:
    names = [name.strip() for name in re.split(r"[,\n]", text) if name.strip()]
    for name in names:
        if not name.isidentifier():
            spelling = re.sub(r"\W+", "_", name).lower()
            raise ValueError(f"each is a parameter's name, such as {spelling} for {name!r}")
        if name in ("question", "k", "case_id"):
            raise ValueError(f"the parameter {name} has a meaning of its own")
    # The history is passed in any case.
    return tuple(name for name in dict.fromkeys(names) if name != "history")


def _hosts(text: str) -> tuple[str, ...]:
    if text.lower() in ("none", "off"):
        return ()
    hosts = re.findall(r"[^\s,;]+", text.lower())
    for host in hosts or [text]:
        if "/" in host and (place := urlsplit(host if "//" in host else f"//{host}").netloc):
            raise ValueError(f"it takes a host and no address, here {place.rpartition('@')[2]}")
        found = re.fullmatch(r"(?:[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::([1-9][0-9]{0,4}))?", host)
        if not found or int(found[1] or 0) > _HIGHEST_PORT:
            raise ValueError("each is a host such as api.openai.com or localhost:11434")
    return tuple(dict.fromkeys(hosts))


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
    **dict.fromkeys(("timeout", "judge_timeout"), _positive(lt=_LONGEST_WAIT)),
    **dict.fromkeys(("limit", "repeats", "judge_rpm"), _whole(ge=1)),
    **dict.fromkeys(("seed", "retries", "judge_budget"), _whole(ge=0)),
    "columns": _columns,
    "inputs": _inputs,
    "doc_match": _doc_match,
    "replay": _hosts,
    "threshold": parse_threshold,
    "gate": parse_gate,
    "max_errors": parse_allowance,
    "tolerance": parse_tolerance,
    "alpha": _positive(lt=0.5),
    "judge_url": _url,
    "judge_price": _prices,
    "judge_option": _request_field,
    "concurrency": _whole(ge=1, le=_MOST_THREADS),
    "shard": _shard,
}
