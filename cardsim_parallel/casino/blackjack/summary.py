"""What a blackjack tally means: the edge, its spread, and what a counter needs."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.engine.simulation import Summary
from cardsim_parallel.report.content import Panel, Picture, Series, Table
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally

RUIN_RISKS = ("0.01", "0.05", "0.135")


@dataclass(frozen=True)
class BlackjackFigures:
    tally: Tally
    rules: BlackjackSettings
    ticks: int
    reported: range | None  # the counts, if there is a count
    count_name: str = ""

    @property
    def ev(self) -> Estimate:
        return (self.tally.ratio("net", "hands") / self.ticks).named("Net units a hand")

    @property
    def flat_ev(self) -> Estimate:
        flat = self.tally.ratio("flat", "hands") / self.ticks
        return flat.named("Flat-bet edge", percent=True)

    @property
    def score(self) -> Estimate:
        return self._power_law(1e6, 2, -1).named("SCORE")

    def summary(self) -> Summary:
        tally, ev = self.tally, self.ev
        hands, sd = tally.total("hands"), self._power_law(1, 0, 0.5).named("SD of a hand")
        counted = self.reported is not None
        edge = tally.ratio("net", "staked") / self.ticks if counted else ev / self.rules.base_bet
        edge = edge.named("Edge on first bets", percent=True)
        figures: dict[str, Any] = {
            "shoes": tally.trials,
            "rounds": hands // self.rules.players,
            "hands": hands,
            **ev.figures("ev", "se"),
            **sd.figures("sd"),
            **edge.figures("edge"),
        }
        lines = [f"Shoes played: {tally.trials}", f"Rounds played: {figures['rounds']}"]
        lines += [f"Hands played: {hands}", f"Player's edge: {edge}"]
        sentence = f"Over {hands:,} hands, the player's edge on first bets was {edge}"
        if not counted:
            return Summary(figures, ev, f"{sentence}.", lines, [ev, edge, sd])

        mean_bet = tally.ratio("staked", "hands").named("Mean first bet")
        n0 = self._power_law(1, -2, 1).named("N0 (hands)")
        bankrolls = {
            risk: self._power_law(-math.log(float(risk)) / 2, -1, 1).named(
                f"Bankroll for {100 * float(risk):g}% ruin"
            )
            for risk in RUIN_RISKS
        }
        figures |= {
            **mean_bet.figures("mean_bet"),
            **self.flat_ev.figures("flat_ev"),
            **self.score.figures("score_index"),
            **n0.figures("n0"),
            "bankroll": {risk: units.figures("units", "se") for risk, units in bankrolls.items()},
            "by_count": {
                str(count): frequency.figures("frequency") | edge_there.figures("ev", "se")
                for count, (frequency, edge_there) in self._by_count.items()
            },
        }
        estimates = [ev, edge, sd, mean_bet, self.flat_ev, self.score, n0, *bankrolls.values()]
        sentence += f", or {ev / 0.01} units per 100 hands."
        return Summary(figures, ev, sentence, lines, estimates, [self._count_table()])

    def pictures(self) -> list[Picture]:
        if self.reported is None:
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
            for at, count in enumerate(self.reported or ())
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
        value = (
            factor
            * float(ev / self.ticks) ** of_ev
            * float(variance / self.ticks**2) ** of_variance
        )
        # The slopes of its logarithm against the mean net and the mean square.
        by_square = Fraction(of_variance) / variance
        by_net = (of_ev / ev if of_ev else 0) - 2 * ev * by_square
        by_hands = -(by_net * net + by_square * squares) / hands
        slopes = dict(
            zip(columns, (by_net / hands, by_square / hands, by_hands / hands), strict=True)
        )
        return self.tally.estimate(1, slopes) * float(value)
