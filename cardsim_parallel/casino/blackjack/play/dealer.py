"""From shoes to rounds, for the run, trips and `show`."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cardsim_parallel.basics.arrays import Bytes, Ints
from cardsim_parallel.casino.blackjack import codes
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO
from cardsim_parallel.casino.blackjack.graph import HandGraph
from cardsim_parallel.casino.blackjack.play.kernel import Counter, Deal, Rounds, play_shoes
from cardsim_parallel.casino.blackjack.play.machine import build_machine
from cardsim_parallel.casino.blackjack.play.machine_kernel import Machine, run_machine
from cardsim_parallel.casino.blackjack.play.tables import build_tables
from cardsim_parallel.casino.blackjack.strategy.counting import Count, by_count
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy
from cardsim_parallel.casino.blackjack.totals import ACE_VALUE
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import RANK_OF
from cardsim_parallel.errors import InputError

FEWEST_FOR_MACHINE = 20  # cards before the cut; the machine also plays those behind it
DEEPER = 20  # more cards, for a second try. A third has the whole shoe and its discards


class Dealer:
    """Shuffles shoes as deep as they will be played, and plays them with the kernel that suits."""

    def __init__(
        self, graph: HandGraph, strategies: Sequence[Strategy], count: Count | None
    ) -> None:
        """`strategies` holds ours, and then that of the other seats, if there are any."""
        rules = graph.rules
        self.rules = rules
        self.graph = graph
        self.labels = graph.kinds.of_card
        self.count = count
        self.tables = build_tables(graph, strategies)
        self.size = rules.cards
        self.cut = max(rules.cut_card, rules.burn + 1)  # cut = 1 is one round, whatever is burned
        # Enough for all but one last round in fifty or so; that shoe is then dealt again, deeper.
        self.depth = min(self.size, self.cut + 5 + 4 * (rules.others + rules.our_seats))
        self._deal = Deal(
            others=rules.others,
            ours=rules.our_seats,
            max_hands=rules.max_hands,
            hole_card=rules.hole_card,
            original_bets_only=rules.original_bets_only,
            surrenders_early=rules.surrenders_early,
            burn=rules.burn,
            cut=self.cut,
            size=self.size,
        )
        self.counter: Counter | None = None
        if count:
            self.counter = _counter(graph, count)

    @cached_property
    def machine(self) -> Machine | None:
        """The state machine, or None where it would be no quicker or cannot be built."""
        if self.cut - self.rules.burn < FEWEST_FOR_MACHINE:
            return None
        return build_machine(self._deal, self.tables)

    def deal(self, shoes: Shoes, plainly: bool = False) -> Rounds:
        """Shuffle and play some shoes, and keep the nets of our seats alone.

        With `spots` those nets are added up, as one player's round. `plainly` asks for the plain
        kernel, which is the only one that gives `dealers_turn`.
        """
        pack = self.rules.pack
        cards = shoes.shuffled(pack, self.depth, self.labels)
        available = np.minimum(shoes.sizes(pack), self.depth)
        if plainly or shoes.from_file or not self.machine:
            played = self.play(cards, available)
        else:
            played = run_machine(cards, self.machine, self._deal, self.tables, self.counter)
        short = np.flatnonzero(played.needed > available)
        if short.size:
            _replace_rows(played, short, self._deal_deeper(shoes.take(short)))
        nets = played.nets[:, :, self.rules.others :]
        if self.rules.spots:
            nets = nets.sum(axis=2, keepdims=True, dtype=nets.dtype)
        return played._replace(nets=np.ascontiguousarray(nets))

    def _deal_deeper(self, shoes: Shoes) -> Rounds:
        """Play again, with more cards, shoes whose last round ran past the usual depth."""
        pack = self.rules.pack
        depth = min(self.size, self.depth + DEEPER)
        available = np.minimum(shoes.sizes(pack), depth)
        played = self.play(shoes.shuffled(pack, depth, self.labels), available)
        short = np.flatnonzero(played.needed > available)
        if short.size:
            short_shoes = shoes.take(short)
            discards = played.last_start[short]
            cards, available = self.with_discards(short_shoes, discards, self.labels)
            again = self.play(cards, available)
            short_shoes.require(np.minimum(again.needed, self.size))
            _replace_rows(played, short, again)
        return played

    def with_discards(self, shoes: Shoes, discards: Ints, labels: Bytes) -> tuple[Bytes, Ints]:
        """Give whole shoes followed by their reshuffled discards, and how many cards that makes.

        A round that outlasts even those is void.

        Args:
            shoes: The shoes to shuffle.
            discards: For each shoe, the cards gone before its last round.
            labels: What stands for each card in the result.
        """
        cards = shoes.shuffled(self.rules.pack, self.size, labels)
        sizes = shoes.sizes(self.rules.pack)
        available = np.where(sizes < self.size, sizes, sizes + discards)
        return np.hstack([cards, shoes.reshuffled(cards, discards)]), available

    def play(self, cards: Bytes, available: Ints, keep_notes: bool = False) -> Rounds:
        """Play the first `available[row]` cards of each row with the plain kernel."""
        return play_shoes(cards, available, self._deal, self.tables, self.counter, keep_notes)


def _replace_rows(played: Rounds, rows: Ints, again: Rounds) -> None:
    """Overwrite some shoes' `rows` of `played` with the result of playing them `again`."""
    played.nets[rows] = again.nets
    played.rounds[rows] = again.rounds
    played.dealers_turn[rows] = again.dealers_turn


def _counter(graph: HandGraph, count: Count) -> Counter:
    """Put a counting system into the form that the kernels take."""
    rules = graph.rules
    tags = count.tags.by_rank[RANK_OF[graph.kinds.examples]]
    tags[codes.NO_CARD] = 0
    initial = count.initial * count.tags.scale
    enter = 0  # the lowest count, so we play from the first round
    leave = -1  # below the lowest count, so we never leave
    if rules.wong and rules.wong.enter is not None:
        enter = COUNT_ZERO + rules.wong.enter
    if rules.wong and rules.wong.leave is not None:
        _check_fresh_shoe_is_played(count, initial, rules.cards, rules.wong.leave)
        leave = COUNT_ZERO + rules.wong.leave
    ace_adjust = None
    if count.ace_adjust:
        ace_adjust = float(count.ace_adjust * count.tags.scale)
    offset, pull = count.rounders()
    return Counter(
        tags=tags,
        is_ace=np.equal(graph.kinds.values, ACE_VALUE).astype(np.uint8),
        aces=4 * rules.decks,
        ranks=len(rules.pack.deck) // 4,
        per_unseen=count.per_unseen(),
        offset=offset,
        pull=pull,
        initial=initial,
        spots=by_count(rules.spots, rules.players),
        enter=enter,
        leave=leave,
        ace_adjust=ace_adjust,
    )


def _check_fresh_shoe_is_played(count: Count, initial: int, cards: int, leave: int) -> None:
    """Refuse a count to `leave` at that is reached before any of a shoe's `cards` is seen.

    `initial` is the running count at that point, in whole tags.
    """
    first = count.of(np.array(initial), np.array(cards))
    if first <= leave:
        raise InputError(
            f"game.wong: a fresh shoe's count is {first}, so leave = {leave} would "
            "leave every shoe at once; make it lower"
        )
