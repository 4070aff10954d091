"""One seat's round as a state machine, generated from the plain kernel's tables.

Each card takes the round from one state to the next, by `entries[state + card]`. With 9, 7 and 4
dealt, say, the state is "13 against a 7, waiting for the hole card". A ten there leads to "13
against 17, waiting for a hit", and a 5 then leads to START with a net of one unit.

The machine has two doors. At an index play it names a *choice*, which the count settles. At a
split or an insurance bet it says LEAVE, and the plain kernel plays that round.
"""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from cardsim_parallel.casino.blackjack import codes
from cardsim_parallel.casino.blackjack.codes import ACE, BLACKJACK, INDEXED, NATURAL, NO_CARD
from cardsim_parallel.casino.blackjack.play.kernel import Deal
from cardsim_parallel.casino.blackjack.play.machine_kernel import (
    CHOICE,
    LARGEST_NET,
    LEAVE,
    MOST_SKIPPED,
    NET_SHIFT,
    START,
    Machine,
)
from cardsim_parallel.casino.blackjack.play.tables import Tables

MOST_KINDS = 24  # with more, the machine takes longer to build than it saves


class Choice(NamedTuple):
    """A point at which the next entry depends on the count."""

    row: int  # of `Machine.by_count`
    hole: int  # the hole card, which the player has not seen and must not count
    entries: tuple[int, ...]  # by what that row gives


def build_machine(deal: Deal, tables: Tables) -> Machine | None:
    """Generate the state machine for these rules and this strategy.

    Returns None for a table that it does not cover, or a strategy that needs too many states.
    """
    size = len(tables.value)
    if deal.others + deal.ours > 1 or tables.largest_net > LARGEST_NET or size > MOST_KINDS:
        return None
    builder = _Builder(deal, tables)
    # Skipping no cards is START over again, under a number that does not end a round.
    start = builder.row_of(builder.first_card)
    rows = [start, start]
    for left in range(1, MOST_SKIPPED):
        rows.append((size * left,) * size)
    rows += builder.states
    if size * len(rows) > LEAVE:
        return None
    choices = list(builder.choices)
    if not choices:  # one that is never reached gives the arrays their shapes
        choices.append(Choice(row=0, hole=0, entries=(LEAVE,) * INDEXED))
    return Machine(
        entries=np.array(rows, np.int32).reshape(-1),
        state_size=size,
        by_count=np.vstack([tables.by_count, tables.insures]),
        choice_row=np.array([choice.row for choice in choices], np.int32),
        choice_hole=np.array([choice.hole for choice in choices], np.int32),
        choice_entries=np.array([choice.entries for choice in choices], np.int32),
    )


