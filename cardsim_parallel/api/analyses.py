"""`solve` and `sensitivity`."""

import math
import numbers
import os
import signal
from collections.abc import Callable, Mapping
from typing import Any, TypedDict, Unpack

from cardsim_parallel.analyses import sensitivity as sensitivities
from cardsim_parallel.analyses import solving
from cardsim_parallel.analyses.analysis import Analysis, work_out
from cardsim_parallel.analyses.steps import Model
from cardsim_parallel.analyses.target import Target, Unknown
from cardsim_parallel.analyses.uncertain_inputs import read_inputs, sobol_class
from cardsim_parallel.api.grids import study_settings
from cardsim_parallel.api.results import Result, pass_on_with, result_of_analysis
from cardsim_parallel.api.runs import named_folder
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.plan import MAX_TRIALS
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.inputs.arguments import OnError, whole_number
from cardsim_parallel.inputs.seeds import MAX_SEED
from cardsim_parallel.messages.notices import notify
from cardsim_parallel.studies.conditions import Conditions
from cardsim_parallel.usercode.files import refuse_while_loading

USUAL_REL_PRECISION = 0.02
USUAL_TRIALS = 2**12  # of `sensitivity`
USUAL_LIMIT = 2**17  # likewise, with a precision


class _StudyOptions(TypedDict, total=False):
    """The arguments of `study` that both pass on."""

    batch: int | None
    on_error: OnError
    seed_globals: bool | None
    setup: Callable[[], object] | None
    fresh: bool
    check: bool
    timeout: float | None
    workers: int | None
    out: str | os.PathLike[str] | None
    force: bool
    accept_changed_code: bool
    progress: bool | None
    cluster: str | Any | None


def solve(
    trial: Callable[..., Any],
    grid: Conditions = None,
    *,
    find: Mapping[str, tuple[float, float]],
    target: str,
    trials: int = 100_000,
    seed: int | None = None,
    precision: float | None = None,
    rel_precision: float | None = None,
    derive: Mapping[str, str] | None = None,
    truth: float | str | None = None,
    **options: Unpack[_StudyOptions],
) -> Result:
    """Find the value of one argument at which a figure just meets a target, with an interval.

    The figure must rise or fall steadily with that argument. Each row of the Result has the
    condition, the answer `n` with its 95% interval `n_low` to `n_high`, the figure there, and the
    trials. A row with no answer has None, and a note says why.

    Args:
        trial: As for `study`. It also gets the unknown, as a keyword.
        grid: As for `study`, with up to 1,000 conditions. Each gets its own answer.
        find: The unknown's name, and its bounds. With two whole numbers, the answer is whole.
        target: A figure, `>=` or `<=`, and a number, as in "reject >= 0.8".
        trials: The most for each row.
        seed: As for `study`.
        precision: Stop once half the interval is within this.
        rel_precision: The same, as a share of the answer. Without either, it is 0.02.
        derive: As for `study`. The target may name one of these, or a measure of `truth`.
        truth: As for `study`.
        **options: `batch`, `on_error`, `seed_globals`, `setup`, `fresh`, `check`, `timeout`,
            `workers`, `out`, `force`, `accept_changed_code`, `progress` and `cluster`, as for
            `study`. `batch` is the largest `size` that the function is given.

    Examples:
        >>> def shared(rng, people):
        ...     return len(set(rng.integers(365, size=people))) < people
        >>> found = solve(shared, find={"people": (2, 100)}, target="value >= 0.5", seed=1)
        >>> found.rows[0]["people"]
        23
    """
    refuse_while_loading("solve")
    if precision is not None and rel_precision is not None:
        raise InputError("give precision or rel_precision, and not both")
    analysis = solving.Solving(
        grid,
        Unknown.read(find),
        Target.read(target),
        whole_number("trials", trials, solving.FEWEST_TRIALS, MAX_TRIALS),
        _precision("precision", precision),
        _precision("rel_precision", rel_precision) or USUAL_REL_PRECISION,
    )
    return _answer(analysis, trial, seed, options, derive=derive or None, truth=truth)


