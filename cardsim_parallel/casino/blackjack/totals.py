"""Card values and totals, and the rules of the dealer's own hand."""

from typing import NamedTuple

from cardsim_parallel.casino.blackjack.codes import BUST, PUSHING_22
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings

ACE_VALUE = 11
VALUES = range(2, ACE_VALUE + 1)  # as charts and rules name cards


class Total(NamedTuple):
    points: int
    soft: bool


def total_of(hard_total: int, has_ace: bool) -> Total:
    """Give a total from its value with aces as 1. One ace counts 11 if that does not bust it."""
    if has_ace and hard_total <= 11:
        return Total(hard_total + 10, soft=True)
    return Total(hard_total, soft=False)


def hard_value(value: int) -> int:
    if value == ACE_VALUE:
        return 1
    return value


def dealer_hits(rules: BlackjackSettings, total: Total) -> bool:
    return total.points < 17 or (total.points == 17 and total.soft and rules.hit_soft_17)


def dealer_score(rules: BlackjackSettings, total: Total) -> int:
    """Score a finished hand of the dealer's that is not a blackjack, as codes.py holds scores."""
    if total.points == 22 and rules.dealer_22 == "push":
        return PUSHING_22
    if total.points > 21:
        return BUST
    return total.points
