"""The two exceptions that end a run, and the words that help to mend it."""

from collections.abc import Iterable

from pytest_rag.base.redaction import Redactor


class _Shown(Exception):
    def __str__(self) -> str:
        return Redactor().message(super().__str__())


class UsageError(_Shown):
    """Bad input. The message is one paragraph: the file, row or setting, the cause, the mend."""


class Halt(_Shown):
    """No later case can succeed either, as with a rejected key or a spent budget."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest name, with a space before it, or nothing."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
