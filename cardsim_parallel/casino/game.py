"""What a card game is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from cardsim_parallel.basics.arrays import Bytes
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.book import BetBook
from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.casino.betting import Betting, Wager
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.shoes import FileShoes, Shoes, ShoeSource
from cardsim_parallel.casino.cards.text import Detail
from cardsim_parallel.content import ColourChart, Page, Picture, Sheet, Table
from cardsim_parallel.engine.simulation import Cost, Labels, Summary
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.sheets import Check
from cardsim_parallel.messages.notices import Notify
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally


class Attach(Protocol):
    def __call__(
        self, key: str, path: str, check: Check, is_heading: Callable[[str], bool] | None = None
    ) -> tuple[str, bytes]:
        """Read the table at the `path` that a key of [game] holds, as `read_table` does.

        Gives the name under which the results folder will keep its text, and that text.
        """


SECONDS_A_CARD = 2e-9  # to shuffle and play it, roughly


class RecordsReading(NamedTuple):
    """How to read a user's records.

    Attributes:
        skipped: Is told of each line that is taken for a title.
        layout: Which way their shoes run, if the user has said.
        assumes_rows: For a results folder's copy, which was read so before a layout was asked for.
    """

    skipped: Notify
    layout: Literal["rows", "columns", "bead-plate"] | None = None
    assumes_rows: bool = False


class RunSoFar(NamedTuple):
    """What a game makes its sheets and pictures from.

    Whatever concerns a single trial comes from replaying it out of `source`.
    """

    tally: Tally
    source: ShoeSource
    score: Bytes | None = None


class CardGame(ABC):
    """A game must write `play` and `summarize`. The next five methods are as for a Simulation.

    Each of the rest serves a command, which is refused for a game that does not write it.

    Attributes:
        settings: The [game] table, less its name, with every default filled in.
        revision: Raised when a result is corrected, for those settings alone whose results change.
        pack: What a cards file must come from. None takes any stack of cards.
        needs: What a cards file must say of each card.
        score_width: The bytes in a row of `Batch.score`.
        cards_in_order: Puts a recorded hand's two sides in the order in which they left the shoe.
    """

    labels: Labels
    settings: dict[str, Any]
    needs: Detail
    cost: Cost = Cost()
    revision: int = 1
    pack: Pack | None = None
    score_width: int = 0
    sheet_names: Sequence[str] = ()
    cards_in_order: Callable[[str, str], list[str]] | None = None

    @abstractmethod
    def play(self, shoes: Shoes) -> Batch: ...

    @abstractmethod
    def summarize(self, tally: Tally) -> Summary: ...

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        return [self.summarize(tally).headline]

    def main_figures(self) -> list[str]:
        return []

    def sheets(self, run: RunSoFar) -> dict[str, Sheet]:
        return {}

    def pictures(self, run: RunSoFar) -> list[Picture]:
        return []

    def report_sections(self, tally: Tally) -> list[Table | ColourChart]:
        return []

    def users_code(self) -> object:
        return None

    def use_own_shoes(self, shoes: Shoes) -> None:  # noqa: B027
        """Take note that the run is of these shoes, which are all from a user's file."""

    def on_the_table(self) -> "CardGame":
        """Give the game that is dealt, whether or not the trials are trips to it."""
        return self

    def show(self, shoe: Shoes) -> Page:
        """Replay one trial, hand by hand."""
        raise self.lacks("replay")

    def export(self, shoes: Shoes, trials: range) -> Sheet:
        """Give a row for each hand."""
        raise self.lacks(f"export of {self.labels.unit}s")

    def export_trials(self, shoes: Shoes, trials: range) -> Sheet:
        """Give a row for each trial."""
        raise self.lacks(f"export of {self.labels.unit}s")

    def exact(self, removed: str) -> Page:
        """Give the exact odds of a shoe that lacks the cards written in `removed`."""
        raise self.lacks("exact odds")

    def strategy_chart(self) -> Sheet:
        raise self.lacks("strategy chart")

    def lacks(self, feature: str) -> InputError:
        """Make the error that refuses a command which this game does not serve."""
        return InputError(f"there is no {feature} for the game {self.labels.name}")


class TableGame(CardGame):
    """A game that is played hand by hand for stakes, and so serves trips and `protect`."""

    book: BetBook[Any]

    @abstractmethod
    def dealt_hands(self, shoes: Shoes) -> DealtHands:
        """Deal these shoes, so that bets on their hands can be settled and counted."""

    @abstractmethod
    def main_bet(self) -> Bet | None:
        """Give the cheapest bet that a side bet can be made beside, if a pay table prices it."""

    @abstractmethod
    def betting(self, wagers: Mapping[str, Wager]) -> Betting:
        """Give hand results for trips. The wagers are keyed by where they stand in the config."""

    def recorded_hands(self, content: bytes, reading: RecordsReading) -> FileShoes:
        """Read a user's records of hands, in a form that `betting` can deal."""
        raise self.lacks("form of records")


def shoe_labels(name: str, **details: Any) -> Labels:
    """Make the labels of a game whose trials are shoes. `details` are other fields of Labels."""
    return Labels(name, unit="shoe", length_key="shoes", events="hands", **details)


def kernel_cost(*, cards: float, memory: int) -> Cost:
    """Estimate a trial that is as much work as playing `cards`, and takes `memory` bytes."""
    batch = max(1, 6_800_000 // max(memory, 100))  # outweighs Python's overhead, in a few megabytes
    return Cost(batch=batch, seconds=cards * SECONDS_A_CARD, compiled=True)
