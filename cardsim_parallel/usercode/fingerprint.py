"""Fingerprints of users' code, so that other code is never merged into stored results."""

import hashlib

import msgspec
import numpy as np

from cardsim_parallel.usercode.changes import ChangedCode
from cardsim_parallel.usercode.parts import SCALARS, parts_of

VERSION = 2
MAX_DEPTH = 200  # beyond it, as in a long linked list, values are not followed


class CodeRecord(msgspec.Struct, frozen=True):
    """The code that stored results came from."""

    # Any of these is that code. Playing may change it, by filling a cached property.
    fingerprints: list[str] = []
    changed_after: list[int] = []  # the trials done each time that changed code was accepted
    before_change: list[str] = []  # the fingerprints before the last of those

    def knows(self, code: object) -> bool:
        return any(fingerprint(code, version) in self.fingerprints for version in (VERSION, 1))

    def checked(self, code: object, accept_changed: bool, done: int, what: str) -> "CodeRecord":
        """Check this code, and give the record to go on with. An empty record takes any code."""
        if self.changed_after[-1:] == [done]:  # the changed code never gave a trial, so forget it
            earlier = CodeRecord(self.before_change, self.changed_after[:-1])
            return earlier.checked(code, accept_changed or self.knows(code), done, what)
        if not self.fingerprints or not done:
            return CodeRecord([fingerprint(code)])
        if self.knows(code):
            return self
        if not accept_changed:
            raise ChangedCode(
                f"{what} has changed since these results were stored: its code, or a constant, "
                "closure or partial that it uses"
            )
        return CodeRecord([fingerprint(code)], [*self.changed_after, done], self.fingerprints)

    def with_change(self, done: int) -> "CodeRecord":
        """Give the record after accepting a change that no fingerprint shows."""
        if self.changed_after[-1:] == [done]:
            return self
        return CodeRecord(self.fingerprints, [*self.changed_after, done], self.fingerprints)

    def also(self, code: object) -> "CodeRecord":
        if (found := fingerprint(code)) in self.fingerprints:
            return self
        return msgspec.structs.replace(self, fingerprints=[*self.fingerprints, found])


def fingerprint(value: object, version: int = VERSION) -> str:
    """Hash code and values, alike in any process of one version of Python."""
    done: dict[int, tuple[object, bytes]] = {}  # holding each value keeps its id its own
    path: list[int] = []

    def digest(value: object) -> bytes:
        if type(value) in SCALARS:
            return hashlib.sha256(_text(value)).digest()
        if id(value) in done:
            return done[id(value)][1]
        if id(value) in path or len(path) > MAX_DEPTH:  # it refers to itself
            return b"again"
        label, inner, ordered = parts_of(value, version)
        path.append(id(value))
        digests = [digest(item) for item in inner]
        path.pop()
        total = hashlib.sha256(_text(label) + b"".join(digests if ordered else sorted(digests)))
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            total.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        done[id(value)] = value, total.digest()
        return total.digest()

    return digest(value).hex()[:32]


def _text(label: object) -> bytes:
    if isinstance(label, int):  # repr refuses a very long one
        return f"{type(label).__name__} {label:x}".encode()
    return repr(label).encode()
