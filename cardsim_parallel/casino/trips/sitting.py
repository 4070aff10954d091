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


class Sitting:
    def __init__(self, game: TableGame, settings: TripSettings, shoes: Shoes) -> None:
        assert shoes.from_file
        # No shoe has more hands than cards, so this limit is never what ends the sitting.
        unlimited = structs.replace(settings, hands=int(shoes.from_file.sizes.sum()), paths=0)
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
        for name, x in self.figures.items():
            result = f"ended at {every_digit(x['net'], '+')}"
            if x["ending"] == "ruined":
                result = f"was ruined at hand {x['hands']:,}"
            results.append(f'"{name}" {result}')
        return f"Over your {self._shoes} as one sitting, {self._how}, {'; '.join(results)}."

    @property
    def table(self) -> Table:
        titles = {"net": "Net", "side_net": "From side bets", "hands": "Hands"}
        titles |= {"staked": "Staked", "drawdown": "Drawdown"}
        keys = [key for key in titles if any(key in x for x in self.figures.values())]
        rows = [
            [name, ENDING_WORDS[x["ending"]], *(every_digit(x[k]) if k in x else "" for k in keys)]
            for name, x in self.figures.items()
        ]
        header = ["System", "Ending", *(titles[key] for key in keys)]
        note = "The tables below take each shoe as a trip of its own, with a fresh start."
        return Table("One sitting, in units", header, rows, note, left=2)
