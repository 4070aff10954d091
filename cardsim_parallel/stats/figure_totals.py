"""The totals of one figure of a study, over the trials that gave it, and its estimate."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

from cardsim_parallel.stats.estimate import Estimate, proportion
from cardsim_parallel.stats.exact import Exact, square_root
from cardsim_parallel.stats.intervals import (
    SKEWED_EVENTS,
    Z95,
    opposite_bounds,
    paired_share_bounds,
    rare_event_bounds,
    reach,
)

FEWEST_BLOCKS = 1.5  # that give an error
BLOCKS_TO_STOP = 30  # an error from fewer blocks is too rough to stop on
EVENTS_TO_JUDGE_BLOCKS = 30
# One trial carries too much of the variance if it has this share, and so many trials' worth.
MOST_SHARE_OF_VARIANCE = 0.15
MOST_TRIALS_WORTH = 30


@dataclass(frozen=True)
class FigureTotals:
    """The totals of one figure. They add exactly, in any grouping.

    The trials of a block may share a draw, so with `batch` the block is the unit of the error. The
    last three totals serve that. They add up, over blocks, a block's total S and its size n.
    """

    count: int = 0
    total: Exact = 0
    squares: Exact = 0
    lowest: float = math.inf
    highest: float = -math.inf
    block_squares: Exact = 0  # S x S
    block_products: Exact = 0  # S x n
    size_squares: int = 0  # n x n

    def __add__(self, other: Self) -> "FigureTotals":
        return self._with(other, operator.add)

    def __sub__(self, earlier: Self) -> "FigureTotals":
        """Give what a part of a block adds, from its totals up to that part's end and start."""
        return self._with(earlier, operator.sub)

    @property
    def sd(self) -> float | None:
        """The standard deviation from trial to trial."""
        if self.count < 2:
            return None
        return square_root(self._scatter, over=self.count * (self.count - 1))

    @property
    def blocks(self) -> float | None:
        """How many whole blocks its own are worth; None without `batch`."""
        if not self.size_squares:
            return None
        return self.count**2 / self.size_squares

    @property
    def is_one_block(self) -> bool:
        """Whether its trials are worth only one block, which gives no error."""
        return self.blocks is not None and self.blocks < FEWEST_BLOCKS

    @property
    def is_share(self) -> bool:
        """Whether every value is 0 or 1."""
        is_within = self.lowest >= 0 and self.highest <= 1
        # Between 0 and 1, only the ends equal their own squares.
        return is_within and self.total == self.squares == int(self.total)

    @cached_property
    def share_of_largest(self) -> float | None:
        """The share of the variance that one trial carries, if that is too much to trust it."""
        if (
            self.count <= MOST_TRIALS_WORTH
            or self.is_share
            or not self._scatter
            or self.lowest > self.highest
        ):
            return None
        most = max(MOST_SHARE_OF_VARIANCE, MOST_TRIALS_WORTH / self.count)
        mean = Fraction(self.total, self.count)
        furthest = max(Fraction(self.highest) - mean, mean - Fraction(self.lowest))
        share = float(furthest**2 * self.count / self._scatter)
        if share > most:
            return share
        return None

    def estimate(self) -> Estimate:
        """Estimate its mean."""
        if not self.count or self.is_one_block:
            return Estimate(self._mean(), None)
        if self.is_share:
            return self._share()
        mean = self._symmetric()
        if mean.se and self.lowest >= 0 and self.highest > 0:
            return mean.never_negative(self.units)
        return mean

    def difference(self, of_shares: bool) -> Estimate:
        """Estimate its mean, where it is the difference between two rows, trial by trial.

        Args:
            of_shares: Whether each row's own values are all 0 or 1.
        """
        if not self.count or self.is_one_block:
            return Estimate(self._mean(), None)
        mean = self._symmetric()
        if not of_shares or self.squares >= SKEWED_EVENTS:
            return mean
        low, high = paired_share_bounds(int(self.total), int(self.squares), self.count)
        if self.blocks and mean.interval:  # the wider, since the events may have come together
            low = min(low, mean.interval[0])
            high = max(high, mean.interval[1])
        return replace(mean, bounds=(low, high))

    def stopping_error(self, estimate: Estimate, is_share: bool) -> float | None:
        """Give what a precision is compared with; None while the error cannot be trusted.

        A share's is taken from its interval, which has a width even before any event.
        """
        if self.blocks is not None and self.blocks < BLOCKS_TO_STOP:
            return None
        if is_share and estimate.bounds:
            low, high = estimate.bounds
            return (high - low) / (2 * Z95)
        if not is_share and self.share_of_largest:
            return None
        return estimate.se

    def to_data(self) -> list[Any]:
        """Give its attributes in order, as plain data. Those of blocks are left out if unused."""
        ends: list[float | None] = [None, None]
        if self.count:
            ends = [self.lowest + 0.0, self.highest + 0.0]  # adding 0.0 turns -0.0 into 0.0
        data = [self.count, str(self.total), str(self.squares), *ends]
        if self.size_squares:
            data += [str(self.block_squares), str(self.block_products), self.size_squares]
        return data

    @classmethod
    def from_data(cls, data: Sequence[Any]) -> Self:
        """Read what `to_data` wrote."""
        count = data[0]
        if not count:
            return cls()
        values: list[Any] = []
        for value in data:
            if isinstance(value, str):
                values.append(Fraction(value))
            else:
                values.append(value)
        return cls(*values)

    @cached_property
    def _scatter(self) -> Exact:
        """The variance, times count x (count - 1)."""
        return max(self.count * self.squares - self.total**2, 0)

    def _mean(self) -> float | None:
        if not self.count:
            return None
        return self.total.numerator / (self.total.denominator * self.count)

    @property
    def units(self) -> int:
        """How many independent trials or blocks it has."""
        if self.blocks is None:
            return self.count
        return round(self.blocks)

    def _error(self) -> float | None:
        """Give the standard error of its mean, taken over blocks if it has any."""
        count = self.count
        if count < 2:
            return None
        if self.blocks is None:
            return square_root(self._scatter, over=count**2 * (count - 1))
        mean = Fraction(self.total, count)
        scatter = self.block_squares - 2 * mean * self.block_products + mean**2 * self.size_squares
        return square_root(scatter, over=count**2 - self.size_squares)

    def _symmetric(self) -> Estimate:
        """Estimate its mean, with an interval that reaches equally far each way."""
        mean = self._mean()
        se = self._error()
        if mean is None or not se:
            return Estimate(mean, se)
        errors = reach(self.units)
        if errors == Z95:  # an Estimate's interval unless it is given another
            return Estimate(mean, se)
        return Estimate(mean, se, bounds=(mean - errors * se, mean + errors * se))

    def _share(self) -> Estimate:
        """Estimate its mean, where every value is 0 or 1."""
        events = int(self.total)
        by_trial = replace(proportion(events, self.count), percent=False)
        if self.blocks is None:
            return by_trial
        rarer = min(events, self.count - events)  # the count of the rarer outcome
        by_block = self._symmetric()
        if rarer < EVENTS_TO_JUDGE_BLOCKS and (by_block.se or 0) <= (by_trial.se or 0):
            return by_trial
        if not by_block.se or not by_block.interval:  # every block has the same share
            return by_block
        share = rarer / self.count
        low, high = by_block.interval
        is_skewed = (share / by_block.se) ** 2 < min(SKEWED_EVENTS, self.blocks / 3)
        if is_skewed or rarer < EVENTS_TO_JUDGE_BLOCKS:
            low, high = rare_event_bounds(share, by_block.se * reach(self.units) / Z95)
            if rarer != events:
                low, high = opposite_bounds((low, high))
        return replace(by_block, bounds=(max(low, 0.0), min(high, 1.0)))

    def _with(self, other: Self, combine: Callable[[Any, Any], Any]) -> "FigureTotals":
        return FigureTotals(
            count=combine(self.count, other.count),
            total=combine(self.total, other.total),
            squares=combine(self.squares, other.squares),
            lowest=min(self.lowest, other.lowest),
            highest=max(self.highest, other.highest),
            block_squares=combine(self.block_squares, other.block_squares),
            block_products=combine(self.block_products, other.block_products),
            size_squares=combine(self.size_squares, other.size_squares),
        )
