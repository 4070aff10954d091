"""The exact value of every play of every hand, from one shoe."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats
from cardsim_parallel.casino.blackjack.analysis import hands
from cardsim_parallel.casino.blackjack.analysis.dealer_kernel import FINALS, dealer_totals
from cardsim_parallel.casino.blackjack.analysis.hands import ACE, COUNTS, PAIRS, RANKS, SIZE, TEN
from cardsim_parallel.casino.blackjack.analysis.policy import Choices, Policy
from cardsim_parallel.casino.blackjack.analysis.positions import positions_for
from cardsim_parallel.casino.blackjack.analysis.splits import most_hands, split_weights
from cardsim_parallel.casino.blackjack.codes import DOUBLE, HIT, PLAY_NAMES, SPLIT, STAND, SURRENDER
from cardsim_parallel.casino.blackjack.rules import blackjack_pays
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings

_TOTALS = np.array([hand.total for hand in hands.TOTALS])
# By hand and dealer's total: how much that total takes of the 2 that a win would hand back.
_TAKEN = 1.0 + np.sign(FINALS - _TOTALS[:, None])


class Values(NamedTuple):
    policy: Policy  # by which every later decision is made
    # By hand, up card and play: the round's net for a first bet of 1, with the dealer's blackjacks
    # counted in. Plays that the rules forbid have numbers too, which mean nothing.
    plays: Floats
    ev: float  # of a round, before any card is dealt


class _Worth(NamedTuple):
    """What each play hands back for a first bet of 1, by position and up card."""

    standing: Floats
    hitting: Floats
    doubling: Floats  # only for hands of two cards


class ShoeAnalysis:
    """Works out exact chances and values for a round that is dealt from one shoe.

    `shoe` may hold fractions of cards, as an average shoe does.

    A hole card that is peeked at is treated as drawn last, which changes no chance: a blackjack
    then takes the first bet alone, whatever was played.

    Inside, a position's worth is what a bet of 1 on it hands back: 2 for a win, 1 for a push, and
    nothing for a bust or a dealer's blackjack.
    """

    def __init__(self, rules: BlackjackSettings, choices: Choices, shoe: Floats) -> None:
        self.rules = rules
        self.choices = choices
        self.shoe = shoe
        positions = positions_for(rules)
        self.positions = positions
        shoes = shoe - positions.removals
        self._left = shoes[positions.gone]  # by position, with the up card still in it
        self._unseen = np.maximum(self._left.sum(axis=1, keepdims=True) - 1, 1)
        # The dealer's chance of a blackjack, by position and up card. The last row is for a bust.
        natural = np.zeros((len(positions.hand) + 1, 10))
        natural[:-1, [ACE, TEN]] = self._left[:, [TEN, ACE]] / self._unseen
        self._standing = self._worth_of_standing(shoes, natural[:-1])
        # What another bet on a position costs: it is not lost to a blackjack, unless all bets are.
        if rules.loses_every_bet:
            self._stake = np.ones_like(natural)
        else:
            self._stake = 1 - natural
        self.natural = natural[positions.unsplit]  # the dealer's chance of one, by hand and up card

    def values(self, policy: Policy | None = None) -> Values:
        """Give the value of every play of every hand, where later plays follow `policy`.

        Without a policy, the best one is found. That plays a split hand as the same cards would be
        played unsplit, and resplits when it may.
        """
        choices = self.choices
        worth = self._worth_of_plays(policy)
        plays = self._nets(worth, self.positions.unsplit)
        if policy:
            after_split = policy.after_split
        else:
            after_split = _best(plays[hands.TWO_CARDS], choices.legal[choices.after_split])
            after_split[[ACE, TEN], [TEN, ACE]] = STAND  # as a natural would
        self._add_splits(plays, worth, after_split)

        lost_to_blackjack = 1 - self._stake[self.positions.unsplit]
        plays -= lost_to_blackjack[..., None]
        if self.rules.surrenders_early:
            plays[..., SURRENDER] = -0.5
        else:
            plays[..., SURRENDER] = -0.5 - 0.5 * self.natural
        pays = float(blackjack_pays(self.rules))
        plays[hands.NATURAL, :, STAND] = pays * (1 - self.natural[hands.NATURAL])

        if not policy:
            policy = Policy(_best(plays, choices.legal[choices.unsplit]), after_split)
        ev = (self.dealt() * chosen(plays, policy.unsplit)).sum()
        return Values(policy, plays, float(ev))

    def dealt(self) -> Floats:
        """Give the chance of each two-card hand with each up card."""
        chances = np.zeros((hands.BUST + 1, 10))
        chances[0] = self.shoe / self.shoe.sum()
        for size in (0, 1):
            self._draw(chances, hands.of_size(size), drawing=1)
        return np.where((SIZE == 2)[:, None], chances[:-1], 0)

    def held(self, policy: Policy) -> Floats:
        """Give the chance that a round comes to each hand with each up card, with no split."""
        chances = np.vstack([self.dealt(), np.zeros(10)])
        for size in range(2, SIZE.max()):
            level = hands.of_size(size)
            self._draw(chances, level, policy.unsplit[level] == HIT)
        return chances[:-1]

    def _worth_of_standing(self, shoes: Floats, natural: Floats) -> Floats:
        """Give the worth of standing, by position and up card, with a last row for a bust.

        Args:
            shoes: What each row of `positions.removals` leaves of the shoe.
            natural: The dealer's chance of a blackjack, by position and up card.
        """
        positions = self.positions
        dealer_chances = dealer_totals(self.rules, shoes)[positions.gone]
        # The axes are the position, the dealer's final total and the up card.
        taken = np.einsum("pf,pfu->pu", _TAKEN[positions.hand], dealer_chances)
        taken[SIZE[positions.hand] == self.rules.charlie] = 0
        standing = 2 * (1 - natural) - taken
        # Positions that the shoe cannot give have no weight, but their wild values would add noise.
        lacks_up_card = shoes <= 0
        lacks_hand = shoes.min(axis=1, keepdims=True) <= -1
        is_impossible = lacks_up_card | lacks_hand
        standing[is_impossible[positions.gone]] = 0
        return np.vstack([standing, np.zeros(10)])

    def _worth_of_plays(self, policy: Policy | None) -> _Worth:
        """Work back from the longest hands. Later cards are taken by `policy`, or else if best."""
        positions = self.positions
        standing = self._standing
        # By position and up card. `played_out` is the worth of whichever of the two is chosen.
        hitting = np.zeros(standing.shape)
        played_out = np.zeros(standing.shape)
        for level in positions.by_size:
            hand = positions.hand[level]
            hitting[level] = self._after_a_card(played_out, level)
            if policy:
                hits = policy.unsplit[hand] == HIT
            else:  # a Charlie has no positions after it, and so stands
                unsplit = positions.unsplit[hand]
                hits = hitting[unsplit] > standing[unsplit]
            played_out[level] = np.where(hits, hitting[level], standing[level])
        two_cards = positions.by_size[-1]
        doubling = np.zeros(standing.shape)
        doubling[two_cards] = 2 * self._after_a_card(standing, two_cards)
        return _Worth(standing, hitting, doubling)

    def _nets(self, worth: _Worth, positions: Array) -> Floats:
        """Give the nets of some positions, by position, up card and play.

        They leave out what a blackjack takes in any case. Splits and surrenders are left at 0.
        """
        stake = self._stake[positions]
        nets = np.zeros((*stake.shape, len(PLAY_NAMES)))
        nets[..., STAND] = worth.standing[positions] - stake
        nets[..., HIT] = worth.hitting[positions] - stake
        nets[..., DOUBLE] = worth.doubling[positions] - 2 * stake
        return nets

    def _add_splits(self, plays: Floats, worth: _Worth, after_split: Array) -> None:
        """Add to `plays` the net of splitting each pair, whose hands then play `after_split`."""
        for rank in RANKS:
            weights = split_weights(self.shoe, rank, most_hands(self.rules, rank))
            for extra, weight in weights.items():
                nets = self._nets(worth, self.positions.split[rank, extra])
                split_hands = chosen(nets, after_split[rank])
                plays[PAIRS[rank], :, SPLIT] += (weight * split_hands).sum(axis=0)

    def _draw(self, chances: Floats, level: Array, drawing: Array | int) -> None:
        """Add to `chances` the hands that some hands become with one more card.

        Args:
            chances: By hand and up card.
            level: The hands that may draw, all of one size.
            drawing: Whether each of them draws against each up card; or 1, if all do.
        """
        unseen = np.maximum(self.shoe.sum() - SIZE[level] - 1, 1)[:, None]
        for rank in RANKS:
            outside_hand = self.shoe[rank] - COUNTS[level, rank]
            left = outside_hand[:, None] - np.eye(10)[rank]  # less the up card, if of this rank
            chances[hands.AFTER[level, rank]] += chances[level] * drawing * left / unseen

    def _after_a_card(self, worth: Floats, level: slice) -> Floats:
        """Give the mean `worth` of what one more card makes of each position in `level`."""
        drawn = worth[self.positions.after[level]]  # by position, rank and up card
        with_up_card = np.einsum("pr,pru->pu", self._left[level], drawn)
        total = with_up_card - drawn[:, RANKS, RANKS]  # the up card itself cannot come
        return np.asarray(total / self._unseen[level])


def full_shoe(decks: int) -> Floats:
    """Give the number of cards of each rank in so many decks."""
    return np.array([4.0 * decks] * 9 + [16.0 * decks])


def chosen(values: Floats, plays: Array) -> Floats:
    """From values whose last axis is the play, those of the given plays."""
    return np.asarray(np.take_along_axis(values, plays[..., None], axis=-1)[..., 0])


def _best(values: Floats, legal: Array) -> Array:
    """From values whose last axis is the play, give the best of the legal plays."""
    return np.asarray(np.where(legal, values, -np.inf).argmax(axis=-1))
