"""A bet's exact edge as a polynomial in the numbers of unseen cards, for millions of shoes.

A term says: if the next few cards are of these kinds, the bet wins so much more. For a pair at 11
to 1, the constant is -1, and each rank has a term of 12 for two cards of it. With `n` of that rank
among `N` unseen cards, the term is worth 12 x n / N x (n - 1) / (N - 1).

Terms that start with the same kinds share those factors, as the branches of a tree share a trunk.
"""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes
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
    """Give the polynomial for a bet's mean pay-off; with a `power` of 2, for its mean square.

    Gives None if it would be too long.
    """
    by_cards = bet.by_cards()
    pays = [pay**power for pay in bet.line_pays.tolist()]
    if by_cards is None:
        return None
    if isinstance(by_cards, LinesByTerms):
        found = _from_terms(by_cards, pays)
    else:
        found = _from_table(by_cards, pays)
    if len(found.gains) > MAX_NODES:
        return None
    return _as_tree(found, unit=bet.ticks**power)


class _Sum(NamedTuple):
    """A pay-off in ticks: the constant, plus each term's gain if the next cards are of its sets."""

    sets: list[int]  # with a bit for each card
    gains: dict[tuple[int, ...], int]  # by the places of a term's sets among those
    constant: int


def _as_tree(pay_off: _Sum, unit: int) -> Polynomial:
    """Lay a sum's terms out as a tree, with their gains divided by `unit`."""
    sets = pay_off.sets
    gain_of = dict(pay_off.gains)  # by node: a term, or the start of one
    for term in pay_off.gains:
        for end in range(1, len(term)):
            gain_of.setdefault(term[:end], 0)
    trunks = {node[:-1] for node in gain_of}
    # No set has the place len(sets), so a trunk sorts after all of its branches.
    nodes = sorted(gain_of, key=lambda node: (*node, len(sets)))

    repeats = []
    for node in nodes:
        repeats.append(repeats_in([sets[place] for place in node]))
    return Polynomial(
        kinds=_kinds(sets),
        depth=np.array([len(node) for node in nodes], np.uint8),
        of_set=np.array([node[-1] for node in nodes], np.uint8),
        repeats=np.array(repeats, np.uint8),
        has_branches=np.array([node in trunks for node in nodes], np.uint8),
        gain=np.array([gain_of[node] / unit for node in nodes], float),
        constant=pay_off.constant / unit,
    )


def _kinds(sets: list[int]) -> Kinds:
    """Sort the cards into kinds. Cards of one kind are in just the same sets."""
    members = np.array([members_of(cards) for cards in sets]).reshape(-1, DECK)  # by set and card
    is_in_set, kind_of = np.unique(members.T, axis=0, return_inverse=True)
    return Kinds(kind_of.reshape(-1).astype(np.uint8), np.ascontiguousarray(is_in_set, np.uint8))


def _from_terms(terms: LinesByTerms, pays: list[int]) -> _Sum:
    """Give the pay-off of a bet whose lines are terms already. The last of `pays` is for a loss."""
    distinct: set[int] = set()
    for term in terms.times:
        distinct.update(term)
    sets = sorted(distinct)
    place_of = {cards: place for place, cards in enumerate(sets)}
    loss = pays[-1]
    gains = {}
    for term, by_line in terms.times.items():
        gain = sum(times * (pays[line] - loss) for line, times in by_line.items())
        if gain:
            places = tuple(place_of[cards] for cards in term)
            gains[places] = gain
    return _Sum(sets, gains, loss)


def _from_table(by_cards: LinesByCards, line_pays: list[int]) -> _Sum:
    """Give the pay-off of a bet whose lines are in a table, with an axis for each card."""
    kind_of, lines = _simplified(by_cards)
    if max(map(abs, line_pays)) < 2**50:  # so that a term's many orders still fit 64 bits
        pay_of_line = np.array(line_pays, np.int64)
    else:
        pay_of_line = np.array(line_pays, object)
    pays = pay_of_line[lines, ...]  # the dots keep it an array even if it has no axes
    gains: dict[tuple[int, ...], int] = {}
    while pays.ndim and len(gains) <= MAX_NODES:
        # Only where the last card changes the pay-off from its usual one does it need a term.
        middle = pays.shape[-1] // 2
        usual = np.sort(pays, axis=-1)[..., middle]
        gains |= _terms(pays - usual[..., None])
        pays = usual
    sets = [bits_of(kind_of == kind) for kind in range(kind_of.max() + 1)]
    return _Sum(sets, gains, int(pays.reshape(-1)[0]))


def _simplified(by_cards: LinesByCards) -> LinesByCards:
    """Drop the cards that the bet ignores, and make one kind of all that it finds alike."""
    kind_of, lines = by_cards
    for axis in reversed(range(lines.ndim)):
        with_first_kind = lines.take([0], axis)
        if (lines == with_first_kind).all():
            lines = with_first_kind.squeeze(axis)
    if not lines.ndim:
        return LinesByCards(np.zeros_like(kind_of), lines)

    # A kind's role is the lines that it gives, as each of the cards in turn.
    roles = []
    for kind in range(len(lines)):
        by_axis = [lines.take(kind, axis).tobytes() for axis in range(lines.ndim)]
        roles.append(b"".join(by_axis))
    first_alike = [roles.index(role) for role in roles]
    kept_kinds, merged = np.unique(first_alike, return_inverse=True)
    new_kind: Bytes = merged.astype(np.uint8)
    for axis in range(lines.ndim):
        lines = lines.take(kept_kinds, axis)
    return LinesByCards(new_kind[kind_of], lines)


def _terms(gains: Array) -> dict[tuple[int, ...], int]:
    """Give each set of kinds, sorted, with its gains added up over every order that it can come in.

    `gains` has an axis for each card. Sets whose gains add up to 0 are left out.
    """
    places = np.nonzero(gains)
    sorted_kinds = np.sort(np.array(places, np.uint8), axis=0)
    sorted_places = np.ravel_multi_index(tuple(sorted_kinds), gains.shape)
    sets, set_of = np.unique(sorted_places, return_inverse=True)
    totals = np.zeros(len(sets), gains.dtype)
    np.add.at(totals, set_of, gains[places])
    is_kept = totals != 0
    kept_kinds = np.array(np.unravel_index(sets[is_kept], gains.shape)).T
    terms = [tuple(kinds) for kinds in kept_kinds.tolist()]
    return dict(zip(terms, totals[is_kept].tolist(), strict=True))
