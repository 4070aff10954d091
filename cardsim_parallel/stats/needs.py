"""The totals that formulas need, beyond each figure's own: their names, and adding them up."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Ints
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.bins import Distribution
from cardsim_parallel.stats.moments import GROUPS, Columns, GroupSums, Moments, Term

Totals: TypeAlias = Moments | GroupSums | Distribution


class Need(NamedTuple):
    """Some totals, over the trials that have all of some figures.

    Attributes:
        kind: Whether the totals are Moments, GroupSums or a Distribution.
        terms: What is added up. A distribution has its figure, and then any figure of weights.
        figures: A trial counts only if all of these are finite in it.
    """

    kind: Literal["moments", "groups", "distribution"]
    terms: tuple[Term, ...]
    figures: tuple[str, ...]

    def add_up(self, columns: Columns, first: int, start: int, block: int) -> Totals:
        """Add up the trials from `start` on.

        Args:
            columns: Each figure's values, with a row for each trial from `first` on.
            first: The first trial of the block that `start` is in.
            start: The first trial to add.
            block: How many trials a block has.
        """
        present = np.logical_and.reduce([np.isfinite(columns[name]) for name in self.figures])
        if self.kind != "moments":
            present[: start - first] = False
        trials = first + np.flatnonzero(present)
        if not present.all():
            columns = {name: columns[name][present] for name in self.figures}
        if self.kind == "groups":
            return GroupSums.of(self.terms, columns, trials // block % GROUPS)
        if self.kind == "distribution":
            return self._distribution(columns, trials // block % GROUPS)
        if block == 1:
            return Moments.of_trials(self.terms, columns, len(trials))
        # Less its block's earlier trials, so that a block's parts add up to the whole block.
        earlier = int(np.searchsorted(trials, start))
        before = {name: columns[name][:earlier] for name in self.figures}
        blocks = trials // block
        up_to_end = Moments.of_blocks(self.terms, columns, blocks)
        up_to_start = Moments.of_blocks(self.terms, before, blocks[:earlier])
        return up_to_end - up_to_start

    def _distribution(self, columns: Columns, groups: Ints) -> Distribution:
        """Gather its figure's values, with any weights. `groups` has the group of each row."""
        names = [name for (name,) in self.terms]
        values = columns[names[0]]
        if len(names) == 1:
            return Distribution.of(values, None, groups)
        weights = columns[names[1]]
        if (weights < 0).any():
            raise InputError(f"the weight {names[1]!r} is negative; give a likelihood ratio")
        return Distribution.of(values, weights, groups)


def read_totals(data: Sequence[Any]) -> tuple[Need, Totals]:
    """Read a need's members, followed by the data of its totals."""
    kind, terms, figures, totals = data
    need = Need(kind, tuple(map(tuple, terms)), tuple(figures))
    if kind == "distribution":
        return need, Distribution.from_data(totals)
    if kind == "moments":
        return need, Moments.from_data(need.terms, totals)
    return need, GroupSums.from_data(need.terms, totals)
