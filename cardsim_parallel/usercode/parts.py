"""What a function is made of: its instructions, and every value that it can reach.

A user's own functions, classes and modules are followed all the way down. Those of installed
libraries are known by name alone.
"""

import contextlib
import copyreg
import dataclasses
import dis
import functools
import gc
import inspect
import itertools
import random
import sys
import types
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.older.classes import module_in_fingerprints
from cardsim_parallel.usercode.numba_objects import is_jitclass
from cardsim_parallel.usercode.ownership import in_library, is_users
from cardsim_parallel.usercode.tensors import bytes_of, gradient_of, is_dense, is_tensor

SCALARS = (type(None), bool, int, float, complex, str, bytes, range, type(...))
_SCALAR_KINDS = frozenset(SCALARS)
GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
# These differ with what else was compiled in the same file or notebook cell.
_PADDING = {"CACHE", "EXTENDED_ARG", "NOP", "PUSH_NULL", "RESUME"}
_ALIKE = {"LOAD_METHOD": "LOAD_ATTR"}


class Parts(NamedTuple):
    label: object  # what is particular to a value; its repr is the same in any process
    inner: Sequence[object] = ()
    ordered: bool = True


def parts_of(value: Any, version: int) -> Parts:
    """Take a value apart. Earlier versions are kept, since their fingerprints are in folders."""
    kind = type(value)
    if kind in (list, tuple):
        is_flat = _SCALAR_KINDS.issuperset(map(type, value))
        return Parts(value) if is_flat else Parts(kind.__name__, value)
    if kind in (dict, types.MappingProxyType):
        return Parts("dict", [list(value), list(value.values())])
    if version > 2:
        parts = _parts_without_addresses(value)
        if parts:
            return parts
    if version > 1:
        if isinstance(value, GENERATORS):  # it is seeded for each iteration, whatever its state
            return Parts(("generator", type(value).__name__))
        if home := _library_of(value):
            parts = parts_of(value, version=1)
            return parts._replace(label=(home, parts.label))
    if kind in SCALARS:
        return Parts(value)
    if isinstance(value, set | frozenset):
        return Parts("set", list(value), ordered=False)
    if isinstance(value, np.ndarray) and not np.ma.isMaskedArray(value):
        return Parts(
            (str(value.dtype), value.shape), [value.tolist()] if value.dtype.hasobject else ()
        )
    if isinstance(value, types.CodeType):
        return _code_parts(value)
    if isinstance(value, types.FunctionType):
        return _function_parts(value)
    if isinstance(value, types.MethodType):
        return Parts("method", [value.__func__, value.__self__])
    if isinstance(value, type):
        if not is_users(sys.modules.get(value.__module__)):
            return Parts((module_in_fingerprints(value), value.__qualname__))
        return Parts(value.__name__, [value.__bases__, class_members(value)])
    if isinstance(value, types.ModuleType):
        return Parts(value.__name__)
    return _object_parts(value)


def class_members(kind: type) -> dict[str, object]:
    """Give what the user wrote in a class, without what Python and dataclasses add to it."""
    members = {}
    for name, member in sorted(vars(kind).items()):
        code = (
            getattr(inspect.unwrap(member), "__code__", None)
            if inspect.isfunction(member)
            else None
        )
        written = code and code.co_filename != "<string>" and not name.startswith("__annotate")
        if written or not (name.startswith("__") or name == "_abc_impl"):
            members[name] = member
    for field in vars(kind).get("__dataclass_fields__", {}).values():
        if field.default_factory is not dataclasses.MISSING:
            members[field.name] = field.default_factory
    return members


def global_generators() -> dict[str, Any]:
    """Give the states that code draws from when it has no Generator. SciPy uses NumPy's."""
    return {"np.random": vars(np.random.mtrand)["_rand"], "random": vars(random)["_inst"]}


def is_generator_class(kind: type) -> bool:
    """Tell whether it is a generator of NumPy's, Python's or PyTorch's that can be seeded."""
    if issubclass(kind, GENERATORS):
        return not issubclass(kind, random.SystemRandom)
    return kind is getattr(sys.modules.get("torch"), "Generator", None)


def resolved(namespace: dict[str, Any], name: str) -> Any:
    """Give a global's value, carrying out any `lazy import` of Python 3.15 that stands there."""
    if isinstance(namespace[name], getattr(types, "LazyImportType", ())):
        namespace[name] = namespace[name].resolve()
    return namespace[name]


