"""Trips over a game are themselves a Game. A trial is one player's trip."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from cardsim_parallel.arrays import Floats
from cardsim_parallel.cards.cardfile import read_cards
from cardsim_parallel.cards.shoes import Given, Shoes
from cardsim_parallel.display import Page, Picture, Sheet, Table, amount, number
from cardsim_parallel.games.game import Game, Played, Summary
from cardsim_parallel.results.batch import Batch, BatchBuilder
from cardsim_parallel.results.estimate import Estimate
from cardsim_parallel.results.tally import Tally
from cardsim_parallel.settings import as_table, check_names, read_settings
from cardsim_parallel.trips import codes, pictures
from cardsim_parallel.trips.player import Player
from cardsim_parallel.trips.settings import MAX_PATH_CELLS, TripSettings
from cardsim_parallel.trips.summary import LEVELS, Ledger

WINNINGS = "winnings.csv"
SPREAD_TRIPS = 500
BATCH_TRIPS = 512
LINE_ENTRIES = 4_000_000  # a Labouchere line may grow by one on every hand
ENDINGS = {codes.RUINED: "ruined", codes.WON: "stop_win"}


class Trips(Game):
    unit = "trip"
    own_revision = 1

    def __init__(self, game: Game, table: Mapping[str, Any]) -> None:
        given = read_settings(table, TripSettings, "trips")
        systems = tuple(system.resolved() for system in given.systems)
        self.game, self.trips = game, structs.replace(given, systems=systems)
        self.names = [system.name or "" for system in systems]
        check_names(self.names, "trips.systems")
        self.player = player = Player(game, self.trips)
        self.ledgers = [
            Ledger(name, ticks, player.betting.exact_edges[wager])
            for name, ticks, wager in zip(self.names, player.ticks, player.wager_of, strict=True)
        ]
        self.name, self.settings, self.exact_note = game.name, game.settings, game.exact_note
        self.revision = 1000 * self.own_revision + game.revision
        self.trip_settings = as_table(self.trips)
        shoes = self.trips.hands / player.betting.hands_per_shoe + 1
        self.cards_per_trial = shoes * game.cards_per_trial + 8 * self.trips.hands * len(self.names)
        lines = sum(bool(system.line) for system in systems) * self.trips.hands
        self.batch = max(1, min(BATCH_TRIPS, game.batch, LINE_ENTRIES // max(lines, 1)))
        self.kernels = f"trips-{game.kernels}-{player.betting.needs}"
        self.sheet_names = (WINNINGS,) if self.trips.paths else ()

    def play(self, shoes: Shoes) -> Batch:
        trips, batch = self.player.travel(shoes).trips, BatchBuilder()
        batch.add("hands", trips[:, :, codes.HANDS].max(axis=0))
        for ledger, system in zip(self.ledgers, trips, strict=True):
            ledger.enter(system, batch)
        return batch.build()

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        ruins = [ledger.share(tally, "ruin") for ledger in self.ledgers if self.trips.bankroll]
        return ruins + [ledger.mean(tally, "net") for ledger in self.ledgers]

    def headline(self, tally: Tally) -> Estimate:
        """The least certain ruin; with an unlimited bankroll, the least certain mean net."""
        candidates = self.key_estimates(tally)[: len(self.ledgers)]
        return max(candidates, key=lambda estimate: estimate.se or 0)

    def summarize(self, tally: Tally) -> Summary:
        systems = {ledger.name: ledger.figures(tally) for ledger in self.ledgers}
        estimates, means, spreads = [], [], []
        for ledger, figures in zip(self.ledgers, systems.values(), strict=True):
            estimates += [ledger.share(tally, "ruin")] if self.trips.bankroll else []
            estimates += [
                ledger.share(tally, "ahead"),
                ledger.mean(tally, "net"),
                ledger.edge(tally),
            ]
            columns = [ledger.mean(tally, of) for of in ("hands", "staked", "drawdown")]
            worst = number(figures["worst_drawdown"]["units"], 1)
            means.append([ledger.name, *map(str, columns), worst, str(ledger.expected_net(tally))])
            spreads.append([ledger.name, *(number(x, 1) for x in figures["quantiles"].values())])
        header = ["System", "Hands", "Staked", "Drawdown", "Worst", "Exact edge x staked"]
        note = (
            "A sample that misses a rare disaster flatters the mean net, but not the last column."
        )
        if all(ledger.exact_edge is None for ledger in self.ledgers):
            header, means, note = header[:-1], [row[:-1] for row in means], ""
        percentiles = [f"{100 * float(level):g}%" for level in LEVELS]
        tables = [
            Table("Means for a trip, and the worst drawdown", header, means, note),
            Table("Quantiles of a trip's result, in units", ["System", *percentiles], spreads),
        ]
        lines = [f"Trips played: {tally.trials} (of {self.trips.hands} hands at most)"]
        figures = {"hands": tally.total("hands"), "systems": systems}
        return Summary(
            figures, self.headline(tally), self._sentence(tally), lines, estimates, tables
        )

    def _sentence(self, tally: Tally) -> str:
        verb, of = ("was ruined", "ruin") if self.trips.bankroll else ("ended ahead", "ahead")
        ranked = sorted(self.ledgers, key=lambda ledger: ledger.share(tally, of).value or 0)
        low, high = ranked[0], ranked[-1]
        sentence = (
            f"Over {tally.trials:,} trips, {low.name} {verb} in {low.share(tally, of)} of them"
        )
        if low is high:
            return f"{sentence}, with a mean result of {low.mean(tally, 'net')} units."
        return f"{sentence}, the fewest, and {high.name} in {high.share(tally, of)}, the most."

    def sheets(self, played: Played) -> dict[str, Sheet]:
        if not self.trips.paths:
            return {}
        paths = self._first_paths(played, self.trips.paths)[:, :, 1:]
        header = [
            f"{name} " * (len(self.names) > 1) + f"Player {trip + 1}"
            for name in self.names
            for trip in range(paths.shape[1])
        ]
        hands = paths.reshape(len(header), -1).T
        return {WINNINGS: Sheet(header, (list(map(amount, row.tolist())) for row in hands))}

    def pictures(self, played: Played) -> list[Picture]:
        tally, drawn = played.tally, []
        if self.trips.paths:
            paths = self._first_paths(played, self.trips.paths)
            drawn.append(pictures.winnings(self.names, paths))
        if len(self.ledgers) > 1:
            shares = {"Ruined": "ruin"} if self.trips.bankroll else {}
            figures = {
                title: [ledger.share(tally, of) for ledger in self.ledgers]
                for title, of in (shares | {"Ended ahead": "ahead"}).items()
            }
            figures["Mean result"] = [ledger.mean(tally, "net") for ledger in self.ledgers]
            drawn.append(pictures.outcomes(self.names, figures))
        affordable = MAX_PATH_CELLS // (self.trips.hands * len(self.names))
        if tally.trials > self.trips.paths and affordable:
            paths = self._first_paths(played, min(SPREAD_TRIPS, affordable))
            drawn.append(pictures.spread(self.names, paths))
        return drawn

    def _first_paths(self, played: Played, count: int) -> Floats:
        shoes = played.source.shoes(range(min(count, played.tally.trials)))
        return self.player.paths(self.player.travel(shoes, keep_paths=True))

    def show(self, shoe: Shoes) -> Page:
        travelled = self.player.travel(shoe, keep_paths=True)
        lengths, statuses = travelled.trips[:, 0, [codes.HANDS, codes.STATUS]].T.tolist()
        paths = self.player.paths(travelled)[:, :, : max(lengths) + 1]
        systems: dict[str, dict[str, Any]] = {
            name: {
                "ending": ENDINGS.get(status, "hands"),
                "winnings": list(map(amount, path[0, 1 : length + 1].tolist())),
            }
            for name, path, length, status in zip(self.names, paths, lengths, statuses, strict=True)
        }
        columns = [[f"{x:.10g}" for x in system["winnings"]] for system in systems.values()]
        rows = [
            [str(hand + 1), *(column[hand] if hand < len(column) else "" for column in columns)]
            for hand in range(max(lengths))
        ]
        rows.append(["Ending", *(system["ending"] for system in systems.values())])
        dealt = [] if shoe.given and shoe.given.recorded else self._shoes(shoe, max(lengths))
        data = {"cards": dealt[0] if dealt else [], "shoes": dealt, "systems": systems}
        table = Table("Winnings after each hand, in units", ["Hand", *self.names], rows)
        return Page(data, [table], pictures.spread(self.names, paths))

    def _shoes(self, first: Shoes, hands: int) -> list[list[str]]:
        """The cards of each shoe that a trip of so many hands meets."""
        assert self.game.decks
        shoes: list[list[str]] = []
        while hands > 0 and not (shoes and first.given):
            shoe = first.following(range(len(shoes), len(shoes) + 1))
            hands -= int(self.player.betting.deal(shoe)[0][0])
            shoes.append(shoe.names(self.game.decks))
        return shoes

    def exact(self, removed: str) -> Page:
        return self.game.exact(removed)

    def strategy_chart(self) -> Sheet:
        return self.game.strategy_chart()

    def read_cards(self, content: bytes) -> Given:
        return read_cards(content, self.game.decks, self.player.betting.needs)

    def read_records(self, content: bytes) -> Given:
        return self.game.recorded_hands(content)

    def export(self, shoes: Shoes, trials: range) -> Sheet:
        self._lacks("export of trips")
