"""The objects that a user's code can reach, and the name by which it reaches each.

A fingerprint describes values (see `parts.py`). This finds the very objects that hold them.
"""

import contextlib
import enum
import functools
import gc
import importlib
import importlib.util
import inspect
import sys
import types
from collections import deque
from collections.abc import Collection, Container, Iterable, Iterator, Set
from typing import Any, TypeAlias

import numpy as np

from cardsim_parallel.usercode.instructions import names_in
from cardsim_parallel.usercode.kinds import (
    CACHED_FUNCTION,
    WEAK_DICTS,
    is_from,
    is_immutable,
    is_resource,
    own_dict,
    slots_of,
)
from cardsim_parallel.usercode.numba_objects import code_within, is_numba_code, numba_fields
from cardsim_parallel.usercode.ownership import in_library, is_users, is_users_class
from cardsim_parallel.usercode.parts import class_members, is_generator_class, resolved
from cardsim_parallel.usercode.plain_data import by_kind, plain_containers, united
from cardsim_parallel.usercode.tensors import as_large_array, gradient_of, is_tensor
from cardsim_parallel.usercode.texts import names_within

MISSING: Any = object()
QUICK_SEARCH = 2000  # objects of data behind any one variable
FEW_ITEMS = 100  # a longer collection of strings is data, and not formulas
BULK_GROUP = 256  # containers, which are all compared if any has once changed
DEEPEST_TEXT = 6  # within collections
_PLAIN_HOLDERS = (list, tuple, dict, set, types.SimpleNamespace, functools.partial)
# The step that leads to a member, such as ".size" or "[3]", and the member. None ends a name.
Member: TypeAlias = tuple[str | None, Any]


class Variable:
    """A global, a variable of a closure, or a parameter's default."""

    def __init__(self, name: str, holder: dict[str, Any] | types.CellType, key: str = "") -> None:
        self.name, self.holder, self.key = name, holder, key

    def get(self) -> Any:
        if isinstance(self.holder, dict):
            return self.holder.get(self.key, MISSING)
        try:
            return self.holder.cell_contents
        except ValueError:  # not yet assigned
            return MISSING

    def set(self, value: Any) -> None:
        if isinstance(self.holder, dict) and value is MISSING:
            self.holder.pop(self.key, None)
        elif isinstance(self.holder, dict):
            self.holder[self.key] = value
        elif value is MISSING:
            del self.holder.cell_contents
        else:
            self.holder.cell_contents = value


_CODE = (Variable, type, types.FunctionType, types.MethodType, types.ModuleType, CACHED_FUNCTION)


