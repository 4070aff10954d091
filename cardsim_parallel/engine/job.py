"""A job, which is some plans that are played and stored together; and how far it has come."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

from cardsim_parallel.basics.garbage import collector_paused
from cardsim_parallel.engine.display import Display
from cardsim_parallel.engine.pair import Pair
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.engine.shard import without_shard
from cardsim_parallel.errors import InputError
from cardsim_parallel.older.totals import with_empty_bins
from cardsim_parallel.stats.figures import AnyFigure
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.formats import SUMMARY, checkpoint_name
from cardsim_parallel.storage.state import ONLY_RUN, PAIR_KEY, Kind, StoredJob

CLOSELY_FOLLOWED = 100  # the most conditions that keep their early milestones


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """Each kind of job says what it plays and stores. The engine plays them all alike.

    Attributes:
        plans: One for each condition. A single run has just one.
        recipe: Plain data from which the job can be built again.
        compare: Whether its plans are paired, as `plans_by_group` says.
        fresh_seed: Whether its seed was made for it, and so should be told.
        wants_report: Whether a report is drawn when it is finished.
    """

    plans: list[Plan]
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
    def display(self, state: "JobState") -> Display:
        """Give what shows it, as it stands."""

    # What it plays.

    @property
    def plan(self) -> Plan:
        """The first, whose unit, workers and user's code the others share."""
        return self.plans[0]

    def plans_by_group(self) -> list[list[Plan]]:
        """Gather the plans that are compared. Each is paired with the first of its list."""
        if self.compare:
            return [self.plans]
        return [[plan] for plan in self.plans]

    def pair_plans(self) -> list[Plan]:
        """Give a plan for each two that are compared."""
        pairs = []
        for first, *others in self.plans_by_group():
            for other in others:
                pair = self.pair_class(first.simulation, other.simulation)
                pairs.append(replace(other, key=_pair_key(first, other), simulation=pair))
        return pairs

    def groups(self, runs: Mapping[str, Run]) -> list[Group]:
        """Group the runs of its plans and of its pairs, which are given by their keys."""
        groups = []
        for plans in self.plans_by_group():
            pairs = [runs[_pair_key(plans[0], other)] for other in plans[1:]]
            groups.append(Group([runs[plan.key] for plan in plans], pairs))
        return groups

    def stages(self, runs: Mapping[str, Run]) -> Iterator[list[Group]]:
        """Yield the groups to play at once. Each list is finished before the next is asked for."""
        yield self.groups(runs)

    def check_played(self, state: "JobState") -> None:  # noqa: B027
        """Raise SpoiledResults if the finished trials show that they cannot be right."""

    def whole(self) -> Self:
        """Give the job that this one is a shard of."""
        plans = [plan.whole() for plan in self.plans]
        return replace(self, plans=plans, recipe=without_shard(self.recipe))

    def on_workers(self, workers: int | None) -> Self:
        return replace(self, plans=[replace(plan, workers=workers) for plan in self.plans])

    # What it stores.

    def sheet_names(self) -> list[str]:
        """List its CSV files."""
        return []

    def input_files(self) -> dict[str, bytes]:
        """Give the config and the copies that its folder keeps, by name."""
        return {}

    def point_jobs(self) -> dict[str, "Job"]:
        """Give a sweep's points, each as the single run that is written in a folder of its key."""
        return {}

    def file_names(self) -> list[str]:
        """List what it must be able to write in its folder."""
        names = [SUMMARY, checkpoint_name(self.kind), *self.input_files(), *self.sheet_names()]
        point_folders = list(self.point_jobs())
        if point_folders:
            return names + point_folders
        return names + [plan.rows_file for plan in self.plans if plan.keeps_rows]

    @property
    def draws_report(self) -> bool:
        """A shard leaves that to the merge."""
        return self.wants_report and not self.plan.shard

    # What it may go on from.

    @property
    def goes_on_when_repeated(self) -> bool:
        """Whether the same call goes on in its folder. Otherwise only `resume` does."""
        return True

    def conflict(self, folder: Path, stored: StoredJob) -> str | None:
        """Say how a stored job of this kind differs, if this one cannot go on from it."""
        if stored.recipe == self.recipe:
            return None
        return "other settings"

    def is_finished_in(self, folder: Path) -> bool:
        """Tell whether a folder holds this very job, finished, so that replacing loses nothing."""
        return False

    def check_stored(self, state: "JobState") -> None:
        """Refuse stored results that this call must not go on from."""
        for group in state.groups:
            group.check_precision()

    def totals_digest(self) -> str:
        """Give a digest of what decides which totals its runs have, if it keeps partial work."""
        return ""

    def upgraded_tally(self, run: Run, group: Group) -> Tally | None:
        """Give a stored run's tally in today's form; or None, if only playing it again can."""
        today = run.plan.simulation.tally_first_trial()
        dropped = run.tally.sums.keys() - today.sums.keys()
        if dropped:
            raise InputError(
                f"holds totals of {min(dropped, key=len)!r}, which {run.plan.labels.name} no "
                "longer keeps; put that column back, or start a new run"
            )
        if today.names <= run.tally.names:
            return with_empty_bins(run.tally, today)
        return None


