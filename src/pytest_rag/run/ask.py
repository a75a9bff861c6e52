"""Step 2, ask: one case put to the system, with a timeout and retries."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pytest_rag.base import calls
from pytest_rag.base.errors import describe_exception, original
from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import well_formed
from pytest_rag.metrics.definition import Attempt
from pytest_rag.metrics.text.phrases import forbidden_in
from pytest_rag.model.case import Case
from pytest_rag.model.replay import Calls
from pytest_rag.model.response import Response
from pytest_rag.replay.recorder import Recorder
from pytest_rag.run.replay import Replay
from pytest_rag.settings.values import Settings
from pytest_rag.systems.adapter import System
from pytest_rag.systems.responses import UnknownShape
from pytest_rag.systems.streams import Received

_POOL = "system"
_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0
_LEAST_TIME_TO_READ = 0.05
_FRAMES_SHOWN = 6
_LONGEST_MESSAGE = 2000
_PACKAGE = Path(__file__).parent.parent


@dataclass(frozen=True, slots=True)
class NoResponse:
    message: str
    exception: BaseException | None = None
    leaked: Sequence[str] = ()
    calls: Calls | None = None


class Asker:
    def __init__(self, settings: Settings, replay: Replay | None = None) -> None:
        self.has_timed_out = False
        self._settings = settings
        self._replay = replay

    async def ask(
        self, system: System, case: Case, repeat: int, stop: threading.Event
    ) -> Attempt | NoResponse:
        streamed: list[str] = []
        recorder = self._replay.of_call(case, repeat, None) if self._replay else None
        outcome = await self._try(system, case, repeat, streamed, recorder)
        for retry in range(self._settings.retries):
            if isinstance(outcome, Attempt) or isinstance(outcome.exception, UnknownShape):
                break
            pause = min(_FIRST_PAUSE * 2 ** min(retry, 10), _LONGEST_PAUSE)
            if await calls.call(partial(stop.wait, pause)):
                break
            streamed.append("\n")
            recorder = self._replay.of_call(case, repeat, recorder) if self._replay else None
            outcome = await self._try(system, case, repeat, streamed, recorder)
        if recorder:
            outcome = _with_calls(outcome, recorder)
        if isinstance(outcome, NoResponse) and (secrets := case.query.secrets):
            outcome = replace(outcome, message=Redactor(secrets).message(outcome.message))
        # A user would have seen it, although it was then taken back or the stream broke.
        leaked = forbidden_in("".join(streamed), case) if case.must_not_contain else []
        return replace(outcome, leaked=leaked) if leaked else outcome

    async def _try(
        self,
        system: System,
        case: Case,
        repeat: int,
        streamed: list[str],
        recorder: Recorder | None,
    ) -> Attempt | NoResponse:
        timeout = self._settings.timeout
        try:
            with recorder or nullcontext():
                response, latency, first_token = await _receive(system, case, timeout, streamed)
        except calls.Timeout:
            self.has_timed_out = True
            return NoResponse(f"The system gave no response within {timeout:g} s.")
        except UnknownShape as error:
            return NoResponse(str(error), error)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it becomes the case's error
            return NoResponse(describe_raise("The system", error), original(error))
        has_answer = not system.retrieves_only
        if self._settings.answers:  # The latency of a recorded answer would be that of a lookup.
            return Attempt(case, response, None, repeat, has_answer)
        return Attempt(case, response, latency, repeat, has_answer, first_token=first_token)


def _with_calls(outcome: Attempt | NoResponse, recorder: Recorder) -> Attempt | NoResponse:
    made = recorder.calls()
    if isinstance(outcome, Attempt):
        if made.replayed:
            outcome = replace(outcome, latency=None, first_token=None)
        if outcome.response.tokens is None:
            response = outcome.response.model_copy(update={"tokens": recorder.tokens})
            outcome = replace(outcome, response=response)
    return replace(outcome, calls=made)


async def _receive(
    system: System, case: Case, timeout: float | None, streamed: list[str]
) -> tuple[Response, float, float]:
    """The response, the seconds until its end, and those until its first text."""
    request, read = system.request(case), partial(system.read, streamed=streamed)
    if not system.is_async:
        request = partial(_call_and_read, request, partial(read, timeout=timeout))
    returned, seconds = await calls.timed_call(request, timeout, _POOL)
    if isinstance(returned, str | Response):
        returned = read(returned, None)
    # An async call may give a stream, and reading it is part of the call.
    while not isinstance(returned, Received):
        left = timeout and max(timeout - seconds, _LEAST_TIME_TO_READ)
        returned, more = await calls.timed_call(partial(read, returned, left), left, _POOL)
        seconds += more
    return returned.response, seconds, max(seconds - returned.since_first_text, 0.0)


def _call_and_read(request: Callable[[], object], read: Callable[[object], object]) -> object:
    """In one call, since a lazy result such as a database cursor may be bound to its thread."""
    return read(request())


def describe_raise(subject: str, error: BaseException) -> str:
    """What was raised and where, without the arguments and source that could show a key."""
    frames = [
        f"\n  at {Path(frame.f_code.co_filename).name}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(original(error).__traceback__)
        if _PACKAGE not in Path(frame.f_code.co_filename).parents
        and not frame.f_globals.get("__name__", "").startswith("concurrent.")
    ]
    if len(frames) > _FRAMES_SHOWN:
        frames[_FRAMES_SHOWN // 2 : -_FRAMES_SHOWN // 2] = ["\n  ..."]
    message = describe_exception(error, _LONGEST_MESSAGE)
    return well_formed(f"{subject} raised {message}{''.join(frames)}")
