"""What replay keeps of the calls to models."""

from __future__ import annotations

from collections.abc import Iterable

from pydantic import Field

from pytest_rag.model.base import Frozen, digest

INDEX, JUDGE = "index", "judge"
"""The keys of a case's calls, beside the numbers of its repeats."""


class Recording(Frozen):
    """A model's reply, without anything of the request but its hash."""

    key: str
    media_type: str = ""
    """Empty for the judge's."""
    body: str | list[str | dict[str, str]]
    """A stream is a list of events: each as its text, or as its changes to the one before."""
    notices: list[str] = Field(default_factory=list)

    @property
    def id(self) -> str:
        """A baseline names its recordings by this, so one that was altered is never used."""
        return digest([self.key, self.media_type, self.body])


class Calls(Frozen):
    """The requests to replayed hosts that one call to the system made."""

    replayed: int = 0
    sent: int = 0
    hosts: list[str] = Field(default_factory=list)
    prompts: str = ""
    """A hash of those that asked for text. Empty if none did."""
    is_replayed: bool = False
    """Some asked for text, and none of these was sent."""
    notices: list[str] = Field(default_factory=list)
    recordings: list[Recording] = Field(default_factory=list)
    """The replies that go with a baseline."""


class ReplayUsage(Frozen):
    replayed: int = 0
    sent: int = 0

    @classmethod
    def total(cls, counts: Iterable[Calls | ReplayUsage]) -> ReplayUsage:
        counts = list(counts)
        return cls(replayed=sum(c.replayed for c in counts), sent=sum(c.sent for c in counts))


def recording_ids(calls: Iterable[Calls | None]) -> list[str]:
    return sorted({recording.id for each in calls if each for recording in each.recordings})