@dataclass(eq=False)
class JobState:
    """How far a job has come. It is to a Job as a Run is to a Plan.

    Attributes:
        runs: Those of its plans, and then those of its pairs, by their keys.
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
        self._summary: dict[str, Any] = {}  # the latest
        self._summary_of: object = None  # all that it depends on
        # From one checkpoint to the next, most runs of a large grid have not changed.
        self._figures: WeakKeyDictionary[Tally, Mapping[str, AnyFigure]] = WeakKeyDictionary()

    @classmethod
    @collector_paused()
    def of(cls, job: Job, stored: StoredJob, folder: Path | None) -> Self:
        """Take up a job where its checkpoint left it."""
        runs = {}
        step = math.ceil(len(job.plans) / CLOSELY_FOLLOWED)
        last = len(job.plans) - 1
        for number, plan in enumerate(job.plans + job.pair_plans()):
            tally = Tally()
            milestones = []
            if plan.key in stored.runs:
                tally = Tally.from_data(stored.runs[plan.key].tally)
                milestones = stored.runs[plan.key].milestones
            is_closely_followed = number % step == 0 or number == last
            runs[plan.key] = Run(
                plan,
                tally,
                milestones,
                in_folder=folder is not None,
                skips_early_milestones=not is_closely_followed,
            )
        return cls(job, runs, stored, folder)

    @functools.cached_property
    def condition_runs(self) -> list[Run]:
        """Its runs without those of the pairs, in the order of the job's plans."""
        return [self.runs[plan.key] for plan in self.job.plans]

    @property
    def trials(self) -> int:
        return sum(run.trials for run in self.condition_runs)

    @property
    def display(self) -> Display:
        return self.job.display(self)

    @collector_paused()
    def summary(self) -> dict[str, Any]:
        """Give its display's summary, which is worked out again only after a change."""
        tallies = [run.tally for run in self.runs.values()]
        summary_of = (self.complete, self.stored.spoiled, self.code_changes(), tallies)
        if summary_of != self._summary_of:
            self._summary = self.display.summary()
            self._summary_of = summary_of
        return self._summary

    def figures_of(self, run: Run) -> Mapping[str, AnyFigure]:
        """Give a run's figures, by their keys in a flat row. Without trials, it has none."""
        if not run.trials:
            return {}
        if run.tally not in self._figures:
            self._figures[run.tally] = run.plan.simulation.figures(run.tally)
        return self._figures[run.tally]

    def code_changes(self) -> list[int]:
        """List the trials stored at each change of the code that has since given trials too."""
        if not (self.stored.code and self.stored.code.changed_after):
            return []
        done = self.trials
        for key, run in self.stored.condition_runs().items():
            if key not in self.runs:  # the grid has since left it out
                done += run.trials
        return [trials for trials in self.stored.code.changed_after if trials < done]

    def of_point(self, key: str, job: Job, complete: bool) -> "JobState":
        """Give one of `Job.point_jobs` as it stands."""
        folder = None
        if self.folder:
            folder = self.folder / key
        stored = StoredJob(job.kind, job.recipe, complete)
        return JobState(job, {ONLY_RUN: self.runs[key]}, stored, folder, complete)


def _pair_key(first: Plan, other: Plan) -> str:
    return other.key + PAIR_KEY + first.key
