"""The system's responses, kept until their run is whole, so that it can be resumed."""

import json
import sqlite3
import time
from collections.abc import Mapping

from pytest_rag.base.errors import UsageError
from pytest_rag.model.base import digest
from pytest_rag.store.database import DAY, Store, decoded

KEPT_FOR = 14 * DAY
ENV_FILE = "the env file"
"""The part of a run's inputs that the first release did not store."""

_OTHER_RUNS_KEPT = 2

# The values of the column `resumable`, beside 0.
_UNFINISHED, _ENDED_WITH_GAPS = 1, 2


def part_key(key: str) -> str:
    """A run of some cases keeps its responses apart, so that a whole run's are not lost."""
    return f"{key} part"


class SavedResponses:
    """One suite's responses. The schema calls one run of one suite a sitting."""

    def __init__(self, store: Store, key: str) -> None:
        self._store = store
        self._key = key
        self._sitting: int | None = None

    def begin(
        self, run_id: str, inputs: Mapping[str, str], resume: bool, is_part: bool = False
    ) -> None:
        """Every worker of a run calls it. Only the first call changes anything."""
        whole, part = self._key, part_key(self._key)
        # The values are settings, which may hold secrets.
        hashed = {name: digest(value) for name, value in inputs.items()}

        def work(database: sqlite3.Connection) -> int:
            own = [_sitting_of(key, run_id) for key in (whole, part)]
            for (sitting,) in database.execute("SELECT id FROM sittings WHERE id IN (?, ?)", own):
                return int(sitting)
            _expire(database)
            earlier = {
                key: found
                for key in (whole, part)
                if resume and (found := self._to_resume(database, key, hashed))
            }
            key = part if is_part and whole not in earlier else whole
            sitting = _sitting_of(key, run_id)
            for found in earlier.values():
                database.execute(
                    "UPDATE OR REPLACE replies SET sitting = ? WHERE sitting = ?", [sitting, found]
                )
            for replaced in {key, part}:
                _make_room(database, replaced, hashed, keep_others=not resume)
            database.execute(
                "INSERT INTO sittings VALUES (?, ?, ?, ?, ?)",
                [sitting, digest(key), time.time(), json.dumps(hashed), _UNFINISHED],
            )
            return sitting

        self._sitting = self._store.transact(work)

    def get(self, case_id: str, repeat: int) -> str | None:
        found = self._store.rows(
            "SELECT reply FROM replies WHERE sitting = ? AND case_id = ? AND repeat = ?",
            (self._sitting, case_id, repeat),
        )
        return found[0][0] if found else None

    def put(self, case_id: str, repeat: int, response_json: str) -> None:
        """Once it returns, the response outlives a kill."""
        self._store.change(
            "INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?)",
            (self._sitting, case_id, repeat, response_json),
        )

    def _to_resume(
        self, database: sqlite3.Connection, key: str, inputs: dict[str, str]
    ) -> int | None:
        sittings = _sittings_with_responses(database, key)
        for sitting, stored, _ in sittings:
            if not _differences(decoded(stored), inputs):
                return sitting
        if not sittings:
            return None
        _, stored, state = sittings[0]
        changed = ", ".join(_differences(decoded(stored), inputs))
        if state == _UNFINISHED:
            raise UsageError(
                f"Can't resume {self._key}: the unfinished run differs in {changed}. "
                "Restore that, or leave out --rag-resume to start again."
            )
        self._store.notices.append(
            f"The earlier responses of {self._key} were not reused: that run differs in {changed}."
        )
        return None


def _differences(earlier: dict[str, str], inputs: dict[str, str]) -> list[str]:
    names = earlier.keys() | (inputs.keys() - {ENV_FILE})
    return sorted(name for name in names if earlier.get(name) != inputs.get(name))


def _sittings_with_responses(database: sqlite3.Connection, key: str) -> list[tuple[int, str, int]]:
    """The id, inputs and state of each, the latest first."""
    return database.execute(
        "SELECT id, identity, resumable FROM sittings WHERE suite = ? AND resumable "
        "AND EXISTS (SELECT 1 FROM replies WHERE sitting = sittings.id) ORDER BY started DESC",
        [digest(key)],
    ).fetchall()


def _make_room(
    database: sqlite3.Connection, key: str, inputs: dict[str, str], keep_others: bool
) -> None:
    """A trial with other settings must not cost the responses of the run that is to be resumed."""
    others = [
        sitting
        for sitting, stored, _ in _sittings_with_responses(database, key)
        if keep_others and _differences(decoded(stored), inputs)
    ]
    found = database.execute("SELECT id FROM sittings WHERE suite = ?", [digest(key)])
    for (sitting,) in found.fetchall():
        _end(database, sitting, keep=sitting in others[:_OTHER_RUNS_KEPT])


def finish(store: Store, run_id: str, needed: Mapping[str, bool]) -> None:
    """Drop the responses that no run needs: nothing can tell whether a system has changed since."""

    def work(database: sqlite3.Connection) -> None:
        for key, is_needed in needed.items():
            _end(database, _sitting_of(key, run_id), keep=is_needed)

    if needed:
        store.transact(work)


def _sitting_of(key: str, run_id: str) -> int:
    # Not a counter: that would start again, and clash, if the file were replaced mid-run.
    return int(digest([key, run_id]), 16) >> 1


def _end(database: sqlite3.Connection, sitting: int, keep: bool) -> None:
    """The sitting's own row stays, or a late worker of it would pass for a new run."""
    if not keep:
        database.execute("DELETE FROM replies WHERE sitting = ?", [sitting])
    database.execute(
        "UPDATE sittings SET resumable = ? WHERE resumable AND id = ?",
        [_ENDED_WITH_GAPS if keep else 0, sitting],
    )


def _expire(database: sqlite3.Connection) -> None:
    database.execute("DELETE FROM sittings WHERE started < ?", [time.time() - KEPT_FOR])
    database.execute("DELETE FROM replies WHERE sitting NOT IN (SELECT id FROM sittings)")
