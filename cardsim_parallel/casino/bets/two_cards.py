"""Conditions on a hand's first two cards, which both games have."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.casino.cards.text import (
    DECK,
    NO_SUIT,
    RANK_OF,
    SUIT_NAMES,
    TEN,
    card_words,
    spellings,
)
from cardsim_parallel.errors import InputError, excerpt

NO_PAIR, PAIR, PERFECT_PAIR = range(3)
PAIR_STATES = {False: [NO_PAIR], True: [PAIR, PERFECT_PAIR], "perfect": [PERFECT_PAIR]}

CARDS_IN_WORDS = {1: "one card", 2: "two cards", 3: "three cards"}

# By card.
RANK = RANK_OF[:DECK]
SUIT = np.arange(DECK) // 13
RED = np.isin(SUIT, [SUIT_NAMES.index("diamonds"), SUIT_NAMES.index("hearts")])
KINDS_OF_CARD: dict[str, Array] = {
    "any": np.ones(DECK, bool),
    "red": RED,
    "black": ~RED,
    "t": RANK >= TEN,  # as in tags, where faces count as T
    "0": RANK >= TEN,
    "face": RANK > TEN,
    **{name: np.equal(SUIT, suit) for suit, name in enumerate(SUIT_NAMES)},
    **{name.removesuffix("s"): np.equal(SUIT, suit) for suit, name in enumerate(SUIT_NAMES)},
}
# By first card and second card. The same rank makes a PAIR, and the same card a PERFECT_PAIR.
PAIR_STATE = np.equal.outer(RANK, RANK) + np.eye(DECK, dtype=np.int64)


def two_cards_hold(conditions: Mapping[str, Sequence[Any]], prefix: str = "") -> Array:
    """By first and second card: whether those conditions hold whose keys have this prefix."""
    holds = np.ones((DECK, DECK), bool)
    if not any(prefix + key in conditions for key in ("suited", "same_colour", "pair", "hand")):
        return holds
    for key, fact in {"suited": SUIT, "same_colour": RED}.items():
        is_same = np.equal.outer(fact, fact)
        allowed = conditions.get(prefix + key, (False, True))
        holds &= np.isin(is_same, allowed)

    pair_states = []
    for pair in conditions.get(f"{prefix}pair", (False, True)):
        pair_states += PAIR_STATES[pair]
    holds &= np.isin(PAIR_STATE, pair_states)

    matches = np.zeros_like(holds)
    for pattern in conditions.get(f"{prefix}hand", ["any any"]):
        one, other = cards_matching(pattern, 2)
        matches |= np.outer(one, other) | np.outer(other, one)
    return holds & matches


def cards_matching(pattern: str, count: int) -> list[Array]:
    """For each word of a pattern such as "Qh red", tell by card whether it stands for that card.

    The pattern must have `count` words.
    """
    spaced = pattern.replace("-", " ")
    if re.fullmatch("[2-9ATJQK]{2,3}", pattern.upper()):  # ranks run together, as in KQ or 777
        spaced = " ".join(pattern)
    words = card_words(spaced)
    all_known = all(word in KINDS_OF_CARD or word in spellings() for word in words)
    if len(words) != count or not all_known:
        raise InputError(
            f"{excerpt(pattern)} should be {CARDS_IN_WORDS[count]}; write a "
            "card (Qh), a rank (Q), a suit (hearts), red, black, face or any"
        )
    return [_cards_meant_by(word) for word in words]


def any_card_matching(patterns: Sequence[str]) -> Array:
    """By card: whether it is one that any of these patterns of one card stands for."""
    matches = np.zeros(DECK, bool)
    for pattern in patterns:
        matches |= cards_matching(pattern, 1)[0]
    return matches


def _cards_meant_by(word: str) -> Array:
    """By card: whether this word stands for it. The word is a kind of card, a card or a rank."""
    if word in KINDS_OF_CARD:
        return KINDS_OF_CARD[word]
    card = spellings()[word]
    if card < NO_SUIT:
        return np.equal(np.arange(DECK), card)
    return np.equal(RANK, card % 13)
