"""How often a round comes to each hand."""

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats
from cardsim_parallel.casino.blackjack.analysis.multisets import COUNTS
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis
from cardsim_parallel.casino.blackjack.codes import PLAY_NAMES, SPLIT

STRAYING = 1e-4  # how often every other play is taken to be made, so that every hand comes


def held_unsplit(analysis: ShoeAnalysis, policy: Array) -> Floats:
    """Give the chance that a round comes to each hand with each up card, with no split."""
    return _followed(analysis, analysis.dealt(), np.eye(len(PLAY_NAMES))[policy])


def held_roughly(analysis: ShoeAnalysis, policy: Array) -> Floats:
    """Give a weight to each hand with each up card: about how often it comes, after splits too.

    Hands that the policy avoids get a small weight, so that a chart can learn to play them.
    """
    hands = analysis.hands
    made = np.eye(len(PLAY_NAMES))[policy] + STRAYING * hands.allowed
    dealt = analysis.dealt()
    splits = dealt * made[hands.by_size[0], :, SPLIT]
    of_kind = analysis.solver.graph.kinds.counts(analysis.solver.rules.pack.fresh)[1:]
    starts = dealt.copy()
    for kind, pair in enumerate(hands.dealt.diagonal()):
        with_second_card = np.outer(of_kind / of_kind.sum(), splits[pair])
        for split_hands in hands.split[:, kind]:  # one with the player's bet, and one added
            np.add.at(starts, split_hands, with_second_card)
    return _followed(analysis, starts, made)


def _followed(analysis: ShoeAnalysis, starts: Floats, made: Floats) -> Floats:
    """Follow hands through the cards that they take. Gives their chances by hand and up card.

    Args:
        starts: The chances of the hands of two cards.
        made: By hand, up card and play: the chance that the play is made.
    """
    hands = analysis.hands
    chances = np.zeros((hands.bust + 1, 10))
    chances[: len(starts)] = starts
    for level in hands.by_size:
        rank_of = hands.rank_of[:10]
        shares: Floats = np.ones(10)
        if level.start == 0:  # only the third card's suit can still matter
            rank_of = hands.rank_of
            shares = analysis.third_card_shares
        outside = analysis.shoe - COUNTS[hands.multiset[level]]
        unseen = np.maximum(outside.sum(axis=1) - 1, 1)
        # By hand, card and up card. The up card itself cannot come.
        left = outside[:, rank_of, None] - np.eye(10)[rank_of]
        of_card = left * shares[..., None] / unseen[:, None, None]
        for play, after in hands.after.items():
            drawing = chances[level] * made[level, :, play]
            if drawing.any():
                places = after[level, : len(rank_of), None] * 10 + np.arange(10)
                weights = drawing[:, None] * of_card
                added = np.bincount(places.reshape(-1), weights.reshape(-1), chances.size)
                chances += added.reshape(chances.shape)
    return chances[:-1]
