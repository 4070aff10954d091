"""The kinds of object that an iteration can change: how to see a change, and how to undo it.

Each watches one object, and not what that object holds, which has a watcher of its own.
"""

import array
import gc
import inspect
import io
import operator
import pickle
import time
import types
from collections import OrderedDict, deque
from collections.abc import Collection
from typing import Any

import numpy as np

from cardsim_parallel.usercode.kinds import is_immutable, own_dict, slots_of
from cardsim_parallel.usercode.numba_objects import numba_fields
from cardsim_parallel.usercode.ownership import is_users_class
from cardsim_parallel.usercode.parts import GENERATORS, is_generator_class
from cardsim_parallel.usercode.reach import MISSING, Variable, attributes_of, is_cache_name

FEW_CACHED_VALUES = 64  # a larger cache is listed only as often as time allows
PLAY_PER_LISTING = 100  # times as long as that takes


class Watched:
    """An object, and the state that it had at first."""

    __slots__ = ("saved", "value")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.saved = self.read()

    def read(self) -> Any:
        """Give its state now."""
        raise NotImplementedError

    def write(self, state: Any) -> None:
        """Give it a state that was read before."""
        raise NotImplementedError

    def changed(self) -> bool:
        return bool(self.read() != self.saved)

    def restore(self) -> None:
        self.write(self.saved)

    def size(self) -> int:
        """Roughly how long a full check takes, in comparisons of two list items."""
        return 500

    def comparable(self) -> Any:
        """Give a live object that equals `saved` until there is a change, or None."""
        return None

    def replace(self, old: object, new: object) -> bool:
        """Put `new` wherever its first state has `old`. Returns whether there was such a place."""
        if type(self.saved) is list:
            members = list(enumerate(self.saved))
        elif type(self.saved) is dict:
            members = list(self.saved.items())
        else:
            return False
        places = [place for place, member in members if member is old]
        for place in places:
            self.saved[place] = new
        return bool(places)


class WatchedVariable(Watched):
    __slots__ = ()
    value: Variable

    def read(self) -> Any:
        return self.value.get()

    def write(self, state: Any) -> None:
        self.value.set(state)

    def changed(self) -> bool:
        return not same(self.value.get(), self.saved)

    def replace(self, old: object, new: object) -> bool:
        if self.saved is not old:
            return False
        self.saved = new
        return True


class WatchedList(Watched):
    """A list, a deque, or numba's typed list."""

    __slots__ = ()

    def read(self) -> list[Any]:
        return list(self.value)

    def write(self, state: list[Any]) -> None:
        kind = _base_class(self.value, (list, deque))
        kind.clear(self.value)
        kind.extend(self.value, state)

    def changed(self) -> bool:
        return not all_same(self.value, self.saved)

    def size(self) -> int:
        if type(self.value) is list:
            return len(self.saved)
        return 20 * len(self.saved)

    def comparable(self) -> Any:
        if type(self.value) is list:
            return self.value
        return None


class WatchedDict(Watched):
    """A dict, a weak one, or numba's typed dict."""

    __slots__ = ()

    def read(self) -> dict[Any, Any]:
        return dict(self.value.items())

    def write(self, state: dict[Any, Any]) -> None:
        kind = _base_class(self.value, (OrderedDict, dict))
        kind.clear(self.value)
        for key, item in state.items():
            kind.__setitem__(self.value, key, item)

    def changed(self) -> bool:
        if isinstance(self.value, dict):  # it can be compared without a copy
            return not same_items(self.value, self.saved)
        return not same_items(self.read(), self.saved)

    def size(self) -> int:
        if type(self.value) is dict:
            return 8 * len(self.saved)
        return 40 * len(self.saved)

    def comparable(self) -> Any:
        if type(self.value) is dict:
            return self.value
        return None


