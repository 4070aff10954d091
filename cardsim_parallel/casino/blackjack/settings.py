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
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.depth import Decks, ShoeSettings
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.settings import Settings

MAX_SEATS = 7
MAX_INDEX_PLAYS = 500
MAX_BONUSES = 30
MOST_DEALER_CARDS = 20  # more than a dealer can ever hold, which is 13
Index = WholeCount | Annotated[float, Meta(ge=-MAX_COUNT, le=MAX_COUNT)]
Seats = Annotated[int, Meta(ge=1, le=MAX_SEATS)]
Total = Annotated[int, Meta(ge=4, le=30)]
FinalTotal = Annotated[int, Meta(ge=4, le=21)]
Matches = Annotated[int, Meta(ge=0, le=2)]
DealerTotal = Annotated[int, Meta(ge=17, le=26)] | Literal["bust"]
DealerCards = Annotated[int, Meta(ge=2, le=MOST_DEALER_CARDS)]
CountName = Literal["none", "hi-lo", "ko", "hi-opt-1", "hi-opt-2", "omega-2", "zen", "halves"]
# The keys for games other than ordinary blackjack. With these defaults, their rules are off.
VARIANT_KEYS = {
    "deck": "standard",
    "dealer_22": "bust",
    "free_doubles": "none",
    "free_splits": False,
    "double_any_cards": False,
    "surrender_any_cards": False,
    "double_rescue": False,
    "redoubles": 0,
    "bonuses": (),
}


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


class BonusLine(PayLine, frozen=True):
    """One line of `bonuses`, with the conditions that the player's finished hand must meet."""

    total: FinalTotal | tuple[FinalTotal, ...] | None = None
    cards: int | str | tuple[int | str, ...] | None = None
    hand: Pattern = None
    suited: bool | None = None
    blackjack: bool | None = None
    up: int | str | tuple[int | str, ...] | None = None
    wins: Literal["as-usual", "at-once", "always"] = "as-usual"
    after_double: bool = True
    after_split: bool = True


class BlackjackSettings(ShoeSettings, frozen=True):
    misplaced: ClassVar = {
        "bets": "did you mean side_bets?",
        "counts": "did you mean side_counts?",
    }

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
    variant: str | None = None  # variants.py replaces it with the keys that it stands for
    deck: Literal["standard", "spanish"] = "standard"
    dealer_22: Literal["bust", "push"] = "bust"
    free_doubles: str | int = "none"  # or a range of hard totals
    free_splits: bool = False
    double_any_cards: bool = False
    surrender_any_cards: bool = False
    double_rescue: bool = False
    redoubles: Annotated[int, Meta(ge=0, le=3)] = 0
    bonuses: Annotated[tuple[BonusLine, ...], Meta(max_length=MAX_BONUSES)] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        double_on = _read_totals("double_on", str(self.double_on), word="any")
        structs.force_setattr(self, "double_on", double_on)
        free_doubles = _read_totals("free_doubles", str(self.free_doubles), word="none")
        structs.force_setattr(self, "free_doubles", free_doubles)
        self._check_shoe()
        self._check_table()
        self._check_variant_rules()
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

    def _check_variant_rules(self) -> None:
        if self.surrender_any_cards and self.surrender == "none":
            raise InputError('surrender_any_cards has no effect without surrender = "late"')
        if self.free_splits and self.max_hands == 1:
            raise InputError("free_splits has no effect with max_hands = 1")
        if self.hard_doubles and not set(self.free_double_totals) <= set(self.hard_doubles):
            raise InputError(
                f'free_doubles = "{self.free_doubles}" has totals that double_on = '
                f'"{self.double_on}" does not let you double; change one of them'
            )

    def _check_count_is_given(self) -> None:
        """Refuse the settings that only a counter can use, if there is no count."""
        if self.count == "none":
            keys = "ramp deviations true_count rounding initial_count ace_adjust spots wong"
            for key in keys.split():
                if getattr(self, key):
                    raise InputError(f'{key} has no effect without a count; add count = "hi-lo"')

    @property
    def pack(self) -> Pack:
        return Pack(self.decks, is_spanish=self.deck == "spanish")

    @property
    def variant_keys(self) -> list[str]:
        """Those of VARIANT_KEYS whose rules are on."""
        return [key for key, off in VARIANT_KEYS.items() if getattr(self, key) != off]

    @property
    def is_ordinary(self) -> bool:
        """Whether every hand is known by its total and its first two cards."""
        return not self.variant_keys and not self.charlie

    @property
    def usual_cut(self) -> int:
        return 3 * self.cards // 4

    @property
    def hard_doubles(self) -> range | None:
        """The only totals that may be doubled; None if any two cards may be."""
        if self.double_on == "any":
            return None
        return _range_of(str(self.double_on))

    @property
    def free_double_totals(self) -> range:
        if self.free_doubles == "none":
            return range(0)
        return _range_of(str(self.free_doubles))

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


def _range_of(totals: str) -> range:
    ends = totals.split("-")
    return range(int(ends[0]), int(ends[-1]) + 1)


def _read_totals(key: str, text: str, word: str) -> str:
    """Give "9-11", "11" or the one `word` that this key also takes, however it was spelled."""
    text = text.strip().lower()
    if text == word:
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
        f'{key} cannot be {excerpt(text)}; write "{word}", or a range of hard totals from 4 '
        'to 21, such as "9-11"'
    )
