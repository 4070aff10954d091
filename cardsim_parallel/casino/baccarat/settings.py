"""The [game] table for baccarat."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from cardsim_parallel.casino.baccarat.procedures import BEHIND_CUT, Procedure
from cardsim_parallel.casino.baccarat.rules import Winner
from cardsim_parallel.casino.depth import Decks, ShoeSettings
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import Settings
from cardsim_parallel.inputs.vocabulary import shipped_toml

Total = Annotated[int, Meta(ge=0, le=9)]
Cards = Annotated[int, Meta(ge=2, le=3)]
Pair = bool | Literal["perfect"]


class Line(Settings, frozen=True):
    """Pays when all its conditions hold. A condition is a value or a list of values."""

    pays: float | str
    winner: Winner | tuple[Winner, ...] | None = None
    margin: Total | tuple[Total, ...] | None = None
    natural: bool | tuple[bool, ...] | None = None
    player_total: Total | tuple[Total, ...] | None = None
    banker_total: Total | tuple[Total, ...] | None = None
    player_cards: Cards | tuple[Cards, ...] | None = None
    banker_cards: Cards | tuple[Cards, ...] | None = None
    player_pair: Pair | tuple[Pair, ...] | None = None
    banker_pair: Pair | tuple[Pair, ...] | None = None


class BetSettings(Settings, frozen=True):
    name: str
    pays: float | str | None = None
    lines: Annotated[tuple[Line, ...], Meta(min_length=1, max_length=200)] | None = None

    def __post_init__(self) -> None:
        if self.pays is not None and self.lines:
            raise InputError("give pays (to reprice a built-in bet) or lines, not both")


class CountSettings(Settings, frozen=True):
    """What is left out comes from the built-in count of that name."""

    name: str
    bet: str | None = None
    trigger: Annotated[float, Meta(ge=-1000, le=1000)] | None = None
    tags: dict[str, float] | None = None


class BaccaratSettings(ShoeSettings, frozen=True):
    decks: Decks = 8
    procedure: Procedure = "casino"
    variant: Literal["standard", "ez", "no-commission"] = "standard"
    bets: Annotated[tuple[str | BetSettings, ...], Meta(max_length=100)] = (
        "banker",
        "player",
        "tie",
    )
    streaks: bool = False
    ties_break_streaks: bool = False
    counts: Annotated[tuple[str | CountSettings, ...], Meta(max_length=20)] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        deepest = self.cards - BEHIND_CUT
        if self.cut_card > deepest:
            raise InputError(
                f"{self.cut_as_given} leaves fewer than {BEHIND_CUT} cards behind the cut card; "
                f"with decks = {self.decks} the cut can be {deepest} at most"
            )

    @property
    def usual_cut(self) -> int:
        return self.cards - 16


def builtin() -> dict[str, Any]:
    return shipped_toml(__package__, "builtin.toml")
