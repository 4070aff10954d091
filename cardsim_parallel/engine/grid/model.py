"""A grid: a plan for each of some conditions, and the totals that they have reached."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

from cardsim_parallel.engine.compare import Paired
from cardsim_parallel.engine.plan import OutputSettings, Plan
from cardsim_parallel.engine.simulation import users_code
from cardsim_parallel.engine.totals import Team, Totals
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.grid_state import GridState, StoredRun

PAIR_KEY = " less "  # joins the keys of two points into the key of their pair
# Builds the grid that a folder holds, perhaps with another number of trials for each point.
GridLoader: TypeAlias = Callable[[Path, GridState, int | None], "Grid"]


@dataclass(frozen=True)
class Point:
    key: str  # under which its results are stored
    condition: dict[str, Any]  # as plain data
    plan: Plan
    score_file: str  # where its score or kept values go, within the grid's folder


@dataclass(frozen=True)
class Grid:
    kind: Literal["study", "sweep"]
    name: str
    points: list[Point]
    compare: bool
    recipe: dict[str, Any]  # see GridState
    # Says how a stored grid differs from this one, if its results cannot be used for this one.
    conflict: Callable[[Path, GridState], str | None]
    figures: list[str] | None = None  # the keys of those to show
    report: bool = True
    fresh_seed: bool = False
    # Raises the error of a point's first stored failure, unless failures are to be recorded.
    check_failures: Callable[[Point, Tally], None] = lambda point, tally: None

    @property
    def seed(self) -> int:
        return self.points[0].plan.seed

    @property
    def unit(self) -> str:
        return self.points[0].plan.profile.unit

    def plans(self) -> dict[str, Plan]:
        """By key: each point's, and then if they are compared, each pair's."""
        first, *others = self.points
        plans = {point.key: point.plan for point in self.points}
        for point in others if self.compare else ():
            paired = Paired(first.plan.simulation, point.plan.simulation)
            plan = replace(point.plan, simulation=paired, output=OutputSettings(score=False))
            plans[point.key + PAIR_KEY + first.key] = plan
        return plans

    def teams(self, runs: Mapping[str, Totals]) -> list[Team]:
        """`runs` has totals for each of `plans()`, in order."""
        points, pairs = [*runs.values()][: len(self.points)], [*runs.values()][len(self.points) :]
        return [Team(points, pairs)] if self.compare else [Team([run]) for run in points]


@dataclass
class GridOutcome:
    grid: Grid
    runs: dict[str, Totals]  # by key, as in `Grid.plans`
    code_changes: list[int] = field(default_factory=list)
    folder: Path | None = None
    other_trials: int = 0  # stored for conditions that are not in this grid
    signal: int | None = None  # that stopped it
    kept: dict[str, bytearray] = field(default_factory=dict)  # with no folder: values, by file
    stored: dict[str, StoredRun] = field(default_factory=dict)  # with one: its state, by key

    def __post_init__(self) -> None:
        self.teams = self.grid.teams(self.runs)

    @property
    def complete(self) -> bool:
        return all(team.complete for team in self.teams)

    @property
    def mixed_after(self) -> list[int]:
        """The changes of code that trials have since been played under."""
        done = self.other_trials + sum(self.runs[point.key].trials for point in self.grid.points)
        return [trials for trials in self.code_changes if trials < done]

    def team_of(self, number: int) -> Team:
        """That of a point, by its place in the grid."""
        return self.teams[0 if self.grid.compare else number]


def grid_code(grid: Grid) -> object:
    """The user's code, which is the same at every point; or None."""
    return users_code(grid.points[0].plan.simulation)


def describe(condition: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {label(value)}" for key, value in condition.items())


def label(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
