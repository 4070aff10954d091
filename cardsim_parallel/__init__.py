"""A parallel Monte Carlo runner whose results depend on the seed alone, and card games on it.

The names in `__all__` are the whole public interface. They load on first use, which keeps
`cardsim-par --help` and the start of a worker quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from cardsim_parallel.version import __version__

if TYPE_CHECKING:
    from cardsim_parallel.api import Result, blackjack_money, load, resume, run
    from cardsim_parallel.cards.shoes import Shoes
    from cardsim_parallel.errors import InputError, RunError
    from cardsim_parallel.games.game import Summary
    from cardsim_parallel.parallel.loop import IterationError, parfor, rerun
    from cardsim_parallel.results.batch import Batch
    from cardsim_parallel.results.estimate import Estimate
    from cardsim_parallel.results.tally import Tally

__all__ = [
    "Batch",
    "Estimate",
    "InputError",
    "IterationError",
    "Result",
    "RunError",
    "Shoes",
    "Summary",
    "Tally",
    "__version__",
    "blackjack_money",
    "load",
    "parfor",
    "rerun",
    "resume",
    "run",
]

_HOMES = {
    "api": ("Result", "blackjack_money", "load", "resume", "run"),
    "cards.shoes": ("Shoes",),
    "errors": ("InputError", "RunError"),
    "games.game": ("Summary",),
    "parallel.loop": ("IterationError", "parfor", "rerun"),
    "results.batch": ("Batch",),
    "results.estimate": ("Estimate",),
    "results.tally": ("Tally",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
