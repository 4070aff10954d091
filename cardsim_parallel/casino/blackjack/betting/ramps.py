"""The best bets by count, and the risk that they carry.

With frequency f, edge e and second moment v at each count, bets b win E = sum(f b e) a round, whose
second moment is V = sum(f b^2 v). The least V / E^2 is at b = k e / v, held to the bets allowed,
with k = V / E (Brett Harris). That is so of whole chips too, so trying every k finds the best ramp.

The same ramps win most for their V. So the bets that win most at a given risk, which depends on
V / E alone, are at the greatest k that keeps to it, with any room that is left filled chip by chip.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Floats

SCALES_TRIED = 4000
MOST_ENTRIES = 40  # the counts at which a back-counter might begin to bet
MOST_CHIPS_ADDED = 1000
SMALLEST_VARIANCE = 1e-12  # a run of one round has none
# Ruin cannot come between rounds. That is worth so many standard deviations of one (Siegmund).
BETWEEN_ROUNDS = 0.5826


class ByCount(NamedTuple):
    """Means over all rounds, watched ones too, for a bet of one unit at that count alone."""

    counts: range
    share: Floats  # f
    net: Floats  # f e
    square: Floats  # f v


class Prospect(NamedTuple):
    """A round's net, in any one unit of money."""

    ev: float
    variance: float

    @property
    def n0(self) -> float | None:
        """The rounds after which the expected win equals one standard deviation."""
        if self.ev > 0:
            return self.variance / self.ev**2
        return None

    def lifetime_risk(self, bankroll: float) -> float:
        """Give the chance of ever losing the bankroll."""
        if self.ev > 0:
            return math.exp(-2 * self.ev * bankroll / self.variance)
        return 1.0

    def bankroll_for(self, risk: float) -> float | None:
        """Give the bankroll that has this lifetime risk, or None if these bets do not win."""
        if self.ev > 0:
            return -math.log(risk) * self.variance / (2 * self.ev)
        return None

    def trip_risk(self, bankroll: float, rounds: float) -> float:
        """Give the chance of losing the bankroll within so many rounds, as a Brownian motion."""
        if not self.variance:
            return 0.0
        bankroll += BETWEEN_ROUNDS * math.sqrt(self.variance)
        spread = math.sqrt(self.variance * rounds)
        drift = self.ev * rounds
        # A trip is lost if it ends below 0, or if it touches 0 and recovers. These are z-scores.
        ends_ruined = (-drift - bankroll) / spread
        mirrored = (drift - bankroll) / spread
        if mirrored > -30:
            weight = math.exp(-2 * self.ev * bankroll / self.variance)
            recovers = weight * math.erfc(-mirrored / math.sqrt(2)) / 2
        else:  # the same, where its first factor could overflow and its second underflow
            recovers = NormalDist().pdf(ends_ruined) / -mirrored
        return min(math.erfc(-ends_ruined / math.sqrt(2)) / 2 + recovers, 1.0)


def prospect_of(bets: Floats, by_count: ByCount) -> Prospect:
    """Give the mean and variance of a round, with so many units bet at each count."""
    ev = float(bets @ by_count.net)
    mean_square = float(bets**2 @ by_count.square)
    return Prospect(ev, max(mean_square - ev**2, 0))


class Limits(NamedTuple):
    """The largest bet and the step between bets, in units of the table's minimum."""

    top: float
    chip: float


def best_bets(by_count: ByCount, limits: Limits) -> Floats:
    """Give the ramp from 1 unit up with the least N0. If none wins, the one that loses least."""
    ramps = _ramps(by_count, limits)
    ramps[:, 0] = 1
    ev = ramps @ by_count.net
    mean_square = ramps**2 @ by_count.square
    merit_if_winning = ev**2 / np.where(mean_square == 0, 1, mean_square)
    merit = np.where(ev > 0, merit_if_winning, ev)
    return np.asarray(ramps[np.argmax(merit)])


def best_back_counting(by_count: ByCount, limits: Limits, every_round: Floats) -> Floats | None:
    """Give the ramp with the least N0 that sits out the low counts; None if none wins.

    It wins at least what sitting out the losing counts of `every_round` would, at no more risk.
    """
    simple = _without_losing_counts(every_round, by_count)
    ramps = np.vstack([simple, _back_counting_ramps(by_count, limits)])
    ev, variance = _prospects(ramps, by_count)
    is_good = (ev > 0) & (ev >= ev[0])
    usual = prospect_of(every_round, by_count)
    if usual.ev > 0:
        is_no_riskier = variance <= ev * usual.variance / usual.ev
        is_good[1:] &= is_no_riskier[1:]  # the simple ramp, in row 0, is let off this test
    if not is_good.any():
        return None
    merit = ev[is_good] ** 2 / variance[is_good]
    return np.asarray(ramps[is_good][np.argmax(merit)])


def sized_bets(by_count: ByCount, limits: Limits, variance_per_win: float) -> Floats:
    """Give the ramp that wins most, with at most so much variance for each unit that it wins."""
    return _sized(_ramps(by_count, limits), by_count, limits, variance_per_win)


