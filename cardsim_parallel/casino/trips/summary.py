"""One system's results: what is tallied for it, and what that means."""

import math
from dataclasses import dataclass, replace
from typing import Any

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.casino.trips import codes
from cardsim_parallel.casino.trips.quantiles import histogram, quantiles
from cardsim_parallel.casino.trips.rebate import Rebate
from cardsim_parallel.content import amount
from cardsim_parallel.stats.batch import BatchBuilder
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally

LEVELS = ("0.01", "0.05", "0.25", "0.5", "0.75", "0.95", "0.99")
TRUSTED_SHARE = 0.85  # of the error that the stakes give; the trips' own stands if it is larger
COMPARED = {"mean_net": "net", "ruin": "ruin", "ahead": "ahead"}  # key in summary.json: column


@dataclass(frozen=True)
class SystemFigures:
    """Puts one system's trips into a batch, and reads its figures from a tally.

    In its methods, `of` names one of the columns that `enter` adds, such as "net" or "ruin".
    """

    name: str
    title: str  # what tables call it
    rebate: Rebate
    ticks: int  # to a unit, like the next. With a rebate, these are the parts of ticks
    chips: int
    exact_edge: float | None
    must_lose: bool
    stops_loss: bool
    side_variance: float | None  # of a unit spread over its side bets, if it makes any
    first: "SystemFigures | None" = None  # that it is compared with, unless it is that one

    def enter(self, trips: Ints, variances: Floats, batch: BatchBuilder) -> None:
        """Add this system's columns to the batch. Each row of `trips` is as in codes.py."""
        parts = self.rebate.parts
        rebates = self.rebate.on(trips[:, codes.NET])
        net = parts * trips[:, codes.NET] + rebates
        drawdown = parts * trips[:, codes.DRAWDOWN]
        status = trips[:, codes.STATUS]
        batch.add(self._key("staked"), trips[:, codes.STAKED])
        batch.add(self._key("net"), net, self._key("staked"))
        batch.add(self._key("variance"), variances)
        batch.add(self._key("hands"), trips[:, codes.HANDS])
        batch.add(self._key("drawdown"), drawdown)
        batch.add(self._key("ruin"), status == codes.RUINED)
        batch.add(self._key("stop_win"), status == codes.WON)
        if self.stops_loss:
            batch.add(self._key("stop_loss"), status == codes.STOPPED_LOSS)
        batch.add(self._key("ahead"), net > 0)
        if self.rebate.share:
            batch.add(self._key("rebate"), rebates)
        if self.side_variance is not None:
            batch.add(self._key("side_net"), parts * trips[:, codes.SIDE_NET])
            batch.add(self._key("side_squares"), trips[:, codes.SIDE_SQUARES])
        if self.first:
            batch.pairs += [(self._key(of), self.first._key(of)) for of in COMPARED.values()]
        batch.histograms[self._key("net")] = histogram(net)
        batch.maxima[self._key("drawdown")] = drawdown
        batch.maxima[self._key("best")] = net
        batch.maxima[self._key("worst")] = -net

    def share(self, tally: Tally, of: str) -> Estimate:
        """The share of trips for which that column is true."""
        share = tally.share(self._key(of))
        return replace(share, name=f"{self.name}: {of}")

    def mean(self, tally: Tally, of: str) -> Estimate:
        """The mean of that column for a trip. Money is in units."""
        if of in ("net", "drawdown", "rebate"):
            scale = self.ticks
        elif of == "staked":
            scale = self.chips
        else:
            scale = 1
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
        """Its mean net, or one of its shares, less the first system's on the same cards."""
        first = self.first or self
        if of == "net":
            return tally.difference(self.mean(tally, of), first.mean(tally, of))
        return tally.difference(self.share(tally, of), first.share(tally, of))

    def edge(self, tally: Tally) -> Estimate:
        """The net for each unit staked."""
        ticks_per_chip = self.ticks // self.chips
        edge = tally.ratio(self._key("net"), self._key("staked")) / ticks_per_chip
        staked = tally.total(self._key("staked")) / self.chips
        if staked:
            edge = edge.with_unseen(self._unseen_error(tally) / staked)
        return edge.named(f"{self.name}: edge", exact=self.exact_edge, percent=True)

    def expected_net(self, tally: Tally) -> Estimate:
        """The mean net again, from the exact edge. It has the smaller error."""
        if not self.exact_edge:
            return Estimate(self.exact_edge, self.exact_edge)
        return self.mean(tally, "staked") / (1 / self.exact_edge)

    def figures(self, tally: Tally) -> dict[str, Any]:
        """Give this system's part of summary.json."""
        worst = self._record(tally, "worst", sign=-1)
        best = self._record(tally, "best")
        figures: dict[str, Any] = {}
        figures |= self.share(tally, "ruin").figures("ruin")
        figures |= self.share(tally, "ahead").figures("ahead")
        figures |= self.share(tally, "stop_win").figures("stop_win")
        if self.stops_loss:
            figures |= self.share(tally, "stop_loss").figures("stop_loss")
        figures |= self.mean(tally, "net").figures("mean_net")
        if self.rebate.share:
            figures |= self.mean(tally, "rebate").figures("mean_rebate")
        figures["total_net"] = amount(tally.total(self._key("net")) / self.ticks)
        figures["quantiles"] = self._quantiles(tally, worst["units"], best["units"])
        figures["worst"] = worst
        figures["best"] = best
        figures |= self.mean(tally, "drawdown").figures("mean_drawdown")
        figures["worst_drawdown"] = self._record(tally, "drawdown")
        figures |= self.mean(tally, "hands").figures("mean_hands")
        figures |= self.mean(tally, "staked").figures("mean_staked")
        figures |= self.edge(tally).figures("edge")
        figures["exact_edge"] = self.exact_edge
        figures |= self.expected_net(tally).figures("expected_net")
        side_net = self.side_net(tally)
        if side_net:
            figures |= side_net.figures("mean_side_net")
            figures["total_side_net"] = amount(tally.total(self._key("side_net")) / self.ticks)
        if self.first:
            for key, of in COMPARED.items():
                figures |= self.difference(tally, of).figures(f"{key}_diff")
        return figures

    def _record(self, tally: Tally, of: str, sign: int = 1) -> dict[str, Any]:
        """Give a maximum in units, and its trial. A `sign` of -1 is for one that was negated."""
        value, trial = tally.maxima[self._key(of)]
        return {"units": amount(sign * value / self.ticks), "trial": trial}

    def _quantiles(self, tally: Tally, worst: float, best: float) -> dict[str, float]:
        """Give the net in units at each level, between the `worst` and `best` nets of any trip."""
        nets = quantiles(tally.histograms[self._key("net")], LEVELS)
        by_level = {}
        for level, net in zip(LEVELS, nets, strict=True):
            units = net / self.ticks  # the middle of a bin, which may lie beyond every trip
            by_level[level] = amount(min(max(units, worst), best))
        return by_level

    def _unseen_error(self, tally: Tally) -> float:
        """The error of the total net, in units, that the trips' own scatter has missed.

        Trips that all escape a rare disaster scatter little. But each stake was at risk whatever
        came of it, so the stakes give the variance that the net must have about its edge.
        """
        staked = tally.total(self._key("staked"))
        edge_error = tally.ratio(self._key("net"), self._key("staked")).se or 0
        seen = edge_error * staked / self.ticks
        known = math.sqrt(tally.total(self._key("variance"))) / self.chips
        known *= 1 - float(self.rebate.share)  # which takes that much of the sting out of a loss
        if seen >= TRUSTED_SHARE * known:
            return 0.0
        # Lucky trips also staked less than others would have: their worst might have been doubled.
        escaped = 2 * tally.maxima[self._key("drawdown")].value / self.ticks
        return math.sqrt(known**2 - seen**2 + escaped**2)

    def _is_mostly_lost(self, tally: Tally) -> bool:
        """If most trips end at the greatest loss that is allowed, no worse one has been missed."""
        lost = tally.total(self._key("ruin"))
        if self.stops_loss:
            lost += tally.total(self._key("stop_loss"))
        return bool(2 * lost > tally.trials)

    def _key(self, figure: str) -> str:
        return f"{figure}:{self.name}"
