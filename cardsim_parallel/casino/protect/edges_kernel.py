"""Working out a polynomial of edges.py before every hand."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Floats
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.text import ALIKE
from cardsim_parallel.native.kernel import helper, kernel, require

LANES = 128  # states go through the tree side by side, which the compiler vectorises


class Kinds(NamedTuple):
    """The cards that a polynomial tells apart. The sets that its terms draw from may overlap."""

    kind_of: Bytes  # by card
    is_in_set: Bytes  # by kind and set


class Polynomial(NamedTuple):
    """A tree, with a node for each card of a term. Every node comes after its branches."""

    kinds: Kinds
    depth: Bytes  # by node, like the next four: which card of its term it is, from 1
    of_set: Bytes
    repeats: Bytes  # the earlier cards of the term that came from that set too
    has_branches: Bytes
    gain: Floats  # of the term that ends here
    constant: float


class Scratch(NamedTuple):
    """The kernel's working space. Each array has a column for each lane."""

    unseen: Floats  # by set
    chance: Floats  # of one particular card, after so many others
    sums: Floats  # by depth: the worth of the branches finished so far


def unseen_cards(cards: Bytes, seen: Seen, kind_of: Bytes, pack: Pack) -> Array:
    """How many of each kind are unseen, in a row for each hand, shoe after shoe."""
    require(seen.fits(cards))
    fresh = np.bincount(kind_of, weights=pack.fresh).astype(np.uint16)
    states = np.empty((seen.hands.sum(), len(fresh)), np.uint16)
    _unseen_cards(cards, seen, kind_of[ALIKE["suits"]], fresh, fresh.copy(), states)
    return states


@kernel
def _unseen_cards(
    cards: Bytes, seen: Seen, kind_of: Bytes, fresh: Array, left: Array, states: Array
) -> None:
    """Fill in `states`. `fresh` counts each kind in a full shoe, and `left` is working space."""
    state = 0
    for shoe in range(len(cards)):
        for kind in range(len(left)):
            left[kind] = fresh[kind]
        for card in cards[shoe, : seen.shown[shoe]]:
            left[kind_of[card]] -= 1
        gone = seen.burned[shoe]
        for size in seen.sizes[shoe, : seen.hands[shoe]]:
            for kind in range(len(left)):
                states[state, kind] = left[kind]
            for card in cards[shoe, gone : gone + seen.cards_of[size]]:
                left[kind_of[card]] -= 1
            gone = gone + seen.cards_of[size]
            state = state + 1


def exact_edges(polynomial: Polynomial, states: Array) -> Floats:
    """Work out the polynomial for each row of `states`, which counts the unseen cards by kind.

    The order of the arithmetic is fixed, and so is each result.
    """
    kinds, sets = polynomial.kinds.is_in_set.shape
    deepest = int(polynomial.depth.max(initial=0))
    require(states.shape[1] == kinds, polynomial.of_set.max(initial=0) < sets)
    scratch = Scratch(
        unseen=np.zeros((sets, LANES)),
        chance=np.zeros((deepest + 1, LANES)),
        sums=np.zeros((deepest + 1, LANES)),
    )
    edges = np.empty(len(states))
    _exact_edges(polynomial, states, scratch, edges)
    return edges


@kernel
def _exact_edges(polynomial: Polynomial, states: Array, scratch: Scratch, edges: Floats) -> None:
    for first in range(0, len(states), LANES):
        some = states[first : first + LANES]
        load_states(some, polynomial.kinds.is_in_set, scratch)
        for node in range(len(polynomial.depth)):
            depth = polynomial.depth[node]
            gain = polynomial.gain[node]
            unseen = scratch.unseen[polynomial.of_set[node]]
            repeats = float(polynomial.repeats[node])
            trunk = scratch.sums[depth - 1]
            branches = scratch.sums[depth]
            chance = scratch.chance[depth]
            if polynomial.has_branches[node]:
                for lane in range(LANES):
                    trunk[lane] += (unseen[lane] - repeats) * (gain + branches[lane] * chance[lane])
                    branches[lane] = 0.0
            else:
                for lane in range(LANES):
                    trunk[lane] += (unseen[lane] - repeats) * gain
        for lane in range(len(some)):
            worth = scratch.sums[0, lane] * scratch.chance[0, lane]
            edges[first + lane] = polynomial.constant + worth


@helper
def load_states(states: Array, is_in_set: Bytes, scratch: Scratch) -> None:
    """Make `scratch` ready for these states, one to a lane."""
    for card_set in range(len(scratch.unseen)):
        for lane in range(LANES):
            scratch.unseen[card_set, lane] = 0.0
        for kind in range(len(is_in_set)):
            if is_in_set[kind, card_set]:
                for lane in range(len(states)):
                    scratch.unseen[card_set, lane] += states[lane, kind]
    for lane in range(len(states)):
        total = 0.0
        for kind in range(states.shape[1]):
            total += states[lane, kind]
        for drawn in range(len(scratch.chance)):
            # Where the shoe has too few cards for a term, one of its factors is 0 anyway.
            scratch.chance[drawn, lane] = 1 / max(total - drawn, 1.0)
        scratch.sums[0, lane] = 0.0
