"""Look-up tables for the kernel, generated from the rules and the strategy."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.blackjack import codes
from cardsim_parallel.casino.blackjack.codes import ACE, COUNT_ZERO, COUNTS, DEALER_HANDS, INDEXED
from cardsim_parallel.casino.blackjack.graph import UP_VALUES, HandGraph, Numbered
from cardsim_parallel.casino.blackjack.rules import Ending, Hand, insurance_pay_off
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy
from cardsim_parallel.casino.blackjack.totals import ACE_VALUE, dealer_hits, dealer_score, total_of
from cardsim_parallel.errors import InputError

# Only whether the dealer has an ace matters, not how many: these 64 stand for all such hands.
_TOTALS = [total_of(hand % 32, has_ace=hand >= 32) for hand in range(64)]
# For each of the dealer's hands, its place among those 64.
_SPREAD = np.arange(DEALER_HANDS) % 32 + 32 * (np.arange(DEALER_HANDS) >= 32)
# By an up card's value, with the ace as 1: its place in the graph's tables. 0 is no card.
_UP_PLACES = [0, *range(10)]


class Tables(NamedTuple):
    """All that the kernels look up. Cards, hands, plays and scores are as codes.py holds them."""

    # These three hold moves. An up card is its value, with the ace as 1.
    opening: Ints  # by whose hand, up card, and then as `HandGraph.opening`
    drawing: Ints  # by whose hand, up card, and a move's row + the card that it takes, or + 0
    made: Ints  # by up card, play and holding: for a play that the count has chosen
    by_count: Bytes  # the play, by INDEXED row and step of the count
    insures: Bytes  # by step of the count
    steps: int  # to a whole count: 1, unless some index is a fraction
    value: Bytes  # by card: what it adds to the dealer's hand
    dealer_hits: Bytes  # by the dealer's hand, like the next
    score: Bytes
    pays: Array  # ticks, by ending and the dealer's score
    insurance: Array  # ticks, by the dealer's score
    ticks: int  # to a unit
    largest_net: int  # of a seat's round, in ticks


def build_tables(graph: HandGraph, strategies: Sequence[Strategy]) -> Tables:
    """Generate the kernels' tables.

    `strategies` holds ours, and then that of the other seats, if there are any.
    """
    rules = graph.rules
    ticks = graph.ticks
    values = np.array(graph.kinds.values)
    rows_of_cards, made = _moves_made(graph)
    indices = strategies[codes.OURS].indices
    rows = _RowsByCount(indices.steps)
    # By whose hand, up card and holding.
    moves = np.array([_moves(_plays(graph, strategy, rows), made) for strategy in strategies])
    drawing = []
    for its_moves in moves:
        after_card = its_moves[:, rows_of_cards.reshape(-1)]
        drawing.append(np.hstack([after_card, made[:, codes.STAND], made[:, codes.SURRENDER]]))
    insurance = indices.insurance
    insures = [(count, insurance.holds(count)) for count in (-COUNT_ZERO, insurance.count)]
    insurance_pays = [int(insurance_pay_off(dealer) * ticks) for dealer in range(codes.SCORES)]
    return Tables(
        opening=np.ascontiguousarray(moves[:, :, graph.opening]),
        drawing=np.array(drawing),
        made=made,
        by_count=rows.table(),
        insures=rows.spread(insures),
        steps=rows.steps,
        value=np.where(values == ACE_VALUE, ACE, values).astype(np.uint8),
        dealer_hits=np.array([dealer_hits(rules, total) for total in _TOTALS], np.uint8)[_SPREAD],
        score=np.array([dealer_score(rules, total) for total in _TOTALS], np.uint8)[_SPREAD],
        pays=graph.pays,
        insurance=np.array(insurance_pays, np.int32),
        ticks=ticks,
        largest_net=graph.most_at_stake * ticks,
    )


def _moves_made(graph: HandGraph) -> tuple[Array, Ints]:
    """Give the different rows of holdings that one more card leads to, and `Tables.made`."""
    plays, kinds, holdings = graph.after.shape
    drawn = graph.after[[codes.HIT, codes.DOUBLE]].transpose(0, 2, 1).reshape(-1, kinds)
    is_drawn = graph.allowed[:, :, [codes.HIT, codes.DOUBLE]].any(axis=1).T.reshape(-1)
    numbered: Numbered[tuple[int, ...]] = Numbered()
    rows = np.zeros(len(drawn), np.int64)
    rows[is_drawn] = [numbered.number(tuple(row)) for row in drawn[is_drawn].tolist()]
    row = np.zeros((plays, holdings), np.int64)
    row[[codes.HIT, codes.DOUBLE]] = kinds * rows.reshape(2, holdings)
    # After those rows, each move that ends a hand has a place that leads back to itself.
    row[codes.STAND] = kinds * len(numbered.items) + np.arange(holdings)
    row[codes.SURRENDER] = row[codes.STAND] + holdings

    holding = np.tile(np.arange(holdings), (plays, 1))
    finished = holding.copy()
    finished[codes.SURRENDER] = graph.after[codes.SURRENDER, codes.NO_CARD]
    ending = graph.ending_of.T[_UP_PLACES][:, finished]
    asks = np.array([_asks(ending) for ending in graph.endings.items])[ending]
    made = np.arange(plays)[:, None] | asks << codes.ASKS_SHIFT | holding << codes.HOLDING_SHIFT
    made |= ending << codes.ENDING_SHIFT | row << codes.ROW_SHIFT
    return np.array(numbered.items), np.ascontiguousarray(made)


def _moves(plays: Bytes, made: Ints) -> Ints:
    """Turn a strategy's entries, by up card and holding, into moves.

    One that the count decides is a stand, but for its entry.
    """
    known = np.where(plays < INDEXED, plays, codes.STAND)
    moves = np.take_along_axis(made, known[:, None], axis=1)[:, 0]
    return np.asarray(moves | plays)


def _asks(ending: Ending) -> int:
    """Give the bits for what a finished hand asks of the dealer."""
    asks = 0
    if ending.how == "stood":
        asks = codes.PLAYED_OUT
    if ending.how in ("blackjack", "won", "surrender") and not ending.beats_blackjack:
        asks = codes.PEEK
    if ending.stake.doubles:
        asks |= codes.RAISED
    return asks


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


def _plays(graph: HandGraph, strategy: Strategy, rows: _RowsByCount) -> Bytes:
    """Give one strategy's entries, by up card and holding."""
    entries = []
    for hand in graph.hands.items:
        if hand.has_choice:
            entries.append([rows.entry(strategy, hand, up) for up in UP_VALUES])
        else:
            entries.append([codes.STAND] * len(UP_VALUES))
    by_hand = np.array(entries, np.uint8)
    return np.take_along_axis(by_hand, graph.hand_of, axis=0).T[_UP_PLACES]
