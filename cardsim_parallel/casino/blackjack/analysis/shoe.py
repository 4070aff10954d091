"""The exact value of every play of every hand, from one shoe."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Floats
from cardsim_parallel.casino.blackjack.analysis import hands
from cardsim_parallel.casino.blackjack.analysis.dealer_kernel import FINALS, dealer_totals
from cardsim_parallel.casino.blackjack.analysis.hands import ACE, COUNTS, PAIRS, RANKS, SIZE, TEN
from cardsim_parallel.casino.blackjack.analysis.policy import Choices, Policy
from cardsim_parallel.casino.blackjack.analysis.positions import positions_for
from cardsim_parallel.casino.blackjack.analysis.splits import most_hands, split_weights
from cardsim_parallel.casino.blackjack.codes import DOUBLE, HIT, PLAY_NAMES, SPLIT, STAND, SURRENDER
from cardsim_parallel.casino.blackjack.rules import blackjack_pays
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings

# By hand and dealer's total: how much that total takes of the 2 that a win would hand back.
_TAKEN = 1.0 + np.sign(FINALS - np.array([hand.total for hand in hands.TOTALS])[:, None])


class Values(NamedTuple):
    policy: Policy  # by which every later decision is made
    # By hand, up card and play: the round's net for a first bet of 1, with the dealer's blackjacks
    # counted in. Plays that the rules forbid have numbers too, which mean nothing.
    plays: Floats
    ev: float  # of a round, before any card is dealt


class ShoeAnalysis:
    """`shoe` may hold fractions of cards, as an average shoe does.

    A hole card that is peeked at is treated as drawn last, which changes no chance: a blackjack
    then takes the first bet alone, whatever was played.

    Inside, a position's worth is what a bet of 1 on it hands back: 2 for a win, 1 for a push, and
    nothing for a bust or a dealer's blackjack.
    """

    def __init__(self, rules: BlackjackSettings, choices: Choices, shoe: Floats) -> None:
        self.rules, self.choices, self.shoe = rules, choices, shoe
        self.positions = positions = positions_for(rules)
        shoes = shoe - positions.removals
        self._left = shoes[positions.gone]  # by position, with the up card still in it
        self._unseen = np.maximum(self._left.sum(axis=1, keepdims=True) - 1, 1)
        natural = np.zeros((len(positions.hand) + 1, 10))
        natural[:-1, [ACE, TEN]] = self._left[:, [TEN, ACE]] / self._unseen
        taken = np.einsum(
            "pf,pfu->pu", _TAKEN[positions.hand], dealer_totals(rules, shoes)[positions.gone]
        )
        taken[SIZE[positions.hand] == rules.charlie] = 0
        self._standing = np.vstack([2 * (1 - natural[:-1]) - taken, np.zeros(10)])
        # Positions that the shoe cannot give have no weight, but their wild values would add noise.
        self._standing[:-1][
            ((shoes <= 0) | (shoes.min(axis=1, keepdims=True) <= -1))[positions.gone]
        ] = 0
        # What another bet on a position costs: it is not lost to a blackjack, unless all bets are.
        self._stake = 1 - natural * (not rules.loses_every_bet)
        self.natural = natural[positions.unsplit]  # the dealer's chance of one, by hand and up card

    def values(self, policy: Policy | None = None) -> Values:
        """Without a policy, the best one is found.

        That plays a split hand as the same cards would be played unsplit, and resplits when it may.
        """
        positions, choices = self.positions, self.choices
        standing, hitting, best = self._standing, *np.zeros((2, *self._standing.shape))
        for level in positions.by_size:
            hand = positions.hand[level]
            hitting[level] = self._after_a_card(best, level)
            if policy:
                hits = policy.unsplit[hand] == HIT
            else:  # a Charlie has no positions after it, and so stands
                hits = hitting[positions.unsplit[hand]] > standing[positions.unsplit[hand]]
            best[level] = np.where(hits, hitting[level], standing[level])
        doubling = np.zeros_like(best)
        doubling[positions.by_size[-1]] = 2 * self._after_a_card(standing, positions.by_size[-1])

        def nets(positions: Array) -> Floats:
            """By position, up card and play; but not what a blackjack takes in any case."""
            stake = self._stake[positions]
            found = np.zeros((*stake.shape, len(PLAY_NAMES)))
            found[..., STAND] = standing[positions] - stake
            found[..., HIT] = hitting[positions] - stake
            found[..., DOUBLE] = doubling[positions] - 2 * stake
            return found

        plays = nets(positions.unsplit)
        if policy:
            after_split = policy.after_split
        else:
            after_split = _best(plays[hands.TWO_CARDS], choices.legal[choices.after_split])
            after_split[[ACE, TEN], [TEN, ACE]] = STAND  # as a natural would
        for rank in RANKS:
            weights = split_weights(self.shoe, rank, most_hands(self.rules, rank))
            for extra, weight in weights.items():
                split_hands = chosen(nets(positions.split[rank, extra]), after_split[rank])
                plays[PAIRS[rank], :, SPLIT] += (weight * split_hands).sum(axis=0)
        plays -= (1 - self._stake[positions.unsplit])[..., None]
        plays[..., SURRENDER] = -0.5 - 0.5 * self.natural * (not self.rules.surrenders_early)
        pays = float(blackjack_pays(self.rules))
        plays[hands.NATURAL, :, STAND] = pays * (1 - self.natural[hands.NATURAL])
        policy = policy or Policy(_best(plays, choices.legal[choices.unsplit]), after_split)
        return Values(policy, plays, float((self.dealt() * chosen(plays, policy.unsplit)).sum()))

    def dealt(self) -> Floats:
        """The chance of each two-card hand with each up card."""
        chances = np.zeros((hands.BUST + 1, 10))
        chances[0] = self.shoe / self.shoe.sum()
        for size in (0, 1):
            self._draw(chances, hands.of_size(size), 1)
        return np.where((SIZE == 2)[:, None], chances[:-1], 0)

    def held(self, policy: Policy) -> Floats:
        """The chance that a round comes to each hand with each up card, with no split."""
        chances = np.vstack([self.dealt(), np.zeros(10)])
        for size in range(2, SIZE.max()):
            level = hands.of_size(size)
            self._draw(chances, level, policy.unsplit[level] == HIT)
        return chances[:-1]

    def _draw(self, chances: Floats, level: Array, drawing: Array | int) -> None:
        """Add to `chances` the hands that those of `level` become, where they are `drawing`."""
        unseen = np.maximum(self.shoe.sum() - SIZE[level] - 1, 1)[:, None]
        for rank in RANKS:
            left = (self.shoe[rank] - COUNTS[level, rank])[:, None] - np.eye(10)[rank]
            chances[hands.AFTER[level, rank]] += chances[level] * drawing * left / unseen

    def _after_a_card(self, worth: Floats, level: slice) -> Floats:
        """The mean worth of the positions that one more card makes. The up card cannot come."""
        drawn = worth[self.positions.after[level]]  # by position, rank and up card
        total = np.einsum("pr,pru->pu", self._left[level], drawn) - drawn[:, RANKS, RANKS]
        return np.asarray(total / self._unseen[level])


def full_shoe(decks: int) -> Floats:
    return np.array([4.0 * decks] * 9 + [16.0 * decks])


def chosen(values: Floats, plays: Array) -> Floats:
    """From values whose last axis is the play, those of the given plays."""
    return np.asarray(np.take_along_axis(values, plays[..., None], axis=-1)[..., 0])


def _best(values: Floats, legal: Array) -> Array:
    return np.asarray(np.where(legal, values, -np.inf).argmax(axis=-1))
