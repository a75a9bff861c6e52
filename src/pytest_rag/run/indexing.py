"""Gets each system to hold the right corpus, indexing no more often than it must."""

from __future__ import annotations

import json
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from pytest_rag.base import calls
from pytest_rag.base.files import ensure_untracked_folder, replacing, unwritable
from pytest_rag.base.redaction import Redactor
from pytest_rag.model.base import digest
from pytest_rag.model.corpus import Corpus
from pytest_rag.run.ask import describe_raise
from pytest_rag.systems.adapter import System

_STATE_FORMAT = 1
_FIRST_WORD_AFTER = 3.0
_LATER_WORDS_EVERY = 15.0


@dataclass(frozen=True)
class _Indexed:
    corpus: Corpus
    failure: str | None


class Indexes:
    """One for a process, since suites may share a system."""

    def __init__(self, cache_dir: Path, run_id: str, say: Callable[[str], None]) -> None:
        self._cache_dir = cache_dir
        self._run_id = run_id
        self._say = say
        self._indexed: dict[int, _Indexed] = {}
        self._pinned: list[object] = []

    def holds(self, system: System, corpus: Corpus) -> bool:
        indexed = self._indexed.get(id(system.target))
        return indexed is not None and indexed.corpus is corpus

    def ensure(
        self, system: System, corpus: Corpus, reuse: bool, turn: str | None = None
    ) -> str | None:
        """Why the system does not hold the corpus, if it does not. A failure is not retried.

        Of the processes that give the same `turn`, one indexes before the others begin.
        """
        if not self.holds(system, corpus):
            if self._indexed.pop(id(system.target), None) is None:
                self._watch(system.target)
            name = digest([type(system.target).__qualname__, system.origin])
            home = self._cache_dir / "indexes" / name
            if system.attach:
                failure = self._share(system, corpus, home, reuse)
            else:
                own = corpus.housed_in(Path(self._scratch.name, name))
                with nullcontext() if turn is None else self._one_first(home, digest(turn)):
                    failure = self._call(system, "index", own)
            self._indexed[id(system.target)] = _Indexed(corpus, failure)
        return self._indexed[id(system.target)].failure

    def close(self) -> None:
        self._indexed.clear()
        if "_scratch" in vars(self):
            self._scratch.cleanup()

    def _watch(self, target: object) -> None:
        """A system whose fixture has ended may free its model, and another may then get its id."""
        try:
            weakref.finalize(target, self._indexed.pop, id(target), None)
        except TypeError:
            self._pinned.append(target)

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="pytest-rag-", ignore_cleanup_errors=True)

    def _share(self, system: System, corpus: Corpus, home: Path, reuse: bool) -> str | None:
        """The lock dies with its holder, and only a finished index leaves a state file."""
        corpus = corpus.housed_in(home)
        state_file = home / f"{corpus.key}.json"
        with self._locked(home, corpus.key):
            run_id, failure = _state(state_file)
            if not (run_id == self._run_id or (reuse and run_id and not failure)):
                state_file.unlink(missing_ok=True)
                shutil.rmtree(corpus.directory)
                failure = self._call(system, "index", corpus)
                self._write_state(state_file, failure)
                return failure
        return failure or self._call(system, "attach", corpus)

    @contextmanager
    def _one_first(self, home: Path, name: str) -> Iterator[None]:
        """So that the others can replay its calls, and neither pay nor get other replies."""
        state_file = home / f"{name}.first.json"
        with self._locked(home, name) as lock:
            if _state(state_file)[0] == self._run_id:
                lock.close()
            else:
                self._write_state(state_file, None)
            yield

    def _locked(self, home: Path, name: str) -> ExitStack:
        from filelock import FileLock

        held = ExitStack()
        try:
            ensure_untracked_folder(self._cache_dir)
            home.mkdir(parents=True, exist_ok=True)
            with self._progress("waiting for another process to index"):
                held.enter_context(FileLock(home / f"{name}.lock"))
        except OSError as error:
            raise unwritable(home, error) from error
        return held

    def _write_state(self, path: Path, failure: str | None) -> None:
        with replacing(path) as stream:
            json.dump({"format": _STATE_FORMAT, "run": self._run_id, "failure": failure}, stream)

    def _call(self, system: System, method: str, corpus: Corpus) -> str | None:
        with self._progress(f"the system's {method} is at work"):
            try:
                calls.run(calls.call(partial(getattr(system, method), corpus)))
            except (Exception, SystemExit) as error:  # noqa: BLE001 - its cases' error
                return Redactor().message(describe_raise(f"The system's {method}", error))
        return None

    @contextmanager
    def _progress(self, activity: str) -> Iterator[None]:
        started, done = time.monotonic(), threading.Event()

        def keep_saying() -> None:
            pause = _FIRST_WORD_AFTER
            while not done.wait(pause):
                self._say(f"pytest-rag: {activity} ({time.monotonic() - started:.0f} s)")
                pause = _LATER_WORDS_EVERY

        threading.Thread(target=keep_saying, daemon=True).start()
        try:
            yield
        finally:
            done.set()


def _state(path: Path) -> tuple[str | None, str | None]:
    """The run that last indexed, and how it failed. An unreadable file is as good as none."""
    try:
        state = json.loads(path.read_text(encoding="utf-8"))
        return state["run"], state["failure"]
    except (OSError, ValueError, KeyError, TypeError):
        return None, None
