"""Look-up tables for the kernel, generated from the rules and the strategy."""

import functools
import itertools
import math
from collections.abc import Sequence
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
    blackjack_pays,
    dealer_hits,
    hand_of,
    insurance_pay_off,
    pay_off,
    two_cards,
)
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy
from cardsim_parallel.casino.cards.text import VALUE_OF
from cardsim_parallel.errors import InputError

LABELS = np.where(VALUE_OF == 1, ACE, VALUE_OF).astype(np.uint8)
# Only whether a hand has an ace matters, not how many: these 64 stand for all the kernel's hands.
_HANDS = [hand_of(total, has_ace) for has_ace in (False, True) for total in range(32)]
_SPREAD = np.arange(HANDS) % 32 + 32 * (np.arange(HANDS) >= 32)


class Tables(NamedTuple):
    opening: Bytes  # the play, by whose hand, situation, dealer's card, first card and second card
    drawing: Bytes  # HIT or STAND, by whose hand, dealer's card and hand
    by_count: Bytes  # the play, by INDEXED row and step of the count
    insures: Bytes  # by step of the count
    steps: int  # to a whole count: 1, unless some index is a fraction
    dealer_hits: Bytes  # by hand
    score: Bytes  # by hand
    pays: Array  # ticks, by the player's score and the dealer's
    insurance: Array  # ticks, by the dealer's score
    ticks: int  # to a unit


def build_tables(rules: BlackjackSettings, strategies: Sequence[Strategy]) -> Tables:
    """`strategies` holds ours, and then that of the other seats, if there are any."""
    natural_pays, indices = blackjack_pays(rules), strategies[codes.OURS].indices
    ticks = math.lcm(2, natural_pays.denominator)
    scores = range(codes.SCORES)
    pays = [[pay_off(player, dealer, natural_pays) for dealer in scores] for player in scores]
    rows = _RowsByCount(indices.steps)
    opening = np.stack([_opening(rules, strategy, rows) for strategy in strategies])
    drawing = np.stack([_drawing(strategy, rows) for strategy in strategies])
    insures = [(x, indices.insurance.holds(x)) for x in (-COUNT_ZERO, indices.insurance.count)]
    return Tables(
        opening,
        drawing,
        np.stack([rows.spread(stretches) for stretches in rows.numbers or [()]]),
        rows.spread(insures),
        rows.steps,
        np.array([dealer_hits(rules, hand) for hand in _HANDS], np.uint8)[_SPREAD],
        np.array([min(hand.total, BUST) for hand in _HANDS], np.uint8)[_SPREAD],
        np.array([[int(pay * ticks) for pay in row] for row in pays], np.int32),
        np.array([int(insurance_pay_off(dealer) * ticks) for dealer in scores], np.int32),
        ticks,
    )


class _RowsByCount:
    """Numbers the different ways in which a play depends on the count."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.numbers: dict[tuple[tuple[Fraction | int, int], ...], int] = {}

    def entry(self, strategy: Strategy, hand: Hand, up: int) -> int:
        """The play, if it is the same at every count; otherwise INDEXED plus its row."""
        runs = itertools.groupby(strategy.stretches(hand, up), key=lambda stretch: stretch[1])
        changes = tuple(next(run) for _, run in runs)
        if len(changes) == 1:
            return changes[0][1]
        entry = INDEXED + self.numbers.setdefault(changes, len(self.numbers))
        if entry > 255:
            raise InputError("game.deviations has too many different index plays; drop some")
        return entry

    def spread(self, stretches: Sequence[tuple[Fraction | int, int]]) -> Bytes:
        plays = np.zeros((COUNTS - 1) * self.steps + 1, np.uint8)
        for count, play in stretches:
            plays[int((COUNT_ZERO + count) * self.steps) :] = play
        return plays


def _opening(rules: BlackjackSettings, strategy: Strategy, rows: _RowsByCount) -> Bytes:
    plays = np.zeros((len(codes.SITUATIONS), codes.CARDS, codes.CARDS, codes.CARDS), np.uint8)
    entry = functools.cache(functools.partial(rows.entry, strategy))
    for situation, up, first, second in itertools.product(codes.SITUATIONS, *[VALUES] * 3):
        hand = two_cards(rules, first, second, situation, up)
        if hand.total < 21 or situation != codes.DEALT:  # a natural stands
            plays[situation, _label(up), _label(first), _label(second)] = entry(hand, up)
    return plays


def _drawing(strategy: Strategy, rows: _RowsByCount) -> Bytes:
    plays = np.zeros((codes.CARDS, HANDS), np.uint8)
    for up in VALUES:
        found = [
            rows.entry(strategy, hand, up) if (12 if hand.soft else 4) <= hand.total <= 21 else 0
            for hand in _HANDS
        ]
        plays[_label(up)] = np.array(found)[_SPREAD]
    return plays


def _label(value: int) -> int:
    return ACE if value == ACE_VALUE else value
