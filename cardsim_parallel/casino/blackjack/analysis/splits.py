"""A split, resplits and all, as a signed sum of single hands.

While each hand is played by its own cards alone, the cards drawn to the other hands do not change
its expectation. What does is what resplitting reveals: which second cards matched the pair. The
knowledge "this one did not match" is "it was any card" less "it matched", and an unknown card can
be ignored. So every term is one hand, played with some extra cards of the pair's rank gone.

With no resplits each of the two hands has one term, with one extra card gone.
"""

import functools
import math
from collections import Counter

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.casino.blackjack.analysis.multisets import ACE, RANKS
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings

# The hands of a split that are priced apart. The first has the player's own bet, and each of the
# first two begins with a card that is known.
PLACES = range(3)
FIRST, SECOND, LATER = PLACES


def most_hands(rules: BlackjackSettings, rank: int) -> int:
    """Give the most hands that a pair of this rank can be split into."""
    if rank == ACE and not rules.resplit_aces:
        return min(rules.max_hands, 2)
    return rules.max_hands


def extra_cards(limit: int) -> range:
    """Give the numbers of extra cards that the terms of a split into `limit` hands have gone."""
    return range(1, 2 * limit - 2)


@functools.cache
def _split_terms(limit: int) -> tuple[Ints, Ints]:
    """Give the terms of a split into at most `limit` hands.

    Returns:
        By place and extra cards gone: the multiples of a hand whose second card is known not to
        match, and those of a hand with any second card.
    """
    unmatched = np.zeros((len(PLACES), 2 * limit), np.int64)
    unknown = np.zeros_like(unmatched)
    # The orders of second cards that lead to so many hands, so many of which did not match.
    orders = Counter({(2, 0): 1})
    for hands in range(2, limit + 1):
        for misses in range(hands + 1):
            ways = orders[hands, misses]
            if hands < limit and misses < hands:
                orders[hands + 1, misses] += ways
                orders[hands, misses + 1] += ways
                continue
            if not ways:
                continue
            # Hands get their second cards in turn, so the misses are those of the earliest.
            for hand in range(hands):
                if hand < misses:
                    multiples = unmatched
                    other_misses = misses - 1
                else:
                    multiples = unknown
                    other_misses = misses
                for matched in range(other_misses + 1):
                    signed = (-1) ** matched * ways * math.comb(other_misses, matched)
                    multiples[min(hand, LATER), hands - 1 + matched] += signed
    return unmatched, unknown


def split_weights(shoe: Floats, rank: int, limit: int) -> Floats:
    """Weigh the terms of a split of two cards of `rank`, into at most `limit` hands.

    Returns:
        Each hand's weight, by its place, the extra cards gone, its second card and the up card.
    """
    left = shoe[:, None] - np.eye(10)  # by rank and up card
    left[rank] -= 2
    cards = shoe.sum() - 3  # less the pair and the up card
    all_matched = np.ones(10)  # by up card: the chance that every second card so far has matched
    is_other_rank = np.array(RANKS) != rank
    unmatched, unknown = _split_terms(limit)
    weights = []
    for extra in extra_cards(limit):
        chances = left / max(cards, 1)
        multiples = unknown[:, extra, None] + unmatched[:, extra, None] * is_other_rank
        weights.append(all_matched * multiples[..., None] * chances)
        all_matched = all_matched * chances[rank]
        left[rank] -= 1
        cards -= 1
    return np.stack(weights, axis=1)
