"""Puts the recorder between the system and the network: in httpx, requests and their threads."""

from __future__ import annotations

import threading
import warnings
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial, wraps
from importlib import import_module
from importlib.util import find_spec
from io import BytesIO
from typing import Any

from pytest_rag.replay.exchange import Exchange
from pytest_rag.replay.recorder import Recorder, current_recorder
from pytest_rag.replay.reply import Reply
from pytest_rag.replay.request import Request

_OF_THE_RAW_BODY = (b"content-encoding", b"content-length")

_lock = threading.Lock()
_patches = ExitStack()
_users = 0


@contextmanager
def intercepting() -> Iterator[None]:
    """Outside a recorder's context, every patched method does what it did before."""
    global _users
    with _lock:
        if not _users:
            _patch_all()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _patches.close()


def _patch_all() -> None:
    _patch(threading.Thread, "start", _start_thread)
    _patch(ThreadPoolExecutor, "submit", _submit)
    # Imported now, since the system may not do so before its first call.
    for name in filter(find_spec, ("httpx", "httpx2", "requests")):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of a library that the user may never use.
            module = import_module(name)
        if name == "requests":
            _patch(module.adapters.HTTPAdapter, "send", _send_with_requests)
            continue
        # Private, but the one place below hooks, auth and redirects, and above every transport.
        for client in (module.Client, module.AsyncClient):
            _patch(client, "_transport_for_url", partial(_transport_for_url, module))


def _patch(owner: type, name: str, replacement: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def patched(*args: Any, **kwargs: Any) -> Any:
        return replacement(original, *args, **kwargs)

    def restore() -> None:
        if getattr(owner, name) is patched:  # Otherwise another library has wrapped ours.
            setattr(owner, name, original)

    setattr(owner, name, patched)
    _patches.callback(restore)


def _start_thread(start: Callable[..., None], /, thread: threading.Thread) -> None:
    """A thread does not inherit context variables."""
    if recorder := current_recorder.get():
        vars(thread)["run"] = partial(_with_recorder, recorder, thread.run)
    start(thread)


def _submit(submit: Any, pool: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not (recorder := current_recorder.get()):
        return submit(pool, function, *args, **kwargs)
    # The task belongs to this call, but a thread that the pool starts for it will serve others.
    task = partial(_with_recorder, recorder, partial(function, *args, **kwargs))
    return _with_recorder(None, partial(submit, pool, task))


def _with_recorder(recorder: Recorder | None, function: Callable[[], Any]) -> Any:
    token = current_recorder.set(recorder)
    try:
        return function()
    finally:
        current_recorder.reset(token)


def _read(chunks: Iterable[bytes], exchange: Exchange) -> Iterator[bytes]:
    with exchange:
        yield from filter(None, map(exchange.feed, chunks))
        if rest := exchange.finish():
            yield rest


async def _read_async(chunks: AsyncIterator[bytes], exchange: Exchange) -> AsyncIterator[bytes]:
    with exchange:
        async for chunk in chunks:
            yield exchange.feed(chunk)
        yield exchange.finish()


def _send_with_requests(send: Any, /, adapter: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
    from urllib3 import HTTPResponse

    taken = None
    if recorder := Recorder.of(request.url):
        body = request.body.encode() if isinstance(request.body, str) else request.body or b""
        headers = {name: str(value) for name, value in request.headers.items()}
        whole = body if isinstance(body, bytes) else None
        taken = recorder.take(Request(request.method, request.url, headers, whole))
    if taken is None:
        return send(adapter, request, *args, **kwargs)
    if isinstance(taken, Reply):
        content, headers = BytesIO(taken.text.encode()), {"content-type": taken.media_type}
        raw = HTTPResponse(content, headers, 200, reason="OK", preload_content=False)
        return adapter.build_response(request, raw)
    if taken.body:
        request = request.copy()
        request.prepare_body(taken.body, None)
    with taken:
        response = send(adapter, request, *args, **kwargs)
    if taken.begin(response.status_code, response.headers.get("content-type", "")):
        stream = response.raw.stream
        response.raw.stream = lambda *args, **kwargs: _read(stream(*args, **kwargs), taken)
    return response


def _transport_for_url(httpx: Any, find: Any, client: Any, url: Any) -> Any:
    transport, recorder = find(client, url), Recorder.of(str(url))
    return _Transport(httpx, transport, recorder) if recorder else transport


class _Transport:
    """Serves one request."""

    def __init__(self, httpx: Any, transport: Any, recorder: Recorder) -> None:
        self._httpx, self._transport, self._recorder = httpx, transport, recorder

    def handle_request(self, request: Any) -> Any:
        taken = self._take(request)
        if not isinstance(taken, Exchange):
            return self._replayed(taken) if taken else self._transport.handle_request(request)
        with taken:
            response = self._transport.handle_request(self._to_send(request, taken))
        return self._read_along(request, response, taken, self._httpx.SyncByteStream)

    async def handle_async_request(self, request: Any) -> Any:
        taken, send = self._take(request), self._transport.handle_async_request
        if not isinstance(taken, Exchange):
            return self._replayed(taken) if taken else await send(request)
        with taken:
            response = await send(self._to_send(request, taken))
        return self._read_along(request, response, taken, self._httpx.AsyncByteStream)

    def _take(self, request: Any) -> Reply | Exchange | None:
        try:
            body = request.content
        except self._httpx.RequestNotRead:  # As after a redirect, which keeps only the stream.
            body = request.read() if isinstance(request.stream, self._httpx.ByteStream) else None
        return self._recorder.take(
            Request(request.method, str(request.url), dict(request.headers), body)
        )

    def _replayed(self, reply: Reply) -> Any:
        stream = self._httpx.ByteStream(reply.text.encode())
        return self._httpx.Response(200, headers={"content-type": reply.media_type}, stream=stream)

    def _to_send(self, request: Any, exchange: Exchange) -> Any:
        if not exchange.body:
            return request
        parts = {"headers": _headers(request), "extensions": request.extensions}
        return self._httpx.Request(request.method, request.url, content=exchange.body, **parts)

    def _read_along(self, request: Any, response: Any, exchange: Exchange, base: type) -> Any:
        if not exchange.begin(response.status_code, response.headers.get("content-type", "")):
            return response
        response.request = request
        stream = _stream_class(base)(response, exchange)
        parts = {"headers": _headers(response), "extensions": response.extensions}
        return self._httpx.Response(200, stream=stream, **parts)


def _headers(message: Any) -> list[tuple[bytes, bytes]]:
    return [pair for pair in message.headers.raw if pair[0].lower() not in _OF_THE_RAW_BODY]


@cache
def _stream_class(base: type) -> type:
    """httpx and httpx2 each accept only their own."""
    return type("Stream", (_Stream, base), {})


class _Stream:
    def __init__(self, response: Any, exchange: Exchange) -> None:
        self._response, self._exchange = response, exchange
        # Made once, since the openai SDK begins a second loop over a stream to drain it.
        self._chunks = _read(response.iter_bytes(), exchange)
        self._async_chunks = _read_async(response.aiter_bytes(), exchange)

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._async_chunks

    def close(self) -> None:
        self._exchange.close()
        self._response.close()

    async def aclose(self) -> None:
        self._exchange.close()
        await self._response.aclose()
