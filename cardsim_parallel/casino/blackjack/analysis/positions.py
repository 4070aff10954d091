"""Every position that a round can reach: a hand, and the extra cards that a split has shown."""

import functools
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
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
    """Give the positions that a round can reach under these rules."""
    limits = tuple(most_hands(rules, rank) for rank in RANKS)
    longest = rules.charlie or int(SIZE.max())
    return _positions(limits, rules.hit_split_aces, longest)


@functools.lru_cache(maxsize=4)
def _positions(limits: tuple[int, ...], hit_split_aces: bool, longest: int) -> Positions:
    """List and number the positions.

    Args:
        limits: By rank, the most hands that a pair can be split into.
        longest: The most cards that a hand can hold.
    """
    playable = (SIZE >= 2) & (longest >= SIZE)
    # Layer 0 is the hands that were not split. There is another for each rank that is split and
    # each number of extra cards of that rank.
    layers: list[Array] = [playable]  # whether each hand is in it
    extra_keys = [0]  # by layer: its extra cards, as a multiset
    layer_of_split = {}
    for rank in RANKS:
        reachable = playable & (COUNTS[:, rank] > 0)
        if rank == ACE and not hit_split_aces:
            reachable &= SIZE == 2
        for extra in split_terms(limits[rank]):
            layer_of_split[rank, extra] = len(layers)
            layers.append(reachable)
            extra_keys.append(extra * hands.KEYS[rank])

    # Hands are numbered from the shortest, and positions from the longest.
    hand, layer = np.nonzero(np.array(layers).T)
    hand = hand[::-1].copy()
    layer = layer[::-1].copy()
    bust = len(hand)
    numbers = np.full((len(layers), hands.BUST + 1), bust)  # by layer and hand: its position
    numbers[layer, hand] = np.arange(len(hand))

    gone_keys = hands.HAND_KEYS[hand] + np.array(extra_keys)[layer]
    removal_keys, gone = np.unique(gone_keys, return_inverse=True)
    split = {}
    for (rank, extra), split_layer in layer_of_split.items():
        split[rank, extra] = numbers[split_layer, hands.TWO_CARDS[rank]]
    return Positions(
        hand=hand,
        after=numbers[layer[:, None], hands.AFTER[hand]],
        gone=gone,
        removals=hands.counts_of(removal_keys),
        by_size=_slices_by_size(SIZE[hand]),
        unsplit=numbers[0, : hands.BUST],
        split=split,
    )


def _slices_by_size(sizes: Ints) -> list[slice]:
    """Give the stretch of positions with each number of cards, from the most down to two."""
    positions_of_size = np.bincount(sizes).tolist()
    slices = []
    start = 0
    for length in reversed(positions_of_size[2:]):
        slices.append(slice(start, start + length))
        start += length
    return slices
