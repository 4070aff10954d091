"""What a function's instructions say about the names that it uses."""

import dis
import functools
import inspect
import itertools
import types
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cardsim_parallel.usercode.parts import all_instructions

_GLOBAL_STEPS = ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL")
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
    steps = list(all_instructions(code))
    before_branch = itertools.takewhile(
        lambda step: step.opcode not in dis.hasjrel, dis.get_instructions(code)
    )
    # In `name[...] = x`, loading the name and storing the item start at one place in the source.
    item_targets = {_start(step) for step in steps if step.opname in _ITEM_STEPS}
    assigned_into = set()
    for step, following in itertools.pairwise(steps):
        is_captured = step.opname in ("LOAD_GLOBAL", "LOAD_DEREF")
        if is_captured and _start(step) in item_targets and following.opname != "LOAD_ATTR":
            assigned_into.add(step.argval)
    return Names(
        every=frozenset(step.argval for step in steps if step.opcode in dis.hasname),
        globals=sorted({step.argval for step in steps if step.opname in _GLOBAL_STEPS}),
        assigned=frozenset(step.argval for step in steps if step.opname in _ASSIGNING_STEPS),
        assigned_into=frozenset(assigned_into),
        imported=[step.argval for step in steps if step.opname == "IMPORT_NAME"],
        always_imported=[step.argval for step in before_branch if step.opname == "IMPORT_NAME"],
        imported_from=_from_imports(steps),
        texts=frozenset(_texts([x.argval for x in steps if x.opname in _CONSTANT_STEPS])),
    )


def _from_imports(steps: list[dis.Instruction]) -> list[tuple[str, tuple[str, ...]]]:
    """An import takes its number of dots, and then the names after `import`."""
    found = []
    steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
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
    kinds = set()
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        if step.opname == "RETURN_CONST":
            kinds.add("None" if step.argval is None else "value")
        elif step.opname == "RETURN_VALUE":
            gives_none = before.opname in _CONSTANT_STEPS and before.argval is None
            if gives_none:
                kinds.add("None")
            if step.is_jump_target or not gives_none:
                kinds.add("value")
    return kinds


def _start(step: dis.Instruction) -> tuple[int | None, int | None]:
    place = step.positions or dis.Positions()
    return place.lineno, place.col_offset
