"""What a blackjack tally means: the edge, its spread, and what a counter needs."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cardsim_parallel.casino.betting import MAX_COUNT
from cardsim_parallel.casino.blackjack.counting import Count
from cardsim_parallel.casino.blackjack.ramps import ByCount
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.stakes import Bets
from cardsim_parallel.engine.simulation import Summary
from cardsim_parallel.report.content import Panel, Picture, Series, Table
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally

RUIN_RISKS = ("0.01", "0.05", "0.135")
ROUNDS_AN_HOUR = 100
N0_AND_SCORE = (
    "After N0 rounds the expected win equals one standard deviation. SCORE is the win per 100 "
    "rounds on a bankroll of 10,000 with Kelly's bets"
)
COUNTERS_WORDS = (
    f"{N0_AND_SCORE}. Bankrolls are in units. All three need bets that win: `cardsim-par ramp` "
    "finds the best."
)


@dataclass(frozen=True)
class BlackjackFigures:
    """A "hand" of the tally is one player's round, on however many spots."""

    tally: Tally
    rules: BlackjackSettings
    ticks: int  # to a chip
    bets: Bets
    count: Count | None

    @property
    def ev(self) -> Estimate:
        ev = self.tally.ratio("net", "hands") / (self.ticks * self.bets.chips)
        return ev.named(f"Net units a {self._hand}")

    @property
    def sd(self) -> Estimate:
        return self._power_law(1, 0, 0.5).named(f"SD of a {self._hand}")

    @property
    def flat_ev(self) -> Estimate:
        flat = self.tally.ratio("flat", "hands") / self.ticks
        return flat.named("Flat-bet edge", percent=True)

    @property
    def score(self) -> Estimate:
        return self._power_law(1e6, 2, -1).named("SCORE")

    @property
    def frequency(self) -> Estimate:
        counted = "rounds bet" if "rounds bet" in self.tally.sums else "hands"
        return self.tally.ratio(counted, "hands").named("Rounds bet", percent=True)

    @property
    def count_name(self) -> str:
        return self.count.name if self.count else ""

    @cached_property
    def reported(self) -> range:
        return self.count.reported() if self.count else range(0)

    def summary(self, exact_edge: float | None) -> Summary:
        tally, ev, sd = self.tally, self.ev, self.sd
        hands = tally.total("hands") + (tally.total("extra spots") if self.rules.spots else 0)
        if self.count:
            edge = tally.ratio("net", "staked") / self.ticks
        else:
            edge = ev / (int(self.bets.by_count[0]) / self.bets.chips)
        edge = edge.named("Edge on first bets", exact=exact_edge, percent=True)
        figures: dict[str, Any] = {
            "shoes": tally.trials,
            "rounds": tally.total("hands") // self.rules.players,
            "hands": hands,
            **ev.figures("ev", "se"),
            **sd.figures("sd"),
            **edge.figures("edge"),
        }
        lines = [f"Shoes played: {tally.trials}", f"Rounds played: {figures['rounds']}"]
        lines += [f"Hands played: {hands}", f"Player's edge: {edge}"]
        sentence = f"Over {hands:,} hands, the player's edge on first bets was {edge}"
        if not self.count:
            return Summary(figures, ev, f"{sentence}.", lines, [ev, edge, sd])

        mean_bet = (tally.ratio("staked", "hands") / self.bets.chips).named("Mean first bet")
        n0 = self._power_law(1, -2, 1).named(f"N0 ({self._hand}s)")
        figures |= {
            **mean_bet.figures("mean_bet"),
            **self.flat_ev.figures("flat_ev"),
            **self.score.figures("score_index"),
            **n0.figures("n0"),
            "bankroll": {risk: x.figures("units", "se") for risk, x in self._bankrolls.items()},
            "by_count": {
                str(count): frequency.figures("frequency") | edge_there.figures("ev", "se")
                for count, (frequency, edge_there) in self._by_count.items()
            },
        }
        estimates = [ev, edge, sd, mean_bet]
        if "rounds bet" in tally.sums:
            placed = (tally.ratio("staked", "bets placed") / self.bets.chips).named(
                "Mean bet placed"
            )
            figures |= self.frequency.figures("frequency") | placed.figures("mean_bet_placed")
            estimates += [self.frequency, placed]
        estimates += [self.flat_ev, self.score, n0, *self._bankrolls.values()]
        sentence += f", or {ev / 0.01} units per 100 {self._hand}s."
        return Summary(figures, ev, sentence, lines, estimates, [self._count_table()])

    def hourly_table(self) -> Table:
        rows = [
            ["Win an hour", str(self.ev * ROUNDS_AN_HOUR)],
            ["SD of an hour", str(self.sd * ROUNDS_AN_HOUR**0.5)],
            *([units.name, str(units)] for units in self._bankrolls.values()),
        ]
        note = f"At {ROUNDS_AN_HOUR} rounds an hour. "
        if (self.ev.value or 0) <= 0:
            note += "These bets lose, so no bankroll is safe. "
        if self.count:
            note += "`cardsim-par ramp` finds the best bets, and gives all this in money."
        return Table("Win and risk", ["", "Units"], rows, note)

    def means_by_count(self) -> ByCount:
        """The counts beyond those that a ramp can name are joined to its ends."""
        named = np.clip(self.reported, -MAX_COUNT, MAX_COUNT)
        sums = self.tally.sums
        by_power = sums["hands at"], sums["flat at"], self.tally.histograms["flat squares at"]
        columns = [
            np.bincount(named - named[0], np.array(totals, float))
            / (self.tally.total("hands") * self.ticks**power)
            for power, totals in enumerate(by_power)
        ]
        return ByCount(range(named[0], named[-1] + 1), *columns)

    @property
    def _hand(self) -> str:
        return "round" if self.rules.spots else "hand"

    @cached_property
    def _bankrolls(self) -> dict[str, Estimate]:
        return {
            risk: self._power_law(-math.log(float(risk)) / 2, -1, 1).named(
                f"Bankroll for {100 * float(risk):g}% ruin"
            )
            for risk in RUIN_RISKS
        }

    def pictures(self) -> list[Picture]:
        if not self.count:
            return []
        # The two ends stand for many counts each, and so have no place on the axis.
        counts = list(self.reported[1:-1])
        frequencies, edges = ([self._by_count[count][i] for count in counts] for i in (0, 1))
        name, points = self.count_name, Series.of(counts, edges, "", "points")
        panels = [
            Panel(f"Edge by {name.lower()}", name, "Player's edge (%)", [points], ("", 0)),
            Panel(
                "How often",
                name,
                "Share of hands (%)",
                [Series.of(counts, frequencies, "", "bars")],
            ),
        ]
        caption = "The edge on one unit at each count before the deal, with 95% intervals."
        return [Picture("edge_by_count", caption, panels)]

    @cached_property
    def _by_count(self) -> dict[int, tuple[Estimate, Estimate]]:
        return {
            count: (
                self.tally.ratio("hands at", "hands", at).named("", percent=True),
                (self.tally.ratio("flat at", "hands at", at) / self.ticks).named("", percent=True),
            )
            for at, count in enumerate(self.reported)
        }

    def _count_table(self) -> Table:
        by_count = self._by_count
        ends = {min(by_count): " or less", max(by_count): " or more"}
        rows = [
            [f"{count:+}{ends.get(count, '')}", str(frequency), str(edge)]
            for count, (frequency, edge) in by_count.items()
            if frequency.value
        ]
        return Table(f"By {self.count_name.lower()}", ["Count", "Share of hands", "Edge"], rows)

    def _power_law(self, factor: float, of_ev: int, of_variance: float) -> Estimate:
        """factor x ev^a x variance^b in units, as the SD, SCORE, N0 and bankrolls all are."""
        hands, net, squares = map(self.tally.total, ("hands", "net", "squares"))
        columns = ("net", 0), ("squares", 0), ("hands", 0)
        undefined = Estimate(None, None, slopes=dict.fromkeys(columns, Fraction()))
        if hands == 0 or (of_ev and net <= 0):
            return undefined
        ev = Fraction(net, hands)
        variance = Fraction(squares, hands) - ev**2
        if variance == 0:
            return undefined if of_ev else replace(undefined, value=0.0)
        unit = self.ticks * self.bets.chips
        value = factor * float(ev / unit) ** of_ev * float(variance / unit**2) ** of_variance
        # The slopes of its logarithm against the mean net and the mean square.
        by_square = Fraction(of_variance) / variance
        by_net = (of_ev / ev if of_ev else 0) - 2 * ev * by_square
        by_hands = -(by_net * net + by_square * squares) / hands
        slopes = dict(
            zip(columns, (by_net / hands, by_square / hands, by_hands / hands), strict=True)
        )
        return self.tally.estimate(1, slopes) * float(value)
