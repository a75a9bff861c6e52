"""Words of one kind, such as the months, or up and down. One in place of another is wrong."""

from pytest_rag.metrics.text.terms import term
from pytest_rag.metrics.text.vocabulary import KINDS

_KINDS = [[frozenset(map(term, same.split())) for same in kind.split(",")] for kind in KINDS]
_SYNONYMS = {each: same for kind in _KINDS for same in kind for each in same}
_RIVALS = {
    each: frozenset().union(*kind) - same for kind in _KINDS for same in kind for each in same
}


def synonyms(word: str) -> frozenset[str]:
    return _SYNONYMS.get(word, frozenset())


def rivals(word: str) -> frozenset[str]:
    return _RIVALS.get(word, frozenset())