def sensitivity(
    model: Callable[..., Any],
    inputs: Mapping[str, Any],
    *,
    trials: int | None = None,
    seed: int | None = None,
    precision: float | None = None,
    **options: Unpack[_StudyOptions],
) -> Result:
    """Find which of a model's uncertain inputs drive its figures, by Sobol's indices.

    The Result has a row for each figure and input, with the indices `first` and `total`, and their
    errors and intervals. `summary["figures"]` has each figure's mean, SD, 5% and 95% points and
    histogram. It needs SciPy. The points are one scrambled Sobol sequence, and the errors are
    cautious: they are those of random points. Trials, times calls, times figures may be 10^8.

    Args:
        model: A function of `(rng, **inputs)` that returns figures, as a study's trial does. If it
            draws random numbers, those count as one more input, `noise`.
        inputs: Up to 200, by name. Each is a pair of bounds, or a distribution with `ppf` or
            `icdf`. They are independent.
        trials: Each calls the model once for each input, and twice more. A power of two is best.
            By default 4,096; with a precision it is the most, and by default 131,072.
        seed: As for `study`.
        precision: Double the trials until every index's standard error is below this.
        **options: As for `solve`. With `batch`, the model takes `(rng, size, **inputs)`, and each
            input is an array. With `on_error="record"`, a failed call drops its whole trial.

    Examples:
        >>> result = sensitivity(lambda rng, a, b: 2 * a + b, {"a": (0, 1), "b": (0, 1)}, seed=1)
        >>> [round(row["first"], 2) for row in result.rows]
        [0.8, 0.2]
    """
    refuse_while_loading("sensitivity")
    sobol_class()
    if trials is None:
        trials = USUAL_TRIALS if precision is None else USUAL_LIMIT
    analysis = sensitivities.Sensitivity(
        read_inputs(inputs),
        whole_number("trials", trials, sensitivities.FEWEST_TRIALS, MAX_TRIALS),
        _precision("precision", precision),
    )
    return _answer(analysis, model, seed, options, keep=True)


def _answer(
    analysis: Analysis,
    function: Callable[..., Any],
    seed: int | None,
    options: _StudyOptions,
    **own_settings: Any,
) -> Result:
    """Work an analysis out. `own_settings` are further arguments for its studies."""
    known = _StudyOptions.__annotations__
    for name in options:
        if name not in known:
            raise TypeError(
                f"{analysis.kind}() has no argument {name!r}; {suggestion(name, known)}"
            )
    if seed is not None:
        seed = whole_number("seed", seed, 0, MAX_SEED)
    rest: dict[str, Any] = dict(options)
    destination = named_folder(rest.pop("out", None), rest.pop("force", False))
    playing = Options(
        cluster=rest.pop("cluster", None),
        progress=rest.pop("progress", None),
        accept_changed_code=rest.pop("accept_changed_code", False),
    )
    setup = rest.pop("setup", None)
    workers = rest.pop("workers", None)
    model = Model(function, study_settings(function, setup, rest | own_settings), setup, workers)
    ending = work_out(analysis, model, seed, destination, playing)
    result = result_of_analysis(ending.summary, destination.path if destination else None)
    if ending.signal:
        if ending.signal == signal.SIGINT and result.summary["trials"]:
            notify(repr(result).rstrip())
        notice = "Stopped; the same call goes on." if destination else "Stopped."
        pass_on_with(result, ending.signal, notice, complete=False)
    return result


def _precision(name: str, value: object) -> float | None:
    if value is None:
        return None
    if (
        isinstance(value, numbers.Real)
        and not isinstance(value, bool)
        and 0 < float(value) < math.inf
    ):
        return float(value)
    raise InputError(f"{name} must be a number above 0, not {value!r}")
