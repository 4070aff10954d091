"""The best bets by count, and the risk that they carry.

With frequency f, edge e and second moment v at each count, bets b win E = sum(f b e) a round, whose
second moment is V = sum(f b^2 v). The least V / E^2 is at b = k e / v, held to the bets allowed,
with k = V / E (Brett Harris). That is so of whole chips too, so trying every k finds the best ramp.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Floats

SCALES_TRIED = 4000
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


def best_bets(by_count: ByCount, spread: float, chip: float, start: int = 0) -> Floats:
    """In units: nothing below place `start` among the counts, 1 there, and rising to `spread`.

    If no ramp wins, it is the one that loses least.
    """
    wanted = _rising(by_count.net, by_count.square)
    good = wanted[wanted > 0]
    low, high = (1 / good.max(), 2 * spread / good.min()) if len(good) else (1, 1)
    ideal = np.geomspace(low, high, SCALES_TRIED)[:, None] * wanted
    # The nearest bet allowed: whole chips, or the table's minimum.
    in_chips = np.minimum(np.round(ideal / chip), math.floor(spread / chip + 1e-9)) * chip
    ramps = np.where((abs(in_chips - ideal) < abs(1 - ideal)) & (in_chips > 1), in_chips, 1)
    ramps[:, :start], ramps[:, start] = 0, 1
    ev, square = ramps @ by_count.net, ramps**2 @ by_count.square
    return np.asarray(ramps[np.argmax(np.where(ev > 0, ev**2 / np.where(square, square, 1), ev))])


def best_back_counting(by_count: ByCount, spread: float, chip: float) -> Floats | None:
    """The best of the ramps that sit out the low counts. None if none of them wins."""
    starts = np.flatnonzero(_rising(by_count.net, by_count.square) > 0).tolist()
    ramps = [best_bets(by_count, spread, chip, start) for start in starts if by_count.share[start]]
    winning = [bets for bets in ramps if prospect_of(bets, by_count).ev > 0]
    return min(winning, key=lambda bets: prospect_of(bets, by_count).n0 or 0, default=None)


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
