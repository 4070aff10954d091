"""Ways to gather what the calls of a study's function return, into columns."""

import contextlib
import copy
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.array_blocks import ArrayBlockSums
from cardsim_parallel.stats.float_sums import BlockSums
from cardsim_parallel.stats.points import PointLabels, check_same_labels
from cardsim_parallel.stats.tally import ByFigure, not_always_given
from cardsim_parallel.studies.adding_up import block_sums_for
from cardsim_parallel.studies.figures import ONE_FIGURE, as_columns, as_figures, count_points
from cardsim_parallel.studies.labels import block_without_labels, without_labels

LAST_BLOCKS = 4
MOST_COPIED_VALUES = 10_000  # of a block
BARE_TYPES = {float, int, bool, np.float64, np.bool_, np.ndarray}


class Gatherer(ABC):
    """Takes the result of each of some calls that has one. The others' rows mean nothing.

    Attributes:
        calls: Those that it has rows for. They are cut short if time runs out.
        warnings: The first message of each kind, for each call that gave any.
        labels: Of the figures that have them.
    """

    def __init__(self, calls: range, check_names: Callable[[tuple[str, ...]], None]) -> None:
        self.calls = calls
        self._check_names = check_names
        self.warnings: dict[int, dict[str, str]] = {}
        self.labels: dict[str, PointLabels] = {}
        self._last_blocks: dict[int, Any] = {}  # as they were returned, by `i`
        self._copies: dict[int, Any] = {}  # of all but the latest of those
        self._shapes: dict[str, tuple[int, ...]] = {}  # of the columns of a block
        self._first_call: int | None = None  # the first whose figures were named
        self._first_figures: dict[str, Any] = {}  # their names, as keys to compare quickly

    @abstractmethod
    def add(self, i: int, result: Any) -> None:
        """Take the result of the next call."""

    def skip(self) -> None:  # noqa: B027
        """Note that the next call has no result."""

    def number_adder(self) -> Callable[[Any], None] | None:
        """Give something quicker than `add` for a result that is a number, if it has that."""
        return None

    def result_of(self, i: int) -> Any:
        """Give what a call returned; or None if it failed, or is a block that was not kept."""
        return self._last_blocks.get(i)

    def _figures(self, i: int, result: Any) -> Mapping[str, Any]:
        """Name a result's figures, and refuse other names than the first result's."""
        figures = as_figures(result)
        if self._first_call is None:
            self._first_call = i
            self._first_figures = dict.fromkeys(figures)
            self._check_names(tuple(figures))
        elif figures.keys() != self._first_figures.keys():
            raise InputError(
                f"i={i} gives the figures {list(figures)}, but i={self._first_call} gave "
                f"{list(self._first_figures)}; return the same figures every time"
            )
        return figures

    def _block_columns(self, i: int, result: Any, size: int) -> dict[str, Array]:
        """Check the result of a block of `size` trials, and turn it into columns."""
        plain = {}
        for name, block in self._figures(i, result).items():
            plain[name], labels = block_without_labels(block)
            if labels is not None:
                check_same_labels({name: labels}, self.labels, "block")
                self.labels[name] = labels
        columns = as_columns(plain, size, batched=True)
        self._check_same_shapes(columns)
        # A function may reuse an array, so a result that is not the latest must be a copy.
        self._last_blocks = {**self._copies, i: result}
        is_near_end = i in self.calls[-LAST_BLOCKS:-1]
        if is_near_end and count_points(columns) * size <= MOST_COPIED_VALUES:
            with contextlib.suppress(Exception):
                self._copies[i] = copy.deepcopy(result)
        return columns

    def _check_same_shapes(self, columns: Mapping[str, Array]) -> None:
        shapes = {name: block.shape for name, block in columns.items()}
        if self._shapes and shapes != self._shapes:
            differing = shapes.items() ^ self._shapes.items()
            raise not_always_given(name for name, _ in differing)
        self._shapes = shapes


class Rows(Gatherer):
    """Gathers single trials, and looks at them only when all have come."""

    def __init__(self, calls: range, check_names: Callable[[tuple[str, ...]], None]) -> None:
        super().__init__(calls, check_names)
        self._columns: dict[str, Array] = {}
        self._results: list[Any] = []  # of each call so far, or None where there is none
        self._has_gaps = False

    def add(self, i: int, result: Any) -> None:
        self._results.append(result)

    def skip(self) -> None:
        self._results.append(None)
        self._has_gaps = True

    def number_adder(self) -> Callable[[Any], None]:
        return self._results.append

    def result_of(self, i: int) -> Any:
        return self._results[i - self.calls.start]

    def forget(self, trials: list[int]) -> None:
        """Drop some trials, so that their NaN makes no numbers of a true-or-false figure."""
        for i in trials:
            if i - self.calls.start < len(self._results):
                self._results[i - self.calls.start] = None
                self._has_gaps = True

    def columns(self) -> dict[str, Array]:
        """Give each figure's column, with a row for each call."""
        results = self._results
        calls: Sequence[int] = self.calls[: len(results)]  # that gave those results
        if self._has_gaps:
            calls = [i for i in calls if self.result_of(i) is not None]
            results = [result for result in results if result is not None]
        if not results:
            return {name: np.zeros(old.shape, bool) for name, old in self._columns.items()}
        by_name = self._values_by_name(calls, results)
        self._columns = as_columns(by_name, len(results), batched=False)
        if len(results) < len(self.calls):
            places = np.array(calls) - self.calls.start
            for name, values in self._columns.items():
                column = np.zeros((len(self.calls), *values.shape[1:]), values.dtype)
                column[places] = values
                self._columns[name] = column
        return self._columns

    def _values_by_name(self, calls: Sequence[int], results: list[Any]) -> dict[str, list[Any]]:
        """List each figure's values, from the results of these calls, and note its labels."""
        first_figures = self._figures(calls[0], results[0])
        # `map` is quicker than a loop, and these run once for each trial.
        if set(map(type, results)) <= BARE_TYPES:
            return {ONE_FIGURE: results}
        by_trial = list(map(self._figures, calls, results))
        by_name = {}
        for name in first_figures:
            values = [figures[name] for figures in by_trial]
            by_name[name], labels = without_labels(name, values)
            if labels is not None:
                self.labels[name] = labels
        return by_name


