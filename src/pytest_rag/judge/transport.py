"""Sends one request, with httpx or with the user's own client, and gives back the reply unread."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import ssl
import weakref
from collections.abc import Coroutine
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from pytest_rag.base import calls
from pytest_rag.base.redaction import MASK
from pytest_rag.judge.endpoint import Endpoint, JudgeOptions
from pytest_rag.judge.errors import HttpReply, Kind, RequestError

if TYPE_CHECKING:
    import httpx

_SECONDS_TO_CONNECT = 5.0
_SLICES_OF_A_TIMEOUT = 20
_TURNS_TO_READ_A_REPLY = 50


class Transport:
    """It never retries, so that every request is counted and paced by the caller."""

    def __init__(self, endpoint: Endpoint, options: JudgeOptions) -> None:
        self._client = (
            _Http(endpoint)
            if options.client is None
            else _UserClient(options.client, options.timeout)
        )

    async def send(self, body: dict[str, Any], timeout: float) -> HttpReply | RequestError:
        timed_out = RequestError(Kind.TIMEOUT, f"it timed out after {timeout:g} s")
        try:
            return await self._client.post(body, timeout)
        except calls.Timeout:
            return timed_out
        except Exception as error:  # noqa: BLE001 - a user's client may raise anything
            response = getattr(error, "response", None)
            status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
            if isinstance(status, int):
                text = getattr(response, "text", None) or str(error)
                return HttpReply(status, text, getattr(response, "headers", {}))
            cause = error.__cause__ or error
            name = type(cause).__name__
            if "Timeout" in name and "Connect" not in name:
                return timed_out
            return RequestError(Kind.UNAVAILABLE, f"it could not be reached ({name}: {cause})")


class _Http:
    """Each request in flight has a client of its own, since httpx's pool is slow when large."""

    def __init__(self, endpoint: Endpoint) -> None:
        import httpx

        self._url = cache(lambda model: httpx.URL(endpoint.url(model), params=endpoint.query))
        self._idle: list[httpx.AsyncClient] = []
        is_https = endpoint.address.startswith("https:")
        named = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
        self._make_client = partial(
            httpx.AsyncClient,
            headers={"accept": "application/json", **endpoint.headers},
            verify=_tls_context(*named) if is_https else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=httpx.Timeout(None, connect=_SECONDS_TO_CONNECT),
            # A redirect would carry Azure's key header, and the prompt, to any host.
            follow_redirects=False,
        )
        if endpoint.query:
            for name in ("httpx", "httpx._client"):  # Before 0.24, httpx logs to the second.
                logging.getLogger(name).addFilter(_mask_query)
        self._make_client()  # The first one imports more, which must not happen on the loop.

    async def post(self, body: dict[str, Any], timeout: float) -> HttpReply:
        return await _within(timeout, self._post(body))

    async def _post(self, body: dict[str, Any]) -> HttpReply:
        if self._idle:
            client = self._idle.pop()
        else:
            client = self._make_client()
            weakref.finalize(self, _close_soon, client, asyncio.get_running_loop())
        try:
            reply = await client.post(self._url(body["model"]), json=body)
        finally:
            self._idle.append(client)
        status = 200 if reply.is_success else reply.status_code
        return HttpReply(status, reply.content.decode(errors="replace"), reply.headers)


class _UserClient:
    def __init__(self, client: Any, timeout: float) -> None:
        self._is_openai = hasattr(type(client), "with_options")
        self._client = client
        if self._is_openai:
            self._client = client.with_options(max_retries=0, timeout=timeout)

    async def post(self, body: dict[str, Any], timeout: float) -> HttpReply:
        if self._is_openai:
            body = {"model": body["model"], "messages": body["messages"], "extra_body": body}
        reply = await calls.call(lambda: self._client.chat.completions.create(**body), timeout)
        return HttpReply(200, _as_text(reply), {})


async def _within(timeout: float, request: Coroutine[Any, Any, HttpReply]) -> HttpReply:
    """httpx's own timeouts are for each read, so a reply that trickles would never end.

    The wait is cut in slices, so that a blocked loop uses up one slice and not the whole timeout.
    At the end, the loop gets enough turns to read a reply that has already arrived.
    """
    task = asyncio.ensure_future(request)
    slices = [timeout / _SLICES_OF_A_TIMEOUT] * _SLICES_OF_A_TIMEOUT
    try:
        for seconds in slices + [0] * _TURNS_TO_READ_A_REPLY:
            await asyncio.wait([task], timeout=seconds)
            if task.done():
                return task.result()
        raise calls.Timeout
    finally:
        task.cancel()


def _close_soon(client: httpx.AsyncClient, loop: asyncio.AbstractEventLoop) -> None:
    loop.call_soon_threadsafe(lambda: loop.create_task(client.aclose()))


@cache
def _tls_context(file: str | None, folder: str | None) -> ssl.SSLContext:
    """Trusts the certificates that are named, or else those of certifi and of the system."""
    import httpx

    if file or folder:
        return ssl.create_default_context(cafile=file or None, capath=None if file else folder)
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context


def _mask_query(record: logging.LogRecord) -> bool:
    before, found, after = record.getMessage().partition("/chat/completions?")
    if found:
        record.msg, record.args = f"{before}{found}{MASK} {after.partition(' ')[2]}", ()
    return True


def _as_text(reply: object) -> str:
    if isinstance(reply, bytes):
        return reply.decode("utf-8", errors="replace")
    return json.dumps(reply, default=_fields, skipkeys=True, ensure_ascii=False)


def _fields(value: Any) -> object:
    if hasattr(value, "model_dump"):
        return value.model_dump(warnings=False)
    return getattr(value, "__dict__", None)
