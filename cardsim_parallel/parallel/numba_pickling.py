"""Pickling what numba has made of a user's code, so that a worker makes the same."""

import contextlib
import importlib
import inspect
import sys
from typing import Any

from cardsim_parallel.parallel.pickling import SENT_WHOLE
from cardsim_parallel.usercode.fingerprint import fingerprint
from cardsim_parallel.usercode.kinds import is_from
from cardsim_parallel.usercode.numba_objects import is_jitclass, numba_function, overloads_of

_compiled_versions: dict[str, str] = {}  # in a worker: the fingerprint of each numba function


def numba_recipe(value: Any) -> Any:
    """Say how to make one of numba's functions, classes or types again; or give None."""
    if numba_function(value) is value:
        return _compiled, (type(value), value._reduce_states(), fingerprint(value))
    if is_jitclass(value) and not _is_importable(value):
        return _jitclass, (value.__name__, _methods(value), dict(value.class_type.struct))
    if is_jitclass(value):  # numba gives it its own module's name, where pickle would not find it
        return _imported, (value.__bases__[0].__module__, value.__name__)
    if is_from(value, "numba.core.ccallback", "CFunc"):
        return _cfunc, (value.__wrapped__, value._sig, value._compiler.targetoptions)
    if is_from(value, "numba.core.types", "ClassInstanceType"):  # a field that holds a jitclass
        numba_types = sys.modules["numba.extending"].as_numba_type.lookup
        for kind, instance_type in numba_types.items():
            if instance_type is value:
                return _instance_type, (kind,)
    return None


def overloads_to_send(function: object) -> list[tuple[Any, dict[str, Any]]]:
    """List what `register_jitable` or `overload` has told numba, which a copy would lack."""
    found = []
    for template in overloads_of(function):
        options = {"jit_options": template._jit_options, "strict": template._strict}
        found.append((template._overload_func, options))
    return found


def register_overloads(function: object, overloads: list[tuple[Any, dict[str, Any]]]) -> None:
    """Tell a worker's numba what `overloads_to_send` has listed."""
    for implementation, options in overloads:
        extending = importlib.import_module("numba.extending")
        register = extending.overload(function, **options)
        register(implementation)


def _is_importable(kind: Any) -> bool:
    """Tell whether a worker can find a jitclass in the module of the class that it was made of."""
    module = kind.__bases__[0].__module__
    if module in SENT_WHOLE:
        return False
    return getattr(sys.modules.get(module), kind.__name__, None) is kind


def _methods(kind: Any) -> dict[str, Any]:
    """Give a jitclass's own functions. Its base class would not be whole if one names the class."""
    methods = {}
    plain_class = kind.__bases__[0]
    for base in reversed(plain_class.__mro__[:-1]):  # all but `object`
        for name, member in vars(base).items():
            if inspect.isfunction(member) or isinstance(member, property | staticmethod):
                methods[name] = member
    return methods


def _compiled(kind: Any, state: dict[str, Any], version: str) -> Any:
    """Reuse a numba function's machine code in a warm worker, until its globals change."""
    uuid = state["uuid"]
    if uuid in _compiled_versions and _compiled_versions[uuid] != version:
        with contextlib.suppress(KeyError, ValueError):
            outdated = kind._memo.pop(uuid)
            kind._recent.remove(outdated)
    _compiled_versions[uuid] = version
    return kind._rebuild(**state)


def _jitclass(name: str, methods: dict[str, Any], fields: dict[str, Any]) -> Any:
    plain = type(name, (), methods | {"__module__": "__main__"})
    return importlib.import_module("numba.experimental").jitclass(plain, list(fields.items()))


def _imported(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def _instance_type(kind: Any) -> Any:
    return kind.class_type.instance_type


def _cfunc(function: Any, signature: Any, options: dict[str, Any]) -> Any:
    compile_function = importlib.import_module("numba").cfunc(signature, **options)
    return compile_function(function)
