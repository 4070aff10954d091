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

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.casino.bets.bet import LinesByTerms, bits_of, members_of, repeats_in
from cardsim_parallel.casino.bets.two_cards import RED, SUIT
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.side_bets.bets import VALUE
from cardsim_parallel.casino.blackjack.side_bets.dealer_kernel import (
    FIRST_TOTAL,
    MIXED,
    ONE_COLOUR,
    SUITED,
    DealerTable,
)
from cardsim_parallel.casino.blackjack.totals import dealer_hits, total_of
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
    """Give the terms of each line of a bet. Refuse a bet that would take too long to price.

    Args:
        loss: The line that `table` gives where none holds. It gets no terms.
    """
    moves = []
    cases = 0
    for move in _moves(table, loss, hit_soft_17):
        moves.append(move)
        cases += len(move.named) * len(move.orders)
        if cases > MOST_CASES:
            raise InputError(
                "it tells apart too many of our own cards, together with the dealer's final hand, "
                "to be priced exactly; ask less about one or the other"
            )
    times: defaultdict[tuple[int, ...], dict[int, int]] = defaultdict(dict)
    for move in moves:
        for between, orders in move.orders.items():
            sets = [move.of_value[value] for value in between]
            for named, our_orders in move.named.items():
                # A set that lies within another is the smaller number, so this is the order needed.
                term = tuple(sorted([*named, *sets]))
                by_line = times[term]
                for line, sign in move.change.items():
                    by_line[line] = by_line.get(line, 0) + sign * orders * our_orders
    return LinesByTerms(dict(times))


class TermCounter:
    """Counts the deals that meet each line, from any shoe."""

    def __init__(self, terms: LinesByTerms, lines: int) -> None:
        self._lines = lines
        # A factor is a set, and how many earlier cards of its term were taken from that set.
        # Terms share them, so each is numbered, and worked out only once for a shoe.
        numbers: dict[tuple[int, int], int] = {}
        self._terms = []  # the numbers of each one's factors, and the times that it counts
        for term, by_line in terms.times.items():
            factors = []
            for i, cards in enumerate(term):
                factor = (cards, repeats_in(term[: i + 1]))
                factors.append(numbers.setdefault(factor, len(numbers)))
            self._terms.append((factors, by_line))
        self._factors = [(members_of(cards), repeats) for cards, repeats in numbers]
        self._longest = max(map(len, terms.times), default=0)

    def ways(self, left: Ints) -> list[int]:
        """Count the deals by line, with the loss last, where so many of each card are `left`."""
        choices = [int(left[members].sum()) - repeats for members, repeats in self._factors]
        size = int(left.sum())
        length = min(self._longest, size)
        # After a short hand, any cards at all make up the length.
        rests = [math.perm(size - used, length - used) for used in range(length + 1)]
        ways = [0] * self._lines
        for factors, by_line in self._terms:
            # There may be very many terms, and `map` is quicker here than a comprehension.
            deals = math.prod(map(choices.__getitem__, factors))
            if deals:
                for line, times in by_line.items():
                    ways[line] += times * deals * rests[len(factors)]
        every_deal = rests[0]
        return [*ways, every_deal - sum(ways)]


def _moves(table: DealerTable, loss: int, hit_soft_17: bool) -> Iterator[_Move]:
    """Give every move that changes the ways of some line."""
    our_kinds, up_kinds, last_kinds = _kinds(table)
    line_of = table.line_of.tolist()
    for family, likeness in _families():
        # The classes of ending that these hands count for, each with its sign.
        ending_class = table.class_of_ending[:, likeness]
        signed_classes = [(ending_class, 1)]
        if likeness != MIXED:
            less_alike = table.class_of_ending[:, likeness - 1]
            if (ending_class == less_alike).all():
                continue
            signed_classes.append((less_alike, -1))

        of_value = [bits_of(family & (value == VALUE)) for value in range(VALUES.stop)]
        our_sets = _our_sets(our_kinds, family)
        last_sets = _sets(last_kinds, family)
        for up, up_set in _sets(up_kinds, family).items():
            usual, pairs_by_class = _starts(table.class_of_start[:, :, up], our_sets)
            for ending, last in _with_last_cards(_endings(hit_soft_17)[VALUE[up]], last_sets):
                place = (last, ending.total - FIRST_TOTAL, ending.cards)
                signed_endings = [(classes[place], sign) for classes, sign in signed_classes]
                for start, pairs in pairs_by_class.items():
                    signed_starts = [(start, 1)]
                    if start != usual:
                        signed_starts.append((usual, -1))
                    change = _change_by_line(line_of, signed_starts, signed_endings, loss)
                    if not change:
                        continue
                    named = {}
                    for pair_sets, orders in pairs.items():
                        named[(up_set, last_sets[last], *pair_sets)] = orders
                    yield _Move(of_value, named, ending.orders, change)


def _families() -> list[tuple[Array, int]]:
    """List the whole deck, each colour and each suit: its cards, and how alike a hand of it is."""
    families: list[tuple[Array, int]] = [(np.ones(DECK, bool), MIXED)]
    for red in (True, False):
        families.append((np.equal(RED, red), ONE_COLOUR))
    for suit in range(4):
        families.append((np.equal(SUIT, suit), SUITED))
    return families


