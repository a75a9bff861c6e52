"""What providers' errors mean. They agree on neither statuses nor bodies."""

import re
from collections.abc import Container
from enum import Enum, auto
from typing import NamedTuple

from pytest_rag.judge import KEY_VARIABLE


class Kind(Enum):
    FATAL = auto()
    """No request can succeed."""
    HOPELESS = auto()
    """This request can't."""
    REFUSED = auto()
    """For no cause that we know: it may be the prompt, the schema, or every request."""
    FORBIDDEN = auto()
    """Likewise, but never for the schema."""
    THROTTLED = auto()
    UNAVAILABLE = auto()
    LATE = auto()
    UNUSABLE = auto()
    """The server answered, but with no verdict."""


class Sign(NamedTuple):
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


_FILTERED = Kind.HOPELESS, "the prompt was filtered by the provider"
_TOO_LONG = Kind.HOPELESS, "the prompt is too long for the model"
_TOO_LARGE = Kind.HOPELESS, "the request alone is larger than the account's limit"
_NO_QUOTA = Kind.FATAL, "the account's quota is exhausted; add credit or use another key"
_NO_BUDGET = Kind.FATAL, "the budget that the server allows is spent; have it raised"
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
    "which mostly ends in /v1",
)
_FORBIDDEN = Kind.FORBIDDEN, "the request was forbidden"
_THROTTLED = Kind.THROTTLED, "the rate limit was reached; set --rag-judge-rpm below it"
_FAILED = Kind.UNAVAILABLE, "the server failed"

# The first that fits decides. A filter comes first, since its error may quote the prompt.
_SIGNS = (
    Sign(_FILTERED, (400, 403, 422), r"content.(filter|policy|management)|moderation|flagged"),
    Sign(_FILTERED, (400, 403, 422), r"prompt.injection"),  # OpenRouter
    Sign(_TOO_LARGE, (429,), r"request too large"),  # OpenAI
    Sign(_TOO_LARGE, (402,), r"weight_exceeds_budget"),  # OpenRouter
    Sign(_THROTTLED, (402,), waits=True),  # OpenRouter, while other requests hold the credit
    Sign(_NO_QUOTA, (402,)),
    Sign(_NO_QUOTA, words=r"insufficient.(quota|balance|credit)|credit balance|hard.limit"),
    Sign(_NO_BUDGET, words=r"budget_exceeded|exceededbudget|budget (has been|limit) exceeded"),
    # Gemini names a wait of seconds even then. OpenAI's day rolls on, so its wait is true.
    Sign(_DAY_SPENT, (429,), r"per[_-]?day"),
    Sign(_DAY_SPENT, (429,), r"\A(?!.*per.?min).*(per day|daily)", waits=False),
    Sign(_NO_ACCESS, (400, 401, 403), r"access to (the |this )?model|model.access.denied"),
    Sign(_BAD_KEY, (401, 407)),
    Sign(_BAD_KEY, words=r"api.key.(is )?(not valid|invalid|expired)|(invalid|incorrect).api.key"),
    Sign(
        _NO_MODEL,
        range(500),
        r"model.not.found|(invalid|unknown|no such).model\b|not a valid model"
        r"|\bmodel:? \S+ (does not exist|not found|has been decommissioned)",
    ),
    Sign(_OLD_API, (400,), r"model \S+ is enabled only for api version"),  # Azure
    Sign(_NOT_THERE, (*range(400), 404, 405, 410)),
    Sign(_THROTTLED, (429,)),
    Sign(_TOO_LONG, (413,)),
    Sign(_TOO_LONG, words=r"context.(length|size|window)|(prompt|input) is too long"),
    Sign(_FORBIDDEN, (403,)),
    Sign(_FAILED, (408, 409, *range(500, 1000))),
)


def meaning(status: int, text: str, *, waits: bool) -> tuple[Kind, str]:
    fitting = (sign.meaning for sign in _SIGNS if sign.fits(status, text, waits))
    return next(fitting, (Kind.REFUSED, "the request was refused"))


def lacks_the_api(status: int | None, text: str) -> bool:
    return status == 404 or (status == 400 and bool(re.search(r"api.version", text, re.I)))
