"""Gets a published benchmark's files, once."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Download:
    """A file of a Hugging Face data set at one commit, or else at any of `urls`."""

    path: str
    repository: str = ""
    revision: str = ""
    urls: Sequence[str] = ()
    checksum: str = ""
    """SHA-256, or MD5 where the publisher gives no other."""
    size: int | None = None
