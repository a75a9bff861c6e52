"""Opens a file, gzipped or not, and turns what can go wrong into a message."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.reading import limits

_GZIP = b"\x1f\x8b"
_LFS_POINTER = b"version https://git-lfs"
# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
UTF_8 = "utf-8-sig"


@contextmanager
def open_bytes(path: Path, limit: int | None = None) -> Iterator[IO[bytes]]:
    """`limit` holds for the file as it is stored and as it is unzipped."""
    limit = limit or limits.FILE_BYTES
    try:
        if path.stat().st_size > limit:
            raise _too_large(path, limit)
        with path.open("rb") as stream:
            start = stream.peek(len(_LFS_POINTER))
            if start.startswith(_LFS_POINTER):
                raise UsageError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull`.")
            if start.startswith(_GZIP):
                yield io.BufferedReader(_Unzipped(stream, path, limit), 1 << 16)
            else:
                yield stream
    except FileNotFoundError:
        neighbours = (each.name for each in path.parent.glob("*"))
        raise UsageError(f"There is no file {path}.{suggest(path.name, neighbours)}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UsageError(f"{path} is cut short or damaged ({error}). Get a whole copy.") from None
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror or error}.") from None


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[IO[str]]:
    """Line ends are left as they are. With no encoding, the text must be Unicode."""
    encoding = encoding or unicode_encoding(first_bytes(path))
    with open_bytes(path) as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
        try:
            yield text
        except UnicodeError:
            name = encoding.removesuffix("-sig").upper()
            raise UsageError(
                f"{path} is not {name} text, or is cut short. Save it again as UTF-8."
            ) from None


def whole_bytes(path: Path) -> bytes:
    with open_bytes(path, limits.WHOLE_FILE_BYTES) as stream:
        return stream.read()


def first_bytes(path: Path) -> bytes:
    with open_bytes(path) as stream:
        return stream.read(4096)


def unicode_encoding(start: bytes) -> str:
    """The encoding that a text's first bytes point to."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    even, odd = start[:64:2].count(0), start[1:64:2].count(0)
    if max(even, odd) > len(start[:64]) / 4 and not min(even, odd):
        return "utf-16-be" if even else "utf-16-le"
    return UTF_8


def suffix_of(path: Path) -> str:
    """In lower case, and .csv for x.csv.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


class _Unzipped(io.RawIOBase):
    def __init__(self, stream: IO[bytes], path: Path, limit: int) -> None:
        self._stream = gzip.GzipFile(fileobj=stream)
        self._path = path
        self._limit = limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto(buffer)
        if self._stream.tell() > self._limit:
            raise _too_large(self._path, self._limit)
        return size


def _too_large(path: Path, limit: int) -> UsageError:
    return UsageError(
        f"{path} holds more than {limits.megabytes(limit)}, the limit for its kind. Split it."
    )
