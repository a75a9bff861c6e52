"""How a request can fail, and what providers' errors mean: they agree on no status or body."""

import json
import re
from collections.abc import Container, Mapping
from datetime import timezone
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import NamedTuple

from pytest_rag.base.text import parse_json
from pytest_rag.judge import KEY_VARIABLE
from pytest_rag.judge.reply import LONGEST_REPLY, dig
from pytest_rag.model.score import JudgeUsage

NO_JUDGE = (
    "A judged metric needs a judge. Name its model with --rag-judge=MODEL (and a server other "
    'than OpenAI with --rag-judge-url), or leave the metric out with -m "not slow".'
)

LONGEST_PAUSE = 120
_MOST_SEARCHED = 8000
_DURATION = re.compile(r"\d+(\.\d*)?")
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
_AMOUNT = rf"(\d+(?:\.\d+)?) ?({'|'.join(_SECONDS_IN)})[a-z]* ?"
_WAIT_IN_WORDS = re.compile(rf"(?:try again in |retry (?:in|after) |retrydelay\W+)((?:{_AMOUNT})+)")


class JudgeFailure(Exception):
    """One question got no verdict. `Halt` is raised instead if no later one can get one."""

    def __init__(self, message: str, usage: JudgeUsage) -> None:
        super().__init__(message)
        self.usage = usage


class Kind(Enum):
    FATAL = auto()  # No request can succeed.
    PERMANENT = auto()  # This request can't succeed.
    REJECTED = auto()  # The cause may be the prompt, the schema, or every request.
    FORBIDDEN = auto()  # The same, but the cause is never the schema.
    THROTTLED = auto()
    UNAVAILABLE = auto()
    TIMEOUT = auto()
    UNUSABLE = auto()  # The server answered, but with no verdict.


class RequestError(NamedTuple):
    kind: Kind
    cause: str
    raw: str = ""
    pause: float | None = None
    """The seconds that the server asks us to wait."""


class HttpReply(NamedTuple):
    status: int
    text: str
    headers: Mapping[str, str]


class _Rule(NamedTuple):
    meaning: tuple[Kind, str]
    statuses: Container[int] = range(1000)
    words: str = ""
    """A pattern that the body must hold."""
    waits: bool | None = None
    """Whether the server must name a wait, or must not."""

    def fits(self, status: int, text: str, waits: bool) -> bool:
        return (
            status in self.statuses
            and self.waits in (None, waits)
            and re.search(self.words, text, re.I | re.S) is not None
        )


_FILTERED = Kind.PERMANENT, "the prompt was filtered by the provider"
_TOO_LONG = Kind.PERMANENT, "the prompt is too long for the model"
_TOO_LARGE = Kind.PERMANENT, "the request alone is larger than the account's limit"
_NO_QUOTA = Kind.FATAL, "the account's quota is exhausted; add credit or use another key"
_NO_BUDGET = Kind.FATAL, "the budget that the server allows is spent; ask for a larger one"
_DAY_SPENT = Kind.FATAL, "the daily quota is exhausted; run again once it is reset"
_NO_ACCESS = Kind.FATAL, "the account has no access to the model; ask for it, or change --rag-judge"
_BAD_KEY = Kind.FATAL, f"the key was rejected; set {KEY_VARIABLE} to one that it accepts"
_NO_MODEL = Kind.FATAL, "the model is unknown; check --rag-judge"
_OLD_API = (
    Kind.FATAL,
    "the model needs a newer API version; name one in OPENAI_API_VERSION or the address, "
    "or name none",
)
_NOT_THERE = (
    Kind.FATAL,
    "no such model is served at that address; check --rag-judge and --rag-judge-url, "
    "which usually ends in /v1",
)
_FORBIDDEN = Kind.FORBIDDEN, "the request was forbidden"
_THROTTLED = Kind.THROTTLED, "the rate limit was reached; set --rag-judge-rpm below it"
_FAILED = Kind.UNAVAILABLE, "the server failed"

