"""cloudpickle, with what it gets wrong for a user's code put right."""

import copyreg
import enum
import functools
import importlib
import inspect
import itertools
import sys
import types
from collections.abc import Callable
from typing import IO, Any

import cloudpickle
import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.basics.sent_classes import ClassUpdatingUnpickler
from cardsim_parallel.parallel.array_pickling import (
    SharedMemory,
    can_be_a_view,
    masked_recipe,
    memmap_recipe,
    strided_recipe,
)
from cardsim_parallel.parallel.numba_pickling import (
    numba_recipe,
    overloads_to_send,
    register_overloads,
)
from cardsim_parallel.parallel.pickling import (
    Originals,
    cached_property_recipe,
    is_code,
    is_sent_whole,
    keep_slots,
)
from cardsim_parallel.usercode.instructions import read_by_class_bodies
from cardsim_parallel.usercode.kinds import CACHED_FUNCTION, is_from, own_dict
from cardsim_parallel.usercode.module_generators import Home, module_generators
from cardsim_parallel.usercode.modules import Place
from cardsim_parallel.usercode.numba_objects import is_numba_code
from cardsim_parallel.usercode.ownership import is_users
from cardsim_parallel.usercode.parts import SCALARS, global_generators
from cardsim_parallel.usercode.reach import MISSING, Reach, Variable
from cardsim_parallel.usercode.watched_compiled import start_and_step


class Receiver:
    """What a worker has already, and what else must travel to it.

    Attributes:
        places: Of the objects that its modules hold by now, by their ids.
        arrays: The contiguous arrays among those.
        named_in_texts: Globals that travel with a function, though only its strings name them.
        left_behind: The ids of values that `setup` will make again. None takes their place.
        originals: The classes and functions that have been pickled whole.
    """

    def __init__(self, same_machine: bool) -> None:
        self.same_machine = same_machine
        self.places: dict[int, Place] = {}
        self.arrays = SharedMemory()
        self.named_in_texts: list[Variable] = []
        self.left_behind: set[int] = set()
        self.originals: Originals = {}
        self._placed_arrays: list[Array] = []

    def add(self, place: Place, value: object) -> None:
        """Note that the worker has this value at this place, so that it is not sent again."""
        self.places.setdefault(id(value), place)
        if not isinstance(value, np.ndarray) or not can_be_a_view(value):
            return
        if value.flags.forc and not self.is_view(value):
            self._placed_arrays.append(value)
            self.arrays = SharedMemory(self._placed_arrays)

    def is_view(self, value: object) -> bool:
        """Tell whether it is a view of an array that the worker has."""
        if not isinstance(value, np.ndarray) or not can_be_a_view(value):
            return False
        return self.arrays.recipe(value) is not None


def dump_work(value: object, file: IO[bytes], receiver: Receiver) -> None:
    """Pickle a value for `WorkUnpickler`. Which arrays overlap shows only once all are met."""
    start = file.tell()
    pickler = _WorkPickler(file, receiver, SharedMemory())
    pickler.dump(value)
    overlaps = SharedMemory.of_overlaps(pickler.arrays)
    if overlaps:
        file.seek(start)
        file.truncate()
        _WorkPickler(file, receiver, overlaps).dump(value)


