"""The words that readers know, which are kept as data beside them."""

import functools
import tomllib
from importlib import resources
from typing import Any


@functools.cache
def shipped_toml(package: str, name: str) -> dict[str, Any]:
    return tomllib.loads((resources.files(package) / name).read_text("utf-8"))


def meanings(synonyms: dict[str, list[str]]) -> dict[str, str]:
    """From the words for each meaning to the meaning of each word."""
    return {word: meaning for meaning, words in synonyms.items() for word in words}
