"""A card game with its source of shoes, as a Simulation for the engine."""

from cardsim_parallel.basics.arrays import Bytes
from cardsim_parallel.casino.cards.shoes import ShoeSource
from cardsim_parallel.casino.game import CardGame, RunSoFar
from cardsim_parallel.content import ColourChart, Picture, Sheet, Table
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import GameBatch, PlayedBatch, Simulation, Summary
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.state import Identity


class CardSimulation(Simulation):
    def __init__(self, game: CardGame, source: ShoeSource, identity: Identity) -> None:
        self.game = game
        self.source = source
        self.identity = identity
        self.labels = game.labels
        self.cost = game.cost
        self.sheet_names = game.sheet_names
        self.keeps_rows = bool(game.score_width)
        self.line_width = game.score_width

    def play(self, trials: range) -> PlayedBatch:
        shoes = self.source.shoes(trials)
        return GameBatch(self.game.play(shoes), trials)

    def summarize(self, tally: Tally) -> Summary:
        return self.game.summarize(tally)

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        return self.game.key_estimates(tally)

    def main_figures(self) -> list[str]:
        return self.game.main_figures()

    def report_sections(self, tally: Tally) -> list[Table | ColourChart]:
        return self.game.report_sections(tally)

    def users_code(self) -> object:
        return self.game.users_code()

    def sheets(self, tally: Tally) -> dict[str, Sheet]:
        return self.game.sheets(RunSoFar(tally, self.source))

    def pictures(self, tally: Tally, lines: Bytes | None) -> list[Picture]:
        return self.game.pictures(RunSoFar(tally, self.source, lines))


def card_simulation(plan: Plan) -> CardSimulation:
    """Give the simulation of a plan that is known to be of a card game."""
    assert isinstance(plan.simulation, CardSimulation)
    return plan.simulation
