"""A study's grid as a list of conditions, and those as plain data."""

import itertools
import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.storage.formats import digest
from cardsim_parallel.usercode.fingerprint import VERSION, fingerprint

Conditions: TypeAlias = (
    Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]] | str | os.PathLike[str] | None
)

MAX_CONDITIONS = 10_000
LONG_TEXT = 1000  # a value whose JSON is longer is stored once, and tables show only its name
_SET_OF_TEXTS = re.compile(r"\{'[^']*', ")
OWN_COLUMNS = ("trials", "failed")
FORMS = (
    "lists by name, as in {'n': [10, 30]}, or a list of conditions, as in [{'n': 10}, {'n': 30}]"
)


class NamedValue(NamedTuple):
    """A value of the grid that tables show under a name of the user's."""

    name: str
    value: Any


def without_names(condition: Mapping[str, Any]) -> dict[str, Any]:
    """Give a condition as the function takes it."""
    plain = dict(condition)
    for key, value in condition.items():
        if isinstance(value, NamedValue):
            plain[key] = value.value
    return plain


def read_grid(grid: Conditions) -> list[dict[str, Any]]:
    """List the conditions. Lists by name are crossed, with the last varying fastest."""
    if grid is None:
        return [{}]
    if isinstance(grid, str | os.PathLike):
        from cardsim_parallel.studies.grid_file import read_grid_file  # most studies have none

        grid = read_grid_file(Path(grid))
    if hasattr(grid, "itertuples"):  # a DataFrame, with a row for each condition
        grid = cast(Any, grid).to_dict("records")
    if isinstance(grid, Mapping):
        conditions = _crossed(grid)
    else:
        conditions = _listed_conditions(grid)
    _check_grid_keys(conditions)
    unwrapped = []
    for condition in conditions:
        unwrapped.append({name: _unwrapped(value) for name, value in condition.items()})
    return unwrapped


