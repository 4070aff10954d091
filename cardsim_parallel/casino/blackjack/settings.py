"""The [game] table for casino blackjack."""

import re
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, structs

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
from cardsim_parallel.casino.betting import MAX_COUNT, Ramp, Units, WholeCount
from cardsim_parallel.casino.depth import Decks, ShoeSettings
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.settings import Settings

MAX_SEATS = 7
MAX_INDEX_PLAYS = 500
MOST_DEALER_CARDS = 20  # more than a dealer can ever hold, which is 13
Index = WholeCount | Annotated[float, Meta(ge=-MAX_COUNT, le=MAX_COUNT)]
Seats = Annotated[int, Meta(ge=1, le=MAX_SEATS)]
Total = Annotated[int, Meta(ge=4, le=30)]
Matches = Annotated[int, Meta(ge=0, le=2)]
DealerTotal = Annotated[int, Meta(ge=17, le=26)] | Literal["bust"]
DealerCards = Annotated[int, Meta(ge=2, le=MOST_DEALER_CARDS)]
CountName = Literal["none", "hi-lo", "ko", "hi-opt-1", "hi-opt-2", "omega-2", "zen", "halves"]


class IndexPlay(Settings, frozen=True):
    """Make the play at or above the index, and not below it; or the reverse, with `below`."""

    play: Literal["stand", "hit", "double", "split", "surrender", "insure"]
    index: Index
    hand: str | int | None = None
    dealer: str | int | None = None
    below: bool | None = None
    gain: float | None = None  # as `indices` gives it; ignored

    def __post_init__(self) -> None:
        if self.play == "insure":
            is_well_formed = self.hand is None and self.dealer is None
        else:
            is_well_formed = self.hand is not None and self.dealer is not None
        if not is_well_formed:
            raise InputError("insure takes no hand or dealer; every other play needs both")
        if self.play == "hit" and self.below is False:
            raise InputError(
                'hit is always made below its index; to hit from an index up, write play = "stand" '
                "and below = true"
            )


class Wong(Settings, frozen=True):
    """Watch a shoe until the count rises to `enter`, and leave it when it falls to `leave`."""

    enter: WholeCount | None = None
    leave: WholeCount | None = None

    def __post_init__(self) -> None:
        if self.enter is None and self.leave is None:
            raise InputError("give enter, leave or both, such as { enter = 2, leave = -1 }")
        if self.enter is not None and self.leave is not None and self.leave >= self.enter:
            raise InputError("leave must be a lower count than enter")


class SideLine(PayLine, frozen=True):
    """One line of a side bet's pay table, with the conditions that the cards must meet."""

    hand: Pattern = None
    total: Total | tuple[Total, ...] | None = None
    pair: Pair = None
    suited: Truth = None
    same_colour: Truth = None
    up: Pattern = None
    # These seven take the up card as a third.
    three_cards: Pattern = None
    matches: Matches | tuple[Matches, ...] | None = None
    suited_matches: Matches | tuple[Matches, ...] | None = None
    three_card_total: Total | tuple[Total, ...] | None = None
    flush: Truth = None
    straight: Truth = None
    three_of_a_kind: Truth = None
    dealer_blackjack: Truth = None
    # For these five, the dealer's hand is always finished.
    dealer_total: DealerTotal | tuple[DealerTotal, ...] | None = None
    dealer_cards: DealerCards | tuple[DealerCards, ...] | None = None
    dealer_last: Pattern = None
    dealer_suited: Truth = None
    dealer_same_colour: Truth = None


class SideBetSettings(BetSettings, frozen=True):
    lines: Annotated[tuple[SideLine, ...], Meta(min_length=1, max_length=MAX_LINES)] | None = None


