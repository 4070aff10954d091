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
    """Refuse any numba function in `reach` whose globals have changed since it was compiled."""
    for function in _compiled_functions(reach):
        values = _frozen_values(function.py_func)
        digest = _digest(values)
        loads = sum(getattr(function, "_cache_hits", {}).values())
        is_known = _agreed.get(function) == digest and _loads.get(function) == loads
        for compiled in list(function.overloads.values()):
            changed, doubtful = _compare(function.py_func, compiled, values)
            if changed:
                raise _changed_since_compiling(changed, function)
            if doubtful and not is_known and _compiles_otherwise(function, compiled):
                raise _changed_since_compiling(doubtful, function)
        _agreed[function] = digest
        _loads[function] = loads


def _changed_since_compiling(names: list[str], function: Any) -> InputError:
    quoted = " or ".join(f"`{name}`" for name in names)
    return InputError(
        f"{quoted} has changed since numba compiled `{function.py_func.__name__}`, which keeps "
        "the old value. Make it an argument of that function"
    )


def recompile_outdated(reach: Reach) -> None:
    """Compile again, in a warm worker, whatever rests on values that have just been set."""
    functions = _compiled_functions(reach)
    digests = {function: _digest(_frozen_values(function.py_func)) for function in functions}
    if any(_agreed.get(function, digest) != digest for function, digest in digests.items()):
        _recompile(functions)
    _agreed.update(digests)
    for function in functions:
        _loads.setdefault(function, 0)


def _recompile(functions: list[Any]) -> None:
    """Drop their machine code. Those that cannot compile when they are called do so now."""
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
    namespace = function.__globals__
    found = {name: namespace[name] for name in names.globals if name in namespace}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not yet assigned
            found[name] = cell.cell_contents
    for name, module in list(found.items()):
        if inspect.ismodule(module) and is_users(module):
            for attribute in names.every:
                if attribute in vars(module):
                    found[f"{name}.{attribute}"] = vars(module)[attribute]
    return {name: found[name] for name in sorted(found) if not inspect.ismodule(found[name])}


def _digest(values: dict[str, Any]) -> str:
    return fingerprint({name: _identity(value) for name, value in values.items()})


def _identity(value: Any) -> Any:
    """Give what stands for a value in a digest: its address, if numba does not copy it."""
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
    changed = []
    doubtful = []
    for name, value in values.items():
        if name in recorded and recorded[name] is not value and _differ(recorded[name], value):
            changed.append(name)
            continue
        arrays = _copied_arrays(value)
        if arrays:  # which may have been changed in place
            if not _holds_arrays(compiled, arrays):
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
            within_prange = _recorded_values(fields.get("loop_body", {}))
            recorded = within_prange | recorded
    return recorded


def _differ(before: Any, now: Any) -> bool:
    """Compare two values. A function that was defined again is the same if its code is."""
    return fingerprint(before) != fingerprint(now)


def _copied_arrays(value: Any) -> list[np.ndarray[Any, Any]]:
    """List the arrays, in a value or its tuples, that numba copies into the machine code."""
    if isinstance(value, tuple):
        arrays = []
        for item in value:
            arrays += _copied_arrays(item)
        return arrays
    if isinstance(value, np.ndarray) and value.nbytes <= MOST_COPIED_BYTES and value.flags.forc:
        return [value]
    return []


def _holds_arrays(compiled: Any, arrays: list[np.ndarray[Any, Any]]) -> bool:
    """Tell whether the machine code has each of these arrays, as it is now, as a constant."""
    wanted = {_as_llvm(array) for array in arrays}
    constants = set(_ARRAY.findall(_llvm(compiled)))
    return wanted <= constants


def _as_llvm(array: np.ndarray[Any, Any]) -> str:
    """Spell an array as LLVM spells a constant."""
    content = array.tobytes(order="A")
    if not any(content):
        return f"[{len(content)} x i8] zeroinitializer"
    spellings = [_byte_as_llvm(byte) for byte in range(256)]
    text = "".join([spellings[byte] for byte in content])
    return f'[{len(content)} x i8] c"{text}"'


def _byte_as_llvm(byte: int) -> str:
    if byte == ord("\\"):
        return "\\\\"
    is_printable = 32 <= byte < 127
    if is_printable and byte != ord('"'):
        return chr(byte)
    return f"\\{byte:02X}"


def _is_as_written(function: types.FunctionType, dotted: str) -> bool:
    """Tell whether a module's variable is the very literal that its source gives it.

    `dotted` is the name by which the function reads it, as `RATE` or `settings.RATE`.
    """
    holder, _, name = dotted.rpartition(".")
    module = _module_known_as(holder, function)
    if not inspect.ismodule(module) or name not in vars(module):
        return False
    try:
        statements = ast.parse(inspect.getsource(module)).body
        assignments = [x for x in statements if isinstance(x, ast.Assign)]
        written = [x.value for x in assignments if ast.unparse(x.targets[0]) == name]
        if len(written) != 1:
            return False
        return repr(ast.literal_eval(written[0])) == repr(vars(module)[name])
    except (OSError, TypeError, ValueError, SyntaxError):  # no source, or not a literal
        return False


def _module_known_as(name: str, function: types.FunctionType) -> Any:
    """Give the module that a function calls by this name. An empty name stands for its own."""
    if name:
        return function.__globals__.get(name)
    return sys.modules.get(function.__module__)


def _compiles_otherwise(function: Any, compiled: Any) -> bool:
    """Tell whether compiling it now gives machine code with other constants."""
    if not hasattr(function, "recompile"):  # the inside of a ufunc, which cannot stand alone
        return False
    fresh = type(function)(function.py_func, function.locals, function.targetoptions)
    fresh.compile(compiled.signature)
    (recompiled,) = fresh.overloads.values()
    before = _constants(compiled)
    now = _constants(recompiled)
    if function.stats.cache_hits:  # another process may have ordered its instructions otherwise
        return before.keys() != now.keys()
    return before != now


def _constants(compiled: Any) -> collections.Counter[object]:
    """Count the numbers and the arrays that are written into some machine code."""
    text = _llvm(compiled)
    # Instructions are indented, and "!" marks metadata.
    lines = [line for line in text.splitlines() if line.startswith("  ") and "!" not in line]
    instructions = "\n".join(lines)
    return collections.Counter([*_NUMBER.findall(instructions), *_ARRAY.findall(text)])


def _llvm(compiled: Any) -> str:
    return _library_text(compiled.library)


@functools.lru_cache(maxsize=8)
def _library_text(library: Any) -> str:
    return str(library._get_module_for_linking())  # `inspect_llvm` refuses code from the disk cache
