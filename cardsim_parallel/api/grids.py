"""Studies and sweeps from Python."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from cardsim_parallel.api.results import Result
from cardsim_parallel.api.runs import length, named_folder, play
from cardsim_parallel.casino.own_game import OwnGame
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.shard import shard_text
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.arguments import OnError, seconds_or_none
from cardsim_parallel.inputs.overrides import run_overrides
from cardsim_parallel.inputs.settings import read_settings
from cardsim_parallel.registry import ConfigSource, earlier_job, load_sweep
from cardsim_parallel.studies.conditions import Conditions, listed
from cardsim_parallel.studies.planning import StudyRunSettings, StudySettings, plan_study
from cardsim_parallel.usercode.files import refuse_while_loading


def study(
    trial: Callable[..., Any],
    grid: Conditions = None,
    *,
    trials: int | None = None,
    seed: int | None = None,
    precision: float | Mapping[str, float] | None = None,
    rel_precision: float | Mapping[str, float] | None = None,
    min_trials: int | None = None,
    derive: Mapping[str, str] | None = None,
    truth: float | str | None = None,
    batch: int | None = None,
    keep: bool = False,
    compare: bool | str = False,
    on_error: OnError = "raise",
    seed_globals: bool | None = None,
    setup: Callable[[], object] | None = None,
    fresh: bool = False,
    check: bool = True,
    timeout: float | None = None,
    shard: tuple[int, int] | None = None,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    accept_changed_code: bool = False,
    progress: bool | None = None,
    cluster: str | Any | None = None,
) -> Result:
    """Try a function many times under each of some conditions, and estimate what it returns.

    Args:
        trial: A function of `(rng, **condition)` that returns a number, true or false, an array,
            or a dict of those. Without a dict, the figure is named `value`. `rng` is a NumPy
            Generator. Every trial meets the program as it was at the call. A numba function runs in
            a compiled loop.
        grid: Lists by name, whose every combination is tried; or a list of conditions; or None.
            In place of a list, a dict gives each value a name for tables to show. Or the path of a
            CSV file or a workbook, with a header and a row for each condition.
        trials: How many for each condition; with a precision, the most.
        seed: From 0 to 2**53 - 1. Without one, that of `out`, or a fresh one printed to stderr.
        precision: Stop each condition once its standard errors are below this: one number for
            every figure, or a dict by figure.
        rel_precision: The same, for an error as a share of its figure.
        min_trials: The fewest trials at which either kind of precision may stop; by default 1,000.
        derive: Formulas by name, such as "errors / bits", "sd(x)" or "quantile(loss, 0.99)". A
            figure's name stands for its mean. Each becomes a figure with its own error.
        truth: What the figure `estimate` estimates: a number, or a formula of the condition. It
            adds `bias`, `empirical_se` and `mse`; and with a figure `se`, `coverage` and more.
        batch: For NumPy code. `trial(rng, size, **condition)` then returns arrays of so many
            trials.
        keep: Also keep every trial's figures, for `Result.trials` and `Result.values`. A stored
            study is played again for that.
        compare: Add each row's paired difference from the first, as `x_diff` and `x_diff_se`.
            With a key of the grid, from the first row that differs only in that key.
        on_error: With "record", a trial that raises, or gives NaN, is counted in `failed`.
        seed_globals: With False, no generator but `rng` is seeded for each trial. By default all
            are, unless `out` was begun without that.
        setup: A function of no arguments, which each process calls before its first trial.
        fresh: Give each trial a process of its own, so that nothing can outlast it.
        check: With False, no results are checked against a fresh process.
        timeout: The most seconds for a trial, or for a block. One that takes longer fails.
        shard: `(K, N)` plays only the Kth of N shares of the trials, from 1. `merge` joins them.
        workers: How many processes; by default, or with -1, one for each core.
        out: A folder for the results, study.csv and a report. Calling again with it finishes,
            extends or tightens the study, and plays only what is missing.
        force: Start again, and replace what `out` holds.
        accept_changed_code: Go on in `out` although the function has changed.
        progress: Whether to show progress. By default, a terminal or a notebook gets a bar after
            two seconds.
        cluster: A dask scheduler's address, or a dask Client, whose workers are used instead.

    Raises:
        InputError: If the grid, the function or its figures do not fit, `out` holds other
            results, or the trials are found not to be independent.
        IterationError: If a trial fails. The trials before it are kept in `out`.
        KeyboardInterrupt: At Ctrl-C. Its attribute `result` is the Result so far.

    Note: Limits
        A study may have 10,000 conditions, and 100 formulas of 300 characters. A trial may give
        10,000 figures and points, and all conditions together 5 million. With `out`, each million
        takes about 2 GB of memory. Figures with a quantile, times conditions, may number 1,000.
        A figure that is squared, as in `var`, must be of a size from 1e-140 to 1e140.

    Note: Intervals
        - A number: 1.96 errors each way, or Student's t below 100 trials or blocks. If it is never
          negative and comes from a few events, the gamma interval of Fay and Feuer.
        - A share, whose every value is 0 or 1: Wilson's, or Clopper and Pearson's below 15 events.
          Its half-width over 1.96 is what a `precision` watches. The difference of two shares that
          seldom differ has Bonett and Price's.
        - A formula: by the delta method, on a log scale if it cannot be negative and on Fisher's
          for `corr`. So the measures of `truth` do not assume a normal estimate.
        - A quantile: between two of the sorted values, which needs four trials in the tail. Values
          are counted in 65,536 bins, and so are exact if no more differ.
        - A shortfall: that of the mean excess over the quantile, corrected for skewness.
        - A quantile or a shortfall with `batch`, weights or `compare`, or in a formula with other
          figures: from 32 fixed groups of the trials. Compared rows each use all their own trials.

    Note: Blocks and files
        Block `b` gets the Generator of iteration `b`, and is always drawn whole. Kept values are in
        `values-*.bin`, as little-endian float64, with a row for each trial and the figures sorted
        by name. A plain tuple counts as an array, and a masked value as NaN.

    Examples:
        >>> def trial(rng, sides):
        ...     return {"six": rng.integers(1, sides + 1) == 6}
        >>> result = study(trial, {"sides": [6, 20]}, trials=2000, seed=1)
        >>> [row["six_low"] < 1 / row["sides"] < row["six_high"] for row in result.rows]
        [True, True]
    """
    refuse_while_loading("study")
    arguments = {
        "batch": batch,
        "keep": keep,
        "compare": compare,
        "on_error": on_error,
        "derive": derive or None,
        "truth": truth,
        "seed_globals": seed_globals,
        "fresh": fresh,
        "check": check,
        "timeout": timeout,
    }
    settings = study_settings(trial, setup, arguments)
    stopping = {"precision": precision, "rel_precision": rel_precision, "min_trials": min_trials}
    general = {"trials": trials, "seed": seed, "workers": workers, "shard": shard_text(shard)}
    run = read_settings(general | stopping, StudyRunSettings, "")
    destination = named_folder(out, force)
    job = plan_study(trial, grid, run, settings, earlier_job(destination, "study"), setup=setup)
    options = Options(cluster=cluster, progress=progress, accept_changed_code=accept_changed_code)
    return play(job, destination, options)


def sweep(
    config: ConfigSource,
    vary: Mapping[str, Iterable[Any]],
    *,
    shoes: int | None = None,
    trials: int | None = None,
    seed: int | None = None,
    compare: bool = False,
    figures: Iterable[str] | None = None,
    shard: tuple[int, int] | None = None,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    game: OwnGame | type[OwnGame] | None = None,
    set: Mapping[str, Any] | None = None,
    accept_changed_code: bool = False,
    progress: bool | None = None,
    cluster: str | Any | None = None,
) -> Result:
    """Play a card game's config under each combination of some settings, on the same cards.

    The rows name figures after summary.json, such as `ev` or `bets.tie.ev`. The arguments that are
    not listed here are as for `run`.

    Args:
        vary: The values to try, by dotted key.
        compare: Add each row's paired difference from the first, as `x_diff` and `x_diff_se`.
        figures: The figures to print and plot. The rows have them all.
        out: A results folder. Calling again with it finishes or extends the sweep.
        accept_changed_code: Go on in `out` although the code of `game` has changed.

    Examples:
        >>> config = {"game": {"name": "blackjack"}}
        >>> pays = {"game.blackjack_pays": ["3:2", "6:5"]}
        >>> round(sweep(config, pays, shoes=2000, seed=1, compare=True).rows[1]["ev_diff"], 3)
        -0.014
    """
    refuse_while_loading("sweep")
    if not isinstance(vary, Mapping) or not vary or not all("." in str(key) for key in vary):
        raise InputError("vary must give lists by dotted key, as in {'game.decks': [1, 6]}")
    varied = [(key, listed(values, f"vary[{key!r}]")) for key, values in vary.items()]
    overrides = dict(set or {})
    overrides |= run_overrides(
        trials=length(shoes, trials), seed=seed, shard=shard_text(shard), workers=workers
    )
    shown = _figure_names(figures)
    destination = named_folder(out, force)
    job = load_sweep(
        config, overrides, game, destination, varied=varied, compare=compare, figures=shown
    )
    options = Options(cluster=cluster, progress=progress, accept_changed_code=accept_changed_code)
    return play(job, destination, options)


def study_settings(function: object, setup: object, arguments: Mapping[str, Any]) -> StudySettings:
    """Check those arguments of `study` that say how its function is called."""
    table = dict(arguments)
    table["function"] = _name_of(function)
    table["timeout"] = seconds_or_none("timeout", arguments.get("timeout"))
    if setup is not None:
        table["setup"] = _name_of(setup)
    return read_settings(table, StudySettings, "")


def _figure_names(figures: Iterable[str] | None) -> list[str] | None:
    """List one name, or several. Gives None if there are none."""
    if isinstance(figures, str):
        return [figures]
    if not figures:
        return None
    return list(figures) or None  # an iterator may turn out to be empty


def _name_of(function: object) -> str:
    named = getattr(function, "func", function)  # a partial is known by its function
    return str(getattr(named, "__name__", type(named).__name__))