class _WorkPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """It notes in `arrays` those that it has met, and that could be sent as views."""

    def __init__(self, file: IO[bytes], receiver: Receiver, overlaps: SharedMemory) -> None:
        super().__init__(file)
        self.arrays: list[Array] = []
        self._receiver = receiver
        self._places = receiver.places
        self._overlaps = overlaps
        self._kept_apart: dict[int, object] = {}  # by id: what is never sent as a view
        self._sets: dict[int, tuple[object, list[Any]]] = {}  # by id: each, and its sorted members
        self._cells: dict[int, types.CellType] = {}
        # After `from random import random`, each worker would get a copy of the caller's state.
        self._generators: dict[int, Any] = {}
        for name, generator in global_generators().items():
            self._generators[id(generator)] = _global_generator, (name,)
        for home, generator in module_generators().items():
            if not is_users(sys.modules[home.module]):
                self._generators[id(generator)] = _module_generator, (home,)

    def persistent_id(self, value: Any) -> Any:
        """Refer to a value that the worker has already, or spell out a set; or give None."""
        kind = type(value)
        if kind is int:  # this runs for every object, and most of a large graph's are these
            return None
        if id(value) in self._places:
            return "module", *self._places[id(value)]
        is_set = kind is set or kind is frozenset
        if is_set and _is_plain(value) and not _is_numbers(value):
            # A set's order depends on how it was filled, and ours on this process's hash seed.
            if id(value) not in self._sets:
                self._sets[id(value)] = value, sorted(value, key=_spelling)
            _, members = self._sets[id(value)]
            return kind.__name__, members
        return None

    def reducer_override(self, value: Any) -> Any:
        recipe = self._recipe(value)
        is_copied = recipe is not NotImplemented and id(value) not in self._receiver.left_behind
        if is_copied and is_code(value):
            self._receiver.originals[id(value)] = value
        return recipe

    def _recipe(self, value: Any) -> Any:
        recipe = self._own_recipe(value)
        if recipe is not None:
            return recipe
        recipe = super().reducer_override(value)
        if type(value) is types.FunctionType and type(recipe) is tuple:
            return self._function_recipe(value, recipe)
        if isinstance(value, type) and type(recipe) is tuple:
            keep_slots(value, recipe)
        return recipe

    def _own_recipe(self, value: Any) -> Any:
        """Say how to make a value that cloudpickle would get wrong; or give None."""
        kind = type(value)
        if id(value) in self._receiver.left_behind:
            return _nothing, ()
        if id(value) in self._generators:
            return self._generators[id(value)]
        if isinstance(value, np.ndarray):
            return self._array_recipe(value)
        if kind is CACHED_FUNCTION and is_sent_whole(value):  # its name means nothing to a worker
            return _cached, (value.__wrapped__, value.cache_parameters())
        if _is_named_wrapper(value):  # likewise, as under another library's cache
            return _attributes_recipe(value)
        if kind is types.FunctionType and _is_single_dispatch(value) and is_sent_whole(value):
            return _single_dispatch_recipe(value)
        if kind is functools.cached_property:
            return cached_property_recipe(value)
        if kind is itertools.count:  # which does not pickle from Python 3.14 on
            return itertools.count, start_and_step(value)
        if is_numba_code(value):
            return numba_recipe(value)
        if is_from(value, "pandas", "DataFrame") or is_from(value, "pandas", "Series"):
            # They share memory only until one is written to, and a copy would not know that.
            for reached in Reach(value, quick=True).objects:
                self._kept_apart[id(reached)] = reached
        elif is_from(value, "scipy.stats", "Normal") or is_from(value, "scipy.stats", "Logistic"):
            # Unpickling calls `Normal()`, which makes a standard normal whatever its parameters.
            return _attributes_recipe(value)
        return None

    def _array_recipe(self, array: Array) -> Any:
        if type(array) is getattr(sys.modules.get("numpy.ma"), "MaskedArray", None):
            return masked_recipe(array)
        recipe = memmap_recipe(array, self._receiver.same_machine)
        if recipe or not can_be_a_view(array) or self._overlaps.is_whole(array):
            return recipe
        if id(array) not in self._kept_apart:
            recipe = self._receiver.arrays.recipe(array) or self._overlaps.recipe(array)
            if recipe is None:
                self.arrays.append(array)
        return recipe or strided_recipe(array)

    def _function_recipe(self, function: types.FunctionType, recipe: tuple[Any, ...]) -> Any:
        """Complete cloudpickle's recipe for a function that is sent whole."""
        make, arguments, state, list_items, dict_items, set_state = recipe
        if function.__closure__:
            # Let functions share their cells again, since cloudpickle gives each its own.
            *others, empty_cells = arguments
            shared = []
            for cell, empty in zip(function.__closure__, empty_cells, strict=True):
                shared.append(self._cells.setdefault(id(cell), empty))
            arguments = (*others, tuple(shared))
        named = {}  # the globals that cloudpickle overlooks
        for name in read_by_class_bodies(function.__code__):
            if name in function.__globals__:
                named[name] = function.__globals__[name]
        for variable in self._receiver.named_in_texts:
            if variable.holder is function.__globals__:
                named[variable.name] = variable.get()
        whole_state = (set_state, state, named, overloads_to_send(function))
        return make, arguments, whole_state, list_items, dict_items, _set_function_state


