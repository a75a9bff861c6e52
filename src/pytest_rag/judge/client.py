"""Asks the judge: the cache first, and the server only for what the cache lacks."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from concurrent.futures import Future
from functools import cached_property

from pytest_rag.base import calls
from pytest_rag.base.errors import Halt, UsageError
from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import well_formed
from pytest_rag.base.threads import in_thread
from pytest_rag.judge import KEY_VARIABLE
from pytest_rag.judge.endpoint import Endpoint, JudgeOptions, find_endpoint
from pytest_rag.judge.errors import LONGEST_PAUSE, NO_JUDGE
from pytest_rag.judge.limits import Clock, Limits
from pytest_rag.judge.reply import M, extract_verdict
from pytest_rag.judge.request import Dialect, Messages, Question, schema_text
from pytest_rag.judge.server import Server
from pytest_rag.model.replay import Recording
from pytest_rag.model.score import JudgeUsage
from pytest_rag.replay.recorder import Recorder, current_recorder
from pytest_rag.store.database import Store
from pytest_rag.store.replies import CachedReply, ReplyCache

__all__ = ["Judge", "JudgeOptions"]

_OWN_FIELDS = ("model", "messages", "stream", "n")
_Found = tuple[M, CachedReply, JudgeUsage]


class Judge:
    """Cheap to make, and safe to share between threads."""

    def __init__(
        self, options: JudgeOptions, store: Store, run_id: str, *, clock: Clock | None = None
    ) -> None:
        self.options = options
        self._store = store
        self._cache = ReplyCache(store)
        self._limits = Limits(options, store, run_id, clock or Clock())
        self._server: Future[Server] | None = None

    def check_ready(self, model: str | None = None) -> None:
        """Raise UsageError for whatever is known to be wrong without sending a request."""
        self._model(model)
        if self._endpoint.missing_key and not self.options.may_lack_key:
            raise self._no_key()
        if taken := [name for name in _OWN_FIELDS if self.options.parameters.get(name)]:
            raise UsageError(f"--rag-judge-option can't set {taken[0]}. Remove it.")
        client = self.options.client
        if client is not None and not hasattr(client, "chat"):
            raise UsageError(
                f"pytest_rag_judge_client gave a {type(client).__name__}, which has no "
                "chat.completions.create. Return an openai.OpenAI, or an object like it."
            )
        self._store.open()

    async def ask(
        self,
        messages: Messages,
        shape: type[M],
        *,
        repeat: int = 0,
        model: str | None = None,
        check: Callable[[M], None] | None = None,
    ) -> tuple[M, JudgeUsage]:
        """The judge's verdict, and what it cost.

        `check` raises ValueError for a verdict of the right shape that is still unusable.
        Raises JudgeFailure if this question gets no verdict, and Halt if no later one can.
        """
        messages = [{name: well_formed(text) for name, text in each.items()} for each in messages]
        question = Question(self._model(model), messages, shape, check)
        key = self._key(question, repeat)
        recorder = current_recorder.get()
        try:
            found = _recorded(recorder, key, question) or self._read_cache(key, question)
            verdict, reply, usage = found or await calls.on_loop(self._fetch(key, question))
        except UsageError as error:
            raise Halt(str(error)) from error
        # An earlier release cached replies with less masked.
        if recorder and Redactor().content(reply.reply) == reply.reply:
            recorder.used.append(Recording(key=key, body=reply.reply, notices=[*reply.notices]))
        return verdict, usage

    def lift_halt(self) -> None:
        """Let later questions try the server again. What the budget has counted stays."""
        self._limits.lift_halt()

    def _read_cache(self, key: str, question: Question[M]) -> _Found[M] | None:
        if (cached := self._cache.get(key)) is None:
            return None
        if (found := _read(cached, question)) is None:
            self._cache.forget(key)
        return found

    async def _fetch(self, key: str, question: Question[M]) -> _Found[M]:
        if self._server is None:
            # Imports and certificates would block the loop, and a cached run needs neither.
            self._server = in_thread(lambda: self._connect(question.model))
        server = await calls.wait(self._server)
        async with self._cache.lock(key, patience=3 * self.options.timeout + LONGEST_PAUSE):
            if cached := self._read_cache(key, question):
                return cached
            verdict, reply, usage = await server.ask(question)
            self._cache.put(key, reply)
        return verdict, reply, usage

    def _connect(self, model: str) -> Server:
        self.check_ready(model)
        if self._endpoint.missing_key:
            raise self._no_key()
        self._cache.clean_up()
        return Server(self._endpoint, self.options, self._limits, self._cache.progress)

    def _no_key(self) -> UsageError:
        return UsageError(
            f"The judge at {self._endpoint.address} needs a key. Set {KEY_VARIABLE} or "
            f"{self._endpoint.missing_key}, or name a local server with --rag-judge-url. In "
            'pytest, -m "not slow" leaves the judged metrics out.'
        )

    def _model(self, model: str | None) -> str:
        if name := model or self.options.model:
            return name
        raise UsageError(NO_JUDGE)

    def _key(self, question: Question[M], repeat: int) -> str:
        """A hash of the request as it was first worded, before a server rejected any field."""
        dialect = Dialect.first(self.options.parameters)
        request = [
            self._endpoint.identity,
            question.model,
            question.messages,
            schema_text(question.shape),
            dialect.parameters,
            dialect.format,
            repeat,
        ]
        return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()

    @cached_property
    def _endpoint(self) -> Endpoint:
        return find_endpoint(self.options)


def _recorded(recorder: Recorder | None, key: str, question: Question[M]) -> _Found[M] | None:
    if recorder and (recording := recorder.recordings.get(key)):
        return _read(CachedReply(str(recording.body), recording.notices), question)
    return None


def _read(cached: CachedReply, question: Question[M]) -> _Found[M] | None:
    """None if it is damaged, or the check has become stricter."""
    try:
        verdict, _ = extract_verdict(cached.reply, question.shape, question.check)
    except ValueError:
        return None
    return verdict, cached, JudgeUsage(cache_hits=1, notices=list(cached.notices))
