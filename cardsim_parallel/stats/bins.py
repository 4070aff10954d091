"""A figure's values in bins, which come out the same in whatever order they are merged.

A bin holds the values that share their leading bits. As few bits are dropped as keep the number of
bins within a limit, so up to that many different values are kept exactly.
"""

import base64
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats, Ints, Words
from cardsim_parallel.stats.moments import GROUPS

FINE_BINS = 2**16
COARSE_BINS = 2**11
# Weights are added as digits at fixed places, with no carrying, and so with no rounding that could
# depend on their order. What lies over 80 bits below the greatest weight may be dropped.
DIGITS = 5
DIGIT_BITS = 20
LOWEST_PLACE = -54  # below any float
ROWS_AT_ONCE = 2**18
MOST_UNBINNED = 2**15  # values, which take less room and time as they are than in bins


@dataclass(frozen=True, eq=False)
class Bins:
    """The bins that hold anything, in rising order."""

    dropped: int  # bits
    lowest: Floats  # value in each bin
    highest: Floats
    digits: Ints  # of the total weight, by bin, group and place. Without weights it is one count
    place: int  # the first digit counts units of 2 ** (DIGIT_BITS * place)

    @property
    def weights(self) -> Floats:
        """The total weight, by bin and group."""
        if self.digits.shape[2] == 1:
            return self.digits[:, :, 0].astype(np.float64)
        total = np.zeros(self.digits.shape[:2])
        with np.errstate(under="ignore"):
            for k in reversed(range(self.digits.shape[2])):
                total += np.ldexp(self.digits[:, :, k].astype(float), DIGIT_BITS * (self.place - k))
        return total

    def merged(self, other: Self, limit: int) -> "Bins":
        """Put two sets of bins together, into at most `limit` bins."""
        lowest = np.concatenate([self.lowest, other.lowest])
        order = np.argsort(lowest, kind="stable")
        place = max(self.place, other.place)
        dropped, starts = _starts(lowest[order], max(self.dropped, other.dropped), limit)
        highest = np.concatenate([self.highest, other.highest])[order]
        digits = np.concatenate([self._digits_from(place), other._digits_from(place)])[order]
        return Bins(
            dropped,
            lowest[order[starts]],
            np.maximum.reduceat(highest, starts),
            np.add.reduceat(digits, starts),
            place,
        )

    def to_data(self) -> list[Any]:
        lowest = _packed(self.lowest, "<f8")
        if np.array_equal(self.lowest, self.highest):  # as when each bin holds one value
            highest = lowest
        else:
            highest = _packed(self.highest, "<f8")
        digits = _packed(self.digits, "<i8")
        return [self.dropped, self.place, list(self.digits.shape), lowest, highest, digits]

    @classmethod
    def from_data(cls, data: Sequence[Any]) -> Self:
        dropped, place, shape, lowest, highest, digits = data
        return cls(
            dropped=dropped,
            lowest=_unpacked(lowest, "<f8"),
            highest=_unpacked(highest, "<f8"),
            digits=_unpacked(digits, "<i8").reshape(shape),
            place=place,
        )

    def _digits_from(self, place: int) -> Ints:
        """Give its digits with the first at `place`, at or above its own. The lowest drop off."""
        gap = place - self.place
        if not gap:
            return self.digits
        moved = np.zeros_like(self.digits)
        moved[:, :, gap:] = self.digits[:, :, : max(DIGITS - gap, 0)]
        return moved


class _Binned(NamedTuple):
    fine: Bins
    coarse: Bins

    def merged(self, other: "_Binned") -> "_Binned":
        fine = self.fine.merged(other.fine, FINE_BINS)
        coarse = self.coarse.merged(other.coarse, COARSE_BINS)
        return _Binned(fine, coarse)


class _Values(NamedTuple):
    """Each attribute has one number for each trial."""

    values: Floats
    weights: Floats | None
    groups: Array

    def joined(self, other: "_Values") -> "_Values":
        weights = None
        if self.weights is not None and other.weights is not None:
            weights = np.concatenate([self.weights, other.weights])
        values = np.concatenate([self.values, other.values])
        return _Values(values, weights, np.concatenate([self.groups, other.groups]))

    def of_rows(self, rows: slice) -> "_Values":
        weights = None
        if self.weights is not None:
            weights = self.weights[rows]
        return _Values(self.values[rows], weights, self.groups[rows])

    def binned(self) -> _Binned:
        parts = []
        for start in range(0, len(self.values), ROWS_AT_ONCE):
            rows = _Sorted(self.of_rows(slice(start, start + ROWS_AT_ONCE)))
            parts.append(_Binned(rows.fine, rows.coarse))
        return reduce(_Binned.merged, parts)


