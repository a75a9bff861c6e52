"""What a run asks for, and what a benchmark is: files to get, and a function to read them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pytest_rag.benchmarks.download import Download
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.model.doc_ids import DocMatch

Scope = Literal["pooled", "per-question"]


@dataclass(frozen=True)
class DataRequest:
    benchmark: str
    """A name with its subset and options, hf:ORG/DATASET, or a path."""
    base: Path = Path()
    """Where a relative path in `benchmark` starts."""
    data: Path | None = None
    split: str | None = None
    corpus: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """From a plain column's name to the file's own."""
    inputs: Sequence[str] = ()
    doc_match: DocMatch = "exact"
    limit: int | None = None
    seed: int = 0
    has_judge: bool = False
    """Decides the default metrics of a file with long gold answers, or with no gold."""
    downloads: Path | None = None
    """Where downloads are kept, if not in the user's cache folder."""


@dataclass(frozen=True)
class Edition:
    """One split of one subset."""

    split: str
    names: Sequence[str] = ()
    """Globs that find the file of questions in a folder, the likeliest first."""
    downloads: Sequence[Download] = ()
    questions: int | None = None
    """How many the publisher's file holds."""
    subset: str = ""
    licence: str = ""
    """Where it is not the benchmark's."""
    version: str = ""
    """Where it is not the benchmark's."""


class Source(NamedTuple):
    """An edition's files on this machine."""

    edition: Edition
    files: Sequence[Path] = ()
    """The questions: one file, or the shards of one."""
    places: Sequence[Path] = ()
    """The files and folders in which to look for the rest."""


class Problem(NamedTuple):
    """Something wrong with a row that still makes a case. Each kind gives one notice."""

    description: str
    """Completes "3 of 40 questions: "."""
    departs: bool = False
    """Whether it also breaks the published protocol."""


class LeftOut(NamedTuple):
    """A row that can't be a case."""

    reason: str


class Row(NamedTuple):
    place: str
    case: Case
    """Its id is empty if the row gives none."""
    documents: Iterable[Document] = ()
    """What the row brings to the corpus. It is read only if the row is sampled."""
    problems: Sequence[Problem] = ()


@dataclass(frozen=True)
class Contents:
    rows: Iterable[Row | LeftOut]
    scope: Scope | None = None
    """How the rows' own documents make corpora. Without it, each case names one of `corpora`."""
    corpora: Mapping[str, Corpus] = field(default_factory=dict)
    """Read once the rows have run out, so a reader may fill it as it goes."""
    metrics: Sequence[str] = ()
    """Where the defaults are not the benchmark's."""
    metric_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    departures: Sequence[str] = ()
    notices: Sequence[str] = ()
    """Also read once the rows have run out."""
    no_corpus: str = ""
    """Why a copy lacks the benchmark's corpus. It is a notice, unless the user names another."""


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    name: str
    summary: str
    citation: str = ""
    licence: str = ""
    version: str = ""
    size: str = ""
    metrics: Sequence[str]
    """The defaults, headline first."""
    read: Callable[..., Contents]
    """Takes a Source. Its keyword-only parameters are the benchmark's options."""
    editions: Sequence[Edition] = ()
    """The first is the default, unless `needs_subset`."""
    needs_subset: bool = False
    locate: Callable[[DataRequest], Source] | None = None
    """In place of `editions`, where the files are not known in advance."""
    has_protocol: bool = True
    """Whether a way to run and score it has been published."""

    @property
    def subsets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.subset for each in self.editions if each.subset))


def full_name(benchmark: Benchmark, edition: Edition) -> str:
    implied = benchmark.subsets[:1] == (edition.subset,) and not benchmark.needs_subset
    return benchmark.name + (f":{edition.subset}" if edition.subset and not implied else "")
