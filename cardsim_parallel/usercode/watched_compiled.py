"""Watching objects whose state lies in compiled code, where no attribute shows it."""

import contextlib
import ctypes
import gc
import inspect
import io
import itertools
import pickle
import sys
from typing import Any, NamedTuple, Self

import numpy as np

from cardsim_parallel.usercode.kinds import own_dict
from cardsim_parallel.usercode.reach import Reach, is_cache_name
from cardsim_parallel.usercode.tensors import as_large_array, bytes_of, gradient_of
from cardsim_parallel.usercode.watched import Watched

TOO_SLOW_FOR_QUICK_CHECKS = 10**6


class WatchedPickle(Watched):
    """Any such object that pickles. What it holds that is watched by itself is left out.

    Attributes:
        current: The object; or the copy that has taken its place, if it could not be put back.
        is_excused: Whether one change has been taken for the filling of a cache.
    """

    __slots__ = ("_attributes", "_held", "_reach", "current", "is_excused")

    def __init__(self, value: Any, reach: Reach) -> None:
        self.current = value
        self.is_excused = False
        self._attributes = set(own_dict(value) or ())
        self._reach = reach
        self._held: dict[int, Any] = {}
        super().__init__(value)

    @classmethod
    def if_it_pickles(cls, value: Any, reach: Reach) -> Self | None:
        try:
            return cls(value, reach)
        except Exception:
            return None

    def read(self) -> bytes:
        file = io.BytesIO()
        pickler = _Pickler(file)
        pickler.fast = True  # or the bytes would depend on which equal strings are one object
        pickler.held = self._reference_to
        # Reading an object may fill its caches, which must not count.
        attributes = own_dict(self.current) or {}
        whole = dict(attributes)
        for name, member in whole.items():
            if name not in self._attributes:
                del attributes[name]
            elif is_cache_name(name) and type(member) is dict:
                attributes[name] = {}
        try:
            pickler.dump(self.current)
        finally:
            attributes.update(whole)
        return file.getvalue()

    def write(self, state: bytes) -> None:
        """Give it the state of a copy. Many objects cannot take one, and stay changed."""
        set_state = getattr(type(self.current), "__setstate__", None)
        # One that is written in Python takes a new handle, and would leak the old one.
        if set_state is not None and not inspect.isfunction(set_state):
            with contextlib.suppress(Exception):
                copy = self._load(state)
                recipe = copy.__reduce_ex__(2)  # a function, its arguments, and then the state
                self.current.__setstate__(recipe[2])

    def changed(self) -> bool:
        try:
            now = self.read()
        except Exception:  # using it has left something in it that does not pickle
            return False
        return now != self.saved and now == self.read()  # some pickles differ every time

    def size(self) -> int:
        return TOO_SLOW_FOR_QUICK_CHECKS

    def first_copy(self) -> Any:
        """Make a new object in the saved state."""
        return self._load(self.saved)

    def take(self, copy: Any) -> None:
        """Watch this object from now on, as it is now."""
        self.current = copy
        self.saved = self.read()

    def _reference_to(self, member: object) -> int | None:
        """Give the id that a pickle holds in place of a member that is watched by itself."""
        if member is self.current or member is self.value or id(member) not in self._reach:
            return None
        if member is own_dict(self.current):
            return None
        self._held[id(member)] = member
        return id(member)

    def _load(self, state: bytes) -> Any:
        unpickler = _Unpickler(io.BytesIO(state))
        unpickler.held = self._held
        return unpickler.load()


class _Pickler(pickle.Pickler):
    held: Any

    def persistent_id(self, member: Any) -> Any:
        return self.held(member)


class _Unpickler(pickle.Unpickler):
    held: dict[int, Any]

    def persistent_load(self, reference: Any) -> Any:
        return self.held[reference]


class _TensorState(NamedTuple):
    memory: Any  # another tensor on the memory that it had
    numbers: Any  # a copy; None for a large tensor, whose memory is watched as an array
    gradient: Any
    requires_gradient: bool


class WatchedTensor(Watched):
    """A tensor. It is put back in place, since optimizers and views hold on to its memory."""

    __slots__ = ("_is_large",)

    def __init__(self, value: Any) -> None:
        self._is_large = as_large_array(value) is not None
        super().__init__(value)

    def read(self) -> _TensorState:
        tensor = self.value
        numbers = None
        if not self._is_large:
            numbers = tensor.detach().clone()
        return _TensorState(tensor.data, numbers, gradient_of(tensor), tensor.requires_grad)

    def write(self, state: _TensorState) -> None:
        tensor = self.value
        with sys.modules["torch"].inference_mode(tensor.is_inference()):
            if tensor.requires_grad and not state.requires_gradient:
                tensor.detach_()
            tensor.data = state.memory.data
            if state.numbers is not None:
                state.memory.copy_(state.numbers)
            if tensor.is_leaf:
                tensor.requires_grad_(state.requires_gradient)
                tensor.grad = state.gradient

    def changed(self) -> bool:
        tensor = self.value
        memory, numbers, gradient, requires_gradient = self.saved
        if gradient_of(tensor) is not gradient or tensor.requires_grad != requires_gradient:
            return True
        if _layout(tensor) != _layout(memory):
            return True
        return numbers is not None and not np.array_equal(bytes_of(tensor), bytes_of(numbers))

    def size(self) -> int:
        return TOO_SLOW_FOR_QUICK_CHECKS


def _layout(tensor: Any) -> tuple[Any, ...]:
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


class WatchedCounter(Watched):
    """An `itertools.count`."""

    __slots__ = ()

    def read(self) -> tuple[Any, Any]:
        return start_and_step(self.value)

    def write(self, state: tuple[Any, Any]) -> None:
        # It has no way to be set, and its `__next__` may be held anywhere. So it changes insides
        # with a new one, which is then dropped.
        new = itertools.count(*state)
        moved_on = _inside(self.value).raw
        _inside(self.value).raw = _inside(new).raw
        _inside(new).raw = moved_on

    def size(self) -> int:
        return TOO_SLOW_FOR_QUICK_CHECKS


def start_and_step(counter: "itertools.count[Any]") -> tuple[Any, Any]:
    """Read a counter without moving it on."""
    held = [x for x in gc.get_referents(counter) if x is not itertools.count]
    if len(held) == 2:
        return held[0], held[1]
    # It keeps a small whole number unboxed, where only its repr shows it.
    start = repr(counter).removeprefix("count(").removesuffix(")")
    return int(start), 1


def _inside(counter: "itertools.count[Any]") -> Any:
    """View the bytes of a counter that follow the header which every object has."""
    size = itertools.count.__basicsize__ - object.__basicsize__
    return (ctypes.c_char * size).from_address(id(counter) + object.__basicsize__)
