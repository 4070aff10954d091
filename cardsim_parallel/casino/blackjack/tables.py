"""Look-up tables for the kernel, generated from the rules and the strategy."""

import itertools
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes
from cardsim_parallel.casino.blackjack import codes
from cardsim_parallel.casino.blackjack.codes import ACE, BUST, COUNT_ZERO, COUNTS, HANDS, INDEXED
from cardsim_parallel.casino.blackjack.rules import (
    ACE_VALUE,
    VALUES,
    Hand,
    dealer_hits,
    hand_of,
    insurance_pay_off,
    pay_off,
    two_cards,
)
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy import Strategy
from cardsim_parallel.casino.cards.text import VALUE_OF
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import exact_ratio

LABELS = np.where(VALUE_OF == 1, ACE, VALUE_OF).astype(np.uint8)
MAX_PAY, MAX_DENOMINATOR = 10, 100


class Tables(NamedTuple):
    opening: Bytes  # the play, by situation, dealer's card, first card and second card
    drawing: Bytes  # HIT or STAND, by dealer's card and hand
    by_count: Bytes  # the play, by INDEXED row and count
    dealer_hits: Bytes  # by hand
    score: Bytes  # by hand
    pays: Array  # ticks, by the player's score and the dealer's
    insurance: Array  # ticks, by the dealer's score
    ticks: int  # to a unit


def build_tables(rules: BlackjackSettings, strategy: Strategy) -> Tables:
    blackjack_pays = _blackjack_pays(rules)
    ticks = math.lcm(2, blackjack_pays.denominator)
    scores = range(codes.SCORES)
    pays = [[pay_off(player, dealer, blackjack_pays) for dealer in scores] for player in scores]
    rows: dict[bytes, int] = {}

    def entry(hand: Hand, up: int) -> int:
        if hand.total > 21:
            return codes.STAND
        lowest = strategy.decide(hand, up, -COUNT_ZERO)
        plays = bytearray([lowest]) * COUNTS
        for count in strategy.turning_points(hand, up):
            plays[COUNT_ZERO + count :] = [strategy.decide(hand, up, count)] * (
                COUNT_ZERO + 1 - count
            )
        if plays.count(lowest) == COUNTS:
            return lowest
        if INDEXED + len(rows) > 255:
            raise InputError("game.deviations has too many different index plays; drop some")
        return INDEXED + rows.setdefault(bytes(plays), len(rows))

    opening = np.zeros((len(codes.SITUATIONS), codes.CARDS, codes.CARDS, codes.CARDS), np.uint8)
    for situation, first, second in itertools.product(codes.SITUATIONS, VALUES, VALUES):
        hand = two_cards(rules, first, second, situation)
        natural = hand.total == 21 and situation == codes.DEALT
        for up in () if natural else VALUES:
            opening[situation, _label(up), _label(first), _label(second)] = entry(hand, up)

    # Only whether a hand has an ace matters, not how many.
    hands = [hand_of(total, has_ace) for has_ace in (False, True) for total in range(32)]
    spread = np.arange(HANDS) % 32 + 32 * (np.arange(HANDS) >= 32)
    drawing = np.zeros((codes.CARDS, HANDS), np.uint8)
    for up in VALUES:
        possible = [hand.total >= (12 if hand.soft else 4) for hand in hands]
        plays = [entry(hand, up) if real else 0 for hand, real in zip(hands, possible, strict=True)]
        drawing[_label(up)] = np.array(plays)[spread]
    return Tables(
        opening,
        drawing,
        np.frombuffer(b"".join(rows) or bytes(COUNTS), np.uint8).reshape(-1, COUNTS).copy(),
        np.array([dealer_hits(rules, hand) for hand in hands], np.uint8)[spread],
        np.array([min(hand.total, BUST) for hand in hands], np.uint8)[spread],
        np.array([[int(pay * ticks) for pay in row] for row in pays], np.int32),
        np.array([int(insurance_pay_off(dealer) * ticks) for dealer in scores], np.int32),
        ticks,
    )


def _label(value: int) -> int:
    return ACE if value == ACE_VALUE else value


def _blackjack_pays(rules: BlackjackSettings) -> Fraction:
    pays = exact_ratio(rules.blackjack_pays, "game.blackjack_pays")
    if not 0 <= pays <= MAX_PAY or pays.denominator > MAX_DENOMINATOR:
        raise InputError(
            f'game.blackjack_pays must be a ratio such as "3:2", from 0 to {MAX_PAY}, '
            f"with a denominator of {MAX_DENOMINATOR} at most"
        )
    return pays