class _Sorted:
    """Values in rising order. Each kind of bins is made only when it is asked for."""

    def __init__(self, unsorted: _Values) -> None:
        self._unsorted = unsorted
        self._rising = np.sort(unsorted.values) + 0.0  # which turns -0.0 into 0.0
        # The digits of each value's weight, and the place of the first.
        self._digits = np.ones((len(self._rising), 1), np.int64)
        self._place = 0
        if unsorted.weights is not None:
            self._digits, self._place = _as_digits(unsorted.weights[self._order])

    @cached_property
    def fine(self) -> Bins:
        rising = self._rising
        dropped, starts = _starts(rising, 0, FINE_BINS)
        if len(starts) == len(rising):  # each value has a bin to itself, as is usual
            return Bins(dropped, rising, rising, self._digits[:, None], self._place)
        return self._bins(dropped, starts, np.add.reduceat(self._digits, starts)[:, None])

    @cached_property
    def coarse(self) -> Bins:
        dropped, starts = _starts(self._rising, 0, COARSE_BINS)
        counts = np.diff(starts, append=len(self._rising))
        groups = self._unsorted.groups[self._order]
        cells = np.repeat(GROUPS * np.arange(len(starts)), counts) + groups
        if self._unsorted.weights is None:
            totals = np.bincount(cells, minlength=GROUPS * len(starts))
        else:
            sums = [np.bincount(cells, digit, GROUPS * len(starts)) for digit in self._digits.T]
            totals = np.column_stack(sums).astype(np.int64)
        return self._bins(dropped, starts, totals.reshape(-1, GROUPS, self._digits.shape[1]))

    @cached_property
    def _order(self) -> Ints:
        """Where each value was. That takes longer to find than sorting the values does."""
        return np.argsort(self._unsorted.values)

    def _bins(self, dropped: int, starts: Ints, totals: Ints) -> Bins:
        """Make the bins that start at these places, and have these digits of their weights."""
        rising = self._rising
        stops = np.append(starts, len(rising))[1:]
        return Bins(dropped, rising[starts], rising[stops - 1], totals, self._place)


@dataclass(frozen=True, eq=False)
class Distribution:
    """Fine bins for a quantile's value, and coarse ones by group for its error."""

    sizes: Ints  # the trials in each group
    contents: _Binned | _Values  # few values are put in bins only when those are asked for

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, groups: Ints) -> "Distribution":
        """Gather some trials, from the value, the weight (if any) and the group of each."""
        # Copies, since they may be small parts of large columns.
        own_weights = None
        if weights is not None:
            own_weights = weights.copy()
        contents = _Values(values.copy(), own_weights, groups.astype(np.uint8))
        return cls._of_values(np.bincount(groups, minlength=GROUPS), contents)

    @classmethod
    def _of_values(cls, sizes: Ints, contents: _Values) -> "Distribution":
        if len(contents.values) > MOST_UNBINNED:
            return cls(sizes, contents.binned())
        return cls(sizes, contents)

    @property
    def count(self) -> int:
        return int(self.sizes.sum())

    @property
    def fine(self) -> Bins:
        return self._binned.fine

    @property
    def coarse(self) -> Bins:
        return self._binned.coarse

    @property
    def is_weighted(self) -> bool:
        return bool(self.fine.digits.shape[2] > 1)

    def __add__(self, other: Self) -> "Distribution":
        if not self.count:
            return other
        if not other.count:
            return self
        sizes = self.sizes + other.sizes
        if isinstance(self.contents, _Values) and isinstance(other.contents, _Values):
            return self._of_values(sizes, self.contents.joined(other.contents))
        own = _Binned(self.fine, self.coarse)
        return Distribution(sizes, own.merged(_Binned(other.fine, other.coarse)))

    def to_data(self) -> list[Any]:
        return [self.sizes.tolist(), self.fine.to_data(), self.coarse.to_data()]

    @classmethod
    def from_data(cls, data: Sequence[Any]) -> Self:
        sizes = np.array(data[0])
        fine = Bins.from_data(data[1])
        coarse = Bins.from_data(data[2])
        return cls(sizes, _Binned(fine, coarse))

    @cached_property
    def _binned(self) -> _Binned | _Sorted:
        if isinstance(self.contents, _Values):
            return _Sorted(self.contents)
        return self.contents


def _starts(rising: Floats, dropped: int, limit: int) -> tuple[int, Ints]:
    """Divide sorted values among at most `limit` bins, by dropping `dropped` bits or more.

    Returns how many bits were dropped, and where in `rising` each bin starts.
    """
    bits: Words = rising.view(np.uint64)
    differences = bits[1:] ^ bits[:-1]
    starts = np.flatnonzero(differences >> np.uint64(dropped) != 0)
    if len(starts) >= limit:
        dropped = int(np.partition(differences[starts], -limit)[-limit]).bit_length()
        starts = np.flatnonzero(differences >> np.uint64(dropped) != 0)
    if len(rising) == 0:
        return dropped, np.zeros(0, np.int64)
    return dropped, np.concatenate([np.zeros(1, np.int64), starts + 1])


def _as_digits(weights: Floats) -> tuple[Ints, int]:
    """Give each weight's digits, and the place of the first."""
    greatest = float(weights.max(initial=0))
    place = LOWEST_PLACE
    if greatest:
        _, exponent = math.frexp(greatest)
        place = (exponent - 1) // DIGIT_BITS
    digits = np.empty((len(weights), DIGITS), np.int64)
    with np.errstate(under="ignore"):
        rest = np.ldexp(weights, -DIGIT_BITS * place)
        for k in range(DIGITS):
            whole = np.floor(rest)
            digits[:, k] = whole
            rest = (rest - whole) * 2**DIGIT_BITS
    return digits, place


def _packed(array: Array, dtype: str) -> str:
    in_a_row = np.ascontiguousarray(array, dtype).reshape(-1)
    return base64.b64encode(zlib.compress(in_a_row.data, 1)).decode()


def _unpacked(text: str, dtype: str) -> Array:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype)
