"""What a blackjack tally means: the edge, its spread, and what a counter needs."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cardsim_parallel.casino.betting import MAX_COUNT
from cardsim_parallel.casino.blackjack.betting.ramps import ByCount
from cardsim_parallel.casino.blackjack.betting.stakes import Bets
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy.counting import Count
from cardsim_parallel.content import Panel, Picture, Series, Table
from cardsim_parallel.engine.simulation import Summary
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.intervals import Z95
from cardsim_parallel.stats.tally import Tally

RUIN_RISKS = ("0.01", "0.05", "0.135")
ROUNDS_AN_HOUR = 100
TABLE_SQUARES = "table squares"  # of what all our seats win in a round
FEW_HANDS = 200  # at a count: too few for their own scatter to give their error
RARE_SHARE = 0.005  # of hands: the least that either end of the table by count holds
SURE_ERRORS = 20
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
        return self.tally.rate(counted, "hands").named("Rounds bet", percent=True)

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
            **self._table_figures(),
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
        estimates += [self.flat_ev, self.score, n0, *self._every_bankroll]
        sentence += f", or {ev / 0.01} units per 100 {self._hand}s."
        return Summary(figures, ev, sentence, lines, estimates, [self._count_table()])

    def hourly_table(self) -> Table:
        rows = [
            ["Win an hour", str(self.ev * ROUNDS_AN_HOUR)],
            ["SD of an hour", str(self.sd * ROUNDS_AN_HOUR**0.5)],
            *([units.name, str(units)] for units in self._every_bankroll),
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

    @property
    def table_factor(self) -> float:
        """How many times one seat's bankroll our seats need between them, for the same risk."""
        players = self.rules.players
        if players == 1 or not (seat := self._variance("squares")):
            return 1.0
        return float(players * self._variance(TABLE_SQUARES) / seat)

    @cached_property
    def _bankrolls(self) -> dict[str, Estimate]:
        whose = "One seat's bankroll" if self.rules.players > 1 else "Bankroll"
        return self._bankrolls_from("squares", 1, whose)

    @cached_property
    def _table_bankrolls(self) -> dict[str, Estimate]:
        """Our seats meet the same dealer's hand, and so win and lose together."""
        if (players := self.rules.players) == 1:
            return {}
        return self._bankrolls_from(TABLE_SQUARES, players, f"Joint bankroll of {players} seats")

    @property
    def _every_bankroll(self) -> list[Estimate]:
        return [*self._bankrolls.values(), *self._table_bankrolls.values()]

    def _bankrolls_from(self, squares: str, seats: int, whose: str) -> dict[str, Estimate]:
        return {
            risk: self._power_law(-seats * math.log(float(risk)) / 2, -1, 1, squares).named(
                f"{whose} for {100 * float(risk):g}% ruin"
            )
            for risk in RUIN_RISKS
        }

    def _table_figures(self) -> dict[str, Any]:
        joint = {risk: x.figures("units", "se") for risk, x in self._table_bankrolls.items()}
        return {"table_bankroll": joint} if joint else {}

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
        tally, found = self.tally, {}
        squares = sum(tally.histograms["flat squares at"].tolist())
        sd = math.sqrt(squares / max(sum(tally.sums["hands at"]), 1)) / self.ticks
        for at, count in enumerate(self.reported):
            edge = tally.ratio("flat at", "hands at", at) / self.ticks
            if 0 < (hands := tally.total("hands at", at)) < FEW_HANDS:
                edge = edge.with_error_at_least(sd / math.sqrt(hands))
            frequency = tally.rate("hands at", "hands", at)
            found[count] = frequency.named("", percent=True), edge.named("", percent=True)
        return found

    def _count_table(self) -> Table:
        """Give each count a row, but join the rare ones at either end."""
        hands = np.array(self.tally.sums["hands at"], np.int64)
        least, counts = max(RARE_SHARE * hands.sum(), 1), self.reported
        low = int(np.argmax(hands.cumsum() >= least))
        high = len(hands) - 1 - int(np.argmax(hands[::-1].cumsum() >= least))
        spans = [range(len(hands))]
        if low < high and hands.any():
            middle = (range(at, at + 1) for at in range(low + 1, high) if hands[at])
            spans = [range(low + 1), *middle, range(high, len(hands))]
        rows = []
        for span in spans if hands.any() else ():
            label = f"{counts[span[0]]:+}" + " or more" * (span.stop == len(hands))
            if span.start == 0:
                label = f"{counts[span[-1]]:+} or less" if spans[1:] else "Any"
            rows.append([label, *map(str, self._joined(span))])
        return Table(f"By {self.count_name.lower()}", ["Count", "Share of hands", "Edge"], rows)

    def _joined(self, places: range) -> tuple[Estimate, Estimate]:
        """Give the frequency and the edge of some neighbouring counts together."""
        each = [self._by_count[self.reported[at]] for at in places]
        if len(each) == 1:
            return each[0]
        hands, net = (
            sum(self.tally.total(x, at) for at in places) for x in ("hands at", "flat at")
        )
        squares = int(self.tally.histograms["flat squares at"][places].sum())
        # Such counts come in the same shoes, so the errors of their frequencies add up. Rounds are
        # all but uncorrelated, unless they are one table's.
        share = hands / self.tally.total("hands"), sum(x.se or 0 for x, _ in each)
        edge = net / hands / self.ticks, math.sqrt(squares * self.table_factor) / hands / self.ticks
        return Estimate(*share, percent=True), Estimate(*edge, percent=True)

    def _variance(self, squares: str) -> Fraction:
        """Of a hand's net, in ticks; or with TABLE_SQUARES, of our seats' mean net in a round."""
        hands, net = map(self.tally.total, ("hands", "net"))
        return self._mean_square(squares) - Fraction(net, hands) ** 2 if hands else Fraction()

    def _mean_square(self, squares: str) -> Fraction:
        seats = self.rules.players if squares == TABLE_SQUARES else 1
        return Fraction(self.tally.total(squares), self.tally.total("hands") * seats)

    def _power_law(
        self, factor: float, of_ev: int, of_variance: float, squares: str = "squares"
    ) -> Estimate:
        """factor x ev^a x variance^b in units, as the SD, SCORE, N0 and bankrolls all are."""
        hands, net = map(self.tally.total, ("hands", "net"))
        columns = ("net", 0), (squares, 0), ("hands", 0)
        undefined = Estimate(None, None, slopes=dict.fromkeys(columns, Fraction()))
        if hands == 0 or (of_ev and net <= 0):
            return undefined
        ev, variance = Fraction(net, hands), self._variance(squares)
        if variance == 0:
            return undefined if of_ev else replace(undefined, value=0.0)
        unit = self.ticks * self.bets.chips
        value = factor * float(ev / unit) ** of_ev * float(variance / unit**2) ** of_variance
        # The slopes of its logarithm against the mean net and the mean square.
        mean_square = self._mean_square(squares)
        by_square = Fraction(of_variance) / variance
        by_net = (of_ev / ev if of_ev else 0) - 2 * ev * by_square
        slopes = {
            columns[0]: by_net / hands,
            columns[1]: by_square * mean_square / self.tally.total(squares),
            columns[2]: -(by_net * ev + by_square * mean_square) / hands,
        }
        estimate = self.tally.estimate(1, slopes) * float(value)
        if not of_ev:
            return estimate.never_negative(self.tally.trials)
        return replace(estimate, bounds=self._bounds_from_ev(float(value), of_ev))

    def _bounds_from_ev(self, value: float, power: int) -> tuple[float, float] | None:
        """While ev is uncertain, a power of it is skewed. Its interval then comes from ev's."""
        ev = self.ev
        if not ev.value or not ev.se or ev.value > SURE_ERRORS * ev.se:
            return None
        share = Z95 * ev.se / ev.value
        high = value * (1 + share) ** power
        low = value * (1 - share) ** power if share < 1 else (0.0 if power > 0 else math.inf)
        return min(low, high), max(low, high)
