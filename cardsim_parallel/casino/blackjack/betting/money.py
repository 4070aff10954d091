"""What `ramp` says: a finished run's best bets, win an hour and risk, in money."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardsim_parallel.arrays import Floats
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
    by_count, rounds = figures.means_by_count(), figures.tally.total("hands")
    if not by_count.share.any():
        raise InputError("the run never sat down to play; lower game.wong.enter")
    every_round, watching = _best_ramps(by_count, purse)
    own = figures.bets.by_count[COUNT_ZERO - MAX_COUNT : COUNT_ZERO + MAX_COUNT + 1]
    ways = {
        "best": _way(every_round, by_count),
        "back_counting": _way(watching, by_count),
        "own": _Way(
            dict(enumerate((own / figures.bets.chips).tolist(), start=-MAX_COUNT)),
            Prospect(figures.ev.value or 0, (figures.sd.value or 0) ** 2),
            figures.frequency.value or 0,
        ),
    }
    data = {name: _figures(way, purse, rounds) if way else None for name, way in ways.items()}
    for each in filter(None, data.values()):
        if figures.rules.players > 1:
            needed = each["bankroll_needed"]
            each["table_bankroll_needed"] = needed and needed * figures.table_factor
    shown = {
        WAYS[name]: (way, found) for name, way in ways.items() if way and (found := data[name])
    }
    best = data.pop("best")
    assert best
    warnings = list(_warnings(best, data["back_counting"], purse, figures))
    verdict = _verdict(best, purse)
    bets = {
        name: [purse.min * way.units[x] for x in by_count.counts]
        for name, (way, _) in shown.items()
    }
    table = bets_table(f"Bets by {figures.count_name.lower()}", figures, by_count.counts, bets)
    return Page(
        best | data | {"rounds": rounds, "verdict": verdict, "warnings": warnings},
        [
            verdict,
            "\n".join(warnings),
            table,
            _results_table({name: found for name, (_, found) in shown.items()}, purse, figures),
            f"For a config, in units of {money(purse.min)}:\n{_toml(best)}",
        ],
    )


def _best_ramps(by_count: ByCount, purse: Purse) -> tuple[Floats, Floats | None]:
    """Give the bets for playing every round, and for back-counting."""
    limits, safe = purse.limits, purse.variance_per_win
    if purse.max is None:
        bets = best_bets(by_count, limits)
        return bets, best_back_counting(by_count, limits, bets)
    bets = sized_bets(by_count, limits, safe)
    return bets, sized_back_counting(by_count, limits, safe, bets)


def _way(bets: Floats | None, by_count: ByCount) -> _Way | None:
    if bets is None:
        return None
    units = dict(zip(by_count.counts, np.round(bets, 10).tolist(), strict=True))
    return _Way(units, prospect_of(bets, by_count), float(by_count.share[bets > 0].sum()))


def _figures(way: _Way, purse: Purse, rounds: int) -> dict[str, Any]:
    ev, variance = in_money = Prospect(
        way.prospect.ev * purse.min, way.prospect.variance * purse.min**2
    )
    can_lose = purse.bankroll - purse.min  # with less than the minimum left, a trip is over
    hour, units = purse.rounds_per_hour, way.units
    changes = [
        (count, bet) for (_, last), (count, bet) in itertools.pairwise(units.items()) if bet != last
    ]
    error = math.sqrt(variance / rounds)  # rounds are all but uncorrelated
    risk, n0 = in_money.lifetime_risk(purse.bankroll), in_money.n0
    return {
        "ramp": {str(count): amount(bet) for count, bet in changes},
        "base_bet": amount(units[min(units)]),
        "frequency": way.frequency,
        "win_per_hour": hour * ev,
        "win_per_hour_se": hour * error,
        "sd_per_hour": math.sqrt(hour * variance),
        "risk": risk,
        "meets_risk": risk <= purse.risk * (1 + 1e-9),
        "trip_risk": purse.hours and in_money.trip_risk(can_lose, purse.hours * hour),
        "bankroll_needed": in_money.bankroll_for(purse.risk),
        # Both go with the square of the win, beside whose error that of the variance is small.
        "n0": n0,
        "n0_se": n0 and n0 * 2 * error / ev,
        "score_index": n0 and 1e6 / n0,
        "score_index_se": n0 and 1e6 / n0 * 2 * error / ev,
    }


def _verdict(best: dict[str, Any], purse: Purse) -> str:
    if (win := best["win_per_hour"]) <= 0:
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
    return (
        f"Betting {range_of_bets(way, purse)} wins {money(way['win_per_hour'])} an hour. The risk "
        f"of ever losing the bankroll of {money(purse.bankroll)} is {percent(way['risk'], 1)}."
    )


def range_of_bets(way: dict[str, Any], purse: Purse) -> str:
    placed = [purse.min * units for units in (way["base_bet"], *way["ramp"].values()) if units]
    return f"{money(min(placed))} to {money(max(placed))}"


def _warnings(
    best: dict[str, Any], watching: dict[str, Any] | None, purse: Purse, figures: BlackjackFigures
) -> Iterator[str]:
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
    win, error = best["win_per_hour"], best["win_per_hour_se"]
    if win > -3 * error and error > TRUSTED_ERROR * win:
        shoes = figures.tally.trials * min(error / (TRUSTED_ERROR * abs(win) or 1), 10) ** 2
        yield (
            f"The run is too short to trust: the win an hour is uncertain by {money(error)}, and "
            "a ramp fitted to noise flatters it. Extend the run to "
            f"{float(f'{2 * shoes:.0e}'):,.0f} shoes or more."
        )


def _sizing_warnings(
    best: dict[str, Any], watching: dict[str, Any] | None, purse: Purse
) -> Iterator[str]:
    if best["n0"] and not best["meets_risk"]:
        yield (
            f"Playing every round at a minimum of {money(purse.min)} needs a bankroll of "
            f"{best['bankroll_needed']:,.0f} for that risk."
        )
    if watching and not watching["meets_risk"]:
        yield "No back-counter keeps to that risk either; the one shown is the least risky."
    elif watching and best["n0"] and not best["meets_risk"]:
        yield "The back-counter does keep to it, so the two columns are not at the same risk."
    if (
        purse.spread is None
        and max(best["ramp"].values(), default=1) > MAX_UNITS - purse.limits.chip
    ):
        yield f"No bet is more than {MAX_UNITS:,} times the minimum, which is a config's limit."


def _results_table(
    ways: dict[str, dict[str, Any]], purse: Purse, figures: BlackjackFigures
) -> Table:
    def column(way: dict[str, Any]) -> dict[str, str]:
        trip = (
            {f"Risk of ruin in {purse.hours:g} hours": percent(way["trip_risk"], 2)}
            if purse.hours
            else {}
        )
        joint = {}
        if "table_bankroll_needed" in way:
            name = f"The same for all {figures.rules.players} seats"
            joint[name] = number(way["table_bankroll_needed"], 0)
        return {
            "Win an hour": f"{way['win_per_hour']:,.2f} ± {way['win_per_hour_se']:,.2f}",
            "SD of an hour": number(way["sd_per_hour"], 0 if way["sd_per_hour"] > 100 else 2),
            "Risk of ruin, ever": percent(way["risk"], 2),
            **trip,
            f"Bankroll for {100 * purse.risk:g}% risk": number(way["bankroll_needed"], 0),
            **joint,
            "N0, in rounds": number(way["n0"], 0),
            "SCORE": number(way["score_index"], 1),
            "Rounds bet": percent(way["frequency"], 1),
        }

    columns = list(map(column, ways.values()))
    rows = [[name, *(cells[name] for cells in columns)] for name in columns[0]]
    note = (
        f"At {purse.rounds_per_hour:g} rounds an hour, watched ones included. {N0_AND_SCORE}, "
        "and so compares games."
    )
    if figures.rules.players > 1:
        note += " The other rows are for one seat with its own bankroll."
    if figures.rules.wong:
        note += " Every column keeps to the run's wong."
    return Table("Win and risk", ["", *ways], rows, note)


def _toml(way: dict[str, Any]) -> str:
    steps = ", ".join(f"{count} = {round(bet, 6)}" for count, bet in way["ramp"].items())
    lines = [f"ramp = {{ {steps} }}" if steps else "ramp = {}"]
    if way["base_bet"] != 1:
        lines.append(f"base_bet = {round(way['base_bet'], 6)}")
    return "\n".join(lines)
