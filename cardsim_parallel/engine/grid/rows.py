"""A grid's summary.json: a row of figures for each point, and all that is needed to show them."""

from collections.abc import Iterable, Mapping
from typing import Any

from cardsim_parallel.engine.grid.model import Grid, GridOutcome, Point, describe
from cardsim_parallel.engine.simulation import HasMainFigures, key_estimates
from cardsim_parallel.engine.totals import Totals
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.report.figures import estimates_among, flat_figures
from cardsim_parallel.report.json_text import plain_data
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figure_totals import BLOCKS_TO_STOP
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import FORMAT

MOST_SHOWN = 6  # figures in the table, unless more are asked for; the CSV has them all
MOST_NAMED = 8  # in a note
SHARED_TRIALS = (
    "The points share their random numbers, so their errors move together: the error bars do "
    "not test differences between points. With --compare (compare=True) the table does."
)


def grid_summary(outcome: GridOutcome) -> dict[str, Any]:
    """No times, paths or worker counts: the same grid gives the same bytes."""
    grid = outcome.grid
    runs = [outcome.runs[point.key] for point in grid.points]
    found = [_figures(run) for run in runs]
    estimates: dict[str, Estimate] = {}
    for figures in reversed(found):  # the first point that has a figure gives its name and place
        estimates = {k: x for k, x in figures.items() if isinstance(x, Estimate)} | {
            key: x for key, x in estimates.items() if key not in figures
        }
    differences: list[dict[str, Estimate]] = [{}] * len(runs)
    if grid.compare:
        others = outcome.teams[0].differences()
        differences = [{key: Estimate(0.0, 0.0) for other in others for key in other}, *others]
    rows = [_row(grid, *each) for each in zip(grid.points, runs, found, differences, strict=True)]
    columns = dict.fromkeys(
        [
            *(key for point in grid.points for key in point.condition),
            *(key for row in rows for key in row),
        ]
    )
    shown = _shown(grid, runs, estimates)
    return {
        "format": FORMAT,
        "kind": grid.kind,
        "name": grid.name,
        "seed": grid.seed,
        "complete": outcome.complete,
        "trials": sum(run.trials for run in runs),
        "conditions": list(dict.fromkeys(key for point in grid.points for key in point.condition)),
        "figures": {
            key: {"name": x.name or key, "percent": x.percent, "shown": key in shown}
            for key, x in (dict.fromkeys(shown) | estimates).items()
            if x
        },
        "notes": list(_notes(outcome, [key for key in estimates if key not in shown])),
        "code_changed_after": outcome.mixed_after,
        "failures": [
            {"row": number, "error": kind, **failure._asdict()}
            for number, run in enumerate(runs)
            for kind, failure in sorted(run.tally.failures.items(), key=lambda x: x[1].first)
        ],
        "values": [
            _kept(point, run.tally)
            for point, run in zip(grid.points, runs, strict=True)
            if point.plan.profile.keeps_values
        ],
        "rows": plain_data([{key: row.get(key) for key in columns} for row in rows]),
    }


def check_figures(grid: Grid, tallies: Iterable[Tally]) -> None:
    """Refuse to show a figure that no point has. Any tally of each point will do."""
    known: dict[str, Estimate] = {}
    for point, tally in zip(grid.points, tallies, strict=True):
        known |= estimates_among(point.plan.simulation.summarize(tally).figures)
    for key in grid.figures or ():
        if key not in known:
            raise InputError(f"there is no figure {key!r}; {suggestion(key, known)}")


def figure_columns(figures: Mapping[str, Estimate | float | None]) -> dict[str, Any]:
    """An estimate takes four columns: its value, its error, and the ends of its 95% interval."""
    columns: dict[str, Any] = {}
    for key, figure in figures.items():
        if isinstance(figure, Estimate):
            low, value, high = figure.span
            columns |= {key: value, f"{key}_se": figure.se, f"{key}_low": low, f"{key}_high": high}
        else:
            columns[key] = figure
    return columns


def _figures(run: Totals) -> dict[str, Estimate | float | None]:
    return flat_figures(run.plan.simulation.summarize(run.tally).figures) if run.trials else {}


def _row(
    grid: Grid,
    point: Point,
    run: Totals,
    figures: Mapping[str, Estimate | float | None],
    differences: Mapping[str, Estimate],
) -> dict[str, Any]:
    row = point.condition | {"trials": run.trials}
    row |= (
        {"failed": run.trials - run.tally.samples}
        if grid.kind == "study"
        else {"seed": point.plan.seed}
    )
    row |= figure_columns(figures)
    for key, difference in differences.items():
        row |= figure_columns({f"{key}_diff": difference})
    return row


