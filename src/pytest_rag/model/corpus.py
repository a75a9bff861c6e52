"""The documents that a system indexes."""

from __future__ import annotations

import copy
import hashlib
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_rag.base.errors import UsageError
from pytest_rag.base.files import file_hash
from pytest_rag.model.base import digest

_RESERVED_ON_WINDOWS = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)


class Document:
    """`text` may be a function, so that a PDF is parsed only if a system reads its text."""

    __slots__ = ("_text", "id", "metadata", "path", "title")

    def __init__(
        self,
        id: str,
        title: str = "",
        text: str | Callable[[], str] = "",
        path: Path | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self.id = id
        self.title = title
        self._text = text
        self.path = path
        self.metadata = dict(metadata or {})

    @property
    def text(self) -> str:
        if callable(self._text):
            self._text = self._text()
        return self._text

    def __repr__(self) -> str:
        return f"Document(id={self.id!r}, title={self.title!r})"


class Corpus:
    """Yields documents, as often as asked. Given a function, it keeps none in memory."""

    def __init__(self, documents: Iterable[Document] | Callable[[], Iterable[Document]]) -> None:
        self._documents = documents if callable(documents) else list(documents)
        self._home: Path | None = None

    def __iter__(self) -> Iterator[Document]:
        return iter(self._documents() if callable(self._documents) else self._documents)

    def __len__(self) -> int:
        return self._size

    @cached_property
    def _size(self) -> int:
        return sum(1 for _ in self)

    @cached_property
    def key(self) -> str:
        """A hash of the content that is also a legal name for a collection or a table."""
        content = hashlib.sha256()
        for document in self:
            body = file_hash(document.path) if document.path else document.text
            metadata = sorted((name, str(value)) for name, value in document.metadata.items())
            content.update(digest([document.id, document.title, body, metadata]).encode())
        return f"rag{content.hexdigest()[:24]}"

    @property
    def directory(self) -> Path:
        """A scratch folder for this corpus and this system."""
        if self._home is None:
            raise UsageError("A corpus has a directory only once it is handed to a system.")
        directory = self._home / self.key
        directory.mkdir(parents=True, exist_ok=True)
        return directory

    def housed_in(self, home: Path) -> Corpus:
        """The same corpus, with its directory under one system's folder."""
        housed = copy.copy(self)
        housed._home = home
        return housed

    def files(self, folder: str | Path | None = None) -> list[Path]:
        """Write a file for each document, named after its id, and give their paths in order."""
        target = self.directory / "files" if folder is None else Path(folder)
        target.mkdir(parents=True, exist_ok=True)
        taken: set[str] = set()
        paths = []
        for document in self:
            path = target / _file_name(document, taken)
            if document.path is None:
                text = "\n\n".join(filter(None, [document.title, document.text]))
                path.write_text(text, encoding="utf-8", errors="replace")
            elif path.resolve() != document.path.resolve():
                shutil.copyfile(document.path, path)
            paths.append(path)
        return paths


def _file_name(document: Document, taken: set[str]) -> str:
    suffix = document.path.suffix if document.path else ".txt"
    wanted = document.id.removesuffix(suffix)
    stem = re.sub(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]|^\.', "_", wanted)
    stem = stem.encode()[:200].decode(errors="ignore")
    if not stem or _RESERVED_ON_WINDOWS.match(stem) or (stem + suffix).casefold() in taken:
        stem = f"{digest([document.id, len(taken)])[:8]}-{stem}"
    taken.add((stem + suffix).casefold())
    return stem + suffix