def _crossed(grid: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """Make a condition of every combination of the values."""
    lists = {name: _values_of(values, f"grid[{name!r}]") for name, values in grid.items()}
    _check_count(math.prod(map(len, lists.values())))
    combinations = itertools.product(*lists.values())
    return [dict(zip(lists, values, strict=True)) for values in combinations]


def _values_of(values: Any, name: str) -> list[Any]:
    """List the values of one key, which errors call `name`. A dict has them by their names."""
    if not isinstance(values, Mapping):
        return listed(values, name)
    if not all(isinstance(key, str) and key for key in values):
        raise InputError(f"{name} is a dict, so its keys name its values, and must be text")
    return listed([NamedValue(key, _unwrapped(value)) for key, value in values.items()], name)


def _listed_conditions(grid: object) -> list[dict[str, Any]]:
    """Copy a list of conditions, and refuse anything else."""
    if _is_list(grid):
        rows = listed(grid, "grid")
        if all(isinstance(row, Mapping) for row in rows):
            return [dict(row) for row in rows]
    raise InputError(f"grid must be {FORMS}")


def _check_grid_keys(conditions: list[dict[str, Any]]) -> None:
    names = {name for condition in conditions for name in condition}
    for name in names:
        if not isinstance(name, str):
            raise InputError(
                f"the grid's names are arguments of the function, so {name!r} must be text"
            )
        if name in OWN_COLUMNS:
            raise InputError(
                f"the grid cannot have a key {name!r}, which is a column of every row; rename it"
            )


def _unwrapped(value: Any) -> Any:
    """Turn a NumPy number into the Python number that it stands for, which a folder can keep."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        return value.item()
    return value


def names_in(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """List the keys of some conditions or rows, each once, in the order in which they come."""
    merged: dict[str, Any] = {}
    for row in rows:
        merged.update(row)
    return list(merged)


def condition_context(description: str) -> AbstractContextManager[None]:
    """Put the description of a condition in front of any InputError. Without a grid it is empty."""
    if description:
        return error_context(f"with {description}")
    return error_context(None)


def listed(values: Any, name: str) -> list[Any]:
    """Give the values to try for one setting, which errors call `name`."""
    if isinstance(values, Set):
        raise InputError(f"{name} is a set, which has no order; write sorted(...) or a list")
    if not _is_list(values):
        raise InputError(
            f"{name} must be a list of values; for just one, write [{repr(values)[:40]}]"
        )
    found = list(itertools.islice(values, MAX_CONDITIONS + 1))
    _check_count(len(found))
    if not found:
        raise InputError(f"{name} is empty; give it at least one value")
    return found


def encoded(value: Any, version: int = VERSION) -> Any:
    """Write a value as JSON, for `decoded`. An object that is not plain has only a fingerprint."""
    if type(value) is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is NamedValue:
        return {"object": value.name, "named": encoded(value.value, version)}
    if type(value) is list:
        return [encoded(item, version) for item in value]
    if type(value) is tuple:
        return {"tuple": [encoded(item, version) for item in value]}
    if type(value) is dict and all(type(key) is str for key in value):
        return {"dict": {key: encoded(item, version) for key, item in value.items()}}
    return {"object": _name(value, version), "fingerprint": fingerprint(value, version)}


def decoded(data: Any, or_name: bool = False) -> Any:
    """Read what `encoded` wrote. With `or_name`, an object that is not plain gives its name."""
    if isinstance(data, list):
        return [decoded(item, or_name) for item in data]
    if not isinstance(data, dict):
        return data
    if "float" in data:
        return float(data["float"])
    if "tuple" in data:
        return tuple(decoded(data["tuple"], or_name))
    if "dict" in data:
        return {key: decoded(item, or_name) for key, item in data["dict"].items()}
    if or_name:
        return data["object"]
    if "named" in data:
        return decoded(data["named"])
    raise InputError(
        f"its grid holds {data['object']}, which a folder cannot keep; go on from Python, by "
        "calling cardsim_parallel.study again"
    )


def stored_conditions(
    conditions: list[dict[str, Any]], version: int
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Encode conditions. Also gives, by its name, each long value, which they only refer to.

    `version` is that of the fingerprints. Under the first, as in 1.1.0, no value is shared.
    """
    shares = version > 1
    by_id: dict[int, Any] = {}  # since a crossed grid has each value many times
    shared: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        if id(value) in by_id:
            return by_id[id(value)]
        data = encoded(value, version)
        if shares and type(value) in (list, tuple, dict):
            text = json.dumps(data)
            if len(text) > LONG_TEXT:
                name = f"{type(value).__name__} of {len(value):,} {digest(text)[:12]}"
                shared[name] = data
                data = {"object": name}
        by_id[id(value)] = data
        return data

    stored = []
    for condition in conditions:
        stored.append({name: encode(value) for name, value in condition.items()})
    return stored, shared


def read_conditions(recipe: Mapping[str, Any], or_name: bool) -> list[dict[str, Any]]:
    """Decode a stored study's conditions, with their long values in place."""
    shared = {name: decoded(data, or_name) for name, data in recipe.get("shared", {}).items()}

    def decode(data: Any) -> Any:
        if isinstance(data, dict) and data.get("object") in shared:
            return shared[data["object"]]
        return decoded(data, or_name)

    conditions = []
    for stored in recipe["conditions"]:
        conditions.append({name: decode(data) for name, data in stored.items()})
    return conditions


def condition_keys(data: list[dict[str, Any]], sees_order: bool | None) -> list[str]:
    """Give the key under which each encoded condition's results are stored.

    `sees_order` says whether the function can see the order of a condition's names. It can always
    see that of a dict among the values. With None no order counts, as in 1.1.0.
    """
    keys = []
    seen: Counter[str] = Counter()
    for condition in data:
        key = _condition_digest(condition, sees_order)[:16]
        seen[key] += 1
        if seen[key] == 1:
            keys.append(key)
        else:
            keys.append(f"{key}-{seen[key]}")
    return keys


def _condition_digest(condition: dict[str, Any], sees_order: bool | None) -> str:
    """Digest an encoded condition, with the orders that the function can see if any is unsorted."""
    orders = []
    if sees_order:
        orders.append(list(condition))
    if sees_order is not None:
        values = [condition[name] for name in sorted(condition)]
        orders.extend(_dict_orders(values))
    if all(order == sorted(order) for order in orders):
        return digest(condition)
    return digest([condition, orders])


def _dict_orders(data: Any) -> Iterator[list[str]]:
    """Yield the keys, in their order, of each dict within an encoded value."""
    if isinstance(data, list):
        for item in data:
            yield from _dict_orders(item)
    elif isinstance(data, dict) and "dict" in data:
        yield list(data["dict"])
        yield from _dict_orders(list(data["dict"].values()))
    elif isinstance(data, dict):
        yield from _dict_orders(data.get("tuple") or data.get("named"))


def _name(value: Any, version: int) -> str:
    """Name an object alike in any process, and so with no address."""
    name = getattr(value, "__name__", "<lambda>")
    if name != "<lambda>":
        return str(name)
    if hasattr(value, "dist") and hasattr(value, "kwds"):  # one of SciPy's distributions
        arguments = [str(argument) for argument in value.args]
        arguments += [f"{key}={argument}" for key, argument in value.kwds.items()]
        return f"{value.dist.name}({', '.join(arguments)})"
    if isinstance(value, Set):
        text = str(sorted(value, key=repr))
    else:
        text = str(value)
    text = " ".join(text.split())
    # The order of a set of strings, within some other object, differs between processes.
    has_set = version > 2 and not isinstance(value, Set) and _SET_OF_TEXTS.search(text)
    if len(text) <= 60 and " at 0x" not in text and not has_set:
        return text
    if version <= 2:  # both of those name objects by the first kind of fingerprint
        version = 1
    return f"{type(value).__name__} {fingerprint(value, version=version)[:6]}"


def _is_list(values: Any) -> bool:
    """Tell whether it is several values. Text, a dict, a DataFrame or a 0-d array is one."""
    scalar = (
        isinstance(values, str | bytes | Mapping)
        or hasattr(values, "itertuples")
        or getattr(values, "shape", None) == ()
    )
    return isinstance(values, Iterable) and not scalar


def _check_count(count: int) -> None:
    if count > MAX_CONDITIONS:
        raise InputError(f"the grid is past the limit of {MAX_CONDITIONS:,} conditions")
