"""Wald and Wolfowitz's runs test, added over shoes, given each shoe's Banker and Player counts."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Floats

FALSE_ALARM_RATE = 0.05  # half for each direction
EXACT_BELOW_VARIANCE = 2500  # about 140 shoes; beyond it the normal curve is very close


class RunsTest(NamedTuple):
    runs: int
    expected: float
    sd: float
    p_value: float  # two-sided
    verdict: Literal["streakier", "choppier", "consistent"]


def runs_test(runs: int, shoes: Mapping[tuple[int, int], int]) -> RunsTest:
    """Test whether shoes hold fewer or more runs than the same results would in random order.

    Args:
        runs: The streaks of Banker or Player in all the shoes, ties aside.
        shoes: How many shoes had each number of Banker wins and Player wins.
    """
    mean, variance = _mean_and_variance(shoes)
    # The chances of as few runs or fewer, and of as many or more.
    if variance < EXACT_BELOW_VARIANCE:
        few, many = _exact_tails(runs, shoes)
    else:
        spread = math.sqrt(2 * variance)
        few = math.erfc((mean - runs - 0.5) / spread) / 2
        many = math.erfc((runs - 0.5 - mean) / spread) / 2
    p_value = min(1.0, 2 * min(few, many))
    sd = math.sqrt(variance)
    if p_value > FALSE_ALARM_RATE:
        return RunsTest(runs, mean, sd, p_value, "consistent")
    if few < many:
        return RunsTest(runs, mean, sd, p_value, "streakier")
    return RunsTest(runs, mean, sd, p_value, "choppier")


def _mean_and_variance(shoes: Mapping[tuple[int, int], int]) -> tuple[float, float]:
    """The mean and variance of the runs in all the shoes, each being in random order."""
    mean = 0.0
    variance = 0.0
    for (banker, player), count in shoes.items():
        hands = banker + player
        mixed = 2 * banker * player  # ordered pairs of hands with different winners
        if hands:
            mean += count * (1 + mixed / hands)
        if mixed:
            variance += count * mixed * (mixed - hands) / (hands**2 * (hands - 1))
    return mean, variance


def _exact_tails(runs: int, shoes: Mapping[tuple[int, int], int]) -> tuple[float, float]:
    """The chances of at most `runs` runs in all the shoes, and of at least so many."""
    least = 0  # the fewest runs possible
    chances = np.ones(1)  # of each number of runs, from `least`
    for (banker, player), count in shoes.items():
        fewest, one_shoe = _distribution(banker, player)
        least += count * fewest
        if len(one_shoe) > 1:
            for _ in range(count):
                chances = np.convolve(chances, one_shoe)
    place = runs - least
    at_most = chances[: place + 1].sum()
    at_least = chances[place:].sum()
    return float(at_most), float(at_least)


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

    most = 2 * min(banker, player)
    if banker != player:
        most += 1
    chances = []
    for runs in range(2, most + 1):
        # The sides' runs alternate, so either may have one more than the other, but no more.
        fewer = runs // 2
        more = runs - fewer
        chances.append(chance(fewer, more) + chance(more, fewer))
    return 2, np.array(chances)
