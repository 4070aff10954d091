"""`protect` as a job of two runs: one chooses each count's trigger, and the other measures."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import msgspec

from cardsim_parallel.casino.game import CardGame, TableGame
from cardsim_parallel.casino.protect.attack import Choosing, Measuring
from cardsim_parallel.casino.protect.cuts import cuts_to_play
from cardsim_parallel.casino.protect.display import (
    CHOOSING,
    MEASURING,
    ProtectionDisplay,
    summary_header,
)
from cardsim_parallel.casino.protect.findings import Target
from cardsim_parallel.casino.simulation import card_simulation
from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.plan import Plan, PlanLoader
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.jobs.stored_config import stored_plan
from cardsim_parallel.storage.formats import SUMMARY, read_versioned
from cardsim_parallel.storage.state import StoredJob

CHOOSING_SHARE = 3  # one shoe chooses triggers for every so many that measure


@dataclass(frozen=True, kw_only=True)
class Protection(Job):
    config: Plan  # of the game that is attacked
    target: Target

    kind = "protection"
    is_useful_unfinished = False

    @classmethod
    def of(
        cls,
        config: Plan,
        with_cut: Callable[[int], Plan],
        *,
        bet: str,
        cuts: Iterable[int] | None,
        shoes: int,
    ) -> Self:
        """Plan an attack on a config's bet. `with_cut` gives that config with another cut."""
        simulation = card_simulation(config)
        if simulation.source.from_file:
            raise InputError("protect deals its own shoes; take cards or records out of [run]")
        game = _table_game(simulation.game)
        attacked = game.book.bet(bet)
        asked, depths = cuts_to_play(game, cuts)
        games = {}
        for cut in depths:
            with error_context(f"a cut of {cut}"):
                games[cut] = _table_game(card_simulation(with_cut(cut)).game)
        target = Target.of(games, attacked)
        notices: list[str] = []
        for cut in asked:
            notices += games[cut].labels.notices
        choosing = Choosing(target.attack, simulation.identity, notices)
        measuring = Measuring(target.attack, simulation.identity, notices)
        plans = [Plan(measuring, shoes, key=MEASURING, workers=config.workers)]
        if target.candidates:
            trials = math.ceil(shoes / CHOOSING_SHARE)
            plans.append(Plan(choosing, trials, key=CHOOSING, workers=config.workers))
        recipe = {
            "seed": config.seed,
            "bet": attacked.name,
            "cuts": asked,
            "shoes": shoes,
            "identity": msgspec.to_builtins(config.identity),
        }
        return cls(
            plans=plans,
            recipe=recipe,
            fresh_seed=config.fresh_seed,
            config=config,
            target=target,
        )

    @classmethod
    def stored(cls, folder: Path, stored: StoredJob, trials: int | None, load: PlanLoader) -> Self:
        """Plan again the attack that a folder holds. `trials`, if given, must be what it had."""
        recipe = stored.recipe
        if trials not in (None, recipe["shoes"]):
            raise InputError(
                "cannot be extended, since more shoes would choose other triggers; run protect "
                "again with more"
            )
        return cls.of(
            stored_plan(recipe, folder, load, None),
            lambda cut: load(recipe["identity"]["config"], folder, {"game.cut": cut}),
            bet=recipe["bet"],
            cuts=recipe["cuts"],
            shoes=recipe["shoes"],
        )

    def stages(self, runs: Mapping[str, Run]) -> Iterator[list[Group]]:
        """Choose the triggers first, if there are counts to try, and then measure."""
        run = runs[MEASURING]
        if CHOOSING in runs:
            yield [Group([runs[CHOOSING]])]
            if run.trials < run.plan.trials:
                chosen = self.target.attack.best_triggers(runs[CHOOSING].tally)
                assert isinstance(run.plan.simulation, Measuring)
                measuring = run.plan.simulation.with_triggers(chosen)
                # The engine makes every run before any is played, and then knows it by identity.
                run.plan = replace(run.plan, simulation=measuring)
        yield [Group([run])]

    def is_finished_in(self, folder: Path) -> bool:
        try:
            stored = read_versioned(folder / SUMMARY)
        except InputError:
            return False
        header = summary_header(self, self.config, self.recipe["shoes"], complete=True)
        return all(stored.get(key) == value for key, value in header.items())

    def input_files(self) -> dict[str, bytes]:
        return self.config.copies

    def display(self, state: JobState) -> ProtectionDisplay:
        return ProtectionDisplay(state, self.config, self.target)


def _table_game(game: CardGame) -> TableGame:
    """Give the game that is dealt, without any trips over it. It must be a TableGame."""
    dealt = game.on_the_table()
    if not isinstance(dealt, TableGame):
        raise dealt.lacks("protection report")
    return dealt