class WorkUnpickler(ClassUpdatingUnpickler):
    def __init__(self, file: IO[bytes], homeless: dict[Place, Any]) -> None:
        """`homeless` has the values of modules that this machine lacks."""
        super().__init__(file)
        self._homeless = homeless
        self._sets: dict[int, Any] = {}  # by the id of their lists, which pickle keeps alive

    def persistent_load(self, reference: Any) -> Any:
        kind, *details = reference
        if kind == "module":
            place = Place(*details)
            value = self._homeless.get(place, place.get())
            if value is MISSING:
                raise ImportError(f"a worker cannot import {place.name} from {place.module}")
            return value
        (members,) = details
        if kind == "set":
            return self._sets.setdefault(id(members), set(members))
        return self._sets.setdefault(id(members), frozenset(members))


def _attributes_recipe(value: Any) -> Any:
    """Say how to make a bare object of the value's class, and give it the same attributes."""
    make_bare = vars(copyreg)["_reconstructor"]
    return make_bare, (type(value), object, None), own_dict(value)


def _single_dispatch_recipe(function: Any) -> Any:
    """Say how to make a `singledispatch` function, and register its implementations again."""
    arguments = (function.__wrapped__,)
    state = dict(function.registry)
    list_items = None
    dict_items = None
    return functools.singledispatch, arguments, state, list_items, dict_items, _register


def _set_function_state(function: types.FunctionType, whole_state: tuple[Any, ...]) -> None:
    set_state, state, named, overloads = whole_state
    set_state(function, state)
    function.__globals__.update(named)
    register_overloads(function, overloads)


def _nothing() -> None:
    return None


def _is_named_wrapper(value: Any) -> bool:
    """Tell whether it wraps a script's function, and would be pickled by that function's name."""
    if isinstance(value, types.FunctionType) or "__wrapped__" not in (own_dict(value) or {}):
        return False
    reduce = getattr(type(value), "__reduce__", None)
    return inspect.isfunction(reduce) and is_sent_whole(value) and isinstance(reduce(value), str)


def _is_single_dispatch(function: types.FunctionType) -> bool:
    return function.__code__.co_qualname == "singledispatch.<locals>.wrapper"


def _register(function: Any, registry: dict[type, Any]) -> None:
    for kind, implementation in registry.items():
        function.register(kind, implementation)


def _module_generator(home: Home) -> Any:
    importlib.import_module(home.module)
    return home.get()


def _is_plain(value: Any) -> bool:
    """Tell whether it is a scalar, a string or an enum's member, or tuples and sets of those."""
    if isinstance(value, tuple | set | frozenset):
        return all(map(_is_plain, value))
    return type(value) in SCALARS or isinstance(value, str | enum.Enum)


def _is_numbers(value: Any) -> bool:
    """Tell whether they are all numbers, whose hashes are the same in every process."""
    if isinstance(value, tuple | set | frozenset):
        return all(map(_is_numbers, value))
    return type(value) in (bool, int, float)


def _spelling(member: Any) -> tuple[int, Any]:
    """Give a key that sorts plain values of any kinds, alike in every process."""
    if type(member) is int:
        return 0, member
    if isinstance(member, tuple):
        return 1, list(map(_spelling, member))
    if isinstance(member, frozenset):
        return 2, sorted(map(_spelling, member))
    return 3, repr(member)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _global_generator(name: str) -> Any:
    return global_generators()[name]
