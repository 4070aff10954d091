"""The exact chances of a bet on the dealer's final hand, as sums of terms.

The cards that the seats draw make no difference: whatever they were, the dealer's are as random.
Three things keep the terms few:

- Every order of the same cards is equally likely, so those orders are one term.
- Every hand is first counted as if its suits were mixed. Hands of one colour, and then hands of one
  suit, are moved from the line that they had to their own.
- Every hand is first counted as if our two cards were of the commonest class. Only other cards of
  ours then need terms, which move the hand in the same way.
"""

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.bets.bet import LinesByTerms, bits_of, members_of, repeats_in
from cardsim_parallel.casino.bets.two_cards import RED, SUIT
from cardsim_parallel.casino.blackjack.rules import dealer_hits, hand_of
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.side_bets.bets import VALUE
from cardsim_parallel.casino.blackjack.side_bets.dealer_kernel import (
    FIRST_TOTAL,
    MIXED,
    ONE_COLOUR,
    SUITED,
    DealerTable,
)
from cardsim_parallel.casino.cards.text import DECK
from cardsim_parallel.errors import InputError

MOST_CASES = 1_500_000  # which take some seconds to add up
VALUES = range(1, 11)  # the ace is 1


class _Ending(NamedTuple):
    """The ways from one up card to one last card, total and number of cards."""

    last: int  # its value
    total: int
    cards: int
    orders: dict[tuple[int, ...], int]  # by the sorted values of the cards between


class _Move(NamedTuple):
    """Hands that count for other lines than they have so far."""

    of_value: list[int]  # the set that the dealer's cards of each value come from
    # The sets of the up card, the last card and perhaps our two; and the orders that ours can take.
    named: dict[tuple[int, ...], int]
    orders: dict[tuple[int, ...], int]
    change: dict[int, int]  # by line


def terms_of(table: DealerTable, loss: int, hit_soft_17: bool) -> LinesByTerms:
    moves, cases = [], 0
    for move in _moves(table, loss, hit_soft_17):
        moves.append(move)
        cases += len(move.named) * len(move.orders)
        if cases > MOST_CASES:
            raise InputError(
                "it tells apart too many of our own cards, together with the dealer's final hand, "
                "to be priced exactly; ask less about one or the other"
            )
    times = defaultdict[tuple[int, ...], dict[int, int]](dict)
    for move in moves:
        for between, orders in move.orders.items():
            sets = [move.of_value[value] for value in between]
            for named, our_orders in move.named.items():
                by_line = times[tuple(sorted([*named, *sets]))]
                for line, sign in move.change.items():
                    by_line[line] = by_line.get(line, 0) + sign * orders * our_orders
    # A set that lies within another is the smaller number, so each term is in the order needed.
    return LinesByTerms(dict(times))


class TermCounter:
    """Counts the deals that meet each line, from any shoe."""

    def __init__(self, terms: LinesByTerms, lines: int) -> None:
        self._lines, numbers = lines, dict[tuple[int, int], int]()
        self._terms = []  # the numbers of each one's factors, and the times that it counts
        for term, by_line in terms.times.items():
            factors = [(term[i], repeats_in(term[: i + 1])) for i in range(len(term))]
            self._terms.append(([numbers.setdefault(x, len(numbers)) for x in factors], by_line))
        self._factors = [(members_of(cards), repeats) for cards, repeats in numbers]
        self._longest = max(map(len, terms.times), default=0)

    def ways(self, left: Ints) -> list[int]:
        """By line, with the loss last."""
        choices = [int(left[members].sum()) - repeats for members, repeats in self._factors]
        size, ways = int(left.sum()), [0] * self._lines
        length = min(self._longest, size)
        # After a short hand, any cards at all make up the length.
        rests = [math.perm(size - used, length - used) for used in range(length + 1)]
        for factors, by_line in self._terms:
            if deals := math.prod(map(choices.__getitem__, factors)):
                for line, times in by_line.items():
                    ways[line] += times * deals * rests[len(factors)]
        return [*ways, rests[0] - sum(ways)]


