"""Whether an answer states one of the gold answers. This is the entry to the package."""

import re
from collections.abc import Sequence

from pytest_rag.base.text import one_line
from pytest_rag.metrics.match.coverage import Finding, covers
from pytest_rag.metrics.match.doubts import only_echoes, only_guesses
from pytest_rag.metrics.match.forms import forms
from pytest_rag.metrics.match.passage import Passage
from pytest_rag.metrics.match.yes_or_no import gold_polarity, in_place_of_the_rest, polarity
from pytest_rag.metrics.text.numbers import without_dotted_thousands
from pytest_rag.metrics.text.prose import (
    groups_with_dots,
    may_be_a_citation,
    without_marks,
    without_question,
    without_reasoning,
)
from pytest_rag.metrics.text.sentences import sentences
from pytest_rag.metrics.text.terms import STOP, is_number, term
from pytest_rag.model.score import Score

_ASKS_FOR_A_SOURCE = (
    r"(?i)\b(?:which|what)(?: is the| are the| \w+)? "
    r"(?:document|file|page|section|clause|chapter|article|link|url)s?\b|\b(?:source|reference)s?\b"
)
_PATH_OF_A_LINK = r"(://[\w.-]+)/\S*"
_CHARGES = frozenset(map(term, ("charge", "fee", "cost")))
_NONE = frozenset(map(term, ("none", "nothing", "nil", "free", "nobody")))
_BEFORE_NONE = frozenset(
    {STOP, *map(term, ("is", "are", "was", "were", "it", "has", "for", "costs"))}
)
_LONGEST_SENTENCE = 40


def score_answer(question: str, text: str, expected: Sequence[str]) -> Score:
    text = without_reasoning(text)
    if not text.strip():
        return Score(0.0, "the answer is empty")
    if text in expected:
        return Score(1.0, f"states {one_line(text, 80)!r}")
    said = without_question(question, text)
    repeats_it, has_dots = said != text, groups_with_dots(f"{question} {said}")
    if has_dots:
        question, said = without_dotted_thousands(question), without_dotted_thousands(said)
    cites = re.search(_ASKS_FOR_A_SOURCE, question) or any(map(may_be_a_citation, expected))
    asked, answer = Passage(question), Passage(said if cites else _uncited(said))
    if repeats_it and not answer.words:
        return Score(0.0, "only repeats the question")
    findings = []
    for gold in expected:
        plain = gold if cites else without_marks(gold)
        plain = without_dotted_thousands(plain) if has_dots else plain
        for form in map(Passage, forms(plain, question, answer.text)):
            finding = _compare(asked, answer, form)
            if finding.holds and only_guesses(answer, form, expected):
                finding = Finding(False, finding.share, "it is one guess among several")
            if finding.holds:
                return _score(finding, gold)
            findings.append((finding, gold))
    return _score(*max(findings, key=lambda each: each[0].share))


def _uncited(text: str) -> str:
    """A link in the first sentence may be the answer, and a later one is a source."""
    text = re.sub("  +", " ", without_marks(text))
    if "://" not in text:
        return text
    _, end = next(sentences(text))
    return text[:end] + re.sub(_PATH_OF_A_LINK, r"\1", text[end:])


def _score(finding: Finding, gold: str) -> Score:
    reason = f"{'states' if finding.holds else 'does not state'} {one_line(gold, 80)!r}"
    return Score(float(finding.holds), f"{reason}: {finding.detail}" if finding.detail else reason)


def _compare(question: Passage, answer: Passage, gold: Passage) -> Finding:
    if not gold.words:
        symbols = gold.text.strip()
        return Finding(symbols in (each.strip('()"“”.,') or each for each in answer.text.split()))
    if (wanted := gold_polarity(gold.text)) is not None:
        said = polarity(question, answer)
        if said == wanted and (other := in_place_of_the_rest(question, answer, gold)):
            return Finding(False, 1.0, other)
        if said is not None:
            return Finding(said == wanted, 1.0, f"it says {'yes' if said else 'no'}")
        if len(gold.words) == 1:
            return Finding(False, 0.0, "it says neither yes nor no")
    if _says_zero(question, answer, gold):
        return Finding(True, 1.0)
    finding = covers(question, answer, gold)
    if finding.holds and only_echoes(question, answer, gold):
        return Finding(False, finding.share, "it only repeats those words of the question")
    return finding


def _says_zero(question: Passage, answer: Passage, gold: Passage) -> bool:
    """As "None" and "He owns no cars" do, where the question asks how many cars."""
    if gold.content[0] not in ("0", "none") or len(gold.content) > 2:
        return False
    if any(is_number(each) and each != "0" for each in answer.distinct - question.distinct):
        return False
    sentence = answer.terms[: next(answer.places(STOP), None)]
    counted = {*question.content, *gold.content, *_CHARGES}
    for place, each in enumerate(sentence[:_LONGEST_SENTENCE]):
        if each == "no" or (each == term("any") and "not" in sentence[:place]):
            return not counted.isdisjoint(sentence[place + 1 : place + 3])
        if each in _NONE or each == "but":
            return each != "but" and answer.at(place - 1) in _BEFORE_NONE
    return False
