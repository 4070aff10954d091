"""The table's rules, plainly. The kernel's tables are generated from these."""

from fractions import Fraction
from typing import NamedTuple

from cardsim_parallel.casino.blackjack.codes import (
    BUST,
    CHARLIE,
    DEALT,
    NATURAL,
    SPLIT_AT_LIMIT,
    SURRENDERED,
    SURRENDERED_EARLY,
)
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import exact_ratio

ACE_VALUE = 11
VALUES = range(2, ACE_VALUE + 1)
# The limits on what a blackjack pays.
MAX_PAY = 10
MAX_DENOMINATOR = 100


class Hand(NamedTuple):
    """What a player's decision depends on: the total, and the plays that the rules allow."""

    total: int
    soft: bool
    pair: int | None = None  # the value of each, if it is two cards alike
    may_hit: bool = True
    may_double: bool = False
    may_split: bool = False
    may_surrender: bool = False


def hand_of(hard_total: int, has_ace: bool) -> Hand:
    """Make a hand from its total with aces as 1. One ace counts 11 if that does not bust it."""
    if has_ace and hard_total <= 11:
        return Hand(hard_total + 10, soft=True)
    return Hand(hard_total, soft=False)


def two_cards(rules: BlackjackSettings, first: int, second: int, situation: int, up: int) -> Hand:
    """Make a hand of two cards, with the plays that the rules allow it.

    Args:
        rules: The table's rules.
        first: The first card's value, from 2 to 11. After a split, it is the card that was split.
        second: The second card's value.
        situation: One of `codes.SITUATIONS`.
        up: The value of the dealer's up card.
    """
    hard_total = _hard_value(first) + _hard_value(second)
    hand = hand_of(hard_total, has_ace=ACE_VALUE in (first, second))
    is_pair = first == second
    was_split = situation != DEALT
    is_split_ace = was_split and first == ACE_VALUE
    has_room = situation != SPLIT_AT_LIMIT and rules.max_hands > 1
    may_hit = rules.hit_split_aces or not is_split_ace
    total_may_double = _total_may_double(rules, hand)
    return Hand(
        hand.total,
        hand.soft,
        pair=first if is_pair else None,
        may_hit=may_hit,
        may_double=may_hit and total_may_double and (rules.double_after_split or not was_split),
        may_split=is_pair and has_room and (rules.resplit_aces or not is_split_ace),
        may_surrender=may_surrender(rules, up) and not was_split,
    )


def _hard_value(value: int) -> int:
    if value == ACE_VALUE:
        return 1
    return value


def _total_may_double(rules: BlackjackSettings, hand: Hand) -> bool:
    totals = rules.hard_doubles
    if totals is None:
        return True
    return not hand.soft and hand.total in totals


def may_surrender(rules: BlackjackSettings, up: int) -> bool:
    if rules.surrender == "early-ten":
        return up != ACE_VALUE
    return rules.surrender != "none"


def dealer_hits(rules: BlackjackSettings, hand: Hand) -> bool:
    return hand.total < 17 or (hand.total == 17 and hand.soft and rules.hit_soft_17)


def pay_off(player: int, dealer: int, natural_pays: Fraction) -> Fraction:
    """Give the net for each unit on a hand, from its score and the dealer's (see codes.py)."""
    if player == SURRENDERED_EARLY:
        return Fraction(-1, 2)
    if dealer == NATURAL:
        if player == NATURAL:
            return Fraction(0)
        return Fraction(-1)
    if player == NATURAL:
        return natural_pays
    if player == SURRENDERED:
        return Fraction(-1, 2)
    if player == BUST:
        return Fraction(-1)
    if player == CHARLIE or dealer == BUST or player > dealer:
        return Fraction(1)
    if player == dealer:
        return Fraction(0)
    return Fraction(-1)


def insurance_pay_off(dealer: int) -> Fraction:
    """Give the net of insuring one unit, from the dealer's score. It is half the bet, at 2 to 1."""
    if dealer == NATURAL:
        return Fraction(1)
    return Fraction(-1, 2)


def blackjack_pays(rules: BlackjackSettings) -> Fraction:
    """Read what a natural pays as an exact ratio, and refuse one beyond the limits."""
    pays = exact_ratio(rules.blackjack_pays, "game.blackjack_pays")
    if not 0 <= pays <= MAX_PAY or pays.denominator > MAX_DENOMINATOR:
        raise InputError(
            f'game.blackjack_pays must be a ratio such as "3:2", from 0 to {MAX_PAY}, '
            f"with a denominator of {MAX_DENOMINATOR} at most"
        )
    return pays


def most_at_stake(rules: BlackjackSettings) -> int:
    """No seat's round wins or loses more first bets than this."""
    return 2 * rules.max_hands + MAX_PAY
