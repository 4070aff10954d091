"""The totals that formulas need, beyond each figure's own: their names, and adding them up."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.bins import Distribution
from cardsim_parallel.stats.moments import GROUPS, Columns, GroupSums, Moments, Term

Totals: TypeAlias = Moments | GroupSums | Distribution


class Need(NamedTuple):
    """Some totals, over the trials that have all of some figures.

    Attributes:
        terms: What is added up. A distribution has its figure, and then any figure of weights.
    """

    kind: Literal["moments", "groups", "distribution"]
    terms: tuple[Term, ...]
    figures: tuple[str, ...]

    def add_up(self, columns: Columns, first: int, start: int, block: int) -> Totals:
        """Add up the trials from `start` on. The columns begin with a block, at `first`."""
        present = np.logical_and.reduce([np.isfinite(columns[name]) for name in self.figures])
        if self.kind != "moments":
            present[: start - first] = False
        trials = first + np.flatnonzero(present)
        if not present.all():
            columns = {name: columns[name][present] for name in self.figures}
        if self.kind == "groups":
            return GroupSums.of(self.terms, columns, trials // block % GROUPS)
        if self.kind == "distribution":
            values, *weights = (columns[name] for (name,) in self.terms)
            if weights and (weights[0] < 0).any():
                raise InputError(
                    f"the weight {self.terms[1][0]!r} is negative; give a likelihood ratio"
                )
            return Distribution.of(
                values, weights[0] if weights else None, trials // block % GROUPS
            )
        if block == 1:
            return Moments.of_trials(self.terms, columns, len(trials))
        # Less its block's earlier trials, so that a block's parts add up to the whole block.
        earlier = int(np.searchsorted(trials, start))
        before = {name: columns[name][:earlier] for name in self.figures}
        blocks = trials // block
        return Moments.of_blocks(self.terms, columns, blocks) - Moments.of_blocks(
            self.terms, before, blocks[:earlier]
        )


def read_totals(data: Sequence[Any]) -> tuple[Need, Totals]:
    """Read a need's members, followed by the data of its totals."""
    kind, terms, figures, totals = data
    need = Need(kind, tuple(map(tuple, terms)), tuple(figures))
    if kind == "distribution":
        return need, Distribution.from_data(totals)
    return need, (Moments if kind == "moments" else GroupSums).from_data(need.terms, totals)
