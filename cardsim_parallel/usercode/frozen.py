"""Globals that numba froze when it compiled a function, and that have changed since.

This process would go on with the old value, and a worker would compile the new one.
"""

import ast
import collections
import contextlib
import functools
import inspect
import re
import sys
import types
import weakref
from typing import Any

import numpy as np

from cardsim_parallel.errors import InputError
from cardsim_parallel.usercode.fingerprint import fingerprint
from cardsim_parallel.usercode.instructions import names_in
from cardsim_parallel.usercode.numba_objects import compiled_overloads, numba_function
from cardsim_parallel.usercode.ownership import in_library, is_users
from cardsim_parallel.usercode.reach import Reach

MOST_COPIED_BYTES = 10**6  # numba reads a larger array where it lies, and so sees changes to it
_NUMBER = re.compile(r"\b(?:double|float|i\d+) (-?\d[\w.+-]*)|, (-?\d[\w.+-]*)$", re.MULTILINE)
_ARRAY = re.compile(r"^@\.const\.array\.data.* constant (\[\d+ x i8\] .*), align", re.MULTILINE)

# For each function, a digest of the values with which it was last found to agree.
_agreed: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
# And how often it had by then been loaded from numba's disk cache, with values that nobody knows.
_loads: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def check_frozen_globals(reach: Reach) -> None:
    for function in _compiled_functions(reach):
        values = _frozen_values(function.py_func)
        digest = _digest(values)
        loads = sum(getattr(function, "_cache_hits", {}).values())
        for compiled in list(function.overloads.values()):
            changed, doubtful = _compare(function.py_func, compiled, values)
            is_known = _agreed.get(function) == digest and _loads.get(function) == loads
            if (
                doubtful
                and not changed
                and not is_known
                and _compiles_otherwise(function, compiled)
            ):
                changed = doubtful
            if changed:
                raise InputError(
                    f"{' or '.join(f'`{name}`' for name in changed)} has changed since numba "
                    f"compiled `{function.py_func.__name__}`, which keeps the old value. Make it "
                    "an argument of that function"
                )
        _agreed[function], _loads[function] = digest, loads


def recompile_outdated(reach: Reach) -> None:
    """Compile again, in a warm worker, whatever rests on values that have just been set."""
    functions = _compiled_functions(reach)
    digests = {function: _digest(_frozen_values(function.py_func)) for function in functions}
    if any(_agreed.get(function, digest) != digest for function, digest in digests.items()):
        signatures = {function: function.signatures for function in functions}
        for function in functions:  # all first, since each holds the code of those that it calls
            function._reset_overloads()
            function._cache.disable()
        for function in functions:
            if not function._can_compile:  # it was given its signatures
                function.disable_compile(False)
                for signature in signatures[function]:
                    function.compile(signature)
                function.disable_compile()
    _agreed.update(digests)
    for function in functions:
        _loads.setdefault(function, 0)


def _compiled_functions(reach: Reach) -> list[Any]:
    """List the user's numba functions, with those that are called before their callers."""
    if "numba" not in sys.modules:
        return []
    functions = []
    for value in reversed(reach.objects):
        if inspect.isfunction(value):
            functions += compiled_overloads(value)
        elif numba_function(value):
            functions.append(numba_function(value))
    return [x for x in functions if not in_library(x.py_func.__code__.co_filename)]


