"""The longest sequences of words that two texts share, gaps allowed.

This is the bit-parallel algorithm: a column of the textbook's table is one integer, with a bit for
each word of the gold. The bit is 0 where the table's value rises.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import chain

Words = Sequence[str]


def shared_in_order(answer: Words, gold: Words) -> int:
    (last,) = deque(_columns(answer, _places(gold, set(answer)), len(gold)), maxlen=1)
    return len(gold) - last.bit_count()


def shared_by_line(answer: Sequence[Words], gold: Sequence[Words]) -> int:
    """The gold's words that are in order with some line of the answer, each spent once."""
    given = Counter(chain(*answer))
    vocabulary = set(given)
    found: Counter[str] = Counter()
    for wanted in gold:
        places = _places(wanted, vocabulary)
        hits = {place for line in answer for place in _traced(line, places, len(wanted))}
        found.update(wanted[place] for place in hits)
    return (found & given).total()


def _places(gold: Words, vocabulary: set[str]) -> dict[str, int]:
    # Setting a bit of an integer would copy all of it.
    bits: dict[str, bytearray] = defaultdict(lambda: bytearray(len(gold) // 8 + 1))
    for place, word in enumerate(gold):
        if word in vocabulary:
            bits[word][place // 8] |= 1 << place % 8
    return {word: int.from_bytes(each, "little") for word, each in bits.items()}


def _columns(answer: Words, places: dict[str, int], height: int) -> Iterator[int]:
    """The column before the first word, then the one after each."""
    column = full = (1 << height) - 1
    yield column
    for word in answer:
        if matches := column & places.get(word, 0):
            column = ((column + matches) | (column - matches)) & full
        yield column


def _traced(answer: Words, places: dict[str, int], height: int) -> Iterator[int]:
    """The gold's places in one longest sequence. Of several, it is the one rouge-score picks."""
    columns = list(_columns(answer, places, height))
    for word, column in zip(reversed(answer), reversed(columns), strict=False):
        matches = places.get(word, 0)
        height = ((matches | ~column) & ((1 << height) - 1)).bit_length()
        if not height:
            return
        if matches >> (height - 1) & 1:
            height -= 1
            yield height
