"""The notices and the bad rows that are found while a user's file is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line, plural

_SHOWN = 3


@dataclass
class Findings:
    source: str
    """The file's name."""
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """One for each bad row, beginning with its place. Reading goes on, so that all are found."""

    def notice(self, sentence: str) -> None:
        # One file may be read as the golden set and again as recorded answers.
        if (notice := f"{self.source}: {sentence}") not in self.notices:
            self.notices.append(notice)

    def error(self, sentence: str) -> UsageError:
        return UsageError(f"{self.source}: {sentence}")

    def raise_problems(self, advice: str = "") -> None:
        if self.problems:
            shown = " ".join(f"{problem}." for problem in self.problems[:_SHOWN])
            count = plural(len(self.problems), "bad row")
            raise UsageError(f"{self.source} has {count}: {shown} {advice}".strip())


def some(items: Sequence[str], shown: int = _SHOWN) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(one_line(item, 60) for item in items[:shown]) + more
