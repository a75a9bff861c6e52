"""The two exceptions that end a run, and the wording that error messages share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import clip

if TYPE_CHECKING:
    from pydantic import ValidationError


class _MaskedError(Exception):
    def __str__(self) -> str:
        return Redactor().message(super().__str__())


class UsageError(_MaskedError):
    """Bad input. The message is one paragraph: the file, row or setting, the cause, the fix."""


class Halt(_MaskedError):
    """No later case can succeed either, as with a rejected key or a spent budget."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest name, with a space before it, or nothing."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def describe_exception(error: BaseException, width: int = 4000) -> str:
    """The exception's type and message."""
    error = original(error)
    return clip(f"{type(error).__name__}: {error}".removesuffix(": "), width)


def original(error: BaseException) -> BaseException:
    """Python turns a StopIteration that passes through a coroutine into a RuntimeError."""
    cause = error.__cause__
    return cause if type(error) is RuntimeError and isinstance(cause, StopIteration) else error


class ValidationProblem(NamedTuple):
    field: str
    """A dotted path. Empty if the value as a whole is wrong."""
    cause: str
    given: object

    def __str__(self) -> str:
        return f"{self.field}: {self.cause}" if self.field else self.cause


def validation_problem(error: ValidationError) -> ValidationProblem:
    """The first thing that pydantic found wrong, in words that fit into a sentence."""
    first = error.errors()[0]
    cause = first["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
    field = ".".join(map(str, first["loc"]))
    return ValidationProblem(
        field, "it is missing" if first["type"] == "missing" else cause, first["input"]
    )
