"""Which code gave a folder's results, so that other code is never merged into them."""

import inspect

import msgspec

from cardsim_parallel.messages.notices import notify
from cardsim_parallel.usercode.changes import ChangedCode
from cardsim_parallel.usercode.fingerprint import VERSION, Hasher
from cardsim_parallel.usercode.ownership import NO_PACKAGES, Installed, counting, home_package
from cardsim_parallel.usercode.reach import Reach, Variable, users_functions
from cardsim_parallel.usercode.refusals import listed
from cardsim_parallel.usercode.tensors import is_tensor

MOST_PARTS = 200
PART_DIGITS = 8
PREFIX = f"{VERSION}:"  # of a fingerprint. One without any is of version 2 or 1


class CodeRecord(msgspec.Struct, frozen=True):
    """The code that stored results came from."""

    # Any of these is that code. Playing may change it, by filling a cached property.
    fingerprints: list[str] = []
    changed_after: list[int] = []  # the trials done each time that changed code was accepted
    before_change: list[str] = []  # the fingerprints before the last of those
    # A short fingerprint of each function and variable, by name, to say which has changed.
    parts: dict[str, str] = {}

    @classmethod
    def of(cls, code: object) -> "CodeRecord":
        """Record a function, or a list that starts with it, as it is now."""
        hasher = Hasher(VERSION, _packages_of(code))
        with counting(hasher.installed):
            reach = Reach(code, quick=True)
        whole = hasher.fingerprint([code, reach.values_named_in_texts()])
        return cls([PREFIX + whole], parts=_parts(reach, hasher))

    def knows(self, code: object) -> bool:
        """Tell whether this is the recorded code, by the version of fingerprint that is stored."""
        if self._is_current:
            return CodeRecord.of(code).fingerprints[0] in self.fingerprints
        return any(Hasher(version).fingerprint(code) in self.fingerprints for version in (2, 1))

    def checked(self, code: object, accept_changed: bool, done: int, what: str) -> "CodeRecord":
        """Check this code, and give the record to go on with. An empty record takes any code.

        Args:
            code: The function, or a list that starts with it.
            accept_changed: Whether changed code may go on.
            done: How many trials are stored.
            what: What a message calls the code.
        """
        if self._last_changed_after(done):  # the changed code never gave a trial, so forget it
            earlier = CodeRecord(self.before_change, self.changed_after[:-1])
            return earlier.checked(code, accept_changed or self.knows(code), done, what)
        if not self.fingerprints or not done:
            return CodeRecord.of(code)
        if self.knows(code):
            return self
        now = msgspec.structs.replace(CodeRecord.of(code), changed_after=self.changed_after)
        if accept_changed:
            return msgspec.structs.replace(
                now, changed_after=[*self.changed_after, done], before_change=self.fingerprints
            )
        if not self._is_current and _holds_a_tensor(code):
            notify(
                f"An earlier release could not take a lasting fingerprint of a tensor, so {what} "
                "is compared with the stored one only by its first results."
            )
            return now
        raise ChangedCode(
            f"{what} has changed since these results were stored: {self._what_differs(now)}"
        )

    def with_change(self, done: int) -> "CodeRecord":
        """Give the record after accepting a change that no fingerprint shows."""
        if self._last_changed_after(done):
            return self
        return msgspec.structs.replace(
            self, changed_after=[*self.changed_after, done], before_change=self.fingerprints
        )

    def also(self, code: object) -> "CodeRecord":
        """Give the record that knows the code as it is now, too."""
        if self._is_current:
            found = CodeRecord.of(code).fingerprints[0]
        else:
            found = Hasher(2).fingerprint(code)
        if found in self.fingerprints:
            return self
        return msgspec.structs.replace(self, fingerprints=[*self.fingerprints, found])

    def _last_changed_after(self, done: int) -> bool:
        """Tell whether the latest change was accepted when just so many trials were stored."""
        return bool(self.changed_after) and self.changed_after[-1] == done

    @property
    def _is_current(self) -> bool:
        """Whether it holds a fingerprint of the present version."""
        return any(found.startswith(PREFIX) for found in self.fingerprints)

    def _what_differs(self, now: "CodeRecord") -> str:
        names = []
        for name, part in now.parts.items():
            if name in self.parts and self.parts[name] != part:
                names.append(name)
        if names:
            return f"its code or its data, in {listed(names)}"
        return "its code, or a constant, closure or partial that it uses"


def _packages_of(code: object) -> Installed:
    """Choose the installed packages whose code a fingerprint of this code follows."""
    function = code
    if isinstance(code, list):
        function = code[0]
    return Installed(from_source=True, by_name=home_package(function))


def _parts(reach: Reach, hasher: Hasher) -> dict[str, str]:
    """Fingerprint each function's own instructions, and each variable that holds data."""
    by_name: dict[str, list[object]] = {}
    with counting(hasher.installed):
        for function in users_functions(reach):
            name = function.__qualname__.rpartition("<locals>.")[2]
            by_name.setdefault(name, []).append(function.__code__)
    for variable in reach.objects:
        if isinstance(variable, Variable) and not inspect.isroutine(variable.get()):
            by_name.setdefault(variable.name, []).append(variable.get())
    names = list(by_name)[:MOST_PARTS]
    return {name: hasher.fingerprint(by_name[name])[:PART_DIGITS] for name in names}


def _holds_a_tensor(code: object) -> bool:
    with counting(NO_PACKAGES):
        return any(map(is_tensor, Reach(code, quick=True).objects))
