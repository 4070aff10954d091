"""Bets and counts as a config writes them. Each game adds its own conditions to a line."""

from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import Settings

MAX_BETS = 100
MAX_LINES = 200
Pay = float | str
Truth = bool | tuple[bool, ...] | None
PairKind = bool | Literal["perfect"]
Pair = PairKind | tuple[PairKind, ...] | None
Pattern = str | tuple[str, ...] | None  # two_cards.py reads these


class PayLine(Settings, frozen=True):
    """Pays when all its conditions hold. A condition is a value or a list of values."""

    pays: Pay

    @property
    def conditions(self) -> dict[str, tuple[Any, ...]]:
        """The values allowed, by key."""
        conditions = {}
        for key, value in structs.asdict(self).items():
            if key == "pays" or value is None:
                continue
            if isinstance(value, tuple):
                conditions[key] = value
            else:
                conditions[key] = (value,)
        return conditions


class BetSettings(Settings, frozen=True):
    """A built-in bet, perhaps with other `pays`, or a user's own with its `lines`."""

    name: str
    pays: Pay | tuple[Pay, ...] | None = None
    lines: tuple[PayLine, ...] | None = None

    def __post_init__(self) -> None:
        if self.pays is not None and self.lines:
            raise InputError("give pays (to reprice a built-in bet) or lines, not both")


class CountSettings(Settings, frozen=True):
    """A count. What is left out comes from the built-in count of that name."""

    name: str
    bet: str | None = None
    trigger: Annotated[float, Meta(ge=-1000, le=1000)] | None = None
    tags: dict[str, float] | tuple[float, ...] | None = None


Counts = Annotated[tuple[str | CountSettings, ...], Meta(max_length=20)]
