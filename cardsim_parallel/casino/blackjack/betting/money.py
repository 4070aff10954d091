"""What `ramp` says: a finished run's best bets, win an hour and risk, in money."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Floats
from cardsim_parallel.casino.betting import MAX_COUNT, MAX_UNITS
from cardsim_parallel.casino.blackjack.betting.bets_table import bets_table
from cardsim_parallel.casino.blackjack.betting.purse import Purse, money
from cardsim_parallel.casino.blackjack.betting.ramps import (
    ByCount,
    Prospect,
    best_back_counting,
    best_bets,
    prospect_of,
    sized_back_counting,
    sized_bets,
)
from cardsim_parallel.casino.blackjack.betting.summary import N0_AND_SCORE, BlackjackFigures
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO
from cardsim_parallel.content import Page, Table, amount, number, percent
from cardsim_parallel.errors import InputError

KELLY_RISK = math.exp(-2)  # with a smaller bankroll than has this risk, these bets are too big
TRUSTED_ERROR = 0.1  # of the win
WAYS = {"best": "Every round", "back_counting": "Back-counting", "own": "The run's own"}


@dataclass(frozen=True)
class _Way:
    """One way to bet."""

    units: dict[int, float]  # by count, from the lowest that can be written in a config
    prospect: Prospect  # in units
    frequency: float  # of rounds


def ramp_page(figures: BlackjackFigures, purse: Purse) -> Page:
    """Find the best bets for a purse from a run's figures, and say what they win and risk."""
    by_count = figures.means_by_count()
    rounds = figures.tally.total("hands")
    if not by_count.share.any():
        raise InputError("the run never sat down to play; lower game.wong.enter")
    every_round, back_counting = _best_ramps(by_count, purse)
    ways = {"best": _way(every_round, by_count)}
    if back_counting is not None:
        ways["back_counting"] = _way(back_counting, by_count)
    ways["own"] = _own_way(figures)

    results = {name: _figures(way, purse, rounds) for name, way in ways.items()}
    if figures.rules.players > 1:
        for result in results.values():
            needed = result["bankroll_needed"]
            if needed:
                needed = needed * figures.table_factor
            result["table_bankroll_needed"] = needed
    best = results["best"]
    watching = results.get("back_counting")
    warnings = list(_warnings(best, watching, purse, figures))
    verdict = _verdict(best, purse)
    data = best | {
        "back_counting": watching,
        "own": results["own"],
        "rounds": rounds,
        "verdict": verdict,
        "warnings": warnings,
    }

    bets = {}
    for name, way in ways.items():
        bets[WAYS[name]] = [purse.min * way.units[count] for count in by_count.counts]
    table = bets_table(f"Bets by {figures.count_name.lower()}", figures, by_count.counts, bets)
    return Page(
        data,
        [
            verdict,
            "\n".join(warnings),
            table,
            _results_table(results, purse, figures),
            f"For a config, in units of {money(purse.min)}:\n{_toml(best)}",
        ],
    )


def _best_ramps(by_count: ByCount, purse: Purse) -> tuple[Floats, Floats | None]:
    """Give the bets for playing every round, and for back-counting if that can win."""
    limits = purse.limits
    if purse.max is None:
        bets = best_bets(by_count, limits)
        return bets, best_back_counting(by_count, limits, bets)
    bets = sized_bets(by_count, limits, purse.variance_per_win)
    return bets, sized_back_counting(by_count, limits, purse.variance_per_win, bets)


def _way(bets: Floats, by_count: ByCount) -> _Way:
    """Describe the way that bets so many units at each of `by_count.counts`."""
    units = dict(zip(by_count.counts, np.round(bets, 10).tolist(), strict=True))
    frequency = float(by_count.share[bets > 0].sum())
    return _Way(units, prospect_of(bets, by_count), frequency)


def _own_way(figures: BlackjackFigures) -> _Way:
    """Describe the way that the run itself bet."""
    chips = figures.bets.by_count[COUNT_ZERO - MAX_COUNT : COUNT_ZERO + MAX_COUNT + 1]
    bets = (chips / figures.bets.chips).tolist()
    units = dict(enumerate(bets, start=-MAX_COUNT))
    ev = figures.ev.value or 0
    sd = figures.sd.value or 0
    return _Way(units, Prospect(ev, sd**2), figures.frequency.value or 0)


