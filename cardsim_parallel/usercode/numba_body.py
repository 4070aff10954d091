"""Deciding whether a user's function can run in a compiled loop, and running it there."""

import inspect
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cardsim_parallel.arrays import Array
from cardsim_parallel.usercode.isolation import Isolated
from cardsim_parallel.usercode.kinds import is_immutable, numba_function
from cardsim_parallel.usercode.reach import Reach
from cardsim_parallel.usercode.refusals import Refusal

if TYPE_CHECKING:
    from cardsim_parallel.usercode.compiled_loop import CompiledLoop, LoopResults

MOST_ITERATIONS = 2**19  # for one call, which then far outweighs Python's overhead


def is_numba_body(function: object) -> bool:
    return function is not None and numba_function(function) is function


class NumbaBody:
    """A user's function under one condition, or none. It need not be compiled at all."""

    def __init__(self, isolated: Isolated, condition: Mapping[str, Any]) -> None:
        self._isolated, self._condition = isolated, condition
        self._loop: CompiledLoop | None = None
        self.may_loop = is_numba_body(isolated.function)

    def __reduce__(self) -> tuple[Any, ...]:
        return NumbaBody, (self._isolated, self._condition)

    def run(
        self, indices: range, items: Sequence[Any] | None = None, as_array: bool = False
    ) -> "LoopResults | None":
        """Run iterations as far as the first error. None says to call the function plainly."""
        if not self.may_loop:
            return None
        numbers = None if items is None else _as_array(items)
        if items is not None and numbers is None:
            self.may_loop = False
            return None
        changeable = {name: x for name, x in self._condition.items() if not is_immutable(type(x))}

        def run_loop(global_states: Mapping[int, int], rng: object) -> "LoopResults":
            self._loop = self._loop or self._compile(numbers)
            return self._loop.run(self._isolated.seed, indices, numbers, global_states, as_array)

        try:
            results = self._isolated.call_as_one(run_loop, indices.start, changeable)
        except Refusal:
            raise
        except Exception:  # the loop cannot take it. If nothing can, a plain call will say why
            results = None
        self.may_loop = results is not None
        return results

    def _compile(self, items: Array | None) -> "CompiledLoop":
        from cardsim_parallel.usercode.compiled_loop import CompiledLoop

        function: Any = self._isolated.function
        if "objmode" in Reach([function, self._condition], quick=True).names:
            raise TypeError("it calls Python")
        if items is not None:
            return CompiledLoop(function, (), items)
        arguments = inspect.signature(function.py_func).bind(None, **self._condition)
        arguments.apply_defaults()
        return CompiledLoop(function, tuple(arguments.arguments.values())[1:], None)


def _as_array(items: Sequence[Any]) -> Array | None:
    """Put items in an array, if they are all whole numbers or all floats."""
    if isinstance(items, range) and max(abs(items.start), abs(items.stop)) < 2**63:
        return np.arange(items.start, items.stop, items.step, dtype=np.int64)
    kinds = set(map(type, items))
    if len(kinds) == 1 and issubclass(kinds.pop(), int | float | np.integer | np.floating):
        array = np.array(items)
        return None if array.dtype.hasobject else array
    return None
