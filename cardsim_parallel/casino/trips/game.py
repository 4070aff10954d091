"""Trips over a game are themselves a CardGame. A trial is one player's trip."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from cardsim_parallel.arrays import Floats
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.game import CardGame, RunSoFar, TableGame
from cardsim_parallel.casino.trips import codes, pictures, replay, tables
from cardsim_parallel.casino.trips.player import TripPlayer
from cardsim_parallel.casino.trips.settings import MAX_PATH_CELLS, TripSettings
from cardsim_parallel.casino.trips.sitting import Sitting
from cardsim_parallel.casino.trips.summary import SystemFigures
from cardsim_parallel.content import Page, Picture, Sheet, amount
from cardsim_parallel.engine.simulation import Summary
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
    own_revision = 1

    def __init__(self, game: CardGame, table: Mapping[str, Any]) -> None:
        given = read_settings(table, TripSettings, "trips")
        if not isinstance(game, TableGame):
            raise game.lacks("trips")
        systems = tuple(system.resolved() for system in given.systems)
        self.game, self.trips = game, structs.replace(given, systems=systems)
        self.player = player = TripPlayer(game, self.trips)
        self.names, stops_loss = player.names, bool(given.stop_loss)
        first, *others = (
            SystemFigures(
                name,
                ticks=player.ticks_per_unit[i],
                chips=player.chips[i],
                exact_edge=player.exact_edges[i],
                must_lose=player.must_lose(i),
                stops_loss=stops_loss,
                side_variance=side.variance if (side := player.sides[i]) else None,
            )
            for i, name in enumerate(self.names)
        )
        self.systems = [first, *(replace(system, first=first) for system in others)]
        self.settings, self.decks, self.needs = game.settings, game.decks, player.needs
        self.revision = 1000 * self.own_revision + game.revision
        self.trip_settings = as_table(self.trips)
        hands = self.trips.hands
        shoes = hands / player.betting.hands_per_shoe + 1
        line_entries = sum(bool(system.line) for system in systems) * hands
        self.cost = replace(
            game.cost,
            batch=max(1, min(BATCH_TRIPS, game.cost.batch, LINE_ENTRIES // max(line_entries, 1))),
            seconds=shoes * (game.cost.seconds or 0) + SECONDS_A_BET * hands * len(systems),
        )
        notices = [*game.labels.notices, *_idle_settings(game, self.trips), *_side_notices(player)]
        self.labels = replace(game.labels, unit="trip", length_key="trials", notices=notices)
        self.sheet_names = (WINNINGS,) if self.trips.paths else ()
        self._sitting: Sitting | None = None

    def use_own_shoes(self, shoes: Shoes) -> None:
        self.game.use_own_shoes(shoes)
        inner = self.game.labels
        self.labels = replace(self.labels, rules=inner.rules, uses_seed=inner.uses_seed)
        self._sitting = Sitting(self.game, self.trips, shoes)

    def on_the_table(self) -> CardGame:
        return self.game

    def play(self, shoes: Shoes) -> Batch:
        results, batch = self.player.play(shoes), BatchBuilder()
        batch.add("hands", results.trips[:, :, codes.HANDS].max(axis=0))
        for i, system in enumerate(self.systems):
            system.enter(results.trips[i], results.variances[i], batch)
        return batch.build()

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        ruins = [system.share(tally, "ruin") for system in self.systems if self.trips.bankroll]
        return ruins + [system.mean(tally, "net") for system in self.systems]

    def _headline(self, tally: Tally) -> Estimate:
        """The least certain ruin; with an unlimited bankroll, the least certain mean net."""
        candidates = self.key_estimates(tally)[: len(self.systems)]
        return max(candidates, key=lambda estimate: estimate.se or 0)

    def summarize(self, tally: Tally) -> Summary:
        systems = {system.name: system.figures(tally) for system in self.systems}
        verdict = tables.verdict(self.systems, tally)
        summary = Summary(
            {"hands": tally.total("hands"), "verdict": verdict, "systems": systems},
            self._headline(tally),
            f"{verdict} {tables.sentence(self.systems, self.trips, tally)}",
            [verdict, f"Trips played: {tally.trials} (of {self.trips.hands} hands at most)"],
            tables=tables.system_tables(self.systems, self.trips, tally, systems),
        )
        return self._with_sitting(summary, self._sitting, tally) if self._sitting else summary

    def _with_sitting(self, summary: Summary, sitting: Sitting, tally: Tally) -> Summary:
        """Put it first, since a fresh bankroll for each shoe may hide a ruin."""
        limit = f" (of {self.trips.hands} hands at most)" * (
            self.trips.hands < sitting.longest_shoe
        )
        verdict = summary.figures["verdict"]
        return replace(
            summary,
            figures={"sitting": sitting.figures, **summary.figures},
            sentence=f"{sitting.sentence} {verdict}",
            lines=[sitting.sentence, verdict, f"Shoes played: {tally.trials}{limit}"],
            tables=[sitting.table, *summary.tables],
        )

    def sheets(self, run: RunSoFar) -> dict[str, Sheet]:
        if not self.trips.paths:
            return {}
        paths = self._first_paths(run, self.trips.paths)[:, :, 1:]
        header = [
            f"{name} " * (len(self.names) > 1) + f"Player {trip + 1}"
            for name in self.names
            for trip in range(paths.shape[1])
        ]
        hands = paths.reshape(len(header), -1).T
        return {WINNINGS: Sheet(header, (list(map(amount, row.tolist())) for row in hands))}

    def pictures(self, run: RunSoFar) -> list[Picture]:
        tally, drawn = run.tally, []
        if self.trips.paths:
            paths = self._first_paths(run, self.trips.paths)
            drawn.append(pictures.winnings(self.names, paths))
        if len(self.systems) > 1:
            shares = {"Ruined": "ruin"} if self.trips.bankroll else {}
            figures = {
                title: [system.share(tally, of) for system in self.systems]
                for title, of in (shares | {"Ended ahead": "ahead"}).items()
            }
            figures["Mean result"] = [system.mean(tally, "net") for system in self.systems]
            drawn.append(pictures.outcomes(self.names, figures))
        affordable = MAX_PATH_CELLS // (self.trips.hands * len(self.names))
        if tally.trials > self.trips.paths and affordable:
            paths = self._first_paths(run, min(SPREAD_TRIPS, affordable))
            drawn.append(pictures.spread(self.names, paths))
        return drawn

    def _first_paths(self, run: RunSoFar, count: int) -> Floats:
        shoes = run.source.shoes(range(min(count, run.tally.trials)))
        return self.player.paths(self.player.play(shoes, keep_paths=True), self.trips.hands)

    def show(self, shoe: Shoes) -> Page:
        return replay.show_trip(self.player, shoe)

    def export(self, shoes: Shoes, trials: range) -> Sheet:
        return replay.export_hands(self.player, shoes, trials)

    def export_trials(self, shoes: Shoes, trials: range) -> Sheet:
        return replay.export_trips(self.player, shoes, trials)


def _side_notices(player: TripPlayer) -> Iterator[str]:
    for system, side in zip(player.settings.systems, player.sides, strict=True):
        if not side:
            continue
        if system.virtual_losses:
            yield f"{system.name} makes no side bet while it waits for virtual losses."
        for bet, count in zip(side.bets, side.counts, strict=True):
            if count and count.bet.name != bet.name:
                yield f"{system.name} bets {bet.name} on a count that is for {count.bet.name}."


def _idle_settings(game: CardGame, trips: TripSettings) -> list[str]:
    wagers = [wager for system in trips.systems for wager in system.side_wagers]
    idle = ["streaks"] if wagers else ["streaks", "side_bets"]
    if not any(wager.count for wager in wagers):
        idle += ["counts", "side_counts"]
    return [
        f"game.{key} has no effect with [trips]; play it in a run without that table"
        + (", or name it in a system's side_bets." if key != "streaks" else ".")
        for key in idle
        if game.settings.get(key)
    ]
