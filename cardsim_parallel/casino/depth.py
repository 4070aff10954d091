"""How deep a shoe is dealt. Both games take it in three ways."""

from typing import Annotated, Any

from msgspec import Meta

from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.text import MAX_DECKS
from cardsim_parallel.content import counted
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import Settings, exact_ratio

Decks = Annotated[int, Meta(ge=1, le=MAX_DECKS)]
SHALLOW = 0.4  # of the shoe: no casino deals less


class ShoeSettings(Settings, frozen=True):
    """The keys of [game] that give the size of the shoe, and place its cut card."""

    decks: Decks
    cut: Annotated[int, Meta(ge=1)] | None = None
    penetration: Annotated[float, Meta(gt=0)] | None = None
    cut_behind: Annotated[int, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        if len(self._given) > 1:
            raise InputError(f"{' and '.join(self._given)} each place the cut card; keep one")
        if self.penetration and self.penetration > 1:
            shown = self.penetration
            if shown > 100:
                shown = 75  # it is no percentage either, so show a usual one
            raise InputError(
                f"{self.cut_as_given} is a share of the shoe; write {shown:g}% as {shown / 100:g}"
            )
        if self.cut_card < 1:
            raise InputError(f"{self.cut_as_given} leaves none of the {self.cards} cards to deal")

    @property
    def pack(self) -> Pack:
        return Pack(self.decks)

    @property
    def cards(self) -> int:
        return self.pack.cards

    @property
    def usual_cut(self) -> int:
        """The game's `cut` when no key places the cut card."""
        raise NotImplementedError

    @property
    def cut_card(self) -> int:
        """How many cards lie in front of the cut card."""
        if self.penetration is not None:
            return round(exact_ratio(self.penetration, "penetration") * self.cards)
        if self.cut_behind is not None:
            return self.cards - self.cut_behind
        return self.cut or self.usual_cut

    @property
    def cut_as_given(self) -> str:
        """The user's own key and value, for messages."""
        return ", ".join(f"{key} = {value:g}" for key, value in self._given.items())

    @property
    def resolved_cut(self) -> dict[str, Any]:
        """The three keys as they are stored: always as `cut`, however the user gave it."""
        return {"cut": self.cut_card, "penetration": None, "cut_behind": None}

    def depth_words(self) -> str:
        decks = counted(self.decks, "deck")
        if self.pack.is_spanish:
            decks = counted(self.decks, "Spanish deck")
        if self.cut_card == 1:
            return f"{decks}, shuffled after every round"
        share = self.cut_card / self.cards
        return f"{decks}, cut after {self.cut_card} of {self.cards} cards ({share:.0%})"

    def depth_notices(self) -> list[str]:
        """Warn of a `cut` so shallow that another key was probably meant."""
        if not self.cut or not 1 < self.cut < SHALLOW * self.cards:
            return []
        notice = (
            f"game.cut = {self.cut} deals only {self.cut} of the {self.cards} cards. To leave "
            f"{self.cut} behind the cut card, write cut_behind = {self.cut}"
        )
        if 100 * SHALLOW <= self.cut <= 100:
            notice += f"; for {self.cut}% of the shoe, penetration = {self.cut / 100:g}"
        return [f"{notice}."]

    @property
    def _given(self) -> dict[str, float]:
        """Those keys that place the cut card and were given, with their values."""
        ways = {"cut": self.cut, "penetration": self.penetration, "cut_behind": self.cut_behind}
        return {key: value for key, value in ways.items() if value is not None}
