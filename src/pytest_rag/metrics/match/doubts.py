"""An answer that names the gold only to deny it, to guess, or to repeat the question."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from pytest_rag.metrics.match.passage import Passage
from pytest_rag.metrics.text.terms import PAUSE, STOP, has_content, is_number, is_year, term, terms
from pytest_rag.metrics.text.vocabulary import DENIALS, FILLERS, NEGATIONS, WITHIN_A_DENIAL
from pytest_rag.metrics.text.words import is_unspaced

_PASSED_OVER = (FILLERS - {"but"}) | frozenset(map(term, WITHIN_A_DENIAL))
_REACH = 6
_GUESSES = re.compile(
    r"(?:^\W*|\b(?:is|was|be) )either\b|\b(?:could|might) be\b|\b(?:maybe|perhaps|possibly)\b"
)
_ASKS_FOR_A_LACK = NEGATIONS | frozenset(
    map(term, ("lacks", "missing", "excluded", "except", "refused", "denied"))
)
_PAST = (
    "was were did used previous former old historic change original prior initial starting list "
    "earlier last before from"
)
_ASKS_OF_THE_PAST = frozenset(map(term, _PAST.split()))
_NOBODY = DENIALS | frozenset(map(term, ("nobody", "none", "nothing")))
_CHANGED = frozenset(map(term, ("now", "currently", "today", "from")))
_UNTIL_NOW = (
    r"(?i)\b(?:(?<!is )(?<!are )used to|previously|formerly)\b[^,;]{0,80}?"
    r"(?=[,;.] (?:but |however,? )?(?:\w+ ){0,3}(?:now|currently|today)\b)"
    r"|\b(?:(?:rais|increas|chang|reduc|lower|extend|mov)ed|cut|rose|fell|up|down) from "
    r"(?:\S+ ){1,3}?(?=to |and )"
)
_LONGEST_GUESS = 15

_OPENING = 500
_WIDEST_LIST = 4


def _is_denied(answer: Passage, form: str, asked: frozenset[str] = frozenset()) -> bool:
    """Whether the term follows "not" wherever it stands. The `asked` words may stand between."""
    if DENIALS.isdisjoint(answer.distinct):
        return False
    return all(_next_word(answer, place, -1, asked) in DENIALS for place in answer.places(form))


def denies(question: Passage, answer: Passage, found: Mapping[str, str]) -> bool:
    """`found` has the answer's form of each of the gold's terms that it holds."""
    if any(_is_denied_in_a_run(answer, each) for each in found if is_unspaced(each)):
        return True
    if not _ASKS_FOR_A_LACK.isdisjoint(question.distinct):
        return any(_is_denied(answer, form) for form in found.values())
    asked, last = question.distinct - {STOP, PAUSE, "but"}, list(found.values())[-1]
    for form in found.values():
        if _is_denied(answer, form, frozenset() if form in asked else asked):
            return True
    if asked and _is_excepted(question, answer, last):
        return True
    if DENIALS.isdisjoint(answer.distinct):
        return False
    # "Lyon is not the capital", where the question asks for the capital.
    return all(
        answer.at(place + 1) in ("is", "was", "are", "were", "does", "do", "did")
        and answer.at(place + 2) in ("not", "no")
        and _next_word(answer, place + 2, 1) in question.content
        for place in answer.places(last)
    )


def _is_excepted(question: Passage, answer: Passage, form: str) -> bool:
    """As Oslo is in "All are open except Oslo", where the question asks which is open."""
    return (
        "except" in answer.distinct
        and answer.distinct.issuperset(question.content[-1:])
        and _NOBODY.isdisjoint(answer.distinct)
        and all(_next_word(answer, at, -1) == "except" for at in answer.places(form))
    )


def is_outdated(question: Passage, answer: Passage, found: Mapping[str, str]) -> bool:
    """As in "It used to be 30 days, but now it is 14"."""
    is_of_the_past = any(each in _ASKS_OF_THE_PAST or is_year(each) for each in question.distinct)
    if is_of_the_past or _CHANGED.isdisjoint(answer.distinct):
        return False
    today, changes = re.subn(_UNTIL_NOW, ". ", answer.text)
    said = set(found.values()) - question.distinct
    telling = set(filter(is_number, said)) or said
    return bool(changes and telling) and telling.isdisjoint(terms(today))


def _next_word(answer: Passage, place: int, step: int, asked: frozenset[str] = frozenset()) -> str:
    words = (answer.at(place + step * distance) for distance in range(1, _REACH + 1))
    return next((each for each in words if each not in _PASSED_OVER and each not in asked), STOP)


def _is_denied_in_a_run(answer: Passage, run: str) -> bool:
    denials = re.findall(
        f"(?:不是?|没有?|沒有?|并非){run}|{run}(?:では|じゃ)(?:な|ありま)", answer.text
    )
    return 0 < len(denials) == answer.text.count(run)


def only_guesses(answer: Passage, gold: Passage, expected: Sequence[str]) -> bool:
    """As "14 or 30 days" does. A choice between two gold answers is no guess."""
    if "or" not in answer.distinct:
        return False
    accepted = {each for text in expected for each in terms(text)}
    for number in filter(is_number, gold.content):
        rivals = [_rival_number(answer, place) for place in answer.places(number)]
        if rivals and all(rival and rival not in accepted for rival in rivals):
            return True
    if len(answer.words) > _LONGEST_GUESS:
        return False
    # Two names alone may be one thing's, as in "Mumbai or Bombay".
    only_names = PAUSE in answer.distinct and answer.names.issuperset(answer.content)
    if not (only_names or _GUESSES.search(answer.text.lower())):
        return False
    options = {_next_word(answer, at, step) for at in answer.places("or") for step in (-1, 1)}
    return not options.isdisjoint(gold.content) and not accepted >= options - {PAUSE}


def _rival_number(answer: Passage, place: int) -> str | None:
    for first in range(place - 3, place + 1):
        second = _number_after_or(answer, first)
        if second is not None and place in (first, second):
            return answer.at(first + second - place)
    return None


def _number_after_or(answer: Passage, first: int) -> int | None:
    """Where it stands, unless it is the first in other terms: 30 days or 1 month, 0.5 or 50%."""
    between = answer.at(first + 1)
    second = first + (2 if between == "or" else 3)
    one, other = answer.at(first), answer.at(second)
    if not (is_number(one) and is_number(other)) or answer.at(second - 1) != "or":
        return None
    if between != "or" and has_content(between) and between != answer.at(second + 1):
        return None
    return second if (is_year(one), "." in one) == (is_year(other), "." in other) else None


def only_echoes(question: Passage, answer: Passage, gold: Passage) -> bool:
    """Whether the answer has the gold's words only where it says the question again."""
    if not question.distinct.issuperset(gold.content):
        return False
    if rival := _other_option(question, gold):
        return not _picks(answer, set(gold.content) - rival, rival - set(gold.content))
    if answer.distinct.isdisjoint(set(question.content) - set(gold.content)):
        return False
    return _surroundings(answer, gold) <= _surroundings(question, gold)


