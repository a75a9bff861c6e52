"""Whether a system abstains: it says that it can't answer."""

import re
from collections.abc import Sequence

from pytest_rag.base.text import one_line
from pytest_rag.metrics.text import abstention_patterns as patterns
from pytest_rag.metrics.text.courtesy import is_courtesy
from pytest_rag.metrics.text.prose import has_english, without_reasoning
from pytest_rag.model.response import Response

# A system that abstains says so at the start.
_OPENING = 1500

_CONTRACTIONS = (
    ("’", "'"),
    ("can't", "cannot"),
    ("can not", "cannot"),
    ("won't", "will not"),
    ("n't", " not"),
    ("dont ", "do not "),
    ("i'm ", "i am "),
    ("i'll ", "i will "),
    ("i'd ", "i would "),
    ("there's ", "there is "),
    ("*", ""),
)


def abstention_words(response: Response, phrases: Sequence[str] | None = None) -> str | None:
    """The words with which the system abstained, or None. The system's own flag comes first."""
    if response.abstained is not None:
        return "abstained=True" if response.abstained else None
    return abstention_words_in(without_reasoning(response.answer), phrases)


def abstention_words_in(text: str, phrases: Sequence[str] | None = None) -> str | None:
    if phrases is not None:
        whole = " ".join(_plain(text).split())
        return next((repr(each) for each in phrases if _holds(whole, _plain(each))), None)
    opening = _plain(text[:_OPENING])
    if plain := re.search("|".join(patterns.OTHER_LANGUAGES), opening[:200]):
        return repr(plain[0])
    if re.search(patterns.ANY_NEGATIVE, opening) or re.search(patterns.FOREIGN_NEGATIVE, opening):
        return _in_clauses(opening)
    return None


def is_abstention(clause: str) -> bool:
    return _words_in(" ".join(_plain(clause).split()).strip(" .!,;:")) is not None


def _plain(text: str) -> str:
    text = text.lower()
    for contraction, full in _CONTRACTIONS:
        text = text.replace(contraction, full)
    return text


def _holds(text: str, phrase: str) -> bool:
    pattern = re.escape(" ".join(phrase.split()))
    return re.search(rf"(?<![a-z]){pattern}(?![a-z])", text) is not None


def _in_clauses(text: str) -> str | None:
    """It abstains if its first real clause does, and no later "but" offers an answer."""
    found = None
    for piece in re.split(patterns.CLAUSE_END, text):
        clause = " ".join(piece.split()).strip(",\"'[]()<> ")
        turn = re.match(patterns.TURN, clause)
        clause = clause[turn.end() :] if turn else clause
        if not clause:
            continue
        if words := _words_in(clause):
            found = found or words
        elif found is None:
            if not (
                re.match(patterns.PREAMBLE, clause) or all(map(is_courtesy, clause.split(", ")))
            ):
                return None
        elif (turn or re.search(patterns.CANNOT_LOOK, found)) and _is_an_answer(clause):
            return None
    return found and repr(found)


def _is_an_answer(clause: str) -> bool:
    return not (re.match(patterns.NO_ANSWER_EITHER, clause) or is_courtesy(clause))


def _words_in(clause: str) -> str | None:
    if re.search(patterns.ANY_NEGATIVE, clause) and (
        words := re.search(patterns.IN_ENGLISH, clause)
    ):
        return words[0].strip()
    clause = re.sub(patterns.FOREIGN_ANSWER, "", clause)
    if has_english(clause) or not re.search(patterns.FOREIGN_NEGATIVE, clause):
        return None
    has_subject = any(re.search(each, clause) for each in patterns.FOREIGN_SUBJECTS)
    return one_line(clause, 60) if has_subject else None
