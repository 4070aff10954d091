"""Configs as nested tables: reading them from TOML, and telling two apart."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.textfiles import CONFIG_MB, read_file


class Difference(NamedTuple):
    key: str  # dotted
    was: Any
    now: Any


def read_toml(path: Path) -> dict[str, Any]:
    content = read_file(path, CONFIG_MB)
    try:
        text = content.decode("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        line = _faulty_line(text, error)
        raise InputError(
            f"is not valid TOML: {error}: {excerpt(line.strip())}. Write one key = value to a "
            "line, words and paths in straight quotes ('...' keeps backslashes), true and false "
            "in lower case, and numbers as 1_000_000 or 0.5"
        ) from None
    except RecursionError:
        raise InputError("is nested too deeply to be a config") from None


def _faulty_line(text: str, error: ValueError) -> str:
    """Give the line that tomllib's error names, or the last line if it names none."""
    place = re.search(r"line (\d+)", str(error))
    if place:
        number = int(place[1])
        return text.split("\n")[number - 1]
    return text.strip().split("\n")[-1]


def first_difference(
    was: Any, now: Any, new_keys: bool = False, key: str = ""
) -> Difference | None:
    """Find the first value in which two configs differ, if there is one.

    Args:
        was: The earlier config, or a value in it.
        now: The same of the later config.
        new_keys: If True, keys that only `now` has are no difference.
        key: The dotted key of these two values. Whole configs have none.
    """
    if isinstance(was, Mapping) and isinstance(now, Mapping):
        names = list(was)
        if not new_keys:
            names += list(now)
        for name in names:
            difference = first_difference(
                was.get(name), now.get(name), new_keys, _dotted(key, name)
            )
            if difference is not None:
                return difference
        return None
    if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        for i, item in enumerate(was):
            difference = first_difference(item, now[i], new_keys, f"{key}[{i}]")
            if difference is not None:
                return difference
        return None
    if was == now:
        return None
    return Difference(key, was, now)


def _dotted(table_key: str, name: str) -> str:
    if table_key:
        return f"{table_key}.{name}"
    return name
