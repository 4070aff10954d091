"""Look-up tables for the kernel, generated from the rules and the strategy."""

import functools
import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes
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
_HANDS = [hand_of(total, has_ace) for has_ace, total in itertools.product((False, True), range(32))]
# For each of the kernel's hands, its place among those 64.
_SPREAD = np.arange(HANDS) % 32 + 32 * (np.arange(HANDS) >= 32)


class Tables(NamedTuple):
    """All that the kernels look up. Cards, hands, plays and scores are as codes.py holds them."""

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
    """Generate the kernels' tables.

    `strategies` holds ours, and then that of the other seats, if there are any.
    """
    natural_pays = blackjack_pays(rules)
    ticks = math.lcm(2, natural_pays.denominator)
    indices = strategies[codes.OURS].indices
    rows = _RowsByCount(indices.steps)
    opening = np.stack([_opening(rules, strategy, rows) for strategy in strategies])
    drawing = np.stack([_drawing(strategy, rows) for strategy in strategies])
    insurance = indices.insurance
    insures = [(count, insurance.holds(count)) for count in (-COUNT_ZERO, insurance.count)]
    insurance_pays = [int(insurance_pay_off(dealer) * ticks) for dealer in range(codes.SCORES)]
    return Tables(
        opening=opening,
        drawing=drawing,
        by_count=rows.table(),
        insures=rows.spread(insures),
        steps=rows.steps,
        dealer_hits=np.array([dealer_hits(rules, hand) for hand in _HANDS], np.uint8)[_SPREAD],
        score=np.array([min(hand.total, BUST) for hand in _HANDS], np.uint8)[_SPREAD],
        pays=_pays(natural_pays, ticks),
        insurance=np.array(insurance_pays, np.int32),
        ticks=ticks,
    )


def _pays(natural_pays: Fraction, ticks: int) -> Array:
    """Make `Tables.pays`, with so many `ticks` to a unit."""
    pays = np.zeros((codes.SCORES, codes.SCORES), np.int32)
    for player in range(codes.SCORES):
        for dealer in range(codes.SCORES):
            pays[player, dealer] = int(pay_off(player, dealer, natural_pays) * ticks)
    return pays


class _RowsByCount:
    """Numbers the different ways in which a play depends on the count."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.numbers: dict[tuple[tuple[Fraction | int, int], ...], int] = {}

    def entry(self, strategy: Strategy, hand: Hand, up: int) -> int:
        """Give the play, if it is the same at every count; otherwise INDEXED plus its row."""
        changes = []
        last_play = -1
        for count, play in strategy.stretches(hand, up):
            if play != last_play:
                changes.append((count, play))
                last_play = play
        if len(changes) == 1:
            return last_play
        row = self.numbers.setdefault(tuple(changes), len(self.numbers))
        entry = INDEXED + row
        if entry > 255:
            raise InputError("game.deviations has too many different index plays; drop some")
        return entry

    def table(self) -> Bytes:
        """Make `Tables.by_count` from the rows numbered so far. It has one row at least."""
        if not self.numbers:
            return np.stack([self.spread([])])
        return np.stack([self.spread(stretches) for stretches in self.numbers])

    def spread(self, stretches: Sequence[tuple[Fraction | int, int]]) -> Bytes:
        """Give the play at every step of the count, from each count at which a play starts."""
        plays = np.zeros((COUNTS - 1) * self.steps + 1, np.uint8)
        for count, play in stretches:
            first_step = int((COUNT_ZERO + count) * self.steps)
            plays[first_step:] = play
        return plays


def _opening(rules: BlackjackSettings, strategy: Strategy, rows: _RowsByCount) -> Bytes:
    """Make one strategy's part of `Tables.opening`: the play on a hand's first two cards."""
    plays = np.zeros((len(codes.SITUATIONS), codes.CARDS, codes.CARDS, codes.CARDS), np.uint8)
    entry = functools.cache(functools.partial(rows.entry, strategy))
    for situation, up, first, second in itertools.product(codes.SITUATIONS, VALUES, VALUES, VALUES):
        hand = two_cards(rules, first, second, situation, up)
        if hand.total < 21 or situation != codes.DEALT:  # a natural stands
            plays[situation, _label(up), _label(first), _label(second)] = entry(hand, up)
    return plays


def _drawing(strategy: Strategy, rows: _RowsByCount) -> Bytes:
    """Make one strategy's part of `Tables.drawing`: the play on a hand that has been hit."""
    plays = np.zeros((codes.CARDS, HANDS), np.uint8)
    for up in VALUES:
        entries = []
        for hand in _HANDS:
            if _is_on_chart(hand):
                entries.append(rows.entry(strategy, hand, up))
            else:
                entries.append(codes.STAND)
        plays[_label(up)] = np.array(entries)[_SPREAD]
    return plays


def _is_on_chart(hand: Hand) -> bool:
    """Tell whether cards can make this total, and it has not bust."""
    if hand.soft:
        return 12 <= hand.total <= 21
    return 4 <= hand.total <= 21


def _label(value: int) -> int:
    """Turn a card's value into the kernels' code for it."""
    if value == ACE_VALUE:
        return ACE
    return value
