"""Sending a user's code to a worker, so that it arrives as the same program."""

import contextlib
import copyreg
import enum
import functools
import inspect
import io
import pickle
import sys
import types
from collections.abc import Callable
from typing import IO, Any

import cloudpickle
import numpy as np

from cardsim_parallel.errors import InputError
from cardsim_parallel.parallel.pickling import SENT_WHOLE
from cardsim_parallel.usercode.fingerprint import fingerprint
from cardsim_parallel.usercode.frozen import recompile_outdated
from cardsim_parallel.usercode.kinds import (
    CACHED_FUNCTION,
    is_immutable,
    is_iterator,
    is_resource,
    mapped_file,
    numba_fields,
    numba_function,
)
from cardsim_parallel.usercode.modules import Place, goes_by_attribute, module_states
from cardsim_parallel.usercode.parts import SCALARS, global_generators
from cardsim_parallel.usercode.reach import MISSING, Reach

# In place of a value's fingerprint: it is another name for an object that was sent before; or only
# its class is sent, and its attributes follow.
_ALIAS, _BY_ATTRIBUTE = "alias", "by attribute"

_compiled_versions: dict[str, str] = {}  # in a worker: the fingerprint of each numba function


def send(work: object, users_code: object, file: IO[bytes], same_machine: bool) -> None:
    """Write the work for `receive`, after the state of the user's modules that it needs."""
    if users_code is None:
        pickle.dump(None, file)
        cloudpickle.dump(work, file)
        return
    reach = Reach(users_code, quick=True)
    codes, values = module_states(reach)
    pickle.dump(codes, file)
    places: dict[int, Place] = {}  # of the objects that the worker has by then, by their ids
    for place, value in values.items():
        # Each stands alone, so that a worker which has the same value need not load it.
        with contextlib.suppress(Exception):  # then the worker keeps what its import gave it
            is_alias = id(value) in places
            pickled = io.BytesIO()
            if goes_by_attribute(place, value) and not is_alias:
                cloudpickle.dump(type(value), pickled)
                wanted = _BY_ATTRIBUTE
            else:
                _WorkPickler(pickled, same_machine, places).dump(value)
                wanted = _ALIAS if is_alias else fingerprint(value)
            pickle.dump((place, wanted, pickled.tell()), file)
            file.write(pickled.getbuffer())
            if not is_immutable(type(value)) and not inspect.isroutine(value):
                places.setdefault(id(value), place)
    pickle.dump(None, file)
    try:
        _WorkPickler(file, same_machine, places).dump((work, users_code))
    except OSError:
        raise
    except Exception as error:
        raise InputError(
            f"{_culprit(users_code)} cannot be sent to other processes ({error}); "
            "create such objects inside the function, or use workers=1"
        ) from error


def receive(file: IO[bytes]) -> Any:
    codes = pickle.load(file)
    if codes is None:
        return pickle.load(file)
    for code in codes:
        code.load()
    homeless: dict[Place, Any] = {}  # values of modules that another machine lacks
    while heading := pickle.load(file):
        place, wanted, size = heading
        end = file.tell() + size
        if wanted in (_ALIAS, _BY_ATTRIBUTE) or fingerprint(place.get()) != wanted:
            with contextlib.suppress(ImportError):
                value = _WorkUnpickler(file, homeless).load()
                if place.module not in sys.modules:
                    homeless[place] = value
                elif wanted == _ALIAS:
                    place.bind(value)
                elif wanted == _BY_ATTRIBUTE:
                    if type(place.get()) is not value:
                        place.bind(object.__new__(value))
                else:
                    place.set(value)
        file.seek(end)
    work, users_code = _WorkUnpickler(file, homeless).load()
    recompile_outdated(Reach(users_code, quick=True))
    return work