def _surroundings(passage: Passage, gold: Passage) -> set[tuple[str, ...]]:
    """Each mention of the gold, with the word before it."""
    words, width = [STOP, *passage.content[:_OPENING]], len(gold.content)
    mentions = (at for at in range(1, len(words)) if words[at : at + width] == gold.content)
    return {tuple(words[at - 1 : at + width]) for at in mentions}


def _other_option(question: Passage, gold: Passage) -> set[str]:
    """The B of "A or B", for the gold A."""
    width = len(gold.content)
    for place in question.places("or"):
        before = list(filter(has_content, question.terms[:place]))
        after = list(filter(has_content, question.terms[place:]))
        if set(gold.content) == set(before[-width:]):
            return set(after[:2])
        if set(gold.content) == set(after[:width]):
            return set(before[-1:])
    return set()


def _picks(answer: Passage, own: set[str], rival: set[str]) -> bool:
    """An answer picks the option that it names first, once past any list of both."""
    if not (own and rival):
        return True
    either = own | rival
    named = [place for place, each in enumerate(answer.terms[:_OPENING]) if each in either]
    for one, other in pairwise(named):
        if (answer.at(one) in own) != (answer.at(other) in own):
            if other - one <= _WIDEST_LIST and {"or", "and"} & set(answer.terms[one:other]):
                while answer.at(other) in either:
                    other += 1
                named = [place for place in named if place >= other]
            break
    chosen = (answer.at(place) for place in named if not _is_denied(answer, answer.at(place)))
    return next(chosen, None) in own
