"""What a game tells `trips`: for each hand, whether a system bets, and what one unit wins."""

from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple, Protocol

from msgspec import Meta

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import Detail

MAX_COUNT = 100
Units = Annotated[int, Meta(ge=0, le=1000)]
Ramp = dict[Annotated[int, Meta(ge=-MAX_COUNT, le=MAX_COUNT)], Units]  # from that count up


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
    @property
    def ticks(self) -> Sequence[int]:
        """To a unit of money, for each wager."""

    @property
    def exact_edges(self) -> Sequence[float | None]:
        """For wagers that are always the same bet."""

    largest: int  # no hand wins or loses more ticks for a unit
    hands_per_shoe: float  # roughly
    needs: Detail

    def deal(self, shoes: Shoes) -> tuple[Ints, list[Stakes]]:
        """The number of hands in each shoe, and the stakes of each wager."""
