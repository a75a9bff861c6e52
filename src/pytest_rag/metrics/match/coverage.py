"""Whether an answer holds enough of a gold answer."""

import re
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from pytest_rag.metrics.match.conflicts import conflicts, dates
from pytest_rag.metrics.match.passage import Passage, same_first_name
from pytest_rag.metrics.text.figures import converted, readings, scales_in
from pytest_rag.metrics.text.terms import PAUSE, STOP, has_content, is_number, is_year, term
from pytest_rag.metrics.text.vocabulary import CONJUNCTIONS

_ASKS_FOR_A_TIME = frozenset(("when", "year", "date"))
_ASKS_FOR_THE_DAY = frozenset(("date", "day", "month", "birthday", "exact"))
_LONGEST_NAME = 4
_MOST = 200
_SHORTEST_GLUED = 5
_GLUED = frozenset(("is", "are", "was", "were", "has", "had", "won", "with", "from", "during"))


class Finding(NamedTuple):
    holds: bool
    share: float = 0.0
    """How near it came, by which the reason picks among several gold answers."""
    detail: str = ""


def covers(question: Passage, answer: Passage, gold: Passage) -> Finding:
    found = find_terms(question, answer, gold)
    if not found:
        return Finding(False)
    # What the question gives away earns nothing.
    wanted = [each for each in gold.content if not question.form_of(each)] or gold.content
    missing = [each for each in wanted if each not in found]
    share = 1 - len(missing) / len(wanted)
    if not share:
        return Finding(False)
    if conflict := next(conflicts(question, answer, gold, found), None):
        return Finding(False, share, conflict)
    if not missing:
        return Finding(True, share)
    if _vaguer_date(question, gold, missing):
        return Finding(True, share, "with less of the date")
    if number := next(filter(is_number, missing), None):
        return Finding(False, share, f"{number} is missing")
    if _lacks_an_item(answer, gold, found):
        return Finding(False, share, "an item of the list is missing")
    detail = f"{len(wanted) - len(missing)} of its {len(wanted)} words"
    if gold.names.issuperset(wanted):
        return Finding(_enough_of_a_name(question, answer, gold, wanted, found), share, detail)
    return Finding(_enough_of_a_phrase(answer, gold, wanted, found), share, detail)


def find_terms(question: Passage, answer: Passage, gold: Passage) -> dict[str, str]:
    """The answer's form of each of the gold's terms that it holds."""
    found = {each: form for each in gold.content if (form := answer.form_of(each))}
    for one, other in pairwise(gold.content):
        if (one in found and other in found) or is_number(one):
            continue
        if (joined := term(one + other)) in answer.distinct:
            found[one] = found[other] = joined
    if lacking := {each for each in gold.content if is_number(each)} - found.keys():
        found |= _same_figures(question, answer, gold, lacking)
    for each in sorted(gold.names.intersection(gold.content[:_MOST]) - found.keys()):
        if glued := _with_a_lost_space(question, answer, gold.as_written(each)):
            found[each] = glued
    for year in filter(is_year, gold.content):
        if year not in found and (question.distinct & _ASKS_FOR_A_TIME or dates(gold)):
            # In text copied from a web page, a footnote's mark sticks to a sentence's last word.
            footnoted = re.search(rf"{year}[1-9]{{1,2}}(?=\.(?!\d))", answer.text)
            if footnoted and footnoted[0] in answer.distinct:
                found[year] = footnoted[0]
    return found


def _with_a_lost_space(question: Passage, answer: Passage, word: str) -> str | None:
    """In text copied from a web page, the next word may stick to a name that was in bold."""
    if len(word) < _SHORTEST_GLUED or word not in answer.text:
        return None
    for glued in islice(re.finditer(rf"{word}([a-z]{{2,20}})\b", answer.text), _MOST):
        if glued[1] in _GLUED or (len(glued[1]) > 3 and term(glued[1]) in question.distinct):
            return form if (form := term(glued[0].lower())) in answer.distinct else None
    return None


