"""The [trips] table. Amounts are in units of the table minimum."""

import re
from fractions import Fraction
from typing import Annotated, ClassVar

from msgspec import Meta, structs

from cardsim_parallel.casino.betting import MAX_UNITS, Ramp, Units, Wager
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import Settings, known_word, read_settings

MAX_HANDS = 10_000_000
MAX_PATH_CELLS = 5_000_000
FINEST_REBATE = 10_000
USUAL_LINE = (1, 2, 3, 4)

Amount = Annotated[int, Meta(ge=1, le=10**9)]
Step = Annotated[int, Meta(ge=1, le=10**6)]
Steps = Annotated[tuple[Step, ...], Meta(min_length=1, max_length=100)]
PROGRESSIONS = [
    "flat",
    "martingale",
    "paroli",
    "fibonacci",
    "dalembert",
    "labouchere",
    "oscars-grind",
]


class OnLoss(Settings, frozen=True):
    """A progression that goes on to its next step after a loss, rather than after a win."""

    on_loss: Steps


def _read_progression(text: str) -> str | tuple[int, ...] | OnLoss:
    """Read a progression's name, or its steps as players write them: 1-3-7, or 1-2-4 on loss."""
    written = text.lower().strip()
    listed = written.removesuffix("on loss").strip()
    words = re.split(r"[\s,\N{EN DASH}-]+", listed)
    if not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
        return known_word(text, PROGRESSIONS, "progression")
    numbers = [int(word) for word in words]
    steps: tuple[int, ...] = read_settings(numbers, Steps, "progression")
    if written.endswith("on loss"):
        return OnLoss(steps)
    return steps


def _progression_name(progression: str | tuple[int, ...] | OnLoss) -> str:
    """Write a progression as `_read_progression` reads it."""
    if isinstance(progression, str):
        return progression
    if isinstance(progression, OnLoss):
        return "-".join(map(str, progression.on_loss)) + " on loss"
    return "-".join(map(str, progression))


class SideWager(Settings, frozen=True):
    """One of a system's side bets. With a `count`, it is made only when that count says so."""

    misplaced: ClassVar = dict.fromkeys(["trigger", "tags"], "it belongs to a count, under [game]")

    bet: str
    units: Annotated[float, Meta(ge=0.01, le=MAX_UNITS)] = 1
    count: str | None = None


class System(Settings, frozen=True):
    """One of trips.systems: what to bet on, and how much."""

    misplaced: ClassVar = dict.fromkeys(
        ["hands", "bankroll", "stop_win", "stop_loss", "table_max", "rebate"],
        "it belongs under [trips]",
    )

    name: str | None = None
    progression: str | Steps | OnLoss = "flat"
    base: Step = 1
    line: Steps | None = None
    bet: str | dict[str, str] | None = None
    ramp: Ramp | None = None
    base_bet: Units | None = None
    virtual_losses: Annotated[int, Meta(ge=0, le=1000)] = 0
    side_bets: Annotated[tuple[str | SideWager, ...], Meta(max_length=20)] = ()

    def __post_init__(self) -> None:
        if isinstance(self.progression, str):
            structs.force_setattr(self, "progression", _read_progression(self.progression))
        if self.line and self.progression != "labouchere":
            raise InputError('line has no effect without progression = "labouchere"')

    def resolved(self) -> "System":
        """Give a copy with its defaults filled in: the name, and Labouchere's line."""
        name = self.name
        if name is None:
            name = _progression_name(self.progression)
        line = self.line
        if not line and self.progression == "labouchere":
            line = USUAL_LINE
        return structs.replace(self, name=name, line=line)

    @property
    def side_wagers(self) -> list[SideWager]:
        """Its side bets, with those that were given only by name written out."""
        wagers = []
        for side_bet in self.side_bets:
            if isinstance(side_bet, str):
                wagers.append(SideWager(side_bet))
            else:
                wagers.append(side_bet)
        return wagers

    @property
    def wager(self) -> Wager:
        return Wager(self.bet, self.ramp, self.base_bet)


class TripSettings(Settings, frozen=True):
    hands: Annotated[int, Meta(ge=1, le=MAX_HANDS)] = 800
    bankroll: Amount | None = None
    stop_win: Amount | None = None
    stop_loss: Amount | None = None
    table_max: Amount = 1000
    rebate: Annotated[float, Meta(gt=0, le=1)] | None = None
    rebate_above: Amount | None = None
    paths: Annotated[int, Meta(ge=0, le=100)] = 0
    systems: Annotated[tuple[System, ...], Meta(min_length=1, max_length=32)] = (System(),)

    def __post_init__(self) -> None:
        if self.stop_loss and self.bankroll and self.stop_loss >= self.bankroll:
            raise InputError("stop_loss has no effect unless it is less than the bankroll")
        if self.rebate_above and not self.rebate:
            raise InputError("rebate_above has no effect without a rebate")
        if FINEST_REBATE % self.rebate_share.denominator:
            raise InputError("rebate may have four decimals at most, as in 0.0125")
        if self.paths * self.hands * len(self.systems) > MAX_PATH_CELLS:
            raise InputError(f"paths x hands x systems is past the limit of {MAX_PATH_CELLS:,}")

    @property
    def rebate_share(self) -> Fraction:
        return Fraction(str(self.rebate or 0))
