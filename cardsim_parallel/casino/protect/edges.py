"""A bet's exact edge as a polynomial in the numbers of unseen cards, for millions of shoes.

A term says: if the next few cards are of these kinds, the bet wins so much more. For a pair at 11
to 1, the constant is -1, and each rank has a term of 12 for two cards of it. With `n` of that rank
among `N` unseen cards, the term is worth 12 x n / N x (n - 1) / (N - 1).

Terms that start with the same kinds share those factors, as the branches of a tree share a trunk.
"""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes
from cardsim_parallel.casino.bets.bet import (
    Bet,
    LinesByCards,
    LinesByTerms,
    bits_of,
    members_of,
    repeats_in,
)
from cardsim_parallel.casino.cards.text import DECK
from cardsim_parallel.casino.protect.edges_kernel import Kinds, Polynomial

MAX_NODES = 100_000  # beyond this, the usual number of shoes takes more than a few minutes


def polynomial_of(bet: Bet, power: int = 1) -> Polynomial | None:
    """For the mean pay-off, or with a `power` of 2 its square. None if it would be too long."""
    by_cards, pays = bet.by_cards(), [pay**power for pay in bet.line_pays.tolist()]
    if by_cards is None:
        return None
    if isinstance(by_cards, LinesByTerms):
        found = _from_terms(by_cards, pays)
    else:
        found = _from_table(by_cards, pays)
    if len(found.gains) > MAX_NODES:
        return None
    sets, gains = found.sets, found.gains
    nodes = {term[:end]: 0 for term in gains for end in range(1, len(term))} | gains
    trunks = {node[:-1] for node in nodes}
    order = sorted(nodes, key=lambda node: (*node, len(sets)))  # branches before their trunk
    columns = [(len(x), x[-1], repeats_in([sets[k] for k in x]), x in trunks) for x in order]
    depth, of_set, repeats, has_branches = np.array(columns, np.uint8).reshape(-1, 4).T.copy()
    unit = bet.ticks**power
    worth = np.array([nodes[node] / unit for node in order], float)
    members = np.array([members_of(cards) for cards in sets]).reshape(-1, DECK)
    roles, kind_of = np.unique(members.T, axis=0, return_inverse=True)
    kinds = Kinds(kind_of.reshape(-1).astype(np.uint8), np.ascontiguousarray(roles, np.uint8))
    return Polynomial(kinds, depth, of_set, repeats, has_branches, worth, found.constant / unit)


class _Sum(NamedTuple):
    """A pay-off in ticks: the constant, plus each term's gain if the next cards are of its sets."""

    sets: list[int]  # with a bit for each card
    gains: dict[tuple[int, ...], int]  # by the places of a term's sets among those
    constant: int


def _from_terms(terms: LinesByTerms, pays: list[int]) -> _Sum:
    sets = sorted({cards for term in terms.times for cards in term})
    places, gains, loss = {cards: k for k, cards in enumerate(sets)}, {}, pays[-1]
    for term, by_line in terms.times.items():
        if gain := sum(times * (pays[line] - loss) for line, times in by_line.items()):
            gains[tuple(places[cards] for cards in term)] = gain
    return _Sum(sets, gains, loss)


def _from_table(by_cards: LinesByCards, line_pays: list[int]) -> _Sum:
    kind_of, lines = _simplified(by_cards)
    is_small = max(map(abs, line_pays)) < 2**50  # so that a term's many orders still fit 64 bits
    pays = np.array(line_pays, np.int64 if is_small else object)[lines, ...]
    gains: dict[tuple[int, ...], int] = {}
    while pays.ndim and len(gains) <= MAX_NODES:
        # Only where the last card changes the pay-off from its usual one does it need a term.
        usual = np.sort(pays, axis=-1)[..., pays.shape[-1] // 2]
        gains.update(zip(*_terms(pays - usual[..., None]), strict=True))
        pays = usual
    sets = [bits_of(kind_of == kind) for kind in range(kind_of.max() + 1)]
    return _Sum(sets, gains, int(pays.reshape(-1)[0]))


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
    totals = np.zeros(len(sets), gains.dtype)
    np.add.at(totals, set_of, gains[places])
    kept = np.array(np.unravel_index(sets[totals != 0], gains.shape)).T
    return list(map(tuple, kept.tolist())), totals[totals != 0].tolist()
