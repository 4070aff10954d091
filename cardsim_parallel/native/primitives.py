"""Operations for hot loops. These plain versions define them; compiler.py has the fast ones."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from cardsim_parallel.basics.arrays import Bytes

# Write cards[unsigned(i)] in a hot loop: it spares the test for a negative index.
unsigned: Callable[[Any], int] = cast(Any, np.uintp)


def read_two(cards: Bytes, place: int) -> int:
    """Two neighbouring bytes as one number, which a little-endian machine reads in one load."""
    return int(cards[place]) + 256 * int(cards[place + 1])


def copy_bytes(target: Bytes, source: Bytes, count: int) -> None:
    """Compiled as one memcpy, since a compiled loop is slow on the last few bytes."""
    for i in range(count):
        target[i] = source[i]
