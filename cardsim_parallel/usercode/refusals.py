"""What no copy and no seed can make right, refused by the variable's name."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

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
    """Refuse a source of values: putting it back would give every iteration the same ones.

    Args:
        reach: Has found the changed object.
        changed: An object that an iteration has changed. It may be such a source, or lie in one.
        root: What a message calls the root of `reach`.
    """
    for holder in reversed(reach.holders(changed)):
        cure = _cure(holder, reach.names)
        if cure:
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
        if function.has_filled() and _may_draw_from_globals(function.value):
            raise Refusal(
                f"`{snapshot.reach.name_of(function.value, 'the function')}` caches what it draws, "
                "so its value would depend on the iteration that first calls it. Work it out "
                "before the loop, or give it a generator with a fixed seed of its own"
            )


def _may_draw_from_globals(function: object) -> bool:
    """Tell whether a function looks as if it draws, and makes no generator of its own."""
    reach = Reach(function, quick=True)
    if reach.names & _SEEDING_NAMES:
        return False
    holds_global = any(map(reach.has_found, global_generators().values()))
    return holds_global or bool(reach.names & {"random", "rvs"})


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
    """Join one or more names for a message, as "`a`, `b` and `c`". Of many, three are shown."""
    distinct = dict.fromkeys(names)
    quoted = [f"`{name}`" for name in distinct]
    if len(quoted) == 1:
        return quoted[0]
    if len(quoted) > 4:
        return f"{', '.join(quoted[:3])} and {len(quoted) - 3:,} more"
    return f"{', '.join(quoted[:-1])} and {quoted[-1]}"


class _Cure(NamedTuple):
    """How a message words one kind of source of values."""

    what_it_is: str
    advice: str


_SEEDING_NAMES = {"default_rng", "Generator", "RandomState", "Random"}
_ITERATOR = _Cure(
    "an iterator",
    "Pass its values as the items, as in `parfor(body, list(values))`, or make it inside the "
    "function",
)
_QMC_ENGINE = _Cure(
    "a QMC engine",
    "Make the engine inside the function from `rng`, or draw the points first and pass them as "
    "the items",
)
_SEED_SEQUENCE = _Cure("a SeedSequence", "Draw from `rng`, or from `rng.spawn(n)`")


def _cure(value: Any, names_used: set[str]) -> _Cure | None:
    """Give the cure, if a value is a source that code with these names must not move on."""
    if isinstance(value, np.random.SeedSequence):
        return _SEED_SEQUENCE
    if is_from(value, "scipy.stats.qmc", "QMCEngine"):
        if "fast_forward" in names_used:  # the code picks its own points
            return None
        return _QMC_ENGINE
    # An iterator of the user's own class may be one that each `for` starts again.
    if _cannot_be_put_back(value) and (own_dict(value) is None or names_used & {"next", "islice"}):
        return _ITERATOR
    return None


def _cannot_be_put_back(value: Any) -> bool:
    """Tell whether it is an iterator. A counter is put back, as a plain number would be."""
    return is_iterator(value) and type(value) is not itertools.count


def _moved_on(name: str, cure: _Cure) -> Refusal:
    return Refusal(
        f"`{name}` is {cure.what_it_is}, so what an iteration gets from it would depend on the "
        f"iterations before. {cure.advice}"
    )
