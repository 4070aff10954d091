"""A split, resplits and all, as a signed sum of single hands.

While each hand is played by its own cards alone, the cards drawn to the other hands do not change
its expectation. What does is what resplitting reveals: which second cards matched the pair. The
knowledge "this one did not match" is "it was any card" less "it matched", and an unknown card can
be ignored. So every term is one hand, played with some extra cards of the pair's rank gone.

With no resplits there is one term: twice the hand, with one extra card gone.
"""

import functools
import math
from collections import Counter

import numpy as np

from cardsim_parallel.basics.arrays import Floats
from cardsim_parallel.casino.blackjack.analysis.hands import ACE, RANKS
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings


def most_hands(rules: BlackjackSettings, rank: int) -> int:
    """Give the most hands that a pair of this rank can be split into."""
    if rank == ACE and not rules.resplit_aces:
        return min(rules.max_hands, 2)
    return rules.max_hands


@functools.cache
def split_terms(limit: int) -> dict[int, tuple[int, int]]:
    """Give the terms of a split into at most `limit` hands.

    Returns:
        By extra cards gone: the multiples of a hand that is known not to match, and of any hand.
    """
    unmatched: Counter[int] = Counter()
    free: Counter[int] = Counter()
    # The orders of second cards that lead to so many hands, so many of which did not match.
    orders = Counter({(2, 0): 1})
    for hands in range(2, limit + 1):
        for misses in range(hands + 1):
            ways = orders[hands, misses]
            if hands < limit and misses < hands:
                orders[hands + 1, misses] += ways
                orders[hands, misses + 1] += ways
                continue
            for matched in range(misses + 1):
                signed = (-1) ** matched * ways
                extra = hands - 1 + matched
                free[extra] += signed * (hands - misses) * math.comb(misses, matched)
                unmatched[extra] += signed * misses * math.comb(max(misses - 1, 0), matched)
    terms = {}
    for extra in sorted(free):
        if unmatched[extra] or free[extra]:
            terms[extra] = (unmatched[extra], free[extra])
    return terms


def split_weights(shoe: Floats, rank: int, limit: int) -> dict[int, Floats]:
    """Weigh the terms of a split of two cards of `rank`, into at most `limit` hands.

    Returns:
        By extra cards gone: each hand's weight, by its second card and the up card.
    """
    left = shoe[:, None] - np.eye(10)  # by rank and up card
    left[rank] -= 2
    cards = shoe.sum() - 3  # less the pair and the up card
    all_matched = np.ones(10)  # by up card: the chance that every second card so far has matched
    is_other_rank = np.array(RANKS) != rank
    weights = {}
    terms = split_terms(limit)
    for extra in range(1, max(terms, default=0) + 1):
        chances = left / max(cards, 1)
        unmatched, free = terms.get(extra, (0, 0))
        multiples = free + np.where(is_other_rank, unmatched, 0)
        weights[extra] = all_matched * multiples[:, None] * chances
        all_matched = all_matched * chances[rank]
        left[rank] -= 1
        cards -= 1
    return {extra: weights[extra] for extra in terms}
