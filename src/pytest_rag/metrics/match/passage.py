"""A question, an answer or a gold answer, and the spellings in which it can hold a term."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from pytest_rag.metrics.text.kinds import synonyms
from pytest_rag.metrics.text.terms import PAUSE, STOP, is_number, term, terms
from pytest_rag.metrics.text.vocabulary import FILLERS, NICKNAMES
from pytest_rag.metrics.text.words import is_unspaced

# It keeps an answer that repeats itself for a megabyte from costing more than a short one.
_MOST_PLACES = 50
_QUOTED_FROM = 2000
_CAPITALISED = re.compile(r"[A-ZÀ-ÞА-Я][^\W\dA-Z_]+(?:[A-Z][a-z]+)*|[A-Z]+(?![a-z])")
_SAME_NEGATION = {"not": "non", "non": "not"}
_SLACK_FROM, _SLACK_UP_TO = 4, 12

_DOUBLED = re.compile(r"(.)\1+")
_SOUNDS = str.maketrans("ycz", "iks")
_OF_A_PLACE = ("n", "an", "ian", "es", "ish", "ic", "i")
_SHORTEST_ROOT = 6
# A licensor is no licensee, and Richardson is not Richards.
_OF_ANOTHER_PERSON = ("or", "ee", "son", "sen")
_FULL_NAMES = {term(short): term(full) for short, full in NICKNAMES.items()}


class Passage:
    def __init__(self, text: str) -> None:
        self.text = text
        self.terms = terms(text)
        self.distinct = frozenset(self.terms)

    @cached_property
    def words(self) -> list[str]:
        return [each for each in self.terms if each not in (STOP, PAUSE)]

    @cached_property
    def content(self) -> list[str]:
        """Its words without the fillers, unless it has nothing else."""
        return [each for each in self.words if each not in FILLERS] or self.words

    @cached_property
    def names(self) -> frozenset[str]:
        """The terms that it capitalises."""
        # Sorted, since a word's term may depend on its place, and a set's order varies by process.
        words = sorted(set(_CAPITALISED.findall(self.text)))
        return frozenset(terms(" , ".join(words))) - {PAUSE}

    @cached_property
    def inner_names(self) -> frozenset[str]:
        """Those whose capital is not only that of a sentence's first word."""
        inner = (each for before, each in pairwise(self.terms) if before != STOP)
        return self.names.intersection(inner) - {"i"}

    def as_written(self, wanted: str) -> str:
        """For a reason, where a stem would look like a typo."""
        words = re.findall(r"\w+", self.text[:_QUOTED_FROM])
        return next((word for word in words if term(word.lower()) == wanted), wanted)

    def at(self, place: int) -> str:
        return self.terms[place] if 0 <= place < len(self.terms) else STOP

    def places(self, wanted: str) -> Iterator[int]:
        place = -1
        for _ in range(min(self.terms.count(wanted), _MOST_PLACES)):
            place = self.terms.index(wanted, place + 1)
            yield place

    def places_of_phrase(self, phrase: Sequence[str]) -> list[int]:
        wanted = tuple(phrase)
        return [at for at in self.places(wanted[0]) if self.terms[at : at + len(wanted)] == wanted]

    def form_of(self, wanted: str) -> str | None:
        """Its own term for this one: the same, in another spelling, or written as two words."""
        if wanted in self.distinct:
            return wanted
        if _SAME_NEGATION.get(wanted) in self.distinct:
            return _SAME_NEGATION[wanted]
        if is_number(wanted):
            return None
        if same := synonyms(wanted) & self.distinct:
            return min(same)
        if is_unspaced(wanted):
            return self._run_holding(wanted)
        for each in self._by_initial.get(wanted[0], ()):
            if _is_same_word(wanted, each) or (
                wanted.startswith(each) and self._splits(wanted, each)
            ):
                return each
        return None

    @cached_property
    def _by_initial(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for each in sorted(self.distinct):
            groups.setdefault(each[0], []).append(each)
        return groups

    def _splits(self, wanted: str, head: str) -> bool:
        tail = term(wanted[len(head) :])
        return tail in self.distinct and bool(self.places_of_phrase((head, tail)))

    def _run_holding(self, wanted: str) -> str | None:
        """Without spaces to go by, a particle or two may stand between the gold's characters."""
        slack = ".{0,2}?" if _SLACK_FROM <= len(wanted) <= _SLACK_UP_TO else ""
        characters = set(wanted)
        runs = sorted(run for run in self.distinct if wanted[0] in run and characters <= set(run))
        return next((run for run in runs if re.search(slack.join(wanted), run)), None)


def _is_same_word(one: str, other: str) -> bool:
    """A typo of one letter, another ending or another transliteration. Iran is not Iraq."""
    if "가" <= one[0] <= "힣":
        # Korean joins its particles and its verb "to be" to the word before them.
        return len(one) > 1 and other.startswith(one)
    short, long = (one, other) if len(one) <= len(other) else (other, one)
    if len(short) < 4 or len(long) - len(short) > 4 or one[0] != other[0]:
        return False
    shared = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    if not long.isascii():
        return shared >= max(4, len(long) - 2)
    if shared >= max(4, len(short) - 1) and long[shared:] in _OF_A_PLACE:
        return True
    if _is_done_to(one, other) or _is_done_to(other, one):
        return False
    has_the_root = len(long) > len(short) and shared >= max(_SHORTEST_ROOT, len(short) - 1)
    if has_the_root and not long.endswith(_OF_ANOTHER_PERSON):
        return True
    if len(long) >= 6 and _is_one_typo(short[shared:], long[shared:], len(long) >= 8):
        return True
    return len(long) >= 5 and _sound(short) == _sound(long)


def _is_done_to(one: str, other: str) -> bool:
    """As an employee is by an employer. The stem of a word in -ee has lost one e."""
    return one.endswith("e") and other.removeprefix(one[:-1]) in ("", "er", "or")


def same_first_name(one: str, other: str) -> bool:
    """An initial, a shortening or a nickname."""
    short, long = sorted((one, other), key=len)
    return long.startswith(short) or _FULL_NAMES.get(one, one) == _FULL_NAMES.get(other, other)


def _is_one_typo(short: str, long: str, is_long: bool) -> bool:
    """Of two endings that differ in their first letter. Iceland is not Ireland."""
    if len(short) != len(long):
        return long[1:] == short
    return (is_long and long[1:] == short[1:]) or long[1::-1] + long[2:] == short


def _sound(word: str) -> str:
    return _DOUBLED.sub(r"\1", word.replace("ph", "f").translate(_SOUNDS))
