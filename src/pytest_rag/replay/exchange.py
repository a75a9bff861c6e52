"""A request that was sent, and its reply as it passes through to the system."""

from __future__ import annotations

from collections.abc import Callable

from pytest_rag.replay.reply import Reply


class Exchange:
    """Send and read within `with`, so that a reply that breaks off is known to be broken.

    `on_end` gets the reply, or None unless it is whole. Where `body` is sent in place of the
    system's own, the system gets what `on_end` returns.
    """

    def __init__(
        self, on_end: Callable[[Reply | None], Reply | None], body: bytes | None = None
    ) -> None:
        self.body = body
        # Taken by whichever thread ends the exchange, which also frees the request's memory.
        self._on_end = [on_end]
        self._media_type = ""
        self._chunks: list[bytes] = []

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and issubclass(kind, Exception):
            self._end(None)
        elif kind:  # Cancelled, or dropped by the system.
            self.close()

    def begin(self, status: int, content_type: str) -> bool:
        """Whether the reply is worth reading along."""
        self._media_type = content_type
        if status != 200:
            self._end(None)
        return status == 200

    def feed(self, chunk: bytes) -> bytes:
        """Returns what the system gets for now."""
        self._chunks.append(chunk)
        return b"" if self.body else chunk

    def finish(self) -> bytes:
        """Returns the rest, once the server has no more."""
        held_back = b"".join(self._chunks) if self.body else b""
        completed = self._end(self._reply(was_read_to_the_end=True))
        return completed.text.encode() if completed else held_back

    def close(self) -> None:
        """The system has stopped reading."""
        if self._on_end:
            self._end(self._reply(was_read_to_the_end=False))

    def _reply(self, was_read_to_the_end: bool) -> Reply | None:
        try:
            reply = Reply(self._media_type, b"".join(self._chunks).decode())
        except UnicodeDecodeError:
            return None
        return reply if reply.is_whole(was_read_to_the_end) else None

    def _end(self, reply: Reply | None) -> Reply | None:
        self._chunks = []
        try:
            on_end = self._on_end.pop()
        except IndexError:
            return None
        return on_end(reply)
