"""Three ways to gather what the calls of a study's function return."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from cardsim_parallel.arrays import Array
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.float_sums import BlockSums
from cardsim_parallel.studies.figures import as_column


class Rows:
    """Gathers the figures of single trials."""

    def __init__(self, trials: int) -> None:
        self.trials, self.values = trials, dict[str, list[Any]]()

    def add(self, place: int, figures: Mapping[str, Any]) -> None:
        if not self.values:
            self.values = {name: [False] * self.trials for name in figures}
        for name, value in figures.items():
            self.values[name][place] = value

    def blank(self, places: list[int]) -> None:
        for values in self.values.values():
            for place in places:
                values[place] = False

    def columns(self) -> dict[str, Array]:
        return {x: as_column(x, values, self.trials, False) for x, values in self.values.items()}


class Blocks:
    """Gathers the figures of blocks. Each is copied at once, as a function may reuse an array."""

    def __init__(self, blocks: int, size: int) -> None:
        self.shape, self.values = (blocks, size), dict[str, Array]()
        self._filled = np.zeros(blocks, bool)
        self._float_blocks: defaultdict[str, set[int]] = defaultdict(set)

    def add(self, place: int, figures: Mapping[str, Any]) -> None:
        for name, values in figures.items():
            block = as_column(name, values, self.shape[1], True)
            if name not in self.values:
                self.values[name] = np.empty(self.shape, block.dtype)
            elif self.values[name].dtype == bool != block.dtype:
                self.values[name] = self.values[name].astype(np.float64)
            self.values[name][place] = block
            if block.dtype != bool:
                self._float_blocks[name].add(place)
        self._filled[place] = True

    def blank(self, places: list[int]) -> None:
        """Forget these trials. A figure stays numbers only if a block that had numbers is left."""
        counts = np.bincount(np.array(places) // self.shape[1], minlength=self.shape[0])
        gone = set(np.flatnonzero(counts == self.shape[1]).tolist())
        for name, blocks in self._float_blocks.items():
            if blocks <= gone:
                self.values[name] = self.values[name] == 1

    def columns(self) -> dict[str, Array]:
        for table in self.values.values():
            table[~self._filled] = 0
        return {name: table.reshape(-1) for name, table in self.values.items()}


class SummedBlocks:
    """Adds each block up while it is still in the processor's cache, and keeps no values."""

    def __init__(self, size: int) -> None:
        self.size, self.all_finite = size, True
        self._running: defaultdict[str, BlockSums] = defaultdict(BlockSums)

    def add(self, place: int, figures: Mapping[str, Any]) -> None:
        for name, values in figures.items():
            block = np.ascontiguousarray(as_column(name, values, self.size, True))
            try:
                self._running[name].add(block)
            except ValueError:
                self.all_finite = False

    def totals(self) -> dict[str, FigureTotals]:
        return {name: running.totals() for name, running in self._running.items()}
