"""What a function's instructions say about the names that it uses."""

import dis
import functools
import inspect
import itertools
import types
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cardsim_parallel.usercode.parts import all_instructions

_CLASS_BODY_STEPS = ("LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")  # the second reads annotations
_GLOBAL_STEPS = ("LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", *_CLASS_BODY_STEPS)
_ASSIGNING_STEPS = ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
_ITEM_STEPS = ("STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR")
_CONSTANT_STEPS = ("LOAD_CONST", "LOAD_COMMON_CONSTANT")  # Python 3.15 loads None by the second
_COLLECTING_METHODS = {"append", "extend", "insert", "update", "add", "write", "__setitem__"}


class Names(NamedTuple):
    """Of some code, and of the functions defined within it."""

    every: frozenset[str]  # its globals and attributes
    globals: list[str]  # sorted
    assigned: frozenset[str]  # as in `name = ...` or `x.name = ...`
    assigned_into: frozenset[str]  # captured variables, as in `name[...] = ...`
    imported: list[str]  # modules
    always_imported: list[str]  # those before its first branch
    imported_from: list[tuple[str, tuple[str, ...]]]  # as (".units", ("km",)) for `from` imports
    texts: frozenset[str]  # its strings, without docstrings


@functools.lru_cache(maxsize=4096)
def names_in(code: types.CodeType) -> Names:
    """Sort out the names that some code uses, by what it does with them."""
    steps = list(all_instructions(code))
    before_branch = itertools.takewhile(
        lambda step: step.opcode not in dis.hasjrel, dis.get_instructions(code)
    )
    constants = [step.argval for step in steps if step.opname in _CONSTANT_STEPS]
    return Names(
        every=frozenset(step.argval for step in steps if step.opcode in dis.hasname),
        globals=sorted({step.argval for step in steps if step.opname in _GLOBAL_STEPS}),
        assigned=frozenset(step.argval for step in steps if step.opname in _ASSIGNING_STEPS),
        assigned_into=frozenset(_assigned_into(steps)),
        imported=[step.argval for step in steps if step.opname == "IMPORT_NAME"],
        always_imported=[step.argval for step in before_branch if step.opname == "IMPORT_NAME"],
        imported_from=_from_imports(steps),
        texts=frozenset(_texts(constants)),
    )


@functools.lru_cache(maxsize=4096)
def read_by_class_bodies(code: types.CodeType) -> list[str]:
    """List the names that class statements in this code read, before they set any of that name."""
    names = []
    own_names = set()
    for step in dis.get_instructions(code):
        if step.opname == "STORE_NAME":
            own_names.add(step.argval)
        elif step.opname == "SETUP_ANNOTATIONS":
            own_names.add("__annotations__")
        elif step.opname in _CLASS_BODY_STEPS and step.argval not in own_names:
            names.append(step.argval)
        elif isinstance(step.argval, types.CodeType):
            names += read_by_class_bodies(step.argval)
    return names


def _assigned_into(steps: list[dis.Instruction]) -> set[str]:
    """Name the globals and closure variables whose items these instructions set or delete."""
    # In `name[...] = x`, loading the name and storing the item start at one place in the source.
    item_targets = {_start(step) for step in steps if step.opname in _ITEM_STEPS}
    names = set()
    for step, following in itertools.pairwise(steps):
        is_captured = step.opname in ("LOAD_GLOBAL", "LOAD_DEREF")
        if is_captured and _start(step) in item_targets and following.opname != "LOAD_ATTR":
            names.add(step.argval)
    return names


def _from_imports(steps: list[dis.Instruction]) -> list[tuple[str, tuple[str, ...]]]:
    """List the module and the members of each `from module import members`."""
    found = []
    steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
    # The two steps before an import load its number of dots, and then the names after `import`.
    for dots, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME" and isinstance(members.argval, tuple):
            found.append(("." * dots.argval + step.argval, members.argval))
    return found


def _texts(constants: Iterable[object]) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, str):
            yield constant
        elif isinstance(constant, tuple | frozenset):
            yield from _texts(constant)


def never_returns_a_value(function: object) -> bool:
    """Tell whether it has no `return x`, or is like `lambda i, rng: found.append(i)`."""
    while isinstance(function, functools.partial):
        function = function.func
    if not inspect.isroutine(function):
        function = type(function).__call__
    code = getattr(function, "__code__", None)
    if code is None:
        return False
    if code.co_name == "<lambda>":
        return bool(_COLLECTING_METHODS.intersection(code.co_names))
    return _kinds_returned(code) <= {"None"}


def returns_none_at_times(function: types.FunctionType) -> bool:
    """Tell whether it returns a value on some paths, and None on others."""
    return _kinds_returned(function.__code__) == {"None", "value"}


@functools.lru_cache(maxsize=4096)
def _kinds_returned(code: types.CodeType) -> set[str]:
    """Tell what its paths may return: "None", a "value", or both."""
    kinds = set()
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        if step.opname == "RETURN_CONST":
            if step.argval is None:
                kinds.add("None")
            else:
                kinds.add("value")
        elif step.opname == "RETURN_VALUE":
            gives_none = before.opname in _CONSTANT_STEPS and before.argval is None
            if gives_none:
                kinds.add("None")
            if step.is_jump_target or not gives_none:
                kinds.add("value")
    return kinds


def _start(step: dis.Instruction) -> tuple[int | None, int | None]:
    """Give the line and the column at which an instruction's source begins."""
    place = step.positions or dis.Positions()
    return place.lineno, place.col_offset