class WatchedSet(Watched):
    __slots__ = ()

    def read(self) -> set[Any]:
        return set(self.value)

    def write(self, state: set[Any]) -> None:
        set.clear(self.value)
        set.update(self.value, state)
        if state:
            # `pop` goes on from where it last was. After the last member, that is the first.
            last = list(self.value)[-1]
            while set.pop(self.value) is not last:
                pass
            set.clear(self.value)
            set.update(self.value, state)

    def changed(self) -> bool:
        return not set.__eq__(self.value, self.saved)

    def size(self) -> int:
        return 8 * len(self.saved)

    def comparable(self) -> Any:
        if type(self.value) is set:
            return self.value
        return None


class WatchedBytes(Watched):
    """A bytearray, or an `array.array`."""

    __slots__ = ()

    def read(self) -> bytes:
        return bytes(self.value)

    def write(self, state: bytes) -> None:
        if isinstance(self.value, array.array):
            self.value[:] = array.array(self.value.typecode, state)
        else:
            self.value[:] = state

    def size(self) -> int:
        return len(self.saved) // 8


class Cache(Watched):
    """Something that fills as it is used. That is no change, until the cache is distrusted."""

    __slots__ = ("trusted",)

    def __init__(self, value: Any) -> None:
        self.trusted = True
        super().__init__(value)

    def cached_values(self, thorough: bool) -> Collection[Any]:
        """List what it hands out again and again, and the body must therefore not change.

        Unless it is `thorough`, it may give the very list that it gave last, to save time.
        """
        raise NotImplementedError

    def distrust(self) -> None:
        """Count filling it as a change like any other, from now on."""
        self.trusted = False


class WatchedFunctionCache(Cache):
    """The cache of a function under `functools.cache` or `lru_cache`."""

    __slots__ = ("_first_misses", "_misses", "_next_listing", "_results", "_values")

    def __init__(self, value: Any) -> None:
        super().__init__(value)
        self._misses = -1  # when it was last listed
        self._results: list[Any] = []  # all that it then held
        self._values: list[Any] = []  # those of them that can change
        self._next_listing = 0.0
        self._first_misses = value.cache_info().misses

    def has_filled(self) -> bool:
        """Tell whether it has been given data. A cached function, compiled perhaps, is not data."""
        if self.value.cache_info().misses == self._first_misses:
            return False
        self.cached_values(thorough=True)
        return not any(callable(held) and not isinstance(held, type) for held in self._results)

    def read(self) -> None:
        return None

    def write(self, state: None) -> None:
        self.value.cache_clear()

    def changed(self) -> bool:
        return not self.trusted and self.value.cache_info().currsize > 0

    def size(self) -> int:
        return 0

    def cached_values(self, thorough: bool) -> Collection[Any]:
        info = self.value.cache_info()
        if info.misses == self._misses:
            return self._values
        started = time.perf_counter()
        if not thorough and info.currsize > FEW_CACHED_VALUES and started < self._next_listing:
            return self._values
        self._results = self._list_results(is_bounded=bool(info.maxsize))
        self._values = []
        if not all(map(is_immutable, set(map(type, self._results)))):
            self._values = [result for result in self._results if can_change(result)]
        self._misses = info.misses
        self._next_listing = started + PLAY_PER_LISTING * (time.perf_counter() - started)
        return self._values

    def _list_results(self, is_bounded: bool) -> list[Any]:
        """List what the cache holds, by asking the garbage collector: there is no public way."""
        attributes = vars(self.value)
        function = self.value.__wrapped__
        referents = gc.get_referents(self.value)
        held = [x for x in referents if x is not attributes and x is not function]
        # It holds a table, and if it is bounded, its results beside that.
        dicts = [x for x in held if type(x) is dict]
        table = dicts[-1]
        if is_bounded:
            return [x for x in held if x is not table]
        return list(table.values())


