"""Trips over a game are themselves a CardGame. A trial is one player's trip."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.game import CardGame, RunSoFar, TableGame
from cardsim_parallel.casino.trips import codes, pictures, replay, tables
from cardsim_parallel.casino.trips.pictures import Paths
from cardsim_parallel.casino.trips.player import TripPlayer
from cardsim_parallel.casino.trips.settings import MAX_PATH_CELLS, TripSettings
from cardsim_parallel.casino.trips.sitting import Sitting
from cardsim_parallel.casino.trips.summary import SystemFigures
from cardsim_parallel.content import Page, Picture, Sheet, amount
from cardsim_parallel.engine.simulation import Cost, Labels, Summary
from cardsim_parallel.inputs.settings import as_table, read_settings
from cardsim_parallel.stats.batch import Batch, BatchBuilder
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally

WINNINGS = "winnings.csv"
SPREAD_TRIPS = 500
BATCH_TRIPS = 512
LINE_ENTRIES = 4_000_000  # a Labouchere line may grow by one on every hand
SECONDS_A_BET = 16e-9  # roughly


class Trips(CardGame):
    """A game's hands, staked by each of the betting systems in a config's [trips] `table`."""

    own_revision = 1

    def __init__(self, game: CardGame, table: Mapping[str, Any]) -> None:
        given = read_settings(table, TripSettings, "trips")
        if not isinstance(game, TableGame):
            raise game.lacks("trips")
        systems = tuple(system.resolved() for system in given.systems)
        self.game = game
        self.trips = structs.replace(given, systems=systems)
        self.player = TripPlayer(game, self.trips)
        self.names = self.player.names
        self.systems = _system_figures(self.player, None)
        self.settings = game.settings
        self.pack = game.pack
        self.needs = self.player.needs
        self.revision = 1000 * self.own_revision + game.revision
        self.trip_settings = as_table(self.trips)
        self.cost = _trip_cost(self.player)
        self.labels = self._labels("trip")
        if self.trips.paths:
            self.sheet_names = (WINNINGS,)
        else:
            self.sheet_names = ()
        self._sitting: Sitting | None = None

    def use_own_shoes(self, shoes: Shoes) -> None:
        self.game.use_own_shoes(shoes)
        self.labels = self._labels("shoe")
        self.systems = _system_figures(self.player, shoes)
        self._sitting = Sitting(self.game, self.trips, shoes)

    def _labels(self, unit: str) -> Labels:
        inner = self.game.labels
        notices = [
            *inner.notices,
            *_idle_settings(self.game, self.trips),
            *_side_notices(self.player),
        ]
        bets = []
        for title, ramp in zip(self.player.titles, self.player.ramps, strict=True):
            if ramp:
                bets.append(f'"{title}" bets {ramp.steps}')
        if self.trips.rebate:
            losses = "losses"
            if self.trips.rebate_above:
                losses += f" of {self.trips.rebate_above:,} or more"
            bets.append(f"a rebate of {100 * self.trips.rebate:g}% on {losses}")
        return replace(inner, unit=unit, length_key="trials", notices=notices, bets="; ".join(bets))

    def on_the_table(self) -> CardGame:
        return self.game

    def play(self, shoes: Shoes) -> Batch:
        results = self.player.play(shoes)
        batch = BatchBuilder()
        batch.add("hands", results.trips[:, :, codes.HANDS].max(axis=0))
        for i, system in enumerate(self.systems):
            system.enter(results.trips[i], results.variances[i], batch)
        return batch.build()

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        ruins = []
        if self.trips.bankroll:
            ruins = [system.share(tally, "ruin") for system in self.systems]
        nets = [system.mean(tally, "net") for system in self.systems]
        return ruins + nets

    def _headline(self, tally: Tally) -> Estimate:
        """The least certain ruin; with an unlimited bankroll, the least certain mean net."""
        candidates = self.key_estimates(tally)[: len(self.systems)]
        return max(candidates, key=lambda estimate: estimate.se or 0)

    def summarize(self, tally: Tally) -> Summary:
        systems = {system.name: system.figures(tally) for system in self.systems}
        verdict = tables.verdict(self.systems, tally)
        figures = {"hands": tally.total("hands"), "verdict": verdict, "systems": systems}
        headline = self._headline(tally)
        system_tables = tables.system_tables(self.systems, self.trips, tally, systems)
        limit = f" (of {self.trips.hands} hands at most)"
        sitting = self._sitting
        if sitting is None:
            return Summary(
                figures,
                headline,
                sentence=f"{verdict} {tables.sentence(self.systems, self.trips, tally)}",
                lines=[verdict, f"Trips played: {tally.trials}{limit}"],
                tables=system_tables,
            )

        played = f"Shoes played: {tally.trials}"
        if self.trips.hands < sitting.longest_shoe:
            played += limit
        # The sitting comes first, since a fresh bankroll for each shoe may hide a ruin.
        return Summary(
            {"sitting": sitting.figures, **figures},
            headline,
            sentence=f"{sitting.sentence} {verdict}",
            lines=[sitting.sentence, verdict, played],
            tables=[sitting.table, *system_tables],
            answers=2,
        )

    def sheets(self, run: RunSoFar) -> dict[str, Sheet]:
        if not self.trips.paths:
            return {}
        paths = self._first_paths(run, self.trips.paths, self.trips.hands).winnings
        paths = paths[:, :, 1:]  # without the start at 0
        header = []
        for name in self.names:
            prefix = replay.column_prefix(self.player, name)
            header += [f"{prefix}Player {trip + 1}" for trip in range(paths.shape[1])]
        by_hand = paths.reshape(len(header), -1).T
        rows = (list(map(amount, winnings.tolist())) for winnings in by_hand)
        return {WINNINGS: Sheet(header, rows)}

    def pictures(self, run: RunSoFar) -> list[Picture]:
        drawn = []
        if self._sitting:
            drawn.append(self._sitting.picture())
        if self.trips.paths:
            paths = self._first_paths(run, self.trips.paths)
            drawn.append(pictures.winnings(paths))
        if len(self.systems) > 1:
            drawn.append(self._outcomes_picture(run.tally))
        affordable_trips = MAX_PATH_CELLS // (self.trips.hands * len(self.names))
        if run.tally.trials > self.trips.paths and affordable_trips:
            paths = self._first_paths(run, min(SPREAD_TRIPS, affordable_trips))
            drawn.append(pictures.spread(paths))
        return drawn

    def _outcomes_picture(self, tally: Tally) -> Picture:
        figures = {}
        ruins = [system.share(tally, "ruin") for system in self.systems]
        if any(ruin.value for ruin in ruins):
            figures["Ruined"] = ruins
        figures["Ended ahead"] = [system.share(tally, "ahead") for system in self.systems]
        figures["Mean result"] = [system.mean(tally, "net") for system in self.systems]
        return pictures.outcomes(self.player.titles, figures)

    def _first_paths(self, run: RunSoFar, count: int, hands: int | None = None) -> Paths:
        """Play the run's first `count` trips again, for their winnings up to so many hands."""
        shoes = run.source.shoes(range(min(count, run.tally.trials)))
        results = self.player.play(shoes, keep_paths=True)
        return self.player.paths(results, hands)

    def show(self, shoe: Shoes) -> Page:
        return replay.show_trip(self.player, shoe)

    def export(self, shoes: Shoes, trials: range) -> Sheet:
        return replay.export_hands(self.player, shoes, trials)

    def export_trials(self, shoes: Shoes, trials: range) -> Sheet:
        return replay.export_trips(self.player, shoes, trials)


