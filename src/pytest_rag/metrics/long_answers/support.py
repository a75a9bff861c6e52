"""How far an answer's words stand in its contexts."""

from collections.abc import Sequence
from typing import NamedTuple

from pytest_rag.base.text import one_line, plural
from pytest_rag.metrics.long_answers.claims import Claim, claims, listed, read, words_among
from pytest_rag.metrics.text.figures import Figures
from pytest_rag.metrics.text.prose import is_english
from pytest_rag.metrics.text.terms import is_number
from pytest_rag.model.case import Case
from pytest_rag.model.response import Context
from pytest_rag.model.score import Score

_FIGURE_WEIGHT = 3
"""In words. Another word may be a paraphrase, and another figure seldom is."""
_SHORT_SENTENCE = 12
"""In words. A shorter one counts as this long, or one new word in a list would be the worst."""
_WEAK = 0.65
_YES_OR_NO = ("yes", "no")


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
    english = is_english(f"{case.question} {answer}")
    said = claims(answer, case.question, english)
    said = [each for each in said if not _leads_in(each)] or said
    if not said:
        return None
    retrieved = read("\n".join(f"{each.doc_id or ''}\n{each.text}" for each in contexts), english)
    asked = read("\n".join([*(turn["content"] for turn in case.history), case.question]), english)
    question = Claim(said[0].sentence, case.question, read(case.question, english))
    if {*question.words, *_YES_OR_NO}.issuperset(word for each in said for word in each.words):
        # It only agrees with the question, whose words must then stand in the contexts.
        said, asked = [question] if question.words else said, ()
    known, figures = {*words_among(retrieved + asked), *_YES_OR_NO}, Figures(retrieved + asked)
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


def _leads_in(claim: Claim) -> bool:
    """As a heading and "Here are the steps:" do."""
    opens = claim.text.rstrip("*_ ").endswith(":") or claim.text.startswith("#")
    return opens and not any(map(is_number, claim.terms))


def _support(claim: Claim, known: set[str], figures: Figures) -> _Support:
    words = claim.words
    lacking = [each for each in words if each not in known and not is_number(each)]
    for place, each in enumerate(claim.terms):
        if is_number(each) and not figures.form_of(claim.terms, place):
            lacking.append(each)
    return _Support(claim, _weight(words), lacking)


def _weight(words: Sequence[str]) -> int:
    return sum(_FIGURE_WEIGHT if is_number(each) else 1 for each in words)


def _lacks_a_figure(support: _Support) -> bool:
    return any(map(is_number, support.lacking))


def _reason(each_one: Sequence[_Support], weakest: _Support) -> str:
    if not weakest.lacking:
        return f"the contexts have every word of {plural(len(each_one), 'sentence')}"
    reason = f"weakest sentence ({weakest.share():.0%} supported): "
    reason += repr(one_line(weakest.claim.sentence, 200))
    lacked = [
        written
        for each in sorted(each_one, key=_Support.share)[:20]
        for written in (
            *each.claim.as_written(set(filter(is_number, each.lacking))),
            *each.claim.names_with({word for word in each.lacking if not is_number(word)}),
        )
    ]
    return f"{reason}; the contexts lack {listed(lacked)}" if lacked else reason
