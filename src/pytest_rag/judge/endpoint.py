"""The judge's settings, where they send requests, and which credentials may go there."""

from __future__ import annotations

import os
import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from pytest_rag.base.errors import UsageError
from pytest_rag.judge import KEY_VARIABLE

_OPENAI_URL = "https://api.openai.com/v1"
_SECRET_PARAMETER = re.compile(r"key|token|secret|passw|auth|sig|code", re.I)
_AZURE_API_VERSION = "2024-10-21"
"""It is in the keys of cached replies, so it can't change."""
_NEWER_AZURE_API_VERSION = "2025-04-01-preview"
_AZURE_HOSTS = tuple(
    f".{service}.azure.{domain}"
    for service in ("openai", "cognitiveservices", "services.ai")
    for domain in ("com", "us", "cn")
)


@dataclass(frozen=True)
class JudgeOptions:
    model: str | None = None
    url: str | None = field(default=None, repr=False)
    """It may hold credentials."""
    api_key: str | None = field(default=None, repr=False)
    timeout: float = 60
    """Seconds for one request, from connecting to the last byte."""
    rpm: int | None = None
    budget: int | None = None
    """The most requests that a run may send, retries included."""
    prices: tuple[float, float] | None = None
    """Of a million input tokens, and of a million output tokens."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """More fields for each request. None switches one off."""
    client: object | None = field(default=None, repr=False)
    """The user's own `openai.OpenAI`, or one like it."""
    may_lack_key: bool = False
    """A baseline's recordings may have every reply, so a key is needed only for a request."""


@dataclass(frozen=True)
class Endpoint:
    address: str
    """Without credentials or a query, so it is fit for messages."""
    is_azure: bool = False
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    """Those that carry credentials."""
    query: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    missing_key: str | None = None
    """The variable to set, where the server is known to need a key and there is none."""
    newer: Endpoint | None = None
    """Another way to the same models, which is tried first."""

    @property
    def identity(self) -> list[object]:
        """What tells this server from another, and stays the same when a key is replaced."""
        return [self.address, [item for item in self.query.items() if item[1] not in self.secrets]]

    def url(self, model: str) -> str:
        by_deployment = self.is_azure and self.address.endswith("/openai")
        deployment = f"/deployments/{quote(model, safe='')}" if by_deployment else ""
        return f"{self.address}{deployment}/chat/completions"


def find_endpoint(options: JudgeOptions) -> Endpoint:
    if options.client is not None:
        return _of_client(options.client)
    key = _checked_key(options.api_key, KEY_VARIABLE)
    if options.url:
        url = _parse_url(options.url, "--rag-judge-url")
        return _azure(url, key) if _looks_like_azure(url) else _endpoint(url, key)
    if _azure_is_meant():
        return _azure(_parse_url(os.environ["AZURE_OPENAI_ENDPOINT"], "AZURE_OPENAI_ENDPOINT"), key)
    url = _parse_url(os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL, "OPENAI_BASE_URL")
    needs = "OPENAI_API_KEY" if url.hostname == "api.openai.com" else None
    endpoint = _endpoint(url, key or _key_in("OPENAI_API_KEY"), needs=needs)
    return replace(endpoint, headers=_openai_headers() | endpoint.headers)


def _openai_headers() -> dict[str, str]:
    """The headers that the openai package takes from the environment."""
    headers = {
        "openai-organization": os.environ.get("OPENAI_ORG_ID"),
        "openai-project": os.environ.get("OPENAI_PROJECT_ID"),
    }
    for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines():
        name, _, value = line.partition(":")
        headers[name.strip().lower()] = value.strip()
    return {name: value for name, value in headers.items() if value and name != "authorization"}


def _of_client(client: object) -> Endpoint:
    url = urlsplit(str(getattr(client, "base_url", "")))
    sent = [("key", getattr(client, "api_key", None)), ("password", unquote(url.password or ""))]
    for place in ("default_headers", "default_query"):
        if isinstance(fields := getattr(client, place, None), Mapping):
            sent += fields.items()
    secrets = (
        value.removeprefix("Bearer ")
        for name, value in sent
        if isinstance(value, str) and _SECRET_PARAMETER.search(name)
    )
    address = _address(url) if url.netloc else f"the client {type(client).__qualname__}"
    return Endpoint(address, secrets=tuple(filter(None, secrets)))


