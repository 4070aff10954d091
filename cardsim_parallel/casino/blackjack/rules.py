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
MAX_PAY, MAX_DENOMINATOR = 10, 100


class Hand(NamedTuple):
    total: int
    soft: bool
    pair: int | None = None  # the value of each, if it is two cards alike
    may_hit: bool = True
    may_double: bool = False
    may_split: bool = False
    may_surrender: bool = False


def hand_of(hard_total: int, has_ace: bool) -> Hand:
    """One ace counts 11 if that does not bust the hand."""
    soft = has_ace and hard_total <= 11
    return Hand(hard_total + 10 * soft, soft)


def two_cards(rules: BlackjackSettings, first: int, second: int, situation: int, up: int) -> Hand:
    """After a split, `first` is the card that was split."""
    split, room = situation != DEALT, situation != SPLIT_AT_LIMIT and rules.max_hands > 1
    values = [1 if card == ACE_VALUE else card for card in (first, second)]
    total, soft, *_ = hand_of(sum(values), 1 in values)
    split_ace = split and first == ACE_VALUE
    may_hit = rules.hit_split_aces or not split_ace
    total_may_double = (totals := rules.hard_doubles) is None or (not soft and total in totals)
    return Hand(
        total,
        soft,
        pair=first if first == second else None,
        may_hit=may_hit,
        may_double=may_hit and total_may_double and (rules.double_after_split or not split),
        may_split=first == second and room and (rules.resplit_aces or not split_ace),
        may_surrender=may_surrender(rules, up) and not split,
    )


def may_surrender(rules: BlackjackSettings, up: int) -> bool:
    return rules.surrender != "none" and (rules.surrender, up) != ("early-ten", ACE_VALUE)


def dealer_hits(rules: BlackjackSettings, hand: Hand) -> bool:
    return hand.total < 17 or (hand.total == 17 and hand.soft and rules.hit_soft_17)


def pay_off(player: int, dealer: int, natural_pays: Fraction) -> Fraction:
    """For each unit on a hand, from the two scores."""
    if player == SURRENDERED_EARLY:
        return Fraction(-1, 2)
    if dealer == NATURAL:
        return Fraction(0 if player == NATURAL else -1)
    if player == NATURAL:
        return natural_pays
    if player == SURRENDERED:
        return Fraction(-1, 2)
    if player == BUST:
        return Fraction(-1)
    if player == CHARLIE or dealer == BUST or player > dealer:
        return Fraction(1)
    return Fraction(0 if player == dealer else -1)


def insurance_pay_off(dealer: int) -> Fraction:
    """Half the bet, at 2 to 1."""
    return Fraction(1) if dealer == NATURAL else Fraction(-1, 2)


def blackjack_pays(rules: BlackjackSettings) -> Fraction:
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
