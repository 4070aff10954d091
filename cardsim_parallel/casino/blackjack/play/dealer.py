"""From shoes to rounds, for the run, trips and `show`."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cardsim_parallel.arrays import Bytes, Ints
from cardsim_parallel.casino.blackjack import codes
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO
from cardsim_parallel.casino.blackjack.play.kernel import (
    NO_CHARLIE,
    Counter,
    Deal,
    Rounds,
    play_shoes,
)
from cardsim_parallel.casino.blackjack.play.machine import build_machine
from cardsim_parallel.casino.blackjack.play.machine_kernel import Machine, run_machine
from cardsim_parallel.casino.blackjack.play.tables import LABELS, build_tables
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy.counting import Count, by_count
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.errors import InputError

FEWEST_FOR_MACHINE = 20  # cards before the cut; the machine also plays those behind it
DEEPER = 20  # more cards, for a second try. A third has the whole shoe and its discards


class Dealer:
    def __init__(
        self, rules: BlackjackSettings, strategies: Sequence[Strategy], count: Count | None
    ) -> None:
        """`strategies` holds ours, and then that of the other seats, if there are any."""
        self.rules, self.count = rules, count
        self.tables = build_tables(rules, strategies)
        self.size = rules.cards
        self.cut = max(rules.cut_card, rules.burn + 1)  # cut = 1 is one round, whatever is burned
        # Enough for all but one last round in fifty or so; that shoe is then dealt again, deeper.
        self.depth = min(self.size, self.cut + 5 + 4 * (rules.others + rules.our_seats))
        self._deal = Deal(
            rules.others,
            rules.our_seats,
            rules.max_hands,
            rules.hole_card,
            rules.original_bets_only,
            codes.SURRENDERED_EARLY if rules.surrenders_early else codes.SURRENDERED,
            rules.charlie or NO_CHARLIE,
            rules.burn,
            self.cut,
            self.size,
        )
        self.counter = _counter(rules, count) if count else None

    @cached_property
    def machine(self) -> Machine | None:
        worth_it = self.cut - self.rules.burn >= FEWEST_FOR_MACHINE
        return build_machine(self._deal, self.tables) if worth_it else None

    def deal(self, shoes: Shoes, plainly: bool = False) -> Rounds:
        """With our nets alone. With `spots` they are added up, as one player's round.

        Only the plain kernel gives `dealers_turn`.
        """
        decks = self.rules.decks
        cards = shoes.shuffled(decks, self.depth, LABELS)
        available = np.minimum(shoes.sizes(decks), self.depth)
        if plainly or shoes.from_file or not self.machine:
            played = self.play(cards, available)
        else:
            played = run_machine(cards, self.machine, self._deal, self.tables, self.counter)
        if (short := np.flatnonzero(played.needed > available)).size:
            _replace_rows(played, short, self._deal_deeper(shoes.take(short)))
        nets = played.nets[:, :, self.rules.others :]
        if self.rules.spots:
            nets = nets.sum(axis=2, keepdims=True, dtype=nets.dtype)
        return played._replace(nets=np.ascontiguousarray(nets))

    def _deal_deeper(self, shoes: Shoes) -> Rounds:
        decks, depth = self.rules.decks, min(self.size, self.depth + DEEPER)
        available = np.minimum(shoes.sizes(decks), depth)
        played = self.play(shoes.shuffled(decks, depth, LABELS), available)
        if (short := np.flatnonzero(played.needed > available)).size:
            discards = played.last_start[short]
            again = self.play(*self.with_discards(shoes.take(short), discards, LABELS))
            shoes.take(short).require(np.minimum(again.needed, self.size))
            _replace_rows(played, short, again)
        return played

    def with_discards(self, shoes: Shoes, discards: Ints, labels: Bytes) -> tuple[Bytes, Ints]:
        """Whole shoes followed by their reshuffled discards, and how many cards that makes.

        A round that outlasts even those is void.
        """
        cards = shoes.shuffled(self.rules.decks, self.size, labels)
        sizes = shoes.sizes(self.rules.decks)
        available = np.where(sizes < self.size, sizes, sizes + discards)
        return np.hstack([cards, shoes.reshuffled(cards, discards)]), available

    def play(self, cards: Bytes, available: Ints, keep_notes: bool = False) -> Rounds:
        return play_shoes(cards, available, self._deal, self.tables, self.counter, keep_notes)


def _replace_rows(played: Rounds, rows: Ints, again: Rounds) -> None:
    played.nets[rows], played.rounds[rows] = again.nets, again.rounds
    played.dealers_turn[rows] = again.dealers_turn


def _counter(rules: BlackjackSettings, count: Count) -> Counter:
    tags = np.zeros(codes.CARDS, np.int64)
    tags[LABELS[:10]] = count.tags.by_rank[:10]
    enter, leave = (rules.wong.enter, rules.wong.leave) if rules.wong else (None, None)
    counter = Counter(
        tags,
        count.per_unseen(),
        *count.rounders(),
        initial=count.initial * count.tags.scale,
        spots=by_count(rules.spots, rules.players),
        enter=0 if enter is None else COUNT_ZERO + enter,
        leave=-1 if leave is None else COUNT_ZERO + leave,
        ace_adjust=float(count.ace_adjust * count.tags.scale) if count.ace_adjust else None,
    )
    first = count.of(np.array(counter.initial), np.array(rules.cards))
    if leave is not None and first <= leave:
        raise InputError(
            f"game.wong: a fresh shoe's count is {first}, so leave = {leave} would "
            "leave every shoe at once; make it lower"
        )
    return counter
