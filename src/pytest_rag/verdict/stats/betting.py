"""A test by betting, which may be read after every case without raising its false alarms."""

import math

_STAKES = (0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
# More rounds would overflow a float, and so many are enough for any alpha.
_AMPLE_ROUNDS = 1000


class BettingTest:
    """Bets a share of its wealth, each round, that the next drop is above 0.

    If drops are 0 or less on average, the chance that the wealth ever reaches x is at most 1 / x.
    """

    def __init__(self, largest_drop: float) -> None:
        self._largest_drop = largest_drop
        self._log_wealths = [0.0] * len(_STAKES)

    def observe(self, drop: float) -> None:
        gain = min(max(drop / self._largest_drop, -1.0), 1.0)
        for index, stake in enumerate(_STAKES):
            self._log_wealths[index] += math.log1p(stake * gain)

    @property
    def wealth(self) -> float:
        return sum(map(math.exp, self._log_wealths)) / len(_STAKES)


def greatest_wealth(rounds: int) -> float:
    return sum((1 + stake) ** min(rounds, _AMPLE_ROUNDS) for stake in _STAKES) / len(_STAKES)
