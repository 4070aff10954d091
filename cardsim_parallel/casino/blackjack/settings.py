"""The [game] table for casino blackjack."""

from typing import Annotated, Literal

from msgspec import Meta

from cardsim_parallel.casino.betting import MAX_COUNT, Ramp, Units
from cardsim_parallel.casino.cards.text import DECK, MAX_DECKS
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import Settings

Index = Annotated[int, Meta(ge=-MAX_COUNT, le=MAX_COUNT)]
CountName = Literal["none", "hi-lo", "ko", "hi-opt-1", "hi-opt-2", "omega-2", "zen", "halves"]
IndexSet = Literal["illustrious-18", "fab-4"]


class IndexPlay(Settings, frozen=True):
    """Make the play at or above the index, and not below it."""

    play: Literal["stand", "double", "split", "surrender", "insure"]
    index: Index
    hand: str | int | None = None
    dealer: str | int | None = None

    def __post_init__(self) -> None:
        if (self.hand is None, self.dealer is None) != (self.play == "insure",) * 2:
            raise InputError("insure takes no hand or dealer; every other play needs both")


class BlackjackSettings(Settings, frozen=True):
    decks: Annotated[int, Meta(ge=1, le=MAX_DECKS)] = 6
    cut: Annotated[int, Meta(ge=1)] | None = None
    burn: Annotated[int, Meta(ge=0)] = 0
    players: Annotated[int, Meta(ge=1, le=7)] = 1
    hit_soft_17: bool = False
    double_on: Literal["any", "9-11", "10-11"] = "any"
    double_after_split: bool = True
    max_hands: Annotated[int, Meta(ge=1, le=8)] = 4
    resplit_aces: bool = False
    hit_split_aces: bool = False
    surrender: Literal["none", "late"] = "none"
    hole_card: bool = True
    blackjack_pays: float | str = "3:2"
    strategy: str = "basic"
    count: CountName | dict[str, float] = "none"
    true_count: Literal["half-decks", "whole-decks", "exact", "running"] | None = None
    rounding: Literal["floor", "truncate"] | None = None
    initial_count: Annotated[int, Meta(ge=-10_000, le=10_000)] | None = None
    ramp: Ramp = {}  # noqa: RUF012
    base_bet: Units = 1
    deviations: Annotated[tuple[IndexSet | IndexPlay, ...], Meta(max_length=200)] = ()

    def __post_init__(self) -> None:
        cards = DECK * self.decks
        if self.cut_card > cards:
            raise InputError(f"cut = {self.cut} is past the {cards} cards of decks = {self.decks}")
        if self.burn > cards // 2 or self.burn >= self.cut_card > 1:
            raise InputError(f"burn = {self.burn} must be below the cut, and half the shoe at most")
        if self.count == "none":
            for key in ("ramp", "deviations", "true_count", "rounding", "initial_count"):
                if getattr(self, key):
                    raise InputError(f'{key} has no effect without a count; add count = "hi-lo"')

    @property
    def cut_card(self) -> int:
        return self.cut or 3 * DECK * self.decks // 4
