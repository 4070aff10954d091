"""A plan: a simulation, how much of it to play, and what to write."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from msgspec import Meta, structs

from cardsim_parallel.engine.condition_text import describe
from cardsim_parallel.engine.shard import Shard
from cardsim_parallel.engine.simulation import Cost, Labels, Simulation
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.seeds import MAX_SEED
from cardsim_parallel.inputs.settings import Settings, as_table
from cardsim_parallel.parallel.choice import EVERY_CORE, MAX_WORKERS
from cardsim_parallel.stats.milestones import FIRST_STOP
from cardsim_parallel.storage.score import LINE_ENDINGS, SCORE
from cardsim_parallel.storage.state import ONLY_RUN, Identity

MAX_TRIALS = 10**13

Trials = Annotated[int, Meta(ge=1, le=MAX_TRIALS)]
Seed = Annotated[int, Meta(ge=0, le=MAX_SEED)]
Workers = Annotated[int, Meta(ge=EVERY_CORE, le=MAX_WORKERS)]
Precision = Annotated[float, Meta(gt=0)]

# Makes a plan from a config's tables, the folder that their paths start from, and overrides by
# dotted key. It is how a stored run is opened without knowing what that run simulates.
PlanLoader: TypeAlias = Callable[[Mapping[str, Any], Path, Mapping[str, Any]], "Plan"]


class RunSettings(Settings, frozen=True, kw_only=True):
    """What the [run] table has for any simulation."""

    trials: Trials | None = None
    seed: Seed | None = None
    workers: Workers | None = None
    shard: str | None = None

    def __post_init__(self) -> None:
        if self.workers == 0:
            raise InputError(f"run.workers must be 1 or more, or {EVERY_CORE} for every core")
        if self.shard is not None:
            self._check_shard(self.shard)

    def _check_shard(self, shard: str) -> None:
        Shard.read(shard)
        if self.seed is None:
            raise InputError("a shard needs a seed, the same for every shard; give one")
        for key in ("precision", "rel_precision", "min_trials"):
            if getattr(self, key, None):
                raise InputError(
                    f"a shard cannot have {key}, since only the whole run knows its error; give "
                    "a number of trials alone"
                )


class OutputSettings(Settings, frozen=True):
    score: bool = True
    line_ending: Literal["lf", "cr", "crlf"] = "lf"
    report: bool = True


@dataclass(frozen=True)
class Plan:
    """What one run is to play."""

    simulation: Simulation
    trials: int  # with a precision, the most
    _: KW_ONLY
    key: str = ONLY_RUN  # under which its job stores its results
    condition: dict[str, Any] = field(default_factory=dict)  # within a grid, as plain data
    rows_file: str = SCORE  # where its rows go, within the job's folder
    precision: float | Mapping[str, float] | None = None  # it may be by figure
    rel_precision: float | Mapping[str, float] | None = None  # as a share of the figure
    min_trials: int = FIRST_STOP  # before which neither stops it
    workers: int | None = None
    output: OutputSettings = field(default_factory=OutputSettings)
    copies: dict[str, bytes] = field(default_factory=dict)  # of its input files, by stored name
    fresh_seed: bool = False  # the user gave none
    loader: PlanLoader | None = None  # that made it
    # A shard plays `trials` from trial `first` on, out of `trials_in_all`.
    shard: Shard | None = None
    first: int = 0
    trials_in_all: int | None = None

    @property
    def may_stop_early(self) -> bool:
        return bool(self.precision or self.rel_precision)

    @functools.cached_property
    def description(self) -> str:
        """Its condition, in words."""
        return describe(self.condition)

    @property
    def shard_label(self) -> str | None:
        """Its shard as a config has it, such as "3/8"."""
        if self.shard is None:
            return None
        return str(self.shard)

    def alone(self) -> Self:
        """Give one of a sweep's plans as that of a single run."""
        return replace(self, key=ONLY_RUN, condition={}, rows_file=SCORE)

    def of_length(self, trials: int) -> Self:
        """Give the plan for playing just so many trials, whatever their precision."""
        return replace(self, trials=trials, precision=None, rel_precision=None)

    def as_shard(self, shard: str | None) -> Self:
        """Give the plan of one share of these trials; with None, of all."""
        if shard is None:
            return self
        parsed = Shard.read(shard)
        share = parsed.share(self.trials, self.cost.block, self.labels.unit)
        return replace(
            self, trials=len(share), shard=parsed, first=share.start, trials_in_all=self.trials
        )

    def whole(self) -> Self:
        """Give the plan that this one is a shard of, or else itself."""
        trials = self.trials_in_all or self.trials
        return replace(self, trials=trials, shard=None, first=0, trials_in_all=None)

    @property
    def labels(self) -> Labels:
        return self.simulation.labels

    @property
    def cost(self) -> Cost:
        return self.simulation.cost

    @property
    def runs_users_code(self) -> bool:
        return self.simulation.users_code() is not None

    @property
    def seed(self) -> int:
        return int(self.simulation.identity.config["run"]["seed"])

    @property
    def tables(self) -> dict[str, Any]:
        """config.toml: every setting, defaults included, but not the workers."""
        own = self.simulation.identity.config
        length = {self.labels.length_key: self.trials_in_all or self.trials}
        optional = {"precision": self.precision, "shard": self.shard_label}
        run = length | own["run"] | as_table(optional)
        return own | {"run": run, "output": as_table(self.output)}

    @property
    def identity(self) -> Identity:
        return structs.replace(self.simulation.identity, config=self.tables)

    @property
    def keeps_rows(self) -> bool:
        return self.simulation.keeps_rows and self.output.score

    @property
    def line_width(self) -> int:
        """The bytes in each row that is kept, if the rows are lines of text; otherwise 0."""
        if not self.keeps_rows:
            return 0
        return self.simulation.line_width

    @property
    def line_ending(self) -> bytes:
        if not self.line_width:
            return b""
        return LINE_ENDINGS[self.output.line_ending]

    @property
    def line_size(self) -> int:
        return self.line_width + len(self.line_ending)


def extended_to(trials: int | None) -> dict[str, Any]:
    """Give the overrides for going on with stored work. A new length drops its precision."""
    if trials is None:
        return {}
    return {"run.trials": trials, "run.precision": None}
