"""From a kernel's Python to machine code that needs nothing of numba when it runs."""

import contextlib
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from cardsim_parallel.native import primitives
from cardsim_parallel.native.target import CHECK_BOUNDS, ENTRY, globals_read, target_machine

# Without numba's runtime (_nrt) kernels cannot allocate, and in return pass arrays to their helpers
# without counting references. NumPy's error model spares each division a test for zero.
OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def compile_kernel(
    function: Callable[..., Any], arguments: tuple[object, ...], values: int
) -> bytes:
    """Compile a kernel into an object file.

    Args:
        function: The kernel's plain Python function.
        arguments: Those of one call. Only their types matter.
        values: How many 64-bit values those arguments spread out into.
    """
    signature = tuple(map(_numba_type, arguments))
    optimised = {"OPT": vars(numba.config)["_OptLevel"](3), "LOOP_VECTORIZE": 1}
    with _numba_settings(DISABLE_JIT=False, BOUNDSCHECK=CHECK_BOUNDS, **optimised):
        compiled = numba.njit(**OPTIONS)(_with_compiled_helpers(function))
        compiled.compile(signature)
        module = llvm.parse_assembly(compiled.inspect_llvm(signature))
    result = compiled.overloads[signature]
    inner = module.get_function(result.fndesc.mangled_name)
    parameters = [str(parameter.type) for parameter in inner.arguments]
    # Each of these would crash the process if it were found only when the code ran.
    outside = _outside_functions(module)
    if outside:
        raise TypeError(f"the kernel {function.__name__} may not call {', '.join(outside)}")
    if result.signature.return_type not in (numba.none, numba.int64):
        raise TypeError(f"the kernel {function.__name__} must return an int64, or nothing")
    if len(parameters) != 2 + values:
        raise RuntimeError(f"numba {numba.__version__} passes arguments in a way we do not know")
    module.link_in(llvm.parse_assembly(_entry_point(inner.name, parameters, module)))
    return bytes(target_machine().emit_object(module))


def _outside_functions(module: Any) -> list[str]:
    """Name the functions that a module calls, and that neither it nor LLVM provides."""
    declared = [function.name for function in module.functions if function.is_declaration]
    return [name for name in declared if not name.startswith("llvm.")]


def _entry_point(name: str, parameters: list[str], module: Any) -> str:
    """Write ENTRY(result, values) in LLVM's language. It passes each value to numba's function.

    Args:
        name: What numba's function is called in the module.
        parameters: The LLVM type of each of its parameters. It first takes where to put its
            result, and where to put an exception.
        module: The LLVM module that holds it.
    """
    result, exception, *kinds = parameters
    lines = [
        f'target triple = "{module.triple}"',
        f'target datalayout = "{module.data_layout}"',
        f'declare i32 @"{name}"({", ".join(parameters)})',
        f"define i32 @{ENTRY}(ptr %result, ptr %values) {{",
        "%exception = alloca i64",
    ]
    arguments = [f"{result} %result", f"{exception} %exception"]
    for i, kind in enumerate(kinds):
        lines.append(f"%place{i} = getelementptr i64, ptr %values, i64 {i}")
        lines.append(f"%value{i} = load {kind}, ptr %place{i}")
        arguments.append(f"{kind} %value{i}")
    lines.append(f'%status = call i32 @"{name}"({", ".join(arguments)})')
    lines.append("ret i32 %status")
    lines.append("}")
    return "\n".join(lines)


def _numba_type(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return numba.types.Array(numba.from_dtype(argument.dtype), argument.ndim, "C")
    if isinstance(argument, tuple):
        field_types = [_numba_type(field) for field in argument]
        return numba.types.BaseTuple.from_types(field_types, type(argument))
    if argument is None:
        return numba.none
    if isinstance(argument, float):
        return numba.float64
    return numba.int64


def _with_compiled_helpers(function: Callable[..., Any]) -> Callable[..., Any]:
    """Copy a function, so that the copy calls compiled helpers in place of the plain ones."""
    namespace = dict(function.__globals__)
    for name, value in globals_read(function).items():
        if isinstance(value, types.FunctionType):
            namespace[name] = _compiled_helper(value)
    return types.FunctionType(function.__code__, namespace, function.__name__)


@functools.cache
def _compiled_helper(function: Callable[..., Any]) -> Any:
    """Give what a compiled kernel calls in place of a helper or a primitive."""
    fast = {primitives.read_two: _read_two, primitives.copy_bytes: _copy_bytes}
    if function in fast and not CHECK_BOUNDS:
        return fast[function]
    if function not in fast and not vars(function).get("is_helper"):
        raise TypeError(f"a kernel calls {function.__name__}, which is not marked @helper")
    return numba.njit(forceinline=True, **OPTIONS)(_with_compiled_helpers(function))


@contextlib.contextmanager
def _numba_settings(**settings: object) -> Iterator[None]:
    """Change numba's settings for this block only.

    What users set for their own numba code must not reach ours, nor ours theirs.
    """
    config = vars(numba.config)
    theirs = {name: config[name] for name in settings}
    config.update(settings)
    try:
        yield
    finally:
        config.update(theirs)


@intrinsic
def _read_two(typing_context: Any, cards: Any, place: Any) -> Any:
    """`primitives.read_two`, as one load."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(cards)(context, builder, arguments[0]).data
        two_bytes = context.get_value_type(numba.uint16).as_pointer()
        address = builder.gep(start, [arguments[1]])
        return builder.load(builder.bitcast(address, two_bytes), align=1)

    return numba.uint16(cards, place), generate


@intrinsic
def _copy_bytes(typing_context: Any, target: Any, source: Any, count: Any) -> Any:
    """`primitives.copy_bytes`, as one memcpy."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target_start = context.make_array(target)(context, builder, arguments[0]).data
        source_start = context.make_array(source)(context, builder, arguments[1]).data
        cgutils.raw_memcpy(builder, target_start, source_start, arguments[2], 1)
        return context.get_dummy_value()

    return numba.void(target, source, count), generate
