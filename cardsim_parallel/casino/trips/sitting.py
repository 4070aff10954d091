"""A user's own shoes played as one sitting: in order, and with one bankroll."""

from typing import Any

from msgspec import structs

from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.game import TableGame
from cardsim_parallel.casino.trips.player import TripPlayer
from cardsim_parallel.casino.trips.replay import trip_figures
from cardsim_parallel.casino.trips.settings import TripSettings
from cardsim_parallel.content import Table, counted, every_digit

ENDING_WORDS = {
    "ruined": "Ruined",
    "stop_win": "Reached stop_win",
    "stop_loss": "Reached stop_loss",
    "hands": "Played every hand",
}
COLUMN_TITLES = {
    "net": "Net",
    "side_net": "From side bets",
    "hands": "Hands",
    "staked": "Staked",
    "drawdown": "Drawdown",
}


class Sitting:
    """How each system fared. The shoes are played as it is made.

    Attributes:
        figures: Each system's, by its name.
        longest_shoe: The most hands in any of the shoes.
    """

    def __init__(self, game: TableGame, settings: TripSettings, shoes: Shoes) -> None:
        assert shoes.from_file
        # No shoe has more hands than cards, so this limit is never what ends the sitting.
        cards = int(shoes.from_file.sizes.sum())
        unlimited = structs.replace(settings, hands=cards, paths=0)
        player = TripPlayer(game, unlimited)
        results, self.longest_shoe = player.play_in_order(shoes)
        trips = results.trips[:, 0].tolist()
        self.figures: dict[str, dict[str, Any]] = {
            name: trip_figures(player, i, trips[i]) for i, name in enumerate(player.names)
        }
        self._how = "in order"
        if settings.bankroll:
            self._how += f" and with one bankroll of {settings.bankroll:,}"
        self._shoes = counted(len(shoes), "shoe")

    @property
    def sentence(self) -> str:
        results = []
        for name, trip in self.figures.items():
            if trip["ending"] == "ruined":
                result = f"was ruined at hand {trip['hands']:,}"
            else:
                result = f"ended at {every_digit(trip['net'], '+')}"
            results.append(f'"{name}" {result}')
        return f"Over your {self._shoes} as one sitting, {self._how}, {'; '.join(results)}."

    @property
    def table(self) -> Table:
        keys = []
        for key in COLUMN_TITLES:
            if any(key in trip for trip in self.figures.values()):
                keys.append(key)
        rows = []
        for name, trip in self.figures.items():
            row = [name, ENDING_WORDS[trip["ending"]]]
            for key in keys:
                if key in trip:
                    row.append(every_digit(trip[key]))
                else:
                    row.append("")
            rows.append(row)
        header = ["System", "Ending"] + [COLUMN_TITLES[key] for key in keys]
        note = "The tables below take each shoe as a trip of its own, with a fresh start."
        return Table("One sitting, in units", header, rows, note, left=2)
