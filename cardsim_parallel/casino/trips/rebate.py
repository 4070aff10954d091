"""A share of a trip's loss, which the house gives back when the trip has ended."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Ints


class Rebate(NamedTuple):
    share: Fraction  # 0 if there is none
    least: int  # the smallest loss that earns it, in ticks

    @property
    def parts(self) -> int:
        """Into how many a tick must be cut, for every rebate to be whole."""
        return self.share.denominator

    def on(self, nets: Ints) -> Ints:
        """Give the rebates, in parts of a tick, for some trips' nets in ticks."""
        losses = np.maximum(-nets, 0)
        return np.where(losses >= self.least, losses * self.share.numerator, 0)