class Reach:
    """A user's functions, classes and modules are followed; those of libraries are not.

    Attributes:
        objects: All that were found, nearest first. Numbers and the like are left out.
        bulk: The dicts and lists of large plain data, in groups of one kind. They are not among
            the `objects`, and are named after what holds all of them.
        names: The globals and attributes that the user's code mentions.
        assigned: Those that it assigns to.
        assigned_into: The captured variables whose items it assigns to.
        awaited: The modules that it may import, and that have not been imported yet.
        named_in_texts: The globals that only its strings name, as a formula does.
    """

    def __init__(
        self,
        root: object,
        known: "Reach | None" = None,
        quick: bool = False,
        names: Iterable[str] = (),
        left_out_modules: Container[str] | None = None,
    ) -> None:
        """Find all that a value reaches.

        Args:
            root: The value.
            known: Has found objects to pass over.
            quick: Look for code. That leaves out most of large data, and imports nothing.
            names: Those by which other code may use the modules that are found.
            left_out_modules: For `narrowed`, which goes neither into these imports, nor into
                strings, tensors, weak dicts or structured arrays.
        """
        self.objects: list[Any] = []
        self.names = set(names)
        self.assigned: set[str] = set()
        self.assigned_into: set[str] = set()
        self.awaited: set[str] = set()
        self.named_in_texts: list[Variable] = []
        self.bulk: list[list[Any]] = []
        self._bulk_ids: set[int] = set()
        self._known = known
        self._quick = quick
        self._is_narrow = left_out_modules is not None
        self._left_out_modules = left_out_modules or ()
        self._parents: dict[int, Any] = {}
        self._variables: dict[tuple[int, str], Variable] = {}
        self._steps: dict[int, dict[int, str | None]] = {}
        self._room: dict[int, list[int]] = {}  # in a quick search; shared by a variable's objects
        self._texts: set[str] = set()
        self._functions: dict[int, types.FunctionType] = {}  # one for each set of globals
        self._add([root], parent=None)
        searched = 0
        while searched < len(self.objects):
            value = self.objects[searched]
            members = self._values_in(value)
            if quick or len(members) <= FEW_ITEMS or not self._add_in_bulk(members, value):
                self._add(members, value)
            searched += 1
            if searched == len(self.objects) and self.names:
                # Code that was found after a module may mention more of that module.
                for module in [x for x in self.objects if isinstance(x, types.ModuleType)]:
                    self._add(self._values_in(module), module)
            if searched == len(self.objects) and not self._is_narrow:
                self._add_named_in_texts()

    def __contains__(self, identity: object) -> bool:
        if identity in self._parents or identity in self._bulk_ids:
            return True
        return self._known is not None and identity in self._known

    def narrowed(self, left_out_modules: Container[str]) -> "Reach":
        """Search again from the same root, only as far as the numbering of generators does."""
        return Reach(self.objects[0], self._known, left_out_modules=left_out_modules)

    def has_found(self, value: object) -> bool:
        return id(value) in self._parents or id(value) in self._bulk_ids

    def shares_bulk_with(self, other: "Reach") -> bool:
        """Tell whether it has found any of the other's bulk."""
        is_apart = other._bulk_ids.isdisjoint
        return not (is_apart(self._parents) and is_apart(self._bulk_ids))

    def values_named_in_texts(self) -> dict[str, Any]:
        return {variable.name: variable.get() for variable in self.named_in_texts}

    def names_of(self, module: types.ModuleType) -> set[str]:
        """Give the names by which the code may use a module. With `getattr`, that is any."""
        if self.names.isdisjoint(("getattr", "vars", "__dict__")) or module.__name__ == "__main__":
            return self.names
        return self.names | {name for name in vars(module) if not name.startswith("_")}

    def holders(self, value: object) -> list[Any]:
        """Give the value, what holds it, and so on, as far as the nearest variable."""
        chain = [value]
        while not isinstance(value, Variable) and self._parents[id(value)] is not None:
            value = self._parents[id(value)]
            chain.append(value)
        return chain

    def name_of(self, value: object, root: str) -> str:
        """Name a value, as `model.weights[3]`. The name stops short of a library's inside."""
        parent, *chain = reversed(self.holders(value))
        name = parent.name if isinstance(parent, Variable) else root
        for child in chain:
            if id(parent) not in self._steps:
                members = reversed(list(self._members(parent)))
                self._steps[id(parent)] = {id(member): step for step, member in members}
            step = self._steps[id(parent)].get(id(child))
            if step is None:
                break
            name, parent = name + step, child
        return name

    def _add(self, values: Any, parent: object) -> None:
        takes_texts = None
        for value in values:
            if type(value) is str:
                if takes_texts is None:
                    takes_texts = self._is_users_data(parent)
                if takes_texts:
                    self._texts.add(value)
            elif not is_immutable(type(value)) and value is not MISSING and id(value) not in self:
                if self._quick and not self._has_room_for(value, parent):
                    continue
                self._parents[id(value)] = parent
                self.objects.append(value)

    def _add_in_bulk(self, members: Collection[Any], parent: object) -> bool:
        """Add all that these members hold, if that is large plain data. Returns whether it was."""
        plain = plain_containers(members, self._all_ids())
        if plain is None:
            return False
        containers, ids = plain
        self._bulk_ids = united(self._bulk_ids, ids)
        found = by_kind(containers)
        for kind in (dict, list):
            of_kind = found.get(kind, [])
            for start in range(0, len(of_kind), BULK_GROUP):
                group = of_kind[start : start + BULK_GROUP]
                self.bulk.append(group)
                self._parents[id(group)] = parent
        for members in found.get(set, []):  # each is watched by itself, for the sake of its order
            self._parents[id(members)] = parent
            self.objects.append(members)
        return True

    def _all_ids(self) -> list[Set[int]]:
        """Give those of all that it has found, or is to pass over."""
        known = self._known._all_ids() if self._known else []
        return [self._parents.keys(), self._bulk_ids, *known]

    def _is_users_data(self, holder: object) -> bool:
        """Tell whether its strings are the user's own, and not such as a library's docstrings."""
        for _ in range(DEEPEST_TEXT):
            if holder is None or isinstance(holder, Variable | type):
                return True
            if not isinstance(holder, _PLAIN_HOLDERS) and not is_users_class(type(holder)):
                return False
            holder = self._parents[id(holder)]
        return False

    def _add_named_in_texts(self) -> None:
        """Add the globals that strings name. Any of the user's functions may pass a string on."""
        if not self._functions:
            return
        names = sorted(names_within(self._texts, self.names))
        for function in list(self._functions.values()):
            namespace = function.__globals__
            for name in names:
                if name in namespace and (id(namespace), name) not in self._variables:
                    variable = self._variable(name, namespace, name)
                    self.named_in_texts.append(variable)
                    self.names.add(name)
                    self._add([variable], function)

    def _has_room_for(self, value: object, parent: object) -> bool:
        room = self._room.get(id(parent))
        if room is None or isinstance(value, _CODE) or is_numba_code(value):
            room = [QUICK_SEARCH]
        elif not room[0]:
            return False
        room[0] -= 1
        self._room[id(value)] = room
        return True

    def _values_in(self, value: Any) -> Any:
        """List the members without their steps, which are slow to spell for a large collection."""
        kind = type(value)
        if kind is dict:
            items = [*value.values(), *value]
        elif kind in (list, tuple, set, frozenset):
            items = value
        elif kind is np.ndarray and value.dtype == object:
            items = value.ravel().tolist()
        else:
            return [member for _, member in self._members(value)]
        if self._quick and len(items) > QUICK_SEARCH:
            one_of_each = dict(zip(map(type, items), items, strict=True)).values()
            if not any(map(callable, one_of_each)):
                return list(one_of_each)
            return [*one_of_each, *filter(callable, items)]
        if len(items) > FEW_ITEMS and all(map(is_immutable, set(map(type, items)))):
            return ()
        return items

    def _members(self, value: Any) -> Iterator[Member]:
        if isinstance(value, Variable):
            yield "", value.get()
        elif isinstance(value, types.FunctionType):
            yield from self._function_members(value)
        elif isinstance(value, types.MethodType):
            yield from (("", value.__self__), ("", value.__func__))
        elif isinstance(value, types.ModuleType):
            if not is_users(value):
                return
            for name in sorted(self.names_of(value)):
                if name in vars(value) or name in self.assigned:
                    yield "", self._variable(f"{value.__name__}.{name}", vars(value), name)
        elif is_numba_code(value):
            yield from (("", code) for code in code_within(value))
        elif isinstance(value, type):
            yield from _class_members(value)
            if not self._is_narrow and is_users_class(type(value)):
                yield None, type(value)  # its metaclass, which may keep its instances
        elif isinstance(value, CACHED_FUNCTION):
            yield "", value.__wrapped__
        elif is_from(value, "pandas.core.generic", "NDFrame"):
            yield from ((None, block.values) for block in value._mgr.blocks)
        elif isinstance(value, WEAK_DICTS) and not self._is_narrow:
            yield from ((None, member) for item in list(value.items()) for member in item)
        elif is_generator_class(type(value)) or is_resource(value):
            return
        else:
            if not self._is_narrow:
                yield from _hidden_members(value, self._quick)
            yield from _object_members(value)

    def _function_members(self, function: types.FunctionType) -> Iterator[Member]:
        code = function.__code__
        by_user = not in_library(code.co_filename)
        if not by_user and "<locals>" not in code.co_qualname:
            return  # but a function that a library made for the user holds the user's values
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if by_user or not is_cache_name(name):
                yield "", self._variable(name, cell)
        parameters = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(parameters, reversed(function.__defaults__ or ()), strict=False))
        for name, default in (defaults | (function.__kwdefaults__ or {})).items():
            yield (
                "",
                self._variables.setdefault(
                    (id(function), name), Variable(name, {name: default}, name)
                ),
            )
        if not by_user:
            return
        names = names_in(code)
        self.names |= names.every
        self.assigned |= names.assigned
        self.assigned_into |= names.assigned_into
        self._texts |= names.texts
        self._functions.setdefault(id(function.__globals__), function)
        for name in names.globals:
            if name in function.__globals__ or name in names.assigned:
                yield "", self._variable(name, function.__globals__, name)
        yield from ((f".{name}", member) for name, member in vars(function).items())
        is_method = "." in code.co_qualname.rpartition("<locals>.")[2]  # and may never be called
        if not self._is_narrow:
            for name in _other_imports(function):
                if name in sys.modules:
                    yield None, sys.modules[name]
                else:
                    self.awaited.add(name)
        for name in names.imported:
            if name in names.always_imported and not self._quick and not is_method:
                _import_if_users(name)  # now, since the body may change it as soon as it has it
            for module in (name.partition(".")[0], name):
                if module not in sys.modules:
                    self.awaited.add(module)
                elif module not in self._left_out_modules:
                    yield None, sys.modules[module]

    def _variable(self, name: str, holder: Any, key: str = "") -> Variable:
        if key and key in holder:
            resolved(holder, key)
        return self._variables.setdefault((id(holder), key), Variable(name, holder, key))


