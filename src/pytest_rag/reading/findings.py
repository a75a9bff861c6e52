"""The notices and the bad rows that are found while a user's file is read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line, plural

_SHOWN = 3


class Remark(NamedTuple):
    """What may hold of many rows. It makes one notice, which names the first few."""

    finding: str
    advice: str = ""


class Unmapped(UsageError):
    """It is not known what a column holds. Each choice is a --rag-columns that would say."""

    def __init__(self, message: str, choices: Sequence[Mapping[str, str]], lead: str) -> None:
        super().__init__(message)
        self.choices, self.lead = choices, lead


@dataclass
class Findings:
    source: str
    """The file's name."""
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """One for each bad row, beginning with its place. Reading goes on, so that all are found."""
    advice: str = ""
    """What would mend them all."""
    _places: dict[Remark, list[str]] = field(default_factory=dict)
    _positions: dict[Remark, int] = field(default_factory=dict)

    def notice(self, sentence: str) -> None:
        # One file may be read as the golden set and again as recorded answers.
        if (notice := f"{self.source}: {sentence}") not in self.notices:
            self.notices.append(notice)

    def remark(self, place: str, remarks: Iterable[Remark]) -> None:
        for remark in sorted(remarks):
            places = self._places.setdefault(remark, [])
            if places[-1:] != [place]:
                places.append(place)
            at = self._positions.setdefault(remark, len(self.notices))
            notice = f"{self.source}: {remark.finding} ({some(places)}). {remark.advice}"
            self.notices[at : at + 1] = [notice.strip()]

    def error(self, sentence: str) -> UsageError:
        return UsageError(f"{self.source}: {sentence}")

    def raise_problems(self, advice: str = "") -> None:
        if self.problems:
            shown = " ".join(f"{problem}." for problem in self.problems[:_SHOWN])
            count = plural(len(self.problems), "bad row")
            raise UsageError(f"{self.source} has {count}: {shown} {self.advice or advice}".strip())


def some(items: Sequence[str], shown: int = _SHOWN) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(one_line(item, 60) for item in items[:shown]) + more
