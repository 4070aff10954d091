"""A user's own game: a small class with `name`, `play` and `summarize`."""

import dataclasses
import hashlib
import numbers
from collections.abc import Mapping
from types import ModuleType
from typing import Any, Protocol

import msgspec
import numpy as np
import tomli_w

from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import Detail
from cardsim_parallel.casino.game import CardGame, shoe_labels
from cardsim_parallel.casino.own_game_check import RepeatCheck
from cardsim_parallel.content import Page, Table
from cardsim_parallel.engine.simulation import Summary
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.inputs.settings import as_table
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.usercode.parts import class_members

FINGERPRINT = "fingerprint"


class OwnGame(Protocol):
    """A card game of your own: what `run` and `resume` take as `game=`.

    Any class with these three members will do; it need not inherit from this one. Its public
    attributes are its settings, and are saved with its results. These are optional:

        revision: Raise it when you change the game's results. The default is 1.
        score_width: The bytes in a row of `Batch.score`, if it writes a score.txt.
        decks: How many decks a cards file must come from.
    """

    @property
    def name(self) -> str:
        """What summary.json and the report call it."""

    def play(self, shoes: Shoes) -> Batch:
        """Play every shoe, taking all randomness from `shoes`."""

    def summarize(self, tally: Tally) -> Summary:
        """Say what the totals mean."""


class AdaptedGame(CardGame):
    """A user's game as a CardGame."""

    needs: Detail = "ranks"

    def __init__(self, game: OwnGame | type[OwnGame], table: Mapping[str, Any], stored: bool):
        """Take a user's game, and work out the settings to store for it.

        Args:
            game: A class, which is built from `table`, or an instance with its own settings.
            table: The [game] table, less its name.
            stored: Whether the table comes from a results folder.
        """
        keys_in_table = set(table)
        table = {key: value for key, value in table.items() if key != FINGERPRINT}
        if isinstance(game, type):
            self.game = _build(game, table)
        else:
            self.game = game
        for part in ("name", "play", "summarize"):
            if not hasattr(self.game, part):
                raise InputError(f"a game needs `{part}`; see examples/casino_war.py")
        self._check = RepeatCheck()
        self.revision = getattr(self.game, "revision", 1)
        decks = getattr(self.game, "decks", None)
        if decks:
            self.pack = Pack(decks)
        self.score_width = getattr(self.game, "score_width", 0)
        self.labels = shoe_labels(self.game.name)
        built_by_hand = isinstance(game, type) and not dataclasses.is_dataclass(game)
        if built_by_hand:
            self.settings = _storable(table)
        else:
            self.settings = _storable(_attributes(self.game))
        if not isinstance(game, type):
            new_keys: set[str] = set()
            if stored:
                new_keys = self.settings.keys() - keys_in_table
            self._check_instance(table, new_keys)

    def _check_instance(self, table: Mapping[str, Any], new_keys: set[str]) -> None:
        """Refuse an instance whose settings are not those of the [game] table.

        `new_keys` are the settings that a stored run did not have. Each must be at its default.
        """
        for key, value in table.items():
            is_set = isinstance(getattr(self.game, key, None), set | frozenset)
            if is_set and sorted(value, key=repr) == self.settings.get(key):
                self.settings[key] = value  # 1.0.0 stored a set in any order
            if self.settings.get(key) != value:
                raise InputError(
                    f"game.{key} is {value!r} in the config, but not in the game given"
                )
        defaults = _storable({key: getattr(type(self.game), key, None) for key in new_keys})
        for key in sorted(new_keys):
            if self.settings[key] != defaults.get(key):
                raise InputError(f"game.{key} is set in the game given, but was not in this run")

    def users_code(self) -> object:
        """Give the game's methods and attributes, by name.

        This leaves out `summarize`, and the settings, which are compared by name.
        """
        classes = type(self.game).__mro__[:-1]  # all but `object`
        members: dict[str, Any] = {}
        for kind in reversed(classes):
            members |= class_members(kind)
        members |= getattr(self.game, "__dict__", {})
        names = members.keys() - {"summarize", *self.settings}
        return {name: members[name] for name in sorted(names)}

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        summary = self.summarize(tally)
        others = [other for other in summary.estimates if other.name != summary.headline.name]
        return [summary.headline, *others]

    def show(self, shoe: Shoes) -> Page:
        """Show what the game gave for one shoe, by column."""
        batch = self.play(shoe)
        columns = {name: np.asarray(values)[0].tolist() for name, values in batch.columns.items()}
        rows = [[name, str(value)] for name, value in columns.items()]
        return Page({"columns": columns}, [Table("", ["Column", "Value"], rows)])

    def play(self, shoes: Shoes) -> Batch:
        batch = self._check.play(self.game, shoes)
        if isinstance(batch, Batch) and batch.score is not None:  # the game may fill it again
            batch = dataclasses.replace(batch, score=np.array(batch.score))
        return batch

    def summarize(self, tally: Tally) -> Summary:
        """The user's summary, with its Estimates named after their keys, and listed."""
        summary = self.game.summarize(tally)
        estimates = _named_estimates(summary)
        headline_keys = [key for key in estimates if summary.figures[key] == summary.headline]
        headline = summary.headline
        if headline_keys:
            headline = estimates[headline_keys[0]]
        headline = dataclasses.replace(headline, name=headline.name or "headline")

        if summary.estimates:
            listed = summary.estimates
        elif headline_keys:
            listed = list(estimates.values())
        else:
            listed = [headline, *estimates.values()]
        figures = {**summary.figures, **estimates}
        return dataclasses.replace(summary, figures=figures, headline=headline, estimates=listed)


