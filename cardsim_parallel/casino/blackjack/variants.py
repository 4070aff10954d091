"""Variants such as Spanish 21, which are only defaults for the keys of [game]."""

from collections.abc import Mapping
from typing import Any

from cardsim_parallel.casino.blackjack.settings import VARIANT_KEYS, BlackjackSettings
from cardsim_parallel.inputs.settings import as_table, known_word, read_settings
from cardsim_parallel.inputs.vocabulary import shipped_toml


def read_rules(table: Mapping[str, Any]) -> BlackjackSettings:
    """Read [game]. Its `variant`, if it names one, supplies the keys that it leaves out."""
    given = dict(table)
    variants: dict[str, Any] = {"none": {}} | shipped_toml(__package__, "variants.toml")
    name = known_word(str(given.pop("variant", "none")), list(variants), "game.variant")
    defaults = dict(variants[name])
    # Whoever turns a play off means to lose the variant's rule about that play too.
    if str(given.get("surrender")).lower() == "none":
        defaults.pop("surrender_any_cards", None)
    if given.get("max_hands") == 1:
        defaults.pop("free_splits", None)
    return read_settings(defaults | given, BlackjackSettings, "game")


def stored_rules(rules: BlackjackSettings) -> dict[str, Any]:
    """Give the rules as a folder keeps them: each in full, but for the variants' that are off.

    A variant's name is not kept, so a folder does not depend on what that name stands for.
    """
    table = as_table(rules)
    for key in VARIANT_KEYS:
        if key not in rules.variant_keys:
            del table[key]
    return table
