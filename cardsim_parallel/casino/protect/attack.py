"""Two simulations of an attack on a bet: one chooses each count's trigger, and one measures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats, Ints
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.counting import counts_to_compare
from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.casino.cards.shoes import Shoes, ShoeSource
from cardsim_parallel.casino.game import TableGame
from cardsim_parallel.casino.protect.edges_kernel import Polynomial, exact_edges, unseen_cards
from cardsim_parallel.casino.tags import Tags
from cardsim_parallel.engine.simulation import (
    Cost,
    GameBatch,
    Labels,
    PlayedBatch,
    Simulation,
    Summary,
)
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.batch import BatchBuilder
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.state import Identity

GRAINS = 100_000  # to a unit: a hand's gain is a whole number of these, which add up exactly
SQUARE_PARTS = 100  # to a unit, likewise, for the squares of pay-offs
REACH = 50  # triggers are tried up to so many times the largest tag, each way
PERFECT = "perfect"  # among the names of the counts' columns


class BestTrigger(NamedTuple):
    trigger: int | None  # if any won
    grains: int  # that it won


class ScoredHands(NamedTuple):
    """Some shoes dealt to the deepest cut."""

    dealt: DealtHands
    # By shoe and hand, in grains: the exact edge or, if that is out of reach, the pay-off.
    gain: Ints
    counts: list[Floats]  # likewise: the true count, for each set of tags
    hands: Ints  # by cut and shoe: how many of them a cut there would have dealt


@dataclass(frozen=True)
class Attack:
    """A bet, and the ways of beating it: perfect play, if it has a polynomial, and some counts."""

    games: Sequence[TableGame]  # one for each cut, the deepest last
    bet: Bet
    polynomial: Polynomial | None  # of the edge
    square_polynomial: Polynomial | None  # of the mean square of the pay-off
    tags: Sequence[Tags]  # of each count

    def scored(self, shoes: Shoes) -> ScoredHands:
        """Deal these shoes, and give each hand its gain and its true counts."""
        deals = [game.dealt_hands(shoes) for game in self.games]
        dealt = deals[-1]
        pack = self.games[-1].book.pack
        hands = np.array([deal.hands for deal in deals])
        if (hands > dealt.hands).any():  # the matlab procedure can do this, with cuts one apart
            raise InputError("a cut deals more hands than a deeper one; put them further apart")
        longest = dealt.hands.max()
        played = np.arange(longest) < dealt.hands[:, None]  # by shoe and hand
        if self.polynomial:
            gain = self._exactly(self.polynomial, dealt, played)
        else:
            codes = dealt.codes(self.bet)[:, :longest]
            gain = self.bet.pays[codes] / self.bet.ticks * played
        counts = [counts_to_compare(tags, dealt, pack)[:, :longest] for tags in self.tags]
        grains = np.rint(GRAINS * gain).astype(np.int64)
        return ScoredHands(dealt, grains, counts, hands)

    def mean_squares(self, dealt: DealtHands, wanted: Array) -> Floats:
        """Give the mean square of the pay-off, for the hands that are wanted.

        What they happened to pay would not do: a run may see a jackpot once, or never.
        """
        if self.square_polynomial:
            return self._exactly(self.square_polynomial, dealt, wanted)
        fresh = self.bet.fresh_odds(self.games[-1].book.pack)
        return np.asarray(wanted * (fresh.sd**2 + fresh.ev**2))

    def _exactly(self, polynomial: Polynomial, dealt: DealtHands, wanted: Array) -> Floats:
        """Work out a polynomial for the cards that are unseen before each wanted hand.

        `wanted` is a mask by shoe and hand. The other hands get 0.
        """
        pack = self.games[-1].book.pack
        states = unseen_cards(dealt.cards, dealt.seen, polynomial.kinds.kind_of, pack)
        played = np.arange(wanted.shape[1]) < dealt.hands[:, None]
        wanted_states = states[wanted[played]]  # `states` has rows only for hands that were played
        found = np.zeros(wanted.shape)
        found[wanted] = exact_edges(polynomial, wanted_states)
        return found

    def best_triggers(self, choosing: Tally) -> list[list[BestTrigger]]:
        """Find, for each count and cut, the whole trigger that won most."""
        chosen = []
        for i, tags in enumerate(self.tags):
            by_cut = choosing.histograms[f"gain by count:{i}"].reshape(len(self.games), -1)
            chosen.append([_best_trigger(gains, _reach(tags)) for gains in by_cut])
        return chosen


def _best_trigger(gain_by_count: Ints, reach: int) -> BestTrigger:
    """Find the trigger that won most, from the gain at each true count from -reach to reach."""
    won = gain_by_count[::-1].cumsum()  # by trigger, from the highest down
    grains = int(won.max())
    if grains <= 0:
        return BestTrigger(None, 0)
    return BestTrigger(reach - int(won.argmax()), grains)


class _AttackSimulation(Simulation):
    def __init__(self, attack: Attack, identity: Identity, notices: Sequence[str]) -> None:
        self.attack = attack
        self.identity = identity
        self.source = ShoeSource(identity.config["run"]["seed"])
        self.labels = Labels("protect", unit="shoe", notices=notices)
        cards = attack.games[-1].book.pack.cards
        self.cost = Cost(batch=max(1, 100_000 // cards), seconds=3e-7 * cards, compiled=True)

    def summarize(self, tally: Tally) -> Summary:
        return Summary({}, tally.mean("hands", len(self.attack.games) - 1))


class Choosing(_AttackSimulation):
    """Adds up the gain at each true count, from which the triggers are chosen.

    It plays each trial's second shoe, which the measuring never meets.
    """

    def play(self, trials: range) -> PlayedBatch:
        second_shoes = self.source.shoes(trials).numbered(range(1, 2))
        scored = self.attack.scored(second_shoes)
        cuts = len(self.attack.games)
        batch = BatchBuilder()
        batch.add("hands", scored.hands.T)
        for i, (tags, counts) in enumerate(zip(self.attack.tags, scored.counts, strict=True)):
            reach = _reach(tags)
            bins = (np.floor(counts).clip(-reach, reach) + reach).astype(np.int64)
            gain = np.zeros((cuts, 2 * reach + 1), np.int64)
            for cut, dealt in enumerate(_dealt_by_cut(scored)):
                np.add.at(gain[cut], bins[dealt], scored.gain[dealt])
            batch.histograms[f"gain by count:{i}"] = gain.reshape(-1)
        return GameBatch(batch.build(), trials)


class Measuring(_AttackSimulation):
    """Adds up what perfect play wins, and what each count wins at its trigger.

    The triggers are `chosen` by count and cut. Without them, no count bets.
    """

    def __init__(
        self,
        attack: Attack,
        identity: Identity,
        notices: Sequence[str],
        chosen: Sequence[Sequence[BestTrigger]] = (),
    ) -> None:
        super().__init__(attack, identity, notices)
        self._chosen = chosen

    def with_triggers(self, chosen: Sequence[Sequence[BestTrigger]]) -> "Measuring":
        """Make one like this that bets at these triggers."""
        return Measuring(self.attack, self.identity, self.labels.notices, chosen)

    def play(self, trials: range) -> PlayedBatch:
        scored = self.attack.scored(self.source.shoes(trials))
        batch = BatchBuilder()
        batch.add("hands", scored.hands.T)
        placed_by = self._bets_placed(scored)
        squares = self._squares(scored, placed_by.values())
        for name, placed in placed_by.items():
            batch.add(f"bets:{name}", placed.sum(axis=2).T, "hands")
            batch.add(f"gain:{name}", _sum_placed(placed, scored.gain), "hands", f"bets:{name}")
            batch.add(f"squares:{name}", _sum_placed(placed, squares), "hands", f"gain:{name}")
            if name != PERFECT and self.attack.polynomial:
                batch.pairs.append((f"gain:{name}", f"gain:{PERFECT}"))
        return GameBatch(batch.build(), trials)

    def _bets_placed(self, scored: ScoredHands) -> dict[str | int, Array]:
        """Give where PERFECT play bets, and each count by its number: by cut, shoe and hand."""
        dealt = _dealt_by_cut(scored)
        placed_by: dict[str | int, Array] = {}
        if self.attack.polynomial:
            placed_by[PERFECT] = (scored.gain > 0) & dealt
        for i, counts in enumerate(scored.counts):
            placed_by[i] = (counts >= self._triggers(i)[:, None, None]) & dealt
        return placed_by

    def _triggers(self, count: int) -> Floats:
        """Give a count's trigger at each cut. It is infinite where the count never bets."""
        triggers = np.full(len(self.attack.games), np.inf)
        if self._chosen:
            for cut, best in enumerate(self._chosen[count]):
                if best.trigger is not None:
                    triggers[cut] = best.trigger
        return triggers

    def _squares(self, scored: ScoredHands, placings: Iterable[Array]) -> Ints:
        """Give the mean square of the pay-off in SQUARE_PARTS, by shoe and hand.

        It is worked out only for the hands that one of the `placings` bets on, at some cut.
        """
        is_ever_bet = np.zeros(scored.gain.shape, bool)
        for placed in placings:
            is_ever_bet |= placed.any(axis=0)
        squares = np.rint(SQUARE_PARTS * self.attack.mean_squares(scored.dealt, is_ever_bet))
        if squares.sum(axis=1).max() >= 2**63:
            raise InputError("this bet's pay-offs are too large, and too common, to add up")
        return squares.astype(np.int64)


def _sum_placed(placed: Array, values: Ints) -> Ints:
    """Add up the values of the hands that were bet on, by shoe and cut.

    `placed` is by cut, shoe and hand, and `values` by shoe and hand.
    """
    sums: Ints = np.einsum("csh,sh->sc", placed, values)
    return sums


def _dealt_by_cut(scored: ScoredHands) -> Array:
    """Tell whether each hand was dealt, by cut, shoe and hand."""
    return np.arange(scored.gain.shape[1]) < scored.hands[:, :, None]


def _reach(tags: Tags) -> int:
    """The largest trigger that is tried for these tags, each way."""
    return int(np.ceil(REACH * tags.largest))
