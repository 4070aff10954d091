"""Settings given as flags: `--set TABLE.KEY=VALUE` and `--vary TABLE.KEY=A,B,C`."""

import tomllib
from collections.abc import Mapping
from typing import Any

from cardsim_parallel.errors import InputError, excerpt

# Ways to say one thing. A flag that gives one of them replaces whichever the config has.
ALTERNATIVES = [("run.shoes", "run.trials"), ("game.cut", "game.penetration", "game.cut_behind")]


def parse_set(flag: str) -> tuple[str, Any]:
    """Read what follows `--set` into a dotted key and its value."""
    key, text = _split(flag, "--set", "game.decks=6")
    return key, _value(text)


def parse_vary(flag: str) -> tuple[str, list[Any]]:
    """Read what follows `--vary` into a dotted key and its values."""
    key, text = _split(flag, "--vary", "game.decks=1,2,6")
    values = _value(f"[{text}]")
    if not isinstance(values, list):
        values = [_value(word.strip()) for word in text.split(",")]
    if not values or "" in values:
        raise InputError(f"--vary {key} has an empty value; write it as {key}=A,B,C")
    return key, values


def run_overrides(**given: object) -> dict[str, Any]:
    """Make overrides of [run] from flags or arguments that may have been left out."""
    return {f"run.{key}": value for key, value in given.items() if value is not None}


def apply_overrides(tables: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    """Set each dotted key of `overrides` in a config's tables, in place.

    A number in a key picks an item of a list, from 0: `trips.systems.0.base`.
    """
    for key, value in overrides.items():
        try:
            table = _set_key(tables, key, value)
        except (AttributeError, IndexError, TypeError, ValueError):
            raise InputError(f"{key} cannot be set: the config has no such table or item") from None
        for other in _alternatives_to(key):
            _, _, name = other.partition(".")
            table.pop(name, None)


def _set_key(tables: dict[str, Any], key: str, value: Any) -> Any:
    """Set one dotted key, making any tables on the way. Return the table or list that holds it."""
    *path, last = key.split(".")
    place: Any = tables
    for step in path:
        place = _step_into(place, step)
    if isinstance(place, list):
        place[int(last)] = value
    else:
        place[last] = value
    return place


def _step_into(place: Any, step: str) -> Any:
    if isinstance(place, list):
        return place[int(step)]
    return place.setdefault(step, {})


def _alternatives_to(key: str) -> list[str]:
    """List the other keys that say the same thing as this one."""
    for keys in ALTERNATIVES:
        if key in keys:
            return [other for other in keys if other != key]
    return []


def _split(flag: str, name: str, example: str) -> tuple[str, str]:
    """Part KEY=VALUE at its first "=". The flag's `name` and an `example` are for the refusal."""
    key, equals, text = flag.partition("=")
    if not equals or "." not in key.strip(" ."):
        raise InputError(f"{name} {excerpt(flag)} should look like {example}")
    return key.strip(), text.strip()


def _value(text: str) -> Any:
    """Read a TOML value, or else a bare word."""
    if text.lower() in ("true", "false"):
        text = text.lower()
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text
