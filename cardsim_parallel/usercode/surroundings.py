"""What an iteration can change in its process, that no variable need lead to."""

import contextlib
import decimal
import os
from collections.abc import Iterator, Set
from typing import Any

import numpy as np

from cardsim_parallel.usercode.library_settings import (
    LIBRARIES,
    AllValues,
    read_settings,
    write_settings,
)
from cardsim_parallel.usercode.watched import Watched


class Surrounding(Watched):
    """A setting of the whole process. It is put back without a notice."""

    __slots__ = ()
    NAMES: Set[str] = frozenset()  # code that mentions one has it checked after every iteration

    def __init__(self) -> None:
        super().__init__(None)


class WatchedArithmetic(Surrounding):
    """The `decimal` context and NumPy's error settings."""

    __slots__ = ()
    NAMES = frozenset(["getcontext", "setcontext", "seterr"])
    SETTINGS = ("prec", "rounding", "Emin", "Emax", "capitals", "clamp")

    def read(self) -> tuple[list[Any], dict[Any, bool], Any]:
        context = decimal.getcontext()
        settings = [getattr(context, name) for name in self.SETTINGS]
        return settings, dict(context.traps), np.geterr()

    def write(self, state: tuple[list[Any], dict[Any, bool], Any]) -> None:
        settings, traps, float_errors = state
        context = decimal.getcontext()
        for name, setting in zip(self.SETTINGS, settings, strict=True):
            setattr(context, name, setting)
        context.traps = traps
        np.seterr(**float_errors)


class WatchedFolder(Surrounding):
    """The working folder."""

    __slots__ = ()
    NAMES = frozenset(["chdir"])

    def read(self) -> str | None:
        try:
            return os.getcwd()  # noqa: PTH109
        except FileNotFoundError:  # it has been removed
            return None

    def write(self, state: str | None) -> None:
        if state is not None:
            os.chdir(state)


class WatchedEnvironment(Surrounding):
    """`os.environ`, by the dict within it, which is fifty times as quick to compare."""

    __slots__ = ()
    NAMES = frozenset(["environ"])

    def read(self) -> dict[Any, Any]:
        return dict(vars(os.environ)["_data"])

    def changed(self) -> bool:
        return bool(vars(os.environ)["_data"] != self.saved)

    def write(self, state: dict[Any, Any]) -> None:
        now = self.read()
        for name in now.keys() - state.keys():
            del os.environ[os.fsdecode(name)]
        for name, value in state.items() - now.items():
            os.environ[os.fsdecode(name)] = os.fsdecode(value)

    @contextlib.contextmanager
    def importing(self) -> Iterator[None]:
        """Import within this, and what the module sets is kept, since it will not be run again."""
        before = self.read()
        try:
            yield
        finally:
            self.saved.update(self.read().items() - before.items())


class WatchedLibrarySettings(Surrounding):
    """The options of pandas, PyTorch and the other `LIBRARIES`."""

    __slots__ = ("_libraries",)

    def __init__(self, names: Set[str]) -> None:
        """Watch those libraries whose settings code with these names may change."""
        self._libraries: list[str] = []
        for module, library in LIBRARIES.items():
            if not library.setters.isdisjoint(names):
                self._libraries.append(module)
        super().__init__()

    def read(self) -> AllValues:
        return read_settings(self._libraries)

    def write(self, state: AllValues) -> None:
        write_settings(state)

    @contextlib.contextmanager
    def importing(self) -> Iterator[None]:
        """Import within this, and a new library's settings are saved as it arrives with them."""
        try:
            yield
        finally:
            self.saved = self.read() | self.saved
