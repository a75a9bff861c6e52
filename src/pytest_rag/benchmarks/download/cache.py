"""Files that are downloaded once: pinned, checked, and in the cache whole or not at all."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp

from pytest_rag.base.errors import UsageError
from pytest_rag.base.files import file_hash
from pytest_rag.benchmarks.definition import DataRequest
from pytest_rag.benchmarks.download import Download, hub_client, transfers
from pytest_rag.benchmarks.download.transfers import TransferFailure
from pytest_rag.model.base import digest

USE_A_COPY = "To work offline, get the data another way and name it with --rag-data=PATH."
_SILENCE_SECONDS = 30
_CACHE_HOMES = ("HF_HOME", "XDG_CACHE_HOME", "LOCALAPPDATA")


def cache_folder(request: DataRequest) -> Path:
    if request.downloads is not None:
        return request.downloads
    home = next(filter(None, map(os.environ.get, _CACHE_HOMES)), "~/.cache")
    return Path(home).expanduser().absolute() / "pytest-rag"


def obtain(download: Download, cache: Path, owner: str, licence: str) -> Path:
    """The cached file, which is downloaded first if need be."""
    pin = [
        download.repository,
        download.revision,
        download.path,
        download.checksum or download.urls,
    ]
    # A hub may list names that this machine's file system would read as something else.
    name = re.sub(r'[\x00-\x1f<>:"\\|?*]|^\.', "_", PurePosixPath(download.path).name)
    target = cache / digest(pin) / name
    make = partial(_download, download, target, owner, licence)
    make_once(target, make, is_made=partial(_is_cached, download))
    return target


def make_once(target: Path, make: Callable[[], object], is_made: Callable[[Path], bool]) -> None:
    """Of the processes that lack `target`, one makes it while the others wait."""
    if is_made(target):
        return
    from filelock import FileLock

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(f".{target.name}.lock")):
            if not is_made(target):
                make()
    except OSError as error:
        raise UsageError(
            f"Can't write {target}: {error.strerror or error}. "
            "Free some space, or name another folder with --rag-cache-dir."
        ) from error


def _is_cached(download: Download, target: Path) -> bool:
    return target.is_file() and download.size in (None, target.stat().st_size)


def _download(download: Download, target: Path, owner: str, licence: str) -> None:
    subject = f"{target.name} for {owner}"
    drafts = target.with_name(".drafts")
    drafts.mkdir(exist_ok=True)
    # Old releases of the hub's client remember the folders that they made, even once deleted.
    folder = Path(mkdtemp(dir=drafts))

    def announce(size: int | None) -> None:
        from tqdm import tqdm

        amount = f" ({tqdm.format_sizeof(size, 'B')})" if size else ""
        print(f"Downloading {subject}{amount}. Licence: {licence or 'not stated'}", file=sys.stderr)

    try:
        transfer = _from_hub if download.repository else _from_mirrors
        transfer(download, folder, announce).replace(target)
    except TransferFailure as failure:
        raise UsageError(f"Can't download {subject} {failure}. {USE_A_COPY}") from failure
    finally:
        shutil.rmtree(drafts)


def _from_hub(download: Download, folder: Path, announce: Callable[[int | None], None]) -> Path:
    file = (download.repository, download.revision, download.path)
    checksum, size = download.checksum, download.size
    if not checksum:
        checksum, size = hub_client.asking(lambda: hub_client.checksum_and_size(*file))
    announce(size)
    return hub_client.asking(lambda: _checked(hub_client.download(*file, folder), checksum))


def _from_mirrors(download: Download, folder: Path, announce: Callable[[int | None], None]) -> Path:
    announce(download.size)
    failures = []
    for url in download.urls:
        try:
            return transfers.retrying(partial(_from_url, url, download, folder / "file"), url)
        except TransferFailure as failure:
            failures.append(str(failure))
    raise TransferFailure("; nor ".join(failures))


def _from_url(url: str, download: Download, draft: Path) -> Path:
    from pooch import HTTPDownloader

    get = HTTPDownloader(
        progressbar=sys.stderr.isatty(),
        chunk_size=1 << 16,
        timeout=_SILENCE_SECONDS,
        headers={"Accept-Encoding": "identity", "User-Agent": "pytest-rag"},
    )
    patience = transfers.ANSWER_SECONDS / len(download.urls)
    transfers.expect_answer(lambda: get(url, None, None, check_only=True), patience)
    get(url, draft, None)
    return _checked(draft, download.checksum)


def _checked(draft: Path, checksum: str) -> Path:
    found = checksum and file_hash(draft, "md5" if len(checksum) == 32 else "sha256")
    if found != checksum:
        # The hub's client would take it for done on the next try.
        draft.unlink()
        raise ValueError(
            f"its checksum is {found[:12]}..., not {checksum[:12]}..., "
            "so the file has changed or was damaged on the way"
        )
    return draft
