"""What a game tells `trips`: for each hand, whether a system bets, and what one unit wins."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.cards.shoes import Shoes
from cardsim_parallel.cards.text import Detail


class Wager(NamedTuple):
    """The part of a system that only the game understands."""

    bet: str | Mapping[str, str] | None
    ramp: Mapping[int, int] | None
    base_bet: int | None


class Stakes(NamedTuple):
    """One wager over some shoes: a row a shoe, a column a hand."""

    units: Array  # int32; multiplies the progression's stake, and 0 sits the hand out
    nets: Array  # int32; ticks won for each unit staked


class Betting(Protocol):
    ticks: Sequence[int]  # to a unit of money, for each wager
    exact_edges: Sequence[float | None]  # for wagers that are always the same bet
    hands_per_shoe: float  # roughly
    needs: Detail

    def deal(self, shoes: Shoes) -> tuple[Ints, list[Stakes]]:
        """The number of hands in each shoe, and the stakes of each wager."""
