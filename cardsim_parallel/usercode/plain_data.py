"""Large data that is only dicts, lists, sets and tuples of numbers and texts, as a graph is.

Looking at each of a million containers by itself would take seconds. So they are handled in bulk,
by loops that run within Python's own compiled code.
"""

import gc
import itertools
from collections.abc import Callable, Collection
from typing import Any

from cardsim_parallel.usercode.kinds import is_immutable

PLAIN_CONTAINERS = frozenset([dict, list, set, tuple, frozenset])
FEWEST_IN_BULK = 5000  # containers


def plain_containers(
    members: Collection[Any], drop_known: Callable[[dict[int, Any]], None]
) -> dict[int, Any] | None:
    """Find all the containers among some members, and within those, by their ids.

    Args:
        members: Of one object.
        drop_known: Deletes from some objects, by id, those that the caller has met before.

    Returns:
        None if they are few, or if anything else that can change lies among them.
    """
    found: dict[int, Any] = {}
    while members:
        kinds = set(map(type, members))
        if not all(map(is_immutable, kinds - PLAIN_CONTAINERS)):
            return None
        if kinds.isdisjoint(PLAIN_CONTAINERS):
            break
        level = of_kinds(members, PLAIN_CONTAINERS)
        new = dict(zip(map(id, level), level, strict=True))
        drop_known(new)
        for identity in found.keys() & new.keys():
            del new[identity]
        found.update(new)
        # This leaves out a dict's keys only if they are all texts.
        members = gc.get_referents(*filter(None, new.values()))
    return found if len(found) >= FEWEST_IN_BULK else None


def of_kinds(values: Collection[Any], kinds: Collection[type]) -> list[Any]:
    """Pick the values that are of exactly these types."""
    return list(itertools.compress(values, map(kinds.__contains__, map(type, values))))