class Records(Rows):
    """Gathers from a compiled loop, which gives plain numbers as arrays."""

    def __init__(self, calls: range, check_names: Callable[[tuple[str, ...]], None]) -> None:
        super().__init__(calls, check_names)
        self._tables: dict[str, Array] = {}

    def add_all(self, start: int, values: list[Any] | Array, fields: Sequence[str]) -> None:
        """Take the results from trial `start` on. A named tuple's members are its `fields`."""
        if isinstance(values, list):
            while self.calls.start + len(self._results) < start:
                self.skip()
            for i, value in enumerate(values, start):
                if value is None:
                    self.skip()
                else:
                    self.add(i, value)
            return
        members = [values[name] for name in values.dtype.names or ()]
        if fields:
            by_name = dict(zip(fields, members, strict=True))
        elif members:  # a plain tuple is one array
            by_name = {ONE_FIGURE: np.column_stack(members)}
        else:
            by_name = {ONE_FIGURE: values}
        self._check_names(tuple(by_name))
        place = start - self.calls.start
        for name, column in as_columns(by_name, len(values), batched=False).items():
            if len(values) == len(self.calls):
                self._tables[name] = np.ascontiguousarray(column)
            elif len(values):
                if name not in self._tables:
                    shape = (len(self.calls), *column.shape[1:])
                    self._tables[name] = np.zeros(shape, column.dtype)
                self._tables[name][place : place + len(values)] = column

    def forget(self, trials: list[int]) -> None:
        super().forget(trials)
        for table in self._tables.values():
            table[np.array(trials, np.int64) - self.calls.start] = 0

    def columns(self) -> dict[str, Array]:
        columns = {name: table[: len(self.calls)] for name, table in self._tables.items()}
        return columns or super().columns()


class Blocks(Gatherer):
    """Gathers blocks of trials. Each is copied at once, as a function may reuse an array."""

    def __init__(
        self, calls: range, check_names: Callable[[tuple[str, ...]], None], size: int
    ) -> None:
        super().__init__(calls, check_names)
        self._size = size
        self._tables: dict[str, Array] = {}
        self._float_blocks: defaultdict[str, set[int]] = defaultdict(set)

    def add(self, i: int, result: Any) -> None:
        columns = self._block_columns(i, result, self._size)
        for name, block in columns.items():
            if name not in self._tables:
                self._tables[name] = np.zeros((len(self.calls), *block.shape), block.dtype)
            elif self._tables[name].dtype == bool and block.dtype != bool:
                self._tables[name] = self._tables[name].astype(np.float64)
            self._tables[name][i - self.calls.start] = block
            if block.dtype != bool:
                self._float_blocks[name].add(i)

    def forget(self, trials: list[int]) -> None:
        """Drop some trials. A figure stays numbers only if a block that had numbers is left."""
        blocks, counts = np.unique(np.array(trials) // self._size, return_counts=True)
        gone = set(blocks[counts == self._size].tolist())
        for name, with_numbers in self._float_blocks.items():
            if with_numbers <= gone:
                self._tables[name] = self._tables[name] == 1

    def columns(self) -> dict[str, Array]:
        columns = {}
        for name, table in self._tables.items():
            columns[name] = table[: len(self.calls)].reshape(-1, *table.shape[2:])
        return columns


class SummedBlocks(Gatherer):
    """Adds each block up while it is still in the processor's cache, and keeps no values."""

    def __init__(
        self, calls: range, check_names: Callable[[tuple[str, ...]], None], size: int
    ) -> None:
        super().__init__(calls, check_names)
        self._size = size
        self.all_finite = True
        self._running: dict[str, BlockSums | ArrayBlockSums] = {}

    def add(self, i: int, result: Any) -> None:
        for name, block in self._block_columns(i, result, self._size).items():
            if name not in self._running:
                self._running[name] = block_sums_for(block)
            try:
                self._running[name].add(block)
            except ValueError:
                self.all_finite = False

    def totals(self) -> ByFigure:
        return {name: running.totals() for name, running in self._running.items()}