def _parts_without_addresses(value: Any) -> Parts | None:
    """Take apart the values whose pickles differ from one process to the next."""
    if is_generator_class(type(value)):
        return Parts(("generator", type(value).__name__))
    if is_tensor(value) and is_dense(value):
        label = ("tensor", str(value.dtype), tuple(value.shape), value.requires_grad)
        return Parts(label, [bytes_of(value), gradient_of(value)])
    if is_jitclass(value):
        return Parts(("jitclass", list(value.class_type.struct)), value.__bases__)
    return None


def _library_of(value: Any) -> str | None:
    """Name the public module of a library's function: `math.sqrt` is not `cmath.sqrt`."""
    if not (inspect.isroutine(value) or isinstance(value, np.ufunc)):
        return None
    module = getattr(value, "__module__", None)
    if not isinstance(module, str) or is_users(sys.modules.get(module)):
        return None
    top, *inner = module.split(".")
    if top == "cardsim_parallel":  # whose modules may move
        return top
    return ".".join([top, *itertools.takewhile(lambda part: part[0] != "_", inner[:1])])


def _function_parts(function: types.FunctionType) -> Parts:
    code, cells = function.__code__, []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # not yet assigned
            cells.append(cell.cell_contents)
    captured = [function.__defaults__, function.__kwdefaults__, cells]
    if in_library(code.co_filename):  # but one that a library made for the user holds their values
        return Parts(code.co_qualname, captured if "<locals>" in code.co_qualname else ())
    instructions = list(all_instructions(code))
    names = sorted({x.argval for x in instructions if x.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
    read = {x: resolved(function.__globals__, x) for x in names if x in function.__globals__}
    attributes = sorted({x.argval for x in instructions if x.opcode in dis.hasname})
    # Of a user's module, only the attributes that this code names can matter.
    reached = [x for x in (*read.values(), *cells) if inspect.ismodule(x) and is_users(x)]
    from_modules = []
    for module in reached:  # the list grows, as a package leads to its modules
        found = {name: resolved(vars(module), name) for name in attributes if name in vars(module)}
        reached += [
            x for x in found.values() if inspect.ismodule(x) and is_users(x) and x not in reached
        ]
        from_modules.append(found)
    return Parts("function", [code, captured, read, from_modules, vars(function)])


def all_instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from all_instructions(constant)


def _code_parts(code: types.CodeType) -> Parts:
    """Line numbers, comments and docstrings are no part of it."""
    instructions = list(dis.get_instructions(code))
    kept = [x for x in instructions if x.opname not in _PADDING]

    def place(offset: int) -> int:
        return sum(x.offset < offset for x in kept)

    steps = [
        (_ALIKE.get(x.opname, x.opname), place(x.argval) if x.opcode in dis.hasjrel else x.argval)
        if x.opcode not in dis.hasconst
        else (x.opname, code.co_consts[x.arg or 0])
        for x in kept
    ]
    handlers = getattr(dis.Bytecode(code), "exception_entries", ())
    guarded = [(place(x.start), place(x.end), place(x.target)) for x in handlers]
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return Parts((parameters, guarded), steps)


def _object_parts(value: Any) -> Parts:
    for name, generator in global_generators().items():
        if value is generator:  # whose state differs in every process
            return Parts(name)
    if isinstance(value, property):
        return Parts("property", [value.fget])
    if isinstance(value, functools.cached_property):
        return Parts("property", [value.func])
    wrapped = inspect.getattr_static(value, "__wrapped__", None)
    if wrapped and not is_users(sys.modules.get(type(value).__module__)):  # as by njit or lru_cache
        return Parts("wrapped", [getattr(value, "__wrapped__", wrapped)])
    try:  # what pickle would save of it
        reduce = copyreg.dispatch_table.get(type(value))
        recipe: Any = reduce(value) if reduce else value.__reduce_ex__(2)
    except Exception:  # a lock, an open file or the like
        recipe = "opaque"
    if isinstance(recipe, str):
        held = [x for x in gc.get_referents(value) if inspect.isfunction(x)]  # as by np.frompyfunc
        return Parts(recipe, [type(value), held])
    return Parts("object", [list(x) if isinstance(x, Iterator) else x for x in recipe])
