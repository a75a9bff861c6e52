"""Whether an answer states one of the gold answers. This is the entry to the package."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pytest_rag.base.text import one_line
from pytest_rag.metrics.match.coverage import Finding, covers
from pytest_rag.metrics.match.doubts import only_echoes, only_guesses
from pytest_rag.metrics.match.passage import Passage
from pytest_rag.metrics.match.terms import PAUSE, STOP, folded, is_number, term
from pytest_rag.metrics.match.vocabulary import NEGATIONS, NO, YES
from pytest_rag.metrics.text.prose import without_marks, without_question, without_reasoning
from pytest_rag.model.score import Score

_ASIDE = re.compile(r"\([^()]*\)|, (?:who|which|whose|also|aka)\b.*", re.DOTALL)
_LONGEST_EITHER_OR = 7

_YES = frozenset(map(folded, YES))
_EITHER = "|".join(map(folded, sorted(YES | NO)))
_BREAK = r"[ *_\"']*(?:[,.!;:(\n。、]|-+ |$)"
_OPENS_WITH = re.compile(
    rf"\W*({_EITHER})(?:{_BREAK}|-(?!one\b)(?=it|they|the)|(?<=yes) (?!or\b|and no\b)"
    r"| (?=(?:it|they|he|she|you|we|there|the|i)\b))"
)
_CONCLUDES = re.compile(rf"(?:\bis|\bso|\bsay|[,.:\n])[ *_\"']+({_EITHER}){_BREAK}(?! ?\d)")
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
    # Where a gold answer is "[1, 2]", that is no citation.
    keeps_marks = any(without_marks(f" {gold}").strip() == "" for gold in expected)
    asked, answer = Passage(question), Passage(said if keeps_marks else without_marks(said))
    if said != text and not answer.words:
        return Score(0.0, "only repeats the question")
    findings = []
    for gold in expected:
        for form in map(Passage, _forms(without_marks(gold))):
            finding = _compare(asked, answer, form)
            if finding.holds and only_guesses(answer, form, expected):
                finding = Finding(False, finding.share, "it is one guess among several")
            if finding.holds:
                return _score(finding, gold)
            findings.append((finding, gold))
    return _score(*max(findings, key=lambda each: each[0].share))


def _score(finding: Finding, gold: str) -> Score:
    reason = f"{'states' if finding.holds else 'does not state'} {one_line(gold, 80)!r}"
    return Score(float(finding.holds), f"{reason}: {finding.detail}" if finding.detail else reason)


def _forms(gold: str) -> Iterator[str]:
    """The gold, and the shorter answers that it offers: "A (B)", "A, who B" and "A or B"."""
    yield gold
    plain = _ASIDE.sub(" ", gold)
    if plain != gold and plain.strip():
        yield plain
    if " or " in plain and len(plain.split()) <= _LONGEST_EITHER_OR:
        yield from plain.split(" or ")


def _compare(question: Passage, answer: Passage, gold: Passage) -> Finding:
    if not gold.words:
        symbols = gold.text.strip()
        return Finding(symbols in answer.text.split())
    if (wanted := _gold_polarity(gold.text)) is not None:
        said = _polarity(question, answer)
        if said == wanted and _gives_another_number(question, answer, gold):
            return Finding(False, 1.0, "it gives another number")
        if said is not None:
            return Finding(said == wanted, 1.0, f"it says {'yes' if said else 'no'}")
        if len(gold.words) == 1:
            return Finding(False, 0.0, "it says neither yes nor no")
    finding = covers(question, answer, gold)
    if finding.holds and only_echoes(question, answer, gold):
        return Finding(False, finding.share, "it only repeats those words of the question")
    return finding


def _gives_another_number(question: Passage, answer: Passage, gold: Passage) -> bool:
    """As "Yes, over $100" does for "Yes, over $50". A bare "Yes" gives none."""
    given, wanted = (
        set(filter(is_number, each.distinct - question.distinct)) for each in (answer, gold)
    )
    return bool(given and wanted) and given.isdisjoint(wanted)


def _gold_polarity(gold: str) -> bool | None:
    found = _OPENS_WITH.match(folded(gold[:_OPENING]))
    if found is None or re.match(r"[Nn]o\. ?\d", gold):
        return None
    return found[1] in _YES


def _polarity(question: Passage, answer: Passage) -> bool | None:
    """Yes or no: said outright, or by turning the question into a statement."""
    text = folded(answer.text[:_OPENING])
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
    return False if restated >= 0.5 or is_curt else None


def _up_to_the_clause_with(sentence: tuple[str, ...], asked: list[str]) -> tuple[str, ...]:
    """A remark may follow, as in "It is free, with no minimum"."""
    last = max(place for place, each in enumerate(sentence) if each in asked)
    remarks = (at for at in range(last, len(sentence) - 1) if sentence[at : at + 2] in _REMARKS)
    return sentence[: next(remarks, None)]
