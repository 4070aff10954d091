"""Exact odds of the next hand, by counting the ordered six-card sequences off the top."""

import functools
from collections.abc import Sequence

import numpy as np

from cardsim_parallel.basics.arrays import Ints
from cardsim_parallel.casino.baccarat.bets import SHARED_CODES
from cardsim_parallel.casino.baccarat.codes import MOST_CARDS
from cardsim_parallel.casino.baccarat.lines import add_by, ways_by_result
from cardsim_parallel.casino.baccarat.rules import WINNERS
from cardsim_parallel.casino.baccarat.tables import tables
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.exact import (
    Effects,
    bet_tables,
    effect_of_removing,
    effects_by_rank,
    exact_bet,
)
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.text import DECK, POINTS, RANKS, most_detailed, parse_cards
from cardsim_parallel.content import Page, Table, percent
from cardsim_parallel.errors import InputError, error_context


def by_winner(left: Ints) -> dict[str, int]:
    """How many sequences each side wins, with `left` of each card."""
    ways = add_by(tables().winner_of, ways_by_result(left), len(WINNERS))
    return dict(zip(WINNERS, ways, strict=True))


@functools.lru_cache(maxsize=16)
def fresh_shares(decks: int) -> dict[str, float]:
    """Each winner's chance on the first hand of a full shoe."""
    counts = by_winner(np.full(DECK, decks))
    total = sum(counts.values())
    return {name: count / total for name, count in counts.items()}


def exact_page(decks: int, bets: Sequence[Bet], removed_text: str) -> Page:
    """Give the odds of each winner and each bet, once the cards in `removed_text` are gone."""
    with error_context("--remove"):
        removed = parse_cards(removed_text, most_detailed(bet.needs for bet in bets))
        left = Pack(decks).less(removed)
        if left.sum() < MOST_CARDS:
            raise InputError(f"leaves {left.sum()} cards, and a hand may need {MOST_CARDS}")
    counts = by_winner(left)
    total = sum(counts.values())
    priced = [exact_bet(bet, left, _effects(bet, left)) for bet in bets]
    data = {
        "decks": decks,
        "cards": int(left.sum()),
        "outcomes": {name: {"combinations": n, "share": n / total} for name, n in counts.items()},
        "bets": {bet.name: figures for bet, figures in priced},
    }
    if len(removed):
        shoe = f"{decks} decks less {len(removed)} cards"
    else:
        shoe = f"a fresh {decks}-deck shoe"
    rows = [[name.title(), f"{n:,}", percent(n / total, 6)] for name, n in counts.items()]
    outcomes = Table("", ["Outcome", "Combinations", "Share"], rows)
    return Page(data, [f"Exact odds of the next hand from {shoe}", outcomes, *bet_tables(priced)])


def _effects(bet: Bet, left: Ints) -> Effects:
    """Find the effect on a bet of removing one card of each rank from those `left`.

    Where no rank or suit is special, one card stands for its value: that of the fullest pile.
    """
    can_spare_a_card = left.sum() > MOST_CARDS
    if bet.histogram != SHARED_CODES and can_spare_a_card:
        return effects_by_rank(bet, left)
    effects: Effects = {}
    for rank, letter in enumerate(RANKS[:10]):
        has_this_value = POINTS[:DECK] == POINTS[rank]
        piles = np.where(has_this_value, left, 0)
        if piles.any() and can_spare_a_card:
            effects[letter] = effect_of_removing(int(piles.argmax()), bet, left)
        else:
            effects[letter] = None
    return effects
