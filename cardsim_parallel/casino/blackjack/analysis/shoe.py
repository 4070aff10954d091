"""The exact value of every play of every hand, from one shoe."""

import itertools
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats, Ints
from cardsim_parallel.casino.blackjack.analysis import suits
from cardsim_parallel.casino.blackjack.analysis.dealer_kernel import dealer_totals
from cardsim_parallel.casino.blackjack.analysis.multisets import ACE, RANKS, TEN
from cardsim_parallel.casino.blackjack.analysis.positions import Level
from cardsim_parallel.casino.blackjack.analysis.solver import Solver
from cardsim_parallel.casino.blackjack.analysis.splits import (
    FIRST,
    LATER,
    SECOND,
    most_hands,
    split_weights,
)
from cardsim_parallel.casino.blackjack.codes import DOUBLE, PLAY_NAMES, SPLIT, STAND, SURRENDER


class Values(NamedTuple):
    policy: Array  # by which every later decision is made
    # By hand, up card and play: its net for a first bet of 1, with the dealer's blackjacks counted
    # in. Plays that the rules forbid have numbers too, which mean nothing.
    plays: Floats
    ev: float  # of a round, before any card is dealt


class ShoeAnalysis:
    """Works out exact chances and values for a round that is dealt from one shoe.

    A hole card that is peeked at is treated as drawn last, which changes no chance: a blackjack
    then takes the first bet alone, whatever was played.

    Inside, a position's *worth* is what it hands back, less any money that is yet to be put on it.
    A blackjack that takes only the first bet counts for nothing in that.

    Args:
        solver: For the rules.
        shoe: The cards of each rank. It may hold fractions of cards, as an average shoe does.
        kinds: The cards of each kind, as `suits.shares` takes them. By default, a full shoe's.
    """

    def __init__(self, solver: Solver, shoe: Floats, kinds: Ints | None = None) -> None:
        self.solver = solver
        self.hands = solver.hands
        positions = solver.positions
        self.positions = positions
        self.shoe = shoe
        if kinds is None:
            kinds = solver.graph.kinds.counts(solver.rules.pack.fresh)
        self._kinds = kinds[1:].astype(float)
        self._one_of = np.eye(len(self._kinds))
        self.third_card_shares = self._shares(self._kinds - self._kinds_held())

        shoes = shoe - positions.removals
        self._left = shoes[positions.gone]  # by position, with the up card still in it
        self._unseen = np.maximum(self._left.sum(axis=1, keepdims=True) - 1, 1)
        # The dealer's chance of a blackjack, by position and up card.
        self._natural = np.zeros((positions.bust, 10))
        self._natural[:, [ACE, TEN]] = self._left[:, [TEN, ACE]] / self._unseen
        self.natural = self._natural[positions.alone]  # by hand and up card
        # What another bet on a position costs: it is not lost to a blackjack, unless all bets are.
        if solver.rules.loses_every_bet:
            self._cost = np.ones_like(self._natural)
        else:
            self._cost = 1 - self._natural
        self._standing = self._worth_of_standing(shoes)

    def values(self, policy: Array | None = None, every_split: bool = True) -> Values:
        """Give the value of every play of every hand, where later plays follow `policy`.

        Without a policy, the best one is found. That plays a split hand as if the other hands'
        cards were unseen, and resplits when it may.

        Without `every_split`, only the splits that `policy` makes are priced, which is quicker.
        """
        hands = self.hands
        positions = self.positions
        finds_best = policy is None
        if policy is None:
            policy = np.zeros((hands.bust, 10), np.int64)
        plays = np.zeros((hands.bust, 10, len(PLAY_NAMES)))
        # By position and up card, as the policy plays it. The last row is for a bust.
        worth = np.zeros((positions.bust + 1, 10))
        for size, level in zip(reversed(hands.by_size), reversed(positions.levels), strict=True):
            options = self._options(level, worth)
            alone = positions.alone[size] - level.stretch.start
            for play, option in options.items():
                plays[size, :, play] = option[alone]
            if finds_best:
                policy[size] = _best(plays[size], hands.allowed[size])
            if finds_best and size.start == 0 and self.solver.rules.is_ordinary:
                # As in published analyses, a split ace with a ten is played as a natural would be.
                policy[hands.split[:, [ACE, TEN], [TEN, ACE]]] = STAND
            played = policy[positions.hand[level.stretch]]
            for play, option in options.items():
                np.copyto(worth[level.stretch], option, where=played == play)

        plays -= (self.solver.own[:, None] * self._cost[positions.alone])[..., None]
        for rank in RANKS:
            kinds = hands.kinds_of(rank)
            if every_split or (policy[hands.dealt[kinds[:, None], kinds]] == SPLIT).any():
                self._price_splits(rank, policy, worth, plays)
        plays += self.natural[..., None] * self.solver.first_bet
        if finds_best:  # now that splits have their values, and early surrenders theirs
            policy[hands.dealt] = _best(plays[hands.dealt], hands.allowed[hands.dealt])
        two_cards = hands.by_size[0]
        ev = (self.dealt() * chosen(plays[two_cards], policy[two_cards])).sum()
        return Values(policy, plays, float(ev))

    def dealt(self) -> Floats:
        """Give the chance of being dealt each hand of two cards, with each up card."""
        rank_of = self.hands.rank_of
        is_up = np.eye(10)[rank_of]  # by kind and up card
        cards = self.shoe.sum()
        of_first = (self.shoe[rank_of, None] - is_up) / (cards - 1)
        is_same_rank = np.equal.outer(rank_of, rank_of)[..., None]
        of_second = (self.shoe[rank_of, None] - is_up - is_same_rank) / (cards - 2)
        of_kinds = self._shares(self._kinds)[:, None] * self._shares(self._kinds - self._one_of)
        # By first kind, second kind and up card.
        of_deal = self.shoe / cards * of_first[:, None] * of_second * of_kinds[..., None]
        chances = np.zeros((self.hands.by_size[0].stop, 10))
        np.add.at(chances, self.hands.dealt, of_deal)
        return chances

    def _shares(self, kinds: Floats) -> Floats:
        return suits.shares(kinds, self.hands.rank_of)

    def _kinds_held(self) -> Floats:
        """By hand of two cards, and kind: how many such cards it holds."""
        holdings = self.solver.graph.holdings.items
        two_cards = self.hands.holding[self.hands.by_size[0]]
        kinds = np.array([holdings[holding].kinds for holding in two_cards]) - 1
        return np.asarray(self._one_of[kinds].sum(axis=1))

    def _worth_of_standing(self, shoes: Floats) -> Floats:
        """Give the worth of standing, by position and up card.

        Args:
            shoes: What each row of `positions.removals` leaves of the shoe.
        """
        positions = self.positions
        dealer_chances = dealer_totals(self.solver.rules, shoes)
        standing = np.empty((positions.bust, 10))
        for level in positions.levels:  # a level at a time takes less memory
            at = level.stretch
            endings = self.solver.standing[positions.hand[at]]
            # The axes are the position, the up card and the dealer's final score.
            chances = dealer_chances[positions.gone[at]]
            if (endings == endings[:, :1]).all():  # no bonus asks about the up card: much quicker
                taken = np.einsum("pf,pfu->pu", self.solver.taken[endings[:, 0]], chances)
            else:
                taken = np.einsum("puf,pfu->pu", self.solver.taken[endings], chances)
            standing[at] = self._if_dealer_busts(endings, at) - taken
        # Positions that the shoe cannot give have no weight, but their wild values would add noise.
        lacks_up_card = shoes <= 0
        lacks_hand = shoes.min(axis=1, keepdims=True) <= -1
        is_impossible = lacks_up_card | lacks_hand
        standing[is_impossible[positions.gone]] = 0
        return standing

    def _if_dealer_busts(self, endings: Ints, at: slice | Ints) -> Floats:
        """Give the worth of some positions' endings, were the dealer always to bust if able."""
        natural = self._natural[at]
        worth = self.solver.on_bust[endings] * (1 - natural)
        if self.solver.rules.loses_every_bet:
            worth += self.solver.on_blackjack[endings] * natural
        return np.asarray(worth)

    def _options(self, level: Level, worth: Floats) -> dict[int, Floats]:
        """By play: the worth of a level's positions, from the `worth` of the longer ones."""
        at = level.stretch
        hand = self.positions.hand[at]
        options = {STAND: self._standing[at]}
        if self.hands.allowed[hand[0] : hand[-1] + 1, :, SURRENDER].any():
            options[SURRENDER] = self._if_dealer_busts(self.solver.giving_up[hand], at)
        for play, after in level.after.items():
            drawn = worth[after]
            if level is self.positions.levels[0]:
                drawn = suits.by_rank(drawn, self.third_card_shares[hand], self.hands.rank_of)
            options[play] = self._after_drawing(play, drawn, at)
        return options

    def _after_drawing(self, play: int, drawn: Floats, at: slice | Ints) -> Floats:
        """Give the worth of hitting or doubling some positions, by position and up card.

        Args:
            drawn: By position, rank and up card: the worth of what that card makes of it.
            at: The positions.
        """
        with_up_card = np.einsum("pr,pru->pu", self._left[at], drawn)
        total = with_up_card - drawn[:, RANKS, RANKS]  # the up card itself cannot come
        worth = total / self._unseen[at]
        if play == DOUBLE:
            worth -= self.solver.to_double[self.positions.hand[at], None] * self._cost[at]
        return np.asarray(worth)

    def _price_splits(self, rank: int, policy: Array, worth: Floats, plays: Floats) -> None:
        """Enter in `plays` the net of splitting each pair of this rank."""
        limit = most_hands(self.solver.rules, rank)
        if limit == 1:
            return
        weights = split_weights(self.shoe, rank, limit)
        kinds = self.hands.kinds_of(rank)
        for one, other in itertools.combinations_with_replacement(kinds.tolist(), 2):
            left = self._kinds - self._one_of[one] - self._one_of[other]
            # Either card is as likely to begin the first hand. Later hands begin with unknown ones.
            starts = []
            for kind in {one, other}:
                chance = 1 / len({one, other})
                starts += [(FIRST, kind, left, chance), (SECOND, kind, left, chance)]
            if limit > 2:
                for kind, chance in zip(kinds, self._shares(left)[kinds], strict=True):
                    starts.append((LATER, kind, left - self._one_of[kind], chance))
            net = np.zeros(10)
            for place, kind, left_after, chance in starts:
                positions = self.positions.split[rank][:, int(place != FIRST), kind]
                nets = self._nets_of_split_hands(positions, left_after, policy, worth)
                net += chance * (weights[place] * nets).sum(axis=(0, 1))
            plays[self.hands.dealt[one, other], :, SPLIT] = net

    def _nets_of_split_hands(
        self, positions: Array, left: Floats, policy: Array, worth: Floats
    ) -> Floats:
        """Give the nets of hands that begin with one card, by extra cards, second rank and up card.

        Args:
            positions: By extra cards and the second card's kind.
            left: The cards of each kind, before that second card.
        """
        rank_of = self.hands.rank_of
        at = positions.reshape(-1)
        hand = self.positions.hand[at]
        nets = worth[at]
        if len(rank_of) > 10:  # then the pair's own cards change the third card's shares
            third_card_shares = np.tile(self._shares(left - self._one_of), (len(positions), 1))
            for play, after in self.positions.levels[0].after.items():
                drawn = suits.by_rank(worth[after[at]], third_card_shares, rank_of)
                np.copyto(nets, self._after_drawing(play, drawn, at), where=policy[hand] == play)
        nets -= self.solver.own[hand, None] * self._cost[at]
        return suits.by_rank(nets.reshape(*positions.shape, 10), self._shares(left), rank_of)


def chosen(values: Floats, plays: Array) -> Floats:
    """From values whose last axis is the play, those of the given plays."""
    return np.asarray(np.take_along_axis(values, plays[..., None], axis=-1)[..., 0])


def _best(values: Floats, allowed: Array) -> Array:
    """From values whose last axis is the play, give the best of the plays allowed."""
    return np.asarray(np.where(allowed, values, -np.inf).argmax(axis=-1))
