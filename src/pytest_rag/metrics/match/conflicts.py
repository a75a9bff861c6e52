"""What an answer says in place of a part of the gold answer."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from pytest_rag.metrics.match.codes import other_codes
from pytest_rag.metrics.match.doubts import denies, is_outdated
from pytest_rag.metrics.match.passage import Passage, same_first_name
from pytest_rag.metrics.text.figures import neighbours
from pytest_rag.metrics.text.kinds import rivals
from pytest_rag.metrics.text.numbers import MONTHS
from pytest_rag.metrics.text.terms import PAUSE, STOP, has_content, is_number, term
from pytest_rag.metrics.text.vocabulary import (
    DOWNWARD,
    EDITIONS,
    FALL,
    FILLERS,
    FOREIGN_MONTHS,
    FOREIGN_UNITS,
    NEGATIONS,
    RANKS,
    RISE,
    TITLES,
    UNITS,
    UPWARD,
)
from pytest_rag.metrics.text.words import is_unspaced

_UNITS = {term(word): term(unit) for word, unit in (UNITS | FOREIGN_UNITS).items()}
_IS_UPWARD = {
    **dict.fromkeys(map(term, [*UPWARD, *RISE.split()]), True),
    **dict.fromkeys(map(term, [*DOWNWARD, *FALL.split()]), False),
}
_RANKS, _EDITIONS = frozenset(map(term, RANKS)), frozenset(map(term, EDITIONS))
_MONTHS = {term(word): term(FOREIGN_MONTHS.get(word, word)) for word in (*MONTHS, *FOREIGN_MONTHS)}
_TITLES = frozenset(map(term, TITLES))
_DAYS = frozenset(map(str, range(1, 32)))
_AFTER_A_DAY = ("of", "de", ".")
_BARE_ANSWER = 4
_ONE_SENTENCE = 20
_NEAR = 6


def conflicts(
    question: Passage, answer: Passage, gold: Passage, found: Mapping[str, str]
) -> Iterator[str]:
    """`found` has the answer's form of each of the gold's terms that it holds."""
    if NEGATIONS.isdisjoint(gold.distinct):
        if denies(question, answer, found):
            yield "it denies it"
    elif NEGATIONS.isdisjoint(answer.distinct):
        yield "the negation is missing"
    if "from" not in gold.distinct and is_outdated(question, answer, found):
        yield "it says that this no longer holds"
    for date in dates(gold):
        others = dates(answer)
        if others and not any(map(date.agrees_with, others)):
            yield "it gives another date"
    yield from _in_numbers(answer, gold)
    yield from other_codes(question, answer, gold)
    yield from _in_qualifiers(answer, gold, found)
    yield from replacements_in_kind(answer, gold, found)
    places = [place for place, each in enumerate(gold.terms) if has_content(each)]
    for left, right in pairwise(places):
        for held, lost in ((left, right), (right, left)):
            other = gold.at(held) in found and _in_place_of(answer, gold, found, held, lost)
            if other and (other not in question.distinct or gold.at(lost) in gold.names):
                yield f"it has {answer.as_written(other)!r} for {gold.as_written(gold.at(lost))!r}"


def replacements_in_kind(answer: Passage, gold: Passage, found: Mapping[str, str]) -> Iterator[str]:
    """A word of the gold is missing, and another of its kind stands near the rest."""
    for place, lost in enumerate(gold.terms):
        if lost in found or not has_content(lost):
            continue
        others = set(rivals(lost) & answer.distinct)
        if gold.at(place - 1) == "each":
            others.update(filter(has_content, (answer.at(at + 1) for at in answer.places("each"))))
        for other in sorted(others - gold.distinct):
            if any(_stands_near(answer, at, set(found.values())) for at in answer.places(other)):
                yield f"it has {answer.as_written(other)!r} for {gold.as_written(lost)!r}"


def _stands_near(answer: Passage, place: int, held: set[str]) -> bool:
    """In a clause with one of these terms, and not as the unit of another figure."""
    if is_number(last := answer.at(place - 1)) and last not in held:
        return False
    for step in (-1, 1):
        side = (answer.at(place + step * distance) for distance in range(1, _NEAR + 1))
        if not held.isdisjoint(takewhile(lambda each: each not in (STOP, PAUSE), side)):
            return True
    return False


def _in_qualifiers(answer: Passage, gold: Passage, found: Mapping[str, str]) -> Iterator[str]:
    """The Vice President is not the President, nor is the Pixel 8 the Pixel 8 Pro."""
    for qualifiers, step in ((_RANKS, -1), (_EDITIONS, 1)):
        if qualifiers.isdisjoint(gold.names | answer.names):
            continue
        for each, form in found.items():
            wanted = {gold.at(at + step) for at in gold.places(each)} & qualifiers
            beside = {answer.at(at + step) for at in answer.places(form)}
            may_be_qualified = each in _TITLES if step < 0 else bool(gold.names)
            if wanted and wanted.isdisjoint(found):
                yield f"{gold.as_written(min(wanted))!r} is missing"
            elif may_be_qualified and beside <= (qualifiers & answer.names) - gold.distinct:
                yield f"it adds {answer.as_written(min(beside))!r}"


def _in_numbers(answer: Passage, gold: Passage) -> Iterator[str]:
    for place, number in enumerate(gold.terms):
        if not is_number(number):
            continue
        units = {_unit_after(answer, at) for at in answer.places(number)}
        if (unit := _unit_after(gold, place)) and units and units.isdisjoint((unit, None)):
            yield f"its {number} has another unit"
        directions = {_is_upward(answer, at) for at in answer.places(number)}
        if (upward := _is_upward(gold, place)) is not None and directions == {not upward}:
            yield f"its {number} goes the other way"
        before = {answer.at(at - 1) for at in answer.places(number)}
        if gold.at(place - 1) == "from" and before == {"to"} and "from" in answer.distinct:
            yield f"it goes to {number}, and not from it"
        if other := _figure_for_the_same(answer, gold, place):
            yield f"it has {other} for {number}"
        pair = number, gold.at(place + 1)
        swapped = is_number(pair[1]) and answer.places_of_phrase(pair[::-1])
        if swapped and not answer.places_of_phrase(pair):
            yield "its numbers are in another order"


def _figure_for_the_same(answer: Passage, gold: Passage, place: int) -> str | None:
    """Another of the gold's figures, where the two have changed places."""
    own, slot = gold.at(place), neighbours(gold.terms, place)

    def beside(figure: str, side: int) -> set[str | None]:
        return {neighbours(answer.terms, at)[side] for at in answer.places(figure)}

    for other in sorted(set(filter(is_number, gold.content[:_ONE_SENTENCE])) - {own}):
        theirs = neighbours(gold.terms, next(gold.places(other)))
        for side in (0, 1):
            differ = slot[side] and theirs[side] not in (None, slot[side])
            if differ and (beside(own, side), beside(other, side)) == (
                {theirs[side]},
                {slot[side]},
            ):
                return other
    return None


