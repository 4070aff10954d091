"""A game of your own: Casino War, one round from each fresh shoe.

The higher card wins even money, aces high. On a tie the player goes to war: a second bet, three
cards burned, and one more card each. Winning or tying the war wins one unit; losing it loses two.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

import cardsim_parallel as cp


@dataclass(frozen=True)
class CasinoWar:
    decks: int = 6  # fields are the settings of [game]
    name = "casino-war"
    revision = 1

    def play(self, shoes: cp.Shoes) -> cp.Batch:
        ranks = (shoes.deal(self.decks, depth=7).astype(int) - 1) % 13  # two is 0, ace is 12
        war = np.where(ranks[:, 5] >= ranks[:, 6], 1, -2)
        tie = ranks[:, 0] == ranks[:, 1]
        return cp.Batch({"net": np.where(tie, war, np.sign(ranks[:, 0] - ranks[:, 1])), "war": tie})

    def summarize(self, tally: cp.Tally) -> cp.Summary:
        ev = tally.mean("net").named("Return", exact=float(self.exact()), percent=True)
        return cp.Summary({"ev": ev, "wars": tally.mean("war")}, headline=ev)

    def exact(self) -> Fraction:
        """Unequal cards are an even game, so only the war counts."""
        cards, alike = 52 * self.decks, 4 * self.decks
        tie = Fraction(alike - 1, cards - 1)
        tied_pairs = (alike - 2) * (alike - 3) + 12 * alike * (alike - 1)
        lose = (1 - Fraction(tied_pairs, (cards - 2) * (cards - 3))) / 2
        return tie * (1 - lose - 2 * lose)


if __name__ == "__main__":
    result = cp.run({"run": {"shoes": 2_000_000, "seed": 1}}, game=CasinoWar, progress=True)
    print("Return {value:.3%} ± {se:.3%}; exactly {exact:.3%}".format(**result.summary["ev"]))
