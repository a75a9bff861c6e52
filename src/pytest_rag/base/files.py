"""Writing a file whole or not at all, and hashing one."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pytest_rag.base.errors import UsageError


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A UTF-8 stream whose content takes the place of `path` once it is complete."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", errors="replace", newline="") as stream:
                yield stream
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error


def ensure_untracked_folder(folder: Path) -> None:
    """Make a folder that git ignores. One that the user made is left as it is."""
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        return
    (folder / ".gitignore").write_text("*\n", encoding="utf-8")


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    content = hashlib.new(algorithm, usedforsecurity=False)
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            content.update(block)
    return content.hexdigest()


def portable_path(path: Path, root: Path) -> str:
    """A path that holds on another machine, if it lies within the project."""
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def unwritable(path: Path, error: OSError) -> UsageError:
    return UsageError(
        f"Can't write {path}: {error.strerror or error}. "
        "Free some space or name a place that can be written."
    )
