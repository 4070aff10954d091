"""One run for each combination of some settings, on one pool and one seed."""

import itertools
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cardsim_parallel.engine.opening import holds_only
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.run import start_on
from cardsim_parallel.engine.saving import machine_info
from cardsim_parallel.engine.simulation import key_estimates
from cardsim_parallel.engine.totals import worker_count
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.parallel.choice import open_pool
from cardsim_parallel.report.content import Panel, Picture, Series, Sheet, Table
from cardsim_parallel.report.sheets import csv_bytes
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.storage.checkpoint import digest
from cardsim_parallel.storage.folder import Destination, Folder, locked, make_room, write_errors

MAX_POINTS = 1000
MAX_SHOWN = 6  # figures in the terminal and the plot; the CSV has them all
TABLE, PLOT = "sweep.csv", "sweep.png"
SHARED_CARDS = (
    "The points share their cards, so their errors move together: the error bars do not test "
    "differences between points."
)


@dataclass
class Sweep:
    varied: dict[str, list[Any]]
    points: list[tuple[tuple[Any, ...], Outcome]]  # those that finished, with their values
    signal: int | None = None

    @property
    def caveat(self) -> str:
        return "" if "run.seed" in self.varied else SHARED_CARDS

    def estimates(self) -> dict[str, list[Estimate]]:
        """Each key figure at every point; a point may lack one."""
        found = [
            {
                estimate.name: estimate
                for estimate in key_estimates(outcome.plan.simulation, outcome.tally)
            }
            for _, outcome in self.points
        ]
        names = dict.fromkeys(name for point in found for name in point)
        return {name: [point.get(name, Estimate(None, None)) for point in found] for name in names}

    def table(self) -> Table:
        shown = dict(itertools.islice(self.estimates().items(), MAX_SHOWN))
        rows = [
            [
                *map(_label, values),
                f"{outcome.tally.trials:,}",
                *(str(x[i]) for x in shown.values()),
            ]
            for i, (values, outcome) in enumerate(self.points)
        ]
        return Table("", [*self.varied, "Trials", *shown], rows, self.caveat, len(self.varied))

    def sheet(self) -> Sheet:
        estimates = self.estimates()
        header = [*self.varied, "trials", "seed"]
        header += [column for name in estimates for column in (name, f"{name} se")]
        rows = [
            [
                *(value if _is_number(value) else _label(value) for value in values),
                outcome.tally.trials,
                outcome.plan.seed,
                *(x for figures in estimates.values() for x in (figures[i].value, figures[i].se)),
            ]
            for i, (values, outcome) in enumerate(self.points)
        ]
        return Sheet(header, rows)

    def data(self) -> dict[str, Any]:
        points = [
            {"settings": dict(zip(self.varied, values, strict=True)), "summary": run.summary_data()}
            for values, run in self.points
        ]
        return {"complete": self.signal is None, "points": points}

    def picture(self) -> Picture:
        """The first varied key runs along the axis, and the others make a series each."""
        (key, ticks), *others = self.varied.items()
        names = [_label(tick) for tick in ticks]
        groups: dict[str, list[int]] = {}
        for i, (values, _) in enumerate(self.points):
            pairs = zip(others, values[1:], strict=True)
            label = ", ".join(f"{name} = {_label(value)}" for (name, _), value in pairs)
            groups.setdefault(label, []).append(i)
        panels = []
        for name, figures in itertools.islice(self.estimates().items(), MAX_SHOWN):
            series = []
            for n, (label, members) in enumerate(groups.items()):
                shift = (n - (len(groups) - 1) / 2) * min(0.1, 0.6 / len(groups))
                x = [names.index(_label(self.points[i][0][0])) + shift for i in members]
                series.append(Series.of(x, [figures[i] for i in members], label, "points"))
            unit = " (%)" if any(figure.percent for figure in figures) else ""
            title = f"{name}, with 95% intervals"
            panels.append(Panel(title, key, name + unit, series, x_names=names))
        return Picture("sweep", self.caveat, panels, footnote=self.caveat)


def sweep(
    load: Callable[[Mapping[str, Any]], Plan],
    overrides: Mapping[str, Any],
    varied: Sequence[tuple[str, list[Any]]],
    destination: Destination,
    options: Options,
) -> Sweep:
    result = Sweep(dict(varied), [])
    keys = [key.replace("run.shoes", "run.trials") for key in (*(x for x, _ in varied), *overrides)]
    if len(set(keys)) < len(keys) or "run.workers" in result.varied:
        raise InputError("--vary takes each key once, and none that is also set, nor run.workers")
    plans = _check_points(load, overrides, result.varied)
    names = [f"point-{number}" for number in range(1, len(plans) + 1)]
    identity = digest(
        [[plan.tables, plan.identity.copies, plan.identity.revision] for _, plan in plans]
    )
    longest = max((plan for _, plan in plans), key=lambda plan: plan.trials)
    workers = worker_count(longest, sum(plan.trials for _, plan in plans))
    with open_pool(workers, options.cluster) as pool, locked(destination.path) as folder:
        with write_errors():
            same = folder.info.get("finished_sweep") == identity and all(
                holds_only(Folder(folder.path / name), plan)  # one may have been extended
                for name, (_, plan) in zip(names, plans, strict=True)
            )
            make_room(folder, destination, [TABLE, PLOT, *names], same, options.notify)
            folder.info |= machine_info()
            folder.adopt(*names)
        for name, (values, plan) in zip(names, plans, strict=True):
            options.notify(f"{name} of {len(names)}: {_describe(result.varied, values)}")
            outcome = start_on(pool, plan, Destination(folder.path / name, "refuse"), options)
            if outcome.complete:
                result.points.append((values, outcome))
            if outcome.signal:
                result.signal = outcome.signal
                break
        if result.points:
            from cardsim_parallel.report.plots import png

            with write_errors():
                folder.write(TABLE, csv_bytes(result.sheet()))
                folder.write(PLOT, png(result.picture()))
                folder.info["finished_sweep"] = None if result.signal else identity
                folder.save_info()
    return result


def _check_points(
    load: Callable[[Mapping[str, Any]], Plan],
    overrides: Mapping[str, Any],
    varied: dict[str, list[Any]],
) -> list[tuple[tuple[Any, ...], Plan]]:
    if (count := math.prod(map(len, varied.values()))) > MAX_POINTS:
        raise InputError(f"{count:,} combinations are past the limit of {MAX_POINTS:,}")
    # Points need only their figures; `cardsim-par report` draws one's report on request.
    shared = {"output.score": False, "output.report": False, **overrides}
    points = []
    for values in itertools.product(*varied.values()):
        with error_context(f"with {_describe(varied, values)}"):
            plan = load(shared | dict(zip(varied, values, strict=True)))
        shared.setdefault("run.seed", plan.seed)
        points.append((values, plan))
    return points


def _describe(varied: Mapping[str, Any], values: Sequence[Any]) -> str:
    return ", ".join(f"{key} = {_label(value)}" for key, value in zip(varied, values, strict=True))


def _label(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
