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
import random
import sys
import types
from collections.abc import Iterable, Iterator, Sequence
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
    """A value, taken apart by one level. A fingerprint goes on into its `inner` values."""

    label: object  # what is particular to a value; its repr is the same in any process
    inner: Sequence[object] = ()
    ordered: bool = True


def parts_of(value: Any, version: int) -> Parts:
    """Take a value apart. Earlier versions are kept, since their fingerprints are in folders."""
    kind = type(value)
    if kind in (list, tuple):
        is_flat = _SCALAR_KINDS.issuperset(map(type, value))
        if is_flat:
            return Parts(value)
        return Parts(kind.__name__, value)
    if kind in (dict, types.MappingProxyType):
        return Parts("dict", [list(value), list(value.values())])
    if version > 2:
        parts = _parts_without_addresses(value)
        if parts:
            return parts
    if version > 1:
        if isinstance(value, GENERATORS):  # it is seeded for each iteration, whatever its state
            return Parts(("generator", type(value).__name__))
        home = _library_of(value)
        if home:
            parts = parts_of(value, version=1)
            return parts._replace(label=(home, parts.label))
    if kind in SCALARS:
        return Parts(value)
    if isinstance(value, set | frozenset):
        return Parts("set", list(value), ordered=False)
    if isinstance(value, np.ndarray) and not np.ma.isMaskedArray(value):
        return _array_parts(value)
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
        may_be_added = name.startswith("__") or name == "_abc_impl"
        if _is_written_method(name, member) or not may_be_added:
            members[name] = member
    for field in vars(kind).get("__dataclass_fields__", {}).values():
        if field.default_factory is not dataclasses.MISSING:
            members[field.name] = field.default_factory
    return members


def _is_written_method(name: str, member: object) -> bool:
    """Tell whether a member of a class is a function that somebody wrote, and none generated."""
    if not inspect.isfunction(member):
        return False
    code = getattr(inspect.unwrap(member), "__code__", None)
    if not code:
        return False
    return code.co_filename != "<string>" and not name.startswith("__annotate")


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


def _array_parts(array: np.ndarray[Any, Any]) -> Parts:
    """Take an array apart. The `Hasher` adds the bytes of one that holds no objects."""
    label = (str(array.dtype), array.shape)
    if array.dtype.hasobject:
        return Parts(label, [array.tolist()])
    return Parts(label)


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
    if inner and inner[0][0] != "_":
        return f"{top}.{inner[0]}"
    return top


def _function_parts(function: types.FunctionType) -> Parts:
    """Take a function apart into its code, and the values that it captures or reads."""
    code = function.__code__
    cells = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # not yet assigned
            cells.append(cell.cell_contents)
    captured = [function.__defaults__, function.__kwdefaults__, cells]
    if in_library(code.co_filename):
        if "<locals>" in code.co_qualname:  # one that a library made holds the user's values
            return Parts(code.co_qualname, captured)
        return Parts(code.co_qualname)
    steps = list(all_instructions(code))
    global_names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    read = _values_named(function.__globals__, sorted(global_names))
    all_names = {step.argval for step in steps if step.opcode in dis.hasname}
    from_modules = _read_from_modules([*read.values(), *cells], sorted(all_names))
    return Parts("function", [code, captured, read, from_modules, vars(function)])


def _read_from_modules(values: list[Any], names: list[str]) -> list[dict[str, Any]]:
    """Give the named attributes of each of the user's modules that these values lead to.

    Only the attributes that some code names can matter to it.
    """
    modules = _users_modules(values)
    attributes_of_each = []
    for module in modules:  # the list grows, as a package leads to its modules
        attributes = _values_named(vars(module), names)
        attributes_of_each.append(attributes)
        # One that has two names here is added twice, and stored fingerprints rest on that.
        modules += [inner for inner in _users_modules(attributes.values()) if inner not in modules]
    return attributes_of_each


def _values_named(namespace: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: resolved(namespace, name) for name in names if name in namespace}


def _users_modules(values: Iterable[Any]) -> list[types.ModuleType]:
    return [value for value in values if inspect.ismodule(value) and is_users(value)]


def all_instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    """Yield the instructions of some code, and then of the functions defined within it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from all_instructions(constant)


def _code_parts(code: types.CodeType) -> Parts:
    """Take code apart into its steps. Line numbers, comments and docstrings are no part of it."""
    kept = [step for step in dis.get_instructions(code) if step.opname not in _PADDING]

    def place(offset: int) -> int:
        """Turn an offset in bytes into a place among the instructions that are kept."""
        return sum(step.offset < offset for step in kept)

    steps = []
    for step in kept:
        if step.opcode in dis.hasconst:
            steps.append((step.opname, code.co_consts[step.arg or 0]))
            continue
        operation = _ALIKE.get(step.opname, step.opname)
        if step.opcode in dis.hasjrel:
            steps.append((operation, place(step.argval)))
        else:
            steps.append((operation, step.argval))
    guarded = []
    for handler in getattr(dis.Bytecode(code), "exception_entries", ()):
        guarded.append((place(handler.start), place(handler.end), place(handler.target)))
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return Parts((parameters, guarded), steps)


def _object_parts(value: Any) -> Parts:
    """Take apart a value of any other kind, mostly as pickle would."""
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
    recipe = _pickle_recipe(value)
    if isinstance(recipe, str):
        held = [x for x in gc.get_referents(value) if inspect.isfunction(x)]  # as by np.frompyfunc
        return Parts(recipe, [type(value), held])
    ingredients = []
    for ingredient in recipe:
        if isinstance(ingredient, Iterator):  # as the items of a kind of list or dict are
            ingredients.append(list(ingredient))
        else:
            ingredients.append(ingredient)
    return Parts("object", ingredients)


def _pickle_recipe(value: Any) -> Any:
    """Give what pickle would save of a value: a tuple, or the name of a global; or "opaque"."""
    try:
        reduce = copyreg.dispatch_table.get(type(value))
        if reduce:
            return reduce(value)
        return value.__reduce_ex__(2)
    except Exception:  # a lock, an open file or the like
        return "opaque"
