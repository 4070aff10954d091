"""Keeping a worker's copy of the user's own modules in step with the caller's.

Functions from a module travel by name, and the worker imports that module for itself. It would
miss a setting that the caller has changed there, and an edit that the caller has reloaded.
"""

import importlib
import importlib.machinery
import inspect
import sys
import warnings
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.usercode.files import USERS_MODULE
from cardsim_parallel.usercode.fingerprint import fingerprint
from cardsim_parallel.usercode.parts import SCALARS, is_users, names_used, reached_by


class ModuleState(NamedTuple):
    """Of the parts of a module that some code names."""

    name: str
    functions: dict[str, str]  # a fingerprint of each one's instructions, by dotted name
    # Plain data, by dotted name: the module's, its classes' and its objects'.
    values: dict[str, Any]

    def apply(self) -> None:
        """In a worker."""
        try:
            module = importlib.import_module(self.name)
        except ImportError:  # on another machine; a lambda from it has travelled whole
            return
        if self._differs(module) and self._differs(importlib.reload(module)):
            warnings.warn(
                f"the workers' {self.name} has other code than the one that you have imported; "
                "reload it if you have edited it, or use workers=1",
                stacklevel=1,
            )
        for dotted, value in self.values.items():
            owner, _, name = dotted.rpartition(".")
            holder = getattr(module, owner, None) if owner else module
            if holder is not None and fingerprint(getattr(holder, name, ...)) != fingerprint(value):
                if inspect.isclass(holder):
                    setattr(holder, name, value)
                else:  # a frozen dataclass would refuse setattr
                    vars(holder)[name] = value

    def _differs(self, module: ModuleType) -> bool:
        names = {part for dotted in self.functions for part in dotted.split(".")}
        return not self.functions.items() <= _state(module, names).functions.items()


def module_states(code: object) -> list[ModuleState]:
    reached = reached_by(code)
    functions = [
        x for x in reached if inspect.isfunction(x) and is_users(sys.modules.get(x.__module__))
    ]
    names = {name for x in functions for name in (*names_used(x), *x.__qualname__.split("."))}
    modules = {sys.modules.get(x.__module__) for x in functions} | {
        x for x in reached if inspect.ismodule(x)
    }
    return [
        _state(module, names) for module in modules if module and _is_imported_by_workers(module)
    ]


def _is_imported_by_workers(module: ModuleType) -> bool:
    """A script is sent whole instead, and so is a module that was loaded from off the path."""
    top = module.__name__.partition(".")[0]
    if top in ("__main__", USERS_MODULE) or not is_users(module):
        return False
    return importlib.machinery.PathFinder.find_spec(top) is not None


def _state(module: ModuleType, names: set[str]) -> ModuleState:
    members = {name: value for name, value in vars(module).items() if name in names}
    for owner, holder in list(members.items()):
        if (holder if inspect.isclass(holder) else type(holder)).__module__ == module.__name__:
            inner = getattr(holder, "__dict__", {})
            members |= {f"{owner}.{name}": value for name, value in inner.items() if name in names}
    members = {name: value for name, value in members.items() if "__" not in name}
    rewritten = "@pytest_ar" in vars(module)  # pytest changes the code of the caller's copy alone
    return ModuleState(
        module.__name__,
        {
            name: fingerprint(x.__code__)
            for name, x in members.items()
            if inspect.isfunction(x) and not rewritten
        },
        {name: value for name, value in members.items() if _is_plain(value)},
    )


def _is_plain(value: Any, depth: int = 0) -> bool:
    if type(value) in (list, tuple, set, frozenset, dict) and depth < 10:
        items = [*value, *value.values()] if type(value) is dict else value
        return all(_is_plain(item, depth + 1) for item in items)
    is_array = type(value) is np.ndarray or isinstance(value, np.generic)
    return type(value) in SCALARS or (is_array and not value.dtype.hasobject)
