"""Noticing trials that all get the same random numbers, or none of ours.

Until its first draw, every trial of a condition does the same. So if one has random numbers of its
own, all have, and only the first few calls need be watched.
"""

from typing import Any, NamedTuple

from cardsim_parallel.errors import SpoiledResults
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.formats import digest
from cardsim_parallel.usercode.draws import Draws
from cardsim_parallel.usercode.outlines import full_outline

CALLS_WATCHED = 2  # of each batch
# So few trials that give only whole numbers may be alike by chance, having drawn before seeding.
FEWEST_WHOLE_TRIALS = 20


class Repeats(NamedTuple):
    """Some trials of a study had no random numbers of their own, as far as could be seen.

    Attributes:
        seeded: The generators that each left in one state; empty, if they drew from none.
        digest: Of that state. Trials repeat each other only if theirs are the same.
    """

    seeded: str
    digest: str


class RepeatWatch:
    """Watches the first calls of one batch.

    Attributes:
        varies: Whether the trials have been seen to get random numbers of their own.
    """

    def __init__(self, varies: bool, in_blocks: bool) -> None:
        self.varies = varies
        self._in_blocks = in_blocks
        self._seen: list[Repeats] = []

    @property
    def wants_more(self) -> bool:
        return not self.varies and len(self._seen) < CALLS_WATCHED

    @property
    def repeats(self) -> Repeats | None:
        if self._seen and not self.varies:
            return self._seen[0]
        return None

    def note(self, draws: Draws, result: Any) -> None:
        """Take in what one call drew, and what it returned."""
        if not draws.are_its_own:
            # The totals show whether single trials were alike, but not whether blocks were.
            of_block = ""
            if self._in_blocks:
                of_block = digest(repr(full_outline(result)))[:16]
            self._seen.append(Repeats(" and ".join(draws.moved), draws.endings + of_block))
        self.varies = draws.are_its_own or self._seen[0] != self._seen[-1]


def constant_figures(tally: Tally, block: int) -> set[str]:
    """Name the figures and points that never varied, in trials with no draws of their own."""
    if tally.repeats is None or tally.trials <= block:
        return set()
    figures = tally.point_totals()
    if block > 1:  # whole blocks were seen to repeat, whatever varies within them
        return set(figures)
    alike = {name for name, totals in figures.items() if totals.lowest == totals.highest}
    some_vary = len(alike) < len(figures)
    if some_vary and Repeats(*tally.repeats).seeded:  # so they drew before they seeded
        return set()
    return alike


def check_not_seeded_alike(tally: Tally, block: int, where: str) -> None:
    """Refuse trials that surely all got the same random numbers. `where` names their condition."""
    if not tally.repeats:
        return
    seeded = Repeats(*tally.repeats).seeded
    if not seeded or not constant_figures(tally, block):
        return
    are_whole = all(totals.lowest % 1 == 0 for totals in tally.point_totals().values())
    if block == 1 and are_whole and tally.trials < FEWEST_WHOLE_TRIALS:
        return
    unit = "block" if block > 1 else "trial"
    raise SpoiledResults(
        f"every {unit}{where} gets the same random numbers, since "
        f"the function, or a library that it calls, seeds {seeded} with a constant. "
        "Remove that seed, or take it from `rng`, as in `int(rng.integers(2**32))`"
    )
