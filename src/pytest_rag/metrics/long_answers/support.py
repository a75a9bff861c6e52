"""How far an answer's words stand in its contexts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pytest_rag.base.text import one_line, plural
from pytest_rag.metrics.long_answers.claims import Claim, claims, listed, read, words_among
from pytest_rag.metrics.text.figures import Figures
from pytest_rag.metrics.text.prose import groups_with_dots
from pytest_rag.metrics.text.terms import is_number, terms
from pytest_rag.metrics.text.vocabulary import NO, YES
from pytest_rag.model.case import Case
from pytest_rag.model.response import Context
from pytest_rag.model.score import Score

_FIGURE_WEIGHT = 3
"""In words. Another word may be a paraphrase, and another figure seldom is."""
_SHORT_SENTENCE = 12
"""In words. A shorter one counts as this long, or one new word in a list would be the worst."""
_WEAK = 0.65
_LEAD_IN = 3
_YES_OR_NO = frozenset(words_among(terms(" ".join(sorted(YES | NO)))))
_OPEN_QUESTION = r"(?i)^\W*(?:\w+ )?(?:what|which|who|whose|when|where|why|how)\b"
_BARE_PHRASE = r"(?!please|contact|ask|sorry|thank|yes|no\b)\w+(?: \w+){0,2}"


class _Support(NamedTuple):
    claim: Claim
    weight: int
    lacking: list[str]

    @property
    def lost(self) -> int:
        return _weight(self.lacking)

    def share(self, least_weight: int = 0) -> float:
        return 1 - self.lost / max(self.weight, least_weight)


def score_support(case: Case, answer: str, contexts: Sequence[Context]) -> Score | None:
    """The mean of the answer's support and its weakest sentence's. None if it has no claim."""
    has_dots = groups_with_dots(f"{case.question} {answer}")
    texts = "\n".join(each.text for each in contexts)
    retrieved = read(texts, has_dots)
    asked = read("\n".join([*(turn["content"] for turn in case.history), case.question]), has_dots)
    said = claims(answer, case.question, has_dots)
    question = Claim(answer.strip(), case.question, read(case.question, has_dots))
    if {*question.words, *_YES_OR_NO}.issuperset(word for each in said for word in each.words):
        # It has no word of its own, so the contexts must have those of the question.
        said, asked = _agreed_with(question, said), ()
    if not said:
        return (
            Score(1.0, "the contexts have it", weak=[]) if _is_quoted(answer, case, texts) else None
        )
    titles = read("\n".join(each.doc_id or "" for each in contexts), has_dots)
    known = set(words_among({*retrieved, *asked, *titles}))
    figures = Figures(retrieved + asked)
    said = [each for each in said if not _leads_in(each, known)] or said
    each_one = [_support(claim, known, figures) for claim in said]
    weight = sum(each.weight for each in each_one)
    least = min(_SHORT_SENTENCE, weight)
    weakest = min(each_one, key=lambda each: each.share(least))
    whole = 1 - sum(each.lost for each in each_one) / weight
    weak = [each for each in each_one if each.share(least // 2) < _WEAK or _lacks_a_figure(each)]
    return Score(
        (whole + weakest.share(least)) / 2,
        _reason(each_one, weakest),
        weak=list(dict.fromkeys(each.claim.sentence for each in weak)),
    )


def _agreed_with(question: Claim, said: list[Claim]) -> list[Claim]:
    """A bare yes or no, or one of the question's options, answers only a closed question."""
    if not said or (re.search(_OPEN_QUESTION, question.text) and "or" not in question.terms):
        return []
    is_bare = all(word in _YES_OR_NO for each in said for word in each.words)
    return [question] if is_bare and question.words else said


def _is_quoted(answer: str, case: Case, texts: str) -> bool:
    """A bare "May" or "The support team" is an answer, although its words are common ones."""
    phrase = answer.strip(" .\n").lower()
    is_a_name = re.fullmatch(_BARE_PHRASE, phrase) and phrase not in case.question.lower()
    return bool(is_a_name and re.search(rf"\b{phrase}\b", texts.lower()))


def _leads_in(claim: Claim, known: set[str]) -> bool:
    """As a heading and "Here are the steps:" do."""
    opens = claim.text.rstrip("*_ ").endswith(":") or claim.text.startswith("#")
    new = set(claim.words) - known
    return opens and len(new) <= _LEAD_IN and not any(map(is_number, claim.terms))


def _support(claim: Claim, known: set[str], figures: Figures) -> _Support:
    words = [each for each in words_among(figures.respelled(claim.terms)) if each not in _YES_OR_NO]
    lacking = [each for each in words if each not in (figures if is_number(each) else known)]
    return _Support(claim, max(_weight(words), 1), lacking)


def _weight(words: Sequence[str]) -> int:
    return sum(_FIGURE_WEIGHT if is_number(each) else 1 for each in words)


def _lacks_a_figure(support: _Support) -> bool:
    return any(map(is_number, support.lacking))


def _reason(each_one: Sequence[_Support], weakest: _Support) -> str:
    if not weakest.lacking:
        return f"the contexts have every word of {plural(len(each_one), 'sentence')}"
    reason = f"weakest sentence ({weakest.share():.0%} supported): "
    reason += repr(one_line(weakest.claim.sentence, 200))
    lacked = listed(
        written
        for each in sorted(each_one, key=_Support.share)
        for written in (
            *each.claim.as_written(set(filter(is_number, each.lacking))),
            *each.claim.names_with({word for word in each.lacking if not is_number(word)}),
        )
    )
    return f"{reason}; the contexts lack {lacked}" if lacked else reason
