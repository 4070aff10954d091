"""Deciding whether a user's function can run in a compiled loop, and running it there."""

import inspect
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.errors import Refusal
from cardsim_parallel.usercode.isolation import Isolated
from cardsim_parallel.usercode.kinds import is_immutable
from cardsim_parallel.usercode.numba_objects import numba_function
from cardsim_parallel.usercode.reach import Reach
from cardsim_parallel.usercode.refusals import listed

if TYPE_CHECKING:
    from cardsim_parallel.usercode.compiled_loop import CompiledLoop, LoopResults

MOST_ITERATIONS = 2**19  # for one call, which then far outweighs Python's overhead


def is_numba_body(function: object) -> bool:
    return function is not None and numba_function(function) is function


class NumbaBody:
    """A user's function under one condition, or none. It need not be compiled at all."""

    def __init__(self, isolated: Isolated, condition: Mapping[str, Any]) -> None:
        self._isolated = isolated
        self._condition = condition
        self._loop: CompiledLoop | None = None
        self.may_loop = is_numba_body(isolated.function) and not isolated.settings.fresh

    def __reduce__(self) -> tuple[Any, ...]:
        return NumbaBody, (self._isolated, self._condition)

    def take_items(self, items: Sequence[Any]) -> Sequence[Any] | Array:
        """Give all of a loop's items in a form to slice for `run`, or decline the loop."""
        if isinstance(items, range) and _fits_int64(items):
            return items
        numbers = _as_array(items)
        if numbers is None:
            self._decline("its items are not all floats, or all whole numbers of one type")
            return items
        return numbers

    def run(
        self, indices: range, items: Any = None, as_array: bool = False
    ) -> "LoopResults | None":
        """Run iterations as far as the first error, or until a moment has passed.

        Args:
            indices: The iterations.
            items: Theirs, as a slice of what `take_items` gave, if the function takes items.
            as_array: Whether to give plain numbers as an array.

        Returns:
            What they gave. None says to call the function plainly.
        """
        if not self.may_loop:
            return None
        numbers = items
        if isinstance(items, range):
            numbers = np.arange(items.start, items.stop, items.step, dtype=np.int64)
        changeable = {}
        for name, value in self._condition.items():
            if not is_immutable(type(value)):
                changeable[name] = value

        def run_loop(global_states: Mapping[int, int], rng: object) -> "LoopResults":
            beacon = self._isolated.beacon
            beacon.leave()  # until the loop begins its first iteration
            if self._loop is None:
                self._loop = self._compile(numbers)
            seed = self._isolated.seed
            return self._loop.run(
                seed, indices, numbers, global_states, as_array, beacon.iteration_cell()
            )

        try:
            results = self._isolated.call_as_one(run_loop, indices.start, changeable)
        except Refusal:
            raise
        except Exception as error:  # if nothing can run it, a plain call will say so in full
            self._decline(_cause(error))
            return None
        if results is None and self._isolated.behaviour.changed:
            self._decline(f"it changes {listed(self._isolated.behaviour.changed)}")
        self.may_loop = results is not None
        return results

    def _decline(self, cause: str) -> None:
        self.may_loop = False
        self._isolated.add_notice(
            "The function is called from Python, which adds tens of microseconds to each "
            f"iteration. It cannot run in a compiled loop, since {cause}."
        )

    def _compile(self, items: Array | None) -> "CompiledLoop":
        from cardsim_parallel.usercode.compiled_loop import CompiledLoop

        function: Any = self._isolated.function
        if "objmode" in Reach([function, self._condition], quick=True).names:
            raise TypeError("it calls Python, through objmode")
        if items is not None:
            return CompiledLoop(function, (), items)
        arguments = inspect.signature(function.py_func).bind(None, **self._condition)
        arguments.apply_defaults()
        # A `*rest` that is empty takes no argument. numba takes keyword-only ones by position.
        after_rng = arguments.args[1:]
        keyword_only = tuple(arguments.kwargs.values())
        return CompiledLoop(function, after_rng + keyword_only, None)


def _cause(error: Exception) -> str:
    """Say why a compiled loop has failed, in words that can follow "since"."""
    if type(error) is TypeError:
        return str(error)
    if "readonly" in str(error):
        return "it writes to an argument"
    return f"numba raised {type(error).__name__}"


def _fits_int64(items: range) -> bool:
    return max(abs(items.start), abs(items.stop)) < 2**63


def _as_array(items: Sequence[Any]) -> Array | None:
    """Put items in an array, if they are all whole numbers or all floats."""
    if isinstance(items, range):  # which may be too long to list
        return None
    kinds = set(map(type, items))
    if len(kinds) != 1:
        return None
    (kind,) = kinds
    if not issubclass(kind, int | float | np.integer | np.floating):
        return None
    array = np.array(items)
    # NumPy would round a mixture of signed and unsigned, or make all of it unsigned.
    if kind is int and array.dtype != np.int64 and min(items) < 2**63:
        return None
    if array.dtype.hasobject:
        return None
    return array
