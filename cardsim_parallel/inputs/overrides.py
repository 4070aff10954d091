"""Settings given as flags: `--set TABLE.KEY=VALUE` and `--vary TABLE.KEY=A,B,C`."""

import tomllib
from collections.abc import Mapping
from typing import Any

from cardsim_parallel.errors import InputError, excerpt

# Ways to say one thing. A flag that gives one of them replaces whichever the config has.
ALTERNATIVES = [("run.shoes", "run.trials"), ("game.cut", "game.penetration", "game.cut_behind")]


def parse_set(flag: str) -> tuple[str, Any]:
    key, text = _split(flag, "--set", "game.decks=6")
    return key, _value(text)


def parse_vary(flag: str) -> tuple[str, list[Any]]:
    key, text = _split(flag, "--vary", "game.decks=1,2,6")
    values = _value(f"[{text}]")
    if not isinstance(values, list):
        values = [_value(word.strip()) for word in text.split(",")]
    if not values or "" in values:
        raise InputError(f"--vary {key} has an empty value; write it as {key}=A,B,C")
    return key, values


def run_overrides(**given: object) -> dict[str, Any]:
    """Keys of [run], from flags or arguments that may have been left out."""
    return {f"run.{key}": value for key, value in given.items() if value is not None}


def apply_overrides(tables: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    """A number in a key picks an item of a list, from 0: `trips.systems.0.base`."""
    for key, value in overrides.items():
        *path, last = key.split(".")
        place: Any = tables
        try:
            for step in path:
                place = place[int(step)] if isinstance(place, list) else place.setdefault(step, {})
            place[int(last) if isinstance(place, list) else last] = value
        except (AttributeError, IndexError, TypeError, ValueError):
            raise InputError(f"{key} cannot be set: the config has no such table or item") from None
        for other in (x for keys in ALTERNATIVES if key in keys for x in keys if x != key):
            place.pop(other.partition(".")[2], None)


def _split(flag: str, name: str, example: str) -> tuple[str, str]:
    key, equals, text = flag.partition("=")
    if not equals or "." not in key.strip(" ."):
        raise InputError(f"{name} {excerpt(flag)} should look like {example}")
    return key.strip(), text.strip()


def _value(text: str) -> Any:
    """A TOML value, or else a bare word."""
    if text.lower() in ("true", "false"):
        text = text.lower()
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text