# The first that fits decides. A filter comes first, since its error may quote the prompt.
_RULES = (
    _Rule(_FILTERED, (400, 403, 422), r"content.(filter|policy|management)|moderation|flagged"),
    _Rule(_FILTERED, (400, 403, 422), r"prompt.injection"),  # OpenRouter
    _Rule(_TOO_LARGE, (429,), r"request too large"),  # OpenAI
    _Rule(_TOO_LARGE, (402,), r"weight_exceeds_budget"),  # OpenRouter
    _Rule(_THROTTLED, (402,), waits=True),  # OpenRouter, while other requests hold the credit
    _Rule(_NO_QUOTA, (402,)),
    _Rule(_NO_QUOTA, words=r"insufficient.(quota|balance|credit)|credit balance|hard.limit"),
    _Rule(_NO_BUDGET, words=r"budget_exceeded|exceededbudget|budget (has been|limit) exceeded"),
    # Gemini names a wait of seconds even then. OpenAI's day rolls on, so its wait is true.
    _Rule(_DAY_SPENT, (429,), r"per[_-]?day"),
    _Rule(_DAY_SPENT, (429,), r"\A(?!.*per.?min).*(per day|daily)", waits=False),
    _Rule(_NO_ACCESS, (400, 401, 403), r"access to (the |this )?model|model.access.denied"),
    _Rule(_BAD_KEY, (401, 407)),
    _Rule(_BAD_KEY, words=r"api.key.(is )?(not valid|invalid|expired)|(invalid|incorrect).api.key"),
    _Rule(
        _NO_MODEL,
        range(500),
        r"model.not.found|(invalid|unknown|no such).model\b|not a valid model"
        r"|\bmodel:? \S+ (does not exist|not found|has been decommissioned)",
    ),
    _Rule(_OLD_API, (400,), r"model \S+ is enabled only for api version"),  # Azure
    _Rule(_NOT_THERE, (*range(400), 404, 405, 410)),
    _Rule(_THROTTLED, (429,)),
    _Rule(_TOO_LONG, (413,)),
    _Rule(_TOO_LONG, words=r"context.(length|size|window)|(prompt|input) is too long"),
    _Rule(_FORBIDDEN, (403,)),
    _Rule(_FAILED, (408, 409, *range(500, 1000))),
)


def find_error(reply: HttpReply, now: float) -> RequestError | None:
    """None if the server gave a completion, usable or not."""
    status, raw, headers = reply
    if status == 200:
        if not (error := _error_in_body(raw)):
            return None
        code = str(dig(error, "code"))
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
        # Without the model's partial text, whose words would be taken for the server's.
        raw = json.dumps(error, ensure_ascii=False)
    text = raw[:_MOST_SEARCHED]
    pause = _pause_in_headers(headers, now)
    if pause is None and status == 429:
        pause = _pause_in_words(text)
    meanings = (rule.meaning for rule in _RULES if rule.fits(status, text, pause is not None))
    kind, cause = next(meanings, (Kind.REJECTED, "the request was rejected"))
    if kind not in (Kind.FATAL, Kind.PERMANENT) and (pause or 0) > LONGEST_PAUSE:
        kind, cause = Kind.FATAL, f"the server asks for a wait of {pause:,.0f} s; run again later"
    return RequestError(kind, f"{cause} (HTTP {status})", raw, pause)


def lacks_the_api(reply: HttpReply) -> bool:
    status, text, _ = reply
    return status == 404 or (status == 400 and bool(re.search(r"api.version", text, re.I)))


def _error_in_body(text: str) -> object:
    """Gateways that have already sent their 200 put a provider's error in the body."""
    data = parse_json(text) if '"error"' in text and len(text) <= LONGEST_REPLY else None
    choice = dig(data, "choices", 0)
    if dig(choice, "error") or dig(choice, "finish_reason") == "error":
        return dig(choice, "error") or dig(data, "error") or {"finish_reason": "error"}
    return None if dig(choice, "message", "content") else dig(data, "error")


def _pause_in_headers(headers: Mapping[str, str], now: float) -> float | None:
    milliseconds = headers.get("retry-after-ms", "").strip()
    if _DURATION.fullmatch(milliseconds):
        return float(milliseconds) / 1000
    value = headers.get("retry-after", "").strip()
    if _DURATION.fullmatch(value):
        return float(value)
    try:
        date = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    return max(date.replace(tzinfo=date.tzinfo or timezone.utc).timestamp() - now, 0.0)


def _pause_in_words(text: str) -> float | None:
    if not (said := _WAIT_IN_WORDS.search(text.lower())):
        return None
    parts = re.findall(_AMOUNT, said[1])
    # Gemini rounds down, as far as to 0s.
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts) + 1
