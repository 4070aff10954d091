"""From TOML tables to frozen settings. msgspec validates; this adds leniency and plain words."""

import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar, TypeVar

import msgspec
from msgspec import inspect

from cardsim_parallel.errors import InputError, excerpt, suggestion

T = TypeVar("T")

MAX_NAME = 80
_type_info: Callable[[Any], inspect.Type] = functools.cache(inspect.type_info)

_TYPE_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config. Checks across keys go in `__post_init__`, and raise InputError."""

    # What to say of keys that people put in this table, and that belong elsewhere.
    misplaced: ClassVar[Mapping[str, str]] = {}


def read_settings(table: object, kind: type[T], where: str) -> T:
    """Validate one table of the config, whose name there is `where`. Arguments have none."""
    table = _tidy(table, _type_info(kind), where)
    try:
        return msgspec.convert(table, kind, str_keys=True)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `")
        path = path.rstrip("`").partition("$")[2]
        words = _plain_words(problem)
        if found := _offending_value(table, path, problem):
            words = f"{words.partition(', got ')[0]}, got {found}"
        key = (where + path).lstrip(".")
        raise InputError(f"{key}: {words}" if key else words) from None


def _offending_value(table: Any, path: str, problem: str) -> str | None:
    """The value that msgspec's path leads to, as it was written. A `[...]` stands for any key."""
    values = [table]
    try:
        for name, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", path):
            if index == "...":
                values = [item for value in values for item in value.values()]
            else:
                values = [value[name or int(index)] for value in values]
    except (LookupError, TypeError, AttributeError):
        return None
    values = [x for x in values if len(values) == 1 or f"got `{type(x).__name__}`" in problem]
    if not problem.startswith("Expected") or not values or isinstance(values[0], Mapping | list):
        return None
    return excerpt(values[0]) if isinstance(values[0], str) else str(values[0]).lower()[:40]


def as_table(settings: object) -> dict[str, Any]:
    """Settings as TOML would hold them: no tuples, and unset keys left out."""

    def prune(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: prune(item) for key, item in value.items() if item is not None}
        return [prune(item) for item in value] if isinstance(value, list | tuple) else value

    table: dict[str, Any] = prune(msgspec.to_builtins(settings, str_keys=True))
    return table


def exact_ratio(value: float | str, key: str) -> Fraction:
    """A pay-off as an exact fraction: 0.95, "3:2", "6/5" or "3 to 2"."""
    number = r"\s*(-?\d{1,12}(?:\.\d{1,12})?)\s*"
    if isinstance(value, str):
        parts = re.fullmatch(rf"{number}(?:(?::|/|to){number})?", value.lower())
        if parts and Fraction(parts[2] or 1) > 0:
            return Fraction(parts[1]) / Fraction(parts[2] or 1)
        raise InputError(f'{key} is {excerpt(value)}; write a number or a ratio such as "3:2"')
    return Fraction(str(value))


def _tidy(value: Any, kind: inspect.Type, where: str) -> Any:
    """Forgive letter case and 1e6, and name unknown keys and words with the nearest known one."""
    if hasattr(value, "tolist"):  # a NumPy number or array, from Python callers
        value = value.tolist()
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InputError(f"{where.lstrip('.')}: expected a finite number, got {value}")
        return int(value) if value.is_integer() else value
    options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    for option in options:
        if isinstance(option, inspect.LiteralType) and isinstance(value, str):
            return known_word(value, [str(word) for word in option.values], where)
        if isinstance(value, Mapping):
            if isinstance(option, inspect.StructType | inspect.DataclassType):
                fields = {field.name: field.type for field in option.fields}
                return _tidy_table(value, fields, getattr(option.cls, "misplaced", {}), where)
            if isinstance(option, inspect.DictType):
                return {
                    # A ramp's "+2" is 2.
                    re.sub(r"^\+(?=\d)", "", str(key)): _tidy(
                        item, option.value_type, f"{where}.{key}"
                    )
                    for key, item in value.items()
                }
        if isinstance(option, inspect.VarTupleType) and isinstance(value, list | tuple):
            return [_tidy(item, option.item_type, f"{where}[{i}]") for i, item in enumerate(value)]
    if isinstance(kind, inspect.VarTupleType) and isinstance(value, str | Mapping):
        return _tidy([value], kind, where)  # one item, where a list was due
    return value


def _tidy_table(
    table: Mapping[Any, Any],
    fields: dict[str, inspect.Type],
    misplaced: Mapping[str, str],
    where: str,
) -> dict[str, Any]:
    for key in table:
        if key not in fields:
            cure = misplaced.get(key) or suggestion(str(key), fields)
            raise InputError(f"unknown key {where}.{key}; {cure}")
    return {key: _tidy(value, fields[key], f"{where}.{key}") for key, value in table.items()}


def known_word(word: str, known: list[str], where: str) -> str:
    def letters(text: str) -> str:
        return re.sub(r"[\s_-]", "", text.lower())

    for choice in known:
        if letters(choice) == letters(word):
            return choice
    raise InputError(f"{where.lstrip('.')} cannot be {excerpt(word)}; {suggestion(word, known)}")


def _plain_words(problem: str) -> str:
    def reword(names: re.Match[str]) -> str:
        kinds = [name for name in names[1].split(" | ") if name != "null"] or ["nothing"]
        kinds = [name for name in kinds if name != "int" or "float" not in kinds]
        return " or ".join(_TYPE_WORDS.get(name, name) for name in kinds)

    problem = problem.replace("Object missing required field", "missing the key")
    problem = problem.replace("Invalid enum value", "cannot be").replace("Expected", "expected")
    return re.sub(r"`([^`]*)`", reword, problem)


def check_names(names: Sequence[str], where: str) -> None:
    """Names of bets, counts and systems become keys of summary.json, and labels."""
    for i, name in enumerate(names):
        if not name.strip() or not name.isprintable() or len(name) > MAX_NAME:
            raise InputError(f"{where}[{i}] needs a name of 1 to {MAX_NAME} printable characters")
        if name in names[:i]:
            raise InputError(f"{where} has two named {name!r}; give each its own name")
