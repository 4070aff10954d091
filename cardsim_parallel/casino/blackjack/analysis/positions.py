"""Every position that a round can reach: a hand, and the extra cards that a split has shown."""

import functools
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.blackjack.analysis import hands
from cardsim_parallel.casino.blackjack.analysis.hands import ACE, COUNTS, RANKS, SIZE
from cardsim_parallel.casino.blackjack.analysis.splits import most_hands, split_terms
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings


class Positions(NamedTuple):
    """They are numbered from the longest hands to the shortest. One past the last is a bust."""

    hand: Ints  # by position, like the next two
    after: Ints  # and by rank: the position that drawing it makes
    gone: Ints  # its row of `removals`
    removals: Ints  # the different sets of cards that positions take out of the shoe
    by_size: list[slice]  # the last is the hands of two cards
    unsplit: Ints  # by hand: its position
    split: dict[tuple[int, int], Ints]  # by the pair's rank and the extra cards; then second card


def positions_for(rules: BlackjackSettings) -> Positions:
    limits = tuple(most_hands(rules, rank) for rank in RANKS)
    return _positions(limits, rules.hit_split_aces, rules.charlie or int(SIZE.max()))


@functools.lru_cache(maxsize=4)
def _positions(limits: tuple[int, ...], hit_split_aces: bool, longest: int) -> Positions:
    splits = [(rank, extra) for rank in RANKS for extra in split_terms(limits[rank])]
    playable = (SIZE >= 2) & (longest >= SIZE)
    # Layer 0 is the hands that were not split. There is another for each of `splits`.
    layers: list[Array] = [playable]
    for rank, _ in splits:
        may_draw = rank != ACE or hit_split_aces
        layers.append(playable & (COUNTS[:, rank] > 0) & (may_draw | (SIZE == 2)))
    hand, layer = (x[::-1].copy() for x in np.nonzero(np.array(layers).T))
    numbers = np.full((len(layers), hands.BUST + 1), len(hand))
    numbers[layer, hand] = np.arange(len(hand))
    extras = np.array([0, *(extra * hands.KEYS[rank] for rank, extra in splits)])
    keys, gone = np.unique(hands.HAND_KEYS[hand] + extras[layer], return_inverse=True)
    ends = np.cumsum(np.bincount(SIZE[hand])[:1:-1]).tolist()
    return Positions(
        hand,
        numbers[layer[:, None], hands.AFTER[hand]],
        gone,
        hands.counts_of(keys),
        list(map(slice, [0, *ends], ends)),
        numbers[0, : hands.BUST],
        {x: numbers[i, hands.TWO_CARDS[x[0]]] for i, x in enumerate(splits, start=1)},
    )
