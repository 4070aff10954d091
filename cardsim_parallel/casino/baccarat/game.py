"""Baccarat as a CardGame: playing batches of shoes, and saying what their tally means."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import structs

from cardsim_parallel.casino.baccarat import exact, replay
from cardsim_parallel.casino.baccarat.bets import Bet, BetBook, most_detailed
from cardsim_parallel.casino.baccarat.codes import HAND_CODES
from cardsim_parallel.casino.baccarat.counting import Count
from cardsim_parallel.casino.baccarat.dealer import Dealer, Dealt
from cardsim_parallel.casino.baccarat.kernel import count_codes, settle
from cardsim_parallel.casino.baccarat.records import records_as_shoes
from cardsim_parallel.casino.baccarat.roads import roads_picture
from cardsim_parallel.casino.baccarat.rules import WINNERS
from cardsim_parallel.casino.baccarat.selections import BaccaratBetting
from cardsim_parallel.casino.baccarat.settings import BaccaratSettings
from cardsim_parallel.casino.baccarat.streaks import Streaks
from cardsim_parallel.casino.betting import Betting, Wager
from cardsim_parallel.casino.cards.shoes import FileShoes, Shoes
from cardsim_parallel.casino.game import (
    Attach,
    RunSoFar,
    built_in_profile,
)
from cardsim_parallel.engine.simulation import Summary
from cardsim_parallel.errors import error_context
from cardsim_parallel.inputs.settings import as_table, check_names, read_settings
from cardsim_parallel.report.content import Page, Panel, Picture, Series, Sheet, percent
from cardsim_parallel.stats.batch import Batch, BatchBuilder
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally, nonzero_bins

EXACT_NOTE = "Exact values are for a fresh shoe; a cut card shifts long runs very slightly."
NO_STREAKS = "game.ties_break_streaks has no effect without streaks = true."


class Baccarat:
    revision = 1

    def __init__(self, settings: BaccaratSettings) -> None:
        self.decks = settings.decks
        self.settings = as_table(structs.replace(settings, **settings.resolved_cut))
        self.dealer = Dealer(settings.decks, settings.cut_card, settings.procedure)
        self.book = BetBook(settings)
        self.bets = self.book.listed
        self.streaks = Streaks(settings.ties_break_streaks) if settings.streaks else None
        self.counts = []
        for i, entry in enumerate(settings.counts):
            with error_context(f"game.counts[{i}]"):
                self.counts.append(Count(entry, self.book, settings.decks))
        check_names([count.name for count in self.counts], "game.counts")
        # Bets on the winner alone follow from the outcomes, and cost nothing while playing.
        self.side_bets = [bet for bet in self.bets if bet.by_winner is None]
        self.needs = most_detailed([x.needs for x in self.bets] + [x.needs for x in self.counts])
        self.profile = built_in_profile(
            "baccarat",
            cards=self.dealer.depth,
            room=self.dealer.size,
            score_width=self.dealer.width,
            exact_note=EXACT_NOTE,
            notices=settings.depth_notices()
            + [NO_STREAKS] * (settings.ties_break_streaks and not settings.streaks),
            rules=f"{settings.depth_words()}; {settings.procedure} procedure; "
            f"{settings.variant} pays",
        )

    @classmethod
    def from_table(cls, table: Mapping[str, Any], attach: Attach) -> Self:
        return cls(read_settings(table, BaccaratSettings, "game"))

    def play(self, shoes: Shoes) -> Batch:
        dealt = self.dealer.deal(shoes)
        batch = BatchBuilder()
        for name, column in {"hands": dealt.hands, **dealt.wins}.items():
            batch.add(name, column, *batch.columns)
        batch.histograms["hands"] = np.bincount(dealt.hands)
        if self.side_bets:
            self._settle(dealt, batch)
        if self.streaks:
            self.streaks.count(dealt.results, dealt.hands, batch)
        for count in self.counts:
            count.play(dealt, batch)
        return batch.build(dealt.letters())

    def _settle(self, dealt: Dealt, batch: BatchBuilder) -> None:
        codes = dealt.codes(any(bet.needs != "values" for bet in self.side_bets))
        batch.histograms["codes"] = count_codes(codes, dealt.hands)
        for bet in self.side_bets:
            nets, wins = settle(codes, bet.pays)
            batch.add(f"net:{bet.name}", nets, "hands")
            batch.add(f"wins:{bet.name}", wins, "hands")

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        units = [count.at_trigger(tally, count.chosen).units_per_shoe for count in self.counts]
        edges = [self._edge(tally, bet) for bet in self.bets]
        return [self._share(tally, "banker"), *edges, *units]

    def main_figures(self) -> list[str]:
        """What the counts gain; without any, the returns of the bets."""
        gains = [f"counts.{x.name}.{key}" for key in ("units_per_shoe", "ev") for x in self.counts]
        return gains or [f"bets.{bet.name}.ev" for bet in self.side_bets or self.bets]

    def summarize(self, tally: Tally) -> Summary:
        hands, wins = tally.total("hands"), {name: tally.total(name) for name in WINNERS}
        shares = {name: self._share(tally, name) for name in WINNERS}
        per_shoe = tally.mean("hands").named("Hands a shoe")
        figures: dict[str, Any] = {
            "shoes": tally.trials,
            "hands": hands,
            "hands_per_shoe": per_shoe.figures("mean", "se")
            | {"counts": nonzero_bins(tally.histograms["hands"])},
            "outcomes": {
                name: {"count": wins[name], **share.figures("share", "se"), "exact": share.exact}
                for name, share in shares.items()
            },
            "bets": {bet.name: self._bet_figures(tally, bet) for bet in self.bets},
        }
        estimates = [*shares.values(), per_shoe, *(self._edge(tally, bet) for bet in self.bets)]
        tables = []
        if self.streaks:
            figures |= self.streaks.figures(tally)
            estimates += self.streaks.estimates(tally)
            tables += self.streaks.tables(tally)
        if self.counts:
            figures["counts"] = {count.name: count.figures(tally) for count in self.counts}
            estimates += [
                part for count in self.counts for part in count.at_trigger(tally, count.chosen)
            ]
            tables += [count.table(tally) for count in self.counts]
        labels = {"banker": "Banker wins", "player": "Player wins", "tie": "Ties"}
        lines = [
            f"Shoes played: {tally.trials} ({self.decks} deck)",
            f"Hands played: {hands}",
            *(f"{labels[x]}: {wins[x]} ({percent(shares[x].value, 2)})" for x in WINNERS),
        ]
        sentence = (
            f"Over {hands:,} hands, Banker won {shares['banker']} and Player {shares['player']}; "
            f"{shares['tie']} were ties."
        )
        return Summary(figures, shares["banker"], sentence, lines, estimates, tables)

    def _share(self, tally: Tally, winner: str) -> Estimate:
        share = tally.ratio(winner, "hands")
        return share.named(f"{winner.title()} share", exact=self._exact[0][winner], percent=True)

    def _edge(self, tally: Tally, bet: Bet) -> Estimate:
        edge = tally.ratio(bet.by_winner or f"net:{bet.name}", "hands") / bet.ticks
        return edge.named(f"Return on {bet.name}", exact=self._exact[1][bet.name], percent=True)

    def _bet_figures(self, tally: Tally, bet: Bet) -> dict[str, Any]:
        edge = self._edge(tally, bet)
        if bet.by_winner:
            hits = tally.ratio({x: int(pay > 0) for x, pay in bet.by_winner.items()}, "hands")
            hands = np.zeros(HAND_CODES, np.int64)
            hands[self.dealer.tables.first_of] = [tally.total(name) for name in WINNERS]
        else:
            hits, hands = tally.ratio(f"wins:{bet.name}", "hands"), tally.histograms["codes"]
        return {
            **edge.figures("ev", "se"),
            "sd": bet.odds(hands).sd if hands.any() else None,
            **hits.figures("hit_rate"),
            "exact": edge.exact,
        }

    @cached_property
    def _exact(self) -> tuple[dict[str, float], dict[str, float]]:
        """Shares and returns for a fresh shoe."""
        hands = exact.fresh_sequences(self.decks, self.needs != "values")
        return exact.shares(hands), {bet.name: bet.odds(hands).ev for bet in self.bets}

    def pictures(self, run: RunSoFar) -> list[Picture]:
        tally = run.tally
        counts = tally.histograms["hands"]
        seen = np.flatnonzero(counts)
        bars = Series(seen, 100 * counts[seen] / tally.trials, style="bars")
        lengths = Panel("Hands a shoe", "Hands", "Share of shoes (%)", [bars])
        pictures = [Picture("hands_per_shoe", "How many hands each shoe lasted.", [lengths])]
        if self.streaks:
            pictures += self.streaks.pictures(tally)
        if self.counts:
            caption = "What each count wins at each trigger, with 95% intervals."
            pictures.append(Picture("counts", caption, [c.panel(tally) for c in self.counts]))
        score = run.score
        if score is None:
            score = self.dealer.deal(run.source.shoes(range(1))).letters()
        return [*pictures, roads_picture(score[0].tobytes().decode().rstrip(), "the first shoe")]

    def show(self, shoe: Shoes) -> Page:
        return replay.show_shoe(self.dealer, shoe)

    def export(self, shoes: Shoes, trials: range) -> Sheet:
        return replay.export_shoes(self.dealer, shoes, trials)

    def exact(self, removed: str) -> Page:
        bets = {bet.name: bet for bet in (*self.bets, *(count.bet for count in self.counts))}
        return exact.exact_page(self.decks, list(bets.values()), removed)

    def betting(self, wagers: Mapping[str, Wager]) -> Betting:
        def exact_edge(bet: Bet) -> float:
            return bet.odds(exact.fresh_sequences(self.decks, bet.needs != "values")).ev

        return BaccaratBetting(self.dealer, self.book, wagers, exact_edge)

    def recorded_hands(self, content: bytes) -> FileShoes:
        return records_as_shoes(content)
