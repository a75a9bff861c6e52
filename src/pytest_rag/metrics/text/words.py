"""Text cut into the words that scorers compare."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

from pytest_rag.metrics.definition import MetricFailure

T = TypeVar("T")

LONGEST_ANSWER = 100_000
"""In characters, for the scorers that would need over a second for a megabyte."""

NO_PUNCTUATION = str.maketrans("", "", string.punctuation)

UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1050-\u108f\u1780-\u17d3\u3005-\u3007"
    "\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
"""For a character class: the letters of Thai, Lao, Burmese, Khmer, Japanese and Chinese."""

_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
# These take milliseconds to compile, so that waits for the first text that is not ASCII.
_IS_UNSPACED = f"[{UNSPACED}]"
_BETWEEN_WORDS = "[—―…、。，；：！？（）「」『』・་\u200b]"


class Overlap(NamedTuple):
    f1: float
    precision: float
    recall: float

    @classmethod
    def of(cls, precision: float, recall: float) -> "Overlap":
        f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
        return cls(f1, precision, recall)

    def __str__(self) -> str:
        return f"precision {self.precision:.2f}, recall {self.recall:.2f}"


NO_OVERLAP = Overlap(0.0, 0.0, 0.0)
FULL_OVERLAP = Overlap(1.0, 1.0, 1.0)


def overlap(given: Counter[T], gold: Collection[T]) -> Overlap:
    found = [item for item in gold if item in given]
    if not found:
        return NO_OVERLAP
    shared = len(found)
    if len(set(found)) < shared:  # Counting is the slow part, and only repeated items need it.
        shared = (Counter(found) & given).total()
    return Overlap.of(shared / given.total(), shared / len(gold))


def squad_words(text: str) -> list[str]:
    """Lower case, without ASCII punctuation and English articles."""
    return without_articles(text.lower().translate(NO_PUNCTUATION)).split()


def without_articles(text: str) -> str:
    return _ARTICLE.sub(" ", text)


def unicode_words(text: str) -> list[str]:
    return squad_words(as_if_ascii(text))


def as_if_ascii(text: str) -> str:
    """Any script, in a form that rules made for ASCII can cut up. ASCII text stays as it is.

    Case and variant forms are folded, all punctuation becomes ASCII punctuation, and spaces go
    around each symbol and each character of a script that is written without them.
    """
    if text.isascii():
        return text
    folded = unicodedata.normalize("NFKC", re.sub(_BETWEEN_WORDS, " ", text)).casefold()
    # Folding the Turkish İ leaves a combining dot on the i.
    folded = folded.replace("i\u0307", "i")
    return folded.translate({ord(character): _replacement(character) for character in set(folded)})


@lru_cache(maxsize=1 << 16)
def _replacement(character: str) -> str:
    category = unicodedata.category(character)
    if character.isascii():
        return character
    if category.startswith("P") or character in "−ʼ":
        return "-"
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f":
        return ""
    # Korean has spaces, but it joins its particles to the word before them.
    stands_alone = category.startswith("S") or is_unspaced(character) or "가" <= character <= "힣"
    return f" {character} " if stands_alone else character


def is_unspaced(text: str) -> bool:
    """Whether it starts in a script that is written without spaces between words."""
    return not text.isascii() and re.match(_IS_UNSPACED, text) is not None


@cache
def porter_stemmer() -> Callable[[str], str]:
    """NLTK's variant, which LoCoMo and rouge-score use. It is not quite Porter's own."""
    from nltk.stem.porter import PorterStemmer

    return lru_cache(maxsize=1 << 16)(PorterStemmer().stem)


def within_limit(answer: str) -> str:
    if len(answer) > LONGEST_ANSWER:
        raise MetricFailure(
            f"the answer has {len(answer):,} characters, and the limit is {LONGEST_ANSWER:,}"
        )
    return answer
