"""The [trips] table. Amounts are in units of the table minimum."""

import re
from typing import Annotated, ClassVar

from msgspec import Meta, structs

from cardsim_parallel.casino.betting import MAX_UNITS, Ramp, Units, Wager
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import Settings, known_word, read_settings

MAX_HANDS = 10_000_000
MAX_PATH_CELLS = 5_000_000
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
    on_loss: Steps


def _read_progression(text: str) -> str | tuple[int, ...] | OnLoss:
    """Read a progression's name, or its steps as players write them: 1-3-7, or 1-2-4 on loss."""
    written = text.lower().strip()
    words = re.split(r"[\s,\N{EN DASH}-]+", written.removesuffix("on loss").strip())
    if not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
        return known_word(text, PROGRESSIONS, "progression")
    numbers = [int(word) for word in words]
    steps: tuple[int, ...] = read_settings(numbers, Steps, "progression")
    return OnLoss(steps) if written.endswith("on loss") else steps


class SideWager(Settings, frozen=True):
    misplaced: ClassVar = dict.fromkeys(["trigger", "tags"], "it belongs to a count, under [game]")

    bet: str
    units: Annotated[float, Meta(ge=0.01, le=MAX_UNITS)] = 1
    count: str | None = None


class System(Settings, frozen=True):
    misplaced: ClassVar = dict.fromkeys(
        ["hands", "bankroll", "stop_win", "stop_loss", "table_max"], "it belongs under [trips]"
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
        steps = self.progression
        if isinstance(steps, OnLoss):
            usual = f"{'-'.join(map(str, steps.on_loss))} on loss"
        else:
            usual = steps if isinstance(steps, str) else "-".join(map(str, steps))
        line = self.line or (USUAL_LINE if steps == "labouchere" else None)
        return structs.replace(self, name=usual if self.name is None else self.name, line=line)

    @property
    def side_wagers(self) -> list[SideWager]:
        return [SideWager(x) if isinstance(x, str) else x for x in self.side_bets]

    @property
    def wager(self) -> Wager:
        return Wager(self.bet, self.ramp, self.base_bet)


class TripSettings(Settings, frozen=True):
    hands: Annotated[int, Meta(ge=1, le=MAX_HANDS)] = 800
    bankroll: Amount | None = None
    stop_win: Amount | None = None
    stop_loss: Amount | None = None
    table_max: Amount = 1000
    paths: Annotated[int, Meta(ge=0, le=100)] = 0
    systems: Annotated[tuple[System, ...], Meta(min_length=1, max_length=32)] = (System(),)

    def __post_init__(self) -> None:
        if self.stop_loss and self.bankroll and self.stop_loss >= self.bankroll:
            raise InputError("stop_loss has no effect unless it is less than the bankroll")
        if self.paths * self.hands * len(self.systems) > MAX_PATH_CELLS:
            raise InputError(f"paths x hands x systems is past the limit of {MAX_PATH_CELLS:,}")