def _frozen_values(function: types.FunctionType) -> dict[str, Any]:
    """Find the data that it reads: globals, closure variables and the user's modules' values."""
    names = names_in(function.__code__)
    found = {x: function.__globals__[x] for x in names.globals if x in function.__globals__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not yet assigned
            found[name] = cell.cell_contents
    for name, module in list(found.items()):
        if inspect.ismodule(module) and is_users(module):
            found |= {f"{name}.{x}": vars(module)[x] for x in names.every if x in vars(module)}
    return {name: found[name] for name in sorted(found) if not inspect.ismodule(found[name])}


def _digest(values: dict[str, Any]) -> str:
    return fingerprint({name: _identity(value) for name, value in values.items()})


def _identity(value: Any) -> Any:
    if callable(value):
        return id(value)
    if isinstance(value, np.ndarray) and value.nbytes > MOST_COPIED_BYTES:
        return value.ctypes.data, value.shape
    return value


def _compare(
    function: types.FunctionType, compiled: Any, values: dict[str, Any]
) -> tuple[list[str], list[str]]:
    """List the names that have surely changed, and those that only compiling again can check."""
    # numba's record of what it read. Code from its disk cache has none.
    recorded = _recorded_values(getattr(compiled.type_annotation, "blocks", {}))
    changed, doubtful = [], []
    for name, value in values.items():
        if name in recorded and recorded[name] is not value and _differ(recorded[name], value):
            changed.append(name)
        elif arrays := _copied_arrays(value):  # which may have been changed in place
            if not {_as_llvm(array) for array in arrays} <= {*_ARRAY.findall(_llvm(compiled))}:
                doubtful.append(name)
        elif name not in recorded and not callable(value) and not _is_as_written(function, name):
            doubtful.append(name)
    return changed, doubtful


def _recorded_values(blocks: dict[int, Any]) -> dict[str, Any]:
    """Find the globals and closure variables in some blocks of numba's own form of a function."""
    recorded: dict[str, Any] = {}
    for block in blocks.values():
        for statement in block.body:
            fields = vars(statement)
            source = fields.get("value")
            if source is not None and type(source).__name__ in ("Global", "FreeVar"):
                recorded.setdefault(source.name, source.value)
            recorded = _recorded_values(fields.get("loop_body", {})) | recorded  # of a `prange`
    return recorded


def _differ(before: Any, now: Any) -> bool:
    """Compare two values. A function that was defined again is the same if its code is."""
    return fingerprint(before) != fingerprint(now)


def _copied_arrays(value: Any) -> list[np.ndarray[Any, Any]]:
    if isinstance(value, tuple):
        return [array for item in value for array in _copied_arrays(item)]
    is_copied = isinstance(value, np.ndarray) and value.nbytes <= MOST_COPIED_BYTES
    return [value] if is_copied and value.flags.forc else []


def _as_llvm(array: np.ndarray[Any, Any]) -> str:
    content = array.tobytes(order="A")
    if not any(content):
        return f"[{len(content)} x i8] zeroinitializer"
    spelled = [chr(x) if 32 <= x < 127 and x != ord('"') else f"\\{x:02X}" for x in range(256)]
    spelled[ord("\\")] = "\\\\"
    return f'[{len(content)} x i8] c"{"".join(map(spelled.__getitem__, content))}"'


def _is_as_written(function: types.FunctionType, dotted: str) -> bool:
    """Tell whether a module's variable is the very literal that its source gives it."""
    holder, _, name = dotted.rpartition(".")
    module = function.__globals__.get(holder) if holder else sys.modules.get(function.__module__)
    if not inspect.ismodule(module) or name not in vars(module):
        return False
    try:
        statements = ast.parse(inspect.getsource(module)).body
        assignments = [x for x in statements if isinstance(x, ast.Assign)]
        (written,) = (x.value for x in assignments if ast.unparse(x.targets[0]) == name)
        return repr(ast.literal_eval(written)) == repr(vars(module)[name])
    except (OSError, TypeError, ValueError, SyntaxError):  # no source, or not one literal
        return False


def _compiles_otherwise(function: Any, compiled: Any) -> bool:
    """Tell whether compiling it now gives machine code with other constants."""
    if not hasattr(function, "recompile"):  # the inside of a ufunc, which cannot stand alone
        return False
    fresh = type(function)(function.py_func, function.locals, function.targetoptions)
    fresh.compile(compiled.signature)
    before, now = (_constants(x) for x in (compiled, *fresh.overloads.values()))
    if function.stats.cache_hits:  # another process may have ordered its instructions otherwise
        return before.keys() != now.keys()
    return before != now


def _constants(compiled: Any) -> collections.Counter[object]:
    text = _llvm(compiled)
    instructions = "\n".join(x for x in text.splitlines() if x.startswith("  ") and "!" not in x)
    return collections.Counter([*_NUMBER.findall(instructions), *_ARRAY.findall(text)])


def _llvm(compiled: Any) -> str:
    return _library_text(compiled.library)


@functools.lru_cache(maxsize=8)
def _library_text(library: Any) -> str:
    return str(library._get_module_for_linking())  # `inspect_llvm` refuses code from the disk cache
