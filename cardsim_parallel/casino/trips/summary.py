"""One system's results: what is tallied for it, and what that means."""

import math
from dataclasses import dataclass, replace
from typing import Any

from cardsim_parallel.arrays import Floats, Ints
from cardsim_parallel.casino.trips import codes
from cardsim_parallel.casino.trips.quantiles import histogram, quantiles
from cardsim_parallel.content import amount
from cardsim_parallel.stats.batch import BatchBuilder
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally

LEVELS = ("0.01", "0.05", "0.25", "0.5", "0.75", "0.95", "0.99")
TRUSTED_SHARE = 0.85  # of the error that the stakes give; the trips' own stands if it is larger
COMPARED = {"mean_net": "net", "ruin": "ruin", "ahead": "ahead"}  # key in summary.json: column


@dataclass(frozen=True)
class SystemFigures:
    name: str
    ticks: int  # to a unit, like the next
    chips: int
    exact_edge: float | None
    must_lose: bool
    stops_loss: bool
    side_variance: float | None  # of a unit spread over its side bets, if it makes any
    first: "SystemFigures | None" = None  # that it is compared with, unless it is that one

    def enter(self, trips: Ints, variances: Floats, batch: BatchBuilder) -> None:
        net, status = trips[:, codes.NET], trips[:, codes.STATUS]
        batch.add(self._key("staked"), trips[:, codes.STAKED])
        batch.add(self._key("net"), net, self._key("staked"))
        batch.add(self._key("variance"), variances)
        batch.add(self._key("hands"), trips[:, codes.HANDS])
        batch.add(self._key("drawdown"), trips[:, codes.DRAWDOWN])
        batch.add(self._key("ruin"), status == codes.RUINED)
        batch.add(self._key("stop_win"), status == codes.WON)
        if self.stops_loss:
            batch.add(self._key("stop_loss"), status == codes.STOPPED_LOSS)
        batch.add(self._key("ahead"), net > 0)
        if self.side_variance is not None:
            batch.add(self._key("side_net"), trips[:, codes.SIDE_NET])
            batch.add(self._key("side_squares"), trips[:, codes.SIDE_SQUARES])
        if self.first:
            batch.pairs += [(self._key(of), self.first._key(of)) for of in COMPARED.values()]
        batch.histograms[self._key("net")] = histogram(net)
        batch.maxima[self._key("drawdown")] = trips[:, codes.DRAWDOWN]
        batch.maxima[self._key("best")] = net
        batch.maxima[self._key("worst")] = -net

    def share(self, tally: Tally, of: str) -> Estimate:
        share = tally.share(self._key(of))
        return replace(share, name=f"{self.name}: {of}")

    def mean(self, tally: Tally, of: str) -> Estimate:
        scale = {"net": self.ticks, "drawdown": self.ticks, "staked": self.chips}.get(of, 1)
        mean = replace(tally.mean(self._key(of)), bounds=None) / scale  # a net of 1 is no share
        if of != "net":
            mean = mean.never_negative(tally.trials)
        elif not self._is_mostly_lost(tally):
            mean = mean.with_unseen(self._unseen_error(tally) / tally.trials)
        return mean.named(f"{self.name}: mean {of}")

    def side_net(self, tally: Tally) -> Estimate | None:
        """The side bets' part of the mean net. Its error allows for pay-offs that were not seen."""
        if self.side_variance is None:
            return None
        mean = replace(tally.mean(self._key("side_net")), bounds=None) / self.ticks
        variance = self.side_variance * tally.total(self._key("side_squares"))
        known = math.sqrt(variance) / self.chips / tally.trials
        if (mean.se or 0) < TRUSTED_SHARE * known:
            mean = mean.with_error_at_least(known)
        return mean.named(f"{self.name}: mean side net")

    def difference(self, tally: Tally, of: str) -> Estimate:
        """From the first system, on the same cards."""
        figure = SystemFigures.mean if of == "net" else SystemFigures.share
        return tally.difference(figure(self, tally, of), figure(self.first or self, tally, of))

    def edge(self, tally: Tally) -> Estimate:
        edge = tally.ratio(self._key("net"), self._key("staked")) / (self.ticks // self.chips)
        if staked := tally.total(self._key("staked")) / self.chips:
            edge = edge.with_unseen(self._unseen_error(tally) / staked)
        return edge.named(f"{self.name}: edge", exact=self.exact_edge, percent=True)

    def expected_net(self, tally: Tally) -> Estimate:
        """The mean net again, from the exact edge. It has the smaller error."""
        if not self.exact_edge:
            return Estimate(self.exact_edge, self.exact_edge)
        return self.mean(tally, "staked") / (1 / self.exact_edge)

    def figures(self, tally: Tally) -> dict[str, Any]:
        def record(of: str, sign: int = 1) -> dict[str, Any]:
            value, trial = tally.maxima[self._key(of)]
            return {"units": amount(sign * value / self.ticks), "trial": trial}

        ruin, worst, best = self.share(tally, "ruin"), record("worst", -1), record("best")
        levels = quantiles(tally.histograms[self._key("net")], LEVELS)
        figures = {
            **ruin.figures("ruin"),
            **self.share(tally, "ahead").figures("ahead"),
            **self.share(tally, "stop_win").figures("stop_win"),
            **(self.share(tally, "stop_loss").figures("stop_loss") if self.stops_loss else {}),
            **self.mean(tally, "net").figures("mean_net"),
            "total_net": amount(tally.total(self._key("net")) / self.ticks),
            "quantiles": {
                level: amount(min(max(ticks / self.ticks, worst["units"]), best["units"]))
                for level, ticks in zip(LEVELS, levels, strict=True)
            },
            "worst": worst,
            "best": best,
            **self.mean(tally, "drawdown").figures("mean_drawdown"),
            "worst_drawdown": record("drawdown"),
            **self.mean(tally, "hands").figures("mean_hands"),
            **self.mean(tally, "staked").figures("mean_staked"),
            **self.edge(tally).figures("edge"),
            "exact_edge": self.exact_edge,
            **self.expected_net(tally).figures("expected_net"),
        }
        if side_net := self.side_net(tally):
            total = amount(tally.total(self._key("side_net")) / self.ticks)
            figures |= side_net.figures("mean_side_net") | {"total_side_net": total}
        if self.first:
            for key, of in COMPARED.items():
                figures |= self.difference(tally, of).figures(f"{key}_diff")
        return figures

    def _unseen_error(self, tally: Tally) -> float:
        """The error of the total net, in units, that the trips' own scatter has missed.

        Trips that all escape a rare disaster scatter little. But each stake was at risk whatever
        came of it, so the stakes give the variance that the net must have about its edge.
        """
        staked = tally.total(self._key("staked"))
        seen = (tally.ratio(self._key("net"), self._key("staked")).se or 0) * staked / self.ticks
        known = math.sqrt(tally.total(self._key("variance"))) / self.chips
        if seen >= TRUSTED_SHARE * known:
            return 0.0
        # Lucky trips also staked less than others would have: their worst might have been doubled.
        escaped = 2 * tally.maxima[self._key("drawdown")].value / self.ticks
        return math.sqrt(known**2 - seen**2 + escaped**2)

    def _is_mostly_lost(self, tally: Tally) -> bool:
        """If most trips end at the greatest loss that is allowed, no worse one has been missed."""
        endings = ["ruin", "stop_loss"] if self.stops_loss else ["ruin"]
        return bool(2 * sum(tally.total(self._key(x)) for x in endings) > tally.trials)

    def _key(self, figure: str) -> str:
        return f"{figure}:{self.name}"
