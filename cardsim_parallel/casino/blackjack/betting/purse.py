"""The arguments of `ramp`: a player's bankroll, and the table's limits."""

import math
from typing import Annotated

from msgspec import Meta

from cardsim_parallel import advice
from cardsim_parallel.casino.betting import MAX_UNITS
from cardsim_parallel.casino.blackjack.betting.ramps import Limits
from cardsim_parallel.casino.blackjack.betting.summary import ROUNDS_AN_HOUR
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import Settings

Positive = Annotated[float, Meta(gt=0, le=1e12)]
Stake = Annotated[float, Meta(ge=0.01, le=1e9)]


class Purse(Settings, frozen=True):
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
        top = min(self.spread or MAX_UNITS, (self.max or math.inf) / self.min)
        chip = self.chip or next((x for x in (5, 1) if self.min % x == 0), self.min)
        return Limits(top, chip / self.min)

    @property
    def variance_per_win(self) -> float:
        """The most that keeps to the risk, in units: risk = exp(-2 x win x bankroll / variance)."""
        return 2 * self.bankroll / self.min / -math.log(self.risk)


def money(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")
