"""A counter's bets by count, in whole chips."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.casino.betting import RampWords
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO
from cardsim_parallel.casino.blackjack.strategy.counting import by_count
from cardsim_parallel.casino.blackjack.words import count_text
from cardsim_parallel.errors import InputError

MOST_CHIPS = 1000  # to a unit


class Bets(NamedTuple):
    by_count: Array  # int32: the chips bet on each hand
    chips: int  # to a unit: 1, unless some bet is a fraction of one

    def in_words(self) -> RampWords | None:
        """Describe them, in units; or give None, if they never change."""
        units = self.by_count / self.chips
        changes = (np.flatnonzero(np.diff(units)) + 1).tolist()
        if not changes:
            return None
        steps = [f"{units[at]:.4g} from {count_text(at - COUNT_ZERO)}" for at in changes]
        spread = f"{units.min():.4g} to {units.max():.4g}"
        return RampWords(spread, f"{units[0]:.4g}, then {', '.join(steps)}")


def read_bets(ramp: Mapping[int, float], base_bet: float) -> Bets:
    """Turn a config's bets, in units, into whole chips.

    1.3333 is taken as 4/3, so that $20 at a $15 table is bet exactly.

    Args:
        ramp: The bet from each count up.
        base_bet: The bet below the lowest of those counts.
    """
    given = [base_bet, *ramp.values()]
    denominators = [Fraction(bet).limit_denominator(MOST_CHIPS).denominator for bet in given]
    chips = min(math.lcm(*denominators), MOST_CHIPS)
    for bet in given:
        if bet != 0 and round(bet * chips) == 0:
            raise InputError(f"a bet must be 0, or at least {1 / MOST_CHIPS} units")
    steps = {count: round(bet * chips) for count, bet in ramp.items()}
    bets = by_count(steps, round(base_bet * chips)).astype(np.int32)
    if not bets.any():
        raise InputError("base_bet = 0 needs a ramp, or nothing is ever bet")
    return Bets(bets, chips)
