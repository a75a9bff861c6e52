"""Whether an answer states one of the gold answers. This is the entry to the package."""

import re
from collections.abc import Sequence
from itertools import pairwise

from pytest_rag.base.text import one_line
from pytest_rag.metrics.match.conflicts import replacements_in_kind
from pytest_rag.metrics.match.coverage import Finding, covers, find_terms
from pytest_rag.metrics.match.doubts import denies, only_echoes, only_guesses
from pytest_rag.metrics.match.forms import forms
from pytest_rag.metrics.match.passage import Passage
from pytest_rag.metrics.text.courtesy import without_courtesy
from pytest_rag.metrics.text.numbers import without_dotted_thousands
from pytest_rag.metrics.text.prose import (
    is_english,
    without_marks,
    without_question,
    without_reasoning,
)
from pytest_rag.metrics.text.terms import PAUSE, STOP, folded, is_number, term
from pytest_rag.metrics.text.vocabulary import NEGATIONS, NO, YES
from pytest_rag.model.score import Score

_ASKS_FOR_A_SOURCE = (
    r"(?i)\b(?:which|what)(?: is the| are the| \w+)? "
    r"(?:document|file|page|section|clause|chapter|article|link|url)s?\b|\b(?:source|reference)s?\b"
)
_LINK = r"://|\bwww\.|\.[a-z]{2,}/|(?:^|\s)/\w"
_PATH_OF_A_LINK = r"(://[\w.-]+)/\S*"
_PHONE_NUMBER = re.compile(r"\+?\(?\d{2,5}\)?(?:[ .-]\(?\d{2,5}\)?){2,5}")
_CHARGES = frozenset(map(term, ("charge", "fee", "cost")))
_NONE = frozenset(map(term, ("none", "nothing", "nil", "free", "nobody")))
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


def score_answer(question: str, text: str, expected: Sequence[str]) -> Score:
    text = without_reasoning(text)
    if not text.strip():
        return Score(0.0, "the answer is empty")
    if text in expected:
        return Score(1.0, f"states {one_line(text, 80)!r}")
    said = without_question(question, text)
    read = str if is_english(f"{question} {said}") else without_dotted_thousands
    cites = _asks_for_a_source(question, expected)
    asked, answer = Passage(read(question)), Passage(read(said if cites else _uncited(said)))
    if said != text and not answer.words:
        return Score(0.0, "only repeats the question")
    findings = []
    for gold in expected:
        for form in map(Passage, forms(read(gold if cites else without_marks(gold)), answer.text)):
            finding = _compare(asked, answer, form)
            if finding.holds and only_guesses(answer, form, expected):
                finding = Finding(False, finding.share, "it is one guess among several")
            if finding.holds:
                return _score(finding, gold)
            findings.append((finding, gold))
    return _score(*max(findings, key=lambda each: each[0].share))


def _uncited(text: str) -> str:
    return re.sub(_PATH_OF_A_LINK, r"\1", re.sub("  +", " ", without_marks(text)))


def _asks_for_a_source(question: str, expected: Sequence[str]) -> bool:
    """Then a citation may be the answer, as it is where the gold is "[1, 2]" or "faq.pdf"."""
    bare = (without_marks(f" {gold}").strip() and without_marks(f" ({gold})") for gold in expected)
    return bool(
        re.search(_ASKS_FOR_A_SOURCE, question)
        or any(not each.strip() for each in bare)
        or any(re.search(_LINK, gold) for gold in expected)
    )


def _score(finding: Finding, gold: str) -> Score:
    reason = f"{'states' if finding.holds else 'does not state'} {one_line(gold, 80)!r}"
    return Score(float(finding.holds), f"{reason}: {finding.detail}" if finding.detail else reason)


def _compare(question: Passage, answer: Passage, gold: Passage) -> Finding:
    if not gold.words:
        symbols = gold.text.strip()
        return Finding(symbols in (each.strip('()"“”.,') or each for each in answer.text.split()))
    if (wanted := _gold_polarity(gold.text)) is not None:
        said = _polarity(question, answer)
        if said == wanted and (other := _in_place_of_the_rest(question, answer, gold)):
            return Finding(False, 1.0, other)
        if said is not None:
            return Finding(said == wanted, 1.0, f"it says {'yes' if said else 'no'}")
        if len(gold.words) == 1:
            return Finding(False, 0.0, "it says neither yes nor no")
    if _says_zero(question, answer, gold) or _has_the_phone_number(answer, gold):
        return Finding(True, 1.0)
    finding = covers(question, answer, gold)
    if finding.holds and only_echoes(question, answer, gold):
        return Finding(False, finding.share, "it only repeats those words of the question")
    return finding


def _in_place_of_the_rest(question: Passage, answer: Passage, gold: Passage) -> str | None:
    """A bare "Yes" matches "Yes, over $50", but not one with another number or name."""
    found = find_terms(question, answer, gold)
    known = {*question.distinct, *gold.distinct, *found.values()}
    given, wanted = set(answer.content) - known, set(gold.content) - question.distinct
    for noun, said, lost in (
        ("number", set(filter(is_number, given)), set(filter(is_number, wanted))),
        ("name", given & answer.inner_names, wanted & gold.inner_names),
    ):
        if said and lost and lost.isdisjoint(found):
            return f"it gives another {noun}"
    names = {each: form for each, form in found.items() if each in wanted & gold.inner_names}
    if names and NEGATIONS.isdisjoint(gold.terms[1:]) and denies(question, answer, names):
        return "it denies the rest"
    return next(replacements_in_kind(answer, gold, found), None)


def _says_zero(question: Passage, answer: Passage, gold: Passage) -> bool:
    """As "He owns no cars" does."""
    if gold.content[0] not in ("0", "none") or len(gold.content) > 2:
        return False
    if any(is_number(each) and each != "0" for each in answer.distinct - question.distinct):
        return False
    denied = (answer.terms[at + 1 : at + 4] for word in _DENIALS for at in answer.places(word))
    counted = {*question.content, *gold.content, *_CHARGES}
    is_absent = any(not counted.isdisjoint(each) and _NONE.isdisjoint(each) for each in denied)
    has_none = not {"0", *_NONE}.isdisjoint(answer.distinct - question.distinct)
    return is_absent or (has_none and _DENIALS.isdisjoint(answer.distinct))


def _has_the_phone_number(answer: Passage, gold: Passage) -> bool:
    """Its digits may be grouped in any way."""
    if not _PHONE_NUMBER.fullmatch(gold.text):
        return False
    digits = "[ .()-]{0,2}".join(filter(str.isdecimal, gold.text))
    return re.search(rf"(?<!\d){digits}(?!\d)", answer.text) is not None


def _gold_polarity(gold: str) -> bool | None:
    found = _OPENS_WITH.match(folded(gold[:_OPENING]))
    if found is None or re.match(r"[Nn]o\. ?\d", gold):
        return None
    return found[1] in _YES


def _polarity(question: Passage, answer: Passage) -> bool | None:
    """Yes or no: said outright, or by turning the question into a statement."""
    if (stated := without_courtesy(answer.text[:_OPENING])) != answer.text[:_OPENING]:
        answer = Passage(stated)
    text = folded(stated)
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