class _WorkPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle, with what it gets wrong for a user's code put right."""

    def __init__(self, file: IO[bytes], same_machine: bool, places: dict[int, Place]) -> None:
        super().__init__(file)
        self._same_machine = same_machine
        self._places = places
        self._sets: dict[int, tuple[object, list[Any]]] = {}
        self._cells: dict[int, types.CellType] = {}
        self._generators = {id(x): name for name, x in global_generators().items()}

    def persistent_id(self, value: Any) -> Any:
        if id(value) in self._places:
            return "module", *self._places[id(value)]
        if type(value) in (set, frozenset) and _is_plain(value) and not _is_numbers(value):
            # A set's order depends on how it was filled, and ours on this process's hash seed.
            if id(value) not in self._sets:
                self._sets[id(value)] = value, sorted(value, key=_spelling)
            return type(value).__name__, self._sets[id(value)][1]
        return None

    def reducer_override(self, value: Any) -> Any:
        # After `from random import random`, each worker would get a copy of the caller's state.
        if id(value) in self._generators:
            return _global_generator, (self._generators[id(value)],)
        # A script's `@functools.cache` function would go by a name that workers lack.
        if type(value) is CACHED_FUNCTION and (
            value.__module__ in SENT_WHOLE or "<" in getattr(value, "__qualname__", "<")
        ):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is functools.cached_property:  # which holds a lock, before Python 3.12
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if type(value).__module__ == "scipy.stats._new_distributions":
            # Unpickling calls `Normal()`, which makes a standard normal whatever its parameters.
            return vars(copyreg)["_reconstructor"], (type(value), object, None), vars(value)
        if isinstance(value, np.ndarray) and (mapped := self._reopened(value)):
            return mapped
        if numba_function(value) is value and value is not None:
            return _compiled, (type(value), value._reduce_states(), fingerprint(value))
        recipe = super().reducer_override(value)
        if type(value) is types.FunctionType and value.__closure__ and type(recipe) is tuple:
            return self._with_shared_cells(value.__closure__, *recipe)
        return recipe

    def _with_shared_cells(
        self, cells: tuple[types.CellType, ...], make: Any, arguments: Any, *rest: Any
    ) -> Any:
        """Let functions share their cells again, since cloudpickle gives each its own."""
        *others, empty = arguments
        shared = [self._cells.setdefault(id(x), new) for x, new in zip(cells, empty, strict=True)]
        return make, (*others, tuple(shared)), *rest

    def _reopened(self, array: np.ndarray[Any, Any]) -> Any:
        """Send a memmap by its path, or writes would be lost. A cluster gets a copy to read."""
        whole = mapped_file(array)
        if whole is None or whole.mode == "c" or not whole.filename or not array.size:
            return None
        if whole.mode == "r" and not self._same_machine:
            return None
        mode = "r" if whole.mode == "r" else "r+"
        layout = array.shape, array.dtype, array.ctypes.data - whole.ctypes.data, array.strides
        return _mapped, (
            str(whole.filename),
            mode,
            whole.offset,
            whole.nbytes,
            type(array),
            *layout,
        )


class _WorkUnpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], homeless: dict[Place, Any]) -> None:
        super().__init__(file)
        self._homeless = homeless
        self._sets: dict[int, Any] = {}  # by the id of their lists, which pickle keeps alive

    def persistent_load(self, reference: Any) -> Any:
        kind, *details = reference
        if kind == "module":
            place = Place(*details)
            if (value := self._homeless.get(place, place.get())) is MISSING:
                raise ImportError(f"a worker cannot import {place.name} from {place.module}")
            return value
        (members,) = details
        return self._sets.setdefault(id(members), (set if kind == "set" else frozenset)(members))


def _is_plain(value: Any) -> bool:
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
    if isinstance(member, tuple | frozenset):
        inner = list(map(_spelling, member))
        return (1, inner) if isinstance(member, tuple) else (2, sorted(inner))
    return 3, repr(member)


def _culprit(users_code: object) -> str:
    reach = Reach(users_code)
    for value in reach.objects:
        if is_resource(value) or is_iterator(value) or numba_fields(value):
            try:
                cloudpickle.dumps(value)
            except Exception:
                return f"`{reach.name_of(value, 'argument')}`"
    return "the work"


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _global_generator(name: str) -> Any:
    return global_generators()[name]


def _compiled(kind: Any, state: dict[str, Any], version: str) -> Any:
    """Reuse a numba function's machine code in a warm worker, until its globals change."""
    if _compiled_versions.get(state["uuid"], version) != version:
        with contextlib.suppress(KeyError, ValueError):
            kind._recent.remove(kind._memo.pop(state["uuid"]))
    _compiled_versions[state["uuid"]] = version
    return kind._rebuild(**state)


def _mapped(
    path: str, mode: Any, start: int, size: int, kind: type, shape: Any, dtype: Any, *place: Any
) -> Any:
    try:
        whole = np.memmap(path, np.uint8, mode, start, size)
    except OSError as error:
        raise InputError(
            f"a worker cannot open the memmap {path} ({error.strerror}); put it on a disk that "
            'all of them share, or open it with mode="r", and they are sent a copy'
        ) from None
    array: Any = np.ndarray.__new__(kind, shape, dtype, whole, *place)
    if isinstance(array, np.memmap):
        vars(array).update(vars(whole))  # so that `flush` works
    return array
