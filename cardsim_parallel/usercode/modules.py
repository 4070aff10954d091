"""Keeping a worker's copy of the user's own modules in step with the caller's.

Functions from a module travel by name, and the worker imports that module for itself. It would
miss a value that the caller has changed there, and an edit that the caller has reloaded.
"""

import importlib
import importlib.machinery
import inspect
import sys
import warnings
from collections.abc import Container, Iterator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.usercode.files import USERS_MODULE
from cardsim_parallel.usercode.fingerprint import fingerprint
from cardsim_parallel.usercode.kinds import is_immutable, is_resource, own_dict
from cardsim_parallel.usercode.numba_objects import is_numba_code
from cardsim_parallel.usercode.ownership import is_users
from cardsim_parallel.usercode.reach import MISSING, Reach, users_functions


class Place(NamedTuple):
    """Where a value stands in a module: in the module itself, or in a class or object of it."""

    module: str
    owner: str  # empty for the module itself
    name: str

    def get(self) -> Any:
        return getattr(self._holder(), "__dict__", {}).get(self.name, MISSING)

    def set(self, value: Any) -> None:
        """Give it this value: within the object that stands there, if that can take it."""
        old = self.get()
        if type(old) is type(value) and type(old) in (list, dict, set):
            old.clear()  # in place, since other modules and defaults may hold it too
            if type(old) is list:
                old.extend(value)
            else:
                old.update(value)
        elif _fits(old, value):
            old[...] = value
        else:
            self.bind(value)

    def bind(self, value: Any) -> None:
        """Make the name stand for this very object."""
        holder = self._holder()
        if inspect.isclass(holder):
            setattr(holder, self.name, value)
        elif holder is not None:  # a frozen dataclass would refuse setattr
            vars(holder)[self.name] = value

    def _holder(self) -> Any:
        module = sys.modules.get(self.module)
        if self.owner:
            return getattr(module, self.owner, None)
        return module


class ModuleCode(NamedTuple):
    """The functions of a module that some code names."""

    name: str
    functions: dict[Place, str]  # a fingerprint of each one's instructions

    def load(self) -> None:
        """Import it in a worker, and reload it if its code differs from the caller's."""
        try:
            module = importlib.import_module(self.name)
        except ImportError:  # on another machine; a lambda from it has travelled whole
            return
        if not self._differs(module):
            return
        reloaded = importlib.reload(module)
        if self._differs(reloaded):
            warnings.warn(
                f"the workers' {self.name} has other code than the one that you have imported; "
                "reload it if you have edited it, or use workers=1",
                stacklevel=1,
            )

    def _differs(self, module: ModuleType) -> bool:
        """Tell whether the module lacks any of these functions, or has other code for one."""
        names = set()
        for place in self.functions:
            names.add(place.owner)
            names.add(place.name)
        here = _code(module, names).functions
        return any(here.get(place) != wanted for place, wanted in self.functions.items())


def module_states(reach: Reach) -> tuple[list[ModuleCode], dict[Place, Any]]:
    """Give the code and the data of the user's modules, as far as the reached code names them."""
    own_names: set[str] = set()  # of the functions, and of the classes that they lie in
    modules = []
    for function in users_functions(reach):
        home = sys.modules.get(function.__module__)
        if is_users(home):
            own_names.update(function.__qualname__.split("."))
            modules.append(home)
    modules += [value for value in reach.objects if inspect.ismodule(value)]
    distinct_modules = dict.fromkeys(modules)

    codes = []
    members = []
    for module in distinct_modules:
        if not module or not _is_imported_by_workers(module):
            continue
        names = reach.names_of(module) | own_names
        codes.append(_code(module, names))
        for place, value in _members(module, names):
            if _is_data(place, value):
                members.append((place, value))
    members.sort(key=lambda member: _turn(member[1]))
    return codes, dict(members)


def _turn(value: Any) -> tuple[int, int]:
    """Order the values so that each is set after those that it may rest on."""
    if isinstance(value, np.ndarray):
        return 0, -value.nbytes  # a smaller one may be a view of a larger
    if inspect.isroutine(value):
        return 2, 0  # it is compared with all that it reads
    return 1, 0


def goes_by_attribute(place: Place, value: Any) -> bool:
    """Tell whether it is an object of the module's own class, which a worker updates in place."""
    return (
        not place.owner
        and not inspect.isclass(value)
        and _is_defined_in(sys.modules[place.module], value)
    )


def _is_imported_by_workers(module: ModuleType) -> bool:
    """Tell whether workers import it. A script, or a module from off the path, is sent whole."""
    top = module.__name__.partition(".")[0]
    if top in ("__main__", USERS_MODULE) or not is_users(module):
        return False
    return any(finder.find_spec(top, None) for finder in sys.meta_path)


def _members(module: ModuleType, names: Container[str]) -> Iterator[tuple[Place, Any]]:
    """Yield the module's members with these names, and the attributes of those that it defines.

    Of a class, only the named attributes count. Of an object, all do.
    """
    for name, value in list(vars(module).items()):
        if name not in names or name.startswith("__"):
            continue
        yield Place(module.__name__, "", name), value
        if not _is_defined_in(module, value):
            continue
        for attribute, member in vars(value).items():
            is_wanted = attribute in names or not inspect.isclass(value)
            if is_wanted and not attribute.startswith("__"):
                yield Place(module.__name__, name, attribute), member


def _is_defined_in(module: ModuleType, value: Any) -> bool:
    """Tell whether it is a class of the module, or an object of one."""
    if is_numba_code(value):
        return False
    if inspect.isclass(value):
        return value.__module__ == module.__name__
    kind = type(value)
    is_plain = kind.__basicsize__ == _Plain.__basicsize__  # unlike a kind of list or dict
    if not is_plain or is_immutable(kind):
        return False
    return kind.__module__ == module.__name__ and own_dict(value) is not None


class _Plain:
    """Its objects have the size of any that hold nothing but attributes."""


def _is_at_home(place: Place, value: Any) -> bool:
    """Tell whether it is a function or a class under the name that it was defined with."""
    name_here = place.name
    if place.owner:
        name_here = f"{place.owner}.{place.name}"
    own_module = getattr(value, "__module__", None)
    own_name = getattr(value, "__qualname__", None)
    return (own_module, own_name) == (place.module, name_here)


def _is_data(place: Place, value: Any) -> bool:
    """Tell whether it is sent as data, as a function is that was assigned to another name."""
    if isinstance(value, ModuleType) or is_resource(value) or _is_at_home(place, value):
        return False
    if place.owner and inspect.isclass(getattr(sys.modules[place.module], place.owner)):
        return inspect.isfunction(value) or not hasattr(type(value), "__get__")
    return not is_numba_code(value)


def _fits(old: Any, new: Any) -> bool:
    """Tell whether both are arrays, and the new one's numbers can be written into the old one."""
    if not (type(old) is type(new) is np.ndarray and old.flags.writeable):
        return False
    return bool(old.shape == new.shape and old.dtype == new.dtype and old.strides == new.strides)


def _code(module: ModuleType, names: Container[str]) -> ModuleCode:
    """Fingerprint the instructions of the module's functions and methods that have these names."""
    if type(module.__loader__) is not importlib.machinery.SourceFileLoader:
        return ModuleCode(module.__name__, {})  # an import hook may rewrite the caller's copy alone
    functions = {}
    for place, value in _members(module, names):
        if inspect.isfunction(value) and _is_at_home(place, value):
            functions[place] = fingerprint(value.__code__)
    return ModuleCode(module.__name__, functions)