def _figures(way: _Way, purse: Purse, rounds: int) -> dict[str, Any]:
    """Give what a way wins and risks in money, with the errors of a run of so many `rounds`."""
    ev = way.prospect.ev * purse.min
    variance = way.prospect.variance * purse.min**2
    if ev > 0 and not variance:
        raise InputError("every round of this run won alike, so it shows no risk; play more shoes")
    in_money = Prospect(ev, variance)
    error = math.sqrt(variance / rounds)  # rounds are all but uncorrelated
    risk = in_money.lifetime_risk(purse.bankroll)
    trip_risk = None
    if purse.hours:
        can_lose = purse.bankroll - purse.min  # with less than the minimum left, a trip is over
        trip_risk = in_money.trip_risk(can_lose, purse.hours * purse.rounds_per_hour)

    # N0 and SCORE go with the square of the win, beside whose error that of the variance is small.
    n0 = in_money.n0
    n0_se = None
    score = None
    score_se = None
    if n0:
        n0_se = n0 * 2 * error / ev
        score = 1e6 / n0
        score_se = score * 2 * error / ev
    return {
        "ramp": _ramp_steps(way.units),
        "base_bet": amount(way.units[min(way.units)]),
        "frequency": way.frequency,
        "win_per_hour": purse.rounds_per_hour * ev,
        "win_per_hour_se": purse.rounds_per_hour * error,
        "sd_per_hour": math.sqrt(purse.rounds_per_hour * variance),
        "risk": risk,
        "meets_risk": risk <= purse.risk * (1 + 1e-9),
        "trip_risk": trip_risk,
        "bankroll_needed": in_money.bankroll_for(purse.risk),
        "n0": n0,
        "n0_se": n0_se,
        "score_index": score,
        "score_index_se": score_se,
    }


def _ramp_steps(units: dict[int, float]) -> dict[str, float]:
    """Keep the counts at which the bet changes, as a config's `ramp` has them."""
    steps = {}
    for lower_count, count in itertools.pairwise(units):
        if units[count] != units[lower_count]:
            steps[str(count)] = amount(units[count])
    return steps


def _verdict(best: dict[str, Any], purse: Purse) -> str:
    """Sum up the figures of the best bets on every round."""
    win = best["win_per_hour"]
    if win <= 0:
        limits = f"a spread of {purse.limits.top:g}"
        if purse.max:
            limits = f"{money(purse.min)} to {money(purse.min * purse.limits.top)}"
        return (
            f"This is a losing game: no ramp within {limits} wins if every round is played. The "
            f"one that loses least loses {money(-win)} an hour."
        )
    if purse.max and not best["meets_risk"]:
        return (
            f"No bets on every round keep the risk to {purse.risk * 100:g}%; these are the least "
            f"risky. {what_it_wins(best, purse)}"
        )
    return what_it_wins(best, purse)


def what_it_wins(way: dict[str, Any], purse: Purse) -> str:
    """Say what a way to bet wins and risks. `way` is its figures, from `ramp_page`'s data."""
    return (
        f"Betting {range_of_bets(way, purse)} wins {money(way['win_per_hour'])} an hour. The risk "
        f"of ever losing the bankroll of {money(purse.bankroll)} is {percent(way['risk'], 1)}."
    )


def range_of_bets(way: dict[str, Any], purse: Purse) -> str:
    """Say from what to what a way bets, in money, in the rounds that it does not sit out."""
    every_bet = [way["base_bet"], *way["ramp"].values()]
    placed = [purse.min * units for units in every_bet if units]
    return f"{money(min(placed))} to {money(max(placed))}"