def sized_back_counting(
    by_count: ByCount, limits: Limits, variance_per_win: float, every_round: Floats
) -> Floats | None:
    """Give `sized_bets` for a player who sits out the low counts; None if no such ramp wins.

    Args:
        every_round: What `sized_bets` gave. It is tried too, less its losing counts.
    """
    simple = _without_losing_counts(every_round, by_count)
    ramps = np.vstack([simple, _back_counting_ramps(by_count, limits)])
    bets = _sized(ramps, by_count, limits, variance_per_win)
    if prospect_of(bets, by_count).ev > 0:
        return bets
    return None


def _sized(ramps: Floats, by_count: ByCount, limits: Limits, variance_per_win: float) -> Floats:
    """Choose among ramps. If none is safe enough, the least risky; if none wins, the least loss."""
    ev, variance = _prospects(ramps, by_count)
    wins = ev > 0
    if not wins.any():
        return np.asarray(ramps[np.argmax(ev)])
    risks = np.where(wins, variance / np.where(wins, ev, 1), np.inf)
    if risks.min() > variance_per_win:
        return np.asarray(ramps[np.argmin(risks)])
    is_safe = risks <= variance_per_win
    bets = ramps[np.argmax(np.where(is_safe, ev, -np.inf))]
    return _topped_up(bets, by_count, limits, variance_per_win)


def _topped_up(bets: Floats, by_count: ByCount, limits: Limits, variance_per_win: float) -> Floats:
    """Add single chips while the risk allows. Counts that noise has pooled go up together."""
    wanted = _rising(by_count.net, by_count.square)
    for _ in range(MOST_CHIPS_ADDED):
        raised = (np.floor(bets / limits.chip + 1e-9) + 1) * limits.chip
        may_rise = (wanted > 0) & (bets > 0) & (raised <= limits.top + 1e-9)
        pools = np.unique(wanted[may_rise])
        # A ramp for each pool, with that one raised. Higher counts keep up with it.
        one_raised = np.where(wanted == pools[:, None], raised, bets)
        ramps = np.maximum.accumulate(one_raised, axis=1)
        ev, variance = _prospects(ramps, by_count)
        is_safe = variance <= variance_per_win * ev
        if not is_safe.any():
            break
        bets = ramps[np.argmax(np.where(is_safe, ev, -np.inf))]
    return bets


def _ramps(by_count: ByCount, limits: Limits) -> Floats:
    """List the ramps for every k, a row each, from the flat one up."""
    wanted = _rising(by_count.net, by_count.square)  # e / v
    top, chip = limits
    winning = wanted[wanted > 0]
    least_scale = 1.0
    most_scale = 1.0
    if len(winning):
        least_scale = 1 / winning.max()
        most_scale = 2 * top / winning.min()
    ideal = np.geomspace(least_scale, most_scale, SCALES_TRIED)[:, None] * wanted
    # The nearest bet allowed: whole chips, or the table's minimum.
    most_chips = math.floor(top / chip + 1e-9)
    in_chips = np.minimum(np.round(ideal / chip), most_chips) * chip
    is_nearer_than_minimum = abs(in_chips - ideal) < abs(1 - ideal)
    return np.where(is_nearer_than_minimum & (in_chips > 1), in_chips, 1.0)


def _back_counting_ramps(by_count: ByCount, limits: Limits) -> Floats:
    """List each of `_ramps` from each count that wins, with no bet below that count."""
    ramps = np.unique(_ramps(by_count, limits), axis=0)
    wins = _rising(by_count.net, by_count.square) > 0
    starts = np.flatnonzero(wins & (by_count.share > 0))[:MOST_ENTRIES]
    places = np.arange(len(by_count.counts))
    is_bet = places >= starts[:, None, None]
    by_start = np.where(is_bet, ramps, 0.0)  # by start, ramp and count
    return by_start.reshape(-1, len(places))


def _without_losing_counts(bets: Floats, by_count: ByCount) -> Floats:
    wins = _rising(by_count.net, by_count.square) > 0
    return np.where(wins, bets, 0.0)


def _prospects(ramps: Floats, by_count: ByCount) -> tuple[Floats, Floats]:
    """Give each ramp's mean and variance."""
    ev = ramps @ by_count.net
    return ev, np.maximum(ramps**2 @ by_count.square - ev**2, SMALLEST_VARIANCE)


class _Pool(NamedTuple):
    """Neighbouring counts that share one ratio: that of their sums."""

    top: float
    bottom: float
    size: int


def _rising(tops: Floats, bottoms: Floats) -> Floats:
    """Give each ratio of top to bottom, pooled with its neighbours where noise has made it fall."""
    pools: list[_Pool] = []
    for top, bottom in zip(tops, bottoms, strict=True):
        pool = _Pool(top, bottom, 1)
        # The ratios are compared without dividing, since a bottom may be 0.
        while pools and pools[-1].top * pool.bottom >= pool.top * pools[-1].bottom:
            last = pools.pop()
            pool = _Pool(pool.top + last.top, pool.bottom + last.bottom, pool.size + last.size)
        pools.append(pool)
    ratios = [pool.top / (pool.bottom or 1) for pool in pools]
    sizes = [pool.size for pool in pools]
    return np.repeat(ratios, sizes)
