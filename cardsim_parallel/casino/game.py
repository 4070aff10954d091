"""The seam between the runner, which knows no cards, and games, which know no files."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, Self, TypeAlias

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.casino.betting import Betting, Wager
from cardsim_parallel.casino.cards.cardfile import read_cards
from cardsim_parallel.casino.cards.shoes import FileShoes, Shoes, ShoeSource
from cardsim_parallel.casino.cards.text import Detail
from cardsim_parallel.errors import InputError
from cardsim_parallel.report.content import Page, Picture, Sheet, Table
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally

# Given a key of [game] and the path it holds: the name of the file's stored copy, and its bytes.
Attach: TypeAlias = Callable[[str, str], tuple[str, bytes]]


def batch_size(cards: int) -> int:
    """Shoes to play at a time: enough to outweigh Python's overhead, in a few megabytes."""
    return max(1, 3_400_000 // max(cards, 200))


@dataclass(frozen=True)
class Summary:
    """What a tally means."""

    figures: Mapping[str, Any]  # for summary.json; an Estimate becomes {"value", "se"}
    headline: Estimate  # the figure that run.precision watches
    sentence: str = ""  # the answer, at the top of the report
    lines: Sequence[str] = ()  # the text summary opens with these
    estimates: Sequence[Estimate] = ()  # listed with their intervals and exact values
    tables: Sequence[Table] = ()


class Played(NamedTuple):
    """A run so far. Whatever concerns a single trial comes from replaying it out of `source`."""

    tally: Tally
    source: ShoeSource
    score: Bytes | None = None


class Game(ABC):
    """`play` and `summarize` make a game. The rest is optional."""

    name: str
    revision: int  # raised when results change; a run does not resume across revisions
    settings: dict[str, Any]  # the [game] table, with every default filled in
    decks: int | None = None  # that a cards file must come from; None takes any stack
    needs: Detail = "values"  # what a cards file must say of each card
    unit = "shoe"  # what a trial is called
    batch = 2048  # trials for one call of `play`
    cards_per_trial: float = float("inf")  # tells a tiny run, which is not worth starting workers
    score_width = 0
    kernels = ""  # names the compiled code that these settings need
    exact_note = ""  # what the exact values beside the estimates are
    sheet_names: Sequence[str] = ()  # the CSV files that `sheets` gives

    @classmethod
    def from_table(cls, table: Mapping[str, Any], attach: Attach) -> Self:
        """From the config's [game] table, less its name."""
        raise NotImplementedError

    @abstractmethod
    def play(self, shoes: Shoes) -> Batch: ...

    @abstractmethod
    def summarize(self, tally: Tally) -> Summary: ...

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        """The figures that milestones and sweeps follow."""
        return [self.headline(tally)]

    def headline(self, tally: Tally) -> Estimate:
        return self.summarize(tally).headline

    def sheets(self, played: Played) -> dict[str, Sheet]:
        """CSV files for the results folder, by name."""
        return {}

    def pictures(self, played: Played) -> list[Picture]:
        return []

    def show(self, shoe: Shoes) -> Page:
        """One trial, hand by hand."""
        self._lacks("replay")

    def export(self, shoes: Shoes, trials: range) -> Sheet:
        self._lacks("export")

    def exact(self, removed: str) -> Page:
        self._lacks("exact odds")

    def strategy_chart(self) -> Sheet:
        self._lacks("strategy chart")

    def betting(self, wagers: Mapping[str, Wager]) -> Betting:
        """Hand results for trips. The wagers are keyed by where they stand in the config."""
        self._lacks("trips")

    def read_cards(self, content: bytes) -> FileShoes:
        return read_cards(content, self.decks, self.needs)

    def read_records(self, content: bytes) -> FileShoes:
        raise InputError(
            "records are for trips: add a [trips] table, or use `cardsim-par analyze` for their "
            "counts and streaks"
        )

    def recorded_hands(self, content: bytes) -> FileShoes:
        """A user's records of hands, in a form that `betting` can deal."""
        self._lacks("form of records")

    def _lacks(self, feature: str) -> NoReturn:
        raise InputError(f"there is no {feature} for the game {self.name}")