def _warnings(
    best: dict[str, Any], watching: dict[str, Any] | None, purse: Purse, figures: BlackjackFigures
) -> Iterator[str]:
    """Give each warning that applies.

    Args:
        best: The figures for playing every round. Its N0 is None if it loses.
        watching: The figures for back-counting, or None if that cannot win.
    """
    if purse.max:
        yield from _sizing_warnings(best, watching, purse)
    elif best["n0"] and best["risk"] > KELLY_RISK:
        kelly = best["bankroll_needed"] * math.log(KELLY_RISK) / math.log(purse.risk)
        yield (
            f"The bankroll is too small for a minimum of {money(purse.min)} at this spread: these "
            f"bets are more than Kelly's for any bankroll below {kelly:,.0f}. It suits a minimum "
            f"of {money(purse.min * purse.bankroll / kelly)} or less, or perhaps a smaller spread."
        )
    if not best["n0"] and watching:
        yield "It can be beaten only by back-counting, which sits out the low counts."
    # A clear loss needs no more shoes. A win must be measured well: the ramp was fitted to it.
    win = best["win_per_hour"]
    error = best["win_per_hour_se"]
    if win > -3 * error and error > TRUSTED_ERROR * win:
        trusted_error = TRUSTED_ERROR * abs(win)
        times_too_large = min(error / (trusted_error or 1), 10)
        shoes_needed = figures.tally.trials * times_too_large**2
        shoes_advised = float(f"{2 * shoes_needed:.0e}")  # to one significant figure
        yield (
            f"The run is too short to trust: the win an hour is uncertain by {money(error)}, and "
            "a ramp fitted to noise flatters it. Extend the run to "
            f"{shoes_advised:,.0f} shoes or more."
        )


def _sizing_warnings(
    best: dict[str, Any], watching: dict[str, Any] | None, purse: Purse
) -> Iterator[str]:
    """Give the warnings that apply only to bets sized to the bankroll."""
    wins_at_more_risk = best["n0"] and not best["meets_risk"]
    if wins_at_more_risk:
        yield (
            f"Playing every round at a minimum of {money(purse.min)} needs a bankroll of "
            f"{best['bankroll_needed']:,.0f} for that risk."
        )
    if watching and not watching["meets_risk"]:
        yield "No back-counter keeps to that risk either; the one shown is the least risky."
    elif watching and wins_at_more_risk:
        yield "The back-counter does keep to it, so the two columns are not at the same risk."
    top_bet = max(best["ramp"].values(), default=1)
    if purse.spread is None and top_bet > MAX_UNITS - purse.limits.chip:
        yield f"No bet is more than {MAX_UNITS:,} times the minimum, which is a config's limit."


def _results_table(
    results: dict[str, dict[str, Any]], purse: Purse, figures: BlackjackFigures
) -> Table:
    """Make a table with a column for each way. `results` has their figures, by the keys of WAYS."""
    header = [""]
    columns = []
    for name, way in results.items():
        header.append(WAYS[name])
        columns.append(_results_column(way, purse, figures.rules.players))
    rows = []
    for label in columns[0]:
        cells = [column[label] for column in columns]
        rows.append([label, *cells])
    note = (
        f"At {purse.rounds_per_hour:g} rounds an hour, watched ones included. {N0_AND_SCORE}, "
        "and so compares games."
    )
    if figures.rules.players > 1:
        note += " The other rows are for one seat with its own bankroll."
    if figures.rules.wong:
        note += " Every column keeps to the run's wong."
    return Table("Win and risk", header, rows, note)


def _results_column(way: dict[str, Any], purse: Purse, players: int) -> dict[str, str]:
    """Write out one way's figures, by the label of each row."""
    sd_digits = 2
    if way["sd_per_hour"] > 100:
        sd_digits = 0
    cells = {
        "Win an hour": f"{way['win_per_hour']:,.2f} ± {way['win_per_hour_se']:,.2f}",
        "SD of an hour": number(way["sd_per_hour"], sd_digits),
        "Risk of ruin, ever": percent(way["risk"], 2),
    }
    if purse.hours:
        cells[f"Risk of ruin in {purse.hours:g} hours"] = percent(way["trip_risk"], 2)
    cells[f"Bankroll for {100 * purse.risk:g}% risk"] = number(way["bankroll_needed"], 0)
    if "table_bankroll_needed" in way:
        cells[f"The same for all {players} seats"] = number(way["table_bankroll_needed"], 0)
    cells["N0, in rounds"] = number(way["n0"], 0)
    cells["SCORE"] = number(way["score_index"], 1)
    cells["Rounds bet"] = percent(way["frequency"], 1)
    return cells


def _toml(way: dict[str, Any]) -> str:
    """Write a way's bets as lines for a config."""
    steps = ", ".join(f"{count} = {round(bet, 6)}" for count, bet in way["ramp"].items())
    lines = []
    if steps:
        lines.append(f"ramp = {{ {steps} }}")
    else:
        lines.append("ramp = {}")
    if way["base_bet"] != 1:
        lines.append(f"base_bet = {round(way['base_bet'], 6)}")
    return "\n".join(lines)
