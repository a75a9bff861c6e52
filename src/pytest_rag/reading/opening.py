"""Opens a file, gzipped or not, as bytes or as text. What goes wrong is a usage error."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.reading.findings import Findings, some

# Every limit in this package is well above what the largest real benchmark needs.
MB = 1_000_000
FILE_BYTES = 16_000 * MB
"""The limit for a file that is streamed, once it is unzipped."""
WHOLE_FILE_BYTES = 256 * MB
"""The limit for a file, or one JSON row, that has to be in memory whole."""
DETECTED_BYTES = 16 * MB
"""A streamed file that is larger than this must be UTF-8."""

_GZIP = b"\x1f\x8b"
_LFS_POINTER = b"version https://git-lfs"
_UTF_8 = "utf-8-sig"
_NON_ASCII_WORD = re.compile(r"\w{0,20}?([^\x00-\x7f])[^\s,;]{0,20}")


@contextmanager
def open_bytes(path: Path, limit: int | None = None) -> Iterator[IO[bytes]]:
    """`limit` holds for the file as it is stored and as it is unzipped."""
    limit = limit or FILE_BYTES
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
        raise UsageError(f"{path} is cut short or damaged ({error}). Get it again.") from None
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror or error}.") from None


@contextmanager
def open_text(path: Path, findings: Findings | None = None) -> Iterator[IO[str]]:
    """A stream that leaves line ends as they are."""
    try:
        encoding = detect_encoding(_bytes_if_small(path), findings)
        with open_bytes(path) as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
            yield text
    except UnicodeError:
        raise _not_text(path) from None


def _bytes_if_small(path: Path) -> bytes:
    with open_bytes(path) as stream:
        data = stream.read(DETECTED_BYTES + 1) if path.stat().st_size <= DETECTED_BYTES else b""
    return data if len(data) <= DETECTED_BYTES else b""


def read_text(path: Path, findings: Findings) -> str:
    """The whole text, with every line end as a line feed."""
    data = whole_bytes(path)
    try:
        text = data.decode(detect_encoding(data, findings))
    except UnicodeError:
        raise _not_text(path) from None
    # DOS tools end a file with Ctrl-Z.
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def detect_encoding(data: bytes, findings: Findings | None = None) -> str:
    """A code page is a guess, so it needs `findings` for a notice. Raises UnicodeError."""
    # chardet takes some valid UTF-8 for UTF-7, HZ or binary data. Zeros point to UTF-16 or UTF-32.
    if b"\0" not in data and data.decode(errors="ignore").encode() == data:
        return _UTF_8
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data))["encoding"] or ""
    if encoding.lower().startswith(("ascii", "utf-8", "utf-16", "utf-32")):
        return encoding
    if not encoding or findings is None:
        raise UnicodeError
    # A word for each letter, since a wrong code page may get most letters right.
    found = islice(_NON_ASCII_WORD.finditer(data.decode(encoding)), 10_000)
    words = some(list({word[1]: repr(word[0]) for word in found}.values()), 10)
    findings.notice(
        f"it is not UTF-8 and was read as {encoding}, which gives {words}. "
        "If any of that is wrong, save the file again as UTF-8."
    )
    return encoding


def whole_bytes(path: Path) -> bytes:
    with open_bytes(path, WHOLE_FILE_BYTES) as stream:
        return stream.read()


def first_bytes(path: Path) -> bytes:
    with open_bytes(path) as stream:
        return stream.read(4096)


def first_text(path: Path) -> str:
    """Enough to tell the format by. Only its ASCII characters are right in every encoding."""
    return first_bytes(path).replace(b"\0", b"").decode(_UTF_8, "ignore")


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
    return UsageError(f"{path} holds more than {limit // MB:,} MB, which is the limit. Split it.")


def _not_text(path: Path) -> UsageError:
    return UsageError(
        f"{path} is not UTF-8 text: it is in another encoding, is cut short, or is not text. "
        "Save it again as UTF-8."
    )