def _endpoint(
    url: SplitResult,
    key: str | None,
    token: str | None = None,
    needs: str | None = None,
    is_azure: bool = False,
) -> Endpoint:
    headers = {}
    if key and is_azure:
        headers["api-key"] = key
    elif key or token:
        headers["Authorization"] = f"Bearer {key or token}"
    query = dict(parse_qsl(url.query))
    secrets = [key, token, *(query[name] for name in query if _SECRET_PARAMETER.search(name))]
    if url.username or url.password:
        # In a header, since HTTP libraries write addresses to their logs.
        user, password = unquote(url.username or ""), unquote(url.password or "")
        basic = b64encode(f"{user}:{password}".encode()).decode()
        headers["Authorization"] = f"Basic {basic}"
        secrets += [password or user, basic]
    missing_key = None if headers else needs
    return Endpoint(
        _address(url), is_azure, headers, query, tuple(filter(None, secrets)), missing_key
    )


def _azure(url: SplitResult, key: str | None) -> Endpoint:
    token = None
    if _is_azure_host(url) and not key:
        key, token = _key_in("AZURE_OPENAI_API_KEY"), _key_in("AZURE_OPENAI_AD_TOKEN")
    path = _path(url)
    if "openai" not in path.split("/") and not path.endswith(("/v1", "/models")):
        path += "/openai"

    def at(path: str, version: str | None = None) -> Endpoint:
        query = f"{url.query}&api-version={version}" if version else url.query
        where = url._replace(path=path, query=query)
        return _endpoint(where, key, token, needs="AZURE_OPENAI_API_KEY", is_azure=True)

    if path.endswith("/v1") or "api-version=" in url.query:
        return at(path)
    if version := os.environ.get("OPENAI_API_VERSION"):
        return at(path, version)
    # Reasoning models need a newer API, which a gateway in front of Azure may lack.
    newer = at(f"{path}/v1") if path.endswith("/openai") else at(path, _NEWER_AZURE_API_VERSION)
    return replace(at(path, _AZURE_API_VERSION), newer=newer)


def _azure_is_meant() -> bool:
    variable = os.environ.get
    if not variable("AZURE_OPENAI_ENDPOINT") or variable("OPENAI_BASE_URL"):
        return False
    has_credential = variable("AZURE_OPENAI_API_KEY") or variable("AZURE_OPENAI_AD_TOKEN")
    return bool(has_credential or not variable("OPENAI_API_KEY"))


def _looks_like_azure(url: SplitResult) -> bool:
    return _is_azure_host(url) or "/openai/deployments/" in url.path or "api-version=" in url.query


def _is_azure_host(url: SplitResult) -> bool:
    """Only such a host is trusted with the credentials in Azure's variables."""
    named = os.environ.get("AZURE_OPENAI_ENDPOINT", "").strip().lower().split("/")[:3]
    is_named = named == [f"{url.scheme}:", "", url.netloc.lower()]
    return is_named or (url.hostname or "").endswith(_AZURE_HOSTS)


def _parse_url(text: str, setting: str) -> SplitResult:
    # The message doesn't quote the address: in one that can't be parsed, a password can't be found.
    error = UsageError(
        f"{setting} is not a web address. Write one such as http://localhost:11434/v1, "
        "and percent-encode any password in it."
    )
    try:
        url = urlsplit(text.strip())
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        raise error from None
    if not valid or " " in url.netloc or "@" in url.fragment or not url.geturl().isprintable():
        raise error
    return url


def _address(url: SplitResult) -> str:
    return f"{url.scheme}://{url.netloc.rpartition('@')[2].lower()}{_path(url)}"


def _path(url: SplitResult) -> str:
    return url.path.rstrip("/").removesuffix("/chat/completions")


def _key_in(variable: str) -> str | None:
    return _checked_key(os.environ.get(variable), variable)


def _checked_key(key: str | None, variable: str) -> str | None:
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a character that no key has. Copy the key again.")
    return key or None
