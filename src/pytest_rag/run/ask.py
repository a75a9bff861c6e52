"""One question put to the system: timed, retried, and kept for a resumed run."""

from __future__ import annotations

import json
import threading
import time
import traceback
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pytest_rag.base.calls import Timeout, call, run
from pytest_rag.base.redaction import TAG, Redactor
from pytest_rag.base.text import clip, well_formed
from pytest_rag.model.case import Case
from pytest_rag.model.ranking import ranked
from pytest_rag.model.response import Response
from pytest_rag.run.job import Job
from pytest_rag.store.responses import Replies
from pytest_rag.systems.adapter import System
from pytest_rag.systems.responses import UnknownShape

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0
_LEAST_TIME_TO_READ = 0.05
_FRAMES_SHOWN = 6
_LONGEST_MESSAGE = 2000
_PACKAGE = Path(__file__).parent.parent


@dataclass(frozen=True, slots=True)
class Reply:
    response: Response
    latency: float | None
    is_answer: bool
    """False where the system was asked only to retrieve."""
    is_reused: bool = False
    """An earlier run paid for it."""


@dataclass(frozen=True, slots=True)
class NoReply:
    cause: str
    exception: BaseException | None = None


class Asker:
    def __init__(self, job: Job, kept: Replies | None, recalls: bool) -> None:
        self._job = job
        self._kept = kept
        self._recalls = recalls
        self.has_timed_out = False

    def recall(self, case: Case, repeat: int) -> Reply | None:
        """The reply that a killed run, or another worker, has already paid for."""
        if not (self._kept and self._recalls):
            return None
        stored = self._kept.get(Redactor().name(case.id), repeat)
        if stored is None:
            return None
        latency, is_answer, fields = json.loads(stored)
        response = Response(**fields)
        if TAG in stored:
            response = Redactor().untagged(response)
        if TAG in response.answer:  # Its variable is no longer set.
            return None
        return Reply(response, latency, is_answer, self._kept.is_resumed)

    def ask(
        self, system: System, case: Case, repeat: int, stop: threading.Event
    ) -> Reply | NoReply:
        reply = self._attempt(system, case)
        for retry in range(self._job.retries):
            if isinstance(reply, Reply) or isinstance(reply.exception, UnknownShape):
                break
            if stop.wait(min(_FIRST_PAUSE * 2 ** min(retry, 10), _LONGEST_PAUSE)):
                break
            reply = self._attempt(system, case)
        if self._kept and isinstance(reply, Reply):
            self._keep(self._kept, case, repeat, reply)
        return reply

    def _keep(self, kept: Replies, case: Case, repeat: int, reply: Reply) -> None:
        redactor, response = Redactor(), reply.response
        if response.metadata:
            response = response.model_copy(update={"metadata": as_json_data(response.metadata)})
        masked = redactor.masked(redactor.tagged(response))
        if masked is response or self._scores_alike(case, response, redactor.untagged(masked)):
            stored = f"[{reply.latency!r},{reply.is_answer:d},{masked.model_dump_json()}]"
            kept.put(redactor.name(case.id), repeat, stored)

    def _scores_alike(self, case: Case, one: Response, other: Response) -> bool:
        """What is masked for its shape can't be put back, and a metric may need it."""
        first, second = (ranked(case, r.contexts, self._job.doc_match, None) for r in (one, other))
        return one.answer == other.answer and first == second

    def _attempt(self, system: System, case: Case) -> Reply | NoReply:
        request, timeout = system.request(case), self._job.timeout
        started = time.perf_counter()
        try:
            reply = run(call(request, timeout))
            if timeout is None or isinstance(reply, str | Response):
                response = system.understand(reply)
            else:  # It may be a stream that has yet to be read.
                left = max(timeout - (time.perf_counter() - started), _LEAST_TIME_TO_READ)
                response = run(call(partial(system.understand, reply), left))
        except Timeout:
            self.has_timed_out = True
            return NoReply(f"The system gave no reply within {timeout:g} s.")
        except UnknownShape as error:
            return NoReply(str(error), error)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it becomes the case's error
            return NoReply(describe("The system", error), error)
        latency = time.perf_counter() - started if self._job.is_live else None
        return Reply(response, latency, not system.retrieves_only)


def describe(subject: str, error: BaseException) -> str:
    """What was raised and where, without the arguments and source that could show a key."""
    frames = [
        f"\n  at {Path(frame.f_code.co_filename).name}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if _PACKAGE not in Path(frame.f_code.co_filename).parents
        and not frame.f_globals.get("__name__", "").startswith("concurrent.")
    ]
    if len(frames) > _FRAMES_SHOWN:
        frames[_FRAMES_SHOWN // 2 : -_FRAMES_SHOWN // 2] = ["\n  ..."]
    message = clip(f"{type(error).__name__}: {error}".removesuffix(": "), _LONGEST_MESSAGE)
    return well_formed(f"{subject} raised {message}{''.join(frames)}")


def as_json_data(metadata: dict[str, Any]) -> Any:
    try:
        text = json.dumps(metadata, default=repr, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        return {"unreadable": f"the metadata is not JSON data: {error}"}
    return json.loads(well_formed(text), parse_constant=lambda _: None)
