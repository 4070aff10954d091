"""cloudpickle, with what it gets wrong for work and for results put right."""

import functools
import pickle
import uuid
import weakref
from collections.abc import Callable
from typing import Any, BinaryIO

import cloudpickle

from cardsim_parallel.usercode.files import USERS_MODULE
from cardsim_parallel.usercode.parts import global_generators

SENT_WHOLE = ("__main__", USERS_MODULE)  # modules that another process cannot import
_CACHED_FUNCTION = type(functools.cache(len))

_classes: weakref.WeakValueDictionary[str, type] = weakref.WeakValueDictionary()


class WorkPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # A script's `@functools.cache` function would go by a name that workers lack.
        if type(value) is _CACHED_FUNCTION and value.__module__ in SENT_WHOLE:
            return _cached, (value.__wrapped__, value.cache_parameters())
        # After `from random import random`, each worker would get a copy of the caller's state.
        for name, generator in global_generators().items():
            if value is generator:
                return _global_generator, (name,)
        return super().reducer_override(value)


class ResultPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Each `dump` stands alone, since a body may fill and return one array again and again.

    Only a script's classes are remembered from one to the next, as they are slow to send.
    """

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self._tokens: dict[type, str] = {}

    def dump(self, value: Any) -> None:
        self.clear_memo()
        super().dump(value)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and (
            value.__module__ in SENT_WHOLE or "<" in value.__qualname__
        ):
            if value in self._tokens:
                return _class, (self._tokens[value],)
            self._tokens[value] = uuid.uuid4().hex
            return _class, (self._tokens[value], cloudpickle.dumps(value))
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _global_generator(name: str) -> Any:
    return global_generators()[name]


def _class(token: str, pickled: bytes | None = None) -> type:
    found: type = _classes[token] if pickled is None else pickle.loads(pickled)
    _classes[token] = found
    return found