def _shown(grid: Grid, runs: list[Totals], estimates: Mapping[str, Estimate]) -> list[str]:
    if grid.figures:
        return [key for key in grid.figures if key in estimates]
    keys = []
    for run in (run for run in runs if run.trials):
        simulation = run.plan.simulation
        main = simulation.main_figures() if isinstance(simulation, HasMainFigures) else []
        if not main:
            by_name = {x.name: key for key, x in reversed([*estimates.items()])}
            main = [
                by_name[x.name] for x in key_estimates(simulation, run.tally) if x.name in by_name
            ]
        keys += [key for key in main if key in estimates]
    return list(dict.fromkeys(keys or estimates))[:MOST_SHOWN]


def _kept(point: Point, tally: Tally) -> dict[str, Any]:
    """How to read a point's kept values."""
    rows = tally.samples if tally.by_figure is None else tally.returned
    types = {
        name: "bool" if totals.count == rows and tally.is_true_or_false(name) else "float"
        for name, totals in tally.figure_totals().items()
    }
    return {"file": point.score_file, "rows": rows, "types": types}


def _notes(outcome: GridOutcome, left_out: list[str]) -> Iterable[str]:
    grid = outcome.grid
    if not outcome.complete:
        yield f"INCOMPLETE: not every {grid.unit} has been played."
    failing = [
        (point, tally) for point in grid.points if (tally := outcome.runs[point.key].tally).failures
    ]
    for point, tally in failing[:MOST_NAMED]:
        where = f" with {describe(point.condition)}" if point.condition else ""
        for kind, (count, first, message) in sorted(
            tally.failures.items(), key=lambda x: x[1].first
        ):
            yield f"{count:,} trials{where} failed with {kind}, first at i={first}: {message}"
    if failing:
        more = f", as in {len(failing) - MOST_NAMED} more rows" if failing[MOST_NAMED:] else ""
        yield (
            f"Each figure is over the trials that gave it{more}. That biases it, unless failing "
            "has nothing to do with it."
        )
    if grid.kind == "study":
        yield from _doubts(outcome)
    short = [
        x
        for x in outcome.teams
        if x.runs[0].plan.precision and x.complete and not x.meets_precision()
    ]
    if short:
        numbers = ", ".join(str(outcome.teams.index(team) + 1) for team in short[:MOST_NAMED])
        rows = "" if len(outcome.teams) == 1 else f" in row{'s' * (len(short) > 1)} {numbers}"
        rows += f" and {len(short) - MOST_NAMED} more" if short[MOST_NAMED:] else ""
        note = f"The precision was not reached{rows} within the trials allowed; allow more."
        block = grid.points[0].plan.profile.block
        if block > 1 and any(team.runs[0].trials < BLOCKS_TO_STOP * block for team in short):
            note += f" It takes at least {BLOCKS_TO_STOP} blocks to trust an error."
        if any(
            x.se == 0 and not x.bounds for team in short for x in team.runs[0].estimates().values()
        ):
            note += " An error of 0 does not count: it means only that nothing has varied yet."
        yield note
    if outcome.mixed_after:
        yield (
            f"The code was changed after {outcome.mixed_after[-1]:,} trials, and these results "
            "mix both versions."
        )
    if grid.compare and len(grid.points) > 1:
        yield "Differences are from the first row, paired on the same trials."
    elif grid.kind == "sweep" and len({point.plan.seed for point in grid.points}) < len(
        grid.points
    ):
        yield SHARED_TRIALS
    if left_out:
        more = f" and {len(left_out) - MOST_NAMED} more" if left_out[MOST_NAMED:] else ""
        cure = "; choose with --figures (figures=)" if grid.kind == "sweep" else ""
        yield (
            "Left out here, but in the rows and the CSV: "
            f"{', '.join(left_out[:MOST_NAMED])}{more}{cure}."
        )


def _doubts(outcome: GridOutcome) -> Iterable[str]:
    """Why a study's errors are missing, or not to be trusted."""
    one_block, carried = False, []
    for point in outcome.grid.points:
        for name, totals in outcome.runs[point.key].tally.figure_totals().items():
            one_block = one_block or totals.is_one_block
            if share := totals.share_of_largest:
                where = f" with {describe(point.condition)}" if point.condition else ""
                carried.append(f"{name}{where} (one has {share:.0%})")
    if one_block:
        yield (
            "One block gives no error, since its trials may share a draw. Play more trials, or use "
            "a smaller batch."
        )
    if carried:
        more = f" and {len(carried) - MOST_NAMED} more" if carried[MOST_NAMED:] else ""
        yield (
            f"A few trials carry most of the variance of {'; '.join(carried[:MOST_NAMED])}{more}. "
            "Such an error is rough, and may be too small; play more trials."
        )