def _system_figures(player: TripPlayer, own_shoes: Shoes | None) -> list[SystemFigures]:
    """Make each system's SystemFigures. Those after the first are compared with it."""
    systems = []
    first: SystemFigures | None = None
    for i, name in enumerate(player.names):
        side = player.sides[i]
        rebate = player.rebate_of(i)
        system = SystemFigures(
            name,
            title=player.titles[i],
            rebate=rebate,
            ticks=player.ticks_per_unit[i] * rebate.parts,
            chips=player.chips[i],
            exact_edge=player.exact_edge(i, own_shoes),
            must_lose=player.must_lose(i),
            stops_loss=bool(player.settings.stop_loss),
            side_variance=side.variance if side else None,
            first=first,
        )
        systems.append(system)
        first = systems[0]
    return systems


def _trip_cost(player: TripPlayer) -> Cost:
    """Work out the cost of a trip from the game's cost of a shoe."""
    shoe_cost = player.game.cost
    hands = player.settings.hands
    systems = player.settings.systems
    line_entries = sum(hands for system in systems if system.line)
    trips_in_memory = LINE_ENTRIES // max(line_entries, 1)
    batch = max(1, min(BATCH_TRIPS, shoe_cost.batch, trips_in_memory))
    shoes = hands / player.betting.hands_per_shoe + 1
    seconds = shoes * (shoe_cost.seconds or 0) + SECONDS_A_BET * hands * len(systems)
    return replace(shoe_cost, batch=batch, seconds=seconds)


def _side_notices(player: TripPlayer) -> Iterator[str]:
    """Warn of side bets that may not be made as the user expects."""
    for system, side in zip(player.settings.systems, player.sides, strict=True):
        if not side:
            continue
        if system.virtual_losses:
            yield f"{system.name} makes no side bet while it waits for virtual losses."
        for bet, count in zip(side.bets, side.counts, strict=True):
            if count and count.bet.name != bet.name:
                yield f"{system.name} bets {bet.name} on a count that is for {count.bet.name}."


def _idle_settings(game: CardGame, trips: TripSettings) -> list[str]:
    """Give a notice for each setting under [game] that these trips make no use of."""
    wagers = []
    for system in trips.systems:
        wagers += system.side_wagers
    idle = ["streaks"]
    if not wagers:
        idle.append("side_bets")
    if not any(wager.count for wager in wagers):
        idle += ["counts", "side_counts"]

    notices = []
    for key in idle:
        if not game.settings.get(key):
            continue
        cure = "play it in a run without that table"
        if key != "streaks":
            cure += ", or name it in a system's side_bets"
        notices.append(f"game.{key} has no effect with [trips]; {cure}.")
    return notices
