"""A card game with its source of shoes, as a Simulation for the engine."""

from dataclasses import dataclass

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.casino.cards.shoes import ShoeSource
from cardsim_parallel.casino.game import CardGame, DrawsPictures, RunSoFar, WritesSheets
from cardsim_parallel.casino.trips.game import game_on_the_table
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import (
    HasMainFigures,
    HasReportSections,
    Profile,
    Summary,
    key_estimates,
    users_code,
)
from cardsim_parallel.errors import InputError
from cardsim_parallel.report.content import ColourChart, Picture, Sheet, Table
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import Identity


@dataclass(frozen=True)
class CardSimulation:
    game: CardGame
    source: ShoeSource
    identity: Identity

    @property
    def profile(self) -> Profile:
        return self.game.profile

    @property
    def table_game(self) -> CardGame:
        return game_on_the_table(self.game)

    def play(self, trials: range) -> Batch:
        return self.game.play(self.source.shoes(trials))

    def summarize(self, tally: Tally) -> Summary:
        return self.game.summarize(tally)

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        return key_estimates(self.game, tally)

    def main_figures(self) -> list[str]:
        return self.game.main_figures() if isinstance(self.game, HasMainFigures) else []

    def report_sections(self, tally: Tally) -> list[Table | ColourChart]:
        return self.game.report_sections(tally) if isinstance(self.game, HasReportSections) else []

    def users_code(self) -> object:
        return users_code(self.game)

    def sheets(self, tally: Tally) -> dict[str, Sheet]:
        run = RunSoFar(tally, self.source)
        return self.game.sheets(run) if isinstance(self.game, WritesSheets) else {}

    def pictures(self, tally: Tally, score: Bytes | None) -> list[Picture]:
        run = RunSoFar(tally, self.source, score)
        return self.game.pictures(run) if isinstance(self.game, DrawsPictures) else []


def card_simulation(plan: Plan) -> CardSimulation:
    if not isinstance(plan.simulation, CardSimulation):
        raise InputError(f"{plan.profile.name} is not a card game")
    return plan.simulation
