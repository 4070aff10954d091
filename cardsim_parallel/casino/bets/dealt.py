"""What a game shows of some shoes, so that bets can be settled and counted."""

from typing import NamedTuple, Protocol

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.bets.bet import Bet


class Seen(NamedTuple):
    """Which cards a player has seen before each hand: those shown, and those after the burn."""

    hands: Ints  # by shoe, like the next two
    shown: Ints  # of the cards burned, from the first
    burned: Ints
    # A hand takes `cards_of[sizes[shoe, hand]]` cards. Baccarat's results serve as sizes.
    sizes: Bytes
    cards_of: Bytes

    def fits(self, cards: Bytes) -> bool:
        """Tell whether these arrays and `cards` agree in shape, so that a kernel may read them.

        Baccarat leaves six cards from the start of each hand.
        """
        rows = {len(cards), len(self.shown), len(self.burned), len(self.sizes), len(self.hands)}
        if len(rows) != 1:
            return False
        return bool(self.hands.max(initial=0) <= self.sizes.shape[1])


class DealtHands(Protocol):
    """Some shoes after they were dealt. Each array has a row for each shoe."""

    @property
    def hands(self) -> Ints: ...

    @property
    def seen(self) -> Seen: ...

    @property
    def cards(self) -> Bytes: ...

    @property
    def points(self) -> Bytes:
        """The cards as baccarat's points, which that game has without shuffling again."""

    def codes(self, bet: Bet) -> Array:
        """By hand: where to look in `bet.pays`."""
