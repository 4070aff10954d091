"""Exact odds of the next hand, by counting the ordered six-card sequences off the top."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.baccarat.bets import Bet, most_detailed
from cardsim_parallel.casino.baccarat.codes import MOST_CARDS, RESULTS
from cardsim_parallel.casino.baccarat.rules import WINNERS
from cardsim_parallel.casino.baccarat.tables import POINTS, tables
from cardsim_parallel.casino.cards.text import DECK, RANK_OF, RANKS, cards_left, parse_cards
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.report.content import Page, Table, number, percent


def sequences(left: Ints, with_pairs: bool) -> Array:
    """How many sequences give each hand code, in Python integers, with `left` of each card."""
    by_points = np.bincount(POINTS[:DECK], weights=left).astype(np.int64)
    # An opening is both sides' first two cards by points, in either order within a side.
    two_cards = list(itertools.combinations_with_replacement(range(10), 2))
    openings = np.array([(*player, *banker) for player in two_cards for banker in two_cards])
    rows = np.arange(len(openings))
    rest = np.tile(by_points, (len(openings), 1))
    ways = np.ones(len(openings), object)
    for card in openings.T:
        ways *= rest[rows, card].astype(object)
        rest[rows, card] = np.maximum(rest[rows, card] - 1, 0)
    ways *= (1 + (openings[:, 0] != openings[:, 1])) * (1 + (openings[:, 2] != openings[:, 3]))

    # These counts stay below 2^53, so bincount's floating point is exact.
    draws = rest[:, :, None] * (rest[:, None, :] - np.eye(10, dtype=np.int64))
    results = tables().result_of[openings[:, :2].sum(1) % 10, openings[:, 2:].sum(1) % 10]
    places = (RESULTS * rows[:, None, None] + results).reshape(-1)
    endings = np.bincount(places, draws.reshape(-1), RESULTS * len(rows)).astype(np.int64)

    by_pairs = np.zeros((len(openings), 3, 3), object)
    by_pairs[:, 0, 0] = ways
    if with_pairs:
        _split_by_pairs(by_pairs, openings, left)
    places = np.flatnonzero(endings)
    opening, result = np.divmod(places, RESULTS)
    counts = np.zeros((9, RESULTS), object)
    for state, weights in enumerate(by_pairs.reshape(-1, 9).T):
        some = np.flatnonzero(weights.astype(bool)[opening])
        np.add.at(counts[state], result[some], weights[opening[some]] * endings[places[some]])
    return counts.reshape(-1)


def _split_by_pairs(by_pairs: Array, openings: Ints, left: Ints) -> None:
    """Share each opening's ways among the kinds of pair that its two sides can hold."""
    joint = [_pair_ways(np.flatnonzero(POINTS[:DECK] == points), left, 2) for points in range(10)]
    single = [_pair_ways(np.flatnonzero(POINTS[:DECK] == points), left, 1) for points in range(10)]
    unpaired = np.array([1, 0, 0], object)
    for row, (a, b, c, d) in enumerate(openings.tolist()):
        if (a == b or c == d) and (ways := by_pairs[row, 0, 0]):
            # Sides that draw on different piles, or only one of which pairs, are independent.
            sides = np.outer(single[a] if a == b else unpaired, single[c] if c == d else unpaired)
            shares = joint[a] if a == b == c == d else sides
            by_pairs[row] = shares * ways // shares.sum()


def _pair_ways(cards: Array, left: Ints, sides: int) -> Array:
    """Ordered ways to deal two of these cards to each side, by each side's kind of pair."""
    dealt = np.meshgrid(*[cards] * (2 * sides), indexing="ij", sparse=True)
    ways: Any = 1
    for i, card in enumerate(dealt):
        ways = ways * np.maximum(left[card] - sum(card == earlier for earlier in dealt[:i]), 0)
    kinds = [
        (RANK_OF[first] == RANK_OF[second]).astype(np.int64) + (first == second)
        for first, second in zip(dealt[::2], dealt[1::2], strict=True)
    ]
    counts = np.zeros((3,) * sides, np.int64)
    np.add.at(counts, tuple(np.broadcast_arrays(*kinds)), ways)
    return counts.astype(object)


def by_winner(hands: Array) -> dict[str, int]:
    by_result = hands.reshape(-1, RESULTS).sum(axis=0)
    return {name: int(by_result[tables().winner_of == i].sum()) for i, name in enumerate(WINNERS)}


@functools.lru_cache(maxsize=16)
def fresh_sequences(decks: int, with_pairs: bool) -> Array:
    return sequences(np.full(DECK, decks), with_pairs)


def shares(hands: Array) -> dict[str, float]:
    counts = by_winner(hands)
    return {name: count / sum(counts.values()) for name, count in counts.items()}


def exact_page(decks: int, bets: Sequence[Bet], removed_text: str) -> Page:
    needs = most_detailed(bet.needs for bet in bets)
    with error_context("--remove"):
        removed = parse_cards(removed_text, needs)
        left = cards_left(removed, decks)
        if left.sum() < MOST_CARDS:
            raise InputError(f"leaves {left.sum()} cards, and a hand may need {MOST_CARDS}")
    hands = sequences(left, needs != "values")
    counts = by_winner(hands)
    total = sum(counts.values())
    odds_by_bet = {bet.name: bet.odds(hands) for bet in bets}
    effects: dict[str, dict[str, float | None]] = {bet.name: {} for bet in bets}
    for rank, fewer in _one_card_fewer(left).items():
        after = None if fewer is None else sequences(fewer, needs != "values")
        for bet in bets:
            change = None if after is None else bet.odds(after).ev - odds_by_bet[bet.name].ev
            effects[bet.name][rank] = change
    data = {
        "decks": decks,
        "cards": int(left.sum()),
        "outcomes": {name: {"combinations": n, "share": n / total} for name, n in counts.items()},
        "bets": {
            name: odds._asdict() | {"effects_of_removal": effects[name]}
            for name, odds in odds_by_bet.items()
        },
    }
    shoe = (
        f"{decks} decks less {len(removed)} cards" if len(removed) else f"a fresh {decks}-deck shoe"
    )
    outcome_rows = [[name.title(), f"{n:,}", percent(n / total, 6)] for name, n in counts.items()]
    bet_rows = [
        [name, percent(-odds.ev), percent(odds.hit_rate), number(odds.sd, 4)]
        for name, odds in odds_by_bet.items()
    ]
    effect_rows = [
        [name, *(number(None if x is None else 100 * x, 4, "+") for x in changes.values())]
        for name, changes in effects.items()
    ]
    title = "Effect on each bet's return of removing one card, in percentage points"
    return Page(
        data,
        [
            f"Exact odds of the next hand from {shoe}",
            Table("", ["Outcome", "Combinations", "Share"], outcome_rows),
            Table("", ["Bet", "House edge", "Hit rate", "SD"], bet_rows),
            Table(title, ["Bet", *RANKS[:10]], effect_rows),
        ],
    )


def _one_card_fewer(left: Ints) -> dict[str, Ints | None]:
    """The shoe less one card of each value, from its fullest pile; None if that cannot be."""
    shoes: dict[str, Ints | None] = {}
    for rank, letter in enumerate(RANKS[:10]):
        piles = left * (POINTS[:DECK] == POINTS[rank])
        possible = piles.any() and left.sum() > MOST_CARDS
        shoes[letter] = left - (np.arange(DECK) == piles.argmax()) if possible else None
    return shoes
