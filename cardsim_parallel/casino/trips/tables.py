"""The systems side by side, a row each: the answer first, and the details after it."""

from collections.abc import Mapping, Sequence
from typing import Any

from cardsim_parallel.casino.trips.settings import TripSettings
from cardsim_parallel.casino.trips.summary import LEVELS, SystemFigures
from cardsim_parallel.content import Table, number, percent
from cardsim_parallel.stats.tally import Tally

SURE_ERRORS = 3  # more than an interval's two, since many systems may be tried
VERDICTS = {
    "must lose": "{} must lose in the long run: no way of staking overcomes a house edge.",
    "loses": "{} lost on average, by more than chance explains.",
    "wins": "{} won on average, by more than chance explains.",
    "unclear": "These trips cannot tell whether {} would win or lose in the long run.",
}


def verdict(systems: Sequence[SystemFigures], tally: Tally) -> str:
    """Say in words which systems win."""
    names_by_kind: dict[str, list[str]] = {}
    for system in systems:
        kind = _verdict_kind(system, tally)
        names_by_kind.setdefault(kind, []).append(f'"{system.title}"')
    sentences = []
    for kind, names in names_by_kind.items():
        if len(systems) > 1 and len(names) == len(systems):
            who = "any system" if kind == "unclear" else "every system"
        else:
            who = ", ".join(names)
        sentence = VERDICTS[kind].format(who)
        sentences.append(sentence[0].upper() + sentence[1:])
    return " ".join(sentences)


def _verdict_kind(system: SystemFigures, tally: Tally) -> str:
    """Give the key in VERDICTS that fits a system."""
    if system.must_lose:
        return "must lose"
    net = system.mean(tally, "net")
    if net.value and net.se is not None and abs(net.value) > SURE_ERRORS * net.se:
        if net.value > 0:
            return "wins"
        return "loses"
    return "unclear"


def sentence(systems: Sequence[SystemFigures], trips: TripSettings, tally: Tally) -> str:
    """Say which systems were ruined least and most often; with no bankroll, which ended ahead."""
    if trips.bankroll:
        verb = "was ruined"
        of = "ruin"
    else:
        verb = "ended ahead"
        of = "ahead"
    ranked = sorted(systems, key=lambda system: system.share(tally, of).value or 0)
    low = ranked[0]
    high = ranked[-1]
    start = f"Over {tally.trials:,} trips, {low.title} {verb} in {low.share(tally, of)} of them"
    if low is high:
        return f"{start}, with a mean result of {low.mean(tally, 'net')} units."
    return f"{start}, the fewest, and {high.title} in {high.share(tally, of)}, the most."


def system_tables(
    systems: Sequence[SystemFigures], trips: TripSettings, tally: Tally, figures: Mapping[str, Any]
) -> list[Table]:
    """Give the tables that compare the systems. `figures` holds each system's, by name."""
    compared_shares = {}
    if trips.bankroll:
        compared_shares["Ruin"] = "ruin"
    compared_shares["Ahead"] = "ahead"
    all_shares = dict(compared_shares)
    if trips.stop_loss:
        all_shares["Left at the loss limit"] = "stop_loss"

    tables = [_results(systems, all_shares, tally)]
    if len(systems) > 1:
        tables.append(_differences(systems, compared_shares, tally))
    tables.append(_means(systems, tally, figures))
    tables.append(_quantiles(systems, figures))
    return tables


def _results(systems: Sequence[SystemFigures], shares: Mapping[str, str], tally: Tally) -> Table:
    """Tabulate the main results. `shares` names the tally's column for each share, by title."""
    side_nets = [system.side_net(tally) for system in systems]
    has_side_bets = any(side_nets)
    header = ["System", "Mean net"]
    if has_side_bets:
        header.append("From side bets")
    has_rebate = bool(systems[0].rebate.share)
    if has_rebate:
        header.append("From the rebate")
    header += [*shares, "Edge"]

    rows = []
    for system, side_net in zip(systems, side_nets, strict=True):
        row = [system.title, str(system.mean(tally, "net"))]
        if has_side_bets:
            row.append(str(side_net or ""))
        if has_rebate:
            row.append(str(system.mean(tally, "rebate")))
        row += [str(system.share(tally, of)) for of in shares.values()]
        row.append(str(system.edge(tally)))
        rows.append(row)
    note = "The net is in units a trip, and the edge is net over stakes. ± is a standard error."
    return Table("Results", header, rows, note)


def _differences(
    systems: Sequence[SystemFigures], shares: Mapping[str, str], tally: Tally
) -> Table:
    first, *others = systems
    shown = {"Mean net": "net", **shares}
    rows = []
    for system in others:
        differences = [str(system.difference(tally, of)) for of in shown.values()]
        rows.append([system.title, *differences])
    title = f"Differences from {first.title}, paired on the same cards"
    return Table(title, ["System", *shown], rows)


def _means(systems: Sequence[SystemFigures], tally: Tally, figures: Mapping[str, Any]) -> Table:
    has_exact_edge = any(system.exact_edge is not None for system in systems)
    header = ["System", "Hands", "Staked", "Drawdown", "Worst drawdown"]
    note = ""
    if has_exact_edge:
        header += ["Exact edge", "Expected net"]
        note = "The last column is the mean net again, from the exact edge and the amount staked."

    rows = []
    for system in systems:
        row = [
            system.title,
            str(system.mean(tally, "hands")),
            str(system.mean(tally, "staked")),
            str(system.mean(tally, "drawdown")),
            _units(figures[system.name]["worst_drawdown"]["units"]),
        ]
        if has_exact_edge:
            row.append(percent(system.exact_edge, 3))
            row.append(str(system.expected_net(tally)))
        rows.append(row)
    return Table("Means for a trip, and the worst drawdown", header, rows, note)


def _quantiles(systems: Sequence[SystemFigures], figures: Mapping[str, Any]) -> Table:
    percentiles = [f"{100 * float(level):g}%" for level in LEVELS]
    rows = []
    for system in systems:
        nets = [_units(net) for net in figures[system.name]["quantiles"].values()]
        rows.append([system.title, *nets])
    return Table("Quantiles of a trip's result, in units", ["System", *percentiles], rows)


def _units(amount: float) -> str:
    return number(amount, 1)
