"""The paired test. If nothing changed, each difference was as likely to have the other sign."""

import math
import random
from bisect import bisect_left
from collections.abc import Sequence

_MOST_ENUMERATED = 24
_MOST_DRAWN = 2000
_DRAWS = 10_000
_TIE = 1e-10


def p_value(drops: Sequence[float], seed: int) -> float:
    """The chance of a total drop at least this large, were each sign the toss of a coin."""
    largest = max(map(abs, drops), default=0.0)
    if not largest:
        return 1.0
    scaled = [drop / largest for drop in drops if drop]
    sizes = sorted(map(abs, scaled))
    fallen = math.fsum(drop for drop in scaled if drop > 0) - _TIE * len(sizes)
    if len(sizes) > _MOST_DRAWN and _none_dominates(sizes):
        return _normal(sizes, fallen)
    if sizes[-1] - sizes[0] < _TIE:
        return _binomial(len(sizes), sum(drop > 0 for drop in scaled))
    if len(sizes) <= _MOST_ENUMERATED:
        return _enumerated(sizes, fallen)
    return _drawn(sizes, fallen, seed)


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, raised so that the chance of any false alarm among them stays at alpha."""
    adjusted = [1.0] * len(p_values)
    running = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running = max(running, p_values[index] * (len(p_values) - rank))
        adjusted[index] = min(1.0, running)
    return adjusted


def _none_dominates(sizes: list[float]) -> bool:
    return sum(size * size for size in sizes) > _MOST_DRAWN / 8


def _normal(sizes: list[float], fallen: float) -> float:
    spread = math.sqrt(sum(size * size for size in sizes)) / 2
    # Half of the largest step corrects for the steps that a continuous curve lacks.
    return math.erfc((fallen - 0.5 - math.fsum(sizes) / 2) / spread / math.sqrt(2)) / 2


def _binomial(tosses: int, heads: int) -> float:
    ways = total = 1
    for tails in range(1, tosses - heads + 1):
        ways = ways * (tosses - tails + 1) // tails
        total += ways
    return total / (1 << tosses)


def _subset_sums(sizes: list[float]) -> list[float]:
    sums = [0.0]
    for size in sizes:
        sums += [total + size for total in sums]
    return sums


def _enumerated(sizes: list[float], fallen: float) -> float:
    left, right = _subset_sums(sizes[::2]), sorted(_subset_sums(sizes[1::2]))
    ways = sum(len(right) - bisect_left(right, fallen - total) for total in left)
    return ways / (1 << len(sizes))


def _drawn(sizes: list[float], fallen: float, seed: int) -> float:
    import numpy as np

    # Python's generator gives the same bytes in every release. Each byte tosses eight coins.
    generator = random.Random(seed)
    coins = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(float)
    totals = np.zeros(_DRAWS)
    for start in range(0, len(sizes), 8):
        eight = sizes[start : start + 8]
        sums = coins[:, : len(eight)] @ eight
        totals += sums.take(np.frombuffer(generator.randbytes(_DRAWS), dtype=np.uint8))
    hits = int((totals >= fallen).sum())
    # Hoeffding's bound reaches below what the draws can resolve, which a tiny alpha needs.
    excess = max(0.0, fallen - math.fsum(sizes) / 2)
    bound = math.exp(-2 * excess * excess / sum(size * size for size in sizes))
    return min((hits + 1) / (_DRAWS + 1), bound)
