"""The file formats of recorded answers: tables, TREC runs, prediction files and report.json."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_rag.base.errors import validation_problem
from pytest_rag.benchmarks.golden.names import CLEAR, RECORDED, VAGUE, first_named, keys, role_in
from pytest_rag.model.dataset import Dataset
from pytest_rag.model.report import REPORT_FORMAT
from pytest_rag.model.response import Context, Response
from pytest_rag.reading.cells import as_flag, as_list, as_text, is_blank, unpacked
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.records import Record
from pytest_rag.reading.tables import read_table
from pytest_rag.reading.trec import is_run, rank_hits, read_run

# Where a file has two names for one thing, the earlier wins: `answer` may be the gold.
_COLUMNS = {
    "id": CLEAR["id"] + VAGUE["id"],
    "question": CLEAR["question"] + VAGUE["question"],
    "history": CLEAR["history"],
    "answer": RECORDED["answer"] + keys("answer"),
    "contexts": RECORDED["contexts"],
    "doc_ids": RECORDED["doc_ids"],
    "citations": keys("citations"),
    "abstained": keys("abstained"),
    "tokens": keys("tokens total_tokens"),
    "cost": keys("cost token_cost"),
    "metadata": keys("metadata"),
}
_role_of = partial(role_in, _COLUMNS)
_REPORTED = [role for role in _COLUMNS if role != "doc_ids"]


def read_recording(path: Path, dataset: Dataset, findings: Findings) -> list[Record]:
    if is_run(path):
        return [_ranking(topic, hits) for topic, hits in read_run(path, findings).items()]
    layout = partial(_known_layout, dataset=dataset, findings=findings)
    return list(read_table(path, _role_of, findings, layout=layout))


def columns_among(names: Iterable[str]) -> dict[str, str]:
    return first_named(_COLUMNS, names)


def response_in(cells: dict[str, Any]) -> Response | None:
    """None if the row records no response. `cells` are keyed by what they hold."""
    answer = cells.get("answer")
    abstained = as_flag(cells.get("abstained"))
    texts, ids = (_listed(cells.get(role)) for role in ("contexts", "doc_ids"))
    is_null = "answer" in cells and is_blank(answer) and not isinstance(answer, str)
    if is_null and not (texts or ids or abstained):
        return None
    metadata = unpacked(cells.get("metadata"))
    try:
        return Response(
            answer if isinstance(answer, str) else as_text(answer),
            _contexts(texts, ids),
            citations=[_citation(each) for each in as_list(cells.get("citations"))],
            abstained=abstained,
            tokens=as_text(cells.get("tokens")) or None,
            cost=as_text(cells.get("cost")) or None,
            metadata=metadata if isinstance(metadata, dict) else {},
        )
    except ValidationError as error:
        field, cause, _ = validation_problem(error)
        raise ValueError(f"can't be read as {field.partition('.')[0]}: {cause}") from None


def _listed(cell: object) -> list[Any]:
    """A blank item keeps its rank."""
    return cell if isinstance(cell, list) else as_list(cell)


def _contexts(texts: list[Any], ids: list[Any]) -> list[Any]:
    if not ids or not all(isinstance(text, str) for text in texts):
        return texts
    if texts and len(texts) != len(ids):
        raise ValueError(f"lists {len(ids)} ids for {len(texts)} contexts; give one for each")
    return [
        Context(text, as_text(doc_id)) for text, doc_id in zip_longest(texts, ids, fillvalue="")
    ]


def _citation(item: object) -> object:
    return item if isinstance(item, list | tuple) else as_text(item)


def _known_layout(
    document: dict[str, Any], dataset: Dataset, findings: Findings
) -> Iterable[Record] | None:
    if "format" in document and isinstance(document.get("suites"), list):
        return _from_report(document, dataset, findings)
    if document.keys() <= {"answer", "sp", "evidence"} and _all_are(dict, document.values()):
        return _from_hotpotqa(document.get("answer", {}), document.get("sp", {}))
    if any(_role_of(str(name)) for name in document):
        return None
    values = list(document.values())
    if _all_are(list, values) and _all_are(int, (item for each in values for item in each)):
        return _from_positions(document, dataset, findings)
    if _all_are(list, values) and _all_are(str, (item for each in values for item in each)):
        return (_keyed(key, retrieved_ids=ids) for key, ids in document.items())
    if _all_are(dict, values) and _all_are(
        int | float, (s for hits in values for s in hits.values())
    ):
        return (_ranking(key, rank_hits(hits)) for key, hits in document.items())
    if not any(isinstance(value, list | dict) for value in values):
        # SQuAD 2.0's predictions abstain with an empty string.
        may_abstain = any(not case.answerable for case in dataset.cases)
        return (
            _keyed(key, answer=answer, abstained=True if may_abstain and answer == "" else None)
            for key, answer in document.items()
        )
    return None


def _all_are(kind: Any, values: Iterable[object]) -> bool:
    return all(isinstance(value, kind) for value in values)


def _keyed(key: str, **cells: object) -> Record:
    return Record(f"the entry {some([repr(key)])}", {"id": key, **cells})


def _ranking(topic: str, hits: list[tuple[str, float]]) -> Record:
    return _keyed(topic, contexts=[{"doc_id": doc_id, "score": score} for doc_id, score in hits])


def _from_hotpotqa(answers: dict[str, Any], facts: dict[str, Any]) -> Iterator[Record]:
    for key in answers | facts:
        yield _keyed(key, answer=answers.get(key, ""), citations=facts.get(key))


def _from_positions(
    positions: dict[str, list[int]], dataset: Dataset, findings: Findings
) -> Iterator[Record]:
    """Beam Retrieval's: positions in each question's own list of paragraphs."""
    for case in dataset.cases:
        if case.id not in positions:
            continue
        if case.corpus != case.id:
            raise findings.error(
                "its numbers are read as positions among each question's own paragraphs, "
                "so it needs a benchmark such as 'hotpotqa(corpus=per-question)'. "
                "If they are documents' ids, put them in quotes."
            )
        documents = list(dataset.corpora[case.id])
        if not all(0 <= at < len(documents) for at in positions[case.id]):
            findings.problems.append(
                f"the entry {case.id!r} names a paragraph that is not among its {len(documents)}"
            )
            continue
        chosen = (documents[at] for at in positions[case.id])
        yield _keyed(case.id, contexts=[Context(each.text, each.id) for each in chosen])
    known = {case.id for case in dataset.cases}
    yield from (_keyed(key, contexts=[]) for key in positions if key not in known)


def _from_report(report: dict[str, Any], dataset: Dataset, findings: Findings) -> list[Record]:
    if report["format"] != REPORT_FORMAT:
        raise findings.error("it is a report of another format. Upgrade pytest-rag.")
    try:
        suites = {suite["id"]: _responses_of(suite) for suite in report["suites"]}
        same = [s["id"] for s in report["suites"] if s["benchmark"]["name"] == dataset.info.name]
    except (KeyError, TypeError, AttributeError):
        raise findings.error("it is not a whole report.json. Name one that a run wrote.") from None
    candidates = same or list(suites)
    if any(suites[other] != suites[candidates[0]] for other in candidates[1:]):
        raise findings.error(
            f"it holds several suites' responses ({some(candidates)}). Name the report of a run "
            "with one of them, chosen with -k."
        )
    return suites[candidates[0]] if candidates else []


def _responses_of(suite: dict[str, Any]) -> list[Record]:
    return [
        Record(
            f"the case {case['id']!r}",
            {**{role: case.get(role) for role in _REPORTED}, "inputs": case.get("inputs", {})},
        )
        for case in suite["cases"]
    ]
