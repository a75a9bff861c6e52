"""How much of a long gold answer an answer states."""

from collections import Counter
from collections.abc import Sequence

from pytest_rag.base.redaction import MASK
from pytest_rag.base.text import one_line, plural
from pytest_rag.metrics.long_answers.claims import Claim, claims, listed, read, words_among
from pytest_rag.metrics.long_answers.replacements import Fact, denied_words, facts, replacements
from pytest_rag.metrics.text.abstention import abstention_words_in
from pytest_rag.metrics.text.figures import Figures
from pytest_rag.metrics.text.prose import groups_with_dots
from pytest_rag.metrics.text.terms import STOP, is_number
from pytest_rag.metrics.text.words import Overlap, overlap, unicode_words
from pytest_rag.model.score import Score

_FREE = 1.5
"""An answer may have this many words for each that it shares with the gold, at no cost."""
_LONGEST = 2
"""In lengths of the gold. A longer answer loses in proportion, so pasted contexts don't win."""
_ONE_REPLACED, _ALL_REPLACED = 0.7, 0.4
"""What is left of the score."""
_STATED = 0.5
_ADVICE = 10


def score_overlap(question: str, answer: str, gold: str) -> Score:
    """An F1 of the words that the question doesn't give away, less the cost of wrong facts."""
    has_dots = groups_with_dots(f"{question} {gold}")
    wanted = claims(gold, question, has_dots)
    # The right answer may be to ask back.
    if asks_back := not wanted:
        wanted = claims(gold, question, has_dots, with_questions=True)
    if not wanted:
        found = overlap(Counter(unicode_words(answer) or [answer]), unicode_words(gold) or [gold])
        return Score(found.f1, f"the gold makes no claim, so all words count: {found}")
    asked = read(question, has_dots)
    figures = Figures([*(each for claim in wanted for each in (*claim.terms, STOP)), *asked])
    said = claims(answer, question, has_dots, with_questions=asks_back)
    said = [each._replace(terms=figures.respelled(each.terms)) for each in said]
    given_away = set(words_among(asked))
    if not _count(wanted, given_away):
        given_away = set()
    gold_words, answer_words = _count(wanted, given_away), _count(said, given_away)
    size, length = gold_words.total(), answer_words.total()
    shared = (gold_words & answer_words).total()
    value = Overlap.of(min(1, _FREE * shared / length), shared / size).f1 if shared else 0.0
    reasons = [f"states {shared:,} of the gold's {plural(size, 'word')}, in {length:,} of its own"]
    if length > _LONGEST * size:
        value *= _LONGEST * size / length
        reasons.append("loses for being over twice as long")
    denied = denied_words([*wanted, *said])
    gold_facts = facts(wanted, denied)
    if replaced := list(replacements(gold_facts, facts(said, denied), frozenset(asked))):
        count = sum(is_number(each.term) for each in gold_facts)
        share = (len(replaced) - 1) / (count - 1) if count > len(replaced) else 1
        value *= _ONE_REPLACED - (_ONE_REPLACED - _ALL_REPLACED) * share
        pairs = (f"{_as_written(new)} for {_as_written(old)}" for old, new in replaced)
        reasons.append(f"has {listed(pairs)}")
    wrong = {old.claim.sentence for old, _ in replaced}
    unsaid = [each for each in wanted if _is_unsaid(_count([each], given_away), answer_words)]
    if unsaid:
        quoted = (repr(one_line(each.sentence, 120)) for each in unsaid)
        reasons.append(f"missing: {listed(quoted, most=3)}")
    elif lacking := gold_words.keys() - answer_words.keys() - {old.term for old, _ in replaced}:
        words = (word for each in wanted for word in each.as_written(lacking))
        stems = () if any(each.has_a_secret for each in wanted) else sorted(lacking)
        reasons.append(f"missing words: {listed(words) or listed(stems) or MASK}")
    marked = wrong | {each.sentence for each in unsaid}
    missing = dict.fromkeys(each.sentence for each in wanted if each.sentence in marked)
    return Score(value, "; ".join(reasons), missing=list(missing))


def only_abstains(gold: str) -> bool:
    """A few words of advice may follow, but no partial answer."""
    if not abstention_words_in(gold):
        return False
    words = _count(claims(gold, "", groups_with_dots(gold)), set())
    return words.total() <= _ADVICE and not any(map(is_number, words))


def _is_unsaid(words: Counter[str], answer_words: Counter[str]) -> bool:
    return bool(words) and (words & answer_words).total() <= _STATED * words.total()


def _count(said: Sequence[Claim], given_away: set[str]) -> Counter[str]:
    return Counter(word for claim in said for word in claim.words if word not in given_away)


def _as_written(fact: Fact) -> str:
    written = next(
        fact.claim.as_written({fact.term}), MASK if fact.claim.has_a_secret else fact.term
    )
    return f"not {written}" if fact.is_denied else written