def _is_upward(passage: Passage, place: int) -> bool | None:
    """True for "over 5" and "rose by 5", False for "under 5" and "fell 5"."""
    if not NEGATIONS.isdisjoint(passage.distinct):
        return None
    before = (passage.at(place - step) for step in (1, 2, 3))
    return _IS_UPWARD.get(next((each for each in before if each not in FILLERS), STOP))


def _unit_after(passage: Passage, place: int) -> str | None:
    """One word may stand between, as in "30 business days"."""
    first, second = passage.at(place + 1), passage.at(place + 2)
    if is_unspaced(first):
        return first[0]
    if first in _UNITS:
        return _UNITS[first]
    return _UNITS.get(second) if has_content(first) and not is_number(first) else None


class Date(NamedTuple):
    month: str
    day: str | None
    year: str | None

    def agrees_with(self, other: "Date") -> bool:
        return all(None in pair or pair[0] == pair[1] for pair in zip(self, other, strict=True))


def _date_around(terms: Sequence[str], place: int, month: str) -> Date | None:
    """The date whose month stands at `place`. A month without a number is not yet one."""
    before = [each for each in terms[max(place - 2, 0) : place] if each not in _AFTER_A_DAY][-1:]
    after = [each for each in terms[place + 1 : place + 5] if each not in (",", "of", "the", "de")]
    after = list(takewhile(str.isdecimal, after[1:] if after[:1] == ["."] else after))[:2]
    day = next((each for each in (*after[:1], *before) if each in _DAYS), None)
    # A footnote's mark may have stuck to the year.
    year = next((each[:4] for each in after if len(each) >= 4), None)
    return Date(month, day, year) if day or year else None


def dates(passage: Passage) -> list[Date]:
    found = (
        (word, _date_around(passage.terms, place, _MONTHS[word]))
        for word in passage.distinct.intersection(_MONTHS)
        for place in passage.places(word)
    )
    return [date for word, date in found if date and (date.day or word == date.month)]


def _in_place_of(
    answer: Passage, gold: Passage, found: Mapping[str, str], held: int, lost: int
) -> str | None:
    """What the answer always puts beside a term that it holds, where the gold has another."""
    step = 1 if lost > held else -1
    wanted = found.get(gold.at(lost), gold.at(lost))
    if wanted == found[gold.at(held)]:
        return None
    others = []
    for place in answer.places(found[gold.at(held)]):
        slot = place + lost - held
        if wanted in (answer.at(slot), answer.at(slot + step), answer.at(place - step)):
            return None
        between = range(step, lost - held, step)
        if any(answer.at(place + each) != gold.at(held + each) for each in between):
            return None
        if not _displaces(answer.at(slot), answer, gold, held, lost):
            return None
        others.append(answer.at(slot))
    return others[0]


def _displaces(other: str, answer: Passage, gold: Passage, held: int, lost: int) -> bool:
    wanted = gold.at(lost)
    if is_number(gold.at(held)) and _may_count_the_same(wanted, other, answer, gold, lost > held):
        return False
    # A word that the answer has elsewhere was only moved, unless it is half of a name.
    if is_number(wanted) or (wanted in answer.distinct and gold.names != set(gold.words)):
        return False
    if not has_content(other) or is_number(other) or other in _TITLES:
        return False
    if any(same_first_name(other, each) for each in gold.content):
        return False
    if len(answer.words) <= max(_BARE_ANSWER, len(gold.words)):
        return True
    # In one sentence, "debit card" is no way to say "credit card". A long answer may say both.
    is_modifier = lost == held - 1 and len(gold.content) == 2 and not gold.names
    if is_modifier and len(answer.words) <= _ONE_SENTENCE and wanted not in answer.distinct:
        return True
    return other in answer.names and (wanted in gold.names or not gold.names)


def _may_count_the_same(
    wanted: str, other: str, answer: Passage, gold: Passage, follows: bool
) -> bool:
    """English has many words for what a number counts. Its units are checked by themselves."""
    if _UNITS.get(wanted, wanted) == _UNITS.get(other):
        return True
    is_a_name = wanted in gold.names and (other in answer.names or not follows)
    return (wanted + other).isascii() and not is_a_name
