"""How kernels are compiled. Only kernel modules import this, since numba is slow to load."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils
from numba.extending import intrinsic

from cardsim_parallel.native.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# An unsigned index spares numba its test for a negative one: write cards[at(i)] in hot loops.
unsigned: Callable[[Any], int] = cast(Any, numba.uintp)

# nogil lets a worker's watchdog run. Without the runtime (_nrt) kernels cannot allocate, and in
# return pass arrays to their helpers without counting references.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(cache_folder())
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = users_folder


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, into their own code."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


@intrinsic
def _two_at(typing_context: Any, cards: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(cards)(context, builder, arguments[0]).data
        two_bytes = context.get_value_type(numba.uint16).as_pointer()
        return builder.load(builder.bitcast(builder.gep(start, [arguments[1]]), two_bytes), align=1)

    return numba.uint16(cards, place), generate


@intrinsic
def _copy_bytes(typing_context: Any, target: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        to, of = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip((target, source), arguments, strict=False)
        )
        cgutils.raw_memcpy(builder, to, of, arguments[2], 1)
        return context.get_dummy_value()

    return numba.void(target, source, count), generate


# target[:count] = source[:count], for contiguous bytes. A compiled loop is slow on the last few.
copy_bytes: Callable[[Any, Any, int], None] = cast(Any, _copy_bytes)
# cards[i] + 256 * cards[i + 1] in one load, from contiguous bytes on a little-endian machine.
two_at: Callable[[Any, int], int] = cast(Any, _two_at)
