"""The pieces of a corpus that a model is shown, and the search for a quote in one."""

import math
import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from pytest_rag.metrics.long_answers.claims import words_among
from pytest_rag.metrics.text.sentences import sentences
from pytest_rag.metrics.text.terms import terms
from pytest_rag.metrics.text.words import UNSPACED
from pytest_rag.model.base import digest
from pytest_rag.model.corpus import Corpus, Document

_LENGTH = 1200
"""Characters: a few paragraphs, which the smallest models can read too."""
_FEWEST_WORDS = 3
_HEADING = re.compile(r"^#+ .*", re.MULTILINE)
_TABLE_HEADER = re.compile(r"^\|.*(?=\n\|[ :]*--)", re.MULTILINE)
_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]+\)")
_WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0300-\u036f])+")


class Passage(NamedTuple):
    document: Document
    text: str
    heading: str = ""
    table_header: str = ""
    """These two stand in an earlier passage, and say what this one is about."""

    @property
    def title(self) -> str:
        header = self.table_header if self.text.startswith("|") else ""
        return "\n".join(filter(None, (self.document.title, self.heading, header)))

    def followed_by(self, text: str) -> "Passage":
        headings = [self.heading, *_HEADING.findall(self.text)]
        headers = [self.table_header, *_TABLE_HEADER.findall(self.text)]
        return Passage(self.document, text.strip(), headings[-1], headers[-1])

    def find(self, quote: str) -> str | None:
        """The whole sentences in which it stands, as the document spells them.

        A model tidies spaces, punctuation and links as it copies, and may cut off a "not".
        """
        wanted = "".join(_folded(word[0]) for word in _words(quote))
        words = _words(self.text)
        folded = [_folded(word[0]) for word in words]
        plain, edges = "".join(folded), list(accumulate(map(len, folded), initial=0))
        ends = dict(zip(edges[1:], words, strict=True))
        for edge, first in zip(edges, words, strict=False):
            if wanted and plain.startswith(wanted, edge) and (last := ends.get(edge + len(wanted))):
                return self._sentences(first.start(), last.end())
        return None

    def _sentences(self, start: int, end: int) -> str:
        spans = [span for span in sentences(self.text) if span[0] < end and span[1] > start]
        return self.text[spans[0][0] : spans[-1][1]]


class Spread:
    """Hands out a passage of each document in turn, and then what earlier rows left unused.

    Hashes decide the order, so a larger count or a new document leaves the cached calls valid.
    """

    def __init__(self, corpus: Corpus) -> None:
        self._documents = deque(map(_shuffled, sorted(corpus, key=lambda each: digest(each.id))))
        self._unused: deque[Iterator[Passage]] = deque()
        self._seen: set[str] = set()

    def take(self, count: int) -> list[Passage]:
        taken: list[Passage] = []
        while len(taken) < count and (queue := self._documents or self._unused):
            passages = queue.popleft()
            if passage := next(filter(self._is_worth_a_call, passages), None):
                self._seen.add(passage.text)
                taken.append(passage)
                queue.append(passages)
        return taken

    def give_back(self, passage: Passage, quote: str) -> None:
        before, _, after = passage.text.partition(quote)
        first = passage._replace(text=before.strip())
        self._unused.append(iter([first, first.followed_by(after)]))

    def _is_worth_a_call(self, passage: Passage) -> bool:
        words = set(words_among(terms(_HEADING.sub("", passage.text))))
        return len(words) >= _FEWEST_WORDS and passage.text not in self._seen


def passages_of(document: Document) -> Iterator[Passage]:
    """Of about equal length, and cut between sentences."""
    text = document.text.strip()
    length = len(text) / math.ceil(len(text) / _LENGTH) if text else 0
    start, passage = 0, Passage(document, "")
    for end in _ends(text):
        if end - start >= length or end == len(text):
            yield (passage := passage.followed_by(text[start:end]))
            start = end


def _ends(text: str) -> Iterator[int]:
    """Of the sentences, and of the parts of one that is too long."""
    for start, end in sentences(text):
        for limit in range(start + _LENGTH, end, _LENGTH):
            yield max(text.rfind(" ", limit - _LENGTH // 2, limit), 0) or limit
        yield end


def _shuffled(document: Document) -> Iterator[Passage]:
    """A generator, so that a PDF is parsed only if its turn comes."""
    yield from sorted(passages_of(document), key=lambda passage: digest(passage.text))


def _words(text: str) -> list[re.Match[str]]:
    return list(_WORD.finditer(_LINK_TARGET.sub(lambda target: " " * len(target[0]), text)))


def _folded(word: str) -> str:
    """Words are joined, since a PDF breaks them at a line's end. But 1.5 must not become 15."""
    return unicodedata.normalize("NFKC", word).casefold() + " " * word[-1].isdigit()
