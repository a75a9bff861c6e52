"""What each run measured, for trends across commits."""

import json
import sqlite3

from pydantic import ValidationError

from pytest_rag.base.text import well_formed
from pytest_rag.model.base import Frozen
from pytest_rag.model.report import Counts, MetricSummary, Report, RunInfo, Suite, Verdict
from pytest_rag.model.result import Status
from pytest_rag.store.database import Store, decoded

MOST_ENTRIES = 5_000
MOST_CASE_BYTES = 32 * 2**20


class Entry(Frozen):
    """One suite in one run."""

    suite: str
    run: RunInfo
    fingerprint: str
    """Of the benchmark's data."""
    verdict: Verdict
    headline: str | None
    counts: Counts
    metrics: dict[str, MetricSummary]


class Outcome(Frozen):
    """One case in one entry."""

    status: Status
    scores: dict[str, float | None]


def record(store: Store, report: Report) -> None:
    """Add the suites in which a case ran, and forget the oldest of what is over the bounds."""
    added = [
        (well_formed(suite.id), _summary(suite, report.run), _outcomes(suite))
        for suite in report.suites
        if any(case.status != "not_run" for case in suite.cases)
    ]

    def add(database: sqlite3.Connection) -> None:
        for suite_id, summary, cases in added:
            entry = database.execute(
                "INSERT INTO history (run, suite, summary) VALUES (?, ?, ?)",
                [report.run.id, suite_id, summary],
            ).lastrowid
            database.execute(
                "INSERT INTO history_cases VALUES (?, ?, ?)", [entry, len(cases), cases]
            )
        _trim(database)

    if added:
        store.transact(add)


def entries(store: Store) -> dict[int, Entry]:
    """By their ids, oldest first."""

    def read(database: sqlite3.Connection) -> dict[int, Entry]:
        rows = database.execute("SELECT id, summary FROM history ORDER BY id").fetchall()
        try:
            return {entry_id: Entry.model_validate(decoded(text)) for entry_id, text in rows}
        except ValidationError as error:
            raise sqlite3.DatabaseError("malformed history") from error

    return store.use(read)


def outcome(store: Store, entry_id: int, case_id: str) -> Outcome | None:
    """None if the case did not run then, or that run's cases are no longer kept."""

    def read(database: sqlite3.Connection) -> Outcome | None:
        row = database.execute("SELECT cases FROM history_cases WHERE id = ?", [entry_id])
        for (text,) in row.fetchall():
            if found := decoded(text).get(case_id):
                return Outcome(status=found[0], scores=found[1])
        return None

    return store.use(read)


def _summary(suite: Suite, run: RunInfo) -> str:
    entry = Entry(
        suite=suite.id,
        # A command line can hold anything, secrets too.
        run=run.model_copy(update={"rerun": []}),
        fingerprint=suite.benchmark.fingerprint,
        verdict=suite.verdict,
        headline=suite.headline,
        counts=suite.counts,
        metrics=suite.metrics,
    )
    return json.dumps(entry.model_dump())


def _outcomes(suite: Suite) -> str:
    cases = {
        case.id: (case.status, {name: score.value for name, score in case.scores.items()})
        for case in suite.cases
        if case.status != "not_run"
    }
    return json.dumps(cases, separators=(",", ":"))


def _trim(database: sqlite3.Connection) -> None:
    database.execute(
        "DELETE FROM history WHERE id <= (SELECT max(id) FROM history) - ?", [MOST_ENTRIES]
    )
    database.execute(
        """DELETE FROM history_cases WHERE id < (SELECT min(id) FROM history) OR id IN (
            SELECT id FROM (
                SELECT id, sum(size) OVER (ORDER BY id DESC) - size AS newer FROM history_cases
            ) WHERE newer >= ?
        )""",
        [MOST_CASE_BYTES],
    )
