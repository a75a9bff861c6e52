"""Where a case's gold appears in what a system retrieved."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from pytest_rag.base.text import plural
from pytest_rag.model.case import Case
from pytest_rag.model.doc_ids import DocMatch, document_key, matches
from pytest_rag.model.response import Context, Response

# In UTF-8 bytes, so that a Chinese character weighs about as much as the word that it is.
SHORTEST_PASSAGE = 8
SHORTEST_CHUNK = 20


@dataclass(frozen=True, slots=True)
class Ranking:
    grades: Mapping[str, float]
    """Each relevant document or gold passage, and its grade."""
    results: Sequence[Sequence[str]]
    """For each rank, the gold that is there."""
    unit: str

    def first_ranks(self) -> dict[str, int]:
        """The gold that was found, each at its best rank, in order of rank."""
        ranks: dict[str, int] = {}
        for rank, found in enumerate(self.results, 1):
            for gold in found:
                ranks.setdefault(gold, rank)
        return ranks

    def __str__(self) -> str:
        ranks = self.first_ranks()
        found = f"found {len(ranks)} of {plural(len(self.grades), self.unit)}"
        return f"{found}, the first at rank {min(ranks.values())}" if ranks else found


def lacks_passages(case: Case) -> str | None:
    return None if any(map(str.strip, case.evidence)) else "the case has no gold passages"


def gold_ranks(
    case: Case, contexts: Sequence[Context], doc_match: DocMatch
) -> dict[str, int | None]:
    """Each gold document or passage, and the place from 1 in `contexts` where it first appears."""
    if _compares_ids(case, contexts):
        ranking = _by_id(case, [context.doc_id for context in contexts], doc_match)
    else:
        ranking = by_text(case, [context.text for context in contexts])
    ranks = ranking.first_ranks()
    return {gold: ranks.get(gold) for gold in ranking.grades}


def ranked(case: Case, contexts: Sequence[Context], doc_match: DocMatch, k: int | None) -> Ranking:
    """The first k distinct documents or, where either side has no ids, distinct chunks."""
    if _compares_ids(case, contexts):
        return _by_id(case, distinct_documents(contexts, doc_match)[:k], doc_match)
    return by_text(case, list(dict.fromkeys(context.text for context in contexts))[:k])


def cited(case: Case, response: Response, doc_match: DocMatch) -> Ranking:
    """The distinct documents that a response cites."""
    ids = (each if isinstance(each, str) else each[0] for each in response.citations)
    return _by_id(case, {document_key(each, doc_match): each for each in ids}.values(), doc_match)


def distinct_documents(contexts: Sequence[Context], doc_match: DocMatch) -> list[str | None]:
    """A chunk without an id takes up a rank of its own."""
    first: dict[str | int, str | None] = {}
    for place, context in enumerate(contexts):
        key = document_key(context.doc_id, doc_match) if context.doc_id else place
        first.setdefault(key, context.doc_id)
    return list(first.values())


def by_text(case: Case, chunks: Iterable[str]) -> Ranking:
    passages = {passage: _plain(passage) for passage in case.evidence if passage.strip()}
    results = [
        [passage for passage, plain in passages.items() if _overlaps(plain, chunk)]
        for chunk in map(_plain, chunks if passages else ())
    ]
    return Ranking(dict.fromkeys(passages, 1.0), results, "gold passage")


def is_quoted(part: str, texts: Iterable[str]) -> bool:
    """Whether one of the texts holds the whole of it, whatever the case and the spacing."""
    plain = _plain(part).rstrip(".")
    return bool(plain) and any(_holds_whole(_plain(text), plain) for text in texts)


def _compares_ids(case: Case, contexts: Sequence[Context]) -> bool:
    has_ids = not contexts or any(context.doc_id for context in contexts)
    return has_ids and any(grade > 0 for grade in case.relevant.values())


def _by_id(case: Case, doc_ids: Iterable[str | None], doc_match: DocMatch) -> Ranking:
    grades = {doc_id: grade for doc_id, grade in case.relevant.items() if grade > 0}
    gold_of = _finder(grades, doc_match)
    return Ranking(grades, [gold_of(each) if each else () for each in doc_ids], "relevant document")


def _finder(gold_ids: Iterable[str], doc_match: DocMatch) -> Callable[[str], Sequence[str]]:
    if doc_match == "glob":
        return lambda doc_id: [gold for gold in gold_ids if matches(gold, doc_id, doc_match)]
    by_key: dict[str, list[str]] = {}
    for gold in gold_ids:
        by_key.setdefault(document_key(gold, doc_match), []).append(gold)
    return lambda doc_id: by_key.get(document_key(doc_id, doc_match), ())


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _overlaps(passage: str, chunk: str) -> bool:
    if len(chunk) == len(passage):
        return chunk == passage
    if len(chunk) > len(passage):
        return _holds_whole(chunk, passage) and len(passage.encode()) >= SHORTEST_PASSAGE
    if chunk not in passage:
        return False
    size = len(chunk.encode())
    is_most_of_it = 2 * len(chunk) >= len(passage) and _holds_whole(passage, chunk)
    return size >= SHORTEST_CHUNK or (size >= SHORTEST_PASSAGE and is_most_of_it)


def _holds_whole(text: str, part: str) -> bool:
    """Only at the edges of words: room 1 is not in room 12."""
    start = text.find(part)
    while start >= 0:
        if not (_cuts_a_word(text, start) or _cuts_a_word(text, start + len(part))):
            return True
        start = text.find(part, start + len(part))
    return False


def _cuts_a_word(text: str, place: int) -> bool:
    pair = text[max(place - 1, 0) : place + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalnum()
