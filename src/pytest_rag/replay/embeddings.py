"""Embeddings in OpenAI's protocol, kept text by text: one new chunk shifts every later batch."""

from __future__ import annotations

import json
from typing import Any

from pytest_rag.base.text import parse_json
from pytest_rag.replay.reply import Reply
from pytest_rag.replay.request import Request, full_hash
from pytest_rag.store.replies import CachedReply, ReplyCache

_PLAIN_ITEM = {"object", "index", "embedding"}


class Batch:
    def __init__(self, request: Request, texts: list[Any], cache: ReplyCache) -> None:
        self._request, self._texts, self._cache = request, texts, cache
        shared = request.hash_without("input")
        self._keys = [full_hash(shared, text) for text in texts]
        self._items = [cached and parse_json(cached.reply) for cached in map(cache.get, self._keys)]
        self._missing = [place for place, item in enumerate(self._items) if not item]

    @classmethod
    def of(cls, request: Request, cache: ReplyCache) -> Batch | None:
        texts = request.fields.get("input")
        # With late chunking, each embedding depends on the whole batch.
        is_plain = request.path.endswith("/embeddings") and not request.fields.get("late_chunking")
        if not (texts and is_plain):
            return None
        is_several = isinstance(texts, list) and not isinstance(texts[0], int)
        return cls(request, texts if is_several else [texts], cache)

    @property
    def trimmed_body(self) -> bytes | None:
        """A request for the missing texts alone. None if they are all missing."""
        if len(self._missing) == len(self._texts):
            return None
        texts = [self._texts[place] for place in self._missing]
        return json.dumps({**self._request.fields, "input": texts}).encode()

    def keep(self, reply: Reply) -> bool:
        """False if the reply has another shape."""
        whole = reply.events[0] if reply.events else None
        data = whole.get("data") if isinstance(whole, dict) else None
        if not (whole and isinstance(data, list) and len(data) == len(self._missing)):
            return False
        if not all(isinstance(e, dict) and {"embedding"} <= e.keys() <= _PLAIN_ITEM for e in data):
            return False
        share, rest = divmod(reply.tokens or 0, len(data))
        in_order = sorted(data, key=lambda each: each.get("index") or 0)
        for number, (place, each) in enumerate(zip(self._missing, in_order, strict=True)):
            item = [whole.get("model"), share + (number < rest), each["embedding"]]
            self._items[place] = item
            self._cache.put(self._keys[place], CachedReply(json.dumps(item), ()))
        return True

    def reply(self) -> Reply | None:
        """To the whole request, once no text is missing."""
        if not all(self._items):
            return None
        models, tokens, embeddings = zip(*self._items, strict=True)
        data = [
            {"object": "embedding", "index": index, "embedding": embedding}
            for index, embedding in enumerate(embeddings)
        ]
        usage = dict.fromkeys(("prompt_tokens", "total_tokens"), sum(tokens))
        whole = {"object": "list", "data": data, "model": models[0], "usage": usage}
        return Reply("application/json", json.dumps(whole))
