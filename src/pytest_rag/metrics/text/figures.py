"""The values that a figure may stand for, going by the words around it."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import pairwise, takewhile

from pytest_rag.metrics.text.numbers import SCALES
from pytest_rag.metrics.text.terms import (
    PAUSE,
    STOP,
    as_term,
    has_content,
    is_number,
    is_year,
    term,
)
from pytest_rag.metrics.text.vocabulary import CONJUNCTIONS, FALL, UNITS

_LOSSES = frozenset(map(term, [*FALL.split(), "loss", "deficit", "negative", "lower"]))
_SAME_SCALES = {"mn": "million", "mio": "million", "millionen": "million", "bn": "billion"}
_CONVERSIONS = (
    ("seconds", "minute", 60),
    ("minute", "hour", 60),
    ("hour", "day", 24),
    ("day", "week", 7),
    ("month", "year", 12),
    ("cent", "dollar", 100),
    ("cent", "euro", 100),
    ("bps", "percent", 100),
    ("bps", "pp", 100),
)
_BREAKS = frozenset({STOP, PAUSE, "or", "but", *CONJUNCTIONS})
UNIT_TERMS = frozenset(map(term, UNITS))
_NEVER_SCALED = UNIT_TERMS - frozenset(
    map(term, ("dollar", "euro", "pound", "yen", "rupee", "chf"))
)
_BEFORE, _AFTER = 4, 2
_LARGE = 10_000
_FEW = 20
"""Among more figures than this, almost any two digits are some figure's rounding."""


class Figures:
    """Those of a text, to be found however another text writes them."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._terms = terms
        self._distinct = frozenset(terms)
        self._scales = scales_in(self._distinct)

    def __contains__(self, figure: str) -> bool:
        return figure in self._distinct

    def respelled(self, terms: Sequence[str]) -> tuple[str, ...]:
        """Another text, with these figures for those of its own that have the same value."""
        same = list(terms)
        for place, each in enumerate(terms):
            if is_number(each) and each not in self:
                found = self._find(terms, place)
                same[place : place + len(found)] = found
        return tuple(same)

    def _find(self, terms: Sequence[str], place: int) -> tuple[str, ...]:
        figure, unit = terms[place], "".join(terms[place + 1 : place + 2])
        for amount in converted(figure, unit):
            if amount in self._amounts:
                return amount
        if (hour := as_term(Decimal(figure) - 12), "pm") in self._amounts:
            return (hour,)
        unsigned = figure if self._distinct.isdisjoint(_LOSSES) else figure.lstrip("-")
        if same := self._distinct & {unsigned, *readings(terms, place, self._scales)}:
            return (min(same),)
        value = max(
            map(Decimal, readings(terms, place, ())),
            key=lambda each: (abs(each), each == Decimal(figure)),
        )
        above = bisect_left(self._values, (float(value), "", 0))
        fewest = 2 if len(self._amounts) <= _FEW else 3
        for _, own, factor in self._values[max(above - 1, 0) : above + 1]:
            exact = Decimal(own) * factor
            if _rounds(exact, value, fewest, 0) or _rounds(value, exact, fewest, 2):
                return (own,)
        return ()

    @cached_property
    def _amounts(self) -> frozenset[tuple[str, str]]:
        """Each figure, with the word after it."""
        return frozenset(pair for pair in pairwise([*self._terms, STOP]) if is_number(pair[0]))

    @cached_property
    def _values(self) -> list[tuple[float, str, int]]:
        return sorted(
            (float(figure) * factor, figure, factor)
            for figure, following in self._amounts
            for factor in _factors(figure, following, self._scales)
        )


def _rounds(exact: Decimal, rounded: Decimal, fewest_kept: int, fewest_dropped: int) -> bool:
    """16.437 rounds to 16.4, but neither to 20 nor a year such as 2023 to 2020."""
    if exact == rounded or (abs(exact) < _LARGE and exact == exact.to_integral_value()):
        return exact == rounded
    before, after = (len(each.normalize().as_tuple().digits) for each in (exact, rounded))
    last_place = Decimal(1).scaleb(rounded.adjusted() - after + 1)
    is_near = 2 * abs(exact - rounded) <= last_place
    return is_near and fewest_kept <= after <= before - fewest_dropped


def _factors(figure: str, following: str, scales: Sequence[int]) -> list[int]:
    if following == "b":
        return [1, SCALES["billion"]]
    return [1] if following in _NEVER_SCALED or abs(float(figure)) >= 10**7 else [1, *scales]


def scales_in(terms: Collection[str]) -> list[int]:
    """A scale that follows no figure, as in "in USD millions", may hold for every figure."""
    words = {*terms, *(full for short, full in _SAME_SCALES.items() if short in terms)}
    return [factor for word, factor in SCALES.items() if factor >= 1000 and term(word) in words]


def readings(terms: Sequence[str], place: int, scales: Sequence[int]) -> set[str]:
    """As terms. 5 pm is also 17, 7B is 7 billion, and "fell by 2" is -2."""
    figure, following = terms[place], "".join(terms[place + 1 : place + 2])
    value = Decimal(figure)
    values = {value * factor for factor in _factors(figure, following, scales)}
    if following == "pm" and value < 12:
        values.add(value + 12)
    if not _LOSSES.isdisjoint(_around(terms, place)):
        values |= {-each for each in values}
    return {figure, *map(as_term, values)}


def neighbours(terms: Sequence[str], place: int) -> tuple[str | None, str | None]:
    """The nearest word on each side within its clause, units aside: what the figure is of."""

    def nearest(side: Iterable[str]) -> str | None:
        clause = takewhile(lambda each: each not in _BREAKS and not is_number(each), side)
        return next((each for each in clause if has_content(each) and each not in UNIT_TERMS), None)

    before = reversed(terms[max(place - _BEFORE, 0) : place])
    return nearest(before), nearest(terms[place + 1 : place + 1 + _BEFORE])


def converted(figure: str, unit: str) -> Iterator[tuple[str, str]]:
    """The same amount in the next larger or smaller unit."""
    for small, large, factor in _CONVERSIONS:
        if unit == term(small):
            yield as_term(Decimal(figure) / factor), term(large)
        elif unit == term(large):
            yield as_term(Decimal(figure) * factor), term(small)


def _around(terms: Sequence[str], place: int) -> Iterator[str]:
    """The words that belong to this figure, and to no other."""
    before = reversed(terms[max(place - _BEFORE, 0) : place])
    for side in (before, terms[place + 1 : place + 1 + _AFTER]):
        for each in side:
            if each in (STOP, "to", "from") or (is_number(each) and not is_year(each)):
                break
            yield each
