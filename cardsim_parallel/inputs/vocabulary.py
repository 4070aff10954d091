"""The words that readers know, which are kept as data beside them."""

import functools
import tomllib
from importlib import resources
from typing import Any


@functools.cache
def shipped_toml(package: str, name: str) -> dict[str, Any]:
    """Read a TOML file that is installed with one of our packages."""
    file = resources.files(package) / name
    return tomllib.loads(file.read_text("utf-8"))


def meanings(synonyms: dict[str, list[str]]) -> dict[str, str]:
    """Turn the words for each meaning into the meaning of each word."""
    meaning_of = {}
    for meaning, words in synonyms.items():
        for word in words:
            meaning_of[word] = meaning
    return meaning_of
