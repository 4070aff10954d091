"""What a reader of a study's table must know of its failures, its errors and its formulas."""

from collections.abc import Iterator

from cardsim_parallel.content import one_line
from cardsim_parallel.engine.job import JobState
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.runs import Run
from cardsim_parallel.jobs.grid_display import MOST_NAMED, first_few
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.points import shown_name
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.studies.means import has_only_one_block, shares_of_largest
from cardsim_parallel.studies.simulation import simulation_of

NOT_FINITE = ("NaN", "infinity")  # among the kinds of failure


def study_notes(state: JobState) -> Iterator[str]:
    runs = state.condition_runs
    yield from _failure_notes(runs)
    yield from _warning_notes(runs)
    yield from _error_notes(runs)
    yield from _constant_notes(runs)
    if simulation_of(state.job.plan).derivation:
        yield from _formula_notes(state)


def with_condition(plan: Plan) -> str:
    """Give the words, after a space, that name a plan's condition; or none, without a grid."""
    if plan.condition:
        return f" with {plan.description}"
    return ""


def _failure_notes(runs: list[Run]) -> Iterator[str]:
    failing = [run for run in runs if run.tally.failures]
    if not failing:
        return
    for run in failing[:MOST_NAMED]:
        for kind, failure in run.tally.failures_in_order():
            trials = _trials(failure.trials, run.plan)
            what = f"failed with {kind}"
            if _all_lack_a_figure(run.tally, kind):
                what = "lacked a figure"
            yield f"{trials} {what}, first at i={failure.first}: {failure.message}"
    if any(run.tally.first_timed_out is not None for run in failing):
        yield "A time limit depends on the machine, so these results may not repeat."
    more = ""
    if len(failing) > MOST_NAMED:
        more = f", as in {len(failing) - MOST_NAMED} more rows"
    yield (
        f"Each figure is over the trials that gave it{more}. That biases it, unless failing "
        "has nothing to do with it."
    )


def _trials(count: int, plan: Plan) -> str:
    if count == 1:
        return f"1 trial{with_condition(plan)}"
    return f"{count:,} trials{with_condition(plan)}"


def _all_lack_a_figure(tally: Tally, kind: str) -> bool:
    """Tell whether the trials that failed in this way did give their other figures."""
    not_finite = [tally.failures[kind] for kind in NOT_FINITE if kind in tally.failures]
    lacking = tally.returned - tally.samples
    return kind in NOT_FINITE and lacking == sum(failure.trials for failure in not_finite)


def _warning_notes(runs: list[Run]) -> Iterator[str]:
    warning = [run for run in runs if run.tally.log and run.tally.log.warned]
    for run in warning[:MOST_NAMED]:
        assert run.tally.log
        for kind, count in run.tally.log.warnings_in_order():
            trials = _trials(count.trials, run.plan)
            yield f"{trials} gave a {kind}, first at i={count.first}: {one_line(count.message)}"
    if len(warning) > MOST_NAMED:
        yield f"Trials gave warnings in {len(warning) - MOST_NAMED} more rows."


def _error_notes(runs: list[Run]) -> Iterator[str]:
    """Say why any errors are missing, or not to be trusted."""
    if any(has_only_one_block(run.tally) for run in runs):
        yield (
            "One block gives no error, since its trials may share a draw. Play more trials, or use "
            "a smaller batch."
        )
    carried = []
    for run in runs:
        for name, share in shares_of_largest(run.tally).items():
            carried.append(f"{shown_name(name)}{with_condition(run.plan)} (one has {share:.0%})")
    if carried:
        yield (
            f"A few trials carry most of the variance of {first_few(carried, '; ')}. Such an error "
            "is rough, and may be too small; play more trials."
        )


def _constant_notes(runs: list[Run]) -> Iterator[str]:
    conditions = []
    for run in runs:
        if run.tally.repeats and simulation_of(run.plan).without_error(run.tally):
            conditions.append(run.plan.description)
    if not conditions:
        return
    where = ""
    if len(conditions) < len(runs):
        where = f" with {first_few(conditions, '; ')}"
    yield (
        f"The trials{where} were all alike, and drew from no generator that we seed, so they "
        "give no interval. If they should vary, the function or a library uses a fixed seed of "
        "its own: take that from `rng`."
    )


def _formula_notes(state: JobState) -> Iterator[str]:
    """Say why a derived figure has no value, or no error."""
    conditions_by_problem: dict[str, list[str]] = {}
    for run in state.condition_runs:
        for problem in _formula_problems(state, run):
            conditions_by_problem.setdefault(problem, []).append(run.plan.description)
    for problem, conditions in conditions_by_problem.items():
        if len(conditions) == len(state.condition_runs):
            yield f"{problem}."
        else:
            yield f"With {first_few(conditions, '; ')}, {problem}."


def _formula_problems(state: JobState, run: Run) -> list[str]:
    simulation = simulation_of(run.plan)
    figures = state.figures_of(run)
    # Working the formulas out again is slow, so first see whether any lacks its error.
    if all(_has_error(figures[name]) for name in simulation.formulas(run.tally)):
        return []
    derived = simulation.derived(run.tally)
    return [f"{name} {found.problem}" for name, found in derived.items() if found.problem]


def _has_error(figure: object) -> bool:
    return isinstance(figure, Estimate) and figure.se is not None
