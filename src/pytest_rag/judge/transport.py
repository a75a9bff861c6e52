"""Sends one request through the openai package, and gives back what came, unparsed."""

from __future__ import annotations

import json
import logging
import os
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pytest_rag.base.calls import Timeout, call, run
from pytest_rag.base.redaction import MASK
from pytest_rag.judge.endpoint import Endpoint
from pytest_rag.judge.options import JudgeOptions

_SECONDS_TO_CONNECT = 5.0
_ACCOUNT_HEADERS = ("OpenAI-Organization", "OpenAI-Project")


@dataclass(frozen=True)
class Exchange:
    status: int | None
    """None when nothing came; then the text says why."""
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)
    timed_out: bool = False


class Transport:
    """It never retries, so that every request is counted and paced by the caller."""

    def __init__(self, endpoint: Endpoint, options: JudgeOptions) -> None:
        self._post = (
            _through_openai(endpoint, options.timeout)
            if options.client is None
            else _through_client(options.client, options.timeout)
        )

    def send(self, body: dict[str, Any], timeout: float) -> Exchange:
        try:
            # HTTP timeouts alone are for each read, so a reply that trickles would never end.
            reply = run(call(partial(self._post, body), timeout))
        except Timeout:
            return _late(timeout)
        except Exception as error:  # noqa: BLE001 - a user's client may raise anything
            return _failed(error, timeout)
        return Exchange(200, _as_text(reply))


def _late(timeout: float) -> Exchange:
    return Exchange(None, f"it timed out after {timeout:g} s", timed_out=True)


def _failed(error: Exception, timeout: float) -> Exchange:
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    if isinstance(status, int):
        text = getattr(response, "text", None) or str(error)
        return Exchange(status, text, getattr(response, "headers", {}))
    cause = error.__cause__ or error
    kind = type(cause).__name__
    if "Timeout" in kind and "Connect" not in kind:
        return _late(timeout)
    return Exchange(None, f"it could not be reached ({kind}: {cause})")


def _through_openai(endpoint: Endpoint, timeout: float) -> Callable[[dict[str, Any]], Any]:
    import openai

    withheld = [] if endpoint.provider == "openai" else _headers_meant_for_openai()
    sent = {name.lower() for name in endpoint.headers}
    headers: dict[str, Any] = {
        name: openai.Omit() for name in (*withheld, "Authorization") if name.lower() not in sent
    }
    headers.update(endpoint.headers)
    if endpoint.query:
        _mask_queries_in_logs()
    # A redirect would carry Azure's key header, and the prompt, to any host.
    connections = openai.DefaultHttpxClient(follow_redirects=False)
    client = openai.OpenAI(
        api_key="unused",
        base_url=endpoint.address,
        max_retries=0,
        timeout=openai.Timeout(timeout, connect=min(timeout, _SECONDS_TO_CONNECT)),
        http_client=connections,
    )

    def post(body: dict[str, Any]) -> bytes:
        return client.post(
            endpoint.url(body["model"]),
            cast_to=bytes,
            body=body,
            options={"headers": headers, "params": endpoint.query},
        )

    weakref.finalize(post, connections.close)
    return post


def _through_client(client: Any, timeout: float) -> Callable[[dict[str, Any]], Any]:
    if not hasattr(type(client), "with_options"):
        return lambda body: client.chat.completions.create(**body)
    create = client.with_options(max_retries=0, timeout=timeout).chat.completions.create
    return lambda body: create(model=body["model"], messages=body["messages"], extra_body=body)


def _headers_meant_for_openai() -> list[str]:
    """The openai package takes these from the environment, and sends them to any server."""
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    return [*_ACCOUNT_HEADERS, *(line.partition(":")[0].strip() for line in custom if ":" in line)]


def _mask_queries_in_logs() -> None:
    for name in ("httpx", "httpx2"):
        logging.getLogger(name).addFilter(_mask_query)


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
