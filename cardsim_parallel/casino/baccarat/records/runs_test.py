"""Wald and Wolfowitz's runs test, added over shoes, given each shoe's Banker and Player counts."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from cardsim_parallel.arrays import Floats

FALSE_ALARM_RATE = 0.05  # half for each direction
EXACT_BELOW_VARIANCE = 2500  # about 140 shoes; beyond it the normal curve is very close


class RunsTest(NamedTuple):
    runs: int
    expected: float
    sd: float
    p_value: float  # two-sided
    verdict: Literal["streakier", "choppier", "consistent"]


def runs_test(runs: int, shoes: Mapping[tuple[int, int], int]) -> RunsTest:
    """`shoes` counts the shoes with each number of Banker and Player wins."""
    mean = variance = 0.0
    for (banker, player), count in shoes.items():
        hands, mixed = banker + player, 2 * banker * player
        mean += count * (1 + mixed / hands) if hands else 0
        variance += count * mixed * (mixed - hands) / (hands**2 * (hands - 1)) if mixed else 0
    if variance < EXACT_BELOW_VARIANCE:
        chances, least = np.ones(1), 0
        for (banker, player), count in shoes.items():
            fewest, one_shoe = _distribution(banker, player)
            least += count * fewest
            for _ in range(count if len(one_shoe) > 1 else 0):
                chances = np.convolve(chances, one_shoe)
        few, many = chances[: runs - least + 1].sum(), chances[runs - least :].sum()
    else:
        spread = math.sqrt(2 * variance)
        few = math.erfc((mean - runs - 0.5) / spread) / 2
        many = math.erfc((runs - 0.5 - mean) / spread) / 2
    p_value = min(1.0, 2 * float(min(few, many)))
    if p_value > FALSE_ALARM_RATE:
        return RunsTest(runs, mean, math.sqrt(variance), p_value, "consistent")
    return RunsTest(
        runs, mean, math.sqrt(variance), p_value, "streakier" if few < many else "choppier"
    )


def _distribution(banker: int, player: int) -> tuple[int, Floats]:
    """The fewest runs possible, and the chance of each number from there, all orders alike."""
    if not banker or not player:
        return min(1, banker + player), np.ones(1)

    def log_choose(n: int, k: int) -> float:
        if k > n:
            return -math.inf
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    def chance(banker_runs: int, player_runs: int) -> float:
        ways = log_choose(banker - 1, banker_runs - 1) + log_choose(player - 1, player_runs - 1)
        return math.exp(ways - log_choose(banker + player, banker))

    most = 2 * min(banker, player) + (banker != player)
    halves = ((runs // 2, (runs + 1) // 2) for runs in range(2, most + 1))
    return 2, np.array([chance(a, b) + chance(b, a) for a, b in halves])