def _change_by_line(
    line_of: list[list[int]],
    starts: list[tuple[int, int]],
    endings: list[tuple[int, int]],
    loss: int,
) -> dict[int, int]:
    """Give how many times more a hand counts for each line that changes, leaving out the loss.

    Args:
        line_of: By class of start and class of ending.
        starts: Classes, each with 1 if the hand moves to it, or -1 if the hand moves from it.
        endings: Likewise.
    """
    change: Counter[int] = Counter()
    for start, start_sign in starts:
        for ending, ending_sign in endings:
            change[line_of[start][ending]] += start_sign * ending_sign
    return {line: times for line, times in change.items() if times and line != loss}


def _with_last_cards(endings: list[_Ending], cards: Iterable[int]) -> list[tuple[_Ending, int]]:
    """Pair each card with every ending whose last card has its value."""
    values = VALUE.tolist()
    pairs = []
    for card in cards:
        for ending in endings:
            if ending.last == values[card]:
                pairs.append((ending, card))
    return pairs


def _kinds(table: DealerTable) -> tuple[Array, Array, Array]:
    """Number the cards that are alike: as one of ours, as the up card, and as the last card.

    Where more than the value matters, each numbering divides the next ones further, so that no two
    sets overlap in part.
    """
    by_ours = table.class_of_start
    by_up = np.moveaxis(table.class_of_start, 2, 0)
    by_last = table.class_of_ending
    our_kinds = _kinds_in(by_ours, also=[by_up, by_last])
    up_kinds = _kinds_in(by_up, also=[by_last])
    last_kinds = _kinds_in(by_last, also=[])
    return our_kinds, up_kinds, last_kinds


def _kinds_in(classes: Array, also: list[Array]) -> Array:
    """Number the cards that a table of classes, whose first axis is the card, treats alike.

    If only their values matter to it, this is VALUE itself. Otherwise, cards of one kind must
    `also` be alike in some other such tables.
    """
    by_value_alone = classes[VALUE - 1]  # the first ten cards have the values 1 to 10
    if (classes == by_value_alone).all():
        return VALUE
    roles = []
    for card in range(DECK):
        rows = [table[card].tobytes() for table in [classes, *also]]
        roles.append((VALUE[card], rows))
    return np.array([roles.index(role) for role in roles])


def _our_sets(kinds: Array, family: Array) -> dict[int, int]:
    """Give the sets that our cards come from, while the dealer's come from `family`."""
    if kinds is not VALUE:
        # Each kind is parted into its cards in the family and the rest, or sets would overlap.
        kinds = 2 * kinds + family
    return _sets(kinds, np.ones(DECK, bool))


def _sets(kinds: Array, among: Array) -> dict[int, int]:
    """Give the set of each kind that is among some cards, by one card of it."""
    sets = {}
    for kind in np.unique(kinds[among]):
        members = among & (kinds == kind)
        first_card = int(members.argmax())
        sets[first_card] = bits_of(members)
    return sets


def _starts(
    class_of_ours: Array, our_sets: dict[int, int]
) -> tuple[int, dict[int, dict[tuple[int, ...], int]]]:
    """Give the commonest class of our two cards, and the sets that each class must name.

    With each pair of sets goes the number of orders that it can come in. The commonest class names
    none, since every hand is first counted as if it were of that class.
    """
    pairs: defaultdict[int, dict[tuple[int, ...], int]] = defaultdict(dict)
    for first, second in itertools.combinations_with_replacement(our_sets, 2):
        start = int(class_of_ours[first, second])
        sets = (our_sets[first], our_sets[second])
        orders = 1 if first == second else 2
        pairs[start][sets] = orders
    usual = max(pairs, key=lambda start: len(pairs[start]))
    pairs[usual] = {(): 1}
    return usual, pairs


@functools.cache
def _endings(hit_soft_17: bool) -> dict[int, list[_Ending]]:
    """List every way in which a dealer's hand can end, by the value of its up card."""
    rules = BlackjackSettings(hit_soft_17=hit_soft_17)
    return {up: _endings_from(rules, up) for up in VALUES}


def _endings_from(rules: BlackjackSettings, up: int) -> list[_Ending]:
    """List every way in which a dealer's hand can end, from an up card of this value."""
    # By last card, total and number of cards: the `orders` of that ending.
    found: defaultdict[tuple[int, int, int], dict[tuple[int, ...], int]] = defaultdict(dict)
    drawing: dict[tuple[int, ...], int] = {(): 1}  # orders, by the sorted values drawn so far
    while drawing:
        longer: Counter[tuple[int, ...]] = Counter()
        for drawn, orders in drawing.items():
            for card in VALUES:
                held = (up, *drawn, card)
                total = total_of(sum(held), has_ace=1 in held)
                if dealer_hits(rules, total):
                    longer[tuple(sorted([*drawn, card]))] += orders
                else:
                    found[card, total.points, len(held)][drawn] = orders
        drawing = longer
    return [_Ending(last, total, cards, orders) for (last, total, cards), orders in found.items()]
