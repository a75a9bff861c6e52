"""What a text claims, sentence by sentence, as words that can be compared."""

import re
from collections.abc import Iterable, Iterator, Set
from itertools import pairwise
from typing import NamedTuple

from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import one_line
from pytest_rag.metrics.text.abstention import is_abstention
from pytest_rag.metrics.text.abstention_patterns import BUT
from pytest_rag.metrics.text.courtesy import without_courtesy
from pytest_rag.metrics.text.numbers import NUMERAL, without_dotted_thousands
from pytest_rag.metrics.text.prose import without_marks, without_question
from pytest_rag.metrics.text.sentences import sentences
from pytest_rag.metrics.text.terms import has_content, is_number, term, terms
from pytest_rag.metrics.text.vocabulary import FRAMING, SMALL_TALK
from pytest_rag.metrics.text.words import is_unspaced

_FRAMING = frozenset(map(term, FRAMING))
# Figures that count nothing: "one of them", "First, ...", "Step 2" and the number of an item.
_NO_FIGURE = re.compile(
    r"^\W{0,8}\d\d?[.)](?=\W)|\b(?:passage|document|step|option"
    r"|method)s? \d\d?(?:,?(?: and)? \d\b)*"
    r"|\b(?:first|second|third)(?:ly)?(?=,| of all| passage| document| step)"
    r"|\bonce\b(?! (?:a|per|every|each)\b)"
    r"|\b(?:no|the|this|that|which|each|any|other) one\b(?!-)"
    r"|\bone(?=['’.,]| (?:of|another|can|may|must|should|is|that|where|who|which)\b)",
    re.IGNORECASE,
)
_BUT = re.compile(rf"(?= (?:{BUT})\b)|(?=, (?:so|and) )|(?<=; )", re.IGNORECASE)
_SIGNATURE = re.compile(r"(?i)\b(?:(?:best |kind |warm )?regards|sincerely|best wishes),\D{0,80}$")
_ASKS = re.compile(r"[?？؟][\W_]{0,8}$")
_NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-ÞА-Я][\w'’&-]*(?: [A-ZÀ-ÞА-Я][\w'’&-]*){0,5}")
_FIGURE_OR_WORD = rf"(?i)(?:(?<!\w)-)?{NUMERAL}%?|[^\W\d]+"
_QUOTED_FROM = 1000
# English is stemmed. Elsewhere, a word's start stands for its stem.
_STEM = 6
_SMALL_TALK = frozenset(term(each)[:_STEM] for each in SMALL_TALK)
_LONGEST_QUOTE = 130


class Claim(NamedTuple):
    sentence: str
    """As it is written, so that a report can mark it."""
    text: str
    """The part of it that claims something."""
    terms: tuple[str, ...]

    @property
    def words(self) -> list[str]:
        return words_among(self.terms)

    @property
    def has_a_secret(self) -> bool:
        """A piece of one would not be recognised, and so not masked."""
        return Redactor().content(self.sentence) != self.sentence

    def as_written(self, wanted: Set[str]) -> Iterator[str]:
        """For a reason, where a stem would look like a typo."""
        for found in re.finditer(_FIGURE_OR_WORD, self._quotable) if wanted else ():
            own = terms(found[0])[:1]
            if not (wanted.isdisjoint(own) and wanted.isdisjoint(words_among(own))):
                yield found[0].strip()

    def names_with(self, wanted: set[str]) -> Iterator[str]:
        for name in _NAME.findall(self._quotable) if wanted else ():
            if not wanted.isdisjoint(words_among(terms(name))):
                yield name

    @property
    def _quotable(self) -> str:
        return "" if self.has_a_secret else self.text[:_QUOTED_FROM]


def claims(text: str, question: str, has_dots: bool, with_questions: bool = False) -> list[Claim]:
    """Courtesies, refusals, citations, questions and an echo of the question claim nothing."""
    found = []
    for sentence, part in _uncited_sentences(text):
        # "Did you know that it costs $50?" does claim something.
        if _ASKS.search(part) and not (with_questions or re.search(r"\d", part)):
            continue
        part = _NO_FIGURE.sub(" ", without_courtesy(without_question(question, part)))
        part = "".join(clause for clause in _BUT.split(part) if not is_abstention(clause))
        claim = Claim(sentence, part, read(part, has_dots))
        if claim.words and not _is_small_talk(claim.words):
            found.append(claim)
    return found


def read(text: str, has_dots: bool) -> tuple[str, ...]:
    return terms(without_dotted_thousands(text) if has_dots else text)


def words_among(all_terms: Iterable[str]) -> list[str]:
    words = []
    for each in all_terms:
        if each in _FRAMING or not has_content(each):
            continue
        if is_unspaced(each) or "가" <= each[0] <= "힣":
            words += [one + other for one, other in pairwise(each)] or [each]
        else:
            words.append(each if is_number(each) else each[:_STEM])
    return words


def listed(texts: Iterable[str], most: int = 5) -> str:
    """The first few. The rest are not read, since quoting costs more than scoring."""
    distinct: dict[str, None] = {}
    for text in texts:
        distinct[one_line(text, _LONGEST_QUOTE)] = None
        if len(distinct) > most:
            return f"{', '.join(list(distinct)[:most])} and more"
    return ", ".join(distinct)


def _is_small_talk(words: list[str]) -> bool:
    others = set(words) - {"no", "not", "cannot", "1"}
    return bool(others) and others <= _SMALL_TALK


def _uncited_sentences(text: str) -> Iterator[tuple[str, str]]:
    """A citation may hold full stops, so it is blanked out before the text is split."""
    blanked = _SIGNATURE.sub("", without_marks(text))
    for start, end in sentences(blanked):
        yield text[start:end], " ".join(blanked[start:end].split())
