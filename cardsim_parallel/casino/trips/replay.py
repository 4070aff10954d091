"""Trips hand by hand, for `show` and `export`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cardsim_parallel.casino.betting import HandWords
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.trips import codes, pictures
from cardsim_parallel.casino.trips.player import TripPlayer, TripResults
from cardsim_parallel.content import Page, Sheet, Table, amount, every_digit

ENDINGS = {
    codes.RUINED: "ruined",
    codes.WON: "stop_win",
    codes.STOPPED_LOSS: "stop_loss",
    codes.OUT_OF_HANDS: "hands",
    codes.PLAYING: "hands",  # a user's shoe ran out
}


def show_trip(player: TripPlayer, first_shoe: Shoes) -> Page:
    results, shoes = _replayed(player, first_shoe)
    longest = int(results.trips[:, 0, codes.HANDS].max())
    systems: dict[str, Any] = {}
    tables = []
    for i, name in enumerate(player.names):
        hands = _hands(player, results, i, [words for _, words in shoes])
        ending = ENDINGS[results.trips[i, 0, codes.STATUS]]
        systems[name] = {
            "ending": ending,
            "winnings": [x["winnings"] for x in hands],
            "hands": hands,
        }
        shown = (
            [key for key in hands[0] if not key.startswith("side_") or player.sides[i]]
            if hands
            else []
        )
        header = [key.replace("_", " ").capitalize() for key in shown]
        rows = [[_cell(hand[key]) for key in shown] for hand in hands]
        tables.append(Table(f"{name}, in units", header, rows, f"Ending: {ending}", left=0))
    decks = player.game.decks
    assert decks
    cards = [] if first_shoe.only_winners else [shoe.names(decks) for shoe, _ in shoes]
    data = {"cards": cards[0] if cards else [], "shoes": cards, "systems": systems}
    return Page(data, tables, pictures.spread(player.names, player.paths(results, longest)))


def export_hands(player: TripPlayer, shoes: Shoes, trials: range) -> Sheet:
    def rows() -> Iterator[dict[str, object]]:
        for row, trial in enumerate(trials):
            results, met = _replayed(player, shoes.take(slice(row, row + 1)))
            for system, name in enumerate(player.names):
                for hand in _hands(player, results, system, [words for _, words in met]):
                    yield {"trip": trial + 1, "system": name, **hand}

    return Sheet.of(rows())


def export_trips(player: TripPlayer, shoes: Shoes, trials: range) -> Sheet:
    """With several systems, each column's name starts with its system's."""
    trips = player.play(shoes).trips.tolist()

    def columns(system: int, row: int) -> dict[str, object]:
        figures = trip_figures(player, system, trips[system][row])
        prefix = f"{player.names[system]} " * (len(trips) > 1)
        return {prefix + name: figure for name, figure in figures.items()}

    return Sheet.of(
        {"trip": trial + 1}
        | {name: x for system in range(len(trips)) for name, x in columns(system, row).items()}
        for row, trial in enumerate(trials)
    )


def trip_figures(player: TripPlayer, system: int, trip: list[int]) -> dict[str, Any]:
    """Say how one system's trip went, in units."""
    ticks = player.ticks_per_unit[system]
    figures = {
        "net": amount(trip[codes.NET] / ticks),
        "ending": ENDINGS[trip[codes.STATUS]],
        "hands": trip[codes.HANDS],
        "staked": amount(trip[codes.STAKED] / player.chips[system]),
        "drawdown": amount(trip[codes.DRAWDOWN] / ticks),
    }
    if player.sides[system]:
        figures["side_net"] = amount(trip[codes.SIDE_NET] / ticks)
    return figures


def _replayed(
    player: TripPlayer, first: Shoes
) -> tuple[TripResults, list[tuple[Shoes, HandWords]]]:
    """One trip with its paths, and each shoe that it met."""
    results = player.play(first, keep_paths=True)
    hands, met = results.trips[:, 0, codes.HANDS].max(), list[tuple[Shoes, HandWords]]()
    while hands > 0 and not (met and first.from_file):
        shoe = first.numbered(range(len(met), len(met) + 1))
        met.append((shoe, player.betting.describe(shoe)))
        hands -= len(met[-1][1].winners)
    return results, met


def _hands(
    player: TripPlayer, results: TripResults, system: int, shoes: list[HandWords]
) -> list[dict[str, Any]]:
    ticks, chips, wager = (
        player.ticks_per_unit[system],
        player.chips[system],
        player.wager_of[system],
    )
    path = results.paths[system, 0, :, : 1 + results.trips[system, 0, codes.HANDS]]
    nets = np.diff(path[codes.PATH_NET]).tolist()
    dealt = [
        (shoe, selection, winner)
        for shoe, words in enumerate(shoes, start=1)
        for selection, winner in zip(words.selections[wager], words.winners, strict=True)
    ]
    return [
        {
            "hand": hand,
            "shoe": shoe,
            "selection": selection or None,
            "stake": amount(int(path[codes.PATH_STAKE, hand]) / chips),
            "side_stake": amount(int(path[codes.PATH_SIDE_STAKE, hand]) / chips),
            "winner": winner,
            "side_net": amount(int(path[codes.PATH_SIDE_NET, hand]) / ticks),
            "net": amount(net / ticks),
            "winnings": amount(int(path[codes.PATH_NET, hand]) / ticks),
        }
        for hand, (net, (shoe, selection, winner)) in enumerate(zip(nets, dealt, strict=False), 1)
    ]


def _cell(value: str | float | None) -> str:
    return "-" if value is None else value if isinstance(value, str) else every_digit(value)
