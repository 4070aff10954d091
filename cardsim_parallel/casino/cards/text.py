"""Cards as numbers and as text.

A card is `13 * suit + rank`, with ranks A23456789TJQK and suits cdhs counted from 0. Two further
"suits" hold what files may give: a rank alone, and a card known only to be worth ten.
"""

import functools
import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes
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
# Cards from this number up say too little for so much detail.
_FIRST_VAGUE = {"values": ANY_TEN + 1, "ranks": ANY_TEN, "suits": NO_SUIT}

_SEPARATORS = re.compile(r"""[\s,;|"'\[\]]+""")
_SUITED = "(?:10|[2-9tjqka])[cdhs♣♦♥♠]"  # such cards may be written with nothing between them
_PLURALS = {f"{name}s" for name in RANK_NAMES}  # "tens" is not the ten of spades


def most_detailed(needs: Iterable[Detail]) -> Detail:
    return max(needs, key=DETAILS.index, default="values")


def detail_in(table: Array, axes: int) -> Detail:
    """How much a table needs to know of the cards that its first so many axes run over."""
    for detail in ("values", "ranks"):
        alike = ALIKE[detail][:DECK]
        # The table as it would be if every card were the first that is like it.
        blurred = table[np.ix_(*[alike] * axes)]
        if (blurred == table).all():
            return detail
    return "suits"


def card_name(card: int) -> str:
    """Write a card as Qh, or as Q if it has no suit."""
    rank = RANKS[card % 13]
    if card < NO_SUIT:
        return rank + SUITS[card // 13]
    return rank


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
    parted = []
    for word in words:
        if re.fullmatch(f"({_SUITED}){{2,}}", word):
            parted += re.findall(_SUITED, word)
        else:
            parted.append(word)
    return parted


@functools.cache
def spellings() -> dict[str, int]:
    """Give every way to write a card, in lower case, with the card that it means."""
    short_ranks = {letter.lower(): rank for rank, letter in enumerate(RANKS)}
    short_ranks |= {"1": 0, "10": TEN}
    short_suits = {mark: i % 4 for i, mark in enumerate(SUITS + "♣♦♥♠♧♢♡♤")}
    all_ranks = short_ranks | {name: rank for rank, name in enumerate(RANK_NAMES)}
    all_suits = short_suits | {name: suit for suit, name in enumerate(SUIT_NAMES)}
    all_suits[""] = NO_SUIT // 13  # a rank alone

    cards = {"0": ANY_TEN}
    # Only in the short forms may the suit come first.
    for suit_word, suit in short_suits.items():
        for rank_word, rank in short_ranks.items():
            cards[suit_word + rank_word] = 13 * suit + rank
    for suit_word, suit in all_suits.items():
        for rank_word, rank in all_ranks.items():
            if rank_word + suit_word not in _PLURALS:
                cards[rank_word + suit_word] = 13 * suit + rank
    return cards


def parse_cards(text: str, needs: Detail) -> Bytes:
    """The cards in a line of text, which must say as much about each as `needs`."""
    words = card_words(text)
    card_of = spellings()
    try:
        # Through `map` and bytes, for speed: a file may hold millions of cards.
        codes = bytes(map(card_of.__getitem__, words))
    except KeyError as error:
        raise InputError(
            f"{excerpt(error.args[0])} is not a card; write As, Td or 10d, a rank alone, "
            "or a value from 0 to 9"
        ) from None
    cards = np.frombuffer(codes, np.uint8).copy()
    # With no face anywhere, a bare 10 stands for any card worth ten.
    if needs == "values" and not (RANK_OF[cards] > TEN).any():
        cards[cards == NO_SUIT + TEN] = ANY_TEN
    vague = cards >= _FIRST_VAGUE[needs]
    if vague.any():
        raise InputError(
            f"these settings need the {needs} of the cards, which "
            f"{excerpt(words[vague.argmax()])} does not give; write cards as Kd or 9s"
        )
    return cards
