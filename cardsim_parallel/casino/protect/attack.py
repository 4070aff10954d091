"""Two simulations of an attack on a bet: one chooses each count's trigger, and one measures."""

import copy
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cardsim_parallel.arrays import Array, Floats, Ints
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.counting import counts_to_compare
from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.casino.cards.shoes import Shoes, ShoeSource
from cardsim_parallel.casino.cards.text import DECK
from cardsim_parallel.casino.game import TableGame
from cardsim_parallel.casino.protect.edges_kernel import Polynomial, exact_edges, unseen_cards
from cardsim_parallel.casino.tags import Tags
from cardsim_parallel.engine.simulation import (
    Cost,
    Labels,
    Played,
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
    gain: (
        Ints  # by shoe and hand, in grains: the exact edge or, if that is out of reach, the pay-off
    )
    counts: list[Floats]  # likewise: the true count, for each set of tags
    hands: Ints  # by cut and shoe: how many of them a cut there would have dealt


@dataclass(frozen=True)
class Attack:
    games: Sequence[TableGame]  # one for each cut, the deepest last
    bet: Bet
    polynomial: Polynomial | None  # of the edge
    square_polynomial: Polynomial | None  # of the mean square of the pay-off
    tags: Sequence[Tags]

    def scored(self, shoes: Shoes) -> ScoredHands:
        deals = [game.dealt_hands(shoes) for game in self.games]
        dealt, decks = deals[-1], self.games[-1].book.decks
        hands = np.array([x.hands for x in deals])
        if (hands > dealt.hands).any():  # the matlab procedure can do this, with cuts one apart
            raise InputError("a cut deals more hands than a deeper one; put them further apart")
        played = np.arange(dealt.hands.max()) < dealt.hands[:, None]
        if self.polynomial:
            gain = self._exactly(self.polynomial, dealt, played)
        else:
            gain = (
                self.bet.pays[dealt.codes(self.bet)[:, : played.shape[1]]] / self.bet.ticks * played
            )
        counts = [counts_to_compare(x, dealt, decks)[:, : played.shape[1]] for x in self.tags]
        return ScoredHands(dealt, np.rint(GRAINS * gain).astype(np.int64), counts, hands)

    def mean_squares(self, dealt: DealtHands, wanted: Array) -> Floats:
        """Give the mean square of the pay-off, for the hands that are wanted.

        What they happened to pay would not do: a run may see a jackpot once, or never.
        """
        if self.square_polynomial:
            return self._exactly(self.square_polynomial, dealt, wanted)
        fresh = self.bet.fresh_odds(self.games[-1].book.decks)
        return np.asarray(wanted * (fresh.sd**2 + fresh.ev**2))

    def _exactly(self, polynomial: Polynomial, dealt: DealtHands, wanted: Array) -> Floats:
        """Work it out for the cards unseen before each of these hands. Others get 0."""
        decks, found = self.games[-1].book.decks, np.zeros(wanted.shape)
        states = unseen_cards(dealt.cards, dealt.seen, polynomial.kinds.kind_of, decks)
        played = np.arange(wanted.shape[1]) < dealt.hands[:, None]
        found[wanted] = exact_edges(polynomial, states[wanted[played]])
        return found

    def best_triggers(self, choosing: Tally) -> list[list[BestTrigger]]:
        """Find, for each count and cut, the whole trigger that won most."""
        chosen = []
        for i, tags in enumerate(self.tags):
            by_count = choosing.histograms[f"gain by count:{i}"].reshape(len(self.games), -1)
            by_cut = []
            for won in by_count[:, ::-1].cumsum(axis=1):
                best = BestTrigger(_reach(tags) - int(won.argmax()), int(won.max()))
                by_cut.append(best if best.grains > 0 else BestTrigger(None, 0))
            chosen.append(by_cut)
        return chosen


class _AttackSimulation(Simulation):
    def __init__(self, attack: Attack, identity: Identity, notices: Sequence[str]) -> None:
        self.attack, self.identity = attack, identity
        self.source = ShoeSource(identity.config["run"]["seed"])
        self.labels = Labels("protect", unit="shoe", notices=notices)
        cards = DECK * attack.games[-1].book.decks
        self.cost = Cost(batch=max(1, 100_000 // cards), seconds=3e-7 * cards, compiled=True)

    def summarize(self, tally: Tally) -> Summary:
        return Summary({}, tally.mean("hands", len(self.attack.games) - 1))


class Choosing(_AttackSimulation):
    """It plays each trial's second shoe, which the measuring never meets."""

    def play(self, trials: range) -> Played:
        scored = self.attack.scored(self.source.shoes(trials).numbered(range(1, 2)))
        batch, cuts = BatchBuilder(), len(self.attack.games)
        batch.add("hands", scored.hands.T)
        for i, (tags, counts) in enumerate(zip(self.attack.tags, scored.counts, strict=True)):
            reach = _reach(tags)
            bins = (np.floor(counts).clip(-reach, reach) + reach).astype(np.int64)
            gain = np.zeros((cuts, 2 * reach + 1), np.int64)
            for cut, dealt in enumerate(_dealt_by_cut(scored)):
                np.add.at(gain[cut], bins[dealt], scored.gain[dealt])
            batch.histograms[f"gain by count:{i}"] = gain.reshape(-1)
        return PlayedBatch(batch.build(), trials)


class Measuring(_AttackSimulation):
    _chosen: Sequence[Sequence[BestTrigger]] = ()  # by count and cut

    def with_triggers(self, chosen: Sequence[Sequence[BestTrigger]]) -> Self:
        """Give a copy that bets at these triggers. Until it has some, no count bets."""
        measuring = copy.copy(self)
        measuring._chosen = chosen
        return measuring

    def play(self, trials: range) -> Played:
        scored, batch = self.attack.scored(self.source.shoes(trials)), BatchBuilder()
        batch.add("hands", scored.hands.T)
        dealt = _dealt_by_cut(scored)
        wanted: dict[object, Array] = {PERFECT: scored.gain > 0} if self.attack.polynomial else {}
        for i, counts in enumerate(scored.counts):
            lowest = np.full(len(self.attack.games), np.inf)
            if self._chosen:
                lowest[:] = [np.inf if x.trigger is None else x.trigger for x in self._chosen[i]]
            wanted[i] = counts >= lowest[:, None, None]
        placed_by = {name: x & dealt for name, x in wanted.items()}  # by cut, shoe and hand
        ever = np.any([dealt & False, *placed_by.values()], axis=(0, 1))
        squares = np.rint(SQUARE_PARTS * self.attack.mean_squares(scored.dealt, ever))
        if squares.sum(axis=1).max() >= 2**63:
            raise InputError("this bet's pay-offs are too large, and too common, to add up")
        squares = squares.astype(np.int64)
        for name, placed in placed_by.items():
            add_up = functools.partial(np.einsum, "csh,sh->sc", placed)
            batch.add(f"bets:{name}", placed.sum(axis=2).T, "hands")
            batch.add(f"gain:{name}", add_up(scored.gain), "hands", f"bets:{name}")
            batch.add(f"squares:{name}", add_up(squares), "hands", f"gain:{name}")
            if name != PERFECT and self.attack.polynomial:
                batch.pairs.append((f"gain:{name}", f"gain:{PERFECT}"))
        return PlayedBatch(batch.build(), trials)


def _dealt_by_cut(scored: ScoredHands) -> Array:
    """By cut, shoe and hand."""
    return np.arange(scored.gain.shape[1]) < scored.hands[:, :, None]


def _reach(tags: Tags) -> int:
    return int(np.ceil(REACH * tags.largest))
