"""Baccarat as a CardGame: playing batches of shoes, and saying what their tally means."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from msgspec import structs

from cardsim_parallel.casino.baccarat import exact, replay
from cardsim_parallel.casino.baccarat.bets import bet_book
from cardsim_parallel.casino.baccarat.dealer import Dealer
from cardsim_parallel.casino.baccarat.records.reading import records_as_shoes
from cardsim_parallel.casino.baccarat.records.ties import lack_their_ties, left_out_notice
from cardsim_parallel.casino.baccarat.roads import roads_picture
from cardsim_parallel.casino.baccarat.rules import WINNERS, Winner
from cardsim_parallel.casino.baccarat.selections import BaccaratBetting
from cardsim_parallel.casino.baccarat.settings import BaccaratSettings
from cardsim_parallel.casino.baccarat.streaks import Streaks
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.book import BetBook
from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.casino.bets.totals import BetTotals
from cardsim_parallel.casino.betting import Betting, Wager
from cardsim_parallel.casino.cards.shoes import FileShoes, Shoes
from cardsim_parallel.casino.game import (
    Attach,
    RecordsReading,
    RunSoFar,
    TableGame,
    kernel_cost,
    shoe_labels,
)
from cardsim_parallel.content import Page, Panel, Picture, Series, Sheet, percent
from cardsim_parallel.engine.simulation import Summary
from cardsim_parallel.inputs.settings import as_table, read_settings
from cardsim_parallel.stats.batch import Batch, BatchBuilder
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally, nonzero_bins

EXACT_NOTE = "Exact values are for a fresh shoe; a cut card shifts long runs very slightly."
NO_STREAKS = "game.ties_break_streaks has no effect without streaks = true."


class Baccarat(TableGame):
    book: BetBook[Bet]
    decks: int
    cards_in_order = staticmethod(replay.cards_in_order)

    def __init__(self, settings: BaccaratSettings) -> None:
        self.decks = settings.decks
        self.pack = settings.pack
        self.settings = as_table(structs.replace(settings, **settings.resolved_cut))
        self.dealer = Dealer(settings.decks, settings.cut_card, settings.procedure)
        self.book = bet_book(settings)
        self.totals = BetTotals(self.book)
        self.needs = self.book.needs
        self.streaks: Streaks | None = None
        if settings.streaks:
            self.streaks = Streaks(settings.ties_break_streaks)
        self.score_width = self.dealer.width
        self.cost = kernel_cost(cards=self.dealer.depth, memory=self.dealer.size)
        notices = settings.depth_notices()
        if settings.ties_break_streaks and not settings.streaks:
            notices.append(NO_STREAKS)
        self._pays_words = f"{settings.variant} pays"
        rules = f"{settings.depth_words()}; {settings.procedure} procedure; {self._pays_words}"
        self.labels = shoe_labels("baccarat", notices=notices, rules=rules, exact_note=EXACT_NOTE)

    @classmethod
    def from_table(cls, table: Mapping[str, Any], attach: Attach) -> Self:
        return cls(read_settings(table, BaccaratSettings, "game"))

    def use_own_shoes(self, shoes: Shoes) -> None:
        has_cut_card = shoes.from_file and shoes.from_file.holds == "shoes"
        if not has_cut_card:  # so the depth and the procedure play no part
            self.labels = replace(self.labels, rules=self._pays_words)
        notices = list(self.labels.notices)
        if shoes.from_file and lack_their_ties(shoes, self.decks):
            notices.append(left_out_notice(int(shoes.from_file.sizes.sum())))
        self.labels = replace(self.labels, uses_seed=False, notices=notices)

    def play(self, shoes: Shoes) -> Batch:
        dealt = self.dealer.deal(shoes)
        batch = BatchBuilder()
        columns = {"hands": dealt.hands, **dealt.wins}
        for name, column in columns.items():
            batch.add(name, column, *batch.columns)  # paired with every column before it
        batch.histograms["hands"] = np.bincount(dealt.hands)
        self.totals.play(dealt, batch)
        if self.streaks:
            self.streaks.count(dealt.results, dealt.hands, batch)
        return batch.build(dealt.letters())

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        return [self._share(tally, "banker"), *self.totals.key_estimates(tally)]

    def main_figures(self) -> list[str]:
        return self.totals.main_figures()

    def summarize(self, tally: Tally) -> Summary:
        hands = tally.total("hands")
        shares = {name: self._share(tally, name) for name in WINNERS}
        per_shoe = tally.mean("hands").named("Hands a shoe")
        outcomes = {}
        for name, share in shares.items():
            outcomes[name] = {
                "count": tally.total(name),
                **share.figures("share", "se"),
                "exact": share.exact,
            }
        figures: dict[str, Any] = {
            "shoes": tally.trials,
            "hands": hands,
            "hands_per_shoe": {
                **per_shoe.figures("mean", "se"),
                "counts": nonzero_bins(tally.histograms["hands"]),
            },
            "outcomes": outcomes,
            **self.totals.figures(tally),
        }
        estimates = [*shares.values(), per_shoe, *self.totals.edges(tally)]
        tables = []
        if self.streaks:
            figures |= self.streaks.figures(tally)
            estimates += self.streaks.estimates(tally)
            tables += self.streaks.tables(tally)
        estimates += self.totals.count_estimates(tally)
        tables += self.totals.tables(tally)
        lines = self._summary_lines(tally, shares)
        sentence = (
            f"Over {hands:,} hands, Banker won {shares['banker']} and Player {shares['player']}; "
            f"{shares['tie']} were ties."
        )
        return Summary(figures, shares["banker"], sentence, lines, estimates, tables)

    def _summary_lines(self, tally: Tally, shares: Mapping[Winner, Estimate]) -> list[str]:
        """Say how many shoes and hands were played, and how many hands each winner took."""
        lines = [
            f"Shoes played: {tally.trials} ({self.decks} deck)",
            f"Hands played: {tally.total('hands')}",
        ]
        labels = {"banker": "Banker wins", "player": "Player wins", "tie": "Ties"}
        for winner in WINNERS:
            share = percent(shares[winner].value, 2)
            lines.append(f"{labels[winner]}: {tally.total(winner)} ({share})")
        return lines

    def _share(self, tally: Tally, winner: str) -> Estimate:
        """Estimate a winner's share of the hands, beside its exact share in a fresh shoe."""
        share = tally.rate(winner, "hands")
        fresh = exact.fresh_shares(self.decks)[winner]
        return share.named(f"{winner.title()} share", exact=fresh, percent=True)

    def pictures(self, run: RunSoFar) -> list[Picture]:
        tally = run.tally
        counts = tally.histograms["hands"]
        seen = np.flatnonzero(counts)
        bars = Series(seen, 100 * counts[seen] / tally.trials, style="bars")
        lengths = Panel("Hands a shoe", "Hands", "Share of shoes (%)", [bars])
        score = run.score
        if score is None:
            score = self.dealer.deal(run.source.shoes(range(1))).letters()
        letters = score[0].tobytes().decode().rstrip()
        pictures = [roads_picture(letters, "the first shoe"), *self.totals.pictures(tally)]
        if self.streaks:
            pictures += self.streaks.pictures(tally)
        pictures.append(Picture("hands_per_shoe", "How many hands each shoe lasted.", [lengths]))
        return pictures

    def show(self, shoe: Shoes) -> Page:
        return replay.show_shoe(self.dealer, self.book, shoe)

    def export(self, shoes: Shoes, trials: range) -> Sheet:
        return replay.export_hands(self.dealer, self.book, shoes, trials)

    def export_trials(self, shoes: Shoes, trials: range) -> Sheet:
        return replay.export_shoes(self.dealer, self.book, shoes, trials)

    def exact(self, removed: str) -> Page:
        return exact.exact_page(self.decks, self.book.every_bet, removed)

    def dealt_hands(self, shoes: Shoes) -> DealtHands:
        return self.dealer.deal_or_read(shoes)

    def main_bet(self) -> Bet:
        """Banker or Player, whichever has the better expected value in a fresh shoe."""
        sides = self.book.bet("banker"), self.book.bet("player")
        return max(sides, key=lambda bet: bet.fresh_odds(self.book.pack).ev)

    def betting(self, wagers: Mapping[str, Wager]) -> Betting:
        return BaccaratBetting(self.dealer, self.book, wagers)

    def recorded_hands(self, content: bytes, reading: RecordsReading) -> FileShoes:
        return records_as_shoes(content, reading)
