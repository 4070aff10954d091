"""What a blackjack tally means: the edge, its spread, and what a counter needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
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
SURE_ERRORS = 20  # an ev of more standard errors than this is sure enough to ignore skew
N0_AND_SCORE = (
    "After N0 rounds the expected win equals one standard deviation. SCORE is the win per 100 "
    "rounds on a bankroll of 10,000 with Kelly's bets"
)
COUNTERS_WORDS = (
    f"{N0_AND_SCORE}. Bankrolls are in units. All three need bets that win: `cardsim-par ramp` "
    "finds the best."
)


class _AtCount(NamedTuple):
    frequency: Estimate  # its share of the hands
    edge: Estimate  # on a flat bet


@dataclass(frozen=True)
class BlackjackFigures:
    """Works out a run's figures, tables and pictures from its tally.

    A "hand" of the tally is one player's round, on however many spots.
    """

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
        return self._power_law(1, ev_power=0, variance_power=0.5).named(f"SD of a {self._hand}")

    @property
    def flat_ev(self) -> Estimate:
        flat = self.tally.ratio("flat", "hands") / self.ticks
        return flat.named("Flat-bet edge", percent=True)

    @property
    def score(self) -> Estimate:
        return self._power_law(1e6, ev_power=2, variance_power=-1).named("SCORE")

    @property
    def frequency(self) -> Estimate:
        """The share of rounds that have a bet."""
        counted = "hands"
        if "rounds bet" in self.tally.sums:
            counted = "rounds bet"
        return self.tally.rate(counted, "hands").named("Rounds bet", percent=True)

    @property
    def count_name(self) -> str:
        if self.count:
            return self.count.name
        return ""

    @cached_property
    def reported(self) -> range:
        """The counts that the tally keeps apart."""
        if self.count:
            return self.count.reported()
        return range(0)

    def summary(self, exact_edge: float | None) -> Summary:
        """Sum up the run. `exact_edge` is the true edge on first bets, where that is known."""
        tally = self.tally
        ev = self.ev
        sd = self.sd
        hands = tally.total("hands")
        if self.rules.spots:
            hands += tally.total("extra spots")
        if self.count:
            edge = tally.ratio("net", "staked") / self.ticks
        else:
            flat_bet = int(self.bets.by_count[0]) / self.bets.chips
            edge = ev / flat_bet
        edge = edge.named("Edge on first bets", exact=exact_edge, percent=True)
        figures: dict[str, Any] = {
            "shoes": tally.trials,
            "rounds": tally.total("hands") // self.rules.players,
            "hands": hands,
            **ev.figures("ev", "se"),
            **sd.figures("sd"),
            **edge.figures("edge"),
        }
        lines = [
            f"Shoes played: {tally.trials}",
            f"Rounds played: {figures['rounds']}",
            f"Hands played: {hands}",
            f"Player's edge: {edge}",
        ]
        estimates = [ev, edge, sd]
        sentence = f"Over {hands:,} hands, the player's edge on first bets was {edge}"
        if not self.count:
            return Summary(figures, ev, f"{sentence}.", lines, estimates)

        counters_figures, counters_estimates = self._for_a_counter()
        figures |= counters_figures
        estimates += counters_estimates
        sentence += f", or {ev / 0.01} units per 100 {self._hand}s."
        return Summary(figures, ev, sentence, lines, estimates, [self._count_table()])

    def _for_a_counter(self) -> tuple[dict[str, Any], list[Estimate]]:
        """Give what a count adds to the summary: the figures to store, and those to show."""
        tally = self.tally
        mean_bet = (tally.ratio("staked", "hands") / self.bets.chips).named("Mean first bet")
        n0 = self._power_law(1, ev_power=-2, variance_power=1).named(f"N0 ({self._hand}s)")
        figures: dict[str, Any] = {
            **mean_bet.figures("mean_bet"),
            **self.flat_ev.figures("flat_ev"),
            **self.score.figures("score_index"),
            **n0.figures("n0"),
            "bankroll": _bankroll_figures(self._bankrolls),
        }
        if self._table_bankrolls:
            figures["table_bankroll"] = _bankroll_figures(self._table_bankrolls)
        by_count = {}
        for count, (frequency, edge) in self._by_count.items():
            by_count[str(count)] = frequency.figures("frequency") | edge.figures("ev", "se")
        figures["by_count"] = by_count

        estimates = [mean_bet]
        if "rounds bet" in tally.sums:
            placed = tally.ratio("staked", "bets placed") / self.bets.chips
            placed = placed.named("Mean bet placed")
            figures |= self.frequency.figures("frequency")
            figures |= placed.figures("mean_bet_placed")
            estimates += [self.frequency, placed]
        estimates += [self.flat_ev, self.score, n0, *self._every_bankroll]
        return figures, estimates

    def hourly_table(self) -> Table:
        """Make a table of the win and its spread in an hour, and the bankrolls needed, in units."""
        rows = [
            ["Win an hour", str(self.ev * ROUNDS_AN_HOUR)],
            ["SD of an hour", str(self.sd * ROUNDS_AN_HOUR**0.5)],
        ]
        for bankroll in self._every_bankroll:
            rows.append([bankroll.name, str(bankroll)])
        note = f"At {ROUNDS_AN_HOUR} rounds an hour. "
        if (self.ev.value or 0) <= 0:
            note += "These bets lose, so no bankroll is safe. "
        if self.count:
            note += "`cardsim-par ramp` finds the best bets, and gives all this in money."
        return Table("Win and risk", ["", "Units"], rows, note)

    def means_by_count(self) -> ByCount:
        """Give each count's share of the rounds, and of the net and its square for a flat bet.

        The counts beyond those that a ramp can name are joined to its ends.
        """
        named = np.clip(self.reported, -MAX_COUNT, MAX_COUNT)
        hands = self.tally.total("hands")

        def joined(totals: Sequence[int | Fraction] | Array) -> Array:
            return np.bincount(named - named[0], weights=np.array(totals, float))

        return ByCount(
            counts=range(named[0], named[-1] + 1),
            share=joined(self.tally.sums["hands at"]) / hands,
            net=joined(self.tally.sums["flat at"]) / (hands * self.ticks),
            square=joined(self.tally.histograms["flat squares at"]) / (hands * self.ticks**2),
        )

    @property
    def _hand(self) -> str:
        """The word for one of the tally's "hands"."""
        if self.rules.spots:
            return "round"
        return "hand"

    @property
    def table_factor(self) -> float:
        """How many times one seat's bankroll our seats need between them, for the same risk."""
        players = self.rules.players
        if players == 1:
            return 1.0
        seat_variance = self._variance("squares")
        if seat_variance == 0:
            return 1.0
        return float(players * self._variance(TABLE_SQUARES) / seat_variance)

    @cached_property
    def _bankrolls(self) -> dict[str, Estimate]:
        whose = "Bankroll"
        if self.rules.players > 1:
            whose = "One seat's bankroll"
        return self._bankrolls_from("squares", 1, whose)

    @cached_property
    def _table_bankrolls(self) -> dict[str, Estimate]:
        """The bankrolls for all our seats, which meet one dealer, and so win and lose together."""
        players = self.rules.players
        if players == 1:
            return {}
        return self._bankrolls_from(TABLE_SQUARES, players, f"Joint bankroll of {players} seats")

    @property
    def _every_bankroll(self) -> list[Estimate]:
        return [*self._bankrolls.values(), *self._table_bankrolls.values()]

    def _bankrolls_from(self, squares: str, seats: int, whose: str) -> dict[str, Estimate]:
        """Give the bankroll that so many seats need, in units, for each of RUIN_RISKS.

        Args:
            squares: The tally's column of their squared nets.
            whose: How the name of each begins.
        """
        bankrolls = {}
        for risk in RUIN_RISKS:
            factor = -seats * math.log(float(risk)) / 2
            units = self._power_law(factor, ev_power=-1, variance_power=1, squares=squares)
            bankrolls[risk] = units.named(f"{whose} for {100 * float(risk):g}% ruin")
        return bankrolls

    def pictures(self) -> list[Picture]:
        """Plot the edge at each count and how often it comes, if the run has a count."""
        if not self.count:
            return []
        # The two ends stand for many counts each, and so have no place on the axis.
        counts = list(self.reported[1:-1])
        frequencies = [self._by_count[count].frequency for count in counts]
        edges = [self._by_count[count].edge for count in counts]
        name = self.count_name
        points = Series.of(counts, edges, "", "points")
        bars = Series.of(counts, frequencies, "", "bars")
        panels = [
            Panel(f"Edge by {name.lower()}", name, "Player's edge (%)", [points], ("", 0)),
            Panel("How often", name, "Share of hands (%)", [bars]),
        ]
        caption = "The edge on one unit at each count before the deal, with 95% intervals."
        return [Picture("edge_by_count", caption, panels)]

    @cached_property
    def _by_count(self) -> dict[int, _AtCount]:
        tally = self.tally
        squares = sum(tally.histograms["flat squares at"].tolist())
        all_hands = max(sum(tally.sums["hands at"]), 1)
        sd = math.sqrt(squares / all_hands) / self.ticks
        by_count = {}
        for place, count in enumerate(self.reported):
            edge = tally.ratio("flat at", "hands at", place) / self.ticks
            hands = tally.total("hands at", place)
            if 0 < hands < FEW_HANDS:
                edge = edge.with_error_at_least(sd / math.sqrt(hands))
            frequency = tally.rate("hands at", "hands", place)
            by_count[count] = _AtCount(
                frequency.named("", percent=True), edge.named("", percent=True)
            )
        return by_count

    def _count_table(self) -> Table:
        """Give each count a row, but join the rare ones at either end."""
        hands = np.array(self.tally.sums["hands at"], np.int64)
        rows = []
        for places in _places_by_row(hands):
            frequency, edge = self._joined(places)
            rows.append([_row_label(self.reported, places), str(frequency), str(edge)])
        return Table(f"By {self.count_name.lower()}", ["Count", "Share of hands", "Edge"], rows)

    def _joined(self, places: range) -> _AtCount:
        """Give the frequency and the edge of the counts at these places in `reported`, together."""
        each = [self._by_count[self.reported[place]] for place in places]
        if len(each) == 1:
            return each[0]
        hands = sum(self.tally.total("hands at", place) for place in places)
        net = sum(self.tally.total("flat at", place) for place in places)
        squares = int(self.tally.histograms["flat squares at"][places].sum())
        # Such counts come in the same shoes, so the errors of their frequencies add up.
        share = hands / self.tally.total("hands")
        share_error = sum(at_count.frequency.se or 0 for at_count in each)
        # Rounds are all but uncorrelated, unless they are one table's.
        edge = net / hands / self.ticks
        edge_error = math.sqrt(squares * self.table_factor) / hands / self.ticks
        return _AtCount(
            Estimate(share, share_error, percent=True), Estimate(edge, edge_error, percent=True)
        )

    def _variance(self, squares: str) -> Fraction:
        """Give the variance of a hand's net, in ticks.

        Args:
            squares: The tally's column of squared nets. With TABLE_SQUARES, the variance is that of
                our seats' mean net in a round.
        """
        hands = self.tally.total("hands")
        if hands == 0:
            return Fraction()
        mean = Fraction(self.tally.total("net"), hands)
        return self._mean_square(squares) - mean**2

    def _mean_square(self, squares: str) -> Fraction:
        seats = 1
        if squares == TABLE_SQUARES:
            seats = self.rules.players
        return Fraction(self.tally.total(squares), self.tally.total("hands") * seats)

    def _power_law(
        self, factor: float, ev_power: int, variance_power: float, squares: str = "squares"
    ) -> Estimate:
        """Estimate factor x ev^ev_power x variance^variance_power, in units.

        The SD, SCORE, N0 and bankrolls all have that form. Those with a power of ev are undefined
        unless the bets win.

        Args:
            squares: The tally's column that the variance comes from.
        """
        hands = self.tally.total("hands")
        net = self.tally.total("net")
        uses_ev = ev_power != 0
        no_slopes = {(column, 0): Fraction() for column in ("net", squares, "hands")}
        undefined = Estimate(None, None, slopes=no_slopes)
        if hands == 0 or (uses_ev and net <= 0):
            return undefined
        ev = Fraction(net, hands)
        variance = self._variance(squares)
        if variance == 0:
            if uses_ev:
                return undefined
            return replace(undefined, value=0.0)
        unit = self.ticks * self.bets.chips
        value = factor * float(ev / unit) ** ev_power * float(variance / unit**2) ** variance_power
        # The slopes of its logarithm against the mean net and the mean square.
        mean_square = self._mean_square(squares)
        by_square = Fraction(variance_power) / variance
        by_net = -2 * ev * by_square
        if uses_ev:
            by_net += ev_power / ev
        slopes = {
            ("net", 0): by_net / hands,
            (squares, 0): by_square * mean_square / self.tally.total(squares),
            ("hands", 0): -(by_net * ev + by_square * mean_square) / hands,
        }
        estimate = self.tally.estimate(1, slopes) * float(value)
        if not uses_ev:
            return estimate.never_negative(self.tally.trials)
        return replace(estimate, bounds=self._bounds_from_ev(float(value), ev_power))

    def _bounds_from_ev(self, value: float, power: int) -> tuple[float, float] | None:
        """Give a 95% interval for a `value` that goes with this `power` of ev, if it needs one.

        While ev is uncertain, a power of it is skewed. Its interval then comes from ev's.
        """
        ev = self.ev
        if not ev.value or not ev.se or ev.value > SURE_ERRORS * ev.se:
            return None
        share = Z95 * ev.se / ev.value
        at_high_ev = value * (1 + share) ** power
        if share < 1:
            at_low_ev = value * (1 - share) ** power
        elif power > 0:  # here and below, ev's interval reaches 0
            at_low_ev = 0.0
        else:
            at_low_ev = math.inf
        return min(at_low_ev, at_high_ev), max(at_low_ev, at_high_ev)


def _bankroll_figures(bankrolls: dict[str, Estimate]) -> dict[str, Any]:
    return {risk: bankroll.figures("units", "se") for risk, bankroll in bankrolls.items()}


def _places_by_row(hands: Ints) -> list[range]:
    """Group the places of the counts into a table's rows, from the hands played at each."""
    if not hands.any():
        return []
    least = max(RARE_SHARE * hands.sum(), 1)
    # The first row ends at `low`, and the last begins at `high`, so that each has enough hands.
    low = int(np.argmax(hands.cumsum() >= least))
    high = len(hands) - 1 - int(np.argmax(hands[::-1].cumsum() >= least))
    if low >= high:
        return [range(len(hands))]
    rows = [range(low + 1)]
    for place in range(low + 1, high):
        if hands[place]:
            rows.append(range(place, place + 1))
    rows.append(range(high, len(hands)))
    return rows


def _row_label(counts: range, places: range) -> str:
    """Name the row that joins the counts at these places."""
    is_first = places.start == 0
    is_last = places.stop == len(counts)
    if is_first and is_last:
        return "Any"
    if is_first:
        return f"{counts[places[-1]]:+} or less"
    if is_last:
        return f"{counts[places[0]]:+} or more"
    return f"{counts[places[0]]:+}"