def attributes_of(value: Any) -> dict[str, Any]:
    """Give the attributes that an object stores, in its `__dict__` or its slots."""
    found = dict(own_dict(value) or {})
    for name, slot in slots_of(type(value)).items():
        with contextlib.suppress(AttributeError):  # not yet assigned
            found[name] = slot.__get__(value)
    for name in numba_fields(value):
        found[name] = getattr(value, name)
    return found


def is_cache_name(name: object) -> bool:
    """Tell whether a library's attribute is a cache. The second is that of `np.vectorize`."""
    return "cache" in str(name).lower() or name == "_ufunc"


def _class_members(kind: type) -> Iterator[Member]:
    if is_users_class(kind):
        yield from (("", base) for base in kind.__bases__)
        for name, member in class_members(kind).items():
            if not (issubclass(kind, enum.Enum) and name.startswith("_")):
                yield f".{name}", member


def _hidden_members(value: Any, quick: bool) -> Iterator[Member]:
    """Yield what an array or a tensor holds where no attribute shows it."""
    if is_tensor(value):
        yield ".grad", gradient_of(value)
        if not quick:
            yield None, as_large_array(value)
    elif is_from(value, "numpy.ma", "MaskedArray") and value is not np.ma.masked:
        _ = value.fill_value  # it is made when it is first read, which must not seem a change
    if isinstance(value, np.ndarray) and value.dtype.names and value.dtype.hasobject:
        yield from ((None, item) for item in _objects_in_fields(np.asarray(value)))


