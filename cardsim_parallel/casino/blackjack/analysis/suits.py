"""The chances of the kinds of card, where a bonus tells apart cards of one value.

Given the values that are dealt, which cards of those values they are is a draw of its own. So the
solver works with values, and multiplies in these shares for a hand's first three cards.
"""

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints


def shares(left: Floats, rank_of: Ints) -> Floats:
    """Give each kind's share of the cards of its rank.

    Args:
        left: The cards of each kind, along the last axis. Cards that are gone, but whose kinds are
            not known, change no share and stay in this.
        rank_of: By kind.
    """
    is_same_rank = np.equal.outer(rank_of, rank_of)
    of_rank = left @ is_same_rank
    found = np.divide(left, of_rank, out=np.zeros(left.shape), where=of_rank > 0)
    return np.where(is_same_rank.sum(axis=0) == 1, 1.0, found)


def by_rank(by_kind: Floats, kind_shares: Floats, rank_of: Ints) -> Floats:
    """Average over the kinds of each rank.

    Args:
        by_kind: Its last two axes are the kind and the up card.
        kind_shares: What `shares` gives, in a shape that fits all its axes but the last.
    """
    if len(rank_of) == 10:
        return by_kind
    is_of_rank = np.equal.outer(np.arange(10), rank_of)
    return np.asarray((is_of_rank * kind_shares[..., None, :]) @ by_kind)
