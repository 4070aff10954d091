"""A bet's exact edge as a polynomial in the numbers of unseen cards, for millions of shoes.

A term says: if the next few cards are of these kinds, the bet wins so much more. For a pair at 11
to 1, the constant is -1, and each rank has a term of 12 for two cards of it. With `n` of that rank
among `N` unseen cards, the term is worth 12 x n / N x (n - 1) / (N - 1).

Terms that start with the same kinds share those factors, as the branches of a tree share a trunk.
"""

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.bets.bet import Bet, LinesByCards
from cardsim_parallel.casino.protect.edges_kernel import Polynomial

MAX_NODES = 100_000  # beyond this, the usual number of shoes takes more than a few minutes


def polynomial_of(bet: Bet) -> Polynomial | None:
    """None if it would be too long to be of use."""
    if (by_cards := bet.by_cards()) is None:
        return None
    kind_of, lines = _simplified(by_cards)
    pays, nodes = bet.line_pays[lines], dict[tuple[int, ...], int]()
    while pays.ndim:
        # Only where the last card changes the pay-off from its usual one does it need a term.
        usual = np.sort(pays, axis=-1)[..., pays.shape[-1] // 2]
        for kinds, gain in zip(*_terms(pays - usual[..., None]), strict=True):
            nodes[kinds] = gain
        pays = usual
        if len(nodes) > MAX_NODES:
            return None
    nodes = {term[:end]: 0 for term in nodes for end in range(1, len(term))} | nodes
    trunks = {node[:-1] for node in nodes}
    order = sorted(nodes, key=lambda node: (*node, len(kind_of)))  # branches before their trunk
    columns = [(len(x), x[-1], x.count(x[-1]) - 1, x in trunks) for x in order]
    depth, kind, repeats, has_branches = np.array(columns, np.uint8).reshape(-1, 4).T.copy()
    gains = np.array([nodes[node] / bet.ticks for node in order], float)
    return Polynomial(kind_of, depth, kind, repeats, has_branches, gains, int(pays) / bet.ticks)


def _simplified(by_cards: LinesByCards) -> LinesByCards:
    """Without the cards that the bet ignores, and with one kind for all that it finds alike."""
    kind_of, lines = by_cards
    for axis in reversed(range(lines.ndim)):
        if (lines == lines.take([0], axis)).all():
            lines = lines.take([0], axis).squeeze(axis)
    if not lines.ndim:
        return LinesByCards(0 * kind_of, lines)
    roles = [
        b"".join(lines.take(kind, axis).tobytes() for axis in range(lines.ndim))
        for kind in range(len(lines))
    ]
    examples, merged = np.unique([roles.index(role) for role in roles], return_inverse=True)
    new_kind: Bytes = merged.astype(np.uint8)
    return LinesByCards(new_kind[kind_of], lines[np.ix_(*[examples] * lines.ndim)])


def _terms(gains: Array) -> tuple[list[tuple[int, ...]], list[int]]:
    """Each set of kinds, sorted, with its gains added up over every order that it can come in."""
    places = np.nonzero(gains)
    kinds = np.sort(np.array(places, np.uint8), axis=0)
    sets, set_of = np.unique(np.ravel_multi_index(tuple(kinds), gains.shape), return_inverse=True)
    totals: Ints = np.zeros(len(sets), np.int64)
    np.add.at(totals, set_of, gains[places])
    kept = np.array(np.unravel_index(sets[totals != 0], gains.shape)).T
    return list(map(tuple, kept.tolist())), totals[totals != 0].tolist()
