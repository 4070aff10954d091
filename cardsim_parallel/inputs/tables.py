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
        place = re.search(r"line (\d+)", str(error))
        line = text.strip().split("\n")[-1] if not place else text.split("\n")[int(place[1]) - 1]
        raise InputError(
            f"is not valid TOML: {error}: {excerpt(line.strip())}. Write one key = value to a "
            "line, words and paths in straight quotes ('...' keeps backslashes), true and false "
            "in lower case, and numbers as 1_000_000 or 0.5"
        ) from None
    except RecursionError:
        raise InputError("is nested too deeply to be a config") from None


def first_difference(
    was: Any, now: Any, new_keys: bool = False, key: str = ""
) -> Difference | None:
    """With `new_keys`, keys that only `now` has are no difference."""
    if isinstance(was, Mapping) and isinstance(now, Mapping):
        names = [*was] if new_keys else [*was, *now]
        inner = [(was.get(x), now.get(x), f"{key}.{x}" if key else x) for x in names]
    elif isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        inner = [(item, now[i], f"{key}[{i}]") for i, item in enumerate(was)]
    else:
        return None if was == now else Difference(key, was, now)
    differences = (first_difference(a, b, new_keys, name) for a, b, name in inner)
    return next(filter(None, differences), None)
