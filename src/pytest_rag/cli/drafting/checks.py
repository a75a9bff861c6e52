"""What code can tell of a row that a model wrote."""

import re
from collections.abc import Hashable
from enum import Enum

from pytest_rag.base.redaction import MASK, Redactor
from pytest_rag.metrics.long_answers.claims import words_among
from pytest_rag.metrics.match.decision import score_answer
from pytest_rag.metrics.text.terms import has_content, term, terms

_LONGEST_ANSWER = 30
"""Words."""
_SHORTEST_WITH_A_SLIP = 5
_ASKING = frozenset({"who", "when", "where", "why"})
_DIRECTIONS = frozenset({"to", "into", "from", "than"})
_CHATTER = frozenset(map(term, ("hi", "hello", "hey", "please", "pls", "thanks", "i", "me", "my")))
_SOURCE = "(?:passage|excerpt|snippet|text|document|context|section|article|paragraph|example)"
_POINTS_AT_THE_TEXT = re.compile(
    rf"\b(?:this|the (?:given|provided|above|following)) {_SOURCE}\b"
    rf"|\b(?:according to|based on|in|from|per) the {_SOURCE}\s*(?:[,?]|given|provided|$)"
    rf"|\bthe (?:{_SOURCE}|author) (?:above|says?|mentions?|states?|describes?)\b"
    r"|\bthe (?:passage|excerpt)\b(?! of)"
    r"|\b(?:mentioned|described|shown|listed) (?:above|here|earlier)\b"
    r"|\b(?:during|at|in) (?:this|that) (?:time|period|point|case)\b|\bthese\b(?! days)",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\b(?:it|its|this|those|they|them|their|he|she|his|her)\b", re.I)


class Fault(Enum):
    NO_REPLY = "the model gave no usable reply"
    NO_FACT = "the model found nothing to ask or to answer"
    NOT_QUOTED = "the quote is not in the document"
    UNSUPPORTED = "the quote does not support the answer"
    LONG_ANSWER = f"the answer has over {_LONGEST_ANSWER} words"
    GIVES_AWAY = "the question gives the answer away"
    LEANS = "the question does not stand by itself"
    REPEATS = "the question repeats another"
    SECRET = "the row holds a secret"


def fault_of_question(question: str) -> Fault | None:
    if has_a_secret(question):
        return Fault.SECRET
    fewest_words = 2 if _PRONOUN.search(question) else 1
    if _POINTS_AT_THE_TEXT.search(question) or len(words_in(question) - _CHATTER) < fewest_words:
        return Fault.LEANS
    return None


def fault_of_answer(question: str, answer: str, quote: str) -> Fault | None:
    """By `match`, which will score the row, and more strictly: no word may be made up."""
    if len(answer.split()) > _LONGEST_ANSWER:
        return Fault.LONG_ANSWER
    if score_answer("", question, [answer]).value:
        return Fault.GIVES_AWAY
    made_up = words_in(answer) - words_in(quote) - words_in(question)
    if made_up or not score_answer(question, quote, [answer]).value:
        return Fault.UNSUPPORTED
    return None


def has_a_secret(text: str) -> bool:
    """The judge's client has already masked those in a reply."""
    return MASK in Redactor().content(text)


def words_in(text: str) -> set[str]:
    return set(words_among(terms(text)))


def question_key(question: str) -> Hashable:
    """Equal where questions differ only in small words, endings, order or a slip of typing."""
    key = set()
    direction, has_begun = "", False
    for each in terms(question):
        if each in _DIRECTIONS and has_begun:
            direction = each  # From Oslo to Bergen is not from Bergen to Oslo.
        elif each in _ASKING:
            key.add(each)
        elif has_content(each) and each not in _CHATTER:
            key.add(f"{direction} {_without_slips(each)}")
            direction, has_begun = "", True
    return frozenset(key)


def _without_slips(word: str) -> str:
    """The same with letters swapped or doubled."""
    if len(word) < _SHORTEST_WITH_A_SLIP or not (word.isascii() and word.isalpha()):
        return word
    return word[0] + "".join(sorted(set(word)))
