"""Every request to the Hugging Face hub, made by the hub's own client."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from pytest_rag.base.redaction import Redactor
from pytest_rag.benchmarks.download import transfers

T = TypeVar("T")


def asking(transfer: Callable[[], T]) -> T:
    """The result of a function that calls those below."""

    def once() -> T:
        _expect_answer()
        return transfer()

    hint = "check the name; a private or gated set needs HF_TOKEN"
    with _without_telemetry():
        return transfers.retrying(once, _endpoint(), if_denied=hint)


def listing(repository: str, revision: str) -> str:
    """As the hub's own JSON, which is what the cache keeps."""
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    branch = "" if revision == "main" else f"/revision/{quote(revision, safe='')}"
    response = get_session().get(
        f"{_endpoint()}/api/datasets/{repository}{branch}",
        headers=build_hf_headers(),
        timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT,
    )
    response.raise_for_status()
    return response.content.decode(errors="replace")


def checksum_and_size(repository: str, revision: str, path: str) -> tuple[str, int | None]:
    """The hub knows the SHA-256 of large files only, and its client does not check it."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    url = hf_hub_url(repository, path, repo_type="dataset", revision=revision, endpoint=_endpoint())
    file = get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    etag = file.etag or ""
    return etag if re.fullmatch(r"[0-9a-f]{64}", etag) else "", file.size


def download(repository: str, revision: str, path: str, folder: Path) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(
        hf_hub_download(
            repository,
            path,
            repo_type="dataset",
            revision=revision,
            endpoint=_endpoint(),
            local_dir=folder,
            # Or a damaged copy in the user's own hub cache would be taken on every try.
            cache_dir=folder,
        )
    )


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """The client would tell the hub which libraries and tools are in use."""
    from huggingface_hub import constants

    earlier, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = earlier


def _endpoint() -> str:
    # huggingface_hub reads its variables on import, which may be before an env file is loaded.
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def _expect_answer() -> None:
    """Left to itself, the client keeps trying a host that is not there for up to six minutes."""
    from huggingface_hub import get_session

    for handler in logging.getLogger("huggingface_hub").handlers:
        handler.addFilter(_mask_secrets)
    session, address, seconds = get_session(), _endpoint(), transfers.ANSWER_SECONDS
    transfers.expect_answer(lambda: session.head(address, timeout=seconds), seconds)


def _mask_secrets(record: logging.LogRecord) -> bool:
    """The client's warnings quote whole addresses, with a mirror's password."""
    record.msg, record.args = Redactor().message(record.getMessage()), ()
    return True
