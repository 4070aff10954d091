"""What no copy and no seed can make right, refused by the variable's name."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cardsim_parallel.errors import Refusal
from cardsim_parallel.usercode.frozen import check_frozen_globals
from cardsim_parallel.usercode.kinds import is_from, is_iterator, own_dict
from cardsim_parallel.usercode.ownership import adopt
from cardsim_parallel.usercode.parts import global_generators
from cardsim_parallel.usercode.reach import Reach, Variable
from cardsim_parallel.usercode.snapshot import Snapshot


def check_before_playing(function: object, arguments: object = None) -> None:
    """Refuse what shows without an iteration, so that no folder and no iterator is touched."""
    adopt(function)
    reach = Reach([function, arguments], quick=True)
    for variable in reach.objects:
        if isinstance(variable, Variable) and variable not in reach.named_in_texts:
            value = variable.get()
            if _cannot_be_put_back(value) and own_dict(value) is None:
                raise _moved_on(variable.name, _ITERATOR)
    check_frozen_globals(reach)


def check_not_moved_on(reach: Reach, changed: object, root: str) -> None:
    """Refuse a source of values: putting it back would give every iteration the same ones."""
    for holder in reversed(reach.holders(changed)):
        if cure := _cure(holder, reach.names):
            raise _moved_on(reach.name_of(holder, root), cure)


def check_caches_do_not_draw(snapshot: Snapshot, uses_globals: bool) -> None:
    """Refuse random numbers that would depend on which iteration happened to fill a cache."""
    for cache, generator in snapshot.cached_generators:
        if generator.changed():
            raise Refusal(
                f"`{snapshot.reach.name_of(cache.value, 'the function')}` caches a generator, "
                "which cannot be seeded for each iteration. Draw from `rng`, or make that object "
                "before the loop"
            )
    if not uses_globals:
        return
    for function in snapshot.function_caches():
        if not function.has_filled():
            continue
        reach = Reach(function.value, quick=True)
        holds_global = any(map(reach.has_found, global_generators().values()))
        if (holds_global or reach.names & {"random", "rvs"}) and not reach.names & _SEEDING_NAMES:
            raise Refusal(
                f"`{snapshot.reach.name_of(function.value, 'the function')}` caches what it draws, "
                "so its value would depend on the iteration that first calls it. Work it out "
                "before the loop, or give it a generator with a fixed seed of its own"
            )


def results_lost(names: Iterable[str]) -> Refusal:
    return Refusal(
        f"the function changes {listed(names)} and returns nothing. Each iteration's changes are "
        "undone, so its result would be lost: return the value instead, as in "
        "`y = parfor(lambda i, rng: f(i), n)`. If its result is a file, return the file's name"
    )


def changes_and_writes(names: Sequence[str]) -> Refusal:
    return Refusal(
        f"the function changes {listed(names or ['a setting of its process'])}, which showed only "
        "after later iterations had met that change. They have written something, so they are not "
        "played again. Copy it inside the function, or give fresh=True"
    )


def listed(names: Iterable[str]) -> str:
    quoted = [f"`{name}`" for name in dict.fromkeys(names)]
    if len(quoted) > 4:
        quoted[3:] = [f"{len(quoted) - 3:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))


_SEEDING_NAMES = {"default_rng", "Generator", "RandomState", "Random"}
_ITERATOR = (
    "an iterator",
    "Pass its values as the items, as in `parfor(body, list(values))`, or make it inside the "
    "function",
)
_QMC_ENGINE = (
    "a QMC engine",
    "Make the engine inside the function from `rng`, or draw the points first and pass them as "
    "the items",
)
_SEED_SEQUENCE = "a SeedSequence", "Draw from `rng`, or from `rng.spawn(n)`"


def _cure(value: Any, names_used: set[str]) -> tuple[str, str] | None:
    if isinstance(value, np.random.SeedSequence):
        return _SEED_SEQUENCE
    if is_from(value, "scipy.stats.qmc", "QMCEngine"):
        return None if "fast_forward" in names_used else _QMC_ENGINE  # which picks its own points
    # An iterator of the user's own class may be one that each `for` starts again.
    if _cannot_be_put_back(value) and (own_dict(value) is None or names_used & {"next", "islice"}):
        return _ITERATOR
    return None


def _cannot_be_put_back(value: Any) -> bool:
    """Tell whether it is an iterator. A counter is put back, as a plain number would be."""
    return is_iterator(value) and type(value) is not itertools.count


def _moved_on(name: str, cure: tuple[str, str]) -> Refusal:
    return Refusal(
        f"`{name}` is {cure[0]}, so what an iteration gets from it would depend on the "
        f"iterations before. {cure[1]}"
    )
