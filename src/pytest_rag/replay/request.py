"""What in a request shapes its reply, and whether the request alone decides that reply."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pytest_rag.base.text import parse_json

_CREDENTIAL = re.compile(
    r"(?:.*[-_])?(?:(?:api|access|functions|secret|subscription|virtual)[-_]?key"
    r"|auth|authorization|token|secret|signature|cookie)|key|code|sig",
    re.I,
)
# Any other header may choose a model, a version or a gateway's prompt.
_INCIDENTAL_HEADER = re.compile(
    r"host|date|te|connection|keep-alive|accept-encoding|content-length|transfer-encoding"
    r"|.*user-?agent|.*(?:request|correlation|call)-id|.*trace.*|baggage|b3|.*idempotency-key"
    r"|openai-(?:organization|project)|x-goog-(?:api-client|user-project)"
    r"|(?:x-stainless|x-fern|x-b3|x-datadog|amz-sdk)-.*|x-amz-(?:date|content-sha256)"
)
_NAMED_BY_THE_USER = re.compile(r"/(?:deployments|models?)/[^/:]+")
_STATEFUL_PATH = re.compile(
    r"[/:](?:threads|assistants|agents|conversations|sessions|vector_stores|files|uploads|batches"
    r"|cachedContents|knowledgebases|retrieve\w*|search|query|generateAnswer|extensions)(?:/|$)"
)
_STATEFUL_FIELD = re.compile(
    r"previous_?\w+_?id|(?:conversation|thread|session|agent|assistant|container)(?:_?id)?"
    r"|\w*search\w*|data_?sources|vector_store_ids|connectors|plugins|mcp_servers"
    r"|cached_?content|background",
    re.I,
)
_SEARCHING_MODEL = re.compile(r"\b(?:search|deep-research|sonar|online|compound)\b")
_STORED_FILE = re.compile(r"file_?(?:id|ur[il])", re.I)
_EMBEDDING_PATH = re.compile(r"embed(?!ded)|feature-extraction", re.I)


@dataclass(frozen=True)
class Request:
    method: str
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    body: bytes | None = field(repr=False)
    """None for an upload that is streamed."""

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Empty unless the body is a JSON object."""
        fields = parse_json(self.body or b"")
        return fields if isinstance(fields, dict) else {}

    @cached_property
    def hash(self) -> str:
        return self.hash_without()

    def hash_without(self, *names: str) -> str:
        """The same with any key or none. Order counts within a field, as in a schema."""
        url = urlsplit(self.url)
        query = parse_qsl(url.query, keep_blank_values=True)
        headers = ((name.lower(), value) for name, value in self.headers.items())
        left_out = (*names, "api_key")
        return full_hash(
            [url.scheme, url.hostname, url.port, url.path],
            [pair for pair in query if not _CREDENTIAL.fullmatch(pair[0])],
            sorted(
                (name, value)
                for name, value in headers
                if not (_CREDENTIAL.fullmatch(name) or _INCIDENTAL_HEADER.fullmatch(name))
            ),
            [(name, self.fields[name]) for name in sorted(self.fields) if name not in left_out],
            None if self.fields else hashlib.sha256(self.body or b"").hexdigest(),
        )

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    @cached_property
    def secrets(self) -> list[str]:
        """A key that the user's code holds is in no variable."""
        named = (*self.headers.items(), *parse_qsl(urlsplit(self.url).query), *self.fields.items())
        return [
            value.removeprefix("Bearer ")
            for name, value in named
            if isinstance(value, str) and _CREDENTIAL.fullmatch(name)
        ]

    @property
    def is_embedding(self) -> bool:
        return bool(_EMBEDDING_PATH.search(self.path)) and "messages" not in self.fields

    @cached_property
    def is_stateful(self) -> bool:
        """The server retrieves for it, or reads what it has stored."""
        fields = self.fields
        tools, prompt = fields.get("tools"), fields.get("prompt")
        return bool(
            self.body is None
            or _STATEFUL_PATH.search(_NAMED_BY_THE_USER.sub("", self.path))
            or any(_STATEFUL_FIELD.fullmatch(name) for name in fields if _is_set(fields[name]))
            or _SEARCHING_MODEL.search(str(fields.get("model")))
            or (isinstance(prompt, dict) and "id" in prompt)
            or (isinstance(tools, list) and not all(map(_runs_on_the_client, tools)))
            or any(isinstance(part, dict) and _refers_elsewhere(part) for _, part in walk(fields))
        )


def named_host(url: str, hosts: Collection[str]) -> str | None:
    """The one that the address is on. A host without a port stands for all of its ports."""
    parts = urlsplit(url)
    name = parts.hostname or ""
    name = f"[{name}]" if ":" in name else name
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return next((each for each in (f"{name}:{port}", name) if each in hosts), None)


def full_hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def walk(data: object) -> Iterator[tuple[str, Any]]:
    """Each text, list and object within JSON data, in order, with the field that holds it."""
    stack = [("", data)]
    while stack:
        name, value = stack.pop()
        if isinstance(value, dict):
            stack += reversed(value.items())
        elif isinstance(value, list):
            stack += ((name, each) for each in reversed(value) if not isinstance(each, int | float))
        elif not isinstance(value, str):
            continue
        yield name, value


def _is_set(value: object) -> bool:
    """An empty object switches a search on with its defaults."""
    return bool(value) or value == {}


def _runs_on_the_client(tool: object) -> bool:
    """Only these are known to, so a provider's next built-in tool is not replayed by mistake."""
    if not isinstance(tool, dict):
        return False
    if tool.get("type"):
        return tool["type"] in ("function", "custom")
    return "name" in tool or tool.keys() <= {"functionDeclarations", "function_declarations"}


def _refers_elsewhere(part: dict[str, Any]) -> bool:
    image = part.get("image_url")
    address = image.get("url") if isinstance(image, dict) else image
    return (
        part.get("type") in ("item_reference", "url")
        or (part.get("type") == "reasoning" and "id" in part and not part.get("encrypted_content"))
        or (isinstance(address, str) and address.startswith("http"))
        or any(isinstance(part[name], str) and _STORED_FILE.fullmatch(name) for name in part)
    )
