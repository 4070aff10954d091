"""Hashing code and values, alike in any process of one version of Python."""

import hashlib

import numpy as np

from cardsim_parallel.basics.garbage import collector_paused
from cardsim_parallel.usercode.ownership import (
    NO_PACKAGES,
    PACKAGES_FROM_SOURCE,
    Installed,
    counting,
)
from cardsim_parallel.usercode.parts import SCALARS, parts_of

VERSION = 3  # folders hold those of 1 (from 1.1.0) and 2 (from 1.2.0) too
MAX_DEPTH = 200  # beyond it, as in a long linked list, values are not followed


class Hasher:
    """Takes fingerprints, and remembers those of the parts that it has met.

    Attributes:
        installed: The packages whose code it follows.
    """

    def __init__(self, version: int, installed: Installed = PACKAGES_FROM_SOURCE) -> None:
        self._version = version
        self.installed = installed
        if version < 3:
            self.installed = NO_PACKAGES
        self._done: dict[int, tuple[object, bytes]] = {}  # holding each value keeps its id its own
        self._path: list[int] = []  # the ids of the values that are being taken apart

    def fingerprint(self, value: object) -> str:
        with counting(self.installed), collector_paused():
            return self._digest(value).hex()[:32]

    def _digest(self, value: object) -> bytes:
        # A graph has an empty dict for each node and each edge.
        if type(value) is dict and not value and len(self._path) < MAX_DEPTH:
            return _EMPTY_DICT
        if type(value) in SCALARS:
            return hashlib.sha256(_text(value)).digest()
        if id(value) in self._done:
            _, digest = self._done[id(value)]
            return digest
        if id(value) in self._path or len(self._path) > MAX_DEPTH:  # it refers to itself
            return b"again"
        label, inner, ordered = parts_of(value, self._version)
        self._path.append(id(value))
        digests = [self._digest(item) for item in inner]
        self._path.pop()
        if not ordered:
            digests.sort()
        total = hashlib.sha256(_text(label) + b"".join(digests))
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            total.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        digest = total.digest()
        self._done[id(value)] = value, digest
        return digest


def fingerprint(value: object, version: int = VERSION) -> str:
    return Hasher(version).fingerprint(value)


def _text(label: object) -> bytes:
    if isinstance(label, int):  # repr refuses a very long one
        return f"{type(label).__name__} {label:x}".encode()
    return repr(label).encode()


# What taking `{}` apart would give: its label, and the lists of its keys and of its values.
_EMPTY_LIST = hashlib.sha256(_text([])).digest()
_EMPTY_DICT = hashlib.sha256(_text("dict") + _EMPTY_LIST + _EMPTY_LIST).digest()
