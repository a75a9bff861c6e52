"""The gold's figures, and words such as Monday or "fell", in whose place an answer has others."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pytest_rag.metrics.long_answers.claims import Claim, words_among
from pytest_rag.metrics.text.figures import UNIT_TERMS, neighbours
from pytest_rag.metrics.text.kinds import rivals, synonyms
from pytest_rag.metrics.text.terms import PAUSE, STOP, has_content, is_number, is_year
from pytest_rag.metrics.text.vocabulary import DENIALS

_SUBJECT = 5


class Fact(NamedTuple):
    """A word for which there are others of its kind, with what it is said of."""

    claim: Claim
    term: str
    kind: str
    before: str | None
    after: str | None
    unit: str | None = None
    is_denied: bool = False

    @property
    def value(self) -> str:
        word = min(synonyms(self.term), default=self.term)
        return f"not {word}" if self.is_denied else word

    @property
    def place(self) -> Hashable:
        return self.kind, self.before, self.after, self.unit

    @property
    def hints(self) -> list[Hashable]:
        """In other wording, one of these tells that two figures are of the same thing."""
        if not is_number(self.term):
            return []
        if is_year(self.term) and not self.unit:
            return [("a year",)]
        return [each for each in (self.before, self.after, self.unit) if each] or [()]


def denied_words(claims: Sequence[Claim]) -> set[str]:
    return {claim.terms[place] for claim in claims for place in _denied_places(claim)}


def facts(claims: Sequence[Claim], denied: set[str]) -> list[Fact]:
    """The `denied` words are facts too, whether or not they are denied here."""
    found = [fact for claim in claims for fact in _facts_in(claim, denied)]
    first, following, *_ = (*(claims[0].terms if claims else ()), STOP, STOP)
    if first in ("yes", "no") and following in (PAUSE, STOP):
        found.append(Fact(claims[0], first, "yes or no", "opening", None))
    return found


def replacements(
    gold: Sequence[Fact], said: Sequence[Fact], asked: frozenset[str]
) -> Iterator[tuple[Fact, Fact]]:
    """Each fact of the gold, with the answer's in its place."""
    wanted, given = {each.value for each in gold}, {each.value for each in said}
    surplus = Counter((each.place, each.value) for each in said)
    surplus.subtract((each.place, each.value) for each in gold)
    by_place: dict[Hashable, list[Fact]] = defaultdict(list)
    by_hint: dict[Hashable, list[Fact]] = defaultdict(list)
    for each in reversed(said):
        if surplus[each.place, each.value] > 0:
            by_place[each.place].append(each)
        if each.value not in wanted and each.term not in asked:
            for hint in each.hints:
                by_hint[hint].append(each)
    for fact in gold:
        if surplus[fact.place, fact.value] >= 0:
            continue
        others = by_place[fact.place]
        # One of the gold's own is in the wrong place only if the two have changed places.
        may_have_swapped = fact.value in given and (fact.before or fact.after)
        if not others or (others[-1].value in wanted and not may_have_swapped):
            is_lost = fact.value not in given and fact.term not in asked
            others = next(filter(None, (by_hint[hint] for hint in fact.hints if is_lost)), [])
        if others:
            surplus[fact.place, fact.value] += 1
            yield fact, others.pop()


def _facts_in(claim: Claim, denied: set[str]) -> Iterator[Fact]:
    terms, negated = claim.terms, set(_denied_places(claim))
    for place, each in enumerate(terms):
        last = terms[place - 1] if place else STOP
        if is_number(each):
            unit = "".join(terms[place + 1 : place + 2])
            # "The Basic plan costs $10" and "the Pro plan costs $20" differ only further back.
            subject = words_among(terms[max(place - _SUBJECT, 0) : place])[-3:-1]
            kind = " ".join(["figure", *(word for word in subject if not is_number(word))])
            unit_or_none = unit if unit in UNIT_TERMS else None
            yield Fact(claim, each, kind, *neighbours(terms, place), unit_or_none)
        elif each in UNIT_TERMS and is_number(last):
            yield Fact(claim, each, "unit", last, None)
        elif others := rivals(each):
            yield Fact(claim, each, min(others | synonyms(each)), *neighbours(terms, place))
        elif each in denied:
            clause = [
                word for word in terms[max(place - _SUBJECT, 0) : place] if word not in DENIALS
            ]
            before, after = neighbours([*clause, *terms[place : place + _SUBJECT]], len(clause))
            yield Fact(claim, each, each, before, after, is_denied=place in negated)


def _denied_places(claim: Claim) -> Iterator[int]:
    for place, each in enumerate(claim.terms):
        if each in ("not", "cannot", "never"):
            following = enumerate(claim.terms[place + 1 : place + _SUBJECT], place + 1)
            yield from islice((at for at, word in following if has_content(word)), 1)
