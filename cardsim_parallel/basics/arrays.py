"""Names for the array types that cross between Python and the kernels, and their sizes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Words: TypeAlias = NDArray[np.uint64]
Array: TypeAlias = NDArray[Any]


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