def _moves(table: DealerTable, loss: int, hit_soft_17: bool) -> Iterator[_Move]:
    ours, ups, lasts = _kinds(table)
    line_of = table.line_of.tolist()
    families: list[tuple[Array, int]] = [(np.ones(DECK, bool), MIXED)]
    families += [(np.equal(RED, red), ONE_COLOUR) for red in (True, False)]
    families += [(np.equal(SUIT, suit), SUITED) for suit in range(4)]
    for family, likeness in families:
        ending_class, less_alike = table.class_of_ending[:, [likeness, likeness - 1]].swapaxes(0, 1)
        if likeness != MIXED and (ending_class == less_alike).all():
            continue
        of_value = [bits_of(family & (value == VALUE)) for value in range(VALUES.stop)]
        our_sets = _sets(ours if ours is VALUE else 2 * ours + family, np.ones(DECK, bool))
        last_sets = _sets(lasts, family)
        for up, up_set in _sets(ups, family).items():
            usual, pairs_by_class = _starts(table.class_of_start[:, :, up], our_sets)
            for ending, last in _with_last_cards(_endings(hit_soft_17)[VALUE[up]], last_sets):
                at = last, ending.total - FIRST_TOTAL, ending.cards
                endings = [(ending_class[at], 1)] + [(less_alike[at], -1)] * (likeness != MIXED)
                for start, pairs in pairs_by_class.items():
                    starts = [(start, 1)] + [(usual, -1)] * (start != usual)
                    change = Counter[int]()
                    for (a, a_sign), (b, b_sign) in itertools.product(starts, endings):
                        change[line_of[a][b]] += a_sign * b_sign
                    if kept := {line: n for line, n in change.items() if n and line != loss}:
                        named = {(up_set, last_sets[last], *x): n for x, n in pairs.items()}
                        yield _Move(of_value, named, ending.orders, kept)


def _with_last_cards(endings: list[_Ending], cards: Iterable[int]) -> list[tuple[_Ending, int]]:
    values = VALUE.tolist()
    return [(ending, card) for card in cards for ending in endings if ending.last == values[card]]


def _kinds(table: DealerTable) -> list[Array]:
    """Number the cards that are alike: as one of ours, as the up card, and as the last card.

    Where more than the value matters, each numbering divides the next ones further, so that no two
    sets overlap in part.
    """
    start, kinds = table.class_of_start, []
    views = [start, np.moveaxis(start, 2, 0), table.class_of_ending]
    for view, dividing in zip(views, [views, views[1:], views[2:]], strict=True):
        roles = [(VALUE[card], *(x[card].tobytes() for x in dividing)) for card in range(DECK)]
        is_by_value = (view == view[VALUE - 1]).all()
        kinds.append(VALUE if is_by_value else np.array([roles.index(role) for role in roles]))
    return kinds


def _sets(kinds: Array, among: Array) -> dict[int, int]:
    """Give the set of each kind that is among some cards, by one card of it."""
    members = (among & (kinds == kind) for kind in np.unique(kinds[among]))
    return {int(cards.argmax()): bits_of(cards) for cards in members}


def _starts(
    class_of_ours: Array, our_sets: dict[int, int]
) -> tuple[int, dict[int, dict[tuple[int, ...], int]]]:
    """Give the commonest class of our two cards, and the sets that each class must name."""
    pairs = defaultdict[int, dict[tuple[int, ...], int]](dict)
    for first, second in itertools.combinations_with_replacement(our_sets, 2):
        sets = our_sets[first], our_sets[second]
        pairs[int(class_of_ours[first, second])][sets] = len(set(sets))
    usual = max(pairs, key=lambda start: len(pairs[start]))
    pairs[usual] = {(): 1}
    return usual, pairs


@functools.cache
def _endings(hit_soft_17: bool) -> dict[int, list[_Ending]]:
    """List every way in which a dealer's hand can end, by the value of its up card."""
    rules, by_up = BlackjackSettings(hit_soft_17=hit_soft_17), {}
    for up in VALUES:
        found = defaultdict[tuple[int, int, int], dict[tuple[int, ...], int]](dict)
        drawing = Counter[tuple[int, ...]]({(): 1})  # orders, by the sorted values drawn so far
        while drawing:
            longer = Counter[tuple[int, ...]]()
            for (drawn, orders), card in itertools.product(drawing.items(), VALUES):
                held = (up, *drawn, card)
                if dealer_hits(rules, hand := hand_of(sum(held), 1 in held)):
                    longer[tuple(sorted(held[1:]))] += orders
                else:
                    found[card, hand.total, len(held)][drawn] = orders
            drawing = longer
        by_up[up] = [_Ending(*key, orders) for key, orders in found.items()]
    return by_up
