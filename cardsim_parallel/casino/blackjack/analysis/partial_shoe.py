"""A shoe from which a user has removed cards, and whether it is enough for a round."""

from collections.abc import Iterable

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.casino.blackjack.analysis.hands import DRAWS
from cardsim_parallel.casino.blackjack.analysis.multisets import COUNTS, HARD, PIPS
from cardsim_parallel.casino.blackjack.analysis.solver import Solver
from cardsim_parallel.casino.blackjack.analysis.splits import most_hands
from cardsim_parallel.casino.blackjack.graph import HandGraph
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.text import DECK, VALUE_OF, card_name
from cardsim_parallel.content import counted
from cardsim_parallel.errors import InputError

DEALER_PIPS = 16  # the most that the dealer can hold and still need a card
UNSPLIT_PIPS = 41  # likewise for a round with no split: 21, and the dealer's two cards


def blamed_for_shoe(removed_text: str) -> str:
    """Name the input that an error about the shoe points to."""
    if removed_text:
        return "--remove"
    return "game"


def shoe_less(removed: Bytes, pack: Pack) -> Floats:
    """Give a full shoe's ranks less the removed cards. Refuse one that a round might use up."""
    pack.check_holds(removed)
    shoe = (pack.by_value - np.bincount(VALUE_OF[removed] - 1, minlength=10)).astype(float)
    if shoe @ PIPS <= UNSPLIT_PIPS:
        raise InputError(_too_small(shoe))
    return shoe


def kinds_less(removed: Bytes, graph: HandGraph) -> Ints:
    """Give the kinds of a full shoe, less each removed card that says more than its value."""
    pack = graph.rules.pack
    is_in_pack = pack.fresh > 0
    kind_of = graph.kinds.of_card[:DECK]
    left = graph.kinds.counts(pack.fresh)
    for card in removed.tolist():
        fits = Pack.fits(card) & is_in_pack
        of_value = (VALUE_OF[:DECK] == VALUE_OF[card]) & is_in_pack
        its_kinds = set(kind_of[fits].tolist())
        if len(its_kinds) == 1:
            left[its_kinds.pop()] -= 1
        elif its_kinds != set(kind_of[of_value].tolist()):
            raise InputError(
                f"game.bonuses need the suit of {card_name(card)}; write it as Kd, or as a bare T"
            )
    return left


def check_size(solver: Solver, shoe: Floats, policy: Array, pairs: Iterable[int]) -> None:
    """Refuse a shoe that a split of one of these ranks might use up."""
    if not is_enough(solver, shoe, policy, pairs):
        raise InputError(f"{_too_small(shoe)}, or lower game.max_hands")


def is_enough(solver: Solver, shoe: Floats, policy: Array, pairs: Iterable[int]) -> bool:
    """Whether the shoe has more pips than any round can use, with a split of any of these pairs."""
    hands = solver.hands
    is_possible = (shoe - COUNTS[hands.multiset]).min(axis=1) >= 0  # by hand
    draws = is_possible & np.isin(policy, DRAWS).any(axis=1)
    largest_card = PIPS[shoe > 0].max()
    needed = UNSPLIT_PIPS
    for rank in pairs:
        # The most pips that one of the split hands can hold and still take a card.
        drawing = hands.multiset[draws & hands.after_splitting[rank]]
        before_last_card = HARD[drawing].max(initial=PIPS[rank])
        split_hands = min(most_hands(solver.rules, rank), shoe[rank])
        needed = max(needed, split_hands * (largest_card + before_last_card) + DEALER_PIPS)
    return bool(shoe @ PIPS > needed)


def shoe_words(shoe: Floats, pack: Pack) -> str:
    size = f"{pack.decks}-deck"
    if pack.is_spanish:
        size += " Spanish"
    gone = pack.cards - int(shoe.sum())
    if gone:
        return f"a {size} shoe less {counted(gone, 'card')}"
    return f"a fresh {size} shoe"


def _too_small(shoe: Floats) -> str:
    return f"a shoe of {shoe.sum():.0f} cards may be too small to finish a round; leave more"
