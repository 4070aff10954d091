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
    names: dict[str, list[str]] = {}
    for system in systems:
        net = system.mean(tally, "net")
        if system.must_lose:
            kind = "must lose"
        elif net.value and net.se is not None and abs(net.value) > SURE_ERRORS * net.se:
            kind = "wins" if net.value > 0 else "loses"
        else:
            kind = "unclear"
        names.setdefault(kind, []).append(f'"{system.name}"')
    sentences = []
    for kind, quoted in names.items():
        who = "every system" if len(quoted) == len(systems) > 1 else ", ".join(quoted)
        sentence = VERDICTS[kind].format(who)
        sentences.append(sentence[0].upper() + sentence[1:])
    return " ".join(sentences)


def sentence(systems: Sequence[SystemFigures], trips: TripSettings, tally: Tally) -> str:
    verb, of = ("was ruined", "ruin") if trips.bankroll else ("ended ahead", "ahead")
    ranked = sorted(systems, key=lambda system: system.share(tally, of).value or 0)
    low, high = ranked[0], ranked[-1]
    start = f"Over {tally.trials:,} trips, {low.name} {verb} in {low.share(tally, of)} of them"
    if low is high:
        return f"{start}, with a mean result of {low.mean(tally, 'net')} units."
    return f"{start}, the fewest, and {high.name} in {high.share(tally, of)}, the most."


def system_tables(
    systems: Sequence[SystemFigures], trips: TripSettings, tally: Tally, figures: Mapping[str, Any]
) -> list[Table]:
    """`figures` holds each system's, by name."""
    shares = {"Ruin": "ruin"} if trips.bankroll else {}
    shares |= {"Ahead": "ahead"}
    percentiles = [f"{100 * float(level):g}%" for level in LEVELS]
    spreads = [[name, *map(_units, x["quantiles"].values())] for name, x in figures.items()]
    return [
        _results(systems, shares | ({"Stop loss": "stop_loss"} if trips.stop_loss else {}), tally),
        *([_differences(systems, shares, tally)] if systems[1:] else []),
        _means(systems, tally, figures),
        Table("Quantiles of a trip's result, in units", ["System", *percentiles], spreads),
    ]


def _results(systems: Sequence[SystemFigures], shares: Mapping[str, str], tally: Tally) -> Table:
    rows = [
        [
            system.name,
            str(system.mean(tally, "net")),
            *(str(system.share(tally, of)) for of in shares.values()),
            str(system.edge(tally)),
        ]
        for system in systems
    ]
    note = "The net is in units a trip, and the edge is net over stakes. ± is a standard error."
    header = ["System", "Mean net", *shares, "Edge"]
    if any(side_nets := [system.side_net(tally) for system in systems]):
        header.insert(2, "From side bets")
        for row, side_net in zip(rows, side_nets, strict=True):
            row.insert(2, str(side_net or ""))
    return Table("Results", header, rows, note)


def _differences(
    systems: Sequence[SystemFigures], shares: Mapping[str, str], tally: Tally
) -> Table:
    first, *others = systems
    shown = {"Mean net": "net", **shares}
    rows = [[x.name, *(str(x.difference(tally, of)) for of in shown.values())] for x in others]
    title = f"Differences from {first.name}, paired on the same cards"
    return Table(title, ["System", *shown], rows)


def _means(systems: Sequence[SystemFigures], tally: Tally, figures: Mapping[str, Any]) -> Table:
    header = ["System", "Hands", "Staked", "Drawdown", "Worst", "Exact edge", "x staked"]
    rows = [
        [
            system.name,
            *(str(system.mean(tally, of)) for of in ("hands", "staked", "drawdown")),
            _units(figures[system.name]["worst_drawdown"]["units"]),
            percent(system.exact_edge, 3),
            str(system.expected_net(tally)),
        ]
        for system in systems
    ]
    note = "The last column is the mean net again, from the exact edge and the amount staked."
    if all(system.exact_edge is None for system in systems):
        header, rows, note = header[:-2], [row[:-2] for row in rows], ""
    return Table("Means for a trip, and the worst drawdown", header, rows, note)


def _units(amount: float) -> str:
    return number(amount, 1)
