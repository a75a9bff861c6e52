"""Decides, for each request of one call to the system, whether it is replayed or sent."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from pydantic import ValidationError

from pytest_rag.model.base import digest
from pytest_rag.model.replay import Calls, Recording
from pytest_rag.replay.embeddings import Batch
from pytest_rag.replay.exchange import Exchange
from pytest_rag.replay.packing import pack, unpack
from pytest_rag.replay.reply import Reply
from pytest_rag.replay.request import Request, full_hash, named_host, walk
from pytest_rag.store.replies import CachedReply, ReplyCache

current_recorder: ContextVar[Recorder | None] = ContextVar("current_recorder", default=None)

MOST_BYTES_WITH_A_BASELINE = 256 * 1024

STATEFUL = (
    "Some requests are always sent, since they search on the server or depend on what it has "
    "stored."
)
HOLDS_A_SECRET = "Some replies hold a secret, so they were not kept and will be paid for again."
UNKNOWN_THREAD = (
    "Some requests to {} came from a thread that no call to the system started, so they were "
    "neither replayed nor counted."
)

_SHORTEST_ID = 6
_active: set[Recorder] = set()


@dataclass
class _Call:
    prompt: str | None
    """The request's hash, unless it is for embeddings."""
    key: str | None = None
    """None for a request that is always sent."""
    is_replayed: bool = False
    is_answered: bool = False
    tokens: int | None = None
    recording: Recording | None = None


