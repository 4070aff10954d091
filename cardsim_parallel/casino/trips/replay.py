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
ENDING_WORDS = {
    "ruined": "Ruined",
    "stop_win": "Left at the win goal",
    "stop_loss": "Left at the loss limit",
    "hands": "Played every hand",
}


def show_trip(player: TripPlayer, first_shoe: Shoes) -> Page:
    """Show every hand of the trip that starts with this shoe, in a table for each system."""
    results, shoes, words = _replayed(player, first_shoe)
    systems: dict[str, Any] = {}
    tables = []
    for i, name in enumerate(player.names):
        hands = _hands(player, results, i, words)
        ending = ENDINGS[results.trips[i, 0, codes.STATUS]]
        systems[name] = {
            "ending": ending,
            "winnings": [hand["winnings"] for hand in hands],
            "hands": hands,
        }
        tables.append(
            _hands_table(player.titles[i], hands, ending, has_side_bets=bool(player.sides[i]))
        )

    pack = player.game.pack
    assert pack
    cards = []
    if not first_shoe.only_winners:
        cards = [shoe.names(pack) for shoe in shoes]
    first_cards = cards[0] if cards else []
    data = {"cards": first_cards, "shoes": cards, "systems": systems}
    return Page(data, tables, pictures.spread(player.paths(results)))


def _hands_table(name: str, hands: list[dict[str, Any]], ending: str, has_side_bets: bool) -> Table:
    shown = []
    if hands:
        shown = list(hands[0])
    if not has_side_bets:
        shown = [key for key in shown if not key.startswith("side_")]
    header = [key.replace("_", " ").capitalize() for key in shown]
    rows = []
    for hand in hands:
        rows.append([_cell(hand[key]) for key in shown])
    return Table(
        f"{name}, in units", header, rows, f"Ending: {ENDING_WORDS[ending].lower()}", left=0
    )


def export_hands(player: TripPlayer, shoes: Shoes, trials: range) -> Sheet:
    """Give a row for each hand of each system. `shoes` holds the first shoe of each trial."""

    def rows() -> Iterator[dict[str, object]]:
        for row, trial in enumerate(trials):
            results, _, words = _replayed(player, shoes.take(slice(row, row + 1)))
            for system, name in enumerate(player.names):
                for hand in _hands(player, results, system, words):
                    yield {"trip": trial + 1, "system": name, **hand}

    return Sheet.of(rows())


def export_trips(player: TripPlayer, shoes: Shoes, trials: range) -> Sheet:
    """Give a row for each trip. `shoes` holds the first shoe of each trial."""
    trips = player.play(shoes).trips.tolist()

    def rows() -> Iterator[dict[str, object]]:
        for row, trial in enumerate(trials):
            columns: dict[str, object] = {"trip": trial + 1}
            for system, name in enumerate(player.names):
                prefix = column_prefix(player, name)
                for key, figure in trip_figures(player, system, trips[system][row]).items():
                    columns[prefix + key] = figure
            yield columns

    return Sheet.of(rows())


def column_prefix(player: TripPlayer, system_name: str) -> str:
    """With several systems, each column's name starts with its system's."""
    if len(player.names) > 1:
        return f"{system_name} "
    return ""


def trip_figures(player: TripPlayer, system: int, trip: list[int]) -> dict[str, Any]:
    """Say how one system's trip went, in units. `trip` holds the fields in codes.py."""
    ticks = player.ticks_per_unit[system]
    figures = {
        "net": amount(trip[codes.NET] / ticks),
        "ending": ENDINGS[trip[codes.STATUS]],
        "hands": trip[codes.HANDS],
        "staked": amount(trip[codes.STAKED] / player.chips[system]),
        "drawdown": amount(trip[codes.DRAWDOWN] / ticks),
    }
    rebate = player.rebate_of(system)
    if rebate.share:
        given_back = int(rebate.on(np.array(trip[codes.NET])))
        figures["rebate"] = amount(given_back / (ticks * rebate.parts))
        figures["net"] = amount(
            (trip[codes.NET] * rebate.parts + given_back) / (ticks * rebate.parts)
        )
    if player.sides[system]:
        figures["side_net"] = amount(trip[codes.SIDE_NET] / ticks)
    return figures


def _replayed(player: TripPlayer, first: Shoes) -> tuple[TripResults, list[Shoes], list[HandWords]]:
    """Play one trip with its paths. Also gives each shoe that it met, and their hands in words."""
    results = player.play(first, keep_paths=True)
    shoes: list[Shoes] = []
    words = []
    hands_left = results.trips[:, 0, codes.HANDS].max()
    while hands_left > 0:
        number = len(shoes)
        shoe = first.numbered(range(number, number + 1))
        described = player.betting.describe(shoe)
        shoes.append(shoe)
        words.append(described)
        hands_left -= len(described.winners)
        if first.from_file:  # a user's shoe is a whole trip
            break
    return results, shoes, words


def _hands(
    player: TripPlayer, results: TripResults, system: int, shoes: list[HandWords]
) -> list[dict[str, Any]]:
    """Describe each hand that a system played in the one trip of `results`, in units."""
    ticks = player.ticks_per_unit[system]
    chips = player.chips[system]
    wager = player.wager_of[system]
    hands_played = results.trips[system, 0, codes.HANDS]
    path = results.paths[system, 0, :, : 1 + hands_played]
    nets = np.diff(path[codes.PATH_NET]).tolist()

    dealt = []
    for shoe, words in enumerate(shoes, start=1):
        for selection, winner in zip(words.selections[wager], words.winners, strict=True):
            dealt.append((shoe, selection, winner))

    hands = []
    for hand, (shoe, selection, winner) in enumerate(dealt[: len(nets)], start=1):
        hands.append(
            {
                "hand": hand,
                "shoe": shoe,
                "selection": selection or None,
                "stake": amount(int(path[codes.PATH_STAKE, hand]) / chips),
                "side_stake": amount(int(path[codes.PATH_SIDE_STAKE, hand]) / chips),
                "winner": winner,
                "side_net": amount(int(path[codes.PATH_SIDE_NET, hand]) / ticks),
                "net": amount(nets[hand - 1] / ticks),
                "winnings": amount(int(path[codes.PATH_NET, hand]) / ticks),
            }
        )
    return hands


def _cell(value: str | float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    return every_digit(value)
