"""What a user's function has been seen to do."""

from typing import NamedTuple

from cardsim_parallel.usercode.draws import Draws
from cardsim_parallel.usercode.refusals import results_lost


class Behaviour(NamedTuple):
    changed: tuple[str, ...] = ()  # the names of variables
    undo_seconds: float = 0.0  # for one iteration
    may_give_none: bool = False  # by design, as a search does that finds nothing
    unseeded: frozenset[str] = frozenset()  # generators that it used, with seed_globals=False
    writes: bool = False  # to a file, a socket or another program
    first_seconds: float = 0.0  # from meeting it to the end of its first iteration, less imports
    import_seconds: float = 0.0  # of the imports that its iterations have caused
    draws: Draws = Draws(are_its_own=True)  # of the last call whose draws were watched
    notices: frozenset[str] = frozenset()  # anything else that its user should know

    def check_results_not_lost(self) -> None:
        """Refuse a function that changes things and has returned nothing but None."""
        if self.changed and not self.may_give_none:
            raise results_lost(self.changed)
