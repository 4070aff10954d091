"""Large data that is only dicts, lists, sets and tuples of numbers and texts, as a graph is.

Looking at each of a million containers by itself would take seconds. So they are handled in bulk,
by loops that run within Python's own compiled code: `map`, `filter` and `itertools`.
"""

import gc
import itertools
import operator
from collections.abc import Collection, Sequence, Set
from typing import Any

import numpy as np

from cardsim_parallel.usercode.kinds import is_immutable

PLAIN_CONTAINERS = frozenset([dict, list, set, tuple, frozenset])
FEWEST_IN_BULK = 5000  # containers
OPENED_AT_ONCE = 256  # containers, whose members then stay in the processor's cache


def plain_containers(
    members: Collection[Any], known: Sequence[Set[int]]
) -> tuple[list[Any], set[int]] | None:
    """Find all the containers among some members, and within those.

    Args:
        members: Of one object.
        known: The ids of containers to pass over.

    Returns:
        The containers, and their ids. None if they are few, or if anything else that can change
        lies among them.
    """
    found: list[Any] = []
    ids: set[int] = set()
    level = _containers_among(members)
    while level:
        level, level_ids = _distinct(level)
        for met in [ids, *known]:
            met_again = met & level_ids
            if met_again:
                level = [container for container in level if id(container) not in met_again]
                level_ids -= met_again
        found += level
        ids = united(ids, level_ids)
        level = _containers_within(level)
    if level is None or len(found) < FEWEST_IN_BULK:
        return None
    return found, ids


def by_kind(containers: list[Any]) -> dict[type, list[Any]]:
    """Group containers by their type. Each group keeps their order."""
    kinds = list(map(type, containers))
    distinct_kinds = set(kinds)
    if len(distinct_kinds) == 1:
        return {kinds[0]: containers}
    found = {}
    for kind in distinct_kinds:
        is_of_kind = map(operator.is_, kinds, itertools.repeat(kind))
        found[kind] = list(itertools.compress(containers, is_of_kind))
    return found


def united(one: set[int], other: set[int]) -> set[int]:
    """Add the smaller set to the larger, and give that."""
    smaller, larger = sorted([one, other], key=len)
    larger |= smaller
    return larger


def _containers_among(members: Collection[Any]) -> list[Any] | None:
    """Pick out the plain containers; or give None, if any other member can change."""
    kinds = list(map(type, members))
    if not all(map(is_immutable, set(kinds) - PLAIN_CONTAINERS)):
        return None
    is_container = map(PLAIN_CONTAINERS.__contains__, kinds)
    return list(itertools.compress(members, is_container))


def _containers_within(outer: list[Any]) -> list[Any] | None:
    """Do the same for all that some containers hold directly."""
    not_empty = list(filter(None, outer))
    inner: list[Any] = []
    for start in range(0, len(not_empty), OPENED_AT_ONCE):
        # This leaves out a dict's keys only if they are all texts.
        members = gc.get_referents(*not_empty[start : start + OPENED_AT_ONCE])
        containers = _containers_among(members)
        if containers is None:
            return None
        inner += containers
    return inner


def _distinct(objects: list[Any]) -> tuple[list[Any], set[int]]:
    """Give each once, and their ids. They come as they lie in memory, which is quickest to read."""
    held = np.fromiter(objects, object, len(objects))
    addresses = np.frombuffer(held, np.uintp)  # which are their ids
    order = np.argsort(addresses)  # `np.unique` would sort stably, and take four times as long
    is_first = np.diff(addresses[order], prepend=np.uintp(0)) > 0
    places = order[is_first]
    return held[places].tolist(), set(addresses[places].tolist())
