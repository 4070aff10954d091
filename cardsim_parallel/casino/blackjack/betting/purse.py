"""The arguments of `ramp`: a player's bankroll, and the table's limits."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from msgspec import Meta

from cardsim_parallel.casino.betting import MAX_UNITS
from cardsim_parallel.casino.blackjack.betting.ramps import Limits
from cardsim_parallel.casino.blackjack.betting.summary import ROUNDS_AN_HOUR
from cardsim_parallel.content import counted
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import Settings, read_settings
from cardsim_parallel.messages import advice

Positive = Annotated[float, Meta(gt=0, le=1e12)]
Stake = Annotated[float, Meta(ge=0.01, le=1e9)]
OF_A_TABLE = ("min", "max", "rounds_per_hour")


class Purse(Settings, frozen=True):
    """What a player has and may bet. Amounts are in money.

    Attributes:
        min: The table's minimum bet, which is one unit.
        max: The table's limit. With it, bets are sized to the bankroll.
        spread: The largest bet, in multiples of the smallest.
        chip: The step between bets.
        hours: The length of a trip whose risk of ruin is wanted.
        risk: The chance of ever losing the bankroll that the player accepts.
    """

    bankroll: Positive
    min: Stake
    max: Stake | None = None
    spread: Annotated[float, Meta(ge=1, le=MAX_UNITS)] | None = None
    chip: Stake | None = None
    rounds_per_hour: Positive = ROUNDS_AN_HOUR
    hours: Positive | None = None
    risk: Positive = 0.05

    def __post_init__(self) -> None:
        if self.risk >= 1:
            raise InputError("risk is a share, below 1; write 5% as 0.05")
        if self.bankroll < self.min:
            raise InputError(
                f"a bankroll of {money(self.bankroll)} is too small for even one minimum bet of "
                f"{money(self.min)}"
            )
        if self.max is None and self.spread is None:
            raise InputError(
                f"give {advice.option('max')}, the table's limit, for bets sized to the bankroll; "
                f"or {advice.option('spread')}, the largest bet in multiples of the smallest"
            )
        if self.max is not None and self.max < self.min:
            raise InputError(f"max, {money(self.max)}, is less than min, {money(self.min)}")

    @property
    def limits(self) -> Limits:
        """The largest bet and the chip, in units."""
        top = self.spread or MAX_UNITS
        if self.max:
            top = min(top, self.max / self.min)
        chip = self.chip or _usual_chip(self.min)
        return Limits(top, chip / self.min)

    @property
    def variance_per_win(self) -> float:
        """The most that keeps to the risk, in units: risk = exp(-2 x win x bankroll / variance)."""
        return 2 * self.bankroll / self.min / -math.log(self.risk)


def read_purses(arguments: Mapping[str, Any], games: int) -> list[Purse]:
    """Make a purse for each of so many games. A table's own limits may be lists."""
    tables: list[dict[str, Any]] = [{} for _ in range(games)]
    for name, given in arguments.items():
        values = [given]
        if name in OF_A_TABLE and isinstance(given, Iterable) and not isinstance(given, str):
            values = list(given) or [None]
        if len(values) == 1:
            values *= games
        if len(values) != games:
            raise InputError(
                f"{advice.option(name)} has {len(values)} values for {counted(games, 'folder')}; "
                "give it once for all, or once for each"
            )
        for table, value in zip(tables, values, strict=True):
            if value is not None:
                table[name] = value
    return [read_settings(table, Purse, "") for table in tables]


def _usual_chip(minimum: float) -> float:
    """Give a chip of 5 or else of 1, if that divides the minimum; or else the minimum itself."""
    for chip in (5, 1):
        if minimum % chip == 0:
            return chip
    return minimum


def money(value: float) -> str:
    """Write an amount of money, with cents only if it has any."""
    return f"{value:,.2f}".removesuffix(".00")
