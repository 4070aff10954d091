"""The seam between the engine and what it simulates."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cardsim_parallel.basics.arrays import Bytes
from cardsim_parallel.content import ColourChart, Picture, Sheet, Table
from cardsim_parallel.stats.batch import Batch, tally_batch
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figures import AnyFigure, flat_figures, with_each_point
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.state import Identity
from cardsim_parallel.usercode.callers import Caller

BATCH_SECONDS = 0.05  # a longer batch could not be interrupted or handed back soon enough


@dataclass(frozen=True)
class Summary:
    """What a tally means: what a game's `summarize` returns.

    Attributes:
        figures: What goes into summary.json, by name. An Estimate becomes `{"value", "se"}`.
        headline: The figure whose standard error `run.precision` watches.
        sentence: The answer, for the top of the report.
        lines: The opening lines of the text summary.
        estimates: Figures to list with their intervals. By default, the Estimates in `figures`.
        tables: Further tables, for the text summary and the report.
        answers: How many of the tables stand above the report's pictures.

    Examples:
        >>> edge = Estimate(-0.01, 0.002)
        >>> Summary({"edge": edge}, headline=edge).headline.value
        -0.01
    """

    figures: Mapping[str, Any]
    headline: Estimate
    sentence: str = ""
    lines: Sequence[str] = ()
    estimates: Sequence[Estimate] = ()
    tables: Sequence[Table] = ()
    answers: int = 1


@dataclass(frozen=True, kw_only=True)
class Cost:
    """What the engine needs to know to share out a simulation's trials."""

    batch: int = 2048  # the most trials for one call of `play`
    seconds: float | None = None  # for a trial, roughly; a tiny run is not worth starting workers
    compiled: bool = False  # it has kernels, which the parent compiles once for all workers
    block: int = 1  # its trials are drawn so many at a time, from multiples of this
    stops_in_time: bool = False  # `play` ends by itself after BATCH_SECONDS, with fewer trials


@dataclass(frozen=True)
class Labels:
    """How to speak of a simulation."""

    name: str
    unit: str = "trial"  # what a trial is called
    length_key: str = "trials"  # and their number, under [run]
    events: str = ""  # a figure that counts something within trials, whose rate is worth showing
    notices: Sequence[str] = ()  # of settings that have no effect, or perhaps not the one meant
    rules: str = ""  # its settings in a line, so that a mistake in them shows
    bets: str = ""  # what the player stakes, if that is worth saying beside them
    exact_note: str = ""  # what the exact values beside its estimates are
    note: str = ""  # what any unusual estimates mean
    uses_seed: bool = True  # otherwise nothing is drawn, and the seed is not worth telling

    @property
    def rules_and_bets(self) -> str:
        return "; ".join(filter(None, [self.rules, self.bets]))


class PlayedBatch(ABC):
    """What some trials gave, before it is added up.

    Attributes:
        trials: Those that it holds. They are more than were asked for if a block was drawn whole,
            and fewer if one failed or time ran out.
        error: What the trial after them raised. It ends the run.
    """

    trials: range
    error: Exception | None = None

    @abstractmethod
    def tally(self, trials: range) -> Tally:
        """Add up some of its trials."""

    @abstractmethod
    def rows(self, trials: range) -> Bytes | None:
        """Give what is kept of each of those trials, as a row of bytes."""


@dataclass
class GameBatch(PlayedBatch):
    """A game's Batch, which holds exactly the trials that were asked for."""

    batch: Batch
    trials: range

    def tally(self, trials: range) -> Tally:
        return tally_batch(self.batch, trials)

    def rows(self, trials: range) -> Bytes | None:
        return self.batch.score


class Simulation(ABC):
    """Numbered trials, and what their totals mean. Only `play` and `summarize` must be written.

    Attributes:
        identity: All that a trial depends on, besides its number. It must match to resume a run.
        keeps_rows: Whether a row of bytes is kept for each trial.
        line_width: The bytes in each row, if the rows are lines of text.
        sheet_names: The CSV files that `sheets` gives.
    """

    identity: Identity
    labels: Labels
    cost: Cost = Cost()
    keeps_rows: bool = False
    line_width: int = 0
    sheet_names: Sequence[str] = ()

    @abstractmethod
    def play(self, trials: range) -> PlayedBatch:
        """Play some trials. Each must give the same whatever others are played with it."""

    @abstractmethod
    def summarize(self, tally: Tally) -> Summary:
        """Say what the totals mean."""

    def sides(self) -> Sequence["Simulation"]:
        """Give those that must be played for its trials. Only a pair has others than itself."""
        return [self]

    def combine(self, batches: Sequence[PlayedBatch], trials: range) -> PlayedBatch:
        """Make its batch of these trials from those of its `sides`."""
        return batches[0]

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        """Give the few figures that milestones record, the headline among them."""
        return [self.summarize(tally).headline]

    def main_figures(self) -> list[str]:
        """Give the keys of the figures that its settings are about, for a sweep to show."""
        return []

    def stopping_errors(self, tally: Tally) -> dict[str, float | None]:
        """Give the errors that a precision is compared with, by the key of their figure."""
        return {"": self.summarize(tally).headline.se}

    def sheets(self, tally: Tally) -> dict[str, Sheet]:
        """Give the CSV files of a finished run, by name."""
        return {}

    def pictures(self, tally: Tally, lines: Bytes | None) -> list[Picture]:
        return []

    def report_sections(self, tally: Tally) -> list[Table | ColourChart]:
        """Give what the report shows before its pictures, and the text summary does not."""
        return []

    def users_code(self) -> object:
        """Give all of a user's code that can affect a trial, or None. It is fingerprinted."""
        return None

    @property
    def is_small(self) -> bool:
        """Whether it holds no large data, other than what the rest of its job shares."""
        return True

    def caller(self) -> Caller | None:
        """Give what calls a user's function for each of its trials, if anything does."""
        return None

    def figures(self, tally: Tally) -> Mapping[str, AnyFigure]:
        """Give the figures of its summary, by their keys in a flat row."""
        return flat_figures(self.summarize(tally).figures)

    def estimates(self, tally: Tally) -> dict[str, Estimate]:
        """Give every figure that has an error, by its key in a flat row."""
        if not tally.trials:
            return {}
        return with_each_point(self.figures(tally))

    def tally_first_trial(self) -> Tally:
        """Play one trial. That shows which totals are kept, and compiles any kernels."""
        return self.play(range(1)).tally(range(1))