def _named_estimates(summary: Summary) -> dict[str, Estimate]:
    """Pick the Estimates out of a summary's figures. One with no name is named after its key."""
    estimates = {}
    for key, figure in summary.figures.items():
        if not isinstance(figure, type(summary.headline)):
            continue
        if figure.name:
            estimates[key] = figure
        else:
            estimates[key] = dataclasses.replace(figure, name=key)
    return estimates


def game_in(code: ModuleType, table: Mapping[str, Any]) -> OwnGame | type[OwnGame] | None:
    """Find the game in a user's file that a [game] table means. None if that is not clear.

    A class is preferred to an instance, unless the table has a fingerprint.
    """
    games: list[Any] = [value for value in vars(code).values() if _looks_like_game(value)]
    classes = [game for game in games if isinstance(game, type)]
    instances = [game for game in games if not isinstance(game, type)]

    candidates: list[type[OwnGame]] = classes
    if "name" in table:
        preferred: list[OwnGame | type[OwnGame]] = classes + instances
        if FINGERPRINT in table:
            # Only an instance can supply settings that TOML cannot hold.
            preferred = instances + classes
        for game in preferred:
            if getattr(game, "name", None) == table["name"]:
                return game
        # Such a class may get its name only when it is built.
        candidates = [kind for kind in classes if not isinstance(getattr(kind, "name", None), str)]
    if len(candidates) == 1:
        return candidates[0]
    return None


def _looks_like_game(value: object) -> bool:
    return hasattr(value, "play") and hasattr(value, "summarize")


def _build(kind: type[OwnGame], table: Mapping[str, Any]) -> OwnGame:
    """Make an instance of a user's class, with the keys of [game] as its arguments."""
    if dataclasses.is_dataclass(kind):
        known = [field.name for field in dataclasses.fields(kind)]
        unknown = table.keys() - known
        if unknown:
            key = min(unknown)
            raise InputError(f"unknown key game.{key}; {suggestion(key, known)}")
    try:
        return kind(**table)
    except TypeError as error:
        raise InputError(f"[game] does not fit {kind.__name__}: {error}") from None


def _attributes(game: object) -> dict[str, Any]:
    """Give an object's dataclass arguments, or else its public attributes, less `name`."""
    if dataclasses.is_dataclass(game):
        names = [field.name for field in dataclasses.fields(game) if field.init]
    else:
        names = [name for name in getattr(game, "__dict__", ()) if not name.startswith("_")]
    return {name: getattr(game, name) for name in names if name != "name"}


def _storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Give settings in a form that TOML can hold.

    Those that it cannot, such as an array of pay-offs, become one digest, under FINGERPRINT.
    """
    plain: dict[str, Any] = {}
    others = {}
    for name, value in settings.items():
        if isinstance(value, np.generic):
            value = value.item()
        value = _in_order(value)
        try:
            table = as_table({name: value})
            tomli_w.dumps(table)  # only to learn whether TOML can hold it
            plain |= table
        except TypeError:
            others[name] = msgspec.to_builtins(value, enc_hook=_describe)
    if others:
        plain[FINGERPRINT] = hashlib.sha256(repr(others).encode()).hexdigest()[:16]
    return plain


def _in_order(value: Any) -> Any:
    """Turn the sets in a value into sorted lists, since their order differs between processes."""
    if isinstance(value, set | frozenset):
        return sorted(map(_in_order, value), key=repr)
    if type(value) is dict:
        return {key: _in_order(item) for key, item in value.items()}
    if type(value) is list:
        return [_in_order(item) for item in value]
    if type(value) is tuple:
        return tuple(_in_order(item) for item in value)
    return value


def _describe(value: Any) -> Any:
    """Describe a value that msgspec cannot encode, alike for equal values in any process."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, numbers.Number | range):
        return str(value)
    own_name = getattr(value, "__qualname__", None)  # which functions and classes have
    if own_name:
        return own_name
    return [type(value).__qualname__, _in_order(_attributes(value))]
