"""One seat's round as a state machine, generated from the plain kernel's tables.

Each card takes the round from one state to the next, by `entries[state + card]`. With 9, 7 and 4
dealt, say, the state is "13 against a 7, waiting for the hole card". A ten there leads to "13
against 17, waiting for a hit", and a 5 then leads to START with a net of one unit.

The machine has two doors. At an index play it names a *choice*, which the count settles. At a
split or an insurance bet it says LEAVE, and the plain kernel plays that round.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.casino.blackjack import codes
from cardsim_parallel.casino.blackjack.codes import ACE, BLACKJACK, BUST, INDEXED, NATURAL
from cardsim_parallel.casino.blackjack.play.kernel import NO_CHARLIE, Deal
from cardsim_parallel.casino.blackjack.play.machine_kernel import (
    CHOICE,
    LEAVE,
    MOST_SKIPPED,
    NET_SHIFT,
    SKIPPING,
    START,
    STATE_SIZE,
    Machine,
)
from cardsim_parallel.casino.blackjack.play.tables import LABELS, Tables

CARDS = LABELS[:10].tolist()
LOWEST_SCORE = 16  # all that are lower lose and win just as it does

# A state is the method that takes its next card, and what that method must remember.
State: TypeAlias = tuple[Callable[..., int], tuple[int, ...]]


class Choice(NamedTuple):
    """A point at which the next entry depends on the count."""

    row: int  # of `Machine.by_count`
    hole: int  # the hole card, which the player has not seen and must not count
    entries: tuple[int, ...]  # by what that row gives


def build_machine(deal: Deal, tables: Tables) -> Machine | None:
    """Generate the state machine for these rules and this strategy.

    Returns None for a table that it does not cover, or a strategy that needs too many states.
    """
    if deal.others + deal.ours > 1 or deal.charlie != NO_CHARLIE:
        return None
    builder = _Builder(deal, tables)
    # Skipping no cards is START over again, under a number that does not end a round.
    start = [builder.first_card(card) for card in CARDS]
    rows = [start, start]
    for left in range(MOST_SKIPPED - 1):
        rows.append([SKIPPING + STATE_SIZE * left] * len(CARDS))
    for method, memory in builder.states:  # which grows meanwhile
        rows.append([method(*memory, card) for card in CARDS])
    entries = np.zeros(STATE_SIZE * len(rows) + ACE, np.int32)
    if len(entries) > LEAVE:
        return None
    states = STATE_SIZE * np.arange(len(rows))
    entries[states[:, None] + CARDS] = rows
    choices = list(builder.choices)
    if not choices:  # one that is never reached gives the arrays their shapes
        choices.append(Choice(row=0, hole=0, entries=(LEAVE,) * INDEXED))
    return Machine(
        entries=entries,
        by_count=np.vstack([tables.by_count, tables.insures]),
        choice_row=np.array([choice.row for choice in choices], np.int32),
        choice_hole=np.array([choice.hole for choice in choices], np.int32),
        choice_entries=np.array([choice.entries for choice in choices], np.int32),
    )


class _Builder:
    """Finds the states of a round, by following every card that can come.

    Each method returns an entry. Its `card` is the one just dealt, and its other arguments are
    what the state remembers. `hole` is 0 without a hole card, and `stake` is 2 after a double.
    """

    def __init__(self, deal: Deal, tables: Tables) -> None:
        self.deal = deal
        self.insurance_row = len(tables.by_count)
        self.opening = tables.opening[codes.OURS, codes.DEALT]
        self.drawing = tables.drawing[codes.OURS, :, :64].tolist()
        self.score = tables.score.tolist()
        self.dealer_hits = tables.dealer_hits.tolist()
        self.pays = tables.pays.tolist()
        self.plays_by_row = [set(row.tolist()) for row in tables.by_count]
        self.ever_insures = bool(tables.insures.any())
        self.states: list[State] = []
        self.choices: dict[Choice, int] = {}
        self._numbers: dict[State, int] = {}
        for name in ("decide", "settle", "dealers_card"):  # most are asked the same many times
            setattr(self, name, functools.cache(getattr(self, name)))

    def wait(self, method: Callable[..., int], *memory: int) -> int:
        """Go to the state that waits for a card, and then calls `method(*memory, card)`."""
        state = (method, memory)
        if state not in self._numbers:
            self._numbers[state] = 1 + MOST_SKIPPED + len(self.states)
            self.states.append(state)
        return STATE_SIZE * self._numbers[state]

    def first_card(self, card: int) -> int:
        return self.wait(self.up_card, card)

    def up_card(self, first: int, card: int) -> int:
        return self.wait(self.second_card, first, card)

    def second_card(self, first: int, up: int, card: int) -> int:
        play = int(self.opening[up, first, card])
        hand = _add(first, card)
        if self.deal.hole_card:
            return self.wait(self.dealt, play, hand, up)
        return self.dealt(play, hand, up, 0)

    def dealt(self, play: int, hand: int, up: int, hole: int) -> int:
        """Go on from the end of the deal, where `play` is the opening table's entry."""
        if hand == BLACKJACK:
            entry = self.settle(NATURAL, 1, up, hole)
        else:
            entry = self.decide(play, hand, up, hole)
        if up == ACE and self.ever_insures:
            # The insurance row gives 0 to play on and 1 to insure. The rest is padding.
            entries = [LEAVE] * INDEXED
            entries[0] = entry
            return self.choose(self.insurance_row, hole, tuple(entries))
        return entry

    def decide(self, play: int, hand: int, up: int, hole: int) -> int:
        """Make a play. One that depends on the count becomes a choice among its plays."""
        if play >= INDEXED:
            row = play - INDEXED
            entries = []
            for option in range(INDEXED):
                if option in self.plays_by_row[row]:
                    entries.append(self.decide(option, hand, up, hole))
                else:
                    entries.append(LEAVE)
            return self.choose(row, hole, tuple(entries))
        early = self.deal.surrendered == codes.SURRENDERED_EARLY
        if play == codes.SURRENDER and (early or up + hole != BLACKJACK):
            return self.settle(self.deal.surrendered, 1, up, hole)
        if play == codes.STAND or up + hole == BLACKJACK:
            return self.settle(self.score[hand], 1, up, hole)
        if play == codes.SPLIT:
            return LEAVE
        if play == codes.HIT:
            return self.wait(self.hit, hand, up, hole)
        return self.wait(self.double, hand, up, hole)

    def choose(self, row: int, hole: int, entries: tuple[int, ...]) -> int:
        """Name the `Choice` with these fields, numbering it if it is new."""
        number = self.choices.setdefault(Choice(row, hole, entries), len(self.choices))
        return CHOICE + number

    def hit(self, hand: int, up: int, hole: int, card: int) -> int:
        hand = _add(hand, card)
        return self.decide(self.drawing[up][hand], hand, up, hole)

    def double(self, hand: int, up: int, hole: int, card: int) -> int:
        return self.settle(self.score[_add(hand, card)], 2, up, hole)

    def settle(self, score: int, stake: int, up: int, hole: int) -> int:
        """Go on to the dealer's hand, now that ours has finished with this score."""
        score = max(score, LOWEST_SCORE)
        undecided = score >= NATURAL or (self.deal.original_bets_only and stake > 1)
        if not hole and (score < BUST or (undecided and up >= 10)):
            return self.wait(self.dealers_second, score, stake, up)
        return self.dealers_second(score, stake, up, hole)

    def dealers_second(self, score: int, stake: int, up: int, card: int) -> int:
        if up + card == BLACKJACK:
            if self.deal.original_bets_only:
                stake = 1
            return self.end(score, stake, NATURAL)
        return self.dealers_card(score, stake, up, card)

    def dealers_card(self, score: int, stake: int, dealer: int, card: int) -> int:
        dealer = _add(dealer, card)
        if score < BUST and self.dealer_hits[dealer]:
            return self.wait(self.dealers_card, score, stake, dealer)
        return self.end(score, stake, self.score[dealer])

    def end(self, score: int, stake: int, dealer: int) -> int:
        """End the round, with the net of our `score` against the `dealer`'s."""
        net = int(stake * self.pays[score][dealer])
        return START + (net << NET_SHIFT)


def _add(hand: int, card: int) -> int:
    """Add a card to a hand, as codes.py holds them, but mark one ace only: more change nothing."""
    total = hand + card
    if total >= 32:  # it has an ace
        return total % 32 + 32
    return total
