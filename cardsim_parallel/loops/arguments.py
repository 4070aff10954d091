"""Checking the arguments that `parfor` and `iparfor` share."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.arguments import (
    OnError,
    records_errors,
    seconds_or_none,
    true_or_false,
    whole_number,
)
from cardsim_parallel.inputs.seeds import MAX_SEED
from cardsim_parallel.loops.folder import Loop
from cardsim_parallel.usercode.isolation import checked_setup
from cardsim_parallel.usercode.refusals import check_before_playing

MAX_ITERATIONS = 10**15


def loop_of(
    body: Callable[..., Any],
    items: Sequence[Any],
    *,
    seed: int | None,
    on_error: OnError,
    seed_globals: bool | None,
    setup: Callable[[], object] | None,
    fresh: bool,
    check: bool,
    timeout: float | None,
) -> Loop:
    """Check a call's arguments, which `parfor` explains, and its body."""
    if not callable(body) or not _takes_two(body):
        raise InputError(f"body must be a function of (i, rng), not {body!r}")
    if seed is not None:
        seed = whole_number("seed", seed, 0, MAX_SEED)
    loop = Loop(
        body=body,
        items=items,
        seed=seed,
        seed_globals=seed_globals,
        record_errors=records_errors(on_error),
        setup=checked_setup(setup),
        fresh=true_or_false("fresh", fresh),
        check=true_or_false("check", check),
        timeout=seconds_or_none("timeout", timeout),
    )
    check_before_playing(body)
    return loop


def _takes_two(body: Callable[..., Any]) -> bool:
    """Tell whether the body can take two arguments. What is no plain function is trusted to."""
    if not inspect.isfunction(body):
        return True
    if body.__code__.co_argcount == 2 and not body.__code__.co_kwonlyargcount:  # quick to see
        return True
    try:
        inspect.signature(body, follow_wrapped=False).bind(0, 0)
    except TypeError:
        return False
    return True


def loop_items(n: Any) -> Sequence[Any]:
    """Turn the `n` of `parfor`, a count or a sequence, into the items that the body is given."""
    if isinstance(n, range):
        return n
    if isinstance(n, Set | Mapping | str | bytes):
        raise InputError(f"n must be a count or a sequence, not a {type(n).__name__}; try list(n)")
    if hasattr(n, "itertuples"):
        raise InputError(
            "n is a table, whose items are its column names; give n.to_dict('records')"
        )
    # An array of no dimensions passes for an Iterable, but is a count.
    if isinstance(n, Iterable) and getattr(n, "shape", None) != ():
        return list(n)
    if isinstance(n, np.ndarray):
        n = n.item()
    return range(whole_number("n", n, 0, MAX_ITERATIONS))
