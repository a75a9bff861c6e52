"""SQuAD's scorer, and those that are derived from it: HotpotQA's and LoCoMo's."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pytest_rag.metrics.definition import lacks_answer
from pytest_rag.metrics.text.words import (
    FULL_OVERLAP,
    NO_OVERLAP,
    NO_PUNCTUATION,
    Overlap,
    overlap,
    porter_stemmer,
    squad_words,
    unicode_words,
    within_limit,
)
from pytest_rag.model.case import Case
from pytest_rag.model.response import Response

_ALL_OR_NOTHING = (["yes"], ["no"], ["noanswer"])

_LOCOMO_MULTI_HOP, _LOCOMO_OPEN_DOMAIN, _LOCOMO_ADVERSARIAL = 1, 3, 5
_LOCOMO_ABSTENTIONS = ("no information available", "not mentioned")
# To LoCoMo's word boundaries, a combining accent is a letter.
_LOCOMO_STOP_WORD = r"(?<![\w\u0300-\u036f])(?:a|an|the|and)(?![\w\u0300-\u036f])"


class Similarity(NamedTuple):
    """How an answer compares with the gold answers. Each part picks its own best gold."""

    exact: bool
    overlap: Overlap
    rule: str = ""
    """The rule that decided in place of the words, if one did."""


class Style(NamedTuple):
    """What em and f1 need to know of an official scorer."""

    compare: Callable[[Case, Response], Similarity]
    lacks: Callable[[Case], str | None] = lacks_answer
    prepare: Callable[[], object] = lambda: None


EMPTY_ANSWER = Similarity(False, NO_OVERLAP, "the answer is empty")
_WRONGLY_ABSTAINED = Similarity(False, NO_OVERLAP, "the system abstained on an answerable case")


def best_of(answer: list[str], golds: Iterable[list[str]]) -> Similarity:
    golds = list(golds)
    if answer and answer in golds:
        return Similarity(True, FULL_OVERLAP)
    counts = Counter(answer)
    return Similarity(answer in golds, max(overlap(counts, gold) for gold in golds))


def lacks_answer_if_answerable(case: Case) -> str | None:
    return lacks_answer(case) if case.answerable else None


def _on_unanswerable(response: Response, abstains_in_words: bool) -> Similarity:
    if abstains_in_words if response.abstained is None else response.abstained:
        return Similarity(True, FULL_OVERLAP, "the case is unanswerable, and the system abstained")
    return Similarity(False, NO_OVERLAP, "the case is unanswerable, and the system did not abstain")


def _unicode(case: Case, response: Response) -> Similarity:
    # Nothing is left of a gold answer such as "A", so an empty answer would equal it.
    if not response.answer.strip():
        return EMPTY_ANSWER
    return best_of(unicode_words(response.answer), map(unicode_words, case.expected))


def _squad(case: Case, response: Response) -> Similarity:
    return best_of(squad_words(response.answer), map(squad_words, case.expected))


def _squad2(case: Case, response: Response) -> Similarity:
    answer = squad_words(response.answer)
    golds = list(filter(None, map(squad_words, case.expected)))
    if not (golds and case.answerable):
        return _on_unanswerable(response, abstains_in_words=not answer)
    return _WRONGLY_ABSTAINED if response.abstained else best_of(answer, golds)


def _hotpotqa(case: Case, response: Response) -> Similarity:
    answer = squad_words(response.answer)
    counts = Counter(answer)
    golds = [squad_words(gold) for gold in case.expected]
    overlaps = [
        overlap(counts, gold)
        for gold in golds
        if gold == answer or not (gold in _ALL_OR_NOTHING or answer in _ALL_OR_NOTHING)
    ]
    if not overlaps:
        return Similarity(False, NO_OVERLAP, "a yes or no earns no partial credit")
    # With aliases, 2WikiMultihopQA takes the best F1, precision and recall separately.
    return Similarity(answer in golds, Overlap(*map(max, zip(*overlaps, strict=True))))


def _locomo(case: Case, response: Response) -> Similarity:
    category = case.gold.get("category")
    if category == _LOCOMO_ADVERSARIAL or not case.answerable:
        said = response.answer.lower()
        return _on_unanswerable(response, any(each in said for each in _LOCOMO_ABSTENTIONS))
    if response.abstained:
        return _WRONGLY_ABSTAINED
    answer, golds = within_limit(response.answer), case.expected
    if category == _LOCOMO_OPEN_DOMAIN:
        golds = [gold.partition(";")[0] for gold in golds]
    exact = set(_locomo_words(answer)) in [set(_locomo_words(gold)) for gold in golds]
    commas = -1 if category == _LOCOMO_MULTI_HOP else 0  # Only this category compares lists.
    given = [Counter(_locomo_stems(part)) for part in set(answer.split(",", commas))]
    return Similarity(exact, max(_mean_overlap(given, gold.split(",", commas)) for gold in golds))


def _mean_overlap(given: list[Counter[str]], gold_parts: list[str]) -> Overlap:
    best = [max(overlap(part, gold) for part in given) for gold in map(_locomo_stems, gold_parts)]
    return Overlap(*(math.fsum(values) / len(best) for values in zip(*best, strict=True)))


def _locomo_words(text: str) -> list[str]:
    return re.sub(_LOCOMO_STOP_WORD, " ", text.lower().translate(NO_PUNCTUATION)).split()


def _locomo_stems(text: str) -> list[str]:
    return list(map(porter_stemmer(), _locomo_words(text)))


def _locomo_lacks(case: Case) -> str | None:
    is_adversarial = case.gold.get("category") == _LOCOMO_ADVERSARIAL
    return None if is_adversarial else lacks_answer_if_answerable(case)


STYLES = {
    "unicode": Style(_unicode),
    "squad": Style(_squad),
    "squad2": Style(_squad2, lacks_answer_if_answerable),
    "hotpotqa": Style(_hotpotqa),
    "locomo": Style(_locomo, _locomo_lacks, porter_stemmer),
}
