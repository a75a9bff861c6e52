"""Gold answers that open with yes or no."""

import re
from itertools import pairwise

from pytest_rag.metrics.match.conflicts import replacements_in_kind
from pytest_rag.metrics.match.coverage import find_terms
from pytest_rag.metrics.match.doubts import denies
from pytest_rag.metrics.match.passage import Passage
from pytest_rag.metrics.text.courtesy import without_courtesy
from pytest_rag.metrics.text.terms import PAUSE, STOP, folded, is_number, term
from pytest_rag.metrics.text.vocabulary import NEGATIONS, NO, YES

_ASKS_FOR_MORE = frozenset(("which", "who", "what", "when", "where", "how"))
_YES = frozenset(map(folded, YES))
_EITHER = "|".join(map(folded, sorted(YES | NO)))
_BREAK = r"[ *_\"']*(?:[,.!;:(\n。、]|-+ |$)"
_OPENS_WITH = re.compile(
    rf"\W*({_EITHER})(?:{_BREAK}|-(?!one\b)(?=it|they|the)|(?<=yes) (?!or\b|and no\b)"
    r"| (?=(?:it|they|he|she|you|we|there|the|i)\b))"
)
_CONCLUDES = re.compile(rf"(?:\bis|\bso|\bsay|[,.:\n])[ *_\"']+({_EITHER}){_BREAK}(?! ?\d)")
_AFFIRMS = re.compile(r"\W*(?:it|they|you|we|he|she) (?:does|do|did|is|are|can|will|has)[.!]")
_UNDECIDED = re.compile(r"\W*(?:yes (?:and|or) no|no (?:and|or) yes|yes/no)\b")
_DOUBTS = frozenset(map(term, ("whether", "depends", "maybe", "might", "perhaps", "asked")))
_DENIALS = NEGATIONS - {"without", "non"} | {term("false")}
_REMARKS = tuple((PAUSE, word) for word in ("with", "and", "so", "not"))
_OPENING = 2000
_SHORT_CLAUSE = 5
_RESTATED = 0.75


def gold_polarity(gold: str) -> bool | None:
    found = _OPENS_WITH.match(folded(gold[:_OPENING]))
    if found is None or re.match(r"[Nn]o\. ?\d", gold):
        return None
    return found[1] in _YES


def polarity(question: Passage, answer: Passage) -> bool | None:
    """Yes or no: said outright, or by turning the question into a statement."""
    opening = answer.text[:_OPENING]
    stated = without_courtesy(opening).strip() or opening
    text, answer = folded(stated), Passage(stated)
    if _AFFIRMS.match(text):
        return True
    if _UNDECIDED.match(text):
        return None
    if found := _OPENS_WITH.match(text) or _CONCLUDES.search(text):
        return found[1] in _YES
    sentence = answer.terms[: next(answer.places(STOP), _OPENING)]
    asked = [each for each in question.content if each not in (*NEGATIONS, "i", "me", "my")]
    if not asked or text.endswith("?") or _DOUBTS.intersection(sentence) - question.distinct:
        return None
    restated = sum(each in sentence for each in asked) / len(asked)
    in_full = restated >= _RESTATED and asked[-1] in sentence
    if in_full:
        sentence = _up_to_the_clause_with(sentence, asked)
    denials = _DENIALS.intersection(sentence)
    if "non" not in question.distinct and ("non", asked[-1]) in pairwise(sentence):
        return False
    if not denials:
        return True if in_full else None
    # "It is not" answers the question, and "no comment" does not.
    is_curt = len(sentence) <= _SHORT_CLAUSE and (denials != {"no"} or sentence[-1] == "no")
    return False if restated >= 0.5 or is_curt or (restated and sentence[0] == "no") else None


def _up_to_the_clause_with(sentence: tuple[str, ...], asked: list[str]) -> tuple[str, ...]:
    """A remark may follow, as in "It is free, with no minimum"."""
    last = max(place for place, each in enumerate(sentence) if each in asked)
    remarks = (at for at in range(last, len(sentence) - 1) if sentence[at : at + 2] in _REMARKS)
    return sentence[: next(remarks, None)]


def in_place_of_the_rest(question: Passage, answer: Passage, gold: Passage) -> str | None:
    """A bare "Yes" matches "Yes, over $50", but not one with another number or name."""
    found = find_terms(question, answer, gold)
    given = set(answer.content) - {*question.distinct, *gold.distinct, *found.values()}
    wanted = set(gold.content) - question.distinct
    numbers = set(filter(is_number, wanted))
    if numbers and numbers.isdisjoint(found) and any(map(is_number, given)):
        return "it gives another number"
    names, others = wanted & gold.inner_names, given & answer.inner_names
    is_asked = not _ASKS_FOR_MORE.isdisjoint(question.distinct)
    is_in_place = not _words_before(gold, names).isdisjoint(_words_before(answer, others))
    if names and others and names.isdisjoint(found) and (is_asked or is_in_place):
        return "it gives another name"
    held = {each: form for each, form in found.items() if each in names}
    if held and NEGATIONS.isdisjoint(gold.terms[1:]) and denies(question, answer, held):
        return "it denies the rest"
    return next(replacements_in_kind(answer, gold, found), None)


def _words_before(passage: Passage, names: set[str]) -> set[str]:
    """The "on" of "on the Team plan"."""
    words = (each for each in passage.terms if each not in ("the", "a", "our"))
    return {last for last, each in pairwise(words) if each in names} - {PAUSE, "and", "or"}
