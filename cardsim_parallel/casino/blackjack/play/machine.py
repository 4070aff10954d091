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
    row: int  # of `Machine.by_count`
    hole: int
    entries: tuple[int, ...]  # by what that row gives


def build_machine(deal: Deal, tables: Tables) -> Machine | None:
    """None for a table that it does not cover, or a strategy that needs too many states."""
    if deal.others + deal.ours > 1 or deal.charlie != NO_CHARLIE:
        return None
    builder = _Builder(deal, tables)
    # Skipping no cards is START over again, under a number that does not end a round.
    start = [builder.first_card(card) for card in CARDS]
    skipping = [[SKIPPING + STATE_SIZE * left] * len(CARDS) for left in range(MOST_SKIPPED - 1)]
    rows = [start, start, *skipping]
    for method, memory in builder.states:  # which grows meanwhile
        rows.append([method(*memory, card) for card in CARDS])
    entries = np.zeros(STATE_SIZE * len(rows) + ACE, np.int32)
    if len(entries) > LEAVE:
        return None
    entries[STATE_SIZE * np.arange(len(rows))[:, None] + CARDS] = rows
    choices = list(builder.choices) or [Choice(0, 0, (LEAVE,) * INDEXED)]
    by_count = np.vstack([tables.by_count, tables.insures])
    return Machine(entries, by_count, *(np.array(x, np.int32) for x in zip(*choices, strict=True)))


class _Builder:
    """Each method returns an entry. `hole` is 0 without a hole card."""

    def __init__(self, deal: Deal, tables: Tables) -> None:
        self.deal, self.insurance_row = deal, len(tables.by_count)
        self.opening = tables.opening[codes.OURS, codes.DEALT]
        self.drawing, self.score = (
            tables.drawing[codes.OURS, :, :64].tolist(),
            tables.score.tolist(),
        )
        self.dealer_hits, self.pays = tables.dealer_hits.tolist(), tables.pays.tolist()
        self.plays_by_row = [set(row.tolist()) for row in tables.by_count]
        self.ever_insures = bool(tables.insures.any())
        self.states: list[State] = []
        self.choices: dict[Choice, int] = {}
        self._numbers: dict[State, int] = {}
        for name in ("decide", "settle", "dealers_card"):  # most are asked the same many times
            setattr(self, name, functools.cache(getattr(self, name)))

    def wait(self, method: Callable[..., int], *memory: int) -> int:
        """For the next card, which that method is then given after this memory."""
        if (state := (method, memory)) not in self._numbers:
            self._numbers[state] = 1 + MOST_SKIPPED + len(self.states)
            self.states.append(state)
        return STATE_SIZE * self._numbers[state]

    def first_card(self, card: int) -> int:
        return self.wait(self.up_card, card)

    def up_card(self, first: int, card: int) -> int:
        return self.wait(self.second_card, first, card)

    def second_card(self, first: int, up: int, card: int) -> int:
        dealt = int(self.opening[up, first, card]), _add(first, card), up
        return self.wait(self.dealt, *dealt) if self.deal.hole_card else self.dealt(*dealt, 0)

    def dealt(self, play: int, hand: int, up: int, hole: int) -> int:
        entry = self.settle(NATURAL, 1, up, hole) if hand == BLACKJACK else None
        entry = self.decide(play, hand, up, hole) if entry is None else entry
        if up == ACE and self.ever_insures:
            return self.choose(self.insurance_row, hole, (entry,) + (LEAVE,) * (INDEXED - 1))
        return entry

    def decide(self, play: int, hand: int, up: int, hole: int) -> int:
        if play >= INDEXED:
            plays = self.plays_by_row[play - INDEXED]
            entries = tuple(
                self.decide(x, hand, up, hole) if x in plays else LEAVE for x in range(INDEXED)
            )
            return self.choose(play - INDEXED, hole, entries)
        early = self.deal.surrendered == codes.SURRENDERED_EARLY
        if play == codes.SURRENDER and (early or up + hole != BLACKJACK):
            return self.settle(self.deal.surrendered, 1, up, hole)
        if play == codes.STAND or up + hole == BLACKJACK:
            return self.settle(self.score[hand], 1, up, hole)
        if play == codes.SPLIT:
            return LEAVE
        return self.wait(self.hit if play == codes.HIT else self.double, hand, up, hole)

    def choose(self, row: int, hole: int, entries: tuple[int, ...]) -> int:
        return CHOICE + self.choices.setdefault(Choice(row, hole, entries), len(self.choices))

    def hit(self, hand: int, up: int, hole: int, card: int) -> int:
        hand = _add(hand, card)
        return self.decide(self.drawing[up][hand], hand, up, hole)

    def double(self, hand: int, up: int, hole: int, card: int) -> int:
        return self.settle(self.score[_add(hand, card)], 2, up, hole)

    def settle(self, score: int, stake: int, up: int, hole: int) -> int:
        """Our hand is finished."""
        score = max(score, LOWEST_SCORE)
        undecided = score >= NATURAL or (self.deal.original_bets_only and stake > 1)
        if not hole and (score < BUST or (undecided and up >= 10)):
            return self.wait(self.dealers_second, score, stake, up)
        return self.dealers_second(score, stake, up, hole)

    def dealers_second(self, score: int, stake: int, up: int, card: int) -> int:
        if up + card == BLACKJACK:
            return self.end(score, 1 if self.deal.original_bets_only else stake, NATURAL)
        return self.dealers_card(score, stake, up, card)

    def dealers_card(self, score: int, stake: int, dealer: int, card: int) -> int:
        dealer = _add(dealer, card)
        if score < BUST and self.dealer_hits[dealer]:
            return self.wait(self.dealers_card, score, stake, dealer)
        return self.end(score, stake, self.score[dealer])

    def end(self, score: int, stake: int, dealer: int) -> int:
        return START + (int(stake * self.pays[score][dealer]) << NET_SHIFT)


def _add(hand: int, card: int) -> int:
    """As codes.py holds hands, but only one ace is marked, since more make no difference."""
    return (hand + card) % 32 + 32 * (hand + card >= 32)
