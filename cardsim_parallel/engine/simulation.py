"""The seam between the engine and what it simulates.

`Simulation` is all that the engine needs. The other protocols are extras, which it uses where a
simulation has them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.report.content import ColourChart, Picture, Sheet, Table
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.samples import tally_trials
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import Identity
from cardsim_parallel.usercode.isolation import Isolated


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


@dataclass(frozen=True)
class Profile:
    """How to run a simulation, and how to speak of it."""

    name: str
    unit: str = "trial"  # what a trial is called
    length_key: str = "trials"  # and their number, under [run]
    batch: int = 2048  # the most trials for one call of `play`
    seconds: float | None = None  # for a trial, roughly; a tiny run is not worth starting workers
    compiled: bool = False  # it has kernels, which the parent compiles once for all workers
    score_width: int = 0  # of a row of `Batch.score`
    block: int = 1  # its trials are drawn so many at a time, from multiples of this
    keeps_values: bool = False  # in place of a score: see `Samples.kept_values`
    sheet_names: Sequence[str] = ()  # the CSV files that `sheets` gives
    events: str = ""  # a figure that counts something within trials, whose rate is worth showing
    notices: Sequence[str] = ()  # of settings that have no effect, or perhaps not the one meant
    rules: str = ""  # its settings in a line, so that a slip in them shows
    exact_note: str = ""  # what the exact values beside its estimates are
    note: str = ""  # what any unusual estimates mean


class Simulation(Protocol):
    @property
    def identity(self) -> Identity:
        """All that a trial depends on, besides its number. It must match for a run to resume."""

    @property
    def profile(self) -> Profile: ...

    def play(self, trials: range) -> Batch:
        """A row for each trial, which is the same whatever trials are played with it."""

    def summarize(self, tally: Tally) -> Summary: ...


@runtime_checkable
class HasKeyEstimates(Protocol):
    def key_estimates(self, tally: Tally) -> list[Estimate]:
        """The few figures that milestones record, the headline among them."""


@runtime_checkable
class WatchesEveryFigure(Protocol):
    """A precision applies to its figures by key, and not to its headline alone."""

    def stopping_errors(self, tally: Tally) -> dict[str, float | None]: ...


@runtime_checkable
class HasSheets(Protocol):
    def sheets(self, tally: Tally) -> dict[str, Sheet]:
        """CSV files for the folder of a finished run, by name."""


@runtime_checkable
class HasPictures(Protocol):
    def pictures(self, tally: Tally, score: Bytes | None) -> list[Picture]: ...


@runtime_checkable
class HasReportSections(Protocol):
    def report_sections(self, tally: Tally) -> list[Table | ColourChart]:
        """What the report shows before its pictures, and the text summary does not."""


@runtime_checkable
class HasMainFigures(Protocol):
    def main_figures(self) -> list[str]:
        """The keys of the figures that its settings are about. A sweep shows these."""


@runtime_checkable
class RunsUsersCode(Protocol):
    def users_code(self) -> object:
        """All of it that can affect a trial, or None. It is fingerprinted."""


@runtime_checkable
class CallsIsolated(Protocol):
    def isolated_call(self) -> tuple[Isolated | None, object]:
        """The user's function that it calls for each trial, and the arguments that it gives."""


class Summarizes(Protocol):
    def summarize(self, tally: Tally) -> Summary: ...


def key_estimates(simulation: Summarizes, tally: Tally) -> list[Estimate]:
    if isinstance(simulation, HasKeyEstimates):
        return simulation.key_estimates(tally)
    return [simulation.summarize(tally).headline]


def tally_first_trial(simulation: Simulation) -> Tally:
    return tally_trials(simulation.play(range(1)), range(1))


def users_code(simulation: object) -> object:
    return simulation.users_code() if isinstance(simulation, RunsUsersCode) else None


def sheets(simulation: Simulation, tally: Tally) -> dict[str, Sheet]:
    return simulation.sheets(tally) if isinstance(simulation, HasSheets) else {}
