"""A benchmark once it is loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from pytest_rag.model.base import Frozen
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus


class BenchmarkInfo(Frozen):
    name: str
    """With its subset, as in beir:scifact; for a user's file, the file's name."""
    version: str = ""
    split: str = ""
    fingerprint: str = ""
    """A hash of the ids and rows of the run's cases."""
    sampled: bool = False
    """A limit left some rows out."""
    licence: str = ""
    citation: str = ""
    official: bool | None = None
    """Whether the published protocol was followed; null where there is none."""
    departures: list[str] = Field(default_factory=list)
    """How this run differs from that protocol."""
    unreported_columns: list[str] = Field(default_factory=list)
    """Those of a user's file that a report does not hold, such as the documents' text."""


@dataclass(frozen=True)
class Dataset:
    info: BenchmarkInfo
    cases: Sequence[Case]
    metrics: Sequence[str]
    """The default metrics, headline first."""
    corpora: Mapping[str, Corpus] = field(default_factory=dict)
    """By the name that `Case.corpus` gives."""
    metric_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """What a plain metric name means here, such as {"f1": {"style": "hotpotqa"}}."""
    notices: Sequence[str] = ()
    golden_file: Path | None = None
    """The user's own file, if the cases come from one."""
    gold_columns: Sequence[str] = ()
    """That file's columns that were read as gold."""
    given_columns: Mapping[str, str] = field(default_factory=dict)
    """The --rag-columns that it was read with."""
    inputs: Sequence[str] = ()
    """The keywords under which the system gets some of its columns."""
    spare_columns: Sequence[str] = ()
    """Those of its columns that could be inputs, and are not."""
