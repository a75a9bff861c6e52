"""Turns what a benchmark's reader gives into the cases and corpora of a run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import plural
from pytest_rag.benchmarks.definition import Benchmark, Contents, LeftOut, Row, Source
from pytest_rag.benchmarks.ids import settle_ids
from pytest_rag.benchmarks.locating import full_name
from pytest_rag.benchmarks.pooling import pool
from pytest_rag.benchmarks.request import DataRequest
from pytest_rag.benchmarks.sampling import sample, sampled
from pytest_rag.model.case import Case
from pytest_rag.model.corpus import Corpus
from pytest_rag.model.dataset import BenchmarkInfo, Dataset


def assemble(
    benchmark: Benchmark, source: Source, options: Mapping[str, Any], request: DataRequest
) -> Dataset:
    name = full_name(benchmark, source.edition)
    origin = str(source.files[0]) if len(source.files) == 1 else name
    contents = benchmark.read(source, **options)
    notices: list[str] = []
    reading = _Reading(contents.rows)
    settled = settle_ids(reading, origin, notices)
    rows = sample(settled, request.limit, request.seed, reading.keep)
    if not rows:
        causes = "".join(f" {remark}" for remark in reading.omissions())
        raise UsageError(f"{origin} gives no questions.{causes} Check --rag-data and --rag-split.")
    cases, corpora = _with_corpora(rows, contents)
    flaws = {
        f"{count:,} of {plural(len(rows), 'question')}: {flaw.description}": flaw.departs
        for flaw, count in Counter(flaw for row in rows for flaw in row.flaws).items()
    }
    departures = [
        *contents.departures,
        *reading.shortfall(source.edition.questions),
        *reading.omissions(),
        *(remark for remark, departs in flaws.items() if departs),
        *sampled(len(rows), reading.cases, request.seed),
    ]
    info = BenchmarkInfo(
        name=name,
        version=source.edition.version or benchmark.version,
        split=source.edition.split,
        licence=source.edition.licence or benchmark.licence,
        citation=benchmark.citation,
        official=not departures if benchmark.has_protocol else None,
        departures=departures,
    )
    absent = [contents.no_corpus] if contents.no_corpus and request.corpus is None else []
    notices += contents.notices
    notices += [f"{name}: {remark}" for remark in (*absent, *reading.omissions(), *flaws)]
    metrics = contents.metrics or benchmark.metrics
    return Dataset(info, cases, metrics, corpora, contents.metric_options, notices)


def _with_corpora(
    rows: Sequence[Row], contents: Contents
) -> tuple[list[Case], Mapping[str, Corpus]]:
    if contents.scope is not None:
        return pool(rows, contents.scope)
    cases = [row.case for row in rows]
    in_use = {case.corpus for case in cases}
    return cases, {name: corpus for name, corpus in contents.corpora.items() if name in in_use}


class _Reading:
    """One pass over the rows, which holds only the latest."""

    _latest: Row

    def __init__(self, rows: Iterable[Row | LeftOut]) -> None:
        self._rows = rows
        self._left_out: Counter[str] = Counter()
        self.cases = 0

    def __iter__(self) -> Iterator[tuple[str, Case]]:
        for row in self._rows:
            if isinstance(row, LeftOut):
                self._left_out[row.reason] += 1
            else:
                self.cases += 1
                self._latest = row
                yield row.place, row.case

    def keep(self, case: Case) -> Row:
        return replace(self._latest, case=case, documents=list(self._latest.documents))

    @property
    def _total(self) -> int:
        return self.cases + self._left_out.total()

    def omissions(self) -> list[str]:
        return [
            f"Left out {count:,} of {plural(self._total, 'question')}: {reason}"
            for reason, count in self._left_out.items()
        ]

    def shortfall(self, published: int | None) -> list[str]:
        if published in (None, self._total):
            return []
        held = plural(self._total, "question")
        return [f"The data holds {held}, where the published split has {published:,}."]