def _objects_in_fields(array: np.ndarray[Any, Any]) -> Iterator[Any]:
    if array.dtype == object:
        yield from array.flat
    for name in array.dtype.names or ():
        yield from _objects_in_fields(array[name])


def _object_members(value: Any) -> Iterator[Member]:
    by_user, attributes = is_users_class(type(value)), attributes_of(value)
    if by_user:
        yield "", type(value)
    for name, member in attributes.items():
        if by_user or not str(name).startswith("_"):
            yield f".{name}", member
        elif not is_cache_name(name):
            yield None, member
    if isinstance(value, dict) or is_from(value, "numba.typed", "Dict"):
        yield from ((f"[{key!r}]", item) for key, item in value.items())
        yield from ((None, key) for key in value)
    elif isinstance(value, list | tuple | deque) or is_from(value, "numba.typed", "List"):
        yield from ((f"[{place}]", item) for place, item in enumerate(value))
    elif isinstance(value, np.ndarray):
        yield from ((None, item) for item in (value.flat if value.dtype == object else ()))
    elif isinstance(value, np.void):
        yield None, value.base
    elif isinstance(value, functools.partial):
        yield "", value.func
        yield from ((f".args[{place}]", item) for place, item in enumerate(value.args))
        yield from ((f".keywords[{key!r}]", item) for key, item in value.keywords.items())
    else:  # what compiled code holds for it: a set's members, an iterator's list, a method's object
        listed = {id(own_dict(value)), id(type(value)), *map(id, attributes.values())}
        yield from ((None, held) for held in gc.get_referents(value) if id(held) not in listed)


def _other_imports(function: types.FunctionType) -> set[str]:
    """Name the modules that it may import by a relative name, by `from`, or by `import_module`."""
    names = names_in(function.__code__)
    found = set()
    for module, members in names.imported_from:
        with contextlib.suppress(ImportError, ValueError):  # it is in no package
            whole = importlib.util.resolve_name(module, function.__globals__.get("__package__"))
            found |= {whole, *(f"{whole}.{member}" for member in members)}
    if not names.every.isdisjoint(("import_module", "__import__")):
        found |= names.texts
    return found


def _import_if_users(name: str) -> None:
    with contextlib.suppress(Exception):  # the body will meet the same error, and report it
        spec = importlib.util.find_spec(name.partition(".")[0])
        if spec and spec.has_location and not in_library(str(spec.origin)):
            importlib.import_module(name)


def users_functions(reach: Reach) -> list[types.FunctionType]:
    functions = filter(inspect.isfunction, reach.objects)
    return [x for x in functions if not in_library(x.__code__.co_filename)]
