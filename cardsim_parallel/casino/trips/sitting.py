"""A user's own shoes played as one sitting: in order, and with one bankroll."""

from typing import Any

import numpy as np
from msgspec import structs

from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.game import TableGame
from cardsim_parallel.casino.trips import pictures
from cardsim_parallel.casino.trips.player import TripPlayer
from cardsim_parallel.casino.trips.replay import ENDING_WORDS, trip_figures
from cardsim_parallel.casino.trips.settings import MAX_PATH_CELLS, TripSettings
from cardsim_parallel.content import Picture, Table, counted, every_digit

COLUMN_TITLES = {
    "net": "Net",
    "side_net": "From side bets",
    "rebate": "From the rebate",
    "shoes": "Shoes",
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
        results, dealt = player.play_in_order(shoes)
        self.longest_shoe = int(dealt.max())
        self.figures: dict[str, dict[str, Any]] = {}
        for system, trip in enumerate(results.trips[:, 0].tolist()):
            figures = trip_figures(player, system, trip)
            figures["shoes"] = 1 + int(np.searchsorted(np.cumsum(dealt), figures["hands"]))
            self.figures[player.names[system]] = figures
        self._player = player
        self._shoes = shoes

    @property
    def sentence(self) -> str:
        results = []
        for title, trip in zip(self._player.titles, self.figures.values(), strict=True):
            net = every_digit(trip["net"], "+")
            when = f"in shoe {trip['shoes']:,}, at hand {trip['hands']:,}"
            if trip["ending"] == "ruined":
                result = f"was ruined {when}"
            elif trip["ending"] == "hands":
                result = f"played to the end of your {counted(len(self._shoes), 'shoe')}, for {net}"
            else:
                result = f"left {when}, with {net}"
            results.append(f'"{title}" {result}')
        how = "As one sitting"
        if self._player.settings.bankroll:
            how += f", with a bankroll of {self._player.settings.bankroll:,}"
        return f"{how}, {'; '.join(results)}."

    def picture(self) -> Picture:
        """Play it again, to draw the bankroll."""
        longest = max(trip["hands"] for trip in self.figures.values())
        hands = min(longest, MAX_PATH_CELLS // len(self.figures))
        settings = structs.replace(self._player.settings, hands=hands)
        player = TripPlayer(self._player.game, settings)
        results, _ = player.play_in_order(self._shoes, keep_paths=True)
        return pictures.sitting(player.paths(results), settings.bankroll, hands == longest)

    @property
    def table(self) -> Table:
        keys = []
        for key in COLUMN_TITLES:
            if any(key in trip for trip in self.figures.values()):
                keys.append(key)
        rows = []
        for title, trip in zip(self._player.titles, self.figures.values(), strict=True):
            row = [title, ENDING_WORDS[trip["ending"]]]
            for key in keys:
                if key in trip:
                    row.append(every_digit(trip[key]))
                else:
                    row.append("")
            rows.append(row)
        header = ["System", "Ending"] + [COLUMN_TITLES[key] for key in keys]
        note = "The tables below take each shoe as a trip of its own, with a fresh start."
        return Table("One sitting, in units", header, rows, note, left=2)
