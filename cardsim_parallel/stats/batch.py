"""What a game returns for a batch of trials, and how it becomes a tally."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.exact import Exact
from cardsim_parallel.stats.float_sums import exact_sums
from cardsim_parallel.stats.moments_kernel import moments
from cardsim_parallel.stats.tally import Maximum, Tally, product_name


@dataclass(frozen=True)
class Batch:
    """The results of some trials: what a game's `play` returns.

    They are added up exactly, in any grouping. Integers are much quicker to add than floats.

    Attributes:
        columns: Integers, bools or floats, with a row for each trial. An array of two dimensions is
            several columns side by side. Every batch of a run must have the same columns.
        pairs: The columns whose ratio or difference will be asked for. By default, every two of
            one shape.
        histograms: Counts by bin, already added over the batch, as `np.bincount` gives them.
        maxima: Integers, one for each trial, of which the run keeps the greatest.
        score: ASCII bytes for score.txt: a row of the game's `score_width` for each trial.

    Examples:
        >>> list(Batch({"net": np.array([1, -1, 2]), "hands": np.array([1, 1, 2])}).columns)
        ['net', 'hands']
    """

    columns: Mapping[str, Array]
    pairs: Sequence[tuple[str, str]] | None = None
    histograms: Mapping[str, Array] = field(default_factory=dict)
    maxima: Mapping[str, Array] = field(default_factory=dict)
    score: Bytes | None = None


@dataclass
class BatchBuilder:
    """For a game whose parts each add results of their own."""

    columns: dict[str, Array] = field(default_factory=dict)
    pairs: list[tuple[str, str]] = field(default_factory=list)
    histograms: dict[str, Array] = field(default_factory=dict)
    maxima: dict[str, Array] = field(default_factory=dict)

    def add(self, name: str, column: Array, *paired_with: str) -> None:
        """Add a column, and pair it with each of the columns named in `paired_with`."""
        self.columns[name] = column
        self.pairs += [(name, other) for other in paired_with]

    def build(self, score: Bytes | None = None) -> Batch:
        return Batch(self.columns, self.pairs, self.histograms, self.maxima, score)


def tally_batch(batch: Batch, trials: range) -> Tally:
    """Check a batch and add it up. `trials` are those of its rows, counted from 0."""
    columns = {name: _column(name, values, len(trials)) for name, values in batch.columns.items()}
    pairs = batch.pairs
    if pairs is None:
        every_two = itertools.combinations(columns, 2)
        pairs = [(x, y) for x, y in every_two if columns[x].shape == columns[y].shape]
    unknown = set(itertools.chain.from_iterable(pairs)) - columns.keys()
    if unknown:
        name = next(iter(unknown))
        raise InputError(f"Batch.pairs names {name!r}, which is not one of its columns")
    try:
        sums = _sums(columns, pairs, _quick_moments)
    except OverflowError:  # rare: stakes so high that squares need Python's integers
        sums = _sums(columns, pairs, _exact_moments)
    maxima = {}
    for name, values in batch.maxima.items():
        row = int(_integers(name, values, len(trials)).argmax())
        maxima[name] = Maximum(int(values[row]), trials[row] + 1)
    # Copied, since a game may fill the same array again.
    histograms = {
        name: _integers(name, bins, len(bins)).copy() for name, bins in batch.histograms.items()
    }
    return Tally(len(trials), dict(sums), histograms, maxima)


def _column(name: str, values: Array, rows: int) -> Array:
    """Check a column of so many rows, and give it as integers or as float64."""
    values = np.asarray(values)
    if values.dtype.kind != "f":
        return _integers(name, values, rows)
    _check_shape(name, values, rows)
    if not np.isfinite(values).all():
        raise ValueError(f"{name!r} holds NaN or infinity, which cannot be averaged")
    return values.astype(np.float64, copy=False)


def _check_shape(name: str, values: Array, rows: int) -> None:
    if values.ndim not in (1, 2) or len(values) != rows:
        raise ValueError(f"{name!r} has shape {values.shape}; it needs a row for each trial")


def _integers(name: str, values: Array, rows: int) -> Ints:
    """Check that an array has so many rows of integers, and give it as the kernels take it."""
    values = np.asarray(values)
    fits = values.dtype == np.uint64 and values.max() < 2**63  # as sums of cards are
    if not (fits or np.can_cast(values.dtype, np.int64)):
        raise TypeError(f"{name!r} holds {values.dtype}; count in integers (int64), such as cents")
    _check_shape(name, values, rows)
    # Wide tables are worth keeping small.
    if values.ndim == 2 and values.dtype in (np.int16, np.int32):
        return np.ascontiguousarray(values, values.dtype)
    return np.ascontiguousarray(values, np.int64)


def _sums(
    columns: dict[str, Array],
    pairs: Sequence[tuple[str, str]],
    add_up: Callable[[Array, Array], list[list[Exact]]],
) -> dict[str, list[Exact]]:
    """Add up each column and its squares, and each pair's products.

    `add_up(x, y)` gives the sums of x, of x * x and of x * y. x must be at least as wide as y.
    """
    passes = []
    for x, y in pairs:
        if columns[y].ndim > columns[x].ndim:
            passes.append((y, x))
        else:
            passes.append((x, y))
    leading = {x for x, _ in passes}  # a pair's pass also gives its first column's own sums
    passes += [(name, name) for name in columns if name not in leading]
    sums = {}
    for x, y in passes:
        if columns[y].ndim == 2 and columns[x].shape != columns[y].shape:
            raise ValueError(f"the paired columns {x!r} and {y!r} differ in shape")
        totals, squares, products = add_up(columns[x], columns[y])
        sums[x] = totals
        sums[product_name(x, x)] = squares
        sums[product_name(x, y)] = products
    return sums


def _quick_moments(x: Array, y: Array) -> list[list[Exact]]:
    """Add up x, x * x and x * y, by the kernel if both are integers. It may overflow."""
    if "f" in (x.dtype.kind, y.dtype.kind):
        return _exact_moments(x, y)
    sums: list[list[Exact]] = moments(x, y).tolist()
    return sums


def _exact_moments(x: Array, y: Array) -> list[list[Exact]]:
    """Work out what the kernel gives, for floats and for integers of any size."""
    x_columns, y_columns = np.broadcast_arrays(x.reshape(len(x), -1).T, y.reshape(len(y), -1).T)
    totals = []
    squares = []
    products = []
    for x_column, y_column in zip(x_columns, y_columns, strict=True):
        sums = exact_sums({"x": x_column, "y": y_column}, [("x", "y")])
        totals.append(sums["x"])
        squares.append(sums[product_name("x", "x")])
        products.append(sums[product_name("x", "y")])
    return [totals, squares, products]
