"""What code can tell of a row that a model wrote."""

import re
from collections.abc import Hashable
from enum import Enum
from itertools import pairwise

from pytest_rag.base.redaction import MASK, Redactor
from pytest_rag.metrics.long_answers.claims import words_among
from pytest_rag.metrics.match.decision import score_answer
from pytest_rag.metrics.text.terms import has_content, term, terms

_LONGEST_ANSWER = 30
"""Words."""
_SHORTEST_WITH_A_SLIP = 7
_TELLING = frozenset({"who", "when", "where", "why", "from"})
"""Small words that make a question another one."""
_CHATTER = frozenset(map(term, ("hi", "hello", "hey", "please", "pls", "thanks", "i", "me", "my")))
_SMALL_TALK = _CHATTER | frozenset(
    words_among(terms("yes no good great morning afternoon evening day bye goodbye"))
)
_SOURCE = "(?:passage|excerpt|snippet|text|document|context|section|article|paragraph|example)"
_POINTS_ELSEWHERE = re.compile(
    r"\bthis (?!year|quarter|month|week|morning|evening)\w+(?!\w|.{0,20}:)"
    rf"|\bthe (?:given|provided|above|following) {_SOURCE}\b"
    # Whoever says "I" asks about a document of their own.
    rf"|^(?!.*\bi\b).*\b(?:according to|based on|in|from|per) the {_SOURCE}"
    r"\s*(?:[,?]|given|provided|$)"
    r"|\baccording to the (?:table|figure|chart|paper|study|report|author)s?\s*(?:[,?]|$)"
    rf"|\bthe (?:{_SOURCE}|author) (?:above|says?|mentions?|states?|describes?)\b"
    r"|\bthe (?:passage|excerpt)\b(?! of)"
    r"|\b(?:mentioned|described|shown|listed) (?:above|here|earlier)\b"
    r"|\b(?:during|at|in) that (?:time|period|point|case)\b|\b(?-i:these)\b(?! days)"
    r"|^(?:and|(?:what|how) about)\b"
    r"|^\w+\b(?-i:[a-z ]*) (?:is|was|were|did|does|has|had) (?:he|she|they|his|her|their)\b",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\b(?!(?-i:IT)\b)(?:its?|this|those|they|them|their|s?he|his|her)\b", re.I)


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
    lacks_a_subject = _PRONOUN.search(question) and len(words_in(question) - _CHATTER) < 2
    if lacks_a_subject or is_small_talk(question) or _POINTS_ELSEWHERE.search(question):
        return Fault.LEANS
    return None


def is_small_talk(text: str) -> bool:
    return words_in(text) <= _SMALL_TALK


def fault_of_answer(question: str, answer: str, quote: str) -> Fault | None:
    """By `match`, which will score the row, and more strictly: no word may be made up."""
    if len(answer.split()) > _LONGEST_ANSWER:
        return Fault.LONG_ANSWER
    news = words_in(answer) - words_in(question)
    if not news and score_answer("", question, [answer]).value:
        return Fault.GIVES_AWAY
    # In a table's row, a "No" denies nothing in the next cell.
    texts = {quote, quote.replace("|", ". ")}
    if news - words_in(quote) or not any(score_answer(question, t, [answer]).value for t in texts):
        return Fault.UNSUPPORTED
    return None


def has_a_secret(text: str) -> bool:
    """The judge's client has already masked those in a reply."""
    return MASK in Redactor().content(text)


def words_in(text: str) -> set[str]:
    return set(words_among(terms(text)))


def question_key(question: str) -> Hashable:
    """Equal where questions differ only in small words, endings or a doubled letter.

    Order counts, since it tells who does what to whom, but "In 2023," may open or close.
    """
    opening, _, rest = question.partition(", ")
    key = []
    for before, each in pairwise(("the", *terms(f"{rest}, {opening}"))):
        is_a_numeral = each == "i" and has_content(before) and before not in _CHATTER
        if each in _TELLING or is_a_numeral or (has_content(each) and each not in _CHATTER):
            key.append(_without_doubles(each))
    return tuple(key)


def _without_doubles(word: str) -> str:
    single = re.sub(r"([a-z])\1", r"\1", word)
    return single if len(single) >= _SHORTEST_WITH_A_SLIP else word
