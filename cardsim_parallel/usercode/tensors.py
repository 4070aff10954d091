"""PyTorch's tensors, which lie outside Python's objects, and whose pickles hold an address."""

import sys
from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes

LARGE_BYTES = 1_000_000


def is_tensor(value: object) -> bool:
    kind = getattr(sys.modules.get("torch"), "Tensor", None)
    return kind is not None and isinstance(value, kind)


def is_dense(tensor: Any) -> bool:
    """Tell whether it holds plain numbers, unlike a sparse one or a lazy layer's."""
    torch = sys.modules["torch"]
    if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta or tensor.is_quantized:
        return False
    return tensor.layout == torch.strided and not tensor.is_nested


def bytes_of(tensor: Any) -> Bytes:
    """Give the bytes of a dense tensor's numbers, in order."""
    plain = tensor.detach().cpu().resolve_conj().resolve_neg()
    if not plain.numel():
        return np.empty(0, np.uint8)
    flat = plain.clone(memory_format=sys.modules["torch"].contiguous_format).reshape(-1)
    found: Bytes = flat.view(sys.modules["torch"].uint8).numpy()
    return found


def as_large_array(tensor: Any) -> Array | None:
    """Give a large tensor's memory as an array, which can be watched without a second copy."""
    if not is_dense(tensor) or tensor.nbytes <= LARGE_BYTES:
        return None
    try:
        found: Array = tensor.detach().numpy()
    except (TypeError, RuntimeError):  # it is on a GPU, or of a type that NumPy lacks
        return None
    return found


def gradient_of(tensor: Any) -> Any:
    """Give a leaf's gradient. Any other tensor gives None, since PyTorch would warn."""
    if tensor.is_leaf:
        return tensor.grad
    return None
