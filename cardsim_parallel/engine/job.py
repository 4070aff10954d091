"""A job: some runs that are played and stored together. A single run is a job of one point."""

import functools
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from cardsim_parallel.content import Report, Sheet, Table
from cardsim_parallel.engine.pair import Pair
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.engine.shard import without_shard
from cardsim_parallel.errors import InputError
from cardsim_parallel.garbage import collector_paused
from cardsim_parallel.older.totals import with_empty_bins
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.formats import SUMMARY, checkpoint_name
from cardsim_parallel.storage.state import ONLY_RUN, PAIR_KEY, Kind, StoredJob

CLOSELY_FOLLOWED = 100  # the most points that keep their early milestones
_AS_LABEL = json.JSONEncoder(default=str, ensure_ascii=False)


@dataclass(frozen=True)
class Point:
    key: str  # under which its results are stored
    plan: Plan
    condition: dict[str, Any] = field(default_factory=dict)  # as plain data
    rows_file: str = ""  # where its rows go, within the job's folder

    @functools.cached_property
    def description(self) -> str:
        return describe(self.condition)


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """Each kind of job says what it stores and shows. The engine plays them all alike.

    Attributes:
        recipe: Plain data from which the job can be built again.
        compare: Whether its points are paired, as `families` says.
        fresh_seed: Whether its seed was made for it, and so should be told.
        wants_report: Whether a report is drawn when it is finished.
    """

    points: list[Point]
    recipe: dict[str, Any]
    compare: bool = False
    fresh_seed: bool = False
    wants_report: bool = True

    kind: ClassVar[Kind]
    pair_class: ClassVar[type[Pair]] = Pair
    code_name: ClassVar[str] = "the game"  # what messages call the user's code
    is_useful_unfinished: ClassVar[bool] = True  # and so may take the place of finished results
    may_keep_older_totals: ClassVar[bool] = False  # if their trials cannot be played again

    @abstractmethod
    def summary(self, outcome: "Outcome") -> dict[str, Any]:
        """Give summary.json. It has no times, paths or workers, so a job repeats byte for byte."""

    @abstractmethod
    def text(self, outcome: "Outcome") -> list[str | Table]:
        """Give what a command prints."""

    @abstractmethod
    def report(self, outcome: "Outcome") -> Report:
        """Give what report.html shows."""

    def sheet_names(self) -> list[str]:
        return []

    def sheets(self, outcome: "Outcome") -> dict[str, Sheet]:
        """Give its CSV files, by name."""
        return {}

    def input_files(self) -> dict[str, bytes]:
        """Give the config and the copies that its folder keeps, by name."""
        return {}

    def point_jobs(self) -> dict[str, "Job"]:
        """Give the points that are also written as single runs, each in a folder of its key."""
        return {}

    def conflict(self, folder: Path, stored: StoredJob) -> str | None:
        """Say how a stored job of this kind differs, if this one cannot go on from it."""
        return None if stored.recipe == self.recipe else "other settings"

    def is_finished_in(self, folder: Path) -> bool:
        """Tell whether a folder holds this very job, finished, so that replacing loses nothing."""
        return False

    def check_stored(self, outcome: "Outcome") -> None:
        """Refuse stored results that this call must not go on from."""
        for group in outcome.groups:
            group.check_precision()

    def totals_digest(self) -> str:
        """Give a digest of what decides which totals its runs have, if it keeps partial work."""
        return ""

    def check_played(self, outcome: "Outcome") -> None:  # noqa: B027
        """Raise SpoiledResults if the finished trials show that they cannot be right."""

    def upgraded_tally(self, run: Run, group: Group) -> Tally | None:
        """Give a stored tally in today's form; or None, if only playing it again can give that."""
        today = run.plan.simulation.tally_first_trial()
        if dropped := run.tally.sums.keys() - today.sums.keys():
            raise InputError(
                f"holds totals of {min(dropped, key=len)!r}, which {run.plan.labels.name} no "
                "longer keeps; put that column back, or start a new run"
            )
        return with_empty_bins(run.tally, today) if today.names <= run.tally.names else None

    def stages(self, runs: Mapping[str, Run]) -> Iterator[list[Group]]:
        """Yield the groups to play at once. Each list is finished before the next is asked for."""
        yield self.groups(runs)

    @property
    def goes_on_when_repeated(self) -> bool:
        """Otherwise only `resume` goes on in its folder."""
        return True

    @property
    def draws_report(self) -> bool:
        """A shard leaves that to the merge."""
        return self.wants_report and not self.plan.shard

    @property
    def plan(self) -> Plan:
        """The first point's, whose unit, workers and user's code the others share."""
        return self.points[0].plan

    def families(self) -> list[list[Point]]:
        """Gather the points that are compared. Each is paired with the first of its family."""
        return [self.points] if self.compare else [[point] for point in self.points]

    def plans(self) -> dict[str, Plan]:
        """Give each point's plan by its key; and then, if they are compared, each pair's."""
        plans = {point.key: point.plan for point in self.points}
        for first, *others in self.families():
            for point in others:
                pair = self.pair_class(first.plan.simulation, point.plan.simulation)
                plans[point.key + PAIR_KEY + first.key] = replace(point.plan, simulation=pair)
        return plans

    def groups(self, runs: Mapping[str, Run]) -> list[Group]:
        """Group the runs of `plans()`."""
        groups = []
        for family in self.families():
            pairs = [runs[point.key + PAIR_KEY + family[0].key] for point in family[1:]]
            groups.append(Group([runs[point.key] for point in family], pairs))
        return groups

    def file_names(self) -> list[str]:
        """List what it must be able to write in its folder."""
        names = [SUMMARY, checkpoint_name(self.kind), *self.input_files(), *self.sheet_names()]
        in_folders = list(self.point_jobs())
        rows_files = [point.rows_file for point in self.points if point.plan.keeps_rows]
        return names + (in_folders or rows_files)

    def whole(self) -> Self:
        """Give the job that this one is a shard of."""
        points = [replace(point, plan=point.plan.whole()) for point in self.points]
        return replace(self, points=points, recipe=without_shard(self.recipe))

    def shard_facts(self) -> dict[str, str]:
        """Give what a shard's summary says of itself; nothing, for a whole job."""
        if not (shard := self.plan.shard):
            return {}
        plan, unit = self.plan, self.plan.labels.unit
        which = f"a share of each row's {unit}s"
        if len({point.plan.trials_in_all for point in self.points}) == 1:
            assert plan.trials_in_all
            last = plan.first + plan.trials
            which = f"{unit}s {plan.first + 1:,} to {last:,} of {plan.trials_in_all:,}"
        part = f"ONLY A PART: shard {shard.number} of {shard.of}, with {which}. Merge the shards."
        return {"shard": str(shard), "part": part}

    def on_workers(self, workers: int | None) -> Self:
        points = [replace(x, plan=replace(x.plan, workers=workers)) for x in self.points]
        return replace(self, points=points)


