"""What a run keeps of a config's bets and counts, and what it says of them."""

from functools import cached_property
from typing import Any

from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.book import BetBook
from cardsim_parallel.casino.bets.counting import play_counts
from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.casino.bets.kernel import settle
from cardsim_parallel.casino.cards.text import DETAILS
from cardsim_parallel.content import Picture, Table
from cardsim_parallel.stats.batch import BatchBuilder
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally


class BetTotals:
    """Adds a book's bets and counts to each batch, and reads their figures from the tally."""

    def __init__(self, book: BetBook[Bet]) -> None:
        self.bets = book.bets
        self.counts = book.counts
        self.pack = book.pack
        # The others follow from the game's own columns, and cost nothing while playing.
        self.settled = [bet for bet in self.bets if bet.by_column is None]
        self._by_histogram: dict[str, list[Bet]] = {}
        for bet in self.settled:
            self._by_histogram.setdefault(bet.histogram, []).append(bet)

    def play(self, dealt: DealtHands, batch: BatchBuilder) -> None:
        """Settle the bets and counts on these hands, and add each shoe's totals to `batch`."""
        for name, bets in self._by_histogram.items():
            # They share their codes, and those of the most detailed serve them all.
            most_detailed = max(bets, key=lambda bet: DETAILS.index(bet.needs))
            codes = dealt.codes(most_detailed)
            histogram, totals = settle(codes, dealt.hands, [bet.pays for bet in bets])
            batch.histograms[name] = histogram
            for bet, (nets, wins) in zip(bets, totals, strict=True):
                batch.add(f"net:{bet.name}", nets, bet.hands_column)
                batch.add(f"wins:{bet.name}", wins, bet.hands_column)
        play_counts(self.counts, dealt, batch)

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        return self.edges(tally) + [count.units(tally, count.chosen) for count in self.counts]

    def main_figures(self) -> list[str]:
        """Name the figures of what the counts gain; without any, the returns of the bets."""
        if self.counts:
            gains = [f"counts.{count.name}.units_per_shoe" for count in self.counts]
            edges = [f"counts.{count.name}.ev" for count in self.counts]
            return gains + edges
        bets = self.settled or self.bets
        return [f"bets.{bet.name}.ev" for bet in bets]

    def edges(self, tally: Tally) -> list[Estimate]:
        return [self._edge(tally, bet) for bet in self.bets]

    def count_estimates(self, tally: Tally) -> list[Estimate]:
        """List each count's estimates at its chosen trigger."""
        estimates: list[Estimate] = []
        for count in self.counts:
            estimates.extend(count.at_trigger(tally, count.chosen))
        return estimates

    def figures(self, tally: Tally) -> dict[str, Any]:
        counts = {count.name: count.figures(tally) for count in self.counts}
        bets = {bet.name: self._bet_figures(tally, bet) for bet in self.bets}
        if counts:
            return {"bets": bets, "counts": counts}
        return {"bets": bets}

    def tables(self, tally: Tally) -> list[Table]:
        return [count.table(tally) for count in self.counts]

    def pictures(self, tally: Tally) -> list[Picture]:
        if not self.counts:
            return []
        panels = [count.panel(tally) for count in self.counts]
        caption = "What each count wins at each trigger, with 95% intervals."
        return [Picture("counts", caption, panels)]

    def _edge(self, tally: Tally, bet: Bet) -> Estimate:
        """Estimate a bet's return on one unit."""
        net = bet.by_column or f"net:{bet.name}"
        edge = tally.ratio(net, bet.hands_column) / bet.ticks
        hands = tally.total(bet.hands_column)
        if hands:
            edge = edge.with_error_at_least(bet.least_error(hands, self.pack) / hands)
        return edge.named(f"Return on {bet.name}", exact=self._exact[bet.name], percent=True)

    def _bet_figures(self, tally: Tally, bet: Bet) -> dict[str, Any]:
        edge = self._edge(tally, bet)
        if bet.by_column:
            wins = {column: int(pay > 0) for column, pay in bet.by_column.items()}
            hits = tally.rate(wins, bet.hands_column)
            hands = [tally.total(column) for column in bet.by_column]
            pays = list(bet.by_column.values())
        else:
            hits = tally.rate(f"wins:{bet.name}", bet.hands_column)
            hands = tally.histograms[bet.histogram].tolist()
            pays = bet.pays.tolist()
        sd = None
        if any(hands):
            sd = bet.odds_over(hands, pays).sd
        return {
            **edge.figures("ev", "se"),
            "sd": sd,
            **hits.figures("hit_rate"),
            "exact": edge.exact,
        }

    @cached_property
    def _exact(self) -> dict[str, float]:
        """Each bet's exact return from a full shoe, by name."""
        return {bet.name: bet.fresh_odds(self.pack).ev for bet in self.bets}
