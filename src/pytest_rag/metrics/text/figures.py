"""The values that a figure may stand for, going by the words around it."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import pairwise, takewhile

from pytest_rag.metrics.text.numbers import SCALES
from pytest_rag.metrics.text.terms import PAUSE, STOP, has_content, is_number, is_year, term
from pytest_rag.metrics.text.vocabulary import CONJUNCTIONS, FALL, UNITS

_LOSSES = frozenset(map(term, [*FALL.split(), "loss", "deficit", "negative", "lower"]))
_LETTER_SCALES = {"b": 10**9, "meter": 10**6}
_SAME_SCALES = {"mn": "million", "mio": "million", "millionen": "million", "bn": "billion"}
_CONVERSIONS = (
    *(("seconds", "minute", 60), ("minute", "hour", 60), ("hour", "day", 24), ("day", "week", 7)),
    *(
        ("month", "year", 12),
        ("cent", "dollar", 100),
        ("cent", "euro", 100),
        ("bps", "percent", 100),
    ),
)
_BREAKS = frozenset({STOP, PAUSE, "or", "but", *CONJUNCTIONS})
UNIT_TERMS = frozenset(map(term, UNITS))
_BEFORE, _AFTER = 4, 2
_LARGE = 10_000


class Figures:
    """Those of a text, to be found however another text writes them."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._terms = terms
        self._distinct = frozenset(terms)
        self._scales = scales_in(self._distinct)

    def form_of(self, terms: Sequence[str], place: int) -> str | None:
        """Its own term for the figure at this place of another text."""
        if terms[place] in self._distinct:
            return terms[place]
        unit = "".join(terms[place + 1 : place + 2])
        for figure, other_unit in converted(terms[place], unit):
            if (figure, other_unit) in self._amounts:
                return figure
        for value in sorted(map(Decimal, readings(terms, place, self._scales))):
            above = bisect_left(self._values, (value, ""))
            for own, figure in self._values[max(above - 1, 0) : above + 1]:
                if own == value or _rounds(own, value, 1) or _rounds(value, own, 2):
                    return figure
        return None

    @cached_property
    def _amounts(self) -> dict[tuple[str, str], int]:
        """A place for each figure and the word after it."""
        pairs = enumerate(pairwise([*self._terms, STOP]))
        return {pair: place for place, pair in pairs if is_number(pair[0])}

    @cached_property
    def _values(self) -> list[tuple[Decimal, str]]:
        return sorted(
            (Decimal(each), figure)
            for (figure, _), place in self._amounts.items()
            for each in readings(self._terms, place, self._scales)
        )


def _rounds(exact: Decimal, rounded: Decimal, fewest_dropped: int) -> bool:
    """16.437 rounds to 16.4, but neither to 20 nor a year such as 2023 to 2020."""
    if abs(exact) < _LARGE and exact == exact.to_integral_value():
        return False
    before, after = (len(each.normalize().as_tuple().digits) for each in (exact, rounded))
    last_place = Decimal(1).scaleb(rounded.adjusted() - after + 1)
    return 2 <= after <= before - fewest_dropped and 2 * abs(exact - rounded) <= last_place


def scales_in(terms: Collection[str]) -> list[int]:
    """A scale that follows no figure, as in "in USD millions", may hold for every figure."""
    words = {*terms, *(full for short, full in _SAME_SCALES.items() if short in terms)}
    return [factor for word, factor in SCALES.items() if factor >= 1000 and term(word) in words]


def readings(terms: Sequence[str], place: int, scales: Sequence[int]) -> set[str]:
    """As terms. 5 pm is also 17, 7B is 7 billion, and "fell by 2" is -2."""
    figure, following = terms[place], "".join(terms[place + 1 : place + 2])
    value = Decimal(figure)
    factors = [*scales, _LETTER_SCALES.get(following, 1)]
    values = {value, *(value * factor for factor in factors)}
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


def as_term(value: Decimal) -> str:
    return f"{value.normalize():f}"


def _around(terms: Sequence[str], place: int) -> Iterator[str]:
    """The words that belong to this figure, and to no other."""
    before = reversed(terms[max(place - _BEFORE, 0) : place])
    for side in (before, terms[place + 1 : place + 1 + _AFTER]):
        for each in side:
            if each == STOP or (is_number(each) and not is_year(each)):
                break
            yield each
