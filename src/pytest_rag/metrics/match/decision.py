"""Whether a reply states one of the gold answers."""

import re
from collections.abc import Iterator, Sequence

from pytest_rag.base.text import one_line
from pytest_rag.metrics.match.coverage import Finding, covers
from pytest_rag.metrics.match.doubts import only_guesses
from pytest_rag.metrics.match.echoes import only_echoes
from pytest_rag.metrics.match.passage import Passage
from pytest_rag.metrics.match.polar import gold_polarity, polarity
from pytest_rag.metrics.match.terms import is_number
from pytest_rag.metrics.prose import without_marks, without_question, without_reasoning
from pytest_rag.model.score import Score

_ASIDE = re.compile(r"\([^()]*\)|, (?:who|which|whose|also|aka)\b.*", re.DOTALL)
_LONGEST_EITHER_OR = 7


def states(question: str, answer: str, expected: Sequence[str]) -> Score:
    answer = without_reasoning(answer)
    if not answer.strip():
        return Score(0.0, "the answer is empty")
    if answer in expected:
        return Score(1.0, f"states {one_line(answer, 80)!r}")
    said = without_question(question, answer)
    # Where a gold answer is "[1, 2]", that is no citation.
    keeps_marks = any(without_marks(f" {gold}").strip() == "" for gold in expected)
    asked, reply = Passage(question), Passage(said if keeps_marks else without_marks(said))
    if said != answer and not reply.words:
        return Score(0.0, "only repeats the question")
    findings = []
    for gold in expected:
        for form in map(Passage, _forms(without_marks(gold))):
            finding = _compared(asked, reply, form)
            if finding.holds and only_guesses(reply, form, expected):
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


def _compared(question: Passage, reply: Passage, gold: Passage) -> Finding:
    if not gold.words:
        symbols = gold.text.strip()
        return Finding(symbols in reply.text.split())
    if (wanted := gold_polarity(gold.text)) is not None:
        said = polarity(question, reply)
        if said == wanted and _gives_another_number(question, reply, gold):
            return Finding(False, 1.0, "it gives another number")
        if said is not None:
            return Finding(said == wanted, 1.0, f"it says {'yes' if said else 'no'}")
        if len(gold.words) == 1:
            return Finding(False, 0.0, "it says neither yes nor no")
    finding = covers(question, reply, gold)
    if finding.holds and only_echoes(question, reply, gold):
        return Finding(False, finding.share, "it only repeats those words of the question")
    return finding


def _gives_another_number(question: Passage, reply: Passage, gold: Passage) -> bool:
    """As "Yes, over $100" does for "Yes, over $50". A bare "Yes" gives none."""
    given, wanted = (
        set(filter(is_number, each.distinct - question.distinct)) for each in (reply, gold)
    )
    return bool(given and wanted) and given.isdisjoint(wanted)
