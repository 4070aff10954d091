"""The [game] table for baccarat."""

from typing import Annotated, Literal

from msgspec import Meta

from cardsim_parallel.casino.baccarat.procedures import BEHIND_CUT, Procedure
from cardsim_parallel.casino.baccarat.rules import Winner
from cardsim_parallel.casino.bets.settings import (
    MAX_BETS,
    MAX_LINES,
    BetSettings,
    Counts,
    Pair,
    Pattern,
    PayLine,
    Truth,
)
from cardsim_parallel.casino.depth import Decks, ShoeSettings
from cardsim_parallel.errors import InputError

MAIN_BETS = ("banker", "player", "tie")
Total = Annotated[int, Meta(ge=0, le=9)]
Totals = Total | tuple[Total, ...] | None
SideCards = Annotated[int, Meta(ge=2, le=3)]
HandCards = Annotated[int, Meta(ge=4, le=6)]
Sides = Annotated[int, Meta(ge=0, le=2)]


class Line(PayLine, frozen=True):
    winner: Winner | tuple[Winner, ...] | None = None
    margin: Totals = None
    natural: Truth = None
    player_total: Totals = None
    banker_total: Totals = None
    player_cards: SideCards | tuple[SideCards, ...] | None = None
    banker_cards: SideCards | tuple[SideCards, ...] | None = None
    cards: HandCards | tuple[HandCards, ...] | None = None
    player_pair: Pair = None
    banker_pair: Pair = None
    pairs: Sides | tuple[Sides, ...] | None = None
    twin_pairs: Truth = None
    player_two_card_total: Totals = None
    banker_two_card_total: Totals = None
    player_third: Totals = None
    banker_third: Totals = None
    player_hand: Pattern = None
    banker_hand: Pattern = None
    player_suited: Truth = None
    banker_suited: Truth = None
    player_same_colour: Truth = None
    banker_same_colour: Truth = None


class BaccaratBetSettings(BetSettings, frozen=True):
    lines: Annotated[tuple[Line, ...], Meta(min_length=1, max_length=MAX_LINES)] | None = None


class BaccaratSettings(ShoeSettings, frozen=True):
    decks: Decks = 8
    procedure: Procedure = "casino"
    variant: Literal["standard", "ez", "no-commission"] = "standard"
    bets: Annotated[tuple[str | BaccaratBetSettings, ...], Meta(max_length=MAX_BETS)] = MAIN_BETS
    streaks: bool = False
    ties_break_streaks: bool = False
    counts: Counts = ()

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
