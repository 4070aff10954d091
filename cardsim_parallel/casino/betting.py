"""What a game tells `trips`: for each hand, whether a system bets, and what one unit wins.

Money is counted in whole numbers. A *unit* is the table minimum. Stakes are whole *chips*, of which
a unit has one unless some bet is a fraction. Pay-offs are whole *ticks*, of which a chip has enough
for any commission or 3:2.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple, Protocol

from msgspec import Meta

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import Detail

MAX_COUNT = 100
MAX_UNITS = 1000
Units = Annotated[int, Meta(ge=0, le=MAX_UNITS)] | Annotated[float, Meta(ge=0, le=MAX_UNITS)]
WholeCount = Annotated[int, Meta(ge=-MAX_COUNT, le=MAX_COUNT)]
Ramp = dict[WholeCount, Units]  # from that count up


class Wager(NamedTuple):
    """The part of a system that only the game understands."""

    bet: str | Mapping[str, str] | None
    ramp: Mapping[int, float] | None
    base_bet: float | None


class Stakes(NamedTuple):
    """One wager over some shoes: a row a shoe, a column a hand."""

    chips: Array  # int32; multiplies the progression's stake, and 0 sits the hand out
    nets: Array  # int32; ticks won for each chip staked


class HandWords(NamedTuple):
    """One shoe's hands, for people to check a system against."""

    winners: list[str]
    selections: list[list[str]]  # for each wager: what it bets on, or "" for nothing


class RampWords(NamedTuple):
    """A counter's bets, for a reader."""

    spread: str  # such as "1 to 12"
    steps: str  # such as "1, then 4 from +2 and 12 from +4"


class Betting(Protocol):
    """A game made ready to deal shoes for some wagers."""

    @property
    def ticks(self) -> Sequence[int]:
        """For each wager, how many ticks make a chip."""

    @property
    def chips(self) -> Sequence[int]:
        """For each wager, how many chips make a unit: 1, unless it bets fractions of a unit."""

    @property
    def exact_edges(self) -> Sequence[float | None]:
        """For each wager, its exact edge, if it is always the same bet."""

    @property
    def variances(self) -> Sequence[float | None]:
        """For each wager, the variance of the net of one unit, if it is always the same bet."""

    @property
    def must_lose(self) -> Sequence[bool]:
        """For each wager, whether it chooses only among bets that are known to lose on average."""

    @property
    def ramps(self) -> Sequence[RampWords | None]:
        """For each wager, its bets, if they go by a count."""

    largest: int  # no hand wins or loses more ticks for a unit of money
    hands_per_shoe: float  # roughly
    needs: Detail

    def exact_edges_on(self, shoes: Shoes) -> Sequence[float | None]:
        """Give the exact edges for a user's own shoes, whose records may leave something out."""

    def deal(self, shoes: Shoes) -> tuple[Ints, list[Stakes]]:
        """The number of hands in each shoe, and the stakes of each wager."""

    def describe(self, shoe: Shoes) -> HandWords:
        """Say who won each hand of one shoe, and what each wager bet on."""
