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
        _, _, path = path.rstrip("`").partition("$")  # msgspec calls the table itself $
        words = _plain_words(problem)
        found = _offending_value(table, path, problem)
        if found:
            expected, _, _ = words.partition(", got ")
            words = f"{expected}, got {found}"
        key = (where + path).lstrip(".")
        if key:
            words = f"{key}: {words}"
        raise InputError(words) from None


def _offending_value(table: Any, path: str, problem: str) -> str | None:
    """Quote the single value of the wrong type that msgspec complains of, if there is one.

    Args:
        table: What msgspec was given.
        path: Where it found the problem, such as `.bets[0].name`.
        problem: Its own words for the problem.
    """
    if not problem.startswith("Expected"):
        return None
    try:
        values = _values_at(table, path)
    except (LookupError, TypeError, AttributeError):
        return None
    if len(values) > 1:
        values = [value for value in values if f"got `{type(value).__name__}`" in problem]
    if not values:
        return None
    offender = values[0]
    if isinstance(offender, Mapping | list):
        return None
    if isinstance(offender, str):
        return excerpt(offender)
    return str(offender).lower()[:40]


def _values_at(table: Any, path: str) -> list[Any]:
    """Find the values that msgspec's path leads to. A `[...]` in it stands for any key."""
    values = [table]
    for name, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", path):
        inner = []
        for value in values:
            if name:
                inner.append(value[name])
            elif index == "...":
                inner.extend(value.values())
            else:
                inner.append(value[int(index)])
        values = inner
    return values


def as_table(settings: object) -> dict[str, Any]:
    """Give settings as TOML would hold them: no tuples, and unset keys left out."""

    def prune(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: prune(item) for key, item in value.items() if item is not None}
        if isinstance(value, list | tuple):
            return [prune(item) for item in value]
        return value

    table: dict[str, Any] = prune(msgspec.to_builtins(settings, str_keys=True))
    return table


def exact_ratio(value: float | str, key: str) -> Fraction:
    """Read a pay-off as an exact fraction: 0.95, "3:2", "6/5" or "3 to 2".

    `key` is its name in the config, for the refusal.
    """
    if not isinstance(value, str):
        return Fraction(str(value))
    number = r"\s*(-?\d{1,12}(?:\.\d{1,12})?)\s*"
    parts = re.fullmatch(rf"{number}(?:(?::|/|to){number})?", value.lower())
    if parts:
        numerator = Fraction(parts[1])
        denominator = Fraction(parts[2] or 1)
        if denominator > 0:
            return numerator / denominator
    raise InputError(f'{key} is {excerpt(value)}; write a number or a ratio such as "3:2"')


def _tidy(value: Any, kind: inspect.Type, where: str) -> Any:
    """Forgive letter case and 1e6, and name unknown keys and words with the nearest known one.

    Args:
        value: A value of the config, with all that is nested in it.
        kind: The type that it should have.
        where: Its dotted key, for messages.
    """
    if hasattr(value, "tolist"):  # a NumPy number or array, from Python callers
        value = value.tolist()
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InputError(f"{where.lstrip('.')}: expected a finite number, got {value}")
        if value.is_integer():
            return int(value)
        return value
    for option in _allowed_types(kind):
        if isinstance(option, inspect.LiteralType) and isinstance(value, str):
            return known_word(value, [str(word) for word in option.values], where)
        if isinstance(value, Mapping):
            if isinstance(option, inspect.StructType | inspect.DataclassType):
                fields = {field.name: field.type for field in option.fields}
                misplaced = getattr(option.cls, "misplaced", {})
                return _tidy_table(value, fields, misplaced, where)
            if isinstance(option, inspect.DictType):
                return _tidy_mapping(value, option.value_type, where)
        if isinstance(option, inspect.VarTupleType) and isinstance(value, list | tuple):
            return [_tidy(item, option.item_type, f"{where}[{i}]") for i, item in enumerate(value)]
    if isinstance(kind, inspect.VarTupleType) and isinstance(value, str | Mapping):
        return _tidy([value], kind, where)  # one item, where a list was due
    return value


def _allowed_types(kind: inspect.Type) -> tuple[inspect.Type, ...]:
    if isinstance(kind, inspect.UnionType):
        return kind.types
    return (kind,)


def _tidy_mapping(table: Mapping[Any, Any], item_type: inspect.Type, where: str) -> dict[str, Any]:
    """Tidy a table whose keys the user chooses."""
    tidied = {}
    for key, item in table.items():
        plain_key = re.sub(r"^\+(?=\d)", "", str(key))  # a ramp's "+2" is 2
        tidied[plain_key] = _tidy(item, item_type, f"{where}.{key}")
    return tidied


def _tidy_table(
    table: Mapping[Any, Any],
    fields: dict[str, inspect.Type],
    misplaced: Mapping[str, str],
    where: str,
) -> dict[str, Any]:
    """Tidy a table whose keys must be among `fields`. `misplaced` is `Settings.misplaced`."""
    for key in table:
        if key not in fields:
            cure = misplaced.get(key) or suggestion(str(key), fields)
            raise InputError(f"unknown key {where}.{key}; {cure}")
    return {key: _tidy(value, fields[key], f"{where}.{key}") for key, value in table.items()}


def known_word(word: str, known: list[str], where: str) -> str:
    """Find the known word that a user means, whatever its case, spaces, hyphens and underscores.

    `where` is the key that it was given for, which the refusal names.
    """

    def letters(text: str) -> str:
        return re.sub(r"[\s_-]", "", text.lower())

    for choice in known:
        if letters(choice) == letters(word):
            return choice
    raise InputError(f"{where.lstrip('.')} cannot be {excerpt(word)}; {suggestion(word, known)}")


def _plain_words(problem: str) -> str:
    """Reword a complaint of msgspec's, so that `int | null` becomes "a whole number"."""

    def reword(names: re.Match[str]) -> str:
        kinds = [name for name in names[1].split(" | ") if name != "null"]
        if not kinds:
            return "nothing"
        if "float" in kinds:  # "a number" covers whole ones too
            kinds = [name for name in kinds if name != "int"]
        return " or ".join(_TYPE_WORDS.get(name, name) for name in kinds)

    problem = problem.replace("Object missing required field", "missing the key")
    problem = problem.replace("Invalid enum value", "cannot be")
    problem = problem.replace("Expected", "expected")
    return re.sub(r"`([^`]*)`", reword, problem)


def check_names(names: Sequence[str], where: str) -> None:
    """Check the names of bets, counts or systems, which become labels and keys of summary.json."""
    for i, name in enumerate(names):
        if not name.strip() or not name.isprintable() or len(name) > MAX_NAME:
            raise InputError(f"{where}[{i}] needs a name of 1 to {MAX_NAME} printable characters")
        if name in names[:i]:
            raise InputError(f"{where} has two named {name!r}; give each its own name")
