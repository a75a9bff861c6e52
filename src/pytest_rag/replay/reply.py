"""What a model's reply says of itself: whether it is whole, and how many tokens it took."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pytest_rag.base.text import parse_json

_STREAMS = ("event-stream", "ndjson", "jsonl")
# A quote within a JSON string is escaped, so these can't match what the model wrote.
_HAS_A_LAST_EVENT = re.compile(
    r'"(?:choices|candidates|done)"\s*:|"type"\s*:\s*"(?:message|content_block|response)[-_.]'
)
_LAST_EVENT = re.compile(
    r'^data: ?\[DONE\]|"finishReason"\s*:\s*"\w|"done"\s*:\s*true'
    r'|"type"\s*:\s*"(?:message_stop|message-end|response\.(?:completed|incomplete))"',
    re.MULTILINE,
)
_FINISH_REASON = re.compile(r'"finish_reason"\s*:\s*"\w')
_DATA = re.compile(r"^data: ?\S", re.MULTILINE)
_FAILURE = re.compile(
    r'^event: ?error\b|"finish_?reason"\s*:\s*"error"|"type"\s*:\s*"response\.failed"',
    re.IGNORECASE | re.MULTILINE,
)
_VECTOR = re.compile(r"\[\s*(?:-?\d[\d.e-]{0,30},\s*){63}-?\d\.\d")
_TOTALS = ("total_tokens", "totalTokens", "totalTokenCount")
_PARTS = (
    *("prompt_tokens", "completion_tokens", "input_tokens", "output_tokens"),
    *("cache_read_input_tokens", "cache_creation_input_tokens", "prompt_eval_count", "eval_count"),
)


@dataclass(frozen=True)
class Reply:
    media_type: str
    text: str

    @cached_property
    def is_stream(self) -> bool:
        if self.text.startswith(("data:", "event:")):
            return True
        return any(kind in self.media_type for kind in _STREAMS)

    @cached_property
    def events(self) -> list[Any]:
        """Its JSON, which is in one piece unless it is a stream."""
        texts = self._lines if self.is_stream else [self.text]
        return [event for event in map(parse_json, texts) if event is not None]

    @property
    def is_vector(self) -> bool:
        return not self.is_stream and bool(_VECTOR.search(self.text))

    def is_whole(self, was_read_to_the_end: bool) -> bool:
        """A server may report an error under the status 200, or end a stream early and cleanly."""
        if not self.text.strip() or _FAILURE.search(self.text) or any(map(_is_error, self.events)):
            return False
        if not self.is_stream:
            if self.events and isinstance(self.events[0], dict | list):
                return True
            # A page of HTML is a proxy's excuse.
            is_expected = "html" not in self.media_type and (
                self.events or "json" not in self.media_type
            )
            return was_read_to_the_end and bool(is_expected)
        if self._lines and self._lines[-1].startswith("{") and parse_json(self._lines[-1]) is None:
            return False
        if not _HAS_A_LAST_EVENT.search(self.text):
            return was_read_to_the_end and bool(self.events or _DATA.search(self.text))
        # The SDKs stop reading at that event, and a user's own loop often at the finish reason.
        return bool(
            _LAST_EVENT.search(self.text)
            or (not was_read_to_the_end and _FINISH_REASON.search(self.text))
        )

    @cached_property
    def tokens(self) -> int | None:
        """A stream may give its counts in parts, or again as they grow."""
        counts: dict[str, int] = {}
        for event in self.events:
            for holder in (event, *_objects(event, "message", "response")):
                for usage in (holder, *_objects(holder, "usage", "usageMetadata")):
                    if isinstance(usage, dict):
                        counts |= {name: n for name, n in usage.items() if type(n) is int and n > 0}
        total = next((counts[name] for name in _TOTALS if name in counts), None)
        return total or sum(counts.get(name, 0) for name in _PARTS) or None

    @cached_property
    def _lines(self) -> list[str]:
        lines = (line.removeprefix("data:").strip() for line in self.text.split("\n"))
        return [line for line in lines if line.startswith(("{", '"', "["))]


def _objects(data: object, *names: str) -> list[Any]:
    return [data[name] for name in names if name in data] if isinstance(data, dict) else []


def _is_error(event: object) -> bool:
    if not isinstance(event, dict):
        return False
    kinds = (event.get("type"), event.get("object"), event.get("status"))
    choices = event.get("choices")
    if isinstance(choices, list) and any(map(_is_error, choices)):
        return True
    return bool(event.get("error")) or "error" in kinds or "failed" in kinds