def _same_figures(
    question: Passage, answer: Passage, gold: Passage, lacking: set[str]
) -> dict[str, str]:
    """The answer's figures that have the value of these, in another notation."""
    scales = scales_in(question.distinct)
    same: dict[str, str] = {}
    places = (at for at, each in enumerate(answer.terms) if is_number(each))
    said = [(answer.at(at), readings(answer.terms, at, scales)) for at in islice(places, _MOST)]
    for number in lacking:
        place = next(gold.places(number))
        wanted = readings(gold.terms, place, scales)
        for figure, unit in converted(number, gold.at(place + 1)):
            if (
                answer.places_of_phrase((figure, unit))
                and gold.at(place + 1) not in answer.distinct
            ):
                same |= {number: figure, gold.at(place + 1): unit}
        for figure, values in said:
            if figure in wanted or number in values or (scales and not values.isdisjoint(wanted)):
                same[number] = figure
    return same


def _vaguer_date(question: Passage, gold: Passage, missing: list[str]) -> bool:
    if question.distinct & _ASKS_FOR_THE_DAY:
        return False
    optional = {part for date in dates(gold) if date.year for part in (date.month, date.day)}
    return optional.issuperset(missing)


def _lacks_an_item(answer: Passage, gold: Passage, found: dict[str, str]) -> bool:
    breaks = {*CONJUNCTIONS, PAUSE, *([STOP] if ";" in gold.text else [])}
    if CONJUNCTIONS.isdisjoint(gold.distinct) and sum(each in breaks for each in gold.terms) < 2:
        return False

    def held(word: str) -> bool:
        shortened = (name for name in answer.names if len(name) > 2 and same_first_name(name, word))
        return word in found or (word in gold.names and any(shortened))

    items = groupby(gold.terms, lambda each: each in breaks)
    contents = (list(filter(has_content, item)) for between, item in items if not between)
    return any(item and not any(map(held, item)) for item in contents)


def _enough_of_a_name(
    question: Passage, answer: Passage, gold: Passage, wanted: list[str], found: dict[str, str]
) -> bool:
    if set(answer.content) <= set(found.values()):
        return wanted[-1] in found or 2 * len(found) >= len(wanted)
    # Where the answer uses capitals, a "post" is no part of The Washington Post.
    held = [each for each in wanted if each in found]
    held = [each for each in held if found[each] in answer.names or not answer.names]
    if wanted[-1] not in held:
        may_be_a_place = bool(held) and "who" not in question.distinct
        return 2 * len(held) > len(wanted) or (
            may_be_a_place and _is_followed_by_a_place(gold, held)
        )
    before = (answer.at(place - 1) for place in answer.places(found[wanted[-1]]))
    initialled = any(same_first_name(word, each) for word in before for each in wanted[:-1])
    initials = r"\. ?".join(re.escape(each[0].upper()) for each in wanted[:-1])
    initialled |= re.search(rf"\b{initials}\. ", answer.text) is not None
    return 2 * len(held) >= len(wanted) or (initialled and len(wanted) <= _LONGEST_NAME)


def _is_followed_by_a_place(gold: Passage, held: list[str]) -> bool:
    """As Paris is in "Paris, France"."""
    head = gold.terms[: next(gold.places(PAUSE), 0)]
    return bool(head) and set(filter(has_content, head)) <= set(held)


def _enough_of_a_phrase(
    answer: Passage, gold: Passage, wanted: list[str], found: dict[str, str]
) -> bool:
    held = [each for each in wanted if each in found]
    # The first word may have its capital only because it is the first.
    names = [each for each in wanted if each in gold.names and each != gold.terms[0]]
    if names and all(each in found for each in names):
        return True
    is_the_core = wanted[-1] in found or is_number(wanted[0])
    if is_the_core and set(answer.content) <= set(found.values()):
        return True
    if len(wanted) == 2 and held == wanted[:1] and not is_number(held[0]):
        # "Beach" alone may stand for "beach soccer", but not as a part of "beach handball".
        return not all(has_content(answer.at(at + 1)) for at in answer.places(found[held[0]]))
    return 2 * len(held) >= len(wanted)