@dataclass(eq=False)
class Recorder:
    """Within `with`, it takes the requests that are made in this context to its hosts."""

    recordings: Mapping[str, Recording]
    """The baseline's, by key. They outrank the cache."""
    cache: ReplyCache
    hosts: Collection[str] = ()
    draw: object = None
    """The case and the repeat, each of which gets a reply of its own."""
    secrets: Sequence[str] = ()
    failed: Recorder | None = None
    """That of the try before, whose replies a retry must not get again."""
    used: list[Recording] = field(default_factory=list)
    """The judge adds its replies."""

    def __post_init__(self) -> None:
        self._calls: list[_Call] = []
        self._exchanges: list[Exchange] = []
        self._by_id: dict[str, _Call] = {}
        """By each id in its reply, by which a later request could refer to it."""
        self._taken: set[str] = set()
        self._hosts_seen: set[str] = set()
        self._notices: set[str] = set()
        self._lock = threading.Lock()
        self._process = os.getpid()

    def __enter__(self) -> None:
        self._token = current_recorder.set(self)
        _active.add(self)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _active.discard(self)
        current_recorder.reset(self._token)
        for exchange in self._exchanges:
            exchange.close()
        if kind and issubclass(kind, Exception):
            # Or a reply that the system can't parse would fail it in every later run.
            for call in self._calls:
                if call.prompt and not call.is_replayed:
                    self._forget(call)

    @property
    def tokens(self) -> int | None:
        counts = [call.tokens for call in self._calls if call.is_answered]
        if any(call.is_answered and call.prompt and not call.tokens for call in self._calls):
            return None
        return sum(filter(None, counts)) or None

    def calls(self) -> Calls:
        before = self.failed.calls() if self.failed else Calls()
        replayed = sum(call.is_replayed for call in self._calls)
        texts = [call for call in self._calls if call.prompt]
        recordings = [call.recording for call in texts if call.recording] + self.used
        return Calls(
            replayed=before.replayed + replayed,
            sent=before.sent + len(self._calls) - replayed,
            hosts=sorted({*before.hosts, *self._hosts_seen}),
            prompts=digest(sorted({call.prompt or "" for call in texts})) if texts else "",
            is_replayed=bool(texts) and all(call.is_replayed for call in texts),
            notices=sorted(self._notices),
            recordings=sorted(recordings, key=lambda recording: recording.key),
        )

    @staticmethod
    def of(url: str) -> Recorder | None:
        """The one that takes a request to this address, if any does."""
        recorder = current_recorder.get()
        # A forked child must not use its parent's connection to the cache.
        if recorder not in _active or recorder._process != os.getpid():
            for other in _active.copy():
                if host := named_host(url, other.hosts):
                    other._notices.add(UNKNOWN_THREAD.format(host))
            return None
        if host := named_host(url, recorder.hosts):
            recorder._hosts_seen.add(host)
        return recorder if host else None

    def take(self, request: Request) -> Reply | Exchange | None:
        """The reply to give. Otherwise the request is to be sent, through the exchange if any."""
        is_post = request.method == "POST"
        call = _Call(request.hash if is_post and not request.is_embedding else None)
        self._calls.append(call)
        if not is_post:
            return None
        batch = None
        if request.is_stateful:
            self._notices.add(STATEFUL)
            self._forget_referred_to(request)
        else:
            call.key = self._next_key(request) if call.prompt else request.hash
            batch = Batch.of(request, self.cache)
            if reply := (batch and batch.reply()) or self._find(call, call.key, request):
                call.is_replayed, call.is_answered, call.tokens = True, True, reply.tokens
                return reply
        on_end = partial(self._receive, call, request, batch)
        self._exchanges.append(exchange := Exchange(on_end, batch.trimmed_body if batch else None))
        return exchange

    def _next_key(self, request: Request) -> str:
        """The same prompt twice in a call, as for a vote, is two draws."""
        keys = (full_hash(request.hash, self.draw, number) for number in count())
        with self._lock:
            key = next(key for key in keys if key not in self._taken)
            self._taken.add(key)
        return key

    def _find(self, call: _Call, key: str, request: Request) -> Reply | None:
        if call.prompt and self._has_failed_with(key):
            return None
        recording = self.recordings.get(key)
        if recording is None and (cached := self.cache.get(key)):
            try:
                recording = Recording.model_validate_json(cached.reply)
            except ValidationError:
                self.cache.forget(key)
        reply = recording and unpack(recording, request)
        # Packed again, since a text may have become a secret after it was recorded.
        return reply if reply and self._pack(call, key, reply, request) else None

    def _has_failed_with(self, key: str) -> bool:
        failed = self.failed
        return failed is not None and (key in failed._taken or failed._has_failed_with(key))

    def _receive(
        self, call: _Call, request: Request, batch: Batch | None, reply: Reply | None
    ) -> Reply | None:
        if reply is None:
            self._taken.discard(call.key or "")  # The SDK's own retry takes its place.
            return None
        call.is_answered, call.tokens = True, reply.tokens
        if batch and batch.keep(reply):
            if whole := batch.trimmed_body and batch.reply():
                call.tokens = whole.tokens
            return whole or None
        if batch and batch.trimmed_body:
            raise ValueError("the server did not give an embedding for each text")
        if call.key and (recording := self._pack(call, call.key, reply, request)):
            self.cache.put(call.key, CachedReply(recording.model_dump_json(), ()))
        return None

    def _pack(self, call: _Call, key: str, reply: Reply, request: Request) -> Recording | None:
        if reply.is_vector:
            call.prompt = None
        recording = pack(key, reply, request, self.secrets)
        if recording is None:
            self._notices.add(HOLDS_A_SECRET)
        elif call.prompt and len(recording.model_dump_json()) <= MOST_BYTES_WITH_A_BASELINE:
            call.recording = recording
        self._by_id.update(dict.fromkeys(_ids(reply.events), call))
        return recording

    def _forget_referred_to(self, request: Request) -> None:
        """A replayed reply's id would be one that the server has since dropped."""
        for call in filter(None, map(self._by_id.get, _ids(request.fields))):
            self._forget(call)

    def _forget(self, call: _Call) -> None:
        call.recording = None
        if call.key:
            self.cache.forget(call.key)


def _ids(data: object) -> set[str]:
    return {
        value
        for name, value in walk(data)
        if name.endswith("id") and isinstance(value, str) and len(value) >= _SHORTEST_ID
    }