class _Builder:
    """Finds the states of a round, by following every card that can come.

    A state is its row of entries, so two points of a round that go on alike are one state.

    Each method returns an entry. Its `card` is the one just dealt, and its other arguments are
    what the state remembers. `up` and `hole` are each the first kind of their value, so `up` is as
    the tables take it. `hole` is NO_CARD without a hole card.
    """

    def __init__(self, deal: Deal, tables: Tables) -> None:
        self.deal = deal
        self.ticks = tables.ticks
        self.insurance_row = len(tables.by_count)
        self.opening = tables.opening[codes.OURS, :, 0, codes.DEALT].tolist()
        self.drawing = tables.drawing[codes.OURS].tolist()
        self.made = tables.made
        self.value = tables.value.tolist()
        self.cards = range(1, len(self.value))
        self.score = tables.score.tolist()
        self.dealer_hits = tables.dealer_hits.tolist()
        self.pays = tables.pays.tolist()
        self.plays_by_row = [set(row.tolist()) for row in tables.by_count]
        self.ever_insures = bool(tables.insures.any())
        # Only the first of each lot is followed, of those that would go on alike.
        self.like_card = _first_alike(self.value)
        self.like_ending = _first_alike([tuple(pays) for pays in self.pays])
        self.states: dict[tuple[int, ...], int] = {}
        self.choices: dict[Choice, int] = {}
        for name in ("wait", "play_on", "settle", "dealers_card"):  # each is asked many times
            setattr(self, name, functools.cache(getattr(self, name)))

    def row_of(self, method: Callable[..., int], *memory: int) -> tuple[int, ...]:
        """Give the entry `method(*memory, card)` for each card."""
        entry_for = functools.partial(method, *memory)
        return (LEAVE, *map(entry_for, self.cards))

    def wait(self, method: Callable[..., int], *memory: int) -> int:
        """Go to the state that waits for a card, and then calls `method(*memory, card)`."""
        row = self.row_of(method, *memory)
        number = self.states.setdefault(row, 1 + MOST_SKIPPED + len(self.states))
        return len(row) * number

    def first_card(self, card: int) -> int:
        return self.wait(self.up_card, card)

    def up_card(self, first: int, card: int) -> int:
        return self.wait(self.second_card, first, self.like_card[card])

    def second_card(self, first: int, up: int, card: int) -> int:
        move = self.opening[up][first][card]
        if self.deal.hole_card:
            return self.wait(self.dealt, move, up)
        return self.dealt(move, up, NO_CARD)

    def dealt(self, move: int, up: int, card: int) -> int:
        """Go on from the end of the deal, whose last card is the hole card."""
        hole = self.like_card[card]
        entry = self.play_on(move, up, hole)
        if self.value[up] == ACE and self.ever_insures:
            # The insurance row gives 0 to play on and 1 to insure. The rest is padding.
            entries = [LEAVE] * INDEXED
            entries[0] = entry
            return self.choose(self.insurance_row, hole, tuple(entries))
        return entry

    def play_on(self, move: int, up: int, hole: int) -> int:
        """Make a move. One that depends on the count becomes a choice among its plays."""
        play = move & codes.PLAY_MASK
        if play >= INDEXED:
            row = play - INDEXED
            entries = []
            for option in range(INDEXED):
                if option in self.plays_by_row[row]:
                    entries.append(self.play_on(self.with_play(move, option, up), up, hole))
                else:
                    entries.append(LEAVE)
            return self.choose(row, hole, tuple(entries))
        is_early = play == codes.SURRENDER and self.deal.surrenders_early
        if self.value[up] + self.value[hole] == BLACKJACK and not is_early:
            move = self.with_play(move, codes.STAND, up)
        elif play == codes.SPLIT:
            return LEAVE
        elif play in (codes.HIT, codes.DOUBLE):
            return self.wait(self.drawn, move >> codes.ROW_SHIFT, up, hole)
        ending = self.like_ending[(move >> codes.ENDING_SHIFT) & codes.ENDING_MASK]
        asks = (move >> codes.ASKS_SHIFT) & codes.ASKS_MASK
        return self.settle(ending, asks, self.value[up], self.value[hole])

    def with_play(self, move: int, play: int, up: int) -> int:
        return int(self.made[up, play, (move >> codes.HOLDING_SHIFT) & codes.HOLDING_MASK])

    def choose(self, row: int, hole: int, entries: tuple[int, ...]) -> int:
        """Name the `Choice` with these fields, numbering it if it is new."""
        number = self.choices.setdefault(Choice(row, hole, entries), len(self.choices))
        return CHOICE + number

    def drawn(self, row: int, up: int, hole: int, card: int) -> int:
        return self.play_on(self.drawing[up][row + card], up, hole)

    def settle(self, ending: int, asks: int, up_value: int, hole_value: int) -> int:
        """Go on to the dealer's hand, now that ours has finished and `asks` this of it."""
        live = asks & codes.PLAYED_OUT
        undecided = asks & codes.PEEK or (self.deal.original_bets_only and asks & codes.RAISED)
        if not hole_value and (live or (undecided and up_value >= 10)):
            return self.wait(self.dealers_second, ending, live, up_value)
        return self.after_two_cards(ending, live, up_value + hole_value)

    def dealers_second(self, ending: int, live: int, up_value: int, card: int) -> int:
        return self.after_two_cards(ending, live, up_value + self.value[card])

    def after_two_cards(self, ending: int, live: int, dealer: int) -> int:
        if dealer == BLACKJACK:
            net = self.pays[ending][NATURAL]
            if self.deal.original_bets_only:
                net = max(net, -self.ticks)
            return _end(net)
        return self.dealers_card(ending, live, dealer, NO_CARD)

    def dealers_card(self, ending: int, live: int, dealer: int, card: int) -> int:
        dealer += self.value[card]
        if dealer >= 32:  # it has an ace, and more change nothing
            dealer = dealer % 32 + 32
        if live and self.dealer_hits[dealer]:
            return self.wait(self.dealers_card, ending, live, dealer)
        return _end(self.pays[ending][self.score[dealer]])


def _end(net: int) -> int:
    """End the round, with this net."""
    return START + (net << NET_SHIFT)


def _first_alike(items: Sequence[Hashable]) -> list[int]:
    """Give, for each item, the place of the first that equals it."""
    first: dict[Hashable, int] = {}
    return [first.setdefault(item, place) for place, item in enumerate(items)]
