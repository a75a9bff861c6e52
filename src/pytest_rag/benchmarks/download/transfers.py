"""Gives up soon on a host that is not there, and tries again with one that is busy."""

import errno
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import one_line
from pytest_rag.base.threads import in_thread

T = TypeVar("T")

ANSWER_SECONDS: float = 10
PAUSE_SECONDS: float = 1
_LONGEST_PAUSE_SECONDS = 300
"""The hub counts requests in windows of five minutes."""
_TRIES = 3
_PROXY_VARIABLES = ("ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY")


class TransferFailure(Exception):
    """A host did not give what was asked for. The message begins "from HOST"."""


def retrying(transfer: Callable[[], T], address: str, *, if_denied: str = "") -> T:
    """Before 1.0 the hub's client fails at a 429 or a dropped connection, and no release of it
    asks twice for a list of files."""
    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        raise _failure(address, "it is not in the cache, and HF_HUB_OFFLINE forbids downloads")
    tries_left = _TRIES
    while True:
        tries_left -= 1
        try:
            return transfer()
        # The hub's HTTP library, and so the class of its errors, varies by release.
        except Exception as error:
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise
            failure = _failure(address, _cause(error, if_denied))
            pause = _pause(error)
            if pause is None or pause > _LONGEST_PAUSE_SECONDS or not tries_left:
                raise failure from error
        print(f"No download {failure}. Trying again in {pause:g} s.", file=sys.stderr)
        time.sleep(pause)


def expect_answer(request: Callable[[], object], seconds: float) -> None:
    """A client's own timeout leaves out the name lookup, and starts again for each IP address."""
    answer = in_thread(request)
    if not wait([answer], seconds).done:
        raise TimeoutError(f"no answer in {seconds:g} s")
    answer.result()


def _failure(address: str, cause: str) -> TransferFailure:
    host = urlsplit(address).netloc.rpartition("@")[2]
    return TransferFailure(f"from {host}: {one_line(Redactor().message(cause), 300)}")


def _pause(error: Exception) -> float | None:
    """How long to wait before another try, if one could help."""
    response = _response(error)
    if response is None:
        hopeless = any(isinstance(each, TimeoutError | ImportError) for each in _chain(error))
        return None if hopeless else PAUSE_SECONDS
    if response.status_code != 429 and response.status_code < 500:
        return None
    reset = re.search(r"\br=0\s*;\s*t=(\d+)", response.headers.get("RateLimit", ""))
    asked = reset[1] if reset else response.headers.get("Retry-After", "")
    return int(asked) if asked.isdecimal() else PAUSE_SECONDS


def _cause(error: Exception, if_denied: str) -> str:
    if (response := _response(error)) is not None:
        hint = f" ({if_denied})" if if_denied and response.status_code in (401, 403, 404) else ""
        return f"it answered HTTP {response.status_code}{hint}"
    # Each library wraps the system's own short words in a paragraph.
    plainest = [error, *(each for each in _chain(error) if isinstance(each, OSError))][-1]
    cause = str(plainest).rstrip(".") or type(plainest).__name__
    proxies = [name for name in os.environ if name.upper() in _PROXY_VARIABLES and os.environ[name]]
    return f"{cause} (check {', '.join(proxies)})" if proxies else cause


def _response(error: Exception) -> Any:
    responses = (getattr(each, "response", None) for each in _chain(error))
    return next((each for each in responses if each is not None), None)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