@dataclass(eq=False)
class Outcome:
    """How far a job has come.

    Attributes:
        runs: By key, as in `Job.plans`.
        stored: Its latest checkpoint.
        rows_in_memory: With no folder, what its files of rows would hold, by their names.
        signal: The one that stopped it.
        played: The trials of this sitting, which took `seconds` on so many `workers`.
        checked: How many of those were checked against a fresh process.
    """

    job: Job
    runs: dict[str, Run]
    stored: StoredJob
    folder: Path | None = None
    complete: bool = False
    rows_in_memory: dict[str, bytearray] = field(default_factory=dict)
    signal: int | None = None
    played: int = 0
    seconds: float = 0.0
    workers: int = 0
    checked: int = 0

    def __post_init__(self) -> None:
        self.groups = self.job.groups(self.runs)
        self._summary: tuple[object, dict[str, Any]] = None, {}  # the latest, and what it was of

    @classmethod
    @collector_paused()
    def of(cls, job: Job, stored: StoredJob, folder: Path | None) -> Self:
        """Take up a job where its checkpoint left it."""
        runs, every = {}, math.ceil(len(job.points) / CLOSELY_FOLLOWED)
        for number, (key, plan) in enumerate(job.plans().items()):
            run = runs[key] = Run(plan, in_folder=folder is not None)
            run.skips_early_milestones = number % every > 0 and number != len(job.points) - 1
            if key in stored.runs:
                run.tally = Tally.from_data(stored.runs[key].tally)
                run.milestones = stored.runs[key].milestones
        return cls(job, runs, stored, folder)

    @functools.cached_property
    def point_runs(self) -> list[Run]:
        return [self.runs[point.key] for point in self.job.points]

    @property
    def trials(self) -> int:
        return sum(run.trials for run in self.point_runs)

    @collector_paused()
    def summary(self) -> dict[str, Any]:
        tallies = [run.tally for run in self.runs.values()]
        state = (self.complete, self.stored.spoiled, self.code_changes(), tallies)
        if state != self._summary[0]:
            self._summary = state, self.job.summary(self)
        return self._summary[1]

    def code_changes(self) -> list[int]:
        """List the trials stored at each change of the code that has since given trials too."""
        if not (self.stored.code and self.stored.code.changed_after):
            return []
        left_out = [run for key, run in self.stored.point_runs().items() if key not in self.runs]
        done = self.trials + sum(run.trials for run in left_out)
        return [trials for trials in self.stored.code.changed_after if trials < done]

    def of_point(self, key: str, job: Job, complete: bool) -> "Outcome":
        """Give one of `Job.point_jobs` as it stands."""
        stored = StoredJob(job.kind, job.recipe, complete)
        folder = self.folder and self.folder / key
        return Outcome(job, {ONLY_RUN: self.runs[key]}, stored, folder, complete)


def describe(condition: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {label(value)}" for key, value in condition.items())


def label(value: Any) -> str:
    return value if isinstance(value, str) else _AS_LABEL.encode(value)
