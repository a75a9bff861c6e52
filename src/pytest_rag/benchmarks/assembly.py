"""From the rows that a reader gives to the cases and corpora of a run: ids, sample and pooling."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line, plural
from pytest_rag.benchmarks.definition import (
    Benchmark,
    Contents,
    DataRequest,
    LeftOut,
    Row,
    Source,
    full_name,
)
from pytest_rag.model.base import digest
from pytest_rag.model.case import Case, generated_id
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.model.dataset import BenchmarkInfo, Dataset

SHARED = "all"
"""The name of a corpus that every case sees."""


def assemble(
    benchmark: Benchmark, source: Source, options: Mapping[str, Any], request: DataRequest
) -> Dataset:
    name = full_name(benchmark, source.edition)
    origin = str(source.files[0]) if len(source.files) == 1 else name
    contents = benchmark.read(source, **options)
    notices: list[str] = []
    left_out: Counter[str] = Counter()
    usable = assign_ids(_skip_left_out(contents.rows, left_out), origin, notices)
    rows, count = sample(usable, request.limit, request.seed)
    total = count + left_out.total()
    questions = plural(total, "question")
    omissions = [f"Left out {n:,} of {questions}: {reason}" for reason, n in left_out.items()]
    if not rows:
        causes = "".join(f" {remark}" for remark in omissions)
        raise UsageError(f"{origin} gives no questions.{causes} Check --rag-data and --rag-split.")
    problems = {
        f"{n:,} of {plural(len(rows), 'question')}: {problem.description}": problem.departs
        for problem, n in Counter(each for row in rows for each in row.problems).items()
    }
    departures = list(contents.departures)
    if (published := source.edition.questions) not in (None, total):
        departures.append(
            f"The data holds {questions}, where the published split has {published:,}."
        )
    departures += [*omissions, *(remark for remark, departs in problems.items() if departs)]
    departures += describe_sample(len(rows), count, request.seed)
    info = BenchmarkInfo(
        name=name,
        version=source.edition.version or benchmark.version,
        split=source.edition.split,
        sampled=len(rows) < count,
        licence=source.edition.licence or benchmark.licence,
        citation=benchmark.citation,
        official=not departures if benchmark.has_protocol else None,
        departures=departures,
    )
    absent = [contents.no_corpus] if contents.no_corpus and request.corpus is None else []
    notices += contents.notices
    notices += [f"{name}: {remark}" for remark in (*absent, *omissions, *problems)]
    cases, corpora = _pool(rows, contents)
    metrics = contents.metrics or benchmark.metrics
    return Dataset(info, cases, metrics, corpora, contents.metric_options, notices)


def _skip_left_out(rows: Iterable[Row | LeftOut], reasons: Counter[str]) -> Iterator[Row]:
    for row in rows:
        if isinstance(row, LeftOut):
            reasons[row.reason] += 1
        else:
            yield row


def assign_ids(rows: Iterable[Row], source: str, notices: list[str]) -> Iterator[Row]:
    """The notice about repeated questions is added once the rows have run out."""
    places: dict[str, str] = {}
    asked: Counter[str] = Counter()
    first_repeat = ""
    for row in rows:
        place, case = row.place, row.case
        if not case.id:
            id = generated_id(case.query)
            asked[id] += 1
            if asked[id] > 1:
                question = one_line(case.question, 60)
                first_repeat = first_repeat or f"{place} repeats {places[id]}, {question!r}"
                id = generated_id(case.query, asked[id])
            case = case.model_copy(update={"id": id})
            row = row._replace(case=case)
        if case.id in places:
            raise UsageError(
                f"{source}: {place} repeats the id {one_line(case.id, 80)!r} of {places[case.id]}. "
                "Give each row an id of its own."
            )
        places[case.id] = place
        yield row
    if repeats := asked.total() - len(asked):
        notices.append(
            f"{source} has {plural(repeats, 'repeated question')} without an id ({first_repeat}). "
            "Each repeat is kept, with a suffix on its id."
        )


def sample(rows: Iterable[Row], limit: int | None, seed: int) -> tuple[list[Row], int]:
    """The rows with the lowest hashes of (seed, id), in their own order, and how many were read.

    No more than `limit` rows are held.
    """
    if limit is None:
        every = list(map(_read_documents, rows))
        return every, len(every)
    highest_first: list[tuple[int, int, Row]] = []
    count = 0
    for count, row in enumerate(rows, 1):
        rank = -int(digest([seed, row.case.id]), 16)
        if len(highest_first) < limit:
            heapq.heappush(highest_first, (rank, count, _read_documents(row)))
        elif highest_first and rank > highest_first[0][0]:
            heapq.heapreplace(highest_first, (rank, count, _read_documents(row)))
    return [row for _, _, row in sorted(highest_first, key=lambda entry: entry[1])], count


def _read_documents(row: Row) -> Row:
    """A generator would keep all of the row's raw fields alive."""
    return row._replace(documents=list(row.documents)) if row.documents else row


def describe_sample(taken: int, total: int, seed: int) -> list[str]:
    return [f"A sample of {taken:,} of {total:,} questions (seed {seed})."] if taken < total else []


def with_corpus(dataset: Dataset, corpus: Corpus) -> Dataset:
    """The data set with one corpus for all its cases."""
    cases = [case.model_copy(update={"corpus": SHARED}) for case in dataset.cases]
    return replace(dataset, cases=cases, corpora={SHARED: corpus})


def id_for(title: str, text: str) -> str:
    """For a document whose title does not tell it from the others."""
    return f"{title}#{digest(text)[:8]}"


def _pool(rows: Sequence[Row], contents: Contents) -> tuple[list[Case], dict[str, Corpus]]:
    if contents.scope is None:
        in_use = {row.case.corpus for row in rows}
        corpora = {name: corpus for name, corpus in contents.corpora.items() if name in in_use}
        return [row.case for row in rows], corpora
    groups = {SHARED: rows} if contents.scope == "pooled" else {row.case.id: [row] for row in rows}
    cases, corpora = [], {}
    for name, group in groups.items():
        documents, pooled = _merge_documents(group, name)
        corpora[name] = Corpus(documents)
        cases += pooled
    return cases, corpora


def _merge_documents(rows: Sequence[Row], corpus: str) -> tuple[list[Document], list[Case]]:
    """Each document once, and the cases with its id. An id's other texts get ids of their own."""
    # A gold document keeps its plain id, since recorded runs name it by that.
    texts: dict[str, str] = {}
    for row in rows:
        for document in row.documents:
            if document.id in row.case.relevant:
                texts.setdefault(document.id, document.text)
    documents: dict[str, Document] = {}
    cases = []
    for row in rows:
        ids: dict[str, str] = {}
        for each in row.documents:
            kept = each
            if texts.setdefault(each.id, each.text) != each.text:
                kept = Document(
                    id_for(each.id, each.text), each.title, each.text, each.path, each.metadata
                )
            documents.setdefault(kept.id, kept)
            ids.setdefault(each.id, kept.id)
        relevant = {ids.get(id, id): grade for id, grade in row.case.relevant.items()}
        cases.append(row.case.model_copy(update={"corpus": corpus, "relevant": relevant}))
    return list(documents.values()), cases