class BlackjackSettings(ShoeSettings, frozen=True):
    misplaced: ClassVar = {key: f"did you mean side_{key}?" for key in ("bets", "counts")}

    decks: Decks = 6
    burn: Annotated[int, Meta(ge=0)] = 0
    players: Seats = 1
    others: Annotated[int, Meta(ge=0, lt=MAX_SEATS)] = 0
    hit_soft_17: bool = False
    double_on: str | int = "any"  # or a range of hard totals, such as 9-11
    double_after_split: bool = True
    max_hands: Annotated[int, Meta(ge=1, le=8)] = 4
    resplit_aces: bool = False
    hit_split_aces: bool = False
    surrender: Literal["none", "late", "early", "early-ten"] = "none"
    hole_card: bool = True
    original_bets_only: bool = False
    charlie: Annotated[int, Meta(ge=5, le=7)] | None = None
    blackjack_pays: float | str = "3:2"
    strategy: str = "basic"
    count: CountName | dict[str, float] | tuple[float, ...] = "none"
    true_count: Literal["half-decks", "whole-decks", "exact", "running"] | None = None
    rounding: Literal["floor", "truncate", "none"] | None = None
    initial_count: Annotated[int, Meta(ge=-10_000, le=10_000)] | None = None
    ace_adjust: Annotated[float, Meta(ge=0, le=100)] | None = None
    ramp: Ramp = {}  # noqa: RUF012
    base_bet: Units = 1
    spots: dict[WholeCount, Seats] = {}  # noqa: RUF012
    wong: Wong | None = None
    # Text is a built-in set's name, or a CSV file's path.
    deviations: Annotated[tuple[str | IndexPlay, ...], Meta(max_length=MAX_INDEX_PLAYS)] = ()
    side_bets: Annotated[tuple[str | SideBetSettings, ...], Meta(max_length=MAX_BETS)] = ()
    side_counts: Counts = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        structs.force_setattr(self, "double_on", _read_double_on(str(self.double_on)))
        self._check_shoe()
        self._check_table()
        self._check_count_is_given()

    def _check_shoe(self) -> None:
        if self.cut_card > self.cards:
            raise InputError(
                f"cut = {self.cut} is past the {self.cards} cards of decks = {self.decks}"
            )
        # A cut of 1 means one round a shoe, whatever is burned.
        burn_reaches_cut = self.cut_card > 1 and self.burn >= self.cut_card
        if self.burn > self.cards // 2 or burn_reaches_cut:
            raise InputError(f"burn = {self.burn} must be below the cut, and half the shoe at most")

    def _check_table(self) -> None:
        if self.original_bets_only and self.hole_card:
            raise InputError(
                "original_bets_only has no effect while the dealer peeks; add hole_card = false"
            )
        if self.spots and self.players > 1:
            raise InputError("spots and players both set our hands; for other seats, use others")
        if self.others + self.our_seats > MAX_SEATS:
            raise InputError(
                f"others = {self.others} and {self.our_seats} of ours are more than the table's "
                f"{MAX_SEATS} seats"
            )

    def _check_count_is_given(self) -> None:
        """Refuse the settings that only a counter can use, if there is no count."""
        if self.count == "none":
            keys = "ramp deviations true_count rounding initial_count ace_adjust spots wong"
            for key in keys.split():
                if getattr(self, key):
                    raise InputError(f'{key} has no effect without a count; add count = "hi-lo"')

    @property
    def usual_cut(self) -> int:
        return 3 * self.cards // 4

    @property
    def hard_doubles(self) -> range | None:
        """The only totals that may be doubled; None if any two cards may be."""
        if self.double_on == "any":
            return None
        ends = str(self.double_on).split("-")
        return range(int(ends[0]), int(ends[-1]) + 1)

    @property
    def our_seats(self) -> int:
        """The most seats that we ever play in one round."""
        return max([self.players, *self.spots.values()])

    @property
    def loses_every_bet(self) -> bool:
        """Whether a dealer's blackjack takes doubles and splits too."""
        return not self.hole_card and not self.original_bets_only

    @property
    def surrenders_early(self) -> bool:
        return self.surrender in ("early", "early-ten")


def _read_double_on(text: str) -> str:
    """Give "any", "9-11" or "11", however it was spelled."""
    text = text.strip().lower()
    if text == "any":
        return text
    found = re.fullmatch(r"([0-9]{1,2})(?:(?:[\s_\N{EN DASH}-]+|\s*to\s*)([0-9]{1,2}))?", text)
    if found:
        low = int(found[1])
        high = int(found[2] or found[1])
        if 4 <= low <= high <= 21:
            if low == high:
                return str(low)
            return f"{low}-{high}"
    raise InputError(
        f'double_on cannot be {excerpt(text)}; write "any", or a range of hard totals from 4 '
        'to 21, such as "9-11"'
    )
