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

from cardsim_parallel.arrays import Floats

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
        return self.variance / self.ev**2 if self.ev > 0 else None

    def lifetime_risk(self, bankroll: float) -> float:
        return math.exp(-2 * self.ev * bankroll / self.variance) if self.ev > 0 else 1.0

    def bankroll_for(self, risk: float) -> float | None:
        return -math.log(risk) * self.variance / (2 * self.ev) if self.ev > 0 else None

    def trip_risk(self, bankroll: float, rounds: float) -> float:
        """The chance that a Brownian motion with this drift falls so far within the trip."""
        if not self.variance:
            return 0.0
        bankroll += BETWEEN_ROUNDS * math.sqrt(self.variance)
        spread, drift = math.sqrt(self.variance * rounds), self.ev * rounds
        ends_ruined, mirrored = ((x - bankroll) / spread for x in (-drift, drift))
        if mirrored > -30:
            weight = math.exp(-2 * self.ev * bankroll / self.variance)
            recovers = weight * math.erfc(-mirrored / math.sqrt(2)) / 2
        else:  # the same, where its first factor could overflow and its second underflow
            recovers = NormalDist().pdf(ends_ruined) / -mirrored
        return min(math.erfc(-ends_ruined / math.sqrt(2)) / 2 + recovers, 1.0)


def prospect_of(bets: Floats, by_count: ByCount) -> Prospect:
    ev = float(bets @ by_count.net)
    return Prospect(ev, max(float(bets**2 @ by_count.square) - ev**2, 0))


class Limits(NamedTuple):
    """In units of the table's minimum."""

    top: float
    chip: float


def best_bets(by_count: ByCount, limits: Limits) -> Floats:
    """Give the ramp from 1 unit up with the least N0. If none wins, the one that loses least."""
    ramps = _ramps(by_count, limits)
    ramps[:, 0] = 1
    ev, square = ramps @ by_count.net, ramps**2 @ by_count.square
    return np.asarray(ramps[np.argmax(np.where(ev > 0, ev**2 / np.where(square, square, 1), ev))])


def best_back_counting(by_count: ByCount, limits: Limits, every_round: Floats) -> Floats | None:
    """Give the ramp with the least N0 that sits out the low counts; None if none wins.

    It wins at least what sitting out the losing counts of `every_round` would, at no more risk.
    """
    simple = _without_losing_counts(every_round, by_count)
    ramps = np.vstack([simple, _back_counting_ramps(by_count, limits)])
    ev, variance = _prospects(ramps, by_count)
    good = (ev > 0) & (ev >= ev[0])
    if (usual := prospect_of(every_round, by_count)).ev > 0:
        good[1:] &= (variance <= ev * usual.variance / usual.ev)[1:]
    return ramps[good][np.argmax(ev[good] ** 2 / variance[good])] if good.any() else None


def sized_bets(by_count: ByCount, limits: Limits, variance_per_win: float) -> Floats:
    """Give the ramp that wins most, with at most so much variance for each unit that it wins."""
    return _sized(_ramps(by_count, limits), by_count, limits, variance_per_win)


def sized_back_counting(
    by_count: ByCount, limits: Limits, variance_per_win: float, every_round: Floats
) -> Floats | None:
    """Give the same for a player who sits out the low counts; None if no such ramp wins."""
    simple = _without_losing_counts(every_round, by_count)
    ramps = np.vstack([simple, _back_counting_ramps(by_count, limits)])
    bets = _sized(ramps, by_count, limits, variance_per_win)
    return bets if prospect_of(bets, by_count).ev > 0 else None


def _sized(ramps: Floats, by_count: ByCount, limits: Limits, variance_per_win: float) -> Floats:
    """Choose among ramps. If none is safe enough, the least risky; if none wins, the least loss."""
    ev, variance = _prospects(ramps, by_count)
    if not (ev > 0).any():
        return np.asarray(ramps[np.argmax(ev)])
    risks = np.where(ev > 0, variance / np.where(ev > 0, ev, 1), np.inf)
    if risks.min() > variance_per_win:
        return np.asarray(ramps[np.argmin(risks)])
    bets = ramps[np.argmax(np.where(risks <= variance_per_win, ev, -np.inf))]
    return _topped_up(bets, by_count, limits, variance_per_win)


def _topped_up(bets: Floats, by_count: ByCount, limits: Limits, variance_per_win: float) -> Floats:
    """Add single chips while the risk allows. Counts that noise has pooled go up together."""
    wanted = _rising(by_count.net, by_count.square)
    for _ in range(MOST_CHIPS_ADDED):
        raised = (np.floor(bets / limits.chip + 1e-9) + 1) * limits.chip
        pools = np.unique(wanted[(wanted > 0) & (bets > 0) & (raised <= limits.top + 1e-9)])
        ramps = np.maximum.accumulate(np.where(wanted == pools[:, None], raised, bets), axis=1)
        ev, variance = _prospects(ramps, by_count)
        if not (is_safe := variance <= variance_per_win * ev).any():
            break
        bets = ramps[np.argmax(np.where(is_safe, ev, -np.inf))]
    return bets


def _ramps(by_count: ByCount, limits: Limits) -> Floats:
    """List the ramps for every k, a row each, from the flat one up."""
    wanted, (top, chip) = _rising(by_count.net, by_count.square), limits
    good = wanted[wanted > 0]
    low, high = (1 / good.max(), 2 * top / good.min()) if len(good) else (1, 1)
    ideal = np.geomspace(low, high, SCALES_TRIED)[:, None] * wanted
    # The nearest bet allowed: whole chips, or the table's minimum.
    in_chips = np.minimum(np.round(ideal / chip), math.floor(top / chip + 1e-9)) * chip
    return np.where((abs(in_chips - ideal) < abs(1 - ideal)) & (in_chips > 1), in_chips, 1.0)


def _back_counting_ramps(by_count: ByCount, limits: Limits) -> Floats:
    """List each of those ramps from each count that wins, with no bet below that count."""
    ramps = np.unique(_ramps(by_count, limits), axis=0)
    wins, places = _rising(by_count.net, by_count.square) > 0, np.arange(len(by_count.counts))
    starts = np.flatnonzero(wins & (by_count.share > 0))[:MOST_ENTRIES]
    return np.asarray((ramps * (places >= starts[:, None, None])).reshape(-1, len(places)))


def _without_losing_counts(bets: Floats, by_count: ByCount) -> Floats:
    return np.asarray(bets * (_rising(by_count.net, by_count.square) > 0))


def _prospects(ramps: Floats, by_count: ByCount) -> tuple[Floats, Floats]:
    """Give each ramp's mean and variance."""
    ev = ramps @ by_count.net
    return ev, np.maximum(ramps**2 @ by_count.square - ev**2, SMALLEST_VARIANCE)


def _rising(tops: Floats, bottoms: Floats) -> Floats:
    """Each ratio, pooled with its neighbours wherever noise has made it fall."""
    pools: list[tuple[float, float, int]] = []
    for top, bottom in zip(tops, bottoms, strict=True):
        size = 1
        while pools and pools[-1][0] * bottom >= top * pools[-1][1]:
            last = pools.pop()
            top, bottom, size = top + last[0], bottom + last[1], size + last[2]
        pools.append((top, bottom, size))
    return np.repeat([top / (bottom or 1) for top, bottom, _ in pools], [x[2] for x in pools])
