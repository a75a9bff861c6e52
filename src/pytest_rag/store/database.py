"""One SQLite file, shared by threads and processes, that is replaced when it is damaged."""

from __future__ import annotations

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, TypeVar

from pytest_rag.base.errors import UsageError
from pytest_rag.base.files import ensure_untracked_folder
from pytest_rag.store.schema import MIGRATIONS

T = TypeVar("T")

FILE_NAME = "store.sqlite3"
DAY = 24 * 60 * 60

_LONGEST_WAIT = 60
_WASTE_WORTH_A_VACUUM = 4 * 2**20
_SIGNS_OF_DAMAGE = (
    "malformed",
    "not a database",
    "unsupported file format",
    "no such table",
    "no such column",
    "has no column",
    "already exists",
    "Could not decode",
)


class Store:
    """Making one touches no file. It opens at its first use, and again after `close`."""

    def __init__(self, cache_dir: Path, notices: list[str] | None = None) -> None:
        self.folder = cache_dir.absolute()
        self.path = self.folder / FILE_NAME
        self.notices = [] if notices is None else notices
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    def open(self) -> None:
        """Raise now whatever the first use would raise."""
        self.use(lambda _: None)

    def rows(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        return self.use(lambda database: database.execute(statement, values).fetchall())

    def change(self, statement: str, values: Sequence[object] = ()) -> int:
        """Commit one statement, and count the rows that it changed."""
        return self.use(lambda database: database.execute(statement, values).rowcount)

    def transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do all of the work or none of it, while no other process writes."""
        return self.use(lambda database: _in_transaction(database, work))

    def use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """If the file proves damaged, the work is done again on an empty one."""
        try:
            # Before the lock: a system call gives up the GIL, and every other thread would wait.
            inode = _inode(self.path)
            with self._lock:
                try:
                    return work(self._connected(inode))
                except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                    if not _is_damage(error):
                        raise
                    self._set_aside(error)
                    return work(self._connected(None))
        except (sqlite3.OperationalError, OSError) as error:
            raise UsageError(
                f"Can't use the cache in {self.folder}: {_cause(error)}. Free some space, "
                "or name a folder that can be written with --rag-cache-dir."
            ) from error

    def close(self) -> None:
        with self._lock:
            if self._connection is None:
                return
            try:
                _shrink(self._connection)
            except sqlite3.DatabaseError as error:
                self.notices.append(f"The cache {self.path} could not be compacted: {error}.")
            finally:
                self._disconnect()

    def _connected(self, inode: int | None) -> sqlite3.Connection:
        # Another process may have set the file aside, or someone may have deleted it.
        if self._connection is None or self._inode != inode:
            self._disconnect()
            ensure_untracked_folder(self.folder)
            with self._exclusive():
                try:
                    self._connection = _open(self.path)
                finally:
                    self._inode = _inode(self.path)
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _set_aside(self, error: Exception) -> None:
        aside = self.path.with_suffix(".damaged")
        with self._exclusive():
            self._disconnect()
            if self._inode != _inode(self.path):
                return  # Another process was first.
            for companion in ("-wal", "-shm", "-journal"):
                Path(f"{self.path}{companion}").unlink(missing_ok=True)
            self.path.replace(aside)
        self.notices.append(
            f"The cache {self.path} was damaged ({error}), so it was set aside as {aside.name} "
            "and an empty one was started."
        )

    def _exclusive(self) -> AbstractContextManager[object]:
        """SQLite's own locks cover neither the switch to WAL nor the renaming of its file."""
        from filelock import FileLock

        return FileLock(self.folder / "store.lock", timeout=_LONGEST_WAIT)


def decoded(text: str) -> Any:
    """JSON from a column. Inside `Store.use`, text that doesn't parse counts as damage."""
    try:
        return json.loads(text)
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("malformed JSON") from error


def _open(path: Path) -> sqlite3.Connection:
    with ExitStack() as on_failure:
        database = sqlite3.connect(
            path, timeout=_LONGEST_WAIT, isolation_level=None, check_same_thread=False
        )
        on_failure.callback(database.close)
        found = _pragma(database, "user_version")
        if found > len(MIGRATIONS):
            raise UsageError(
                f"The cache {path} has format {found}, and this release of pytest-rag reads up "
                f"to {len(MIGRATIONS)}. Upgrade it, or name another folder with --rag-cache-dir."
            )
        database.execute("PRAGMA journal_mode = WAL")
        # A commit then outlives its process with no fsync; only checkpoints wait for the disk.
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("PRAGMA wal_autocheckpoint = 4000")
        # It writes even when there is nothing to migrate, so a read-only file shows at once.
        _in_transaction(database, _migrate)
        on_failure.pop_all()
    return database


def _migrate(database: sqlite3.Connection) -> None:
    for statements in MIGRATIONS[_pragma(database, "user_version") :]:
        for statement in statements:
            database.execute(statement)
    database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _in_transaction(database: sqlite3.Connection, work: Callable[[sqlite3.Connection], T]) -> T:
    with database:
        database.execute("BEGIN IMMEDIATE")
        return work(database)


def _shrink(database: sqlite3.Connection) -> None:
    free = _pragma(database, "freelist_count")
    mostly_free = 2 * free > _pragma(database, "page_count")
    if mostly_free and free * _pragma(database, "page_size") > _WASTE_WORTH_A_VACUUM:
        database.execute("VACUUM")


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])


def _inode(path: Path) -> int | None:
    try:
        return os.stat(path).st_ino  # noqa: PTH116 - it runs before every statement
    except (FileNotFoundError, NotADirectoryError):
        return None


def _is_damage(error: Exception) -> bool:
    # Python 3.10 has no error codes, and can't even decode a message that quotes damaged bytes.
    if type(error) in (sqlite3.DatabaseError, UnicodeDecodeError):
        return True
    return any(sign in str(error) for sign in _SIGNS_OF_DAMAGE)


def _cause(error: Exception) -> str:
    if isinstance(error, (FileExistsError, NotADirectoryError)):
        return "a file is in the place of the folder"
    return str(getattr(error, "strerror", None) or error).rstrip(".")