class WatchedAttributes(Cache):
    """The attributes of an instance, a function or a class. Some attributes are caches."""

    __slots__ = ("_filled",)

    def __init__(self, value: Any) -> None:
        super().__init__(value)
        self._filled: dict[str, Any] | None = None  # what each filled attribute was at first

    def read(self) -> dict[str, Any]:
        if isinstance(self.value, type):
            return dict(vars(self.value))
        return attributes_of(self.value)

    def write(self, state: dict[str, Any]) -> None:
        now = self.read()
        added = now.keys() - state.keys()
        for name in [*state, *added]:
            wanted = state.get(name, MISSING)
            if not same(now.get(name, MISSING), wanted):
                _set_attribute(self.value, name, wanted)

    def changed(self) -> bool:
        """Tell whether any has changed. A cache that has been filled joins the saved state."""
        now = self.read()
        if same_items(now, self.saved):
            return False
        moved = [name for name in now if not same(now[name], self.saved.get(name, MISSING))]
        deleted = self.saved.keys() - now.keys()
        if deleted or not all(map(self._is_filled_cache, moved)):
            return True
        if any(is_generator_class(type(now[name])) for name in moved):
            return True  # one that is made on first use must be made again, from the next seed
        at_first = {name: self.saved.get(name, MISSING) for name in moved}
        if self._filled:  # one that was filled before keeps the value that it had before that
            at_first.update(self._filled)
        self._filled = at_first
        self.saved.update({name: now[name] for name in moved})
        return False

    def size(self) -> int:
        if self.comparable() is None:
            return 40 * len(self.saved)
        return 8 * len(self.saved)

    def comparable(self) -> Any:
        if isinstance(self.value, type):
            return vars(self.value)
        if slots_of(type(self.value)) or numba_fields(self.value):
            return None  # its `__dict__` does not show those
        return own_dict(self.value)

    def has_cached_property(self) -> bool:
        """Tell whether it is an object of a user's class that has one, or inherits one."""
        kind = type(self.value)
        if not is_users_class(kind):
            return False
        for base in kind.__mro__:
            for member in vars(base).values():
                if _is_cached_property(member):
                    return True
        return False

    def cached_values(self, thorough: bool) -> Collection[Any]:
        return [self.saved[name] for name in self._filled or ()]

    def distrust(self) -> None:
        super().distrust()
        for name, first in (self._filled or {}).items():
            if first is MISSING:
                del self.saved[name]
            else:
                self.saved[name] = first
        self._filled = None

    def _is_filled_cache(self, name: str) -> bool:
        """Tell whether the new value of this attribute is only the filling of a cache."""
        if isinstance(self.value, type):
            return name.startswith("__")  # as pickling and annotations leave behind
        kind = type(self.value)
        if not self.trusted:
            return False
        if name not in self.saved and _is_cached_property(getattr(kind, name, None)):
            return True
        if is_users_class(kind) or kind in (types.SimpleNamespace, types.FunctionType):
            return False
        if not name.startswith("_"):
            return False
        public_property = getattr(kind, name.removeprefix("_"), None)
        can_be_set = getattr(public_property, "fset", None) is not None
        return is_cache_name(name) or (self.saved.get(name) is None and not can_be_set)


class WatchedFrame(Watched):
    """A pandas DataFrame or Series, which keeps its columns where no attribute shows them."""

    __slots__ = ("_parts",)

    def __init__(self, value: Any) -> None:
        super().__init__(value)
        self._parts = self._parts_now()

    def read(self) -> Any:
        return self.value.copy(deep=False)

    def write(self, state: Any) -> None:
        self.value._update_inplace(state.copy(deep=False))
        self.value.attrs = state.attrs
        if state.ndim == 1:
            self.value.name = state.name

    def restore(self) -> None:
        super().restore()
        self._parts = self._parts_now()

    def changed(self) -> bool:
        return not all_same(self._parts_now(), self._parts)

    def size(self) -> int:
        return 1000 + 50 * len(self._parts)

    def _parts_now(self) -> list[Any]:
        """List the objects that it is made of: its blocks, axes, name and `attrs`."""
        frame = self.value
        manager = frame._mgr
        parts = [block.values for block in manager.blocks]
        for axis in manager.axes:
            parts += [axis, *axis.names]
        return [*parts, vars(frame).get("_name"), *frame.attrs, *frame.attrs.values()]


