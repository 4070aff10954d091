"""Cards as numbers and as text.

A card is `13 * suit + rank`, with ranks A23456789TJQK and suits cdhs counted from 0. Two further
"suits" hold what files may give: a rank alone, and a card known only to be worth ten.
"""

import functools
import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.errors import InputError, excerpt

RANKS = "A23456789TJQK"
SUITS = "cdhs"
RANK_NAMES = [
    "ace",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "jack",
    "queen",
    "king",
]
SUIT_NAMES = ["clubs", "diamonds", "hearts", "spades"]
DECK = 52
MAX_DECKS = 1000
TEN = RANKS.index("T")
NO_SUIT = DECK
ANY_TEN = NO_SUIT + 13 + TEN

CODES = np.arange(ANY_TEN + 1, dtype=np.uint8)
RANK_OF = CODES % 13
VALUE_OF = np.minimum(RANK_OF + 1, 10).astype(np.uint8)  # ace 1, faces 10
POINTS = VALUE_OF % 10  # as baccarat counts them

Detail: TypeAlias = Literal["values", "ranks", "suits"]
DETAILS: tuple[Detail, ...] = ("values", "ranks", "suits")
# By card: the first of the 52 that is like it, in so much detail.
ALIKE: dict[Detail, Bytes] = {
    "values": VALUE_OF - 1,
    "ranks": RANK_OF,
    "suits": np.where(CODES < NO_SUIT, CODES, RANK_OF),
}

_SEPARATORS = re.compile(r"""[\s,;|"'\[\]]+""")
_SUITED = "(?:10|[2-9tjqka])[cdhs♣♦♥♠]"  # such cards may be written with nothing between them
_PLURALS = {f"{name}s" for name in RANK_NAMES}  # "tens" is not the ten of spades


def most_detailed(needs: Iterable[Detail]) -> Detail:
    return max(needs, key=DETAILS.index, default="values")


def detail_in(table: Array, axes: int) -> Detail:
    """How much a table needs to know of the cards that its first so many axes run over."""
    grids = {detail: np.ix_(*[ALIKE[detail][:DECK]] * axes) for detail in DETAILS}
    return next(detail for detail, grid in grids.items() if (table[grid] == table).all())


def card_name(card: int) -> str:
    return RANKS[card % 13] + (SUITS[card // 13] if card < NO_SUIT else "")


_NAMES = [card_name(card) for card in range(len(CODES))]


def card_names(cards: Bytes) -> list[str]:
    return [_NAMES[card] for card in cards.tolist()]


def card_words(text: str) -> list[str]:
    """A word for each card, in lower case, however the cards were parted or spelled out."""
    text = text.lower().replace("\N{VARIATION SELECTOR-16}", "")  # which makes a suit an emoji
    if " of " in text:
        text = re.sub(r"(\w+) of (\w+)", r"\1\2", text)
    words = [word for word in _SEPARATORS.split(text) if word]
    if all(word in spellings() for word in words):
        return words
    return [
        x
        for word in words
        for x in (re.findall(_SUITED, word) if re.fullmatch(f"({_SUITED}){{2,}}", word) else [word])
    ]


@functools.cache
def spellings() -> dict[str, int]:
    """Every way to write a card, in lower case."""
    ranks = {letter.lower(): rank for rank, letter in enumerate(RANKS)} | {"1": 0, "10": TEN}
    marks = {mark: i % 4 for i, mark in enumerate(SUITS + "♣♦♥♠♧♢♡♤")}
    cards = {"0": ANY_TEN}
    for mark, suit in marks.items():
        cards |= {mark + name: 13 * suit + rank for name, rank in ranks.items()}
    ranks |= {name: rank for rank, name in enumerate(RANK_NAMES)}
    for mark, suit in (marks | {name: i for i, name in enumerate(SUIT_NAMES)} | {"": 4}).items():
        cards |= {
            name + mark: 13 * suit + rank
            for name, rank in ranks.items()
            if name + mark not in _PLURALS
        }
    return cards


def parse_cards(text: str, needs: Detail) -> Bytes:
    """The cards in a line of text, which must say as much about each as `needs`."""
    words = card_words(text)
    try:
        cards = np.frombuffer(bytes(map(spellings().__getitem__, words)), np.uint8).copy()
    except KeyError as error:
        raise InputError(
            f"{excerpt(error.args[0])} is not a card; write As, Td or 10d, a rank alone, "
            "or a value from 0 to 9"
        ) from None
    # With no face anywhere, a bare 10 stands for any card worth ten.
    if needs == "values" and not (RANK_OF[cards] > TEN).any():
        cards[cards == NO_SUIT + TEN] = ANY_TEN
    vague = cards >= {"values": ANY_TEN + 1, "ranks": ANY_TEN, "suits": NO_SUIT}[needs]
    if vague.any():
        raise InputError(
            f"these settings need the {needs} of the cards, which "
            f"{excerpt(words[vague.argmax()])} does not give; write cards as Kd or 9s"
        )
    return cards


def check_drawn_from(cards: Bytes, decks: int) -> None:
    """Refuse cards that so many decks do not hold."""
    checks = [
        (cards[cards < NO_SUIT], decks, card_name),
        (RANK_OF[cards[cards < ANY_TEN]], 4 * decks, lambda rank: f"rank {RANKS[rank]}"),
        (VALUE_OF[cards], 16 * decks, lambda value: f"value {value}"),
    ]
    for items, limit, name in checks:
        counts = np.bincount(items, minlength=1)
        if counts.max() > limit:
            raise InputError(
                f"has {counts.max()} of {name(int(counts.argmax()))}, but game.decks = {decks} "
                f"holds {limit}; correct the cards or game.decks"
            )


def cards_left(removed: Bytes, decks: int) -> Ints:
    """How many of each of the 52 cards remain. A vague card leaves the fullest pile it fits."""
    check_drawn_from(removed, decks)
    left = np.full(DECK, decks, np.int64)
    for card in sorted(removed.tolist()):
        known = CODES if card < NO_SUIT else RANK_OF if card < ANY_TEN else VALUE_OF
        left[np.argmax(left * (known[:DECK] == known[card]))] -= 1
    return left
