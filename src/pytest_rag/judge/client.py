"""The one door to a judge: the cache first, and the server only for what it lacks."""

from __future__ import annotations

import hashlib
import json
import threading
import time
from collections.abc import Callable
from functools import cached_property

from pytest_rag.base.errors import Halt, UsageError
from pytest_rag.base.text import well_formed
from pytest_rag.judge import KEY_VARIABLE
from pytest_rag.judge.dialect import Dialect, Messages, schema_text
from pytest_rag.judge.endpoint import Endpoint, find_endpoint
from pytest_rag.judge.extraction import M, extract
from pytest_rag.judge.limits import Clock, Limits
from pytest_rag.judge.meter import Meter
from pytest_rag.judge.options import JudgeOptions
from pytest_rag.judge.server import Question, Server
from pytest_rag.model.score import JudgeUsage
from pytest_rag.store.database import Store
from pytest_rag.store.judgements import Judgements

__all__ = ["Judge", "JudgeOptions"]

_OWN_FIELDS = ("model", "messages", "stream", "n")
_POLL = 0.05


class Judge:
    """Cheap to make, and safe to share between threads."""

    def __init__(
        self, options: JudgeOptions, store: Store, run_id: str, *, clock: Clock = time
    ) -> None:
        self.model = options.model
        self.options = options
        self._store = store
        self._clock = clock
        self._cache = Judgements(store, run_id)
        self._limits = Limits(options, store, run_id, clock)
        self._connecting = threading.Lock()
        self._server: Server | None = None

    def check_ready(self, model: str | None = None) -> None:
        """Raise UsageError for whatever is known to be wrong without sending a request."""
        self._named(model)
        if variable := self._endpoint.missing_key:
            raise UsageError(
                f"The judge at {self._endpoint.address} needs a key. Set {KEY_VARIABLE} or "
                f"{variable}, name a local server with --rag-judge-url, or leave the judged "
                'metrics out with -m "not slow".'
            )
        if taken := [name for name in _OWN_FIELDS if self.options.parameters.get(name)]:
            raise UsageError(f"--rag-judge-option can't set {taken[0]}. Leave it out.")
        client = self.options.client
        if client is not None and not hasattr(client, "chat"):
            raise UsageError(
                f"pytest_rag_judge_client gave a {type(client).__name__}, which has no "
                "chat.completions.create. Give an openai.OpenAI, or an object like it."
            )
        self._store.open()

    def ask(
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
        question = Question(self._named(model), messages, shape, check)
        key = self._key(question, repeat)
        try:
            while not (answered := self._cached(key, question) or self._bought(key, question)):
                time.sleep(_POLL)  # Another thread or worker is asking the same.
        except UsageError as error:
            raise Halt(str(error)) from error
        return answered

    def lift_halt(self) -> None:
        """Let later questions try the server again. What the budget has counted stays."""
        self._limits.lift_halt()

    def _cached(self, key: str, question: Question[M]) -> tuple[M, JudgeUsage] | None:
        if (judgement := self._cache.get(key)) is None:
            return None
        try:
            verdict, _ = extract(judgement.reply, question.shape, question.check)
        except ValueError:
            self._cache.forget(key)  # It is damaged, or the check has become stricter.
            return None
        return verdict, JudgeUsage(cache_hits=1, notices=list(judgement.notices))

    def _bought(self, key: str, question: Question[M]) -> tuple[M, JudgeUsage] | None:
        server = self._connected(question.model)
        if not self._cache.claim(key):
            return None
        try:
            meter = Meter(self.options.prices)
            verdict, judgement = server.ask(question, meter)
            self._cache.put(key, judgement)
        except BaseException:
            self._cache.release(key)
            raise
        return verdict, meter.usage()

    def _connected(self, model: str) -> Server:
        with self._connecting:
            if self._server is None:
                self.check_ready(model)
                self._server = Server(
                    self._endpoint, self.options, self._limits, self._clock, self._cache.progress
                )
            return self._server

    def _named(self, model: str | None) -> str:
        if name := model or self.model:
            return name
        raise UsageError(
            "A judged metric needs a judge. Name its model with --rag-judge=MODEL (and a server "
            'other than OpenAI with --rag-judge-url), or leave it out with -m "not slow".'
        )

    def _key(self, question: Question[M], repeat: int) -> str:
        """Of the request as it was asked for, whatever a server then made us leave out."""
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