class WatchedFile(Watched):
    """The place in a file that is being read, and the text of one that is only in memory."""

    __slots__ = ()

    @staticmethod
    def suits(file: io.IOBase) -> bool:
        if file.closed:
            return False
        in_memory = type(file) in (io.StringIO, io.BytesIO)
        return in_memory or (file.readable() and file.seekable() and not file.writable())

    def read(self) -> tuple[Any, int | None]:
        if self.value.closed:
            return None, None
        content = None
        if self.value.writable():
            content = self.value.getvalue()
        try:
            return content, self.value.tell()
        except OSError:  # a text file cannot tell, in the midst of `next(file)`
            return content, None

    def write(self, state: tuple[Any, int | None]) -> None:
        content, place = state
        if place is None or self.value.closed:
            return
        if content is not None:
            self.value.seek(0)
            self.value.truncate()
            self.value.write(content)
        self.value.seek(place)

    def size(self) -> int:
        content, _ = self.saved
        if content is None:
            return 500
        return 500 + len(content) // 8


class WatchedIterator(Watched):
    """An iterator or a SeedSequence. It cannot be turned back, so moving it on is refused."""

    __slots__ = ()

    def read(self) -> list[Any]:
        value = self.value
        if isinstance(value, np.random.SeedSequence):
            return [value.n_children_spawned]
        frame = getattr(value, "gi_frame", None)  # only a generator has one
        step = getattr(frame, "f_lasti", None)
        return [step, operator.length_hint(value), *gc.get_referents(value)]

    def write(self, state: list[Any]) -> None:
        pass

    def changed(self) -> bool:
        return not all_same(self.read(), self.saved)


class WatchedGenerator(Watched):
    """A random generator that cannot be seeded, so that drawing from it is refused."""

    __slots__ = ()

    def read(self) -> bytes:
        if isinstance(self.value, GENERATORS):
            return pickle.dumps(self.value)
        return bytes(self.value.get_state().numpy())  # PyTorch's pickles hold addresses


def same(now: Any, before: Any) -> bool:
    """Tell whether it is the same object, or one that nothing could tell from it."""
    if now is before:
        return True
    if type(now) is not type(before):
        return False
    if type(now) is np.ndarray:  # another view of the same memory
        return bool(now.__array_interface__ == before.__array_interface__)
    if type(now) is tuple:
        return all_same(now, before)
    if isinstance(now, float):  # which tells 0.0 from -0.0, and takes NaN for NaN
        return now.hex() == float.hex(before)
    return isinstance(now, int | str | bytes | complex | np.number) and bool(now == before)


def all_same(now: Collection[Any], before: Collection[Any]) -> bool:
    """Tell whether two collections have the `same` members, in the same order."""
    if len(now) != len(before):
        return False
    # The first test runs wholly in compiled code, and nearly always settles it.
    return all(map(operator.is_, now, before)) or all(map(same, now, before))


def same_items(now: Any, before: dict[Any, Any]) -> bool:
    return all_same(now.values(), before.values()) and all_same(now.keys(), before.keys())


def can_change(value: Any) -> bool:
    if type(value) is tuple:
        return any(map(can_change, value))
    return not is_immutable(type(value)) and not inspect.isroutine(value)


def _base_class(value: object, bases: tuple[type, ...]) -> Any:
    """Give the first of these classes that the value belongs to, or else its own class.

    Its methods are the ones to undo a change with, since a subclass may give them another meaning.
    """
    for base in bases:
        if isinstance(value, base):
            return base
    return type(value)


def _is_cached_property(member: object) -> bool:
    return "cached" in type(member).__name__.lower() and hasattr(member, "__get__")


def _set_attribute(holder: Any, name: str, value: Any) -> None:
    """Set it without the class's own `__setattr__`, which may refuse. MISSING deletes it."""
    if isinstance(holder, type):
        kind: Any = type
    elif name in slots_of(type(holder)) or name in numba_fields(holder):
        kind = object
    else:
        Variable(name, vars(holder), name).set(value)
        return
    if value is MISSING:
        kind.__delattr__(holder, name)
    else:
        kind.__setattr__(holder, name, value)
