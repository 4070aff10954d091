"""What a card game is. `CardGame` is all that one needs; each protocol after it adds a feature."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.book import BetBook
from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.casino.betting import Betting, Wager
from cardsim_parallel.casino.cards.shoes import FileShoes, Shoes, ShoeSource
from cardsim_parallel.casino.cards.text import Detail
from cardsim_parallel.engine.simulation import Profile, Summary
from cardsim_parallel.errors import InputError
from cardsim_parallel.report.content import Page, Picture, Sheet
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.tally import Tally

Feature = TypeVar("Feature")

# Takes a key of [game] and the path that it holds. Gives the name under which the results folder
# will keep a copy of that file, and its bytes.
Attach: TypeAlias = Callable[[str, str], tuple[str, bytes]]

SECONDS_A_CARD = 2e-9  # to shuffle and play it, roughly


class CardGame(Protocol):
    @property
    def profile(self) -> Profile: ...

    @property
    def revision(self) -> int:
        """Raised when a result is corrected, for those settings alone whose results change."""

    @property
    def settings(self) -> dict[str, Any]:
        """The [game] table, less its name, with every default filled in."""

    @property
    def decks(self) -> int | None:
        """That a cards file must come from. None takes any stack of cards."""

    @property
    def needs(self) -> Detail:
        """What a cards file must say of each card."""

    def play(self, shoes: Shoes) -> Batch: ...

    def summarize(self, tally: Tally) -> Summary: ...


class RunSoFar(NamedTuple):
    """Whatever concerns a single trial comes from replaying it out of `source`."""

    tally: Tally
    source: ShoeSource
    score: Bytes | None = None


@runtime_checkable
class DrawsPictures(Protocol):
    def pictures(self, run: RunSoFar) -> list[Picture]: ...


@runtime_checkable
class WritesSheets(Protocol):
    def sheets(self, run: RunSoFar) -> dict[str, Sheet]:
        """The CSV files of `Profile.sheet_names`."""


@runtime_checkable
class Replays(Protocol):
    def show(self, shoe: Shoes) -> Page:
        """One trial, hand by hand."""


@runtime_checkable
class Exports(Protocol):
    def export(self, shoes: Shoes, trials: range) -> Sheet:
        """A row a hand."""

    def export_trials(self, shoes: Shoes, trials: range) -> Sheet:
        """A row a trial."""


@runtime_checkable
class HasExactOdds(Protocol):
    def exact(self, removed: str) -> Page: ...


@runtime_checkable
class HasStrategyChart(Protocol):
    def strategy_chart(self) -> Sheet: ...


@runtime_checkable
class TakesSystems(Protocol):
    def betting(self, wagers: Mapping[str, Wager]) -> Betting:
        """Hand results for trips. The wagers are keyed by where they stand in the config."""


@runtime_checkable
class HasSideBets(CardGame, Protocol):
    @property
    def book(self) -> BetBook[Bet]: ...

    def dealt_hands(self, shoes: Shoes) -> DealtHands: ...

    def main_bet(self) -> Bet | None:
        """The cheapest bet that a side bet can be made beside, if a pay table gives its cost."""


@runtime_checkable
class ReadsRecords(Protocol):
    def recorded_hands(self, content: bytes) -> FileShoes:
        """A user's records of hands, in a form that `betting` can deal."""

    def cards_in_order(self, player: str, banker: str) -> list[str]:
        """A recorded hand's cards, as they left the shoe."""


def feature(game: CardGame, protocol: Callable[..., Feature], words: str) -> Feature:
    """The game as one that meets the protocol. If it does not, `words` says what it lacks."""
    assert isinstance(protocol, type)
    if not isinstance(game, protocol):
        raise InputError(f"there is no {words} for the game {game.profile.name}")
    found: Feature = game  # type: ignore[assignment]
    return found


def built_in_profile(name: str, *, cards: float, room: int, **details: Any) -> Profile:
    """For a game whose trial is as much work as playing `cards`, and takes `room` bytes."""
    batch = max(1, 6_800_000 // max(room, 200))  # outweighs Python's overhead, in a few megabytes
    usual: dict[str, Any] = {
        "unit": "shoe",
        "length_key": "shoes",
        "events": "hands",
        "compiled": True,
    }
    return Profile(name, batch=batch, seconds=cards * SECONDS_A_CARD, **usual | details)
