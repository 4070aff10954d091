"""The kinds of card that the rules tell apart: ten values, unless a bonus asks for more."""

from collections.abc import Sequence

import numpy as np

from cardsim_parallel.basics.arrays import Ints
from cardsim_parallel.casino.blackjack.bonuses import Combination
from cardsim_parallel.casino.blackjack.totals import ACE_VALUE
from cardsim_parallel.casino.cards.text import ALIKE, DECK, VALUE_OF, Detail, detail_in


class Kinds:
    """Numbers the kinds from 1. The first ten are those of the ace to the ten of clubs.

    So a kind of each value is that value with aces as 1, and the up card is held as that.

    Attributes:
        examples: By kind, one of the 52 cards. Kind 0 is no card.
        values: By kind, its value from 2 to 11.
        of_card: By a card's code, its kind. A vague card is taken as the first that it may be.
        needs: What a file must say of each card, for its kind to be known.
    """

    def __init__(self, combinations: Sequence[Combination]) -> None:
        numbers: dict[tuple[object, ...], int] = {}
        self.examples = [0]
        self.values = [0]
        kind_of = []
        for card in range(DECK):
            value = int(VALUE_OF[card])
            if value == 1:
                value = ACE_VALUE
            role = (value, *[each.holds[card].tobytes() for each in combinations])
            if role not in numbers:
                numbers[role] = len(self.examples)
                self.examples.append(card)
                self.values.append(value)
            kind_of.append(numbers[role])
        self.of_card = np.array(kind_of, np.uint8)[ALIKE["suits"]]
        self.needs: Detail = detail_in(self.of_card[:DECK], 1)

    @property
    def every(self) -> range:
        return range(1, len(self.examples))

    def counts(self, of_each_card: Ints) -> Ints:
        """Add up by kind how many there are of each of the 52 cards."""
        totals = np.bincount(self.of_card[:DECK], weights=of_each_card)
        return totals.astype(np.int64)
