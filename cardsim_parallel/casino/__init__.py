"""The games. Adding one takes a folder here and a line in GAMES."""

import importlib

from cardsim_parallel.casino.game import Game

# Imported on demand, so a run loads only the game it plays.
GAMES = {
    "baccarat": "baccarat.game:Baccarat",
    "blackjack": "blackjack.game:Blackjack",
    "blackjack-simple": "blackjack.simple.game:SimpleBlackjack",
}


def game_class(name: str) -> type[Game]:
    module, _, attribute = GAMES[name].partition(":")
    found: type[Game] = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
    return found
